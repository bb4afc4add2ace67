//! Draws a bucket connection's form, and the folders that it reaches.

use deltaglass_core::words;
use deltaglass_table::bucket::{Cloud, ObjectUrl, SignIn};
use egui::{Align, Ui};
use strum::VariantArray;

use super::{BrowsedFolder, ConnectForm, OptionField, Service};
use crate::app::{App, Command};
use crate::shell::Scene;
use crate::widgets::{
    Face, List, callout, cells, choice, colors, dim, entered, error_box, field, filled_button, guarded_button, ink,
    labelled, list_row, on_the_right, progress, rest_of_row, row, secret_field,
};

pub const LABEL_WIDTH: f32 = 100.0;
const ROW_HEIGHT: f32 = 26.0;
const SHOWN_ROWS: usize = 7;

pub fn show(ui: &mut Ui, form: &mut ConnectForm, app: &App, scene: &mut Scene) {
    crate::dialogs::draw::title(ui, "Connect to a bucket");
    let mut is_entered = place(ui, form);
    is_entered |= sign_in(ui, form, app);
    labelled(ui, "", LABEL_WIDTH, |ui| {
        ui.checkbox(&mut form.allows_writes, "Allow writing: restore, revert, vacuum, optimize and retention");
    });
    let checked = form.url().and_then(|url| form.connection().map(|_| url));
    if let Some(error) = checked.as_ref().err().filter(|_| !form.place.trim().is_empty()) {
        error_box(ui, error);
    }
    if let Some(bucket) = form.buckets().and_then(|list| list.show(ui, &app.jobs)) {
        form.go_to(bucket);
        form.test();
    }
    let mut is_table = false;
    if let Some(load) = form.browsed(&app.jobs) {
        ui.separator();
        match (&load.answer, &load.busy) {
            (Some(Ok(browsed)), busy) => {
                is_table = browsed.contents.is_table && busy.is_none();
                ui.add_enabled_ui(busy.is_none(), |ui| folders(ui, browsed, form));
            }
            (_, Some(busy)) => progress(ui, busy),
            (Some(Err(error)), None) => error_box(ui, error),
            (None, None) => {}
        }
    }
    ui.add_space(4.0);
    row(ui, |ui| {
        if form.place.trim().is_empty() {
            let refusal = form.connection().err().map(|error| words::sentence(&error.to_string()));
            if guarded_button(ui, "List the buckets", refusal.as_deref()) || is_entered {
                form.list_buckets();
            }
        } else if ui.add_enabled(checked.is_ok(), egui::Button::new("Test")).clicked() || is_entered {
            form.test();
        }
        buttons(ui, checked.ok(), is_table, app, scene);
    });
}

/// Returns whether Enter was pressed in one of the fields.
fn place(ui: &mut Ui, form: &mut ConnectForm) -> bool {
    labelled(ui, "Where", LABEL_WIDTH, |ui| {
        for &service in Service::VARIANTS {
            choice(ui, service.name(), &mut form.service, service);
        }
    });
    let label = if form.service == Service::Azure { "Container" } else { "Bucket" };
    let hint = "Its name and any prefix, or nothing to list them";
    let bucket = labelled(ui, label, LABEL_WIDTH, |ui| field(ui, &mut form.place, label, hint, rest_of_row(ui)));
    let is_entered = entered(&bucket);
    if form.place.is_empty() {
        crate::dialogs::draw::focus(&bucket);
    }
    option_fields(ui, form.service.location_fields(), form) || is_entered
}

fn option_fields(ui: &mut Ui, fields: &[OptionField], form: &mut ConnectForm) -> bool {
    let mut is_entered = false;
    for option in fields {
        is_entered |= labelled(ui, option.label, LABEL_WIDTH, |ui| {
            let draw = if option.is_secret { secret_field } else { field };
            entered(&draw(ui, form.text_of(option), option.label, option.hint, rest_of_row(ui)))
        });
    }
    is_entered
}

fn sign_in(ui: &mut Ui, form: &mut ConnectForm, app: &App) -> bool {
    let (usual, typed) = match form.service.cloud() {
        Cloud::S3 => ("AWS profile", "Keys"),
        Cloud::Azure => ("Azure CLI", "Key or SAS"),
        Cloud::Gcs => ("gcloud", "Key file"),
    };
    labelled(ui, "Sign in with", LABEL_WIDTH, |ui| {
        choice(ui, usual, &mut form.sign_in, SignIn::Usual);
        choice(ui, typed, &mut form.sign_in, SignIn::Typed);
        choice(ui, "Nothing: it is public", &mut form.sign_in, SignIn::Anonymous);
        choice(ui, "Instance metadata", &mut form.sign_in, SignIn::InstanceMetadata);
    });
    let keys = if form.sign_in == SignIn::Typed { form.service.keys() } else { &[] };
    let is_entered = option_fields(ui, keys, form);
    let text = match (form.sign_in, form.service.cloud()) {
        (SignIn::Usual, Cloud::S3) => {
            profile(ui, form, app);
            "A profile may hold keys, an SSO login, a role or a credential_process."
        }
        (SignIn::Usual, Cloud::Azure) => "Uses a key or a SAS from the environment, or else your `az login`.",
        (SignIn::Usual, Cloud::Gcs) => "Uses the environment's key file, or else gcloud's default credentials.",
        (SignIn::Typed, Cloud::Gcs) => "Only the path is saved.",
        (SignIn::Typed, _) => "They are never saved, and last until you quit.",
        (SignIn::Anonymous, _) => "No credentials are sent.",
        (SignIn::InstanceMetadata, _) => "Asks the cloud's metadata address for the role of this machine.",
    };
    remark(ui, text);
    is_entered
}

