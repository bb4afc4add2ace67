//! One figure over a job's loads, and the anomalies that its odd runs make.

use deltaglass_core::model::time;
use deltaglass_core::words;
use deltaglass_query::usual::{self, Point, Run, Season, Tolerance};

use crate::load::Load;
use crate::{Anomaly, Bar, Chart, Kind, Unit};

pub struct Series<'a> {
    pub loads: Vec<&'a Load>,
    pub points: Vec<Point>,
    /// The newest load of the job, which may lack this figure.
    newest: &'a Load,
    pub title: String,
    pub unit: Unit,
}

/// A run of odd loads.
pub struct Odd<'a> {
    series: &'a Series<'a>,
    pub run: Run,
}

impl<'a> Series<'a> {
    pub fn new(newest: &'a Load, title: String, unit: Unit) -> Self {
        Self { loads: Vec::new(), points: Vec::new(), newest, title, unit }
    }

    pub fn push(&mut self, load: &'a Load, value: f64, rows: f64) {
        self.loads.push(load);
        self.points.push(Point { time: load.time, value, rows });
    }

    pub fn quantile(&self, share: f64) -> f64 {
        usual::quantile(self.points.iter().map(|point| point.value), share)
    }

    pub fn odd_runs(&'a self, tolerance: &Tolerance) -> Vec<Odd<'a>> {
        usual::odd_runs(&self.points, tolerance).into_iter().map(|run| Odd { series: self, run }).collect()
    }

    /// Draws the loads around the first of these positions.
    pub fn chart(&self, odd: &[usize], usual: Option<[f64; 2]>) -> Chart {
        let bar = |at: usize| Bar {
            version: self.loads[at].version,
            value: self.points[at].value,
            is_odd: odd.binary_search(&at).is_ok(),
        };
        Chart { usual, ..Chart::around(&self.title, self.unit, odd[0], self.points.len(), bar) }
    }
}

impl<'a> Odd<'a> {
    pub fn load(&self) -> &'a Load {
        self.series.loads[self.run.odd[0]]
    }

    pub fn value(&self) -> f64 {
        self.series.points[self.run.odd[0]].value
    }

    /// How many times the typical value the first odd one is.
    pub fn ratio(&self) -> f64 {
        self.value() / self.run.usual.typical
    }

    pub fn is_above(&self) -> bool {
        self.run.usual.is_above
    }

    fn is_ongoing(&self) -> bool {
        matches!(self.run.odd[..], [_, .., last] if std::ptr::eq(self.series.loads[last], self.series.newest))
    }

    pub fn usual_range(&self) -> String {
        self.series.unit.format_range(self.run.usual.ends)
    }

    /// Names what the load was compared with, as in `on Wednesdays` or `in the 56 loads before`.
    pub fn peers(&self, noun: &str) -> String {
        let moment = time::utc(self.series.points[self.run.odd[0]].time as i64);
        match self.run.usual.season {
            Season::None => format!("in the {} before", words::count(self.run.usual.peers, noun)),
            Season::Hour => moment.format("around %H:00 UTC").to_string(),
            Season::Weekday => moment.format("on %As").to_string(),
            Season::WeekdayAndHour => moment.format("on %As around %H:00 UTC").to_string(),
        }
    }

    pub fn anomaly(&self, kind: Kind, headline: String, detail: String) -> Anomaly {
        let versions = self.run.odd.iter().map(|&at| self.series.loads[at].version).collect();
        let chart = self.series.chart(&self.run.odd, Some(self.run.usual.ends));
        Anomaly { detail, chart, is_ongoing: self.is_ongoing(), ..Anomaly::new(kind, versions, headline) }
    }

    /// Makes an anomaly of a state, such as `amount was null in every row`, and says how long that has lasted.
    pub fn state(&self, kind: Kind, column: &str, was: &str, detail: String) -> Anomaly {
        let loads = words::count(self.run.odd.len(), "load");
        let lasting = match self.run.odd.len() {
            1 => String::new(),
            _ if self.is_ongoing() => format!(", and still is after {loads}"),
            _ => format!(", for {loads}"),
        };
        Anomaly { columns: vec![column.into()], ..self.anomaly(kind, format!("{column} was {was}{lasting}."), detail) }
    }

    /// Says how long an event has repeated. The sentence is empty for a single load.
    pub fn repetition(&self, noun: &str) -> String {
        match self.run.odd.len() - 1 {
            0 => String::new(),
            more if self.is_ongoing() => format!("It is still so {} later.", words::count(more, noun)),
            more => format!("That went on for {}.", words::count(more, &format!("more {noun}"))),
        }
    }
}

/// Formats a share of rows as `every row`, `no row` or `20% of the rows`.
pub fn of_rows(share: f64) -> String {
    match share {
        ..=0.0 => "no row".into(),
        1.0.. => "every row".into(),
        _ => format!("{} of the rows", words::percent(share)),
    }
}

/// Rounds to two digits.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}

/// Formats a ratio as `1.6 times` or `1/100 of`, with two digits.
pub fn times(ratio: f64) -> String {
    let shown = |ratio: f64| Unit::Number.format(rounded(ratio));
    match ratio {
        1.0.. => format!("{} times", shown(ratio)),
        0.1.. => format!("{} of", words::percent(ratio)),
        _ => format!("1/{} of", shown(1.0 / ratio)),
    }
}
