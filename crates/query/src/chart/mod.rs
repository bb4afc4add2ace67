//! Turns a query's result into a chart. The types of its columns decide which charts it can be.

mod histogram;
pub mod ticks;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type, Schema};
use deltaglass_core::model::civil::DAY_MICROS;
use deltaglass_core::model::text::cell;
use deltaglass_core::{Progress, Result, bail, words};
use itertools::Itertools;

use crate::rows::{RowSource, Spool};

/// More bars than this would be thinner than a line.
const MAX_BAR_ROWS: u64 = 200;
const MAX_LINE_ROWS: u64 = 200_000;
/// There are this many colours to tell series apart.
const MAX_SERIES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bars,
    Lines,
    Histogram,
}

#[derive(Debug, PartialEq)]
pub struct Chart {
    pub kind: Kind,
    pub title: String,
    pub axis: Axis,
    pub series: Vec<Series>,
    /// How many values are null, NaN or infinite, and so cannot be drawn.
    pub left_out: u64,
}

/// What a point's `x` stands for.
#[derive(Debug, PartialEq)]
pub enum Axis {
    /// A position in this list.
    Labels(Vec<String>),
    Numbers,
    /// Microseconds, as are times.
    Dates,
    Times,
    /// The start of a range of numbers that is this wide.
    Bins(f64),
}

#[derive(Debug, PartialEq)]
pub struct Series {
    pub name: String,
    /// The points ascend by `x`.
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f64,
    /// A line has a gap where this is missing.
    pub y: Option<f64>,
}

/// The positions of the columns, by what a chart can use them for.
struct Roles {
    numbers: Vec<usize>,
    times: Vec<usize>,
    labels: Vec<usize>,
}

impl Roles {
    fn of(schema: &Schema) -> Self {
        let having =
            |test: fn(&DataType) -> bool| schema.fields().iter().positions(|field| test(field.data_type())).collect();
        Self {
            numbers: having(DataType::is_numeric),
            times: having(|kind| matches!(kind, DataType::Date32 | DataType::Timestamp(..))),
            labels: having(|kind| matches!(kind, DataType::Utf8 | DataType::Boolean)),
        }
    }

    /// The column along the bottom of a line chart, and the columns that are drawn over it.
    fn for_lines(&self) -> Option<(usize, &[usize])> {
        let (along, measures) = match self.times.first() {
            Some(time) => (time, &self.numbers[..]),
            None => self.numbers.split_first()?,
        };
        (!measures.is_empty()).then_some((*along, measures))
    }

    /// The columns that name a bar, and the columns that give its height.
    fn for_bars(&self) -> Option<(Vec<usize>, &[usize])> {
        let names = self.times.iter().chain(&self.labels).copied().sorted().collect_vec();
        if names.is_empty() {
            return self.for_lines().map(|(along, measures)| (vec![along], measures));
        }
        (!self.numbers.is_empty()).then_some((names, &self.numbers))
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bars => "Bars",
            Self::Lines => "Lines",
            Self::Histogram => "Histogram",
        }
    }

    /// The charts that rows with these columns can be, with the most fitting first.
    pub fn all_for(schema: &Schema) -> Vec<Self> {
        let roles = Roles::of(schema);
        let mut kinds = [roles.for_lines().map(|_| Self::Lines), roles.for_bars().map(|_| Self::Bars)];
        if roles.times.is_empty() && !roles.labels.is_empty() {
            kinds.reverse();
        }
        kinds.into_iter().chain([roles.numbers.first().map(|_| Self::Histogram)]).flatten().collect()
    }
}

impl Chart {
    pub fn new(rows: &Spool, schema: &Schema, kind: Kind, progress: &Progress) -> Result<Self> {
        let roles = Roles::of(schema);
        match (kind, roles.for_bars(), roles.for_lines(), roles.numbers.last()) {
            (Kind::Bars, Some((names, measures)), ..) => bars(&at_most(rows, MAX_BAR_ROWS, kind)?, &names, measures),
            (Kind::Lines, _, Some((along, measures)), _) => {
                lines(&at_most(rows, MAX_LINE_ROWS, kind)?, along, measures, &roles.labels)
            }
            (Kind::Histogram, .., Some(&column)) => histogram::of(rows, column, schema.field(column).name(), progress),
            _ => bail!(Invalid, "these columns give no such chart.", hint = "Select a number, and what it belongs to."),
        }
    }
}

