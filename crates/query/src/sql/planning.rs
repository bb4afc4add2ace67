//! Turns a query's text into its logical plan.

use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::{DataFrame, SQLOptions, SessionContext};
use deltaglass_core::{Progress, Result, Warnings};
use deltaglass_sql::expr::{errors, spark};
use deltaglass_sql::sql_text::lexer::{self, Class};
use itertools::Itertools;

use super::bundles;
use super::finder::{QueryScope, TableResolver};

pub struct PlannedQuery {
    pub frame: DataFrame,
    pub warnings: Vec<Warnings>,
}

pub fn plan(text: &str, scope: &QueryScope, session: &SessionContext, progress: &Progress) -> Result<PlannedQuery> {
    let mut finder = TableResolver::new(scope, progress);
    if may_bundle(text) {
        finder.bundle_all_but(Some(text));
    }
    let mut plan = logical_plan(text, &mut finder);
    if finder.has_bundled && !plan.as_ref().is_ok_and(bundles::only_pass_through) {
        finder.bundle_all_but(None);
        plan = logical_plan(text, &mut finder);
    }
    Ok(PlannedQuery { frame: DataFrame::new(session.state(), plan?), warnings: finder.warnings() })
}

fn logical_plan(text: &str, finder: &mut TableResolver<'_>) -> Result<LogicalPlan> {
    let plan = spark::statement(text, finder.scope.config.time_zone(), finder)?;
    let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    read_only.verify_plan(&plan).map_err(|_| errors::read_only())?;
    Ok(plan)
}

/// A plan does not show that a column was meant by its position, or by being in both sides of a `NATURAL` join.
fn may_bundle(text: &str) -> bool {
    let lexemes =
        lexer::lexemes(text).into_iter().filter(|lexeme| !lexeme.is_blank() && !matches!(lexeme.text, "(" | ")"));
    let lexemes = lexemes.collect_vec();
    let mut keys =
        lexemes.iter().skip_while(|lexeme| !lexeme.is_word("by") && !lexeme.is_word("distinct")).tuple_windows();
    let has_position = keys.any(|(before, lexeme)| {
        lexeme.class == Class::Number && (before.text == "," || before.is_word("by") || before.is_word("on"))
    });
    !has_position && !lexemes.iter().any(|lexeme| lexeme.is_word("natural"))
}
