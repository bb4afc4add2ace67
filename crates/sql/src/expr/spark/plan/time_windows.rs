//! `window(time, '1 hour')`, which gives a row once for each span of time that holds it.

use deltaglass_core::model::civil::DAY_MICROS;
use deltaglass_core::{Result, bail, error};

use super::Planner;
use super::rows::{Attribute, Rows, Visibility};
use super::scope::NameScope;
use crate::expr::spark::functions::generators::Generated;
use crate::expr::spark::kernel::{Call, check_bytes};
use crate::expr::spark::syntax::{CallExpr, ExprKind, Grouping, Select};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Member, Type, Value, intervals, overflow};

/// The table's name of the column that holds the span. No alias can be written so.
const QUALIFIER: &str = "\0window";

impl Planner<'_> {
    /// Adds the column `window` to the rows, if the query selects such a call or groups by one.
    pub fn with_time_window(&mut self, mut rows: Rows, select: &Select) -> Result<Rows> {
        let keys = match &select.grouping {
            Some(Grouping::Keys(keys) | Grouping::Sets { keys, .. }) => &keys[..],
            _ => &[],
        };
        let mut calls =
            keys.iter().chain(select.items.iter().map(|item| &item.value)).filter_map(|own| match &own.form {
                ExprKind::Call(call) if call.name == "window" => Some((call, own.position)),
                _ => None,
            });
        let Some((call, position)) = calls.next() else { return Ok(rows) };
        if calls.any(|(other, _)| other != call) {
            return Err(error!(Unsupported, "as in Spark, a query takes only one window of time.").at(position));
        }
        let arguments = self.arguments(call, NameScope::of(&rows, None))?;
        let array = spans(Call::new("window", arguments)).map_err(|error| error.at(position))?;
        let (generator, outputs) = self.unnesting(Generated { array, has_fields: false, is_outer: false }, &[])?;
        // The spans of an inner query's window can still be read through their table's name.
        for earlier in rows.attributes.iter_mut().filter(|own| own.name == "window") {
            earlier.visibility = Visibility::QualifiedOnly;
        }
        rows.attributes.extend(outputs.into_iter().map(|span| Attribute {
            name: "window".into(),
            qualifier: vec![QUALIFIER.into()],
            visibility: Visibility::ByName,
            ..span
        }));
        Ok(Rows::new(generator.apply(rows.plan)?, rows.attributes))
    }
}

pub fn column_for(call: &CallExpr, scope: NameScope<'_>) -> Result<Term> {
    match scope.rows.attributes.iter().find(|own| own.qualifier == [QUALIFIER]) {
        Some(span) => Ok(span.term.clone()),
        None => bail!(Invalid, "{}(…) stands alone, in GROUP BY or in the select list.", call.name),
    }
}

fn spans(mut call: Call) -> Result<Term> {
    if !(2..=4).contains(&call.args.len()) {
        bail!(Invalid, "write window(time, '1 hour'), perhaps with a slide and a start after it.");
    }
    let lengths: Vec<i64> = (1..call.args.len()).map(|at| length(&call, at)).collect::<Result<_>>()?;
    let width = lengths[0];
    let slide = lengths.get(1).copied().unwrap_or(width);
    let offset = lengths.get(2).copied().unwrap_or(0);
    if slide <= 0 || slide > width || offset.unsigned_abs() >= slide.unsigned_abs() {
        bail!(Invalid, "a window's slide must be above 0, at most its length, and longer than its start.");
    }
    check_bytes(((width / slide) as usize).saturating_mul(8 * size_of::<Value>()))?;
    if !call.kind(0).is_timestamp() {
        call.cast(0, &Type::Timestamp)?;
    }
    let time = call.kind(0);
    let span = Type::Struct(vec![Member::new("start", time.clone()), Member::new("end", time)]);
    Ok(call.rows(Type::array(span), move |row| -> Result<Value> {
        let time = i128::from(row[0].int());
        let mut start = time - (time - i128::from(offset)).rem_euclid(slide.into());
        let mut spans = Vec::new();
        while start + i128::from(width) > time {
            let ends = [start, start + i128::from(width)].map(i64::try_from);
            let [Ok(first), Ok(last)] = ends else { return Err(overflow(&Type::Timestamp)) };
            spans.push(Value::from_iter([first, last]));
            start -= i128::from(slide);
        }
        Ok(spans.into())
    }))
}

/// A day always has 24 hours here.
fn length(call: &Call, at: usize) -> Result<i64> {
    let [months, days, micros] = intervals::calendar_parts(&intervals::parse_calendar(call.constant(at)?.text())?);
    match days.checked_mul(DAY_MICROS).and_then(|days| days.checked_add(micros)) {
        Some(length) if months == 0 => Ok(length),
        _ => bail!(Invalid, "a window cannot be measured in months.", hint = "Group by date_trunc('month', …)."),
    }
}
