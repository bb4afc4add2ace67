//! The profiles in `~/.aws`: what the chosen one says of S3, and its login.

use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::profile::{Profile, ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_runtime::env_config::property::PropertiesKey;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::{Connector, tls};
use deltaglass_core::runtime::network;
use deltaglass_core::{Error, Progress, Result, bail, error, words};
use itertools::Itertools;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use reqwest::Certificate;

use super::no_credentials;
use crate::bucket::transport::is_on;
use crate::bucket::vending::check_for_header;
use crate::bucket::{Cloud, errors, root_cause, tls_fault};

/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);

pub fn profile_names(progress: &Progress) -> Result<Vec<String>> {
    Ok(network::wait(Profiles::load(None), progress)?.0.profiles().map(String::from).sorted().collect())
}

pub struct Profiles(ProfileSet);

/// The certificate authorities of `AWS_CA_BUNDLE`, or of a profile's `ca_bundle`.
pub struct CaBundle {
    pem: Vec<u8>,
    pub authorities: Vec<Certificate>,
}

impl Profiles {
    /// If no profile is `chosen`, `$AWS_PROFILE` or the default profile is used.
    pub async fn load(chosen: Option<String>) -> Result<Self> {
        let is_chosen = chosen.is_some();
        let files = Default::default();
        let loaded =
            aws_config::profile::load(&Default::default(), &Default::default(), &files, chosen.map(Into::into)).await;
        let profiles = loaded.map_err(|cause| errors::of_library(&cause, &[]).with_hint("Repair that file."))?;
        let name = profiles.selected_profile();
        if is_chosen && profiles.get_profile(name).is_none() {
            bail!(Unreachable, "there is no AWS profile `{name}`.", hint = "`aws configure list-profiles` lists them.");
        }
        Ok(Self(profiles))
    }

    /// Reads a setting as AWS's own tools do: from its environment variable, or else from the profile.
    fn setting(&self, name: &str) -> Option<String> {
        env::var(format!("AWS_{}", name.to_uppercase())).ok().or_else(|| self.0.get(name).map(String::from))
    }

    pub fn region(&self) -> Option<&str> {
        self.0.get("region")
    }

    /// An S3 endpoint in a `[services]` section takes precedence over the general one.
    pub fn endpoint(&self) -> Option<&str> {
        let for_s3 = self.0.get("services").and_then(|section| {
            let key = PropertiesKey::builder().section_key("services").section_name(section);
            self.0.other_sections().get(&key.property_name("s3").sub_property_name("endpoint_url").build().ok()?)
        });
        for_s3.map(String::as_str).or(self.0.get("endpoint_url"))
    }

    pub fn ignores_endpoints(&self) -> bool {
        self.setting("ignore_configured_endpoint_urls").is_some_and(|value| is_on(&value))
    }

    pub fn ca_bundle(&self) -> Result<Option<CaBundle>> {
        let Some(path) = self.setting("ca_bundle") else { return Ok(None) };
        let path = crate::expand_home(&path);
        let unusable = |cause: String| {
            error!(
                Unreachable,
                "the CA bundle {} cannot be used: {cause}.",
                path.display(),
                hint = "Name a PEM file of certificates in AWS_CA_BUNDLE, or in the profile's ca_bundle."
            )
        };
        let text = fs::read_to_string(&path).map_err(|cause| unusable(cause.to_string()))?;
        let pem = text.trim_start_matches('\u{feff}').as_bytes().to_vec();
        let authorities = Certificate::from_pem_bundle(&pem).map_err(|cause| unusable(root_cause(&cause)))?;
        if authorities.is_empty() {
            return Err(unusable("it holds no certificate".into()));
        }
        Ok(Some(CaBundle { pem, authorities }))
    }

    /// Returns the chosen profile, and then each `source_profile` in turn.
    fn chain(&self) -> impl Iterator<Item = &Profile> {
        let chosen = self.0.get_profile(self.0.selected_profile());
        let chain = std::iter::successors(chosen, |profile| self.0.get_profile(profile.get("source_profile")?));
        // A profile may be its own source.
        chain.take(self.0.profiles().count())
    }

