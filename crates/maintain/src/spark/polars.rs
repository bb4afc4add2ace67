//! A condition in Spark SQL as a Polars expression that passes the same rows.
//!
//! Polars' own SQL quotes, divides and compares otherwise, so this starts from the planned condition, in which every
//! name and type is settled. `tests/peers.py` has Polars judge it.

use arrow::datatypes::{DataType, TimeUnit};
use arrow::temporal_conversions::{date32_to_datetime, timestamp_us_to_datetime};
use chrono::Datelike;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::expr::{Case, InList, Like, ScalarFunction};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator};
use deltaglass_core::model::Schema;
use deltaglass_core::model::Zone;
use deltaglass_core::{Result, error};
use deltaglass_sql::expr;
use itertools::Itertools;

use super::code::literal;

pub fn condition(text: &str, schema: &Schema, zone: Zone) -> Result<String> {
    let planned = expr::spark::condition(text, schema, zone)?;
    let translator = Translator { input: DFSchema::try_from(schema.arrow.clone())? };
    translator.expression(&planned).ok_or_else(|| {
        error!(
            Unsupported,
            "Polars may read the condition differently from Spark.",
            hint = "Use comparisons, IN, BETWEEN, LIKE and null tests, or choose PySpark."
        )
    })
}

/// Translates expressions. Its methods return `None` for anything that Polars may compute differently.
struct Translator {
    input: DFSchema,
}

impl Translator {
    fn expression(&self, expression: &Expr) -> Option<String> {
        let method = |of: &Expr, call: &str| Some(format!("{}.{call}", self.operand(of)?));
        match expression {
            // Polars takes these names for patterns.
            Expr::Column(column) if column.name == "*" || column.name.starts_with('^') => None,
            Expr::Column(column) => Some(format!("pl.col({})", literal(&column.name))),
            Expr::Literal(value, _) => constant(value),
            Expr::Not(inner) => method(inner, "not_()"),
            Expr::IsNull(inner) => method(inner, "is_null()"),
            Expr::IsNotNull(inner) => method(inner, "is_not_null()"),
            Expr::Cast(cast) if cast.expr.get_type(&self.input).ok()? == *cast.field.data_type() => {
                self.operand(&cast.expr)
            }
            Expr::Cast(cast) => method(&cast.expr, &format!("cast({})", data_type(cast.field.data_type())?)),
            Expr::BinaryExpr(binary) => self.binary(binary),
            Expr::InList(InList { expr, list, negated }) => {
                let tested = self.operand(expr)?;
                let test = |item: &Expr| Some(format!("{tested} == {}", self.operand(item)?));
                let tests: Vec<String> = list.iter().map(test).collect::<Option<_>>()?;
                Some(format!("pl.any_horizontal({}){}", tests.join(", "), negation(*negated)))
            }
            Expr::Like(Like { negated, case_insensitive: false, expr, pattern, .. }) => {
                let pattern = regular_expression(pattern.as_literal()?.try_as_str()??);
                method(expr, &format!("str.contains({}){}", literal(&pattern), negation(*negated)))
            }
            Expr::Case(case) => self.case(case),
            Expr::ScalarFunction(call) => self.call(call),
            _ => None,
        }
    }

    /// Puts brackets around an expression that has an operator, since Python binds `&` before `==`.
    fn operand(&self, expression: &Expr) -> Option<String> {
        let code = self.expression(expression)?;
        Some(if matches!(expression, Expr::BinaryExpr(_)) { format!("({code})") } else { code })
    }

    fn binary(&self, BinaryExpr { left, op, right }: &BinaryExpr) -> Option<String> {
        let kind = left.get_type(&self.input).ok().filter(|kind| !kind.is_nested())?;
        let symbol = match op {
            Operator::And => "&".into(),
            Operator::Or => "|".into(),
            Operator::Eq => "==".into(),
            Operator::IsNotDistinctFrom => {
                return Some(format!("{}.eq_missing({})", self.operand(left)?, self.expression(right)?));
            }
            Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq => op.to_string(),
            // Polars rounds decimals in another place.
            Operator::Plus | Operator::Minus | Operator::Multiply if kind.is_integer() || kind.is_floating() => {
                op.to_string()
            }
            _ => return None,
        };
        Some(format!("{} {symbol} {}", self.operand(left)?, self.operand(right)?))
    }

