//! Keeps what was costly to get and cannot change: blocks of log files from buckets, and the figures of commits.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use bytes::Bytes;
use deltaglass_core::{Error, Result};
use parking_lot::Mutex;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

pub const DEFAULT_CACHE_LIMIT: u64 = 1 << 30;
/// Each shard has its share of the limit, so that a write need not measure the whole cache.
const SHARDS: usize = 16;
/// A file takes at least this many bytes of a disk.
const DISK_BLOCK: u64 = 4096;

pub struct Cache {
    pub folder: PathBuf,
    pub limit: u64,
    /// The bytes in each shard, once it has been measured.
    shards: [Mutex<Option<u64>>; SHARDS],
}

struct CachedFile {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, shards: Default::default() }
    }

    fn shard_folder(&self, shard: usize) -> PathBuf {
        self.folder.join(format!("{shard:x}"))
    }

    fn place(&self, name: &str) -> (usize, PathBuf) {
        let hash = xxh3_128(name.as_bytes());
        let shard = hash as usize % SHARDS;
        (shard, self.shard_folder(shard).join(format!("{hash:032x}")))
    }

    /// A file starts with its checksum, so one that was cut short or changed counts as absent.
    pub fn get(&self, name: &str) -> Option<Bytes> {
        let mut file = File::options().read(true).write(true).open(self.place(name).1).ok()?;
        let mut stored = Vec::new();
        file.read_to_end(&mut stored).ok()?;
        let (checksum, content) = stored.split_first_chunk()?;
        if u64::from_le_bytes(*checksum) != xxh3_64(content) {
            return None;
        }
        file.set_modified(SystemTime::now()).ok()?;
        Some(Bytes::from(stored).slice(size_of::<u64>()..))
    }

    /// Reading goes on without a cache that cannot be written.
    pub fn put(&self, name: &str, content: &[u8]) {
        if let Err(cause) = self.write(name, content) {
            tracing::warn!("cannot write to the cache in {}: {cause}", self.folder.display());
        }
    }

    pub fn remove(&self, name: &str) {
        if let Err(cause) = fs::remove_file(self.place(name).1)
            && cause.kind() != io::ErrorKind::NotFound
        {
            tracing::warn!("cannot delete from the cache in {}: {cause}", self.folder.display());
        }
    }

    fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let (shard, path) = self.place(name);
        let share = self.limit / SHARDS as u64;
        let bytes = ((size_of::<u64>() + content.len()) as u64).next_multiple_of(DISK_BLOCK);
        if bytes > share {
            return Ok(());
        }
        let mut known = self.shards[shard].lock();
        let held = match known.take() {
            Some(held) if held + bytes <= share => held,
            // Making room for many blocks keeps the next writes from measuring the shard again.
            Some(_) => self.trim(shard, (share - bytes) / 8 * 7)?,
            None => {
                private_folder().create(self.shard_folder(shard))?;
                self.trim(shard, share - bytes)?
            }
        };
        private_file().open(path)?.write_all(&[&xxh3_64(content).to_le_bytes(), content].concat())?;
        *known = Some(held + bytes);
        Ok(())
    }

    fn contents(&self, shard: usize) -> io::Result<Vec<CachedFile>> {
        let entries = match fs::read_dir(self.shard_folder(shard)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        // Another process may delete a file at any moment.
        let kept = |entry: fs::DirEntry| {
            let found = entry.metadata().ok()?;
            let bytes = found.len().max(1).next_multiple_of(DISK_BLOCK);
            Some(CachedFile { used: found.modified().ok()?, bytes, path: entry.path() })
        };
        Ok(entries.flatten().filter(is_block).filter_map(kept).collect())
    }

    /// Deletes the least recently used blocks, and returns the bytes that are left.
    fn trim(&self, shard: usize, max_bytes: u64) -> io::Result<u64> {
        let mut files = self.contents(shard)?;
        files.sort_by_key(|file| file.used);
        let mut held: u64 = files.iter().map(|file| file.bytes).sum();
        for file in files {
            if held <= max_bytes {
                break;
            }
            match fs::remove_file(&file.path) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => held -= file.bytes,
            }
        }
        Ok(held)
    }

    /// Deletes blocks until at most `max_bytes` are left, and returns the bytes that are left.
    pub fn shrink_to(&self, max_bytes: u64) -> Result<u64> {
        let trim = |shard| self.trim(shard, max_bytes / SHARDS as u64);
        (0..SHARDS).map(trim).sum::<io::Result<u64>>().map_err(|cause| Error::io("tidy", &self.folder, &cause))
    }
}

/// A folder called `cache` may hold someone else's files too, and those are never deleted.
fn is_block(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    name.len() == 32 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
}

/// A log holds column names, and values in its statistics.
fn private_folder() -> fs::DirBuilder {
    let mut builder = fs::DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    options.write(true).create(true).truncate(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_keeps_its_limit_and_rejects_changed_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("cache"), 1 << 20);
        for number in 0..600 {
            cache.put(&number.to_string(), &[7; 5000]);
        }
        assert!((1 << 19..=1 << 20).contains(&cache.shrink_to(u64::MAX).unwrap()));
        assert_eq!(cache.get("599").unwrap(), vec![7; 5000]);
        File::options().write(true).open(cache.place("599").1).unwrap().set_len(4000).unwrap();
        assert_eq!(cache.get("599"), None);
        assert_eq!(cache.shrink_to(0).unwrap(), 0);
    }
}
