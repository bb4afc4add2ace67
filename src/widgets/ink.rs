//! A line or paragraph in several faces and colours. All text from a table is drawn through it.

use deltaglass_core::{secrets, words};
use deltaglass_query::rows::Direction;
use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Align, Color32, Label, Painter, Rect, Response, Role, Sense, Stroke, Ui, WidgetInfo, pos2};

use super::bidi;
use super::theme::{Face, Palette, colors};
use crate::grid::sheet::CellText;

/// Text is cut at this length. No line is so wide, and no paragraph worth reading is so long.
const MAX_LENGTH: usize = 20_001;
/// A text of up to this many bytes is first laid out uncut.
const SHORT_BYTES: usize = 40;

#[derive(Default, Clone)]
pub struct Ink(LayoutJob);

pub fn ink(text: &str, face: Face, color: Color32) -> Ink {
    Ink::default().and(text, face, color)
}

pub fn body(ui: &mut Ui, text: &str) -> Response {
    ink(text, Face::Body, colors(ui).text).wrap(ui)
}

pub fn dim(ui: &mut Ui, text: &str) -> Response {
    ink(text, Face::Body, colors(ui).dim).wrap(ui)
}

pub fn headline(ui: &mut Ui, text: &str) -> Response {
    ink(text, Face::Headline, colors(ui).text).wrap(ui)
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(10.0);
    ink(&title.to_uppercase(), Face::Tiny, colors(ui).dim).restyle(|format| format.extra_letter_spacing = 0.6).line(ui);
}

pub fn sort_arrow(direction: Direction) -> &'static str {
    match direction {
        Direction::Ascending => " ↑",
        Direction::Descending => " ↓",
    }
}

impl Ink {
    /// Appends text, with the secrets in its URLs hidden.
    pub fn and(self, text: &str, face: Face, color: Color32) -> Self {
        self.and_data(&secrets::redact(&words::clipped(text, MAX_LENGTH)), face, color)
    }

    /// Appends a row's value, in which nothing is hidden.
    pub fn and_data(mut self, text: &str, face: Face, color: Color32) -> Self {
        let format = TextFormat { valign: Align::Center, ..TextFormat::simple(face.font(), color) };
        self.0.append(&words::printable(&words::clipped(text, MAX_LENGTH)), 0.0, format);
        self
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        for section in other.0.sections {
            self.0.append(&other.0.text[section.byte_range.start.0..section.byte_range.end.0], 0.0, section.format);
        }
        self
    }

    /// Changes the format of the last section.
    fn restyle(mut self, change: impl FnOnce(&mut TextFormat)) -> Self {
        if let Some(section) = self.0.sections.last_mut() {
            change(&mut section.format);
        }
        self
    }

    pub fn slanted(self) -> Self {
        self.restyle(|format| format.italics = true)
    }

    pub fn struck(self) -> Self {
        self.restyle(|format| format.strikethrough = Stroke::new(1.0, format.color))
    }

    /// Appends a cell's value. Null and the empty string look unlike any text.
    pub fn value(self, value: Option<&str>, face: Face, color: Color32, palette: &Palette) -> Self {
        let faint = if color == palette.text { palette.dim } else { color };
        match value {
            None => self.and("null", face, faint).restyle(|format| format.italics = true),
            Some("") => self.and("“”", face, faint),
            Some(text) => self.and_data(text, face, color),
        }
    }