/// Draws a line of small print under a field.
pub fn remark(ui: &mut Ui, text: &str) {
    labelled(ui, "", LABEL_WIDTH, |ui| ink(text, Face::Small, colors(ui).dim).line(ui));
}

fn profile(ui: &mut Ui, form: &mut ConnectForm, app: &App) {
    let names = form.profiles(&app.jobs);
    labelled(ui, "Profile", LABEL_WIDTH, |ui| {
        profile_menu(ui, &mut form.profile, &names, Some("The environment, or the default"));
    });
}

/// If `automatic` gives a label for the empty name, that can be chosen too.
pub fn profile_menu(ui: &mut Ui, profile: &mut String, names: &[String], automatic: Option<&str>) {
    let chosen = if profile.is_empty() { automatic.unwrap_or_default() } else { &*profile };
    let menu = egui::ComboBox::from_id_salt("profile").width(260.0).selected_text(words::printable(chosen));
    let menu = menu.show_ui(ui, |ui| {
        if let Some(label) = automatic {
            ui.selectable_value(profile, String::new(), label);
        }
        for name in names {
            ui.selectable_value(profile, name.clone(), words::printable(name));
        }
    });
    menu.response.accessible_name("Profile");
}

fn folders(ui: &mut Ui, BrowsedFolder { folder, contents, are_tables }: &BrowsedFolder, form: &mut ConnectForm) {
    let palette = colors(ui);
    let content = match contents.folders.len() {
        _ if contents.is_table => "is a Delta table".into(),
        0 => "holds no folders".into(),
        folders => format!("holds {}", words::count(folders, "folder")),
    };
    row(ui, |ui| {
        if let Some(parent) = folder.parent()
            && ui.button("↑ Up").clicked()
        {
            form.go_to(parent);
        }
        let message = format!("Connected. {} {content}.", folder.name());
        ink("● ", Face::Tiny, palette.added).and(&message, Face::Body, palette.text).line(ui);
    });
    let height = contents.folders.len().min(SHOWN_ROWS) as f32 * ROW_HEIGHT;
    if !contents.folders.is_empty() {
        List::new(&folder.key, contents.folders.len(), ROW_HEIGHT).show(ui, height, |ui, at, rect| {
            let inner = &contents.folders[at];
            let is_table = are_tables.get(at) == Some(&true);
            let label = format!("{} {}", if is_table { "Table" } else { "Folder" }, inner.name());
            if list_row(ui, at, rect, &label, false).clicked() {
                form.go_to(inner.clone());
            }
            let [name, kind] = cells(rect, [-1.0, 110.0]);
            let face = if is_table { Face::Bold } else { Face::Body };
            ink(inner.name(), face, palette.text).paint(ui.painter(), name, Align::Min);
            let (mark, color) = if is_table { ("Delta table", palette.added) } else { ("▸", palette.dim) };
            ink(mark, if is_table { Face::Small } else { Face::Mono }, color).paint(ui.painter(), kind, Align::Max);
        });
    }
    if let Some(limit) = &contents.limit {
        callout(ui, palette.warning, &words::sentence(&limit.to_string()));
    } else if !contents.is_table && !contents.folders.is_empty() {
        dim(ui, "Go down to a table, or open all the tables under this folder.");
    }
}

fn buttons(ui: &mut Ui, url: Option<ObjectUrl>, is_table: bool, app: &App, scene: &mut Scene) {
    if let Some(bucket) = url.as_ref().map(ObjectUrl::bucket).filter(|name| app.settings.connections.contains_key(name))
        && ui.button("Forget").on_hover_text("Delete the saved connection").clicked()
    {
        scene.run(Command::ForgetConnection(bucket));
    }
    let is_open = url.is_some() && app.open_url() == url.as_ref();
    on_the_right(ui, |ui| {
        let label = match (is_open, is_table) {
            (true, _) => "Reconnect",
            (false, true) => "Open the table",
            (false, false) => "Open",
        };
        if ui.add_enabled(url.is_some(), filled_button(ui, label, colors(ui).link)).clicked() {
            scene.run(Command::UseConnection { opens: !is_open });
        }
        if !is_open && ui.add_enabled(url.is_some(), egui::Button::new("Save")).clicked() {
            scene.run(Command::UseConnection { opens: false });
        }
        crate::dialogs::draw::close_button(ui);
    });
}
