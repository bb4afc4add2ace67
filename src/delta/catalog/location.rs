//! From what a user types, drops or picks to a table's folder.

use std::path::{Path, PathBuf};

use crate::delta::log::names::LOG;
use crate::delta::{Error, Result, bail, error, store};

/// A table's folder, and the file or partition folder inside it that the user pointed at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub root: PathBuf,
    pub inside: Option<String>,
}

/// Reads a typed path: a `file:` URL, `~`, or one pasted with quotes or spaces around it.
pub fn typed_path(text: &str) -> Result<PathBuf> {
    if Path::new(text).exists() {
        return Ok(text.into());
    }
    let text = text.trim();
    let unquoted = ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let text = unquoted.unwrap_or(text);
    if text.is_empty() {
        bail!(Invalid, "no folder was given.", hint = "Give the folder that holds `_delta_log`.");
    }
    if store::is_remote(text) && !text.starts_with("file:") {
        bail!(
            Unsupported,
            "{text} is not on this machine.",
            hint = "deltaglass reads local folders: copy or mount the table first."
        );
    }
    if text.starts_with("file:") {
        // `#` and `?` are part of a folder's name here, not a fragment or a query.
        let url = url::Url::parse(&text.replace('#', "%23").replace('?', "%3F")).ok();
        let path = url.and_then(|url| url.to_file_path().ok());
        return path
            .ok_or_else(|| error!(Invalid, "{text} is not a local file URL.", hint = "Write it as file:///path."));
    }
    Ok(match (Path::new(text).strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    })
}

/// The absolute form of a typed path that exists.
pub fn existing_path(text: &str) -> Result<PathBuf> {
    let path = typed_path(text)?;
    // A linked `_delta_log` belongs to the folder that holds the link.
    let table = path.ancestors().take(2).find(|part| part.ends_with(LOG)).and_then(Path::parent);
    let wanted = table.filter(|table| !table.as_os_str().is_empty() && path.exists()).unwrap_or(&path);
    dunce::canonicalize(wanted).map_err(|cause| Error::io("open", &path, &cause))
}

pub fn is_table(folder: &Path) -> bool {
    folder.join(LOG).is_dir()
}

/// The table that `path` is, or lies in.
pub fn enclosing_table(path: &Path) -> Option<Location> {
    let root = path.ancestors().find(|folder| is_table(folder))?;
    let inside = path.strip_prefix(root).ok()?;
    let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
    let inside = (!parts.is_empty() && !inside.starts_with(LOG)).then(|| parts.join("/"));
    Some(Location { root: root.to_owned(), inside })
}

pub fn find_table(text: &str) -> Result<Location> {
    let path = existing_path(text)?;
    enclosing_table(&path).ok_or_else(|| not_a_table(&path))
}

pub fn not_a_table(path: &Path) -> Error {
    // A folder that may not be entered also seems to have no log.
    if let Err(cause) = std::fs::metadata(path.join(LOG))
        && cause.kind() == std::io::ErrorKind::PermissionDenied
    {
        return Error::io("open", path, &cause);
    }
    error!(
        Missing,
        "{} is not a Delta table: it has no `_delta_log` folder.",
        path.display(),
        hint = "Give the folder that holds `_delta_log`."
    )
}
