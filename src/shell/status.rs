//! The status line: where the table is, whether it is watched, and what the selected version holds.

use std::time::Duration;

use deltaglass_core::words::{self, count};
use deltaglass_table::bucket::Bucket;
use deltaglass_table::table::availability::VersionState;
use egui::{Color32, Frame, Panel, Rect, Stroke, StrokeKind, Ui, vec2};

use super::Scene;
use super::side_panels::{Side, within};
use crate::app::{App, Command};
use crate::lake::Lake;
use crate::session::Session;
use crate::widgets::{Face, colors, hotspot, ink, on_the_left, on_the_right};

/// A narrower line leaves out the hints on keys.
const ROOMY: f32 = 1200.0;
/// No letter of an address is much wider than this on average.
const LETTER_WIDTH: f32 = 6.6;

/// The line is drawn last, so that it can tell who has the keyboard, and so that Tab comes to it last.
pub fn reserve(ui: &mut Ui) -> Rect {
    let panel = Panel::bottom("status").exact_size(26.0).frame(Frame::new().fill(colors(ui).panel));
    panel.show(ui, |ui| ui.take_available_space()).response.rect.shrink2(vec2(12.0, 0.0))
}

pub fn show(ui: &mut Ui, place: Rect, app: &App, scene: &mut Scene) {
    let palette = colors(ui);
    let session = app.session.as_ref().filter(|session| !session.is_preview());
    within(ui, "status line", place, |ui| {
        on_the_right(ui, |ui| {
            if session.is_some() {
                fold_button(ui, Side::Right, app.settings.inspector_folded, scene);
            }
            let zone =
                ink(&format!("Times in {}", scene.clock.name().replace("Local", "local")), Face::Small, palette.dim);
            let zone = egui::Button::new(egui::WidgetText::from(zone)).frame(false).small();
            if ui.add(zone).on_hover_text("Switch commit times between UTC and local time").clicked() {
                scene.run(Command::ToggleLocalTime);
            }
            if let Some(bucket) = app.bucket() {
                traffic(ui, &bucket, app.is_in_catalog(), scene);
            }
            let key = ui.ctx().format_modifiers(egui::Modifiers::COMMAND);
            let key_hints = match session {
                Some(_) if place.width() < ROOMY => String::new(),
                Some(_) if scene.grid_has_keys => "Arrows move in the grid · Escape leaves it  ·".into(),
                Some(_) => format!("← → step · {key}+K commands  ·"),
                None => format!("{key}+K commands  ·"),
            };
            ink(&key_hints, Face::Small, palette.dim).word(ui);
            if let Some(session) = session {
                on_the_left(ui, |ui| {
                    fold_button(ui, Side::Left, app.settings.history_folded, scene);
                    watching(ui, session);
                    let position = ink(&position(session), Face::Small, palette.dim);
                    address(ui, session, ui.available_width() - position.clone().width(ui) - 24.0, scene);
                    position.line(ui);
                });
            } else if let (Some(Lake::Folder(tree)), None) = (&app.lake, &app.current) {
                let watching = tree.watch.status(scene.clock);
                on_the_left(ui, |ui| {
                    ink("● ", Face::Tiny, palette.added).and(&watching, Face::Small, palette.dim).line(ui)
                });
            }
        });
    });
}

fn watching(ui: &mut Ui, session: &Session) {
    let palette = colors(ui);
    let (color, state, hint) = match &session.follow_error {
        Some(error) => (palette.removed, "Out of reach", words::sentence(&error.to_string())),
        None => (palette.added, "Watching", "New commits appear as they are made.".into()),
    };
    ink("● ", Face::Tiny, color).and(state, Face::Small, palette.dim).word(ui).on_hover_text(hint);
}