    /// Appends a cell's value, after the old one if it has changed.
    pub fn cell(self, cell: &CellText, face: Face, palette: &Palette) -> Self {
        let Some(before) = &cell.before else { return self.value(cell.value.as_deref(), face, palette.text, palette) };
        let before = self.value(before.as_deref(), face, palette.removed, palette).struck();
        before.and(" → ", face, palette.text).value(cell.value.as_deref(), face, palette.added, palette)
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn width(self, ui: &Ui) -> f32 {
        ui.painter().layout_job(bidi::reordered(self.0)).size().x
    }

    /// Paints one line, centred in the height of `rect` and cut to its width. Returns the place that it took.
    pub fn paint(mut self, painter: &Painter, rect: Rect, align: Align) -> Rect {
        if bidi::is_needed(&self.0.text) && bidi::starts_on_right(&self.0.text) {
            self = self.cut_on_left(painter, rect.width());
        }
        let mut job = bidi::reordered(self.0);
        // A short text mostly fits, and then shares its layout with `width` and with every other size of `rect`.
        let whole = (job.text.len() <= SHORT_BYTES).then(|| painter.layout_job(job.clone()));
        let galley = whole.filter(|galley| galley.size().x <= rect.width()).unwrap_or_else(|| {
            job.wrap = TextWrapping::truncate_at_width(rect.width().max(1.0));
            painter.layout_job(job)
        });
        let left = rect.left() + (rect.width() - galley.size().x) * align.to_factor();
        let place = Rect::from_min_size(pos2(left, rect.center().y - galley.size().y / 2.0), galley.size());
        if rect.width() >= 6.0 {
            painter.galley(place.min, galley, Color32::PLACEHOLDER);
        }
        place
    }

    /// Right-to-left text is cut before it is reordered, since a later cut would take its start and not its end.
    fn cut_on_left(self, painter: &Painter, room: f32) -> Self {
        let fits = |text: &Self| painter.layout_job(bidi::reordered(text.0.clone())).size().x <= room;
        if fits(&self) {
            return self;
        }
        let ends: Vec<usize> = self.0.text.char_indices().map(|(at, _)| at).collect();
        let fitting = ends.partition_point(|&end| fits(&self.until(end)));
        self.until(ends[fitting.saturating_sub(1)])
    }

    /// Returns the text before the byte `end`, and an ellipsis.
    fn until(&self, end: usize) -> Self {
        let mut job = LayoutJob::default();
        for section in self.0.sections.iter().filter(|section| section.byte_range.start.0 <= end) {
            let range = section.byte_range.start.0..section.byte_range.end.0.min(end);
            let ellipsis = if section.byte_range.end.0 > end { "…" } else { "" };
            job.append(&format!("{}{ellipsis}", &self.0.text[range]), 0.0, section.format.clone());
        }
        Self(job)
    }

    /// Paints like [`Self::paint`], and shows the whole text on hover if it had to be cut.
    pub fn paint_whole(self, ui: &Ui, rect: Rect, align: Align) {
        if ui.rect_contains_pointer(rect) && self.clone().width(ui) > rect.width() {
            let response = ui.interact(rect, ui.make_persistent_id(("whole", self.text())), Sense::hover());
            response.on_hover_ui_at_pointer(|ui| {
                self.clone().wrap(ui);
            });
        }
        self.paint(ui.painter(), rect, align);
    }

    /// Paints like [`Self::paint_whole`], on up to so many lines.
    pub fn paint_lines(self, ui: &Ui, rect: Rect, lines: usize) {
        let mut job = self.0.clone();
        job.wrap = TextWrapping { max_width: rect.width(), max_rows: lines, ..TextWrapping::default() };
        let galley = ui.painter().layout_job(job);
        if galley.elided || bidi::is_needed(&self.0.text) {
            return self.paint_whole(ui, rect, Align::Min);
        }
        ui.painter().galley(pos2(rect.left(), rect.center().y - galley.size().y / 2.0), galley, Color32::PLACEHOLDER);
    }

    pub fn wrap(self, ui: &mut Ui) -> Response {
        self.paragraph(ui, false)
    }

    /// Adds a wrapped paragraph that can be selected and copied.
    pub fn selectable(self, ui: &mut Ui) -> Response {
        self.paragraph(ui, true)
    }

    fn paragraph(mut self, ui: &mut Ui, is_selectable: bool) -> Response {
        for section in &mut self.0.sections {
            section.format.line_height = Some((section.format.font_id.size * 1.36).round());
        }
        if !bidi::is_needed(&self.0.text) {
            return ui.add(Label::new(self.0).wrap().selectable(is_selectable));
        }
        // A selection would copy the words in the order in which they are drawn, so a menu copies them instead.
        let lines = bidi::broken(&self.0, ui.available_width(), ui.painter());
        let response = ui.add(Label::new(bidi::reordered(lines)).wrap().sense(Sense::CLICK));
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &self.0.text));
        response.context_menu(|ui| {
            if ui.button("Copy").clicked() {
                ui.ctx().copy_text(self.0.text.clone());
            }
        });
        response
    }

    /// Adds a line that is cut to the available width, and is whole on hover.
    pub fn line(self, ui: &mut Ui) -> Response {
        ui.add(Label::new(self).truncate())
    }

    /// Adds a label that is never wrapped or cut.
    pub fn word(self, ui: &mut Ui) -> Response {
        ui.add(Label::new(self).extend())
    }
}

impl From<Ink> for egui::WidgetText {
    fn from(ink: Ink) -> Self {
        bidi::reordered(ink.0).into()
    }
}
