//! Checks that the table's files are laid out well, and that its folder is not bloated.

use deltaglass_core::model::file_size;
use deltaglass_core::words::{self, count};
use deltaglass_table::{DataFile, Snapshot};

use super::{Findings, Fix, Severity};
use crate::analysis::footprint::{BYTES_WORTH_FREEING, Footprint};
use crate::analysis::inventory::Class;
use crate::analysis::partitions::{PartitionFiles, Partitions, median};

/// Opening fewer files than this, or listing fewer partitions, costs a query no time that anyone notices.
const SMALL_FILES: usize = 200;
const TINY_PARTITIONS: usize = 200;
/// A folder is bloated at this many times its table's size, if the excess also reaches a minimum below.
const BLOAT: u64 = 3;
const SPARE_FILES: u64 = 1000;
/// A partition is skewed at this many times the median, if it has enough rows or bytes to matter.
const SKEW: u64 = 10;
const SKEWED_ROWS: u64 = 1000;
const SKEWED_BYTES: u64 = 100_000;

/// Returns a text such as `253 of the 641 files` or `All 641 files`.
fn part_of(some: usize, all: usize, noun: &str) -> String {
    if some == all {
        format!("All {}", count(all, noun))
    } else {
        format!("{} of the {}", words::number(some as u64), count(all, noun))
    }
}

impl Findings {
    pub(super) fn bloat(&mut self, latest: &Snapshot, footprint: &Footprint) {
        let Footprint { live, shares, reclaimable, waiting } = *footprint;
        let disk = footprint.disk_bytes();
        let spare = reclaimable.plus(waiting);
        let has_many_spare_files = spare.files >= SPARE_FILES && spare.bytes >= live.bytes.saturating_mul(BLOAT - 1);
        let is_far_larger = disk >= live.bytes.saturating_mul(BLOAT) && disk - live.bytes >= BYTES_WORTH_FREEING;
        if !has_many_spare_files && !is_far_larger {
            return;
        }
        let mut message = match live.bytes {
            0 => format!("The folder holds {}, and the table is empty.", words::bytes(disk)),
            bytes => format!(
                "The folder holds {}, {:.0} times the table's {}.",
                words::bytes(disk),
                disk as f64 / bytes as f64,
                words::bytes(bytes)
            ),
        };
        if reclaimable.files > 0 {
            message += &format!(" A vacuum frees {} now.", words::bytes(reclaimable.bytes));
        }
        if waiting.files > 0 {
            let retention = latest.definition.file_retention().map_or("unknown length".into(), words::span);
            message += &format!(" The retention of {retention} still keeps {}.", words::bytes(waiting.bytes));
        }
        let causes = [
            (Class::Withheld, "held back from vacuum, for a clone or a repair"),
            (Class::Log, "the log, which its writers clean up"),
            (Class::Other, "not the table's"),
        ];
        for (class, what) in causes {
            if shares.of(class).bytes > disk / 4 {
                message += &format!(" {} is {what}.", words::bytes(shares.of(class).bytes));
            }
        }
        self.add(Severity::Warning, "bloat", (spare.files > 0).then_some(Fix::Vacuum), message);
    }

    pub(super) fn layout(&mut self, latest: &Snapshot) {
        let small = file_size::target_size(&latest.definition).unwrap_or(file_size::DEFAULT_TARGET) / 8;
        // Values that cannot be read have a finding of their own.
        if let Ok(partitions) = Partitions::of(latest) {
            self.small_files(&partitions, small);
            self.tiny_partitions(&partitions, small);
            self.skew(&partitions);
        }
        self.heavy_vectors(latest);
        let uncounted = latest.files().filter(|file| file.records.is_none()).count();
        if uncounted > 0 {
            let message = format!(
                "There are no statistics for {} of the table's {}, so every filter reads those. Optimize writes \
                 statistics for each file that it rewrites.",
                words::number(uncounted as u64),
                count(latest.totals().files, "file")
            );
            self.add(Severity::Info, "no-statistics", None, message);
        }
    }

    fn small_files(&mut self, partitions: &Partitions, small: u64) {
        let latest = &partitions.snapshot;
        let in_partition =
            |partition: &PartitionFiles| partition.files.iter().filter(|&&id| latest.file(id).size < small).count();
        let counts = partitions.all.iter().map(in_partition);
        let all_small: usize = counts.clone().sum();
        let mergeable: usize = counts.filter(|&files| files > 1).sum();
        if mergeable < SMALL_FILES {
            return;
        }
        let merged = match all_small - mergeable {
            0 => "optimize merges them".into(),
            _ => format!("optimize merges the {} that share a partition", words::number(mergeable as u64)),
        };
        let files = part_of(all_small, latest.totals().files as usize, "file");
        let message = format!("{files} are under {}. Every query opens each one; {merged}.", words::bytes(small));
        self.add(Severity::Warning, "small-files", Some(Fix::Optimize), message);
    }

    fn tiny_partitions(&mut self, partitions: &Partitions, small: u64) {
        let all = &partitions.all;
        let tiny = all.iter().filter(|partition| partition.bytes < small).count();
        if tiny >= TINY_PARTITIONS && tiny > all.len() / 2 {
            let message = format!(
                "{} are under {}, and the median holds {}. Optimize never merges across partitions: write the table \
                 again with coarser partitions than {}, or with none.",
                part_of(tiny, all.len(), "partition"),
                words::bytes(small),
                words::bytes(median(all.iter().map(|partition| partition.bytes))),
                words::list(&partitions.snapshot.definition.metadata.partition_columns)
            );
            self.add(Severity::Warning, "tiny-partitions", None, message);
        }
    }

    /// Compares row counts where the log has them, since the size of a small file is mostly its footer.
    fn skew(&mut self, partitions: &Partitions) {
        let by_rows = partitions.all.iter().all(|partition| partition.rows.is_some());
        let size = |partition: &PartitionFiles| partition.rows.filter(|_| by_rows).unwrap_or(partition.bytes);
        let format_size = |size: u64| if by_rows { count(size, "row") } else { words::bytes(size) };
        let Some(largest) = partitions.all.iter().max_by_key(|partition| size(partition)) else { return };
        let typical = median(partitions.all.iter().map(size)).max(1);
        if size(largest) >= typical.saturating_mul(SKEW).max(if by_rows { SKEWED_ROWS } else { SKEWED_BYTES }) {
            let message = format!(
                "The partition {} holds {}, {} times the median of {}. A job that works by partition waits for that \
                 one. Partition by a more even column, or cluster the table.",
                words::clipped(&partitions.label(largest), 120),
                format_size(size(largest)),
                words::number(size(largest) / typical),
                format_size(typical)
            );
            self.add(Severity::Warning, "skew", None, message);
        }
    }

    fn heavy_vectors(&mut self, latest: &Snapshot) {
        let heavy: Vec<&DataFile> = latest.files().filter(|file| file.has_heavy_vector()).collect();
        if !heavy.is_empty() {
            let rows = count(heavy.iter().map(|file| file.deleted_rows()).fold(0, u64::saturating_add), "deleted row");
            let message = format!(
                "Deletion vectors hide {rows} in {}. Every query reads and drops them; optimize writes those files \
                 without them.",
                count(heavy.len(), "file")
            );
            self.add(Severity::Warning, "heavy-vectors", Some(Fix::Optimize), message);
        }
    }
}
