//! Numbers of another size than usual, as after a change of unit.

use deltaglass_query::usual::{Scale, Tolerance, quantile, range};
use hashbrown::HashSet;

use super::series::{Odd, Series, rounded, times};
use super::{ColumnHistory, Entry, values};
use crate::figures::Figure;
use crate::{Anomaly, Evidence, Kind, Unit};

const MEAN: Tolerance = Tolerance::new(Scale::Amount, [1.2, 1.2]).with_seasons();
const MAX: Tolerance = Tolerance::new(Scale::Amount, [4.0, 3.0]);
const MIN: Tolerance = Tolerance::new(Scale::Amount, [3.0, f64::INFINITY]);
/// A mean is steady if most loads have it within this ratio of the load before.
const STEADY: f64 = 1.08;
/// A change by this ratio is not the effect of a load that is merely short or long.
const GROSS: f64 = 10.0;

pub fn find(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    if !column.field.family.is_number() || column.labels_its_load() {
        return Vec::new();
    }
    let all_maxima = column.of_figure("Greatest", Unit::Number, Figure::Max);
    // In a column that is mostly zero, such as rain or refunds, only the loads that have something are alike.
    let is_sparse = all_maxima.quantile(0.25) == 0.0;
    let maxima = column.series("Greatest", Unit::Number, |entry| {
        entry.figures.get(Figure::Max).filter(|max| !is_sparse || *max != 0.0)
    });
    let means = column.series("Mean of", Unit::Number, |entry| entry.figures.get(Figure::Mean).filter(|_| !is_sparse));
    // The least value says little until it turns negative, by as much as the column's values are large.
    let minima = column.series("Least", Unit::Number, |entry| Some(entry.figures.get(Figure::Min)?.min(0.0)));
    let size = maxima.quantile(0.5).abs();
    // Near zero, any ratio is noise.
    let mean = Tolerance { floor: if minima.quantile(0.02) < 0.0 { size / 8.0 } else { 0.0 }, ..MEAN };

    let mut odd_means = means.odd_runs(&mean);
    if !is_steady(&means) {
        let odd_versions =
            HashSet::from_iter(odd_means.iter().flat_map(|odd| &odd.run.odd).map(|&at| means.loads[at].version));
        odd_means.retain(|odd| has_unknown_values(column, odd, &odd_versions));
    }
    let odd_maxima = maxima.odd_runs(&if is_sparse { Tolerance { least: [f64::INFINITY, 20.0], ..MAX } } else { MAX });
    let odd_minima = minima.odd_runs(&Tolerance { floor: size / 2.0, ..MIN });
    let mut found = Vec::new();
    for (runs, figure) in [(odd_means, Figure::Mean), (odd_maxima, Figure::Max), (odd_minima, Figure::Min)] {
        found.extend(runs.iter().map(|odd| anomaly(column, odd, figure, &maxima)));
    }
    found.extend(values::fractions(column));
    found
}

fn is_steady(means: &Series<'_>) -> bool {
    let steps = means.points.windows(2).map(|pair| (pair[1].value / pair[0].value).ln().abs());
    quantile(steps.map(|step| if step.is_nan() { f64::INFINITY } else { step }), 0.7) < STEADY.ln()
}

/// A mean that wanders, as the weather's does, is odd only if the load's values have left all the earlier ones.
fn has_unknown_values(column: &ColumnHistory<'_>, odd: &Odd<'_>, odd_versions: &HashSet<u64>) -> bool {
    let Some([min, max]) = column.entry(odd.load()).figures.bounds() else { return true };
    let earlier = column.entries.iter().take_while(|entry| entry.load.version < odd.load().version);
    let usual = Vec::from_iter(
        earlier.filter(|entry| !odd_versions.contains(&entry.load.version)).filter_map(|entry| entry.figures.bounds()),
    );
    let [lowest_min, _] = range(usual.iter().map(|[min, _]| *min));
    let [lowest_max, highest_max] = range(usual.iter().map(|[_, max]| *max));
    let margin = |end: f64| 0.25 * end.abs();
    match odd.is_above() {
        true => max > highest_max + margin(highest_max),
        false => max < lowest_max - margin(lowest_max) || lowest_min > 0.0 && (0.0..lowest_min / GROSS).contains(&min),
    }
}

fn anomaly(column: &ColumnHistory<'_>, odd: &Odd<'_>, figure: Figure, maxima: &Series<'_>) -> Anomaly {
    let Entry { field, figures, load } = column.entry(odd.load());
    let value = Unit::Number.format(odd.value());
    let has_ratio = odd.run.usual.ends[0] > 0.0 && odd.value() > 0.0;
    let (was, noun) = match figure {
        Figure::Mean if has_ratio => {
            (format!("about {} its usual size", times(odd.ratio())), format!("Its mean was {value}, against"))
        }
        Figure::Mean => (format!("{value} on average"), "That was".into()),
        Figure::Min => (format!("as low as {value}"), "Below zero, its least value was".into()),
        _ if odd.is_above() => (format!("as high as {value}"), "Its greatest value was".into()),
        _ => (format!("no higher than {value}"), "Its greatest value was".into()),
    };
    let detail = format!("{noun} {} {}.", odd.usual_range(), odd.peers("load"));
    let earlier = maxima.points.iter().filter(|point| point.time < load.time).map(|point| point.value);
    let bound = rounded(1.5 * quantile(earlier, 0.8));
    let has_outliers = bound > 0.0 && figures.get(Figure::Max).is_some_and(|max| max > bound);
    let condition = if has_outliers { format!("{} > {bound}", field.sql) } else { String::new() };
    let is_strong = !has_ratio || !(1.0 / GROSS..GROSS).contains(&odd.ratio());
    Anomaly { evidence: Evidence::Changes(condition), is_strong, ..odd.state(Kind::Values, &field.name, &was, detail) }
}
