//! Draws a query's result as bars, lines or a histogram.

use deltaglass_core::model::{Quantity, civil};
use deltaglass_core::words;
use deltaglass_query::chart::ticks::{self, Tick};
use deltaglass_query::chart::{Axis, Chart, Kind, Point, Series};
use deltaglass_query::usual::range;
use egui::{Align, Color32, Pos2, Rangef, Rect, Response, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use itertools::Itertools;

use crate::app::Picture;
use crate::shell::Scene;
use crate::widgets::axis::{ValueAxis, share};
use crate::widgets::charts::series_color;
use crate::widgets::{Face, Ink, colors, empty, ink};

/// A label along the bottom gets at least this much room.
const TICK_WIDTH: f32 = 84.0;
const MAX_BAR_WIDTH: f32 = 72.0;
/// A line with up to this many points has a dot on each.
const MAX_DOTS: usize = 60;

struct Plot<'a> {
    chart: &'a Chart,
    rect: Rect,
    /// The values at the left and right edges.
    x_span: [f64; 2],
    axis: ValueAxis,
}

pub fn show(ui: &mut Ui, chart: &Chart, scene: &mut Scene) {
    let points = || chart.series.iter().flat_map(|series| &series.points);
    if points().all(|point| point.y.is_none()) {
        return empty(ui, "There is nothing to draw.", "No row has a number.");
    }
    let size = vec2(ui.available_width(), ui.available_height().max(160.0));
    let (whole, response) = ui.allocate_exact_size(size, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("{}: {}", chart.kind.name(), chart.title)));
    scene.pictures.insert(Picture::Chart, whole);
    let [first, last] = range(points().map(|point| point.x));
    let x_span = match chart.axis {
        Axis::Labels(_) => [first - 0.5, last + 0.5],
        Axis::Bins(width) => [first, last + width],
        _ => [first, last],
    };
    // A bar's length is its value only if it starts from zero.
    let heights = points().filter_map(|point| point.y).chain((chart.kind != Kind::Lines).then_some(0.0)).collect_vec();
    let least_pitch = if heights.iter().all(|height| height.fract() == 0.0) { 1.0 } else { 0.0 };
    let rect = Rect::from_min_max(whole.min + vec2(76.0, 56.0), whole.max - vec2(36.0, 34.0));
    let plot = Plot { chart, rect, x_span, axis: ValueAxis::new(rect, range(heights), least_pitch) };
    plot.heading(ui, whole);
    plot.axis.grid(ui, true);
    plot.bottom_labels(ui);
    for (nth, series) in chart.series.iter().enumerate() {
        match chart.kind {
            Kind::Lines => plot.line(ui, series, plot.color(ui, nth)),
            Kind::Bars | Kind::Histogram => plot.bars(ui, nth),
        }
    }
    plot.follow_pointer(ui, response);
}

