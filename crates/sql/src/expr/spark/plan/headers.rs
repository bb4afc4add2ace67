//! The name that Spark gives a column without an alias, such as `(7 / 2)` or `count(1)`.

use deltaglass_core::model::same_name;
use itertools::Itertools;

use super::calls::is_count_of_rows;
use super::frames::resolve_window;
use super::rows::Attribute;
use super::scope::NameScope;
use crate::expr::spark::functions::library;
use crate::expr::spark::syntax::{self, Bound, CallExpr, Expr, ExprKind, SortKey, Window};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value, display};

const RANKINGS: [&str; 6] = ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile"];
/// Spark writes these names in capitals.
const UPPERCASE_NAMES: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees dense_rank e exp \
    expm1 floor hypot log log10 log1p log2 percent_rank pi power radians rank rlike sec signum sin sinh sqrt tan tanh";

/// A column keeps its name, also under a cast.
pub fn of(expression: &Expr, scope: NameScope<'_>) -> String {
    match &expression.form {
        ExprKind::Name(parts) if matches!(scope.find(parts), Ok(None)) => format!("{}()", parts[0].to_lowercase()),
        ExprKind::Name(parts) => parts[parts.len() - 1].clone(),
        ExprKind::Call(call) if call.name == "window" => call.name.clone(),
        ExprKind::Cast { value, .. } if is_column(value) => of(value, scope),
        _ => text(expression, scope),
    }
}

fn is_column(expression: &Expr) -> bool {
    match &expression.form {
        ExprKind::Cast { value, .. } => is_column(value),
        other => matches!(other, ExprKind::Name(_)),
    }
}

fn text(expression: &Expr, scope: NameScope<'_>) -> String {
    match &expression.form {
        ExprKind::Literal(value, kind) | ExprKind::TruncatedTimestamp(value, kind) => literal(value, kind),
        ExprKind::DoubleQuoted(text) => text.clone(),
        ExprKind::Name(parts) => {
            let is_parameter = scope.parameters.iter().any(|parameter| same_name(&parameter.name, &parts[0]));
            let tables = parts[..parts.len() - 1].iter().take_while(|part| scope.is_table(part)).count();
            let first = if is_parameter { "namedlambdavariable()" } else { &parts[tables] };
            [first].into_iter().chain(parts[tables + 1..].iter().map(String::as_str)).join(".")
        }
        ExprKind::Field(whole, name) => format!("{}.{name}", text(whole, scope)),
        ExprKind::Star { qualifier, except } => {
            scope.star(qualifier, except).into_iter().flatten().map(|own| own.name).join(", ")
        }
        ExprKind::Call(call) => of_call(call, scope),
        ExprKind::Cast { value, to, is_try } => {
            format!("{}({} AS {})", if *is_try { "TRY_CAST" } else { "CAST" }, text(value, scope), type_text(to))
        }
        ExprKind::Lambda { parameters, body } => {
            let named = parameters.iter().map(|name| Attribute::new(name, Term::new(Default::default(), Type::Null)));
            let visible = scope.parameters.iter().cloned().chain(named).collect_vec();
            let body = text(body, NameScope { parameters: &visible, ..scope });
            format!("lambdafunction({body}{})", ", namedlambdavariable()".repeat(parameters.len()))
        }
        ExprKind::Named(value, name) => format!("{} AS {name}", text(value, scope)),
        ExprKind::Subquery(_) => "scalarsubquery()".into(),
        ExprKind::Exists(_) => "exists()".into(),
        ExprKind::InSubquery(value, _) => format!("({} IN (listquery()))", text(value, scope)),
    }
}

fn type_text(kind: &Type) -> String {
    match kind {
        Type::Array(element) => format!("ARRAY<{}>", type_text(element)),
        Type::Map(key, value) => format!("MAP<{}, {}>", type_text(key), type_text(value)),
        Type::Struct(members) => {
            let mut fields = members.iter().map(|own| format!("{}: {}", own.name, type_text(&own.kind)));
            format!("STRUCT<{}>", fields.join(", "))
        }
        other => other.to_string().to_uppercase(),
    }
}

fn literal(value: &Value, kind: &Type) -> String {
    match (value, kind) {
        (Value::Null, _) => "NULL".into(),
        (Value::Bytes(bytes), _) => format!("X'{:02X}'", bytes.iter().format("")),
        _ if kind.is_datetime() => format!("{} '{}'", type_text(kind), display::text(value, kind)),
        _ => display::text(value, kind),
    }
}

