//! Where a table, a folder or a file is: on a disk or in a bucket.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::delta::bucket::ObjectUrl;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Address {
    Local(PathBuf),
    Remote(ObjectUrl),
}

impl Address {
    /// The reverse of `to_string`. Any text that is no bucket's URL is taken for a path.
    pub fn of(text: &str) -> Self {
        ObjectUrl::parse(text).ok().flatten().map_or(text.into(), Self::Remote)
    }

    pub fn as_path(&self) -> Option<&Path> {
        match self {
            Self::Local(path) => Some(path),
            Self::Remote(_) => None,
        }
    }

    pub fn as_url(&self) -> Option<&ObjectUrl> {
        match self {
            Self::Local(_) => None,
            Self::Remote(url) => Some(url),
        }
    }

    /// Its last part. The root of a disk has none.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::Local(path) => Some(path.file_name()?.to_string_lossy().into()),
            Self::Remote(url) => Some(url.name().to_owned()),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Local(path) => path.parent().map(Self::from),
            Self::Remote(url) => url.parent().map(Self::Remote),
        }
    }

    pub fn starts_with(&self, folder: &Self) -> bool {
        match (self, folder) {
            (Self::Local(path), Self::Local(folder)) => path.starts_with(folder),
            (Self::Remote(url), Self::Remote(folder)) => url.inside(folder).is_some(),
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
        }
    }
}
