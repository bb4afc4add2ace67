//! Which columns show, in what order and how wide. Kept by name, so that it survives a step.

use arrow::datatypes::DataType;
use hashbrown::{HashMap, HashSet};

use crate::app::sheet::{Patch, Sheet};
use crate::ui::theme::Face;

pub const PADDING: f32 = 12.0;

#[derive(Default)]
pub struct Columns {
    widths: HashMap<String, Width>,
    pub hidden: HashSet<String>,
    pub pinned: Vec<String>,
}

#[derive(Default)]
struct Width {
    points: f32,
    is_set_by_user: bool,
}

pub struct Layout {
    /// Indexes in the schema, from left to right.
    pub order: Vec<usize>,
    /// One more than there are columns.
    pub edges: Vec<f32>,
    pub pinned: usize,
}

impl Layout {
    /// With room at the end to grab the last edge.
    pub fn width(&self) -> f32 {
        self.edges[self.order.len()] + 14.0
    }

    pub fn pinned_width(&self) -> f32 {
        self.edges[self.pinned]
    }
}

pub fn face_of(data_type: &DataType) -> Face {
    if data_type.is_string() { Face::Body } else { Face::Mono }
}

/// An estimate, since laying out every cell would cost more than drawing those on screen.
fn width_of(text: &str, face: Face) -> f32 {
    let width = |letter: char| match letter {
        '\u{1100}'.. => 14.8,
        '0'..='9' | 'A'..='Z' if face != Face::Mono => 8.8,
        _ => 7.4,
    };
    text.chars().map(width).sum()
}

impl Columns {
    pub fn layout(&self, sheet: &Sheet) -> Layout {
        let name = |&column: &usize| &sheet.names[column];
        let mut order: Vec<usize> = self.pinned.iter().filter_map(|name| sheet.position(name)).collect();
        let pinned = order.len();
        order.extend(
            sheet
                .order
                .iter()
                .copied()
                .filter(|column| !self.hidden.contains(name(column)) && !self.pinned.contains(name(column))),
        );
        let mut edges = vec![0.0];
        for column in &order {
            edges.push(edges[edges.len() - 1] + self.widths.get(name(column)).map_or(110.0, |width| width.points));
        }
        Layout { order, edges, pinned }
    }

    /// Widens columns to fit what has come into view.
    pub fn measure(&mut self, patch: &Patch) {
        for (column, cells) in &patch.columns {
            let name = &patch.sheet.names[*column];
            let face = face_of(patch.sheet.schema.field(*column).data_type());
            let width = |text: &Option<String>| width_of(text.as_deref().unwrap_or("null"), face);
            let before = |old: &Option<String>| width(old) + width_of(" → ", face);
            let widths = cells.iter().map(|cell| width(&cell.value) + cell.before.as_ref().map_or(0.0, before));
            let longest = widths.fold(0.0, f32::max);
            let header = (patch.sheet.schema.field(*column).name().chars().count() as f32 * 8.0 + 16.0)
                .max(patch.sheet.captions[*column].chars().count() as f32 * 5.8);
            let fitting = longest.max(header).clamp(48.0, 380.0) + 2.0 * PADDING;
            let width = self.widths.entry_ref(name).or_default();
            if !width.is_set_by_user {
                width.points = width.points.max(fitting.round());
            }
        }
    }

    pub fn resize(&mut self, name: &str, width: f32) {
        self.widths.insert(name.into(), Width { points: width.clamp(40.0, 2000.0), is_set_by_user: true });
    }
}
