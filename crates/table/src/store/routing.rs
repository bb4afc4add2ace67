//! Where a path in a log leads, and whether it may be followed there.

use std::path::Component;

use deltaglass_core::{Remedy, Result, bail, error, secrets, words};

use super::{Address, Store, is_absolute, is_remote};
use crate::bucket::ObjectUrl;

impl Store {
    pub fn locate(&self, path: &str) -> Address {
        let staged = self.staged_path(path);
        let path = staged.as_deref().unwrap_or(path);
        match &*self.root {
            _ if is_remote(path) => Address::of(path),
            Address::Local(root) => Address::Local(root.join(path)),
            Address::Remote(_) if is_absolute(path) => path.into(),
            Address::Remote(root) => Address::Remote(root.join(path)),
            Address::Catalog(_) => (*self.root).clone(),
        }
    }

    pub(super) fn is_in_own_bucket(&self, url: &ObjectUrl) -> bool {
        self.root.as_url().is_some_and(|root| url.is_in_bucket_of(root))
    }

    /// Returns the object that a path names, or `None` for a file on a disk.
    ///
    /// Without this check, a log's writer could have it use the reader's credentials, or show their private files.
    pub fn route(&self, path: &str) -> Result<Option<ObjectUrl>> {
        if !self.is_remote() && !is_remote(path) {
            return Ok(None);
        }
        let address = self.locate(path);
        let (place, what) = match &address {
            Address::Remote(url) if self.is_in_own_bucket(url) => return Ok(Some(url.clone())),
            Address::Remote(url) => (url.bucket(), "outside the table's own storage"),
            Address::Local(file) if !is_remote(path) && file.components().all(|part| part != Component::ParentDir) => {
                (file.parent().unwrap_or(file).display().to_string(), "a file on this machine")
            }
            Address::Local(_) | Address::Catalog(_) => bail!(
                Unreachable,
                "the log names {}, which deltaglass cannot follow.",
                secrets::redact_url(path).split('?').next().unwrap_or_default(),
                hint = "Use the engine that wrote the table."
            ),
        };
        if self.config.may_also_read(&address) {
            return Ok(address.as_url().cloned());
        }
        let argument = words::shell_quoted(&place);
        let error = error!(
            Unreachable,
            "the log names {address}, which is {what}.",
            hint = "If you trust the table, as with a shallow clone, allow that with --also-read {argument}"
        );
        Err(error.with_remedy(Remedy::AlsoRead(place)))
    }
}
