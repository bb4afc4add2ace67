//! Draws the file diff: a sentence, the tiles, then the list.

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::commit_summary;
use deltaglass_table::store::split;
use deltaglass_table::{CommitIndex, FileId, Totals};
use egui::{Align, Color32, Rect, Response, Stroke, Ui, vec2};

use super::{FileChange, FileColumn, FileDiffPage, FileList, tiles};
use crate::app::{Command, Picture, Selection};
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::views::changes::RowDiff;
use crate::widgets::focus::one_stop;
use crate::widgets::{
    Face, List, Palette, cells, chip, colors, dim, empty, field, headline, ink, list_row, loaded, on_the_left,
    on_the_right, padded, row, sort_heading,
};

/// Up to this size, the rows are compared automatically, so that the sentence can count them.
const EAGER_BYTES: u64 = 64 << 20;
/// A bucket has a lower limit, since scrubbing must not run up a bill.
const EAGER_BYTES_IN_BUCKET: u64 = 4 << 20;

/// A list this short needs no search.
const FEW_FILES: usize = 12;

pub fn change_color(change: FileChange, palette: &Palette) -> Color32 {
    match change {
        FileChange::Removed => palette.removed,
        FileChange::Added => palette.added,
        FileChange::Vector => palette.warning,
        FileChange::Kept => palette.dim,
    }
}

/// Shortens a long file name, as in `region=emea/part-00001-5a02….parquet`.
pub fn short_path(path: &str) -> String {
    let path = deltaglass_core::secrets::redact(path);
    let (folder, name) = split(&path);
    let name = if name.len() > 30 {
        format!("{}.{}", words::clipped(name, 18), name.rsplit('.').next().unwrap_or_default())
    } else {
        name.into()
    };
    deltaglass_table::store::join(folder, &name)
}

/// A click selects the file, and a double click opens its rows.
pub fn handle_file_click(response: &Response, id: FileId, scene: &mut Scene) {
    if response.double_clicked() {
        scene.run(Command::ShowRowsOf(id));
    } else if response.clicked() {
        scene.run(Command::Inspect(Selection::File(id)));
    }
}

pub fn show(ui: &mut Ui, ViewContext { session, settings, .. }: ViewContext<'_>, scene: &mut Scene) {
    let load = session.views.changes.files.load(&session.cursor);
    let rewrites =
        |shown: &FileList| shown.totals(FileChange::Removed).files + shown.totals(FileChange::Vector).files > 0;
    let eager_bytes = if session.cursor.table.store.is_remote() { EAGER_BYTES_IN_BUCKET } else { EAGER_BYTES };
    let is_cheap = load.current().is_some_and(|shown| rewrites(shown) && shown.changed_bytes() <= eager_bytes);
    let rows = if is_cheap {
        session.views.changes.load_unfiltered(&session.cursor, settings).current().cloned()
    } else {
        None
    };
    let chosen = if let Selection::File(id) = session.selection { Some(id) } else { None };
    padded(ui, |ui| {
        loaded(ui, scene, &load, |ui, scene, shown| {
            let top = ui.cursor().top();
            headline(ui, &sentence(shown, rows.as_deref()));
            figures(ui, shown, rows.as_deref());
            if shown.groups.is_empty() {
                let advice = "Press → for the next version, or see its commit in the Log view.";
                return empty(ui, "This version has no files.", advice);
            }
            tiles::show(ui, shown, chosen, scene);
            let drawn = Rect::from_x_y_ranges(ui.max_rect().x_range(), top..=ui.cursor().top());
            scene.pictures.insert(Picture::Files, drawn.expand2(vec2(16.0, 6.0)));
            ui.add_space(6.0);
            list_controls(ui, &mut session.views.changes.files, shown);
            list(ui, &mut session.views.changes.files, shown, chosen, scene);
        });
    });
}

fn sentence(shown: &FileList, rows: Option<&RowDiff>) -> String {
    let snapshot = &shown.snapshot;
    let [removed, added, vectors, _] = shown.totals;
    let subject = match shown.base {
        _ if snapshot.table.store.is_plain_parquet() => {
            return format!("The rows are in {}.", count(added.files, "Parquet file"));
        }
        None if snapshot.version() > 0 => {
            let files = count(added.files, "file");
            return format!("The log starts again at version {}, with {files}.", snapshot.version());
        }
        Some(base) if snapshot.table.index.parent(snapshot.commit_index) != Some(base) => {
            format!("Going from v{} to v{}", snapshot.table.version(base), snapshot.version())
        }
        _ => commit_summary::title(snapshot.commit()).replace("Write · append", "Append").replace("Write · o", "O"),
    };
    let with_rows =
        |totals: Totals| totals.rows().map(|rows| format!(" with {}", count(rows, "row"))).unwrap_or_default();
    let action = match (removed.files, added.files, vectors.files) {
        (0, 0, 0) => "changed no files".into(),
        (0, files, 0) => format!("added {}{}", count(files, "file"), with_rows(added)),
        (files, 0, 0) => format!("removed {}{}", count(files, "file"), with_rows(removed)),
        (0, _, files) => format!("changed the deletion vector of {}", count(files, "file")),
        (old, new, _) => format!("removed {} and added {}", count(old, "file"), words::number(new)),
    };
    let hides_effect = vectors.files > 0 || removed.files > 0 && added.files > 0;
    let effect = rows.filter(|_| hides_effect).map(|rows| effect_on_rows(rows.changes.counts())).unwrap_or_default();
    format!("{subject} {action}. {effect}").trim_end().into()
}

