//! Windows and their frames, and the nodes of a plan that compute them.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr::{Sort, WindowFunctionParams};
use datafusion::logical_expr::{self, Expr, LogicalPlan, WindowFrame, WindowFrameBound, WindowFrameUnits, ident};
use deltaglass_core::model::civil::DAY_MICROS;
use deltaglass_core::model::schema::unknown_name;
use deltaglass_core::model::{Zone, same_name};
use deltaglass_core::{Result, bail};

use super::Planner;
use super::calls::sort_key;
use super::expressions::{is_window, refuse_windows};
use super::rows::with_columns;
use super::scope::NameScope;
use crate::expr::spark::functions::windows::Window;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::session;
use crate::expr::spark::syntax::{self, Bound, Frame};
use crate::expr::spark::term::{Term, is_subquery};
use crate::expr::spark::values::{Type, Unit, Value, overflow};

impl Planner<'_> {
    pub fn window(&mut self, window: &syntax::Window, scope: NameScope<'_>) -> Result<Window> {
        let window = resolve_window(window, scope.windows)?;
        let mut partition = Vec::new();
        for key in &window.partition {
            partition.push(self.window_key(key, scope)?.expr);
        }
        let mut keys = Vec::new();
        for key in &window.order {
            keys.push(self.window_key(&key.value, scope)?);
        }
        let mut frame = match &window.frame {
            Some(frame) => self.frame(frame, &mut keys, window.order.iter().all(|key| key.is_ascending))?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        // DataFusion has no ranges of other types. Without a distance, a range is the same as a frame of groups.
        let has_range = |key: &Term| key.kind.is_numeric() || key.kind.is_datetime() || key.kind == Type::String;
        if frame.units == WindowFrameUnits::Range && !keys.iter().all(has_range) {
            frame.units = WindowFrameUnits::Groups;
        }
        let order = keys.into_iter().zip(&window.order).map(|(value, key)| sort_key(value, key));
        Ok(Window { partition, order: order.collect::<Result<_>>()?, frame })
    }

    fn window_key(&mut self, key: &syntax::Expr, scope: NameScope<'_>) -> Result<Term> {
        let key = self.term(key, scope)?.into_key()?;
        refuse_windows(&key, "a window")?;
        if key.kind == Type::Null { key.cast(&Type::Int) } else { Ok(key) }
    }

    /// A range around a time is counted in its days or microseconds, so such a key becomes a number.
    fn frame(&mut self, frame: &Frame, keys: &mut [Term], is_ascending: bool) -> Result<WindowFrame> {
        if matches!(frame.start, Bound::Following(None)) || matches!(frame.end, Bound::Preceding(None)) {
            bail!(Invalid, "this frame ends before it starts.");
        }
        let start = self.bound(&frame.start, frame.is_range, keys)?;
        let end = self.bound(&frame.end, frame.is_range, keys)?;
        if !frame.is_range || (start.is_unbounded() && end.is_unbounded()) {
            return Ok(WindowFrame::new_bounds(WindowFrameUnits::Rows, start, end));
        }
        let has_distance =
            [&start, &end].iter().any(|bound| !bound.is_unbounded() && **bound != WindowFrameBound::CurrentRow);
        match keys {
            [] => bail!(Invalid, "a RANGE frame needs an ORDER BY."),
            [key] if has_distance && (key.kind.is_datetime() || key.kind.is_integral()) => {
                *key = as_count(key.clone(), [&start, &end].map(|bound| key_offset(bound, is_ascending)));
            }
            _ => {}
        }
        Ok(WindowFrame::new_bounds(WindowFrameUnits::Range, start, end))
    }

    fn bound(&mut self, bound: &Bound, is_range: bool, keys: &[Term]) -> Result<WindowFrameBound> {
        let (Bound::Preceding(offset) | Bound::Following(offset)) = bound else {
            return Ok(WindowFrameBound::CurrentRow);
        };
        let offset = match offset {
            None => ScalarValue::UInt64(None),
            Some(offset) if is_range => self.distance(offset, keys)?,
            Some(offset) => ScalarValue::UInt64(Some(self.count(offset)? as u64)),
        };
        Ok(if matches!(bound, Bound::Preceding(_)) {
            WindowFrameBound::Preceding(offset)
        } else {
            WindowFrameBound::Following(offset)
        })
    }

    fn distance(&mut self, offset: &syntax::Expr, keys: &[Term]) -> Result<ScalarValue> {
        let [key] = keys else {
            bail!(Invalid, "a RANGE frame with a distance needs exactly one key in its ORDER BY.")
        };
        let mut offset = self.constant_term(offset)?;
        if offset.kind == Type::String && key.kind.is_numeric() {
            offset = offset.cast(&key.kind)?;
        }
        let value = offset.required_constant("a frame's distance")?;
        if value.is_null() || value.digits() < 0 || !(0.0..=f64::MAX).contains(&value.float()) {
            bail!(Unsupported, "a frame's distance must be a finite number from 0 up.");
        }
        let is_counted = key.kind.is_integral() || key.kind == Type::Date;
        let distance = match (&key.kind, offset.kind) {
            (Type::Date, Type::Interval(_, Unit::Day)) => Term::literal(value.int() / DAY_MICROS, Type::Long)?,
            (kind, Type::Interval(_, last)) if kind.is_timestamp() && last >= Unit::Day => {
                if value.int() >= DAY_MICROS && matches!(session::zone_of(kind), Zone::Region(_)) {
                    bail!(
                        Unsupported,
                        "a RANGE of days around a timestamp is not supported where days differ in length.",
                        hint = "Sort by its date, or cast it to TIMESTAMP_NTZ."
                    );
                }
                Term::literal(value, Type::Long)?
            }
            (_, own) if own.is_numeric() && is_counted => Term::literal(value, own)?.cast(&Type::Long)?,
            (kind, own) if own.is_numeric() && kind.is_numeric() => Term::literal(value, own)?.cast(kind)?,
            (kind, own) => {
                bail!(Unsupported, "a RANGE of {own} around {kind} is not supported.", hint = "Give it in days.")
            }
        };
        match distance.expr {
            Expr::Literal(distance, _) => Ok(distance),
            _ => bail!(Invalid, "a frame's distance does not fit the type {}.", key.kind),
        }
    }

    /// Adds a column for each window function in `uses`, and puts the column in its place. A window without an
    /// order of its own takes the rows in `row_order`, which is that of a sorted subquery.
    pub fn add_windows(
        &mut self,
        mut plan: LogicalPlan,
        uses: Vec<&mut Expr>,
        row_order: &[Sort],
    ) -> Result<LogicalPlan> {
        let mut calls = Vec::new();
        for expression in uses {
            let replaced = std::mem::take(expression).transform_up(|part| match is_window(&part) {
                true => Ok(Transformed::yes(self.column_for(part, "window", &mut calls))),
                false => Ok(Transformed::no(part)),
            });
            *expression = replaced?.data;
        }
        let mut columns = self.hoisted_subqueries(&mut calls)?;
        for (call, _) in &mut calls {
            let Expr::WindowFunction(call) = call else { continue };
            let WindowFunctionParams { partition_by, order_by, .. } = &mut call.params;
            if order_by.is_empty() {
                *order_by = row_order.to_vec();
            }
            // A random key is drawn once, and not again for the sort and for the window.
            let keys = partition_by.iter_mut().chain(order_by.iter_mut().map(|key| &mut key.expr));
            for key in keys.filter(|key| key.is_volatile()) {
                let name = self.fresh_name("drawn");
                columns.push(std::mem::replace(key, ident(&name)).alias(name));
            }
        }
        plan = with_columns(plan, columns)?;
        let keys = |call: &Expr| match call {
            Expr::WindowFunction(call) => (call.params.partition_by.clone(), call.params.order_by.clone()),
            _ => Default::default(),
        };
        while let Some((first, _)) = calls.first() {
            let shared = keys(first);
            let step = calls.extract_if(.., |(call, _)| keys(call) == shared).map(|(call, name)| call.alias(name));
            plan = LogicalPlan::Window(logical_expr::Window::try_new(step.collect(), plan.into())?);
        }
        Ok(plan)
    }

    /// Replaces each subquery inside these calls by a column, and returns those columns.
    pub fn hoisted_subqueries(&mut self, calls: &mut [(Expr, String)]) -> Result<Vec<Expr>> {
        let mut subqueries = Vec::new();
        for (call, _) in calls {
            let hoisted = std::mem::take(call).transform_down(|part| match is_subquery(&part) {
                true => Ok(Transformed::yes(self.column_for(part, "subquery", &mut subqueries))),
                false => Ok(Transformed::no(part)),
            });
            *call = hoisted?.data;
        }
        Ok(subqueries.into_iter().map(|(subquery, name)| subquery.alias(name)).collect())
    }

    /// The column that will hold a call's result. `calls` has each call once, with its column's name.
    pub fn column_for(&mut self, call: Expr, stem: &str, calls: &mut Vec<(Expr, String)>) -> Expr {
        if let Some((_, name)) = calls.iter().find(|(known, _)| *known == call) {
            return ident(name);
        }
        let name = self.fresh_name(stem);
        calls.push((call, name.clone()));
        ident(name)
    }
}

