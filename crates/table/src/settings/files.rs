//! Reads and writes deltaglass's own JSON files.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use deltaglass_core::drafts::{self, NewFileAccess};
use deltaglass_core::model::time;
use deltaglass_core::{Error, ErrorKind, Result, error};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Returns `None` if there is no file yet. A file of a format after `newest_format` is refused.
pub fn read_value(path: &Path, newest_format: u64) -> Result<Option<Value>> {
    let text = match fs::read_to_string(path) {
        // A link that leads nowhere is a file that cannot be read, not one that was never written.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        read => read.map_err(|cause| Error::io("read", path, &cause))?,
    };
    let text = text.trim_start_matches('\u{feff}');
    let json: Value = serde_json::from_str(text).map_err(|cause| unusable(path, cause))?;
    if json["format"].as_u64().is_some_and(|format| format > newest_format) {
        return Err(unusable(path, "a later release of deltaglass wrote it"));
    }
    Ok(Some(json))
}

/// Deserializes the result of [`read_value`]. A missing file gives the default.
pub fn typed<T: DeserializeOwned + Default>(path: &Path, json: Option<Value>) -> Result<T> {
    match json {
        Some(json) => serde_json::from_value(json).map_err(|cause| unusable(path, cause)),
        None => Ok(T::default()),
    }
}

pub fn read_json<T: DeserializeOwned + Default>(path: &Path, newest_format: u64) -> Result<T> {
    typed(path, read_value(path, newest_format)?)
}

fn unusable(path: &Path, cause: impl Display) -> Error {
    error!(Corrupt, "{} cannot be used: {cause}.", path.display())
}

/// Where `read` found the file unusable, it is copied aside, so that saving never destroys it, and `fresh` takes its
/// place. The returned text is a notice for the user.
pub fn or_replaced<T: Serialize>(read: Result<T>, path: &Path, fresh: T) -> Result<(T, Option<String>)> {
    let error = match read {
        Ok(stored) => return Ok((stored, None)),
        Err(error) if error.kind == ErrorKind::Corrupt => error,
        Err(error) => return Err(error),
    };
    let aside = path.with_extension(format!("set-aside-{}.json", time::now()));
    fs::copy(path, &aside).map_err(|cause| Error::io("set aside", path, &cause))?;
    write_json(path, &fresh)?;
    Ok((fresh, Some(format!("{} It is now {}.", error.message, aside.display()))))
}

/// Replaces the file whole or not at all.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let failed = |cause: io::Error| Error::io("write", path, &cause);
    fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).map_err(failed)?;
    let text = serde_json::to_vec_pretty(value)?;
    drafts::replace(path, NewFileAccess::Owner, |mut draft| draft.write_all(&text).map_err(failed))
}

/// Keeps other windows and commands from changing the files of a folder, until it is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(".lock");
    let locked = || {
        fs::create_dir_all(folder)?;
        let file = File::options().create(true).truncate(false).write(true).open(&path)?;
        file.lock()?;
        Ok(file)
    };
    locked().map_err(|cause| Error::io("lock", &path, &cause))
}
