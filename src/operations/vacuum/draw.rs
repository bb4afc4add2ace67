//! The charts in a vacuum's and an optimize's plan.

use deltaglass_core::model::time;
use deltaglass_core::words::{self, count};
use deltaglass_maintain::Plan;
use deltaglass_maintain::optimize::Optimize;
use deltaglass_maintain::vacuum::{Reason, Vacuum};
use deltaglass_query::analysis::inventory::{Amount, Class, Shares};
use egui::{Align, Color32, Sense, Ui, vec2};
use egui_extras::Column;

use super::form::SizeBins;
use crate::widgets::charts::{class_color, histogram, storage_bar, value_ranges};
use crate::widgets::ink::{ink, section};
use crate::widgets::list::{List, cells};
use crate::widgets::table::{number_cell, table, text_cell};
use crate::widgets::theme::{Face, Palette, colors};

pub fn deletions(ui: &mut Ui, plan: &Vacuum, shares: &Shares) {
    let palette = colors(ui);
    storage_bar(ui, shares);
    let columns = [Column::exact(192.0), Column::exact(88.0), Column::exact(72.0), Column::remainder().clip(true)];
    table(ui, "classes", &columns).body(|mut body| {
        for (class, amount) in shares.present() {
            body.row(24.0, |mut row| {
                let swatch = ink("■ ", Face::Body, class_color(class, palette));
                text_cell(&mut row, swatch.and(&words::capitalized(class.name()), Face::Body, palette.text));
                number_cell(&mut row, ink(&count(amount.files, "file"), Face::Body, palette.text));
                number_cell(&mut row, ink(&words::bytes(amount.bytes), Face::Body, palette.text));
                let (fate, color) = fate_of(class, amount, plan, palette);
                row.col(|ui| {
                    ui.add_space(14.0);
                    ink(&fate, Face::Body, color).line(ui);
                });
            });
        }
    });
    if plan.has_work() {
        let header =
            egui::CollapsingHeader::new(format!("List the {}", count(plan.doomed.len(), "file"))).id_salt("doomed");
        header.show_unindented(ui, |ui| doomed_files(ui, plan));
    }
}

fn fate_of(class: Class, amount: Amount, plan: &Vacuum, palette: &Palette) -> (String, Color32) {
    match (class, plan.next_expiry) {
        (Class::Expired, _) => ("Delete".into(), palette.removed),
        (Class::NeverCommitted, _) => {
            match plan.doomed.iter().filter(|file| file.reason == Reason::NeverCommitted).count() as u64 {
                0 => ("Keep: a writer may still commit them".into(), palette.dim),
                doomed if doomed == amount.files => ("Delete".into(), palette.removed),
                doomed => (format!("Delete {doomed}; the rest are too new"), palette.removed),
            }
        }
        (Class::TimeTravel, Some(at)) => {
            (format!("Keep; the next expires in {}", words::span(at.saturating_sub(time::now()))), palette.dim)
        }
        _ => ("Keep".into(), palette.dim),
    }
}

fn doomed_files(ui: &mut Ui, plan: &Vacuum) {
    let palette = colors(ui);
    List::new("doomed", plan.doomed.len(), 20.0).show(ui, 150.0, |ui, at, rect| {
        let file = &plan.doomed[at];
        let [path, reason, size] = cells(rect, [-1.0, 80.0, 70.0]);
        let color = if file.reason == Reason::Expired { palette.text } else { palette.warning };
        ink(&file.path, Face::MonoSmall, color).paint_whole(ui, path, Align::Min);
        ink(file.reason.name(), Face::Small, palette.dim).paint(ui.painter(), reason, Align::Min);
        ink(&words::bytes(file.size), Face::Small, palette.dim).paint(ui.painter(), size, Align::Min);
    });
}

pub fn file_sizes(ui: &mut Ui, plan: &Optimize, before: &SizeBins, after: &SizeBins) {
    if !plan.has_work() {
        return;
    }
    let palette = colors(ui);
    let is_used = |&bin: &usize| before[bin] + after[bin] > 0;
    let Some(first) = (0..63).find(is_used) else { return };
    let last = (0..63).rfind(is_used).unwrap_or(first);
    let bins = first.saturating_sub(1)..last + 2;
    let edge = |bin: usize| words::bytes(1_u64 << bin.min(63));
    let sides = [("before", palette.dim), ("after", palette.rearranged)];
    ui.spacing_mut().item_spacing.x = 28.0;
    ui.columns_const::<2, _>(|columns| {
        for ((ui, counts), (when, color)) in columns.iter_mut().zip([before, after]).zip(sides) {
            section(ui, &format!("File sizes {when}"));
            histogram(ui, &counts[bins.clone()], color, [&edge(bins.start), &edge(bins.end)], |at| {
                format!(
                    "{} of {} to {}",
                    count(counts[bins.start + at], "file"),
                    edge(bins.start + at),
                    edge(bins.start + at + 1)
                )
            });
        }
    });
    for ranges in plan.ranges.iter().take(4) {
        ui.columns_const::<2, _>(|columns| {
            for ((ui, spans), (when, color)) in columns.iter_mut().zip([&ranges.before, &ranges.after]).zip(sides) {
                ink(&format!("{} in each file, {when}", ranges.column), Face::Tiny, palette.dim).line(ui);
                let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 48.0), Sense::hover());
                if let Some(values) = value_ranges(ui, rect, spans, color) {
                    response.on_hover_text_at_pointer(values);
                }
            }
        });
    }
}
