//! Temporary credentials for one table, which a catalog hands out.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use deltaglass_core::model::time;
use deltaglass_core::{Result, bail, error};
use object_store::CredentialProvider;
use tokio::sync::Mutex;

use super::errors;

/// Keys are renewed this long before they expire, or halfway through a shorter life.
const RENEWAL_MARGIN: i64 = 5 * 60_000;
/// Keys are used for this long however soon they are said to expire, since the catalog's clock may be behind ours.
const MIN_USE: i64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone)]
pub enum Keys {
    Aws { id: String, secret: String, token: Option<String> },
    AzureSas(String),
    AzureToken(String),
    GoogleToken(String),
}

impl Keys {
    fn check(&self) -> Result<()> {
        match self {
            Self::Aws { id, token, .. } => {
                check_for_header(id, "the catalog")?;
                check_for_header(token.as_deref().unwrap_or_default(), "the catalog")
            }
            Self::AzureSas(token) | Self::AzureToken(token) | Self::GoogleToken(token) => {
                check_for_header(token, "the catalog")
            }
        }
    }
}

pub fn fits_header(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_graphic() || letter == ' ')
}

/// `object_store` panics on a key or a token that no header can hold.
pub fn check_for_header(credential: &str, source: &str) -> Result<()> {
    if !fits_header(credential) {
        bail!(
            Unreachable,
            "{source} gives a key or a token with a stray character, such as a line break.",
            hint = "Correct it there."
        );
    }
    Ok(())
}

#[derive(Clone)]
pub struct Grant {
    pub keys: Keys,
    /// The time is in milliseconds since 1970.
    pub expires: Option<i64>,
    /// Only some catalogs say where a bucket is.
    pub endpoint: Option<String>,
    pub region: Option<String>,
}

/// How a catalog wants a table's new objects encrypted on S3.
#[derive(Debug, Clone)]
pub struct Encryption {
    /// The value of the header `x-amz-server-side-encryption`.
    pub algorithm: String,
    pub kms_key: Option<String>,
}

#[async_trait]
pub trait CredentialVendor: Send + Sync {
    async fn grant(&self, access: Access) -> Result<Grant>;
}

/// Holds the credentials for one kind of access, and renews them before they expire.
pub struct VendedCredentials {
    vendor: Arc<dyn CredentialVendor>,
    access: Access,
    current: Mutex<Option<CachedGrant>>,
}

struct CachedGrant {
    grant: Grant,
    due: i64,
}

impl VendedCredentials {
    pub fn new(vendor: Arc<dyn CredentialVendor>, access: Access) -> Arc<Self> {
        Arc::new(Self { vendor, access, current: Mutex::default() })
    }

    pub async fn grant(&self) -> Result<Grant> {
        let mut current = self.current.lock().await;
        if let Some(held) = current.as_ref().filter(|held| time::now() < held.due) {
            return Ok(held.grant.clone());
        }
        let is_valid = |held: &CachedGrant| held.grant.expires.is_some_and(|end| time::now() < end);
        let grant = match (self.vendor.grant(self.access).await, &*current) {
            (Ok(fresh), _) => fresh,
            // A catalog that is down for a moment need not stop a read.
            (Err(_), Some(held)) if is_valid(held) => held.grant.clone(),
            (Err(error), _) => return Err(error),
        };
        grant.keys.check()?;
        let due = grant.expires.map_or(i64::MAX, |end| renewal_time(time::now(), end));
        Ok(current.insert(CachedGrant { grant, due }).grant.clone())
    }

    /// `convert` gives `None` for another cloud's keys.
    pub fn provider<C>(self: Arc<Self>, convert: fn(Keys) -> Option<C>) -> Arc<Provider<C>> {
        Arc::new(Provider { vending: self, convert })
    }
}

fn renewal_time(now: i64, expires: i64) -> i64 {
    let life = expires.saturating_sub(now);
    now.saturating_add((life - RENEWAL_MARGIN.min(life / 2)).max(MIN_USE))
}

pub struct Provider<C> {
    vending: Arc<VendedCredentials>,
    convert: fn(Keys) -> Option<C>,
}

impl<C> fmt::Debug for Provider<C> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("credentials from a catalog")
    }
}

#[async_trait]
impl<C: Send + Sync> CredentialProvider for Provider<C> {
    type Credential = C;

    async fn get_credential(&self) -> object_store::Result<Arc<C>> {
        let misfit = || {
            error!(
                Unreachable,
                "the catalog gave credentials for another cloud.",
                hint = "Check the table's storage credential in the catalog."
            )
        };
        let found = self.vending.grant().await.and_then(|grant| (self.convert)(grant.keys).ok_or_else(misfit));
        found.map(Arc::new).map_err(errors::wrapped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_renewed_early_but_not_at_every_request() {
        assert_eq!(renewal_time(0, time::HOUR), time::HOUR - RENEWAL_MARGIN);
        assert_eq!(renewal_time(0, 10_000), 5000);
        assert_eq!(renewal_time(0, -time::HOUR), MIN_USE);
    }
}
