//! The whole history in brief, for the timeline and the history list.

use std::sync::Arc;

use super::session::Cursor;
use super::task::{Load, Same, Task};
use crate::delta::log::Step;
use crate::delta::maintain::Operation;
use crate::delta::stream::{Verdict, changes_schema};
use crate::delta::write::gate;
use crate::delta::{Table, time};
use crate::learn::story;
use crate::words;

#[derive(Debug, Clone, Copy, Default)]
pub struct Bar {
    pub added: u64,
    pub removed: u64,
    /// The table's totals afterwards, where they are known.
    pub rows: Option<u64>,
    pub size: Option<(u64, u64)>,
    pub rearranges: bool,
    pub has_checkpoint: bool,
    pub changes_schema: bool,
    pub changes_protocol: bool,
    pub breaks_streams: bool,
}

#[derive(Debug, Default)]
pub struct Overview {
    pub bars: Vec<Bar>,
    /// Each restore, and the step that it went back to.
    pub restores: Vec<(Step, Step)>,
    /// Why each [`Operation`] is refused, if it is.
    pub refusals: [Option<String>; 4],
}

impl Overview {
    pub fn of(table: &Arc<Table>) -> Self {
        let bar = |step: Step| {
            let commit = table.commit(step);
            let (effect, totals) =
                (commit.effect.unwrap_or_default(), commit.definition.is_ok().then_some(commit.totals));
            Bar {
                added: effect.added_bytes.max(effect.adds),
                removed: effect.removed_bytes.max(effect.removes),
                rows: totals.and_then(|totals| totals.rows()),
                size: totals.map(|totals| (totals.bytes(), totals.files)),
                rearranges: effect.only_rearranges(),
                has_checkpoint: table.index.checkpoints.whole.contains_key(&commit.version),
                changes_schema: changes_schema(table, step),
                changes_protocol: effect.sets_protocol && commit.version > 0,
                breaks_streams: Verdict::of(table, step).breaks(),
            }
        };
        let operations = [Operation::Restore, Operation::Optimize, Operation::Vacuum, Operation::Retention];
        Self {
            bars: (0..table.steps()).map(bar).collect(),
            restores: (0..table.steps()).filter_map(|step| Some((step, story::restore_target(table, step)?))).collect(),
            refusals: operations.map(|operation| {
                gate::check(table, operation.intent()).err().map(|error| words::sentence(&error.to_string()))
            }),
        }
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
        let key = (
            Some(self.search.trim().to_lowercase()).filter(|search| !search.is_empty())?,
            clock,
            Same(cursor.table.clone()),
        );
        Some(self.matches.get_in_turn(&cursor.jobs, key, |(search, clock, Same(table)), _| {
            let matches = |&step: &Step| {
                let (commit, verdict) = (table.commit(step), Verdict::of(&table, step));
                let stream =
                    if verdict.breaks() { format!("breaks streams {}", verdict.name()) } else { String::new() };
                let (title, user) = (story::title(commit), commit.user().unwrap_or_default());
                let text = format!(
                    "v{} {title} {user} {} {stream}",
                    commit.version,
                    clock.format(commit.time, "%b %-d %F %T")
                );
                let text = text.to_lowercase();
                search.split_whitespace().all(|word| text.contains(word))
            };
            Ok((0..table.steps()).filter(matches).collect())
        }))
    }
}
