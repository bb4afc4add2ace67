//! Makes one anomaly of the many signs that one fault leaves.

use deltaglass_core::words;
use deltaglass_query::usual::SETTLES_AFTER;
use itertools::Itertools;

use crate::{Anomaly, Kind, Unit};

/// Of two signs of one kind in one commit, the earlier in `signs` gives the words, unless only the later is strong.
pub fn join(mut signs: Vec<Anomaly>) -> Vec<Anomaly> {
    signs.sort_by_key(|sign| (sign.version(), sign.kind, !sign.is_strong));
    let mut anomalies: Vec<Joined> = Vec::new();
    for sign in signs {
        match anomalies.iter_mut().rev().find(|joined| explains(&joined.anomaly, &sign)) {
            Some(joined) => joined.absorb(sign),
            None => anomalies.push(Joined { own_columns: sign.columns.len(), anomaly: sign }),
        }
    }
    anomalies.into_iter().map(Joined::finish).collect()
}

fn explains(anomaly: &Anomaly, sign: &Anomaly) -> bool {
    let Ok(place) = anomaly.versions.binary_search(&sign.version()) else { return false };
    let shares_column = sign.columns.iter().any(|column| anomaly.columns.contains(column));
    match (anomaly.kind, sign.kind) {
        (Kind::Late, _) | (_, Kind::Late) => false,
        (own, other) if own == other && place == 0 => true,
        // A fault that has become the usual level must not hide the next one.
        _ if place >= SETTLES_AFTER => shares_column && !sign.is_strong,
        (Kind::Repeated, Kind::Repeated) | (Kind::Emptied | Kind::Repeated, Kind::Volume) => true,
        (Kind::Emptied | Kind::Repeated | Kind::Volume, Kind::Values) => !sign.is_strong,
        (Kind::Schema | Kind::Values, Kind::Values) => shares_column,
        (Kind::Nulls, Kind::Values) => !sign.is_strong || shares_column && place == 0,
        _ => false,
    }
}

struct Joined {
    anomaly: Anomaly,
    /// The number of columns that the headline is about.
    own_columns: usize,
}

impl Joined {
    fn absorb(&mut self, sign: Anomaly) {
        let anomaly = &mut self.anomaly;
        if sign.version() != anomaly.version() {
            return;
        }
        if sign.kind == anomaly.kind {
            anomaly.versions = anomaly.versions.iter().merge(&sign.versions).dedup().copied().collect();
            anomaly.is_ongoing |= sign.is_ongoing;
        }
        if anomaly.kind == Kind::Volume
            && anomaly.group.is_none()
            && let Some(group) = &sign.group
        {
            anomaly.add_detail(&format!("Rows with {group} are missing."));
            anomaly.group = sign.group;
        }
        // A short load ends early, and a repeat shows in every column. Neither says anything about those columns.
        if anomaly.kind != Kind::Repeated && (sign.kind == anomaly.kind || sign.chart.unit != Unit::Duration) {
            anomaly.columns = anomaly.columns.iter().chain(&sign.columns).unique().cloned().collect();
        }
    }

    fn finish(self) -> Anomaly {
        let Self { mut anomaly, own_columns } = self;
        let others = &anomaly.columns[own_columns..];
        if !others.is_empty() && matches!(anomaly.kind, Kind::Nulls | Kind::Values) {
            anomaly.add_detail(&format!("It also shows in {}.", words::list(others)));
        }
        anomaly
    }
}
