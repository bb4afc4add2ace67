//! In a column with few values: ones that were never seen before, and a common one that is gone.

use deltaglass_core::words;
use deltaglass_query::usual::{MIN_HISTORY, Scale, Tolerance, median};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::series::{Odd, of_rows};
use super::{ColumnHistory, Entry};
use crate::figures::{Figure, MAX_CATEGORIES};
use crate::{Anomaly, Evidence, Kind, Unit};

/// A new category mostly starts small, and a new spelling starts with all the rows of the old one.
const UNSEEN: Tolerance = Tolerance::new(Scale::Share, [f64::INFINITY, 0.08]);
const DISTINCT: Tolerance = Tolerance::new(Scale::Amount, [f64::INFINITY, 2.5]);
/// Only a value that usually has this share can be missed.
const COMMON: f64 = 0.04;

pub fn find(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let all = || column.entries.iter().filter_map(|entry| entry.figures.categories.as_ref()).flatten();
    // Dates, months and versions that are kept as text are meant to move on.
    let dated = all().filter(|(value, _)| value.starts_with(|first: char| first.is_ascii_digit())).count();
    if 2 * dated >= all().count() {
        return Vec::new();
    }
    [unseen(column), many(column), missing(column)].concat()
}

fn unseen(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let mut known: HashSet<&str> = HashSet::new();
    let mut new_values: HashMap<u64, Vec<&str>> = HashMap::new();
    let mut loads = 0;
    let series = column.series("New values in", Unit::Share, |Entry { load, figures, .. }| {
        let new = Vec::from_iter(figures.categories.as_ref()?.iter().filter(|(value, _)| !known.contains(&**value)));
        let share: f64 = new.iter().map(|(_, share)| share).sum();
        let by_share = new.iter().sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let values = Vec::from_iter(by_share.map(|(value, _)| &**value));
        // The values of an odd load stay unknown, so that they are odd the next time too.
        if loads < MIN_HISTORY || share < UNSEEN.least[1] || share * figures.values < 4.0 {
            known.extend(&values);
        }
        new_values.insert(load.version, values);
        loads += 1;
        (loads > 1).then_some(if share > 0.9999 { 1.0 } else { share.abs() })
    });
    let anomaly = |odd: &Odd<'_>| {
        let field = column.entry(odd.load()).field;
        let values = &new_values[&odd.load().version];
        let shown = words::list(values.iter().take(3).map(|value| format!("'{}'", words::clipped(value, 24))));
        let detail = match values.len() {
            1 => format!("{shown} was never seen before."),
            2..=3 => format!("{shown} were never seen before."),
            all => format!("{all} values were never seen before, such as {shown}."),
        };
        let anomaly = odd.state(Kind::Values, &field.name, &format!("a new value in {}", of_rows(odd.value())), detail);
        Anomaly { evidence: Evidence::Changes(field.is_among(values)), ..anomaly }
    };
    series.odd_runs(&UNSEEN).iter().map(anomaly).collect()
}

/// Past the limit on categories, the new values themselves are not known.
fn many(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let series = column.of_figure("Distinct values of", Unit::Count, Figure::Distinct);
    let has_left_categories = |odd: &&Odd<'_>| column.entry(odd.load()).figures.categories.is_none();
    let anomaly = |odd: &Odd<'_>| {
        let was = format!("one of {} or more different values", Unit::Count.format(odd.value()));
        let detail = format!("There were {} {}.", odd.usual_range(), odd.peers("load"));
        Anomaly { is_strong: false, ..odd.state(Kind::Values, &column.entry(odd.load()).field.name, &was, detail) }
    };
    let rows = median(series.points.iter().map(|point| point.rows));
    if series.quantile(0.5) > (MAX_CATEGORIES as f64).min(rows / 2.0) / 2.0 {
        return Vec::new();
    }
    series.odd_runs(&DISTINCT).iter().filter(has_left_categories).map(anomaly).collect()
}

fn missing(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let all = column.entries.iter().filter_map(|entry| entry.figures.categories.as_ref());
    let counts = all.flatten().filter(|(_, share)| *share >= COMMON).map(|(value, _)| value).counts();
    let mut found = Vec::new();
    for (value, _) in counts.into_iter().filter(|(_, loads)| *loads >= MIN_HISTORY).sorted() {
        let share = |entry: &Entry<'_>| {
            let own = entry.figures.categories.as_ref()?.iter().find(|(own, _)| own == value);
            Some(own.map_or(0.0, |(_, share)| *share))
        };
        let series = column.series(&format!("Share of '{value}' in"), Unit::Share, share);
        let tolerance = Tolerance::new(Scale::Share, [COMMON / 2.0, f64::INFINITY]).with_widths(0.5);
        for odd in series.odd_runs(&tolerance).iter().filter(|odd| odd.ratio() < 0.1) {
            let field = column.entry(odd.load()).field;
            let was = format!("'{}' in {}", words::clipped(value, 40), of_rows(odd.value()));
            let detail = format!("That was {} {}.", odd.usual_range(), odd.peers("load"));
            let anomaly = odd.state(Kind::Values, &field.name, &was, detail);
            found.push(Anomaly { group: Some(field.is_among(&[value])), is_strong: false, ..anomaly });
        }
    }
    found
}
