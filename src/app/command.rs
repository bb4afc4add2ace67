//! Everything that a user can ask of the window.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::model::Zone;
use deltaglass_table::settings::{Dismissal, SavedRule, Theme};
use deltaglass_table::{Address, CommitIndex, FileId};

use super::opening::Place;
use crate::dialogs::rule::Suggestion;
use crate::grid::cell_filter::CellFilter;
use crate::grid::sheet::Sheet;
use crate::lake::batch::BatchKind;
use crate::lessons::LessonAction;
use crate::operations::Operation;
use crate::operations::edit::EditSource;
use crate::operations::optimize::OptimizePreset;
use crate::operations::revert::RevertScope;
use crate::views::View;
use crate::views::health::HealthPage;

/// What the inspector shows.
#[derive(Clone, Default)]
pub enum Selection {
    #[default]
    Commit,
    File(FileId),
    Column(String),
    Cell {
        sheet: Arc<Sheet>,
        row: u64,
        column: usize,
    },
    /// A line of a log file.
    Action(Arc<str>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Picture {
    Timeline,
    Files,
    Chart,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ZoomChange {
    In,
    Out,
    Reset,
}

#[derive(Clone)]
pub enum Command {
    AskForPath,
    Browse,
    Open(String),
    /// Opens the form of a new connection, or of the connection that reaches this URL.
    Connect(Option<String>),
    /// Saves and uses the open form's connection. With `opens`, it then opens the form's folder.
    UseConnection {
        opens: bool,
    },
    ForgetConnection(String),
    AskForCatalog,
    UseCatalog,
    ForgetCatalog,
    AskForCluster,
    UseCluster,
    QueryOnSpark,
    /// Allows or forbids writes to the open table's bucket.
    ToggleWrites,
    /// Lets logs name files in this other bucket or folder.
    AlsoRead(String),
    /// Opens this table of the catalog with the user's own cloud credentials.
    UseOwnCredentials(String),
    /// Shows the rows of the table in this folder, although its catalog may hold later commits.
    AcceptStale(String),
    /// Lists the files of a huge table in a bucket.
    ListFiles,
    ClearCache,
    OpenDemo,
    /// Leaves the open table for the tables around it.
    ShowLakehouse,
    /// Opens a catalog or a schema as a lakehouse, which asks for each table's credentials.
    OpenLakehouse(Address),
    ShowTable(String),
    /// Goes to a version and a view of any table.
    Visit(Box<Place>),
    /// Remembers that these anomalies are fine.
    Dismiss(Vec<Dismissal>),
    Reopen(Dismissal),
    /// Lets the search for anomalies read the rows that it would not read unasked.
    ReadAllRows,
    AskForRule(Vec<Suggestion>),
    KeepRule(SavedRule),
    RemoveRule(SavedRule),
    NextTable,
    PreviousTable,
    /// Closes the table or the lakehouse that is on screen.
    Close,
    CloseTable(String),
    CloseOtherTables,
    /// Makes the tab of a table that was only glanced at a lasting one.
    KeepTable(String),
    Quit,
    Refresh,
    Back,
    Forward,
    Older,
    Newer,
    First,
    Latest,
    AskForVersion,
    /// Goes to a typed version or time.
    GoTo(String),
    /// Jumps to a commit. Back undoes this, but not a `Scrub`.
    Select(CommitIndex),
    Scrub(CommitIndex),
    /// Compares with this commit, or with the previous version for `None`.
    CompareWith(Option<CommitIndex>),
    /// Makes the selected version the one that others are compared with.
    PinBase,
    CompareWithTable,
    Show(View),
    /// Shows the Changes view, with the files that differ or with the rows.
    ShowDiff {
        shows_files: bool,
    },
    ShowHealth(HealthPage),
    /// Opens the SQL view on the start of a `DELETE`.
    DraftDelete,
    /// Shows what a commit did to the rows that pass a filter, which may be empty.
    ShowChanges(CommitIndex, String),
    /// Shows the rows that pass a filter.
    ShowRows(String),
    Inspect(Selection),
    InspectRow,
    /// Opens the search of the grid.
    Find,
    FilterByCell(CellFilter),
    ShowRowsOf(FileId),
    /// Shows the action that added or removed a file in this commit.
    ShowLogEntry(CommitIndex, FileId),
    /// Opens an operation's form and plan.
    Maintain(Operation),
    /// Opens the plan of a revert, for some of the changes.
    Revert(RevertScope),
    /// Opens the plan of a statement, or of the edits in the grid.
    Edit(EditSource),
    /// Opens the plan of an optimize, for some partitions or with a Z-order.
    Optimize(OptimizePreset),
    /// Opens the plan of a copy that old readers can open.
    ClonePlain,
    /// Opens this table, with the plan of a copy of its history that lacks the rows which pass the condition.
    Erase(Address, String),
    /// Plans a copy of the table, on which the open plan can be tried.
    TryOnCopy,
    /// Opens the table that the plan has just made.
    OpenNewTable,
    /// Shows the rows that remain of a broken table.
    ReadRemains,
    /// Opens the search for a value in every version of the open table, or of all tables.
    FindEverywhere,
    /// Opens one plan for the tables that are chosen in the lakehouse.
    MaintainFolder(BatchKind),
    /// Carries out the open plan, here or on Spark. Nothing else in the window changes a user's table.
    ApplyPlan,
    PlanAgain,
    /// Plans the way back from the plan that was just applied.
    PlanUndo,
    Export,
    Report,
    CopyCode,
    SavePicture(Picture),
    CopyCells {
        sheet: Arc<Sheet>,
        rows: Range<u64>,
        columns: Vec<usize>,
    },
    Learn,
    Lesson(LessonAction),
    AskForLesson,
    /// Starts or stops presenting the lessons.
    Present,
    Zoom(ZoomChange),
    Palette,
    Shortcuts,
    SetTheme(Theme),
    AskForQueryMemory,
    /// Sets the budget in bytes, or the default for `None`.
    SetQueryMemory(Option<usize>),
    AskForTimeZone,
    SetTimeZone(Zone),
    ToggleLocalTime,
    ToggleReadOnly,
    /// Switches whether the open table's filters and queries rely on statistics.
    ToggleStatistics,
    ToggleTimeAxis,
    ToggleStreamBreaks,
    ToggleHistory,
    ToggleInspector,
}
