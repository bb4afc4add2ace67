//! Azure Blob Storage, ADLS Gen2 and OneLake.

use std::env;

use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

use super::{Client, Options, client_options, no_credentials, retries};
use crate::delta::bucket::transport::Connector;
use crate::delta::bucket::{Cloud, Connection, ObjectUrl, SignIn};
use crate::delta::{Result, bail};

const CREDENTIALS: [Key; 5] = [Key::AccessKey, Key::SasKey, Key::Token, Key::ClientSecret, Key::FederatedTokenFile];

pub(super) fn build(url: &ObjectUrl, connection: &Connection, connector: Connector) -> Result<Client> {
    let mut options = Options::<Key>::given(connection);
    let is_given_credentials = options.has_any(&CREDENTIALS);
    options.fill_from_environment("AZURE_", if is_given_credentials { &CREDENTIALS } else { &[] });
    // The Azure CLI's names for them.
    options.fill(Key::AccountName, env::var("AZURE_STORAGE_ACCOUNT").ok().as_deref());
    if !options.has_any(&CREDENTIALS) {
        options.fill(Key::AccessKey, env::var("AZURE_STORAGE_KEY").ok().as_deref());
    }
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
    match connection.sign_in {
        SignIn::Anonymous => builder = builder.with_skip_signature(true),
        SignIn::InstanceMetadata => {}
        SignIn::Typed if !options.has_any(&CREDENTIALS) && !is_emulated => return Err(no_credentials(Cloud::Azure)),
        // The CLI comes after every other source, and so stands before the metadata address.
        SignIn::Usual | SignIn::Typed => builder = builder.with_use_azure_cli(true),
    }
    let builder = builder.with_url(url.bucket()).with_retry(retries()).with_http_connector(connector);
    let client = options.client(builder.build(), &[Key::Endpoint, Key::AccountName, Key::UseEmulator])?;
    Ok(Client { account: options.0.remove(&Key::AccountName), ..client })
}
