//! A table that was emptied, overwritten or cut down, and a job that changed its mode. These need no history.

use deltaglass_core::model::time::HOUR;
use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::job::Method;
use deltaglass_query::usual::MIN_HISTORY;
use deltaglass_table::Totals;

use crate::load::Load;
use crate::{Anomaly, Bar, Chart, Kind, Unit};

/// Losing less of a table, or fewer rows, is ordinary.
const LEAST_SHARE: f64 = 0.1;
const LEAST_ROWS: f64 = 10.0;
/// A loss is a habit if it has happened this often, and in at least this share of the loads.
const HABIT: usize = 3;
const HABIT_SHARE: f64 = 0.125;
/// A job that expires old rows takes less than this share each time, and may run seldom.
const EXPIRY_SHARE: f64 = 0.35;

pub fn find(loads: &[Load]) -> Vec<Anomaly> {
    let overwrites = loads.iter().filter(|load| load.job.method == Method::Overwrite).count();
    let losses = Vec::from_iter(loads.iter().filter(|load| lost_share(load) > 0.0));
    let is_habit = |times: usize| times >= HABIT && times as f64 >= HABIT_SHARE * loads.len() as f64;
    let mut found = Vec::new();
    for (at, load) in loads.iter().enumerate() {
        found.extend(appended_instead(loads, at));
        let share = lost_share(load);
        let is_few = share < LEAST_SHARE || load.lost_rows().is_some_and(|rows| rows < LEAST_ROWS) && share < 1.0;
        if is_few || load.job.method == Method::Undo || is_refilled(loads, at) {
            continue;
        }
        let is_like = |other: &&&Load| other.job == load.job && lost_share(other) >= share.floor().max(share / 3.0);
        let alike = losses.iter().filter(is_like).count();
        let anomaly = match load.job.method {
            _ if is_habit(alike) => None,
            _ if share == 1.0 => Some(emptied(load)),
            Method::Overwrite if is_habit(overwrites) => None,
            Method::Overwrite => overwritten(loads, at),
            _ if alike >= HABIT && share < EXPIRY_SHARE => None,
            _ => cut_down(load, share),
        };
        found.extend(anomaly.map(|anomaly| Anomaly { chart: chart(loads, at), ..anomaly }));
    }
    found
}

/// Goes by bytes where the log does not count the rows.
fn lost_share(load: &Load) -> f64 {
    let share = match load.before.rows().zip(load.after.rows()) {
        Some((before, after)) => 1.0 - after as f64 / before as f64,
        None => 1.0 - load.after.bytes() as f64 / load.before.bytes() as f64,
    };
    share.max(0.0)
}

/// Whether the same writer put as many rows back at once, which is an overwrite in two steps.
fn is_refilled(loads: &[Load], at: usize) -> bool {
    let (load, Some(next)) = (&loads[at], loads.get(at + 1)) else { return false };
    let is_as_large = next.after.rows().zip(load.before.rows()).is_some_and(|(after, before)| after >= before / 5 * 4);
    let is_reload = next.job.writer == load.job.writer && next.job.method == Method::Append;
    load.job.method == Method::Delete && is_reload && is_as_large && next.time - load.time < HOUR as f64
}

fn all_rows(totals: Totals) -> String {
    match totals.rows() {
        Some(1) => "the only row".into(),
        Some(rows) => format!("all {}", count(rows, "row")),
        None => format!("all {} of rows", words::bytes(totals.bytes())),
    }
}

fn subject(load: &Load) -> &'static str {
    match load.job.method {
        Method::Overwrite => "An overwrite",
        Method::Merge => "A merge",
        Method::Delete => "A delete",
        _ => "A commit",
    }
}

fn emptied(load: &Load) -> Anomaly {
    let headline = format!("{} removed {}, and left the table empty.", subject(load), all_rows(load.before));
    Anomaly::new(Kind::Emptied, vec![load.version], headline)
}

fn overwritten(loads: &[Load], at: usize) -> Option<Anomaly> {
    let load = &loads[at];
    let earlier = || loads[..at].iter().filter(|earlier| earlier.job.method != Method::Overwrite);
    earlier().nth(1)?;
    let removed = match load.lost_rows().zip(load.rows()) {
        Some((lost, written)) if load.after.files > load.added.files => count((lost + written) as u64, "row"),
        _ => all_rows(load.before),
    };
    let does_append =
        earlier().any(|earlier| earlier.job.writer == load.job.writer && earlier.job.method == Method::Append);
    let habit = if does_append { " This job otherwise appends." } else { "" };
    let mut anomaly =
        Anomaly::new(Kind::Emptied, vec![load.version], format!("An overwrite removed {removed}.{habit}"));
    if let Some(rows) = load.rows() {
        anomaly.detail = format!("It wrote {} in their place.", words::number(rows as u64));
    }
    Some(anomaly)
}

fn cut_down(load: &Load, share: f64) -> Option<Anomaly> {
    let rows = count(load.lost_rows()? as u64, "row");
    let headline = format!("{} removed {rows}, which was {} of the table.", subject(load), words::percent(share));
    Some(Anomaly::new(Kind::Volume, vec![load.version], headline))
}

fn appended_instead(loads: &[Load], at: usize) -> Option<Anomaly> {
    let load = Some(&loads[at]).filter(|load| load.job.method == Method::Append && load.before.files > 0)?;
    let earlier = &loads[at.checked_sub(MIN_HISTORY)?..at];
    if !earlier.iter().all(|earlier| earlier.job.writer == load.job.writer && earlier.job.method == Method::Overwrite) {
        return None;
    }
    let headline = "The old rows were kept beside the new. This job otherwise overwrites.".into();
    Some(Anomaly { chart: chart(loads, at), ..Anomaly::new(Kind::Volume, vec![load.version], headline) })
}

fn chart(loads: &[Load], odd: usize) -> Chart {
    if loads[odd].before.rows().is_none() {
        return Chart::default();
    }
    let rows = |at: usize| loads[at].after.rows().unwrap_or(0) as f64;
    let bar = |at: usize| Bar { version: loads[at].version, value: rows(at), is_odd: at == odd };
    Chart::around("Rows in the table", Unit::Count, odd, loads.len(), bar)
}
