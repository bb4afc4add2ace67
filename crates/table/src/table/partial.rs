//! Reads only as much of a log in a bucket as the caller needs: a checkpoint, and the commits after it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result, Version, bail, uninterrupted};
use rayon::prelude::*;

use super::{Table, list_log};
use crate::log::folder;
use crate::log::names::LogListing;
use crate::{Address, CommitIndex, Config, Store};

/// Skipping fewer commits saves at most two round trips, and rows then keep the order that they have on a disk.
const WORTH_SKIPPING: Version = 128;
/// A listing starts this far before the last checkpoint, where it mostly finds the one before too.
const LISTING_MARGIN: Version = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogRange {
    Whole,
    /// The whole log is needed, and then a listing of the table's files.
    WholeAndFiles,
    /// This many of the newest versions are needed.
    Newest(u64),
    /// The versions from the first to the last are needed.
    Versions(Version, Version),
}

impl LogRange {
    pub fn at(at: At) -> Self {
        Self::between(at, at)
    }

    pub fn between(one: At, other: At) -> Self {
        match (one, other) {
            (At::Latest, At::Latest) => Self::Newest(1),
            (At::Version(one), At::Version(other)) => Self::Versions(one.min(other), one.max(other)),
            _ => Self::Whole,
        }
    }

    /// Returns the versions to read, starting at a checkpoint, or `None` if some are unlisted or nothing is saved.
    fn span(self, listing: &LogListing) -> Option<RangeInclusive<Version>> {
        let (first, last) = match self {
            Self::Whole | Self::WholeAndFiles => return None,
            Self::Newest(count) => (listing.commits.last()?.saturating_sub(count.max(1) - 1), Version::MAX),
            Self::Versions(first, last) if [first, last].iter().all(|end| listing.commits.contains(end)) => {
                (first, last)
            }
            Self::Versions(..) => return None,
        };
        let start = match listing.checkpoints.whole.range(..=first).next_back() {
            Some((&checkpoint, _)) if checkpoint >= WORTH_SKIPPING => checkpoint,
            _ if listing.commits.last()?.saturating_sub(last) >= WORTH_SKIPPING => 0,
            _ => return None,
        };
        Some(start..=last)
    }
}

impl Table {
    /// A log on a disk is always read whole.
    pub fn load_for(store: Store, range: LogRange, progress: &Progress) -> Result<Arc<Self>> {
        Self::load_watched(store, range, progress, |_| Ok(()))
    }

    /// Opens a table for its latest version. In a bucket, the other versions may be left unread.
    pub fn newest(root: &Address, config: &Config, progress: &Progress) -> Result<Arc<Self>> {
        Self::load_for(Store::of(root, config, progress)?, LogRange::Newest(1), progress)
    }

    /// `watch` sees the first listing that shows the newest commits, before any is read.
    pub fn load_watched(
        store: Store,
        range: LogRange,
        progress: &Progress,
        watch: impl FnOnce(&LogListing) -> Result<()>,
    ) -> Result<Arc<Self>> {
        if range == LogRange::WholeAndFiles {
            store.begin_folder_listing(progress);
        }
        let mut watch = Some(watch);
        let mut show = |listing: &LogListing| watch.take().map_or(Ok(()), |watch| watch(listing));
        if let Some(end) = list_end(&store, range, progress)? {
            show(&end)?;
            if let Some(table) = Self::load_part(&store, &end, range, progress)? {
                return Ok(table);
            }
        }
        let listing = list_log(&store, progress)?;
        show(&listing)?;
        match Self::load_part(&store, &listing, range, progress)? {
            Some(table) => Ok(table),
            None => Self::from_listing(store, listing, progress).map(Arc::new),
        }
    }

    /// Also returns `None` if the part is damaged. The whole log may make up for that, or else says what is wrong.
    fn load_part(
        store: &Store,
        listing: &LogListing,
        range: LogRange,
        progress: &Progress,
    ) -> Result<Option<Arc<Self>>> {
        let Some(span) = range.span(listing).filter(|_| store.is_remote()) else { return Ok(None) };
        let part = uninterrupted(Self::from_listing(store.clone(), listing.only(span), progress))?;
        let is_sound = |part: &Self| part.index.faults.is_empty() && part.commit(CommitIndex::FIRST).definition.is_ok();
        Ok(part.ok().filter(is_sound).map(|part| Arc::new(Self { is_partial: true, ..part })))
    }

    /// Guards an answer that would be wrong without the versions that were left unread.
    pub fn require_whole(&self) -> Result<()> {
        if self.is_partial {
            let first = self.version(CommitIndex::FIRST);
            bail!(Unavailable, "the commits before version {first} have not been read yet.", hint = "Wait for them.");
        }
        Ok(())
    }

    pub fn whole(self: &Arc<Self>, progress: &Progress) -> Result<Arc<Self>> {
        if self.is_partial { Self::load(self.store.clone(), progress) } else { Ok(self.clone()) }
    }
}

/// Lists only the end of a long log, around the version that `_last_checkpoint` names.
fn list_end(store: &Store, range: LogRange, progress: &Progress) -> Result<Option<LogListing>> {
    let (true, LogRange::Newest(count)) = (store.is_remote(), range) else { return Ok(None) };
    let Some(checkpoint) = folder::last_checkpoint(store, progress)? else { return Ok(None) };
    let first = checkpoint.saturating_sub(count.saturating_add(LISTING_MARGIN));
    if first == 0 {
        return Ok(None);
    }
    let listing = LogListing::read_from(store, first, progress)?;
    Ok(listing.checkpoints.whole.contains_key(&checkpoint).then_some(listing))
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Latest {
    /// The version is `None` if the log cannot be listed.
    pub version: Option<Version>,
    /// The table's [caveat](Table::caveat).
    pub caveat: Option<&'static str>,
}

/// Reads no commit, unless a table has staged commits and its catalog is not followed.
pub fn latest_versions(roots: &[&Address], config: &Config, progress: &Progress) -> Result<Vec<Latest>> {
    let latest = |root: &&Address| {
        let version = latest_version(root, config, progress).unwrap_or_default();
        progress.check().map(|()| version)
    };
    if roots.iter().all(|root| root.as_path().is_some()) {
        return roots.par_iter().map(latest).collect();
    }
    network::parallel_map(roots, latest)?.into_iter().collect()
}

fn latest_version(root: &Address, config: &Config, progress: &Progress) -> Result<Latest> {
    let store = Store::of(root, config, progress)?;
    if let Some(ratified) = store.ask_catalog(progress)? {
        return Ok(Latest { version: Some(ratified.latest), caveat: None });
    }
    let listing = list_end(&store, LogRange::Newest(1), progress)?.map_or_else(|| list_log(&store, progress), Ok)?;
    if listing.has_staging {
        let table = Table::load_for(store, LogRange::Newest(1), progress)?;
        return Ok(Latest { version: Some(table.latest_version()), caveat: table.caveat() });
    }
    Ok(Latest { version: listing.versions().last().map(|last| last.version), caveat: None })
}
