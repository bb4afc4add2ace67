//! Rows or keys that came twice: in one load, or again after an earlier one.

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::job::Method;
use deltaglass_query::usual::{Scale, Tolerance, quantile};
use hashbrown::HashMap;
use itertools::Itertools;

use super::series::{Odd, Series};
use super::{ColumnHistory, by_job};
use crate::figures::{ColumnFigures, Figure, Sketch};
use crate::load::Load;
use crate::{Anomaly, Kind, Unit};

const REPEATS: Tolerance = Tolerance::new(Scale::Share, [f64::INFINITY, 0.02]).certain_at(0.45);
/// A column is a key where its loads repeat less than this share of it.
const KEY_REPEATS: f64 = 0.005;
/// Fewer values can all be repeats by chance.
const LEAST_KEYS: usize = 10;

/// The figures of whole rows, or of one column, in each load that has them.
struct Subject<'a> {
    column: Option<&'a str>,
    entries: Vec<(&'a Load, &'a ColumnFigures)>,
}

pub fn find(loads: &[Load]) -> Vec<Anomaly> {
    let mut found = Vec::new();
    let appends = Vec::from_iter(loads.iter().filter(|load| load.job.method == Method::Append));
    // A batch is often sent again by a person, so the appends of all writers are compared.
    for subject in subjects(&appends) {
        found.extend(across_loads(&subject, loads));
    }
    for job in by_job(loads).iter().filter(|job| job[0].brings_rows()) {
        found.extend(subjects(job).iter().flat_map(within_loads));
    }
    found.extend(by_bounds(&appends, loads));
    found
}

/// Columns come before whole rows, since naming the key says more.
fn subjects<'a>(loads: &[&'a Load]) -> Vec<Subject<'a>> {
    if loads.is_empty() {
        return Vec::new();
    }
    let of_column = |column: ColumnHistory<'a>| {
        let enough = column.entries.iter().filter(|entry| entry.figures.values >= LEAST_KEYS as f64);
        Subject { column: Some(&column.field.name), entries: enough.map(|entry| (entry.load, entry.figures)).collect() }
    };
    let whole_rows = loads.iter().filter_map(|load| Some((*load, &load.read.as_ref()?.added.whole_rows)));
    let mut subjects = Vec::from_iter(ColumnHistory::all(loads).into_iter().map(of_column));
    subjects.push(Subject { column: None, entries: whole_rows.collect() });
    subjects.retain(|subject| subject.entries.iter().any(|(_, figures)| figures.sketch.is_some()));
    subjects
}

impl<'a> Subject<'a> {
    fn series(&self) -> Series<'a> {
        let title = format!("Repeated {}", self.noun());
        Series::new(self.entries[self.entries.len() - 1].0, title, Unit::Share)
    }

    fn noun(&self) -> String {
        self.column.map_or("rows".into(), |name| format!("{name} values"))
    }

    fn anomaly(&self, odd: &Odd<'_>, headline: String) -> Anomaly {
        let detail = match odd.run.usual.ends {
            [_, 0.0] => format!("Nothing was repeated {}.", odd.peers("load")),
            _ => format!("The share of repeats was {} {}.", odd.usual_range(), odd.peers("load")),
        };
        let mut anomaly = odd.anomaly(Kind::Repeated, headline, detail);
        anomaly.add_detail(&odd.repetition("load"));
        // Of the columns that show a repeat, the one that never had any is the key.
        anomaly.is_strong = odd.run.usual.ends[1] == 0.0;
        Anomaly { columns: self.column.map(String::from).into_iter().collect(), ..anomaly }
    }
}

/// The share comes from a sketch, so its decimals would mean nothing.
fn estimate(odd: &Odd<'_>) -> String {
    words::percent((odd.value() * 100.0).round() / 100.0)
}

fn within_loads(subject: &Subject<'_>) -> Vec<Anomaly> {
    let mut series = subject.series();
    for (load, figures) in &subject.entries {
        if let Some(share) = figures.get(Figure::Duplicates) {
            series.push(load, share, figures.values.min(512.0));
        }
    }
    if series.quantile(0.25) >= KEY_REPEATS {
        return Vec::new();
    }
    let anomaly = |odd: &Odd<'_>| {
        let headline = format!("About {} of the load's {} repeat others in it.", estimate(odd), subject.noun());
        subject.anomaly(odd, headline)
    };
    // A larger load of values that are drawn at random, such as customers, repeats more of them by chance.
    let is_by_chance = |odd: &&Odd<'_>| {
        odd.run.usual.ends[1] > 0.0 && odd.value() < 0.45 && odd.value() < 10.0 * odd.run.usual.ends[1]
    };
    series.odd_runs(&REPEATS).iter().filter(|odd| !is_by_chance(odd)).map(anomaly).collect()
}

/// Says, for two loads, whether the rows of the earlier may have left the table in between.
struct Departures<'a> {
    loads: &'a [Load],
    /// The rows lost up to and with each load, and the number of loads that may have removed any rows at all.
    lost: Vec<(f64, usize)>,
}

impl<'a> Departures<'a> {
    fn of(loads: &'a [Load]) -> Self {
        let mut sum = (0.0, 0);
        let add = |load: &Load| {
            match (load.job.method, load.lost_rows()) {
                (Method::Append, _) => {}
                (Method::Overwrite | Method::Undo, _) | (_, None) => sum.1 += 1,
                (_, Some(rows)) => sum.0 += rows,
            }
            sum
        };
        Self { loads, lost: loads.iter().map(add).collect() }
    }

