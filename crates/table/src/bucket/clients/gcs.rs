//! Google Cloud Storage.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use deltaglass_core::{Result, bail};
use object_store::StaticCredentialProvider;
use object_store::client::HttpClient;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey as Key};
use serde_json::Value;

use super::options::Options;
use super::service::{Service, Signer};
use super::{
    ADVICE_ON_CATALOG, ADVICE_ON_MACHINE, ADVICE_ON_NONE, Client, ClientSetup, Explained, RETRIES, built,
    client_options, no_credentials,
};
use crate::bucket::vending::Keys;
use crate::bucket::{Cloud, SignIn};

const CREDENTIALS: [Key; 3] = [Key::ServiceAccount, Key::ServiceAccountKey, Key::ApplicationCredentials];

pub fn build(setup: ClientSetup<'_>) -> Result<Client> {
    let sign_in = setup.connection.sign_in;
    let mut options = Options::given(setup.connection);
    let mut environment = Options::of_environment("GOOGLE_");
    if options.has_any(&CREDENTIALS) {
        environment.remove(&CREDENTIALS);
    }
    options.fill_from(&environment);
    if sign_in == SignIn::Usual {
        options.fill(Key::ApplicationCredentials, gcloud_defaults().as_deref().and_then(|path| path.to_str()));
    }
    options.check_characters(&[], &[])?;
    options.check_endpoints(&[Key::BaseUrl])?;
    let key = key_of(&options);
    let transport = setup.transport(&options, Vec::new())?;

    let mut builder = GoogleCloudStorageBuilder::new().with_client_options(client_options());
    for (key, value) in &options.0 {
        builder = builder.with_config(*key, value);
    }
    builder = builder.with_bucket_name(&setup.url.authority).with_retry(RETRIES).with_http_connector(transport.clone());
    let is_anonymous = sign_in == SignIn::Anonymous || options.is_on(Key::SkipSignature);
    let advice = if let Some(vending) = setup.vending {
        builder = builder.with_skip_signature(false).with_credentials(vending.provider(vended));
        ADVICE_ON_CATALOG
    } else if is_anonymous {
        // The client looks for credentials for a PUT even so, and would end at the metadata address.
        let none = StaticCredentialProvider::new(GcpCredential { bearer: String::new() });
        builder = builder.with_skip_signature(true).with_credentials(Arc::new(none));
        ADVICE_ON_NONE
    } else if options.has_any(&CREDENTIALS) {
        advice_on_key(&key)?
    } else if sign_in == SignIn::InstanceMetadata {
        ADVICE_ON_MACHINE
    } else {
        return Err(no_credentials(Cloud::Gcs));
    };
    let credentials = Explained::new(built(builder.clone().build(), &options)?.credentials(), advice, &options);
    let objects = Arc::new(built(builder.with_credentials(credentials).build(), &options)?);
    let url = options.get(Key::BaseUrl).or(key["gcs_base_url"].as_str()).unwrap_or("https://storage.googleapis.com");
    let project_of_key = key["project_id"].as_str().or(key["quota_project_id"].as_str()).map(String::from);
    let project = env::var("GOOGLE_CLOUD_PROJECT").ok().or(project_of_key);
    let signer = Signer::Google { credentials: objects.credentials().clone(), project };
    Ok(Client {
        service: (!is_anonymous).then(|| Service { url: url.into(), signer, http: HttpClient::new(transport) }),
        server: options.joined(&[Key::BaseUrl, Key::ServiceAccount]),
        has_endpoint: options.has_any(&[Key::BaseUrl]) || key["gcs_base_url"].is_string(),
        secrets: options.secrets(),
        advice: advice.into(),
        ..Client::new(objects)
    })
}

/// Reads the JSON key that `object_store` will sign in with. The library itself reports a key that cannot be read.
fn key_of(options: &Options<Key>) -> Value {
    let in_file =
        || fs::read_to_string(options.get(Key::ServiceAccount).or(options.get(Key::ApplicationCredentials))?).ok();
    let text = options.get(Key::ServiceAccountKey).map(String::from).or_else(in_file);
    serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default()
}

/// Fails for a kind of login that `object_store` lacks.
fn advice_on_key(key: &Value) -> Result<&'static str> {
    let kind = key["type"].as_str().unwrap_or_default();
    let login = match kind {
        "authorized_user" => return Ok("Run `gcloud auth application-default login` again."),
        "external_account" => "workload identity federation",
        "external_account_authorized_user" => "workforce identity federation",
        "impersonated_service_account" => "service account impersonation",
        _ => return Ok("Check that the service account and its key still exist, or make a new key."),
    };
    bail!(
        Unreachable,
        "Google's credentials here use {login} ({kind}), which deltaglass does not support.",
        hint = "Use a service account's key, or `gcloud auth application-default login` as yourself."
    )
}

fn vended(keys: Keys) -> Option<GcpCredential> {
    let Keys::GoogleToken(bearer) = keys else { return None };
    Some(GcpCredential { bearer })
}

/// Finds the file that `gcloud auth application-default login` writes.
fn gcloud_defaults() -> Option<PathBuf> {
    let parent = if cfg!(windows) { dirs::config_dir()? } else { dirs::home_dir()?.join(".config") };
    let folder = env::var_os("CLOUDSDK_CONFIG").map_or(parent.join("gcloud"), PathBuf::from);
    Some(folder.join("application_default_credentials.json")).filter(|file| file.exists())
}
