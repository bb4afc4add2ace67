//! Plans typed SQL, and points to the other dialect where only that one can plan it.

use clap::ValueEnum;

use crate::delta::expr::{Condition, Dialect};
use crate::delta::model::schema::Schema;
use crate::delta::rows::filter::Filter;
use crate::delta::sql::{self, Query, Scope};
use crate::delta::trace::{Question, Trace, VersionQuery, bisect};
use crate::delta::{Error, Progress, Result, Snapshot, Table};

/// How the user chooses a dialect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    Flag,
    Window,
}

impl Switch {
    pub fn filter(self, condition: &Condition, schema: &Schema) -> Result<Filter> {
        self.planned(condition.dialect, |dialect| Filter::parse(&condition.text, dialect, schema))
    }

    pub fn trace(self, last: &Snapshot, question: &Question, progress: &Progress) -> Result<Trace> {
        self.planned(question.dialect, |dialect| Trace::new(last, &Question { dialect, ..question.clone() }, progress))
    }

    /// What a bisection asks of each version.
    pub fn search(self, last: &Snapshot, condition: &Condition, progress: &Progress) -> Result<VersionQuery> {
        self.planned(condition.dialect, |dialect| {
            bisect::plan(last, &Condition { dialect, ..condition.clone() }, progress)
        })
    }

    fn planned<T>(self, dialect: Dialect, plan: impl Fn(Dialect) -> Result<T>) -> Result<T> {
        let other = dialect.other();
        plan(dialect).map_err(|error| if plan(other).is_ok() { self.suggest(other, error) } else { error })
    }

    /// For an operation that parses its own condition. What is wrong with the table is left for it to say.
    pub fn check(self, condition: Option<&Condition>, table: &Table) -> Result<()> {
        let schema = table.newest_definition().and_then(|definition| definition.readable_schema().ok());
        if let (Some(condition), Some(schema)) = (condition, schema) {
            self.filter(condition, &schema)?;
        }
        Ok(())
    }

    pub fn query(self, text: &str, scope: &Scope, progress: &Progress) -> Result<Query> {
        let plans = |dialect| sql::check(text, &Scope { dialect, ..scope.clone() }, progress).is_ok();
        let other = scope.dialect.other();
        Query::start(text, scope, progress).map_err(|error| {
            // A query that was planned and then failed on a value would fail in either.
            let would_help = !error.is_interruption() && plans(other) && !plans(scope.dialect);
            if would_help { self.suggest(other, error) } else { error }
        })
    }

    fn suggest(self, dialect: Dialect, error: Error) -> Error {
        let name = dialect.name();
        let advice = match (self, dialect.to_possible_value()) {
            (Self::Flag, Some(value)) => format!("If this is {name} SQL, add --dialect {}.", value.get_name()),
            _ => format!("If this is {name} SQL, switch the dialect to {name}."),
        };
        error.with_further_hint(&advice)
    }
}