    fn may_explain(&self, rows: f64, earlier: &Load, later: &Load) -> bool {
        let [from, to] =
            [earlier, later].map(|load| self.lost[self.loads.partition_point(|other| other.version < load.version)]);
        to.1 > from.1 || to.0 - from.0 >= rows * 0.7
    }
}

fn across_loads(subject: &Subject<'_>, loads: &[Load]) -> Vec<Anomaly> {
    let departures = Departures::of(loads);
    let sketched: Vec<(&Load, &Sketch)> =
        subject.entries.iter().filter_map(|(load, figures)| Some((*load, figures.sketch.as_ref()?))).collect();
    let mut last_seen: HashMap<u64, usize> = HashMap::new();
    let mut repeats = Vec::new();
    for (at, (load, sketch)) in sketched.iter().enumerate() {
        let origins = sketch.hashes.iter().filter_map(|hash| last_seen.insert(*hash, at)).counts();
        let share = |hits: usize| hits as f64 / sketch.hashes.len() as f64;
        let rows = load.rows().unwrap_or(0.0);
        let is_still_there =
            |(origin, hits): &(usize, usize)| !departures.may_explain(share(*hits) * rows, sketched[*origin].0, load);
        let origins = Vec::from_iter(origins.into_iter().filter(is_still_there));
        let main = origins.iter().max_by_key(|(origin, hits)| (*hits, *origin)).map(|(origin, _)| *origin);
        repeats.push((share(origins.iter().map(|(_, hits)| hits).sum()), main));
    }

    // A job that sends the same keys every time, such as a daily snapshot, does so by design.
    let shares = sketched.iter().zip(&repeats).skip(1).map(|((load, _), (share, _))| (&load.job.writer, *share));
    let is_by_design = |shares: &Vec<f64>| shares.len() > 2 && quantile(shares.iter().copied(), 0.25) >= KEY_REPEATS;
    let shares = shares.into_group_map();
    let designed = Vec::from_iter(shares.iter().filter(|(_, shares)| is_by_design(shares)).map(|(writer, _)| *writer));
    let mut series = subject.series();
    let mut kept = Vec::new();
    for (at, (load, sketch)) in
        sketched.iter().enumerate().filter(|(_, (load, _))| !designed.contains(&&load.job.writer))
    {
        series.push(load, repeats[at].0, sketch.hashes.len() as f64);
        kept.push(at);
    }
    // Only the history shows that a column is a key, and no snapshot's.
    let least_history = if subject.column.is_some() { 2 } else { 1 };
    let anomaly = |odd: &Odd<'_>| {
        let at = kept[odd.run.odd[0]];
        let (load, sketch) = sketched[at];
        let (origin, earlier) = sketched[repeats[at].1.filter(|_| odd.run.odd[0] >= least_history)?];
        let headline = match sketch.digest == earlier.digest {
            true => {
                let rows = words::number(load.rows()? as u64);
                format!(
                    "v{} repeats v{}: all {rows} of its {} were there already.",
                    load.version,
                    origin.version,
                    subject.noun()
                )
            }
            false => {
                let share = estimate(odd);
                format!(
                    "About {share} of the load's {} were there already, most from v{}.",
                    subject.noun(),
                    origin.version
                )
            }
        };
        Some(subject.anomaly(odd, headline))
    };
    series.odd_runs(&REPEATS).iter().filter_map(anomaly).collect()
}

/// Without its rows, a load is a repeat if it agrees with an earlier one in bounds that otherwise always differ.
fn by_bounds(appends: &[&Load], loads: &[Load]) -> Vec<Anomaly> {
    if appends.iter().all(|load| load.read.is_some()) {
        return Vec::new();
    }
    let bits =
        |figures: &ColumnFigures| figures.bounds().filter(|[min, max]| min < max).map(|ends| ends.map(f64::to_bits));
    let is_telling = |column: &ColumnHistory<'_>| {
        let bounds = Vec::from_iter(column.entries.iter().filter_map(|entry| bits(entry.figures)));
        bounds.len() > 2 && (bounds.iter().unique().count() + 1) * 10 >= appends.len() * 9
    };
    let Some(telling) = ColumnHistory::all(appends).into_iter().find(is_telling) else { return Vec::new() };
    let departures = Departures::of(loads);
    let mut last_seen = HashMap::new();
    let mut series = Series::new(telling.newest, "Rows in each load".into(), Unit::Count);
    let mut repeats = Vec::new();
    for entry in telling.entries.iter().filter(|entry| bits(entry.figures).is_some()) {
        let (load, rows) = (entry.load, entry.load.rows().unwrap_or(0.0));
        let bounds = Vec::from_iter(load.columns().map(|(_, figures)| bits(figures)));
        if let Some(origin) = last_seen.insert((rows.to_bits(), bounds), load)
            && (load.read.is_none() || origin.read.is_none())
            && !departures.may_explain(rows, origin, load)
        {
            repeats.push((series.points.len(), origin));
        }
        series.push(load, rows, rows);
    }
    let anomaly = |(at, origin): (usize, &Load)| {
        let (version, rows) = (series.loads[at].version, count(series.points[at].value as u64, "row"));
        let headline =
            format!("v{version} seems to repeat v{}: both have {rows}, with the same bounds.", origin.version);
        let anomaly = Anomaly::new(Kind::Repeated, vec![version], headline);
        Anomaly { columns: vec![telling.field.name.clone()], chart: series.chart(&[at], None), ..anomaly }
    };
    repeats.into_iter().map(anomaly).collect()
}
