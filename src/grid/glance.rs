//! Draws every column at a glance, in place of a grid: its values' shape, nulls, distinct values and range.

use deltaglass_core::Version;
use deltaglass_core::words::{self, count};
use deltaglass_query::profile::{Profile, Value};
use egui::{Align, Color32, Rect, Stroke, Ui, vec2};
use itertools::Itertools;

use crate::app::{Command, Selection};
use crate::shell::Scene;
use crate::widgets::{Face, List, cells, chip, colors, ink, list_row};

const ROW: f32 = 46.0;
const HEADER: f32 = 28.0;
const NAMED_VALUES: usize = 4;

/// The same rows in the version that they are compared with.
pub struct Before {
    pub version: Version,
    pub profiles: Vec<Profile>,
}

pub fn toggle(ui: &mut Ui, is_open: &mut bool) {
    if chip(ui, "At a glance", *is_open).on_hover_text("Summarize every column of these rows").clicked() {
        *is_open = !*is_open;
        ui.ctx().request_repaint();
    }
}

fn places(row: Rect) -> [Rect; 5] {
    let widths = if row.width() < 640.0 { [-0.5, -0.5, 76.0, 84.0, 0.0] } else { [-0.26, -0.3, 96.0, 112.0, -0.44] };
    let [name, shape, nulls, distinct, mut range] = cells(row.shrink2(vec2(14.0, 0.0)), widths);
    range.min.x = (range.left() + 16.0).min(range.right());
    [name, shape, nulls, distinct, range]
}

/// With `opens_inspector`, a click on a table's column shows more of it.
pub fn show(ui: &mut Ui, profiles: &[Profile], before: Option<&Before>, opens_inspector: bool, scene: &mut Scene) {
    let palette = colors(ui);
    ui.spacing_mut().item_spacing.y = 0.0;
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), HEADER));
    ui.painter().rect_filled(band, 0, palette.panel);
    let values = before.map_or("Values".into(), |before| format!("Values, and v{} in grey", before.version));
    let headings = [
        ("Column", Align::Min),
        (&*values, Align::Min),
        ("Nulls", Align::Max),
        ("Distinct", Align::Max),
        ("Range", Align::Min),
    ];
    for ((heading, align), place) in headings.into_iter().zip(places(band)) {
        ink(heading, Face::Small, palette.dim).paint(ui.painter(), place, align);
    }
    List::new("glance", profiles.len(), ROW).show(ui, ui.available_height(), |ui, at, rect| {
        let profile = &profiles[at];
        let old = before.and_then(|before| before.profiles.iter().find(|old| old.name == profile.name));
        let response = list_row(ui, at, rect, &description(profile, old), false);
        if response.clicked() && opens_inspector && !profile.name.contains('.') {
            scene.run(Command::Inspect(Selection::Column(profile.name.clone())));
        }
        line(ui, rect, profile, old, before.is_some() && old.is_none());
        ui.painter().hline(rect.x_range().shrink(20.0), rect.bottom(), Stroke::new(1.0, palette.line));
    });
}

fn description(profile: &Profile, old: Option<&Profile>) -> String {
    let was = old.filter(|old| old.nulls != profile.nulls).map(|old| format!(", was {}", words::number(old.nulls)));
    let distinct =
        profile.distinct.map(|distinct| format!(", {} distinct", words::number(distinct))).unwrap_or_default();
    format!(
        "Summary of {}: {}{}{distinct}, {}",
        profile.name,
        count(profile.nulls, "null"),
        was.unwrap_or_default(),
        range(profile)
    )
}

fn range(profile: &Profile) -> String {
    let short = |value: &Value| words::clipped(&value.text, 24).into_owned();
    match (profile.min.as_ref().map(short), profile.max.as_ref().map(short)) {
        (Some(min), Some(max)) if min == max => min,
        (Some(min), Some(max)) => format!("{min} to {max}"),
        _ => String::new(),
    }
}

