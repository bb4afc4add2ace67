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
pub use transport::Traffic;
pub use writing::Upload;

use crate::delta::{Error, ErrorKind, Remedy, Result, error};
use clients::Client;

pub const REQUESTS_AT_ONCE: usize = 64;
/// Credentials that have just been looked up again will not have changed.
const RENEWAL_PAUSE: Duration = Duration::from_secs(2);

/// A bucket on S3 or GCS, or a container on Azure.
pub struct Bucket {
    /// With no key.
    pub url: ObjectUrl,
    pub traffic: Arc<Traffic>,
    login: Mutex<Arc<Login>>,
    allows_writes: AtomicBool,
    permits: Semaphore,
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
        Arc::new(Self {
            url: url.with_key(String::new()),
            traffic: Arc::default(),
            allows_writes: connection.allows_writes.into(),
            login: Mutex::new(Arc::new(Login { connection, ..Login::default() })),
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

    fn login(&self) -> Arc<Login> {
        self.login.lock().clone()
    }

    async fn client<'a>(&self, login: &'a Login) -> Result<&'a Client> {
        let build = || async {
            match registry::stand_in(&self.url) {
                Some(objects) => Ok(Client { objects, server: String::new(), account: None, secrets: Vec::new() }),
                None => clients::build(&self.url, &login.connection, &self.traffic).await,
            }
        };
        login.client.get_or_try_init(build).await
    }

    /// A login that looks its credentials up afresh, unless the refused one has only just done so.
    fn renewed(&self, refused: &Arc<Login>) -> Option<Arc<Login>> {
        let mut current = self.login.lock();
        if Arc::ptr_eq(&current, refused) {
            if refused.renewed.is_some_and(|at| at.elapsed() < RENEWAL_PAUSE) {
                return None;
            }
            tracing::debug!("looking up the credentials for {} again", self.url);
            let connection = refused.connection.clone();
            *current = Arc::new(Login { connection, renewed: Some(Instant::now()), ..Login::default() });
        }
        Some(current.clone())
    }

    /// Sends a request about a key. The client retries it, and this tries it once more with fresh credentials.
    async fn send<T, F>(&self, verb: &str, key: &str, request: impl Fn(Arc<dyn Objects>, Path) -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let attempts = async {
            let path = path_of(key)?;
            let _permit = self.permits.acquire().await.map_err(|cause| Error::internal(cause))?;
            let mut login = self.login();
            let mut outcome = request(self.client(&login).await?.objects.clone(), path.clone()).await;
            if outcome.as_ref().is_err_and(errors::is_about_credentials)
                && let Some(renewed) = self.renewed(&login)
            {
                login = renewed;
                outcome = request(self.client(&login).await?.objects.clone(), path).await;
            }
            outcome.map_err(|failure| self.explain(&failure))
        };
        attempts.await.map_err(|error| self.in_context(error, verb, key))
    }

    fn explain(&self, failure: &object_store::Error) -> Error {
        let login = self.login();
        errors::explain(failure, &self.url, login.client.get().map_or(&[], |client| &client.secrets))
    }

    fn in_context(&self, error: Error, verb: &str, key: &str) -> Error {
        let url = self.url.with_key(key.to_owned());
        let error = error.context(format_args!("cannot {verb} {url}"));
        if error.kind == ErrorKind::Unreachable { error.with_remedy(Remedy::Connect(url.to_string())) } else { error }
    }
}

/// `Path::from` would escape the key a second time.
fn path_of(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|_| error!(Unsupported, "its name holds a control character."))
}