    /// Returns the hint to show if the profile's credentials fail.
    pub fn advice(&self) -> String {
        let Some(source) = self.chain().last() else { return "Choose a profile, or give keys.".into() };
        let has = |setting| source.get(setting).is_some();
        let (name, argument) = (source.name(), words::shell_quoted(source.name()));
        if has("sso_session") || has("sso_start_url") {
            format!("Run `aws sso login --profile {argument}`.")
        } else if has("login_session") {
            format!("Run `aws login --profile {argument}`.")
        } else if has("credential_process") {
            format!("Check the credential_process of the profile `{name}`, and sign in to what it asks.")
        } else {
            format!("Check the keys or the role of the profile `{name}`, in ~/.aws.")
        }
    }

    pub fn login(&self, region: String, bundle: Option<&CaBundle>) -> Result<Login> {
        if let Some(role) = self.chain().find(|it| it.get("role_arn").is_some() && it.get("mfa_serial").is_some()) {
            bail!(
                Unreachable,
                "the AWS profile `{}` needs an MFA code, which deltaglass cannot ask for.",
                role.name(),
                hint = "Use `aws configure export-credentials --format env`, or a credential_process."
            );
        }
        // With no region, the library would ask the instance metadata address for one.
        let mut config = ProviderConfig::without_region().with_region(Some(Region::new(region)));
        if let Some(bundle) = bundle {
            config = bundle.trusted_by(config)?;
        }
        let name = self.0.selected_profile();
        let provider = ProfileFileCredentialsProvider::builder().configure(&config).profile_name(name).build();
        Ok(Login { name: name.to_owned(), advice: self.advice(), provider, current: Default::default() })
    }
}

impl CaBundle {
    /// Makes the calls to STS and SSO trust the bundle. In all else, the client is the library's default one.
    fn trusted_by(&self, config: ProviderConfig) -> Result<ProviderConfig> {
        let trusted = tls::TrustStore::default().with_pem_certificate(self.pem.clone());
        let context = tls::TlsContext::builder().with_trust_store(trusted).build();
        let context = context.map_err(|cause| Error::internal(cause))?;
        let client = aws_smithy_http_client::Builder::new().build_with_connector_fn(move |settings, parts| {
            let mut connector = Connector::builder().tls_provider(tls::Provider::Rustls(CryptoMode::AwsLc));
            connector.set_connector_settings(settings.cloned());
            connector.set_sleep_impl(parts.and_then(|parts| parts.sleep_impl()));
            connector.proxy_config(ProxyConfig::from_env()).tls_context(context.clone()).build()
        });
        Ok(config.with_http_client(client))
    }
}

/// A profile's keys, `aws login`, SSO login, role or `credential_process`.
#[derive(Debug)]
pub struct Login {
    name: String,
    advice: String,
    provider: ProfileFileCredentialsProvider,
    current: tokio::sync::Mutex<Option<Credentials>>,
}

impl Login {
    async fn credentials(&self) -> Result<Credentials> {
        let mut current = self.current.lock().await;
        let lasts = |known: &&Credentials| known.expiry().is_none_or(|end| SystemTime::now() + RENEWAL_MARGIN < end);
        if let Some(known) = current.as_ref().filter(lasts) {
            return Ok(known.clone());
        }
        let source = format!("the AWS profile `{}`", self.name);
        match self.provider.provide_credentials().await {
            Ok(fresh) => {
                check_for_header(fresh.access_key_id(), &source)?;
                check_for_header(fresh.session_token().unwrap_or_default(), &source)?;
                Ok(current.insert(fresh).clone())
            }
            Err(CredentialsError::CredentialsNotLoaded(_)) => Err(no_credentials(Cloud::S3)),
            Err(cause) => {
                let root = errors::causes(&cause).last().unwrap_or(&cause);
                let error = tls_fault("its sign-in service", &root.to_string());
                let error = error.unwrap_or_else(|| errors::of_library(root, &[]).with_hint(&self.advice));
                Err(error.context(format_args!("{source} gives no credentials")))
            }
        }
    }
}

#[async_trait]
impl CredentialProvider for Login {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let found = self.credentials().await.map_err(errors::wrapped)?;
        Ok(Arc::new(AwsCredential {
            key_id: found.access_key_id().to_owned(),
            secret_key: found.secret_access_key().to_owned(),
            token: found.session_token().map(String::from),
        }))
    }
}
