//! S3 and its likes, with the profiles in `~/.aws`.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use itertools::Itertools;
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};

use super::{Client, Options, client_options, no_credentials, retries};
use crate::delta::bucket::transport::Connector;
use crate::delta::bucket::vending::{Keys, Lease, check_for_header};
use crate::delta::bucket::{Cloud, Connection, ObjectUrl, SignIn, errors};
use crate::delta::runtime::network;
use crate::delta::{Progress, Result, bail};

const CREDENTIALS: [Key; 5] =
    [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::WebIdentityTokenFile, Key::RoleArn];
const ENDPOINTS: [Key; 2] = [Key::Endpoint, Key::S3Endpoint];
const REGIONS: [Key; 2] = [Key::Region, Key::DefaultRegion];
/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(120);

pub(super) async fn build(
    url: &ObjectUrl,
    connection: &Connection,
    lease: Option<Arc<Lease>>,
    connector: Connector,
) -> Result<Client> {
    let mut options = Options::<Key>::given(connection);
    let mut ignored = Vec::new();
    if connection.profile.is_some() || lease.is_some() {
        ignored.extend(CREDENTIALS);
    }
    if let Some(lease) = &lease {
        let grant = lease.grant().await?;
        options.fill(Key::Endpoint, grant.endpoint.as_deref());
        options.fill(Key::Region, grant.region.as_deref());
    }
    // Half of one login must never be completed from another.
    for group in [&CREDENTIALS[..], &ENDPOINTS, &REGIONS] {
        if options.has_any(group) {
            ignored.extend(group);
        }
    }
    options.fill_from_environment("AWS_", &ignored);
    let profiles = load_profiles(connection.profile.clone()).await?;
    options.fill(Key::Endpoint, profiles.get("endpoint_url"));
    options.fill(Key::DefaultRegion, profiles.get("region"));
    options.check_characters(&REGIONS, &[Key::AccessKeyId, Key::Token])?;
    options.check_endpoints(&ENDPOINTS)?;

    let mut builder = AmazonS3Builder::new().with_client_options(client_options());
    for (key, value) in &options.0 {
        builder = builder.with_config(*key, value);
    }
    let has_credentials = options.has_any(&[Key::AccessKeyId, Key::SecretAccessKey])
        || options.has_any(&[Key::WebIdentityTokenFile]) && options.has_any(&[Key::RoleArn]);
    match (lease, connection.sign_in) {
        (Some(lease), _) => builder = builder.with_skip_signature(false).with_credentials(lease.provider(vended)),
        (_, SignIn::Anonymous) => builder = builder.with_skip_signature(true),
        _ if has_credentials || options.is_on(Key::SkipSignature) => {}
        (_, SignIn::InstanceMetadata) => {}
        (_, SignIn::Typed) => return Err(no_credentials(Cloud::S3)),
        (_, SignIn::Usual) => {
            let region = builder.get_config_value(&Key::Region).unwrap_or("us-east-1".into());
            builder = builder.with_credentials(Arc::new(Profile::new(profiles.selected_profile(), region)));
        }
    }
    let builder = builder.with_bucket_name(&url.authority).with_retry(retries()).with_http_connector(connector);
    options.client(builder.build(), &ENDPOINTS)
}

fn vended(keys: Keys) -> Option<AwsCredential> {
    let Keys::Aws { id, secret, token } = keys else { return None };
    Some(AwsCredential { key_id: id, secret_key: secret, token })
}

pub fn profile_names(progress: &Progress) -> Result<Vec<String>> {
    Ok(network::wait(load_profiles(None), progress)?.profiles().map(String::from).sorted().collect())
}

async fn load_profiles(chosen: Option<String>) -> Result<ProfileSet> {
    let is_chosen = chosen.is_some();
    let files = Default::default();
    let loaded =
        aws_config::profile::load(&Default::default(), &Default::default(), &files, chosen.map(Into::into)).await;
    let profiles = loaded.map_err(|cause| errors::of_library(&cause, &[]).with_hint("Repair that file."))?;
    let name = profiles.selected_profile();
    if is_chosen && profiles.get_profile(name).is_none() {
        bail!(Unreachable, "there is no AWS profile `{name}`.", hint = "`aws configure list-profiles` lists them.");
    }
    Ok(profiles)
}

/// A profile's keys, SSO login, role or `credential_process`.
#[derive(Debug)]
struct Profile {
    name: String,
    provider: ProfileFileCredentialsProvider,
    current: tokio::sync::Mutex<Option<Credentials>>,
}

impl Profile {
    fn new(name: &str, region: String) -> Self {
        // With no region, the library would ask the instance metadata address for one.
        let config = ProviderConfig::without_region().with_region(Some(Region::new(region)));
        let provider = ProfileFileCredentialsProvider::builder().configure(&config).profile_name(name).build();
        Self { name: name.to_owned(), provider, current: Default::default() }
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut current = self.current.lock().await;
        let lasts = |known: &&Credentials| known.expiry().is_none_or(|end| SystemTime::now() + MARGIN < end);
        if let Some(known) = current.as_ref().filter(lasts) {
            return Ok(known.clone());
        }
        match self.provider.provide_credentials().await {
            Ok(fresh) => {
                let source = format!("the AWS profile `{}`", self.name);
                check_for_header(fresh.access_key_id(), &source)?;
                check_for_header(fresh.session_token().unwrap_or_default(), &source)?;
                Ok(current.insert(fresh).clone())
            }
            Err(CredentialsError::CredentialsNotLoaded(_)) => Err(no_credentials(Cloud::S3)),
            Err(cause) => {
                let root = errors::causes(&cause).last().unwrap_or(&cause);
                let error = errors::of_library(root, &[]).with_hint(errors::how_to_sign_in(Cloud::S3));
                Err(error.context(format_args!("the AWS profile `{}` gives no credentials", self.name)))
            }
        }
    }
}

#[async_trait]
impl CredentialProvider for Profile {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let found = self.credentials().await;
        let found = found.map_err(|error| object_store::Error::Generic { store: "S3", source: error.into() })?;
        Ok(Arc::new(AwsCredential {
            key_id: found.access_key_id().to_owned(),
            secret_key: found.secret_access_key().to_owned(),
            token: found.session_token().map(String::from),
        }))
    }
}
