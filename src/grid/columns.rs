//! Computes where each column lies, and how wide its content is.

use std::sync::Arc;

use arrow::datatypes::DataType;
use egui::Ui;
use hashbrown::HashMap;
use itertools::Itertools;

use super::column_choices::ColumnChoices;
use super::sheet::{CellBlock, CellText, Sheet};
use crate::widgets::{Face, Ink, colors, ink};

pub const PADDING: f32 = 10.0;
/// The arrow of a sort has room of its own, so that a long name cannot cut it off.
pub const ARROW: f32 = 16.0;
/// A column grows past this only into room that no other needs, or when the user resizes it.
const MAX_WIDTH: f32 = 400.0;
const DEFAULT_WIDTH: f32 = 110.0;
/// Only the longest few cells are measured, since laying out all would cost more than drawing those on screen.
const MEASURED_CELLS: usize = 3;

#[derive(Default)]
pub struct Columns {
    pub choices: ColumnChoices,
    /// The width of the widest cell so far, by column name, so that a change of version does not move the columns.
    needed: HashMap<String, Needed>,
    measured: Option<Arc<CellBlock>>,
}

#[derive(Clone, Copy, Default)]
struct Needed {
    points: f32,
    /// The `rough_width` of the longest cell that has been measured.
    rough: usize,
}

pub struct Layout {
    /// Indexes in the schema, from left to right.
    pub order: Vec<usize>,
    /// There is one more edge than there are columns.
    pub edges: Vec<f32>,
    pub pinned: usize,
}

impl Layout {
    /// The room after the last column, which lets the user grab its edge.
    const END: f32 = 14.0;

    pub fn width(&self) -> f32 {
        self.edges[self.order.len()] + Self::END
    }

    pub fn pinned_width(&self) -> f32 {
        self.edges[self.pinned]
    }
}

pub fn face_of(data_type: &DataType) -> Face {
    if data_type.is_string() { Face::Body } else { Face::Mono }
}

/// Estimates a width well enough to tell which cells are the longest.
fn rough_width(cell: &CellText, face: Face) -> usize {
    let weight = |letter: char| match letter {
        '\u{1100}'.. => 6,
        _ if face == Face::Mono => 3,
        'A'..='Z' | '0'..='9' | 'm' | 'w' | '@' => 4,
        'i' | 'l' | 'j' | '.' | ',' | ' ' => 2,
        _ => 3,
    };
    let texts = [Some(&cell.value), cell.before.as_ref()].into_iter().flatten();
    // The arrow between an old and a new value counts too.
    texts.map(|text| 9 + text.as_deref().unwrap_or("null").chars().map(weight).sum::<usize>()).sum()
}

impl Columns {
    pub fn layout(&self, sheet: &Sheet, room: f32) -> Layout {
        let order = self.choices.shown_of(sheet);
        let mut widths = Vec::new();
        let mut overflows = Vec::new();
        for &column in &order {
            let name = &sheet.names[column];
            let needed = self.needed.get(name).map_or(DEFAULT_WIDTH, |needed| needed.points);
            let chosen = self.choices.widths.get(name).map(|width| width.clamp(40.0, 2000.0));
            widths.push(chosen.unwrap_or(needed.min(MAX_WIDTH)));
            overflows.push(if chosen.is_some() { 0.0 } else { (needed - MAX_WIDTH).max(0.0) });
        }
        let spare = (room - Layout::END - widths.iter().sum::<f32>()).max(0.0);
        let granted = (spare / overflows.iter().sum::<f32>().max(1.0)).min(1.0);
        let mut edges = vec![0.0];
        for (width, overflow) in widths.into_iter().zip(overflows) {
            edges.push(edges[edges.len() - 1] + (width + overflow * granted).floor());
        }
        Layout { order, edges, pinned: self.choices.pinned_of(sheet).len() }
    }

    /// Widens columns to fit what has come into view. Returns whether the cells were new.
    pub fn measure(&mut self, ui: &Ui, block: &Arc<CellBlock>) -> bool {
        let sheet = &block.sheet;
        match self.measured.replace(block.clone()) {
            Some(known) if Arc::ptr_eq(&known, block) => return false,
            // Another query's column of the same name may hold anything.
            Some(known) if known.sheet.snapshot.is_none() && known.sheet.names != sheet.names => self.needed.clear(),
            _ => {}
        }
        let palette = colors(ui);
        for (column, cells) in &block.columns {
            let field = sheet.schema.field(*column);
            let face = face_of(field.data_type());
            let needed = self.needed.entry_ref(&sheet.names[*column]).or_default();
            let longest =
                cells.iter().map(|cell| (rough_width(cell, face), cell)).filter(|(rough, _)| *rough > needed.rough);
            let mut widest = 0.0_f32;
            for (rough, cell) in longest.k_largest_by_key(MEASURED_CELLS, |(rough, _)| *rough) {
                widest = widest.max(Ink::default().cell(cell, face, palette).width(ui));
                needed.rough = needed.rough.max(rough);
            }
            // Letters differ in width, so a cell that was passed over may be wider.
            widest *= if face == Face::Mono { 1.0 } else { 1.05 };
            let name = ink(field.name(), Face::Bold, palette.text).width(ui) + ARROW;
            let caption = ink(&sheet.captions[*column], Face::Tiny, palette.dim).width(ui).min(120.0);
            needed.points = needed.points.max((widest.max(name).max(caption) + 2.0 * PADDING + 1.0).ceil());
        }
        true
    }

    pub fn resize(&mut self, name: &str, width: f32) {
        self.choices.widths.insert(name.into(), width.round());
    }

    /// Fits a column to its content, however wide that is.
    pub fn fit(&mut self, name: &str) {
        match self.needed.get(name) {
            Some(&Needed { points, .. }) if points > MAX_WIDTH => self.resize(name, points),
            _ => self.choices.widths.retain(|resized, _| resized != name),
        }
    }
}
