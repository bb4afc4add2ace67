//! Draws the search for a value: a card for each table that holds it, with a line for each place.

use deltaglass_core::model::At;
use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::search::{Hit, Place};
use egui::Ui;

use super::{Findings, SearchForm, TableMatches};
use crate::app::opening::{self, Destination};
use crate::app::{App, Command};
use crate::dialogs::draw::{close_button, focus, title};
use crate::shell::Scene;
use crate::views::View;
use crate::widgets::{
    Face, callout, card, choice, colors, command_button, dim, entry_field, ink, link, loaded, on_the_right, row,
    row_from_right,
};

const MAX_SHOWN: usize = 50;
const LABEL_WIDTH: f32 = 140.0;

pub fn show(ui: &mut Ui, form: &mut SearchForm, app: &App, scene: &mut Scene) {
    title(ui, "Find everywhere");
    dim(ui, "Looks in every version's rows, in change data, and in the log. Enter starts, and reads every file.");
    row(ui, |ui| {
        let has_choice = form.table.is_some() && form.folder.is_some();
        let width = ui.available_width() - if has_choice { 200.0 } else { 0.0 };
        focus(&entry_field(ui, &mut form.value, "Value", "An address, a name or a number", width));
        if has_choice {
            choice(ui, "All tables", &mut form.is_in_folder, true);
            choice(ui, "This table", &mut form.is_in_folder, false);
        }
    });
    if let Some(load) = form.load(&app.jobs) {
        loaded(ui, scene, &load, |ui, scene, findings| results(ui, findings, app, scene));
    }
    row_from_right(ui, close_button);
}

fn results(ui: &mut Ui, findings: &Findings, app: &App, scene: &mut Scene) {
    let searched = count(findings.searched_tables, "table");
    let headline = match findings.tables.len() {
        0 => format!("It is in none of the {} of {searched}.", count(findings.searched_files, "file")),
        found => format!("It is in {} of {searched}.", words::number(found as u64)),
    };
    ink(&headline, Face::Bold, colors(ui).text).wrap(ui);
    if let Some(first) = findings.gaps.first() {
        let gaps = count(findings.gaps.len(), "place");
        callout(ui, colors(ui).warning, &format!("{gaps} could not be searched. {}", words::sentence(&first.message)));
    }
    for table in findings.tables.iter().take(MAX_SHOWN) {
        ui.push_id(&table.listed.name, |ui| card(ui, colors(ui).line, |ui| table_card(ui, table, app, scene)));
    }
    if findings.tables.len() > MAX_SHOWN {
        dim(ui, &format!("And {} more, which `deltaglass find` lists.", findings.tables.len() - MAX_SHOWN));
    }
}

fn table_card(ui: &mut Ui, table: &TableMatches, app: &App, scene: &mut Scene) {
    ui.spacing_mut().item_spacing.y = 4.0;
    let root = &table.listed.root;
    row(ui, |ui| {
        ink(&table.listed.name, Face::Bold, colors(ui).text).word(ui);
        let erase = Command::Erase(root.clone(), table.condition.clone().unwrap_or("false".into()));
        on_the_right(ui, |ui| command_button(ui, "Erase…", erase, app, scene));
    });
    for (&place, hit) in &table.matches.hits {
        let (name, text) = (words::capitalized(place.name()), hit.description());
        ui.horizontal_top(|ui| {
            let used = ink(&name, Face::Body, colors(ui).text).word(ui).rect.width();
            ui.add_space((LABEL_WIDTH - used).max(0.0));
            ui.vertical(|ui| match destination(place, hit, table) {
                Some(destination) if link(ui, &text).clicked() => {
                    scene.run(Command::Visit(opening::Place { root: root.clone(), destination }.into()));
                }
                Some(_) => {}
                None => drop(dim(ui, &text)),
            });
        });
    }
}

fn destination(place: Place, hit: &Hit, table: &TableMatches) -> Option<Destination> {
    let first = hit.versions.first().copied().map(At::Version);
    let (at, view, filter) = match place {
        Place::LiveRows => (At::Latest, View::Rows, table.condition.clone()),
        Place::OldRows => (first?, View::Rows, table.condition.clone()),
        Place::ChangeData => (first?, View::Changes, table.condition.clone()),
        _ => (first?, View::Log, None),
    };
    Some(Destination { at: Some(at), view: Some(view), filter, ..Destination::default() })
}
