//! A trace as lines to draw, and its largest jumps.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use deltaglass_core::model::Quantity;
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::{Result, words};
use deltaglass_table::{CommitIndex, Table};
use hashbrown::HashMap;
use itertools::Itertools;

use super::{Trace, TraceQuery};
use crate::analysis::commit_summary;
use crate::sql::profile::finite_numbers;

const LINES: usize = 8;
const JUMPS: usize = 5;
/// Two sums of the same floats in another order differ by less than this share.
const FLOAT_NOISE: f64 = 1e-11;

/// A group's value, or `None` for null and for a trace with no groups.
type Group = Option<String>;

/// The measure of one group at one version.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Value {
    text: Option<String>,
    quantity: Option<Quantity>,
    /// The position on the chart's vertical axis. Times and booleans have one too.
    pub height: Option<f64>,
}

impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.quantity {
            Some(quantity) => quantity.fmt(out),
            None => out.write_str(self.text.as_deref().unwrap_or("none")),
        }
    }
}

pub struct Line {
    group: Group,
    /// The label is empty in a trace with no groups.
    pub label: String,
    /// There is one value for each of the curve's commits.
    pub values: Vec<Value>,
    /// The least and the greatest height.
    pub heights: Option<[f64; 2]>,
}

/// A change from one answered version to the next.
#[derive(Debug, Clone)]
pub struct Jump {
    pub from: CommitIndex,
    pub commit_index: CommitIndex,
    group: Group,
    pub label: String,
    pub before: Value,
    pub after: Value,
    pub change: Option<Quantity>,
    size: f64,
}

pub struct Curve {
    pub question: TraceQuery,
    pub table: Arc<Table>,
    pub commit_indexes: Vec<CommitIndex>,
    /// The lines of the groups that moved most, in descending order of their largest jump.
    pub lines: Vec<Line>,
    pub groups: usize,
    pub is_numeric: bool,
    /// The largest jumps, in descending order.
    pub jumps: Vec<Jump>,
    /// The largest change of any group at each commit.
    pub changes: HashMap<CommitIndex, Quantity>,
    /// A phrase that says how the trace was computed.
    pub method: String,
    pub notes: Vec<String>,
    /// Whether the trace was still running, so that a jump may be yet to be found.
    pub is_unfinished: bool,
    /// Whether the measure moves where an empty table is filled, which `jumps` leaves out.
    moves_when_filled: bool,
}

impl Curve {
    pub fn of(trace: &Trace) -> Result<Self> {
        let label = |group: &Group| match (&trace.question.by, group) {
            (None, _) => String::new(),
            (Some(_), group) => words::clipped(group.as_deref().unwrap_or("null"), 40).into(),
        };
        let mut jumps = Vec::new();
        let mut changes = HashMap::new();
        let mut moves_when_filled = false;
        let mut reach: BTreeMap<Group, f64> = BTreeMap::new();
        let mut previous: Option<(CommitIndex, BTreeMap<Group, Value>)> = None;
        for (&commit_index, answer) in &trace.answers {
            let values = values_of(answer)?;
            for group in values.keys() {
                reach.entry(group.clone()).or_default();
            }
            if let Some((from, old)) = &previous {
                let mut found = Vec::new();
                for group in old.keys().merge(values.keys()).dedup() {
                    let [before, after] = [old, &values].map(|side| side.get(group).cloned().unwrap_or_default());
                    let Some((change, size)) = difference(&before, &after) else { continue };
                    let label = label(group);
                    let group = group.clone();
                    found.push(Jump { from: *from, commit_index, group, label, before, after, change, size });
                }
                let largest = found.iter().max_by(|a, b| a.size.total_cmp(&b.size));
                changes.extend(largest.and_then(|jump| Some((commit_index, jump.change?))));
                // Filling an empty table is nearly always the largest jump, and never the one that is looked for.
                if trace.table.commit(*from).totals.files > 0 {
                    for jump in &found {
                        reach.entry(jump.group.clone()).and_modify(|reach| *reach = reach.max(jump.size));
                    }
                    jumps.extend(found);
                    jumps.sort_by(|a, b| b.size.total_cmp(&a.size).then(b.commit_index.cmp(&a.commit_index)));
                    jumps.truncate(JUMPS);
                } else {
                    moves_when_filled |= !found.is_empty();
                }
            }
            previous = Some((commit_index, values));
        }

        let furthest = reach.iter().sorted_by(|a, b| b.1.total_cmp(a.1)).take(LINES);
        let mut lines: Vec<Line> = furthest
            .map(|(group, _)| Line { group: group.clone(), label: label(group), values: Vec::new(), heights: None })
            .collect();
        for answer in trace.answers.values() {
            let mut values = values_of(answer)?;
            for line in &mut lines {
                line.values.push(values.remove(&line.group).unwrap_or_default());
            }
        }
        for line in &mut lines {
            line.heights = extremes(line.values.iter().filter_map(|value| value.height));
        }
        Ok(Self {
            question: trace.question.clone(),
            table: trace.table.clone(),
            commit_indexes: trace.answers.keys().copied().collect(),
            lines,
            groups: reach.len(),
            is_numeric: trace.schema.fields().last().is_some_and(|field| field.data_type().is_numeric()),
            jumps,
            changes,
            method: method(trace),
            notes: trace.left_out.notes(&trace.table),
            is_unfinished: trace.is_unfinished,
            moves_when_filled,
        })
    }

