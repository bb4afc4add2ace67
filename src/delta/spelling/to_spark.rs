//! A typed condition as Spark SQL that passes the same rows.
//!
//! Of the DataFusion dialect, only what is known to mean the same is translated. `tests/spark/conditions.py` has Spark
//! judge it.

use deltalake::datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, UnaryOperator, Value,
};
use deltalake::datafusion::sql::sqlparser::dialect::GenericDialect;
use deltalake::datafusion::sql::sqlparser::parser::Parser;
use itertools::Itertools;

use super::lexer::{Class, lexemes};
use super::terms::{Term, Type};
use crate::delta::expr::{self, Condition, Dialect};
use crate::delta::model::schema::{Kind, Schema, find_name};
use crate::delta::{Result, bail, error};
use crate::words;

pub fn for_spark(condition: &Condition, schema: &Schema) -> Result<String> {
    expr::condition(&condition.text, condition.dialect, schema)?;
    let sql = match condition.dialect {
        Dialect::Spark => bare(condition),
        Dialect::DataFusion => translated(&bare(condition), schema)?,
    };
    if sql.contains("${") {
        bail!(
            Unsupported,
            "Spark would take the `${{` in the condition for a variable.",
            hint = "In the text of the Spark dialect, write `$\\{{`."
        );
    }
    Ok(sql)
}

/// The condition without comments, if it means the same in both dialects.
pub fn reads_alike(condition: &Condition, schema: &Schema) -> Option<String> {
    let sql = bare(condition);
    let is_alike = !sql.contains(['"', '\\', '/']) && translated(&sql, schema).is_ok();
    is_alike.then_some(sql)
}

/// Without a leading `WHERE`, and without comments, which could swallow the code that follows.
pub fn bare(condition: &Condition) -> String {
    let lexemes = lexemes(&condition.text, condition.dialect).into_iter();
    let lexemes = lexemes.skip_while(|lexeme| lexeme.is_blank() || lexeme.is_word("where"));
    let sql: String = lexemes.map(|lexeme| if lexeme.class == Class::Comment { " " } else { lexeme.text }).collect();
    sql.trim_end().to_owned()
}

fn translated(sql: &str, schema: &Schema) -> Result<String> {
    let parsed = Parser::new(&GenericDialect).try_with_sql(sql)?.parse_expr()?;
    Ok(Translator { schema }.term(&parsed)?.sql)
}

struct Translator<'a> {
    schema: &'a Schema,
}

