//! Parses function calls: their arguments, the keywords that a few take, and their windows.

use deltaglass_core::{Result, error};

use super::tokens::Parser;
use super::{Bound, CallExpr, Expr, ExprKind, Frame, SortKey, Window};
use crate::expr::spark::values::Type;

/// Maps the functions whose first of three arguments is a bare unit to their canonical names.
const WITH_UNIT: [(&str, &str); 7] = [
    ("timestampadd", "timestampadd"),
    ("dateadd", "timestampadd"),
    ("date_add", "timestampadd"),
    ("timestampdiff", "timestampdiff"),
    ("datediff", "timestampdiff"),
    ("date_diff", "timestampdiff"),
    ("timediff", "timestampdiff"),
];

/// Each of these functions casts to the type of its name.
const CASTS: [&str; 12] = [
    "boolean",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "float",
    "double",
    "decimal",
    "string",
    "binary",
    "date",
    "timestamp",
];

impl Parser {
    pub fn call(&mut self) -> Result<Expr> {
        let position = self.position();
        let name = self.name()?.to_lowercase();
        let form = self.bracketed(|parser| parser.inside_call(name))?;
        let ExprKind::Call(mut call) = form else { return Ok(Expr { form, position }) };
        if self.take("WITHIN GROUP") {
            call.within_group = self.bracketed(Self::order)?;
        }
        if self.sees("FILTER (") && self.take("FILTER") {
            call.filter = self.bracketed(|parser| parser.after("WHERE", Self::expression))?;
        }
        call.ignores_nulls |= self.take_any(&["IGNORE NULLS", "RESPECT NULLS"]) == Some("IGNORE NULLS");
        call.window = self.after("OVER", Self::window)?;
        Ok(Expr { form: ExprKind::Call(call), position })
    }

    fn inside_call(&mut self, name: String) -> Result<ExprKind> {
        let position = self.position();
        let mut call = CallExpr { name, ..CallExpr::default() };
        call.arguments = match call.name.as_str() {
            "cast" | "try_cast" => {
                let value = Box::new(self.expression()?);
                self.expect("AS")?;
                return Ok(ExprKind::Cast { value, to: self.data_type()?, is_try: call.name == "try_cast" });
            }
            name if CASTS.contains(&name) => {
                let to = super::schema(name)?;
                return Ok(ExprKind::Cast { value: Box::new(self.expression()?), to, is_try: false });
            }
            "exists" if self.sees_query() => return Ok(ExprKind::Exists(Box::new(self.query()?))),
            "any" | "some" | "all" if self.sees_query() => return Err(self.unsupported("ANY or ALL with a subquery")),
            "extract" if self.sees_at(1, "FROM") => {
                let field = if self.sees_string(0) { self.string()? } else { self.name()? };
                self.expect("FROM")?;
                vec![Expr::text(field, position), self.value()?]
            }
            "trim" => return self.trim(),
            "collate" => {
                let text = self.expression()?;
                self.expect(",")?;
                let name = if self.sees_string(0) { self.string()? } else { self.collation_name()? };
                vec![text, Expr::text(name, position)]
            }
            "position" => self.separated(&["IN"])?,
            "substring" | "substr" => self.separated(&["FROM", "FOR"])?,
            "overlay" => self.separated(&["PLACING", "FROM", "FOR"])?,
            _ if self.sees(")") => Vec::new(),
            _ => {
                call.is_distinct = self.take("DISTINCT");
                if !self.sees("ALL )") && !self.sees("ALL ,") {
                    self.take("ALL");
                }
                self.arguments(&call.name)?
            }
        };
        call.ignores_nulls = self.take("IGNORE NULLS");
        if let Some((_, name)) = WITH_UNIT.iter().find(|(alias, _)| *alias == call.name)
            && let [unit, _, _] = &mut call.arguments[..]
        {
            let ExprKind::Name(parts) = &unit.form else {
                return Err(error!(Invalid, "the unit of {name} is a bare word, such as DAY.").at(unit.position));
            };
            unit.form = ExprKind::Literal(parts.join(".").to_uppercase().into(), Type::String);
            call.name = (*name).into();
        }
        Ok(ExprKind::Call(Box::new(call)))
    }

