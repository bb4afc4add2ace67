//! Runs a plan on Spark, and checks the table against the plan before and after.

pub mod dry_run;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use deltaglass_core::model::Zone;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, error, words};
use deltaglass_table::{Snapshot, Store, Table};
use itertools::Itertools;

use super::connect::{Cluster, Execution, Session};
use super::preparing;
use crate::spark_job::{DELTA_SETTINGS, ExpectedEffect, set_statement};
use crate::vacuum::FileToDelete;
use crate::write::{conflict, creation, reload};
use crate::{Consent, Consents, Outcome, Plan, Runner, SparkJob};
use verdict::CommitsSinceRun;

/// After a cancel, the log is still read for this long, to learn the statement's outcome.
const CANCEL_GRACE: Duration = Duration::from_secs(8);

pub struct SparkRun {
    job: SparkJob,
    /// The `userMetadata` of its commits, by which they are known even if the connection is lost.
    tag: String,
    pub consents: Vec<Consent>,
}

#[derive(Default)]
struct Prepared {
    refused_settings: Vec<String>,
    /// The files that Spark's dry run named. It is `None` if the dry run may have left some out.
    to_delete: Option<Vec<FileToDelete>>,
}

impl SparkRun {
    pub fn of(plan: &dyn Plan) -> Result<Self> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let job = plan.for_spark()?;
        Ok(Self { job, tag: format!("deltaglass-{}", &id[..12]), consents: plan.consents(Runner::Spark) })
    }

    fn tag_key() -> String {
        format!("{DELTA_SETTINGS}.commitInfo.userMetadata")
    }

    fn settings(&self) -> Vec<(String, String)> {
        let own = self.job.settings.iter().cloned().chain([(Self::tag_key(), self.tag.clone())]);
        // A job whose result depends on the zone has its own.
        let mut common = preparing::common_settings(Zone::UTC);
        common.retain(|(key, _)| self.job.settings.iter().all(|(own, _)| own != key));
        common.into_iter().chain(own).collect()
    }

    pub fn statement(&self) -> &str {
        &self.job.statement
    }

    /// The `SET` statements and views that come before the statement, in a session of their own.
    pub fn set_statements(&self) -> String {
        let statements = self.settings().into_iter().map(|setting| set_statement(&setting));
        statements.chain(self.job.set_up.iter().cloned()).map(|statement| statement + ";").join("\n")
    }

    /// Everything that is sent, except for the checks, which only read.
    pub fn script(&self) -> String {
        format!("{}\n{};", self.set_statements(), self.statement())
    }

    /// Lists the ways in which Spark may depart from the plan.
    pub fn caveats(&self, cluster: Option<&Cluster>) -> Vec<String> {
        let mut caveats = self.job.caveats.clone();
        let store = &self.job.store;
        let is_by_path = store.catalog_name().is_none() && store.root().as_path().is_some();
        if is_by_path && cluster.is_some_and(|cluster| !cluster.is_on_this_machine()) {
            caveats
                .push("The cluster must have this very folder at the same path. A copy would pass the check.".into());
        }
        caveats
    }

    /// Works like [`Plan::apply`]. The statement runs at most once.
    pub fn apply(&self, cluster: &Cluster, given: Consents, progress: &Progress) -> Result<Outcome> {
        given.require(&self.consents)?;
        let unchanged = |error: Error| match error.kind {
            ErrorKind::Conflict | ErrorKind::Cancelled => error,
            _ => error.context("nothing was changed"),
        };
        require_as_planned(&self.job.store, self.job.base.as_ref(), progress).map_err(unchanged)?;
        let session = Session::connect(cluster, progress).map_err(unchanged)?;
        let prepared = self.prepare(&session, progress).map_err(unchanged)?;
        if prepared.to_delete.as_ref().is_some_and(Vec::is_empty) {
            let message = "Nothing was deleted: by Spark's rules, none of the planned files has expired yet.".into();
            return Ok(Outcome { message, ..Outcome::default() });
        }
        progress.check()?;

        progress.begin("Running on Spark", 0);
        let mut execution = Execution::new(&session, &self.job.statement);
        let (store, base) = (self.job.store.clone(), self.job.base.clone());
        execution.resend_only_if(move |progress| require_as_planned(&store, base.as_ref(), progress));
        let mut ran = execution.rest(progress).map(drop);
        if ran.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled) && !execution.stop() {
            ran = Err(error!(Unreachable, "{cluster} could not be told to stop."));
        }
        drop(execution);
        let grace = progress.with_grace(CANCEL_GRACE);
        progress.begin("Looking for Spark's commit", 0);
        let table = match &self.job.base {
            Some(base) => reload(base, &grace),
            None => {
                self.job.store.forget_folder_listing();
                Table::load(self.job.store.clone(), &grace)
            }
        };
        CommitsSinceRun { run: self, prepared, session: &session, progress: &grace }.outcome(ran, table)
    }

    fn prepare(&self, session: &Arc<Session>, progress: &Progress) -> Result<Prepared> {
        progress.begin("Checking the table on Spark", 0);
        let refused_settings = preparing::apply(session, &self.settings(), progress)?;
        preparing::require_verbatim(&refused_settings, &[self.job.set_up.concat(), self.job.statement.clone()])?;
        self.require_retention_settings(&refused_settings)?;
        for table in &self.job.other_tables {
            preparing::locate(session, table, progress)?;
        }
        for statement in &self.job.set_up {
            session.set_up(statement, progress)?;
        }
        let mut prepared = Prepared { refused_settings, ..Prepared::default() };
        let Some(base) = &self.job.base else { return Ok(prepared) };
        let location = preparing::locate(session, &base.table, progress)?;
        if let ExpectedEffect::Deletes { files, endangered } = &self.job.expected {
            progress.begin("Comparing Spark's dry run", 0);
            let listed = session.rows(&format!("{} DRY RUN", self.job.statement), progress)?;
            let listed = preparing::texts(&listed, "path")?;
            prepared.to_delete = dry_run::compare(base, &location, &listed, files, endangered.as_deref(), progress)?;
        }
        let seen = preparing::latest_version(session, &base.table, progress)?;
        // This check comes last, so that the least time passes before the statement.
        require_same_version(base, progress)?;
        if seen != base.version() {
            bail!(
                Conflict,
                "Spark sees version {seen} of the table, and the plan is for version {}.",
                base.version(),
                hint = "Nothing was changed. Check that the cluster reaches this table, and not a copy."
            );
        }
        Ok(prepared)
    }

    /// Without its settings a vacuum would use the cluster's retention, and a dry run does not show all the effects.
    fn require_retention_settings(&self, refused: &[String]) -> Result<()> {
        let is_vacuum = self.job.expected.is_vacuum();
        let Some((key, _)) = self.job.settings.iter().find(|(key, _)| is_vacuum && refused.contains(key)) else {
            return Ok(());
        };
        bail!(
            Unsupported,
            "the cluster refuses to set {key}, so its VACUUM would not keep to the plan's retention.",
            hint = "Vacuum with the table's own retention, which `retention --files` changes."
        )
    }
}

fn require_as_planned(store: &Store, base: Option<&Snapshot>, progress: &Progress) -> Result<()> {
    base.map_or_else(|| creation::check_place(store, progress), |base| require_same_version(base, progress))
}

fn require_same_version(base: &Snapshot, progress: &Progress) -> Result<()> {
    let latest = reload(base, &progress.silent())?.latest_version();
    if latest == base.version() {
        return Ok(());
    }
    Err(conflict(&format!("the table has moved on to {}", words::versions([latest]))))
}
