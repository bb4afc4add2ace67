//! Collects what the log says about each path that it names.

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::Result;
use deltaglass_table::FileId;
use deltaglass_table::log::Index;
use deltaglass_table::log::deletion_vector::DeletionVector;
use deltaglass_table::log::file_set_check::FileSetCheck;
use hashbrown::HashMap;
use itertools::Itertools;

use super::Role;

/// A reason to keep a file.
#[derive(Clone, Copy)]
pub struct Claim {
    pub role: Role,
    /// The last time at which a version needed the file.
    pub until: i64,
    pub deleted_at: Option<i64>,
    pub file: Option<FileId>,
}

impl Claim {
    fn new(role: Role, until: i64) -> Self {
        Self { role, until, deleted_at: None, file: None }
    }

    fn live(file: FileId) -> Self {
        Self { file: Some(file), ..Self::new(Role::Live, i64::MAX) }
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            role: self.role.max(other.role),
            until: self.until.max(other.until),
            deleted_at: self.deleted_at.max(other.deleted_at),
            file: other.file.or(self.file),
        }
    }
}

struct Entry {
    claim: Claim,
    was_listed: AtomicBool,
}

/// Each logged path is in `live` or in `others`, never in both.
pub struct Claims<'a> {
    index: &'a Index,
    /// The live data files that nothing else names. Most paths are these, and an entry takes ten times the memory.
    live: FileSetCheck<'a>,
    others: HashMap<Cow<'a, str>, Entry>,
}

impl<'a> Claims<'a> {
    pub fn of(index: &'a Index) -> Result<Self> {
        let mut claims = Self { index, live: FileSetCheck::new(index), others: HashMap::new() };
        claims.add_data_files()?;
        claims.add_removals()?;
        for (commit_index, file) in index.change_files.iter() {
            claims.add(Cow::Borrowed(&file.path), Claim::new(Role::ChangeData, index.commits[*commit_index].time));
        }
        Ok(claims)
    }

    fn add_data_files(&mut self) -> Result<()> {
        let index = self.index;
        for ((id, file), life) in index.files.numbered().zip(index.lives.iter()) {
            let claim = match life.died() {
                None => Claim::live(id),
                Some(commit_index) => {
                    Claim { file: Some(id), ..Claim::new(Role::Removed, index.commits[commit_index].time) }
                }
            };
            let is_named = self.others.contains_key(&*file.path) || self.live.find(&file.path).is_some();
            if claim.role == Role::Live && file.vector.is_none() && !is_named {
                self.live.insert(id);
            } else {
                self.add_with_vector(&file.path, file.vector.as_deref(), claim)?;
            }
        }
        Ok(())
    }

    fn add_removals(&mut self) -> Result<()> {
        let index = self.index;
        for (commit_index, removals) in &index.removals.iter().chunk_by(|(commit_index, _)| *commit_index) {
            let commit = &index.commits[commit_index];
            let own_removes = commit.effect.map_or(0, |effect| effect.removes);
            for (nth, (_, removal)) in (0..).zip(removals) {
                // After a commit's own removes come the tombstones of its checkpoint, which are older than it.
                let is_tombstone = nth >= own_removes;
                let until = match removal.deleted_at {
                    None => commit.time,
                    Some(deleted_at) if is_tombstone => deleted_at,
                    Some(deleted_at) => deleted_at.max(commit.time),
                };
                let claim = Claim { deleted_at: removal.deleted_at, ..Claim::new(Role::Removed, until) };
                self.add_with_vector(&removal.path, removal.vector.as_deref(), claim)?;
            }
        }
        Ok(())
    }

    fn add_with_vector(&mut self, path: &'a str, vector: Option<&DeletionVector>, claim: Claim) -> Result<()> {
        self.add(Cow::Borrowed(path), claim);
        if let Some(vector) = vector
            && let Some(vector_path) = vector.path()?
        {
            self.add(Cow::Owned(vector_path), claim);
        }
        Ok(())
    }

    fn add(&mut self, path: Cow<'a, str>, mut claim: Claim) {
        if let Some(id) = self.live.remove(&path) {
            claim = Claim::live(id).merged(claim);
        }
        let entry = self.others.entry(path).or_insert(Entry { claim, was_listed: AtomicBool::new(false) });
        entry.claim = entry.claim.merged(claim);
    }

    /// Notes that the listing shows a plain file at this path, and returns the claim on it.
    pub fn mark_listed(&self, path: &str) -> Option<Claim> {
        if let Some(id) = self.live.find(path) {
            self.live.mark_seen(id);
            return Some(Claim::live(id));
        }
        let entry = self.others.get(path)?;
        entry.was_listed.store(true, Relaxed);
        Some(entry.claim)
    }

    pub fn unlisted(&self) -> Vec<(&str, Claim)> {
        let live = self.live.unseen().map(|id| (&*self.index.files[id].path, Claim::live(id)));
        let others = self.others.iter().filter(|(_, entry)| !entry.was_listed.load(Relaxed));
        live.chain(others.map(|(path, entry)| (&**path, entry.claim))).collect()
    }
}
