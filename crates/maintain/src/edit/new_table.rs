//! `CREATE TABLE`: where the table goes, its definition, and its first rows.

use std::sync::Arc;

use deltaglass_core::model::definition::CLUSTERING;
use deltaglass_core::model::{Definition, Effect, FieldPath, same_name};
use deltaglass_core::{Error, Progress, Result, Version, bail, error};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::{RowSource, Spool};
use deltaglass_query::sql::QueryScope;
use deltaglass_sql::expr::spark::edit_tree::{Create, Statement};
use deltaglass_table::discovery::location::typed_place;
use deltaglass_table::{Address, Store};
use itertools::Itertools;
use serde_json::json;

use super::Planner;
use crate::definition::{Draft, fields};
use crate::rewrite::Calendars;
use crate::rewrite::new_rows::RowWriter;
use crate::write::actions::{Action, Add};
use crate::write::creation::{self, Creation};
use crate::write::partitions::Partitions;
use crate::write::{CommitInfo, gate};

/// Spark clusters by at most this many columns.
const MAX_CLUSTERING_COLUMNS: usize = 4;

pub struct NewTable {
    pub store: Store,
    pub definition: Arc<Definition>,
    pub changes: Arc<Changes>,
    pub cluster_by: Vec<FieldPath>,
    /// Whether `IF NOT EXISTS` has found a table, so that there is nothing to do.
    pub exists: bool,
}

impl Planner<'_> {
    pub(super) fn new_table(&mut self, statement: &Statement, create: &Create, scope: &QueryScope) -> Result<NewTable> {
        let store = Store::new(address(&statement.target.name, create, scope)?, &scope.config);
        let exists = creation::is_taken(&store, self.progress)?;
        if exists && create.or_replace {
            let error = error!(Unsupported, "deltaglass does not replace a table, and {} exists.", store.root());
            return Err(error.with_hint("Use INSERT OVERWRITE for its rows, and ALTER TABLE for its columns."));
        }
        if !(exists && create.if_not_exists) {
            creation::check_place(&store, self.progress)?;
        }
        let mut draft = Draft::of_new_table(store.now());
        draft.fields = self.editor.new_fields(statement)?;
        draft.fields.iter_mut().for_each(fields::declare_lengths);
        for name in &create.partition_by {
            draft.partition_columns.push(fields::name(&draft.fields[fields::position(&draft.fields, name)?]).into());
        }
        draft.set_properties(&create.properties)?;
        if let Some(comment) = &create.comment {
            draft.metadata["description"] = comment.as_str().into();
        }
        if !create.cluster_by.is_empty() {
            draft.protocol = draft.protocol.with_features(&["clustering", "domainMetadata"]);
        }
        let finished = draft.finish()?;
        self.runner.defer_to_spark(finished.is_writable)?;
        let definition = finished.definition;
        let schema = definition.readable_schema()?;
        let cluster_by = clustering_columns(create, &definition)?;
        let mut changes = Changes::new(schema.arrow.clone(), Vec::new());
        if create.has_query() && !exists {
            self.runner.defer_to_spark(gate::check_definition(&definition, Effect::WritesRows))?;
            changes = self.editor.run(statement, None, &schema)?.changes;
        }
        Ok(NewTable { store, definition, changes: changes.into(), cluster_by, exists })
    }
}

/// A plain name means a folder among the other tables. Where their folder is itself new, `t` means that.
fn address(name: &[String], create: &Create, scope: &QueryScope) -> Result<Address> {
    let by_path = match name {
        [format, path] if same_name(format, "delta") && path.contains(['/', '\\']) => Some(path),
        _ => create.location.as_ref(),
    };
    let beside = scope.open.as_ref().and_then(|(table, _)| table.address().parent());
    let address = match (by_path, scope.folder.clone().or(beside)) {
        (Some(path), _) => {
            scope.allow_path(path)?;
            typed_place(path)?
        }
        (None, Some(folder)) => inside(folder, name, scope)?,
        (None, None) => bail!(Invalid, "there is no folder for the new table.", hint = "Write delta.`/its/path`."),
    };
    if address.as_catalog_name().is_some() {
        return Err(in_catalog());
    }
    Ok(address)
}

