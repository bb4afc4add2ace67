//! The `FROM` clause.

use datafusion::common::JoinType;
use deltaglass_core::{Result, TextPosition, error};

use super::tokens::Parser;
use super::{
    Alias, Expr, ExprKind, Join, JoinCondition, Pipe, Pivot, Query, Relation, Select, SortKey, TableExpr, Unpivot,
};
use crate::expr::limits::check_depth;

const JOINS: [(&str, JoinType); 13] = [
    ("JOIN", JoinType::Inner),
    ("INNER JOIN", JoinType::Inner),
    ("CROSS JOIN", JoinType::Inner),
    ("LEFT JOIN", JoinType::Left),
    ("LEFT OUTER JOIN", JoinType::Left),
    ("RIGHT JOIN", JoinType::Right),
    ("RIGHT OUTER JOIN", JoinType::Right),
    ("FULL JOIN", JoinType::Full),
    ("FULL OUTER JOIN", JoinType::Full),
    ("SEMI JOIN", JoinType::LeftSemi),
    ("LEFT SEMI JOIN", JoinType::LeftSemi),
    ("ANTI JOIN", JoinType::LeftAnti),
    ("LEFT ANTI JOIN", JoinType::LeftAnti),
];

impl Parser {
    /// As in Spark, a comma binds like `CROSS JOIN`.
    pub fn from(&mut self) -> Result<Relation> {
        // The first table has nothing to its left, so `LATERAL` says nothing.
        self.take("LATERAL");
        let first = self.relation()?;
        self.joined(first)
    }

    pub(super) fn joined(&mut self, mut relation: Relation) -> Result<Relation> {
        for length in 1.. {
            check_depth(length)?;
            let position = self.position();
            let is_natural = self.take("NATURAL");
            let mut alias = None;
            let source = if self.take(",") {
                self.join(relation, JoinType::Inner, false)?
            } else if let Some((keywords, kind)) = JOINS.iter().find(|(keywords, _)| self.sees(keywords)) {
                self.take(keywords);
                self.join(relation, *kind, is_natural)?
            } else if is_natural {
                return Err(self.expected("JOIN"));
            } else if self.take("LATERAL VIEW") {
                self.lateral_view(relation)?
            } else if self.take("PIVOT") {
                let pivot = self.bracketed(|parser| parser.pivot(relation))?;
                alias = self.table_alias()?;
                pivot
            } else if self.take("UNPIVOT") {
                let keeps_nulls = self.take_any(&["INCLUDE NULLS", "EXCLUDE NULLS"]) == Some("INCLUDE NULLS");
                let unpivot = self.bracketed(|parser| parser.unpivot(relation, keeps_nulls))?;
                alias = self.table_alias()?;
                unpivot
            } else {
                break;
            };
            relation = Relation { source, alias, position };
        }
        Ok(relation)
    }

    fn join(&mut self, left: Relation, kind: JoinType, is_natural: bool) -> Result<TableExpr> {
        let is_lateral = self.take("LATERAL");
        if is_lateral && (is_natural || !matches!(kind, JoinType::Inner | JoinType::Left)) {
            return Err(self.here(error!(Invalid, "LATERAL takes an inner, a left or a cross join.")));
        }
        let right = self.relation()?;
        let condition = if is_natural {
            JoinCondition::Natural
        } else if self.take("ON") {
            JoinCondition::On(self.expression()?)
        } else if self.take("USING") {
            JoinCondition::Using(self.bracketed_list(Self::name)?)
        } else if self.take_any(&["APPROX NEAREST", "EXACT NEAREST"]).is_some() {
            self.nearest()?
        } else {
            JoinCondition::None
        };
        Ok(TableExpr::Join(Box::new(Join { left, right, kind, condition, is_lateral })))
    }

    fn nearest(&mut self) -> Result<JoinCondition> {
        let count = if self.sees("BY") { 1 } else { self.small_number()? as usize };
        let Some(measure) = self.take_any(&["BY DISTANCE", "BY SIMILARITY"]).filter(|_| count > 0) else {
            return Err(self.expected("a count from 1 up, and BY DISTANCE or BY SIMILARITY"));
        };
        let order = SortKey { value: self.expression()?, is_ascending: measure == "BY DISTANCE", nulls_first: false };
        Ok(JoinCondition::Nearest { count, order })
    }

    fn lateral_view(&mut self, input: Relation) -> Result<TableExpr> {
        let is_outer = self.take("OUTER");
        let generator = self.call()?;
        let name = if self.sees("AS") || self.sees_clause() { None } else { self.alias()? };
        let has_columns = self.take("AS") || (self.word(0).is_some() && !self.sees_clause());
        let columns = if has_columns { self.list(Self::name)? } else { Vec::new() };
        Ok(TableExpr::LateralView { input: Box::new(input), generator, alias: Alias { name, columns }, is_outer })
    }

