//! From a query's text to its plan, in either dialect.

use deltalake::datafusion::prelude::{DataFrame, SQLOptions, SessionContext};
use deltalake::datafusion::sql::parser::Statement;

use super::finder::{Finder, Scope};
use super::tables;
use crate::delta::expr::{Dialect, errors, spark};
use crate::delta::{Progress, Result, Warnings, block_on};

pub struct Planned {
    pub frame: DataFrame,
    pub warnings: Vec<Warnings>,
}

pub fn plan(text: &str, scope: &Scope, session: &SessionContext, progress: &Progress) -> Result<Planned> {
    let mut finder = Finder::new(scope, progress);
    let plan = match scope.dialect {
        Dialect::Spark => spark::statement(text, &mut finder)?,
        Dialect::DataFusion => {
            let statement = Statement::Statement(Box::new(tables::bind(text, &mut finder, session)?));
            block_on(session.state().statement_to_plan(statement))?
        }
    };
    let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    read_only.verify_plan(&plan).map_err(|_| errors::read_only())?;
    Ok(Planned { frame: DataFrame::new(session.state(), plan), warnings: finder.warnings() })
}
