//! Deletes files that no version inside the retention needs.

mod delete;
mod record;
mod spark;

use std::sync::Arc;

use deltaglass_anomalies::Anomaly;
use deltaglass_core::model::{Effect, time};
use deltaglass_core::words::{self, count, span};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::analysis::inventory::{Amount, Depth, Inventory, Item, Neighbours, Role};
use deltaglass_table::table::availability::{Availability, VersionState, commits_needing};
use deltaglass_table::{CommitIndex, DataFile, Snapshot, Table, store};
use hashbrown::HashSet;
use serde::Serialize;

use crate::write::manifest;
use crate::{Consent, Intent, Outcome, Permit, Plan, Runner, SparkJob, Subject, Summary};

pub use spark::DRY_RUN_LIMIT;

const MAX_NAMED_ANOMALIES: usize = 5;

pub const INTENT: Intent = Intent { verb: "vacuum", effects: &[Effect::DeletesFiles] };

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Expired,
    NeverCommitted,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Expired => "expired",
            Self::NeverCommitted => "never committed",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileToDelete {
    pub path: String,
    pub size: u64,
    pub reason: Reason,
}

impl FileToDelete {
    fn of(item: &Item) -> Self {
        let reason = if item.role == Role::Unnamed { Reason::NeverCommitted } else { Reason::Expired };
        Self { path: item.path.clone(), size: item.size, reason }
    }
}

pub struct Vacuum {
    pub latest: Snapshot,
    pub retention: i64,
    pub table_retention: i64,
    pub to_delete: Vec<FileToDelete>,
    /// Versions that are readable now and will not be.
    pub lost: Vec<CommitIndex>,
    /// The anomalies that can be undone now, and not afterwards.
    pub lost_anomalies: Vec<Anomaly>,
    /// Unneeded files that the retention keeps.
    pub waiting: Amount,
    pub next_expiry: Option<i64>,
    /// Files last used before this time are deleted.
    pub cutoff: i64,
    /// Files that look unneeded, and that others read or a repair may need.
    pub withheld: Amount,
    neighbours: Neighbours,
    /// Warnings about the folder, which hold whatever is deleted.
    warnings: Vec<String>,
    spark: spark::Statement,
}

/// The slow half of a plan, which does not depend on the retention.
pub fn inventory(table: &Arc<Table>, progress: &Progress) -> Result<Inventory> {
    inventory_among(&Neighbours::default(), Runner::Here, table, progress)
}

pub fn inventory_among(
    neighbours: &Neighbours,
    runner: Runner,
    table: &Arc<Table>,
    progress: &Progress,
) -> Result<Inventory> {
    let mut inventory = Inventory::take(&runner.admit(table, INTENT, progress)?, Depth::Expirable, progress)?;
    if let Some(path) = inventory.lost.iter().find(|path| store::is_absolute(path)) {
        table.store.route(path).map_err(|error| INTENT.refusal(error))?;
        bail!(
            Missing,
            "cannot vacuum: the log names {path}, which is not there. The table may have been moved, and its files \
             would look unused.",
            hint = "Vacuum it where the log says that it is."
        );
    }
    spare_what_others_read(&mut inventory, neighbours, progress).map_err(|error| INTENT.refusal(error))?;
    Ok(inventory)
}

/// Withholds the files that a clone reads, or the readers of a symlink manifest.
pub fn spare_what_others_read(inventory: &mut Inventory, neighbours: &Neighbours, progress: &Progress) -> Result<()> {
    inventory.withhold_for_clones(neighbours, progress)?;
    if inventory.items.iter().any(Item::can_expire) {
        let names = manifest::listed_names(&inventory.snapshot.table.store, progress)?;
        inventory.withhold_for_manifest(&names);
    }
    Ok(())
}

impl Vacuum {
    /// A `retention` of `None` means the table's own.
    pub fn plan(inventory: &Inventory, retention: Option<i64>, progress: &Progress) -> Result<Self> {
        let latest = &inventory.snapshot;
        let table = &inventory.snapshot.table;
        let table_retention = latest.definition.file_retention()?;
        let retention = retention.unwrap_or(table_retention);
        let cutoff = table.store.now().saturating_sub(retention);
        let is_deleted = deleted_files(inventory, cutoff);
        let lost = versions_lost(table, &is_deleted, progress)?;
        // An anomaly can be undone only from versions that can be read.
        let lost_anomalies =
            if lost.is_empty() { Vec::new() } else { deltaglass_anomalies::lost_with(table, &is_deleted, progress)? };
        let mut plan = Self {
            latest: latest.clone(),
            retention,
            table_retention,
            to_delete: Vec::new(),
            lost,
            lost_anomalies,
            waiting: Amount::default(),
            next_expiry: None,
            cutoff,
            withheld: inventory.withheld(),
            neighbours: inventory.neighbours.clone(),
            warnings: warnings_of(inventory),
            spark: spark::Statement::default(),
        };
        for item in &inventory.items {
            if item.has_expired(cutoff) {
                plan.to_delete.push(FileToDelete::of(item));
            } else if item.can_expire() {
                plan.waiting.add_file(item.size);
                let expiry = item.last_used.saturating_add(retention);
                plan.next_expiry = Some(plan.next_expiry.map_or(expiry, |earliest| earliest.min(expiry)));
            }
        }
        plan.spark = spark::statement(&plan, inventory)?;
        Ok(plan)
    }

    pub fn is_forced(&self) -> bool {
        self.retention < self.table_retention
    }

    pub fn lost_versions(&self) -> String {
        words::versions(self.lost.iter().map(|&commit_index| self.latest.table.version(commit_index)))
    }
}

