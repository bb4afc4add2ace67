//! The operations that change a table, as the window offers them. Each has a file with its form and its plan.

pub mod charts;
mod checkpoint;
pub mod draw;
pub mod form;
mod maintenance;
pub mod on_spark;
pub mod optimize;
mod restore;
mod retention;
pub mod revert;
pub mod vacuum;

use deltaglass_maintain::write::gate::Intent;
use deltaglass_table::settings::Settings;
use strum::VariantArray;

use crate::session::cursor::Cursor;
use form::Form;

pub use maintenance::Maintenance;

/// In the order of the Table menu and the top bar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, VariantArray)]
pub enum Operation {
    Restore,
    Revert,
    Optimize,
    Vacuum,
    Retention,
    Checkpoint,
}

impl Operation {
    pub fn spec(self) -> &'static OperationSpec {
        match self {
            Self::Restore => &restore::SPEC,
            Self::Revert => &revert::SPEC,
            Self::Optimize => &optimize::SPEC,
            Self::Vacuum => &vacuum::SPEC,
            Self::Retention => &retention::SPEC,
            Self::Checkpoint => &checkpoint::SPEC,
        }
    }
}

/// All that the rest of the window knows about an operation.
pub struct OperationSpec {
    pub intent: Intent,
    pub menu_label: &'static str,
    /// The label of its button in the top bar, if it has one.
    pub button: fn(&Cursor) -> Option<String>,
    /// Why it makes no sense at the selected version.
    pub disabled_reason: fn(&Cursor) -> Option<&'static str>,
    pub new_form: fn(&Cursor, &Settings) -> Box<dyn Form>,
}
