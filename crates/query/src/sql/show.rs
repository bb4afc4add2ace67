//! Builds the results of `SHOW` and `DESCRIBE`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use deltaglass_core::model::Column;
use deltaglass_core::model::schema::find_name;
use deltaglass_core::{Result, bail, error, secrets};
use deltaglass_sql::expr::spark::{self, Type};
use deltaglass_table::Snapshot;
use itertools::Itertools;
use regex::RegexBuilder;

use super::describe::clustering_columns;
use crate::rows::partition;

type Row = Vec<Option<String>>;

fn batch<'a>(names: impl IntoIterator<Item = &'a str>, rows: impl IntoIterator<Item = Row>) -> Result<RecordBatch> {
    let rows: Vec<Row> = rows.into_iter().collect();
    let mut columns = Vec::new();
    for (at, name) in names.into_iter().enumerate() {
        let cells: StringArray = rows.iter().map(|row| row[at].as_deref().map(secrets::redact)).collect();
        columns.push((name, Arc::new(cells) as ArrayRef, true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

fn row<const N: usize>(cells: [&str; N]) -> Row {
    cells.map(|cell| Some(cell.into())).into()
}

/// In a pattern, `*` stands for anything and `|` separates choices. A table's folders are its namespace.
pub fn tables(mut names: Vec<String>, pattern: Option<&str>) -> Result<RecordBatch> {
    let pattern = pattern.unwrap_or("*").trim();
    let wanted = RegexBuilder::new(&format!("^(?:{})$", pattern.replace('*', ".*"))).case_insensitive(true).build();
    let wanted =
        wanted.map_err(|_| error!(Invalid, "'{pattern}' is not a pattern.", hint = "Write 'order*|user*'."))?;
    names.sort();
    let split = names.iter().map(|name| name.rsplit_once('.').unwrap_or(("", name)));
    let (namespaces, names): (Vec<&str>, Vec<&str>) = split.filter(|(_, name)| wanted.is_match(name)).unzip();
    let columns: [(&str, ArrayRef); 3] = [
        ("namespace", Arc::new(StringArray::from(namespaces))),
        ("tableName", Arc::new(StringArray::from(names.clone()))),
        ("isTemporary", Arc::new(BooleanArray::from(vec![false; names.len()]))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}

/// A table with no folder of its own is in the schema `own`.
pub fn schemas(tables: &[String], own: &str) -> Result<RecordBatch> {
    let names: BTreeSet<&str> =
        tables.iter().map(|name| name.rsplit_once('.').map_or(own, |(folder, _)| folder)).collect();
    batch(["namespace"], names.into_iter().map(|name| row([name])))
}

/// `path` names a column, and perhaps fields inside it.
pub fn column(snapshot: &Snapshot, path: &[String]) -> Result<RecordBatch> {
    let schema = snapshot.definition.schema()?;
    let mut column = &schema.columns[schema.find(&path[0])?];
    for name in &path[1..] {
        let fields = column.kind.children();
        column = &fields[find_name(name, fields.iter().map(|field| &*field.name))?];
    }
    let comment = column.metadata.get("comment").and_then(|comment| comment.as_str()).unwrap_or("NULL");
    let kind = Type::of_column(column).to_string();
    batch(
        ["info_name", "info_value"],
        [["col_name", &column.name], ["data_type", &kind], ["comment", comment]].map(row),
    )
}

pub fn columns(snapshot: &Snapshot) -> Result<RecordBatch> {
    batch(["col_name"], snapshot.definition.schema()?.columns.iter().map(|column| row([&column.name])))
}

/// Returns a column for each partition column, as Databricks does.
pub fn partitions(snapshot: &Snapshot) -> Result<RecordBatch> {
    let schema = snapshot.definition.schema()?;
    let names = &snapshot.definition.metadata.partition_columns;
    if names.is_empty() {
        bail!(Invalid, "{} is not partitioned.", snapshot.table.name());
    }
    let logged: BTreeSet<_> = snapshot.files().map(|file| &*file.partition).collect();
    let mut columns = Vec::new();
    for name in names {
        let values = partition::values(&schema.columns[schema.find(name)?], logged.iter().copied())?;
        columns.push(spark::texts(&values)?);
    }
    // Two writers may format one value differently.
    let rows = (0..logged.len()).map(|at| columns.iter().map(|column| column[at].clone()).collect_vec());
    batch(names.iter().map(String::as_str), rows.unique())
}

/// Returns the properties together with the protocol, which Spark lists among them.
fn all_properties(snapshot: &Snapshot) -> BTreeMap<String, String> {
    let protocol = &snapshot.definition.protocol;
    let mut properties = snapshot.definition.metadata.properties.clone();
    properties.insert("delta.minReaderVersion".into(), protocol.min_reader_version.to_string());
    properties.insert("delta.minWriterVersion".into(), protocol.min_writer_version.to_string());
    if protocol.min_writer_version >= 7 {
        for feature in protocol.features() {
            properties.insert(format!("delta.feature.{feature}"), "supported".into());
        }
    }
    let clustering = clustering_columns(snapshot);
    if !clustering.is_empty() {
        let paths = clustering.iter().map(|path| path.split('.').collect_vec()).collect_vec();
        properties.insert("clusteringColumns".into(), serde_json::json!(paths).to_string());
    }
    properties
}

pub fn properties(snapshot: &Snapshot, key: Option<&str>) -> Result<RecordBatch> {
    let properties = all_properties(snapshot);
    let rows = match key {
        Some(key) => {
            let missing = format!("Table {} does not have property: {key}", snapshot.table.name());
            vec![row([key, properties.get(key).unwrap_or(&missing)])]
        }
        None => properties.iter().map(|(key, value)| row([key, value])).collect(),
    };
    batch(["key", "value"], rows)
}

pub fn description(snapshot: &Snapshot, is_extended: bool) -> Result<RecordBatch> {
    let schema = snapshot.definition.schema()?;
    let metadata = &snapshot.definition.metadata;
    let described = |column: &Column| {
        let comment = column.metadata.get("comment").and_then(|comment| comment.as_str());
        vec![Some(column.name.clone()), Some(Type::of_column(column).to_string()), comment.map(String::from)]
    };
    let mut rows: Vec<Row> = schema.columns.iter().map(described).collect();
    let clustering = clustering_columns(snapshot);
    for (title, names) in
        [("# Partition Information", &metadata.partition_columns), ("# Clustering Information", &clustering)]
    {
        if !names.is_empty() {
            rows.extend([row([title, "", ""]), row(["# col_name", "data_type", "comment"])]);
        }
        for name in names {
            let column = schema.find(name).map(|at| &schema.columns[at]);
            rows.push(column.map_or_else(|_| vec![Some(name.clone()), None, None], described));
        }
    }
    if is_extended {
        let properties = all_properties(snapshot).iter().map(|(key, value)| format!("{key}={value}")).join(",");
        rows.extend([row(["", "", ""]), row(["# Detailed Table Information", "", ""])]);
        let name = snapshot.table.store.catalog_name().map_or_else(|| snapshot.table.name(), |name| name.dotted());
        rows.push(row(["Name", &name, ""]));
        rows.extend(metadata.description.iter().map(|comment| row(["Comment", comment, ""])));
        rows.push(row(["Location", &snapshot.table.root().to_string(), ""]));
        rows.push(row(["Provider", "delta", ""]));
        rows.push(row(["Table Properties", &format!("[{properties}]"), ""]));
    }
    batch(["col_name", "data_type", "comment"], rows)
}
