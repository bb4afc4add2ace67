//! A trace as lines to draw, and the steps that stand out.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use deltaglass_core::model::Quantity;
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::{Result, words};
use deltaglass_table::{CommitIndex, Table};
use hashbrown::HashMap;
use itertools::Itertools;

use super::surprise::{self, Step};
use super::{Trace, TraceQuery};
use crate::analysis::commit_summary;
use crate::profile::finite_numbers;
use crate::usual::MIN_HISTORY;

pub use super::surprise::Surprise;

const LINES: usize = 8;
/// Surprises are looked for in this many of the groups that moved most.
const GROUPS_SEARCHED: usize = 64;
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
    /// The surprising steps, with the most surprising first.
    pub surprises: Vec<Surprise>,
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
    /// The run that starts with this jump, if it is surprising.
    pub surprise: Option<Surprise>,
    size: f64,
}

pub struct Curve {
    pub question: TraceQuery,
    pub table: Arc<Table>,
    pub commit_indexes: Vec<CommitIndex>,
    /// The lines of the groups that stand out: the surprising ones, and then those that moved most.
    pub lines: Vec<Line>,
    pub groups: usize,
    pub is_numeric: bool,
    /// The surprising jumps, and then the largest others.
    pub jumps: Vec<Jump>,
    /// What each commit did to the first line.
    pub own_changes: Vec<(CommitIndex, f64)>,
    /// The largest change of any group at each commit.
    pub changes: HashMap<CommitIndex, Quantity>,
    /// A phrase that says how the trace was computed.
    pub method: String,
    pub notes: Vec<String>,
    /// Whether the trace was still running, so that a jump may be yet to be found.
    pub is_unfinished: bool,
    /// Whether the measure moves where an empty table is filled, which `jumps` leaves out.
    moves_when_filled: bool,
    /// Whether the history is long enough to say that no step is surprising.
    is_judged: bool,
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
                    found.push(Jump {
                        from: *from,
                        commit_index,
                        group,
                        label,
                        before,
                        after,
                        change,
                        surprise: None,
                        size,
                    });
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

