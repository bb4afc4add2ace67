//! Everything that a user can ask of the window.

use std::sync::Arc;

use super::sheet::Sheet;
use crate::delta::log::{FileId, Step};
use crate::delta::maintain::Operation;
use crate::settings::Theme;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Files,
    Rows,
    Changes,
    Log,
    Table,
    Storage,
    Sql,
}

impl Tab {
    pub const ALL: [Self; 7] =
        [Self::Files, Self::Rows, Self::Changes, Self::Log, Self::Table, Self::Storage, Self::Sql];

    pub fn name(self) -> &'static str {
        ["Files", "Rows", "Changes", "Log", "Table", "Storage", "SQL"][self as usize]
    }
}

/// What the inspector shows.
#[derive(Clone, Default)]
pub enum Selection {
    #[default]
    Commit,
    File(FileId),
    Column(String),
    Cell(Arc<Sheet>, u64, usize),
    /// A line of a log file.
    Action(Arc<str>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Picture {
    Timeline,
    Files,
}

#[derive(Clone)]
pub enum Command {
    AskForPath,
    Browse,
    Open(String),
    OpenDemo,
    Close,
    Quit,
    Refresh,
    Back,
    Forward,
    Older,
    Newer,
    First,
    Latest,
    AskForVersion,
    /// A typed version or time.
    GoTo(String),
    /// A jump, which Back undoes.
    Select(Step),
    Scrub(Step),
    /// Without a step, the version before.
    CompareWith(Option<Step>),
    /// Makes the selected version the one that others are compared with.
    PinBase,
    Show(Tab),
    Inspect(Selection),
    ShowRowsOf(FileId),
    /// The action that added or removed a file at this step.
    ShowLogEntry(Step, FileId),
    Maintain(Operation),
    Export,
    CopyCode,
    SavePicture(Picture),
    /// Some rows and columns, for the clipboard.
    CopyCells(Arc<Sheet>, std::ops::Range<u64>, Vec<usize>),
    Learn,
    /// Opens what a lesson's step points at.
    ShowLessonStep(usize),
    /// Runs the lesson's next step, or opens the next lesson.
    GoOnLearning,
    ResetLesson,
    Palette,
    Shortcuts,
    SetTheme(Theme),
    ToggleLocalTime,
    ToggleReadOnly,
    ToggleTimeAxis,
    ToggleStreamBreaks,
}
