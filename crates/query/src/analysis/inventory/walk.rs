//! Lists a table's folder, and gives each file its role.

use std::sync::OnceLock;

use deltaglass_core::model::Definition;
use deltaglass_core::{Progress, Result};
use deltaglass_table::discovery::markers::{self, is_hidden};
use deltaglass_table::log::names::LOG;
use deltaglass_table::store::{self, Entry, EntryKind, FolderListing, Stat};
use deltaglass_table::{FileId, Snapshot};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::claims::{Claim, Claims};
use super::{Depth, Item, Role};

/// Smaller parallel jobs cost more than they save, in a table of many small partitions.
const FILES_PER_JOB: usize = 64;

pub struct Walk<'a> {
    snapshot: &'a Snapshot,
    listing: &'a FolderListing<'a>,
    claims: &'a Claims<'a>,
    /// The prefix `name=` of each partition column.
    partition_prefixes: Vec<String>,
    depth: Depth,
    progress: &'a Progress,
    /// The first path that this vacuum leaves alone and Spark's would delete.
    pub spark_would_delete: OnceLock<String>,
    pub live_sizes: Mutex<Vec<(FileId, u64)>>,
    pub nested_tables: Mutex<Vec<String>>,
}

struct Folder {
    path: String,
    /// The role of everything inside, if vacuum must stay out.
    fixed_role: Option<Role>,
    /// Whether another program also writes data files there, and so may own one that the log never named.
    is_shared: bool,
}

