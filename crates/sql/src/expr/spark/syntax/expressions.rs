//! Operators, from the loosest to the tightest, and the values that they join.

use deltaglass_core::{Result, TextPosition};

use super::tokens::Parser;
use super::{Expr, ExprKind};
use crate::expr::limits::check_depth;
use crate::sql_text::lexer::Class;

/// Binary operators by precedence, the loosest first. Spaces separate the tokens of one operator.
const LEVELS: [&[&str]; 7] = [
    &["=", "==", "<=>", "<>", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", "> > >", "> >"],
    &["+", "-", "||"],
    &["*", "/", "%", "div"],
];

impl Parser {
    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| parser.chain("or", |parser| parser.chain("and", Self::negation)))
    }

    /// Parses a whole chain of one operator into a single call.
    fn chain(&mut self, operator: &str, operand: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let position = self.position();
        let mut operands = vec![operand(self)?];
        while self.take(operator) {
            operands.push(operand(self)?);
        }
        check_depth(operands.len())?;
        Ok(if operands.len() == 1 { operands.remove(0) } else { Expr::call(operator, operands, position) })
    }

    fn negation(&mut self) -> Result<Expr> {
        let position = self.position();
        if self.take_any(&["NOT", "!"]).is_some() {
            return Ok(Expr::call("not", vec![self.nested(Self::negation)?], position));
        }
        let value = self.value()?;
        self.predicate(value)
    }

    fn predicate(&mut self, value: Expr) -> Result<Expr> {
        let position = self.position();
        let is_test = self.take("IS");
        let tests = ["BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"];
        let is_negated = (is_test || tests.iter().any(|test| self.sees_at(1, test))) && self.take("NOT");
        let tested = if is_test {
            return self.is_test(value, is_negated, position);
        } else if self.take("BETWEEN") {
            let low = self.value()?;
            self.expect("AND")?;
            Expr::call("between", vec![value, low, self.value()?], position)
        } else if self.sees("IN (") && self.take("IN") {
            self.bracketed(|parser| parser.membership(value, position))?
        } else if let Some(operator) = self.take_any(&["like", "ilike"]) {
            return self.like(operator, value, is_negated, position);
        } else if self.take_any(&["RLIKE", "REGEXP"]).is_some() {
            Expr::call("rlike", vec![value, self.value()?], position)
        } else {
            return Ok(value);
        };
        Ok(negated_if(is_negated, tested))
    }

    fn is_test(&mut self, value: Expr, is_negated: bool, position: TextPosition) -> Result<Expr> {
        if self.take_any(&["NULL", "UNKNOWN"]).is_some() {
            return Ok(Expr::call(if is_negated { "isnotnull" } else { "isnull" }, vec![value], position));
        }
        let is_truth = self.sees("TRUE") || self.sees("FALSE");
        if !is_truth {
            self.expect("DISTINCT FROM")?;
        }
        let other = if is_truth { self.primary()? } else { self.value()? };
        Ok(negated_if(is_negated == is_truth, Expr::call("<=>", vec![value, other], position)))
    }

    fn membership(&mut self, value: Expr, position: TextPosition) -> Result<Expr> {
        if self.sees_query() {
            return Ok(Expr { form: ExprKind::InSubquery(Box::new(value), Box::new(self.query()?)), position });
        }
        let mut arguments = vec![value];
        arguments.extend(self.list(Self::expression)?);
        Ok(Expr::call("in", arguments, position))
    }

    fn like(&mut self, operator: &str, value: Expr, is_negated: bool, position: TextPosition) -> Result<Expr> {
        if let Some(quantifier) = self.take_any(&["ANY (", "SOME (", "ALL ("]) {
            let patterns = self.list(Self::expression)?;
            self.expect(")")?;
            check_depth(patterns.len())?;
            let test = |pattern| negated_if(is_negated, Expr::call(operator, vec![value.clone(), pattern], position));
            let connective = if quantifier == "ALL (" { "and" } else { "or" };
            return Ok(Expr::call(connective, patterns.into_iter().map(test).collect(), position));
        }
        let mut arguments = vec![value, self.value()?];
        arguments.extend(self.after("ESCAPE", Self::primary)?);
        Ok(negated_if(is_negated, Expr::call(operator, arguments, position)))
    }

    /// Parses an expression without `AND`, `IN`, `IS` or the like.
    pub fn value(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        for length in 1.. {
            let position = self.position();
            if self.sees("| >") {
                break;
            }
            let Some(operator) = self.take_any(operators) else { break };
            check_depth(length)?;
            let right = self.binary(level + 1)?;
            left = match (operator, left.form) {
                ("||", ExprKind::Call(mut call)) if call.name == "||" => {
                    call.arguments.push(right);
                    Expr { form: ExprKind::Call(call), position }
                }
                (_, form) => {
                    let operands = vec![Expr { form, position: left.position }, right];
                    match operator {
                        "<>" | "!=" => negated_if(true, Expr::call("=", operands, position)),
                        _ => Expr::call(&operator.replace(' ', "").replace("==", "="), operands, position),
                    }
                }
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let position = self.position();
        let name = match self.peek(0) {
            "-" if !self.is(1, Class::Number) => "negative",
            "+" => "positive",
            "~" => "~",
            _ => return self.postfix(),
        };
        self.advance();
        Ok(Expr::call(name, vec![self.nested(Self::unary)?], position))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut value = self.primary()?;
        for length in 1.. {
            check_depth(length)?;
            let position = self.position();
            value = if self.take("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Expr::call("[]", vec![value, index], position)
            } else if self.take(".") {
                Expr { form: ExprKind::Field(Box::new(value), self.name()?), position }
            } else if self.take("::") {
                Expr { form: ExprKind::Cast { value: Box::new(value), to: self.data_type()?, is_try: false }, position }
            } else if self.take(":") {
                Expr::call(":", vec![value, Expr::text(self.json_path()?, position)], position)
            } else if self.take("COLLATE") {
                Expr::call("collate", vec![value, Expr::text(self.collation_name()?, position)], position)
            } else {
                break;
            };
        }
        Ok(value)
    }

    /// Turns `a.b[0]['c d']` into a path as `variant_get` takes it.
    fn json_path(&mut self) -> Result<String> {
        let mut path = String::from("$");
        loop {
            if self.take("[") {
                let step = if self.sees_string(0) { format!("'{}'", self.string()?) } else { self.advance() };
                self.expect("]")?;
                path += &format!("[{step}]");
            } else if path == "$" || self.take(".") {
                let key = self.name()?;
                path += &if key.contains(['.', '[']) { format!(".`{key}`") } else { format!(".{key}") };
            } else {
                return Ok(path);
            }
        }
    }

    pub fn primary(&mut self) -> Result<Expr> {
        let position = self.position();
        let form = if let Some(literal) = self.literal()? {
            literal
        } else if self.sees("(") {
            return self.bracketed(|parser| parser.inside_brackets(position));
        } else if self.take("CASE") {
            return self.case(position);
        } else if self.take("*") {
            self.star(Vec::new())?
        } else if self.sees_name(0) && self.sees_at(1, "(") {
            return self.call();
        } else if self.sees_name(0) && !self.sees("FROM") && !self.sees("SELECT") {
            let parts = self.dotted_name()?;
            if self.take(". *") { self.star(parts)? } else { ExprKind::Name(parts) }
        } else {
            return Err(self.expected("an expression"));
        };
        Ok(Expr { form, position })
    }

    fn star(&mut self, qualifier: Vec<String>) -> Result<ExprKind> {
        let has_exceptions = self.sees("EXCEPT (") && !self.sees_at(2, "SELECT") && self.take("EXCEPT");
        let except = if has_exceptions { self.bracketed_list(Self::dotted_name)? } else { Vec::new() };
        Ok(ExprKind::Star { qualifier, except })
    }

    fn inside_brackets(&mut self, position: TextPosition) -> Result<Expr> {
        if self.sees_query() {
            return Ok(Expr { form: ExprKind::Subquery(Box::new(self.query()?)), position });
        }
        let mut values = self.list(Self::argument)?;
        Ok(if values.len() == 1 { values.remove(0) } else { Expr::call("struct", values, position) })
    }

    /// Parses `CASE` into a call whose arguments alternate between tests and results, and may end with an `ELSE`.
    fn case(&mut self, position: TextPosition) -> Result<Expr> {
        let operand = if self.sees("WHEN") { None } else { Some(self.expression()?) };
        let name = if operand.is_some() { "case" } else { "when" };
        let mut arguments = Vec::from_iter(operand);
        self.expect("WHEN")?;
        loop {
            arguments.push(self.expression()?);
            self.expect("THEN")?;
            arguments.push(self.expression()?);
            if !self.take("WHEN") {
                break;
            }
        }
        arguments.extend(self.after("ELSE", Self::expression)?);
        self.expect("END")?;
        Ok(Expr::call(name, arguments, position))
    }
}

fn negated_if(is_negated: bool, test: Expr) -> Expr {
    let position = test.position;
    if is_negated { Expr::call("not", vec![test], position) } else { test }
}
