//! The `FROM` clause.

use datafusion::common::JoinType;
use deltaglass_core::{Result, TextPosition};

use super::tokens::Parser;
use super::{
    Alias, Expr, ExprKind, Join, JoinCondition, Pivot, Query, QueryBody, Relation, Select, TableExpr, Unpivot,
};
use crate::expr::limits::check_depth;
use crate::expr::spark::values::{Type, Value};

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
        let mut relation = self.relation()?;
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
        if self.take("LATERAL") {
            if self.sees("(") || is_natural || kind != JoinType::Inner {
                return Err(self.unsupported("LATERAL, other than in an inner join with a function such as explode,"));
            }
            let generator = self.call()?;
            let alias = self.table_alias()?.unwrap_or_default();
            if !self.take("ON TRUE") && self.sees("ON") {
                return Err(self.unsupported("a condition on a LATERAL join"));
            }
            return Ok(TableExpr::LateralView { input: Box::new(left), generator, alias, is_outer: false });
        }
        let right = self.relation()?;
        let condition = if is_natural {
            JoinCondition::Natural
        } else if self.take("ON") {
            JoinCondition::On(self.expression()?)
        } else if self.take("USING") {
            JoinCondition::Using(self.bracketed_list(Self::name)?)
        } else {
            JoinCondition::None
        };
        Ok(TableExpr::Join(Box::new(Join { left, right, kind, condition })))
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
        if self.sees("(") {
            return Err(self.unsupported("UNPIVOT into several columns of values"));
        }
        let value_name = self.name()?;
        self.expect("FOR")?;
        let label_name = self.name()?;
        self.expect("IN")?;
        let columns = self.bracketed_list(Self::item)?;
        Ok(TableExpr::Unpivot(Box::new(Unpivot { input, value_name, label_name, columns, keeps_nulls })))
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
                return self.sampled_and_named(all_of(inner, None, None), position);
            };
            self.expect(")")?;
            source
        } else if self.sees_at(1, "(") {
            let ExprKind::Call(call) = self.call()?.form else { return Err(self.expected("a table")) };
            TableExpr::Function(call)
        } else {
            self.table()?
        };
        self.sampled_and_named(source, position)
    }

    fn sampled_and_named(&mut self, mut source: TableExpr, position: TextPosition) -> Result<Relation> {
        if self.take("TABLESAMPLE") {
            let mut alias = None;
            if let TableExpr::Table(table) | TableExpr::TimeTravel { table, .. } = &source {
                alias = Some(Alias { name: table.last().cloned(), columns: Vec::new() });
            }
            source = self.bracketed(|parser| parser.sample(Relation { source, alias: None, position }))?;
            if self.sees("REPEATABLE") {
                return Err(self.unsupported("REPEATABLE"));
            }
            return Ok(Relation { source, alias: self.table_alias()?.or(alias), position });
        }
        Ok(Relation { source, alias: self.table_alias()?, position })
    }

    fn sample(&mut self, input: Relation) -> Result<TableExpr> {
        if self.sees("BUCKET") {
            return Err(self.unsupported("a sample by buckets"));
        }
        let amount = self.primary()?;
        if self.take("ROWS") {
            return Ok(all_of(input, None, Some(amount)));
        }
        self.expect("PERCENT")?;
        let position = amount.position;
        let hundred = Expr { form: ExprKind::Literal(Value::Int(100), Type::Int), position };
        let drawn = Expr::call("*", vec![Expr::call("rand", Vec::new(), position), hundred], position);
        Ok(all_of(input, Some(Expr::call("<", vec![drawn, amount], position)), None))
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

fn all_of(input: Relation, filter: Option<Expr>, limit: Option<Expr>) -> TableExpr {
    let body = QueryBody::Select(Box::new(Select { filter, ..Select::all_of(input) }));
    TableExpr::Query(Box::new(Query { with: Vec::new(), body, order: Vec::new(), limit, offset: None }))
}
