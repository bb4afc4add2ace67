//! A page on one commit or a range of them, to send to someone who has no deltaglass.

mod html;
mod markdown;
mod page;
mod rows;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::time;
use deltaglass_core::words::{self, count};
use deltaglass_core::{ErrorKind, Progress, Result, bail};
use deltaglass_sql::sql_text;
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Snapshot};
use itertools::Itertools;

use crate::analysis::commit_summary;
use crate::diff::pairing::{self, KeyChoice};
use crate::diff::{Changes, NetChange, NetSum, key};
use crate::rows::export;
use crate::trace::curve::Curve;
use crate::trace::{Trace, TraceQuery};
use page::{Block, Cell, Page};

const COMMITS: usize = 100;
const CELL_LIMIT: usize = 160;
/// The trace extends this many versions before and after the commits.
const CONTEXT: usize = 50;

#[derive(Clone)]
pub struct Report {
    /// The version before the commits. There is none before version 0.
    from: Option<Snapshot>,
    to: Snapshot,
    /// The key to pair rows by. The default is the suggested key.
    pub key: Option<Vec<String>>,
    /// The measure to trace. The default is the sum of a changed column if there is one, and otherwise the row count.
    pub question: Option<TraceQuery>,
}

impl Report {
    /// Covers the commits after `from`, up to `to`. If both are the same version, it covers that version's commit.
    pub fn between(from: Snapshot, to: Snapshot) -> Result<Self> {
        let (first, last) = (from.version(), to.version());
        if first > last {
            bail!(Invalid, "version {first} is after {last}.", hint = "Swap them.");
        }
        let from = if first == last { to.parent()? } else { Some(from) };
        if from.is_none() && last > 0 {
            bail!(Missing, "the version before {last} cannot be rebuilt.", hint = "Report on a later commit.");
        }
        Ok(Self { from, to, key: None, question: None })
    }

    fn first(&self) -> CommitIndex {
        self.from.as_ref().map_or(self.to.commit_index, |from| from.commit_index.next())
    }

    /// Returns a text such as `version 47`.
    pub fn subject(&self) -> String {
        let commits = self.first().through(self.to.commit_index);
        words::versions(commits.map(|commit_index| self.to.table.version(commit_index)))
    }

    /// The file's extension chooses the format.
    pub fn save(&self, path: &Path, progress: &Progress) -> Result<()> {
        let write = match &*export::extension(path) {
            "html" | "htm" => html::write,
            "md" | "markdown" => markdown::write,
            _ => bail!(Invalid, "{} names no format of a report.", path.display(), hint = "End it with .html or .md."),
        };
        export::save(path, |mut out| {
            out.write_all(write(&self.page(progress)?).as_bytes())?;
            Ok(out.flush()?)
        })
    }

    fn page(&self, progress: &Progress) -> Result<Page> {
        let mut blocks = Vec::from_iter(self.to.table.caveat().map(|caveat| Block::Lead(caveat.into())));
        let changes = match self.changes(progress) {
            Err(error) if error.kind == ErrorKind::Missing => {
                blocks.push(Block::Lead(format!("The rows cannot be shown: {error}")));
                None
            }
            changes => Some(Arc::new(changes?)),
        };
        blocks.extend(changes.as_ref().map(|changes| Block::Lead(changes.headline())));
        blocks.extend([Block::Heading("Who and when"), self.commits()]);
        let unlisted = self.first().through(self.to.commit_index).len().saturating_sub(COMMITS);
        blocks.extend((unlisted > 0).then(|| Block::Paragraph(format!("And {}.", count(unlisted, "earlier commit")))));
        let mut net = Vec::new();
        if let Some(changes) = changes.as_ref().filter(|changes| changes.total() > 0) {
            net = changes.net(progress)?;
            blocks.extend(rows::counts(changes, &net));
        }
        let question = self.question.clone().unwrap_or_else(|| default_question(changes.as_deref(), &net));
        let curve = self.curve(&question, progress)?;
        let commands = self.commands(changes.as_deref(), curve.as_ref());
        if let Some(curve) = curve {
            blocks.extend(self.trace(curve));
        }
        if let Some(changes) = changes.filter(|changes| changes.total() > 0) {
            blocks.extend(rows::samples(&changes)?);
        }
        blocks.extend([Block::Heading("To see it yourself"), Block::Commands(commands)]);
        blocks.push(Block::Paragraph(format!("Written by deltaglass at {}.", time::readable(time::now()))));
        Ok(Page { title: format!("Report on {} of {}", self.subject(), self.to.table.name()), blocks })
    }

    fn changes(&self, progress: &Progress) -> Result<Changes> {
        key::positions(self.key.as_deref().unwrap_or_default(), &self.to.readable_schema()?.arrow)?;
        let net_change = NetChange::between(self.from.as_ref(), &self.to, progress)?;
        let choice = self.key.as_deref().map_or(KeyChoice::Automatic, KeyChoice::Columns);
        Ok(pairing::pair(self.from.as_ref(), &self.to, &net_change, choice, progress)?.changes)
    }

