//! Unity Catalog, open-source or Databricks': its names, logins and calls. Nothing here reads a table.

mod client;
mod commits;
mod connection;
mod credentials;
mod errors;
mod listing;
mod name;
mod profiles;
mod registered;
mod tokens;

use std::sync::Arc;

use deltaglass_core::{Remedy, Result};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use client::Client;

pub use client::WORKSPACE_HEADER;
pub use commits::Ratified;
pub use connection::{CatalogConnection, Login, host_of, is_loopback};
pub use credentials::Secret;
pub use listing::{Child, Kind};
pub use name::CatalogName;
pub use profiles::profile_names;
pub use registered::CatalogTable;

/// One server. Nothing is read or sent until its first call.
#[derive(Default)]
pub struct Catalog(Mutex<Arc<CatalogState>>);

#[derive(Default)]
struct CatalogState {
    connection: CatalogConnection,
    client: OnceCell<Arc<Client>>,
}

impl CatalogState {
    fn new(connection: CatalogConnection) -> Arc<Self> {
        Arc::new(Self { connection, client: OnceCell::new() })
    }
}

impl Catalog {
    pub fn new(connection: CatalogConnection) -> Arc<Self> {
        Arc::new(Self(Mutex::new(CatalogState::new(connection))))
    }

    pub fn connection(&self) -> CatalogConnection {
        self.0.lock().connection.clone()
    }

    /// The tables that are open go on with the new connection.
    pub fn reconnect(&self, connection: CatalogConnection) {
        *self.0.lock() = CatalogState::new(connection);
    }

    /// Returns `None` before the first request.
    pub fn host(&self) -> Option<String> {
        Some(self.0.lock().client.get()?.login.address())
    }

    pub async fn login(&self) -> Result<Login> {
        Ok(self.client().await?.login.clone())
    }

    pub async fn token(&self) -> Result<Option<Secret>> {
        self.client().await?.token().await
    }

    async fn client(&self) -> Result<Arc<Client>> {
        let link = self.0.lock().clone();
        let build = || async { Client::new(link.connection.login()?).map(Arc::new) };
        let client = link.client.get_or_try_init(build).await;
        client.cloned().map_err(|error| error.with_remedy(Remedy::ConnectCatalog))
    }
}