/// Explains why files are withheld, and what could not be read.
fn warnings_of(inventory: &Inventory) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(damage) = &inventory.damage {
        warnings.push(format!(
            "{damage} A repair may need any file in the folder, so nothing is deleted until that is put right. The \
             doctor says how."
        ));
    }
    if !inventory.clones.is_empty() {
        warnings.push(format!(
            "The files that are read by {} stay, since a shallow clone has no copy of its own.",
            words::list(&inventory.clones)
        ));
    }
    if inventory.manifested > 0 {
        warnings.push(format!(
            "The symlink manifest is out of date, and keeps {} from going. Generate it again in Spark, or delete the \
             folder _symlink_format_manifest.",
            count(inventory.manifested, "file")
        ));
    }
    if !inventory.unread_neighbours.is_empty() {
        warnings.push(format!(
            "The log of {} cannot be read, so nothing is kept for it, even if it is a shallow clone of this table.",
            words::list(&inventory.unread_neighbours)
        ));
    }
    warnings
}

/// Returns a test for the files that a vacuum would delete, or whose deletion vectors it would.
fn deleted_files(inventory: &Inventory, cutoff: i64) -> impl Fn(&DataFile) -> bool {
    let expired = inventory.items.iter().filter(|item| item.has_expired(cutoff));
    let to_delete: HashSet<&str> = expired.map(|item| &*item.path).collect();
    let is_deleted = move |path: &str| to_delete.contains(inventory.listed_path(path));
    move |file| is_deleted(&file.path) || file.vector_path().is_some_and(|path| is_deleted(&path))
}

/// The versions that can be read now, and need a file that is deleted.
fn versions_lost(
    table: &Table,
    is_deleted: impl Fn(&DataFile) -> bool,
    progress: &Progress,
) -> Result<Vec<CommitIndex>> {
    let removed = table.index.lives.numbered().filter(|(_, life)| life.died().is_some()).map(|(id, _)| id);
    let damaged = removed.filter(|&id| is_deleted(&table.index.files[id]));
    let is_needed = commits_needing(&table.index, damaged);
    let mut lost: Vec<CommitIndex> =
        table.commit_indexes().filter(|commit_index| is_needed[commit_index.position()]).collect();
    if !lost.is_empty() {
        let availability = Availability::check(table, progress)?;
        lost.retain(|&commit_index| availability.state(table, commit_index) == VersionState::Readable);
    }
    Ok(lost)
}

pub fn amount<'a>(files: impl Iterator<Item = &'a FileToDelete>) -> Amount {
    let mut amount = Amount::default();
    for file in files {
        amount.add_file(file.size);
    }
    amount
}

impl Plan for Vacuum {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(&self.latest.table)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn own_consent(&self) -> Option<Consent> {
        let Self { retention, table_retention, .. } = *self;
        let lost_versions = self.is_forced().then(|| self.lost_versions())?;
        Some(Consent::ShortRetention { retention, table_retention, lost_versions })
    }

    fn summary(&self) -> Summary {
        let retention = span(self.retention);
        let waiting = self.waiting.to_string();
        let headline = match (self.has_work(), self.next_expiry) {
            (true, _) => format!("Vacuum will delete {}.", amount(self.to_delete.iter())),
            (false, Some(_)) => format!("Nothing can be deleted yet: the retention of {retention} keeps {waiting}."),
            (false, None) if self.withheld.files > 0 => {
                format!("Nothing can be deleted: vacuum must hold back {}.", self.withheld)
            }
            (false, None) => "Nothing can be deleted: the latest version needs all of the table's data files.".into(),
        };
        let by_reason = |reason| amount(self.to_delete.iter().filter(move |file| file.reason == reason)).to_string();
        let mut notes = Vec::new();
        if let Some(at) = self.next_expiry {
            notes.push(format!("The next file expires at {}.", time::readable(at / 1000 * 1000)));
        }
        if self.has_work() && self.lost.is_empty() {
            notes.push("Every version that can be read now stays readable.".into());
        }
        if self.has_work() {
            notes.extend(self.spark.note());
        }
        let mut warnings = Vec::new();
        if !self.lost.is_empty() {
            let lost = words::capitalized(&self.lost_versions());
            warnings.push(format!("{lost} will no longer be readable. This cannot be undone."));
        }
        for anomaly in self.lost_anomalies.iter().take(MAX_NAMED_ANOMALIES) {
            let Anomaly { headline, .. } = anomaly;
            warnings.push(format!("The anomaly at {} could no longer be undone: {headline}", anomaly.span()));
        }
        if let Some(more @ 1..) = self.lost_anomalies.len().checked_sub(MAX_NAMED_ANOMALIES) {
            warnings.push(format!("The same goes for {} more, which are older.", words::number(more as u64)));
        }
        if self.is_forced() {
            warnings.push(format!(
                "This is shorter than the table's retention of {}. Files that a running writer or query needs may go.",
                span(self.table_retention)
            ));
        }
        // What is lost comes first, where a dialog shows it without scrolling.
        warnings.extend_from_slice(&self.warnings);
        let mut figures = vec![
            ("Retention", retention),
            ("Expired", by_reason(Reason::Expired)),
            ("Never committed", by_reason(Reason::NeverCommitted)),
            ("Kept for now", waiting),
        ];
        if self.withheld.files > 0 {
            figures.push(("Held back", self.withheld.to_string()));
        }
        Summary { headline, figures, notes, warnings, spark_sql: self.spark.script() }
    }

    fn has_work(&self) -> bool {
        !self.to_delete.is_empty()
    }

    fn for_spark(&self) -> Result<SparkJob> {
        Ok(self.spark.job(self))
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        delete::apply(self, progress)
    }
}
