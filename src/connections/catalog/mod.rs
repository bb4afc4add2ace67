//! The dialog that sets up a connection to a Unity Catalog, and tests it.

pub mod draw;

use std::sync::Arc;

use deltaglass_core::runtime::network;
use deltaglass_core::{Result, bail};
use deltaglass_table::Address;
use deltaglass_table::unity::{self, Catalog, CatalogConnection, CatalogName, Secret};

use crate::app::opening::Destination;
use crate::app::{App, Command};
use crate::dialogs::Dialog;
use crate::jobs::{Jobs, Load, Same, Task};
use crate::lake::Lake;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CredentialSource {
    Profile,
    Environment,
    Typed,
}

pub struct TestResult {
    pub host: String,
    pub catalogs: Vec<String>,
}

pub struct CatalogForm {
    pub source: CredentialSource,
    pub profile: String,
    pub host: String,
    pub token: String,
    /// The catalog under test has a client of its own, so that no open table is touched.
    tested: Option<Same<Catalog>>,
    test_task: Task<Same<Catalog>, TestResult>,
    profiles: Task<(), Vec<String>>,
}

impl CatalogForm {
    fn new(connection: CatalogConnection) -> Self {
        let source = match (&connection.host, &connection.profile) {
            (Some(_), _) => CredentialSource::Typed,
            (None, None) if CatalogConnection::is_in_environment() => CredentialSource::Environment,
            (None, _) => CredentialSource::Profile,
        };
        Self {
            source,
            profile: connection.profile.unwrap_or_default(),
            host: connection.host.unwrap_or_default(),
            token: connection.token.unwrap_or_default().0,
            tested: None,
            test_task: Task::default(),
            profiles: Task::default(),
        }
    }

    /// Lists the profiles in `~/.databrickscfg`, and chooses the first if none is chosen.
    pub fn profiles(&mut self, jobs: &Jobs) -> Option<Result<Arc<Vec<String>>>> {
        let load = self.profiles.get(jobs, (), |(), _| unity::profile_names());
        if let Some(first) = load.latest().and_then(|names| names.first()).filter(|_| self.profile.is_empty()) {
            self.profile.clone_from(first);
        }
        load.answer
    }

    pub fn connection(&self) -> Result<CatalogConnection> {
        let typed = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let mut connection = CatalogConnection::default();
        match self.source {
            CredentialSource::Profile if self.profile.is_empty() => bail!(Invalid, "no profile is chosen."),
            CredentialSource::Profile => connection.profile = Some(self.profile.clone()),
            CredentialSource::Environment => {}
            CredentialSource::Typed => {
                connection.host = Some(unity::host_of(&self.host)?);
                connection.token = typed(&self.token).map(Secret);
            }
        }
        Ok(connection)
    }

    pub fn test(&mut self) {
        self.test_task = Task::default();
        self.tested = self.connection().ok().map(|connection| Same(Catalog::new(connection)));
    }

    /// Returns `None` until the form has been tested with its current values.
    pub fn test_result(&mut self, jobs: &Jobs) -> Option<Load<TestResult>> {
        let typed = self.connection();
        self.tested.take_if(|Same(catalog)| typed != Ok(catalog.connection()));
        Some(self.test_task.get(jobs, self.tested.clone()?, |Same(catalog), progress| {
            progress.begin("Connecting", 0);
            let catalogs = network::wait(catalog.children(&CatalogName::default()), progress)?;
            let catalogs = catalogs.iter().map(|child| child.name.dotted()).collect();
            Ok(TestResult { host: catalog.host().unwrap_or_default(), catalogs })
        }))
    }
}

impl App {
    pub fn is_in_catalog(&self) -> bool {
        matches!(self.lake, Some(Lake::Catalog(_)))
    }

    pub fn offer_catalog(&mut self) {
        self.notice = None;
        self.dialog = Some(Dialog::Catalog(CatalogForm::new(self.jobs.config().catalog.connection()).into()));
    }

    /// Tables of the same server stay open, as when an expired token is replaced.
    pub fn use_catalog(&mut self) {
        let Some(Dialog::Catalog(form)) = &self.dialog else { return };
        let Ok(connection) = form.connection() else { return };
        let catalog = self.jobs.config().catalog.clone();
        let is_open = self.is_in_catalog();
        let is_same = connection.without_secrets() == catalog.connection().without_secrets();
        self.settings.catalog = Some(connection.without_secrets());
        catalog.reconnect(connection);
        self.cluster.forget();
        self.dialog = None;
        if is_open && is_same {
            return self.refresh();
        }
        if !is_same {
            self.close_catalog();
        }
        self.run(Command::Open(CatalogName::default().to_string()));
    }

    /// A table takes its credentials when it is opened, so it is opened afresh.
    pub fn use_own_credentials(&mut self, table: String) {
        self.jobs.config().options().own_credentials.tables.push(Address::of(&table));
        (self.notice, self.dialog) = (None, None);
        self.open(move |_| Ok(table), Destination::default());
    }

    pub fn accept_stale(&mut self, table: &str) {
        self.jobs.config().options().accept_stale.tables.push(Address::of(table));
        self.notice = None;
        self.jobs.retry_failed();
    }

    pub fn forget_catalog(&mut self) {
        self.settings.catalog = None;
        self.close_catalog();
        if self.current.is_none() && self.lake.is_none() {
            self.show_last_table();
        }
        self.jobs.config().catalog.reconnect(CatalogConnection::default());
        self.cluster.forget();
        self.dialog = None;
    }
}