fn line(ui: &Ui, rect: Rect, profile: &Profile, old: Option<&Profile>, is_new: bool) {
    let palette = colors(ui);
    let [name, shape, nulls, distinct, ends] = places(rect.shrink2(vec2(0.0, 5.0)));
    let pair = |place: Rect, align: Align, now: &str, color: Color32, under: &str| {
        let (first, second) = place.split_top_bottom_at_fraction(0.5);
        ink("", Face::Small, color).and_data(now, Face::Small, color).paint_whole(ui, first, align);
        ink("", Face::Tiny, palette.dim).and_data(under, Face::Tiny, palette.dim).paint_whole(ui, second, align);
    };
    // A figure of the version before is shown only where it differs.
    let was = |text: &dyn Fn(&Profile) -> String| {
        old.map(text).filter(|old| *old != text(profile)).map(|old| format!("was {old}"))
    };
    let (first, second) = name.split_top_bottom_at_fraction(0.5);
    ink(&profile.name, Face::Bold, palette.text).paint_whole(ui, first, Align::Min);
    ink(&profile.kind, Face::Tiny, palette.dim)
        .and(if is_new { " · new" } else { "" }, Face::Tiny, palette.added)
        .paint(ui.painter(), second, Align::Min);

    let share = |profile: &Profile| words::percent(profile.null_share());
    let has_jumped = old.is_some_and(|old| {
        profile.nulls > old.nulls && (old.nulls == 0 || profile.null_share() > old.null_share() + 0.01)
    });
    pair(
        nulls,
        Align::Max,
        &share(profile),
        if has_jumped { palette.warning } else { palette.text },
        &was(&share).unwrap_or_default(),
    );
    let counted = |profile: &Profile| profile.distinct.map(words::number).unwrap_or_default();
    pair(distinct, Align::Max, &counted(profile), palette.text, &was(&counted).unwrap_or_default());
    let median = profile.median.as_ref().map(|median| format!("median {}", median.text));
    let (whole, earlier) = (range(profile), was(&range));
    match profile.min.as_ref().zip(profile.max.as_ref()) {
        // Two timestamps seldom fit on one line, and the end of the range says more than the median.
        Some((min, max)) if min != max && ink(&whole, Face::Small, palette.text).width(ui) > ends.width() => {
            let was = was(&|own| own.max.as_ref().map(|max| max.text.clone()).unwrap_or_default());
            let end = [Some(format!("to {}", max.text)), was].into_iter().flatten().join(", ");
            pair(ends, Align::Min, &min.text, palette.text, &end);
        }
        _ => pair(ends, Align::Min, &whole, palette.text, &earlier.or(median).unwrap_or_default()),
    }

    let (now, earlier) = shape.split_top_bottom_at_fraction(if old.is_some() { 0.7 } else { 1.0 });
    draw_shape(ui, now, profile, palette.link, true);
    if let Some(old) = old {
        draw_shape(ui, earlier.with_min_y(earlier.top() + 2.0), old, palette.bar, false);
    }
}

/// Draws the histogram, or a band that the commonest values share.
fn draw_shape(ui: &Ui, rect: Rect, profile: &Profile, color: Color32, has_labels: bool) {
    if let Some(&most) = profile.histogram.iter().max() {
        let pitch = rect.width() / profile.histogram.len() as f32;
        for (at, &rows) in profile.histogram.iter().enumerate().filter(|(_, rows)| **rows > 0) {
            let left = rect.left() + pitch * at as f32;
            let top = rect.bottom() - (rect.height() * rows as f32 / most as f32).max(1.5);
            ui.painter().rect_filled(Rect::from_x_y_ranges(left..=left + pitch - 1.0, top..=rect.bottom()), 1, color);
        }
        return;
    }
    if profile.top.is_empty() {
        return;
    }
    let palette = colors(ui);
    let rect = Rect::from_center_size(rect.center(), vec2(rect.width(), rect.height().min(20.0)));
    ui.painter().rect_filled(rect, 2, palette.raised);
    let mut left = rect.left();
    for (at, (value, rows)) in profile.top.iter().enumerate() {
        let share = *rows as f64 / profile.rows as f64;
        let part = Rect::from_x_y_ranges(left..=left + (rect.width() * share as f32 - 1.0).max(0.0), rect.y_range());
        left += rect.width() * share as f32;
        ui.painter().rect_filled(part, 2, color.gamma_multiply(if has_labels { 0.45 } else { 1.0 }));
        if has_labels && at < NAMED_VALUES && part.width() > 22.0 {
            let label = ink("", Face::Tiny, palette.text).value(
                Some(&words::clipped(&value.text, 40)),
                Face::Tiny,
                palette.text,
                palette,
            );
            label.and(&format!(" {}", words::percent(share)), Face::Tiny, palette.text).paint_whole(
                ui,
                part.shrink2(vec2(3.0, 0.0)),
                Align::Min,
            );
        }
    }
    if has_labels && left < rect.center().x {
        let others = profile.distinct.unwrap_or(0).saturating_sub(profile.top.len() as u64);
        let text = if others > 0 { count(others, "rarer value") } else { String::new() };
        ink(&text, Face::Tiny, palette.dim).paint(ui.painter(), rect.with_min_x(left + 6.0), Align::Min);
    }
}
