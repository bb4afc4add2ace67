//! Comparisons, logic, and the functions that choose among their arguments.

use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use deltaglass_core::{Error, ErrorKind, Result, bail};
use itertools::Itertools;

use super::{Library, call, text};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::{Term, is_subquery, unified};
use crate::expr::spark::values::coercion::require_ordered;
use crate::expr::spark::values::{Type, Value, decimals};

pub fn add(library: &mut Library) {
    for (signature, operator) in [
        ("=(any, any)", Operator::Eq),
        ("<(any, any)", Operator::Lt),
        ("<=(any, any)", Operator::LtEq),
        (">(any, any)", Operator::Gt),
        (">=(any, any)", Operator::GtEq),
        ("<=>|equal_null(any, any)", Operator::IsNotDistinctFrom),
    ] {
        library.build(signature, move |mut call| {
            for (at, other) in [(0, 1), (1, 0)] {
                if let (Type::Decimal(..), Some((precision, scale))) = (call.kind(other), call.args[at].decimal_shape())
                {
                    call.cast(at, &decimals::bounded(precision, scale))?;
                }
            }
            let mut operands = comparable(call.args)?;
            let right = operands.remove(1);
            Ok(Term::condition(binary_expr(operands.remove(0).expr, operator, right.expr)))
        });
    }
    library.build("and(boolean, boolean...)", |call| connect(Operator::And, call.args, |_| false));
    library.build("or(boolean, boolean...)", |call| connect(Operator::Or, call.args, |_| false));
    library.build("not(boolean)", |mut call| Ok(Term::condition(!call.args.remove(0).expr)));
    library.build("isnull(any)", |mut call| Ok(Term::condition(call.args.remove(0).expr.is_null())));
    library.build("isnotnull(any)", |mut call| Ok(Term::condition(call.args.remove(0).expr.is_not_null())));
    library.build("between(any, any, any)", |Call { args, .. }| {
        let low = call(">=", vec![args[0].copy()?, args[1].clone()])?;
        let high = call("<=", vec![args[0].clone(), args[2].clone()])?;
        Ok(Term::condition(low.expr.and(high.expr)))
    });
    library.build("in(any, any, any...)", |call| membership(call.args));
    add_choices(library);
    library.build("typeof(any)", |call| Term::literal(call.kind(0).to_string(), Type::String));
    library.define_with_nulls("raise_error(string) void", |row| raised(&row[0]));
    library.define_with_nulls(
        "assert_true(boolean, string = 'the condition of assert_true is not true') void",
        |row| {
            if row[0].is_true() { Ok(Value::Null) } else { raised(&row[1]) }
        },
    );
}

fn add_choices(library: &mut Library) {
    library.build("when(any, any, any...)", |call| choose(call.args));
    library.build("if(any, any, any)", |call| choose(call.args));
    library.build("case(any, any, any, any...)", |Call { mut args, .. }| {
        let operand = args.remove(0);
        choose_by("=", &operand, args)
    });
    library.build("coalesce(any, any...)", |call| coalesce(call.args));
    library.build("nvl|ifnull(any, any)", |call| coalesce(call.args));
    library.build("zeroifnull(any)", |mut call| coalesce(vec![call.args.remove(0), Term::literal(0_i64, Type::Int)?]));
    library.build("nvl2(any, any, any)", |Call { mut args, .. }| {
        args[0] = call("isnotnull", vec![args[0].clone()])?;
        choose(args)
    });
    library.build("nullif(any, any)", null_if);
    library.build("nullifzero(any, any = 0)", null_if);
    library.build("greatest|least(any, any, any...)", |mut call| {
        refuse_mixed_strings(&call.args, &call.name)?;
        call.args = unified(call.args)?;
        let kind = call.kind(0);
        require_ordered(&kind)?;
        let is_least = call.name == "least";
        Ok(call.rows_with_nulls(kind, move |row| extreme(row, is_least)))
    });
}

/// `greatest`, `least` and `VALUES` do not coerce a string to the type of the values beside it.
pub fn refuse_mixed_strings(values: &[Term], place: &str) -> Result<()> {
    let typed = values.iter().filter(|value| value.kind != Type::Null);
    if !typed.map(|value| value.kind == Type::String).all_equal() {
        bail!(Invalid, "{place} cannot mix strings with other types.", hint = "Cast the strings.");
    }
    Ok(())
}

/// Finds the least or greatest value that is not null. Among equals, the first wins.
pub fn extreme(values: &[Value], is_least: bool) -> Value {
    let present = values.iter().filter(|value| !value.is_null());
    if is_least { present.min() } else { present.rev().max() }.cloned().into()
}

fn raised(message: &Value) -> Result<Value> {
    Err(Error::new(ErrorKind::Invalid, format!("the query raised an error: {}", message.text())))
}