    fn commits(&self) -> Block {
        let table = &self.to.table;
        let row = |commit_index: CommitIndex| {
            let commit = table.commit(commit_index);
            let parameters = &commit.info_json()["operationParameters"];
            let predicate = ["predicate", "mergePredicate"].into_iter().find_map(|name| parameters.get(name));
            let predicate = predicate.map(plain_text).filter(|text| text != "[]");
            let files = commit.effect.map(|effect| format!("+{} −{}", effect.adds, effect.removes));
            vec![
                format!("v{}", commit.version).into(),
                time::readable(commit.time).into(),
                commit_summary::title(commit).into(),
                words::clipped(commit.user().unwrap_or("not recorded"), CELL_LIMIT).into(),
                predicate.map_or("".into(), |text| Cell::Value(Some(words::clipped(&text, 1000).into()))),
                files.unwrap_or_default().into(),
            ]
        };
        let headings = ["Version", "Time", "Operation", "By", "Predicate", "Files"].map(String::from).into();
        let rows = self.first().through(self.to.commit_index).rev().take(COMMITS).rev().map(row).collect();
        Block::Table { headings, rows }
    }

    /// Returns `None` if no nearby version can be read.
    fn curve(&self, question: &TraceQuery, progress: &Progress) -> Result<Option<Curve>> {
        let table = &self.to.table;
        let first = CommitIndex::at(self.first().position().saturating_sub(CONTEXT));
        let last = CommitIndex::at(self.to.commit_index.position() + CONTEXT).min(table.last_index());
        // A later commit may have renamed or dropped the column.
        let later = table.snapshot(last).and_then(|last| Trace::new(&last, question, progress));
        let (mut trace, last) = match later {
            Ok(trace) => (trace, last),
            Err(_) => (Trace::new(&self.to, question, progress)?, self.to.commit_index),
        };
        let availability = Availability::check_if_cheap(table, false, progress)?;
        match trace.extend(table, first.through(last), &availability, progress, &mut |_| {}) {
            Err(error) if error.kind == ErrorKind::Missing => Ok(None),
            outcome => outcome.and_then(|()| Curve::of(&trace).map(Some)),
        }
    }

    fn trace(&self, curve: Curve) -> Vec<Block> {
        let table = &self.to.table;
        let rows = curve.jumps.iter().map(|jump| {
            let commit = table.commit(jump.commit_index);
            let change = jump.change.map(|change| change.signed()).unwrap_or_default();
            let group = curve.question.by.as_ref().map(|_| Cell::from(&jump.label));
            let own = [format!("v{}", commit.version), commit_summary::title_with_user(commit)].map(Cell::from);
            let values = [jump.before.to_string(), jump.after.to_string(), change].map(Cell::from);
            own.into_iter().chain(group).chain(values).collect()
        });
        let headings =
            ["Version", "Commit"].into_iter().chain(curve.question.by.as_deref()).chain(["Before", "After", "Change"]);
        let jump_table = Block::Table { headings: headings.map(String::from).collect(), rows: rows.collect() };
        let jump_table = (!curve.jumps.is_empty()).then_some(jump_table);
        let notes = curve.notes.iter().cloned().map(Block::Paragraph).collect_vec();
        let headline = Block::Lead(curve.headline());
        let chart = Block::Chart { curve: curve.into(), highlighted: [self.first(), self.to.commit_index] };
        [Block::Heading("Trace"), headline, chart].into_iter().chain(jump_table).chain(notes).collect()
    }

    fn commands(&self, changes: Option<&Changes>, curve: Option<&Curve>) -> Vec<String> {
        let table = &self.to.table;
        let root = table.address().to_string();
        let line = |command: &str, arguments: Vec<String>| {
            let words = ["deltaglass", command, &root].into_iter().chain(arguments.iter().map(String::as_str));
            words.map(words::shell_quoted).join(" ")
        };
        let key = flag("--key", changes.map(|changes| changes.key_names().join(",")).filter(|key| !key.is_empty()));
        let [first, last] =
            [self.first(), self.to.commit_index].map(|commit_index| table.version(commit_index).to_string());
        let mut commands = vec![line("log", flag("--at", Some(last.clone())))];
        if let Some(from) = &self.from {
            commands.push(line("changes", [vec![from.version().to_string(), last.clone()], key].concat()));
        }
        if let Some(curve) = curve {
            let TraceQuery { measure, by, filter } = curve.question.clone();
            let version = |end: Option<&CommitIndex>| end.map(|&commit_index| table.version(commit_index).to_string());
            let arguments = [
                vec![measure],
                flag("--by", by),
                flag("--where", filter),
                flag(
                    "--time-zone",
                    Some(self.to.time_zone()).filter(|zone| *zone != Zone::UTC).map(|zone| zone.to_string()),
                ),
                flag("--from", version(curve.commit_indexes.first())),
                flag("--to", version(curve.commit_indexes.last())),
            ];
            commands.push(line("trace", arguments.concat()));
        }
        if changes.is_some_and(|changes| changes.total() > 0) {
            let through = flag("--through", (first != last).then_some(last));
            // A key that the report only suggested must not reach a write as if the user had given it.
            let key = flag("--key", self.key.as_ref().map(|key| key.join(",")));
            commands.push(line("revert", [vec![first], through, key].concat()) + "    # only a plan, until --yes");
        }
        commands
    }
}

fn flag(name: &str, value: Option<String>) -> Vec<String> {
    match value {
        None => Vec::new(),
        // As a separate argument, the value would be taken for a flag.
        Some(value) if value.starts_with('-') => vec![format!("{name}={value}")],
        Some(value) => vec![name.to_owned(), value],
    }
}

fn default_question(changes: Option<&Changes>, net: &[NetSum]) -> TraceQuery {
    let updated = changes.and_then(|changes| {
        let column =
            changes.changed_columns().into_iter().find(|&column| net.iter().any(|sum| sum.column == column))?;
        Some(format!("sum({})", sql_text::name(changes.column_name(column))))
    });
    TraceQuery { measure: updated.unwrap_or("count(*)".into()), ..TraceQuery::default() }
}
