//! Draws one data file's lifetime, layout and statistics.

use deltaglass_core::secrets;
use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::analysis::file_detail::FileDetail;
use deltaglass_query::diff::files::FileEvent;
use deltaglass_table::store::file_name;
use deltaglass_table::{CommitIndex, FileId, Table};
use egui::Ui;

use crate::app::Command;
use crate::session::Session;
use crate::shell::Scene;
use crate::views::changes::files::draw::short_path;
use crate::widgets::facts::fact_with;
use crate::widgets::{Face, colors, dim, error_box, fact, ink, loaded, section, version_link, wrapped_row};

/// The most statistics or row groups that are listed.
const MAX_LISTED: usize = 64;
const LATEST_EVENTS: usize = 6;

pub fn show(ui: &mut Ui, session: &mut Session, id: FileId, scene: &mut Scene) {
    let cursor = &session.cursor;
    let palette = colors(ui);
    let table = &cursor.table;
    let file = &cursor.table.index.files[id];
    let life = cursor.table.index.lives[id];
    let name = short_path(file_name(&secrets::redact_url(&file.path)));
    super::draw::title(ui, ink(&name, Face::Bold, palette.text), scene);
    events(ui, table, session.inspector.life(cursor, id).as_ref().map_or(&[], |life| &life.events), scene);
    fact(ui, "Size", &words::bytes(file.size));
    fact(ui, "Rows", &file.records.map_or("not in the log".into(), words::number));
    let hides = file.vector.as_ref().map(|vector| format!("hides {}", count(vector.cardinality, "row")));
    fact(ui, "Deletion vector", hides.as_deref().unwrap_or("none"));
    ui.add_space(4.0);
    wrapped_row(ui, |ui| {
        if ui.button("Show rows").clicked() {
            scene.run(Command::ShowRowsOf(id));
        }
        if ui.button("See its add").clicked() {
            scene.run(Command::ShowLogEntry(life.born(), id));
        }
        if let Some(commit_index) = life.died()
            && ui.button("See its remove").clicked()
        {
            scene.run(Command::ShowLogEntry(commit_index, id));
        }
    });
    loaded(ui, scene, &session.inspector.file(cursor, id), |ui, _, detail| contents(ui, detail));
    section(ui, "Path");
    ink(&file.path, Face::MonoSmall, palette.dim).selectable(ui);
}

fn events(ui: &mut Ui, table: &Table, events: &[(CommitIndex, FileEvent)], scene: &mut Scene) {
    let hidden = 1..events.len().saturating_sub(LATEST_EVENTS);
    for (at, &(commit_index, event)) in events.iter().enumerate() {
        if !hidden.contains(&at) {
            let label = match event {
                FileEvent::Added => "Added by",
                FileEvent::NewVector => "New vector by",
                FileEvent::Removed => "Removed by",
            };
            let cause = commit_summary::title(table.commit(commit_index));
            fact_with(ui, label, |ui| version_link(ui, table, commit_index, &words::clipped(&cause, 18), scene));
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
    for (name, stats) in detail.statistics.iter().take(MAX_LISTED) {
        let bound = |bound: &Option<String>| words::clipped(bound.as_deref().unwrap_or("?"), 40).into_owned();
        let range = (stats.min.is_some() || stats.max.is_some())
            .then(|| format!("{} … {}", bound(&stats.min), bound(&stats.max)));
        let nulls = stats.nulls.filter(|&nulls| nulls > 0 || range.is_none()).map(|nulls| count(nulls, "null"));
        fact(ui, name, &range.into_iter().chain(nulls).collect::<Vec<_>>().join(", "));
    }
    section(ui, "Row groups on disk");
    match &detail.layout {
        Err(error) => error_box(ui, error),
        Ok(layout) => {
            for (at, group) in layout.row_groups.iter().enumerate().take(MAX_LISTED) {
                let size = format!("{}, {}", count(group.rows, "row"), words::bytes(group.compressed_bytes));
                fact(ui, &format!("{} of {}", at + 1, layout.row_groups.len()), &size);
            }
            if let Some(writer) = &layout.written_by {
                fact(ui, "Written by", writer);
            }
        }
    }
}
