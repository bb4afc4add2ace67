//! Draws a lane for each table of a lakehouse, with a bar for each load, all on one clock.

use std::collections::HashMap;

use deltaglass_anomalies::{Activity, Anomaly, Incident, Kind};
use deltaglass_core::model::time::{self, DAY, HOUR};
use deltaglass_core::words::{self, count};
use deltaglass_query::usual::{median, quantile};
use egui::{Align, Rangef, Rect, Shape, Stroke, StrokeKind, Ui, pos2, vec2};

use super::findings::{Findings, Standing, TableFindings};
use super::folder::FolderTree;
use crate::anomalies::show_commit;
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{Face, List, colors, hotspot, ink, list_row, tint};

const LANE_HEIGHTS: [f32; 2] = [18.0, 34.0];
const NAME_WIDTH: f32 = 176.0;
const AXIS_HEIGHT: f32 = 26.0;
const MARGIN: f32 = 8.0;
/// Only the newest anomalies are marked, so that a frame costs the same on any lakehouse.
const MAX_MARKS: usize = 200;
/// The clock goes back this far, and further if an incident is older.
const USUAL_SPAN: i64 = 30 * DAY;

#[derive(Clone, Copy)]
struct Axis {
    pixels: Rangef,
    times: [f64; 2],
}

impl Axis {
    fn new(findings: &Findings, pixels: Rangef) -> Self {
        let now = time::now();
        let firsts = findings.tables.iter().filter_map(|table| Some(table.report()?.activity.first()?.time));
        let lasts = findings.tables.iter().filter_map(|table| Some(table.report()?.activity.last()?.time));
        let recent = lasts.max().unwrap_or(now).min(now).saturating_sub(USUAL_SPAN).max(firsts.min().unwrap_or(now));
        let oldest = findings.incidents.last().map_or(recent, |incident| incident.cause().anomaly.time.min(recent));
        let span = (now as f64 - oldest as f64).max(60_000.0);
        Self { pixels, times: [now as f64 - span * 1.03, now as f64 + span * 0.005] }
    }

    fn x(self, time: i64) -> f32 {
        self.pixels.min + self.pixels.span() * ((time as f64 - self.times[0]) / (self.times[1] - self.times[0])) as f32
    }
}

pub fn show(ui: &mut Ui, lake: &mut FolderTree, findings: &Findings, max_height: f32, scene: &mut Scene) {
    let palette = colors(ui);
    let mut order = findings.lane_order();
    let odd = findings.count(Standing::Odd);
    let others = order.len() - odd;
    if odd > 0 && !lake.shows_all_lanes {
        order.truncate(odd);
    }
    let room = max_height - AXIS_HEIGHT - MARGIN;
    let height = (room / order.len() as f32).clamp(LANE_HEIGHTS[0], LANE_HEIGHTS[1]).floor();
    let lanes_height = (height * order.len() as f32).min(room.max(height));
    let (_, panel) = ui.allocate_space(vec2(ui.available_width(), lanes_height + AXIS_HEIGHT + MARGIN));
    ui.painter().rect_filled(panel, 8, palette.panel);
    let area = Rect::from_min_size(panel.min + vec2(0.0, MARGIN), vec2(panel.width(), lanes_height));
    let axis = Axis::new(findings, Rangef::new(area.left() + NAME_WIDTH, area.right() - 18.0));

    let mut places = HashMap::new();
    let mut inner = ui.new_child(egui::UiBuilder::new().id_salt("lanes").max_rect(area));
    List::new("lanes", order.len(), height).show(&mut inner, lanes_height, |ui, at, rect| {
        places.insert(order[at], rect);
        lane(ui, lake, order[at], &findings.tables[order[at]], rect, axis, scene);
    });
    for (at, incident) in findings.incidents.iter().enumerate().take(MAX_MARKS) {
        connect(ui, area, incident, &places, axis, lake.pointed == Some(at));
    }
    let foot = panel.with_min_y(area.bottom());
    ticks(ui, foot, axis, scene);
    if odd > 0 && others > 0 {
        let are_usual = findings.count(Standing::Usual) == others;
        let label = match lake.shows_all_lanes {
            true => "Fewer ▴".into(),
            false => format!("{others} more{} ▸", if are_usual { ", as usual" } else { "" }),
        };
        let place = foot.with_min_x(foot.left() + 16.0).with_max_x(axis.pixels.min - 20.0);
        let response = hotspot(ui, "more lanes", place, &label, false);
        ink(&label, Face::Small, if response.hovered() { palette.link } else { palette.dim }).paint(
            ui.painter(),
            place,
            Align::Min,
        );
        lake.shows_all_lanes ^= response.clicked();
    }
}

