//! The steps after `|>`. Each becomes a query around the steps before it.

use deltaglass_core::{Result, bail};

use super::tokens::Parser;
use super::{Alias, Expr, ExprKind, Grouping, Item, Pipe, Query, QueryBody, Relation, Select};
use crate::expr::limits::{MAX_NESTING, too_many_steps};

impl Parser {
    pub(super) fn piped(&mut self, mut query: Query) -> Result<Query> {
        // The tables of a `WITH` are known to every step.
        let with = std::mem::take(&mut query.with);
        for steps in 0.. {
            let position = self.position();
            if !self.take("| >") {
                break;
            }
            if steps == MAX_NESTING {
                return Err(self.here(too_many_steps()));
            }
            // A bare `FROM`, a join and a filter hand on their tables whole.
            if let QueryBody::Select(select) = &mut query.body
                && let Some(from) = &select.from
                && (**select == Select::all_of(from.clone())
                    || **select == Select { filter: select.filter.clone(), ..passing(from.clone()) })
            {
                select.pipe = Pipe::Filters;
            }
            query = self.step(Relation::of(query, position))?;
        }
        Ok(Query { with, ..query })
    }

    fn step(&mut self, input: Relation) -> Result<Query> {
        let position = input.position;
        let select = match self.take_any(&["SELECT", "EXTEND", "SET", "DROP", "AS", "WHERE", "AGGREGATE"]) {
            Some("SELECT") => {
                let is_distinct = self.take_any(&["DISTINCT", "ALL"]) == Some("DISTINCT");
                let items = self.list(Self::item)?;
                Select { is_distinct, items, windows: self.named_windows()?, ..Select::all_of(input) }
            }
            Some("EXTEND") => {
                let mut select = passing(input);
                select.items.extend(self.list(Self::item)?);
                select
            }
            Some("SET") => self.replacements(input)?,
            Some("DROP") => {
                let mut select = passing(input);
                select.items[0].value.form =
                    ExprKind::Star { qualifier: Vec::new(), except: self.list(Self::dotted_name)? };
                select
            }
            Some("AS") => {
                passing(Relation { alias: Some(Alias { name: Some(self.name()?), columns: Vec::new() }), ..input })
            }
            Some("WHERE") => Select { filter: Some(self.expression()?), ..passing(input) },
            Some(_) => return self.aggregate(input),
            None if self.sees("TABLESAMPLE") => passing(self.sampled_and_named(input.source, position)?),
            None if let Some(operator) = self.set_operator(&["UNION", "INTERSECT", "EXCEPT", "MINUS"]) => {
                let left = QueryBody::Select(Box::new(Select::all_of(input)));
                return Ok(Query::of_body(operator.of(left, self.body()?)));
            }
            None => {
                let before = self.start();
                let query = Query::of(passing(self.joined(input)?));
                let query = self.with_order_and_limit(query)?;
                return if self.start() > before { Ok(query) } else { Err(self.expected("a step, such as WHERE")) };
            }
        };
        Ok(Query::of(select))
    }

    /// Each assignment sees the ones before it.
    fn replacements(&mut self, mut input: Relation) -> Result<Select> {
        for _ in 0..MAX_NESTING {
            let position = self.position();
            let names = vec![self.name()?];
            self.expect("=")?;
            let mut select = Select { pipe: Pipe::Replaces, ..Select::all_of(input) };
            select.items.push(Item { value: self.expression()?, names });
            if !self.take(",") {
                return Ok(select);
            }
            input = Relation::of(Query::of(select), position);
        }
        Err(self.here(too_many_steps()))
    }

    /// The keys come first in the result.
    fn aggregate(&mut self, input: Relation) -> Result<Query> {
        let calls = if self.sees("GROUP BY") { Vec::new() } else { self.list(Self::item)? };
        let mut items = self.after("GROUP BY", |parser| parser.list(Self::item))?.unwrap_or_default();
        let mut keys = Vec::new();
        for Item { value, .. } in &items {
            if matches!(value.form, ExprKind::Literal(..)) {
                bail!(
                    Unsupported,
                    "a position after |> AGGREGATE … GROUP BY is not supported.",
                    hint = "Name the column."
                );
            }
            keys.push(Expr::int(keys.len() as i64 + 1, value.position));
        }
        items.extend(calls);
        Ok(Query::of(Select { items, grouping: Some(Grouping::Keys(keys)), ..Select::all_of(input) }))
    }
}

fn passing(input: Relation) -> Select {
    Select { pipe: Pipe::Passes, ..Select::all_of(input) }
}
