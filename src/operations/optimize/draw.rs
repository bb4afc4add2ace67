//! Draws the sizes and value ranges of the files, before and after an optimize.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_maintain::optimize::Optimize;
use deltaglass_maintain::{Plan, Summary};
use egui::{Sense, Ui, vec2};

use crate::operations::draw::figures;
use crate::operations::form::Preview;
use crate::widgets::charts::{histogram, value_ranges};
use crate::widgets::{Face, colors, ink, section};

/// How many files there are in each power of two of size.
type SizeBins = [u64; 64];

pub struct FileSizes {
    plan: Arc<Optimize>,
    before: SizeBins,
    after: SizeBins,
}

impl FileSizes {
    pub fn of(plan: Arc<Optimize>) -> Self {
        let [before, after] = plan.sizes().map(binned);
        Self { plan, before, after }
    }
}

impl Preview for FileSizes {
    fn figures(&self, ui: &mut Ui, summary: &Summary) {
        figures(ui, summary);
        file_sizes(ui, &self.plan, &self.before, &self.after);
    }
}

fn binned(sizes: Vec<u64>) -> SizeBins {
    let mut bins = [0; 64];
    for size in sizes {
        bins[size.max(1).ilog2() as usize] += 1;
    }
    bins
}

fn file_sizes(ui: &mut Ui, plan: &Optimize, before: &SizeBins, after: &SizeBins) {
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
                let bin = bins.start + at;
                format!("{} of {} to {}", count(counts[bin], "file"), edge(bin), edge(bin + 1))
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
