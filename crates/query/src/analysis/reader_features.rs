//! The features that shut out the readers which do not know them, and whether a version really needs each.

use arrow::datatypes::DataType;
use deltaglass_core::model::field_keys::TYPE_CHANGES;
use deltaglass_core::model::protocol::known_feature;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::words::count;
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::{CommitIndex, Snapshot};

pub struct ReaderFeature {
    pub name: String,
    /// The commit that brought it, unless the log no longer reaches back so far.
    pub since: Option<CommitIndex>,
    /// `None` means that the log cannot tell.
    pub is_in_use: Option<bool>,
    /// What uses it, or why nothing does.
    pub usage: String,
}

pub fn of(snapshot: &Snapshot) -> Vec<ReaderFeature> {
    let describe = |name: &str| {
        let (is_in_use, usage) = usage(snapshot, name);
        ReaderFeature { name: name.into(), since: brought_by(snapshot, name), is_in_use, usage }
    };
    snapshot.definition.protocol.reader_feature_names().into_iter().map(describe).collect()
}

fn brought_by(snapshot: &Snapshot, name: &str) -> Option<CommitIndex> {
    let table = &snapshot.table;
    let has_it = |commit_index: &CommitIndex| {
        let commit = table.commit(*commit_index);
        // Only a commit that sets the protocol can be the one.
        commit.effect.is_some_and(|effect| !effect.sets_protocol)
            || commit.definition.as_ref().is_ok_and(|own| own.protocol.reader_feature_names().contains(name))
    };
    let sets_protocol = |at: &CommitIndex| table.commit(*at).effect.is_some_and(|effect| effect.sets_protocol);
    let earlier = CommitIndex::FIRST.through(snapshot.commit_index).rev();
    let first = earlier.take_while(has_it).filter(sets_protocol).last()?;
    let lacked_it = |parent| {
        table.commit(parent).definition.as_ref().is_ok_and(|own| !own.protocol.reader_feature_names().contains(name))
    };
    (table.version(first) == 0 || table.index.parent(first).is_some_and(lacked_it)).then_some(first)
}

fn count_columns(columns: &[Column], test: &dyn Fn(&Column) -> bool) -> usize {
    columns.iter().map(|column| usize::from(test(column)) + count_columns(column.kind.children(), test)).sum()
}

/// Whether older files may store a column in a narrower type than the schema's.
pub fn has_widened_types(schema: &Schema) -> bool {
    count_columns(&schema.columns, &|column| column.metadata.contains_key(TYPE_CHANGES)) > 0
}

fn usage(snapshot: &Snapshot, name: &str) -> (Option<bool>, String) {
    let (Some(feature), Ok(schema)) = (known_feature(name), snapshot.definition.schema()) else {
        return (None, String::new());
    };
    let counted = |found: usize, noun: &str, what: &str| {
        let subject = if found == 0 { format!("no {noun}") } else { count(found, noun) };
        (Some(found > 0), format!("{subject} {what}"))
    };
    let of_type = |test: &dyn Fn(&ColumnType) -> bool| {
        counted(schema.columns.iter().filter(|column| column.kind.has(test)).count(), "column", "of that type")
    };
    match feature.name {
        "deletionVectors" => {
            counted(snapshot.files().filter(|file| file.vector.is_some()).count(), "file", "with a vector")
        }
        "columnMapping" if schema.mapping == ColumnMapping::None => (Some(false), "it is switched off".into()),
        "columnMapping" => match count_columns(&schema.columns, &|column| column.physical_name() != column.name) {
            0 => (Some(true), "it is switched on, though each column is stored under its own name".into()),
            found => counted(found, "column", "stored under another name"),
        },
        "typeWidening" => counted(
            count_columns(&schema.columns, &|column| column.metadata.contains_key(TYPE_CHANGES)),
            "column",
            "widened",
        ),
        "timestampNtz" => of_type(&|kind| matches!(kind, ColumnType::Simple(DataType::Timestamp(_, None)))),
        "timestampNanos" => of_type(&|kind| matches!(kind, ColumnType::Nanos(_))),
        "geospatial" => of_type(&|kind| matches!(kind, ColumnType::Named(_, DataType::Binary))),
        "variantType" => of_type(&|kind| *kind == ColumnType::Variant),
        "variantShredding" | "variantShredding-preview" if !schema.has(&|kind| *kind == ColumnType::Variant) => {
            (Some(false), "no variant column".into())
        }
        "v2Checkpoint" => {
            let checkpoint = LogSegment::of(&snapshot.table.index, snapshot.commit_index).checkpoint;
            let is_classic = |part: &String| part.ends_with(".checkpoint.parquet");
            match checkpoint.map(|checkpoint| checkpoint.parts.iter().all(is_classic)) {
                None => (Some(false), "no checkpoint yet".into()),
                Some(false) => (Some(true), "the last checkpoint is one".into()),
                // Such a checkpoint may also have the classic name.
                Some(true) => (None, String::new()),
            }
        }
        "vacuumProtocolCheck" => (Some(false), "readers need only know its name".into()),
        "catalogManaged" => (Some(true), "the catalog holds the newest commits".into()),
        _ => (None, String::new()),
    }
}
