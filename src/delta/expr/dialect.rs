//! The two kinds of SQL that can be typed.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Dialect {
    #[default]
    DataFusion,
    Spark,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::DataFusion => "DataFusion",
            Self::Spark => "Spark",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::DataFusion => Self::Spark,
            Self::Spark => Self::DataFusion,
        }
    }

    /// The names of the functions that can be called, in order.
    pub fn functions(self) -> Vec<String> {
        if self == Self::Spark {
            return super::spark::function_names().sorted().dedup().map(String::from).collect();
        }
        let planner = super::planner();
        let scalars = planner.scalar_functions().keys();
        let aggregates = planner.aggregate_functions().keys();
        let windows = planner.window_functions().keys();
        scalars.chain(aggregates).chain(windows).cloned().sorted().dedup().collect()
    }
}

/// The text of a `WHERE` clause, as it was typed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Condition {
    pub text: String,
    pub dialect: Dialect,
}

impl Condition {
    /// `None` where nothing was typed.
    pub fn if_typed(text: &str, dialect: Dialect) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self { text: text.into(), dialect })
    }
}