impl<'a> Walk<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        listing: &'a FolderListing<'a>,
        claims: &'a Claims<'a>,
        depth: Depth,
        progress: &'a Progress,
    ) -> Self {
        Self {
            snapshot,
            listing,
            claims,
            partition_prefixes: partition_prefixes(&snapshot.definition),
            depth,
            progress,
            spark_would_delete: OnceLock::new(),
            live_sizes: Mutex::default(),
            nested_tables: Mutex::default(),
        }
    }

    /// `entries` are the listing of the table's root folder.
    pub fn items(&self, entries: Vec<Entry>) -> Result<Vec<Item>> {
        // With UniForm, the other formats only describe this table's own files.
        let other_formats = self.snapshot.definition.property("delta.universalFormat.enabledFormats");
        let is_shared = markers::has_other_format(&entries) && other_formats.is_none_or(str::is_empty);
        self.items_under(Folder { path: String::new(), fixed_role: None, is_shared }, entries)
    }

    fn items_under(&self, mut folder: Folder, mut entries: Vec<Entry>) -> Result<Vec<Item>> {
        self.progress.check()?;
        if !folder.path.is_empty() {
            self.read_markers(&mut folder, &entries);
        }
        let subfolders: Vec<Entry> = entries.extract_if(.., |entry| entry.kind == EntryKind::Folder).collect();
        let files = entries.into_par_iter().with_min_len(FILES_PER_JOB);
        let mut items: Vec<Item> = files.filter_map(|entry| self.item(&folder, &entry)).collect();

        let mut to_list = Vec::new();
        for entry in subfolders {
            let fixed_role = folder.fixed_role.or_else(|| self.folder_role(&folder.path, &entry.name));
            // A folder that vacuum stays out of is listed too, since a clone may be in it.
            if entry.name != LOG || self.depth == Depth::Everything {
                let path = store::join(&folder.path, &entry.name);
                to_list.push(Folder { path, fixed_role, is_shared: folder.is_shared });
            }
        }
        let inner: Vec<Vec<Item>> =
            to_list.into_par_iter().map(|inner| self.list_inner(inner)).collect::<Result<_>>()?;
        items.extend(inner.into_iter().flatten());
        Ok(items)
    }

    /// Applies the marker files of a subfolder. It must not be called for the table's root.
    fn read_markers(&self, folder: &mut Folder, entries: &[Entry]) {
        if markers::has_folder(entries, LOG) {
            self.nested_tables.lock().push(folder.path.clone());
        }
        if folder.fixed_role.is_none() && markers::is_table(entries) {
            folder.fixed_role = Some(Role::Foreign);
            self.note_spark_would_delete(&folder.path);
        }
        // The partitions of a table that was converted from plain Parquet keep its marks.
        folder.is_shared |= !self.is_partition(store::file_name(&folder.path)) && markers::is_dataset(entries);
    }

    fn is_partition(&self, name: &str) -> bool {
        self.partition_prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    fn list_inner(&self, folder: Folder) -> Result<Vec<Item>> {
        // What vacuum stays out of, such as `lost+found`, need not be readable.
        let may_be_unreadable = folder.fixed_role.is_some();
        let listed = self.listing.list(&folder.path).and_then(|entries| self.items_under(folder, entries));
        if listed.as_ref().is_err_and(|error| !error.is_interruption()) && may_be_unreadable {
            self.progress.check()?;
            return Ok(Vec::new());
        }
        listed
    }

    fn folder_role(&self, parent: &str, name: &str) -> Option<Role> {
        match (parent, name) {
            ("", LOG) => Some(Role::Log),
            ("", "_change_data") => None,
            // Iceberg keeps Parquet files in `metadata`. A path in a folder named like a scheme would parse as a URL.
            ("", _) if matches!(name, "metadata" | "lost+found") || store::is_remote(&format!("{name}/")) => {
                self.note_spark_would_delete(name);
                Some(Role::Foreign)
            }
            _ if self.is_partition(name) => None,
            _ if is_hidden(name) => Some(Role::Foreign),
            _ => None,
        }
    }

    fn note_spark_would_delete(&self, path: &str) {
        self.spark_would_delete.get_or_init(|| path.to_owned());
    }

    fn item(&self, folder: &Folder, entry: &Entry) -> Option<Item> {
        let path = store::join(&folder.path, &entry.name);
        let claim = if entry.kind == EntryKind::File { self.claims.mark_listed(&path) } else { None };
        let role = file_role(entry, claim, folder);
        if role == Role::Foreign && folder.fixed_role.is_none() && !is_hidden(&entry.name) {
            self.note_spark_would_delete(&path);
        }
        if role >= Role::Live && self.depth == Depth::Expirable {
            return None;
        }
        let Stat { size, modified } = entry.stat()?;
        let file = claim.and_then(|claim| claim.file);
        // A deletion vector has the id of its data file, so it stays an item, with a path of its own.
        if let Some(file) = file
            && role == Role::Live
            && *self.snapshot.file(file).path == *path
        {
            self.live_sizes.lock().push((file, size));
            return None;
        }
        Some(Item {
            path,
            size,
            role,
            last_used: modified.max(claim.map_or(0, |claim| claim.until)),
            modified,
            deleted_at: claim.and_then(|claim| claim.deleted_at),
            file,
        })
    }
}

fn file_role(entry: &Entry, claim: Option<Claim>, folder: &Folder) -> Role {
    if claim.is_some_and(|claim| claim.role == Role::Live) {
        return Role::Live;
    }
    if let Some(role) = folder.fixed_role {
        return role;
    }
    if entry.kind == EntryKind::Link || is_hidden(&entry.name) {
        return Role::Foreign;
    }
    match claim {
        Some(claim) => claim.role,
        None if looks_like_data(&entry.name) && !folder.is_shared => Role::Unnamed,
        None => Role::Foreign,
    }
}

fn looks_like_data(name: &str) -> bool {
    name.ends_with(".parquet") || (name.starts_with("deletion_vector_") && name.ends_with(".bin"))
}

/// A partition's folder may be named after the column's logical or physical name.
fn partition_prefixes(definition: &Definition) -> Vec<String> {
    let mut prefixes: Vec<String> =
        definition.metadata.partition_columns.iter().map(|name| format!("{name}=")).collect();
    if let Ok(schema) = definition.schema() {
        for column in schema.columns.iter().filter(|column| column.is_partition) {
            prefixes.push(format!("{}=", column.physical_name()));
        }
    }
    prefixes
}
