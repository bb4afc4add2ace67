//! The signs of a bad commit. Each module looks for one family of them, and `joining` makes one anomaly of each fault.

mod categories;
mod joining;
mod late;
mod loss;
mod one_off;
mod repeats;
mod schema;
mod series;
mod sizes;
mod times;
mod values;
mod volume;

use deltaglass_query::analysis::job::Method;
use deltaglass_table::Table;
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::figures::{ColumnFigures, Family, Field, Figure};
use crate::load::Load;
use crate::{Anomaly, Unit};
use series::Series;

/// A whole number with such a name counts time, and starts again at the end of each period.
const CALENDAR_WORDS: [&str; 9] = ["year", "quarter", "month", "week", "weekday", "day", "dow", "hour", "minute"];

/// One column through the loads of one job.
pub struct ColumnHistory<'a> {
    /// The field as the newest of these loads has it.
    field: &'a Field,
    entries: Vec<Entry<'a>>,
    newest: &'a Load,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    load: &'a Load,
    field: &'a Field,
    figures: &'a ColumnFigures,
}

/// Sorts the loads by job. The first load of a table is left out, since it is mostly a backfill and unlike the rest.
pub fn by_job(loads: &[Load]) -> Vec<Vec<&Load>> {
    let is_backfill =
        |at: usize, load: &Load| at == 0 && load.before.files == 0 && load.job.method != Method::Overwrite;
    let regular = loads.iter().enumerate().filter(|&(at, load)| !is_backfill(at, load)).map(|(_, load)| load);
    let jobs = regular.filter(|load| load.job.method != Method::Undo).into_group_map_by(|load| &load.job);
    jobs.into_values().sorted_by_key(|loads| loads[0].version).collect()
}

pub fn find(table: &Table, loads: &[Load]) -> Vec<Anomaly> {
    let mut found = Vec::new();
    found.extend(loss::find(loads));
    found.extend(schema::find(table));
    found.extend(late::find(table, loads));
    found.extend(repeats::find(loads));
    found.extend(one_off::find(loads));
    for job in by_job(loads) {
        found.extend(volume::find(&job));
        found.par_extend(ColumnHistory::all(&job).par_iter().flat_map_iter(|column| {
            [categories::find(column), values::find(column), sizes::find(column), times::find(column)].concat()
        }));
    }
    joining::join(found)
}

impl<'a> ColumnHistory<'a> {
    /// `loads` must not be empty.
    fn all(loads: &[&'a Load]) -> Vec<Self> {
        let mut places: HashMap<&str, usize> = HashMap::new();
        let mut columns: Vec<Self> = Vec::new();
        let newest = loads[loads.len() - 1];
        for load in loads {
            for (field, figures) in load.columns() {
                let at = *places.entry(&field.id).or_insert(columns.len());
                if at == columns.len() {
                    columns.push(Self { field, entries: Vec::new(), newest });
                }
                columns[at].field = field;
                columns[at].entries.push(Entry { load, field, figures });
            }
        }
        columns
    }

    /// Makes a series of the loads for which `value` gives something.
    fn series(&self, title: &str, unit: Unit, mut value: impl FnMut(&Entry<'a>) -> Option<f64>) -> Series<'a> {
        let mut series = Series::new(self.newest, format!("{title} {}", self.field.name), unit);
        for entry in self.entries.iter().filter(|entry| entry.figures.values > 0.0) {
            if let Some(value) = value(entry) {
                series.push(entry.load, value, entry.figures.values);
            }
        }
        series
    }

    fn of_figure(&self, title: &str, unit: Unit, figure: Figure) -> Series<'a> {
        self.series(title, unit, |entry| entry.figures.get(figure))
    }

    /// Unlike the other figures, this one is known for a load with no values.
    fn null_shares(&self) -> Series<'a> {
        let mut series = Series::new(self.newest, format!("Nulls in {}", self.field.name), Unit::Share);
        for entry in &self.entries {
            if let Some((share, figures)) = entry.figures.get(Figure::Nulls).zip(entry.load.figures()) {
                series.push(entry.load, share, figures.added.rows);
            }
        }
        series
    }

    /// Whether the column numbers the load or its day, so that each new value is expected.
    fn labels_its_load(&self) -> bool {
        let name = self.field.name.to_lowercase();
        let is_calendar = name.split(['_', '.', ' ']).any(|word| CALENDAR_WORDS.contains(&word));
        let several = self.entries.iter().filter(|entry| entry.figures.values > 1.0);
        let bounds = Vec::from_iter(several.filter_map(|entry| entry.figures.bounds()));
        let constant = bounds.iter().filter(|[min, max]| min == max).count();
        let changes = bounds.windows(2).filter(|pair| pair[0] != pair[1]).count();
        self.field.family == Family::Whole && (is_calendar || 2 * constant > bounds.len() && changes > 2)
    }

    /// The load must be one of this history's.
    fn entry(&self, load: &Load) -> Entry<'a> {
        self.entries[self.entries.partition_point(|entry| entry.load.version < load.version)]
    }
}
