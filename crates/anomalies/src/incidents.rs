//! Joins the anomalies that one fault left in several tables. Logs record no lineage, so a cause is only likely.

use std::cmp::Reverse;

use deltaglass_core::model::time::DAY;
use deltaglass_core::words;
use deltaglass_query::usual::{median, quantile};
use deltaglass_table::settings::Expectations;
use itertools::Itertools;

use crate::{Anomaly, Kind, Report};

/// A table follows another if this many of its newest loads, but for a few, came soon after one of the other's.
const LOADS: usize = 30;
const LEAST_LOADS: usize = 4;
/// Words that say where a table lies, and not what it holds.
const LAYERS: [&str; 10] = ["bronze", "silver", "gold", "raw", "staging", "stg", "daily", "hourly", "fact", "dim"];

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    /// The position of the table among those that were given.
    pub table: usize,
    pub anomaly: Anomaly,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Incident {
    /// The likely cause comes first, and the others follow by time.
    pub members: Vec<Member>,
}

impl Incident {
    pub fn cause(&self) -> &Member {
        &self.members[0]
    }

    /// Says where it spread. `name` gives a table's name.
    pub fn spread<'a>(&self, name: impl Fn(usize) -> &'a str) -> Option<String> {
        let last = self.members[1..].last()?;
        let reached =
            self.members[1..].iter().map(|member| format!("{} v{}", name(member.table), member.anomaly.version()));
        let within = words::span(last.anomaly.time.saturating_sub(self.cause().anomaly.time).saturating_add(60_000));
        Some(format!("Likely reached {} within {within}.", words::list(reached)))
    }
}

/// Returns the open anomalies of named tables as incidents, newest first.
pub fn incidents(tables: &[(&str, &Report)], expectations: &Expectations) -> Vec<Incident> {
    let members = tables.iter().enumerate().flat_map(|(table, (_, report))| {
        report.open(expectations).map(move |anomaly| Member { table, anomaly: anomaly.clone() })
    });
    let mut incidents: Vec<Incident> = Vec::new();
    for member in members.sorted_by_key(|member| (member.anomaly.time, member.anomaly.kind)) {
        let likeness = |incident: &Incident| {
            let scores = incident.members.iter().filter_map(|source| likeness(tables, source, &member));
            scores.reduce(f64::max)
        };
        let scored = incidents.iter().enumerate().filter_map(|(at, incident)| Some((at, likeness(incident)?)));
        match scored.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((at, _)) => incidents[at].members.push(member),
            None => incidents.push(Incident { members: vec![member] }),
        }
    }
    incidents.sort_by_key(|incident| Reverse(incident.cause().anomaly.time));
    incidents
}

/// Scores how likely it is that one anomaly led to a later one, or returns `None` if it cannot have.
fn likeness(tables: &[(&str, &Report)], source: &Member, effect: &Member) -> Option<f64> {
    let lag = effect.anomaly.time.saturating_sub(source.anomaly.time);
    if source.table == effect.table || lag > DAY || !can_lead_to(source.anomaly.kind, effect.anomaly.kind) {
        return None;
    }
    let [(source_name, source_report), (effect_name, effect_report)] =
        [source, effect].map(|member| tables[member.table]);
    let shared = effect_report.columns.iter().filter(|column| source_report.columns.contains(column)).count();
    let shares_subject = subjects(source_name).any(|word| subjects(effect_name).contains(&word));
    let score = shared as f64 / effect_report.columns.len().max(1) as f64 + f64::from(shares_subject);
    if score == 0.0 || lag as f64 > usual_lag(source_report, effect_report, effect.anomaly.time)? {
        return None;
    }
    let shares_column = effect.anomaly.columns.iter().any(|column| source.anomaly.columns.contains(column));
    Some(score + f64::from(shares_column) + f64::from(source.anomaly.kind == effect.anomaly.kind) / 2.0)
}

/// A summary turns missing rows, repeats and nulls into wrong values, and a filter turns wrong values into lost rows.
fn can_lead_to(source: Kind, effect: Kind) -> bool {
    match (source, effect) {
        _ if source == effect => true,
        (Kind::Late, _) | (_, Kind::Late) => false,
        (_, Kind::Values | Kind::Volume | Kind::Rule) | (Kind::Schema, Kind::Nulls) => true,
        (Kind::Volume, Kind::Emptied | Kind::Nulls) => true,
        _ => false,
    }
}

fn subjects(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit('.').take(1).flat_map(|own| own.split(['_', '-'])).filter(|word| !LAYERS.contains(word))
}

/// Returns how long after the source's loads the other table's come at most, if they follow them at all.
fn usual_lag(source: &Report, effect: &Report, until: i64) -> Option<f64> {
    let times = Vec::from_iter(source.activity.iter().map(|load| load.time as f64));
    let lag = |time: f64| Some(time - times[times.partition_point(|other| *other <= time).checked_sub(1)?]);
    let earlier = effect.activity.iter().rev().filter(|load| load.time <= until).take(LOADS);
    let lags = Vec::from_iter(earlier.filter_map(|load| lag(load.time as f64)));
    let period = median(times.windows(2).map(|pair| pair[1] - pair[0]));
    let [shortest, longest] = [0.1, 0.9].map(|share| quantile(lags.iter().copied(), share));
    // Two jobs that merely start together take turns at being first, so some of their lags are a whole period.
    let follows = lags.len() >= LEAST_LOADS && longest - shortest < period / 4.0 && longest < period * 0.75;
    follows.then_some(2.0 * longest - shortest / 2.0)
}
