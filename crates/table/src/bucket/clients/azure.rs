//! Azure Blob Storage, ADLS Gen2 and OneLake.

use std::env;
use std::sync::Arc;

use async_trait::async_trait;
use deltaglass_core::{Error, Result, bail};
use object_store::CredentialProvider;
use object_store::azure::{AzureConfigKey as Key, AzureCredential, AzureCredentialProvider, MicrosoftAzureBuilder};
use object_store::client::HttpClient;
use tokio::runtime::Handle;
use url::Url;

use super::azure_blobs::Blobs;
use super::options::Options;
use super::service::{Service, Signer};
use super::{
    ADVICE_ON_CATALOG, ADVICE_ON_MACHINE, ADVICE_ON_NONE, Client, ClientSetup, Explained, RETRIES, built,
    client_options, no_credentials,
};
use crate::bucket::azure_host::AzureHost;
use crate::bucket::vending::Keys;
use crate::bucket::{Cloud, Connection, ObjectUrl, SignIn};

const CREDENTIALS: [Key; 5] = [Key::AccessKey, Key::SasKey, Key::Token, Key::ClientSecret, Key::FederatedTokenFile];
/// These options are valid for one account, and are useless or harmful in another.
const OF_ONE_ACCOUNT: [Key; 3] = [Key::AccessKey, Key::SasKey, Key::Endpoint];
const EMULATED_ACCOUNT: &str = "devstoreaccount1";

pub fn build(setup: ClientSetup<'_>) -> Result<Client> {
    let (host, mut options) = account_and_options(setup.url, setup.connection)?;
    if setup.vending.is_none() && setup.connection.sign_in != SignIn::Anonymous {
        keep_sas_to_one_account(&mut options, host.account(), &setup);
    }
    let server = options.joined(&[Key::Endpoint, Key::AccountName, Key::UseEmulator]);
    let has_endpoint = options.has_any(&[Key::Endpoint]) || options.is_on(Key::UseEmulator);
    options.fill(Key::Endpoint, Some(&format!("https://{}", host.named("blob"))));
    options.fill(Key::AuthorityHost, Some(host.sign_in_service));
    options.check_characters(&[Key::AccountName], &[Key::Token])?;
    options.check_endpoints(&[Key::Endpoint, Key::AuthorityHost])?;
    let transport = setup.transport(&options, Vec::new())?;

    let mut builder = MicrosoftAzureBuilder::new().with_client_options(client_options());
    for (key, value) in &options.0 {
        builder = builder.with_config(*key, value);
    }
    let container = setup.url.bucket_name();
    builder = builder.with_container_name(container).with_retry(RETRIES).with_http_connector(transport.clone());
    let is_anonymous = setup.connection.sign_in == SignIn::Anonymous || options.is_on(Key::SkipSignature);
    let is_signed = setup.vending.is_some() || !is_anonymous;
    let advice = match (setup.vending, setup.connection.sign_in) {
        (Some(vending), _) => {
            builder = builder.with_credentials(vending.provider(vended));
            ADVICE_ON_CATALOG
        }
        _ if is_anonymous => ADVICE_ON_NONE,
        _ if let Some(advice) = advice_on_credentials(&options)? => advice,
        (_, SignIn::InstanceMetadata) => ADVICE_ON_MACHINE,
        (_, SignIn::Typed) => return Err(no_credentials(Cloud::Azure)),
        _ => {
            let with_cli = built(builder.clone().with_use_azure_cli(true).build(), &options)?;
            builder = builder.with_credentials(Arc::new(OnOwnThread(with_cli.credentials().clone())));
            "Run `az login`, or give AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN. Those go only to the \
             account in AZURE_STORAGE_ACCOUNT_NAME. A connection string is not read."
        }
    };
    builder = builder.with_skip_signature(!is_signed);
    let credentials = Explained::new(built(builder.clone().build(), &options)?.credentials(), advice, &options);
    let objects = Arc::new(built(builder.with_credentials(credentials).build(), &options)?);
    let service = Service {
        url: format!("{}?comp=list", container_url(&options, host.account(), "")?),
        signer: Signer::Azure { credentials: objects.credentials().clone(), account: host.account().into() },
        http: HttpClient::new(transport.clone()),
    };
    let blobs = Blobs {
        container: container_url(&options, host.account(), container)?,
        host,
        credentials: is_signed.then(|| objects.credentials().clone()),
        http: HttpClient::new(transport),
    };
    Ok(Client {
        objects,
        server,
        has_endpoint,
        blobs: Some(blobs),
        service: is_signed.then_some(service),
        secrets: options.secrets(),
        advice: advice.into(),
    })
}

