//! Draws an anomaly's figure for the commits around it, over the usual range.

use deltaglass_anomalies::Chart;
use deltaglass_query::usual::range;
use egui::{Rect, Role, Sense, Ui, WidgetInfo};

use crate::widgets::{colors, tint};

const MAX_PITCH: f32 = 13.0;

pub fn show(ui: &Ui, id: egui::Id, rect: Rect, chart: &Chart) {
    if chart.bars.is_empty() {
        return;
    }
    let palette = colors(ui);
    let pitch = (rect.width() / chart.bars.len() as f32).min(MAX_PITCH);
    let rect = rect.with_min_x(rect.right() - pitch * chart.bars.len() as f32);
    let [low, high] =
        range(chart.bars.iter().map(|bar| bar.value).chain(chart.usual.into_iter().flatten()).chain([0.0]));
    let y = |value: f64| {
        rect.bottom() - 2.0 - (rect.height() - 4.0) * ((value - low) / (high - low).max(f64::MIN_POSITIVE)) as f32
    };
    if let Some([least, most]) = chart.usual {
        let band = Rect::from_x_y_ranges(rect.x_range().expand(3.0), y(most) - 2.0..=y(least) + 2.0);
        ui.painter().rect_filled(band, 2, tint(palette.added).gamma_multiply(1.5));
    }
    for (at, bar) in chart.bars.iter().enumerate() {
        let left = rect.left() + pitch * at as f32;
        let [top, bottom] = [y(bar.value.max(0.0)), y(bar.value.min(0.0))];
        // An odd bar of nothing must still be seen.
        let least_height = if bar.is_odd { 4.0 } else { 1.5 };
        let place =
            Rect::from_x_y_ranges(left + pitch * 0.12..=left + pitch * 0.88, top.min(bottom - least_height)..=bottom);
        ui.painter().rect_filled(place, 1.5, if bar.is_odd { palette.removed } else { palette.bar });
    }
    let usual = chart.usual.map(|ends| format!(", usually {}", chart.unit.format_range(ends))).unwrap_or_default();
    let title = deltaglass_core::words::printable(&format!("{}{usual}", chart.title)).into_owned();
    let response = ui.interact(rect, id, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &title));
    let pointed = response.hover_pos().and_then(|pointer| chart.bars.get(((pointer.x - rect.left()) / pitch) as usize));
    if let Some(bar) = pointed {
        response.on_hover_text_at_pointer(format!("v{}: {}\n{title}", bar.version, chart.unit.format(bar.value)));
    }
}
