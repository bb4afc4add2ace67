//! Everything that a user can ask of the window.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_table::log::{CommitIndex, FileId};
use deltaglass_table::settings::Theme;
use deltaglass_table::store::Address;

use crate::grid::cell_filter::CellFilter;
use crate::grid::sheet::Sheet;
use crate::lake::batch::BatchKind;
use crate::operations::Operation;
use crate::operations::optimize::Preset;
use crate::operations::revert::Chosen;
use crate::views::View;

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
}

#[derive(Clone)]
pub enum Command {
    AskForPath,
    Browse,
    Open(String),
    /// Opens the form of a new connection, or of the one that a URL is reached by.
    Connect(Option<String>),
    /// Takes the open form's connection into use, and then opens its folder or else goes on where the user is.
    UseConnection {
        opens: bool,
    },
    ForgetConnection(String),
    AskForCatalog,
    /// Takes the open form's catalog into use.
    UseCatalog,
    ForgetCatalog,
    AskForCluster,
    UseCluster,
    /// Runs the SQL tab's text on the cluster.
    QueryOnSpark,
    /// To the open table's bucket.
    ToggleWrites,
    /// Lets logs name files in this other bucket or folder.
    AlsoRead(String),
    /// Opens this table of the catalog with the user's own cloud credentials.
    UseOwnCredentials(String),
    /// Shows the rows of the table in this folder, although its catalog may hold later commits.
    AcceptStale(String),
    /// Of a huge table in a bucket.
    ListFiles,
    ClearCache,
    OpenDemo,
    /// Leaves the open table for the tables around it.
    ShowLakehouse,
    /// Opens a catalog or a schema as a lakehouse, which asks for each table's credentials.
    Survey(Address),
    /// The tab of the table at this address.
    ShowTable(String),
    NextTable,
    PreviousTable,
    /// What is on screen.
    Close,
    CloseTable(String),
    CloseOtherTables,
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
    Select(CommitIndex),
    Scrub(CommitIndex),
    /// Without a step, the version before.
    CompareWith(Option<CommitIndex>),
    /// Makes the selected version the one that others are compared with.
    PinBase,
    CompareWithTable,
    Show(View),
    /// What a commit did to the rows that pass a filter, which may be empty.
    ShowChanges(CommitIndex, String),
    /// The rows that pass a filter.
    ShowRows(String),
    Inspect(Selection),
    /// Shows the selected cell's whole row in the inspector.
    InspectRow,
    /// Opens the search of the grid.
    Find,
    FilterByCell(CellFilter),
    ShowRowsOf(FileId),
    /// The action that added or removed a file at this step.
    ShowLogEntry(CommitIndex, FileId),
    /// Opens an operation's form and plan.
    Maintain(Operation),
    /// Opens the plan of a revert, for some of the changes.
    Revert(Chosen),
    /// Opens the plan of an optimize, for some partitions or with a Z-order.
    Optimize(Preset),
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
    /// Without a lesson, the list of them.
    ChooseLesson(Option<usize>),
    /// Opens what a lesson's step points at.
    ShowLessonStep(usize),
    /// Runs the lesson's next step, or opens the next lesson.
    GoOnLearning,
    ResetLesson,
    Palette,
    Shortcuts,
    SetTheme(Theme),
    AskForQueryMemory,
    /// In bytes. Without them, the default.
    SetQueryMemory(Option<usize>),
    ToggleLocalTime,
    ToggleReadOnly,
    /// Whether the open table's filters and queries rely on statistics.
    ToggleStatistics,
    ToggleTimeAxis,
    ToggleStreamBreaks,
    ToggleHistory,
    ToggleInspector,
}
