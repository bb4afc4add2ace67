//! Draws the middle of a lesson: a sentence, the picture, the versions, the race and the console.

use deltaglass_core::words;
use deltaglass_table::CommitIndex;
use egui::{Align, Frame, Panel, Rect, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use super::draw::{action_button, continue_button};
use super::{LessonAction, OpenLesson, console, presenting, race};
use crate::anatomy::Clicked;
use crate::app::Command;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{Face, chip, colors, empty, headline, ink, link, loaded, on_the_left, row_from_right};

pub fn show(ui: &mut Ui, open: &mut OpenLesson, is_presenting: bool, jobs: &Jobs, scene: &mut Scene) {
    ui.take_available_space();
    let load = open.anatomy(jobs);
    let sentence = load.as_ref().and_then(|load| load.latest()).map_or("", |anatomy| &anatomy.headline);
    if is_presenting {
        presenting::sentence(ui, open, sentence, scene);
    } else {
        headline(ui, sentence);
    }
    ui.add_space(if ui.available_height() > 560.0 { 10.0 } else { 0.0 });
    let strip = |name| Panel::bottom(name).resizable(false).show_separator_line(false).frame(Frame::new());
    let room = ui.available_height();
    strip("console").show(ui, |ui| console::show(ui, open, is_presenting, room, scene));
    if race::is_shown(open) {
        strip("race").show(ui, |ui| race::show(ui, open, scene));
    }
    strip("versions").exact_size(40.0).show(ui, |ui| {
        ui.add_space(3.0);
        row_from_right(ui, |ui| controls(ui, open, is_presenting, scene));
    });
    let Some(load) = load else {
        if open.played.is_some() {
            empty(
                ui,
                "The sandbox has no table.",
                "Make one in the console: CREATE TABLE people (name STRING) USING delta",
            );
        }
        return;
    };
    let files_read = open.last_reply().filter(|_| !open.has_wandered).and_then(|reply| reply.files_read.clone());
    loaded(ui, scene, &load, |ui, scene, anatomy| {
        if let Some(Clicked::Log(card)) = open.picture.show(ui, anatomy, files_read.as_deref())
            && let Some(named) = open.shown_table()
        {
            let path = format!("{}/_delta_log/{}", named.name.replace('.', "/"), card.name);
            scene.run(Command::Lesson(LessonAction::Enter(format!("cat {}", words::shell_quoted(&path)))));
        }
    });
}

/// Adds from the right.
fn controls(ui: &mut Ui, open: &mut OpenLesson, is_presenting: bool, scene: &mut Scene) {
    if is_presenting {
        if open.awaits_next() {
            continue_button(ui, "Next", scene);
        }
        if ui.button("Leave").on_hover_text("Stop presenting (F9)").clicked() {
            scene.run(Command::Present);
        }
        action_button(ui, "Lessons", LessonAction::Choose(None), scene);
    } else if open.shown_table().is_some()
        && link(ui, "Explore").on_hover_text("Open this table in all the views").clicked()
    {
        scene.run(Command::Lesson(LessonAction::Explore));
    }
    let shows_race = race::is_shown(open);
    if chip(ui, "Race", shows_race).on_hover_text("Step two writers and a vacuum by hand").clicked() {
        open.lanes.is_wanted = Some(!shows_race);
    }
    let names: Vec<String> =
        open.played.iter().flat_map(|own| &own.tables).map(|(named, _)| named.name.clone()).collect();
    on_the_left(ui, |ui| {
        if names.len() > 1 {
            egui::ComboBox::from_id_salt("table").selected_text(words::printable(&names[open.table])).show_ui(
                ui,
                |ui| {
                    for (at, name) in names.iter().enumerate() {
                        if ui.selectable_label(at == open.table, words::printable(name)).clicked() {
                            open.show_table(at);
                        }
                    }
                },
            );
        }
        versions(ui, open);
    });
}

/// A line with a dot for each version, along which the learner drags.
fn versions(ui: &mut Ui, open: &mut OpenLesson) {
    let Some(table) = open.shown_table().map(|named| named.table.clone()) else { return };
    let palette = colors(ui);
    let steps = table.last_index().position();
    let width = (steps as f32 * 64.0 + 36.0).min(ui.available_width() - 8.0).max(36.0);
    let (rect, response) = ui.allocate_exact_size(vec2(width, 30.0), Sense::CLICK | Sense::DRAG);
    let name = format!("Version {} of {}", table.version(open.commit_index), table.latest_version());
    response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, &name));
    let track = rect.shrink2(vec2(18.0, 0.0));
    let spacing = track.width() / steps.max(1) as f32;
    if let Some(pointer) = response.interact_pointer_pos() {
        open.select(CommitIndex::at(((pointer.x - track.left()) / spacing.max(0.01)).round().max(0.0) as usize));
    }
    let y = rect.top() + 8.0;
    ui.painter().hline(track.x_range(), y, Stroke::new(2.0, palette.bar));
    for commit_index in table.commit_indexes() {
        let centre = pos2(track.left() + spacing * commit_index.position() as f32, y);
        let is_chosen = commit_index == open.commit_index;
        let (radius, color) = if is_chosen { (7.0, palette.link) } else { (4.5, palette.bar) };
        ui.painter().circle_filled(centre, radius, color);
        if is_chosen || spacing >= 26.0 {
            let label = Rect::from_center_size(centre + vec2(0.0, 16.0), vec2(40.0, 14.0));
            let color = if is_chosen { palette.text } else { palette.dim };
            ink(&format!("v{}", table.version(commit_index)), Face::Tiny, color).paint(
                ui.painter(),
                label,
                Align::Center,
            );
        }
    }
    let advice = ink("Drag, or press ← and →, to replay the log.", Face::Small, palette.dim);
    if steps > 0 && advice.clone().width(ui) + 16.0 < ui.available_width() {
        advice.word(ui);
    }
}