fn lane(ui: &Ui, lake: &FolderTree, table: usize, findings: &TableFindings, rect: Rect, axis: Axis, scene: &mut Scene) {
    let palette = colors(ui);
    let listed = &lake.found.tables[table];
    let response = list_row(ui, table, rect, &format!("Lane of {}", listed.name), false);
    let name = Rect::from_x_y_ranges(rect.left() + 16.0..=axis.pixels.min - 10.0, rect.y_range());
    let color = if findings.standing() == Standing::Odd { palette.text } else { palette.dim };
    ink(&listed.name, Face::Small, color).paint_whole(ui, name, Align::Min);
    let plot = Rect::from_x_y_ranges(axis.pixels, rect.top() + 3.0..=rect.bottom() - 4.0);
    ui.painter().hline(plot.x_range(), plot.bottom() + 0.5, Stroke::new(1.0, palette.line));
    let remark = match &findings.outcome {
        None => "Looking…".into(),
        Some(Err(error)) => words::sentence(&error.to_string()),
        Some(Ok(_)) if findings.standing() == Standing::Unknown => "Not enough to tell".into(),
        Some(Ok(_)) => String::new(),
    };
    ink(&remark, Face::Tiny, palette.dim).paint_whole(ui, plot, Align::Min);

    let all = findings.report().map_or(&[][..], |report| &report.activity);
    let loads = &all[all.partition_point(|load| axis.x(load.time) < plot.left())..];
    bars(ui, loads, &findings.open, plot, axis);
    for anomaly in findings.open.iter().take(MAX_MARKS) {
        mark(ui, anomaly, loads, plot, axis);
    }
    let pointer = response.hover_pos().filter(|pointer| plot.x_range().contains(pointer.x));
    let distance = |load: &&Activity| pointer.map_or(u32::MAX, |pointer| (axis.x(load.time) - pointer.x).abs() as u32);
    let pointed = loads.iter().min_by_key(distance).filter(|load| distance(load) < 14);
    if response.clicked() {
        scene.run(
            pointed.map_or(Command::Open(listed.root.to_string()), |load| show_commit(&listed.root, load.version)),
        );
    }
    let Some(load) = pointed else { return };
    response.on_hover_ui_at_pointer(|ui| {
        ink(&format!("v{} ", load.version), Face::Bold, palette.link)
            .and(&load.title, Face::Bold, palette.text)
            .word(ui);
        let rows = load.rows.map(|rows| format!(" · {}", count(rows, "row"))).unwrap_or_default();
        ink(&(scene.clock.short(load.time) + &rows), Face::Small, palette.dim).word(ui);
        for anomaly in findings.open.iter().filter(|anomaly| anomaly.blames(load.version)) {
            ink(&anomaly.headline, Face::Small, palette.removed).wrap(ui);
        }
    });
}

