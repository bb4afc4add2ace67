//! Keeps a symlink manifest up to date. Through it, Presto, Athena and Redshift read a table as plain Parquet files.

mod lists;

use std::sync::Arc;

use deltaglass_core::model::Definition;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::{Error, Progress, Result, Version, error, words};
use deltaglass_table::log::actions::decode_path;
use deltaglass_table::{DataFile, FileId, Snapshot, Store, Table, store};
use hashbrown::HashSet;

use super::actions::{self, Action};
use super::gate::Runner;
use lists::{FOLDER, Lists};

pub const PROPERTY: &str = "delta.compatibility.symlinkFormatManifest.enabled";
const GENERATE: &str = "In Spark, run GENERATE symlink_format_manifest for the table.";
/// The manifest is written at most this many times while other writers keep committing.
const ATTEMPTS: usize = 5;

/// What a change of the table's files means for its manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manifest {
    Absent,
    /// The table asks for a current manifest, or the manifest lists the latest version.
    Rewritten,
    /// The manifest was generated once, for an earlier version. Its readers may be meant to see that one.
    LeftAlone,
}

impl Manifest {
    /// Fails if the commit of these actions would leave a table that its manifest cannot describe.
    pub fn before_commit(base: &Snapshot, actions: &[Action], progress: &Progress) -> Result<Self> {
        let mut removed: HashSet<FileId> = HashSet::new();
        let mut added = Vec::new();
        for action in actions {
            match action {
                Action::Remove(remove) => removed.extend([remove.file]),
                Action::Add(add) => added.push(&add.fields),
                _ => {}
            }
        }
        if removed.is_empty() && added.is_empty() {
            return Ok(Self::Absent);
        }
        let definition = actions::definition_after(base, actions)?;
        let staying = base.file_ids().filter(|id| !removed.contains(id)).map(|id| base.file(id));
        let manifest = Self::of(base, &definition, staying, progress)?;
        if manifest == Self::Rewritten {
            for add in added {
                let path = add.get("path").and_then(|path| path.as_str()).unwrap_or_default();
                check_file(&decode_path(path), add.get("deletionVector").is_some_and(|vector| !vector.is_null()))?;
            }
        }
        Ok(manifest)
    }

    /// Decides for a table that will have this `definition`, and these `files` among others.
    fn of<'a>(
        latest: &Snapshot,
        definition: &Definition,
        files: impl Iterator<Item = &'a DataFile>,
        progress: &Progress,
    ) -> Result<Self> {
        let store = &latest.table.store;
        let lists = Lists::read(store, progress)?;
        if !definition.is_on(PROPERTY) {
            if lists.is_empty() {
                return Ok(Self::Absent);
            }
            if !latest.definition.is_on(PROPERTY) && !lists.has_same_files(&Lists::of(latest, "")) {
                return Ok(Self::LeftAlone);
            }
        }
        if !lists.is_empty() {
            check_place(latest, &lists)?;
        }
        if store.has_folder(FOLDER, progress)? && !store.is_own_folder(FOLDER)? {
            return Err(obstacle(format_args!("{FOLDER} is a link")));
        }
        check_table(definition, files)?;
        Ok(Self::Rewritten)
    }

    /// `table` is the one on which `version` was committed.
    pub fn after_commit(self, table: &Arc<Table>, version: Version, progress: &Progress) -> Result<()> {
        if self != Self::Rewritten {
            return Ok(());
        }
        rewrite(table, &table.store.winding_up(progress)).map_err(|error| {
            let context = format!("version {version} was committed, but the symlink manifest is out of date");
            error.context(context).with_hint(GENERATE)
        })
    }
}

/// Returns the manifest warning for a plan that changes files. It fails as [`Manifest::before_commit`] would.
pub fn plan_warning<'a>(
    runner: Runner,
    latest: &Snapshot,
    definition_afterwards: &Definition,
    files_afterwards: impl Iterator<Item = &'a DataFile>,
    progress: &Progress,
) -> Result<Option<String>> {
    if runner == Runner::Spark {
        let is_outdated = !definition_afterwards.is_on(PROPERTY) && latest.table.store.has_folder(FOLDER, progress)?;
        return Ok(is_outdated.then(|| format!("Spark will not rewrite the symlink manifest by itself. {GENERATE}")));
    }
    Ok(match Manifest::of(latest, definition_afterwards, files_afterwards, progress)? {
        Manifest::Absent => None,
        Manifest::Rewritten => Some("The symlink manifest is rewritten too, so its readers get the new files.".into()),
        Manifest::LeftAlone => {
            Some(format!("The symlink manifest is of an earlier version, and is left as it is. {GENERATE}"))
        }
    })
}

/// The last part of each path that the manifest lists, in lower case. Its readers need those files.
pub fn listed_names(store: &Store, progress: &Progress) -> Result<HashSet<String>> {
    Ok(Lists::read(store, progress)?.lines().map(|line| store::file_name(line).to_lowercase()).collect())
}

fn rewrite(table: &Arc<Table>, progress: &Progress) -> Result<()> {
    let mut table = table.clone();
    for _ in 0..ATTEMPTS {
        table = table.current(progress)?;
        let latest = table.latest()?;
        check_table(&latest.definition, latest.files())?;
        let old = Lists::read(&table.store, progress)?;
        Lists::of(&latest, &old.root(&table)).replace(&old, &table.store, progress)?;
        // A later writer may have written its lists before these.
        if !table.store.has_commit(latest.version() + 1, progress)? {
            break;
        }
    }
    Ok(())
}

/// A folder may be a mounted bucket, whose readers could do nothing with the names that its files have here.
fn check_place(latest: &Snapshot, lists: &Lists) -> Result<()> {
    if latest.table.store.is_remote() || latest.files().any(|file| store::is_remote(&file.path)) {
        return Ok(());
    }
    let Some(line) = lists.lines().find(|line| store::is_remote(line) && !line.starts_with("file:")) else {
        return Ok(());
    };
    let scheme = line.split(':').next().unwrap_or_default();
    let error = obstacle(format_args!("it names the files by {scheme}: URLs, and the table was opened as a folder"));
    Err(error.with_hint(format!("Open the table by its URL. If this is a copy, delete its folder {FOLDER}.")))
}

fn check_table<'a>(definition: &Definition, mut files: impl Iterator<Item = &'a DataFile>) -> Result<()> {
    if definition.schema()?.mapping != ColumnMapping::None {
        return Err(obstacle("its readers cannot follow column mapping"));
    }
    files.try_for_each(|file| check_file(&file.path, file.vector.is_some()))
}

fn check_file(path: &str, has_vector: bool) -> Result<()> {
    if has_vector {
        return Err(obstacle(format_args!("its readers would see the rows that a deletion vector hides in {path}")));
    }
    if path.contains(['\n', '\r']) {
        return Err(obstacle(format_args!("it cannot hold the line break in {}", words::printable(path))));
    }
    Ok(())
}

fn obstacle(cause: impl std::fmt::Display) -> Error {
    error!(
        Denied,
        "the table's symlink manifest could not be kept up to date: {cause}.",
        hint = "If nothing reads it any more, delete the folder {FOLDER} and switch {PROPERTY} off."
    )
}
