//! Rules out files by the statistics in the log, trusting a bound only where every writer gets it right.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, StringArray, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, TimestampMicrosecondType};
use deltalake::datafusion::common::pruning::PruningStatistics;
use deltalake::datafusion::common::{Column as Name, ScalarValue};
use deltalake::datafusion::physical_optimizer::pruning::PruningPredicateBuilder;
use deltalake::datafusion::physical_plan::PhysicalExpr;
use hashbrown::HashMap;

use crate::delta::log::FileId;
use crate::delta::log::stats::{self, ColumnStats};
use crate::delta::schema::{Column, Kind, Schema};
use crate::delta::{Progress, Result, Table, guarded};

/// For each file, whether it may hold a row that passes `test`, which reads `columns`.
pub fn may_match(
    test: &Arc<dyn PhysicalExpr>,
    columns: &[usize],
    table: &Table,
    schema: &Schema,
    files: &[FileId],
    progress: &Progress,
) -> Result<Vec<bool>> {
    let unknown = || vec![true; files.len()];
    let builder = PruningPredicateBuilder::new().with_file_schema(Arc::new(schema.arrow.project(columns)?));
    let Some(predicate) = builder.try_build(test.clone()).ok().filter(|predicate| !predicate.always_true()) else {
        return Ok(unknown());
    };
    let has_stats =
        |column: &&Column| !column.is_partition && column.physical.is_some() && matches!(column.kind, Kind::Simple(_));
    let columns: Vec<&Column> = columns.iter().map(|&index| &schema.columns[index]).filter(has_stats).collect();
    let logged = stats::of_files(table, files, &columns, progress)?;
    let bounds = Bounds {
        columns: columns
            .into_iter()
            .zip(logged)
            .map(|(column, stats)| (&*column.name, (column.kind.arrow(), stats)))
            .collect(),
        records: Arc::new(files.iter().map(|&id| table.index.files[id].records).collect::<UInt64Array>()),
        has_vector: files.iter().map(|&id| table.index.files[id].vector.is_some()).collect(),
    };
    Ok(guarded(|| Ok(predicate.prune(&bounds)?)).unwrap_or_else(|_| unknown()))
}

struct Bounds<'a> {
    columns: HashMap<&'a str, (DataType, Vec<ColumnStats>)>,
    records: ArrayRef,
    has_vector: Vec<bool>,
}

/// Writers cut strings short, and not all of them then mark the maximum.
const UNCUT_STRING: usize = 30;

impl Bounds<'_> {
    fn typed(&self, name: &Name, text: impl Fn(&ColumnStats, &DataType) -> Option<String>) -> Option<ArrayRef> {
        let (data_type, stats) = self.columns.get(&*name.name)?;
        // Some writers pass decimals through a float, and none agree on how to write binary.
        if matches!(data_type, DataType::Decimal128(16.., _) | DataType::Binary | DataType::Null) {
            return None;
        }
        cast(&stats.iter().map(|stats| text(stats, data_type)).collect::<StringArray>(), data_type).ok()
    }
}

impl PruningStatistics for Bounds<'_> {
    fn min_values(&self, name: &Name) -> Option<ArrayRef> {
        let least = self.typed(name, |stats, _| stats.min.clone())?;
        if !least.data_type().is_floating() {
            return Some(least);
        }
        // The text may be a float that has since been widened, or a zero of the other sign.
        let wide = cast(&least, &DataType::Float64).ok()?;
        let lowered = wide
            .as_primitive::<Float64Type>()
            .unary_opt::<_, Float64Type>(|least| least.is_finite().then(|| least - least.abs() * 1e-6 - 1e-37));
        cast(&lowered, least.data_type()).ok()
    }

    fn max_values(&self, name: &Name) -> Option<ArrayRef> {
        let greatest = self.typed(name, |stats, data_type| match (stats.max.as_deref()?, data_type) {
            // NaN is the greatest number, and most writers leave it out of the maximum.
            (_, DataType::Float32 | DataType::Float64) => None,
            (text, DataType::Utf8) if text.len() >= UNCUT_STRING => {
                let prefix = text.chars().take(text.chars().count() - 2).take_while(|&letter| letter < char::MAX);
                Some(prefix.chain([char::MAX; 2]).collect())
            }
            (text, _) => Some(text.to_owned()),
        })?;
        let Some(times) = greatest.as_primitive_opt::<TimestampMicrosecondType>() else { return Some(greatest) };
        // Timestamps are cut to milliseconds.
        let raised = times.unary::<_, TimestampMicrosecondType>(|micros| micros.saturating_add(1000));
        Some(Arc::new(raised.with_data_type(greatest.data_type().clone())))
    }

    fn num_containers(&self) -> usize {
        self.has_vector.len()
    }

    fn null_counts(&self, name: &Name) -> Option<ArrayRef> {
        let counts = self.columns.get(&*name.name)?.1.iter().zip(&self.has_vector);
        // Beside a vector, a count may be of all rows or of the live ones. Only zero means the same in both.
        let counts = counts.map(|(stats, has_vector)| stats.nulls.filter(|&nulls| nulls == 0 || !has_vector));
        Some(Arc::new(counts.collect::<UInt64Array>()))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(self.records.clone())
    }

    fn contained(&self, _: &Name, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