    fn case(&self, case: &Case) -> Option<String> {
        let mut code = "pl".to_owned();
        for (when, then) in &case.when_then_expr {
            let test = match &case.expr {
                Some(operand) => format!("{} == {}", self.operand(operand)?, self.operand(when)?),
                None => self.expression(when)?,
            };
            code += &format!(".when({test}).then({})", self.expression(then)?);
        }
        if let Some(otherwise) = &case.else_expr {
            code += &format!(".otherwise({})", self.expression(otherwise)?);
        }
        Some(code)
    }

    fn call(&self, call: &ScalarFunction) -> Option<String> {
        let arguments: Vec<String> = call.args.iter().map(|argument| self.operand(argument)).collect::<Option<_>>()?;
        let name = call.name().trim_start_matches("spark_");
        let method = match (call.args.first()?.get_type(&self.input).ok()?, name, &arguments[1..]) {
            (DataType::Utf8, "lower", []) => "str.to_lowercase()".into(),
            (DataType::Utf8, "upper", []) => "str.to_uppercase()".into(),
            (DataType::Utf8, "length" | "len" | "char_length" | "character_length", []) => {
                "str.len_chars().cast(pl.Int32)".into()
            }
            (DataType::Utf8, "startswith", [start]) => format!("str.starts_with({start})"),
            (DataType::Utf8, "endswith", [end]) => format!("str.ends_with({end})"),
            (DataType::Utf8, "contains", [part]) => format!("str.contains({part}, literal=True)"),
            (DataType::Struct(_), _, []) => {
                let (position, _) = name.strip_prefix("field<")?.split_once(':')?;
                format!("struct[{position}]")
            }
            _ => return None,
        };
        Some(format!("{}.{method}", arguments[0]))
    }
}

fn negation(is_negated: bool) -> &'static str {
    if is_negated { ".not_()" } else { "" }
}

fn constant(value: &ScalarValue) -> Option<String> {
    let kind = data_type(&value.data_type())?;
    let is_python_year = |time: &chrono::NaiveDateTime| (1..=9999).contains(&time.year());
    Some(match value {
        _ if value.is_null() => format!("pl.lit(None, {kind})"),
        ScalarValue::Boolean(Some(truth)) => format!("pl.lit({})", if *truth { "True" } else { "False" }),
        ScalarValue::Utf8(Some(text)) => format!("pl.lit({})", literal(text)),
        ScalarValue::Date32(Some(days)) => {
            format!("pl.date({})", date32_to_datetime(*days).filter(is_python_year)?.format("%-Y, %-m, %-d"))
        }
        ScalarValue::TimestampMicrosecond(Some(micros), zone) => {
            let time = timestamp_us_to_datetime(*micros).filter(is_python_year)?;
            let zone = if zone.is_some() { ", time_zone=\"UTC\"" } else { "" };
            let parts = time.format("%-Y, %-m, %-d, %-H, %-M, %-S");
            format!("pl.datetime({parts}, {}{zone})", micros.rem_euclid(1_000_000))
        }
        _ if value.data_type().is_integer() => format!("pl.lit({value}, {kind})"),
        // Text keeps every digit of a decimal, and can express NaN.
        _ => {
            let text = arrow::util::display::array_value_to_string(&value.to_array().ok()?, 0).ok()?;
            format!("pl.lit({}).cast({kind})", literal(&text))
        }
    })
}

fn data_type(kind: &DataType) -> Option<String> {
    Some(match kind {
        DataType::Utf8 => "pl.String".into(),
        DataType::Date32 => "pl.Date".into(),
        DataType::Timestamp(TimeUnit::Microsecond, None) => "pl.Datetime(\"us\")".into(),
        DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => "pl.Datetime(\"us\", \"UTC\")".into(),
        DataType::Decimal128(precision, scale) => format!("pl.Decimal({precision}, {scale})"),
        DataType::Boolean | DataType::Float32 | DataType::Float64 => format!("pl.{kind}"),
        _ if kind.is_signed_integer() => format!("pl.{kind}"),
        _ => return None,
    })
}

/// Translates a `LIKE` pattern whose escape is a backslash.
fn regular_expression(pattern: &str) -> String {
    let parts = pattern.chars().batching(|letters| {
        Some(match letters.next()? {
            '%' => ".*".into(),
            '_' => ".".into(),
            '\\' => regex::escape(&letters.next()?.to_string()),
            letter => regex::escape(&letter.to_string()),
        })
    });
    format!("(?s)^{}$", parts.collect::<String>())
}