fn of_call(call: &CallExpr, scope: NameScope<'_>) -> String {
    let mut parts = call.arguments.iter().map(|argument| text(argument, scope)).collect_vec();
    if let Some(text) = of_operator(&call.name, &parts) {
        return text;
    }
    if is_count_of_rows(call) {
        parts = vec!["1".into()];
    }
    let defaults = library().defaults(&call.name, parts.len()).into_iter().flat_map(syntax::condition);
    parts.extend(defaults.map(|default| text(&default, scope)));
    let name = if UPPERCASE_NAMES.split(' ').contains(call.name.as_str()) {
        call.name.to_uppercase()
    } else {
        call.name.clone()
    };
    let mut header = format!("{name}({}{})", if call.is_distinct { "DISTINCT " } else { "" }, parts.join(", "));
    if !call.within_group.is_empty() {
        header += &format!(" WITHIN GROUP (ORDER BY {})", keys(&call.within_group, scope));
    }
    if let Some(filter) = &call.filter {
        header += &format!(" FILTER (WHERE {})", text(filter, scope));
    }
    if let Some(Ok(window)) = call.window.as_ref().map(|window| resolve_window(window, scope.windows)) {
        header += &format!(" OVER ({})", of_window(window, &call.name, scope));
    }
    header
}

fn of_operator(name: &str, operands: &[String]) -> Option<String> {
    let chain = |link: &dyn Fn(String, String) -> String| operands.iter().cloned().reduce(link);
    Some(match (name, operands) {
        ("[]", [whole, index]) => format!("{whole}[{index}]"),
        (":", [whole, path]) => format!("{whole}:{}", path.trim_start_matches(['$', '.'])),
        ("not", [operand]) => format!("(NOT {operand})"),
        ("negative", [operand]) => format!("(- {operand})"),
        ("positive", [operand]) => format!("(+ {operand})"),
        ("~", [operand]) => format!("~{operand}"),
        ("isnull", [operand]) => format!("({operand} IS NULL)"),
        ("isnotnull", [operand]) => format!("({operand} IS NOT NULL)"),
        ("in", [value, list @ ..]) => format!("({value} IN ({}))", list.join(", ")),
        ("like", [value, pattern]) => format!("{value} LIKE {pattern}"),
        ("if", _) => format!("(IF({}))", operands.join(", ")),
        ("extract", [field, source]) => format!("extract({field} FROM {source})"),
        ("when", arms) => case(None, arms),
        ("case", [operand, arms @ ..]) => case(Some(operand), arms),
        ("||", _) => chain(&|left, right| format!("concat({left}, {right})"))?,
        ("and" | "or", _) => chain(&|left, right| format!("({left} {} {right})", name.to_uppercase()))?,
        _ if name == "div" || !name.starts_with(char::is_alphabetic) => {
            chain(&|left, right| format!("({left} {name} {right})"))?
        }
        _ => return None,
    })
}

fn case(operand: Option<&String>, arms: &[String]) -> String {
    let mut text = String::from("CASE");
    for arm in arms.chunks(2) {
        text += &match (arm, operand) {
            ([when, then], Some(operand)) => format!(" WHEN ({operand} = {when}) THEN {then}"),
            ([when, then], None) => format!(" WHEN {when} THEN {then}"),
            _ => format!(" ELSE {}", arm[0]),
        };
    }
    text + " END"
}

fn keys(keys: &[SortKey], scope: NameScope<'_>) -> String {
    let key = |key: &SortKey| {
        let direction = if key.is_ascending { "ASC" } else { "DESC" };
        format!("{} {direction} NULLS {}", text(&key.value, scope), if key.nulls_first { "FIRST" } else { "LAST" })
    };
    keys.iter().map(key).join(", ")
}

fn of_window(window: &Window, function: &str, scope: NameScope<'_>) -> String {
    let mut parts = Vec::new();
    if !window.partition.is_empty() {
        parts.push(format!("PARTITION BY {}", window.partition.iter().map(|key| text(key, scope)).join(", ")));
    }
    if !window.order.is_empty() {
        parts.push(format!("ORDER BY {}", keys(&window.order, scope)));
    }
    let offset = |offset: &Option<Expr>| offset.as_ref().map_or("UNBOUNDED".into(), |offset| text(offset, scope));
    let bound = |bound: &Bound| match bound {
        Bound::Preceding(rows) => format!("{} PRECEDING", offset(rows)),
        Bound::CurrentRow => "CURRENT ROW".into(),
        Bound::Following(rows) => format!("{} FOLLOWING", offset(rows)),
    };
    parts.extend(match &window.frame {
        Some(frame) => {
            let units = if frame.is_range { "RANGE" } else { "ROWS" };
            Some(format!("{units} BETWEEN {} AND {}", bound(&frame.start), bound(&frame.end)))
        }
        None if matches!(function, "lag" | "lead") => None,
        None if window.order.is_empty() => Some("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into()),
        None if RANKINGS.contains(&function) => Some("ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into()),
        None => Some("RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into()),
    });
    parts.join(" ")
}
