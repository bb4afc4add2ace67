//! The files of a symlink manifest: for each partition, a list of its data files by their full names.

use std::collections::BTreeMap;

use deltaglass_core::model::{Definition, Partition};
use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_table::store::{self, EntryKind};
use deltaglass_table::table::spark_location;
use deltaglass_table::{Address, Snapshot, Store, Table};
use itertools::Itertools;

pub const FOLDER: &str = "_symlink_format_manifest";
const LIST: &str = "manifest";
/// On a disk, Spark keeps a checksum beside each list, and treats a mismatch as damage.
const HADOOP_CHECKSUM: &str = ".manifest.crc";

/// The lines of each list, by the folder that it is in.
#[derive(Default)]
pub struct Lists(BTreeMap<String, Vec<String>>);

impl Lists {
    pub fn read(store: &Store, progress: &Progress) -> Result<Self> {
        if !store.has_folder(FOLDER, progress)? {
            return Ok(Self::default());
        }
        if store.is_remote() {
            // The store caches what it fetched from a bucket, since no other file of a table changes.
            store.forget();
        }
        let mut lists = Self::default();
        let mut folders = vec![FOLDER.to_owned()];
        while !folders.is_empty() {
            let contents = network::parallel_map(&folders, |folder| read_folder(store, folder, progress))?;
            for (folder, content) in std::mem::take(&mut folders).into_iter().zip(contents) {
                let Content { lines, inner_folders } = content?;
                folders.extend(inner_folders);
                lists.0.extend(lines.map(|lines| (folder, lines)));
            }
        }
        Ok(lists)
    }

    /// Builds the lists that Spark would write for a version. `root` is how they name the table's folder.
    pub fn of(snapshot: &Snapshot, root: &str) -> Self {
        let mut lists = Self::default();
        if snapshot.definition.metadata.partition_columns.is_empty() {
            lists.0.insert(FOLDER.into(), Vec::new());
        }
        for file in snapshot.files() {
            let folder = folder_of(&snapshot.definition, &file.partition);
            lists.0.entry(folder).or_default().push(full_name(root, &file.path));
        }
        lists
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.values().flatten().map(String::as_str)
    }

    /// Whether both give each partition the same files, however they name the table's folder.
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.file_names().eq(other.file_names())
    }

    fn file_names(&self) -> impl Iterator<Item = (&String, Vec<&str>)> {
        self.0
            .iter()
            .map(|(folder, lines)| (folder, lines.iter().map(|line| store::file_name(line)).sorted().collect()))
    }

    /// Returns the table's folder as these lists write it, since their readers may know only one of a cloud's schemes.
    pub fn root(&self, table: &Table) -> String {
        let Some(root) = table.root().as_url() else { return file_url(&table.root().to_string()) };
        let root_in = |line: &str| {
            let address = Address::of(line);
            let inside = address.as_url()?.inside(root)?;
            Some(line.strip_suffix(inside)?.trim_end_matches('/').to_owned())
        };
        self.lines().find_map(root_in).unwrap_or_else(|| spark_location(&table.store))
    }

    /// Writes the lists that differ from the `old` ones, and then deletes those of partitions that have gone.
    pub fn replace(&self, old: &Self, store: &Store, progress: &Progress) -> Result<()> {
        for (folder, lines) in &self.0 {
            if old.0.get(folder).is_some_and(|old| old.iter().sorted().eq(lines.iter().sorted())) {
                continue;
            }
            store.create_folder(folder)?;
            if !store.is_remote() {
                store.delete(&[&store::join(folder, HADOOP_CHECKSUM)], progress)?;
            }
            let content = lines.iter().map(|line| format!("{line}\n")).join("");
            store.replace(&store::join(folder, LIST), content.as_bytes(), progress)?;
            store.sync_folder(folder)?;
        }
        for folder in old.0.keys().filter(|folder| !self.0.contains_key(*folder)) {
            store.delete(&[&store::join(folder, HADOOP_CHECKSUM), &store::join(folder, LIST)], progress)?;
            store.sync_folder(folder)?;
        }
        Ok(())
    }
}

struct Content {
    /// This is `None` if the folder has no list.
    lines: Option<Vec<String>>,
    inner_folders: Vec<String>,
}

fn read_folder(store: &Store, folder: &str, progress: &Progress) -> Result<Content> {
    let mut entries = Vec::new();
    store.list(folder, progress, |entry| entries.push(entry))?;
    let mut content = Content { lines: None, inner_folders: Vec::new() };
    for entry in entries {
        let path = store::join(folder, &entry.name);
        match (entry.kind, entry.name == LIST) {
            (EntryKind::File, true) => {
                let mut bytes = Vec::new();
                // A bucket refuses to send a range of an empty object.
                if let Some(stat) = entry.stat().filter(|stat| stat.size > 0) {
                    let file = store.open_sized(&path, Some(stat.size), progress)?;
                    bytes = file.decode(|| Ok(file.range(0, file.stat.size)?))?;
                }
                let text = String::from_utf8_lossy(&bytes);
                content.lines = Some(text.lines().filter(|line| !line.is_empty()).map(String::from).collect());
            }
            (EntryKind::File, false) => {}
            (EntryKind::Folder, false) => content.inner_folders.push(path),
            (EntryKind::Folder, true) | (EntryKind::Link, _) => bail!(
                Denied,
                "{} is not a plain part of a symlink manifest.",
                store.locate(&path),
                hint = "Move it out of the manifest's folder."
            ),
        }
    }
    Ok(content)
}

/// Hadoop escapes nothing in a `file:` URL.
fn file_url(path: &str) -> String {
    if cfg!(windows) { format!("file:/{}", path.replace('\\', "/")) } else { format!("file:{path}") }
}

fn full_name(root: &str, path: &str) -> String {
    if store::is_remote(path) {
        path.to_owned()
    } else if store::is_absolute(path) {
        file_url(path)
    } else {
        store::join(root, path.trim_start_matches("./"))
    }
}

/// A list's folder is named after the partition's values, wherever its data files are.
fn folder_of(definition: &Definition, partition: &Partition) -> String {
    let mut folder = FOLDER.to_owned();
    for (name, value) in definition.partition_values(partition) {
        let value = value.filter(|value| !value.is_empty()).unwrap_or("__HIVE_DEFAULT_PARTITION__");
        folder += &format!("/{}={}", hive_escaped(name), hive_escaped(value));
    }
    folder
}

fn hive_escaped(text: &str) -> String {
    let special = if cfg!(windows) { "\"#%'*/:=?\\{[]^ <>|" } else { "\"#%'*/:=?\\{[]^" };
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_ascii_control() || special.contains(letter) {
            escaped += &format!("%{:02X}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}
