//! Scrolls any number of rows. egui's own areas place rows in `f32`, which fails past 350,000 of them.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Range;

use deltaglass_core::secrets;
use deltaglass_query::rows::{Direction, Sort};
use egui::{Align, Id, Rangef, Rect, Response, Role, Sense, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use super::focus::{self, FocusGroup};
use super::ink::{ink, sort_arrow};
use super::theme::{Face, colors};

const BAR_WIDTH: f32 = 11.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Scroll {
    first: u64,
    /// How much of the first row is above the top, as a share of its height.
    hidden: f64,
}

/// Rows of one height, in a place on screen.
#[derive(Clone, Copy)]
pub struct RowArea {
    pub rect: Rect,
    pub count: u64,
    pub height: f32,
}

impl RowArea {
    fn fitting(&self) -> f64 {
        f64::from(self.rect.height().max(0.0) / self.height)
    }
}

impl Scroll {
    fn shift(&mut self, rows: f64, area: RowArea) {
        let total = self.hidden + rows;
        let whole = area.fitting().ceil();
        let end = Self { first: area.count.saturating_sub(whole as u64), hidden: whole - area.fitting() };
        let first = self.first.checked_add_signed(total.floor() as i64);
        let moved = first.map(|first| Self { first, hidden: total - total.floor() });
        *self = match moved {
            _ if (area.count as f64) <= area.fitting() => Self::default(),
            Some(moved) if (moved.first, moved.hidden) < (end.first, end.hidden) => moved,
            None if rows < 0.0 => Self::default(),
            _ => end,
        };
    }

    /// Applies the mouse wheel, and returns the rows that are on screen.
    pub fn visible(&mut self, ui: &Ui, area: RowArea) -> Range<u64> {
        let has_wheel = ui.rect_contains_pointer(area.rect) && area.count as f64 > area.fitting();
        let wheel =
            if has_wheel { ui.input_mut(|input| std::mem::take(&mut input.smooth_scroll_delta.y)) } else { 0.0 };
        self.shift(f64::from(-wheel / area.height), area);
        self.first..self.first.saturating_add((self.hidden + area.fitting()).ceil() as u64).min(area.count)
    }

    pub fn place(&self, row: u64, area: RowArea) -> Rect {
        let top =
            area.rect.top() + ((i128::from(row) - i128::from(self.first)) as f64 - self.hidden) as f32 * area.height;
        Rect::from_min_size(pos2(area.rect.left(), top.round()), vec2(area.rect.width(), area.height))
    }

    pub fn row_at(&self, y: f32, area: RowArea) -> u64 {
        let rows = (f64::from((y - area.rect.top()) / area.height) + self.hidden).floor();
        self.first.saturating_add_signed(rows as i64).min(area.count.saturating_sub(1))
    }

    /// Scrolls just enough to show the row, or centres it if it is far away.
    pub fn reveal(&mut self, row: u64, area: RowArea) {
        let ahead = (i128::from(row) - i128::from(self.first)) as f64 - self.hidden;
        let above = match ahead {
            _ if ahead < -2.0 || ahead > area.fitting() + 2.0 => ((area.fitting() - 1.0) / 2.0).floor().max(0.0),
            _ => ahead.min(area.fitting() - 1.0).max(0.0),
        };
        *self = Self { first: row, hidden: 0.0 };
        self.shift(-above, area);
    }

    /// Call this after drawing the rows, so that the bar lies over them.
    pub fn bar(&mut self, ui: &Ui, id: Id, area: RowArea) {
        let range = area.count as f64 - area.fitting();
        let track = Rect::from_x_y_ranges(area.rect.right() - BAR_WIDTH..=area.rect.right(), area.rect.y_range());
        let position = (self.first as f64 + self.hidden) / range;
        if let Some(share) = scroll_bar(ui, id, track, position, area.fitting() / area.count as f64) {
            self.first = if share >= 1.0 { area.count } else { (share * range) as u64 };
            self.hidden = (share * range).fract();
        }
    }
}

/// Draws a bar along the longer side of `track`. `position` and `shown` are fractions. A drag returns a new position.
pub fn scroll_bar(ui: &Ui, id: Id, track: Rect, position: f64, shown: f64) -> Option<f64> {
    if shown >= 1.0 || !track.is_positive() {
        return None;
    }
    let axis = usize::from(track.height() > track.width());
    let response = ui.interact(track, id, Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::ScrollBar, true, "Scroll"));
    let length = (track.size()[axis] * shown as f32).max(28.0).min(track.size()[axis] - 1.0);
    let travel = track.size()[axis] - length;
    let span = Rangef::point(track.min[axis] + travel * position as f32);
    let mut thumb = track.shrink(2.5);
    thumb.min[axis] = span.min;
    thumb.max[axis] = span.min + length;
    let is_active = response.hovered() || response.dragged();
    ui.painter().rect_filled(thumb, 3, colors(ui).dim.gamma_multiply(if is_active { 0.7 } else { 0.35 }));
    let pointer = response.interact_pointer_pos()?[axis];
    if ui.input(|input| input.pointer.any_pressed()) {
        let grip = if (span.min..=span.min + length).contains(&pointer) { pointer - span.min } else { length / 2.0 };
        ui.data_mut(|data| data.insert_temp(id, grip));
    }
    ui.ctx().request_repaint();
    let grip = ui.data(|data| data.get_temp(id)).unwrap_or(length / 2.0);
    Some(f64::from((pointer - grip - track.min[axis]) / travel).clamp(0.0, 1.0))
}

