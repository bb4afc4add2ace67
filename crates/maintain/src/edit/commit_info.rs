//! The parameters and metrics that Spark records for a statement that changes rows.

use deltaglass_core::model::Zone;
use deltaglass_query::diff::predicates::TIME_ZONE;
use deltaglass_sql::expr::spark::edit_tree::{Action, MergeAction, MergeClause, Written};
use deltaglass_sql::sql_text;
use serde_json::{Value, json};

use super::Edit;
use crate::rewrite::{FileCounts, Rewrite};
use crate::write::CommitInfo;

pub struct MergeCounts {
    pub source_rows: u64,
    /// The rows that were updated and deleted because no source row matched them.
    pub by_source: [u64; 2],
}

pub fn of_rows(edit: &Edit, rewrite: &Rewrite, merged: &MergeCounts, files: &FileCounts) -> CommitInfo {
    let [updated, inserted, deleted] = edit.changes.counts();
    let target = &edit.statement.target;
    let is_column =
        |name: &&String| edit.changes.schema.fields().iter().any(|own| own.name().eq_ignore_ascii_case(name));
    let qualifier = target.alias.as_ref().or(target.name.last()).filter(|name| !is_column(name));
    let predicate = |filter: &Option<Written>| {
        let conditions = filter.iter().map(|filter| sql_text::for_the_log(&filter.text, qualifier.map(String::as_str)));
        json!({ "predicate": Vec::from_iter(conditions) })
    };
    let of_files = |name: &str, rows: u64| {
        json!({
            name: rows,
            "numCopiedRows": files.copied_rows,
            "numAddedFiles": files.added,
            "numAddedBytes": files.added_bytes,
            "numRemovedFiles": files.removed,
            "numRemovedBytes": files.removed_bytes,
            "numAddedChangeFiles": files.change_files,
            "numDeletionVectorsAdded": files.vectors_added,
            "numDeletionVectorsRemoved": files.vectors_removed,
            "numDeletionVectorsUpdated": files.vectors_updated,
        })
    };
    let (mut parameters, metrics) = match &edit.statement.action {
        Action::Update { filter, .. } => (predicate(filter), of_files("numUpdatedRows", updated)),
        Action::Delete { filter } => (predicate(filter), of_files("numDeletedRows", deleted)),
        Action::Merge(merge) => {
            let parameters = json!({
                "predicate": [sql_text::for_the_log(&merge.on.text, None)],
                "matchedPredicates": clauses(&merge.matched),
                "notMatchedPredicates": clauses(&merge.not_matched),
                "notMatchedBySourcePredicates": clauses(&merge.not_matched_by_source),
            });
            (parameters, of_merge([updated, inserted, deleted], merged, files))
        }
        other => {
            let overwrites = matches!(other, Action::Insert(insert) if insert.overwrites);
            let parameters = json!({
                "mode": if overwrites { "Overwrite" } else { "Append" },
                "partitionBy": rewrite.definition.metadata.partition_columns,
                "predicate": edit.findings.replaced.as_ref().map(|text| sql_text::for_the_log(text, None)),
            });
            let if_overwriting = |count: u64| overwrites.then_some(count);
            let metrics = json!({
                "numFiles": files.added,
                "numOutputRows": inserted,
                "numOutputBytes": files.added_bytes,
                "numRemovedFiles": if_overwriting(files.removed),
                "numRemovedBytes": if_overwriting(files.removed_bytes),
                "numDeletedRows": if_overwriting(deleted),
                "numCopiedRows": if_overwriting(files.copied_rows),
                "numAddedChangeFiles": if_overwriting(files.change_files),
            });
            (parameters, metrics)
        }
    };
    // The predicates are logged as they were typed, so their times need the zone.
    if edit.statement.zone != Zone::UTC {
        parameters[TIME_ZONE] = edit.statement.zone.to_string().into();
    }
    CommitInfo { operation: edit.operation(), parameters, metrics }
}

fn clauses(clauses: &[MergeClause]) -> Vec<Value> {
    let logged = |MergeClause { condition, action }: &MergeClause| {
        let mut logged = json!({});
        if let Some(condition) = condition {
            logged["predicate"] = sql_text::for_the_log(&condition.text, None).into();
        }
        logged["actionType"] = match action {
            MergeAction::Update(_) => "update".into(),
            MergeAction::Insert(_) => "insert".into(),
            MergeAction::Delete => "delete".into(),
        };
        logged
    };
    clauses.iter().map(logged).collect()
}

fn of_merge([updated, inserted, deleted]: [u64; 3], merged: &MergeCounts, files: &FileCounts) -> Value {
    let [updated_by_source, deleted_by_source] = merged.by_source;
    json!({
        "numSourceRows": merged.source_rows,
        "numOutputRows": files.written_rows,
        "numTargetRowsInserted": inserted,
        "numTargetRowsUpdated": updated,
        "numTargetRowsMatchedUpdated": updated - updated_by_source,
        "numTargetRowsNotMatchedBySourceUpdated": updated_by_source,
        "numTargetRowsDeleted": deleted,
        "numTargetRowsMatchedDeleted": deleted - deleted_by_source,
        "numTargetRowsNotMatchedBySourceDeleted": deleted_by_source,
        "numTargetRowsCopied": files.copied_rows,
        "numTargetFilesAdded": files.added,
        "numTargetBytesAdded": files.added_bytes,
        "numTargetFilesRemoved": files.removed,
        "numTargetBytesRemoved": files.removed_bytes,
        "numTargetChangeFilesAdded": files.change_files,
        "numTargetDeletionVectorsAdded": files.vectors_added,
        "numTargetDeletionVectorsRemoved": files.vectors_removed,
        "numTargetDeletionVectorsUpdated": files.vectors_updated,
    })
}