/// The offset that a bound adds to the current row's key.
fn key_offset(bound: &WindowFrameBound, is_ascending: bool) -> i64 {
    let ahead = match bound {
        WindowFrameBound::Preceding(ScalarValue::Int64(Some(distance))) => -distance,
        WindowFrameBound::Following(ScalarValue::Int64(Some(distance))) => *distance,
        _ => 0,
    };
    if is_ascending { ahead } else { -ahead }
}

/// As in Spark, the ends of each row's range must fit the key's type.
fn as_count(key: Term, offsets: [i64; 2]) -> Term {
    let kind = key.kind.clone();
    Call::new(&format!("as_count{offsets:?}"), vec![key]).rows(Type::Long, move |row| -> Result<i64> {
        for key_offset in offsets {
            Value::Int(row[0].int().checked_add(key_offset).ok_or_else(|| overflow(&kind))?).fitted(&kind)?;
        }
        Ok(row[0].int())
    })
}

/// Follows a window's name, if it has one, to its definition.
pub fn resolve_window<'a>(
    mut window: &'a syntax::Window,
    windows: &'a [(String, syntax::Window)],
) -> Result<&'a syntax::Window> {
    for _ in 0..=windows.len() {
        let Some(name) = &window.name else { return Ok(window) };
        let found = windows.iter().find(|(known, _)| same_name(known, name));
        window = &found.ok_or_else(|| unknown_name("window", name, windows.iter().map(|(known, _)| known.as_str())))?.1;
    }
    bail!(Invalid, "a window is defined by itself.")
}