    pub fn heights(&self) -> Option<[f64; 2]> {
        extremes(self.lines.iter().filter_map(|line| line.heights).flatten())
    }

    pub fn points<'a>(&'a self, line: &'a Line) -> impl Iterator<Item = (CommitIndex, f64)> + 'a {
        let values = self.commit_indexes.iter().zip(&line.values);
        values.filter_map(|(&commit_index, value)| Some((commit_index, value.height?)))
    }

    pub fn headline(&self) -> String {
        let measure = words::clipped(self.question.measure.trim(), 60);
        let Some(jump) = self.jumps.first() else { return self.without_jump(&measure) };
        let subject = if jump.label.is_empty() { measure.into() } else { format!("{measure} for {}", jump.label) };
        let version = self.table.version(jump.commit_index);
        if jump.from.next() != jump.commit_index {
            return format!("{subject} {} between v{} and v{version}.", jump.verb(), self.table.version(jump.from));
        }
        let title_with_user = commit_summary::title_with_user(self.table.commit(jump.commit_index));
        format!("{subject} {} at v{version}: {title_with_user}.", jump.verb())
    }

    fn without_jump(&self, measure: &str) -> String {
        let versions = words::count(self.commit_indexes.len(), "version");
        if self.is_unfinished {
            return format!("Tracing {measure}: {versions} so far…");
        }
        let readable = if self.notes.is_empty() { "" } else { " that could be traced" };
        let exception = if self.moves_when_filled { ", except where the empty table was filled" } else { "" };
        format!("{measure} has no step in {versions}{readable}{exception}.")
    }
}

impl Jump {
    fn verb(&self) -> String {
        let ratio = self.before.height.zip(self.after.height).map(|(before, after)| after / before);
        match (self.change, ratio) {
            (Some(_), Some(ratio @ 3.0..1e9)) => format!("jumped {}-fold", words::number(ratio.round() as u64)),
            (Some(change), _) if change.to_f64() > 0.0 => format!("rose by {change}"),
            (Some(change), _) if change.to_f64() < 0.0 => format!("fell by {}", Quantity::ZERO.minus(change)),
            _ => format!("became {}", words::clipped(&self.after.to_string(), 40)),
        }
    }
}

fn extremes(heights: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    heights.minmax().into_option().map(Into::into)
}

fn values_of(answer: &RecordBatch) -> Result<BTreeMap<Group, Value>> {
    let column = answer.column(answer.num_columns() - 1);
    let groups = if answer.num_columns() > 1 { Some(Cells::new(answer.column(0), Nulls::Written)?) } else { None };
    let texts = Cells::new(column, Nulls::Written)?;
    let mut heights: HashMap<usize, f64> = finite_numbers(column)?.into_iter().collect();
    for (row, truth) in column.as_boolean_opt().into_iter().flatten().enumerate() {
        heights.extend(truth.map(|truth| (row, f64::from(truth))));
    }
    let mut values = BTreeMap::new();
    for (row, quantity) in Quantity::each(column)?.into_iter().enumerate() {
        let group = groups.as_ref().map(|groups| groups.text(row)).transpose()?.flatten();
        let text = if quantity.is_some() { None } else { texts.text(row)? };
        let text = text.map(|text| words::clipped(&text, 200).into());
        values.insert(group, Value { text, quantity, height: heights.get(&row).copied() });
    }
    Ok(values)
}

/// Returns the signed change of a number and the size of the jump, or `None` if there is no jump.
fn difference(before: &Value, after: &Value) -> Option<(Option<Quantity>, f64)> {
    if before.quantity.is_none() && after.quantity.is_none() {
        let size = before.height.zip(after.height).map_or(0.0, |(before, after)| (after - before).abs());
        return (before.text != after.text).then_some((None, size));
    }
    let [old, new] = [before, after].map(|value| value.quantity.unwrap_or(Quantity::ZERO));
    let change = new.minus(old);
    let size = change.to_f64().abs();
    if !size.is_finite() {
        return (old.to_string() != new.to_string()).then_some((None, f64::INFINITY));
    }
    let noise = if matches!(change, Quantity::Float(_)) { FLOAT_NOISE * new.to_f64().abs() } else { 0.0 };
    (size > noise).then_some((Some(change), size))
}

fn method(trace: &Trace) -> String {
    let versions = words::count(trace.answers.len(), "version");
    match (trace.queries, trace.files_read) {
        (0, 0) => format!("{versions}, with no data file read"),
        (0, files) => format!("{versions} from {}, each read once", words::count(files, "file")),
        _ => format!("{versions}, with a query for each"),
    }
}
