//! The selected commit: who made it, what it did, and what looks wrong with it.

use deltaglass_core::words;
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_table::Settings;
use deltaglass_table::log::ActionSummary;
use deltaglass_table::table::availability::VersionState;
use egui::Ui;

use super::{around, commit_fields};
use crate::app::Command;
use crate::lake::Lake;
use crate::operations::Operation;
use crate::session::{Cursor, Session};
use crate::shell::Scene;
use crate::views::View;
use crate::views::changes::ChangesView;
use crate::views::changes::draw::net_sum;
use crate::widgets::facts::fact_with;
use crate::widgets::{Face, callout, card, colors, fold, guarded_button, ink, link, loaded, section, version_link};

const MAX_SUMS: usize = 3;

pub fn show(ui: &mut Ui, session: &mut Session, lake: Option<&Lake>, settings: &Settings, scene: &mut Scene) {
    let cursor = &session.cursor;
    let palette = colors(ui);
    let table = &cursor.table;
    let commit = table.commit(cursor.commit_index);
    ink(&format!("v{} ", commit.version), Face::Headline, palette.link)
        .and(&commit_summary::title(commit), Face::Headline, palette.text)
        .line(ui);
    let estimated = if commit.recorded_time().is_none() { ", estimated from the file's time" } else { "" };
    ink(&(scene.clock.full(commit.time) + estimated), Face::Body, palette.dim).wrap(ui);
    commit_fields::leading(ui, commit);
    ui.push_id("effect", |ui| effect(ui, cursor, scene));
    if let Some(target) = commit_summary::restore_target(table, cursor.commit_index) {
        fact_with(ui, "Goes back to", |ui| version_link(ui, table, target, "", scene));
    }
    if let Some(target) = commit_summary::revert_target(table, cursor.commit_index) {
        fact_with(ui, "Takes back", |ui| version_link(ui, table, target, "", scene));
    }
    around::own_anomalies(ui, session, scene);
    around::likely_cause(ui, cursor, lake, scene);
    if session.view == View::Trace {
        section(ui, "What it changed");
        ui.push_id("changed", |ui| what_changed(ui, &mut session.views.changes, cursor, settings, scene));
    }
    warnings(ui, cursor);
    stream_remark(ui, cursor, scene);
    let label = if cursor.pinned_base.is_some() { "Revert these…" } else { "Revert this commit…" };
    if guarded_button(ui, label, scene.revert_refusal.as_deref()) {
        scene.run(Command::Maintain(Operation::Revert));
    }
    around::other_anomalies(ui, session, scene);
    ui.add_space(4.0);
    around::other_tables(ui, cursor, lake, &mut session.inspector.shows_other_tables, scene);
    if fold(ui, "Metrics and other fields", &mut session.inspector.shows_fields) {
        let verdict = StreamOutcome::of(table, cursor.commit_index);
        if !(scene.minds_streams && verdict.breaks()) {
            ink(verdict.sentence(), Face::Small, palette.dim).wrap(ui);
        }
        commit_fields::all(ui, commit, table, scene);
    }
}

/// Links to the rows and to the files that the commit changed.
fn effect(ui: &mut Ui, cursor: &Cursor, scene: &mut Scene) {
    let Some(did) = cursor.table.commit(cursor.commit_index).effect.filter(|did| did.adds + did.removes > 0) else {
        return;
    };
    // An update leaves the count as it was, which would read as if nothing had happened.
    let rows = commit_summary::effect(&cursor.table, cursor.commit_index);
    let rows = if rows.is_empty() || rows.starts_with('±') { "see what changed".into() } else { rows };
    for (name, text, shows_files) in [("Rows", rows, false), ("Files", files(did), true)] {
        fact_with(ui, name, |ui| {
            if link(ui, &text).clicked() {
                scene.run(Command::CompareWith(None));
                scene.run(Command::ShowDiff { shows_files });
            }
        });
    }
}

/// Returns a text such as `3 added and 2 removed`.
fn files(did: ActionSummary) -> String {
    let parts = [(did.adds, "added"), (did.removes, "removed")].into_iter().filter(|(files, _)| *files > 0);
    words::list(parts.map(|(files, verb)| format!("{} {verb}", words::number(files))))
}

/// Says that the commit stops a stream, where a stream is known or the user has asked about them.
pub fn stream_remark(ui: &mut Ui, cursor: &Cursor, scene: &Scene) {
    let verdict = scene.minds_streams.then(|| StreamOutcome::of(&cursor.table, cursor.commit_index));
    if let Some(verdict) = verdict.filter(|verdict| verdict.breaks()) {
        ink(verdict.sentence(), Face::Small, colors(ui).warning).wrap(ui);
    }
}

fn warnings(ui: &mut Ui, cursor: &Cursor) {
    let palette = colors(ui);
    match (&cursor.table.commit(cursor.commit_index).definition, cursor.state(cursor.commit_index)) {
        (Err(cause), _) => callout(ui, palette.warning, &format!("This version cannot be rebuilt: {cause}")),
        (_, VersionState::DataMissing) => {
            let text = "Some of this version's data files are gone. Its file list is known, but not its rows.";
            callout(ui, palette.warning, text)
        }
        _ => {}
    }
}

fn what_changed(ui: &mut Ui, view: &mut ChangesView, cursor: &Cursor, settings: &Settings, scene: &mut Scene) {
    let palette = colors(ui);
    let load = view.load_unfiltered(cursor, settings);
    card(ui, palette.line, |ui| {
        loaded(ui, scene, &load, |ui, scene, diff| {
            ink(&diff.changes.headline(), Face::Bold, palette.text).wrap(ui);
            for sum in view.net(cursor, diff).iter().flat_map(|sums| sums.iter().take(MAX_SUMS)) {
                net_sum(sum, &diff.changes, palette).and(" in all", Face::Body, palette.dim).wrap(ui);
            }
            if diff.changes.total() > 0 && link(ui, "See them in Changes").clicked() {
                scene.run(Command::ShowChanges(cursor.commit_index, String::new()));
                scene.run(Command::CompareWith(cursor.pinned_base));
            }
        });
    });
}
