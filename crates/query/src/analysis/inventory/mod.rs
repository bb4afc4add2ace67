//! Every file in a table's folder, and what the log says about it. Vacuum deletes only by this inventory.

mod added_files;
mod claims;
mod damage;
mod external;
mod item;
mod neighbours;
mod walk;

use deltaglass_core::{Progress, Result};
use deltaglass_table::store::{self, PathTarget};
use deltaglass_table::{FileId, Snapshot};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use claims::{Claim, Claims};
use walk::Walk;

pub use added_files::AddedFiles;
pub use item::{Amount, Class, Item, Role, SizeByClass};
pub use neighbours::Neighbours;

/// A file's stat result takes about as much memory as its index entry, so they are requested in batches.
pub(super) const STAT_BATCH_SIZE: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Lists only the files that can expire, which saves asking for the size of every live one.
    Expirable,
    Everything,
}

pub struct Inventory {
    pub snapshot: Snapshot,
    /// The files other than live data files, sorted by path.
    pub items: Vec<Item>,
    /// Live data files are kept apart, since most files are live and the index already has their paths.
    live_sizes: Vec<(FileId, u64)>,
    /// Live files that are not where the log says.
    pub lost: Vec<String>,
    /// The log's mismatch with its newest checksum. [`Depth::Expirable`] checks for one only where it matters.
    pub checksum_disagreement: Option<String>,
    /// A sentence on what is wrong with the latest version. Every file that looks unneeded is then withheld.
    pub damage: Option<String>,
    nested_tables: Vec<String>,
    /// The places that were searched for clones.
    pub neighbours: Neighbours,
    /// The other tables for which files are withheld.
    pub clones: Vec<String>,
    /// The tables around this one whose logs cannot be read at all.
    pub unread_neighbours: Vec<String>,
    pub manifested: usize,
    /// A path that this vacuum leaves alone and Spark's would delete.
    pub spark_would_delete: Option<String>,
    /// Maps each logged path that is encoded differently, or goes through a link, to the listed path.
    pub aliases: HashMap<String, String>,
}

pub struct MeasuredFile<'a> {
    pub path: &'a str,
    pub file: Option<FileId>,
    pub class: Class,
    pub size: u64,
}

/// A logged path that the listing did not show as a plain file.
struct Unlisted<'a> {
    path: &'a str,
    claim: Claim,
    target: PathTarget,
}

impl Inventory {
    /// `snapshot` must be the latest version.
    pub fn take(snapshot: &Snapshot, depth: Depth, progress: &Progress) -> Result<Self> {
        progress.begin("Listing the folder", 0);
        let table = &snapshot.table;
        let listing = table.folder_listing(progress)?;
        let (claims, entries) = rayon::join(|| Claims::of(&table.index), || listing.list(""));
        let claims = claims?;
        let walk = Walk::new(snapshot, &listing, &claims, depth, progress);
        let mut items = walk.items(entries?)?;
        items.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let mut inventory = Self {
            snapshot: snapshot.clone(),
            items,
            live_sizes: walk.live_sizes.into_inner(),
            lost: Vec::new(),
            checksum_disagreement: None,
            damage: None,
            nested_tables: walk.nested_tables.into_inner(),
            neighbours: Neighbours::default(),
            clones: Vec::new(),
            unread_neighbours: Vec::new(),
            manifested: 0,
            spark_would_delete: walk.spark_would_delete.into_inner(),
            aliases: HashMap::new(),
        };

        let unlisted = claims.unlisted();
        let targets = listing.targets(&unlisted.iter().map(|(path, _)| *path).collect_vec())?;
        let mut unresolved = Vec::new();
        for ((path, claim), target) in unlisted.into_iter().zip(targets) {
            let file = Unlisted { path, claim, target };
            match &file.target {
                PathTarget::Inside(inside) => inventory.claim_by_alias(&file, inside),
                PathTarget::Nowhere | PathTarget::OtherStorage => unresolved.push(file),
                PathTarget::Outside => {}
            }
        }
        inventory.withhold_doubtful(&unresolved);
        inventory.withhold_for_repair(&listing, depth, progress)?;
        Ok(inventory)
    }

    /// Gives a path's claim to the item that it leads to.
    fn claim_by_alias(&mut self, alias: &Unlisted<'_>, path: &str) {
        let Some(at) = self.position_of(path) else { return };
        let item = &mut self.items[at];
        item.role = item.role.max(alias.claim.role);
        item.last_used = item.last_used.max(alias.claim.until);
        item.deleted_at = item.deleted_at.max(alias.claim.deleted_at);
        item.file = item.file.or(alias.claim.file);
        self.aliases.insert(alias.path.to_owned(), path.to_owned());
    }

    /// A file that is not where the log says may still be in the folder, under a path that is written differently.
    fn withhold_doubtful(&mut self, unresolved: &[Unlisted<'_>]) {
        let mut by_name: HashMap<&str, Claim> = HashMap::new();
        for file in unresolved {
            let known = by_name.entry(store::file_name(file.path)).or_insert(file.claim);
            *known = known.merged(file.claim);
            if file.claim.role == Role::Live && matches!(file.target, PathTarget::Nowhere) {
                self.lost.push(file.path.to_owned());
            }
        }
        self.lost.sort();
        for item in self.items.iter_mut().filter(|item| item.can_expire()) {
            let namesake = by_name.get(store::file_name(&item.path));
            if namesake.is_some_and(|claim| claim.role == Role::Live) {
                item.role = Role::Withheld;
                self.spark_would_delete.get_or_insert_with(|| item.path.clone());
            } else if let Some(claim) = namesake {
                item.last_used = item.last_used.max(claim.until);
            }
        }
    }

    /// Keeps the files that a symlink manifest lists, by their [`store::bare_name`].
    pub fn withhold_for_manifest(&mut self, names: &HashSet<String>) {
        let is_listed = |item: &&mut Item| item.can_expire() && names.contains(&store::bare_name(&item.path));
        for item in self.items.iter_mut().filter(is_listed) {
            item.role = Role::Withheld;
            self.manifested += 1;
            self.spark_would_delete.get_or_insert_with(|| item.path.clone());
        }
    }

    pub fn withheld(&self) -> Amount {
        let mut amount = Amount::default();
        for item in self.items.iter().filter(|item| item.role == Role::Withheld) {
            amount.add_file(item.size);
        }
        amount
    }

    fn position_of(&self, path: &str) -> Option<usize> {
        self.items.binary_search_by(|item| item.path.as_str().cmp(path)).ok()
    }

    pub fn listed_path<'a>(&'a self, logged_path: &'a str) -> &'a str {
        self.aliases.get(logged_path).map_or(logged_path, String::as_str)
    }

    pub fn measured(&self, cutoff: i64) -> impl Iterator<Item = MeasuredFile<'_>> {
        let live = self.live_sizes.iter().map(|&(id, size)| MeasuredFile {
            path: &self.snapshot.file(id).path,
            file: Some(id),
            class: Class::Live,
            size,
        });
        let others = self.items.iter().map(move |item| MeasuredFile {
            path: &item.path,
            file: item.file,
            class: item.class(cutoff),
            size: item.size,
        });
        live.chain(others)
    }

    pub fn shares(&self, cutoff: i64) -> SizeByClass {
        let mut shares = SizeByClass::default();
        for file in self.measured(cutoff) {
            shares.add_file(file.class, file.size);
        }
        shares
    }
}
