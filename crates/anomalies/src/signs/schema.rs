//! A column that was dropped, renamed or retyped. One that is added breaks no reader.

use deltaglass_core::model::Column;
use deltaglass_core::words;
use deltaglass_query::diff::definition::{ColumnChange, ColumnEdit, column_changes};
use deltaglass_table::{CommitIndex, Table};

use crate::{Anomaly, Bar, Chart, Evidence, Kind, Unit};

pub fn find(table: &Table) -> Vec<Anomaly> {
    table.commit_indexes().filter_map(|commit_index| of_commit(table, commit_index)).collect()
}

fn of_commit(table: &Table, commit_index: CommitIndex) -> Option<Anomaly> {
    let commit = table.commit(commit_index);
    let is_undo = matches!(commit.operation(), Some("RESTORE" | "REVERT"));
    commit.effect.filter(|effect| effect.sets_metadata && !is_undo)?;
    let parent = Some(table.commit(table.index.parent(commit_index)?)).filter(|parent| parent.totals.files > 0)?;
    let [before, after] = [parent, commit].map(|commit| commit.definition.as_ref().ok()?.schema().ok());
    let (before, after) = (before?, after?);
    let changes = with_renames(column_changes(&before.columns, &after.columns), &before.columns, &after.columns);

    let mut columns = Vec::new();
    let mut phrases = Vec::new();
    for ColumnChange { path, edit } in changes {
        match edit {
            ColumnEdit::Added => continue,
            ColumnEdit::Dropped => phrases.push(format!("{path} was dropped")),
            ColumnEdit::Retyped { from, to } => phrases.push(format!("{path} changed from {from} to {to}")),
            ColumnEdit::Renamed { from } => {
                phrases.push(format!("{from} was renamed to {path}"));
                columns.push(from);
            }
        }
        if !columns.contains(&path) {
            columns.push(path);
        }
    }
    let noun = match phrases.len() {
        0 => return None,
        1 => "The column",
        _ => "Of the columns,",
    };
    let anomaly = Anomaly::new(Kind::Schema, vec![commit.version], format!("{noun} {}.", words::list(phrases)));
    let detail = "A reader that expects the old schema fails from here on.".into();
    Some(Anomaly { columns, detail, evidence: Evidence::Schema, chart: chart(table, commit_index), ..anomaly })
}

/// Without column mapping, a rename shows as a drop and an addition. They are one if their type and place agree, or
/// if they are the only two.
fn with_renames(mut changes: Vec<ColumnChange>, before: &[Column], after: &[Column]) -> Vec<ColumnChange> {
    let positions = |edit: ColumnEdit, columns: &[Column]| {
        let edited = changes.iter().filter(|change| change.edit == edit);
        Vec::from_iter(edited.filter_map(|change| columns.iter().position(|column| column.name == change.path)))
    };
    let dropped = positions(ColumnEdit::Dropped, before);
    let mut added = positions(ColumnEdit::Added, after);
    let are_only_two = dropped.len() == 1 && added.len() == 1;
    for old in dropped {
        let is_same = |new: &usize| after[*new].kind == before[old].kind && (*new == old || are_only_two);
        let Some(found) = added.iter().position(is_same) else { continue };
        let (from, path) = (before[old].name.clone(), after[added.remove(found)].name.clone());
        changes.retain(|change| change.path != from && change.path != path);
        changes.push(ColumnChange { path, edit: ColumnEdit::Renamed { from } });
    }
    changes
}

fn chart(table: &Table, odd: CommitIndex) -> Chart {
    let bar = |at: usize| {
        let commit = table.commit(CommitIndex::at(at));
        let schema = commit.definition.as_ref().ok().and_then(|definition| definition.schema().ok());
        let value = schema.map_or(0, |schema| schema.columns.len()) as f64;
        Bar { version: commit.version, value, is_odd: at == odd.position() }
    };
    Chart::around("Columns in the table", Unit::Count, odd.position(), table.commit_count(), bar)
}
