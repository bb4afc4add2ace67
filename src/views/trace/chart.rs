//! Draws the line chart of a trace, with each commit's own change as bars under it.

use deltaglass_query::chart::ticks::round_up;
use deltaglass_query::trace::curve::Curve;
use deltaglass_query::usual::range;
use deltaglass_table::CommitIndex;
use egui::{Align, CursorIcon, Pos2, Rangef, Rect, Response, Role, Sense, Shape, Stroke, Ui, WidgetInfo, pos2, vec2};

use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::axis::ValueAxis;
use crate::widgets::charts::{series_color, step_line};
use crate::widgets::{Face, colors, empty, ink};

const LABEL_HEIGHT: f32 = 14.0;
/// The bars take this share of the height.
const BARS_SHARE: f32 = 0.24;

struct Plot<'a> {
    curve: &'a Curve,
    rect: Rect,
    /// The commit positions at the left and right edges.
    x_span: [f64; 2],
    axis: ValueAxis,
}

pub fn show(ui: &mut Ui, curve: &Curve, selected: CommitIndex, height: f32, scene: &mut Scene) {
    let Some(heights) = curve.heights() else {
        let extent = if curve.is_unfinished { "the versions so far" } else { "any version" };
        return empty(ui, "There is nothing to draw.", &format!("The measure gives no number at {extent}."));
    };
    let (whole, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Chart of the trace"));
    let first = curve.commit_indexes.first().map_or(0, |commit_index| commit_index.position()) as f64;
    let inner = Rect::from_min_max(whole.min + vec2(58.0, 16.0), whole.max - vec2(14.0, 22.0));
    let has_bars = curve.own_changes.iter().any(|(_, change)| *change != 0.0);
    let (lines, bars) = inner.split_top_bottom_at_fraction(if has_bars { 1.0 - BARS_SHARE } else { 1.0 });
    let plot = Plot {
        curve,
        rect: lines,
        x_span: [first, (curve.table.last_index().position() as f64).max(first + 1.0)],
        axis: ValueAxis::new(lines, heights, 0.0),
    };
    plot.grid(ui, whole);
    let x = plot.x(selected);
    if plot.rect.x_range().expand(0.5).contains(x) {
        let ends = [pos2(x, whole.top()), pos2(x, inner.bottom())];
        ui.painter().extend(Shape::dashed_line(&ends, Stroke::new(1.0, colors(ui).link), 3.0, 3.0));
    }
    plot.lines(ui);
    if has_bars {
        plot.bars(ui, bars.with_min_y(bars.top() + 12.0));
    }
    plot.follow_pointer(ui, response, selected, scene);
}

impl Plot<'_> {
    fn x(&self, commit_index: CommitIndex) -> f32 {
        let [first, last] = self.x_span;
        egui::lerp(self.rect.x_range(), ((commit_index.position() as f64 - first) / (last - first)) as f32)
    }

    fn grid(&self, ui: &Ui, whole: Rect) {
        let palette = colors(ui);
        self.axis.grid(ui, self.curve.is_numeric);
        let [first, last] = self.x_span;
        let stride = round_up(((last - first) * 90.0 / f64::from(self.rect.width().max(90.0))).max(1.0)) as usize;
        let ticks = (first as usize).next_multiple_of(stride)..self.curve.table.commit_count();
        for commit_index in ticks.step_by(stride).map(CommitIndex::at) {
            let center = pos2(self.x(commit_index), whole.bottom() - 9.0);
            let place = Rect::from_center_size(center, vec2(80.0, LABEL_HEIGHT));
            let label = format!("v{}", self.curve.table.version(commit_index));
            ink(&label, Face::Tiny, palette.dim).paint(ui.painter(), place, Align::Center);
        }
    }

    fn lines(&self, ui: &Ui) {
        let palette = colors(ui);
        let mut labels = Vec::new();
        for (at, line) in self.curve.lines.iter().enumerate().rev() {
            let points = self.curve.points(line).map(|(index, height)| pos2(self.x(index), self.axis.y(height)));
            let corners = step_line(points);
            let color = series_color(at, palette);
            if let Some(&end) = corners.last() {
                ui.painter().circle_filled(end, 2.5, color);
                labels.push((end, &line.label, color));
            }
            ui.painter().line(corners, Stroke::new(1.8, color));
        }
        // Labels are placed from the lowest up, each above its line and above the label before.
        labels.sort_by(|a, b| b.0.y.total_cmp(&a.0.y));
        let mut floor = f32::INFINITY;
        for (end, label, color) in labels {
            floor = (floor - LABEL_HEIGHT).min(end.y - 10.0);
            let place = Rect::from_x_y_ranges(end.x - 160.0..=end.x, Rangef::point(floor.max(self.rect.top() - 10.0)));
            ink(label, Face::Tiny, color).paint(ui.painter(), place, Align::Max);
        }
    }

    /// Where commits outnumber pixels, a bar shows the largest change among them.
    fn bars(&self, ui: &Ui, rect: Rect) {
        let palette = colors(ui);
        let (curve, line) = (self.curve, &self.curve.lines[0]);
        let [low, high] = range(curve.own_changes.iter().map(|(_, change)| change / 2.0).chain([0.0]));
        let y = |change: f64| rect.bottom() - rect.height() * ((change / 2.0 - low) / (high - low)) as f32;
        let half = (rect.width() / (self.x_span[1] - self.x_span[0]) as f32 * 0.35).clamp(0.8, 7.0);
        let column = |(commit_index, _): &(CommitIndex, f64)| (self.x(*commit_index) / 2.0) as i32;
        for changes in curve.own_changes.chunk_by(|a, b| column(a) == column(b)) {
            let is_surprising = changes.iter().any(|(commit_index, _)| line.is_surprising(*commit_index));
            let [least, most] = range(changes.iter().map(|(_, change)| *change).chain([0.0]));
            let x = self.x(changes[0].0);
            // A surprising step of nothing must still be seen.
            let top = y(most).min(y(least) - if is_surprising { 3.0 } else { 0.0 });
            let color = if is_surprising { palette.warning } else { palette.bar };
            ui.painter().rect_filled(Rect::from_x_y_ranges(x - half..=x + half, top..=y(least)), 1, color);
        }
        ui.painter().hline(rect.x_range(), y(0.0), Stroke::new(1.0, palette.line));
        let label = Rect::from_x_y_ranges(rect.left() - 74.0..=rect.left() - 8.0, rect.y_range());
        ink("each step", Face::Tiny, palette.dim).paint(ui.painter(), label, Align::Max);
    }

    /// Returns the position in the curve of the commit that is nearest to a point.
    fn nearest(&self, point: Pos2) -> usize {
        let commit_indexes = &self.curve.commit_indexes;
        let after = commit_indexes.partition_point(|&index| self.x(index) < point.x).min(commit_indexes.len() - 1);
        let before = after.saturating_sub(1);
        if point.x - self.x(commit_indexes[before]) < self.x(commit_indexes[after]) - point.x { before } else { after }
    }

    fn follow_pointer(&self, ui: &Ui, response: Response, selected: CommitIndex, scene: &mut Scene) {
        let curve = self.curve;
        let palette = colors(ui);
        if let Some(pointer) = response.interact_pointer_pos() {
            let commit_index = curve.commit_indexes[self.nearest(pointer)];
            let is_press = ui.input(|input| input.pointer.any_pressed());
            if commit_index != selected {
                scene.run(if is_press { Command::Select(commit_index) } else { Command::Scrub(commit_index) });
            }
            return;
        }
        let Some(at) = response.hover_pos().map(|pointer| self.nearest(pointer)) else { return };
        let commit_index = curve.commit_indexes[at];
        for (nth, line) in curve.lines.iter().enumerate() {
            if let Some(height) = line.values[at].height {
                ui.painter().circle_filled(
                    pos2(self.x(commit_index), self.axis.y(height)),
                    3.5,
                    series_color(nth, palette),
                );
            }
        }
        response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui_at_pointer(|ui| {
            let version = ink(&format!("v{} ", curve.table.version(commit_index)), Face::Bold, palette.link);
            version.followed_by(super::draw::commit_name(ui, &curve.table, commit_index)).word(ui);
            for (nth, line) in curve.lines.iter().enumerate() {
                let value = &line.values[at];
                let before = at.checked_sub(1).map(|before| &line.values[before]).filter(|before| *before != value);
                let change = before.map_or(value.to_string(), |before| format!("{before} → {value}"));
                ink(format!("{} {change}", line.label).trim_start(), Face::Small, series_color(nth, palette)).word(ui);
            }
        });
    }
}
