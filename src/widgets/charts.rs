//! Small charts: bars, histograms, step lines and treemaps.

use deltaglass_core::words;
use deltaglass_query::analysis::inventory::{Class, SizeByClass};
use deltaglass_query::analysis::lookups::{DRAWN_FILES, FileRange};
use egui::{Align, Color32, Painter, Pos2, Rect, Response, Role, Sense, Shape, Stroke, Ui, WidgetInfo, pos2, vec2};
use itertools::Itertools;

use super::ink::ink;
use super::theme::{Face, Palette, colors};

pub fn class_color(class: Class, palette: &Palette) -> Color32 {
    match class {
        Class::Live => palette.added,
        Class::TimeTravel => palette.link,
        Class::Expired => palette.removed,
        Class::NeverCommitted => palette.warning,
        Class::ChangeData => palette.change_data,
        Class::Withheld => palette.link.gamma_multiply(0.5),
        Class::Log => palette.dim,
        Class::Other => palette.dim.gamma_multiply(0.5),
    }
}

pub fn series_color(nth: usize, palette: &Palette) -> Color32 {
    let Palette { warning, rearranged, added, link, removed, change_data, text, dim, .. } = *palette;
    [warning, rearranged, added, link, removed, change_data, text, dim][nth % 8]
}

/// Draws parts side by side, each as wide as its share and never too thin to see.
pub fn stack(painter: &Painter, rect: Rect, parts: &[(u64, Color32)], gap: f32) {
    let parts: Vec<_> = parts.iter().filter(|(size, _)| *size > 0).collect();
    let total = parts.iter().map(|(size, _)| *size as f32).sum::<f32>();
    let least = gap * 2.5;
    let spare = (rect.width() + gap - parts.len() as f32 * least).max(0.0);
    let mut left = rect.left();
    for (size, color) in parts {
        let width = least + spare * *size as f32 / total;
        painter.rect_filled(Rect::from_x_y_ranges(left..=left + width - gap, rect.y_range()), gap * 1.5, *color);
        left += width;
    }
}

pub fn storage_bar(ui: &mut Ui, shares: &SizeByClass) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::hover());
    let parts: Vec<_> =
        shares.present().map(|(class, amount)| (amount.bytes, class_color(class, colors(ui)))).collect();
    stack(ui.painter(), rect, &parts, 2.0);
}

/// Draws one tile of a treemap, split by what its files are for. Its tooltip has the figures.
pub fn shares_tile(ui: &Ui, place: Rect, label: &str, shares: &SizeByClass) -> Response {
    let palette = colors(ui);
    let place = place.shrink(1.5);
    let faded = |class| class_color(class, palette).gamma_multiply(0.42);
    let parts: Vec<_> = shares.present().map(|(class, amount)| (amount.bytes, faded(class))).collect();
    stack(ui.painter(), place, &parts, 0.0);
    if place.width() > 56.0 && place.height() > 20.0 {
        let line = place.shrink2(vec2(6.0, 0.0)).with_max_y(place.top() + 22.0);
        // The end of a name says more than its start.
        let fits = label.chars().count() as f32 * 6.7 < line.width();
        let name = if fits { label } else { label.rsplit(['.', '/']).next().unwrap_or(label) };
        let name = ink(name, Face::MonoSmall, palette.text);
        let size = words::bytes(shares.bytes());
        if place.height() > 40.0 {
            name.paint(ui.painter(), line, Align::Min);
            ink(&size, Face::Tiny, palette.text).paint(ui.painter(), line.translate(vec2(0.0, 16.0)), Align::Min);
        } else {
            name.and(&format!("  {size}"), Face::Tiny, palette.text).paint(ui.painter(), line, Align::Min);
        }
    }
    let response = ui.interact(place, ui.make_persistent_id(("tile", label)), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Tile of {label}")));
    response.on_hover_ui_at_pointer(|ui| {
        ink(label, Face::Bold, palette.text).word(ui);
        for (class, amount) in shares.present().filter(|(_, amount)| amount.bytes > 0) {
            ink(&format!("{} {}", words::bytes(amount.bytes), class.name()), Face::Small, palette.text).word(ui);
        }
    })
}

/// Draws a line per file, from its minimum to its maximum. Returns the two values of the line under the pointer.
pub fn value_ranges(ui: &Ui, rect: Rect, spans: &[FileRange], color: Color32) -> Option<String> {
    ui.painter().rect_filled(rect, 3, colors(ui).raised.gamma_multiply(0.5));
    let shown: Vec<&FileRange> = spans.iter().step_by(spans.len().div_ceil(DRAWN_FILES).max(1)).collect();
    let pitch = (rect.height() / shown.len().max(1) as f32).min(10.0);
    let mut pointed = None;
    for (at, span) in shown.into_iter().enumerate() {
        let [left, right] = span.ends.map(|end| rect.left() + (rect.width() - 2.0) * end);
        let top = rect.top() + at as f32 * pitch;
        ui.painter().rect_filled(Rect::from_x_y_ranges(left..=right + 2.0, top..=top + pitch * 0.65), 1, color);
        if ui.rect_contains_pointer(Rect::from_x_y_ranges(rect.x_range(), top..=top + pitch)) {
            pointed = Some(words::printable(&span.labels.join(" … ")).into());
        }
    }
    pointed
}

/// Draws bars over a line, with a label under each end. `describe` gives a bar's tooltip.
pub fn histogram(ui: &mut Ui, counts: &[u64], color: Color32, ends: [&str; 2], describe: impl Fn(usize) -> String) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 78.0), Sense::hover());
    let (plot, labels) = rect.split_top_bottom_at_y(rect.bottom() - 18.0);
    let palette = colors(ui);
    let most = counts.iter().copied().max().unwrap_or(0).max(1);
    let width = plot.width() / counts.len().max(1) as f32;
    for (at, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        let left = plot.left() + at as f32 * width;
        let height = (plot.height() * count as f32 / most as f32).max(2.0);
        let bar = Rect::from_x_y_ranges(left + 1.0..=left + width - 1.0, plot.bottom() - height..=plot.bottom());
        ui.painter().rect_filled(bar, 2, color);
    }
    ui.painter().hline(plot.x_range(), plot.bottom(), Stroke::new(1.0, palette.line));
    let (left, right) = labels.split_left_right_at_fraction(0.5);
    ink(ends[0], Face::Tiny, palette.dim).paint(ui.painter(), left, Align::Min);
    ink(ends[1], Face::Tiny, palette.dim).paint(ui.painter(), right, Align::Max);
    let hovered = response.hover_pos().map(|pointer| ((pointer.x - plot.left()) / width) as usize);
    if let Some(at) = hovered.filter(|&at| at < counts.len()) {
        response.on_hover_text_at_pointer(describe(at));
    }
}

