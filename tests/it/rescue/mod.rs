//! Tests repair, clone, erase, find and convert.

mod clones;
pub mod convert;
mod erasing;
mod faults;
mod repair_files;
mod repair_log;

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use deltaglass_core::Result;
use deltaglass_maintain::clone::{self, Cloning};
use deltaglass_maintain::repair::{self, Doubtful, Repair};
use deltaglass_maintain::{Consents, Outcome, Plan};
use deltaglass_query::analysis::doctor::{self, Severity};
use deltaglass_table::{Store, Table};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::*;

/// Versions 1 to 3 add `a`, `b` and `c.parquet`, with the ids 1 and 2, 3 and 4, and 5 and 6.
pub fn pairs() -> Fixture {
    let fixture = Fixture::defined("id long");
    for (name, ids) in [("a", "1\n2"), ("b", "3\n4"), ("c", "5\n6")] {
        fixture.commit([info("WRITE", days_ago(40)), fixture.add(&format!("{name}.parquet"), "id long", ids)]);
    }
    fixture
}

pub fn cut(file: &Path, bytes: usize) {
    let content = fs::read(file).unwrap();
    fs::write(file, &content[..content.len() - bytes]).unwrap();
}

fn plan_repair(table: &Table, doubtful: Option<Doubtful>) -> Result<Repair> {
    Repair::plan(table, repair::Options { doubtful, ..Default::default() }, &quiet())
}

fn stored(fixture: &Fixture) -> HashSet<Vec<u8>> {
    contents(&fixture.root)
        .into_iter()
        .filter(|(path, _)| !path.ends_with("_last_checkpoint"))
        .map(|(_, bytes)| bytes)
        .collect()
}

#[track_caller]
fn assert_sound(table: &Arc<Table>) {
    let findings = doctor::examine_deeply(table, &quiet()).unwrap();
    assert!(
        findings.iter().all(|finding| finding.severity == Severity::Info || finding.code == "heavy-vectors"),
        "{findings:?}"
    );
}

/// Repairs the table, holds the result to what every repair promises, and returns the plan and the rows.
#[track_caller]
fn repaired(fixture: &Fixture, doubtful: Option<Doubtful>) -> (Repair, String) {
    let before = stored(fixture);
    let plan = plan_repair(&fixture.table(), doubtful).unwrap();
    let promised = rows_of(&plan.mended).unwrap();
    assert_eq!(stored(fixture), before, "planning wrote to the table");
    assert!(plan.has_work());
    plan.apply(Consents::ALL, &quiet()).unwrap();
    let table = fixture.table();
    assert_eq!(fixture.rows(), promised);
    assert_eq!(delta_rs_rows(&table.latest().unwrap()), promised);
    assert!(stored(fixture).is_superset(&before), "a file was destroyed");
    assert_sound(&table);
    assert!(!plan_repair(&table, doubtful).unwrap().has_work());
    (plan, promised.join(" "))
}

/// The repair must ask. Returns the rows after each answer: drop, and keep.
#[track_caller]
fn asked(broken: impl Fn() -> Fixture) -> [String; 2] {
    let fixture = broken();
    let before = contents(&fixture.root);
    let refusal = plan_repair(&fixture.table(), None).unwrap().apply(Consents::ALL, &quiet()).unwrap_err();
    assert_has(&refusal.to_string(), &["in doubt", "--doubtful"]);
    assert_eq!(contents(&fixture.root), before);
    [Doubtful::Drop, Doubtful::Keep].map(|answer| repaired(&broken(), Some(answer)).1)
}

fn plan_clone(table: &Arc<Table>, store: Store, options: &clone::Options) -> Result<Cloning> {
    on_a_large_stack(|| Cloning::plan(table, store, options, &quiet()))
}

#[track_caller]
fn cloned(source: &Fixture, options: &clone::Options) -> (Fixture, Outcome) {
    let (copy, before) = (Fixture::empty(), contents(&source.root));
    fs::remove_dir_all(&copy.root).unwrap();
    let plan = plan_clone(&source.table(), Store::new(&copy.root, config()), options).unwrap();
    assert!(!copy.root.exists());
    let outcome = on_a_large_stack(|| plan.apply(Consents::ALL, &quiet())).unwrap();
    assert_eq!(contents(&source.root), before);
    assert_eq!(copy.rows().len() as u64, plan.rows);
    assert_ne!(copy.table().id(), source.table().id());
    assert_sound(&copy.table());
    (copy, outcome)
}

fn with_history() -> clone::Options {
    clone::Options { history: true, ..Default::default() }
}
