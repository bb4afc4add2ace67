//! Locks on a table's folders, between deltaglass's own processes. They never wait, and end with their process.

use std::fs::File;
use std::io;
use std::path::Path;

use deltaglass_core::Result;

use super::{Store, StoreCall};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    Exclusive,
}

/// The outcome of asking for a lock. A held lock is released when this is dropped.
pub enum Lock {
    Held(File),
    Busy,
    /// A bucket has no locks, and neither has every file system.
    Unsupported,
}

impl Store {
    pub fn try_lock(&self, folder: &str, sharing: Sharing) -> Result<Lock> {
        if self.is_remote() {
            return Ok(Lock::Unsupported);
        }
        self.call(StoreCall::Open, folder, |full| lock(full, sharing))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child process that is just starting shares the handle, so closing it would not be enough.
        if let Self::Held(handle) = self {
            let _ = handle.unlock();
        }
    }
}

/// The lock is on the folder itself, so it needs no room and leaves no file.
#[cfg(not(windows))]
fn lock(folder: &Path, sharing: Sharing) -> io::Result<Lock> {
    use std::fs::TryLockError;

    let handle = File::open(folder)?;
    let locked = if sharing == Sharing::Shared { handle.try_lock_shared() } else { handle.try_lock() };
    Ok(match locked {
        Ok(()) => Lock::Held(handle),
        Err(TryLockError::WouldBlock) => Lock::Busy,
        Err(TryLockError::Error(_)) => Lock::Unsupported,
    })
}

/// Windows cannot lock a folder. An empty file that only one process can open, and that goes with it, stands in.
#[cfg(windows)]
fn lock(folder: &Path, _: Sharing) -> io::Result<Lock> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    Ok(match options.open(folder.join(".deltaglass.lock")) {
        Ok(handle) => Lock::Held(handle),
        Err(cause) if cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Lock::Busy,
        Err(_) => Lock::Unsupported,
    })
}
