//! The columns that the user has hidden, pinned or resized. They go by name, so that they survive a change of version.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::sheet::Sheet;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ColumnChoices {
    pub hidden: BTreeSet<String>,
    pub pinned: Vec<String>,
    /// The widths are in points.
    pub widths: BTreeMap<String, f32>,
}

impl ColumnChoices {
    pub fn pinned_of(&self, sheet: &Sheet) -> Vec<usize> {
        let shown = self.pinned.iter().filter(|name| !self.hidden.contains(*name));
        shown.filter_map(|name| sheet.position(name)).collect()
    }

    /// Returns the visible columns from left to right.
    pub fn shown_of(&self, sheet: &Sheet) -> Vec<usize> {
        let mut shown = self.pinned_of(sheet);
        for &column in &sheet.order {
            let name = &sheet.names[column];
            if !self.hidden.contains(name) && !self.pinned.contains(name) {
                shown.push(column);
            }
        }
        shown
    }

    pub fn hidden_of(&self, sheet: &Sheet) -> Vec<usize> {
        sheet.order.iter().copied().filter(|&column| self.hidden.contains(&sheet.names[column])).collect()
    }
}
