//! The commands that describe a table without reading its rows.

use std::io::Write;

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::{Definition, Partition};
use deltaglass_core::{Result, Version, secrets, words};
use deltaglass_maintain::spark::code::{self, Language, Request};
use deltaglass_query::analysis::explain::{self, Explained};
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_query::diff::FileDiff;
use deltaglass_query::sql::describe;
use deltaglass_table::discovery::lakehouse::{self, ListedTable};
use deltaglass_table::discovery::location;
use deltaglass_table::log::folder;
use deltaglass_table::table::latest_versions;
use deltaglass_table::unity::{Child, Kind};
use deltaglass_table::{Address, FileId, LogRange};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::flags::{Between, ListingArguments, Style};
use crate::terminal::Terminal;

pub fn count_or_unknown(count: Option<u64>) -> String {
    count.map_or("?".into(), words::number)
}

pub fn detail(listing: &ListingArguments, terminal: &mut Terminal) -> Result<()> {
    let snapshot = listing.version.snapshot(terminal)?;
    let mut fields = describe::detail(&snapshot);
    if listing.style.json {
        let schema = snapshot.definition.metadata.schema_text.as_ref().and_then(|text| serde_json::from_str(text).ok());
        fields.insert("schema".into(), schema.unwrap_or_default());
        return terminal.json(&fields);
    }
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        terminal.line(&format!("{name:18} {}", plain_text(value)))?;
    }
    terminal.line("")?;
    let schema = snapshot.definition.schema()?;
    let columns = schema.columns.iter().map(|column| {
        [column.name.clone(), column.kind.to_string(), if column.is_partition { "partition" } else { "" }.into()]
    });
    terminal.table(["column", "type", ""], columns)
}

pub fn files(listing: &ListingArguments, terminal: &mut Terminal) -> Result<()> {
    let snapshot = listing.version.snapshot(terminal)?;
    if !listing.style.json {
        let lines = snapshot
            .files()
            .map(|file| [words::bytes(file.size), count_or_unknown(file.live_rows()), file.path.to_string()]);
        return terminal.table([">size", ">rows", "path"], lines);
    }
    terminal.json_lines(&Vec::from_iter(snapshot.files()), |file| {
        let partition = partition_json(&snapshot.definition, &file.partition);
        json!({ "path": file.path, "size": file.size, "rows": file.live_rows(), "partition": partition })
    })
}

pub fn partition_json(definition: &Definition, partition: &Partition) -> Map<String, Value> {
    definition.partition_values(partition).into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
}

pub fn diff(between: &Between, style: Style, terminal: &mut Terminal) -> Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        change: &'static str,
        path: &'a str,
        size: u64,
        rows: Option<u64>,
    }
    let (from, to) = between.snapshots(terminal)?;
    let diff = FileDiff::of(&from, &to);
    let changes: Vec<(&'static str, FileId)> = itertools::chain!(
        diff.removed.iter().map(|&id| ("removed", id)),
        diff.added.iter().map(|&id| ("added", id)),
        diff.vectors.iter().map(|change| ("vector", change.after)),
    )
    .collect();
    let line = |&(change, id): &(&'static str, FileId)| {
        let file = to.file(id);
        Line { change, path: &file.path, size: file.size, rows: file.live_rows() }
    };
    if style.json {
        return terminal.json_lines(&changes, line);
    }
    if changes.is_empty() {
        return terminal.line(&format!("Versions {} and {} have the same files.", from.version(), to.version()));
    }
    let cells =
        |line: Line<'_>| [line.change.into(), words::bytes(line.size), count_or_unknown(line.rows), line.path.into()];
    terminal.table(["change", ">size", ">rows", "path"], changes.iter().map(line).map(cells))
}

