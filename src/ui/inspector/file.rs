//! One data file: its life, its layout and its statistics.

use egui::Ui;

use crate::app::Command;
use crate::app::session::Session;
use crate::delta::Table;
use crate::delta::diff::files::FileEvent;
use crate::delta::inspect::FileDetail;
use crate::delta::log::{FileId, Step};
use crate::delta::store::split;
use crate::learn::story;
use crate::ui::Scene;
use crate::ui::tabs::files::short_path;
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{version_link, wrapped_row};
use crate::ui::widgets::facts::{fact, fact_with};
use crate::ui::widgets::ink::{dim, ink, section};
use crate::ui::widgets::waiting::{loaded, trouble};
use crate::words::{self, count};

/// Of statistics, and of row groups.
const LISTED: usize = 64;
const LATEST_EVENTS: usize = 6;

pub fn show(ui: &mut Ui, session: &mut Session, id: FileId, scene: &mut Scene) {
    let (cursor, palette) = (&session.cursor, colors(ui));
    let (table, file, life) = (&cursor.table, &cursor.table.index.files[id], cursor.table.index.lives[id]);
    super::title(ui, ink(&short_path(split(&file.path).1), Face::Bold, palette.text), scene);
    events(ui, table, session.inspector.life(cursor, id).as_ref().map_or(&[], |life| &life.events), scene);
    fact(ui, "Size", &words::bytes(file.size));
    fact(ui, "Rows", &file.records.map_or("not in the log".into(), words::number));
    fact(
        ui,
        "Deletion vector",
        &file.vector.as_ref().map_or("none".into(), |vector| format!("hides {}", count(vector.cardinality, "row"))),
    );
    ui.add_space(4.0);
    wrapped_row(ui, |ui| {
        let removal = life.died().map(|step| ("See its remove", Command::ShowLogEntry(step, id)));
        for (label, command) in
            [("Show rows", Command::ShowRowsOf(id)), ("See its add", Command::ShowLogEntry(life.born(), id))]
                .into_iter()
                .chain(removal)
        {
            scene.commands.extend(ui.button(label).clicked().then_some(command));
        }
    });
    loaded(ui, scene, &session.inspector.file(cursor, id), |ui, _, detail| contents(ui, detail));
    section(ui, "Path");
    ink(&file.path, Face::MonoSmall, palette.dim).selectable(ui);
}

fn events(ui: &mut Ui, table: &Table, events: &[(Step, FileEvent)], scene: &mut Scene) {
    let hidden = 1..events.len().saturating_sub(LATEST_EVENTS);
    for (at, &(step, event)) in events.iter().enumerate() {
        if !hidden.contains(&at) {
            let label = match event {
                FileEvent::Added => "Added by",
                FileEvent::NewVector => "New vector by",
                FileEvent::Removed => "Removed by",
            };
            let cause = story::title(table.commit(step));
            fact_with(ui, label, |ui| version_link(ui, table, step, &words::clipped(&cause, 18), scene));
        } else if at == hidden.start {
            fact(ui, "Then", &count(hidden.len(), "other change"));
        }
    }
    if events.last().is_some_and(|(_, event)| *event != FileEvent::Removed) {
        fact(ui, "Removed by", "still live");
    }
}

fn contents(ui: &mut Ui, detail: &FileDetail) {
    section(ui, "Statistics in the log");
    if detail.statistics.is_empty() {
        dim(ui, "None, so no filter can skip this file by them.");
    }
    for (name, stats) in detail.statistics.iter().take(LISTED) {
        let bound = |bound: &Option<String>| words::clipped(bound.as_deref().unwrap_or("?"), 40).into_owned();
        let range = (stats.min.is_some() || stats.max.is_some())
            .then(|| format!("{} … {}", bound(&stats.min), bound(&stats.max)));
        let nulls = stats.nulls.filter(|&nulls| nulls > 0 || range.is_none()).map(|nulls| count(nulls, "null"));
        fact(ui, name, &range.into_iter().chain(nulls).collect::<Vec<_>>().join(", "));
    }
    section(ui, "Row groups on disk");
    match &detail.layout {
        Err(error) => trouble(ui, error),
        Ok(layout) => {
            for (at, (rows, bytes)) in layout.row_groups.iter().enumerate().take(LISTED) {
                fact(
                    ui,
                    &format!("{} of {}", at + 1, layout.row_groups.len()),
                    &format!("{}, {}", count(*rows, "row"), words::bytes(*bytes)),
                );
            }
            layout.written_by.iter().for_each(|writer| fact(ui, "Written by", writer));
        }
    }
}
