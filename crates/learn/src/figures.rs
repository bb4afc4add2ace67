//! What a lesson can measure on a table. Its conditions test these figures, and its texts quote them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::{Progress, Result, Version, bail, words};
use deltaglass_query::analysis::anatomy::FileNames;
use deltaglass_sql::sql_text;
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{Commit, Table};
use itertools::Itertools;
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::console::statements::{self, Kind};
use crate::console::{Console, Reply};

/// docs/lessons.md says what each means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Figure {
    Version,
    RowCount,
    FileCount,
    FilesOnDisk,
    RowsHidden,
    LogFilesRead,
    LostVersions,
    ReaderVersion,
    WriterVersion,
    Features,
    JustBefore,
    Commits,
    Retries,
    FilesAdded,
    FilesRemoved,
    FilesWritten,
    RowsWritten,
    Failed,
    Answer,
    FilesRead,
    Verdict,
}

#[derive(Debug, Clone)]
enum Value {
    Number(u64),
    Text(String),
    Flag(bool),
}

/// A figure that cannot be measured is absent, and is null in a condition.
#[derive(Debug, Clone, Default)]
pub struct Figures(BTreeMap<Figure, Value>);

impl Figures {
    /// The counts of commits and files are of those after the version `since`, or of all for `None`.
    pub fn measure(
        table: Option<&Arc<Table>>,
        since: Option<Version>,
        last: Option<&Reply>,
        progress: &Progress,
    ) -> Result<Self> {
        let mut figures = Self::default();
        if let Some(table) = table {
            figures.measure_latest(table, progress)?;
            figures.measure_commits(table, since);
        }
        figures.0.insert(Figure::Failed, Value::Flag(last.is_some_and(|reply| reply.is_refusal)));
        let Some(reply) = last else { return Ok(figures) };
        let row = |row: &Vec<Option<String>>| row.iter().map(|cell| cell.as_deref().unwrap_or("null")).join(" ");
        let answer =
            if reply.columns.is_empty() { reply.sentence.clone() } else { reply.rows.iter().map(row).join(", ") };
        figures.text(Figure::Answer, answer);
        if let Some(files) = &reply.files_read {
            figures.number(Figure::FilesRead, files.len() as u64);
        }
        if let Some(verdict) = reply.verdict {
            figures.text(Figure::Verdict, verdict.name().into());
        }
        Ok(figures)
    }

    fn number(&mut self, figure: Figure, number: u64) {
        self.0.insert(figure, Value::Number(number));
    }

    fn text(&mut self, figure: Figure, text: String) {
        self.0.insert(figure, Value::Text(text));
    }

    fn measure_latest(&mut self, table: &Arc<Table>, progress: &Progress) -> Result<()> {
        let availability = Availability::check(table, progress)?;
        let readable = table.commit_indexes().filter(|&at| availability.state(table, at) == VersionState::Readable);
        self.number(Figure::Version, table.latest_version());
        self.number(Figure::LostVersions, table.latest_version() + 1 - readable.count() as u64);
        let names = FileNames::of(table, &[], progress)?;
        let is_there = |path: &&Arc<str>| table.store.locate(path).as_path().is_some_and(|path| path.exists());
        self.number(Figure::FilesOnDisk, names.paths().iter().filter(is_there).count() as u64);
        let just_before = time::utc(table.commit(table.last_index()).time - 1);
        self.text(Figure::JustBefore, just_before.format("%Y-%m-%d %H:%M:%S%.3f").to_string());
        let Ok(latest) = table.latest() else { return Ok(()) };
        if let Some(rows) = latest.totals().rows() {
            self.number(Figure::RowCount, rows);
        }
        self.number(Figure::FileCount, latest.totals().files);
        self.number(Figure::RowsHidden, latest.files().map(|file| file.deleted_rows()).sum());
        let segment = LogSegment::of(&table.index, latest.commit_index);
        let checkpoint_files = segment.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.parts.len());
        self.number(Figure::LogFilesRead, (segment.commit_count() + checkpoint_files) as u64);
        let protocol = &latest.definition.protocol;
        self.number(Figure::ReaderVersion, protocol.min_reader_version.unsigned_abs());
        self.number(Figure::WriterVersion, protocol.min_writer_version.unsigned_abs());
        self.text(Figure::Features, protocol.features().into_iter().join(", "));
        Ok(())
    }

    fn measure_commits(&mut self, table: &Table, since: Option<Version>) {
        let index = &table.index;
        let commits = index.commits.iter().filter(|commit| Some(commit.version) > since).collect_vec();
        let is_retry = |commit: &&&Commit| {
            commit.info_json()["readVersion"].as_u64().is_some_and(|read| read + 1 < commit.version)
        };
        let effects = || commits.iter().filter_map(|commit| commit.effect);
        self.number(Figure::Commits, commits.len() as u64);
        self.number(Figure::Retries, commits.iter().filter(is_retry).count() as u64);
        self.number(Figure::FilesAdded, effects().map(|effect| effect.adds).sum());
        self.number(Figure::FilesRemoved, effects().map(|effect| effect.removes).sum());
        let mut seen = HashSet::new();
        let first_adds = index.files.numbered().filter(|(_, file)| seen.insert(file.path.clone()));
        let written = first_adds.filter(|(id, _)| Some(table.version(index.lives[*id].born())) > since).collect_vec();
        self.number(Figure::FilesWritten, written.len() as u64);
        self.number(Figure::RowsWritten, written.iter().filter_map(|(_, file)| file.records).sum());
    }

    /// Replaces each `{figure}` in a text by its value.
    pub fn fill(&self, text: &str) -> String {
        let mut filled = text.to_owned();
        for figure in quoted(text).filter_map(|name| name.parse::<Figure>().ok()).collect::<BTreeSet<_>>() {
            let value = match self.0.get(&figure) {
                Some(Value::Number(number)) => number.to_string(),
                Some(Value::Text(text)) => text.clone(),
                Some(Value::Flag(flag)) => flag.to_string(),
                None => "unknown".into(),
            };
            filled = filled.replace(&format!("{{{}}}", <&str>::from(figure)), &value);
        }
        filled
    }

    /// A condition is SQL on the figures and the tables, or a command that holds if it finds nothing.
    pub fn satisfy(&self, condition: &str, console: &Console, progress: &Progress) -> Result<bool> {
        if statements::kind(condition) == Kind::Command {
            return Ok(console.clone().dispatch(condition, progress)?.lines.is_empty());
        }
        let column = |figure: &Figure| {
            let value = match self.0.get(figure) {
                Some(Value::Number(number)) => format!("{number}L"),
                Some(Value::Text(text)) => sql_text::text(text),
                Some(Value::Flag(flag)) => flag.to_string(),
                None => "NULL".into(),
            };
            format!("{value} AS `{}`", <&str>::from(figure))
        };
        let query = format!("SELECT {condition}\nFROM (SELECT {})", Figure::VARIANTS.iter().map(column).join(", "));
        let rows = console.rows(&query, progress)?;
        match rows.concat().iter().map(Option::as_deref).collect_vec()[..] {
            [Some("true")] => Ok(true),
            [Some("false") | None] => Ok(false),
            _ => bail!(Invalid, "`{}` is not true or false.", words::clipped(condition, 80)),
        }
    }
}

/// Lists the names that stand in braces in a text.
pub fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let in_braces = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    in_braces.filter(|name| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_'))
}
