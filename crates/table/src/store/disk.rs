//! Calls to a disk. They stay on `std::fs`, since `object_store`'s local store never syncs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::{Error, ErrorKind, Result, absent_as_none};

use super::{Address, Entry, EntryKind, EntrySource, Stat, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StoreCall {
    List,
    Stat,
    Open,
    Read,
    Create,
    Write,
    Sync,
    Publish,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    /// The call has taken effect.
    After,
}

/// Runs around each call and may fail it. Tests use it to inject faults and races.
pub type Interceptor = Arc<dyn Fn(StoreCall, Phase, &str) -> io::Result<()> + Send + Sync>;

impl From<&fs::Metadata> for Stat {
    fn from(found: &fs::Metadata) -> Self {
        Self { size: found.len(), modified: found.modified().map_or(0, time::millis) }
    }
}

impl Store {
    pub fn intercepted(self, interceptor: Interceptor) -> Self {
        Self { interceptor: Some(interceptor), ..self }
    }

    /// Whether a write has failed because the disk, or the user's share of it, is full.
    pub fn is_out_of_room(&self, error: &Error) -> bool {
        let full = Error::from(io::Error::from(io::ErrorKind::StorageFull));
        !self.is_remote() && error.kind == full.kind && error.hint == full.hint
    }

    pub(super) fn call<T>(&self, call: StoreCall, path: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let Address::Local(full) = self.locate(path) else {
            return Err(Error::internal(format_args!("{path} was taken for a file on a disk")));
        };
        tracing::debug!("{call:?} {}", full.display());
        self.intercept(call, path, || work(&full)).map_err(|cause| {
            let verb = match call {
                StoreCall::List => "list",
                StoreCall::Stat | StoreCall::Open | StoreCall::Read => "read",
                StoreCall::Delete => "delete",
                StoreCall::Create | StoreCall::Write | StoreCall::Sync | StoreCall::Publish => "write",
            };
            let mut error = Error::io(verb, &full, &cause);
            if call == StoreCall::Publish && cause.kind() == io::ErrorKind::AlreadyExists {
                error.kind = ErrorKind::Conflict;
            }
            error
        })
    }

    pub(super) fn intercept<T>(
        &self,
        call: StoreCall,
        path: &str,
        work: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(interceptor) = &self.interceptor else { return work() };
        interceptor(call, Phase::Before, path)?;
        let value = work()?;
        interceptor(call, Phase::After, path)?;
        Ok(value)
    }

    /// Returns the path with links and dots resolved, if it exists.
    pub(super) fn resolve(&self, path: &str) -> Result<Option<PathBuf>> {
        absent_as_none(self.call(StoreCall::Stat, path, |full| dunce::canonicalize(full)))
    }

    /// Names that are not Unicode are left out, since no log can name them.
    pub(super) fn list_on_disk(&self, folder: &str, mut visit: impl FnMut(Entry)) -> Result<()> {
        self.call(StoreCall::List, folder, |full| {
            for found in fs::read_dir(full)? {
                let found = found?;
                let (Ok(name), Ok(kind)) = (found.file_name().into_string(), found.file_type()) else { continue };
                let kind = match kind {
                    _ if kind.is_symlink() => EntryKind::Link,
                    _ if kind.is_dir() => EntryKind::Folder,
                    _ => EntryKind::File,
                };
                visit(Entry { name, kind, found: EntrySource::OnDisk(found) });
            }
            Ok(())
        })
    }

    pub(super) fn stat_on_disk(&self, path: &str) -> Result<Option<Stat>> {
        absent_as_none(self.call(StoreCall::Stat, path, |full| Ok(Stat::from(&fs::metadata(full)?))))
    }

    pub(super) fn publish_on_disk(&self, path: &str, content: &[u8]) -> Result<()> {
        let draft = self.draft(path, content)?;
        self.call(StoreCall::Publish, path, |full| {
            draft.persist_noclobber(full).map(drop).map_err(|failed| failed.error)
        })
    }

    pub(super) fn replace_on_disk(&self, path: &str, content: &[u8]) -> Result<()> {
        let draft = self.draft(path, content)?;
        self.call(StoreCall::Publish, path, |full| draft.persist(full).map(drop).map_err(|failed| failed.error))
    }

    /// Writes and syncs a hidden temporary file beside `path`.
    fn draft(&self, path: &str, content: &[u8]) -> Result<tempfile::NamedTempFile> {
        let mut draft = self.call(StoreCall::Create, path, |full| {
            let folder = full.parent().unwrap_or(full);
            // A plain create gives the file the same permissions as any other writer's.
            tempfile::Builder::new()
                .prefix(".deltaglass-")
                .suffix(".tmp")
                .make_in(folder, |name| File::create_new(name))
        })?;
        self.call(StoreCall::Write, path, |_| draft.write_all(content))?;
        self.call(StoreCall::Sync, path, |_| draft.as_file().sync_all())?;
        Ok(draft)
    }
}
