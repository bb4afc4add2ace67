//! The Spark cluster that plans and queries are run on.

pub mod draw;

use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_sql::sql_text::is_edit;
use deltaglass_table::unity::Secret;

use crate::app::{App, Command};
use crate::dialogs::Dialog;
use crate::jobs::{Jobs, Load, Task};
use crate::operations::edit::EditSource;
use crate::views::View;

#[derive(Default)]
pub struct ClusterForm {
    /// An empty URL means the cluster that the environment or the Databricks login names.
    pub url: String,
    pub token: String,
    /// The cluster that the user last confirmed.
    chosen: Option<Cluster>,
    task: Task<(String, Secret), Cluster>,
}

impl ClusterForm {
    pub fn new(url: &str) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// Resolves the fields to a cluster, without sending it anything.
    pub fn load(&mut self, jobs: &Jobs) -> Load<Cluster> {
        let key = (self.url.clone(), Secret(self.token.trim().into()));
        let catalog = jobs.config().catalog.clone();
        self.task.get(jobs, key, move |(url, token), _| {
            Cluster::choose(&url, Some(token).filter(|token| !token.0.is_empty()), &catalog)
        })
    }

    pub fn forget(&mut self) {
        self.chosen = None;
        self.task = Task::default();
    }
}

impl App {
    /// Remembers the cluster that the form shows, if it shows one.
    pub fn choose_cluster(&mut self) -> Option<Cluster> {
        let cluster = Cluster::clone(self.cluster.load(&self.jobs).current()?);
        self.settings.cluster = if self.cluster.url.trim().is_empty() { String::new() } else { cluster.to_string() };
        Some(self.cluster.chosen.insert(cluster).clone())
    }

    pub fn use_cluster(&mut self) {
        let Some(Dialog::Cluster { runs_query }) = self.dialog else { return };
        if self.choose_cluster().is_some() {
            self.dialog = None;
            if runs_query {
                self.query_on_spark();
            }
        }
    }

    /// Runs the SQL view's query on Spark. The first time, it asks the user to confirm the cluster.
    pub fn query_on_spark(&mut self) {
        // An edit has a plan, which asks for the cluster itself.
        if let Some(text) = self.session.as_ref().map(|session| &session.views.sql.text).filter(|text| is_edit(text)) {
            self.run(Command::Edit(EditSource::Statement(text.clone())));
            return self.in_maintenance(|maintenance| maintenance.is_on_spark = true);
        }
        let Some(cluster) = self.cluster.chosen.clone() else {
            self.dialog = Some(Dialog::Cluster { runs_query: true });
            return;
        };
        let folder = self.folder_of_tables();
        let Some(session) = &mut self.session else { return };
        session.show(View::Sql);
        session.views.sql.submit_to(cluster, &session.cursor, folder, &mut self.settings);
    }
}
