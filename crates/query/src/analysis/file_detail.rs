//! Reads a data file's statistics and Parquet layout, which the index does not keep in memory.

use deltaglass_core::{Progress, Result};
use deltaglass_table::log::raw;
use deltaglass_table::log::stats::{ColumnStats, FileStats};
use deltaglass_table::store::footer;
use deltaglass_table::{DataFile, FileId, Table};
use parquet::file::metadata::RowGroupMetaData;

pub struct FileDetail {
    pub statistics: Vec<(String, ColumnStats)>,
    /// This is an error if the data file itself cannot be read.
    pub layout: Result<ParquetLayout>,
}

pub struct ParquetLayout {
    pub row_groups: Vec<RowGroupSize>,
    pub written_by: Option<String>,
}

pub struct RowGroupSize {
    pub rows: u64,
    pub compressed_bytes: u64,
}

pub fn file_detail(table: &std::sync::Arc<Table>, id: FileId, progress: &Progress) -> Result<FileDetail> {
    let schema = table.snapshot(table.index.lives[id].born())?.definition.schema()?;
    let adds = raw::adds(&table.store, &table.index, &[id], progress)?;
    let statistics = adds.iter().flat_map(|add| FileStats::of(add).leaves(&schema.columns)).collect();
    let DataFile { path, size, .. } = &table.index.files[id];
    let layout = table.store.open_sized(path, Some(*size), progress).and_then(|file| {
        let footer = footer::load(&file, footer::PageIndex::None)?;
        let size = |group: &RowGroupMetaData| RowGroupSize {
            rows: group.num_rows().unsigned_abs(),
            compressed_bytes: group.compressed_size().unsigned_abs(),
        };
        let row_groups = file.decode(|| Ok(footer.metadata().row_groups().iter().map(size).collect()))?;
        Ok(ParquetLayout { row_groups, written_by: footer.metadata().file_metadata().created_by().map(Into::into) })
    });
    Ok(FileDetail { statistics, layout })
}
