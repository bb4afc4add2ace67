//! Every file in a table's folder, and what the log says about it. Vacuum deletes only by this survey.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
    /// An index entry that names it.
    pub file: Option<FileId>,
}

impl Item {
    /// Whether vacuum may delete it once it is old enough.
    pub fn can_expire(&self) -> bool {
        self.role < Role::Live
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
    /// Absolute paths of live files that are not there.
    pub lost: Vec<String>,
    /// Logged paths that reach an item by another spelling or through a link.
    pub aliases: HashMap<String, String>,
}

#[derive(Clone, Copy)]
struct Claim {
    role: Role,
    until: i64,
    file: Option<FileId>,
}

/// By logged path, each with whether the listing showed it.
type Claims<'a> = HashMap<Cow<'a, str>, (Claim, AtomicBool)>;

fn claims(index: &Index) -> Result<Claims<'_>> {
    let mut claims = Claims::with_capacity(index.files.len());
    let mut claim = |path, vector: &Option<Arc<Vector>>, role: Role, until: i64, file: Option<FileId>| -> Result<()> {
        let vector = vector.as_ref().map(|vector| vector.path()).transpose()?.flatten();
        for path in [Cow::Borrowed(path)].into_iter().chain(vector.map(Into::into)) {
            let (known, _) = claims.entry(path).or_insert_with(|| (Claim { role, until, file }, false.into()));
            *known = Claim { role: known.role.max(role), until: known.until.max(until), file: file.or(known.file) };
        }
        Ok(())
    };
    for (id, (file, life)) in index.files.iter().zip(index.lives.iter()).enumerate() {
        let (role, until) =
            life.died().map_or((Role::Live, i64::MAX), |step| (Role::Removed, index.commits[step].time));
        claim(&*file.path, &file.vector, role, until, Some(id))?;
    }
    let mut seen_in_step = (usize::MAX, 0);
    for (step, removal) in index.removals.iter() {
        seen_in_step = (*step, if seen_in_step.0 == *step { seen_in_step.1 + 1 } else { 1 });
        let commit = &index.commits[*step];
        // After a commit's own removes come the tombstones of its checkpoint, which are older than it.
        let is_tombstone = seen_in_step.1 > commit.effect.map_or(0, |effect| effect.removes);
        let until = removal.deleted_at.map_or(commit.time, |at| if is_tombstone { at } else { at.max(commit.time) });
        claim(&*removal.path, &removal.vector, Role::Removed, until, None)?;
    }
    for (step, file) in index.change_files.iter() {
        claim(&*file.path, &None, Role::ChangeData, index.commits[*step].time, None)?;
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
        let walk = Walk { snapshot, claims: claims(&table.index)?, partition_prefixes, depth, progress };
        let mut items = walk.folder("", None)?;
        items.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));

        // A path that the listing did not show as a plain file may still lead to one of the items.
        let unseen: Vec<_> = walk.claims.iter().filter(|(_, (_, seen))| !seen.load(Relaxed)).collect();
        let resolve = |&(path, (claim, _)): &(&Cow<'_, str>, &(Claim, _))| {
            Ok((path.to_string(), *claim, table.store.resolve(path)?))
        };
        let resolved: Vec<_> = unseen.par_iter().map(resolve).collect::<Result<_>>()?;
        let root = table.store.resolve("")?.unwrap_or_else(|| table.root().to_owned());
        let (mut lost, mut aliases) = (Vec::new(), HashMap::new());
        for (path, claim, real) in resolved {
            let Some(real) = real else {
                let is_absolute = store::is_remote(&path) || std::path::Path::new(&path).has_root();
                lost.extend((claim.role == Role::Live && is_absolute).then_some(path));
                continue;
            };
            let Ok(inside) = real.strip_prefix(&root) else { continue };
            let inside = inside.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            if let Ok(at) = items.binary_search_by(|item| item.path.cmp(&inside)) {
                let item = &mut items[at];
                (item.role, item.last_used, item.file) =
                    (item.role.max(claim.role), item.last_used.max(claim.until), item.file.or(claim.file));
                aliases.insert(path, inside);
            }
        }
        lost.sort();
        Ok(Self { snapshot: snapshot.clone(), items, lost, aliases })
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
        if !folder.is_empty() && entries.iter().any(marks_table) {
            fixed = fixed.or(Some(Role::Foreign));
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
            ("", "metadata" | "lost+found") => Some(Role::Foreign),
            _ if self.partition_prefixes.iter().any(|prefix| name.starts_with(prefix)) => None,
            _ => name.starts_with(['_', '.']).then_some(Role::Foreign),
        }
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
        if role >= Role::Live && self.depth == Depth::Expirable {
            return None;
        }
        let Stat { size, modified } = entry.stat()?;
        Some(Item {
            path,
            size,
            role,
            last_used: modified.max(claim.map_or(0, |claim| claim.until)),
            file: claim.and_then(|claim| claim.file),
        })
    }
}
