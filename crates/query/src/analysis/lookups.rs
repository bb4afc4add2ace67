//! Estimates from each column's statistics how many files a lookup of one value reads.

use std::cmp::Ordering;

use arrow::array::StringArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use deltaglass_core::model::FieldPath;
use deltaglass_core::{Progress, Result};
use deltaglass_table::log::stats::{self, ColumnStats};
use deltaglass_table::{DataFile, FileId, Snapshot};
use itertools::Itertools;

use crate::profile::finite_numbers;

/// More files than this are sampled, since each one's statistics are read and held.
pub const MAX_FILES: usize = 4000;
const MAX_COLUMNS: usize = 64;
pub const DRAWN_FILES: usize = 24;

/// A file's least and greatest value, and where they lie between 0 and 1.
#[derive(Debug, Clone, PartialEq)]
pub struct FileRange {
    pub labels: [String; 2],
    pub ends: [f32; 2],
}

#[derive(Debug, Clone)]
pub struct Lookup {
    pub field: FieldPath,
    /// The files read for the value that the most ranges hold. The log cannot say how common that value is.
    pub most_files_read: u64,
    /// The files read for the midpoint of a file's range, averaged over all rows.
    pub files_read: u64,
    /// The number of files that have no range, and so are read by every lookup.
    pub files_without_range: u64,
    /// The ranges of a sample of the files, sorted by their least value.
    pub ranges: Vec<FileRange>,
}

pub struct Lookups {
    pub files: u64,
    pub columns: Vec<Lookup>,
    /// The number of columns beyond the limit.
    pub left_out: usize,
}

#[derive(Clone, PartialEq, PartialOrd)]
enum Point<'a> {
    Number(f64),
    Text(std::borrow::Cow<'a, str>),
}

struct Span<'a> {
    ends: [Point<'a>; 2],
    labels: [&'a str; 2],
    rows: u64,
}

impl Lookups {
    pub fn of(snapshot: &Snapshot, progress: &Progress) -> Result<Self> {
        let mut fields = FieldPath::leaves(&*snapshot.definition.schema()?);
        fields.retain(|field| {
            field.has_order() && !matches!(field.leaf().kind.arrow(), DataType::Binary | DataType::Boolean)
        });
        let clustering = snapshot.clustering_paths();
        let is_clustered = |field: &FieldPath| clustering.iter().any(|names| field.is_stored_as(names));
        fields.sort_by_key(|field| !is_clustered(field));
        let left_out = fields.drain(MAX_COLUMNS.min(fields.len())..).count();

        let mut ids = snapshot.file_ids().collect_vec();
        let all_files = ids.len();
        // The sample is random, since a fixed stride could coincide with the partitions.
        fastrand::Rng::with_seed(0).shuffle(&mut ids);
        ids.truncate(MAX_FILES);
        ids.sort_unstable();
        let paths = fields.iter().map(|field| &field.path[..]).collect_vec();
        let logged = stats::logged(&snapshot.table.store, &snapshot.table.index, &ids, &paths, progress)?;
        let columns = fields.iter().zip(logged).map(|(field, stats)| lookup(snapshot, field, &ids, stats, all_files));
        Ok(Self { files: all_files as u64, columns: columns.try_collect()?, left_out })
    }

    pub fn is_sampled(&self) -> bool {
        self.files > MAX_FILES as u64
    }
}

/// `ids` are a sample of the table's `all_files` files.
fn lookup(
    snapshot: &Snapshot,
    field: &FieldPath,
    ids: &[FileId],
    mut stats: Vec<ColumnStats>,
    all_files: usize,
) -> Result<Lookup> {
    let files = ids.iter().map(|&id| snapshot.file(id)).collect_vec();
    if field.leaf().is_partition {
        stats = files.iter().map(|file| partition_stats(file, field)).collect();
    }
    let spans = spans(&stats, &files, &field.leaf().kind.arrow())?;
    let is_all_null = |(stats, file): (&ColumnStats, &&DataFile)| {
        let is_empty = file.records == Some(0) || (field.leaf().is_partition && stats.min.is_none());
        is_empty || (stats.min.is_none() && stats.nulls.is_some() && stats.nulls == file.records)
    };
    let without_range =
        files.len().saturating_sub(spans.len() + stats.iter().zip(&files).filter(|&pair| is_all_null(pair)).count());
    let scale = all_files as f64 / files.len().max(1) as f64;
    // A lookup reads its own file, and the others in the sample stand for more.
    let files_read = |overlap: Option<f64>| {
        let overlapping = overlap.map_or(0.0, |files| 1.0 + (files - 1.0) * scale);
        ((overlapping + without_range as f64 * scale).round() as u64).min(all_files as u64)
    };
    let overlaps = Overlaps::of(&spans);
    Ok(Lookup {
        field: field.clone(),
        most_files_read: files_read(overlaps.most()),
        files_read: files_read(overlaps.in_the_middle()),
        files_without_range: (without_range as f64 * scale).round() as u64,
        ranges: drawn(&spans),
    })
}

fn partition_stats(file: &DataFile, field: &FieldPath) -> ColumnStats {
    let value = file.partition.get(field.leaf().physical_name()).filter(|text| !text.is_empty()).map(String::from);
    ColumnStats { min: value.clone(), max: value, nulls: None }
}

/// Returns the ranges of the files that have both bounds, sorted by their least value.
fn spans<'a>(stats: &'a [ColumnStats], files: &[&DataFile], data_type: &DataType) -> Result<Vec<Span<'a>>> {
    let texts = stats.iter().flat_map(|stats| [stats.min.as_deref(), stats.max.as_deref()]).collect_vec();
    let mut points = vec![None; texts.len()];
    if *data_type == DataType::Utf8 {
        points = texts.iter().map(|text| text.map(|text| Point::Text(text.into()))).collect();
    } else {
        for (at, number) in finite_numbers(&cast(&StringArray::from(texts.clone()), data_type)?)? {
            points[at] = Some(Point::Number(number));
        }
    }
    let mut spans = Vec::new();
    for (ends, labels, file) in itertools::izip!(points.chunks(2), texts.chunks(2), files) {
        if let ([Some(least), Some(greatest)], &[Some(low), Some(high)]) = (ends, labels)
            && least <= greatest
        {
            let rows = file.live_rows().unwrap_or(1).max(1);
            spans.push(Span { ends: [least.clone(), greatest.clone()], labels: [low, high], rows });
        }
    }
    Ok(spans.into_iter().sorted_by(|a, b| order(&a.ends[0], &b.ends[0])).collect())
}

