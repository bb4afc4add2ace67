//! Limits what a trace may hold, since it keeps the answer of every version in memory.

use arrow::array::{Array, RecordBatch};
use deltaglass_core::{Error, Result, bail, error, words};

pub const MAX_GROUPS: usize = 10_000;
const MAX_VALUES: usize = 10_000_000;
const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct MemoryUsage {
    values: usize,
    bytes: usize,
}

impl MemoryUsage {
    /// Fails if the answer takes the trace past a limit.
    pub fn add(&mut self, answer: &RecordBatch) -> Result<()> {
        self.values += answer.num_rows();
        if answer.num_rows() > MAX_GROUPS || self.values > MAX_VALUES {
            bail!(
                OverLimit,
                "a trace has at most {} groups in a version, and {} values in all.",
                words::number(MAX_GROUPS as u64),
                words::number(MAX_VALUES as u64),
                hint = "Split by a column with fewer values, or add a filter."
            );
        }
        self.add_bytes(answer.get_array_memory_size())
    }

    /// Counts a part of an answer, which shares its buffers with the other parts.
    pub fn add_slice(&mut self, rows: &RecordBatch) -> Result<()> {
        for column in rows.columns() {
            self.add_bytes(column.to_data().get_slice_memory_size()?)?;
        }
        Ok(())
    }

    fn add_bytes(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES { Err(too_large()) } else { Ok(()) }
    }
}

pub fn too_large() -> Error {
    error!(
        OverLimit,
        "the groups and values of the trace take over {} MiB, which is its limit.",
        MAX_BYTES >> 20,
        hint = "Split by a shorter value, such as left(name, 20), add a filter, or trace fewer versions."
    )
}
