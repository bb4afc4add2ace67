//! S3, Azure and GCS: connections, requests and their faults. Nothing here knows of tables.

mod cache;
mod clients;
mod connection;
mod errors;
mod listing;
mod reading;
pub mod registry;
mod transport;
mod url;
mod vending;
mod writing;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use object_store::ObjectMeta;
use object_store::path::Path;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

pub use self::url::{Cloud, ObjectUrl};
pub use cache::{Cache, DEFAULT_CACHE_LIMIT};
pub use clients::Objects;
pub use clients::aws::profile_names;
pub use connection::{Connection, SignIn};
pub use listing::{Listing, Query};
pub use reading::Block;
pub use transport::{Traffic, root_cause};
pub use vending::{Access, Grant, Keys, Vendor};
pub use writing::Upload;

use crate::delta::{Error, ErrorKind, Remedy, Result, error};
use clients::Client;
use vending::Lease;

pub const REQUESTS_AT_ONCE: usize = 64;
/// Credentials that have just been looked up again will not have changed.
const RENEWAL_PAUSE: Duration = Duration::from_secs(2);

/// A bucket on S3 or GCS, or a container on Azure.
pub struct Bucket {
    /// With no key.
    pub url: ObjectUrl,
    pub traffic: Arc<Traffic>,
    login: Mutex<Arc<Login>>,
    vending: Option<Vending>,
    allows_writes: AtomicBool,
    permits: Semaphore,
}

/// What a bucket has besides, if its credentials come from a catalog.
struct Vending {
    vendor: Arc<dyn Vendor>,
    /// Reads never use it, so write access is asked for only to write.
    writing_login: Mutex<Arc<Login>>,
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
    client: OnceCell<Client>,
    /// When it took over from one whose credentials were refused.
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
    /// Milliseconds since 1970, but whole seconds, since only a listing gives more.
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
    /// Tables use the one in the [`registry`].
    pub fn new(url: &ObjectUrl, connection: Connection) -> Arc<Self> {
        Self::with_vending(url, connection, None)
    }

    /// For one table of a catalog. Of the bucket's own connection, only what says where it is counts.
    pub fn vended(url: &ObjectUrl, vendor: Arc<dyn Vendor>) -> Arc<Self> {
        let mut connection = registry::bucket(url).connection().without_secrets();
        connection.sign_in = SignIn::Typed;
        connection.profile = None;
        connection.allows_writes = false;
        let vending = Vending { vendor, writing_login: Login::slot(connection.clone()) };
        Self::with_vending(url, connection, Some(vending))
    }

    fn with_vending(url: &ObjectUrl, connection: Connection, vending: Option<Vending>) -> Arc<Self> {
        Arc::new(Self {
            url: url.with_key(String::new()),
            traffic: Arc::default(),
            allows_writes: connection.allows_writes.into(),
            login: Login::slot(connection),
            vending,
            permits: Semaphore::new(REQUESTS_AT_ONCE),
        })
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

    /// The `abfss://` form of a URL that names only an Azure container, once the account is known.
    pub fn with_account(&self, url: &ObjectUrl) -> Option<String> {
        let account = self.login().client.get()?.account.clone().filter(|_| !url.authority.contains('@'))?;
        Some(format!("abfss://{}@{account}.dfs.core.windows.net/{}", url.authority, url.key))
    }

    fn slot(&self, access: Access) -> &Mutex<Arc<Login>> {
        match (&self.vending, access) {
            (Some(vending), Access::Write) => &vending.writing_login,
            _ => &self.login,
        }
    }

    fn login(&self) -> Arc<Login> {
        self.login.lock().clone()
    }

    async fn client<'a>(&self, login: &'a Login, access: Access) -> Result<&'a Client> {
        let build = || async {
            let lease = self.vending.as_ref().map(|vending| Lease::new(vending.vendor.clone(), access));
            match registry::stand_in(&self.url) {
                Some(objects) => Ok(Client { objects, server: String::new(), account: None, secrets: Vec::new() }),
                None => clients::build(&self.url, &login.connection, lease, &self.traffic).await,
            }
        };
        login.client.get_or_try_init(build).await
    }

    /// A login that may succeed where this one was refused. It looks its credentials up afresh.
    fn renewed(&self, refused: &Arc<Login>, access: Access, failure: &object_store::Error) -> Option<Arc<Login>> {
        // A catalog names no region, so the server's word is taken for it.
        let region = errors::right_region(failure).filter(|_| self.vending.is_some());
        if region.is_none() && !errors::is_about_credentials(failure) {
            return None;
        }
        let mut current = self.slot(access).lock();
        if Arc::ptr_eq(&current, refused) {
            if region.is_none() && refused.renewed.is_some_and(|at| at.elapsed() < RENEWAL_PAUSE) {
                return None;
            }
            tracing::debug!("looking up the credentials for {} again", self.url);
            let mut connection = refused.connection.clone();
            if let Some(region) = region {
                connection.set("aws_region", region).ok()?;
            }
            *current = Arc::new(Login { connection, renewed: Some(Instant::now()), ..Login::default() });
        }
        Some(current.clone())
    }

    /// Sends a request about a key. The client retries it, and this tries it once more with fresh credentials.
    async fn send<T, F>(&self, verb: Verb, key: &str, request: impl Fn(Arc<dyn Objects>, Path) -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let attempts = async {
            let path = path_of(key)?;
            let _permit = self.permits.acquire().await.map_err(|cause| Error::internal(cause))?;
            let access = verb.access();
            let login = self.slot(access).lock().clone();
            let mut outcome = request(self.client(&login, access).await?.objects.clone(), path.clone()).await;
            if let Some(login) = outcome.as_ref().err().and_then(|failure| self.renewed(&login, access, failure)) {
                outcome = request(self.client(&login, access).await?.objects.clone(), path).await;
            }
            outcome.map_err(|failure| self.explain(&failure))
        };
        attempts.await.map_err(|error| self.in_context(error, verb, key))
    }

    fn explain(&self, failure: &object_store::Error) -> Error {
        let login = self.login();
        let error = errors::explain(failure, &self.url, login.client.get().map_or(&[], |client| &client.secrets));
        if self.vending.is_some() && errors::is_denial(failure) {
            return error.with_hint(
                "The credentials are the catalog's. Check its storage credential, the storage's firewall and any \
                 endpoint that is set here.",
            );
        }
        error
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
