//! The Schema view: a version's details, schema, properties, features and writers.

mod draw;

use std::collections::BTreeSet;

use deltaglass_core::Result;
use deltaglass_core::model::Column;
use deltaglass_core::model::definition::plain_text;
use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::reader_features::{self, ReaderFeature};
use deltaglass_query::diff::definition::{ColumnChange, ColumnEdit, column_changes, property_changes};
use deltaglass_query::sql::describe;
use deltaglass_table::Snapshot;
use deltaglass_table::table::WriterPosition;

use super::{ViewSpec, ViewState};
use crate::jobs::{Load, VersionTask};
use crate::session::Cursor;

/// One line of the schema's tree.
#[derive(Default)]
pub struct SchemaNode {
    pub path: String,
    pub name: String,
    pub depth: usize,
    pub kind: String,
    pub has_children: bool,
    pub remarks: String,
    pub edits: Vec<ColumnEdit>,
}

pub struct TableDetails {
    pub snapshot: Snapshot,
    pub headline: String,
    pub changes: Vec<String>,
    pub detail: Vec<(String, String)>,
    pub schema: Result<Vec<SchemaNode>>,
    pub reader_features: Vec<ReaderFeature>,
    pub writers: Vec<(String, WriterPosition)>,
}

#[derive(Default)]
pub struct SchemaView {
    /// The paths of the structs that are folded.
    pub folded: BTreeSet<String>,
    shows_details: bool,
    task: VersionTask<BTreeSet<String>, TableDetails>,
}

impl ViewState for SchemaView {
    const SPEC: ViewSpec = ViewSpec {
        name: "Schema",
        question: "Which columns and settings does the table have?",
        synonyms: "table columns properties describe detail",
        compares: true,
        show: draw::show,
    };
    type Saved = ();
}

impl SchemaView {
    pub fn load(&mut self, cursor: &Cursor) -> Load<TableDetails> {
        let at = cursor.clone();
        self.task.get(cursor, cursor.base(), self.folded.clone(), move |folded, _| {
            Ok(describe_version(at.base_snapshot().ok().flatten(), at.snapshot()?, &folded))
        })
    }
}

fn describe_version(base: Option<Snapshot>, snapshot: Snapshot, folded: &BTreeSet<String>) -> TableDetails {
    let definition = &snapshot.definition;
    let schema = snapshot.definition.schema();
    let old_schema = base.as_ref().and_then(|base| base.definition.schema().ok());
    let schemas = old_schema.zip(schema.as_ref().ok());
    let edits = schemas.map(|(old, new)| column_changes(&old.columns, &new.columns)).unwrap_or_default();
    let properties = base
        .iter()
        .flat_map(|base| property_changes(&base.definition.metadata.properties, &definition.metadata.properties));
    let protocol = base
        .iter()
        .filter(|base| base.definition.protocol != definition.protocol)
        .map(|_| "changes the protocol".into());
    let partitioning = match &definition.metadata.partition_columns[..] {
        [] => "no partitions".into(),
        names => format!("is partitioned by {}", words::list(names)),
    };
    let columns = schema.as_ref().map_or("an unreadable schema".into(), |schema| count(schema.columns.len(), "column"));
    let shown = |(name, value): (String, serde_json::Value)| {
        let text = match &value {
            serde_json::Value::Array(items) => words::list(items.iter().map(plain_text)),
            serde_json::Value::Null => "not recorded".into(),
            _ => value.as_u64().map_or_else(|| plain_text(&value), words::number),
        };
        (name, text)
    };
    let has_own_section = |name: &str| name == "properties" || name == "tableFeatures";
    TableDetails {
        headline: format!("Version {} has {columns} and {partitioning}.", snapshot.version()),
        changes: edits.iter().map(ToString::to_string).chain(properties).chain(protocol).collect(),
        detail: describe::detail(&snapshot).into_iter().filter(|(name, _)| !has_own_section(name)).map(shown).collect(),
        schema: schema.map(|schema| {
            let mut nodes = Vec::new();
            add_nodes(&schema.columns, "", 0, &edits, folded, &mut nodes);
            nodes.extend(edits.iter().filter(|change| change.edit == ColumnEdit::Dropped).map(|change| SchemaNode {
                path: change.path.clone(),
                name: change.path.clone(),
                edits: vec![ColumnEdit::Dropped],
                ..SchemaNode::default()
            }));
            nodes
        }),
        reader_features: reader_features::of(&snapshot),
        writers: snapshot.writers().into_iter().map(|(name, position)| (name.to_owned(), position)).collect(),
        snapshot,
    }
}

fn add_nodes(
    columns: &[Column],
    prefix: &str,
    depth: usize,
    edits: &[ColumnChange],
    folded: &BTreeSet<String>,
    tree: &mut Vec<SchemaNode>,
) {
    for column in columns {
        let path = format!("{prefix}{}", column.name);
        let noted =
            |key: &str, lead: &str| column.metadata.get(key).map(|value| format!("{lead}{}", plain_text(value)));
        let remarks = [
            column.is_partition.then(|| "partition".into()),
            (!column.nullable).then(|| "not null".into()),
            noted("delta.generationExpression", "generated as "),
            noted("delta.identity.step", "identity, step "),
            noted("comment", ""),
            (column.physical_name() != column.name).then(|| format!("stored as {}", column.physical_name())),
        ];
        let own_changes = edits.iter().filter(|change| change.path == path && change.edit != ColumnEdit::Dropped);
        tree.push(SchemaNode {
            name: column.name.clone(),
            depth,
            kind: column.kind.to_string(),
            has_children: !column.kind.children().is_empty(),
            remarks: remarks.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            edits: own_changes.map(|change| change.edit.clone()).collect(),
            path: path.clone(),
        });
        if !folded.contains(&path) {
            add_nodes(column.kind.children(), &(path + "."), depth + 1, edits, folded, tree);
        }
    }
}
