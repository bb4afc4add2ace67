//! Every file in a table's folder, and what the log says about it. Vacuum deletes only by this survey.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use rayon::prelude::*;

use super::log::names::LOG;
use super::log::vector::Vector;
use super::log::{FileId, Index};
use super::store::{self, Entry, EntryKind, Stat, absent_as_none};
use super::{Progress, Result, Snapshot};

/// Ordered so that the stronger reason to keep a file wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Looks like data, but no commit names it.
    Unnamed,
    ChangeData,
    Removed,
    Live,
    Log,
    /// Hidden, a link, another table's, or not data at all.
    Foreign,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Live,
    TimeTravel,
    Expired,
    NeverCommitted,
    ChangeData,
    Log,
    Other,
}

impl Class {
    pub const ALL: [Self; 7] =
        [Self::Live, Self::TimeTravel, Self::Expired, Self::NeverCommitted, Self::ChangeData, Self::Log, Self::Other];

    pub fn name(self) -> &'static str {
        ["live", "needed for time travel", "expired", "never committed", "change data", "log", "other"][self as usize]
    }
}

#[derive(Debug, Clone)]
pub struct Item {
    pub path: String,
    pub size: u64,
    pub role: Role,
    /// The later of its modification and its removal.
    pub last_used: i64,
    pub modified: i64,
    /// The time in its newest `remove` action, which is all that Spark goes by.
    pub deleted_at: Option<i64>,
    /// An index entry that names it.
    pub file: Option<FileId>,
}

impl Item {
    /// Whether vacuum may delete it once it is old enough.
    pub fn can_expire(&self) -> bool {
        self.role < Role::Live
    }

    pub fn has_expired(&self, cutoff: i64) -> bool {
        self.can_expire() && self.last_used < cutoff
    }

    pub fn class(&self, cutoff: i64) -> Class {
        match self.role {
            Role::Live => Class::Live,
            Role::Removed | Role::ChangeData if self.last_used < cutoff => Class::Expired,
            Role::Removed => Class::TimeTravel,
            Role::ChangeData => Class::ChangeData,
            Role::Unnamed => Class::NeverCommitted,
            Role::Log => Class::Log,
            Role::Foreign => Class::Other,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Only files that can expire, which saves asking the size of every live one.
    Expirable,
    Everything,
}

pub struct Survey {
    pub snapshot: Snapshot,
    /// By path.
    pub items: Vec<Item>,
    /// Live files that are not where the log says.
    pub lost: Vec<String>,
    /// Files that look unneeded, but may be one of the lost ones. They are [`Role::Foreign`].
    pub withheld: usize,
    /// Something that vacuum stays away from, and that Spark's would delete.
    pub exposed: Option<String>,
    /// Logged paths that reach an item by another spelling or through a link.
    pub aliases: HashMap<String, String>,
}

#[derive(Clone, Copy)]
struct Claim {
    role: Role,
    until: i64,
    deleted_at: Option<i64>,
    file: Option<FileId>,
}

impl Claim {
    fn new(role: Role, until: i64) -> Self {
        Self { role, until, deleted_at: None, file: None }
    }

    fn merged(self, other: Self) -> Self {
        Self {
            role: self.role.max(other.role),
            until: self.until.max(other.until),
            deleted_at: self.deleted_at.max(other.deleted_at),
            file: other.file.or(self.file),
        }
    }
}

/// By logged path, each with whether the listing showed it.
type Claims<'a> = HashMap<Cow<'a, str>, (Claim, AtomicBool)>;

fn claims(index: &Index) -> Result<Claims<'_>> {
    let mut claims = Claims::with_capacity(index.files.len());
    let mut claim = |path, vector: &Option<Arc<Vector>>, claim: Claim| -> Result<()> {
        let vector = vector.as_ref().map(|vector| vector.path()).transpose()?.flatten();
        for path in [Cow::Borrowed(path)].into_iter().chain(vector.map(Into::into)) {
            let (known, _) = claims.entry(path).or_insert_with(|| (claim, false.into()));
            *known = known.merged(claim);
        }
        Ok(())
    };
    for (id, (file, life)) in index.files.iter().zip(index.lives.iter()).enumerate() {
        let (role, until) =
            life.died().map_or((Role::Live, i64::MAX), |step| (Role::Removed, index.commits[step].time));
        claim(&*file.path, &file.vector, Claim { file: Some(id), ..Claim::new(role, until) })?;
    }
    let mut seen_in_step = (usize::MAX, 0);
    for (step, removal) in index.removals.iter() {
        seen_in_step = (*step, if seen_in_step.0 == *step { seen_in_step.1 + 1 } else { 1 });
        let commit = &index.commits[*step];
        // After a commit's own removes come the tombstones of its checkpoint, which are older than it.
        let is_tombstone = seen_in_step.1 > commit.effect.map_or(0, |effect| effect.removes);
        let until = removal.deleted_at.map_or(commit.time, |at| if is_tombstone { at } else { at.max(commit.time) });
        claim(
            &*removal.path,
            &removal.vector,
            Claim { deleted_at: removal.deleted_at, ..Claim::new(Role::Removed, until) },
        )?;
    }
    for (step, file) in index.change_files.iter() {
        claim(&*file.path, &None, Claim::new(Role::ChangeData, index.commits[*step].time))?;
    }
    Ok(claims)
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    claims: Claims<'a>,
    /// `name=` for each partition column.
    partition_prefixes: Vec<String>,
    depth: Depth,
    progress: &'a Progress,
    exposed: OnceLock<String>,
}

impl Survey {
    /// `snapshot` must be the latest version.
    pub fn take(snapshot: &Snapshot, depth: Depth, progress: &Progress) -> Result<Self> {
        progress.begin("Listing the folder", 0);
        let (table, definition) = (&snapshot.table, &snapshot.definition);
        let physical = definition.schema().into_iter().flat_map(|schema| {
            schema
                .columns
                .iter()
                .filter(|column| column.is_partition)
                .map(|column| column.physical_name().to_owned())
                .collect::<Vec<_>>()
        });
        let partition_prefixes =
            physical.chain(definition.metadata.partition_columns.clone()).map(|name| name + "=").collect();
        let claims = claims(&table.index)?;
        let walk = Walk { snapshot, claims, partition_prefixes, depth, progress, exposed: OnceLock::new() };
        let mut items = walk.folder("", None)?;
        items.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));