/// Returns a sentence such as `That updated 212 rows and inserted 40.`
fn effect_on_rows(counts: [u64; 3]) -> String {
    let mut parts = Vec::new();
    for (verb, rows) in ["updated", "inserted", "deleted"].into_iter().zip(counts).filter(|(_, rows)| *rows > 0) {
        let amount = if parts.is_empty() { count(rows, "row") } else { words::number(rows) };
        parts.push(format!("{verb} {amount}"));
    }
    if parts.is_empty() { "No row changed.".into() } else { format!("That {}.", words::list(parts)) }
}

fn figures(ui: &mut Ui, shown: &FileList, rows: Option<&RowDiff>) {
    let palette = colors(ui);
    let table = &shown.snapshot.table;
    let from = shown.base.map(|base| format!("v{} → ", table.version(base))).unwrap_or_default();
    let mut line = ink(&format!("{from}v{}", shown.snapshot.version()), Face::Body, palette.dim);
    for change in FileChange::ALL.into_iter().filter(|&change| shown.totals(change).files > 0) {
        let totals = shown.totals(change);
        let text = match change {
            FileChange::Kept => format!("{} kept", words::number(totals.files)),
            _ => format!("{}{}, {}", change.sign(), count(totals.files, "file"), words::bytes(totals.bytes())),
        };
        line = line.and(" · ", Face::Body, palette.dim).and(&text, Face::Body, change_color(change, palette));
    }
    let copied = rows
        .filter(|rows| rows.changes.copied > 0)
        .map(|rows| format!(" · {} copied", count(rows.changes.copied, "unchanged row")));
    line.and(&copied.unwrap_or_default(), Face::Body, palette.dim).line(ui);
}

fn list_controls(ui: &mut Ui, view: &mut FileDiffPage, shown: &FileList) {
    let has_changes = shown.has_changes();
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            if view.with_kept || !view.search.is_empty() || shown.list.len() > FEW_FILES {
                let width = (ui.available_width() * 0.35).min(200.0);
                field(ui, &mut view.search, "Find a file", "Find a file", width);
            }
            on_the_left(ui, |ui| {
                let shows_all = view.with_kept || !has_changes || !view.search.trim().is_empty();
                if has_changes && chip(ui, "Changed files", !shows_all).clicked() {
                    view.with_kept = false;
                    view.search = String::new();
                }
                if chip(ui, "All files", shows_all).clicked() {
                    view.with_kept = true;
                }
            });
        });
    });
}

fn list(ui: &mut Ui, view: &mut FileDiffPage, shown: &FileList, chosen: Option<FileId>, scene: &mut Scene) {
    let palette = colors(ui);
    let table = &shown.snapshot.table;
    let widths =
        if ui.available_width() > 560.0 { [34.0, -0.62, 96.0, 84.0, -0.38] } else { [26.0, -1.0, 72.0, 68.0, 0.0] };
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), 28.0));
    ui.painter().rect_filled(band, 4, palette.panel);
    let headings = [
        ("", FileColumn::Change),
        ("File", FileColumn::Path),
        ("Rows", FileColumn::Rows),
        ("Size", FileColumn::Size),
        ("Lifetime", FileColumn::Lifetime),
    ];
    let columns = |row: Rect| {
        let mut columns = cells(row, widths);
        columns[4].min.x += 14.0;
        columns
    };
    one_stop(ui, "headings", || {
        for ((label, column), rect) in headings.into_iter().zip(columns(band)).filter(|(_, rect)| rect.is_positive()) {
            let align = if matches!(column, FileColumn::Rows | FileColumn::Size) { Align::Max } else { Align::Min };
            sort_heading(ui, label, rect, align, column, &mut view.sort, false);
        }
    });
    if shown.list.is_empty() {
        dim(ui, "No file's path has that text. Clear the search to see them all.");
        return;
    }
    ui.add_space(-6.0);
    List::new("files", shown.list.len(), 27.0).show(ui, ui.available_height() - 8.0, |ui, at, rect| {
        let (change, id) = shown.list[at];
        let painter = ui.painter();
        let file = &table.index.files[id];
        let life = table.index.lives[id];
        let color = change_color(change, palette);
        let name = format!("{} file {}", change.name(), file.path);
        handle_file_click(&list_row(ui, id, rect, &name, chosen == Some(id)), id, scene);
        let [sign, path, rows, size, lifetime] = columns(rect);
        ink(change.sign(), Face::Mono, color).paint(painter, sign, Align::Center);
        ink(&short_path(&file.path), Face::Mono, palette.text).paint(painter, path, Align::Min);
        let live_rows = file.live_rows().map_or("?".into(), words::number);
        ink(&live_rows, Face::Body, palette.text).paint(painter, rows, Align::Max);
        ink(&words::bytes(file.size), Face::Body, palette.text).paint(painter, size, Align::Max);
        let middle = rect.center().y;
        let track = Rect::from_x_y_ranges(lifetime.left()..=lifetime.right() - 8.0, middle - 4.0..=middle + 4.0);
        let x = |commit_index: CommitIndex| {
            track.left() + (track.width() - 4.0) * commit_index.position() as f32 / table.commit_count() as f32
        };
        if track.is_positive() {
            let life =
                track.with_min_x(x(life.born())).with_max_x(x(life.died().unwrap_or(table.last_index().next())) + 4.0);
            painter.rect_filled(track, 4, palette.raised);
            painter.rect_filled(life, 4, color);
        }
        painter.hline(rect.x_range(), rect.bottom() - 0.5, Stroke::new(1.0, palette.line.gamma_multiply(0.55)));
    });
}
