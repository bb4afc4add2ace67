//! Draws the timeline's layers.

use deltaglass_core::model::time;
use deltaglass_core::words;
use deltaglass_query::chart::ticks::round_up;
use deltaglass_query::trace::curve::Curve;
use deltaglass_query::usual::median;
use deltaglass_table::CommitIndex;
use deltaglass_table::table::availability::VersionState;
use egui::epaint::QuadraticBezierShape;
use egui::{Align, Color32, Painter, Rangef, Rect, Shape, Stroke, Ui, pos2, vec2};
use itertools::Itertools;

use super::TimelineOptions;
use super::layout::{Axis, Bucket};
use super::legend::{self, LegendEntry};
use crate::session::Session;
use crate::session::overview::RestoreArc;
use crate::widgets::charts::{anomaly_flag, diamond, hatch, step_line};
use crate::widgets::clock::Clock;
use crate::widgets::{Face, Palette, colors, ink, tint};

/// Only the newest anomalies are flagged, so that a frame costs the same on any log.
const MAX_FLAGS: usize = 200;
/// A full bar is between so many times the usual size. A usual load is then neither loud, nor flattened by one rewrite.
const FULL_BAR: [f64; 2] = [4.0, 9.0];
const MARK_PITCH: f32 = 10.0;

struct Canvas<'a> {
    painter: Painter,
    palette: &'static Palette,
    axis: &'a Axis<'a>,
    buckets: &'a [Bucket],
    /// The part of the height that the bars take.
    plot: Rangef,
    /// The line that the bars stand on.
    ground: f32,
    legend: Rangef,
    labels: Rangef,
}

/// Paints every layer, and returns the legend in words.
pub fn all(
    ui: &Ui,
    rect: Rect,
    session: &Session,
    axis: &Axis<'_>,
    buckets: &[Bucket],
    options: &TimelineOptions<'_>,
    clock: Clock,
) -> String {
    let legend = Rangef::new(rect.top() + 3.0, rect.top() + 19.0);
    let plot = Rangef::new(legend.max, rect.bottom() - 32.0);
    let ground = (plot.min + plot.span() * 0.64).round();
    let labels = Rangef::new(rect.bottom() - 22.0, rect.bottom() - 4.0);
    let canvas =
        Canvas { painter: ui.painter_at(rect), palette: colors(ui), axis, buckets, plot, ground, legend, labels };
    canvas.comparison(session);
    canvas.bars();
    let mut entries = legend::of_bars(buckets, options.marks_breaks, canvas.palette);
    if !session.overview.restores.is_empty() {
        entries.push(LegendEntry::new("∩", canvas.palette.link, "undoes"));
    }
    entries.extend(canvas.anomalies(session));
    entries.extend(match &session.views.trace.curve {
        Some(curve) => canvas.measure(curve),
        None => canvas.live_rows(),
    });
    let place = Rect::from_x_y_ranges(axis.pixels.min - 20.0..=axis.pixels.max - 56.0, legend);
    let legend_start = legend::paint(&canvas.painter, place, &entries, canvas.palette);
    canvas.unreadable(session, options, legend_start);
    canvas.marks(options.marks_breaks);
    canvas.restores(session);
    let cursor = canvas.cursor(session);
    canvas.ticks(clock, cursor);
    entries.iter().map(|entry| &entry.meaning).join(", ")
}

