//! The first commit of a new table. Its folder is no table until that commit is there.

use deltaglass_core::model::Definition;
use deltaglass_core::model::definition::IN_COMMIT_TIMESTAMPS;
use deltaglass_core::{Progress, Result, Version, absent_as_none, bail};
use deltaglass_table::Store;
use deltaglass_table::bucket::PROBE_PREFIX;
use deltaglass_table::discovery::location::enclosing_table;
use deltaglass_table::log::names::LOG;
use deltaglass_table::store::{self, EntryKind};

use super::actions::Action;
use super::publishing::{self, CommitId, CommitInfo};
use super::{NewFiles, conflict, row_ids};

/// Dropping it uncommitted deletes the files.
pub struct Creation {
    pub files: NewFiles,
    pub actions: Vec<Action>,
}

/// Fails unless a table can be made here. Empty folders do not count, since an interrupted attempt leaves some.
pub fn check_place(store: &Store, progress: &Progress) -> Result<()> {
    let root = store.root();
    check_outside_tables(store, progress)?;
    if root.as_path().is_some_and(|path| path.is_file()) {
        bail!(Invalid, "{root} is a file.", hint = "Choose a folder that is new or empty.");
    }
    if !has_file(store, "", progress)? {
        return Ok(());
    }
    if is_taken(store, progress)? {
        bail!(Invalid, "the table {root} already exists, so its folder is not empty.", hint = "Choose another name.");
    }
    bail!(
        Invalid,
        "{root} is not empty, and a vacuum of a table there would delete what it holds.",
        hint = "Choose another folder."
    )
}

pub fn check_outside_tables(store: &Store, progress: &Progress) -> Result<()> {
    let root = store.root();
    if let Some(parent) = root.parent()
        && let Some(outer) = enclosing_table(&parent, &store.config, progress)?
    {
        bail!(
            Invalid,
            "{root} is inside the table {}, whose vacuum would delete it.",
            outer.root,
            hint = "Choose another folder."
        );
    }
    Ok(())
}

pub fn make_folder(store: &Store, progress: &Progress) -> Result<()> {
    store.prepare_to_write(progress)?;
    store.create_folder("")?;
    store.sync_folder("..")
}

pub fn is_taken(store: &Store, progress: &Progress) -> Result<bool> {
    has_file(store, LOG, progress)
}

fn has_file(store: &Store, folder: &str, progress: &Progress) -> Result<bool> {
    let mut entries = Vec::new();
    absent_as_none(store.list(folder, progress, |entry| entries.push((entry.kind, entry.name))))?;
    for (kind, name) in entries.into_iter().filter(|(_, name)| !name.starts_with(PROBE_PREFIX)) {
        if kind != EntryKind::Folder || has_file(store, &store::join(folder, &name), progress)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Creation {
    pub fn begin(store: &Store, definition: &Definition, progress: &Progress) -> Result<Self> {
        check_place(store, progress)?;
        Self::among_files(store, definition, progress)
    }

    /// Begins a table in a folder whose files are to become its own.
    pub fn among_files(store: &Store, definition: &Definition, progress: &Progress) -> Result<Self> {
        make_folder(store, progress)?;
        Ok(Self { files: NewFiles::new(store), actions: Action::defining(definition, None)? })
    }

    pub fn commit(self, definition: &Definition, info: &CommitInfo, progress: &Progress) -> Result<Version> {
        let store = &self.files.store;
        let now = store.now();
        let id = CommitId::default();
        let mut fields = id.fields(info, now);
        fields["isBlindAppend"] = true.into();
        if definition.is_on(IN_COMMIT_TIMESTAMPS) {
            fields["inCommitTimestamp"] = now.into();
        }
        let content = publishing::content(&fields, &row_ids::assigned(&self.actions, definition, None)?, now);
        progress.check()?;
        store.create_folder(LOG)?;
        if !id.publish(&self.files, 0, &content, progress)? {
            return Err(conflict("another writer has made a table there"));
        }
        publishing::sync(store, 0)
    }
}
