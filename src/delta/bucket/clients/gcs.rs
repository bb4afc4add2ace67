//! Google Cloud Storage.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey as Key};

use super::{Client, Options, client_options, no_credentials, retries};
use crate::delta::Result;
use crate::delta::bucket::transport::Connector;
use crate::delta::bucket::vending::{Keys, Lease};
use crate::delta::bucket::{Cloud, Connection, ObjectUrl, SignIn};

const CREDENTIALS: [Key; 3] = [Key::ServiceAccount, Key::ServiceAccountKey, Key::ApplicationCredentials];

pub(super) fn build(
    url: &ObjectUrl,
    connection: &Connection,
    lease: Option<Arc<Lease>>,
    connector: Connector,
) -> Result<Client> {
    let mut options = Options::<Key>::given(connection);
    let is_given_credentials = options.has_any(&CREDENTIALS);
    options.fill_from_environment("GOOGLE_", if is_given_credentials { &CREDENTIALS } else { &[] });
    if connection.sign_in == SignIn::Usual {
        options.fill(Key::ApplicationCredentials, gcloud_defaults().as_deref().and_then(|path| path.to_str()));
    }
    options.check_characters(&[], &[])?;
    options.check_endpoints(&[Key::BaseUrl])?;

    let mut builder = GoogleCloudStorageBuilder::new().with_client_options(client_options());
    for (key, value) in &options.0 {
        builder = builder.with_config(*key, value);
    }
    if let Some(lease) = lease {
        builder = builder.with_skip_signature(false).with_credentials(lease.provider(vended));
    } else if connection.sign_in == SignIn::Anonymous || options.is_on(Key::SkipSignature) {
        // The client looks for credentials for a PUT even so, and would end at the metadata address.
        let none = StaticCredentialProvider::new(GcpCredential { bearer: String::new() });
        builder = builder.with_skip_signature(true).with_credentials(Arc::new(none));
    } else if !options.has_any(&CREDENTIALS) && connection.sign_in != SignIn::InstanceMetadata {
        return Err(no_credentials(Cloud::Gcs));
    }
    let builder = builder.with_bucket_name(&url.authority).with_retry(retries()).with_http_connector(connector);
    options.client(builder.build(), &[Key::BaseUrl, Key::ServiceAccount])
}

fn vended(keys: Keys) -> Option<GcpCredential> {
    let Keys::GoogleToken(bearer) = keys else { return None };
    Some(GcpCredential { bearer })
}

/// What `gcloud auth application-default login` has written.
fn gcloud_defaults() -> Option<PathBuf> {
    let parent = if cfg!(windows) { dirs::config_dir()? } else { dirs::home_dir()?.join(".config") };
    let folder = env::var_os("CLOUDSDK_CONFIG").map_or(parent.join("gcloud"), PathBuf::from);
    Some(folder.join("application_default_credentials.json")).filter(|file| file.exists())
}
