//! How buckets and the catalog are reached in this run, and the `cache` command.

use deltaglass_core::{Result, bail, words};
use deltaglass_table::bucket::{Connection, ObjectUrl, SignIn};
use deltaglass_table::discovery::location;
use deltaglass_table::settings::Home;
use deltaglass_table::unity::CatalogConnection;
use deltaglass_table::{Config, Settings};
use serde_json::json;

use crate::flags::{BucketFlags, Style};
use crate::terminal::Terminal;

impl BucketFlags {
    /// Applies the flags. They replace the saved connections, so that a script means the same on every machine.
    pub fn set_up(&self, home: &Home, config: &Config) -> Result<()> {
        // A command that depends on the settings reads them again, and reports the error.
        let settings = Settings::read(home).unwrap_or_default();
        config.buckets.set_cache(home.cache(&settings));
        config.options().expectations = settings.expectations;
        for place in &self.also_read {
            let place = location::typed_place(place)?;
            config.options().also_read.push(place);
        }
        config.options().own_credentials.has_all = self.own_credentials;
        config.options().accept_stale.has_all = self.accept_stale;
        let named = self.profile.clone().map(|name| CatalogConnection { profile: Some(name), ..Default::default() });
        // The environment is what a script sets, so it comes before what the window has saved.
        let saved = settings.catalog.clone().filter(|_| !CatalogConnection::is_in_environment());
        config.catalog.reconnect(named.or(saved).unwrap_or_default());
        let connection = self.connection()?;
        if connection != Connection::default() {
            config.buckets.set_fallback(connection);
            return Ok(());
        }
        for (bucket, connection) in settings.connections {
            if let Ok(Some(url)) = ObjectUrl::parse(&bucket) {
                config.buckets.bucket(&url).reconnect(connection);
            }
        }
        Ok(())
    }

    fn connection(&self) -> Result<Connection> {
        let mut connection = Connection::default();
        connection.profile.clone_from(&self.profile);
        if self.anonymous {
            connection.sign_in = SignIn::Anonymous;
        } else if self.instance_metadata {
            connection.sign_in = SignIn::InstanceMetadata;
        }
        // clap does not parse these, since its error would repeat a secret.
        for option in &self.storage_options {
            let Some((key, value)) = option.split_once('=') else {
                bail!(Invalid, "a --storage-option has no `=`.", hint = "Write it as KEY=VALUE.");
            };
            connection.set(key, value)?;
        }
        Ok(connection)
    }
}

pub fn cache(home: &Home, clear: bool, limit: Option<u64>, style: Style, terminal: &mut Terminal) -> Result<()> {
    let mut settings = Settings::read(home)?;
    if limit.is_some() {
        let last = settings.clone();
        settings.cache_limit = limit;
        settings.save(&last, home)?;
    }
    let cache = home.cache(&settings);
    let bytes = cache.shrink_to(if clear { 0 } else { cache.limit })?;
    if style.json {
        return terminal.json(&json!({ "path": cache.folder.to_string_lossy(), "size": bytes, "limit": cache.limit }));
    }
    let [held, most] = [bytes, cache.limit].map(words::bytes);
    terminal.line(&format!("The cache in {} holds {held} of at most {most}.", cache.folder.display()))
}