    fn pivot(&mut self, input: Relation) -> Result<TableExpr> {
        let aggregates = self.list(Self::item)?;
        self.expect("FOR")?;
        let column = self.primary()?;
        self.expect("IN")?;
        let values = self.bracketed_list(Self::item)?;
        Ok(TableExpr::Pivot(Box::new(Pivot { input, aggregates, column, values })))
    }

    fn unpivot(&mut self, input: Relation, keeps_nulls: bool) -> Result<TableExpr> {
        let value_names = if self.sees("(") { self.bracketed_list(Self::name)? } else { vec![self.name()?] };
        self.expect("FOR")?;
        let label_name = self.name()?;
        self.expect("IN")?;
        let columns = self.bracketed_list(Self::item)?;
        Ok(TableExpr::Unpivot(Box::new(Unpivot { input, value_names, label_name, columns, keeps_nulls })))
    }

    pub fn relation(&mut self) -> Result<Relation> {
        let position = self.position();
        let source = if self.take("VALUES") {
            TableExpr::Values(self.list(Self::row)?)
        } else if self.take("(") {
            let source = if self.sees_query() {
                TableExpr::Query(Box::new(self.query()?))
            } else {
                let inner = self.nested(Self::from)?;
                if self.take(")") && !self.sees("AS") && (self.word(0).is_none() || self.sees_clause()) {
                    return Ok(inner);
                }
                return self.sampled_and_named(TableExpr::Query(Box::new(Query::of(Select::all_of(inner)))), position);
            };
            self.expect(")")?;
            source
        } else if self.sees_at(1, "(") && !self.sees_at(2, "SELECT") {
            let ExprKind::Call(call) = self.call()?.form else { return Err(self.expected("a table")) };
            TableExpr::Function(call)
        } else {
            self.table()?
        };
        self.sampled_and_named(source, position)
    }

    pub(super) fn sampled_and_named(&mut self, source: TableExpr, position: TextPosition) -> Result<Relation> {
        if !self.take("TABLESAMPLE") {
            return Ok(Relation { source, alias: self.table_alias()?, position });
        }
        let source = self.sample(Relation { source, alias: None, position })?;
        Ok(Relation { source, alias: self.table_alias()?, position })
    }

    fn sample(&mut self, input: Relation) -> Result<TableExpr> {
        if self.sees("( BUCKET") {
            return Err(self.unsupported("a sample by buckets"));
        }
        self.expect("(")?;
        let amount = self.primary()?;
        let counts_rows = self.take("ROWS )");
        if !counts_rows {
            self.expect("PERCENT )")?;
        }
        let seed = self.after("REPEATABLE", |parser| parser.bracketed(Self::primary))?;
        let mut select = Select { pipe: Pipe::Passes, ..Select::all_of(input) };
        if counts_rows {
            return Ok(TableExpr::Query(Box::new(Query { limit: Some(amount), ..Query::of(select) })));
        }
        let position = amount.position;
        let drawn = Expr::call("rand", Vec::from_iter(seed), position);
        let percent = Expr::call("*", vec![drawn, Expr::int(100, position)], position);
        select.filter = Some(Expr::call("<", vec![percent, amount], position));
        Ok(TableExpr::Query(Box::new(Query::of(select))))
    }

    fn row(&mut self) -> Result<Vec<Expr>> {
        let is_bracketed = self.sees("(");
        Ok(match self.expression()? {
            Expr { form: ExprKind::Call(call), .. } if is_bracketed && call.name == "struct" => call.arguments,
            only => vec![only],
        })
    }

    fn table(&mut self) -> Result<TableExpr> {
        let position = self.position();
        let mut table = self.dotted_name()?;
        // `orders@v12` is short for a version. The catalog parses the suffix, which may also stand inside backticks.
        if self.take("@")
            && let Some(last) = table.last_mut()
        {
            *last = format!("{last}@{}", self.advance());
        }
        for (name, is_version) in
            [("VERSION", true), ("SYSTEM_VERSION", true), ("TIMESTAMP", false), ("SYSTEM_TIME", false)]
        {
            if self.take(&format!("{name} AS OF")) || self.take(&format!("FOR {name} AS OF")) {
                let to = if is_version { self.primary() } else { self.value() };
                return Ok(TableExpr::TimeTravel { table, to: to.map_err(|error| error.at(position))?, is_version });
            }
        }
        Ok(TableExpr::Table(table))
    }

    fn table_alias(&mut self) -> Result<Option<Alias>> {
        let Some(name) = (if self.sees("SELECT") { None } else { self.alias()? }) else { return Ok(None) };
        let columns = if self.sees("(") { self.bracketed_list(Self::name)? } else { Vec::new() };
        Ok(Some(Alias { name: Some(name), columns }))
    }
}
