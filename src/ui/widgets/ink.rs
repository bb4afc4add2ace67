//! A line or paragraph in several faces and colours. All text from a table is drawn through it.

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Align, Color32, Label, Painter, Rect, Response, Stroke, Ui, pos2};

use crate::app::sheet::CellText;
use crate::delta::rows::Direction;
use crate::ui::theme::{Face, Palette, colors};
use crate::words;

/// No line is this wide, and no paragraph worth reading this long.
const LONGEST: usize = 20_001;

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

/// What follows the heading of the column that is sorted by.
pub fn sort_arrow(direction: Direction) -> &'static str {
    match direction {
        Direction::Ascending => " ↑",
        Direction::Descending => " ↓",
    }
}

impl Ink {
    pub fn and(mut self, text: &str, face: Face, color: Color32) -> Self {
        let format = TextFormat { valign: Align::Center, ..TextFormat::simple(face.font(), color) };
        self.0.append(&words::printable(&words::clipped(text, LONGEST)), 0.0, format);
        self
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        for section in other.0.sections {
            self.0.append(&other.0.text[section.byte_range.start.0..section.byte_range.end.0], 0.0, section.format);
        }
        self
    }

    /// Changes the last part.
    fn restyle(mut self, change: impl FnOnce(&mut TextFormat)) -> Self {
        if let Some(section) = self.0.sections.last_mut() {
            change(&mut section.format);
        }
        self
    }

    pub fn struck(self) -> Self {
        self.restyle(|format| format.strikethrough = Stroke::new(1.0, format.color))
    }

    /// A cell's value, in which null and the empty string look unlike any text.
    pub fn value(self, value: Option<&str>, face: Face, color: Color32, palette: &Palette) -> Self {
        let faint = if color == palette.text { palette.dim } else { color };
        match value {
            None => self.and("null", face, faint).restyle(|format| format.italics = true),
            Some("") => self.and("“”", face, faint),
            Some(text) => self.and(text, face, color),
        }
    }

    /// The value, after the old one if it has changed.
    pub fn cell(self, cell: &CellText, face: Face, palette: &Palette) -> Self {
        let Some(before) = &cell.before else { return self.value(cell.value.as_deref(), face, palette.text, palette) };
        let before = self.value(before.as_deref(), face, palette.removed, palette).struck();
        before.and(" → ", face, palette.text).value(cell.value.as_deref(), face, palette.added, palette)
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// One line, centred in the height of `rect` and cut to its width. Gives the place that it took.
    pub fn paint(mut self, painter: &Painter, rect: Rect, align: Align) -> Rect {
        self.0.wrap = TextWrapping::truncate_at_width(rect.width().max(1.0));
        let galley = painter.layout_job(self.0);
        let left = rect.left() + (rect.width() - galley.size().x) * align.to_factor();
        let place = Rect::from_min_size(pos2(left, rect.center().y - galley.size().y / 2.0), galley.size());
        if rect.width() >= 6.0 {
            painter.galley(place.min, galley, Color32::PLACEHOLDER);
        }
        place
    }

    pub fn wrap(self, ui: &mut Ui) -> Response {
        ui.add(self.paragraph())
    }

    /// Wrapped, and can be selected and copied.
    pub fn selectable(self, ui: &mut Ui) -> Response {
        ui.add(self.paragraph().selectable(true))
    }

    fn paragraph(mut self) -> Label {
        for section in &mut self.0.sections {
            section.format.line_height = Some((section.format.font_id.size * 1.36).round());
        }
        Label::new(self.0).wrap()
    }

    /// Cut to the width there is, and whole on hover.
    pub fn line(self, ui: &mut Ui) -> Response {
        ui.add(Label::new(self.0).truncate())
    }

    /// Never broken or cut.
    pub fn word(self, ui: &mut Ui) -> Response {
        ui.add(Label::new(self.0).extend())
    }
}

impl From<Ink> for egui::WidgetText {
    fn from(ink: Ink) -> Self {
        ink.0.into()
    }
}
