//! Draws a lakehouse's Anomalies tab: the lanes, and a card for each incident.

use deltaglass_anomalies::Incident;
use egui::{ScrollArea, Ui};

use super::draw::health;
use super::findings::Findings;
use super::folder::FolderTree;
use super::lanes;
use crate::anomalies::card::Card;
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{self, Face, colors, dim, ink, link, on_the_left, padded, row_from_right};

/// A card on two lines takes this much, and the lanes make room for as many as they can.
const CARD_HEIGHT: f32 = 66.0;
/// The cards are listed so many at a time.
const PAGE: usize = 20;
const MAX_BROKEN: usize = 2;

pub fn show(ui: &mut Ui, lake: &mut FolderTree, scene: &mut Scene) {
    let findings = lake.findings().clone();
    let cards = findings.incidents.len();
    padded(ui, |ui| {
        if let Some(unread) =
            findings.unread().sentence().filter(|_| lake.watch.has_finished_a_round() && !lake.reads_all_rows)
        {
            row_from_right(ui, |ui| {
                if ui.button("Read the rows").clicked() {
                    scene.run(Command::ReadAllRows);
                }
                on_the_left(ui, |ui| ink(&unread, Face::Body, colors(ui).dim).line(ui));
            });
        }
        ui.push_id("broken", |ui| broken_tables(ui, lake, scene));
        ui.add_space(2.0);
        let for_cards = (cards as f32 * CARD_HEIGHT).min(ui.available_height() * 0.7);
        lanes::show(ui, lake, &findings, ui.available_height() - for_cards - 16.0, scene);

        let mut pointed = None;
        let listed = (lake.further_pages + 1) * PAGE;
        ui.spacing_mut().scroll.dormant_handle_opacity = 0.7;
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for (at, incident) in findings.incidents.iter().enumerate().take(listed) {
                let card = card(lake, &findings, incident);
                if ui.push_id(at, |ui| card.show(ui, lake.pointed == Some(at), scene)).inner {
                    pointed = Some(at);
                }
            }
            if cards > listed && link(ui, &format!("Show more of the {} older ones", cards - listed)).clicked() {
                lake.further_pages += 1;
            }
        });
        if std::mem::replace(&mut lake.pointed, pointed) != pointed {
            ui.ctx().request_repaint();
        }
    });
}

/// A table that cannot be read comes before any that only looks odd.
fn broken_tables(ui: &mut Ui, lake: &FolderTree, scene: &mut Scene) {
    let palette = colors(ui);
    let broken = Vec::from_iter((0..lake.found.tables.len()).filter(|&table| lake.is_broken(table)));
    for &table in broken.iter().take(MAX_BROKEN) {
        let listed = &lake.found.tables[table];
        widgets::card(ui, palette.removed.gamma_multiply(0.7), |ui| {
            row_from_right(ui, |ui| {
                if ui.button("Open").accessible_name(format!("Open the broken {}", listed.name)).clicked() {
                    scene.run(Command::Open(listed.root.to_string()));
                }
                let name = ink(&format!("{} is broken.   ", listed.name), Face::Bold, palette.text);
                let text = name.and(&health(lake, table, palette).0, Face::Body, palette.text);
                on_the_left(ui, |ui| text.wrap(ui));
            });
        });
    }
    if broken.len() > MAX_BROKEN {
        dim(ui, &format!("The Tables tab lists {} more that are broken.", broken.len() - MAX_BROKEN));
    }
}

fn card<'a>(lake: &'a FolderTree, findings: &Findings, incident: &'a Incident) -> Card<'a> {
    let cause = incident.cause();
    let listed = &lake.found.tables[cause.table];
    let dismissals = incident
        .members
        .iter()
        .filter_map(|member| Some(findings.tables[member.table].report()?.dismissal(&member.anomaly)));
    Card {
        table: &listed.root,
        name: &listed.name,
        anomaly: &cause.anomaly,
        spread: incident.spread(|table| &lake.found.tables[table].name),
        dismissals: dismissals.collect(),
    }
}
