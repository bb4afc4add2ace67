//! Generates random conditions, each as SQL and as a function of a row.

use std::cmp::Ordering;
use std::rc::Rc;

use fastrand::Rng;
use itertools::Itertools;

use super::values::{Column, DAY, Digits, Family, Value, exact};

type RowFn = dyn Fn(&[Value]) -> Value;

#[derive(Clone)]
pub struct Term {
    pub sql: String,
    pub value: Rc<RowFn>,
    is_float: bool,
    /// Only an integer or a decimal has digits.
    digits: Option<Digits>,
}

fn term(sql: String, value: impl Fn(&[Value]) -> Value + 'static) -> Term {
    Term { sql, value: Rc::new(value), is_float: false, digits: None }
}

fn test(sql: String, outcome: impl Fn(&[Value]) -> Option<bool> + 'static) -> Term {
    term(sql, move |row| outcome(row).map_or(Value::Null, Value::Bool))
}

impl Term {
    fn truth(&self, row: &[Value]) -> Option<bool> {
        if let Value::Bool(truth) = (self.value)(row) { Some(truth) } else { None }
    }

    fn compare(&self, other: &Self, row: &[Value]) -> Option<Ordering> {
        let pair = unified(vec![self.clone(), other.clone()]);
        (pair[0].value)(row).compare(&(pair[1].value)(row))
    }

    fn map(self, sql: String, is_float: bool, map: impl Fn(Value) -> Value + 'static) -> Self {
        Self { is_float, ..term(sql, move |row| map((self.value)(row))) }
    }
}

/// Evaluates SQL's three-valued `OR`.
fn any(outcomes: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let outcomes = outcomes.into_iter().collect_vec();
    if outcomes.contains(&Some(true)) { Some(true) } else { outcomes.into_iter().try_fold(false, |_, outcome| outcome) }
}

fn all(outcomes: [Option<bool>; 2]) -> Option<bool> {
    Some(!any(outcomes.map(|outcome| Some(!outcome?)))?)
}

/// Coerces terms to one type: double if any is a float, and otherwise a decimal that Spark may have to round.
fn unified(terms: Vec<Term>) -> Vec<Term> {
    let is_float = terms.iter().any(|term| term.is_float);
    let digits = terms.iter().filter_map(|term| term.digits).reduce(Digits::wider).filter(|_| !is_float);
    let convert = move |value: Value| match digits {
        Some(digits) => value.rounded(digits.scale),
        None => value.as_double(),
    };
    terms.into_iter().map(|term| Term { digits, ..term.clone().map(term.sql, is_float, convert) }).collect()
}

/// Drops the fraction, and returns null beyond the type's range.
fn try_integer(value: Value, bits: u32) -> Value {
    let whole = match value {
        Value::Exact(number) => (number / exact("1")).to_i128(),
        Value::Float(number) if number.is_finite() => Some(number as i128),
        _ => None,
    };
    let fitting = whole.filter(|whole| (-(1 << (bits - 1))..1 << (bits - 1)).contains(whole));
    fitting.map_or(Value::Null, |whole| Value::Exact(exact(&whole.to_string())))
}

pub struct Generator<'a> {
    pub columns: &'a [Column],
    pub random: Rng,
}

