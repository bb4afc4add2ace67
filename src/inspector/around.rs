//! What lies around the selected commit: its anomalies, the table's others, and what other tables did then.

use deltaglass_anomalies::{Activity, Incident, Member};
use deltaglass_core::model::time::HOUR;
use deltaglass_core::words::{self, count};
use egui::{Align, Ui, vec2};
use itertools::Itertools;

use crate::anomalies::card::Card;
use crate::anomalies::{looks_wrong, show_commit, show_evidence};
use crate::app::Command;
use crate::lake::Lake;
use crate::session::{Cursor, Session};
use crate::shell::Scene;
use crate::views::health::HealthPage;
use crate::widgets::charts::anomaly_flag;
use crate::widgets::focus::one_stop;
use crate::widgets::{Face, colors, fold, ink, link, list_row, section};

const MAX_CARDS: usize = 2;
const MAX_COMMITS: usize = 5;
const NEARBY: u64 = 3 * HOUR as u64;

pub fn own_anomalies(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let view = &session.anomalies;
    let Some(report) = view.report.as_ref().filter(|_| !session.shows_problems()) else { return };
    for (at, anomaly) in view.at(session.cursor.version()).take(MAX_CARDS).enumerate() {
        ui.push_id(("own", at), |ui| {
            Card::own(&session.cursor.table.address(), report, anomaly).show(ui, false, scene)
        });
    }
}

/// These are shown at a sound commit, so that a table says what is wrong with it as soon as it opens.
pub fn other_anomalies(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let view = &session.anomalies;
    let is_told =
        view.open.is_empty() || session.shows_problems() || view.at(session.cursor.version()).next().is_some();
    let Some(report) = view.report.as_ref().filter(|_| !is_told) else { return };
    section(ui, &format!("{} in this table", looks_wrong(view.open.len())));
    let Some(newest) = view.open.first() else { return };
    ui.push_id("other", |ui| Card::own(&session.cursor.table.address(), report, newest).show(ui, false, scene));
    if view.open.len() > 1 && link(ui, "See them all").clicked() {
        scene.run(Command::ShowHealth(HealthPage::Problems));
    }
}

/// Links to the commit in another table that the lakehouse takes for the cause of this commit's anomaly.
pub fn likely_cause(ui: &mut Ui, cursor: &Cursor, lake: Option<&Lake>, scene: &mut Scene) {
    let Some(Lake::Folder(tree)) = lake else { return };
    let own = tree.position_of(&cursor.table.address());
    let is_own = |member: &Member| Some(member.table) == own && member.anomaly.blames(cursor.version());
    let mut incidents = tree.findings().incidents.iter();
    let Some(cause) = incidents.find(|incident| incident.members[1..].iter().any(is_own)).map(Incident::cause) else {
        return;
    };
    let (listed, version) = (&tree.found.tables[cause.table], cause.anomaly.version());
    if link(ui, &format!("The likely cause is {} v{version}", listed.name)).clicked() {
        scene.run(show_evidence(&listed.root, &cause.anomaly));
    }
}

pub fn other_tables(ui: &mut Ui, cursor: &Cursor, lake: Option<&Lake>, is_unfolded: &mut bool, scene: &mut Scene) {
    let Some(Lake::Folder(tree)) = lake else { return };
    let time = cursor.table.commit(cursor.commit_index).time;
    let own = tree.position_of(&cursor.table.address());
    let findings = tree.findings();
    let nearest = |table: usize| {
        let activity = &findings.tables[table].report()?.activity;
        let after = activity.partition_point(|load| load.time < time);
        let neighbours = &activity[after.saturating_sub(1)..activity.len().min(after + 1)];
        let load = neighbours.iter().min_by_key(|load| load.time.abs_diff(time))?;
        (load.time.abs_diff(time) <= NEARBY && Some(table) != own).then_some((table, load))
    };
    let is_odd =
        |table: usize, load: &Activity| findings.tables[table].open.iter().any(|anomaly| anomaly.blames(load.version));
    let nearby = (0..findings.tables.len()).filter_map(nearest);
    let chosen =
        nearby.k_smallest_by_key(MAX_COMMITS, |(table, load)| (!is_odd(*table, load), load.time.abs_diff(time)));
    let chosen = chosen.sorted_by_key(|(_, load)| load.time).collect_vec();
    if chosen.is_empty() || !fold(ui, "Other tables around then", is_unfolded) {
        return;
    }
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 38.0 * chosen.len() as f32));
    let palette = colors(ui);
    one_stop(ui, "other tables", || {
        for (at, (table, load)) in chosen.into_iter().enumerate() {
            let listed = &tree.found.tables[table];
            let row = egui::Rect::from_min_size(rect.min + vec2(0.0, 38.0 * at as f32), vec2(rect.width(), 38.0));
            let what = description(load, time);
            if list_row(ui, ("other table", table), row, &format!("{} v{}: {what}", listed.name, load.version), false)
                .clicked()
            {
                scene.run(show_commit(&listed.root, load.version));
            }
            let (first, second) = row.shrink2(vec2(0.0, 2.0)).split_top_bottom_at_fraction(0.5);
            let name = ink(&listed.name, Face::Small, palette.text).and(
                &format!(" v{}", load.version),
                Face::Small,
                palette.link,
            );
            name.paint(ui.painter(), first.with_max_x(first.right() - 18.0), Align::Min);
            ink(&what, Face::Small, palette.dim).paint(ui.painter(), second, Align::Min);
            if is_odd(table, load) {
                anomaly_flag(ui.painter(), first.right_center() - vec2(8.0, 0.0), palette);
            }
        }
    });
}

/// Returns a text such as `12 minutes later · 2,206 rows`.
fn description(load: &Activity, time: i64) -> String {
    let when = match load.time.saturating_sub(time) {
        -999..=999 => "at the same time".into(),
        lag @ ..0 => format!("{} earlier", words::span(-lag)),
        lag => format!("{} later", words::span(lag)),
    };
    let rows = load.rows.map(|rows| format!(" · {}", count(rows, "row"))).unwrap_or_default();
    format!("{when}{rows}")
}
