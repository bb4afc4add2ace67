//! Searches the commits, checkpoints and checksums, which keep values long after their rows are vacuumed.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::{ErrorKind, Progress, Result, Version, absent_as_none};
use deltaglass_table::log::actions::decode_path;
use deltaglass_table::log::folder;
use deltaglass_table::log::names::SET_ASIDE;
use deltaglass_table::{Table, store};
use hashbrown::HashMap;
use rayon::prelude::*;
use serde_json::Value;

use super::in_files::logical_names;
use super::{Matches, Needle, Place};

/// These fields of a `commitInfo` hold only the writer's own counts and clocks.
const BOOKKEEPING: [&str; 6] =
    ["timestamp", "inCommitTimestamp", "readVersion", "operationMetrics", "txnId", "engineInfo"];

struct Searcher<'a> {
    needle: &'a Needle,
    names: &'a HashMap<String, String>,
    path: &'a str,
    version: Option<Version>,
    matches: Matches,
}

pub fn search(table: &Table, needle: &Needle, progress: &Progress) -> Result<Matches> {
    let store = &table.store;
    let mut files = Vec::from_iter(folder::list(store, progress)?.into_iter().map(|file| (file.path, file.version)));
    let mut folders = vec![SET_ASIDE.to_owned()];
    while let Some(folder) = folders.pop() {
        absent_as_none(store.list(&folder, progress, |entry| match store::join(&folder, &entry.name) {
            path if entry.kind == store::EntryKind::Folder => folders.push(path),
            path => files.push((path, None)),
        }))?;
    }
    let names = logical_names(table);
    progress.begin("Searching the log", files.len() as u64);
    store.expect_log(files.iter().map(|(path, _)| path.clone()), progress);
    let search_file = |(path, version): &(String, Option<Version>)| {
        progress.advance(1)?;
        let mut searcher = Searcher { needle, names: &names, path, version: *version, matches: Matches::default() };
        match folder::each_action(store, path, progress, |line| searcher.line(line)) {
            Err(error) if error.kind == ErrorKind::Corrupt && !path.ends_with(".parquet") => {
                searcher.other_text(&store.open(path, progress)?.whole()?);
            }
            read => read?,
        }
        Ok(searcher.matches)
    };
    Matches::of_files(files.par_iter().map(search_file).collect())
}

fn any_leaf(value: &Value, test: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::Null | Value::Bool(_) => false,
        Value::Array(items) => items.iter().any(|item| any_leaf(item, test)),
        Value::Object(members) => members.values().any(|member| any_leaf(member, test)),
        // Spark logs its predicates as JSON inside the JSON.
        Value::String(text)
            if text.starts_with(['[', '{'])
                && let Ok(inner) = serde_json::from_str(text) =>
        {
            any_leaf(&inner, test)
        }
        Value::String(text) => test(text),
        Value::Number(_) => test(&plain_text(value)),
    }
}

impl Searcher<'_> {
    fn found(&mut self, place: Place, column: Option<&String>) {
        let name = column.map(|name| self.names.get(name).unwrap_or(name).clone());
        self.matches.add(place, self.path, self.version).columns.extend(name);
    }

    fn other_text(&mut self, text: &[u8]) {
        if self.needle.is_in_bytes(text) {
            self.found(Place::OtherLogFiles, None);
        }
    }

    fn holds(&self, value: &Value) -> bool {
        any_leaf(value, &|text| self.needle.is_in_log_text(text))
    }

    fn line(&mut self, line: &str) {
        let Ok(Value::Object(actions)) = serde_json::from_str(line) else { return self.other_text(line.as_bytes()) };
        for (kind, body) in &actions {
            match kind.as_str() {
                "add" | "remove" | "cdc" => self.file_action(body),
                "allFiles" => body.as_array().into_iter().flatten().for_each(|add| self.file_action(add)),
                "commitInfo" => {
                    let mut fields = body.as_object().into_iter().flatten();
                    if fields.any(|(name, value)| !BOOKKEEPING.contains(&name.as_str()) && self.holds(value)) {
                        self.found(Place::Predicates, None);
                    }
                }
                "txn" if self.holds(&body["appId"]) => self.found(Place::Predicates, None),
                "metaData" | "metadata" | "domainMetadata" if self.holds(body) => self.found(Place::Definition, None),
                _ => {}
            }
        }
    }

    fn file_action(&mut self, action: &Value) {
        for (name, value) in action["partitionValues"].as_object().into_iter().flatten() {
            if self.holds(value) {
                self.found(Place::PartitionFolders, Some(name));
            }
        }
        if self.needle.is_in_folders_of(&decode_path(action["path"].as_str().unwrap_or_default())) {
            self.found(Place::PartitionFolders, None);
        }
        let as_text: Value = serde_json::from_str(action["stats"].as_str().unwrap_or_default()).unwrap_or_default();
        for statistics in [&as_text, &action["stats_parsed"]] {
            let bounds = ["minValues", "maxValues"].into_iter().filter_map(|section| statistics[section].as_object());
            for (name, bound) in bounds.flatten() {
                if any_leaf(bound, &|text| self.needle.is_in_bound(text)) {
                    self.found(Place::Statistics, Some(name));
                }
            }
            if any_leaf(&statistics["statsWithCollation"], &|text| self.needle.is_in_bound(text)) {
                self.found(Place::Statistics, None);
            }
        }
    }
}
