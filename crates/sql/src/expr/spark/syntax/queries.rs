//! A query's clauses.

use deltaglass_core::{Result, error};
use itertools::Itertools;

use super::tokens::Parser;
use super::{Alias, Cte, Expr, ExprKind, Grouping, Item, Query, QueryBody, Relation, Select, SetOperator};
use crate::expr::errors::read_only;
use crate::expr::limits::check_depth;
use crate::sql_text::EDIT_VERBS;

/// Spark's own limit is about the same.
const MAX_GROUPING_SETS: usize = 4096;

type Sets = Vec<Vec<usize>>;

pub struct SetClause {
    operator: SetOperator,
    keeps_duplicates: bool,
}

impl SetClause {
    pub fn of(self, left: QueryBody, right: QueryBody) -> QueryBody {
        let Self { operator, keeps_duplicates } = self;
        QueryBody::Set { operator, keeps_duplicates, left: Box::new(left), right: Box::new(right) }
    }
}

impl Parser {
    pub fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let with = parser.after("WITH", Self::definitions)?.unwrap_or_default();
            let body = parser.set_operations(&["UNION", "EXCEPT", "MINUS"])?;
            let query = parser.with_order_and_limit(Query { with, ..Query::of_body(body) })?;
            parser.piped(query)
        })
    }

    /// All rows are in one partition here, so sorting each partition sorts them all, and distributing does nothing.
    pub(super) fn with_order_and_limit(&mut self, mut query: Query) -> Result<Query> {
        query.order = self.order()?;
        self.after("DISTRIBUTE BY", |parser| parser.list(Self::expression))?;
        if query.order.is_empty() && self.take_any(&["SORT BY", "CLUSTER BY"]).is_some() {
            query.order = self.list(Self::sort_key)?;
        }
        if let QueryBody::Select(select) = &mut query.body {
            select.windows.extend(self.named_windows()?);
        }
        query.limit = if self.take("LIMIT ALL") { None } else { self.after("LIMIT", Self::expression)? };
        query.offset = self.after("OFFSET", Self::expression)?;
        Ok(query)
    }

    pub fn definitions(&mut self) -> Result<Vec<Cte>> {
        // A table may be called `recursive`.
        let is_recursive = !self.sees_at(1, "AS") && !self.sees_at(1, "(") && self.take("RECURSIVE");
        self.list(|parser| parser.definition(is_recursive))
    }

    fn definition(&mut self, is_recursive: bool) -> Result<Cte> {
        let name = Some(self.name()?);
        let columns =
            if self.sees("(") && !self.sees_at(1, "SELECT") { self.bracketed_list(Self::name)? } else { Vec::new() };
        let has_limit = is_recursive && self.take("MAX RECURSION LEVEL");
        let max_levels = if has_limit { Some(self.small_number()? as usize) } else { None };
        self.take("AS");
        Ok(Cte { alias: Alias { name, columns }, query: self.bracketed(Self::query)?, is_recursive, max_levels })
    }

    /// `INTERSECT` binds more tightly than the others.
    fn set_operations(&mut self, keywords: &[&'static str]) -> Result<QueryBody> {
        let operand = |parser: &mut Self| match keywords {
            ["INTERSECT"] => parser.body(),
            _ => parser.set_operations(&["INTERSECT"]),
        };
        let mut body = operand(self)?;
        for length in 1.. {
            let Some(operator) = self.set_operator(keywords) else { break };
            check_depth(length)?;
            body = operator.of(body, operand(self)?);
        }
        Ok(body)
    }

    pub(super) fn set_operator(&mut self, keywords: &[&'static str]) -> Option<SetClause> {
        let operator = match self.take_any(keywords)? {
            "UNION" => SetOperator::Union,
            "INTERSECT" => SetOperator::Intersect,
            _ => SetOperator::Except,
        };
        Some(SetClause { operator, keeps_duplicates: self.take_any(&["ALL", "DISTINCT"]) == Some("ALL") })
    }

    pub(super) fn body(&mut self) -> Result<QueryBody> {
        if self.sees("(") {
            return Ok(QueryBody::Nested(Box::new(self.bracketed(Self::query)?)));
        }
        // A `WITH` may have come before.
        if EDIT_VERBS.iter().any(|verb| self.sees(verb)) {
            return Err(read_only());
        }
        let position = self.position();
        let select = if let Some(source) = self.listing()? {
            Select::all_of(Relation { source, alias: None, position })
        } else if self.sees("VALUES") || self.take("TABLE") {
            Select::all_of(self.relation()?)
        } else if self.take("FROM") {
            let from = self.from()?;
            if self.sees("SELECT") { Select { from: Some(from), ..self.select()? } } else { Select::all_of(from) }
        } else {
            self.select()?
        };
        Ok(QueryBody::Select(Box::new(select)))
    }

    fn select(&mut self) -> Result<Select> {
        self.expect("SELECT")?;
        // A column may be called `all`.
        let is_column = self.sees("ALL ,") || self.sees("ALL FROM");
        let is_distinct = !is_column && self.take_any(&["DISTINCT", "ALL"]) == Some("DISTINCT");
        let items = self.list(Self::item)?;
        if self.sees("INTO") {
            return Err(read_only());
        }
        let from = self.after("FROM", Self::from)?;
        let filter = self.after("WHERE", Self::expression)?;
        let grouping = self.after("GROUP BY", Self::grouping)?;
        let having = self.after("HAVING", Self::expression)?;
        let windows = self.named_windows()?;
        let qualify = self.after("QUALIFY", Self::expression)?;
        Ok(Select { is_distinct, items, from, filter, grouping, having, windows, qualify, ..Select::default() })
    }

    pub(super) fn named_windows(&mut self) -> Result<Vec<(String, super::Window)>> {
        let window = |parser: &mut Self| {
            let name = parser.name()?;
            parser.expect("AS")?;
            Ok((name, parser.window()?))
        };
        Ok(self.after("WINDOW", |parser| parser.list(window))?.unwrap_or_default())
    }

    pub fn item(&mut self) -> Result<Item> {
        let value = self.expression()?;
        let has_several = self.sees("AS (") && self.take("AS");
        let names = if has_several { self.bracketed_list(Self::name)? } else { Vec::from_iter(self.alias()?) };
        Ok(Item { value, names })
    }

    fn grouping(&mut self) -> Result<Grouping> {
        if !self.sees("ALL ,") && self.take("ALL") {
            return Ok(Grouping::All);
        }
        let mut keys = Vec::new();
        let mut sets = vec![Vec::new()];
        let mut is_plain = true;
        loop {
            let factor = if let Some(factor) = self.grouping_sets(&mut keys)? {
                is_plain = false;
                factor
            } else {
                keys.push(self.expression()?);
                vec![vec![keys.len() - 1]]
            };
            self.check_sets(sets.len() * factor.len())?;
            sets = sets.iter().cartesian_product(&factor).map(|(left, right)| [&left[..], right].concat()).collect();
            if !self.take(",") {
                break;
            }
        }
        if let Some(kind) = self.take_any(&["WITH ROLLUP", "WITH CUBE"]) {
            let singles: Sets = (0..keys.len()).map(|key| vec![key]).collect();
            return Ok(Grouping::Sets { sets: self.combinations(&singles, kind == "WITH CUBE")?, keys });
        }
        if let Some(sets) = self.grouping_sets(&mut keys)? {
            return Ok(Grouping::Sets { keys, sets });
        }
        Ok(if is_plain { Grouping::Keys(keys) } else { Grouping::Sets { keys, sets } })
    }

    /// Parses `ROLLUP`, `CUBE` or `GROUPING SETS`, and adds its keys to `keys`.
    fn grouping_sets(&mut self, keys: &mut Vec<Expr>) -> Result<Option<Sets>> {
        let Some(kind) = self.take_any(&["ROLLUP (", "CUBE (", "GROUPING SETS ("]) else { return Ok(None) };
        let parts = self.list(|parser| match parser.nested(|parser| parser.grouping_sets(keys))? {
            Some(sets) => Ok(sets),
            None => Ok(vec![parser.grouping_set(keys)?]),
        });
        let parts = parts?.concat();
        self.expect(")")?;
        self.check_sets(parts.len())?;
        Ok(Some(if kind == "GROUPING SETS (" { parts } else { self.combinations(&parts, kind == "CUBE (")? }))
    }

    fn grouping_set(&mut self, keys: &mut Vec<Expr>) -> Result<Vec<usize>> {
        let first = keys.len();
        if !self.take("( )") {
            let is_bracketed = self.sees("(");
            match self.expression()? {
                Expr { form: ExprKind::Call(call), .. } if is_bracketed && call.name == "struct" => {
                    keys.extend(call.arguments)
                }
                key => keys.push(key),
            }
        }
        Ok((first..keys.len()).collect())
    }

    /// Gives every subset of the parts for a cube, and every prefix of them for a rollup.
    fn combinations(&self, parts: &[Vec<usize>], is_cube: bool) -> Result<Sets> {
        if !is_cube {
            return Ok((0..=parts.len()).rev().map(|length| parts[..length].concat()).collect());
        }
        self.check_sets(2_usize.saturating_pow(parts.len() as u32))?;
        Ok(parts.iter().cloned().powerset().map(|choice| choice.concat()).collect())
    }

    fn check_sets(&self, count: usize) -> Result<()> {
        if count > MAX_GROUPING_SETS {
            let cause = error!(
                OverLimit,
                "there are more than {MAX_GROUPING_SETS} grouping sets, which is deltaglass's limit."
            );
            return Err(self.here(cause));
        }
        Ok(())
    }

    /// Whether a query starts here, inside any number of brackets that hold nothing else but more of the query.
    pub fn sees_query(&self) -> bool {
        let brackets = (0..).take_while(|&ahead| self.sees_at(ahead, "(")).count();
        let starts = ["SELECT", "WITH", "VALUES", "FROM", "TABLE", "DESCRIBE", "DESC", "SHOW"];
        // A column may be called `values` or `table`.
        let is_column = [")", ",", "=", ".", "[", "IS", "IN"].iter().any(|next| self.sees_at(brackets + 1, next));
        if is_column || !starts.iter().any(|start| self.sees_at(brackets, start)) {
            return false;
        }
        let mut open = brackets;
        let mut depth = brackets;
        let mut ahead = brackets;
        while open > 0 {
            match self.peek(ahead) {
                "" => break,
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            ahead += 1;
            if depth < open {
                open = depth;
                let goes_on = [")", ";", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT", "| >"];
                if !goes_on.iter().any(|next| self.sees_at(ahead, next)) {
                    return false;
                }
            }
        }
        true
    }
}
