//! The list of commits, newest first.

use deltaglass_anomalies::Kind;
use deltaglass_core::words;
use deltaglass_query::analysis::commit_summary;
use deltaglass_table::CommitIndex;
use deltaglass_table::table::availability::VersionState;
use egui::{Align, Frame, Margin, Rect, Ui, vec2};

use crate::app::Command;
use crate::session::Session;
use crate::shell::Scene;
use crate::views::trace::presets::unit;
use crate::widgets::charts::anomaly_flag;
use crate::widgets::{Face, Ink, List, Palette, colors, empty, field, focus, ink, list_row};

pub fn show(ui: &mut Ui, session: &mut Session, marks_breaks: bool, scene: &mut Scene) {
    Frame::new().inner_margin(Margin::symmetric(14, 0)).show(ui, |ui| {
        let hint = "Search by user, operation or date";
        field(ui, &mut session.history.search, "Filter the history", hint, ui.available_width())
    });
    let matches = session.history.matches(&session.cursor, scene.clock).and_then(|load| load.latest().cloned());
    let count = matches.as_ref().map_or(session.cursor.table.commit_count(), |commit_indexes| commit_indexes.len());
    if count == 0 {
        let advice = "Try merge, a user, a column of a predicate, yesterday, Mar 8, or breaks streams.";
        return empty(ui, "No commit matches.", advice);
    }
    let position = match &matches {
        Some(commit_indexes) => commit_indexes.binary_search(&session.cursor.commit_index).ok(),
        None => Some(session.cursor.commit_index.position()),
    };
    let list = List { chosen: position.map(|position| count - 1 - position), ..List::new("commits", count, 48.0) };
    list.show(ui, ui.available_height(), |ui, at, rect| {
        let position = count - 1 - at;
        let commit_index = matches.as_ref().map_or(CommitIndex::at(position), |matches| matches[position]);
        commit(ui, session, commit_index, rect, marks_breaks, scene);
    });
}

fn commit(ui: &Ui, session: &Session, commit_index: CommitIndex, rect: Rect, marks_breaks: bool, scene: &mut Scene) {
    let cursor = &session.cursor;
    let palette = colors(ui);
    let painter = ui.painter();
    let commit = cursor.table.commit(commit_index);
    let bar = session.overview.bar(commit_index);
    let title = commit_summary::title(commit);
    let state = if session.is_preview() { VersionState::Readable } else { cursor.state(commit_index) };
    let writer = commit_summary::writer(commit).unwrap_or_default();
    let label = format!("Version {}: {title}{}{writer}", commit.version, if writer.is_empty() { "" } else { " by " });
    let anomaly = session.anomalies.at(commit.version).next();
    let label =
        label + &anomaly.map(|anomaly| format!(", which looks wrong: {}", anomaly.kind.name())).unwrap_or_default();
    let response = list_row(ui, commit_index, rect, &label, commit_index == cursor.commit_index);
    if response.clicked() {
        let is_shift = ui.input(|input| input.modifiers.shift);
        scene.run(if is_shift { Command::CompareWith(Some(commit_index)) } else { Command::Select(commit_index) });
    } else if focus::is_reached(ui) {
        scene.run(Command::Scrub(commit_index));
    }
    if commit_index == cursor.commit_index || Some(commit_index) == cursor.pinned_base {
        let strength = if commit_index == cursor.commit_index { 1.0 } else { 0.45 };
        painter.rect_filled(rect.with_max_x(rect.left() + 3.0), 0, palette.link.gamma_multiply(strength));
    }
    let gutter = 8.0 + 7.0 * (cursor.table.latest_version().max(10).ilog10() + 2) as f32;
    let inner = rect.shrink2(vec2(15.0, 5.0));
    let (first, second) = inner.with_min_x(inner.left() + gutter).split_top_bottom_at_fraction(0.5);
    let version = ink(&format!("v{}", commit.version), Face::MonoSmall, palette.dim);
    version.paint(painter, first.with_min_x(inner.left()), Align::Min);
    if anomaly.is_some() {
        anomaly_flag(painter, second.left_center() - vec2(gutter - 8.0, 0.0), palette);
    }
    let color = match state {
        VersionState::Readable if bar.rearranges => palette.rearranged,
        VersionState::Readable => palette.text,
        _ => palette.dim,
    };
    let mut name = ink(&title, Face::Bold, color);
    if bar.has_checkpoint {
        name = name.and(" ◆", Face::Tiny, palette.warning);
    }
    if bar.breaks_streams && marks_breaks {
        name = name.and(" ▼", Face::Tiny, palette.removed);
    }
    let effect = match state {
        VersionState::Readable if let Some(change) = measure_change(session, commit_index, palette) => change,
        VersionState::Readable if bar.is_empty_load => ink("no rows", Face::Small, palette.warning),
        VersionState::Readable => ink(&commit_summary::effect(&cursor.table, commit_index), Face::Small, palette.dim),
        VersionState::DataMissing => ink("data missing", Face::Small, palette.warning),
        VersionState::LogOnly => ink("log only", Face::Small, palette.warning),
    };
    let time = ink(&scene.clock.short(commit.time), Face::Small, palette.dim);
    line(ui, first, name, effect);
    let remark = match anomaly {
        Some(anomaly) => ink(fault(anomaly.kind), Face::Small, palette.removed),
        None => ink(&words::clipped(&writer, 80), Face::Small, palette.dim),
    };
    let after_time = time.paint(painter, second, Align::Min).right() + 10.0;
    remark.paint_whole(ui, second.with_min_x(after_time), Align::Max);
}

/// Names an anomaly in the few words that a line has room for. The inspector says the rest.
fn fault(kind: Kind) -> &'static str {
    match kind {
        Kind::Emptied => "rows lost",
        Kind::Repeated => "rows repeated",
        Kind::Schema => "columns changed",
        Kind::Volume => "odd row count",
        Kind::Nulls => "odd nulls",
        Kind::Values => "odd values",
        Kind::Rule => "rule broken",
        Kind::Late => "next load late",
    }
}

/// Omits the count on the right where it would leave too little room for the text on the left.
fn line(ui: &Ui, mut place: Rect, text: Ink, count: Ink) {
    let needed = count.clone().width(ui) + 8.0;
    if place.width() - needed >= text.clone().width(ui).min(104.0) {
        count.paint(ui.painter(), place, Align::Max);
        place.max.x -= needed;
    }
    text.paint_whole(ui, place, Align::Min);
}

/// Formats what the commit did to the Trace view's measure, such as `+4.61M amount`.
fn measure_change(session: &Session, commit_index: CommitIndex, palette: &Palette) -> Option<Ink> {
    let trace = &session.views.trace;
    let curve = trace.curve.as_ref().filter(|_| trace.is_set_up())?;
    let change = curve.changes.get(&commit_index)?;
    let is_largest = curve.jumps.first().is_some_and(|jump| jump.commit_index == commit_index);
    let text = format!("{} {}", change.signed_compact(), unit(&curve.question.measure));
    Some(ink(text.trim_end(), Face::Small, if is_largest { palette.warning } else { palette.text }))
}