/// Casts the operands of a comparison to one type. Beside a `char` column, constants and other such columns are padded.
pub fn comparable(mut operands: Vec<Term>) -> Result<Vec<Term>> {
    if operands.iter().any(|operand| operand.char_length.is_some()) {
        let length = |operand: &Term| match operand.constant() {
            Ok(Some(text)) if matches!(operand.kind, Type::String | Type::Null) => Some(text.text().chars().count()),
            _ => operand.char_length,
        };
        if let Some(lengths) = operands.iter().map(length).collect::<Option<Vec<usize>>>() {
            let longest = lengths.into_iter().max().unwrap_or(0);
            operands = operands.into_iter().map(|operand| text::padded(operand, longest)).try_collect()?;
        }
    }
    let operands: Vec<Term> = unified(operands)?.into_iter().map(Term::into_key).try_collect()?;
    if operands[0].kind == Type::Null {
        return operands.into_iter().map(|operand| operand.cast(&Type::Int)).collect();
    }
    Ok(operands)
}

fn membership(operands: Vec<Term>) -> Result<Term> {
    let mut list = comparable(operands)?;
    let value = list.remove(0);
    if value.kind.is_nested() {
        return call("or", list.into_iter().map(|item| call("=", vec![value.copy()?, item])).try_collect()?);
    }
    Ok(Term::condition(value.expr.in_list(list.into_iter().map(|item| item.expr).collect(), false)))
}

/// Builds `AND` or `OR`. Spark short-circuits, and DataFusion does not. So an operand that may fail is evaluated only
/// for the rows that the earlier ones leave undecided, unless `stays_bare` exempts it.
pub fn connect(operator: Operator, operands: Vec<Term>, stays_bare: fn(&Expr) -> bool) -> Result<Term> {
    let decisive = operator == Operator::Or;
    let joined = |parts: Vec<Expr>| parts.into_iter().reduce(|left, right| binary_expr(left, operator, right));
    let mut eager = Vec::new();
    let mut lazy = Vec::new();
    // The guards are the earlier operands that are safe to evaluate twice.
    let mut guards = Vec::new();
    for operand in operands {
        let can_repeat =
            !operand.expr.is_volatile() && !operand.contains(is_subquery) && !operand.expr.contains_outer();
        if can_repeat && !guards.is_empty() && operand.may_fail() && !stays_bare(&operand.expr) {
            lazy.push(operand.expr);
            continue;
        }
        guards.extend(can_repeat.then(|| operand.expr.clone()));
        eager.push(operand.expr);
    }
    if let Some((_, earlier)) = lazy.split_last() {
        let tests = joined(guards).into_iter().chain(earlier.iter().cloned());
        let arms = tests.map(|test| (Box::new(test), Box::new(lit(decisive)))).collect();
        eager.push(Expr::Case(Case::new(Some(Box::new(lit(decisive))), arms, joined(lazy).map(Box::new))));
    }
    Ok(Term::condition(joined(eager).unwrap_or(lit(!decisive))))
}

/// Builds a `CASE` from alternating conditions and results, and an optional last result for `ELSE`.
pub fn choose(arguments: Vec<Term>) -> Result<Term> {
    let mut conditions = Vec::new();
    let mut results = Vec::new();
    let count = arguments.len();
    for (at, argument) in arguments.into_iter().enumerate() {
        if at % 2 == 0 && at + 1 < count {
            conditions.push(Box::new(argument.into_condition()?.expr));
        } else {
            results.push(argument);
        }
    }
    let results = unified(results)?;
    let kind = results[0].kind.clone();
    // The simplifier rewrites a plain CASE of booleans with AND and OR, which would evaluate every branch.
    let operand = (kind == Type::Boolean).then(|| Box::new(lit(true)));
    let mut results = results.into_iter().map(|result| Box::new(result.expr));
    let arms = conditions.into_iter().zip(results.by_ref()).collect();
    Ok(Term::new(Expr::Case(Case::new(operand, arms, results.next())), kind))
}

/// Builds a `CASE operand WHEN …`. `arms` alternates between values to compare with and results.
pub fn choose_by(comparison: &str, operand: &Term, mut arms: Vec<Term>) -> Result<Term> {
    for arm in arms.chunks_exact_mut(2) {
        arm[0] = call(comparison, vec![operand.copy()?, arm[0].clone()])?;
    }
    choose(arms)
}

pub fn coalesce(values: Vec<Term>) -> Result<Term> {
    let mut values = unified(values)?;
    if values.len() == 1 {
        return Ok(values.remove(0));
    }
    let last = values.pop();
    let mut arguments = Vec::new();
    for value in values {
        arguments.extend([Term::condition(value.copy()?.expr.is_not_null()), value]);
    }
    arguments.extend(last);
    choose(arguments)
}

fn null_if(Call { args, .. }: Call) -> Result<Term> {
    let value = args[0].copy()?;
    choose(vec![call("=", args)?, Term::null(value.kind.clone())?, value])
}
