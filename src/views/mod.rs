//! The views of a table. Each has a folder with its state and its drawing, and a line in the list below.

mod banner;
pub mod changes;
pub mod draw;
pub mod health;
pub mod log;
mod rows;
mod schema;
pub mod sql;
pub mod trace;

use std::collections::BTreeSet;
use std::fmt::Debug;

use deltaglass_table::{Address, Settings, Table};
use egui::Ui;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::grid::Grid;
use crate::session::Session;
use crate::shell::Scene;

const MAX_FILES_TO_COUNT: u64 = 64;

pub trait ViewState: Default {
    const SPEC: ViewSpec;

    /// What `tabs.json` keeps of the view between runs, or `()`. All views' fields share one JSON object.
    type Saved: Debug + Clone + Default + PartialEq + Serialize + DeserializeOwned;

    fn save(&self, _: &mut OldSql) -> Self::Saved {
        Self::Saved::default()
    }

    fn restore(&mut self, _: &Self::Saved, _: &OldSql) {}

    /// Keeps what the user typed when the log is read again. The old commit indexes and file ids then mean nothing.
    fn after_reload(self) -> Self {
        Self::default()
    }
}

/// The saved fields that an earlier release stored in DataFusion's SQL, and that the user has not run since.
pub type OldSql = BTreeSet<String>;

pub struct ViewSpec {
    /// Stored tabs refer to the view by this name.
    pub name: &'static str,
    /// The question that the view answers.
    pub question: &'static str,
    /// Other words by which the command palette finds the view.
    pub synonyms: &'static str,
    /// Whether the view compares two versions, so that the strip offers a choice of the base.
    pub compares: bool,
    pub show: fn(&mut Ui, ViewContext<'_>, &mut Scene),
}

pub struct ViewContext<'a> {
    pub session: &'a mut Session,
    pub settings: &'a mut Settings,
    /// Each view has its own grid, which it need not use.
    pub grid: &'a mut Grid,
    /// The folder that holds the open table and its neighbours.
    pub folder: Option<Address>,
}

/// Makes the enum of views, the struct of their states, and the struct of what they save.
macro_rules! views {
    ($($variant:ident: $module:ident::$state:ident,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, VariantArray)]
        pub enum View {
            $($variant,)+
        }

        impl View {
            pub fn spec(self) -> &'static ViewSpec {
                match self {
                    $(Self::$variant => &$module::$state::SPEC,)+
                }
            }
        }

        #[derive(Default)]
        pub struct Views {
            $(pub $module: $module::$state,)+
        }

        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        pub struct SavedViews {
            $(#[serde(flatten)] pub $module: <$module::$state as ViewState>::Saved,)+
        }

        impl Views {
            pub fn save(&self, old_sql: &mut OldSql) -> SavedViews {
                SavedViews { $($module: self.$module.save(old_sql),)+ }
            }

            pub fn restore(&mut self, saved: &SavedViews, old_sql: &OldSql) {
                $(self.$module.restore(&saved.$module, old_sql);)+
            }

            pub fn after_reload(self) -> Self {
                Self { $($module: self.$module.after_reload(),)+ }
            }
        }
    };
}

// The strip, the View menu and the digit keys follow this order.
views! {
    Rows: rows::RowsView,
    Changes: changes::ChangesView,
    Health: health::HealthView,
    Trace: trace::TraceView,
    Sql: sql::SqlView,
    Schema: schema::SchemaView,
    Log: log::LogView,
}

impl View {
    /// The view that a table opens on. Rows that the log does not count would cost a bucket a request for each file.
    pub fn first(table: &Table) -> Self {
        let totals = table.commit(table.last_index()).totals;
        let is_costly = table.store.is_remote() && totals.rows().is_none() && totals.files > MAX_FILES_TO_COUNT;
        if is_costly { Self::Schema } else { Self::Rows }
    }

    pub fn name(self) -> &'static str {
        self.spec().name
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|view| view.name() == name)
    }
}
