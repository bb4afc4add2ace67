//! A table that was opened by its name: where its files are, and which of its commits count.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::runtime::network;
use deltaglass_core::{Error, Progress, Remedy, Result, Version, bail, error, secrets, words};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;

use super::{Address, LOG, Store};
use crate::Config;
use crate::bucket::{Bucket, CredentialVendor, ObjectUrl};
use crate::unity::{CatalogName, CatalogTable, Ratified, is_loopback};

/// This folder also holds commits that the catalog has rejected, so a listing of it proves nothing.
pub const STAGED_COMMITS: &str = "_delta_log/_staged_commits";

pub struct Cataloged {
    table: Arc<CatalogTable>,
    /// Whether the catalog, and not the folder, decides which commits exist.
    is_followed: AtomicBool,
    /// The catalog's last answer.
    ratified: Mutex<Option<Ratified>>,
}

impl Store {
    /// Asks the catalog for the location of a `uc://` table. Any other address is used as it is.
    pub fn of(address: &Address, config: &Config, progress: &Progress) -> Result<Self> {
        let Address::Catalog(name) = address else { return Ok(Self::new(address.clone(), config)) };
        if !name.is_table() {
            return Err(not_a_table_name(name));
        }
        let table = Arc::new(network::wait(config.catalog.table(name), progress)?);
        let root =
            root_of(&table, config, progress).map_err(|error| error.context(format_args!("cannot open {name}")))?;
        let uses_own_credentials = config.options().own_credentials.contains(&Address::Catalog(table.name.clone()));
        let vendor = (!uses_own_credentials).then(|| table.clone() as Arc<dyn CredentialVendor>);
        let bucket_at = |url| Bucket::of_catalog(url, vendor, table.encryption.as_ref(), &config.buckets);
        let bucket = root.as_url().map(bucket_at).transpose()?;
        let cataloged = Cataloged { is_followed: table.is_managed.into(), ratified: Mutex::default(), table };
        Ok(Self { bucket, cataloged: Some(cataloged.into()), ..Self::new(root, config) })
    }

    /// Returns what the table was opened by: its name in the catalog, its one Parquet file, or else its folder.
    pub fn address(&self) -> Address {
        if let Some(super::Purpose::Parquet { address, .. }) = self.purpose() {
            return address.clone();
        }
        self.catalog_name().map_or_else(|| self.root().clone(), |name| Address::Catalog(name.clone()))
    }

    pub fn catalog_name(&self) -> Option<&CatalogName> {
        Some(&self.cataloged.as_ref()?.table.name)
    }

    pub fn is_in_databricks_catalog(&self) -> bool {
        self.cataloged.as_ref().is_some_and(|cataloged| cataloged.table.is_in_databricks)
    }

    pub fn is_kept_by_databricks(&self) -> bool {
        self.cataloged.as_ref().is_some_and(|cataloged| cataloged.table.is_kept_by_databricks)
    }

    pub fn follows_catalog(&self) -> bool {
        self.cataloged.as_ref().is_some_and(|cataloged| cataloged.is_followed.load(Relaxed))
    }

    /// Lets the catalog decide which commits exist. Returns `false` if the table was not opened through a catalog.
    pub fn follow_catalog(&self) -> bool {
        let Some(cataloged) = &self.cataloged else { return false };
        cataloged.is_followed.store(true, Relaxed);
        true
    }

    /// Returns `None` unless the catalog is followed. Afterwards, an unpublished commit is read from its staged file.
    pub fn ask_catalog(&self, progress: &Progress) -> Result<Option<Ratified>> {
        let Some(cataloged) = self.cataloged.as_ref().filter(|_| self.follows_catalog()) else { return Ok(None) };
        let answer = network::wait(cataloged.table.commits(), progress)?;
        let mut known = cataloged.ratified.lock();
        // Two jobs may ask at once, and their answers may cross.
        if known.as_ref().is_none_or(|known| known.latest <= answer.latest) {
            *known = Some(answer);
        }
        Ok(known.clone())
    }

    pub fn ratified_version(&self) -> Option<Version> {
        Some(self.cataloged.as_ref()?.ratified.lock().as_ref()?.latest)
    }

    /// Returns the file that stands for `_delta_log/N.json` while that commit is unpublished.
    pub fn staged_path(&self, path: &str) -> Option<String> {
        let cataloged = self.cataloged.as_ref()?;
        let version = path.strip_prefix(LOG)?.strip_prefix('/')?.strip_suffix(".json")?.parse().ok()?;
        Some(format!("{STAGED_COMMITS}/{}", cataloged.ratified.lock().as_ref()?.unpublished.get(&version)?))
    }
}

pub fn not_a_table_name(folder: &CatalogName) -> Error {
    let argument = words::shell_quoted(&folder.to_string());
    error!(
        Invalid,
        "{folder} is a folder of tables, and not a table.",
        hint = "Write uc://catalog.schema.table. `deltaglass tables {argument}` lists them."
    )
}

fn root_of(table: &CatalogTable, config: &Config, progress: &Progress) -> Result<Address> {
    let location = &table.location;
    if let Some(url) = ObjectUrl::parse(&percent_decode_str(location).decode_utf8_lossy())? {
        return Ok(Address::Remote(url));
    }
    let url = if location.starts_with('/') { format!("file://{location}") } else { location.clone() };
    let url = url::Url::parse(&url).ok().filter(|url| url.scheme() == "file");
    let Some(folder) = url.and_then(|url| url.to_file_path().ok()).map(Address::Local) else {
        bail!(
            Unsupported,
            "its files are at {}, which deltaglass cannot reach.",
            secrets::redact_url(location).split('?').next().unwrap_or_default(),
            hint = "Query it on Spark."
        );
    };
    // The same path on this machine may be another table.
    if !is_loopback(&network::wait(table.catalog.login(), progress)?.host) && !config.may_also_read(&folder) {
        let argument = words::shell_quoted(&folder.to_string());
        let error = error!(
            Unreachable,
            "its files are in {folder}, a folder on the catalog's machine.",
            hint = "If this machine has the same folder, allow it with --also-read {argument}"
        );
        return Err(error.with_remedy(Remedy::AlsoRead(folder.to_string())));
    }
    Ok(folder)
}
