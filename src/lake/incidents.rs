//! Draws a lakehouse's Anomalies tab: the lanes, and a card for each incident.

use deltaglass_anomalies::Incident;
use egui::{Ui, vec2};

use super::findings::Findings;
use super::folder::FolderTree;
use super::lanes;
use crate::anomalies::card::Card;
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{Face, List, colors, ink, on_the_left, padded, row_from_right};

/// Cards shrink to the lower height so that as many as possible show without scrolling.
const CARD_HEIGHTS: [f32; 2] = [54.0, 104.0];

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
        ui.add_space(2.0);
        let for_cards = (cards as f32 * CARD_HEIGHTS[0]).min(ui.available_height() * 0.68);
        lanes::show(ui, lake, &findings, ui.available_height() - for_cards - 16.0, scene);

        let height = ((ui.available_height() - 4.0) / cards as f32).clamp(CARD_HEIGHTS[0], CARD_HEIGHTS[1]).floor();
        let mut pointed = None;
        List::new("incidents", cards, height).show(ui, ui.available_height(), |ui, at, rect| {
            let rect = rect.shrink2(vec2(0.0, height * 0.045));
            let is_pointed = ui.rect_contains_pointer(rect);
            pointed = pointed.or(is_pointed.then_some(at));
            card(lake, &findings, &findings.incidents[at]).show(ui, rect, is_pointed, scene);
        });
        if std::mem::replace(&mut lake.pointed, pointed) != pointed {
            ui.ctx().request_repaint();
        }
    });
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
