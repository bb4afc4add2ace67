//! Gross faults in a commit whose job has no history, such as a person's update. It is compared with the rows that it
//! replaced, or with all that came before.

use deltaglass_core::words::count;
use deltaglass_query::analysis::job::{Job, Method};
use deltaglass_query::diff::key::looks_like_id;
use deltaglass_query::usual::{MIN_HISTORY, median, range};
use hashbrown::{HashMap, HashSet};

use super::series::{Series, of_rows, rounded, times};
use super::{ColumnHistory, Entry};
use crate::figures::{ColumnFigures, Family, Figure};
use crate::load::Load;
use crate::{Anomaly, Evidence, Kind, Unit};

/// Changing fewer rows is an ordinary correction, unless they are most of the table.
const LEAST_ROWS: f64 = 20.0;
/// An update is odd if it scales a column by this ratio, and a load if it lies this far beyond all before it.
const SCALED: f64 = 5.0;
const BEYOND: f64 = 10.0;

pub fn find(loads: &[Load]) -> Vec<Anomaly> {
    let mut earlier: HashMap<&Job, usize> = HashMap::new();
    let mut one_offs = HashSet::new();
    for load in loads {
        let count = earlier.entry(&load.job).or_default();
        if *count <= MIN_HISTORY && is_large(load) {
            one_offs.insert(load.version);
        }
        *count += 1;
    }
    if one_offs.is_empty() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for column in ColumnHistory::all(&Vec::from_iter(loads)) {
        for (at, entry) in column.entries.iter().enumerate().filter(|(_, entry)| one_offs.contains(&entry.load.version))
        {
            let commit = OneOff { column: &column, entry: *entry, earlier: &column.entries[..at] };
            found.extend(
                commit.nulled().or_else(|| commit.scaled()).or_else(|| commit.flattened()).or_else(|| commit.beyond()),
            );
        }
    }
    found
}

fn share_of_table(load: &Load) -> f64 {
    load.rows().zip(load.before.rows()).map_or(0.0, |(rows, before)| rows / before.max(1) as f64)
}

fn is_large(load: &Load) -> bool {
    let is_most = load.job.method == Method::Update && share_of_table(load) > 0.5;
    load.rows().is_some_and(|rows| rows >= LEAST_ROWS || is_most && rows > 2.0)
}

struct OneOff<'a> {
    column: &'a ColumnHistory<'a>,
    entry: Entry<'a>,
    earlier: &'a [Entry<'a>],
}

