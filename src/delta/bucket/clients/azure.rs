//! Azure Blob Storage, ADLS Gen2 and OneLake.

use std::env;
use std::sync::Arc;

use async_trait::async_trait;
use object_store::CredentialProvider;
use object_store::azure::{AzureConfigKey as Key, AzureCredential, AzureCredentialProvider, MicrosoftAzureBuilder};
use tokio::runtime::Handle;

use super::{Client, Options, client_options, no_credentials, retries};
use crate::delta::bucket::transport::Connector;
use crate::delta::bucket::vending::{Keys, Lease};
use crate::delta::bucket::{Cloud, Connection, ObjectUrl, SignIn};
use crate::delta::{Result, bail};

const CREDENTIALS: [Key; 5] = [Key::AccessKey, Key::SasKey, Key::Token, Key::ClientSecret, Key::FederatedTokenFile];

pub(super) fn build(
    url: &ObjectUrl,
    connection: &Connection,
    lease: Option<Arc<Lease>>,
    connector: Connector,
) -> Result<Client> {
    let mut options = Options::<Key>::given(connection);
    let is_given_credentials = options.has_any(&CREDENTIALS);
    options.fill_from_environment("AZURE_", if is_given_credentials { &CREDENTIALS } else { &[] });
    // The Azure CLI's names for them.
    options.fill(Key::AccountName, env::var("AZURE_STORAGE_ACCOUNT").ok().as_deref());
    if !options.has_any(&CREDENTIALS) {
        options.fill(Key::AccessKey, env::var("AZURE_STORAGE_KEY").ok().as_deref());
    }
    options.check_characters(&[Key::AccountName], &[Key::Token])?;
    options.check_endpoints(&[Key::Endpoint])?;
    let is_emulated = options.is_on(Key::UseEmulator);
    if !url.authority.contains('@') && !is_emulated && !options.has_any(&[Key::AccountName]) {
        bail!(
            Unreachable,
            "the URL names no storage account.",
            hint = "Write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/…, or set AZURE_STORAGE_ACCOUNT_NAME.",
        );
    }

    let mut builder = MicrosoftAzureBuilder::new().with_client_options(client_options());
    for (key, value) in &options.0 {
        builder = builder.with_config(*key, value);
    }
    builder = builder.with_url(url.bucket()).with_retry(retries()).with_http_connector(connector);
    let has_credentials = is_emulated || options.has_any(&CREDENTIALS);
    match (lease, connection.sign_in) {
        (Some(lease), _) => builder = builder.with_skip_signature(false).with_credentials(lease.provider(vended)),
        (_, SignIn::Anonymous) => builder = builder.with_skip_signature(true),
        (_, SignIn::InstanceMetadata) => {}
        (_, SignIn::Typed) if !has_credentials => return Err(no_credentials(Cloud::Azure)),
        // The CLI comes after every other source, and so stands before the metadata address.
        (_, SignIn::Usual | SignIn::Typed) => builder = builder.with_use_azure_cli(true),
    }
    if connection.sign_in == SignIn::Usual
        && !has_credentials
        && let Ok(with_cli) = builder.clone().build()
    {
        builder = builder.with_credentials(Arc::new(OnOwnThread(with_cli.credentials().clone())));
    }
    let client = options.client(builder.build(), &[Key::Endpoint, Key::AccountName, Key::UseEmulator])?;
    Ok(Client { account: options.0.remove(&Key::AccountName), ..client })
}

fn vended(keys: Keys) -> Option<AzureCredential> {
    let Keys::AzureSas(token) = keys else { return None };
    // A `+` in a signature is itself, and not a form's space.
    let query = token.trim_start_matches('?').replace('+', "%2B");
    Some(AzureCredential::SASToken(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
}

/// The library blocks its thread while `az` runs, and a wait for that could not be cancelled.
#[derive(Debug)]
struct OnOwnThread(AzureCredentialProvider);

#[async_trait]
impl CredentialProvider for OnOwnThread {
    type Credential = AzureCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AzureCredential>> {
        let provider = self.0.clone();
        tokio::task::spawn_blocking(move || Handle::current().block_on(provider.get_credential())).await?
    }
}
