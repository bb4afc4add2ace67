//! How a view looks while its answer is on the way, or has failed.

use std::sync::Arc;
use std::time::Duration;

use deltaglass_core::{Error, ErrorKind, Remedy, words};
use egui::{Align, Frame, Layout, ProgressBar, Rect, Ui, UiBuilder, vec2};

use super::controls::{callout, on_the_left, row, row_from_right};
use super::ink::ink;
use super::theme::{Face, colors};
use crate::app::Command;
use crate::jobs::{Busy, Load};
use crate::shell::Scene;

/// An answer that comes within a few frames replaces the old one without a flicker.
const DIM_AFTER: Duration = Duration::from_millis(60);
const PROGRESS_AFTER: Duration = Duration::from_millis(300);

/// Draws the answer. A stale one is dimmed, and gives no commands.
pub fn loaded<V>(ui: &mut Ui, scene: &mut Scene, load: &Load<V>, draw: impl FnOnce(&mut Ui, &mut Scene, &Arc<V>)) {
    let place = ui.available_rect_before_wrap();
    let given = scene.commands.len();
    let opacity = ui.opacity();
    if load.busy.as_ref().is_some_and(|busy| busy.since.elapsed() >= DIM_AFTER) {
        ui.set_opacity(opacity.min(0.4));
    }
    match &load.answer {
        Some(Ok(value)) => draw(ui, scene, value),
        Some(Err(error)) => failure(ui, scene, error),
        None => {}
    }
    ui.set_opacity(opacity);
    let Some(busy) = &load.busy else { return };
    scene.commands.truncate(given);
    // While a scrub or a busy writer keeps the answers coming, there is nothing to cancel.
    if busy.answered.unwrap_or(busy.since).elapsed() < PROGRESS_AFTER {
        return ui.ctx().request_repaint_after(DIM_AFTER);
    }
    let size = vec2(place.width().min(360.0) - 16.0, 44.0);
    let place = Rect::from_min_size(place.center_top() + vec2(-size.x / 2.0, 6.0), size);
    let mut over =
        ui.new_child(UiBuilder::new().id_salt("progress").max_rect(place).layout(Layout::top_down(Align::Min)));
    Frame::popup(ui.style()).show(&mut over, |ui| progress(ui, busy));
    if load.answer.is_none() {
        ui.allocate_space(vec2(0.0, 56.0));
    }
}

/// Like [`loaded`], but never dims the last answer. It suits answers that a live table keeps renewing.
pub fn loaded_live<V>(
    ui: &mut Ui,
    scene: &mut Scene,
    mut load: Load<V>,
    draw: impl FnOnce(&mut Ui, &mut Scene, &Arc<V>),
) {
    if load.answer.is_some() {
        load.busy = None;
    }
    loaded(ui, scene, &load, draw);
}

pub fn progress(ui: &mut Ui, busy: &Busy) {
    ui.ctx().request_repaint_after(Duration::from_millis(100));
    let stage = Some(busy.progress.stage()).filter(|stage| !stage.is_empty()).unwrap_or("Working");
    row_from_right(ui, |ui| {
        if ui.button("Cancel").clicked() {
            busy.progress.cancel();
        }
        match busy.progress.fraction() {
            Some(fraction) => {
                ui.add(ProgressBar::new(fraction).desired_width(70.0).desired_height(6.0).fill(colors(ui).link))
            }
            None => ui.spinner(),
        }
        .accessible_name("Progress");
        on_the_left(ui, |ui| ink(stage, Face::Small, colors(ui).text).line(ui));
    });
}

pub fn error_box(ui: &mut Ui, error: &Error) {
    let is_mild = matches!(error.kind, ErrorKind::Missing | ErrorKind::Cancelled | ErrorKind::Conflict);
    let color = if is_mild { colors(ui).warning } else { colors(ui).removed };
    callout(ui, color, &words::sentence(&error.to_string().replace('\n', " ")));
}

fn failure(ui: &mut Ui, scene: &mut Scene, error: &Error) {
    let margin = if ui.available_width() > 700.0 { 20 } else { 4 };
    Frame::new().inner_margin(egui::Margin::symmetric(margin, 4)).show(ui, |ui| {
        error_box(ui, error);
        // A request that is wrong would only fail again.
        if error.kind != ErrorKind::Invalid {
            row(ui, |ui| {
                if ui.button("Try again").clicked() {
                    scene.run(Command::Refresh);
                }
                remedy_button(ui, error.remedy.as_deref(), scene);
            });
        }
    });
}

pub fn remedy_button(ui: &mut Ui, remedy: Option<&Remedy>, scene: &mut Scene) {
    let (label, command) = match remedy {
        None | Some(Remedy::RunOnSpark) => return,
        Some(Remedy::Repair) => ("Plan a repair…".into(), Command::Maintain(crate::operations::Operation::Repair)),
        Some(Remedy::ConnectCatalog) => ("Sign in or change the catalog…".into(), Command::AskForCatalog),
        Some(Remedy::ChooseCluster) => ("Change the cluster…".into(), Command::AskForCluster),
        Some(Remedy::Connect(url)) => ("Sign in or change the connection…".into(), Command::Connect(Some(url.clone()))),
        Some(Remedy::AlsoRead(place)) => (format!("Allow reading {place}"), Command::AlsoRead(place.clone())),
        Some(Remedy::UseOwnCredentials(table)) => {
            ("Use my own cloud credentials".into(), Command::UseOwnCredentials(table.clone()))
        }
        Some(Remedy::AcceptStale(table)) => ("Read the folder as it is".into(), Command::AcceptStale(table.clone())),
    };
    if ui.button(words::printable(&label)).clicked() {
        scene.run(command);
    }
}
