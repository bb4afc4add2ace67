//! A revert's plan in words.

use deltaglass_core::words::{self, count};
use deltaglass_query::diff::Changes;
use itertools::Itertools;

use super::commits::Commits;
use super::{KeyQuestion, Revert, identity, spark};
use crate::{Plan, Summary, sql_comment, stream_position_note};

const UNDO_NOTE: &str = "The old files stay, so restoring the version before the revert undoes it.";

pub fn of(plan: &Revert) -> Summary {
    let commits = &plan.commits;
    let table = commits.table();
    let mut summary = Summary { headline: why_nothing(plan), warnings: plan.warnings.clone(), ..Summary::default() };
    if plan.looks_like_an_append && !plan.options.keeps_new_rows {
        summary
            .notes
            .push("This overwrite came from a job that otherwise appends, so its new rows may be good.".into());
    }
    if !plan.had_changes && plan.has_work() {
        return of_definition(plan, summary);
    }
    if let Some(question) = &plan.key_question {
        summary.headline = request(question);
    }
    if !plan.had_changes || plan.key_question.is_some() {
        summary.spark_sql = format!("-- {}", words::printable(&summary.headline));
        return summary;
    }
    describe_matching(plan, &mut summary);
    if !plan.has_work() {
        summary.spark_sql = format!("-- {}", summary.headline);
        return summary;
    }

    summary.headline = headline(plan);
    summary.spark_sql = spark_sql(plan);
    summary.figures.extend(plan.net.clone().map(|net| ("Net change", net)));
    summary.figures.push(("Files", plan.rewrite.files_text()));
    if !plan.checked.is_empty() {
        summary.figures.push(("Checked", words::list(&plan.checked)));
    }
    if plan.counts.changed_elsewhere > 0 {
        let newer = plan.counts.newer_cells.iter().positions(|cells| !cells.is_empty());
        summary.notes.push(format!(
            "Only the cells that {} changed are touched. {} will keep a newer {}.",
            commits.name(),
            words::capitalized(&count(plan.counts.changed_elsewhere, "row")),
            newer.take(4).map(|column| plan.changes.column_name(column)).join(" or ")
        ));
    }
    if plan.counts.settled > 0 {
        let changes = count(plan.counts.settled, "change");
        summary.notes.push(format!("For {changes} there is nothing to do: the row is gone, or is back as it was."));
    }
    if !plan.definition_changes.is_empty() {
        summary.notes.push(format!("It also {}.", words::list(&plan.definition_changes)));
    }
    summary.notes.extend(plan.notes.iter().cloned());
    summary.notes.extend(identity::note(&plan.changes, &plan.marks));
    summary.notes.extend(stream_position_note(table, commits.first, commits.last()));
    summary.notes.push(UNDO_NOTE.into());
    summary.warnings.extend(plan.rewrite.stream_warning());
    summary
}

/// Rows that share their key, as after a double load, are matched on all their columns instead.
fn describe_matching(plan: &Revert, summary: &mut Summary) {
    let key = words::list(plan.changes.key_names());
    let sharing = if plan.changes.key.is_empty() { 0 } else { plan.counts.matched_whole };
    if sharing > 0 && sharing >= plan.changes.total() + plan.counts.conflicts + plan.counts.settled {
        return summary.figures.push(("Matched on", format!("whole rows, since other rows have the same {key}")));
    }
    let matched_on = plan.changes.matched_on().unwrap_or_else(|| "whole rows".into());
    summary.figures.push(("Matched on", format!("{matched_on}, {}", plan.key_reason)));
    if sharing > 0 {
        let rows = count(sharing, "row");
        summary
            .notes
            .push(format!("Rows that share their {key} are matched on all their columns. That is so for {rows}."));
    }
}

fn spark_sql(plan: &Revert) -> String {
    spark::job(plan).map_or_else(|error| sql_comment(&error), |job| job.script())
}

