//! Says what the timeline's colours and marks mean. It names only those that are on screen.

use egui::{Align, Color32, Painter, Rect};

use super::layout::Bucket;
use crate::session::overview::Bar;
use crate::widgets::{Face, Palette, ink};

pub struct LegendEntry {
    mark: &'static str,
    color: Color32,
    pub meaning: String,
}

impl LegendEntry {
    pub fn new(mark: &'static str, color: Color32, meaning: &str) -> Self {
        Self { mark, color, meaning: meaning.into() }
    }
}

pub fn of_bars(buckets: &[Bucket], marks_breaks: bool, palette: &Palette) -> Vec<LegendEntry> {
    type Test = fn(&Bar) -> bool;
    let kinds: [(&str, Color32, &str, Test); 8] = [
        ("▮", palette.added, "bytes added", |bar| bar.added > 0),
        ("▮", palette.removed, "bytes removed", |bar| bar.removed > 0),
        ("▪", palette.rearranged, "same rows", |bar| bar.rearranges),
        ("○", palette.warning, "empty load", |bar| bar.is_empty_load),
        ("◆", palette.warning, "checkpoint", |bar| bar.has_checkpoint),
        ("■", palette.link, "schema", |bar| bar.changes_schema),
        ("●", palette.warning, "protocol", |bar| bar.changes_protocol),
        ("▼", palette.removed, "stops a stream", |bar| bar.breaks_streams),
    ];
    let mut entries = Vec::new();
    for (mark, color, meaning, applies) in kinds {
        if (marks_breaks || mark != "▼") && buckets.iter().any(|bucket| applies(&bucket.bar)) {
            entries.push(LegendEntry::new(mark, color, meaning));
        }
    }
    entries
}

/// Paints the legend against the right end of `place`, and returns the legend's left edge.
pub fn paint(painter: &Painter, place: Rect, entries: &[LegendEntry], palette: &Palette) -> f32 {
    let mut line = ink("", Face::Tiny, palette.dim);
    for LegendEntry { mark, color, meaning } in entries {
        line = line.and(&format!("  {mark}"), Face::MonoSmall, *color);
        line = line.and(&format!(" {meaning}"), Face::Tiny, palette.dim);
    }
    line.paint(painter, place, Align::Max).left()
}
