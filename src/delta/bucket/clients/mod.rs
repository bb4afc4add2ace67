//! Makes each cloud's `object_store` client. Left to itself, one with no credentials asks the metadata address.

pub mod aws;
mod azure;
mod gcs;

use std::hash::Hash;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ClientOptions, ObjectStore, RetryConfig};

use super::connection::is_secret;
use super::transport::Connector;
use super::vending::{Lease, fits_header};
use super::{Cloud, Connection, ObjectUrl, Traffic, errors};
use crate::delta::{Error, Result, bail, error};

/// A shorter value is a setting such as `true`, and blanking it out would only garble a message.
const SHORTEST_SECRET: usize = 6;

pub trait Objects: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Objects for T {}

pub struct Client {
    pub objects: Arc<dyn Objects>,
    /// Tells apart the servers that have a bucket of this name.
    pub server: String,
    /// On Azure.
    pub account: Option<String>,
    pub secrets: Vec<String>,
}

/// With a `lease`, no other credentials are looked for.
pub async fn build(
    url: &ObjectUrl,
    connection: &Connection,
    lease: Option<Arc<Lease>>,
    traffic: &Arc<Traffic>,
) -> Result<Client> {
    let connector = Connector(traffic.clone());
    match url.cloud {
        Cloud::S3 => aws::build(url, connection, lease, connector).await,
        Cloud::Azure => azure::build(url, connection, lease, connector),
        Cloud::Gcs => gcs::build(url, connection, lease, connector),
    }
}

/// One cloud's options, from the connection and then from the environment.
struct Options<K>(HashMap<K, String>);

impl<K: FromStr + AsRef<str> + Copy + Eq + Hash> Options<K> {
    fn given(connection: &Connection) -> Self {
        Self(connection.options().filter_map(|(key, value)| Some((key.parse().ok()?, value.to_owned()))).collect())
    }

    /// From the variables that start with `prefix`, but for the `ignored` options.
    fn fill_from_environment(&mut self, prefix: &str, ignored: &[K]) {
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| name.starts_with(prefix))
                && let Ok(key) = name.to_lowercase().parse()
                && !ignored.contains(&key)
            {
                self.fill(key, value.to_str());
            }
        }
    }

    /// Unless the option has a value already.
    fn fill(&mut self, key: K, value: Option<&str>) {
        if let Some(value) = value.map(str::trim).filter(|value| !value.is_empty()) {
            self.0.entry(key).or_insert_with(|| value.to_owned());
        }
    }

    fn has_any(&self, keys: &[K]) -> bool {
        keys.iter().any(|key| self.0.contains_key(key))
    }

    /// As `object_store` reads a switch.
    fn is_on(&self, key: K) -> bool {
        self.0.get(&key).is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&&*value.to_lowercase()))
    }

    fn secrets(&self) -> Vec<String> {
        let secret =
            self.0.iter().filter(|(key, value)| value.len() >= SHORTEST_SECRET && is_secret(key.as_ref(), value));
        secret.map(|(_, value)| value.clone()).collect()
    }

    /// `places` are the options that choose the server.
    fn client(&self, built: object_store::Result<impl Objects>, places: &[K]) -> Result<Client> {
        let secrets = self.secrets();
        let objects = built.map_err(|cause| errors::of_library(&cause, &secrets).with_hint("Check the connection."))?;
        let values: Vec<&str> = places.iter().filter_map(|key| self.0.get(key)).map(String::as_str).collect();
        Ok(Client { objects: Arc::new(objects), server: values.join(" "), account: None, secrets })
    }

    /// `object_store` panics on `host_parts` that no host's name can hold, and on `header_parts` that are not ASCII.
    fn check_characters(&self, host_parts: &[K], header_parts: &[K]) -> Result<()> {
        for (key, value) in &self.0 {
            let is_odd = if host_parts.contains(key) {
                value.contains(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter))
            } else if header_parts.contains(key) {
                !fits_header(value)
            } else {
                // A service account's key is JSON, of many lines.
                value.contains(char::is_control) && !value.starts_with('{')
            };
            if is_odd {
                bail!(
                    Unreachable,
                    "the value of {} holds a stray character, such as a line break or a curly quote.",
                    key.as_ref(),
                    hint = "Copy it again, into its variable or option."
                );
            }
        }
        Ok(())
    }

    /// `object_store` panics on an endpoint that is no URL.
    fn check_endpoints(&self, keys: &[K]) -> Result<()> {
        let is_web_address = |text: &String| {
            text.parse::<http::Uri>().is_ok()
                && url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
        };
        if keys.iter().filter_map(|key| self.0.get(key)).all(is_web_address) {
            return Ok(());
        }
        Err(error!(Unreachable, "the endpoint is no web address.", hint = "Write it like https://host:9000."))
    }
}

/// The transport keeps the time limits. An endpoint is plain HTTP only where the user has written it so.
fn client_options() -> ClientOptions {
    ClientOptions::new().with_timeout_disabled().with_allow_http(true)
}

/// Gives up after some ten seconds, where the default takes three minutes.
fn retries() -> RetryConfig {
    let backoff =
        BackoffConfig { init_backoff: Duration::from_millis(100), max_backoff: Duration::from_secs(3), base: 3.0 };
    RetryConfig { backoff, max_retries: 8, retry_timeout: Duration::from_secs(30) }
}

fn no_credentials(cloud: Cloud) -> Error {
    let sign_in = errors::how_to_sign_in(cloud);
    error!(
        Unreachable,
        "no credentials were found.",
        hint = "{sign_in} A public bucket needs --anonymous, and a machine's own role --instance-metadata."
    )
}
