//! Draws the columns' names and types, with each column's menu.

use deltaglass_query::rows::{Direction, Sort};
use egui::{Align, Align2, CursorIcon, Popup, Rect, Response, Role, Sense, Stroke, Ui, WidgetInfo, vec2};

use super::Viewport;
use super::columns::{ARROW, Columns, PADDING};
use super::sheet::Sheet;
use crate::app::{Command, Selection};
use crate::shell::Scene;
use crate::widgets::focus::one_stop;
use crate::widgets::{Face, colors, hotspot, ink, list_row, sort_arrow};

pub fn show(
    ui: &Ui,
    columns: &mut Columns,
    sheet: &Sheet,
    viewport: &Viewport,
    band: Rect,
    sort: Option<&mut Option<Sort<String>>>,
    scene: &mut Scene,
) {
    ui.painter().rect_filled(band, 0, colors(ui).panel);
    one_stop(ui, "header", || names(ui, columns, sheet, viewport, band, sort, scene));
    grips(ui, columns, sheet, viewport, band);
    ui.painter().hline(band.x_range(), band.bottom(), Stroke::new(1.0, colors(ui).line));
}

fn names(
    ui: &Ui,
    columns: &mut Columns,
    sheet: &Sheet,
    viewport: &Viewport,
    band: Rect,
    mut sort: Option<&mut Option<Sort<String>>>,
    scene: &mut Scene,
) {
    let palette = colors(ui);
    for at in viewport.visible() {
        let column = viewport.layout.order[at];
        let (place, uncovered) = viewport.column(at, band);
        let field = sheet.schema.field(column);
        let painter = ui.painter_at(uncovered);
        let name = &sheet.names[column];
        if !uncovered.is_positive() {
            continue;
        }
        let response = list_row(ui, ("header", column), uncovered, &format!("Column {name}"), false);
        let (upper, lower) = place.shrink2(vec2(PADDING, 4.0)).split_top_bottom_at_fraction(0.55);
        let align = if field.data_type().is_numeric() { Align::Max } else { Align::Min };
        match sort.as_deref_mut().filter(|_| response.clicked()) {
            Some(_) if sheet.has_profiles => scene.run(Command::Inspect(Selection::Column(name.clone()))),
            // A column that has no profile to open sorts on a click.
            Some(sort) => {
                *sort = next_sort(sort.take(), name);
                ui.ctx().request_repaint();
            }
            None => {}
        }
        let button = menu_button(ui, column, name, uncovered, align);
        Popup::menu(&button).show(|ui| menu(ui, columns, name, sort.as_deref_mut()));
        Popup::context_menu(&response).show(|ui| menu(ui, columns, name, sort.as_deref_mut()));
        let arrow = match sort.as_deref() {
            Some(Some(sort)) if sort.column == *name => sort_arrow(sort.direction),
            _ => "",
        };
        let arrow_width = if arrow.is_empty() { 0.0 } else { ARROW };
        let title_place = upper.with_max_x(upper.right() - arrow_width);
        let title = ink(field.name(), Face::Bold, palette.text).paint(&painter, title_place, align);
        let arrow_place = upper.with_min_x(title.right()).expand2(vec2(0.5, 0.0));
        ink(arrow, Face::Bold, palette.link).paint(&painter, arrow_place, Align::Min);
        ink(&sheet.captions[column], Face::Tiny, palette.dim).paint(&painter, lower, align);
    }
}

/// The arrow stands in the lower corner that the column's type leaves free, and shows while its header is pointed at.
fn menu_button(ui: &Ui, column: usize, name: &str, header: Rect, align: Align) -> Response {
    let corner = if align == Align::Max { Align2::LEFT_BOTTOM } else { Align2::RIGHT_BOTTOM };
    let place = corner.align_size_within_rect(vec2(20.0, 20.0), header.shrink2(vec2(4.0, 1.0))).intersect(header);
    let response = hotspot(ui, ("menu", column), place, &format!("Menu of {name}"), false);
    if ui.rect_contains_pointer(header) || response.has_focus() {
        let color = if response.hovered() { colors(ui).link } else { colors(ui).text };
        ink("▾", Face::Body, color).paint(ui.painter(), place, Align::Center);
    }
    response
}

/// Dragging a grip resizes its column, and a double click fits the column to its content.
fn grips(ui: &Ui, columns: &mut Columns, sheet: &Sheet, viewport: &Viewport, band: Rect) {
    let palette = colors(ui);
    for at in viewport.visible() {
        let column = viewport.layout.order[at];
        let (place, _) = viewport.column(at, band);
        let grip = Rect::from_x_y_ranges(place.right() - 3.0..=place.right() + 3.0, band.y_range());
        if !band.with_min_x(viewport.left).contains_rect(grip) {
            continue;
        }
        let name = &sheet.names[column];
        let response = ui
            .interact(grip, ui.make_persistent_id(("grip", column)), Sense::CLICK | Sense::DRAG)
            .on_hover_and_drag_cursor(CursorIcon::ResizeColumn);
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, format!("Width of {name}")));
        if response.double_clicked() {
            columns.fit(name);
        } else if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.dragged()) {
            columns.resize(name, pointer.x - place.left());
        }
        let color = if response.hovered() || response.dragged() { palette.link } else { palette.line };
        ui.painter().vline(place.right(), band.y_range().shrink(10.0), Stroke::new(1.0, color));
    }
}

/// Cycles through ascending, descending and unsorted.
fn next_sort(sort: Option<Sort<String>>, name: &str) -> Option<Sort<String>> {
    let direction = match sort.filter(|sort| sort.column == name).map(|sort| sort.direction) {
        None => Direction::Ascending,
        Some(Direction::Ascending) => Direction::Descending,
        Some(Direction::Descending) => return None,
    };
    Some(Sort { column: name.into(), direction })
}

fn menu(ui: &mut Ui, columns: &mut Columns, name: &String, sort: Option<&mut Option<Sort<String>>>) {
    ui.spacing_mut().button_padding = vec2(8.0, 3.0);
    ui.set_min_width(140.0);
    if let Some(sort) = sort {
        if ui.button("Sort ascending").clicked() {
            *sort = Some(Sort { column: name.clone(), direction: Direction::Ascending });
        }
        if ui.button("Sort descending").clicked() {
            *sort = Some(Sort { column: name.clone(), direction: Direction::Descending });
        }
        if sort.is_some() && ui.button("Do not sort").clicked() {
            *sort = None;
        }
        ui.separator();
    }
    if ui.button("Fit to its content").clicked() {
        columns.fit(name);
    }
    let columns = &mut columns.choices;
    let is_pinned = columns.pinned.contains(name);
    if ui.button(if is_pinned { "Unpin" } else { "Pin to the left" }).clicked() {
        columns.pinned.retain(|pinned| pinned != name);
        if !is_pinned {
            columns.pinned.push(name.clone());
        }
    }
    if ui.button("Hide").clicked() {
        columns.pinned.retain(|pinned| pinned != name);
        columns.hidden.insert(name.clone());
    }
}
