//! Draws the Partitions page and the Lookups page.

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::lookups::{Lookup, MAX_FILES};
use deltaglass_query::rows::Sort;
use egui::{Align, Rect, Stroke, Ui, vec2};

use super::{BaseLookup, PartitionColumn, SortedColumns, SortedPartitions};
use crate::app::{Command, Selection};
use crate::operations::optimize::OptimizePreset;
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::charts::value_ranges;
use crate::widgets::focus::one_stop;
use crate::widgets::{Face, List, cells, colors, headline, ink, list_row, loaded, padded, row_link, sort_heading};

const MARGIN: egui::Vec2 = vec2(14.0, 0.0);

pub fn partitions_page(ui: &mut Ui, session: &mut Session, scene: &mut Scene) {
    let pages = &mut session.views.health.layout;
    loaded(ui, scene, &pages.partitions(&session.cursor), |ui, scene, shown| {
        heading(ui, &shown.headline, "Click one for its rows.");
        partitions(ui, shown, &mut pages.sort, scene);
    });
}

pub fn lookups_page(ui: &mut Ui, session: &mut Session, scene: &mut Scene) {
    loaded(ui, scene, &session.views.health.layout.columns(&session.cursor), |ui, scene, shown| {
        heading(ui, &shown.headline, &columns_advice(shown));
        let list = List::new("columns", shown.lookups.columns.len(), 58.0);
        list.show(ui, ui.available_height() - 8.0, |ui, at, rect| column(ui, shown, at, rect, scene));
    });
}

fn heading(ui: &mut Ui, answer: &str, advice: &str) {
    padded(ui, |ui| {
        headline(ui, answer);
        ink(advice, Face::Small, colors(ui).dim).wrap(ui);
    });
}

fn line_places(line: Rect, is_wide: bool) -> [Rect; 7] {
    let [bar, action] = if is_wide { [line.width() * 0.12, 84.0] } else { [0.0, 0.0] };
    cells(line.shrink2(MARGIN), [-1.0, 62.0, 78.0, 70.0, bar, 106.0, action])
}

/// Where room is short, a partition's name and its link have a line above its figures.
fn row_places(row: Rect, is_wide: bool) -> [Rect; 7] {
    if is_wide {
        return line_places(row, is_wide);
    }
    let (upper, lower) = row.shrink2(vec2(0.0, 4.0)).split_top_bottom_at_fraction(0.5);
    let [name, action] = cells(upper.shrink2(MARGIN), [-1.0, 84.0]);
    let [_, files, rows, size, bar, median, _] = line_places(lower, is_wide);
    [name, files, rows, size, bar, median, action]
}

fn partitions(ui: &mut Ui, shown: &SortedPartitions, sort: &mut Sort<PartitionColumn>, scene: &mut Scene) {
    use PartitionColumn::*;
    let palette = colors(ui);
    let is_wide = ui.available_width() > 640.0;
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), 27.0));
    ui.painter().hline(band.x_range().shrink(20.0), band.bottom(), Stroke::new(1.0, palette.line));
    let [name, files, rows, size, _, median, _] = line_places(band, is_wide);
    one_stop(ui, "headings", || {
        sort_heading(ui, "Partition", name, Align::Min, Value, sort, false);
        for (label, column, place) in
            [("Files", Files, files), ("Rows", Rows, rows), ("Size", Size, size), ("Median file", Median, median)]
        {
            sort_heading(ui, label, place, Align::Max, column, sort, true);
        }
    });
    ui.add_space(-6.0);
    let height = if is_wide { 27.0 } else { 46.0 };
    List::new("partitions", shown.order.len(), height).show(ui, ui.available_height() - 8.0, |ui, at, rect| {
        let partition = shown.at(at);
        let label = shown.partitions.label(partition);
        let response = list_row(ui, shown.order[at], rect, &format!("Partition {label}"), false);
        let [name, files, rows, size, bar, median, action] = row_places(rect, is_wide);
        ink(&label, Face::Mono, palette.text).paint(ui.painter(), name, Align::Min);
        let figures = [
            (words::compact(partition.files.len() as u64), files),
            (partition.rows.map_or("?".into(), words::compact), rows),
            (words::bytes(partition.bytes), size),
            (words::bytes(partition.median_bytes), median),
        ];
        for (text, place) in figures {
            ink(&text, Face::Small, palette.text).paint(ui.painter(), place, Align::Max);
        }
        let share = partition.bytes as f32 / shown.most_bytes.max(1) as f32;
        let filled = bar.with_max_x(bar.left() + (bar.width() * share).max(1.0).min(bar.width()));
        ui.painter().rect_filled(filled.shrink2(vec2(0.0, 9.0)), 2, palette.added.gamma_multiply(0.6));
        let wants_optimize =
            partition.files.len() > 1 && row_link(ui, "Optimize…", action, &format!("Optimize {label}"));
        if let Some(filter) = (wants_optimize || response.clicked()).then(|| shown.condition(at)).flatten() {
            scene.run(if wants_optimize {
                Command::Optimize(OptimizePreset { filter, zorder: Vec::new() })
            } else {
                Command::ShowRows(filter)
            });
        }
    });
}

