//! What kind of command each is, and why one may not be available.

use super::{App, Command};
use crate::lake::Lake;
use crate::operations::Operation;

impl Command {
    fn needs_table(&self) -> bool {
        use Command::*;
        match self {
            AskForPath | Browse | Open(_) | OpenDemo | Close | Quit | Refresh | Back | Forward => false,
            Learn | Lesson(_) | AskForLesson | Present | Zoom(_) | Palette | Shortcuts => false,
            SetTheme(_) | ToggleLocalTime | ToggleReadOnly | ToggleTimeAxis | ToggleStreamBreaks => false,
            Connect(_) | UseConnection { .. } | ForgetConnection(_) | AlsoRead(_) | ClearCache => false,
            AskForCatalog | UseCatalog | ForgetCatalog | AskForCluster | UseCluster => false,
            AskForQueryMemory | SetQueryMemory(_) | UseOwnCredentials(_) | AcceptStale(_) => false,
            AskForTimeZone | SetTimeZone(_) => false,
            ShowLakehouse | OpenLakehouse(_) | MaintainFolder(_) | ApplyPlan => false,
            ShowTable(_) | NextTable | PreviousTable | CloseTable(_) | CloseOtherTables => false,
            KeepTable(_) | ToggleHistory | ToggleInspector => false,
            Visit(_) | Dismiss(_) | Reopen(_) | ReadAllRows | KeepRule(_) | RemoveRule(_) => false,
            Erase(..) | FindEverywhere => false,
            ClonePlain | TryOnCopy | OpenNewTable | ReadRemains => true,
            InspectRow | Find | FilterByCell(_) | AskForRule(_) | ShowDiff { .. } | ShowHealth(_) | DraftDelete => true,
            Older | Newer | First | Latest | AskForVersion | GoTo(_) | Select(_) | Scrub(_) => true,
            CompareWith(_) | PinBase | Show(_) | Inspect(_) | ShowRowsOf(_) | ShowLogEntry(..) => true,
            CompareWithTable | ShowChanges(..) | ToggleWrites | ListFiles | QueryOnSpark => true,
            Maintain(_) | Revert(_) | Optimize(_) | PlanAgain | PlanUndo | ShowRows(_) | ToggleStatistics => true,
            Export | Report | CopyCode | SavePicture(_) | CopyCells { .. } | Edit(_) => true,
        }
    }

    /// Whether Back undoes the command.
    pub(super) fn is_jump(&self) -> bool {
        use Command::*;
        matches!(self, Open(_) | OpenDemo | Close | First | Latest | GoTo(_) | Select(_) | Show(_))
            || matches!(self, CompareWith(_) | ShowChanges(..) | ShowRowsOf(_) | ShowLogEntry(..))
            || matches!(self, ShowLakehouse | OpenLakehouse(_) | ShowRows(_) | ShowTable(_) | Visit(_) | Learn)
            || matches!(self, ShowDiff { .. } | ShowHealth(_) | DraftDelete)
    }

    fn is_step(&self) -> bool {
        matches!(self, Self::Older | Self::Newer | Self::First | Self::Latest)
    }

    /// Any other command could put one of the user's own tables or folders on the projector.
    fn suits_presenting(&self) -> bool {
        use Command::*;
        self.is_step() || matches!(self, Lesson(_) | Present | Zoom(_) | SetTheme(_) | Palette | Shortcuts)
    }

    pub(super) fn leads_to_write(&self) -> bool {
        use Command::*;
        matches!(self, Maintain(_) | Revert(_) | Edit(_) | Optimize(_) | MaintainFolder(_) | ApplyPlan)
            || matches!(self, ClonePlain | Erase(..) | TryOnCopy | DraftDelete)
    }
}

impl App {
    pub fn disabled_reason(&self, command: &Command) -> Option<String> {
        use Command::*;
        let session = self.session.as_ref().filter(|session| !session.is_preview());
        let reason = match command {
            Quit => return None,
            _ if self.is_writing() => "Wait for the running operation, or cancel it.",
            _ if self.is_presenting && !command.suits_presenting() => "Stop presenting first, with F9.",
            _ if command.is_step() && self.lessons.is_some() => return None,
            _ if command.needs_table() && session.is_none() => "Open a table first.",
            Back if self.back.is_empty() => "There is nowhere to go back to.",
            Forward if self.forward.is_empty() => "There is nowhere to go forward to.",
            NextTable | PreviousTable | CloseOtherTables if self.tables.is_empty() => "Open a table first.",
            ToggleReadOnly if self.launched_read_only => "deltaglass was started with --read-only.",
            ToggleWrites if !session?.cursor.table.store.is_remote() => "The table is not in a bucket.",
            Lesson(_) if self.lessons.is_none() => "Open the lessons first.",
            FindEverywhere if session.is_none() && self.lake.is_none() => "Open a table or a folder of them first.",
            ShowLakehouse if self.lake.is_none() => "Open a folder of tables first.",
            _ if command.leads_to_write() && self.is_read_only() => "Read-only mode is on.",
            Maintain(operation) => return session?.refusal(*operation),
            Revert(_) => return session?.refusal(Operation::Revert),
            Optimize(_) => return session?.refusal(Operation::Optimize),
            MaintainFolder(_) if !matches!(&self.lake, Some(Lake::Folder(tree)) if !tree.chosen.is_empty()) => {
                "First choose some tables of a folder."
            }
            Export if session?.shown.is_none() => "Show some rows first, in Rows, Changes, SQL or Trace.",
            _ => return None,
        };
        Some(reason.into())
    }
}
