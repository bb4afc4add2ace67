//! The partition columns and values that folders such as `day=2026-03-01` name.

use deltaglass_core::model::same_name;
use deltaglass_core::{Result, bail, words};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::listing::ParquetFile;
use crate::store;

/// A null's folder name, which some writers also log.
pub const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Default)]
pub struct Partitioning {
    /// The name of each column, and the narrowest type that gives every value back as it is spelled.
    pub columns: Vec<(String, &'static str)>,
    /// Whether a file lies in a folder that names no value.
    pub has_other_folders: bool,
}

/// Returns the name and the value in each of a file's folders that has the form `name=value`.
pub fn named_by(path: &str) -> Vec<(String, Option<String>)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = store::folder_of(path).split('/').filter_map(|folder| folder.split_once('='));
    let value = |text: &str| (!text.is_empty() && text != HIVE_NULL).then(|| decoded(text));
    pairs.filter(|(name, _)| !name.is_empty()).map(|(name, text)| (decoded(name), value(text))).collect()
}

impl Partitioning {
    pub fn of(files: &[ParquetFile]) -> Result<Self> {
        let paths = files.iter().map(|file| &file.path).unique_by(|path| store::folder_of(path)).collect_vec();
        let named = paths.iter().map(|path| named_by(path)).collect_vec();
        let names = |at: usize| named[at].iter().map(|(name, _)| name).collect_vec();
        let mut partitioning = Self::default();
        for (at, path) in paths.iter().enumerate() {
            if names(at) != names(0) || !names(at).into_iter().all_unique() {
                bail!(
                    Invalid,
                    "{path} is partitioned by {}, and {} by {}.",
                    words::list(names(at)),
                    paths[0],
                    words::list(names(0)),
                    hint = "Move the files that do not belong out of the folder."
                );
            }
            partitioning.has_other_folders |= path.matches('/').count() > named[at].len();
        }
        for (at, (name, _)) in named.first().into_iter().flatten().enumerate() {
            let values = named.iter().filter_map(|values| values[at].1.as_deref()).collect_vec();
            partitioning.columns.push((name.clone(), narrowest_type(&values)));
        }
        Ok(partitioning)
    }

    pub fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|(own, _)| same_name(own, name))
    }

    pub fn values_of(&self, path: &str) -> Map<String, Value> {
        named_by(path).into_iter().map(|(name, value)| (name, value.into())).collect()
    }
}

/// Spark would read `007` as 7. That loses the zeros, so here it is text.
fn narrowest_type(values: &[&str]) -> &'static str {
    fn all_are<T: std::str::FromStr + ToString>(values: &[&str]) -> bool {
        !values.is_empty() && values.iter().all(|text| text.parse::<T>().is_ok_and(|value| value.to_string() == *text))
    }
    if all_are::<i32>(values) {
        "integer"
    } else if all_are::<i64>(values) {
        "long"
    } else if all_are::<chrono::NaiveDate>(values) {
        "date"
    } else {
        "string"
    }
}
