//! Draws the open dialog over the rest of the window.

use deltaglass_core::Result;
use egui::{Align2, Color32, Context, Frame, Id, Modal, Response, ScrollArea, Ui, vec2};

use super::{Dialog, code, memory, rule, save, search, zone};
use crate::app::{App, Command};
use crate::connections::{bucket, catalog, cluster};
use crate::grid::Grid;
use crate::lake::batch;
use crate::operations;
use crate::shell::{Scene, palette, start};
use crate::widgets::{
    Face, callout, colors, dim, entered, error_box, field, filled_button, focus_all, ink, row_from_right,
};

pub fn show(context: &Context, app: &mut App, grid: &mut Grid, scene: &mut Scene) {
    // The dialog is taken out, so that it can borrow the rest of the state.
    let Some(mut dialog) = app.dialog.take() else { return };
    let id = Id::unique(("dialog", std::mem::discriminant(&dialog)));
    let screen = context.content_rect();
    // The dialog sits under the timeline where there is room, since a vacuum's plan shows there.
    let is_wide = matches!(&dialog, Dialog::Maintain(maintenance) if maintenance.form.is_wide());
    let mut height =
        if is_wide || matches!(dialog, Dialog::Connect(_) | Dialog::MaintainFolder(_)) { 780.0 } else { 640.0 };
    if is_wide && app.bucket().is_some() {
        height += operations::draw::HAZARD_HEIGHT + operations::draw::CONSENT_HEIGHT;
    }
    let top = (screen.height() - height).clamp(24.0, 200.0);
    let modal = Modal::new(id)
        .area(Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, top)))
        .backdrop_color(Color32::from_black_alpha(110));
    let response = modal.frame(Frame::window(&context.global_style()).inner_margin(22)).show(context, |ui| {
        ui.set_width(match dialog {
            Dialog::GoTo(_) | Dialog::Memory(_) | Dialog::TimeZone(_) => 460.0,
            Dialog::MaintainFolder(_) | Dialog::Shortcuts | Dialog::Search(_) => 760.0,
            _ if is_wide => 760.0,
            _ => 620.0,
        });
        ui.spacing_mut().item_spacing.y = 8.0;
        let room = screen.height() - top - 70.0;
        ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| match &mut dialog {
            Dialog::Open => {
                title(ui, "Open a table");
                focus(&start::ways_to_open(ui, app, scene));
            }
            Dialog::Connect(form) => bucket::draw::show(ui, form, app, scene),
            Dialog::Catalog(form) => catalog::draw::show(ui, form, app, scene),
            Dialog::Cluster { runs_query } => cluster::draw::show(ui, &mut app.cluster, *runs_query, &app.jobs, scene),
            Dialog::GoTo(text) => go_to(ui, text, app, scene),
            Dialog::Palette { search, chosen } => palette::commands(ui, search, chosen, app, scene),
            Dialog::Shortcuts => palette::shortcuts(ui),
            Dialog::Maintain(maintenance) => {
                operations::draw::show(ui, maintenance, &mut app.cluster, grid, &app.jobs, scene)
            }
            Dialog::MaintainFolder(form) => batch::draw::show(ui, form, &app.jobs, scene),
            Dialog::Save(form) => save::show(ui, form, &app.jobs),
            Dialog::TimeZone(typed) => zone::draw::show(ui, typed, scene),
            Dialog::Memory(form) => memory::draw::show(ui, form, &app.jobs, scene),
            Dialog::Rule(form) => rule::draw::show(ui, form, &app.jobs, scene),
            Dialog::Search(form) => search::draw::show(ui, form, app, scene),
            Dialog::Code(form) => {
                if let Some(session) = &app.session {
                    code::show(ui, form, &session.cursor, scene);
                }
            }
        });
        ui.should_close()
    });
    if dialog.is_writing() || !(response.inner || response.should_close()) {
        app.dialog = Some(dialog);
    } else if matches!(dialog, Dialog::GoTo(_)) {
        app.notice = None;
    }
}

pub fn title(ui: &mut Ui, text: &str) {
    ink(text, Face::Title, colors(ui).text).line(ui);
}

pub fn close_button(ui: &mut Ui) {
    if ui.button("Close").clicked() {
        ui.close();
    }
}

/// Gives a field the keyboard, unless another control has it.
pub fn focus(field: &Response) {
    if field.ctx.memory(|memory| memory.focused().is_none())
        && !field.ctx.input(|input| input.key_pressed(egui::Key::Escape))
    {
        focus_all(field);
    }
}

fn go_to(ui: &mut Ui, text: &mut String, app: &App, scene: &mut Scene) {
    title(ui, "Go to a version or a time");
    let typed = field(ui, text, "Version or time", "12, yesterday, 2 days ago, or Mar 1, 14:30", ui.available_width());
    if entered(&typed) {
        scene.run(Command::GoTo(text.clone()));
    }
    focus(&typed);
    let zones =
        if scene.clock.is_local { " “Mar 1, 14:30” is local time, and “2026-03-01 14:30” is UTC." } else { "" };
    dim(ui, &format!("A time takes you to the table as it was then.{zones}"));
    if let Some(notice) = &app.notice {
        callout(ui, colors(ui).warning, &notice.text);
    }
}

/// Ends a dialog with one field. `set` is the command that applies what is typed, or the reason why there is none.
pub fn setting_buttons(ui: &mut Ui, input: &Response, set: Result<Command>, scene: &mut Scene) {
    if let Err(error) = &set {
        error_box(ui, error);
    }
    let is_entered = entered(input);
    focus(input);
    row_from_right(ui, |ui| {
        let is_clicked = ui.add_enabled(set.is_ok(), filled_button(ui, "Set", colors(ui).link)).clicked();
        if let Ok(command) = set
            && (is_clicked || is_entered)
        {
            scene.run(command);
        }
        close_button(ui);
    });
}