fn in_catalog() -> Error {
    error!(
        Unsupported,
        "deltaglass cannot register a table in a catalog.",
        hint = "Give a path, as in delta.`/its/path`."
    )
}

fn inside(folder: Address, name: &[String], scope: &QueryScope) -> Result<Address> {
    let is_plain =
        |part: &&String| !part.starts_with(['.', '_']) && !part.contains(['/', '\\', ':']) && !part.is_empty();
    if let Some(part) = name.iter().find(|part| !is_plain(part)) {
        bail!(
            Invalid,
            "`{part}` cannot be the name of a table's folder.",
            hint = "For a path, write delta.`/its/path`."
        );
    }
    let joined = name.join("/");
    if let Some((table, _)) = scope.open_called(&joined) {
        return Ok(table.address());
    }
    let names_folder = same_name(&joined, "t") || folder.name().is_some_and(|own| same_name(&own, &joined));
    Ok(match folder {
        Address::Local(path) if names_folder && !path.exists() => path.into(),
        Address::Local(path) => path.join(joined).into(),
        Address::Remote(url) => Address::Remote(url.join(&joined)),
        Address::Catalog(_) => return Err(in_catalog()),
    })
}

fn clustering_columns(create: &Create, definition: &Definition) -> Result<Vec<FieldPath>> {
    let schema = definition.readable_schema()?;
    let columns: Vec<FieldPath> =
        create.cluster_by.iter().map(|path| FieldPath::parse(&path.join("."), &schema)).try_collect()?;
    if columns.len() > MAX_CLUSTERING_COLUMNS || !columns.iter().map(FieldPath::name).all_unique() {
        bail!(Invalid, "a table is clustered by at most {MAX_CLUSTERING_COLUMNS} columns, each named once.");
    }
    if !columns.is_empty() && !create.partition_by.is_empty() {
        bail!(Invalid, "a table is either partitioned or clustered.");
    }
    if let Some(column) = columns.iter().find(|column| !column.has_order()) {
        bail!(Invalid, "a table cannot be clustered by {}, which is of type {}.", column.name(), column.leaf().kind);
    }
    Ok(columns)
}

impl NewTable {
    pub fn create(&self, operation: &'static str, progress: &Progress) -> Result<Version> {
        let definition = &self.definition;
        let mut creation = Creation::begin(&self.store, definition, progress)?;
        let physical = |field: &FieldPath| field.path.iter().map(|column| column.physical_name().into()).collect_vec();
        let clustering: Vec<Vec<String>> = self.cluster_by.iter().map(physical).collect();
        if !clustering.is_empty() {
            let configuration = json!({ "clusteringColumns": clustering }).to_string();
            creation.actions.push(Action::Domain { name: CLUSTERING, configuration });
        }
        let mut metrics = json!({});
        let rows = Spool::clone(&self.changes.inserted);
        if rows.count() > 0 {
            progress.begin("Writing files", rows.count());
            let writer = RowWriter::new(&creation.files, definition, &clustering, Calendars::OF_NEW_VALUES, progress)?;
            let writer = RowWriter { writer: writer.writer.of_new_rows(), ..writer };
            let written = writer.write_parts(Partitions::new(&self.store, definition)?.split(rows)?)?;
            let bytes: u64 = written.iter().map(|file| file.size).sum();
            let rows = self.changes.inserted.count();
            metrics = json!({ "numFiles": written.len(), "numOutputRows": rows, "numOutputBytes": bytes });
            let adds = written.into_iter().map(|file| Action::Add(Add { fields: file.add, data_change: true }));
            creation.actions.extend(adds);
        }
        let metadata = &definition.metadata;
        let parameters = json!({
            "partitionBy": metadata.partition_columns,
            "clusterBy": self.cluster_by.iter().map(FieldPath::name).collect_vec(),
            "description": metadata.description,
            "isManaged": false,
            "properties": metadata.properties,
        });
        creation.commit(definition, &CommitInfo { operation, parameters, metrics }, progress)
    }
}
