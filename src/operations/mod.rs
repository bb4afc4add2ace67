//! The operations that change a table, as the window offers them. Each has a file with its form and its plan.

mod changed_rows;
mod checkpoint;
pub mod clone;
mod convert;
pub mod draw;
pub mod edit;
pub mod form;
mod maintenance;
mod on_spark;
pub mod optimize;
mod repair;
mod restore;
mod retention;
pub mod revert;
pub mod trial;
pub mod vacuum;

use deltaglass_maintain::Intent;
use deltaglass_table::Settings;
use strum::VariantArray;

use crate::session::Cursor;
use form::Form;

pub use maintenance::Maintenance;

/// Makes the `Operation` enum from a list of variants, each with the module that has its `SPEC`.
macro_rules! operations {
    ($($variant:ident: $module:ident,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, VariantArray)]
        pub enum Operation {
            $($variant,)+
        }

        impl Operation {
            pub fn spec(self) -> &'static OperationSpec {
                match self {
                    $(Self::$variant => &$module::SPEC,)+
                }
            }
        }
    };
}

// The Table menu and the top bar follow this order.
operations! {
    Restore: restore,
    Revert: revert,
    Optimize: optimize,
    Vacuum: vacuum,
    Retention: retention,
    Checkpoint: checkpoint,
    Repair: repair,
    Clone: clone,
    Convert: convert,
}

/// All that the rest of the window knows about an operation.
pub struct OperationSpec {
    pub intent: Intent,
    pub menu_label: &'static str,
    /// Other words by which the palette finds the operation.
    pub synonyms: &'static str,
    /// The label of its button in the top bar, if it has one.
    pub button: fn(&Cursor) -> Option<String>,
    /// Why the operation makes no sense at the selected version.
    pub disabled_reason: fn(&Cursor) -> Option<&'static str>,
    pub new_form: fn(&Cursor, &Settings) -> Box<dyn Form>,
}