/// Returns the corners of a step line. Of the points in one pixel, only the extremes and the last stay.
pub fn step_line(points: impl Iterator<Item = Pos2>) -> Vec<Pos2> {
    let mut corners: Vec<Pos2> = Vec::new();
    let mut points = points.peekable();
    while let Some(first) = points.next() {
        let x = first.x.round();
        let (mut top, mut bottom, mut last) = (first.y, first.y, first.y);
        while let Some(point) = points.next_if(|point| point.x.round() == x) {
            (top, bottom, last) = (top.min(point.y), bottom.max(point.y), point.y);
        }
        let before = corners.last().map_or(first.y, |corner| corner.y);
        // Every corner costs time to draw, and one of under half a pixel cannot be seen.
        let is_flat = top > before - 0.5 && bottom < before + 0.5;
        if is_flat && !corners.is_empty() && points.peek().is_some() {
            continue;
        }
        let spikes = [top, bottom].into_iter().filter(|&y| y < before.min(last) || y > before.max(last));
        corners.extend([before].into_iter().chain(spikes).chain([last]).dedup().map(|y| pos2(x, y)));
    }
    corners
}

pub fn diamond(centre: Pos2, radius: f32, color: Color32) -> Shape {
    let corners = [(0.0, -radius), (radius, 0.0), (0.0, radius), (-radius, 0.0)];
    Shape::convex_polygon(corners.map(|(x, y)| centre + vec2(x, y)).into(), color, Stroke::NONE)
}

/// Marks a commit that looks wrong.
pub fn anomaly_flag(painter: &Painter, centre: Pos2, palette: &Palette) {
    painter.circle_filled(centre, 6.5, palette.removed);
    painter.vline(centre.x, centre.y - 3.8..=centre.y + 1.0, Stroke::new(1.8, palette.background));
    painter.circle_filled(centre + vec2(0.0, 3.2), 1.0, palette.background);
}

pub fn hatch(painter: &Painter, rect: Rect, color: Color32) {
    const PITCH: f32 = 8.0;
    let painter = painter.with_clip_rect(rect);
    for line in (rect.left() / PITCH) as i32..=((rect.right() + rect.height()) / PITCH) as i32 {
        let x = line as f32 * PITCH;
        painter.line_segment([pos2(x, rect.top()), pos2(x - rect.height(), rect.bottom())], Stroke::new(1.2, color));
    }
}

/// Shares out an area by halving it, which keeps the pieces near square. `sizes` must be in descending order.
pub fn treemap(rect: Rect, sizes: &[u64]) -> Vec<Rect> {
    if sizes.len() <= 1 {
        return vec![rect; sizes.len()];
    }
    let sum = |sizes: &[u64]| sizes.iter().map(|&size| size.max(1) as f64).sum::<f64>();
    let half = (1..sizes.len()).find(|&cut| sum(&sizes[..cut]) * 2.0 >= sum(sizes)).unwrap_or(sizes.len() - 1);
    let share = (sum(&sizes[..half]) / sum(sizes)) as f32;
    let (first, second) = if rect.width() > rect.height() {
        rect.split_left_right_at_fraction(share)
    } else {
        rect.split_top_bottom_at_fraction(share)
    };
    [treemap(first, &sizes[..half]), treemap(second, &sizes[half..])].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_line_drops_flat_stretches_and_keeps_a_spike_within_one_pixel() {
        let points = [(0.0, 9.0), (1.0, 9.1), (2.0, 9.0), (2.1, 1.0), (2.2, 9.0), (3.0, 5.0), (4.0, 5.0), (5.0, 5.0)];
        let corners = [(0.0, 9.0), (2.0, 9.0), (2.0, 1.0), (2.0, 9.0), (3.0, 9.0), (3.0, 5.0), (5.0, 5.0)];
        assert_eq!(step_line(points.into_iter().map(Pos2::from)), corners.map(Pos2::from));
    }
}
