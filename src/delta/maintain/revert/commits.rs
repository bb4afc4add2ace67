//! The commits that are taken back, and what they did to the rows, in today's columns.

use std::sync::Arc;

use hashbrown::HashSet;
use itertools::Itertools;

use crate::delta::diff::align::{Identity, absent, align};
use crate::delta::diff::definition::counterparts;
use crate::delta::diff::files::FileDiff;
use crate::delta::diff::row_diff::{NetChange, sides};
use crate::delta::log::Step;
use crate::delta::model::schema::{Column, Kind, Schema};
use crate::delta::table::availability::require_present;
use crate::delta::{ErrorKind, Progress, Result, Snapshot, Table, Version, bail};
use crate::words;

/// A version, and how its files read as today's columns.
#[derive(Clone)]
pub struct Reading {
    pub snapshot: Snapshot,
    pub schema: Arc<Schema>,
}

#[derive(Clone)]
pub struct Commits {
    pub first: Step,
    /// None before version 0.
    pub before: Option<Reading>,
    pub after: Reading,
    pub now: Reading,
    /// Today's columns that the table had after the commits. The others are no part of any comparison.
    pub compared: Vec<usize>,
    pub files: FileDiff,
}

impl Reading {
    pub fn of(snapshot: Snapshot, today: &Schema) -> Result<Self> {
        let own = snapshot.definition.readable_schema()?;
        // Only a table that was replaced has kept no stored name.
        let is_replaced = counterparts(&today.columns, &own.columns).iter().all(Option::is_none);
        let (schema, _) = align(&own, today, if is_replaced { Identity::StoredOrNamed } else { Identity::Stored });
        let differs = |(then, now): &(&Column, &Column)| then.kind.arrow() != now.kind.arrow() || is_cast(then);
        if let Some((column, _)) = schema.columns.iter().zip(&today.columns).find(differs) {
            bail!(
                Unsupported,
                "the column {} had another type at version {}, and a revert never changes the schema.",
                column.name,
                snapshot.version(),
                hint = "Restore brings back a version with its schema."
            );
        }
        Ok(Self { snapshot, schema: schema.into() })
    }
}

fn is_cast(column: &Column) -> bool {
    column.kind.has(&|kind| matches!(kind, Kind::AsText(_)))
}

impl Commits {
    pub fn new(latest: &Snapshot, first: Step, last: Step) -> Result<Self> {
        let table = &latest.table;
        if first > last {
            let [first, last] = [first, last].map(|step| table.version(step));
            bail!(Invalid, "version {first} is after {last}.", hint = "Name the first commit, and then the last.");
        }
        let parent = table.snapshot(first)?.parent()?;
        if parent.is_none() && table.version(first) > 0 {
            bail!(
                Missing,
                "the log before version {} is gone, so what that commit changed is unknown.",
                table.version(first),
                hint = "Revert a later commit."
            );
        }
        let today = latest.definition.readable_schema()?;
        let after = Reading::of(table.snapshot(last)?, &today)?;
        let compared = after.schema.columns.iter().positions(|column| column.physical.is_some()).collect_vec();
        let mut before = parent.map(|parent| Reading::of(parent, &today)).transpose()?;
        if let Some(Reading { schema, .. }) = &mut before {
            let pairs = schema.columns.iter().zip(&after.schema.columns);
            let columns = pairs.map(|(old, new)| if new.physical.is_some() { old.clone() } else { absent(old) });
            *schema = Schema::new(columns.collect(), schema.mapping).into();
        }
        let shares_no_column =
            |reading: &Reading| reading.schema.columns.iter().all(|column| column.physical.is_none());
        if before.iter().chain([&after]).any(|reading| reading.snapshot.totals().files > 0 && shares_no_column(reading))
        {
            bail!(
                Unsupported,
                "the table has none of the columns that those rows had, and a revert never changes the schema.",
                hint = "Restore brings back a version with its schema."
            );
        }
        let files = FileDiff::between(&table.index, before.as_ref().map(|before| before.snapshot.step), last);
        Ok(Self { first, before, after, now: Reading { snapshot: latest.clone(), schema: today }, compared, files })
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.now.snapshot.table
    }

    pub fn last(&self) -> Step {
        self.after.snapshot.step
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = Step> + use<> {
        self.first.through(self.last())
    }

    pub fn versions(&self) -> [Version; 2] {
        [self.first, self.last()].map(|step| self.table().version(step))
    }

    /// `version 47`, `versions 47 to 49`
    pub fn name(&self) -> String {
        words::versions(self.steps().map(|step| self.table().version(step)))
    }

    /// Reads the files that the commits removed. With no version before, they removed none.
    pub fn old(&self) -> &Reading {
        self.before.as_ref().unwrap_or(&self.after)
    }

    /// The columns that the table had before the commits, and that no row can get back.
    pub fn lost_columns(&self) -> Result<Vec<String>> {
        let Some(before) = &self.before else { return Ok(Vec::new()) };
        let kept: HashSet<&str> =
            before.schema.columns.iter().filter_map(|column| column.physical.as_deref()).collect();
        let own = before.snapshot.definition.readable_schema()?;
        let lost = own.columns.iter().filter(|column| !kept.contains(column.physical_name()));
        Ok(lost.map(|column| column.name.clone()).collect())
    }

    /// Whether the log says that they changed no row.
    pub fn only_rearrange(&self) -> bool {
        let is_idle = |step| self.table().commit(step).effect.is_some_and(|did| !did.changes_data());
        self.steps().all(is_idle)
    }

    pub fn net_change(&self, progress: &Progress) -> Result<NetChange> {
        let files = if self.only_rearrange() { &FileDiff::default() } else { &self.files };
        let old = &self.old().snapshot;
        let new = &self.after.snapshot;
        let on_disk = require_present(old, files.old().map(|id| old.file(id)), progress)
            .and_then(|()| require_present(new, files.new_ones().map(|id| new.file(id)), progress));
        on_disk.map_err(|error| match error.kind {
            ErrorKind::Missing => error
                .context(format_args!("cannot revert {}, whose files were vacuumed or lost", self.name()))
                .with_hint("Nothing was changed. Put the files back from a backup, and try again."),
            _ => error,
        })?;
        let schemas = [self.old().schema.clone(), self.after.schema.clone()];
        NetChange::of(self.table(), sides(self.table(), files, schemas, progress)?, progress)
    }
}
