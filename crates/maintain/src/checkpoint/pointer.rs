//! `_last_checkpoint`, the only file of the log that is ever replaced.

use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;
use deltaglass_table::log::folder;
use deltaglass_table::log::names::{LAST_CHECKPOINT, LOG};
use serde_json::json;

/// On a disk, Spark keeps a checksum beside each file, and treats a mismatch as damage.
const HADOOP_CHECKSUM: &str = "_delta_log/._last_checkpoint.crc";
const BYTES_PER_CHECKSUM: u32 = 512;

/// Keeps a pointer that names a later version, so that a slow run does not send readers back.
pub fn update(latest: &Snapshot, actions: usize, bytes: usize, progress: &Progress) -> Result<()> {
    let store = &latest.table.store;
    if folder::last_checkpoint(store, progress)?.is_some_and(|version| version > latest.version()) {
        return Ok(());
    }
    let pointer = json!({
        "version": latest.version(),
        "size": actions,
        "sizeInBytes": bytes,
        "numOfAddFiles": latest.totals().files,
    });
    let content = format!("{pointer}\n");
    store.replace(LAST_CHECKPOINT, content.as_bytes(), progress)?;
    if !store.is_remote() && store.stat(HADOOP_CHECKSUM, progress)?.is_some() {
        store.replace(HADOOP_CHECKSUM, &hadoop_checksum(content.as_bytes()), progress)?;
    }
    store.sync_folder(LOG)
}

fn hadoop_checksum(content: &[u8]) -> Vec<u8> {
    let sums = content.chunks(BYTES_PER_CHECKSUM as usize).map(crc32fast::hash);
    let numbers = [BYTES_PER_CHECKSUM].into_iter().chain(sums).flat_map(u32::to_be_bytes);
    b"crc\0".iter().copied().chain(numbers).collect()
}
