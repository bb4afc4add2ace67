//! The columns' names and types, and what can be done with a column.

use egui::{Align, CursorIcon, Popup, Rect, Role, Sense, Stroke, Ui, WidgetInfo, vec2};

use super::Placed;
use super::columns::{Columns, PADDING};
use crate::app::rows::Sort;
use crate::app::sheet::Sheet;
use crate::app::{Command, Selection};
use crate::ui::Scene;
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::ink::ink;
use crate::ui::widgets::list::list_row;

pub fn show(
    ui: &Ui,
    columns: &mut Columns,
    sheet: &Sheet,
    placed: &Placed,
    band: Rect,
    mut sort: Option<&mut Sort>,
    scene: &mut Scene,
) {
    let palette = colors(ui);
    ui.painter().rect_filled(band, 0, palette.panel);
    for at in placed.visible() {
        let (column, (place, uncovered)) = (placed.layout.order[at], placed.column(at, band));
        let (field, painter) = (sheet.schema.field(column), ui.painter_at(uncovered));
        let name = field.name();
        if !uncovered.is_positive() {
            continue;
        }
        let response = list_row(ui, ("header", column), uncovered, &format!("Column {name}"), false);
        if response.clicked() && sort.is_some() {
            scene.run(Command::Inspect(Selection::Column(name.clone())));
        }
        let arrow = match sort.as_deref().and_then(Option::as_ref).filter(|(sorted, _)| sorted == name) {
            Some((_, true)) => " ↑",
            Some((_, false)) => " ↓",
            None => "",
        };
        Popup::menu(&response).show(|ui| menu(ui, columns, name, sort.as_deref_mut()));
        let (upper, lower) = place.shrink2(vec2(PADDING, 4.0)).split_top_bottom_at_fraction(0.55);
        let align = if field.data_type().is_numeric() { Align::Max } else { Align::Min };
        ink(name, Face::Bold, palette.text).and(arrow, Face::Bold, palette.link).paint(&painter, upper, align);
        ink(&sheet.captions[column], Face::Tiny, palette.dim).paint(&painter, lower, align);
    }
    for at in placed.visible() {
        let (column, (place, _)) = (placed.layout.order[at], placed.column(at, band));
        let grip = Rect::from_x_y_ranges(place.right() - 3.0..=place.right() + 3.0, band.y_range());
        if !band.with_min_x(placed.left).contains_rect(grip) {
            continue;
        }
        let name = sheet.schema.field(column).name();
        let response = ui
            .interact(grip, ui.make_persistent_id(("grip", column)), Sense::DRAG)
            .on_hover_and_drag_cursor(CursorIcon::ResizeColumn);
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, format!("Width of {name}")));
        if let Some(pointer) = response.interact_pointer_pos() {
            columns.resize(name, pointer.x - place.left());
        }
        let color = if response.hovered() || response.dragged() { palette.link } else { palette.line };
        ui.painter().vline(place.right(), band.y_range().shrink(10.0), Stroke::new(1.0, color));
    }
    ui.painter().hline(band.x_range(), band.bottom(), Stroke::new(1.0, palette.line));
}

fn menu(ui: &mut Ui, columns: &mut Columns, name: &String, sort: Option<&mut Sort>) {
    ui.spacing_mut().button_padding = vec2(8.0, 3.0);
    ui.set_min_width(140.0);
    if let Some(sort) = sort {
        let orders = [("Sort ascending", Some(true)), ("Sort descending", Some(false)), ("Do not sort", None)];
        for (label, ascending) in orders.into_iter().take(2 + usize::from(sort.is_some())) {
            if ui.button(label).clicked() {
                *sort = ascending.map(|ascending| (name.clone(), ascending));
            }
        }
        ui.separator();
    }
    let is_pinned = columns.pinned.contains(name);
    if ui.button(if is_pinned { "Unpin" } else { "Pin to the left" }).clicked() {
        columns.pinned.retain(|pinned| pinned != name);
        columns.pinned.extend((!is_pinned).then(|| name.clone()));
    }
    if ui.button("Hide").clicked() {
        columns.pinned.retain(|pinned| pinned != name);
        columns.hidden.insert(name.clone());
    }
}