pub struct List<'a> {
    pub name: &'a str,
    pub count: usize,
    pub row_height: f32,
    /// This row is scrolled into view whenever it changes.
    pub chosen: Option<usize>,
    /// Whether a text field moves `chosen`, and so keeps the keyboard.
    pub follows_field: bool,
}

/// A list that has its place on screen, and has yet to be drawn.
pub struct PlacedList<'a> {
    list: List<'a>,
    area: RowArea,
    scroll: Scroll,
    group: FocusGroup,
    pub visible: Range<u64>,
}

impl<'a> List<'a> {
    pub fn new(name: &'a str, count: usize, row_height: f32) -> Self {
        Self { name, count, row_height, chosen: None, follows_field: false }
    }

    /// Takes the height of its rows, up to `max_height`.
    pub fn show(self, ui: &mut Ui, max_height: f32, draw: impl FnMut(&mut Ui, usize, Rect)) {
        self.place(ui, max_height).draw(ui, draw);
    }

    /// The first half of [`Self::show`], for rows that are read only once they are known to be on screen.
    pub fn place(self, ui: &mut Ui, max_height: f32) -> PlacedList<'a> {
        let id = ui.make_persistent_id(self.name);
        let height = (self.count as f32 * self.row_height).min(max_height).max(0.0);
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), height));
        let area = RowArea { rect, count: self.count as u64, height: self.row_height };
        let (mut scroll, chosen) = ui.data(|data| data.get_temp::<(Scroll, Option<usize>)>(id)).unwrap_or_default();
        let mut group = FocusGroup::begin(ui, self.name, self.count, self.chosen);
        if let Some(row) = group.reached().or(self.chosen.filter(|_| self.chosen != chosen)) {
            scroll.reveal(row as u64, area);
        }
        let visible = scroll.visible(ui, area);
        let stops =
            if self.follows_field { self.count..self.count } else { visible.start as usize..visible.end as usize };
        group.keep_within(stops);
        PlacedList { list: self, area, scroll, group, visible }
    }
}

