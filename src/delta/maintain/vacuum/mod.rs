//! Deletes files that no version inside the retention needs.

mod delete;
mod spark;

use std::sync::Arc;

use serde::Serialize;

use super::{Operation, Outcome, Plan, Summary, has_manifest, manifest_warning};
use crate::delta::availability::{Availability, State, steps_needing};
use crate::delta::log::{DataFile, Step};
use crate::delta::storage::{Depth, Role, Survey};
use crate::delta::write::gate::{self, Intent};
use crate::delta::{Progress, Result, Snapshot, Table, bail, store, time};
use crate::words::{self, count, span};

const INTENT: Intent = Operation::Vacuum.intent();

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Expired,
    NeverCommitted,
}

impl Reason {
    pub fn name(self) -> &'static str {
        if self == Self::Expired { "expired" } else { "never committed" }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Doomed {
    pub path: String,
    pub size: u64,
    pub reason: Reason,
}

pub struct Vacuum {
    pub latest: Snapshot,
    pub retention: i64,
    pub table_retention: i64,
    pub doomed: Vec<Doomed>,
    /// Versions that are readable now and will not be.
    pub lost: Vec<Step>,
    /// Unneeded files that the retention keeps, and their bytes.
    pub waiting: (u64, u64),
    pub next_expiry: Option<i64>,
    /// Files last used before this time go.
    pub cutoff: i64,
    /// What the folder gives cause for, whatever is deleted.
    warnings: Vec<String>,
    spark: spark::Statement,
}

/// The slow half of a plan, which does not depend on the retention.
pub fn survey(table: &Arc<Table>, progress: &Progress) -> Result<Survey> {
    let survey = Survey::take(&gate::admit(table, INTENT, progress)?, Depth::Expirable, progress)?;
    let is_absolute = |path: &&String| store::is_remote(path) || std::path::Path::new(path).has_root();
    if let Some(path) = survey.lost.iter().find(is_absolute) {
        bail!(
            Missing,
            "cannot vacuum: the log names {path}, which is not there. The table may have been moved, and its files \
             would look unused.",
            hint = "Vacuum it where the log says that it is."
        );
    }
    Ok(survey)
}

impl Vacuum {
    /// Without a `retention`, the table's own applies. A caller must confirm one that [`Self::is_forced`].
    pub fn plan(survey: &Survey, retention: Option<i64>, progress: &Progress) -> Result<Self> {
        let (latest, table) = (&survey.snapshot, &survey.snapshot.table);
        let table_retention = latest.definition.file_retention()?;
        let retention = retention.unwrap_or(table_retention);
        let cutoff = time::now().saturating_sub(retention);
        let (old, young): (Vec<_>, Vec<_>) =
            survey.items.iter().filter(|item| item.can_expire()).partition(|item| item.has_expired(cutoff));

        let is_doomed = |path: &str| survey.item(path).is_some_and(|item| item.has_expired(cutoff));
        let loses = |file: &DataFile| {
            is_doomed(&file.path)
                || file.vector.as_ref().and_then(|vector| vector.path().ok()?).is_some_and(|path| is_doomed(&path))
        };
        let dead = (0..table.index.files.len())
            .filter(|&id| table.index.lives[id].died().is_some() && loses(&table.index.files[id]));
        let needing = steps_needing(&table.index, dead);
        let mut lost: Vec<Step> = (0..table.steps()).filter(|&step| needing[step]).collect();
        if !lost.is_empty() {
            let availability = Availability::check(table, progress)?;
            lost.retain(|&step| availability.state(table, step) == State::Readable);
        }
        let reason = |role| if role == Role::Unnamed { Reason::NeverCommitted } else { Reason::Expired };
        let mut plan = Self {
            latest: latest.clone(),
            retention,
            table_retention,
            doomed: old
                .iter()
                .map(|item| Doomed { path: item.path.clone(), size: item.size, reason: reason(item.role) })
                .collect(),
            lost,
            waiting: (young.len() as u64, young.iter().map(|item| item.size).sum()),
            next_expiry: young.iter().map(|item| item.last_used.saturating_add(retention)).min(),
            cutoff,
            warnings: Vec::new(),
            spark: spark::Statement::default(),
        };
        plan.spark = spark::statement(&plan, survey)?;
        if !survey.lost.is_empty() {
            plan.warnings.push(format!(
                "The latest version lacks {}: {}. A missing file may be in the folder under another spelling, so \
                 nothing counts as never committed. That keeps {}.",
                count(survey.lost.len(), "file"),
                words::list(&survey.lost),
                count(survey.withheld, "file")
            ));
        }
        if plan.has_work() && has_manifest(latest)? {
            plan.warnings.push(manifest_warning(table, "if it is stale, it may list files that this deletes"));
        }
        Ok(plan)
    }

    pub fn is_forced(&self) -> bool {
        self.retention < self.table_retention
    }

    pub fn lost_versions(&self) -> String {
        words::versions(self.lost.iter().map(|&step| self.latest.table.version(step)))
    }
}

fn amount<'a>(files: impl Iterator<Item = &'a Doomed> + Clone) -> String {
    format!("{}, {}", count(files.clone().count(), "file"), words::bytes(files.map(|file| file.size).sum()))
}

impl Plan for Vacuum {
    fn summary(&self) -> Summary {
        let retention = span(self.retention);
        let waiting = format!("{}, {}", count(self.waiting.0, "file"), words::bytes(self.waiting.1));
        let headline = match (self.has_work(), self.next_expiry) {
            (true, _) => format!("Vacuum will delete {}.", amount(self.doomed.iter())),
            (false, Some(_)) => format!("Nothing can be deleted yet: the retention of {retention} keeps {waiting}."),
            (false, None) if !self.warnings.is_empty() => "Nothing can be proved unneeded.".into(),
            (false, None) => "Nothing can be deleted: the latest version needs every data file in the folder.".into(),
        };
        let by_reason = |reason| amount(self.doomed.iter().filter(move |file| file.reason == reason));
        let mut notes: Vec<String> = self
            .next_expiry
            .iter()
            .map(|&at| format!("The next file expires at {}.", time::readable(at / 1000 * 1000)))
            .collect();
        notes.extend(
            (self.has_work() && self.lost.is_empty())
                .then(|| "Every version that can be read now stays readable.".into()),
        );
        if self.has_work() {
            notes.extend(self.spark.note.clone());
        }
        let mut warnings = self.warnings.clone();
        warnings.extend((!self.lost.is_empty()).then(|| {
            format!("{} will no longer be readable. This cannot be undone.", words::capitalized(&self.lost_versions()))
        }));
        if self.is_forced() {
            warnings.push(format!(
                "This is shorter than the table's retention of {}. Files that a running writer or query needs may go.",
                span(self.table_retention)
            ));
        }
        let figures = vec![
            ("Retention", retention),
            ("Expired", by_reason(Reason::Expired)),
            ("Never committed", by_reason(Reason::NeverCommitted)),
            ("Kept for now", waiting),
        ];
        Summary { headline, figures, notes, warnings, spark_sql: self.spark.sql.clone() }
    }

    fn has_work(&self) -> bool {
        !self.doomed.is_empty()
    }

    fn apply(&self, progress: &Progress) -> Result<Outcome> {
        delete::apply(self, progress)
    }
}