impl Canvas<'_> {
    fn comparison(&self, session: &Session) {
        let Some(base) = session.cursor.base() else { return };
        let from = self.axis.x_of(base);
        let to = self.axis.x_of(session.cursor.commit_index);
        let range = Rect::from_x_y_ranges(from.min(to)..=from.max(to), self.plot);
        self.painter.rect_filled(range, 0, tint(self.palette.link));
        let ends = [pos2(from, self.plot.min), pos2(from, self.plot.max)];
        self.painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, self.palette.link), 3.0, 3.0));
    }

    fn bars(&self) {
        let palette = self.palette;
        self.painter.hline(self.axis.pixels, self.ground + 0.5, Stroke::new(1.0, palette.line));
        let sizes = || self.buckets.iter().map(|bucket| bucket.bar.added.max(bucket.bar.removed) as f64);
        let usual = median(sizes().filter(|bytes| *bytes > 0.0));
        let full = sizes().fold(1.0, f64::max).max(usual * FULL_BAR[0]).min(usual * FULL_BAR[1]);
        let half = (self.axis.slot() * 0.27).clamp(1.3, 9.0);
        let rounding = if half > 3.0 { 2.5 } else { 0.0 };
        for Bucket { x, bar, state, .. } in self.buckets {
            // The square root keeps a small commit visible beside a large one.
            let height = |bytes: u64, room: f32| 3.0 + (room - 3.0) * (bytes as f64 / full).min(1.0).sqrt() as f32;
            let draw = |from: f32, to: f32, color: Color32| {
                let color = color.gamma_multiply(if *state == VersionState::Readable { 1.0 } else { 0.4 });
                self.painter.rect_filled(Rect::from_x_y_ranges(x - half..=x + half, from..=to), rounding, color);
            };
            if bar.added > 0 {
                draw(self.ground - height(bar.added, self.ground - self.plot.min - 16.0), self.ground, palette.added);
            }
            if bar.removed > 0 {
                let top = self.ground + 2.0;
                draw(top, top + height(bar.removed, self.plot.max - self.ground - 4.0), palette.removed);
            }
            if bar.added > 0 || bar.removed > 0 {
                continue;
            }
            if bar.is_empty_load {
                self.painter.circle_stroke(
                    pos2(*x, self.ground - 5.0),
                    half.min(4.0),
                    Stroke::new(1.5, palette.warning),
                );
            } else if bar.rearranges {
                draw(self.ground - 4.0, self.ground + 4.0, palette.rearranged);
            } else {
                draw(self.ground - 2.0, self.ground, palette.bar);
            }
        }
    }

    fn unreadable(&self, session: &Session, options: &TimelineOptions<'_>, legend_start: f32) {
        let is_vacuumed = |bucket: &Bucket| {
            let commit_indexes = bucket.commit_indexes.start().through(*bucket.commit_indexes.end());
            let mut incomplete =
                commit_indexes.filter(|&commit_index| session.cursor.state(commit_index) == VersionState::DataMissing);
            incomplete.all(|commit_index| session.cursor.availability.is_vacuumed(commit_index))
        };
        let cause = |bucket: &&Bucket| {
            let next_lost = options.lost.get(options.lost.partition_point(|lost| lost < bucket.commit_indexes.start()));
            match bucket.state {
                _ if next_lost.is_some_and(|commit_index| bucket.commit_indexes.contains(commit_index)) => {
                    Some(("This vacuum ends", self.palette.removed))
                }
                VersionState::DataMissing if is_vacuumed(bucket) => Some(("Vacuumed,", self.palette.dim)),
                VersionState::DataMissing => Some(("Data missing,", self.palette.dim)),
                VersionState::LogOnly => Some(("Log only,", self.palette.dim)),
                VersionState::Readable => None,
            }
        };
        for (cause, run) in &self.buckets.iter().chunk_by(cause) {
            let run: Vec<&Bucket> = run.collect();
            let (Some((words, color)), Some(first), Some(last)) = (cause, run.first(), run.last()) else { continue };
            let half = self.axis.slot() / 2.0;
            let area = Rect::from_x_y_ranges(first.x - half..=last.x + half, self.plot);
            hatch(&self.painter, area, color.gamma_multiply(if color == self.palette.dim { 0.2 } else { 0.6 }));
            let [from, to] = [first.commit_indexes.start(), last.commit_indexes.end()]
                .map(|&commit_index| self.axis.table.version(commit_index));
            let text = if from == to { format!("{words} v{from}") } else { format!("{words} v{from}–{to}") };
            let width = text.chars().count() as f32 * 6.0;
            let foot = Rangef::new(self.plot.max - 14.0, self.plot.max);
            let line = if area.left() + width < legend_start { self.legend } else { foot };
            let place = Rect::from_x_y_ranges(area.left() + 2.0..=area.right(), line);
            if place.width() > width {
                ink(&text, Face::Tiny, color).paint(&self.painter, place, Align::Min);
            }
        }
    }

    /// Shades each run of odd commits, and flags its first.
    fn anomalies(&self, session: &Session) -> Option<LegendEntry> {
        let color = self.palette.removed;
        let x =
            |version| self.axis.table.index.index_of_version(version).map(|commit_index| self.axis.x_of(commit_index));
        let open = &session.anomalies.open;
        for anomaly in open.iter().take(MAX_FLAGS) {
            let last = if anomaly.blames(anomaly.through()) { anomaly.through() } else { anomaly.version() };
            let (Some(from), Some(to)) = (x(anomaly.version()), x(last)) else { continue };
            let half = (self.axis.slot() / 2.0).min(14.0);
            self.painter.rect_filled(Rect::from_x_y_ranges(from - half..=to + half, self.plot), 3, tint(color));
            anomaly_flag(&self.painter, pos2(from, self.plot.min + 7.0), self.palette);
        }
        (!open.is_empty()).then(|| LegendEntry::new("!", color, "looks wrong"))
    }

    fn live_rows(&self) -> Option<LegendEntry> {
        let most = self.buckets.iter().filter_map(|bucket| bucket.bar.rows).max().filter(|&most| most > 0)?;
        let y = |rows: u64| self.ground - 6.0 - (self.ground - self.plot.min - 10.0) * rows as f32 / most as f32;
        for (_, run) in &self.buckets.iter().chunk_by(|bucket| bucket.bar.rows.is_some()) {
            let points = run.filter_map(|bucket| Some(pos2(bucket.x, y(bucket.bar.rows?)))).collect();
            self.painter.line(points, Stroke::new(1.0, self.palette.dim));
        }
        Some(LegendEntry::new("—", self.palette.dim, &format!("live rows, up to {}", words::compact(most))))
    }

    /// Paints the line of the trace that moved most.
    fn measure(&self, curve: &Curve) -> Option<LegendEntry> {
        let line = curve.lines.first()?;
        let [least, most] = line.heights?;
        let room = Rangef::new(self.ground - 8.0, self.plot.min + 3.0);
        let y =
            |height: f64| egui::lerp(room, if most > least { ((height - least) / (most - least)) as f32 } else { 0.5 });
        let points = curve.points(line).map(|(commit_index, height)| pos2(self.axis.x_of(commit_index), y(height)));
        self.painter.line(step_line(points), Stroke::new(1.5, self.palette.warning));
        let measure = words::clipped(&curve.question.measure, 32);
        let name = if line.label.is_empty() {
            measure.into()
        } else {
            format!("{measure} for {}", words::clipped(&line.label, 20))
        };
        Some(LegendEntry::new("—", self.palette.warning, &name))
    }

    fn marks(&self, marks_breaks: bool) {
        let palette = self.palette;
        let y = self.plot.max + 5.0;
        let mut last_diamond = f32::MIN;
        for Bucket { x, bar, .. } in self.buckets {
            let has_diamond = bar.has_checkpoint && x - last_diamond > 9.0;
            // The marks stand side by side under the bars, which would hide them.
            let marks = [has_diamond, bar.changes_schema, bar.changes_protocol].into_iter().filter(|has| *has).count();
            let mut place = pos2(x - MARK_PITCH * (marks as f32 + 1.0) / 2.0, y);
            let mut next_place = || {
                place.x += MARK_PITCH;
                place
            };
            if has_diamond {
                self.painter.add(diamond(next_place(), 4.0, palette.warning));
                last_diamond = *x;
            }
            if bar.changes_schema {
                self.painter.rect_filled(Rect::from_center_size(next_place(), vec2(8.0, 8.0)), 1, palette.link);
            }
            if bar.changes_protocol {
                self.painter.circle_filled(next_place(), 3.5, palette.warning);
            }
            if bar.breaks_streams && marks_breaks {
                let corners = [(-4.5, 0.0), (4.5, 0.0), (0.0, 7.0)]
                    .map(|(right, down)| pos2(x + right, self.plot.min + 3.0 + down));
                self.painter.add(Shape::convex_polygon(corners.into(), palette.removed, Stroke::NONE));
            }
        }
    }

    fn restores(&self, session: &Session) {
        for &RestoreArc { commit, target } in session.overview.restores.iter().rev().take(100) {
            let from = pos2(self.axis.x_of(commit), self.ground - 14.0);
            let to = pos2(self.axis.x_of(target), self.ground - 14.0);
            let top = pos2((from.x + to.x) / 2.0, self.plot.min - (self.ground - self.plot.min) * 0.55);
            let stroke = Stroke::new(1.3, self.palette.link);
            let arc = QuadraticBezierShape::from_points_stroke([from, top, to], false, Color32::TRANSPARENT, stroke);
            self.painter.add(arc);
            self.painter.circle_filled(to, 3.0, self.palette.link);
        }
    }

    /// Returns the place of the cursor's label.
    fn cursor(&self, session: &Session) -> Rect {
        let x = self.axis.x_of(session.cursor.commit_index);
        let text = format!("v{}", session.cursor.version());
        self.painter.vline(x, self.plot.min..=self.labels.min, Stroke::new(2.0, self.palette.link));
        let half = 9.0 + 3.8 * text.len() as f32;
        let label = Rect::from_x_y_ranges(x - half..=x + half, self.labels);
        self.painter.rect_filled(label, 9, self.palette.link);
        ink(&text, Face::Small, self.palette.background).paint(&self.painter, label, Align::Center);
        label
    }

    fn ticks(&self, clock: Clock, cursor: Rect) {
        let axis = self.axis;
        let table = self.axis.table;
        let wanted = (axis.span[1] - axis.span[0]) * 130.0 / f64::from(axis.pixels.span().max(1.0));
        let round = round_up(wanted.max(1.0));
        let lengths =
            [1000, 10_000, 60_000, 600_000, time::HOUR, 6 * time::HOUR, time::DAY, 2 * time::DAY, 7 * time::DAY]
                .map(|millis| millis as f64);
        let stride = lengths.into_iter().find(|&length| axis.by_time && length >= wanted).unwrap_or(round);
        let time_at = |x: f32| table.commit(axis.nearest_commit(x)).time;
        let visible_millis =
            if axis.by_time { stride as u64 * 4 } else { time_at(axis.pixels.max).abs_diff(time_at(axis.pixels.min)) };
        let pattern = match visible_millis {
            ..3_600_000 => "%T",
            3_600_000..345_600_000 => "%b %-d, %R",
            345_600_000..31_000_000_000 => "%b %-d",
            _ => "%b %Y",
        };
        let places = (0..64).map(|tick| ((axis.span[0] / stride).ceil() + f64::from(tick)) * stride);
        for place in
            places.take_while(|&place| place <= axis.span[1] && (axis.by_time || place < table.commit_count() as f64))
        {
            let text = if axis.by_time {
                clock.format(place as i64, pattern)
            } else {
                let commit = table.commit(CommitIndex::at(place as usize));
                format!("v{} · {}", commit.version, clock.format(commit.time, pattern))
            };
            let half = text.len() as f32 * 3.2;
            let x = axis.x_at(place).max(axis.pixels.min - 20.0 + half).min(axis.pixels.max + 20.0 - half);
            if !Rangef::new(x - half, x + half).intersects(cursor.x_range()) {
                let label = Rect::from_x_y_ranges(x - 80.0..=x + 80.0, self.labels);
                ink(&text, Face::Tiny, self.palette.dim).paint(&self.painter, label, Align::Center);
            }
        }
    }
}
