//! An edit's plan in words.

use deltaglass_core::Version;
use deltaglass_core::model::FieldPath;
use deltaglass_core::words::{self, count};
use deltaglass_query::rows::RowSource;
use deltaglass_sql::expr::spark::edit_tree::{Action, Alteration};
use itertools::Itertools;
use roaring::RoaringTreemap;

use super::new_table::NewTable;
use super::{Edit, Work};
use crate::definition::{phrases, protocol_warning};
use crate::rewrite::Rewrite;
use crate::{Plan, STREAMS, Summary, sql_comment};

const UNDO_NOTE: &str = "The old files stay, so restoring the version before the edit undoes it.";

pub fn of(edit: &Edit) -> Summary {
    let spark_sql = edit.for_spark().map_or_else(|error| sql_comment(&error), |job| job.script());
    let mut summary = Summary { spark_sql, warnings: edit.findings.warnings.clone(), ..Summary::default() };
    summary.figures.extend(edit.findings.net.clone().map(|net| ("Net change", net)));
    match &edit.work {
        Work::Rows(rewrite, _) => of_rows(edit, rewrite, &mut summary),
        Work::Definition(rewrite, _) => of_definition(edit, rewrite, &mut summary),
        Work::NewTable(table) => of_new_table(table, &mut summary),
    }
    if !edit.findings.checked.is_empty() {
        summary.figures.push(("Checked", words::list(&edit.findings.checked)));
    }
    summary
}

pub fn done(edit: &Edit, version: Version) -> String {
    match &edit.work {
        Work::Rows(..) => format!("Committed version {version}. {}", edit.changes.headline()),
        Work::Definition(..) => format!("Changed the table's definition in version {version}."),
        Work::NewTable(table) => {
            format!("Created the table {}, with {}.", table.store.root(), count(edit.changes.total(), "row"))
        }
    }
}

fn of_rows(edit: &Edit, rewrite: &Rewrite, summary: &mut Summary) {
    let changes = &edit.changes;
    if !edit.has_work() {
        summary.headline = format!("The statement changes no row of version {}.", rewrite.latest.version());
        return;
    }
    let kinds = changes.counts().into_iter().zip(["updated", "inserted", "deleted"]).filter(|(rows, _)| *rows > 0);
    let effects = kinds.map(|(rows, verb)| format!("{} will be {verb}", count(rows, "row")));
    summary.headline = format!("{}.", words::list(effects));
    let changed = changes.changed_columns().into_iter().map(|column| changes.column_name(column)).collect_vec();
    if !changed.is_empty() {
        let more = if changed.len() > 6 { format!(", and {} more", changed.len() - 6) } else { String::new() };
        summary.figures.insert(0, ("Columns changed", changed.iter().take(6).join(", ") + &more));
    }
    summary.figures.push(("Files", rewrite.files_text()));
    let unchanged =
        changes.after.count() - changes.changed.iter().fold(RoaringTreemap::new(), |all, own| all | own).len();
    if unchanged > 0 {
        summary.notes.push(format!("The update leaves {} with the same values.", count(unchanged, "row")));
    }
    summary.notes.push(UNDO_NOTE.into());
    let reaches_all = match &edit.statement.action {
        Action::Update { filter, .. } | Action::Delete { filter } => filter.is_none(),
        Action::Insert(insert) => insert.overwrites && edit.findings.replaced.is_none() && changes.deleted.count() > 0,
        _ => false,
    };
    if reaches_all {
        summary.warnings.push("The statement has no condition, so it takes every row of the table.".into());
    }
    summary.warnings.extend(rewrite.stream_warning());
}

fn of_definition(edit: &Edit, rewrite: &Rewrite, summary: &mut Summary) {
    let (old, new) = (&rewrite.latest.definition, &rewrite.definition);
    let phrases = phrases(old, new).unwrap_or_default();
    summary.headline = match (edit.has_work(), phrases.is_empty()) {
        (false, _) => "The table is already as the statement would leave it.".into(),
        (true, true) => "This raises the table's protocol.".into(),
        (true, false) => format!("This {}.", words::list(phrases)),
    };
    if !edit.has_work() {
        return;
    }
    summary.figures.push(("Files", "none rewritten".into()));
    if matches!(edit.statement.action, Action::Alter(Alteration::DropColumns { .. })) {
        summary
            .notes
            .push("The values stay in the files until those are rewritten, and a revert brings them back.".into());
    }
    summary.notes.push(UNDO_NOTE.into());
    summary.warnings.extend(protocol_warning(&old.protocol, &new.protocol));
    if old.metadata.schema_text != new.metadata.schema_text {
        summary.warnings.push(format!("{STREAMS} stop at a change of its columns, and must be restarted."));
    }
}

fn of_new_table(table: &NewTable, summary: &mut Summary) {
    if table.exists {
        summary.headline = "The table exists, so there is nothing to do.".into();
        return;
    }
    let definition = &table.definition;
    let columns = definition.schema().map(|schema| schema.columns.clone()).unwrap_or_default();
    let rows = count(table.changes.inserted.count(), "row");
    summary.headline = format!("This creates a table of {}, with {rows}.", count(columns.len(), "column"));
    let described = columns.iter().map(|column| {
        format!("{} {}", column.name, column.declared_type().map_or(column.kind.to_string(), String::from))
    });
    summary.figures = vec![("Columns", words::clipped(&described.collect_vec().join(", "), 400).into())];
    // Even the plainest table has these two.
    let features =
        definition.protocol.features().into_iter().filter(|name| !["appendOnly", "invariants"].contains(name));
    let lists = [
        ("Partitioned by", definition.metadata.partition_columns.clone()),
        ("Clustered by", table.cluster_by.iter().map(FieldPath::name).collect()),
        ("Features", features.map(String::from).collect()),
    ];
    summary
        .figures
        .extend(lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| (name, list.join(", "))));
}