/// An address that is too long loses its middle, since its start names the bucket and its end the table.
fn address(ui: &mut Ui, session: &Session, room: f32, scene: &mut Scene) {
    let address = session.cursor.table.address();
    let whole = address.to_string();
    let letters: Vec<char> = whole.chars().collect();
    let half = ((room / LETTER_WIDTH / 2.0) as usize).max(8);
    let shown = if letters.len() > 2 * half {
        format!("{}…{}", String::from_iter(&letters[..half]), String::from_iter(&letters[letters.len() - half..]))
    } else {
        whole.clone()
    };
    let button = egui::Button::new(egui::WidgetText::from(ink(&shown, Face::Small, colors(ui).text)));
    let hint = format!("{}\nClick for the tables in its folder.", words::printable(&whole));
    if ui.add(button.frame(false).small()).on_hover_text(hint).clicked() {
        scene.commands.extend(address.parent().map(|folder| Command::Open(folder.to_string())));
    }
    ui.add_space(4.0);
}

/// Draws an icon of a window, with one side filled in while that panel shows.
fn fold_button(ui: &mut Ui, side: Side, is_folded: bool, scene: &mut Scene) {
    let (_, rect) = ui.allocate_space(vec2(24.0, 22.0));
    let (name, key, command) = match side {
        Side::Left => ("history", "B", Command::ToggleHistory),
        Side::Right => ("inspector", "I", Command::ToggleInspector),
    };
    let label = format!("{} the {name}", if is_folded { "Unfold" } else { "Fold away" });
    let response = hotspot(ui, name, rect, &label, false);
    let color = if response.hovered() || is_folded { colors(ui).link } else { colors(ui).dim };
    let window = Rect::from_center_size(rect.center(), vec2(16.0, 12.0));
    let (left, right) = window.split_left_right_at_fraction(if side == Side::Left { 0.38 } else { 0.62 });
    let fill = if is_folded { Color32::TRANSPARENT } else { color };
    let panel = if side == Side::Left { left } else { right };
    ui.painter().rect(panel, 2, fill, Stroke::new(1.0, color), StrokeKind::Inside);
    ui.painter().rect_stroke(window, 2, Stroke::new(1.0, color), StrokeKind::Inside);
    let control = ui.ctx().format_modifiers(egui::Modifiers::COMMAND);
    if response.on_hover_text(format!("{label} ({control}+{key})")).clicked() {
        scene.run(command);
    }
}

fn traffic(ui: &mut Ui, bucket: &Bucket, is_of_catalog: bool, scene: &mut Scene) {
    // Requests go on while nothing else changes.
    ui.ctx().request_repaint_after(Duration::from_secs(1));
    let traffic = &bucket.traffic;
    let text = format!("{} · {}  ·", count(traffic.requests(), "request"), words::bytes(traffic.bytes()));
    let button = egui::Button::new(egui::WidgetText::from(ink(&text, Face::Small, colors(ui).text)));
    let since = if is_of_catalog { "the table was opened" } else { "deltaglass started" };
    let hint = format!("To and from {} since {since}. Click to see the connection.", bucket.url);
    if ui.add(button.frame(false).small()).on_hover_text(hint).clicked() {
        scene.run(if is_of_catalog { Command::AskForCatalog } else { Command::Connect(Some(bucket.url.to_string())) });
    }
}

fn position(session: &Session) -> String {
    let cursor = &session.cursor;
    let commit = cursor.table.commit(cursor.commit_index);
    let rows = commit.totals.rows().map_or("rows not counted in the log".into(), |rows| count(rows, "row"));
    let content = match cursor.state(cursor.commit_index) {
        VersionState::LogOnly => "cannot be rebuilt".into(),
        VersionState::DataMissing => format!("{rows} · {}, some missing", count(commit.totals.files, "file")),
        VersionState::Readable => format!("{rows} · {}", count(commit.totals.files, "file")),
    };
    let place = match cursor.table.latest_version() - commit.version {
        0 => "the latest".into(),
        behind => format!("{} behind the latest", count(behind, "version")),
    };
    format!("v{} · {content} · {place}", commit.version)
}