fn bars(ui: &Ui, loads: &[Activity], open: &[Anomaly], plot: Rect, axis: Axis) {
    let palette = colors(ui);
    let rows = |load: &Activity| load.rows.unwrap_or(0) as f64;
    // One huge load must not flatten the others.
    let full = (quantile(loads.iter().map(rows), 0.9) * 1.25).max(1.0);
    let pitch = median(loads.windows(2).map(|pair| f64::from(axis.x(pair[1].time) - axis.x(pair[0].time))));
    let half = if pitch.is_nan() { 5.0 } else { (pitch as f32 * 0.24).clamp(0.7, 7.0) };
    let is_odd = |load: &Activity| open.iter().any(|anomaly| anomaly.blames(load.version));
    let mut odd_bars = Vec::new();
    for near in loads.chunk_by(|a, b| (axis.x(a.time) / 2.0) as i32 == (axis.x(b.time) / 2.0) as i32) {
        let x = axis.x(near[0].time).min(plot.right());
        let share = (near.iter().map(rows).fold(0.0, f64::max) / full).min(1.0) as f32;
        let bar = Rect::from_x_y_ranges(
            x - half..=x + half,
            plot.bottom() - (plot.height() * share).max(2.0)..=plot.bottom(),
        );
        if near.iter().any(is_odd) {
            odd_bars.push(Shape::rect_filled(bar, half / 3.0, palette.removed));
        } else {
            ui.painter().rect_filled(bar, half / 3.0, palette.bar);
        }
    }
    ui.painter().extend(odd_bars);
}

/// Draws a dot where an anomaly starts, and a dashed line through a silence.
fn mark(ui: &Ui, anomaly: &Anomaly, loads: &[Activity], plot: Rect, axis: Axis) {
    let palette = colors(ui);
    let start = pos2(axis.x(anomaly.time), plot.bottom());
    if anomaly.kind == Kind::Late {
        let next = loads.iter().find(|load| load.version > anomaly.version()).filter(|_| !anomaly.is_ongoing);
        let end = pos2(next.map_or(plot.right(), |load| axis.x(load.time)), start.y);
        ui.painter().extend(Shape::dashed_line(&[start, end], Stroke::new(2.0, palette.removed), 5.0, 4.0));
    }
    ui.painter().circle(start, 3.5, palette.removed, Stroke::new(1.5, palette.panel));
}

/// Joins the tables that an incident reached, and frames the one whose card is under the pointer.
fn connect(ui: &Ui, area: Rect, incident: &Incident, lanes: &HashMap<usize, Rect>, axis: Axis, is_pointed: bool) {
    let painter = ui.painter_at(area.expand(4.0));
    let palette = colors(ui);
    let members =
        incident.members.iter().filter_map(|member| Some((axis.x(member.anomaly.time), *lanes.get(&member.table)?)));
    let spots = Vec::from_iter(members.map(|(x, lane)| Rect::from_x_y_ranges(x - 13.0..=x + 13.0, lane.y_range())));
    let Some(frame) = spots.iter().copied().reduce(Rect::union).filter(|_| is_pointed || spots.len() > 1) else {
        return;
    };
    painter
        .line(spots.iter().map(|spot| spot.center_bottom() - vec2(0.0, 4.0)).collect(), Stroke::new(1.5, palette.link));
    let edge = Stroke::new(
        if is_pointed { 1.5 } else { 1.0 },
        palette.link.gamma_multiply(if is_pointed { 1.0 } else { 0.6 }),
    );
    painter.rect(frame.expand2(vec2(0.0, 1.0)), 6, tint(palette.link), edge, StrokeKind::Outside);
}

fn ticks(ui: &Ui, rect: Rect, axis: Axis, scene: &Scene) {
    let wanted = (axis.times[1] - axis.times[0]) * 120.0 / f64::from(axis.pixels.span().max(120.0));
    let strides = [60_000, HOUR / 6, HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY, 28 * DAY];
    let stride = strides.into_iter().find(|stride| *stride as f64 >= wanted).unwrap_or(wanted as i64);
    let first = (axis.times[0] / stride as f64).ceil() as i64;
    for time in
        (first..first + 64).map(|tick| tick.saturating_mul(stride)).take_while(|time| (*time as f64) < axis.times[1])
    {
        let label = if stride < DAY { scene.clock.format(time, "%b %-d, %R") } else { scene.clock.day(time) };
        let x = axis.x(time).min(axis.pixels.max - 18.0);
        ink(&label, Face::Tiny, colors(ui).dim).paint(
            ui.painter(),
            Rect::from_x_y_ranges(x - 50.0..=x + 50.0, rect.y_range()),
            Align::Center,
        );
    }
}
