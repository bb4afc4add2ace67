//! Writes a file outside any table, such as an export or the settings, so that it appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result, absent_as_none, bail};

/// Linux has the same limit on a chain of links.
const MAX_LINKS: usize = 40;

/// Who may read a file that did not exist before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NewFileAccess {
    Owner,
    /// The umask decides, as for any other program's file.
    Usual,
}

/// Follows links to the file that writing to `path` changes. The file need not exist, but its folder must.
pub fn destination(path: &Path) -> Result<PathBuf> {
    let failed = |cause: io::Error| Error::io("write", path, &cause);
    if path.exists() && !path.is_file() {
        bail!(Invalid, "{} is not an ordinary file.", path.display(), hint = "Choose another name.");
    }
    let mut file = std::path::absolute(path).map_err(failed)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { break };
        if !file.is_symlink() {
            return Ok(dunce::canonicalize(folder).map_err(failed)?.join(name));
        }
        file = folder.join(fs::read_link(&file).map_err(failed)?);
    }
    bail!(Invalid, "{} leads to no file.", path.display(), hint = "Choose another name, or repair the link.")
}

/// Lets `write` fill a temporary file, and renames that to `path`. A file that exists keeps its permissions.
pub fn replace(path: &Path, readers: NewFileAccess, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let failed = |cause: io::Error| Error::io("write", path, &cause);
    let file = destination(path)?;
    // A rename would replace even a read-only file, so opening the file for writing checks the permission first.
    let old = absent_as_none(File::options().write(true).open(&file).map_err(failed))?;
    let draft = draft_beside(&file, if old.is_some() { NewFileAccess::Owner } else { readers }).map_err(failed)?;
    write(draft.as_file())?;
    if let Some(old) = old {
        copy_permissions(&old, draft.as_file()).map_err(failed)?;
    }
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(&file).map(drop).map_err(|cause| failed(cause.error))
}

fn draft_beside(file: &Path, readers: NewFileAccess) -> io::Result<NamedTempFile> {
    let folder = file.parent().unwrap_or(file);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".deltaglass-");
    match readers {
        NewFileAccess::Owner => builder.tempfile_in(folder),
        NewFileAccess::Usual => builder.make_in(folder, |name| File::create_new(name)),
    }
}

#[cfg(unix)]
fn copy_permissions(old: &File, draft: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let (wanted, found) = (old.metadata()?, draft.metadata()?);
    // Only root may give a file away. For anyone else the draft stays their own, which lets no new reader in.
    let _ = fchown(draft, Some(wanted.uid()), None);
    let has_group = found.gid() == wanted.gid() || fchown(draft, None, Some(wanted.gid())).is_ok();
    if !has_group {
        // The group's permissions are dropped, since they would go to another group.
        return draft.set_permissions(fs::Permissions::from_mode(wanted.mode() & 0o700));
    }
    #[cfg(target_os = "linux")]
    copy_acl(old, draft)?;
    let mode = wanted.mode() & 0o777;
    // Some file systems give every file one mode, and refuse any request to change it.
    if draft.metadata()?.mode() & 0o777 != mode {
        draft.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn copy_permissions(old: &File, draft: &File) -> io::Result<()> {
    draft.set_permissions(old.metadata()?.permissions())
}

/// With an ACL, the mode's group bits are only its mask. Copied alone, they would let the whole group in.
#[cfg(target_os = "linux")]
fn copy_acl(old: &File, draft: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    let name = c"system.posix_acl_access".as_ptr();
    let mut list = vec![0_u8; 64 << 10];
    // SAFETY: the name ends with a zero, and the buffer has the length that is given.
    let length = unsafe { libc::fgetxattr(old.as_raw_fd(), name, list.as_mut_ptr().cast(), list.len()) };
    let Ok(length) = usize::try_from(length) else {
        // The old file has no ACL, so the draft drops the one that it may have inherited from its folder.
        // SAFETY: the name ends with a zero.
        unsafe { libc::fremovexattr(draft.as_raw_fd(), name) };
        return Ok(());
    };
    // SAFETY: the name ends with a zero, and the first call has filled `length` bytes of the buffer.
    let status = unsafe { libc::fsetxattr(draft.as_raw_fd(), name, list.as_ptr().cast(), length, 0) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
