//! Files of JSON lines as a table, which is how Spark's users read a log: ``json.`orders/_delta_log/*.json` ``.

use std::sync::Arc;

use datafusion::catalog::MemTable;
use deltaglass_core::{Progress, Result, bail, error, secrets};
use deltaglass_sql::expr::spark::{CatalogTable, json_rows};
use deltaglass_table::discovery::location;
use deltaglass_table::store::EntryKind;
use deltaglass_table::{Config, Store};
use itertools::Itertools;
use regex::Regex;

/// The files are held in memory, since their schema is known only once all have been read.
const MAX_BYTES: u64 = 256 << 20;

/// `path` is a file, a folder, or a folder and a name with `*` and `?` in it.
pub fn table(path: &str, config: &Config, progress: &Progress) -> Result<CatalogTable> {
    let (store, names) = files(path, config, progress)?;
    let mut texts = Vec::new();
    for name in names {
        texts.push(String::from_utf8_lossy(&store.open(&name, progress)?.whole()?).into_owned());
    }
    let lines = texts.iter().flat_map(|text| text.trim_start_matches('\u{feff}').lines());
    let lines = lines.filter(|line| !line.trim().is_empty()).map(secrets::redact_json).collect_vec();
    let batches = json_rows(&lines.iter().map(AsRef::as_ref).collect_vec())
        .map_err(|error| error.context(format_args!("in {}", store.root())))?;
    let provider = Arc::new(MemTable::try_new(batches[0].schema(), vec![batches])?);
    Ok(CatalogTable { provider, schema: None, file_column: None })
}

fn files(path: &str, config: &Config, progress: &Progress) -> Result<(Store, Vec<String>)> {
    let (folder, last) = path.rsplit_once(['/', '\\']).unwrap_or((".", path));
    let names_files = last.contains(['*', '?']) || last.to_lowercase().ends_with(".json") || last.ends_with(".jsonl");
    let (folder, pattern) = if names_files { (folder, last) } else { (path, "*.json") };
    let store = Store::new(location::typed_place(folder)?, config);
    let wanted = Regex::new(&format!("^{}$", regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")));
    let wanted = wanted.map_err(|_| error!(Invalid, "'{pattern}' is not a pattern of names."))?;
    let mut names = Vec::new();
    let mut bytes = 0_u64;
    store.list("", progress, |entry| {
        // As in Spark, a pattern leaves hidden files out.
        let is_meant = entry.name == pattern || (wanted.is_match(&entry.name) && !entry.name.starts_with(['.', '_']));
        if is_meant && entry.kind != EntryKind::Folder {
            bytes = bytes.saturating_add(entry.stat().map_or(0, |stat| stat.size));
            names.push(entry.name);
        }
    })?;
    if names.is_empty() {
        bail!(Missing, "{} has no file called {pattern}.", store.root());
    }
    if bytes > MAX_BYTES {
        bail!(
            OverLimit,
            "the JSON files in {} take over 256 MiB, which is deltaglass's limit.",
            store.root(),
            hint = "Name fewer of them."
        );
    }
    names.sort();
    Ok((store, names))
}
