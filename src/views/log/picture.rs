//! The Log view's picture: the anatomy of the selected version, and a replay of the log files that build it.

use deltaglass_query::analysis::anatomy::LogFileKind;
use deltaglass_table::CommitIndex;
use deltaglass_table::log::segment::LogSegment;
use egui::Ui;

use super::{LogPage, LogSource, LogView, Replay};
use crate::anatomy::Clicked;
use crate::app::{Command, Selection};
use crate::session::Cursor;
use crate::shell::Scene;
use crate::widgets::{body, loaded};

const SECONDS_PER_COMMIT: f64 = 1.2;

pub fn replay_button(ui: &mut Ui, view: &mut LogView, cursor: &Cursor) {
    if !ui.button(if view.replay.is_some() { "Stop" } else { "Replay" }).clicked() || view.replay.take().is_some() {
        return;
    }
    let checkpoint = LogSegment::of(&cursor.table.index, cursor.commit_index).checkpoint;
    let commit_index = checkpoint.map_or(CommitIndex::FIRST, |checkpoint| checkpoint.commit_index);
    view.replay = Some(Replay { commit_index, since: ui.input(|input| input.time) });
}

pub fn show(ui: &mut Ui, view: &mut LogView, cursor: &Cursor, scene: &mut Scene) {
    if let Some(Replay { commit_index, since }) = view.replay {
        let now = ui.input(|input| input.time);
        if now >= since + SECONDS_PER_COMMIT {
            view.replay = Some(Replay { commit_index: commit_index.next(), since: now });
        }
        view.replay.take_if(|replay| replay.commit_index >= cursor.commit_index);
        ui.ctx().request_repaint_after_secs((since + SECONDS_PER_COMMIT - now).max(0.0) as f32);
    }
    let load = view.anatomy(cursor);
    loaded(ui, scene, &load, |ui, scene, anatomy| {
        body(ui, &anatomy.headline);
        ui.add_space(2.0);
        match view.picture.show(ui, anatomy, None) {
            Some(Clicked::Log(card)) if card.kind != LogFileKind::Lost || card.commit_index.is_some() => {
                view.file = card.commit_index.map(|commit_index| LogSource { path: card.path.clone(), commit_index });
                view.page = LogPage::Actions;
            }
            Some(Clicked::File(card)) => scene.commands.extend(card.id.map(|id| Command::Inspect(Selection::File(id)))),
            _ => {}
        }
    });
}
