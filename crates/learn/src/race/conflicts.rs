//! Spark's rules for a writer whose version another has taken. They are checked in Spark's order, commit by commit.

use std::collections::HashSet;

use deltaglass_core::{Progress, Result};
use deltaglass_query::analysis::anatomy::FileNames;
use deltaglass_table::Snapshot;
use deltaglass_table::log::actions::Actions;

use super::Verdict;
use super::footprint::Footprint;

pub struct Conflict {
    pub verdict: Verdict,
    /// Says what the other commit did.
    pub cause: String,
}

/// `own` holds the writer's actions. An optimize has no `footprint`, since it changes no row.
pub fn find(
    read: &Snapshot,
    own: &Actions,
    footprint: Option<&Footprint>,
    names: &FileNames,
    progress: &Progress,
) -> Result<Option<Conflict>> {
    let table = &read.table;
    let winners = || read.commit_index.next().through(table.last_index());
    let mut read_files: HashSet<&str> = own.removes.iter().map(|removal| &*removal.path).collect();
    if let Some(footprint) = footprint {
        read_files.extend(footprint.files(read, progress)?.into_iter().map(|id| &*read.file(id).path));
    }
    let removed_by = |winner| {
        let removed = table.index.removals_of(winner).map(|removal| &*removal.path);
        removed.filter(|path| read_files.contains(path)).collect::<Vec<_>>()
    };
    // After any conflict, an optimize tries again if the files that it has merged are all still live.
    let only_rearranges = !own.removes.is_empty() && !own.adds_data && !own.removes_data;
    if only_rearranges && winners().all(|winner| removed_by(winner).is_empty()) {
        return Ok(None);
    }
    for winner in winners() {
        let snapshot = table.snapshot(winner)?;
        let effect = snapshot.commit().effect.unwrap_or_default();
        let conflict = |verdict, what: &str| {
            Ok(Some(Conflict { verdict, cause: format!("version {} {what}", snapshot.version()) }))
        };
        if effect.sets_protocol && own.protocol.is_some() {
            return conflict(Verdict::ProtocolChangedException, "changed the protocol too");
        }
        if effect.sets_metadata {
            return conflict(Verdict::MetadataChangedException, "changed the table's definition");
        }
        if let (Some(footprint), Some(parent)) = (footprint, winner.previous()) {
            let added = table.index.live_only_in(winner, parent).collect();
            let added = footprint.in_its_partitions(&snapshot, added, progress)?;
            let paths: Vec<&str> = added.iter().map(|&id| &*snapshot.file(id).path).collect();
            if !paths.is_empty() {
                let what = format!("added {}, which it should have read", names.phrase(&paths));
                return conflict(Verdict::ConcurrentAppendException, &what);
            }
        }
        let removed = removed_by(winner);
        if !removed.is_empty() {
            let what = format!("removed {}, which it had read", names.phrase(&removed));
            return conflict(Verdict::ConcurrentDeleteReadException, &what);
        }
    }
    Ok(None)
}