fn at_most(rows: &Spool, limit: u64, kind: Kind) -> Result<RecordBatch> {
    if rows.count() > limit {
        bail!(
            OverLimit,
            "a chart of {} takes at most {}, and this result has {}.",
            kind.name().to_lowercase(),
            words::count(limit, "row"),
            words::number(rows.count()),
            hint = "Group the rows, add a LIMIT, or choose the histogram."
        );
    }
    rows.whole()
}

/// Returns each row's place on an axis, if it has one.
fn positions(values: &ArrayRef) -> Result<Vec<Option<f64>>> {
    let counts =
        || Ok::<_, deltaglass_core::Error>(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
    Ok(match values.data_type() {
        DataType::Date32 => counts()?.iter().map(|days| Some(days? as f64 * DAY_MICROS as f64)).collect(),
        DataType::Timestamp(..) => counts()?.iter().map(|micros| Some(micros? as f64)).collect(),
        _ => {
            let floats = cast(values, &DataType::Float64)?;
            floats.as_primitive::<Float64Type>().iter().map(|float| float.filter(|float| float.is_finite())).collect()
        }
    })
}

fn label(rows: &RecordBatch, columns: &[usize], row: usize) -> Result<String> {
    let texts: Vec<_> = columns.iter().map(|&column| cell(rows.column(column), row)).try_collect()?;
    Ok(texts.iter().map(|text| text.as_deref().unwrap_or("null")).join(" · "))
}

fn title(rows: &RecordBatch, measures: &[usize], by: &[usize]) -> String {
    let names = |columns: &[usize]| words::list(columns.iter().map(|&column| rows.schema_ref().field(column).name()));
    format!("{} by {}", names(measures), names(by))
}

fn require_few(series: usize) -> Result<()> {
    if series > MAX_SERIES {
        bail!(
            OverLimit,
            "a chart tells at most {MAX_SERIES} series apart, and this result has {series}.",
            hint = "Select fewer numbers, or fewer groups."
        );
    }
    Ok(())
}

/// Each row is a group of bars, in the order of the result.
fn bars(rows: &RecordBatch, names: &[usize], measures: &[usize]) -> Result<Chart> {
    require_few(measures.len())?;
    let labels = (0..rows.num_rows()).map(|row| label(rows, names, row)).try_collect()?;
    let (mut series, mut left_out) = (Vec::new(), 0);
    for &measure in measures {
        let heights = positions(rows.column(measure))?;
        left_out += heights.iter().filter(|height| height.is_none()).count() as u64;
        let points = heights.into_iter().enumerate().map(|(row, y)| Point { x: row as f64, y }).collect();
        series.push(Series { name: rows.schema_ref().field(measure).name().clone(), points });
    }
    Ok(Chart { kind: Kind::Bars, title: title(rows, measures, names), axis: Axis::Labels(labels), series, left_out })
}

/// Each measure is a line, or one line for each value of the `groups`.
fn lines(rows: &RecordBatch, along: usize, measures: &[usize], groups: &[usize]) -> Result<Chart> {
    let labels: Vec<String> = (0..rows.num_rows()).map(|row| label(rows, groups, row)).try_collect()?;
    let distinct = labels.iter().unique().sorted().collect_vec();
    require_few(distinct.len() * measures.len())?;
    let places = positions(rows.column(along))?;
    let (mut series, mut left_out) = (Vec::new(), 0);
    for &measure in measures {
        let heights = positions(rows.column(measure))?;
        left_out += places.iter().zip(&heights).filter(|(x, y)| x.is_none() || y.is_none()).count() as u64;
        let column = rows.schema_ref().field(measure).name();
        for &group in &distinct {
            let own = labels.iter().positions(|label| label == group);
            let mut points = own.filter_map(|row| Some(Point { x: places[row]?, y: heights[row] })).collect_vec();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            let name = match (groups, measures) {
                ([], _) => column.clone(),
                (_, [_]) => group.clone(),
                _ => format!("{group} · {column}"),
            };
            series.push(Series { name, points });
        }
    }
    let axis = match rows.column(along).data_type() {
        DataType::Date32 => Axis::Dates,
        DataType::Timestamp(..) => Axis::Times,
        _ => Axis::Numbers,
    };
    let zone = if matches!(rows.column(along).data_type(), DataType::Timestamp(_, Some(_))) { " (UTC)" } else { "" };
    Ok(Chart { kind: Kind::Lines, title: title(rows, measures, &[along]) + zone, axis, series, left_out })
}
