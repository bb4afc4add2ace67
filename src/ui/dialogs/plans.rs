//! The pictures in a vacuum's and an optimize's plan.

use egui::{Align, Rect, Sense, Ui, vec2};

use crate::app::storage::Shares;
use crate::delta::maintain::Plan;
use crate::delta::maintain::optimize::Optimize;
use crate::delta::maintain::vacuum::{Reason, Vacuum};
use crate::delta::maintain::zorder::Span;
use crate::delta::storage::Class;
use crate::delta::time;
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::charts::{class_color, histogram, storage_bar};
use crate::ui::widgets::ink::{ink, section};
use crate::ui::widgets::list::{List, cells};
use crate::words::{self, count};

pub fn vacuum(ui: &mut Ui, plan: &Vacuum, shares: &Shares) {
    let palette = colors(ui);
    storage_bar(ui, shares);
    let orphans = plan.doomed.iter().filter(|file| file.reason == Reason::NeverCommitted).count() as u64;
    for (class, (files, bytes)) in Class::ALL.into_iter().zip(*shares).filter(|(_, (files, _))| *files > 0) {
        let (fate, color) = match (class, plan.next_expiry) {
            (Class::Expired, _) => ("Delete".into(), palette.removed),
            (Class::NeverCommitted, _) if orphans == files => ("Delete".into(), palette.removed),
            (Class::NeverCommitted, _) if orphans > 0 => {
                (format!("Delete {orphans}; the rest are too new"), palette.removed)
            }
            (Class::NeverCommitted, _) => ("Keep: a writer may still commit them".into(), palette.dim),
            (Class::TimeTravel, Some(at)) => {
                (format!("Keep; the next expires in {}", words::span(at.saturating_sub(time::now()))), palette.dim)
            }
            _ => ("Keep".into(), palette.dim),
        };
        let [name, number, size, verdict] =
            cells(ui.allocate_space(vec2(ui.available_width(), 20.0)).1, [200.0, 96.0, 80.0, -1.0]);
        ink("■ ", Face::Body, class_color(class, palette))
            .and(&words::capitalized(class.name()), Face::Body, palette.text)
            .paint(ui.painter(), name, Align::Min);
        ink(&count(files, "file"), Face::Body, palette.text).paint(ui.painter(), number, Align::Max);
        ink(&words::bytes(bytes), Face::Body, palette.text).paint(ui.painter(), size, Align::Max);
        ink(&fate, Face::Body, color).paint(ui.painter(), verdict.with_min_x(verdict.left() + 10.0), Align::Min);
    }
    if plan.has_work() {
        egui::CollapsingHeader::new(format!("List the {}", count(plan.doomed.len(), "file")))
            .id_salt("doomed")
            .show_unindented(ui, |ui| {
                List::new("doomed", plan.doomed.len(), 20.0).show(ui, 150.0, |ui, at, rect| {
                    let (file, [path, size]) = (&plan.doomed[at], cells(rect, [-1.0, 70.0]));
                    let color = if file.reason == Reason::Expired { palette.text } else { palette.warning };
                    ink(&file.path, Face::MonoSmall, color).paint(ui.painter(), path, Align::Min);
                    ink(&words::bytes(file.size), Face::Small, palette.dim).paint(ui.painter(), size, Align::Min);
                    ui.interact(rect, ui.make_persistent_id(at), Sense::hover()).on_hover_text(format!(
                        "{}: {}",
                        file.reason.name(),
                        words::printable(&file.path)
                    ));
                });
            });
    }
}

pub fn optimize(ui: &mut Ui, plan: &Optimize, sizes: &[[u64; 64]; 2]) {
    let (palette, used) = (colors(ui), |bin: &usize| sizes[0][*bin] + sizes[1][*bin] > 0);
    let (Some(first), Some(last), true) = ((0..63).find(used), (0..63).rfind(used), plan.has_work()) else { return };
    let bins = first.saturating_sub(1)..last + 2;
    let edge = |bin: usize| words::bytes(1_u64 << bin.min(63));
    let sides = [("before", palette.dim), ("after", palette.rearranged)];
    ui.spacing_mut().item_spacing.x = 28.0;
    ui.columns_const::<2, _>(|columns| {
        for ((ui, counts), (when, color)) in columns.iter_mut().zip(sizes).zip(sides) {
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
                value_ranges(ui, spans, color);
            }
        });
    }
}

/// A line per file, from its least value to its greatest.
fn value_ranges(ui: &mut Ui, spans: &[Span], color: egui::Color32) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 48.0), Sense::hover());
    ui.painter().rect_filled(rect, 3, colors(ui).background);
    let shown: Vec<&Span> = spans.iter().step_by(spans.len().div_ceil(24).max(1)).collect();
    let pitch = (rect.height() / shown.len().max(1) as f32).min(10.0);
    for (at, span) in shown.into_iter().enumerate() {
        let ([left, right], top) =
            (span.ends.map(|end| rect.left() + (rect.width() - 2.0) * end), rect.top() + at as f32 * pitch);
        ui.painter().rect_filled(Rect::from_x_y_ranges(left..=right + 2.0, top..=top + pitch * 0.65), 1, color);
        if response.hover_pos().is_some_and(|pointer| (top..top + pitch).contains(&pointer.y)) {
            response.clone().on_hover_text_at_pointer(words::printable(&span.labels.join(" … ")));
        }
    }
}
