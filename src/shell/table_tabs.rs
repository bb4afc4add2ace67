//! The open tables, as tabs in the top bar.

use deltaglass_core::words;
use deltaglass_table::Address;
use deltaglass_table::bucket::Cloud;
use egui::{Align, CornerRadius, Popup, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use super::Scene;
use crate::app::{App, Bookmark, Command};
use crate::widgets::focus::FocusGroup;
use crate::widgets::{Face, Ink, chip, colors, hotspot, ink};

const HEIGHT: f32 = 30.0;
const CLOSE: f32 = 22.0;
const GAP: f32 = 5.0;
/// The width of the menu for the tabs that do not fit.
const MORE: f32 = 74.0;

/// A table's name, and the nearest folder that tells it from its namesakes.
fn title(ui: &Ui, app: &App, addresses: &[Address], at: usize) -> Ink {
    let is_current = app.current_position() == Some(at);
    let palette = colors(ui);
    let names = |address: &Address| {
        Vec::from_iter(std::iter::successors(Some(address.clone()), Address::parent).filter_map(|part| part.name()))
    };
    let name = addresses[at].name();
    let color = if is_current { palette.text } else { palette.dim };
    let badge = ink(badge(&addresses[at], app), Face::Tiny, palette.link);
    let title = badge.and(&words::clipped(name.as_deref().unwrap_or("table"), 28), Face::Bold, color);
    let title = if app.tables[at].bookmark.is_glance { title.slanted() } else { title };
    let others = addresses.iter().enumerate().filter(|(other, address)| *other != at && address.name() == name);
    let namesakes: Vec<Vec<String>> = others.map(|(_, address)| names(address)).collect();
    if namesakes.is_empty() {
        return title;
    }
    let own = names(&addresses[at]);
    let tells_apart = |depth: &usize| namesakes.iter().all(|other| other.get(*depth) != own.get(*depth));
    match own.get((1..own.len()).find(tells_apart).unwrap_or(1)) {
        Some(folder) => title.and(&format!("  {}", words::clipped(folder, 16)), Face::Small, palette.dim),
        None => title,
    }
}

/// Marks a table that is not on this machine, or is a copy to try a plan on.
fn badge(address: &Address, app: &App) -> &'static str {
    match address.as_url().map(|url| url.cloud) {
        Some(Cloud::S3) => "S3  ",
        Some(Cloud::Azure) => "Azure  ",
        Some(Cloud::Gcs) => "GCS  ",
        None if address.as_catalog_name().is_some() => "UC  ",
        None if address.starts_with(&app.home.copies().into()) => "Copy  ",
        None => "",
    }
}

/// The current tab, and as many of its neighbours as fit.
fn fitting(widths: &[f32], current: usize, room: f32) -> std::ops::Range<usize> {
    let sum = |tabs: std::ops::Range<usize>| widths[tabs].iter().map(|width| width + GAP).sum::<f32>();
    let room = if sum(0..widths.len()) <= room { room } else { room - MORE };
    let first = (0..current).find(|&first| sum(first..current + 1) <= room).unwrap_or(current);
    let end = (current + 1..=widths.len()).rfind(|&end| sum(first..end) <= room).unwrap_or(current + 1);
    first..end
}

pub fn show(ui: &mut Ui, app: &App, scene: &mut Scene) {
    if app.tables.is_empty() {
        return;
    }
    let current = app.current_position();
    let addresses: Vec<Address> = app.tables.iter().map(|table| table.address()).collect();
    let titles: Vec<Ink> = (0..addresses.len())
        .map(|at| {
            let title = title(ui, app, &addresses, at);
            match app.anomalies_in_tab(at) {
                0 => title,
                anomalies => title.and(&format!("  ● {anomalies}"), Face::Tiny, colors(ui).removed),
            }
        })
        .collect();
    let room = ui.available_width();
    let widths: Vec<f32> = titles.iter().map(|title| (title.clone().width(ui) + 14.0 + CLOSE).min(room)).collect();
    let shown = fitting(&widths, current.unwrap_or(0), room);
    ui.spacing_mut().item_spacing.x = GAP;
    FocusGroup::begin(ui, "tables", 1, None).item(0, || {
        for at in shown.clone() {
            let (_, rect) = ui.allocate_space(vec2(widths[at], HEIGHT));
            tab(ui, &app.tables[at].bookmark, titles[at].clone(), rect, Some(at) == current, scene);
        }
    });
    if shown.len() < titles.len() {
        Popup::menu(&chip(ui, &format!("{} more ▾", titles.len() - shown.len()), false)).show(|ui| {
            ui.spacing_mut().button_padding = vec2(8.0, 3.0);
            egui::ScrollArea::vertical().max_height(400.0).show(ui, |ui| {
                for (at, title) in titles.into_iter().enumerate().filter(|(at, _)| !shown.contains(at)) {
                    let address = &app.tables[at].bookmark.address;
                    if ui.button(egui::WidgetText::from(title)).on_hover_text(words::printable(address)).clicked() {
                        scene.run(Command::ShowTable(address.clone()));
                    }
                }
            });
        });
    }
    ui.spacing_mut().item_spacing.x = 8.0;
}

fn tab(ui: &Ui, bookmark: &Bookmark, title: Ink, rect: Rect, is_current: bool, scene: &mut Scene) {
    let address = bookmark.address.as_str();
    let palette = colors(ui);
    let fill = if is_current { palette.background } else { palette.panel };
    ui.painter().rect(rect, 6, fill, Stroke::new(1.0, palette.hovered), StrokeKind::Inside);
    if is_current {
        let underline = ui.painter().with_clip_rect(rect.with_min_y(rect.bottom() - 2.0));
        underline.rect_filled(rect, CornerRadius::same(6), palette.link);
    }
    let name = title.text().to_owned();
    let response = hotspot(ui, address, rect, &format!("Tab of {name}"), is_current);
    let (label, corner) = rect.split_left_right_at_x(rect.right() - CLOSE);
    title.paint(ui.painter(), label.with_min_x(label.left() + 11.0), Align::Min);
    let close = ui.interact(corner.shrink2(vec2(1.0, 5.0)), response.id.with("close"), Sense::CLICK);
    close.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Close the tab of {name}")));
    let color = if close.hovered() { palette.text } else { palette.dim };
    ink("×", Face::Body, color).paint(ui.painter(), corner.with_max_x(corner.right() - 3.0), Align::Center);
    if close.clicked() || response.middle_clicked() {
        scene.run(Command::CloseTable(address.into()));
    } else if response.double_clicked() {
        scene.run(Command::KeepTable(address.into()));
    } else if response.clicked() {
        scene.run(Command::ShowTable(address.into()));
    }
    let advice = if bookmark.is_glance { "\nThe next table takes this tab. Double-click to keep it." } else { "" };
    response.on_hover_text(format!("{}{advice}", words::printable(address)));
}