pub fn log(listing: &ListingArguments, terminal: &mut Terminal) -> Result<()> {
    let table = crate::open(&listing.version.table, LogRange::Whole, terminal)?;
    let commit_index = crate::find(&table, listing.version.at.unwrap_or_default(), terminal)?;
    if !listing.style.json {
        terminal.line(&explain::segment(&table, commit_index))?;
        terminal.line(StreamOutcome::of(&table, commit_index).sentence())?;
    }
    for path in table.commit(commit_index).sources() {
        let progress = terminal.progress.clone();
        let mut printed = Ok(());
        folder::each_action(&table.store, &path, &progress, |line| {
            if printed.is_ok() {
                printed = print_action(line, &explain::action(line, &table, commit_index), listing.style, terminal);
            }
        })?;
        printed?;
    }
    Ok(())
}

fn print_action(line: &str, explained: &Explained, style: Style, terminal: &mut Terminal) -> Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        kind: &'a str,
        explanation: &'a str,
        action: &'a RawValue,
    }
    if style.json {
        let action = serde_json::from_str(line)?;
        return terminal.json(&Line { kind: &explained.kind, explanation: &explained.sentence, action });
    }
    terminal.line("")?;
    terminal.line(&format!("{}: {}", explained.kind, explained.sentence))?;
    terminal.line(&secrets::redact_json(line))
}

pub fn tables(folder: &str, style: Style, terminal: &mut Terminal) -> Result<()> {
    let folder = location::typed_address(folder)?;
    let found = lakehouse::find_tables(&folder, &terminal.config, &terminal.progress)?;
    for error in &found.skipped {
        terminal.warn(&error.to_string());
    }
    let roots = Vec::from_iter(found.tables.iter().map(|table| &table.root));
    let versions = latest_versions(&roots, &terminal.config, &terminal.progress)?;
    let mut tables = Vec::new();
    for (table, latest) in found.tables.iter().zip(versions) {
        if let Some(caveat) = latest.caveat {
            terminal.warn(&format!("{}: {caveat}", table.name));
        }
        tables.push((table, latest.version));
    }
    if folder.as_catalog_name().is_some() {
        return catalog_tables(&folder, &tables, &found.others, style, terminal);
    }
    if style.json {
        return terminal.json_lines(
            &tables,
            |(table, version)| json!({ "name": table.name, "path": table.root.to_string(), "version": version }),
        );
    }
    if tables.is_empty() {
        return terminal.line(&format!("No folder under {folder} has a `_delta_log`."));
    }
    let lines =
        tables.iter().map(|(table, version)| [table.name.clone(), count_or_unknown(*version), table.root.to_string()]);
    terminal.table(["name", ">version", "path"], lines)
}

/// Prints each table with its kind, since a catalog also holds views and other formats.
fn catalog_tables(
    folder: &Address,
    tables: &[(&ListedTable, Option<Version>)],
    others: &[Child],
    style: Style,
    terminal: &mut Terminal,
) -> Result<()> {
    let delta = tables.iter().map(|(table, version)| (table.name.clone(), Kind::Delta.name(), *version));
    let mut all =
        Vec::from_iter(delta.chain(others.iter().map(|other| (other.name.dotted(), other.kind.name(), None))));
    all.sort();
    if style.json {
        return terminal.json_lines(&all, |(name, kind, version)| {
            json!({ "name": name, "path": format!("uc://{name}"), "version": version, "kind": kind })
        });
    }
    if all.is_empty() {
        return terminal.line(&format!("{folder} holds no table that you may see."));
    }
    let line = |(name, kind, version): &(String, &str, _)| {
        [
            name.clone(),
            if *kind == Kind::Delta.name() { count_or_unknown(*version) } else { String::new() },
            (*kind).into(),
        ]
    };
    terminal.table(["name", ">version", "kind"], all.iter().map(line))
}

pub fn code(table: &str, request: &Request, language: Language, terminal: &mut Terminal) -> Result<()> {
    let table = crate::open(table, LogRange::Whole, terminal)?;
    Ok(terminal.write_all(code::write(&table, request, language)?.as_bytes())?)
}