/// Sums up a revert that changes the definition, and rows only to fill the columns that come back.
fn of_definition(plan: &Revert, mut summary: Summary) -> Summary {
    summary.headline = format!("This {}.", words::list(&plan.definition_changes));
    if let Some(rows) = &plan.returning_rows {
        summary.figures.push(("Rows with their values", words::number(rows.with_values)));
        let nulls = format!("{}, written since", words::number(rows.with_nulls));
        summary.figures.push(("Rows with nulls", if rows.with_nulls == 0 { "none".into() } else { nulls }));
        if plan.changes.total() > 0 {
            summary.figures.push(("Matched on", rows.matched_on.clone()));
        }
    }
    summary.figures.push(("Files", plan.rewrite.files_text()));
    if !plan.checked.is_empty() {
        summary.figures.push(("Checked", words::list(&plan.checked)));
    }
    summary.notes.extend(plan.notes.iter().cloned());
    summary.notes.push(UNDO_NOTE.into());
    summary.warnings.extend(plan.rewrite.stream_warning());
    summary.spark_sql = spark_sql(plan);
    summary
}

pub fn unread_warning(files: usize, commits: &Commits) -> Option<String> {
    let [_, last] = commits.versions();
    let files = (files > 0).then(|| count(files, "file"))?;
    Some(format!(
        "Version {last} lacks {files} that may have held rows with the same keys, so such rows count as newer."
    ))
}

/// Warns that rows come back without `columns`, which were dropped after the commits.
pub fn dropped_warning(columns: &[String], changes: &Changes) -> Option<String> {
    let [updated, inserted, _] = changes.counts();
    (updated + inserted > 0 && !columns.is_empty())
        .then(|| format!("Rows come back without {}, which a later commit dropped.", words::list(columns)))
}

fn request(question: &KeyQuestion) -> String {
    let request = format!("Choose the key that identifies a row, since {}.", question.cause());
    if question.likely_keys.is_empty() { request } else { format!("{request} It may be {}.", question.likely_names()) }
}

fn why_nothing(plan: &Revert) -> String {
    let name = plan.commits.name();
    if !plan.had_changes && plan.commits.sets_metadata() {
        return format!("Nothing to revert: {name} changed no rows, and its other changes have been replaced.");
    }
    if !plan.had_changes {
        return format!("{} changed no rows, so there is nothing to revert.", words::capitalized(&name));
    }
    let cause = match (plan.counts.conflicts, plan.counts.settled) {
        (0, _) if plan.counts.left_out.iter().any(|rows| *rows > 0) => format!("every change of {name} is left out"),
        (0, 0) => format!("no change of {name} passes the condition"),
        (0, _) => format!("the rows that {name} changed are gone, or are back as they were"),
        (conflicts, _) => format!("all that is left of {name} is {}", count(conflicts, "conflict")),
    };
    format!("Nothing to revert: {cause}.")
}

fn headline(plan: &Revert) -> String {
    let [updated, inserted, deleted] = plan.changes.counts();
    let columns = plan.changes.changed_columns();
    let cells = match columns.len() {
        ..=3 => words::list(columns.iter().map(|&column| plan.changes.column_name(column))),
        _ => "values".into(),
    };
    let clauses = [
        (updated, format!("get {} old {cells} back", if updated == 1 { "its" } else { "their" })),
        (inserted, "come back".into()),
        (deleted, "be deleted".into()),
    ];
    let clauses = clauses.into_iter().filter(|(rows, _)| *rows > 0);
    let effect = words::list(clauses.map(|(rows, fate)| format!("{} will {fate}", count(rows, "row"))));
    match plan.commits.last().until(plan.commits.now.snapshot.commit_index).len() {
        0 => format!("{effect}."),
        1 => format!("{effect}. The later commit stays."),
        later => format!("{effect}. The {} stay.", count(later, "later commit")),
    }
}
