//! Builds each cloud's `object_store` client. By default, one without credentials would ask the metadata address.

mod aws;
pub mod aws_profile;
mod azure;
mod azure_blobs;
mod gcs;
mod http;
mod options;
mod service;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use deltaglass_core::{Error, Result, error};
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ClientOptions, CredentialProvider, ObjectStore, RetryConfig};
use parking_lot::Mutex;

use super::registry::Shared;
use super::transport::Transport;
use super::vending::VendedCredentials;
use super::{Cloud, Connection, ObjectUrl, Traffic, errors};
use options::{OptionKey, Options};

/// Gives up after some ten seconds, where the default takes three minutes.
pub const RETRIES: RetryConfig = RetryConfig {
    backoff: BackoffConfig { init_backoff: Duration::from_millis(100), max_backoff: Duration::from_secs(3), base: 3.0 },
    max_retries: 8,
    retry_timeout: Duration::from_secs(30),
};

// These hints are for refused credentials from the sources that every cloud has.
const ADVICE_ON_CATALOG: &str = "The credentials are the catalog's. Check its storage credential, the storage's \
    firewall and any endpoint that is set here.";
const ADVICE_ON_NONE: &str = "No credentials were sent, and it is not public. Sign in, without --anonymous.";
const ADVICE_ON_MACHINE: &str = "Check that this machine has a role or an identity, and what that may do.";

pub trait Objects: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Objects for T {}

pub struct Client {
    pub objects: Arc<dyn Objects>,
    /// Tells apart the servers that have a bucket of this name.
    pub server: String,
    /// Without a custom endpoint, the server is the cloud itself.
    pub has_endpoint: bool,
    /// Only Azure has this client.
    pub blobs: Option<azure_blobs::Blobs>,
    /// Only a client that signs in has an account whose buckets it can list.
    pub service: Option<service::Service>,
    pub secrets: Vec<String>,
    /// The hint to show if the credentials are refused, which depends on their source.
    pub advice: String,
}

impl Client {
    pub fn new(objects: Arc<dyn Objects>) -> Self {
        let (server, advice) = Default::default();
        Self { objects, server, has_endpoint: true, blobs: None, service: None, secrets: Vec::new(), advice }
    }
}

pub struct ClientSetup<'a> {
    pub url: &'a ObjectUrl,
    pub connection: &'a Connection,
    /// With vended credentials, no others are looked for.
    pub vending: Option<Arc<VendedCredentials>>,
    /// The region in which S3 has said that the bucket is.
    pub region: Option<&'a str>,
    pub traffic: &'a Arc<Traffic>,
    pub shared: &'a Mutex<Shared>,
}

impl ClientSetup<'_> {
    pub async fn build(self) -> Result<Client> {
        match self.url.cloud {
            Cloud::S3 => aws::build(self).await,
            Cloud::Azure => azure::build(self),
            Cloud::Gcs => gcs::build(self),
        }
    }

    fn transport<K: OptionKey>(&self, options: &Options<K>, trusted: Vec<reqwest::Certificate>) -> Result<Transport> {
        Ok(Transport::new(http::client(options, trusted)?, self.traffic.clone(), options.secrets()))
    }
}

/// An endpoint is plain HTTP only where the user has written it so.
fn client_options() -> ClientOptions {
    ClientOptions::new().with_allow_http(true)
}

fn built<T, K: OptionKey>(outcome: object_store::Result<T>, options: &Options<K>) -> Result<T> {
    outcome.map_err(|cause| errors::of_library(&cause, &options.secrets()).with_hint("Check the connection."))
}

fn no_credentials(cloud: Cloud) -> Error {
    let sign_in = match cloud {
        Cloud::S3 => {
            "Run `aws login` or `aws sso login`, choose a profile, or give AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        }
        Cloud::Azure => "Run `az login`, or give AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN.",
        Cloud::Gcs => "Run `gcloud auth application-default login`, or give GOOGLE_APPLICATION_CREDENTIALS.",
    };
    error!(
        Unreachable,
        "no credentials were found.",
        hint = "{sign_in} A public bucket needs --anonymous, and a machine's own role --instance-metadata."
    )
}

type Provider<C> = Arc<dyn CredentialProvider<Credential = C>>;

/// Explains the failures of a source of credentials. A sign-in service's 404 would otherwise pass for a missing file.
struct Explained<C> {
    source: Provider<C>,
    advice: String,
    secrets: Vec<String>,
}

impl<C> Explained<C> {
    fn new<K: OptionKey>(source: &Provider<C>, advice: &str, options: &Options<K>) -> Arc<Self> {
        Arc::new(Self { source: source.clone(), advice: advice.to_owned(), secrets: options.secrets() })
    }
}

impl<C> fmt::Debug for Explained<C> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("credentials")
    }
}

#[async_trait]
impl<C: Send + Sync> CredentialProvider for Explained<C> {
    type Credential = C;

    async fn get_credential(&self) -> object_store::Result<Arc<C>> {
        let found = self.source.get_credential().await;
        found.map_err(|failure| errors::wrapped(errors::of_sign_in(&failure, &self.advice, &self.secrets)))
    }
}