fn order(a: &Point<'_>, b: &Point<'_>) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

/// Counts the spans that hold a value.
struct Overlaps<'a> {
    /// The spans, sorted by their least value.
    spans: &'a [Span<'a>],
    /// The spans' greatest values, in ascending order.
    greatest: Vec<&'a Point<'a>>,
}

impl<'a> Overlaps<'a> {
    fn of(spans: &'a [Span<'a>]) -> Self {
        Self { spans, greatest: spans.iter().map(|span| &span.ends[1]).sorted_by(|a, b| order(a, b)).collect() }
    }

    /// `value` lies in one of the spans.
    fn at(&self, value: &Point<'a>) -> f64 {
        let begun = self.spans.partition_point(|span| span.ends[0] <= *value);
        let ended = self.greatest.partition_point(|&end| end < value);
        begun.saturating_sub(ended).max(1) as f64
    }

    /// The count rises only where a span starts.
    fn most(&self) -> Option<f64> {
        self.spans.iter().map(|span| self.at(&span.ends[0])).max_by(f64::total_cmp)
    }

    /// Averages the count at the middle of each span, weighted by the span's rows.
    fn in_the_middle(&self) -> Option<f64> {
        let files: f64 = self.spans.iter().map(|span| self.at(&middle(span)) * span.rows as f64).sum();
        let rows: f64 = self.spans.iter().map(|span| span.rows as f64).sum();
        (rows > 0.0).then_some(files / rows)
    }
}

fn middle<'a>(span: &Span<'a>) -> Point<'a> {
    match &span.ends {
        [Point::Number(low), Point::Number(high)] => Point::Number(low.midpoint(*high)),
        [Point::Text(low), Point::Text(high)] if low != high => {
            let mut text: String =
                low.chars().zip(high.chars()).take_while(|(a, b)| a == b).map(|(same, _)| same).collect();
            let [first, last] = [low, high].map(|end| end[text.len()..].chars().next().map_or(0, u32::from));
            text.extend([char::from_u32(first.midpoint(last)).unwrap_or_default(), char::MAX]);
            Point::Text(text.into())
        }
        [low, _] => low.clone(),
    }
}

/// Text is placed by its first bytes after those that all values share.
fn drawn(spans: &[Span<'_>]) -> Vec<FileRange> {
    let shown = spans.iter().step_by(spans.len().div_ceil(DRAWN_FILES).max(1)).collect_vec();
    let labels = shown.iter().flat_map(|span| span.labels);
    let shared = labels
        .minmax()
        .into_option()
        .map_or(0, |(first, last)| first.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count());
    let number = |point: &Point<'_>| match point {
        // Halving gives even the widest range a finite length.
        Point::Number(number) => *number / 2.0,
        Point::Text(text) => {
            text.bytes().skip(shared).take(6).rev().fold(0.0, |rest, byte| (f64::from(byte) + rest) / 256.0)
        }
    };
    let ends = shown.iter().flat_map(|span| &span.ends);
    let (least, greatest) = ends.map(number).minmax().into_option().unwrap_or_default();
    let place =
        |point: &Point<'_>| if least == greatest { 0.5 } else { ((number(point) - least) / (greatest - least)) as f32 };
    let range =
        |span: &&Span<'_>| FileRange { labels: span.labels.map(String::from), ends: span.ends.each_ref().map(place) };
    shown.iter().map(range).collect()
}
