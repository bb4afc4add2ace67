//! The functions that take no arguments, and depend on when, where and on what a query runs.

use deltaglass_core::{Result, bail};

use super::Planner;
use super::scope::NameScope;
use crate::expr::spark::syntax::CallExpr;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;

pub const SESSION_FUNCTIONS: [&str; 12] = [
    "curdate",
    "current_catalog",
    "current_database",
    "current_date",
    "current_schema",
    "current_timestamp",
    "current_user",
    "input_file_name",
    "localtimestamp",
    "now",
    "session_user",
    "user",
];

impl Planner<'_> {
    pub fn of_session(&mut self, call: &CallExpr, scope: NameScope<'_>) -> Result<Term> {
        if !call.arguments.is_empty() {
            bail!(Invalid, "{} takes no arguments.", call.name);
        }
        let now = Term::literal(self.now, Type::Timestamp)?;
        match call.name.as_str() {
            "curdate" | "current_date" => now.cast(&Type::Date),
            "localtimestamp" => now.cast(&Type::TimestampNtz),
            "unix_timestamp" => now.cast(&Type::Long),
            "current_catalog" | "current_database" | "current_schema" => {
                let [catalog, schema] = self.catalog()?.namespace();
                Term::literal(if call.name == "current_catalog" { catalog } else { schema }, Type::String)
            }
            "current_user" | "session_user" | "user" => Term::literal(whoami::fallible::username().ok(), Type::String),
            "input_file_name" => {
                let Ok(Some(path)) = scope.find(&["_metadata".into(), "file_path".into()]) else {
                    bail!(Unsupported, "input_file_name works only directly on one table.");
                };
                Ok(path)
            }
            _ => Ok(now),
        }
    }
}
