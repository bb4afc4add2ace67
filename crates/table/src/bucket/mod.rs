//! S3, Azure and GCS: connections, requests and their faults. Nothing here knows of tables.

mod account;
mod azure_host;
mod cache;
mod clients;
mod connection;
mod deleting;
mod errors;
mod listing;
mod odd_keys;
mod portal;
mod reading;
mod refusal;
mod registry;
mod tls;
mod traffic;
mod transport;
mod url;
mod vending;
mod writing;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use deltaglass_core::{Error, ErrorKind, Remedy, Result, error};
use object_store::ObjectMeta;
use object_store::path::Path;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use clients::{Client, ClientSetup};
use registry::Shared;
use vending::VendedCredentials;

pub use account::list_buckets;
pub use cache::{Cache, DEFAULT_CACHE_LIMIT};
pub use clients::Objects;
pub use clients::aws_profile::profile_names;
pub use connection::{Connection, SignIn};
pub use listing::{ListOptions, Listing};
pub use reading::Block;
pub use refusal::is_transient;
pub use registry::Registry;
pub use tls::{root_cause, tls_fault};
pub use traffic::Traffic;
pub use url::{Cloud, ObjectUrl};
pub use vending::{Access, CredentialVendor, Encryption, Grant, Keys};
pub use writing::{PROBE_PREFIX, Upload};

pub const REQUESTS_AT_ONCE: usize = 64;
/// Credentials that have just been looked up again will not have changed.
const RENEWAL_PAUSE: Duration = Duration::from_secs(2);
/// One request may sign in again twice: once for its credentials, and once for the region.
const MAX_RENEWALS: usize = 2;

