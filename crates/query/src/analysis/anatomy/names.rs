//! Short names for data files: `a`, `b` and so on, in the order in which the files first appear.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_table::Table;
use hashbrown::HashMap;

use super::strays::{self, Stray};

/// A sentence names at most this many files, and counts them otherwise.
const MAX_NAMED: usize = 4;

#[derive(Default)]
pub struct FileNames {
    paths: Vec<Arc<str>>,
    positions: HashMap<Arc<str>, usize>,
}

impl FileNames {
    /// The files of `named` come first, then those of the log, and then the other data files in the folder.
    pub fn of(table: &Table, named: &[String], progress: &Progress) -> Result<Self> {
        Ok(Self::with_strays(table, named, &strays::of(table, progress)?))
    }

    pub(super) fn with_strays(table: &Table, named: &[String], strays: &[Stray]) -> Self {
        let mut names = Self::default();
        let logged = table.index.files.iter().map(|file| file.path.clone());
        let others = strays.iter().map(|stray| stray.path.clone());
        for path in named.iter().map(|path| path.as_str().into()).chain(logged).chain(others) {
            names.positions.entry(path).or_insert_with_key(|path| {
                names.paths.push(path.clone());
                names.paths.len() - 1
            });
        }
        names
    }

    pub fn paths(&self) -> &[Arc<str>] {
        &self.paths
    }

    pub(super) fn position(&self, path: &str) -> Option<usize> {
        self.positions.get(path).copied()
    }

    /// A file has no letter if its `add` is no longer in the log.
    pub fn letter(&self, path: &str) -> String {
        self.position(path).map_or("?".into(), letters)
    }

    pub fn path_of(&self, letter: &str) -> Option<&str> {
        let position = (0..self.paths.len()).find(|&position| letters(position) == letter)?;
        Some(&self.paths[position])
    }

    /// Returns a text such as `file a`, `files a and b` or `12 files`.
    pub fn phrase(&self, paths: &[impl AsRef<str>]) -> String {
        let positions: Option<Vec<usize>> = paths.iter().map(|path| self.position(path.as_ref())).collect();
        let Some(mut positions) = positions.filter(|_| (1..=MAX_NAMED).contains(&paths.len())) else {
            return count(paths.len(), "file");
        };
        positions.sort_unstable();
        let noun = if paths.len() == 1 { "file" } else { "files" };
        format!("{noun} {}", words::list(positions.into_iter().map(letters)))
    }
}

/// Counts as a spreadsheet counts its columns.
fn letters(position: usize) -> String {
    let last = char::from(b'a' + (position % 26) as u8);
    match position / 26 {
        0 => last.into(),
        before => format!("{}{last}", letters(before - 1)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_go_on_after_z() {
        assert_eq!([0, 25, 26, 27, 701, 702].map(super::letters), ["a", "z", "aa", "ab", "zz", "aaa"]);
    }
}
