//! Whole statements: queries, `EXPLAIN`, `SHOW` and `DESCRIBE`.

use deltaglass_core::Result;

use super::tokens::Parser;
use super::{Listing, ListingTopic, Statement, TableExpr};
use crate::expr::errors::{not_one_query, read_only};
use crate::sql_text::EDIT_VERBS;

const OTHER_WRITES: [&str; 6] = ["drop", "copy", "truncate", "vacuum", "optimize", "restore"];

impl Parser {
    pub fn statement(&mut self) -> Result<Statement> {
        let is_explain = self.take("EXPLAIN");
        let is_analyze = is_explain && self.take_any(&["ANALYZE", "EXTENDED", "FORMATTED", "COST"]) == Some("ANALYZE");
        if self.sees("SET") {
            let error = self.unsupported("SET, other than SET TIME ZONE before a statement,");
            return Err(error.with_hint("Queries run with Spark's default settings."));
        }
        if EDIT_VERBS.iter().chain(&OTHER_WRITES).any(|verb| self.sees(verb)) {
            return Err(read_only());
        }
        if self.is_at_end(0) {
            return Err(not_one_query());
        }
        let query = self.query()?;
        let is_ended = self.sees(";");
        while self.take(";") {}
        if is_ended && !self.is_at_end(0) {
            return Err(not_one_query());
        }
        Ok(Statement { query, is_explain, is_analyze })
    }

    pub fn listing(&mut self) -> Result<Option<TableExpr>> {
        if self.take_any(&["DESCRIBE", "DESC"]).is_none() {
            return Ok(self.after("SHOW", Self::show)?.map(TableExpr::Listing));
        }
        if self.take_before_name(&["QUERY"]).is_some()
            || (self.sees_query() && !self.sees("TABLE") && !self.is_at_end(1))
        {
            return Ok(Some(TableExpr::Description(Box::new(self.query()?))));
        }
        Ok(Some(TableExpr::Listing(self.describe()?)))
    }

    fn describe(&mut self) -> Result<Listing> {
        if let Some(other) = self.take_before_name(&["FUNCTION", "DATABASE", "SCHEMA"]) {
            return Err(self.unsupported(&format!("DESCRIBE {other}")));
        }
        self.take_before_name(&["TABLE"]);
        let option = self.take_before_name(&["HISTORY", "DETAIL", "EXTENDED", "FORMATTED"]);
        let table = self.table_or_path()?;
        let topic = match option {
            Some("HISTORY") => ListingTopic::History,
            Some("DETAIL") => ListingTopic::Detail,
            _ if self.sees_name(0) && !self.sees_clause() => ListingTopic::Column { path: self.dotted_name()? },
            _ => ListingTopic::Columns { is_extended: option.is_some() },
        };
        Ok(Listing::Of { table, topic })
    }

    /// A table may be called `history`.
    fn take_before_name(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        let has_name = self.sees_name(1) || self.sees_string(1);
        if has_name { self.take_any(keywords) } else { None }
    }

    fn table_or_path(&mut self) -> Result<Vec<String>> {
        if self.sees_string(0) { Ok(vec!["delta".into(), self.string()?]) } else { self.dotted_name() }
    }

    fn show(&mut self) -> Result<Listing> {
        if self.take_any(&["DATABASES", "SCHEMAS", "NAMESPACES"]).is_some() {
            return Ok(Listing::Schemas);
        }
        if self.take("TABLES") {
            if self.sees("IN") || self.sees("FROM") {
                return Err(self.unsupported("SHOW TABLES IN"));
            }
            let has_pattern = self.take("LIKE") || self.sees_string(0);
            return Ok(Listing::Tables { pattern: has_pattern.then(|| self.string()).transpose()? });
        }
        let Some(what) = self.take_any(&["PARTITIONS", "TBLPROPERTIES", "COLUMNS IN", "COLUMNS FROM"]) else {
            let error = self.unsupported(&format!("SHOW {}", self.peek(0).to_uppercase()));
            return Err(error.with_hint("SHOW takes SCHEMAS, TABLES, COLUMNS, PARTITIONS and TBLPROPERTIES."));
        };
        let table = self.dotted_name()?;
        let key = |parser: &mut Self| {
            if parser.sees_string(0) { parser.string() } else { Ok(parser.dotted_name()?.join(".")) }
        };
        let topic = match what {
            "PARTITIONS" if self.sees("PARTITION") => return Err(self.unsupported("PARTITION after SHOW PARTITIONS")),
            "PARTITIONS" => ListingTopic::Partitions,
            "TBLPROPERTIES" => {
                ListingTopic::Properties { key: self.sees("(").then(|| self.bracketed(key)).transpose()? }
            }
            _ => ListingTopic::ColumnNames,
        };
        Ok(Listing::Of { table, topic })
    }
}