        // A path that the listing did not show as a plain file may still lead to one of the items.
        let unseen: Vec<_> = walk.claims.iter().filter(|(_, (_, seen))| !seen.load(Relaxed)).collect();
        let resolve = |&(path, (claim, _)): &(&Cow<'_, str>, &(Claim, _))| {
            Ok((path.to_string(), *claim, table.store.resolve(path)?))
        };
        let resolved: Vec<_> = unseen.par_iter().map(resolve).collect::<Result<_>>()?;
        let root = table.store.resolve("")?.unwrap_or_else(|| table.root().to_owned());
        let mut aliases = HashMap::new();
        let mut unresolved = Vec::new();
        for (path, claim, real) in resolved {
            let Some(real) = real else {
                unresolved.push((path, claim));
                continue;
            };
            let Ok(inside) = real.strip_prefix(&root) else { continue };
            let inside = inside.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            if let Ok(at) = items.binary_search_by(|item| item.path.cmp(&inside)) {
                let item = &mut items[at];
                item.role = item.role.max(claim.role);
                item.last_used = item.last_used.max(claim.until);
                item.deleted_at = item.deleted_at.max(claim.deleted_at);
                item.file = item.file.or(claim.file);
                aliases.insert(path, inside);
            }
        }
        let exposed = walk.exposed.into_inner();
        let mut survey = Self { snapshot: snapshot.clone(), items, lost: Vec::new(), withheld: 0, exposed, aliases };
        survey.doubt(&unresolved);
        Ok(survey)
    }

    /// A file that is not where the log says may be in the folder all the same, under another spelling.
    fn doubt(&mut self, unresolved: &[(String, Claim)]) {
        let mut by_name: HashMap<&str, Claim> = HashMap::new();
        for (path, claim) in unresolved {
            let known = by_name.entry(store::split(path).1).or_insert(*claim);
            *known = known.merged(*claim);
            if claim.role == Role::Live {
                self.lost.push(path.clone());
            }
        }
        self.lost.sort();
        for item in self.items.iter_mut().filter(|item| item.can_expire()) {
            let namesake = by_name.get(store::split(&item.path).1);
            let may_be_live = namesake.is_some_and(|claim| claim.role == Role::Live);
            if may_be_live || (item.role == Role::Unnamed && !self.lost.is_empty()) {
                item.role = Role::Foreign;
                self.withheld += 1;
                self.exposed.get_or_insert_with(|| item.path.clone());
            } else if let Some(claim) = namesake {
                item.last_used = item.last_used.max(claim.until);
            }
        }
    }

    pub fn item(&self, logged_path: &str) -> Option<&Item> {
        let path = self.aliases.get(logged_path).map_or(logged_path, String::as_str);
        self.items.binary_search_by(|item| item.path.as_str().cmp(path)).ok().map(|at| &self.items[at])
    }

    /// Files and bytes in each of [`Class::ALL`].
    pub fn totals(&self, cutoff: i64) -> [(u64, u64); 7] {
        let mut totals = [(0, 0); 7];
        for item in &self.items {
            let (files, bytes) = &mut totals[item.class(cutoff) as usize];
            (*files, *bytes) = (*files + 1, *bytes + item.size);
        }
        totals
    }
}

