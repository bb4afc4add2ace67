//! Names and saves the query, and lists the queries that were saved or run.

use deltaglass_table::Settings;
use deltaglass_table::settings::SavedQuery;
use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Align, Button, Frame, Key, Modifiers, PopupCloseBehavior, Rect, ScrollArea, TextEdit, Ui, vec2};

use super::SqlView;
use super::highlight::append_sql;
use crate::widgets::focus::FocusGroup;
use crate::widgets::{Face, Ink, cells, colors, entered, hotspot, ink, list_row, on_the_left, on_the_right, section};

const WIDTH: f32 = 520.0;
const PREVIEW: usize = 120;

/// Draws the toolbar above the editor.
pub fn show(ui: &mut Ui, view: &mut SqlView, settings: &mut Settings) {
    let mut saves = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::S));
    let query = view.query();
    on_the_right(ui, |ui| {
        ui.spacing_mut().button_padding = vec2(9.0, 3.0);
        let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
        MenuButton::new("Queries ▾").config(config).ui(ui, |ui| lists(ui, view, settings));
        let stored = settings.saved_queries.iter().find(|saved| saved.name == query.name);
        let is_saved = stored == Some(&query);
        let label = match stored {
            Some(_) if is_saved => "Saved",
            Some(_) => "Save changes",
            None => "Save",
        };
        let keys = format!("{}+S", ui.ctx().format_modifiers(Modifiers::COMMAND));
        saves |= ui.add_enabled(!is_saved && !query.text.is_empty(), Button::new(label)).on_hover_text(keys).clicked();

        let id = ui.make_persistent_id("name");
        let hint = if ui.memory(|memory| memory.has_focus(id)) { "Type a name, then Enter" } else { "Untitled query" };
        let field = TextEdit::singleline(&mut view.name).id(id).font(Face::Bold.font()).frame(Frame::new());
        let field = field.hint_text(hint).desired_width(f32::INFINITY);
        let named = on_the_left(ui, |ui| ui.add(field).accessible_name("Query name"));
        if saves && query.name.is_empty() {
            named.request_focus();
        } else if (saves || entered(&named)) && !query.name.is_empty() && !query.text.is_empty() {
            settings.save_query(query);
            view.wants_focus = true;
            ui.ctx().request_repaint();
        }
    });
}

fn lists(ui: &mut Ui, view: &mut SqlView, settings: &mut Settings) {
    ui.set_width(WIDTH);
    ui.spacing_mut().item_spacing.y = 2.0;
    let mut picked = None;
    ScrollArea::vertical().max_height(380.0).min_scrolled_height(380.0).show(ui, |ui| {
        heading(ui, "Saved");
        if settings.saved_queries.is_empty() {
            let (_, rect) = ui.allocate_space(vec2(WIDTH, 26.0));
            let advice =
                ink("Name a query and save it, and it stays here for every table.", Face::Small, colors(ui).dim);
            advice.paint(ui.painter(), rect.shrink2(vec2(6.0, 0.0)), Align::Min);
        }
        let saved = settings.saved_queries.clone();
        let earlier = settings.earlier_queries();
        let mut group = FocusGroup::begin(ui, "queries", saved.len() + earlier.len(), None);
        for (at, query) in saved.iter().enumerate() {
            let (_, rect) = ui.allocate_space(vec2(WIDTH, 44.0));
            group.item(at, || {
                if entry(ui, rect, &format!("Saved query {}", query.name), query) {
                    picked = Some(query.clone());
                }
                if delete_button(ui, rect, &query.name) {
                    settings.delete_query(&query.name);
                }
            });
        }
        if !earlier.is_empty() {
            heading(ui, "Earlier");
        }
        for (at, query) in earlier.into_iter().enumerate() {
            let (_, rect) = ui.allocate_space(vec2(WIDTH, 26.0));
            let name = format!("Earlier query {}", query.text);
            if group.item(saved.len() + at, || entry(ui, rect, &name, &query)) {
                picked = Some(query);
            }
        }
    });
    if let Some(query) = picked {
        view.open(query, settings);
        ui.close();
    }
}

fn heading(ui: &mut Ui, title: &str) {
    Frame::new().inner_margin(egui::Margin { left: 6, top: -4, bottom: 2, right: 0 }).show(ui, |ui| section(ui, title));
}

/// Returns whether the entry was clicked.
fn entry(ui: &Ui, rect: Rect, name: &str, query: &SavedQuery) -> bool {
    let palette = colors(ui);
    let label = if query.is_datafusion { format!("{name}, in DataFusion's SQL") } else { name.into() };
    let mut response = list_row(ui, &label, rect, &label, false);
    let [mut preview, tag, _] = cells(rect, [-1.0, if query.is_datafusion { 80.0 } else { 0.0 }, 32.0]);
    if query.is_datafusion {
        ink("DataFusion", Face::Tiny, palette.warning).paint(ui.painter(), tag, Align::Max);
        response = response.on_hover_text("It may mean something else in Spark SQL, so it opens without running.");
    }
    if !query.name.is_empty() {
        let (upper, lower) = preview.shrink2(vec2(0.0, 4.0)).split_top_bottom_at_fraction(0.5);
        ink(&query.name, Face::Bold, palette.text).paint(ui.painter(), upper, Align::Min);
        preview = lower;
    }
    append_sql(Ink::default(), &query.text, PREVIEW, palette).paint(ui.painter(), preview, Align::Min);
    response.clicked()
}

fn delete_button(ui: &Ui, row: Rect, name: &str) -> bool {
    let rect = Rect::from_center_size(row.right_center() - vec2(22.0, 0.0), vec2(22.0, 22.0));
    let response = hotspot(ui, ("delete", name), rect, &format!("Delete {name}"), false);
    let color = if response.hovered() { colors(ui).removed } else { colors(ui).dim };
    ink("×", Face::Body, color).paint(ui.painter(), rect, Align::Center);
    response.on_hover_text("Delete it. Its text stays under Earlier.").clicked()
}
