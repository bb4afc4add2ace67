//! Decodes some columns of a Parquet checkpoint on every core.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use deltaglass_core::{Progress, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use rayon::prelude::*;

use crate::Store;
use crate::store::StoredFile;
use crate::store::footer::{self, PageIndex};

const MIN_SHARE_ROWS: u64 = 4096;

/// The rows of one row group that one thread decodes.
struct Share {
    group: usize,
    rows: Range<usize>,
}

/// Some columns of one checkpoint or sidecar file.
pub struct Projection {
    pub file: StoredFile,
    footer: ArrowReaderMetadata,
    leaves: ProjectionMask,
}

impl Projection {
    /// `includes` is asked about the path of each leaf.
    pub fn open(store: &Store, path: &str, progress: &Progress, includes: impl Fn(&[String]) -> bool) -> Result<Self> {
        let file = store.open(path, progress)?;
        let footer = footer::load(&file, PageIndex::None)?;
        let fields = with_stats_as_views(footer.schema().fields());
        let options =
            ArrowReaderOptions::new().with_skip_arrow_metadata(true).with_schema(Arc::new(Schema::new(fields)));
        let footer = file.decode(|| Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?))?;
        let all = footer.parquet_schema().columns().iter().enumerate();
        let wanted = all.filter(|(_, leaf)| includes(leaf.path().parts())).map(|(index, _)| index);
        Ok(Self { leaves: ProjectionMask::leaves(footer.parquet_schema(), wanted), file, footer })
    }

    fn builder(&self) -> ParquetRecordBatchReaderBuilder<StoredFile> {
        ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.footer.clone())
            .with_projection(self.leaves.clone())
    }

    pub fn all_rows(&self) -> Result<ParquetRecordBatchReader> {
        Ok(self.builder().build()?)
    }

    /// Splits the rows into consecutive ranges, and folds the batches of each range into a value of its own.
    pub fn fold<T: Default + Send>(
        &self,
        progress: &Progress,
        add_rows: impl Fn(&mut T, &StructArray) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let fold_share = |Share { group, rows }: &Share| {
            let selection = RowSelection::from_consecutive_ranges([rows.clone()].into_iter(), rows.end);
            let mut value = T::default();
            for batch in self.builder().with_row_groups(vec![*group]).with_row_selection(selection).build()? {
                add_rows(&mut value, &StructArray::from(batch?))?;
                progress.check()?;
            }
            Ok(value)
        };
        self.file.decode(|| self.shares().par_iter().map(fold_share).collect::<Vec<_>>().into_iter().collect())
    }

    fn shares(&self) -> Vec<Share> {
        let groups = self.footer.metadata().row_groups();
        let cores = rayon::current_num_threads() as u64;
        let mut shares = Vec::new();
        for (group, metadata) in groups.iter().enumerate() {
            let rows = metadata.num_rows().unsigned_abs();
            let length = rows.div_ceil(cores).max(MIN_SHARE_ROWS) as usize;
            let rows = rows as usize;
            let share = |start: usize| Share { group, rows: start..rows.min(start + length) };
            shares.extend((0..rows).step_by(length).map(share));
        }
        shares
    }
}

/// The statistics are most of a checkpoint's bytes, and views spare a copy of them.
fn with_stats_as_views(fields: &Fields) -> Fields {
    let retyped = |field: &FieldRef| match (field.name().as_str(), field.data_type()) {
        ("add", DataType::Struct(inner)) => DataType::Struct(with_stats_as_views(inner)),
        ("stats", DataType::Utf8) => DataType::Utf8View,
        (_, other) => other.clone(),
    };
    fields.iter().map(|field| Field::clone(field).with_data_type(retyped(field))).collect()
}

/// Finds a field inside nested structs. A required field has a value even where a struct around it is null.
pub fn field_at<'a, 'b>(row: &'a StructArray, path: impl IntoIterator<Item = &'b str>) -> Option<&'a dyn Array> {
    let mut found: &dyn Array = row;
    for name in path {
        found = found.as_struct_opt()?.column_by_name(name)?;
    }
    Some(found)
}
