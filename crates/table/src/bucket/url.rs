//! A bucket, or a key in one, as a URL.

use std::fmt;

use deltaglass_core::{Result, bail, secrets};

use super::azure_host::AzureHost;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cloud {
    S3,
    Azure,
    Gcs,
}

impl Cloud {
    pub fn scheme(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::Azure => "az",
            Self::Gcs => "gs",
        }
    }
}

const SCHEMES: [(&str, Cloud); 9] = [
    ("s3", Cloud::S3),
    ("s3a", Cloud::S3),
    ("s3n", Cloud::S3),
    ("az", Cloud::Azure),
    ("abfs", Cloud::Azure),
    ("abfss", Cloud::Azure),
    ("wasb", Cloud::Azure),
    ("wasbs", Cloud::Azure),
    ("gs", Cloud::Gcs),
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ObjectUrl {
    pub cloud: Cloud,
    /// The scheme is kept as it was written, since other tools know only some of the aliases.
    scheme: &'static str,
    /// The bucket, or on Azure perhaps `container@account.dfs.core.windows.net`.
    pub authority: String,
    /// The key has no escapes, no `.` or `..` parts, and no slash at either end.
    pub key: String,
}

impl ObjectUrl {
    /// Returns `None` unless the text has a cloud's scheme. No error repeats the text, which may hold a secret.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((typed, rest)) = text.split_once("://") else { return Ok(None) };
        let Some(&(scheme, cloud)) = SCHEMES.iter().find(|(scheme, _)| typed.eq_ignore_ascii_case(scheme)) else {
            return Ok(None);
        };
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        check_query(rest.find('?').map_or("", |start| &rest[start..]))?;
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '$')
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._$".contains(letter))
        };
        let names = if cloud == Cloud::Azure { 2 } else { 1 };
        if !authority.splitn(names, '@').all(is_name) {
            bail!(
                Invalid,
                "the URL does not start with a bucket's name.",
                hint = "Write it like {scheme}://bucket/path, with no key, password or port."
            );
        }
        if let Some((_, host)) = authority.split_once('@').filter(|(_, host)| AzureHost::parse(host).is_none()) {
            bail!(
                Invalid,
                "{host} is not a host of Azure Storage or OneLake.",
                hint = "Write it like ACCOUNT.dfs.core.windows.net. For another server, write az://CONTAINER/path \
                        and give its endpoint."
            );
        }
        Ok(Some(Self { cloud, scheme, authority: authority.to_owned(), key: String::new() }.join(key)))
    }

    /// `..` goes up, though never out of the bucket.
    pub fn join(&self, path: &str) -> Self {
        let mut parts = Vec::new();
        for part in self.key.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        self.with_key(parts.join("/"))
    }

    pub fn with_key(&self, key: String) -> Self {
        Self { cloud: self.cloud, scheme: self.scheme, authority: self.authority.clone(), key }
    }

    pub fn parent(&self) -> Option<Self> {
        (!self.key.is_empty()).then(|| self.join(".."))
    }

    /// Returns the last part of the key, or else the bucket's name.
    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().filter(|last| !last.is_empty()).unwrap_or(self.bucket_name())
    }

    pub fn bucket_name(&self) -> &str {
        self.authority.split('@').next().unwrap_or_default()
    }

    pub(super) fn azure_host(&self) -> Option<AzureHost> {
        AzureHost::parse(self.authority.split_once('@')?.1)
    }

    /// Returns the bucket's URL, which is the same for every alias of the scheme.
    pub fn bucket(&self) -> String {
        let scheme = if self.authority.contains('@') { "abfss" } else { self.cloud.scheme() };
        format!("{scheme}://{}", self.authority)
    }

    pub fn is_in_bucket_of(&self, other: &Self) -> bool {
        let is_alias = || self.bucket_name() == other.bucket_name() && self.azure_host() == other.azure_host();
        self.cloud == other.cloud && (self.authority == other.authority || is_alias())
    }

    /// Returns the key relative to `folder`, if it is that folder or lies under it.
    pub fn inside(&self, folder: &Self) -> Option<&str> {
        let rest = self.key.strip_prefix(&folder.key).filter(|_| self.is_in_bucket_of(folder))?;
        if folder.key.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }
}

/// `query` starts with its `?`.
pub(super) fn check_query(query: &str) -> Result<()> {
    if secrets::redact_url(query) != query {
        bail!(
            Invalid,
            "the URL carries a signature or a token, which would be shown and remembered with it.",
            hint = "Leave out everything from the `?`. On Azure, give that part as the SAS token."
        );
    }
    Ok(())
}

impl fmt::Display for ObjectUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.key.is_empty() { "" } else { "/" };
        write!(out, "{}://{}{slash}{}", self.scheme, self.authority, self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> ObjectUrl {
        ObjectUrl::parse(text).unwrap().unwrap()
    }

    #[test]
    fn a_key_is_tidied_and_never_decoded() {
        assert_eq!(url("S3A://lake//a b/./x/../100%25/").to_string(), "s3a://lake/a b/100%25");
        assert_eq!(url("gs://lake/a").join("../../../b").to_string(), "gs://lake/b");
        assert_eq!(url("s3a://lake/t/x").inside(&url("s3://lake/t")), Some("x"));
        assert_eq!(url("s3://lake/tt/x").inside(&url("s3://lake/t")), None);
        assert_eq!(url("gs://lake/t/x").inside(&url("s3://lake/t")), None);
        assert_eq!(url("abfs://c@a.dfs.core.windows.net").name(), "c");
    }

    #[test]
    fn a_container_is_the_same_under_its_blob_and_dfs_hosts() {
        let table = url("abfss://c@a.dfs.core.usgovcloudapi.net/t");
        assert_eq!(url("wasbs://c@a.blob.core.usgovcloudapi.net/t/x").inside(&table), Some("x"));
        for other in
            ["wasbs://c@a.blob.core.windows.net/t/x", "abfss://c@b.dfs.core.usgovcloudapi.net/t/x", "az://c/t/x"]
        {
            assert_eq!(url(other).inside(&table), None);
        }
        assert!(ObjectUrl::parse("abfss://c@a.dfs.example.org/t").unwrap_err().message.contains("not a host of Azure"));
    }

    #[test]
    fn a_secret_in_a_url_is_refused_and_not_repeated() {
        for text in ["s3://id:hunter2@lake/t", "s3://id:hunter2/x@lake/t", "az://c/t?sv=1&sig=hunter2", "s3:///hunter2"]
        {
            assert!(!ObjectUrl::parse(text).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
