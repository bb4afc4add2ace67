//! The ways to open a table: the first screen, and the body of the Open dialog.

use deltaglass_table::Address;
use egui::{Align, ScrollArea, Ui, vec2};
use itertools::Itertools;

use super::Scene;
use crate::app::opening::PathAnswer;
use crate::app::{App, Command};
use crate::widgets::focus::FocusGroup;
use crate::widgets::{
    Face, cells, colors, dim, entered, error_box, field, filled_button, ink, list_row, on_the_right, remedy_button,
    row, section, wrapped_row,
};

const MAX_RECENT: usize = 7;

pub fn show(ui: &mut Ui, app: &mut App, scene: &mut Scene) {
    let palette = colors(ui);
    let width = (ui.available_width() - 40.0).min(600.0);
    let margin = vec2((ui.available_width() - width) / 2.0, (ui.available_height() * 0.14).min(130.0));
    let place = ui.max_rect().shrink2(vec2(margin.x, 0.0)).with_min_y(ui.max_rect().top() + margin.y);
    ScrollArea::vertical().show(&mut ui.new_child(egui::UiBuilder::new().max_rect(place)), |ui| {
        logo(ui);
        ui.label(egui::RichText::new("deltaglass").font(Face::Title.font()).size(30.0));
        dim(ui, "See a Delta table's history, what each commit changed, and the rows at any version.");
        ui.add_space(18.0);
        wrapped_row(ui, |ui| {
            for (button, command) in [
                (filled_button(ui, "Open the demo", palette.link), Command::OpenDemo),
                (egui::Button::new("Learn how Delta works"), Command::Learn),
            ] {
                if ui.add(button).clicked() {
                    scene.run(command);
                }
            }
        });
        section(ui, "Your own table");
        ways_to_open(ui, app, scene);
    });
}

/// Draws a few commits, as the timeline does.
fn logo(ui: &mut Ui) {
    let (_, rect) = ui.allocate_space(vec2(120.0, 56.0));
    let palette = colors(ui);
    for (at, (up, down)) in [(12.0, 0.0), (22.0, 12.0), (9.0, 0.0), (32.0, 20.0), (15.0, 0.0)].into_iter().enumerate() {
        let x = rect.left() + at as f32 * 16.0;
        let middle = rect.top() + 33.0;
        let (above, below) = if at == 3 {
            (palette.rearranged, palette.rearranged.gamma_multiply(0.5))
        } else {
            (palette.added, palette.removed)
        };
        ui.painter().rect_filled(egui::Rect::from_x_y_ranges(x..=x + 11.0, middle - up..=middle), 3, above);
        if down > 0.0 {
            let bar = egui::Rect::from_x_y_ranges(x..=x + 11.0, middle + 2.0..=middle + 2.0 + down);
            ui.painter().rect_filled(bar, 3, below);
        }
    }
}

/// Returns the response of the path's field.
pub fn ways_to_open(ui: &mut Ui, app: &mut App, scene: &mut Scene) -> egui::Response {
    let path = row(ui, |ui| {
        on_the_right(ui, |ui| {
            if ui.button("Browse…").clicked() {
                scene.run(Command::Browse);
            }
            let is_clicked = ui.button("Open").clicked();
            let hint = "A table, a folder of tables, or s3:// to list your buckets";
            let path = field(ui, &mut app.typed_path, "Path", hint, ui.available_width());
            if is_clicked || entered(&path) {
                scene.run(Command::Open(app.typed_path.clone()));
            }
            path
        })
    });
    app.path_answer.take_if(|_| path.changed());
    ui.push_id("answer", |ui| path_answer(ui, app, scene));
    wrapped_row(ui, |ui| {
        if ui.button("Connect to a bucket…").on_hover_text("S3, Azure or Google Cloud").clicked() {
            scene.run(Command::Connect(None));
        }
        if ui.button("Connect to a Unity Catalog…").on_hover_text("Open-source, or Databricks'").clicked() {
            scene.run(Command::AskForCatalog);
        }
        ink("Or drop a folder on this window.", Face::Small, colors(ui).dim).word(ui);
    });
    if !app.settings.recent.is_empty() {
        section(ui, "Recent");
    }
    let mut recents = FocusGroup::begin(ui, "recent", app.settings.recent.len().min(MAX_RECENT), None);
    for (at, recent) in app.settings.recent.iter().take(MAX_RECENT).enumerate() {
        let address = Address::of(recent);
        let parent = address.parent().unwrap_or(address.clone());
        if recents.item(at, || entry(ui, recent, &address.name().unwrap_or_default(), &parent.to_string())) {
            scene.run(Command::Open(recent.clone()));
        }
    }
    if !app.settings.connections.is_empty() || app.settings.catalog.is_some() {
        section(ui, "Connections");
    }
    let catalogs = usize::from(app.settings.catalog.is_some());
    let mut connections = FocusGroup::begin(ui, "connections", catalogs + app.settings.connections.len(), None);
    if app.settings.catalog.is_some() {
        // A flag or the environment may have taken the saved one's place.
        let catalog = app.jobs.config().catalog.connection();
        let profile = catalog.profile.as_ref().map(|name| format!("profile {name}"));
        let detail = catalog.host.or(profile).unwrap_or("the environment".into());
        if connections.item(0, || entry(ui, "Connection uc://", "Unity Catalog", &detail)) {
            scene.run(Command::Open("uc://".into()));
        }
    }
    for (at, (bucket, connection)) in app.settings.connections.iter().enumerate() {
        let profile = connection.profile.as_ref().map(|name| format!("profile {name}"));
        let writes = connection.allows_writes.then_some("writes allowed");
        let details = [connection.get("aws_endpoint"), profile.as_deref(), writes].into_iter().flatten().join(" · ");
        if connections.item(catalogs + at, || entry(ui, &format!("Connection {bucket}"), bucket, &details)) {
            scene.run(Command::Connect(Some(bucket.clone())));
        }
    }
    path
}

fn path_answer(ui: &mut Ui, app: &mut App, scene: &mut Scene) {
    match &mut app.path_answer {
        Some(PathAnswer::Failure(error)) => {
            error_box(ui, error);
            remedy_button(ui, error.remedy.as_deref(), scene);
        }
        Some(PathAnswer::Buckets(list)) => {
            scene.commands.extend(list.show(ui, &app.jobs).map(|bucket| Command::Connect(Some(bucket.to_string()))));
        }
        None => {}
    }
}

/// Draws a line of a list, and returns whether it was clicked.
fn entry(ui: &mut Ui, label: &str, name: &str, detail: &str) -> bool {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 26.0));
    let is_clicked = list_row(ui, label, rect, label, false).clicked();
    let [left, right] = cells(rect, [-0.32, -0.68]);
    ink(name, Face::Bold, colors(ui).text).paint(ui.painter(), left, Align::Min);
    ink(detail, Face::Small, colors(ui).dim).paint(ui.painter(), right, Align::Max);
    is_clicked
}