impl PlacedList<'_> {
    pub fn draw(mut self, ui: &mut Ui, mut draw: impl FnMut(&mut Ui, usize, Rect)) {
        let List { name, row_height, chosen, .. } = self.list;
        let id = ui.make_persistent_id(name);
        let rect = self.area.rect;
        let mut inner = ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect));
        inner.shrink_clip_rect(rect);
        ui.ctx().allow_widget_id_changes_in(rect.expand(row_height));
        for row in self.visible {
            let place = self.scroll.place(row, self.area);
            self.group.item(row as usize, || {
                draw(&mut inner, row as usize, place);
                // Rows that are only read must scroll by the keyboard too.
                if focus::lacks_part(&inner) {
                    let response = focus::interact(&inner, id.with(row), place, Sense::hover(), false);
                    response.widget_info(|| WidgetInfo::labeled(Role::ListItem, true, format!("Line {}", row + 1)));
                }
            });
        }
        self.scroll.bar(ui, id, self.area);
        ui.data_mut(|data| data.insert_temp(id, (self.scroll, chosen)));
    }
}

/// Makes a painted area a named button.
pub fn hotspot(ui: &Ui, key: impl Hash + Debug, rect: Rect, name: &str, is_chosen: bool) -> Response {
    let response = focus::interact(ui, ui.make_persistent_id(key), rect, Sense::CLICK, is_chosen);
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_chosen, secrets::redact(name)));
    response
}

/// A [`hotspot`] across a list, filled when it is chosen or under the pointer.
pub fn list_row(ui: &Ui, key: impl Hash + Debug, rect: Rect, name: &str, is_chosen: bool) -> Response {
    let fill = ui.painter().add(egui::Shape::Noop);
    let palette = colors(ui);
    let response = hotspot(ui, key, rect, name, is_chosen);
    if is_chosen || response.hovered() {
        let color = if is_chosen { palette.selected } else { palette.raised.gamma_multiply(0.6) };
        ui.painter().set(fill, egui::Shape::rect_filled(rect, 0, color));
    }
    response
}

/// Draws a link at the right end of `place`, over a [`list_row`]. Returns whether it was clicked.
pub fn row_link(ui: &Ui, label: &str, place: Rect, name: &str) -> bool {
    let text = ink(label, Face::Small, colors(ui).link).paint(ui.painter(), place, Align::Max);
    hotspot(ui, name, text.expand(4.0), name, false).on_hover_cursor(egui::CursorIcon::PointingHand).clicked()
}

/// Draws a heading that sorts by its column. A second click reverses the order.
pub fn sort_heading<C: Copy + PartialEq>(
    ui: &Ui,
    label: &str,
    rect: Rect,
    align: Align,
    column: C,
    sort: &mut Sort<C>,
    largest_first: bool,
) {
    let name = format!("Sort by {}", if label.is_empty() { "change" } else { label });
    if hotspot(ui, label, rect, &name, false).clicked() {
        let descends = if sort.column == column { sort.direction == Direction::Ascending } else { largest_first };
        *sort = Sort { column, direction: if descends { Direction::Descending } else { Direction::Ascending } };
    }
    let arrow = if sort.column == column && !label.is_empty() { sort_arrow(sort.direction) } else { "" };
    let palette = colors(ui);
    ink(label, Face::Bold, palette.text).and(arrow, Face::Bold, palette.link).paint(ui.painter(), rect, align);
}

/// Cuts a row into cells. A negative width is a share of what the others leave.
pub fn cells<const N: usize>(row: Rect, widths: [f32; N]) -> [Rect; N] {
    let spare = (row.width() - widths.iter().filter(|width| **width > 0.0).sum::<f32>()).max(0.0);
    let mut left = row.left();
    widths.map(|width| {
        let width = if width < 0.0 { -width * spare } else { width };
        left += width;
        Rect::from_x_y_ranges(left - width..=left, row.y_range()).shrink2(vec2(6.0_f32.min(width / 2.0), 0.0))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_of_a_trillion_rows_lies_exactly_at_the_bottom() {
        let area =
            RowArea { rect: Rect::from_min_size(pos2(0.0, 0.0), vec2(100.0, 510.0)), count: 1 << 40, height: 20.0 };
        let mut scroll = Scroll::default();
        scroll.reveal(area.count - 1, area);
        assert_eq!(scroll.place(area.count - 1, area).bottom(), 510.0);
        scroll.shift(-1.0, area);
        assert_eq!(scroll.row_at(505.0, area), area.count - 2);
    }
}
