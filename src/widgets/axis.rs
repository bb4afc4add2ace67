//! The upright axis of a chart, with its grid lines.

use deltaglass_query::chart::ticks::{labelled, round_up};
use egui::{Align, Rangef, Rect, Stroke, Ui};

use super::ink::ink;
use super::theme::{Face, colors};

/// The labels take this much room to the left of the plot.
const LABEL_WIDTH: f32 = 74.0;

pub struct ValueAxis {
    plot: Rect,
    /// The values at the bottom and at the top.
    ends: [f64; 2],
    /// The difference in value between two grid lines.
    pitch: f64,
}

impl ValueAxis {
    /// The grid lines are at least `least_pitch` apart.
    pub fn new(plot: Rect, [mut least, mut most]: [f64; 2], least_pitch: f64) -> Self {
        // Zero is shown unless that would flatten the lines.
        if least > 0.0 && least < most / 2.0 {
            least = 0.0;
        }
        if most <= least {
            most = least + least.abs().max(1.0);
        }
        let pitch = round_up((most / 5.0 - least / 5.0).max(most.abs() * 1e-12).max(least_pitch));
        Self { plot, ends: [(least / pitch).floor() * pitch, (most / pitch).ceil() * pitch], pitch }
    }

    pub fn y(&self, value: f64) -> f32 {
        self.plot.bottom() - self.plot.height() * share(value, self.ends)
    }

    pub fn grid(&self, ui: &Ui, has_labels: bool) {
        let palette = colors(ui);
        let first = (self.ends[0] / self.pitch).round();
        let levels = (0..12).map(|line| (first + f64::from(line)) * self.pitch);
        for (level, label) in labelled(levels.take_while(|&level| level <= self.ends[1] + self.pitch / 2.0).collect()) {
            let y = self.y(level);
            ui.painter().hline(self.plot.x_range(), y, Stroke::new(1.0, palette.line.gamma_multiply(0.7)));
            let place =
                Rect::from_x_y_ranges(self.plot.left() - LABEL_WIDTH..=self.plot.left() - 8.0, Rangef::point(y));
            if has_labels {
                ink(&label, Face::Tiny, palette.dim).paint(ui.painter(), place, Align::Max);
            }
        }
    }
}

/// Returns how far along an axis a value lies, from 0 to 1.
pub fn share(value: f64, [low, high]: [f64; 2]) -> f32 {
    // The values are halved, since the whole span may be too large for a float.
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    if share.is_finite() { share as f32 } else { 0.5 }
}
