//! A sandbox's files in memory, from which the folder can be put back exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use deltaglass_core::{Error, Result, bail, words};

const MAX_BYTES: u64 = 20_000_000;
const MAX_FILES: usize = 2000;
/// The learner's progress lies beside the tables, and is no part of an image.
pub const PROGRESS_FILE: &str = "progress.json";

#[derive(Clone, Default, PartialEq, Eq)]
pub struct FolderImage {
    /// The paths are relative to the folder.
    files: BTreeMap<PathBuf, StoredFile>,
    folders: BTreeSet<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
struct StoredFile {
    content: Arc<[u8]>,
    /// A vacuum and time travel both go by a file's time.
    modified: SystemTime,
}

#[derive(Default)]
struct Listing {
    files: BTreeMap<PathBuf, fs::Metadata>,
    folders: BTreeSet<PathBuf>,
}

impl Listing {
    /// Links are not followed.
    fn of(root: &Path) -> io::Result<Self> {
        let mut listing = Self::default();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(root.join(&folder))? {
                let entry = entry?;
                let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
                if metadata.is_dir() {
                    listing.folders.insert(path.clone());
                    pending.push(path);
                } else if metadata.is_file() && path != Path::new(PROGRESS_FILE) {
                    listing.files.insert(path, metadata);
                }
            }
        }
        Ok(listing)
    }
}

impl StoredFile {
    fn matches(&self, metadata: &fs::Metadata) -> bool {
        metadata.len() == self.content.len() as u64 && metadata.modified().is_ok_and(|time| time == self.modified)
    }
}

impl FolderImage {
    /// Shares the content of the files that an `earlier` image has.
    pub fn take(root: &Path, earlier: &Self) -> Result<Self> {
        let failed = |cause: io::Error| Error::io("read", root, &cause);
        let listing = Listing::of(root).map_err(failed)?;
        if listing.files.len() > MAX_FILES || listing.files.values().map(fs::Metadata::len).sum::<u64>() > MAX_BYTES {
            bail!(
                OverLimit,
                "a sandbox holds at most {} files and {}.",
                words::number(MAX_FILES as u64),
                words::bytes(MAX_BYTES),
                hint = "Write fewer rows, or start the lesson again."
            );
        }
        let mut files = BTreeMap::new();
        for (path, metadata) in listing.files {
            let file = match earlier.files.get(&path).filter(|file| file.matches(&metadata)) {
                Some(file) => file.clone(),
                None => StoredFile {
                    content: fs::read(root.join(&path)).map_err(failed)?.into(),
                    modified: metadata.modified().map_err(failed)?,
                },
            };
            files.insert(path, file);
        }
        Ok(Self { files, folders: listing.folders })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Path) -> bool) {
        self.files.retain(|path, _| is_kept(path));
    }

    /// Makes the folder hold exactly this image.
    pub fn restore(&self, root: &Path) -> Result<()> {
        self.write(root).map_err(|cause| Error::io("put back", root, &cause))
    }

    fn write(&self, root: &Path) -> io::Result<()> {
        let listing = Listing::of(root)?;
        for (path, metadata) in &listing.files {
            if !self.files.get(path).is_some_and(|file| file.matches(metadata)) {
                fs::remove_file(root.join(path))?;
            }
        }
        for folder in listing.folders.difference(&self.folders).collect::<Vec<_>>().into_iter().rev() {
            fs::remove_dir_all(root.join(folder))?;
        }
        for folder in &self.folders {
            fs::create_dir_all(root.join(folder))?;
        }
        for (path, file) in self.files.iter().filter(|(path, _)| !root.join(path).exists()) {
            let mut written = File::create_new(root.join(path))?;
            written.write_all(&file.content)?;
            written.set_modified(file.modified)?;
        }
        Ok(())
    }
}