    /// Parses arguments that are separated by commas or by these keywords.
    fn separated(&mut self, keywords: &[&str]) -> Result<Vec<Expr>> {
        let mut arguments = vec![self.nested(Self::value)?];
        while self.take(",") || keywords.get(arguments.len() - 1).is_some_and(|keyword| self.take(keyword)) {
            arguments.push(self.nested(Self::value)?);
        }
        Ok(arguments)
    }

    /// The letters to remove come first, as in Spark's `trim(letters, text)`.
    fn trim(&mut self) -> Result<ExprKind> {
        let name = match self.take_any(&["LEADING", "TRAILING", "BOTH"]) {
            Some("LEADING") => "ltrim",
            Some("TRAILING") => "rtrim",
            _ => "trim",
        };
        self.take("FROM");
        let arguments = self.separated(&["FROM"])?;
        Ok(ExprKind::Call(Box::new(CallExpr { name: name.into(), arguments, ..CallExpr::default() })))
    }

    pub fn argument(&mut self) -> Result<Expr> {
        let position = self.position();
        if self.sees_lambda() {
            let parameters = if self.sees("(") { self.bracketed_list(Self::name)? } else { vec![self.name()?] };
            self.expect("->")?;
            return Ok(Expr { form: ExprKind::Lambda { parameters, body: Box::new(self.expression()?) }, position });
        }
        let value = self.expression()?;
        let name = if self.sees("IGNORE NULLS") { None } else { self.alias()? };
        Ok(match name {
            Some(name) => Expr { form: ExprKind::Named(Box::new(value), name), position },
            None => value,
        })
    }

    fn sees_lambda(&self) -> bool {
        let commas = (0..).take_while(|count| self.sees_at(2 + 2 * count, ",")).count();
        self.sees_at(1, "->") || (self.sees("(") && self.sees_at(2 + 2 * commas, ") ->"))
    }

    pub fn order(&mut self) -> Result<Vec<SortKey>> {
        Ok(self.after("ORDER BY", |parser| parser.list(Self::sort_key))?.unwrap_or_default())
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let value = self.expression()?;
        let is_ascending = self.take_any(&["ASC", "DESC"]) != Some("DESC");
        let nulls = self.take_any(&["NULLS FIRST", "NULLS LAST"]);
        Ok(SortKey { value, is_ascending, nulls_first: nulls.map_or(is_ascending, |nulls| nulls == "NULLS FIRST") })
    }

    pub fn window(&mut self) -> Result<Window> {
        if !self.sees("(") {
            return Ok(Window { name: Some(self.name()?), ..Window::default() });
        }
        self.bracketed(|parser| {
            if parser.word(0).is_some() && parser.sees_at(1, ")") {
                return parser.window();
            }
            let partition = parser.after("PARTITION BY", |parser| parser.list(Self::expression))?.unwrap_or_default();
            Ok(Window { name: None, partition, order: parser.order()?, frame: parser.frame()? })
        })
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        let Some(units) = self.take_any(&["ROWS", "RANGE"]) else { return Ok(None) };
        let has_end = self.take("BETWEEN");
        let start = self.bound()?;
        let mut end = Bound::CurrentRow;
        if has_end {
            self.expect("AND")?;
            end = self.bound()?;
        }
        Ok(Some(Frame { is_range: units == "RANGE", start, end }))
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.take("CURRENT ROW") {
            return Ok(Bound::CurrentRow);
        }
        let offset = if self.take("UNBOUNDED") { None } else { Some(self.nested(Self::value)?) };
        if self.take("PRECEDING") {
            return Ok(Bound::Preceding(offset));
        }
        self.expect("FOLLOWING")?;
        Ok(Bound::Following(offset))
    }
}