impl Generator<'_> {
    pub fn condition(&mut self, depth: usize) -> Term {
        if depth == 0 {
            let at = self.random.usize(..self.columns.len());
            return self.predicate(at);
        }
        // Two tests of one column are what an optimizer likes to merge.
        let at = self.random.usize(..self.columns.len());
        let is_one_column = depth == 1 && self.random.bool();
        let [a, b] = [(); 2].map(|()| if is_one_column { self.predicate(at) } else { self.condition(depth - 1) });
        let left = a.sql.clone();
        let right = b.sql.clone();
        match self.random.u8(..8) {
            0 | 1 => test(format!("({left} AND {right})"), move |row| all([a.truth(row), b.truth(row)])),
            2 | 3 => test(format!("({left} OR {right})"), move |row| any([a.truth(row), b.truth(row)])),
            4 => test(format!("(NOT ({left} AND {right}))"), move |row| Some(!all([a.truth(row), b.truth(row)])?)),
            5 => test(format!("(NOT ({left} OR {right}))"), move |row| Some(!any([a.truth(row), b.truth(row)])?)),
            6 => test(format!("(({left} AND {right}) IS NULL)"), move |row| {
                Some(all([a.truth(row), b.truth(row)]).is_none())
            }),
            _ => test(format!("(CASE WHEN {left} THEN {right} ELSE false END)"), move |row| {
                if a.truth(row) == Some(true) { b.truth(row) } else { Some(false) }
            }),
        }
    }

    fn predicate(&mut self, at: usize) -> Term {
        let family = self.columns[at].family;
        let left = self.subject(at);
        let sql = left.sql.clone();
        let is_negated = self.random.bool();
        let not = if is_negated { "NOT " } else { "" };
        match self.random.u8(..12) {
            0 => {
                test(format!("({sql} IS {not}NULL)"), move |row| Some(((left.value)(row) == Value::Null) != is_negated))
            }
            1..=3 => {
                let mut terms = vec![left];
                terms.extend((0..self.random.usize(1..7)).map(|_| self.other(at)));
                let terms = unified(terms);
                let list = terms[1..].iter().map(|item| &item.sql).join(", ");
                test(format!("({sql} {not}IN ({list}))"), move |row| {
                    Some(
                        any(terms[1..].iter().map(|item| terms[0].compare(item, row).map(Ordering::is_eq)))?
                            != is_negated,
                    )
                })
            }
            4 => {
                let [low, high] = [(); 2].map(|()| self.other(at));
                test(format!("({sql} {not}BETWEEN {} AND {})", low.sql, high.sql), move |row| {
                    let ends =
                        [left.compare(&low, row).map(Ordering::is_ge), left.compare(&high, row).map(Ordering::is_le)];
                    Some(all(ends)? != is_negated)
                })
            }
            5 => {
                let right = self.other(at);
                test(format!("({sql} IS {not}DISTINCT FROM {})", right.sql), move |row| {
                    let are_null = (left.value)(row) == Value::Null && (right.value)(row) == Value::Null;
                    Some((are_null || left.compare(&right, row) == Some(Ordering::Equal)) == is_negated)
                })
            }
            6 | 7 if family == Family::Text => {
                let prefix = self.random.choice(["", "a", "long-", "é", "\u{10ffff}"]).unwrap();
                test(format!("({sql} {not}LIKE '{prefix}%')"), move |row| match (left.value)(row) {
                    Value::Bytes(text) => Some(text.starts_with(prefix.as_bytes()) != is_negated),
                    _ => None,
                })
            }
            _ => self.comparison(left, at),
        }
    }

    fn comparison(&mut self, mut left: Term, at: usize) -> Term {
        let mut right = self.other(at);
        if self.random.u8(..4) == 0 {
            std::mem::swap(&mut left, &mut right);
        }
        let operator = self.random.choice(["=", "<>", "<", "<=", ">", ">="]).unwrap();
        test(format!("({} {operator} {})", left.sql, right.sql), move |row| {
            let sign = match left.compare(&right, row)? {
                Ordering::Less => '<',
                Ordering::Equal => '=',
                Ordering::Greater => '>',
            };
            Some(operator.contains(sign))
        })
    }

    fn column(&self, at: usize) -> Term {
        let column = &self.columns[at];
        Term {
            is_float: matches!(column.kind, "float" | "double"),
            digits: Digits::of_type(column.kind),
            ..term(column.name.into(), move |row| row[at].clone())
        }
    }

    /// Picks a predicate's left side, which is the column or an expression of it.
    fn subject(&mut self, at: usize) -> Term {
        let column = self.column(at);
        let sql = column.sql.clone();
        let of_float =
            |map: fn(f64) -> f64| move |value| if let Value::Float(x) = value { Value::Float(map(x)) } else { value };
        match (self.columns[at].family, self.random.u8(..14)) {
            (Family::Number, 0) => column.map(format!("CAST({sql} AS DOUBLE)"), true, |value| value.as_double()),
            (Family::Number, 1 | 2) => {
                let (name, bits) = self.random.choice([("byte", 8), ("integer", 32), ("long", 64)]).unwrap();
                let cast =
                    column.map(format!("TRY_CAST({sql} AS {name})"), false, move |value| try_integer(value, bits));
                Term { digits: Digits::of_type(name), ..cast }
            }
            (Family::Number, 3) if column.is_float => column.map(format!("(-{sql})"), true, of_float(|x| -x)),
            (Family::Number, 4) if column.is_float => column.map(format!("({sql} * 1.1)"), true, of_float(|x| x * 1.1)),
            (Family::Time, 0 | 1) if self.columns[at].kind != "date" => {
                // The first day has no midnight that a timestamp could hold.
                let sql = format!("CAST(CASE WHEN {sql} > '0001-01-01' THEN {sql} END AS DATE)");
                column.map(sql, false, |value| match value {
                    Value::Count(micros) if micros > -719_162 * DAY => Value::Count(micros.div_euclid(DAY) * DAY),
                    _ => Value::Null,
                })
            }
            (_, 5) => {
                let terms = unified(vec![column, self.other(at)]);
                let sql = format!("coalesce({sql}, {})", terms[1].sql);
                let Term { is_float, digits, .. } = terms[0];
                let first =
                    move |row: &[Value]| terms.iter().map(|term| (term.value)(row)).find(|value| *value != Value::Null);
                Term { is_float, digits, ..term(sql, move |row| first(row).unwrap_or(Value::Null)) }
            }
            _ => column,
        }
    }

    /// Picks what a column is compared with: mostly one of its own values, or else something of its type family.
    fn other(&mut self, mut at: usize) -> Term {
        if self.random.u8(..3) == 0 {
            let family = self.columns.iter().positions(|column| column.family == self.columns[at].family);
            at = self.random.choice(family.collect_vec()).unwrap();
        }
        let column = self.column(at);
        match (self.random.u8(..16), self.random.choice(&self.columns[at].samples)) {
            (0, _) | (_, None) => term("NULL".into(), |_| Value::Null),
            (1 | 2, _) => column,
            (_, Some(sample)) => {
                let value = sample.value.clone();
                let digits = column.digits.map(|_| Digits::of_literal(&sample.sql));
                Term { is_float: column.is_float, digits, ..term(sample.sql.clone(), move |_| value.clone()) }
            }
        }
    }
}