        let furthest = reach.iter().sorted_by(|a, b| b.1.total_cmp(a.1)).take(GROUPS_SEARCHED);
        let mut lines = Vec::from_iter(furthest.map(|(group, _)| Line::new(group.clone(), label(group))));
        for answer in trace.answers.values() {
            let mut values = values_of(answer)?;
            for line in &mut lines {
                line.values.push(values.remove(&line.group).unwrap_or_default());
            }
        }
        let commit_indexes = Vec::from_iter(trace.answers.keys().copied());
        let jobs = surprise::by_job(&trace.table, &commit_indexes);
        for line in &mut lines {
            line.heights = extremes(line.values.iter().filter_map(|value| value.height));
            line.surprises = surprise::surprises(&trace.table, &jobs, &line.steps(&trace.table, &commit_indexes));
            line.surprises.sort_by(|a, b| b.excess.total_cmp(&a.excess));
        }
        let excess = |line: &Line| line.surprises.first().map_or(0.0, |surprise| surprise.excess);
        lines.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
        lines.truncate(LINES);
        let jumps = with_surprises_first(jumps, &lines, &commit_indexes);
        let own_steps = lines.first().map(|line| line.steps(&trace.table, &commit_indexes)).unwrap_or_default();
        Ok(Self {
            own_changes: own_steps.into_iter().flatten().map(|step| (step.commit_index, step.change)).collect(),
            question: trace.question.clone(),
            table: trace.table.clone(),
            is_judged: !trace.is_unfinished && jobs.iter().any(|job| job.len() > 2 * MIN_HISTORY),
            commit_indexes,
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
        let commit = commit_summary::title_with_user(self.table.commit(jump.commit_index));
        let Some(surprise) = &jump.surprise else {
            let largest = format!("{subject} {} at v{version}: {commit}.", jump.verb());
            let is_usual = self.is_judged && self.is_numeric;
            return if is_usual { format!("No step stands out. In the largest, {largest}") } else { largest };
        };
        let usual = surprise.usual.map(|usual| format!(" {}", usual_steps(usual))).unwrap_or_default();
        match surprise.commit_indexes[..] {
            [_, .., last] => {
                let until = format!("from v{version} to v{}", self.table.version(last));
                let when = if surprise.is_ongoing { format!("since v{version}") } else { until };
                let has = if surprise.is_ongoing { "has " } else { "" };
                format!("{subject} {has}moved unusually {when}: {commit}. There it {}.{usual}", jump.verb())
            }
            _ => format!("{subject} {} at v{version}: {commit}.{usual}", jump.verb()),
        }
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

impl Line {
    fn new(group: Group, label: String) -> Self {
        Self { group, label, values: Vec::new(), heights: None, surprises: Vec::new() }
    }

    /// A step is unknown after a version that was left out, and says nothing where an empty table is filled.
    fn steps(&self, table: &Table, commit_indexes: &[CommitIndex]) -> Vec<Option<Step>> {
        let step = |at: usize| {
            let from = commit_indexes[at.checked_sub(1)?];
            let commit_index = commit_indexes[at];
            if from.next() != commit_index || table.commit(from).totals.files == 0 {
                return None;
            }
            let change = match difference(&self.values[at - 1], &self.values[at]) {
                Some((change, _)) => change?.to_f64(),
                None => 0.0,
            };
            Some(Step { commit_index, change })
        };
        (0..commit_indexes.len()).map(step).collect()
    }

    pub fn is_surprising(&self, commit_index: CommitIndex) -> bool {
        self.surprises.iter().any(|surprise| surprise.commit_indexes.binary_search(&commit_index).is_ok())
    }

    fn jump_of(&self, surprise: &Surprise, commit_indexes: &[CommitIndex]) -> Jump {
        let commit_index = surprise.commit_indexes[0];
        let at = commit_indexes.partition_point(|&other| other < commit_index);
        let [before, after] = [at - 1, at].map(|at| self.values[at].clone());
        let (change, size) = difference(&before, &after).unwrap_or((Some(Quantity::ZERO), 0.0));
        let (group, label) = (self.group.clone(), self.label.clone());
        let surprise = Some(surprise.clone());
        Jump { from: commit_indexes[at - 1], commit_index, group, label, before, after, change, surprise, size }
    }
}

fn with_surprises_first(largest: Vec<Jump>, lines: &[Line], commit_indexes: &[CommitIndex]) -> Vec<Jump> {
    let surprises = lines.iter().flat_map(|line| line.surprises.iter().map(move |surprise| (line, surprise)));
    let most = surprises.sorted_by(|a, b| b.1.excess.total_cmp(&a.1.excess));
    let surprising = most.map(|(line, surprise)| line.jump_of(surprise, commit_indexes));
    let is_in_run =
        |jump: &Jump| lines.iter().any(|line| line.group == jump.group && line.is_surprising(jump.commit_index));
    // A step to or from NaN has no size, and is what the user is looking for.
    let (broken, others): (Vec<_>, Vec<_>) = largest.into_iter().partition(|jump| jump.size.is_infinite());
    broken.into_iter().chain(surprising).chain(others.into_iter().filter(|jump| !is_in_run(jump))).take(JUMPS).collect()
}

fn usual_steps(ends: [f64; 2]) -> String {
    let [low, high] = ends.map(|end| Quantity::Float(end).signed_compact());
    match ends {
        [0.0, 0.0] => "Such commits did not move it before.".into(),
        _ if low == high => format!("The usual step is {low}."),
        _ => format!("The usual step is {low} to {high}."),
    }
}

impl Jump {
    fn verb(&self) -> String {
        let ratio = self.before.height.zip(self.after.height).map(|(before, after)| after / before);
        match (self.change, ratio) {
            (Some(_), Some(ratio @ 3.0..1e9)) => format!("jumped {}-fold", words::number(ratio.round() as u64)),
            (Some(change), _) if change.to_f64() > 0.0 => format!("rose by {change}"),
            (Some(change), _) if change.to_f64() < 0.0 => format!("fell by {}", Quantity::ZERO.minus(change)),
            (Some(_), _) => "did not move".into(),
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
