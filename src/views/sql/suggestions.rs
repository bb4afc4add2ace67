//! The list of what could be typed. egui's own `CompletionPopup` hangs under the whole field, far from the caret.

use egui::{Align, Area, Frame, Id, Order, Pos2, Rect, Ui, vec2};

use super::completion::{Completion, Suggestion, SuggestionKind};
use crate::widgets::{Face, List, cells, colors, ink, list_row, tint};

const WIDTH: f32 = 360.0;
const ROW: f32 = 24.0;
const SHOWN: usize = 8;
const BADGE: f32 = 28.0;

pub struct Outcome {
    pub clicked: Option<usize>,
    pub has_pointer: bool,
}

/// The labels line up with `word`, the lower left corner of what is being typed.
pub fn show(ui: &Ui, id: Id, word: Pos2, completion: &Completion, chosen: usize) -> Outcome {
    let suggestions = &completion.suggestions;
    let mut clicked = None;
    let area = Area::new(id).order(Order::Foreground).fade_in(false).fixed_pos(word + vec2(-BADGE - 11.0, 3.0));
    let shown = area.show(ui.ctx(), |ui| {
        Frame::popup(ui.style()).inner_margin(4).show(ui, |ui| {
            ui.set_width(WIDTH);
            let list =
                List { chosen: Some(chosen), follows_field: true, ..List::new("suggestions", suggestions.len(), ROW) };
            list.show(ui, SHOWN as f32 * ROW, |ui, at, rect| {
                let suggestion = &suggestions[at];
                let name = format!("Suggestion {}, {}", suggestion.label, suggestion.note);
                if list_row(ui, at, rect, &name, at == chosen).clicked() {
                    clicked = Some(at);
                }
                paint(ui, rect, suggestion, &completion.typed);
            });
        });
    });
    let pointer = ui.input(|input| input.pointer.interact_pos());
    let is_pressing = ui.input(|input| input.pointer.any_down() || input.pointer.any_released());
    Outcome { clicked, has_pointer: is_pressing && pointer.is_some_and(|at| shown.response.rect.contains(at)) }
}

fn paint(ui: &Ui, rect: Rect, suggestion: &Suggestion, typed: &str) {
    let palette = colors(ui);
    let (letter, color) = match suggestion.kind {
        SuggestionKind::Table => ("T", palette.warning),
        SuggestionKind::Column => ("C", palette.added),
        SuggestionKind::Function => ("ƒ", palette.rearranged),
        SuggestionKind::Keyword => ("K", palette.link),
    };
    let [badge, label, note] = cells(rect, [BADGE, -1.0, 116.0]);
    let badge = Rect::from_center_size(badge.center() + vec2(2.0, 0.0), vec2(16.0, 16.0));
    ui.painter().rect_filled(badge, 4, tint(color));
    ink(letter, Face::Tiny, color).paint(ui.painter(), badge, Align::Center);

    let text = &suggestion.label;
    let start = text.to_ascii_lowercase().find(&typed.to_ascii_lowercase());
    let matched = start.map_or(0..0, |start| start..start + typed.len());
    ink(&text[..matched.start], Face::Code, palette.text)
        .and(&text[matched.clone()], Face::Code, palette.link)
        .and(&text[matched.end..], Face::Code, palette.text)
        .paint(ui.painter(), label, Align::Min);
    ink(&suggestion.note, Face::Small, palette.dim).paint(ui.painter(), note.translate(vec2(-6.0, 0.0)), Align::Max);
}
