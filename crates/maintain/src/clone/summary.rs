//! A clone's plan in words.

use deltaglass_core::words::{self, count};
use deltaglass_table::CommitIndex;
use itertools::Itertools;

use super::Cloning;
use crate::Summary;
use crate::write::{gate, manifest};

fn copied_versions(plan: &Cloning) -> String {
    words::versions(plan.layout.steps.iter().map(|step| step.source.version()))
}

pub fn done(plan: &Cloning) -> String {
    format!("Copied {} of {} to {}.", copied_versions(plan), plan.target.table.name(), plan.store.root())
}

pub fn of(plan: &Cloning) -> Summary {
    let kind = if plan.options.plain { "plain table" } else { "table" };
    let without =
        plan.erased_rows().map(|rows| format!(", without the {} that the condition finds", words::number(rows)));
    let mut figures = vec![
        ("Source", plan.target.table.address().to_string()),
        ("Files", format!("{}, {}", count(plan.files(), "file"), words::bytes(plan.bytes()))),
    ];
    if plan.options.plain || plan.erasure.is_some() {
        figures.push(("Rewritten", count(plan.rewritten_files(), "file")));
    }
    if let Some(erasure) = &plan.erasure {
        let rows: u64 = erasure.files.values().map(|erased| erased.rows.len()).sum();
        figures.push(("Erased", format!("{} in {}", count(rows, "stored row"), count(erasure.files.len(), "file"))));
    }
    Summary {
        headline: format!(
            "{} will become a new {kind} of {}{}.",
            words::capitalized(&copied_versions(plan)),
            count(plan.rows, "row"),
            without.unwrap_or_default()
        ),
        figures,
        notes: notes(plan),
        warnings: warnings(plan),
        spark_sql: String::new(),
    }
}

fn notes(plan: &Cloning) -> Vec<String> {
    let mut notes = vec!["The copy has its own id and its own files. The source is not changed.".to_owned()];
    let Some(last) = plan.layout.steps.last() else { return notes };
    let (source, copy) = (&last.source.definition, &last.definition);
    let features = source.protocol.features();
    let mut left_behind =
        features.iter().copied().filter(|name| !copy.protocol.features().contains(name)).collect_vec();
    left_behind.extend(source.property(gate::UNIFORM).map(|_| "UniForm"));
    left_behind.extend(source.is_on(manifest::PROPERTY).then_some("the symlink manifest"));
    if !left_behind.is_empty() {
        notes.push(format!("The copy leaves out {}.", left_behind.join(", ")));
    }
    if plan.options.plain {
        notes.push(match copy.protocol.reader_feature_names() {
            needed if needed.is_empty() => "Every Delta reader can open it.".into(),
            needed => format!("Its columns' types still need readers that know {}.", words::list(needed)),
        });
    }
    if plan.erasure.is_some() {
        notes.push(
            "Its statistics are computed again. Its commits keep their time and operation, but no predicate, user or \
             other text, and the condition is not recorded."
                .into(),
        );
    }
    if plan.options.history {
        notes.push("Each version keeps its number and time, so a vacuum of the copy takes old versions too.".into());
    }
    notes
}

fn warnings(plan: &Cloning) -> Vec<String> {
    let mut warnings = plan.warnings.clone();
    let (table, steps) = (&plan.target.table, &plan.layout.steps);
    if plan.options.history {
        let first =
            plan.options.from.and_then(|at| table.find(at).ok()).map_or(CommitIndex::FIRST, |found| found.commit_index);
        let is_skipped = |at: &CommitIndex| steps.binary_search_by_key(at, |step| step.source.commit_index).is_err();
        let skipped =
            first.until(plan.target.commit_index).filter(is_skipped).map(|at| table.version(at)).collect_vec();
        if !skipped.is_empty() {
            warnings.push(format!("The copy lacks {}, which can no longer be read.", words::versions(skipped)));
        }
        if plan.store.is_remote() {
            warnings.push("A bucket dates files by their upload, so use VERSION AS OF on the copy in Spark.".into());
        }
    }
    if plan.erasure.as_ref().is_some_and(|erasure| erasure.files.is_empty()) {
        warnings.push("No row passes the condition, in any version that is copied.".into());
    }
    warnings
}