/// A bucket on S3 or GCS, or a container on Azure.
pub struct Bucket {
    /// The URL has an empty key.
    pub url: ObjectUrl,
    pub traffic: Arc<Traffic>,
    login: Mutex<Arc<Login>>,
    /// Only a catalog's table has one. Reads never use it, so write access is requested only for a write.
    writing_login: Option<Mutex<Arc<Login>>>,
    vendor: Option<Arc<dyn CredentialVendor>>,
    allows_writes: AtomicBool,
    /// Whether the server has refused to start a listing after a key.
    lacks_offsets: AtomicBool,
    permits: Semaphore,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Verb {
    List,
    Read,
    Write,
    Delete,
}

impl Verb {
    fn access(self) -> Access {
        match self {
            Self::List | Self::Read => Access::Read,
            Self::Write | Self::Delete => Access::Write,
        }
    }
}

/// A connection, and the client that is made of it at the first request.
#[derive(Default)]
struct Login {
    connection: Connection,
    /// The bucket's region, once S3 has said that it differs from the connection's.
    region: Option<String>,
    client: OnceCell<Arc<Client>>,
    /// The time at which this login replaced one whose credentials were refused.
    renewed: Option<Instant>,
    has_passed_probe: OnceCell<()>,
}

impl Login {
    fn slot(connection: Connection) -> Mutex<Arc<Self>> {
        Mutex::new(Arc::new(Self { connection, ..Self::default() }))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Object {
    pub key: String,
    pub size: u64,
    /// The time is in milliseconds since 1970, cut to whole seconds, since only a listing is more precise.
    pub modified: i64,
    pub etag: Option<String>,
}

impl From<ObjectMeta> for Object {
    fn from(found: ObjectMeta) -> Self {
        Self {
            key: found.location.into(),
            size: found.size,
            modified: found.last_modified.timestamp() * 1000,
            // Azure quotes it in a header, and not in a listing.
            etag: found.e_tag.map(|etag| etag.trim_matches('"').to_owned()),
        }
    }
}

impl Bucket {
    /// Makes a bucket that no table shares. Tables get theirs from [`Registry::bucket`].
    pub fn new(url: &ObjectUrl, connection: Connection, registry: &Registry) -> Arc<Self> {
        Arc::new(Self::of(url, connection, registry))
    }

    fn of(url: &ObjectUrl, connection: Connection, registry: &Registry) -> Self {
        Self {
            url: url.with_key(String::new()),
            traffic: Arc::default(),
            allows_writes: connection.allows_writes.into(),
            login: Login::slot(connection),
            writing_login: None,
            vendor: None,
            lacks_offsets: AtomicBool::new(false),
            permits: Semaphore::new(REQUESTS_AT_ONCE),
            shared: registry.shared.clone(),
        }
    }

    /// Makes the bucket of one catalog table, with the bucket's own connection and any `vendor`'s credentials.
    pub fn of_catalog(
        url: &ObjectUrl,
        vendor: Option<Arc<dyn CredentialVendor>>,
        encryption: Option<&Encryption>,
        registry: &Registry,
    ) -> Result<Arc<Self>> {
        let mut connection = registry.bucket(url).connection();
        connection.allows_writes = false;
        // For a catalog's table, `--profile` names the catalog's profile.
        if vendor.is_some() || connection.profile == registry.fallback().profile {
            connection.profile = None;
        }
        let mut for_writing = connection.clone();
        if let Some(encryption) = encryption {
            for_writing.encrypt_unless_keyed(encryption)?;
        }
        Ok(Arc::new(Self {
            writing_login: Some(Login::slot(for_writing)),
            vendor,
            ..Self::of(url, connection, registry)
        }))
    }

    pub fn connection(&self) -> Connection {
        let mut connection = self.login.lock().connection.clone();
        connection.allows_writes = self.allows_writes();
        connection
    }

    /// The tables that are open go on with the new connection.
    pub fn reconnect(&self, connection: Connection) {
        self.set_allows_writes(connection.allows_writes);
        *self.login.lock() = Arc::new(Login { connection, ..Login::default() });
    }

    pub fn allows_writes(&self) -> bool {
        self.allows_writes.load(Relaxed)
    }

    pub fn set_allows_writes(&self, is_allowed: bool) {
        self.allows_writes.store(is_allowed, Relaxed);
    }

    /// Returns the `abfss://` form of a URL that names only an Azure container, once the account is known.
    pub fn with_account(&self, url: &ObjectUrl) -> Option<String> {
        let client = self.login().client.get().filter(|_| url.azure_host().is_none())?.clone();
        Some(format!("abfss://{}@{}/{}", url.authority, client.blobs.as_ref()?.host.named("dfs"), url.key))
    }

    fn slot(&self, access: Access) -> &Mutex<Arc<Login>> {
        self.writing_login.as_ref().filter(|_| access == Access::Write).unwrap_or(&self.login)
    }

    fn login(&self) -> Arc<Login> {
        self.login.lock().clone()
    }

    fn cache(&self) -> Option<Arc<Cache>> {
        self.shared.lock().cache.clone()
    }

    async fn client(&self, login: &Login, access: Access) -> Result<Arc<Client>> {
        let build = || async {
            let stand_in = self.shared.lock().stand_ins.get(&self.url.bucket()).cloned();
            if let Some(objects) = stand_in {
                return Ok(Arc::new(Client::new(objects)));
            }
            let setup = ClientSetup {
                url: &self.url,
                connection: &login.connection,
                vending: self.vendor.clone().map(|vendor| VendedCredentials::new(vendor, access)),
                region: login.region.as_deref(),
                traffic: &self.traffic,
                shared: &self.shared,
            };
            setup.build().await.map(Arc::new)
        };
        login.client.get_or_try_init(build).await.cloned()
    }

    /// Returns a login that may succeed where this one was refused: in the right region, or with fresh credentials.
    fn renewed(&self, refused: &Arc<Login>, access: Access, failure: &object_store::Error) -> Option<Arc<Login>> {
        let new_region = errors::right_region(failure).filter(|region| Some(*region) != refused.region.as_deref());
        if new_region.is_none() && !errors::is_about_credentials(failure) {
            return None;
        }
        let mut current = self.slot(access).lock();
        if Arc::ptr_eq(&current, refused) {
            let (region, renewed) = match new_region {
                Some(region) => (Some(region.to_owned()), refused.renewed),
                None if refused.renewed.is_some_and(|at| at.elapsed() < RENEWAL_PAUSE) => return None,
                None => (refused.region.clone(), Some(Instant::now())),
            };
            tracing::debug!("signing in to {} again", self.url);
            *current = Arc::new(Login { connection: refused.connection.clone(), region, renewed, ..Login::default() });
        }
        Some(current.clone())
    }

    /// Sends a request about a key. The client retries it, and this tries it again with another login.
    async fn send<T, F>(&self, verb: Verb, key: &str, request: impl Fn(Arc<Client>, Path) -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let attempts = async {
            let path = path_of(key)?;
            let _permit = self.permits.acquire().await.map_err(|cause| Error::internal(cause))?;
            let access = verb.access();
            let mut login = self.slot(access).lock().clone();
            let mut renewals = 0;
            loop {
                let client = self.client(&login, access).await?;
                let failure = match request(client.clone(), path.clone()).await {
                    Ok(answer) => return Ok(answer),
                    Err(failure) => failure,
                };
                match self.renewed(&login, access, &failure).filter(|_| renewals < MAX_RENEWALS) {
                    Some(renewed) => login = renewed,
                    None => return Err(errors::explain(&failure, &self.url, &client)),
                }
                renewals += 1;
            }
        };
        attempts.await.map_err(|error| self.in_context(error, verb, key))
    }

    fn in_context(&self, error: Error, verb: Verb, key: &str) -> Error {
        let url = self.url.with_key(key.to_owned());
        let error = error.context(format_args!("cannot {verb} {url}"));
        let needs_remedy = error.kind == ErrorKind::Unreachable && error.remedy.is_none();
        if needs_remedy { error.with_remedy(Remedy::Connect(url.to_string())) } else { error }
    }
}

/// `Path::from` would escape the key a second time.
fn path_of(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|_| error!(Unsupported, "its name holds a control character."))
}
