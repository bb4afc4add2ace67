//! What a Spark streaming reader does when it comes to a commit.

use super::Table;
use super::diff::definition::column_changes;
use super::log::Step;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Reads,
    SkipsRearrangement,
    NothingToRead,
    NeedsIgnoreDeletes,
    NeedsSkipChangeCommits,
    StopsAtSchemaChange,
    Unknown,
}

impl Verdict {
    pub fn of(table: &Table, step: Step) -> Self {
        match table.commit(step).effect {
            None => Self::Unknown,
            Some(_) if changes_schema(table, step) => Self::StopsAtSchemaChange,
            Some(effect) if effect.removes_data && effect.adds_data => Self::NeedsSkipChangeCommits,
            Some(effect) if effect.removes_data => Self::NeedsIgnoreDeletes,
            Some(effect) if effect.adds_data => Self::Reads,
            Some(effect) if effect.only_rearranges() => Self::SkipsRearrangement,
            Some(_) => Self::NothingToRead,
        }
    }

    pub fn breaks(self) -> bool {
        matches!(self, Self::NeedsIgnoreDeletes | Self::NeedsSkipChangeCommits | Self::StopsAtSchemaChange)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reads => "reads",
            Self::SkipsRearrangement | Self::NothingToRead => "skips",
            Self::NeedsIgnoreDeletes => "needs ignoreDeletes",
            Self::NeedsSkipChangeCommits => "needs skipChangeCommits",
            Self::StopsAtSchemaChange => "stops at schema change",
            Self::Unknown => "unknown",
        }
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Reads => "A stream reads the added files as new rows.",
            Self::SkipsRearrangement => "A stream skips this commit: it only rearranges rows.",
            Self::NothingToRead => "A stream passes over this commit: it changes no files.",
            Self::NeedsIgnoreDeletes => {
                "This commit deletes whole files. A stream stops here unless ignoreDeletes is on."
            }
            Self::NeedsSkipChangeCommits => {
                "This commit changes existing rows. A stream stops here unless skipChangeCommits is on."
            }
            Self::StopsAtSchemaChange => "This commit changes the schema. A stream stops here and must be restarted.",
            Self::Unknown => "The commit file is gone, so a stream cannot read this version.",
        }
    }
}

/// Whether a commit changes the columns or the partitioning.
pub fn changes_schema(table: &Table, step: Step) -> bool {
    let compare = || {
        let commit =
            Some(table.commit(step)).filter(|commit| commit.effect.is_some_and(|effect| effect.sets_metadata))?;
        let (before, after) =
            (table.commit(table.index.parent(step)?).definition.as_ref().ok()?, commit.definition.as_ref().ok()?);
        let (old, new) = (&before.metadata, &after.metadata);
        let same_columns = old.schema_text == new.schema_text
            || column_changes(&before.schema().ok()?.columns, &after.schema().ok()?.columns).is_empty();
        Some(!same_columns || old.partition_columns != new.partition_columns)
    };
    compare().unwrap_or(false)
}
