//! Goes back to the log for the statistics of a few columns, and decodes no others.

use std::borrow::Cow;
use std::ops::ControlFlow;

use arrow::array::{Array, AsArray, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use deltaglass_core::model::Column;
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::{Progress, Result};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use super::flat::{Key, Sections};
use super::{ColumnStats, FileStats};
use crate::Store;
use crate::log::actions::decode_path;
use crate::log::checkpoint::shares::{Projection, field_at};
use crate::log::lines::each_line;
use crate::log::names::commit_path;
use crate::log::{FileId, Index, checkpoint, raw};

/// The statistics of each wanted column, for each file.
pub type StatsByFile = Vec<(FileId, Vec<ColumnStats>)>;
type ByPath<'a> = HashMap<&'a str, FileId>;

pub struct Reader<'a> {
    store: &'a Store,
    index: &'a Index,
    paths: &'a [&'a [Column]],
    /// The keys are present only if every path is a top-level column that a text search can find.
    keys: Option<Vec<Key>>,
    progress: &'a Progress,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store, index: &'a Index, paths: &'a [&'a [Column]], progress: &'a Progress) -> Self {
        let key = |path: &&[Column]| if let [column] = path { Key::new(column.physical_name()) } else { None };
        Self { store, index, paths, keys: paths.iter().map(key).collect(), progress }
    }

    /// Each log file is read once.
    pub fn read(&self, files: &[FileId]) -> Result<StatsByFile> {
        let files = files.iter().copied().sorted().dedup().collect_vec();
        let born = |file: &FileId| self.index.lives[*file].born();
        let by_commit = files.chunk_by(|first, second| born(first) == born(second)).collect_vec();
        let log_files = by_commit.iter().flat_map(|files| self.index.commits[born(&files[0])].files_of_adds());
        self.store.expect_log(log_files, self.progress);
        let found: Vec<Result<StatsByFile>> =
            by_commit.into_par_iter().map(|files| self.of_one_commit(files)).collect();
        found.into_iter().flatten_ok().collect()
    }

    fn of_one_commit(&self, files: &[FileId]) -> Result<StatsByFile> {
        self.progress.check()?;
        let commit = &self.index.commits[self.index.lives[files[0]].born()];
        let mut wanted: ByPath<'_> = files.iter().map(|&id| (&*self.index.files[id].path, id)).collect();
        let mut found = Vec::new();
        match &commit.rebuilt_from {
            Some(parts) => {
                for path in checkpoint::with_sidecars(self.store, parts, self.progress)? {
                    if path.ends_with(".json") {
                        found.extend(self.of_lines(&path, &[], &wanted)?);
                    } else {
                        found.extend(self.of_rows(&path, &wanted)?);
                    }
                }
            }
            None => {
                let offsets = files.iter().filter_map(|&id| self.index.files[id].offset).sorted().collect_vec();
                found = self.of_lines(&commit_path(commit.version), &offsets, &wanted)?;
            }
        }
        for (id, _) in &found {
            wanted.remove(&*self.index.files[*id].path);
        }
        if let Some(path) = wanted.keys().next() {
            return Err(raw::gone(path));
        }
        self.progress.advance(files.len() as u64)?;
        Ok(found)
    }

    /// Reads the lines at some offsets, or all if there are none.
    fn of_lines(&self, path: &str, offsets: &[u64], wanted: &ByPath<'_>) -> Result<StatsByFile> {
        #[derive(Deserialize)]
        struct Line<'a> {
            #[serde(borrow)]
            add: Option<Add<'a>>,
        }
        #[derive(Deserialize)]
        struct Add<'a> {
            #[serde(borrow)]
            path: Cow<'a, str>,
            #[serde(default)]
            stats: serde_json::Value,
        }
        let mut found = Vec::new();
        each_line(self.store, path, offsets.first().copied().unwrap_or(0), self.progress, |offset, line| {
            if (offsets.is_empty() || offsets.binary_search(&offset).is_ok())
                && let Some(add) = serde_json::from_str::<Line<'_>>(line)?.add
                && let Some(&id) = wanted.get(&*decode_path(&add.path))
            {
                found.push((id, self.of_text(add.stats.as_str().unwrap_or_default())));
            }
            let is_last = offsets.last().is_some_and(|&last| offset >= last);
            Ok(if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(found)
    }

    fn of_text(&self, stats: &str) -> Vec<ColumnStats> {
        if let (Some(keys), Some(sections)) = (&self.keys, Sections::of(stats))
            && let Some(found) = keys.iter().map(|key| sections.column(key)).collect()
        {
            return found;
        }
        let parsed = FileStats::parse(stats);
        self.paths.iter().map(|path| parsed.leaf(path)).collect()
    }

    fn of_rows(&self, path: &str, wanted: &ByPath<'_>) -> Result<StatsByFile> {
        let is_wanted = |names: &[String]| self.paths.iter().any(|path| names.iter().eq(physical_names(path)));
        let projection = Projection::open(self.store, path, self.progress, |leaf| match leaf {
            [action, field] => action == "add" && (field == "path" || field == "stats"),
            [action, field, _, names @ ..] => action == "add" && field == "stats_parsed" && is_wanted(names),
            _ => false,
        })?;
        let shares = projection.fold(self.progress, |found, rows| self.add_rows(rows, wanted, found))?;
        Ok(shares.into_iter().flatten().collect())
    }

    fn add_rows(&self, rows: &StructArray, wanted: &ByPath<'_>, found: &mut StatsByFile) -> Result<()> {
        let Some(add) = field_at(rows, ["add"]).and_then(AsArray::as_struct_opt) else { return Ok(()) };
        let Some(paths) = field_at(add, ["path"]).and_then(AsArray::as_string_opt::<i32>) else { return Ok(()) };
        let texts = field_at(add, ["stats"]).and_then(AsArray::as_string_view_opt);
        let typed = self.paths.iter().map(|path| TypedStats::of(add, path)).collect_vec();
        for row in (0..add.len()).filter(|&row| add.is_valid(row)) {
            let Some(&id) = wanted.get(&*decode_path(paths.value(row))) else { continue };
            match texts.filter(|texts| texts.is_valid(row)) {
                Some(texts) => found.push((id, self.of_text(texts.value(row)))),
                None => found.push((id, typed.iter().map(|typed| typed.at(row)).collect())),
            }
        }
        Ok(())
    }
}

fn physical_names(path: &[Column]) -> impl Iterator<Item = &str> {
    path.iter().map(Column::physical_name)
}

/// One column's `minValues`, `maxValues` and `nullCount` under `stats_parsed`.
struct TypedStats<'a>([Option<Section<'a>>; 3]);

struct Section<'a> {
    values: Cells<'a>,
    /// The combined null mask of the structs around the values.
    nulls: Option<NullBuffer>,
}

impl<'a> TypedStats<'a> {
    fn of(add: &'a StructArray, path: &[Column]) -> Self {
        let section = |section| {
            let mut values: &dyn Array = add;
            let mut nulls = None;
            for name in ["stats_parsed", section].into_iter().chain(physical_names(path)) {
                nulls = NullBuffer::union(nulls.as_ref(), values.nulls());
                values = values.as_struct_opt()?.column_by_name(name)?;
            }
            // No two engines encode binary bounds alike.
            if *values.data_type() == DataType::Binary {
                return None;
            }
            Some(Section { values: Cells::new(values, Nulls::Omitted).ok()?, nulls })
        };
        Self(["minValues", "maxValues", "nullCount"].map(section))
    }

    fn at(&self, row: usize) -> ColumnStats {
        let text = |section: &Option<Section<'_>>| {
            let Section { values, nulls } = section.as_ref()?;
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) { None } else { values.text(row).ok()? }
        };
        let [min, max, nulls] = self.0.each_ref().map(text);
        ColumnStats { min, max, nulls: nulls.and_then(|count| count.parse().ok()) }
    }
}
