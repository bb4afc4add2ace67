//! Two writers and a vacuum, each stepped by hand on a real table. Spark's rules decide who commits.
//!
//! A move is a line of the console: `A: UPDATE …` reads, and `A write`, `A commit` and `A crash` follow.

mod conflicts;
mod footprint;
mod vacuum;
mod writer;

use std::collections::BTreeMap;

use deltaglass_core::model::definition::IN_COMMIT_TIMESTAMPS;
use deltaglass_core::model::row_tracking;
use deltaglass_core::{Progress, Result, Version, bail, error};
use deltaglass_table::log::names::commit_path;
use deltaglass_table::{Snapshot, Table};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::console::{Console, Reply};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Race {
    pub attempts: BTreeMap<Actor, Attempt>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(ascii_case_insensitive)]
pub enum Actor {
    A,
    B,
    /// The vacuum.
    V,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub statement: String,
    pub phase: Phase,
    table: String,
    read_version: Version,
    /// The files that a writer has written, or that the vacuum has listed.
    files: Vec<String>,
    /// The lines of the commit that a writer has prepared.
    commit: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Read,
    Written,
    /// The vacuum has deleted its files.
    Deleted,
    Ended(Verdict),
    Crashed,
}

/// What becomes of a writer that tries to commit. The errors have Spark's names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
pub enum Verdict {
    #[strum(serialize = "commit")]
    Commit,
    /// Another writer has taken its version, and it commits as a later one.
    #[strum(serialize = "retry")]
    Retry,
    ConcurrentAppendException,
    ConcurrentDeleteReadException,
    MetadataChangedException,
    ProtocolChangedException,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_conflict(self) -> bool {
        !matches!(self, Self::Commit | Self::Retry)
    }
}

impl Actor {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Phase {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Read | Self::Written)
    }
}

impl Race {
    pub fn is_running(&self) -> bool {
        self.attempts.values().any(|attempt| attempt.phase.is_running())
    }
}

pub fn run(console: &mut Console, line: &str, progress: &Progress) -> Result<Reply> {
    const MOVES: &str = "Write A: and a statement, and then A write, A commit or A crash. V: VACUUM is followed by \
                         V delete.";
    let unknown = || error!(Invalid, "that is no move of the race.", hint = "{MOVES}");
    let (name, rest) = line.split_at_checked(1).ok_or_else(unknown)?;
    let actor: Actor = name.parse().map_err(|_| unknown())?;
    let name = actor.name();
    let running = console.state.race.attempts.get(&actor).filter(|attempt| attempt.phase.is_running()).cloned();
    let (attempt, reply) = match (rest.trim().strip_prefix(':'), running) {
        (Some(_), Some(_)) => bail!(Invalid, "{name} is still running.", hint = "Let it end, or type {name} crash."),
        (Some(statement), None) if actor == Actor::V => vacuum::list(console, statement.trim(), progress)?,
        (Some(statement), None) => writer::read(console, name, statement.trim(), progress)?,
        (None, None) => bail!(Invalid, "{name} is not running.", hint = "{MOVES}"),
        (None, Some(attempt)) => match (actor, &*rest.trim().to_lowercase(), attempt.phase) {
            (_, "crash", _) => crash(console, name, attempt, progress)?,
            (Actor::V, "delete", _) => vacuum::delete(console, attempt, progress)?,
            (Actor::V, ..) => return Err(unknown()),
            (_, "write", Phase::Read) => writer::write(console, name, attempt, progress)?,
            (_, "commit", Phase::Written) => writer::commit(console, name, attempt, progress)?,
            (_, "commit", _) => bail!(Invalid, "{name} has not written its files yet.", hint = "Type {name} write."),
            (_, "write", _) => bail!(Invalid, "{name} has written its files.", hint = "Type {name} commit."),
            _ => return Err(unknown()),
        },
    };
    console.state.race.attempts.insert(actor, attempt);
    Ok(reply)
}

fn crash(console: &mut Console, name: &str, attempt: Attempt, progress: &Progress) -> Result<(Attempt, Reply)> {
    let mut sentence = format!("{name} crashed, and the table is as it was.");
    if attempt.phase == Phase::Written && !attempt.files.is_empty() {
        let named = console.choose(&attempt.table, progress)?;
        let files = console.names(&named, progress)?.phrase(&attempt.files);
        sentence += &format!(" It leaves {files} behind, which no commit names.");
    }
    Ok((Attempt { phase: Phase::Crashed, ..attempt }, Reply::saying(sentence)))
}

/// A retry would have to number the rows or the time of such a table again, which the race does not show.
fn check_table(latest: &Snapshot) -> Result<()> {
    let definition = &latest.definition;
    let has_identity = definition.readable_schema()?.columns.iter().any(|column| column.identity_step().is_some());
    let is_relaxed = definition.property("delta.isolationLevel").is_some_and(|level| level != "Serializable");
    if has_identity || is_relaxed || row_tracking::assigns_row_ids(definition) || definition.is_on(IN_COMMIT_TIMESTAMPS)
    {
        bail!(
            Unsupported,
            "the race takes no table with row tracking, identity columns, in-commit timestamps or its own isolation \
             level.",
            hint = "Create a plain table for it."
        );
    }
    Ok(())
}

/// Creates the log's next file, as a writer does.
fn publish(table: &Table, version: Version, content: &str, progress: &Progress) -> Result<()> {
    table.store.put_if_absent(&commit_path(version), content.as_bytes(), progress)
}
