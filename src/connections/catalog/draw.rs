//! Draws the form of the connection to a Unity Catalog.

use deltaglass_core::words;
use egui::Ui;

use super::{CatalogForm, CredentialSource, TestResult};
use crate::app::{App, Command};
use crate::connections::bucket::draw::{LABEL_WIDTH, profile_menu, remark};
use crate::shell::Scene;
use crate::widgets::{
    Face, choice, colors, dim, entered, error_box, field, filled_button, ink, labelled, on_the_right, progress,
    rest_of_row, row, secret_field,
};

pub fn show(ui: &mut Ui, form: &mut CatalogForm, app: &App, scene: &mut Scene) {
    crate::dialogs::draw::title(ui, "Connect to a Unity Catalog");
    dim(ui, "A Databricks workspace, or an open-source server. Its tables then open as uc://catalog.schema.table.");
    labelled(ui, "Sign in with", LABEL_WIDTH, |ui| {
        choice(ui, "Databricks profile", &mut form.source, CredentialSource::Profile);
        choice(ui, "Environment", &mut form.source, CredentialSource::Environment);
        choice(ui, "URL and token", &mut form.source, CredentialSource::Typed);
    });
    let mut is_entered = false;
    match form.source {
        CredentialSource::Profile => profile(ui, form, app),
        CredentialSource::Environment => {
            remark(ui, "Uses DATABRICKS_HOST, with DATABRICKS_TOKEN or a service principal.")
        }
        CredentialSource::Typed => is_entered = url_and_token(ui, form),
    }
    let connection = form.connection();
    let has_typed_host = form.source == CredentialSource::Typed && !form.host.trim().is_empty();
    if has_typed_host && let Err(error) = &connection {
        error_box(ui, error);
    }
    if let Some(load) = form.test_result(&app.jobs) {
        ui.separator();
        match (&load.answer, &load.busy) {
            (_, Some(busy)) => progress(ui, busy),
            (Some(Ok(test_result)), None) => success(ui, test_result),
            (Some(Err(error)), None) => error_box(ui, error),
            (None, None) => {}
        }
    }
    ui.add_space(4.0);
    row(ui, |ui| {
        if ui.add_enabled(connection.is_ok(), egui::Button::new("Test")).clicked() || is_entered {
            form.test();
        }
        if app.settings.catalog.is_some() && ui.button("Forget").on_hover_text("Delete the saved connection").clicked()
        {
            scene.run(Command::ForgetCatalog);
        }
        on_the_right(ui, |ui| {
            if ui.add_enabled(connection.is_ok(), filled_button(ui, "Connect", colors(ui).link)).clicked() {
                scene.run(Command::UseCatalog);
            }
            crate::dialogs::draw::close_button(ui);
        });
    });
}

fn profile(ui: &mut Ui, form: &mut CatalogForm, app: &App) {
    match form.profiles(&app.jobs) {
        None => {}
        Some(Err(error)) => error_box(ui, &error),
        Some(Ok(names)) if names.is_empty() => {
            remark(ui, "~/.databrickscfg has none. `databricks auth login` adds one.")
        }
        Some(Ok(names)) => {
            labelled(ui, "Profile", LABEL_WIDTH, |ui| profile_menu(ui, &mut form.profile, &names, None));
            remark(ui, "A profile may hold a token, a service principal or a browser login.");
        }
    }
}

/// Returns whether Enter was pressed in either field.
fn url_and_token(ui: &mut Ui, form: &mut CatalogForm) -> bool {
    let hint = "https://NAME.cloud.databricks.com, or http://localhost:8080";
    let url = labelled(ui, "URL", LABEL_WIDTH, |ui| field(ui, &mut form.host, "Catalog URL", hint, rest_of_row(ui)));
    let hint = "None, if the server asks for none";
    let token =
        labelled(ui, "Token", LABEL_WIDTH, |ui| secret_field(ui, &mut form.token, "Token", hint, rest_of_row(ui)));
    remark(ui, "The token is never saved, and lasts until you quit.");
    let is_entered = entered(&url) || entered(&token);
    if form.host.is_empty() {
        crate::dialogs::draw::focus(&url);
    }
    is_entered
}

fn success(ui: &mut Ui, TestResult { host, catalogs }: &TestResult) {
    let message = format!("Connected. {host} has {}.", words::count(catalogs.len(), "catalog"));
    ink("● ", Face::Tiny, colors(ui).added).and(&message, Face::Body, colors(ui).text).wrap(ui);
    if !catalogs.is_empty() {
        dim(ui, &words::list(catalogs));
    }
}