/// The account is the URL's, or else the connection's, or else the environment's.
fn account_and_options(url: &ObjectUrl, connection: &Connection) -> Result<(AzureHost, Options<Key>)> {
    let mut options = Options::given(connection);
    let mut environment = Options::of_environment("AZURE_");
    // These are the Azure CLI's names for the account and its key.
    environment.fill(Key::AccountName, env::var("AZURE_STORAGE_ACCOUNT").ok().as_deref());
    if !environment.has_any(&CREDENTIALS) {
        environment.fill(Key::AccessKey, env::var("AZURE_STORAGE_KEY").ok().as_deref());
    }
    let in_url = url.azure_host();
    let named = in_url.as_ref().map(|host| host.account().to_owned());
    let named = named.or_else(|| account_of(&options)).or_else(|| account_of(&environment));
    let is_emulated = options.is_on(Key::UseEmulator) || environment.is_on(Key::UseEmulator);
    let Some(account) = named.or(is_emulated.then(|| EMULATED_ACCOUNT.into())) else {
        bail!(
            Unreachable,
            "the URL names no storage account.",
            hint = "Write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/…, or set AZURE_STORAGE_ACCOUNT_NAME.",
        );
    };
    for source in [&mut options, &mut environment] {
        if account_of(source).is_some_and(|other| other != account) {
            source.remove(&OF_ONE_ACCOUNT);
        }
    }
    if options.has_any(&CREDENTIALS) {
        environment.remove(&CREDENTIALS);
    }
    options.fill_from(&environment);
    options.0.insert(Key::AccountName, account.clone());
    let host = in_url.or_else(|| host_of_endpoint(&options).filter(|host| host.account() == account));
    Ok((host.unwrap_or_else(|| AzureHost::in_public_cloud(&account, options.is_on(Key::UseFabricEndpoint))), options))
}

fn account_of(options: &Options<Key>) -> Option<String> {
    let in_endpoint = || Some(host_of_endpoint(options)?.account().to_owned());
    options.get(Key::AccountName).map(str::to_lowercase).or_else(in_endpoint)
}

fn host_of_endpoint(options: &Options<Key>) -> Option<AzureHost> {
    AzureHost::parse(Url::parse(options.get(Key::Endpoint)?).ok()?.host_str()?)
}

/// Whoever gets a SAS can use it. One that was given for no bucket in particular goes to the first account alone.
fn keep_sas_to_one_account(options: &mut Options<Key>, account: &str, setup: &ClientSetup<'_>) {
    let Some(sas) = options.get(Key::SasKey) else { return };
    let has_it = |connection: &Connection| connection.get(Key::SasKey.as_ref()) == Some(sas);
    let mut shared = setup.shared.lock();
    let is_for_this_bucket = has_it(setup.connection) && !has_it(&shared.fallback);
    if !is_for_this_bucket && shared.sas_accounts.entry(sas.to_owned()).or_insert(account.to_owned()) != account {
        options.remove(&[Key::SasKey]);
    }
}

/// Returns `None` if the options hold no credentials. Of several, the hint is about those that `object_store` uses.
fn advice_on_credentials(options: &Options<Key>) -> Result<Option<&'static str>> {
    let has = |key| options.get(key).is_some();
    let has_application = has(Key::ClientId) && has(Key::AuthorityId);
    Ok(Some(if has(Key::Token) || has(Key::FabricSessionToken) {
        "Give a new token. One lasts for about an hour."
    } else if has(Key::AccessKey) || options.is_on(Key::UseEmulator) && !has(Key::SasKey) {
        "Check the account's key, and that the account allows keys."
    } else if has_application && has(Key::FederatedTokenFile) {
        "Check the token in AZURE_FEDERATED_TOKEN_FILE, and the application's federated credential."
    } else if has_application && has(Key::ClientSecret) {
        "Check the client secret, and its client and tenant ids. If it has expired, make a new one in Entra ID."
    } else if has(Key::SasKey) {
        "Check the SAS: its account, its container, its permissions and its dates."
    } else if has(Key::ClientSecret) || has(Key::FederatedTokenFile) {
        bail!(
            Unreachable,
            "a client secret or a federated token is given without its application.",
            hint = "Set AZURE_CLIENT_ID and AZURE_TENANT_ID too."
        );
    } else if has_application && env::var_os("AZURE_CLIENT_CERTIFICATE_PATH").is_some() {
        bail!(
            Unreachable,
            "AZURE_CLIENT_CERTIFICATE_PATH signs in with a client certificate, which deltaglass cannot.",
            hint = "Sign in with `az login --service-principal --certificate`, and unset that variable."
        );
    } else {
        return Ok(None);
    }))
}

/// Builds the URL in the same way as `object_store`.
fn container_url(options: &Options<Key>, account: &str, container: &str) -> Result<Url> {
    let service = if options.is_on(Key::UseEmulator) {
        let emulator = env::var("AZURITE_BLOB_STORAGE_URL").unwrap_or("http://127.0.0.1:10000".into());
        format!("{}/{account}", emulator.trim_end_matches('/'))
    } else {
        options.joined(&[Key::Endpoint])
    };
    let mut url = Url::parse(&service).map_err(|cause| Error::internal(cause))?;
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().push(container);
    }
    Ok(url)
}

fn vended(keys: Keys) -> Option<AzureCredential> {
    match keys {
        Keys::AzureToken(token) => Some(AzureCredential::BearerToken(token)),
        Keys::AzureSas(token) => {
            // A `+` in a signature is itself, and not a form's space.
            let query = token.trim_start_matches('?').replace('+', "%2B");
            Some(AzureCredential::SASToken(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
        }
        _ => None,
    }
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