impl Walk<'_> {
    /// `fixed` is the role of everything in a folder that vacuum must stay out of.
    fn folder(&self, folder: &str, mut fixed: Option<Role>) -> Result<Vec<Item>> {
        let mut entries = Vec::new();
        absent_as_none(self.snapshot.table.store.list(folder, |entry| entries.push(entry)))?;
        self.progress.check()?;
        let marks_table = |entry: &Entry| [LOG, "_spark_metadata", ".hoodie"].contains(&&*entry.name);
        if fixed.is_none() && !folder.is_empty() && entries.iter().any(marks_table) {
            fixed = Some(Role::Foreign);
            self.expose(folder);
        }
        let (folders, files): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|entry| entry.kind == EntryKind::Folder);
        let mut items: Vec<Item> = files.into_par_iter().filter_map(|entry| self.item(folder, &entry, fixed)).collect();
        let inner = folders
            .into_iter()
            .map(|entry| (fixed.or_else(|| self.folder_role(folder, &entry.name)), store::join(folder, &entry.name)));
        let inner: Vec<_> = inner.filter(|(fixed, _)| fixed.is_none() || self.depth == Depth::Everything).collect();
        let walk = |(fixed, path): (Option<Role>, String)| match self.folder(&path, fixed) {
            // What vacuum stays out of, such as `lost+found`, need not be readable.
            Err(_) if fixed.is_some() => self.progress.check().map(|()| Vec::new()),
            found => found,
        };
        items.extend(inner.into_par_iter().map(walk).collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(items)
    }

    fn folder_role(&self, parent: &str, name: &str) -> Option<Role> {
        match (parent, name) {
            ("", LOG) => Some(Role::Log),
            ("", "_change_data") => None,
            // Iceberg keeps its metadata here, some of it as Parquet.
            ("", "metadata" | "lost+found") => {
                self.expose(name);
                Some(Role::Foreign)
            }
            // A path in it would read as one with a scheme.
            ("", _) if store::is_remote(&format!("{name}/")) => {
                self.expose(name);
                Some(Role::Foreign)
            }
            _ if self.partition_prefixes.iter().any(|prefix| name.starts_with(prefix)) => None,
            _ => name.starts_with(['_', '.']).then_some(Role::Foreign),
        }
    }

    fn expose(&self, path: &str) {
        self.exposed.get_or_init(|| path.to_owned());
    }

    fn item(&self, folder: &str, entry: &Entry, fixed: Option<Role>) -> Option<Item> {
        let (name, path) = (&entry.name, store::join(folder, &entry.name));
        let claim = self.claims.get(&*path).filter(|_| entry.kind == EntryKind::File).map(|(claim, seen)| {
            seen.store(true, Relaxed);
            *claim
        });
        let looks_like_data =
            name.ends_with(".parquet") || name.starts_with("deletion_vector_") && name.ends_with(".bin");
        let role = match (claim, fixed) {
            (Some(Claim { role: Role::Live, .. }), _) => Role::Live,
            (_, Some(role)) => role,
            _ if entry.kind == EntryKind::Link || name.starts_with(['_', '.']) => Role::Foreign,
            (Some(claim), _) => claim.role,
            (None, _) => {
                if looks_like_data {
                    Role::Unnamed
                } else {
                    Role::Foreign
                }
            }
        };
        if role == Role::Foreign && fixed.is_none() && !name.starts_with(['_', '.']) {
            self.expose(&path);
        }
        if role >= Role::Live && self.depth == Depth::Expirable {
            return None;
        }
        let Stat { size, modified } = entry.stat()?;
        Some(Item {
            path,
            size,
            role,
            last_used: modified.max(claim.map_or(0, |claim| claim.until)),
            modified,
            deleted_at: claim.and_then(|claim| claim.deleted_at),
            file: claim.and_then(|claim| claim.file),
        })
    }
}
