//! The lines from actions to files and from files to rows, and what lights up under the pointer.

use deltaglass_query::analysis::anatomy::{ActionLine, Anatomy, FileState, LineKind, LogFileKind};
use egui::epaint::CubicBezierShape;
use egui::{Color32, Painter, Pos2, Rect, Shape, Stroke, vec2};

use super::layout::{Layout, header, table_line};
use crate::widgets::Palette;

const CURVE_POINTS: usize = 24;

/// Files and rows go by their positions in the anatomy.
#[derive(Default)]
pub struct Lit {
    pub files: Vec<usize>,
    /// The one row of those files that is lit. Without it, all are.
    pub row: Option<usize>,
}

impl Lit {
    pub fn at(pointer: Pos2, anatomy: &Anatomy, layout: &Layout) -> Self {
        let is_pointed = |line: Option<Rect>| line.is_some_and(|line| line.contains(pointer));
        if let Some(place) = layout.log.iter().find(|place| place.rect.contains(pointer)) {
            let lines = &anatomy.log[place.card].lines;
            let pointed = (0..place.lines).find(|&at| is_pointed(place.line(at)));
            let lines = pointed.map_or(&lines[..], |at| &lines[at..=at]);
            return Self { files: lines.iter().filter_map(|action| file_of(action, anatomy)).collect(), row: None };
        }
        if let Some(place) = layout.files.iter().find(|place| place.rect.contains(pointer)) {
            let card = &anatomy.files[place.card];
            let row = (0..card.rows.len()).find(|&row| is_pointed(place.row(card, row)));
            return Self { files: vec![place.card], row };
        }
        let mut rows = layout.table_rows.iter().enumerate();
        let pointed = rows.find(|(at, _)| table_line(layout.table, *at).contains(pointer));
        pointed.map(|(_, &(file, row))| Self { files: vec![file], row: Some(row) }).unwrap_or_default()
    }

    pub fn has_row(&self, file: usize, row: usize) -> bool {
        self.files.contains(&file) && self.row.is_none_or(|lit| lit == row)
    }

    pub fn has_action(&self, action: &ActionLine, anatomy: &Anatomy) -> bool {
        file_of(action, anatomy).is_some_and(|file| self.files.contains(&file))
    }
}

fn file_of(action: &ActionLine, anatomy: &Anatomy) -> Option<usize> {
    anatomy.files.iter().position(|card| Some(&card.file.path) == action.file.as_ref())
}

pub fn line_color(kind: LineKind, palette: &Palette) -> Color32 {
    match kind {
        LineKind::Add => palette.added,
        LineKind::Remove => palette.removed,
        LineKind::ChangeData => palette.change_data,
        LineKind::Other => palette.dim,
    }
}

/// The lines of the version's own commit are drawn only as far as `arrival`, from 0 to 1.
pub fn paint(painter: &Painter, palette: &Palette, anatomy: &Anatomy, layout: &Layout, lit: &Lit, arrival: f32) {
    let quiet = Stroke::new(1.2, palette.bar);
    let lighted = Stroke::new(2.0, palette.link);
    for place in &layout.log {
        let card = &anatomy.log[place.card];
        let is_current = card.kind == LogFileKind::Commit && card.commit_index == Some(anatomy.commit_index);
        for (at, action) in card.lines.iter().enumerate() {
            let Some(target) = file_of(action, anatomy).and_then(|file| layout.file(file)) else { continue };
            let (stroke, share) = match lit.files.contains(&target.card) {
                true => (lighted, 1.0),
                false if is_current => (Stroke::new(1.8, line_color(action.kind, palette)), arrival),
                // An old remove, or a commit that a checkpoint covers, would only cross the lines that matter.
                false if action.kind == LineKind::Remove || !card.is_read => continue,
                false => (quiet, 1.0),
            };
            let is_remove = action.kind == LineKind::Remove;
            let end = header(target.rect).left_center() + vec2(0.0, if is_remove { 7.0 } else { 0.0 });
            curve(painter, place.anchor(place.line(at)), end, stroke, is_remove, share);
        }
    }
    for (at, &(file, row)) in layout.table_rows.iter().enumerate() {
        let (card, Some(place)) = (&anatomy.files[file], layout.file(file)) else { continue };
        let (stroke, share) = match card.state {
            _ if lit.has_row(file, row) => (lighted, 1.0),
            FileState::New | FileState::AddedAgain => (Stroke::new(1.4, palette.added), arrival),
            _ => (quiet, 1.0),
        };
        let start = place.anchor(place.row(card, row));
        curve(painter, start, table_line(layout.table, at).left_center(), stroke, false, share);
    }
}

fn curve(painter: &Painter, start: Pos2, end: Pos2, stroke: Stroke, is_dashed: bool, share: f32) {
    let pull = vec2((end.x - start.x) * 0.55, 0.0);
    let points = [start, start + pull, end - pull, end];
    let shape = CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, stroke);
    let points: Vec<Pos2> =
        (0..=CURVE_POINTS).map(|at| shape.sample(share * at as f32 / CURVE_POINTS as f32)).collect();
    if is_dashed {
        painter.extend(Shape::dashed_line(&points, stroke, 5.0, 4.0));
    } else {
        painter.line(points, stroke);
    }
}