impl OneOff<'_> {
    fn earlier(&self, figure: Figure) -> impl Iterator<Item = f64> {
        self.earlier.iter().filter_map(move |entry| entry.figures.get(figure))
    }

    /// The column in the rows as they were, if the commit replaced about as many as it wrote.
    fn replaced(&self) -> Option<&ColumnFigures> {
        let Entry { load, field, .. } = self.entry;
        let figures = load.read.as_ref()?;
        let removed =
            figures.removed.as_ref().filter(|removed| (0.8..1.25).contains(&(removed.rows / figures.added.rows)))?;
        removed.columns.get(load.layout.fields.iter().position(|other| other.id == field.id)?)
    }

    fn rows(&self) -> String {
        count(self.entry.load.figures().map_or(0, |figures| figures.added.rows as u64), "row")
    }

    fn anomaly(&self, kind: Kind, headline: String, detail: String, series: &Series<'_>, condition: String) -> Anomaly {
        let Entry { load, field, .. } = self.entry;
        let at = series.loads.partition_point(|other| other.version < load.version);
        let usual = (at > 0).then(|| range(series.points[at.saturating_sub(14)..at].iter().map(|point| point.value)));
        Anomaly {
            columns: vec![field.name.clone()],
            detail,
            chart: series.chart(&[at], usual),
            evidence: Evidence::Changes(condition),
            ..Anomaly::new(kind, vec![load.version], headline)
        }
    }

    fn nulled(&self) -> Option<Anomaly> {
        let Entry { field, figures, .. } = self.entry;
        let share = figures.get(Figure::Nulls)?;
        let before = match self.replaced() {
            Some(replaced) => replaced.get(Figure::Nulls)?,
            None => self.earlier(Figure::Nulls).reduce(f64::max)?,
        };
        // Clearing a column that is mostly null anyway, such as a coupon, is ordinary.
        if share - before < 0.75 || median(self.earlier(Figure::Nulls)) > 0.25 {
            return None;
        }
        let headline = format!("{} was null in {} that this commit wrote.", field.name, of_rows(share));
        let detail =
            format!("It wrote {}. Before, the nulls were at most {}.", self.rows(), Unit::Share.format(before));
        Some(self.anomaly(Kind::Nulls, headline, detail, &self.column.null_shares(), format!("{} IS NULL", field.sql)))
    }

    fn means(&self) -> Series<'_> {
        self.column.of_figure("Mean of", Unit::Number, Figure::Mean)
    }

    fn scaled(&self) -> Option<Anomaly> {
        let Entry { field, figures, .. } = self.entry;
        let replaced = self.replaced()?;
        let [new, old] = [figures.get(Figure::Mean)?, replaced.get(Figure::Mean)?];
        let is_far = |ratio: f64| ratio > 0.0 && ratio.is_finite() && !(1.0 / SCALED..SCALED).contains(&ratio);
        // An update that brings the values back to their usual size is a repair.
        let usual = self.earlier(Figure::Mean).next().map_or(old, |_| median(self.earlier(Figure::Mean)));
        if !is_far(new / old)
            || !is_far(new / usual)
            || replaced.get(Figure::Min)? < 0.0 && old < replaced.get(Figure::Max)? / 100.0
        {
            return None;
        }
        let headline = format!("{} became about {} what it was, in {}.", field.name, times(new / old), self.rows());
        let detail = format!("Its mean there went from {} to {}.", Unit::Number.format(old), Unit::Number.format(new));
        let anomaly = self.anomaly(Kind::Values, headline, detail, &self.means(), String::new());
        Some(Anomaly { evidence: Evidence::AllChanges, ..anomaly })
    }

    /// Finds an update that lacked its `WHERE`.
    fn flattened(&self) -> Option<Anomaly> {
        let Entry { load, field, figures } = self.entry;
        let replaced = self.replaced().filter(|replaced| replaced.get(Figure::Nulls) < Some(0.5))?;
        let value = figures.commonest.as_ref().filter(|_| figures.get(Figure::Commonest) == Some(1.0))?;
        if share_of_table(load) <= 0.5 || replaced.get(Figure::Commonest)? > 0.9 {
            return None;
        }
        let shown = if field.family == Family::Text { format!("'{value}'") } else { value.clone() };
        let headline = format!("{} was set to {shown} in {}.", field.name, self.rows());
        let detail = format!("That is {} of the table.", Unit::Share.format(share_of_table(load).min(1.0)));
        let series = self.column.of_figure("Share of the commonest", Unit::Share, Figure::Commonest);
        Some(self.anomaly(Kind::Values, headline, detail, &series, String::new()))
    }

    fn beyond(&self) -> Option<Anomaly> {
        let Entry { field, figures, .. } = self.entry;
        let [min, max] = figures.bounds().filter(|_| field.family.is_number() && !looks_like_id(&field.name))?;
        let highest = self.earlier(Figure::Max).reduce(f64::max).filter(|highest| *highest > 0.0)?;
        let values_before: f64 = self.earlier.iter().map(|entry| entry.figures.values).sum();
        let counts_on = field.family == Family::Whole && min == highest + 1.0;
        // A larger load reaches further into a long tail.
        if max < highest * BEYOND * (figures.values / values_before).max(1.0)
            || values_before < 5.0 * LEAST_ROWS
            || counts_on
        {
            return None;
        }
        let headline = format!("{} was as high as {}.", field.name, Unit::Number.format(max));
        let detail = format!("It had never been above {}.", Unit::Number.format(highest));
        let series = self.column.of_figure("Greatest", Unit::Number, Figure::Max);
        Some(self.anomaly(
            Kind::Values,
            headline,
            detail,
            &series,
            format!("{} > {}", field.sql, rounded(1.5 * highest)),
        ))
    }
}
