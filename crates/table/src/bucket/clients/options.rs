//! One cloud's options, from the connection and then from the environment.

use std::hash::Hash;
use std::str::FromStr;

use deltaglass_core::{Result, bail, error};
use hashbrown::HashMap;

use crate::bucket::Connection;
use crate::bucket::connection::is_secret;
use crate::bucket::transport::{MIN_SECRET_LENGTH, is_on};
use crate::bucket::vending::fits_header;

/// The options of `object_store` for one cloud.
pub trait OptionKey: FromStr + AsRef<str> + Copy + Eq + Hash {}

impl<K: FromStr + AsRef<str> + Copy + Eq + Hash> OptionKey for K {}

pub struct Options<K>(pub HashMap<K, String>);

impl<K: OptionKey> Options<K> {
    pub fn given(connection: &Connection) -> Self {
        Self(connection.options().filter_map(|(key, value)| Some((key.parse().ok()?, value.to_owned()))).collect())
    }

    pub fn of_environment(prefix: &str) -> Self {
        let mut options = Self(HashMap::new());
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| name.starts_with(prefix))
                && let Ok(key) = name.to_lowercase().parse()
            {
                options.fill(key, value.to_str());
            }
        }
        options
    }

    /// Sets the option unless it has a value already.
    pub fn fill(&mut self, key: K, value: Option<&str>) {
        if let Some(value) = value.map(str::trim).filter(|value| !value.is_empty()) {
            self.0.entry(key).or_insert_with(|| value.to_owned());
        }
    }

    pub fn fill_from(&mut self, other: &Self) {
        for (key, value) in &other.0 {
            self.fill(*key, Some(value));
        }
    }

    pub fn remove(&mut self, keys: &[K]) {
        self.0.retain(|key, _| !keys.contains(key));
    }

    pub fn get(&self, key: K) -> Option<&str> {
        self.0.get(&key).map(String::as_str)
    }

    /// Reads an option that all clouds share, or one whose key `object_store` does not export.
    pub fn named(&self, name: &str) -> Option<&str> {
        self.get(name.parse().ok()?)
    }

    pub fn has_any(&self, keys: &[K]) -> bool {
        keys.iter().any(|key| self.0.contains_key(key))
    }

    pub fn is_on(&self, key: K) -> bool {
        self.get(key).is_some_and(is_on)
    }

    pub fn joined(&self, keys: &[K]) -> String {
        keys.iter().filter_map(|key| self.get(*key)).collect::<Vec<_>>().join(" ")
    }

    pub fn secrets(&self) -> Vec<String> {
        let secret =
            self.0.iter().filter(|(key, value)| value.len() >= MIN_SECRET_LENGTH && is_secret(key.as_ref(), value));
        secret.map(|(_, value)| value.clone()).collect()
    }

    /// `object_store` panics on `host_parts` that no host's name can hold, and on `header_parts` that are not ASCII.
    pub fn check_characters(&self, host_parts: &[K], header_parts: &[K]) -> Result<()> {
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
    pub fn check_endpoints(&self, keys: &[K]) -> Result<()> {
        let is_web_address = |text: &String| {
            text.parse::<http::Uri>().is_ok()
                && url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
        };
        if keys.iter().filter_map(|key| self.0.get(key)).all(is_web_address) {
            return Ok(());
        }
        Err(error!(Unreachable, "the endpoint is not a web address.", hint = "Write it like https://host:9000."))
    }
}
