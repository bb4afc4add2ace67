//! Decides whether deltaglass understands a table well enough to change it.

use std::sync::Arc;

use crate::delta::protocol::{Protocol, known_feature};
use crate::delta::schema::Kind;
use crate::delta::{Result, Snapshot, Table, bail};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Restore,
    Optimize,
    Vacuum,
    Retention,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Restore => "restore",
            Self::Optimize => "optimize",
            Self::Vacuum => "vacuum",
            Self::Retention => "change the retention of",
        }
    }
}

/// The latest version, if the operation may build on it.
pub fn admit(table: &Arc<Table>, operation: Operation) -> Result<Snapshot> {
    if let Some((_, fault)) = table.index.faults.last() {
        bail!("cannot {} a table whose log is not sound: {fault}", operation.name());
    }
    let latest = table.latest()?;
    check_protocol(&latest.definition.protocol, operation)?;
    let schema = latest.definition.schema()?;
    if operation == Operation::Optimize && schema.has(&|kind| matches!(kind, Kind::Variant | Kind::Unknown(_))) {
        bail!(
            "cannot optimize this table: it has a variant or other column that deltaglass cannot write. Use Spark for it."
        );
    }
    if operation != Operation::Vacuum
        && latest.definition.property("delta.universalFormat.enabledFormats").is_some_and(|formats| !formats.is_empty())
    {
        bail!(
            "cannot {} this table: it uses UniForm, whose other formats would fall behind. Use Spark for it.",
            operation.name()
        );
    }
    Ok(latest)
}

pub fn check_protocol(protocol: &Protocol, operation: Operation) -> Result<()> {
    let verb = operation.name();
    if protocol.min_writer_version > 7 || protocol.min_reader_version > 3 {
        let (reader, writer) = (protocol.min_reader_version, protocol.min_writer_version);
        bail!(
            "cannot {verb} this table: it needs reader version {reader} and writer version {writer}, and deltaglass knows 3 and 7."
        );
    }
    for name in protocol.features() {
        let why = match (known_feature(name).map(|feature| feature.name), operation) {
            (None, _) => "deltaglass does not know",
            (Some("catalogManaged"), _) => "lets only its catalog commit",
            (Some("icebergCompatV1" | "icebergCompatV2"), Operation::Restore | Operation::Optimize) => {
                "needs Iceberg metadata kept in step"
            }
            (Some("rowTracking"), Operation::Optimize) => "needs row ids written into the new files",
            (Some("clustering"), Operation::Optimize) => "has its own way to lay out files",
            (Some("variantShredding"), Operation::Optimize) => "stores fields that a rewrite would lose",
            _ => continue,
        };
        bail!(
            "cannot {verb} this table: it uses the feature {name}, which {why}. Use the engine that writes the table."
        );
    }
    Ok(())
}
