//! Sets the two properties that decide how far back time travel reaches.

use std::sync::Arc;

use deltaglass_core::model::definition::{FILE_RETENTION, LOG_RETENTION};
use deltaglass_core::model::{Effect, time};
use deltaglass_core::words::span;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_table::{Snapshot, Table};
use serde_json::{Value, json};

use crate::spark_job::ExpectedEffect;
use crate::write::actions::Action;
use crate::write::{CommitInfo, Transaction};
use crate::{Intent, Outcome, Permit, Plan, Runner, SparkJob, Subject, Summary, spark_name};

pub const INTENT: Intent = Intent { verb: "change the retention of", effects: &[Effect::SetsProperties] };

const MAX_RETENTION: i64 = 36_500 * time::DAY;

pub struct Retention {
    latest: Snapshot,
    log: i64,
    files: i64,
}

impl Retention {
    pub fn plan(table: &Arc<Table>, log: i64, files: i64, progress: &Progress) -> Result<Self> {
        Self::plan_for(Runner::Here, table, log, files, progress)
    }

    pub fn plan_for(runner: Runner, table: &Arc<Table>, log: i64, files: i64, progress: &Progress) -> Result<Self> {
        if log.max(files) > MAX_RETENTION {
            bail!(OverLimit, "a retention cannot be over 100 years.", hint = "Give a shorter one.");
        }
        Ok(Self { latest: runner.admit(table, INTENT, progress)?, log, files })
    }

    fn statement(&self) -> String {
        let assignments = self.properties().map(|(key, value)| format!("'{key}' = '{value}'")).join(", ");
        format!("ALTER TABLE {} SET TBLPROPERTIES ({assignments})", spark_name(&self.latest.table))
    }

    fn properties(&self) -> [(&'static str, String); 2] {
        [(LOG_RETENTION, time::interval(self.log)), (FILE_RETENTION, time::interval(self.files))]
    }
}

impl Plan for Retention {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(&self.latest.table)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        let definition = &self.latest.definition;
        let change = |old: Result<i64>, new: i64| format!("{} → {}", old.map_or("unreadable".into(), span), span(new));
        let reach = span(self.log.min(self.files));
        let mut warnings = Vec::new();
        if self.files > self.log {
            warnings.push(
                "Files would outlive the log that names them, and take space for nothing. Spark refuses to set this \
                 since Delta 4.1."
                    .into(),
            );
        }
        if self.files < 7 * time::DAY {
            warnings
                .push("With under 7 days, a vacuum can delete files that a long query or write still needs.".into());
        }
        Summary {
            headline: if self.has_work() {
                format!("Time travel will reach back {reach}.")
            } else {
                format!("These are the table's settings: time travel reaches back {reach}.")
            },
            figures: vec![
                ("Log kept for", change(definition.log_retention(), self.log)),
                ("Removed files kept for", change(definition.file_retention(), self.files)),
            ],
            notes: vec!["Nothing is deleted now. Vacuum deletes old files, and other writers clean up the log.".into()],
            warnings,
            spark_sql: self.statement() + ";",
        }
    }

    fn has_work(&self) -> bool {
        let definition = &self.latest.definition;
        definition.log_retention() != Ok(self.log)
            || definition.file_retention() != Ok(self.files)
            || definition.spark_file_retention() != Ok(self.files)
    }

    fn for_spark(&self) -> Result<SparkJob> {
        Ok(SparkJob::new(&self.latest, self.statement(), ExpectedEffect::Redefines("SET TBLPROPERTIES")))
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        let current = &self.latest.definition.metadata;
        let mut metadata = serde_json::from_str::<Value>(current.raw.get())?;
        let mut properties = current.properties.clone();
        for (key, value) in self.properties() {
            properties.retain(|known, _| !known.eq_ignore_ascii_case(key));
            properties.insert(key.into(), value);
        }
        metadata["configuration"] = json!(properties);
        let parameters = json!({ "properties": Value::from_iter(self.properties()) });
        let mut transaction = Transaction::begin(&self.latest, INTENT);
        transaction.actions.push(Action::Metadata(metadata));
        let info = CommitInfo { operation: "SET TBLPROPERTIES", parameters, metrics: json!({}) };
        let version = transaction.commit(&info, progress)?;
        let message = format!("Set the retention in version {version}.");
        Ok(Outcome { version: Some(version), message, ..Outcome::default() })
    }
}
