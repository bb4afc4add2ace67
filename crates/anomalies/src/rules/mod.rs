//! Rules are conditions that the user says must hold, on each row or on an aggregate.

mod checking;
pub mod contract;

use std::sync::Arc;

use deltaglass_core::{Error, Progress, Result, Version, bail, words};
use deltaglass_query::trace::{TraceQuery, VersionQuery, bisect};
use deltaglass_sql::expr;
use deltaglass_sql::sql_text::{self, lexer};
use deltaglass_table::settings::RuleSource;
use deltaglass_table::{Snapshot, Table};

pub(crate) use checking::RuleChecker;
use contract::{Contract, ContractRules};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    pub sql: String,
    /// The file and the line, for a rule from a contract.
    pub origin: Option<String>,
}

/// The rules to check in one table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rules {
    /// These are checked only where rows may be read.
    pub saved: Vec<RuleSource>,
    /// The user has just asked for these, so they are checked even in a bucket.
    pub given: Vec<Rule>,
}

#[derive(Debug, Clone)]
pub struct RuleState {
    pub text: String,
    /// A rule that was given for one run has no source.
    pub source: Option<RuleSource>,
    pub verdict: Verdict,
}

#[derive(Debug, Clone)]
pub enum Verdict {
    Holds,
    /// It has not held since this version.
    Broken(Version),
    /// The rows are in a bucket, and have not been asked for.
    Waiting,
    Unusable(Error),
}

/// How a rule is put to each version.
enum Test {
    /// The condition finds the rows that break the rule.
    EachRow(String),
    Aggregate,
    Query,
}

impl Rules {
    pub fn saved(saved: Vec<RuleSource>) -> Self {
        Self { saved, given: Vec::new() }
    }
}

impl RuleState {
    pub fn is_checked(&self) -> bool {
        matches!(self.verdict, Verdict::Holds | Verdict::Broken(_))
    }
}

/// Returns the rules of a saved source, and sentences on what a contract leaves out.
pub fn resolve(source: &RuleSource, table: &Arc<Table>) -> Result<ContractRules> {
    match source {
        RuleSource::Sql(sql) => Ok((vec![Rule::typed(sql)], Vec::new())),
        RuleSource::Contract(path) => Contract::read(path.as_ref())?.rules_for_only(&table.latest()?),
    }
}

impl Rule {
    pub fn typed(sql: &str) -> Self {
        Self { sql: sql.trim().trim_end_matches(';').into(), origin: None }
    }

    /// Fails, naming the rule and the cause, unless it can be put to this version.
    pub fn validate(&self, snapshot: &Snapshot, progress: &Progress) -> Result<()> {
        self.test(snapshot, progress).map(drop)
    }

    fn test(&self, snapshot: &Snapshot, progress: &Progress) -> Result<Test> {
        self.classify(snapshot, progress).map_err(|error| self.refusal(error))
    }

    fn refusal(&self, error: Error) -> Error {
        let text = words::clipped(&self.sql, 80);
        match &self.origin {
            _ if error.is_interruption() => error,
            // A position in SQL that the user did not type would mislead.
            Some(origin) => {
                Error { position: None, ..error }.context(format_args!("{origin}: `{text}` cannot be used"))
            }
            None => error.context(format_args!("the rule `{text}` cannot be used")),
        }
    }

    fn classify(&self, snapshot: &Snapshot, progress: &Progress) -> Result<Test> {
        let lexemes = lexer::non_blank(&self.sql);
        let Some(first) = lexemes.first() else {
            bail!(Invalid, "it is empty.", hint = "Write a condition, such as `amount >= 0`.");
        };
        if first.is_among("SELECT WITH") {
            return bisect::plan(snapshot, &self.sql, progress).map(|_| Test::Query);
        }
        let Err(as_condition) = expr::condition(&self.sql, &*snapshot.readable_schema()?, snapshot.time_zone()) else {
            return Ok(Test::EachRow(format!("NOT ({})", self.bare())));
        };
        match bisect::plan(snapshot, &self.bare(), progress) {
            Ok(_) => Ok(Test::Aggregate),
            Err(as_aggregate) if as_condition.message.contains("aggregate") => Err(as_aggregate),
            Err(_) => Err(as_condition),
        }
    }

    fn bare(&self) -> String {
        sql_text::bare(&self.sql)
    }

    /// The query is true in a version that breaks the rule. As in a `CHECK` of standard SQL, null breaks none.
    fn breach(&self, test: &Test, snapshot: &Snapshot, progress: &Progress) -> Result<VersionQuery> {
        let sql = match test {
            Test::EachRow(breaking) => format!("SELECT count(*) > 0 FROM t WHERE {breaking}"),
            Test::Aggregate => format!("NOT ({})", self.bare()),
            Test::Query => format!("SELECT NOT ({})", self.bare()),
        };
        bisect::plan(snapshot, &sql, progress)
    }

    /// Returns `None` for a query, which is no measure.
    fn question(&self, test: &Test) -> Option<TraceQuery> {
        match test {
            Test::EachRow(breaking) => {
                Some(TraceQuery { measure: "count(*)".into(), by: None, filter: Some(breaking.clone()) })
            }
            Test::Aggregate => {
                Some(TraceQuery { measure: format!("CAST(NOT ({}) AS BIGINT)", self.bare()), ..TraceQuery::default() })
            }
            Test::Query => None,
        }
    }
}
