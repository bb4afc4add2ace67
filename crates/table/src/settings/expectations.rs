//! What the user has said about their tables: the rules that should hold, and the anomalies that are fine.

use std::collections::BTreeSet;

use deltaglass_core::Version;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Expectations {
    pub rules: BTreeSet<SavedRule>,
    pub dismissed: BTreeSet<Dismissal>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SavedRule {
    /// The table's id, so that the rule follows a table that moves.
    pub table: String,
    #[serde(flatten)]
    pub source: RuleSource,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleSource {
    Sql(String),
    /// The path of a data contract, which is read again for each check.
    Contract(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dismissal {
    /// The table's id.
    pub table: String,
    pub version: Version,
    /// A commit that is fine can still be the last before its job stops, or break a rule that is added later.
    pub kind: String,
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.dismissed.is_empty()
    }

    pub fn rules_of(&self, table_id: &str) -> Vec<RuleSource> {
        self.rules.iter().filter(|rule| rule.table == table_id).map(|rule| rule.source.clone()).collect()
    }
}

impl RuleSource {
    pub fn text(&self) -> &str {
        match self {
            Self::Sql(text) | Self::Contract(text) => text,
        }
    }
}
