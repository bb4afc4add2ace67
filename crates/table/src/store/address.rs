//! Where a table, a folder or a file is: on a disk, in a bucket, or in a catalog.

use std::fmt;
use std::path::{Path, PathBuf};

use deltaglass_core::Result;

use crate::bucket::ObjectUrl;
use crate::unity::CatalogName;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Address {
    Local(PathBuf),
    Remote(ObjectUrl),
    Catalog(CatalogName),
}

impl Address {
    /// Returns `None` unless the text is a catalog's name, a bucket's URL, or a portal's address for one.
    pub fn of_typed_url(text: &str) -> Result<Option<Self>> {
        Ok(CatalogName::parse(text)?.map(Self::Catalog).or(ObjectUrl::typed(text)?.map(Self::Remote)))
    }

    /// Reverses `to_string`. Any text that is not a catalog's name or a bucket's URL is treated as a path.
    pub fn of(text: &str) -> Self {
        let name = CatalogName::parse(text).ok().flatten().map(Self::Catalog);
        name.or_else(|| ObjectUrl::parse(text).ok()?.map(Self::Remote)).unwrap_or(text.into())
    }

    pub fn as_path(&self) -> Option<&Path> {
        if let Self::Local(path) = self { Some(path) } else { None }
    }

    pub fn as_url(&self) -> Option<&ObjectUrl> {
        if let Self::Remote(url) = self { Some(url) } else { None }
    }

    pub fn as_catalog_name(&self) -> Option<&CatalogName> {
        if let Self::Catalog(name) = self { Some(name) } else { None }
    }

    /// Returns the last part. The root of a disk has none.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::Local(path) => Some(path.file_name()?.to_string_lossy().into()),
            Self::Remote(url) => Some(url.name().to_owned()),
            Self::Catalog(name) => name.last().map(String::from),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Local(path) => path.parent().map(Self::from),
            Self::Remote(url) => url.parent().map(Self::Remote),
            Self::Catalog(name) => name.parent().map(Self::Catalog),
        }
    }

    pub fn starts_with(&self, folder: &Self) -> bool {
        match (self, folder) {
            (Self::Local(path), Self::Local(folder)) => path.starts_with(folder),
            (Self::Remote(url), Self::Remote(folder)) => url.inside(folder).is_some(),
            (Self::Catalog(name), Self::Catalog(folder)) => name.starts_with(folder),
            _ => false,
        }
    }
}

impl<P: AsRef<Path>> From<P> for Address {
    fn from(path: P) -> Self {
        Self::Local(path.as_ref().to_owned())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(out),
            Self::Remote(url) => url.fmt(out),
            Self::Catalog(name) => name.fmt(out),
        }
    }
}