impl Translator<'_> {
    fn term(&self, expression: &Expr) -> Result<Term> {
        self.known_term(expression)?.ok_or_else(|| {
            error!(
                Unsupported,
                "Spark may read `{}` differently from the DataFusion dialect.",
                words::clipped(&expression.to_string(), 80),
                hint = "Write the condition in the Spark dialect."
            )
        })
    }

    /// In brackets if it is a test, since the two parsers bind `IS`, `IN` and `=` in different orders.
    fn operand(&self, expression: &Expr) -> Result<Term> {
        let term = self.term(expression)?;
        let is_whole = matches!(expression, Expr::Nested(_) | Expr::Identifier(_) | Expr::Value(_));
        Ok(if term.of_type == Type::Boolean && !is_whole { bracketed(term) } else { term })
    }

    fn known_term(&self, expression: &Expr) -> Result<Option<Term>> {
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        let suffixed = |tested, suffix| Ok(Some(test(format!("{} {suffix}", self.operand(tested)?.sql))));
        Ok(match expression {
            Expr::Identifier(name) => self.column(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(path) => self.column(path),
            Expr::Value(value) => literal(&value.value),
            Expr::TypedString(typed) => match (&typed.data_type, literal(&typed.value.value)) {
                (ast::DataType::Date, Some(text)) => text.beside(Type::Date),
                (ast::DataType::Timestamp(None, ast::TimezoneInfo::None), Some(text)) => text.beside(Type::Timestamp),
                _ => None,
            },
            Expr::Nested(inner) => Some(bracketed(self.term(inner)?)),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => Some(test(format!("NOT {}", self.operand(expr)?.sql))),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => negative(self.term(expr)?),
            Expr::IsNull(tested) => return suffixed(tested, "IS NULL"),
            Expr::IsNotNull(tested) => return suffixed(tested, "IS NOT NULL"),
            Expr::IsTrue(tested) => return suffixed(tested, "IS TRUE"),
            Expr::IsFalse(tested) => return suffixed(tested, "IS FALSE"),
            Expr::IsNotTrue(tested) => return suffixed(tested, "IS NOT TRUE"),
            Expr::IsNotFalse(tested) => return suffixed(tested, "IS NOT FALSE"),
            Expr::IsDistinctFrom(left, right) => self.comparison(left, "IS DISTINCT FROM", right)?,
            Expr::IsNotDistinctFrom(left, right) => self.comparison(left, "IS NOT DISTINCT FROM", right)?,
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right)?,
            Expr::Between { expr, negated, low, high } => self
                .compared([&**expr, low, high])?
                .map(|sql| test(format!("{} {}BETWEEN {} AND {}", sql[0], not(negated), sql[1], sql[2]))),
            Expr::InList { expr, list, negated } => self
                .compared([&**expr].into_iter().chain(list))?
                .map(|sql| test(format!("{} {}IN ({})", sql[0], not(negated), sql[1..].join(", ")))),
            Expr::Like { negated, any: false, expr, pattern, escape_char: None } => {
                let tested = self.term(expr)?;
                let pattern = self.term(pattern)?;
                let has_no_escape = pattern.literal.is_some_and(|text| !text.contains('\\'));
                let is_known = has_no_escape && tested.of_type == Type::Text && pattern.of_type == Type::Text;
                is_known.then(|| test(format!("{} {}LIKE {}", tested.sql, not(negated), pattern.sql)))
            }
            Expr::Function(call) => self.call(call)?,
            _ => None,
        })
    }

    fn column(&self, path: &[Ident]) -> Option<Term> {
        let mut siblings = &self.schema.columns[..];
        let mut names = Vec::new();
        let mut of_type = Type::Opaque;
        for part in path {
            let column = &siblings[find_name(&part.value, siblings.iter().map(|column| &*column.name)).ok()?];
            names.push(super::name(&column.name));
            of_type = Type::of(column);
            siblings = if let Kind::Struct(fields) = &column.kind { fields } else { &[] };
        }
        Some(Term::new(names.join("."), of_type))
    }

    fn binary(&self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Option<Term>> {
        use BinaryOperator::*;
        let symbol = operator.to_string();
        Ok(match operator {
            And | Or => Some(test(format!("{} {symbol} {}", self.term(left)?.sql, self.term(right)?.sql))),
            Eq | NotEq | Lt | LtEq | Gt | GtEq => self.comparison(left, &symbol, right)?,
            Plus | Minus | Multiply | Divide | Modulo => Term::arithmetic(self.term(left)?, &symbol, self.term(right)?),
            _ => None,
        })
    }

    fn comparison(&self, left: &Expr, operator: &str, right: &Expr) -> Result<Option<Term>> {
        Ok(self.compared([left, right])?.map(|sql| test(format!("{} {operator} {}", sql[0], sql[1]))))
    }

    /// The SQL of values that are compared with each other.
    fn compared<'a>(&self, values: impl IntoIterator<Item = &'a Expr>) -> Result<Option<Vec<String>>> {
        let terms: Vec<Term> = values.into_iter().map(|value| self.operand(value)).try_collect()?;
        let leading = terms.iter().find(|term| term.literal.is_none()).map_or(Type::Null, |term| term.of_type);
        let Some(terms) = terms.into_iter().map(|term| term.beside(leading)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let types = terms.iter().map(|term| term.of_type).unique().collect_vec();
        let is_alike = types.iter().cartesian_product(&types).all(|(one, other)| one.meets(*other));
        Ok(is_alike.then(|| terms.into_iter().map(|term| term.sql).collect()))
    }

    /// Some functions of text.
    fn call(&self, call: &ast::Function) -> Result<Option<Term>> {
        let FunctionArguments::List(list) = &call.args else { return Ok(None) };
        let (name, of_type) = match &*call.name.to_string().to_lowercase() {
            "lower" => ("lower", Type::Text),
            "upper" => ("upper", Type::Text),
            "length" | "char_length" | "character_length" => ("length", Type::Integer),
            "starts_with" => ("startswith", Type::Boolean),
            "ends_with" => ("endswith", Type::Boolean),
            "contains" => ("contains", Type::Boolean),
            _ => return Ok(None),
        };
        let mut arguments = Vec::new();
        for argument in &list.args {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) = argument else { return Ok(None) };
            let argument = self.term(argument)?;
            if argument.of_type != Type::Text {
                return Ok(None);
            }
            arguments.push(argument.sql);
        }
        Ok(Some(Term::new(format!("{name}({})", arguments.join(", ")), of_type)))
    }
}

fn test(sql: String) -> Term {
    Term::new(sql, Type::Boolean)
}

fn bracketed(term: Term) -> Term {
    Term::new(format!("({})", term.sql), term.of_type)
}

fn negative(term: Term) -> Option<Term> {
    // Two signs in a row would start a comment.
    let is_known = term.of_type.is_number() && !term.sql.starts_with('-');
    is_known.then(|| Term { sql: format!("-{}", term.sql), ..term })
}

fn literal(value: &Value) -> Option<Term> {
    match value {
        Value::Number(digits, false) => Term::number(digits),
        Value::SingleQuotedString(text) => Some(Term::text(text)),
        Value::Boolean(truth) => Some(test(truth.to_string())),
        Value::Null => Some(Term::new("NULL", Type::Null)),
        _ => None,
    }
}
