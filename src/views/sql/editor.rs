//! The query editor, with line numbers and completion.

use deltaglass_core::TextPosition;
use egui::text::{CCursor, CCursorRange};
use egui::widgets::text_edit::TextEditOutput;
use egui::{Align2, Event, EventFilter, Frame, Id, Key, Margin, Modifiers, Rect, TextBuffer, TextEdit, Ui, pos2, vec2};

use super::completion::{Completion, complete};
use super::highlight::{self, LINE_HEIGHT};
use super::vocabulary::Vocabulary;
use super::{SqlView, suggestions};
use crate::widgets::{Face, colors};

const GUTTER: i8 = 42;

pub struct Editor<'a> {
    pub vocabulary: &'a Vocabulary,
    pub error_at: Option<TextPosition>,
    /// The fewest lines that the editor shows.
    pub lines: usize,
}

/// The list of suggestions, while it is open.
#[derive(Clone, Copy)]
struct SuggestionList {
    /// The caret's byte offset. The list closes when the caret moves.
    caret: usize,
    chosen: usize,
    was_asked_for: bool,
}

impl Editor<'_> {
    pub fn show(&self, ui: &mut Ui, view: &mut SqlView) {
        let id = ui.make_persistent_id("query");
        let mut offer = ui.data(|data| data.get_temp::<Option<SuggestionList>>(id)).flatten();
        if let Some(open) = offer {
            offer = self.handle_keys(ui, id, open, view);
        }
        let has_focus = ui.memory(|memory| memory.has_focus(id));
        let is_asked_for = has_focus && ui.input_mut(|input| input.consume_key(Modifiers::CTRL, Key::Space));
        let output = self.text_field(ui, id, &mut view.text, offer.is_some());
        self.number_lines(ui, &output);

        let caret = output.state.cursor.char_range().filter(|range| range.is_empty());
        let caret = caret.map(|range| byte_at(&view.text, range.primary));
        let is_typed = output.response.changed() && ui.input(|input| input.events.iter().any(is_typing));
        if is_asked_for || is_typed || (offer.is_some() && output.response.changed()) {
            let was_asked_for = is_asked_for || offer.is_some_and(|open| open.was_asked_for && !ends_word(ui));
            offer = caret.map(|caret| SuggestionList { caret, chosen: 0, was_asked_for });
        }
        offer = offer.filter(|open| Some(open.caret) == caret);
        if let Some(open) = offer {
            offer = self.suggest(ui, &output, open, view);
        }
        ui.data_mut(|data| data.insert_temp(id, offer));
        // Focus is requested last, or the digit that opened the view would be typed into the query.
        if std::mem::take(&mut view.wants_focus) {
            output.response.request_focus();
        }
    }

    fn completion(&self, text: &str, offer: SuggestionList) -> Option<Completion> {
        let completion = complete(text, offer.caret, self.vocabulary)?;
        (offer.was_asked_for || completion.is_helpful(text)).then_some(completion)
    }

    /// Consumes the keys that belong to an open list, before the text field sees them.
    fn handle_keys(&self, ui: &Ui, id: Id, offer: SuggestionList, view: &mut SqlView) -> Option<SuggestionList> {
        // Letters that came in the same frame have yet to narrow the list.
        if ui.input(|input| input.events.iter().any(is_typing)) {
            return Some(offer);
        }
        let completion = self.completion(&view.text, offer)?;
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
        let count = completion.suggestions.len();
        let chosen = (offer.chosen + presses(Key::ArrowDown) + count - presses(Key::ArrowUp) % count) % count;
        if presses(Key::Enter) + presses(Key::Tab) > 0 {
            accept(ui, id, &completion, chosen, &mut view.text);
            return None;
        }
        (presses(Key::Escape) == 0).then_some(SuggestionList { chosen, ..offer })
    }

    fn text_field(&self, ui: &mut Ui, id: Id, text: &mut String, is_offering: bool) -> TextEditOutput {
        let palette = colors(ui);
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
            let mut job = highlight::layout(text.as_str(), self.error_at, palette);
            job.wrap.max_width = width;
            ui.painter().layout_job(job)
        };
        let margin = Margin { left: GUTTER, right: 12, top: 8, bottom: 8 };
        let keys =
            EventFilter { horizontal_arrows: true, vertical_arrows: true, tab: is_offering, escape: is_offering };
        let output = TextEdit::multiline(text)
            .id(id)
            .font(Face::Code.font())
            .frame(Frame::new().inner_margin(margin))
            .event_filter(keys)
            .desired_rows(1)
            .desired_width(f32::INFINITY)
            .min_size(vec2(0.0, self.lines as f32 * LINE_HEIGHT + margin.sum().y))
            .layouter(&mut layouter)
            .show(ui);
        output.response.response.clone().accessible_name("Query");
        output
    }

    fn number_lines(&self, ui: &Ui, output: &TextEditOutput) {
        let palette = colors(ui);
        let mut line = 1;
        let mut starts_line = true;
        for row in &output.galley.rows {
            let place = pos2(output.galley_pos.x - 14.0, output.galley_pos.y + row.pos.y + 3.0);
            if starts_line && ui.clip_rect().expand(LINE_HEIGHT).contains(place) {
                let has_error = self.error_at.is_some_and(|error_at| error_at.line == line);
                let color = if has_error { palette.removed } else { palette.dim.gamma_multiply(0.7) };
                ui.painter().text(place, Align2::RIGHT_TOP, line, Face::MonoSmall.font(), color);
            }
            starts_line = row.ends_with_newline;
            line += u64::from(starts_line);
        }
    }

    /// Draws the list under the word, and handles a click on it.
    fn suggest(
        &self,
        ui: &Ui,
        output: &TextEditOutput,
        offer: SuggestionList,
        view: &mut SqlView,
    ) -> Option<SuggestionList> {
        let completion = self.completion(&view.text, offer)?;
        let start = CCursor::end_of_str(&view.text[..completion.span.start]);
        let word: Rect = output.galley.pos_from_cursor(start).translate(output.galley_pos.to_vec2());
        let id = output.response.id;
        let list = suggestions::show(ui, id.with("suggestions"), word.left_bottom(), &completion, offer.chosen);
        // A press on the list takes the focus from the text field.
        if list.has_pointer {
            output.response.request_focus();
        }
        if let Some(clicked) = list.clicked {
            accept(ui, id, &completion, clicked, &mut view.text);
            return None;
        }
        // The keys are locked at once, since the next one may come before the next frame.
        let keys = EventFilter { horizontal_arrows: true, vertical_arrows: true, tab: true, escape: true };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id, keys));
        ui.memory(|memory| memory.has_focus(id)).then_some(offer)
    }
}

fn is_typing(event: &Event) -> bool {
    matches!(event, Event::Text(_))
}

/// Whether a space or a symbol was just typed.
fn ends_word(ui: &Ui) -> bool {
    let is_end = |event: &Event| matches!(event, Event::Text(text) if !text.ends_with(char::is_alphanumeric));
    ui.input(|input| input.events.iter().any(is_end))
}

fn byte_at(text: &str, cursor: CCursor) -> usize {
    text.char_indices().nth(cursor.index.0).map_or(text.len(), |(at, _)| at)
}

fn accept(ui: &Ui, id: Id, completion: &Completion, chosen: usize, text: &mut String) {
    let caret = completion.accept(&completion.suggestions[chosen], text);
    let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::one(CCursor::end_of_str(&text[..caret]))));
    state.store(ui.ctx(), id);
    ui.ctx().request_repaint();
}