impl Plot<'_> {
    fn x(&self, value: f64) -> f32 {
        egui::lerp(self.rect.x_range(), share(value, self.x_span))
    }

    fn color(&self, ui: &Ui, nth: usize) -> Color32 {
        if self.chart.series.len() == 1 { colors(ui).link } else { series_color(nth, colors(ui)) }
    }

    /// Draws the title and the legend, which a saved picture needs too.
    fn heading(&self, ui: &Ui, whole: Rect) {
        let palette = colors(ui);
        let line = |y: f32| Rect::from_x_y_ranges(whole.x_range().shrink(16.0), Rangef::point(whole.top() + y));
        ink(&self.chart.title, Face::Bold, palette.text).paint(ui.painter(), line(16.0), Align::Min);
        let mut legend = Ink::default();
        for (nth, series) in self.chart.series.iter().enumerate().filter(|_| self.chart.series.len() > 1) {
            let name = format!("{}     ", words::clipped(&series.name, 30));
            legend = legend.and("● ", Face::Small, self.color(ui, nth)).and(&name, Face::Small, palette.dim);
        }
        if self.chart.left_out > 0 {
            let remark = format!("Not drawn: {} (null, NaN or infinite)", words::count(self.chart.left_out, "value"));
            legend = legend.and(&remark, Face::Small, palette.dim);
        }
        legend.paint(ui.painter(), line(36.0), Align::Min);
    }

    fn bottom_labels(&self, ui: &Ui) {
        let count = f64::from((self.rect.width() / TICK_WIDTH).floor().max(1.0));
        let ticks: Vec<Tick> = match &self.chart.axis {
            Axis::Labels(labels) => {
                // Short labels need less room.
                let longest = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
                let fitting = self.rect.width() / (longest as f32 * 7.0 + 8.0).min(TICK_WIDTH);
                let stride = labels.len().div_ceil((fitting as usize).max(1));
                labels.iter().enumerate().step_by(stride).map(|(at, label)| (at as f64, label.clone())).collect()
            }
            Axis::Numbers => {
                let are_whole =
                    self.chart.series.iter().flat_map(|series| &series.points).all(|point| point.x.fract() == 0.0);
                ticks::of_numbers(self.x_span, count, if are_whole { 1.0 } else { 0.0 })
            }
            Axis::Bins(width) => ticks::of_numbers(self.x_span, count, *width),
            Axis::Dates | Axis::Times => ticks::of_times(self.x_span, count, self.chart.axis == Axis::Dates),
        };
        let room = (self.rect.width() / ticks.len().max(1) as f32 - 6.0).max(10.0);
        for (value, label) in ticks {
            let place = Rect::from_center_size(pos2(self.x(value), self.rect.bottom() + 14.0), vec2(room, 14.0));
            ink(&label, Face::Tiny, colors(ui).dim).paint(ui.painter(), place, Align::Center);
        }
    }

    /// The stretch of the plot that belongs to the bars at `x`.
    fn slot(&self, x: f64) -> Rangef {
        match self.chart.axis {
            Axis::Bins(width) => Rangef::new(self.x(x), self.x(x + width)),
            _ => Rangef::new(self.x(x - 0.5), self.x(x + 0.5)),
        }
    }

    fn bars(&self, ui: &Ui, nth: usize) {
        let count = self.chart.series.len() as f32;
        let zero = self.axis.y(0.0);
        for point in &self.chart.series[nth].points {
            let Some(height) = point.y.filter(|height| *height != 0.0) else { continue };
            let slot = self.slot(point.x);
            let width = match self.chart.kind {
                Kind::Histogram => slot.span(),
                _ => (slot.span() * 0.8 / count).min(MAX_BAR_WIDTH),
            };
            let left = slot.center() + (nth as f32 - count / 2.0) * width;
            // The smallest value must still be seen.
            let end = zero - (self.axis.y(height) - zero).abs().max(1.5).copysign(height as f32);
            let bar = Rect::from_two_pos(pos2(left, zero), pos2(left + (width - 1.0).max(1.0), end));
            ui.painter().rect_filled(bar, 2, self.color(ui, nth));
        }
    }

    fn line(&self, ui: &Ui, series: &Series, color: Color32) {
        for stretch in series.points.split(|point| point.y.is_none()) {
            let corners = stretch.iter().filter_map(|point| self.place(point)).collect_vec();
            if series.points.len() <= MAX_DOTS || corners.len() == 1 {
                for &corner in &corners {
                    ui.painter().circle_filled(corner, 2.8, color);
                }
            }
            // Separate segments cannot grow spikes at sharp corners.
            for (from, to) in thinned(&corners).into_iter().tuple_windows() {
                ui.painter().line_segment([from, to], Stroke::new(1.8, color));
            }
        }
    }

    fn place(&self, point: &Point) -> Option<Pos2> {
        Some(pos2(self.x(point.x), self.axis.y(point.y?)))
    }

    fn x_text(&self, x: f64) -> String {
        match &self.chart.axis {
            Axis::Labels(labels) => labels[x as usize].clone(),
            Axis::Numbers => Quantity::Float(x).to_string(),
            Axis::Dates => civil::date_text((x / civil::DAY_MICROS as f64).round() as i64),
            Axis::Times => civil::time_text(x as i64).replace('T', " "),
            Axis::Bins(width) => format!("From {} to under {}", Quantity::Float(x), Quantity::Float(x + width)),
        }
    }

    fn follow_pointer(&self, ui: &Ui, response: Response) {
        let Some(pointer) = response.hover_pos().filter(|pointer| self.rect.expand(8.0).contains(*pointer)) else {
            return;
        };
        let centre = |x: f64| if self.chart.kind == Kind::Lines { self.x(x) } else { self.slot(x).center() };
        let all = self.chart.series.iter().flat_map(|series| &series.points).map(|point| point.x);
        let Some(x) = all.min_by(|a, b| (centre(*a) - pointer.x).abs().total_cmp(&(centre(*b) - pointer.x).abs()))
        else {
            return;
        };
        ui.painter().vline(centre(x), self.rect.y_range(), Stroke::new(1.0, colors(ui).dim.gamma_multiply(0.5)));
        response.on_hover_ui_at_pointer(|ui| {
            ink(&self.x_text(x), Face::Bold, colors(ui).text).word(ui);
            for (nth, series) in self.chart.series.iter().enumerate() {
                let heights = series.points.iter().filter(|point| point.x == x).filter_map(|point| point.y);
                let values = heights.take(4).map(|height| Quantity::Float(height).to_string()).join(", ");
                if !values.is_empty() {
                    ink(&format!("{} {values}", series.name), Face::Small, self.color(ui, nth)).word(ui);
                }
            }
        });
    }
}

/// Of the corners in one pixel, only the first, the extremes and the last stay.
fn thinned(corners: &[Pos2]) -> Vec<Pos2> {
    let mut kept = Vec::new();
    for column in corners.chunk_by(|a, b| a.x.floor() == b.x.floor()) {
        let extremes = column.iter().position_minmax_by(|a, b| a.y.total_cmp(&b.y)).into_option().unwrap_or_default();
        let places = [0, extremes.0, extremes.1, column.len() - 1];
        kept.extend(places.into_iter().sorted().dedup().map(|at| column[at]));
    }
    kept
}
