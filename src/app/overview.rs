//! The whole history in brief, for the timeline and the history list.

use std::collections::HashMap;
use std::sync::Arc;
use strum::VariantArray;

use super::Operation;
use super::cursor::Cursor;
use super::task::{Load, Same, Task};
use crate::delta::Table;
use crate::delta::analysis::commit_summary;
use crate::delta::analysis::inventory::Amount;
use crate::delta::analysis::stream::{Verdict, changes_schema};
use crate::delta::log::Step;
use crate::delta::model::time;
use crate::delta::write::gate::Runner;
use crate::words;

#[derive(Debug, Clone, Copy, Default)]
pub struct Bar {
    pub added: u64,
    pub removed: u64,
    /// The table's totals afterwards, where they are known.
    pub rows: Option<u64>,
    pub size: Option<Amount>,
    pub rearranges: bool,
    pub has_checkpoint: bool,
    pub changes_schema: bool,
    pub changes_protocol: bool,
    pub breaks_streams: bool,
}

#[derive(Debug, Default)]
pub struct Overview {
    pub bars: Vec<Bar>,
    pub restores: Vec<RestoreArc>,
    /// The operations that the table allows neither here nor on Spark, each with the reason.
    pub refusals: HashMap<Operation, String>,
}

#[derive(Debug, Clone, Copy)]
pub struct RestoreArc {
    pub commit: Step,
    pub target: Step,
}

impl Overview {
    pub fn of(table: &Arc<Table>) -> Self {
        let bar = |step: Step| {
            let commit = table.commit(step);
            let effect = commit.effect.unwrap_or_default();
            let totals = commit.definition.is_ok().then_some(commit.totals);
            Bar {
                added: effect.added_bytes.max(effect.adds),
                removed: effect.removed_bytes.max(effect.removes),
                rows: totals.and_then(|totals| totals.rows()),
                size: totals.map(Amount::from),
                rearranges: effect.only_rearranges(),
                has_checkpoint: table.index.checkpoints.whole.contains_key(&commit.version),
                changes_schema: changes_schema(table, step),
                changes_protocol: effect.sets_protocol && commit.version > 0,
                breaks_streams: Verdict::of(table, step).breaks(),
            }
        };
        let mut overview = Self { bars: table.steps().map(bar).collect(), ..Self::default() };
        for commit in table.steps() {
            if let Some(target) =
                commit_summary::restore_target(table, commit).or_else(|| commit_summary::revert_target(table, commit))
            {
                overview.restores.push(RestoreArc { commit, target });
            }
        }
        for &operation in Operation::VARIANTS {
            if let Err(error) = Runner::Spark.check(table, operation.spec().intent) {
                overview.refusals.insert(operation, words::sentence(&error.to_string()));
            }
        }
        overview
    }

    /// Empty for a commit that is newer than the overview.
    pub fn bar(&self, step: Step) -> Bar {
        self.bars.get(step.position()).copied().unwrap_or_default()
    }
}

/// The zone that commit times are shown in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Clock {
    pub is_local: bool,
}

impl Clock {
    /// `pattern` is chrono's.
    pub fn format(self, millis: i64, pattern: &str) -> String {
        let instant = time::utc(millis);
        if self.is_local { instant.with_timezone(&chrono::Local).format(pattern) } else { instant.format(pattern) }
            .to_string()
    }

    /// `2026-03-01 14:30:00 UTC`
    pub fn full(self, millis: i64) -> String {
        self.format(millis, if self.is_local { "%F %T %:z" } else { "%F %T UTC" })
    }

    /// `Mar 1, 14:30:00`, or with its year if that is long past.
    pub fn short(self, millis: i64) -> String {
        self.format(
            millis,
            if time::now().abs_diff(millis) < 300 * time::DAY as u64 { "%b %-d, %T" } else { "%b %-d %Y, %R" },
        )
    }

    pub fn name(self) -> &'static str {
        if self.is_local { "Local time" } else { "UTC" }
    }
}

#[derive(Default)]
pub struct History {
    pub search: String,
    matches: Task<(String, Clock, Same<Table>), Vec<Step>>,
}

impl History {
    /// The steps that have every searched word, ascending. `None` without a search.
    pub fn matches(&mut self, cursor: &Cursor, clock: Clock) -> Option<Load<Vec<Step>>> {
        let search = self.search.trim().to_lowercase();
        if search.is_empty() {
            return None;
        }
        let key = (search, clock, Same(cursor.table.clone()));
        Some(self.matches.get_in_turn(&cursor.jobs, key, |(search, clock, Same(table)), _| {
            let matches = |&step: &Step| {
                let commit = table.commit(step);
                let verdict = Verdict::of(&table, step);
                let stream =
                    if verdict.breaks() { format!("breaks streams {}", verdict.name()) } else { String::new() };
                let title = commit_summary::title(commit);
                let user = commit.user().unwrap_or_default();
                let text = format!(
                    "v{} {title} {user} {} {stream}",
                    commit.version,
                    clock.format(commit.time, "%b %-d %F %T")
                );
                let text = text.to_lowercase();
                search.split_whitespace().all(|word| text.contains(word))
            };
            Ok(table.steps().filter(matches).collect())
        }))
    }
}
