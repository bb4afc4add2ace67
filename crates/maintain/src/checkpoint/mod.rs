//! Writes a checkpoint of the latest version. It makes no commit, and deletes nothing.

mod encoding;
mod layout;
mod pointer;
mod state;
mod typed;

use std::sync::Arc;

use deltaglass_core::model::{Definition, Effect};
use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, Progress, Result, bail};
use deltaglass_table::log::names::LOG;
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::table::agreement;
use deltaglass_table::{Snapshot, Table};

use crate::write::reload;
use crate::{Intent, Outcome, Permit, Plan, Runner, SparkJob, Subject, Summary};

pub const INTENT: Intent = Intent { verb: "checkpoint", effects: &[Effect::Checkpoints] };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub is_v2: bool,
    stats_as_json: bool,
    stats_as_struct: bool,
}

impl Format {
    fn of(definition: &Definition) -> Self {
        let flag = |key: &str| definition.property(key).map(|_| definition.is_on(key));
        let wants_v2 =
            definition.property("delta.checkpointPolicy").is_some_and(|name| name.eq_ignore_ascii_case("v2"));
        let stats_as_json = flag("delta.checkpoint.writeStatsAsJson").unwrap_or(true);
        Self {
            is_v2: wants_v2 && definition.protocol.has("v2Checkpoint"),
            stats_as_json,
            // Statistics are left out only if the table switches off both forms.
            stats_as_struct: flag("delta.checkpoint.writeStatsAsStruct").unwrap_or(!stats_as_json),
        }
    }

    pub fn name(self) -> &'static str {
        if self.is_v2 { "v2" } else { "classic" }
    }

    fn statistics(self) -> &'static str {
        match (self.stats_as_json, self.stats_as_struct) {
            (true, true) => "as JSON and as typed columns",
            (true, false) => "as JSON",
            (false, true) => "as typed columns",
            (false, false) => "left out, as the table asks",
        }
    }
}

pub struct Checkpoint {
    pub latest: Snapshot,
    pub format: Format,
    /// The number of commits that a reader must replay without this checkpoint.
    pub commits: usize,
    pub path: String,
}

impl Checkpoint {
    pub fn plan(table: &Arc<Table>, progress: &Progress) -> Result<Self> {
        // Spark SQL cannot write a checkpoint, so a refusal must not suggest Spark.
        let latest = Runner::Here.admit(table, INTENT, progress).map_err(|error| Error { remedy: None, ..error })?;
        Ok(Self::of(latest))
    }

    /// Passes no gate, so it is only for a log that the caller has written itself.
    pub(crate) fn of(latest: Snapshot) -> Self {
        let format = Format::of(&latest.definition);
        let id = if format.is_v2 { format!("{}.", uuid::Uuid::new_v4()) } else { String::new() };
        Self {
            commits: LogSegment::of(&latest.table.index, latest.commit_index).commit_count(),
            path: format!("{LOG}/{:020}.checkpoint.{id}parquet", latest.version()),
            latest,
            format,
        }
    }

    /// A put can succeed but report a failure, or lose to another writer. Either way the checkpoint is there.
    fn publish(&self, content: &[u8], progress: &Progress) -> Result<()> {
        let table = &self.latest.table;
        let progress = &table.store.winding_up(progress);
        if let Err(failure) = table.store.put_if_absent(&self.path, content, progress) {
            let found = agreement::compare(table, self.latest.commit_index, std::slice::from_ref(&self.path), progress);
            found.map_err(|_| failure)?;
        }
        let synced = table.store.sync_folder(LOG);
        synced.map_err(|error| error.context("the checkpoint was written, but may not survive a power cut"))
    }
}

impl Plan for Checkpoint {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(&self.latest.table)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        let version = self.latest.version();
        if !self.has_work() {
            let headline = format!("Nothing to write: version {version} has a checkpoint.");
            return Summary { headline, ..Summary::default() };
        }
        let commits = count(self.commits, "commit");
        Summary {
            headline: format!("A checkpoint of version {version} will spare every reader {commits}."),
            figures: vec![
                ("Kind", self.format.name().into()),
                ("Live files", words::number(self.latest.totals().files)),
                ("Statistics", self.format.statistics().into()),
            ],
            notes: vec![
                "It is read back and compared with the log before it is published.".into(),
                "Nothing is deleted. Other writers may later clean up older commits, once they are past the log's \
                 retention."
                    .into(),
            ],
            ..Summary::default()
        }
    }

    fn has_work(&self) -> bool {
        self.commits > 0
    }

    fn for_spark(&self) -> Result<SparkJob> {
        bail!(Unsupported, "Spark SQL has no statement that writes a checkpoint.", hint = "Write it here.")
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        let store = &self.latest.table.store;
        store.prepare_to_write(progress)?;
        let actions = state::actions(&self.latest, self.format, progress)?;
        let content = encoding::verified(&self.latest, &actions, self.format, progress)?;
        reload(&self.latest, progress)?;
        progress.check()?;
        self.publish(&content, progress)?;
        let pointed = pointer::update(&self.latest, actions.len(), content.len(), &store.winding_up(progress));
        let stale = |error: Error| format!("Readers find it by listing, since _last_checkpoint may be stale: {error}");
        let size = format!("{}, {}", count(actions.len(), "action"), words::bytes(content.len() as u64));
        let message = format!("Wrote the checkpoint of version {}: {size}.", self.latest.version());
        Ok(Outcome { message, warnings: pointed.err().map(stale).into_iter().collect(), ..Outcome::default() })
    }
}