fn columns_advice(shown: &SortedColumns) -> String {
    let mut advice =
        "A line is one file's range of values. The less they overlap, the fewer files are read.".to_owned();
    if shown.lookups.is_sampled() {
        advice = format!("Estimated from {}. {advice}", count(MAX_FILES, "file"));
    }
    if shown.lookups.left_out > 0 {
        advice = format!("Without the last {}. {advice}", count(shown.lookups.left_out, "column"));
    }
    advice
}

fn column(ui: &mut Ui, shown: &SortedColumns, at: usize, rect: Rect, scene: &mut Scene) {
    let palette = colors(ui);
    let lookup = &shown.lookups.columns[at];
    let name = lookup.field.name();
    let reads = format!("Reads {}", shown.most_read(lookup));
    let response = list_row(ui, at, rect, &format!("Column {name}. {reads}"), false);
    if response.clicked() {
        scene.run(Command::Inspect(Selection::Column(lookup.field.path[0].name.clone())));
    }
    let is_wide = rect.width() > 640.0;
    let widths = if is_wide { [-0.3, -0.7, 240.0, 76.0] } else { [-0.5, -0.5, 200.0, 0.0] };
    let [title, chart, verdict, action] = cells(rect.shrink2(MARGIN + vec2(0.0, 5.0)), widths);
    let halves = |place: Rect| place.shrink2(vec2(0.0, 5.0)).split_top_bottom_at_fraction(0.5);
    let (upper, lower) = halves(title);
    let leaf = lookup.field.leaf();
    ink(&name, Face::Bold, palette.text).paint(ui.painter(), upper, Align::Min);
    let role = if leaf.is_partition { " · partition" } else { "" };
    ink(&format!("{}{role}", leaf.kind), Face::Small, palette.dim).paint(ui.painter(), lower, Align::Min);

    let is_poor = 2 * lookup.most_files_read > shown.lookups.files && lookup.most_files_read > 1;
    let color = if is_poor { palette.warning } else { palette.added };
    if let Some(values) = value_ranges(ui, chart, &lookup.ranges, color.gamma_multiply(0.8)) {
        response.on_hover_text_at_pointer(values);
    }
    let (upper, lower) = halves(verdict);
    ink(&reads, Face::Body, color).paint(ui.painter(), upper, Align::Min);
    let zorder_helps = shown.zorder_helps(lookup);
    if is_wide || !zorder_helps {
        ink(&remark(shown, lookup), Face::Small, palette.dim).paint(ui.painter(), lower, Align::Min);
    }
    if zorder_helps && row_link(ui, "Z-order…", if is_wide { action } else { lower }, &format!("Z-order by {name}")) {
        scene.run(Command::Optimize(OptimizePreset { filter: String::new(), zorder: vec![name] }));
    }
}

fn remark(shown: &SortedColumns, lookup: &Lookup) -> String {
    if lookup.files_without_range > 0 {
        return format!("No range for {}", count(lookup.files_without_range, "file"));
    }
    let share = |read: u64, files: u64| read as f32 / files.max(1) as f32;
    let now = share(lookup.most_files_read, shown.lookups.files);
    match shown.base_lookup(lookup) {
        // An append moves both figures a little, which is not worth a remark.
        Some(BaseLookup { version, most_files_read: read, files })
            if (share(read, files) - now).abs() > 0.1 || read > 2 * lookup.most_files_read =>
        {
            format!("It was {} of {} in v{version}", words::number(read), words::number(files))
        }
        _ if lookup.most_files_read > 2 * lookup.files_read => {
            format!("About {} for a mid-range value", words::number(lookup.files_read))
        }
        _ => String::new(),
    }
}
