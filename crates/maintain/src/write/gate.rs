//! Decides whether deltaglass understands a table well enough to change it. What no rule allows is refused.

use std::sync::Arc;

use deltaglass_core::model::definition::APPEND_ONLY;
use deltaglass_core::model::protocol::known_feature;
use deltaglass_core::model::{ColumnType, Definition, Effect, Protocol, row_tracking};
use deltaglass_core::{Error, ErrorKind, Progress, Remedy, Result, bail, error};
use deltaglass_table::table::agreement;
use deltaglass_table::{Snapshot, Table};

use super::{concurrent_writers, indexed};

pub const UNIFORM: &str = "delta.universalFormat.enabledFormats";

/// The name of an operation, and its effects on a table. One that has none decides for itself which tables it takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Intent {
    /// The verb fits into "cannot … this table".
    pub verb: &'static str,
    pub effects: &'static [Effect],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Here,
    /// Spark enforces the table's rules itself, so the plan need not be one that deltaglass could apply.
    Spark,
}

impl Runner {
    /// Drops an `Unsupported` error if Spark runs the plan. If deltaglass does, the error suggests Spark.
    pub fn defer_to_spark(self, checked: Result<()>) -> Result<()> {
        match checked {
            Err(error) if error.kind != ErrorKind::Unsupported => Err(error),
            Err(error) if self == Self::Here => Err(error.with_remedy(Remedy::RunOnSpark)),
            _ => Ok(()),
        }
    }

    /// Returns the latest version, if the operation may build on it.
    pub fn admit(self, table: &Arc<Table>, intent: Intent, progress: &Progress) -> Result<Snapshot> {
        self.check(table, intent)?;
        agreement::check_newest_checkpoint(table, progress).map_err(|error| intent.refusal(error))?;
        table.latest()
    }

    /// Works like [`check`], and defers to Spark only if the log is complete. A partial log allows no plan at all.
    pub fn check(self, table: &Arc<Table>, intent: Intent) -> Result<()> {
        let checked = check(table, intent).map(drop);
        let is_whole = table.index.faults.is_empty() && table.caveat().is_none();
        if is_whole { self.defer_to_spark(checked) } else { checked }
    }

    pub fn require_here(self) -> Result<()> {
        if self == Self::Here { Ok(()) } else { Err(Error::internal("a plan for Spark was about to be applied here.")) }
    }
}

/// The part of [`Runner::admit`] that reads no file.
pub fn check(table: &Arc<Table>, intent: Intent) -> Result<Snapshot> {
    table.store.require_real_log().map_err(|error| intent.refusal(error))?;
    if let Some((_, fault)) = table.index.faults.last().filter(|_| intent.effects != [Effect::Repairs]) {
        return Err(Error::clone(fault).context(format_args!("cannot {} a table whose log is not sound", intent.verb)));
    }
    let latest = table.latest()?;
    check_protocol(&latest.definition.protocol, intent)?;
    if table.store.follows_catalog() {
        return Err(intent.refusal(error!(Unsupported, "only its catalog may commit.", hint = "Use Spark for it.")));
    }
    // The user's own cloud credentials could write where the catalog's may not.
    if table.store.is_kept_by_databricks() {
        let error = error!(Unsupported, "only Databricks may write its managed tables.", hint = "Use Spark for it.");
        return Err(intent.refusal(error));
    }
    for &effect in intent.effects {
        check_definition(&latest.definition, effect).map_err(|error| intent.refusal(error))?;
    }
    if intent.effects.contains(&Effect::DeletesFiles) {
        concurrent_writers::check_clones_are_known(table).map_err(|error| intent.refusal(error))?;
    }
    if intent.writes_files() {
        indexed::check(&latest).map_err(|error| intent.refusal(error))?;
    }
    Ok(latest)
}

pub fn check_protocol(protocol: &Protocol, intent: Intent) -> Result<()> {
    let refusal = |error: Error| Err(intent.refusal(error.with_hint("Use the engine that writes the table.")));
    let reader = protocol.min_reader_version;
    let writer = protocol.min_writer_version;
    if reader > 3 || writer > 7 {
        return refusal(error!(
            Unsupported,
            "it needs reader version {reader} and writer version {writer}, and deltaglass knows 3 and 7."
        ));
    }
    for name in protocol.features() {
        let Some(feature) = known_feature(name) else {
            return refusal(error!(Unsupported, "it uses the feature {name}, which deltaglass does not know."));
        };
        if !intent.effects.iter().all(|effect| feature.allows.contains(effect)) {
            return refusal(error!(Unsupported, "it uses the feature {name}, which {}.", feature.obstacle));
        }
    }
    Ok(())
}

/// Checks what the schema and the properties forbid, whatever the protocol lists.
pub fn check_definition(definition: &Definition, effect: Effect) -> Result<()> {
    let other_formats = definition.property(UNIFORM).unwrap_or_default();
    if !matches!(effect, Effect::DeletesFiles | Effect::Checkpoints) && !other_formats.is_empty() {
        bail!(Unsupported, "it uses UniForm, whose other formats would fall behind.", hint = "Use Spark for it.");
    }
    if effect == Effect::Repairs {
        return Ok(());
    }
    let schema = definition.schema()?;
    let is_copied =
        |kind: &ColumnType| effect == Effect::Rearranges && matches!(kind, ColumnType::Variant | ColumnType::Nanos(_));
    let is_writable = |kind: &ColumnType| kind.is_writable() || is_copied(kind);
    if matches!(effect, Effect::Rearranges | Effect::WritesRows) {
        if let Some(column) = schema.columns.iter().find(|column| column.kind.has(&|kind| !is_writable(kind))) {
            bail!(
                Unsupported,
                "deltaglass cannot write its column `{}`, of type {}.",
                column.name,
                column.kind,
                hint = "Use the engine that writes the table."
            );
        }
        if row_tracking::is_enabled(definition) && row_tracking::materialized(definition).is_none() {
            bail!(Corrupt, "it tracks rows, but its properties name no columns to keep their ids in.");
        }
    }
    if effect == Effect::RemovesRows && definition.is_on(APPEND_ONLY) {
        bail!(
            Denied,
            "that would remove rows, and delta.appendOnly forbids it.",
            hint = "Switch the property off first."
        );
    }
    Ok(())
}

impl Intent {
    pub fn writes_files(self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Rearranges | Effect::WritesRows))
    }

    pub fn commits(self) -> bool {
        self.effects != [Effect::Checkpoints]
    }

    pub fn refusal(self, cause: Error) -> Error {
        cause.context(format_args!("cannot {} this table", self.verb))
    }
}
