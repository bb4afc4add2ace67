//! How to reach one bucket. What is saved of it holds no secret.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use deltaglass_core::{Result, bail};
use object_store::aws::AmazonS3ConfigKey;
use object_store::azure::AzureConfigKey;
use object_store::gcp::GoogleConfigKey;
use serde::{Deserialize, Serialize};

use super::Encryption;

pub const ENCRYPTION: &str = "aws_server_side_encryption";
pub const KMS_KEY: &str = "aws_sse_kms_key_id";
pub const CUSTOMER_KEY: &str = "aws_sse_customer_key_base64";

/// The endings of the options that hold no credentials. Any other option is treated as a secret.
const PUBLIC_OPTIONS: [&str; 19] = [
    "account_name",
    "allow_http",
    "application_credentials",
    "base_url",
    "client_id",
    "endpoint",
    "endpoint_url_s3",
    "region",
    "request_payer",
    "s3_express",
    "server_side_encryption",
    "service_account",
    "skip_signature",
    "sse_bucket_key_enabled",
    "sse_kms_key_id",
    "tenant_id",
    "use_azure_cli",
    "use_emulator",
    "virtual_hosted_style_request",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignIn {
    /// Tries the options, then the environment, then the login of the cloud's own command-line tool.
    #[default]
    Usual,
    /// Tries the options, then the environment.
    Typed,
    Anonymous,
    /// Tries the options, then the environment, then the machine's own identity.
    InstanceMetadata,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    pub sign_in: SignIn,
    /// The name of a profile in `~/.aws`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The keys are `object_store`'s full option names.
    options: BTreeMap<String, String>,
    #[serde(skip)]
    secrets: Secrets,
    pub allows_writes: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Secrets(BTreeMap<String, String>);

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.0.keys()).finish()
    }
}

impl Connection {
    /// An empty value takes the option away.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let key = key.trim().to_lowercase();
        let names = full_names(&key);
        if names.is_empty() {
            // Text that is not a name may be a secret that was pasted in the wrong place.
            let is_name = key.contains('_') && key.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_');
            bail!(
                Invalid,
                "{} is not a storage option.",
                if is_name { format!("`{key}`") } else { "the text before a `=`".into() },
                hint = "Use a key of object_store's, such as aws_endpoint, aws_region or azure_storage_account_name."
            );
        }
        let value = value.trim();
        for name in names {
            self.options.remove(&name);
            self.secrets.0.remove(&name);
            if !value.is_empty() {
                let kept = if is_secret(&name, value) { &mut self.secrets.0 } else { &mut self.options };
                kept.insert(name, value.to_owned());
            }
        }
        Ok(())
    }

    /// `key` is an option's full name.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.options.get(key).or(self.secrets.0.get(key)).map(String::as_str)
    }

    /// Includes the secret options.
    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.options.iter().chain(&self.secrets.0).map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// A key that the user has given comes before the catalog's.
    pub(super) fn encrypt_unless_keyed(&mut self, encryption: &Encryption) -> Result<()> {
        if self.get(KMS_KEY).or(self.get(CUSTOMER_KEY)).is_some() {
            return Ok(());
        }
        if self.get(ENCRYPTION).is_none() {
            self.set(ENCRYPTION, &encryption.algorithm)?;
        }
        self.set(KMS_KEY, encryption.kms_key.as_deref().unwrap_or_default())
    }

    pub fn without_secrets(&self) -> Self {
        Self { secrets: Secrets::default(), ..self.clone() }
    }
}

/// An option has many aliases, and a short one such as `endpoint` can name an option of each cloud.
fn full_names(key: &str) -> Vec<String> {
    fn full_name<K: FromStr + AsRef<str>>(key: &str) -> Option<String> {
        key.parse::<K>().ok().map(|key| key.as_ref().to_owned())
    }
    let names =
        [full_name::<AmazonS3ConfigKey>(key), full_name::<AzureConfigKey>(key), full_name::<GoogleConfigKey>(key)];
    names.into_iter().flatten().collect()
}

pub fn is_secret(key: &str, value: &str) -> bool {
    // A URL can carry a password or a token, and a key can be pasted where its file's name belongs.
    let carries_secret = value.contains("://") && value.contains(['@', '?']) || value.contains('{');
    carries_secret || !PUBLIC_OPTIONS.iter().any(|ending| key.ends_with(ending))
}
