//! Finds a table's folder from what a user types, drops or picks.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use deltaglass_core::runtime::network;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, error};
use futures::future;

use crate::bucket::{Bucket, ObjectUrl};
use crate::log::names::LOG;
use crate::{Address, Config, store};

/// A table's folder, and the file or partition folder inside it that the user pointed at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub root: Address,
    pub inside: Option<String>,
}

impl Location {
    fn new(root: Address, inside: &str) -> Self {
        let is_data = !inside.is_empty() && !Path::new(inside).starts_with(LOG);
        Self { root, inside: is_data.then(|| inside.to_owned()) }
    }
}

/// Strips the quotes or spaces that were pasted around a path, or the ``delta.`…` `` of Spark SQL.
fn unwrapped(text: &str) -> Cow<'_, str> {
    const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let text = text.trim();
    let text = QUOTES.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close)).unwrap_or(text);
    let name = match text.split_once('.') {
        Some((format, name)) if format.trim_matches('`').eq_ignore_ascii_case("delta") => name,
        _ => text,
    };
    match name.trim_end_matches(';').strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        Some(path) => path.replace("``", "`").into(),
        None => text.into(),
    }
}

/// Reads a typed path on this machine: a `file:` URL, `~`, or one pasted with quotes or spaces around it.
pub fn typed_path(text: &str) -> Result<PathBuf> {
    if Path::new(text).exists() {
        return Ok(text.into());
    }
    let text = &*unwrapped(text);
    if text.is_empty() {
        bail!(Invalid, "no folder was given.", hint = "Give the folder that holds `_delta_log`.");
    }
    // The rest of a URL may hold a token.
    if let Some((scheme, _)) = text.split_once(':').filter(|(scheme, _)| store::is_remote(text) && *scheme != "file") {
        bail!(
            Unsupported,
            "a path that starts with `{scheme}:` cannot be used here.",
            hint =
                "A table is in a local folder, or at s3://, az://, abfss://, gs:// or uc://. Files are saved locally."
        );
    }
    if text.starts_with("file:") {
        // `#` and `?` are part of a folder's name here, not a fragment or a query.
        let url = url::Url::parse(&text.replace('#', "%23").replace('?', "%3F")).ok();
        let path = url.and_then(|url| url.to_file_path().ok());
        return path
            .ok_or_else(|| error!(Invalid, "{text} is not a local file URL.", hint = "Write it as file:///path."));
    }
    Ok(crate::expand_home(text))
}

/// Parses a typed URL, or makes a typed path absolute.
pub fn typed_address(text: &str) -> Result<Address> {
    match Address::of_typed_url(&unwrapped(text))? {
        Some(address) => Ok(address),
        None => existing_path(text).map(Address::Local),
    }
}

/// Works like [`typed_address`], for a location as a log names it: links are not followed, and it need not exist.
pub fn typed_place(text: &str) -> Result<Address> {
    match Address::of_typed_url(&unwrapped(text))? {
        Some(address) => Ok(address),
        None => Ok(Address::Local(std::path::absolute(typed_path(text)?)?)),
    }
}

/// Works like [`typed_place`], but follows the links in the part of a path that exists.
pub fn typed_destination(text: &str) -> Result<Address> {
    let address = typed_place(text)?;
    let Some(path) = address.as_path() else { return Ok(address) };
    let resolved = |known: &Path| Some((dunce::canonicalize(known).ok()?, path.strip_prefix(known).ok()?));
    let Some((known, rest)) = path.ancestors().find_map(resolved) else { return Ok(address) };
    if rest.components().any(|part| part == std::path::Component::ParentDir) {
        bail!(Invalid, "{address} leads through a folder that does not exist.", hint = "Write it without `..`.");
    }
    Ok(Address::Local(known.components().chain(rest.components()).collect()))
}

fn existing_path(text: &str) -> Result<PathBuf> {
    let path = typed_path(text)?;
    // A linked `_delta_log` belongs to the folder that holds the link.
    let table = path.ancestors().take(2).find(|part| part.ends_with(LOG)).and_then(Path::parent);
    let wanted = table.filter(|table| !table.as_os_str().is_empty() && path.exists()).unwrap_or(&path);
    dunce::canonicalize(wanted).map_err(|cause| {
        let error = Error::io("open", &path, &cause);
        match spark_syntax_hint(&path).filter(|_| error.kind == ErrorKind::Missing) {
            Some(advice) => error.with_hint(advice),
            None => error,
        }
    })
}

/// Gives a hint for a path in Spark's glob or `@v` syntax. A glob is not opened, as it may mean part of a folder.
fn spark_syntax_hint(path: &Path) -> Option<String> {
    let is_plain = |folder: &&Path| !folder.to_string_lossy().contains(['*', '?', '[', '{']);
    let folder = path.ancestors().find(is_plain)?;
    if folder != path && folder.is_dir() {
        let folder = enclosing_folder(folder).map_or(folder.into(), |table| table.root);
        return Some(format!("A pattern is not expanded. Give the folder itself: {folder}"));
    }
    let (table, version) = path.to_str()?.rsplit_once("@v")?;
    let is_version = version.parse::<u64>().is_ok() && is_table(Path::new(table));
    is_version.then(|| format!("Give {table} and name the version separately, as with --at {version}."))
}

pub fn is_table(folder: &Path) -> bool {
    folder.join(LOG).is_dir()
}

pub async fn is_table_in(bucket: &Bucket, folder: &ObjectUrl) -> Result<bool> {
    bucket.has_folder(&folder.join(LOG).key).await
}

pub fn enclosing_folder(path: &Path) -> Option<Location> {
    let root = path.ancestors().find(|folder| is_table(folder))?;
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    Some(Location::new(root.into(), &parts.join("/")))
}

async fn enclosing_prefix(bucket: &Bucket, url: &ObjectUrl) -> Result<Option<Location>> {
    let location =
        |root: &ObjectUrl| Location::new(Address::Remote(root.clone()), url.inside(root).unwrap_or_default());
    if is_table_in(bucket, url).await? {
        return Ok(Some(location(url)));
    }
    let above: Vec<ObjectUrl> = std::iter::successors(url.parent(), ObjectUrl::parent).collect();
    let answers = future::join_all(above.iter().map(|folder| is_table_in(bucket, folder))).await;
    // Credentials are often good for one prefix only.
    Ok(above.iter().zip(answers).find(|(_, answer)| *answer == Ok(true)).map(|(root, _)| location(root)))
}

/// Returns the table that `address` is, or lies in.
pub fn enclosing_table(address: &Address, config: &Config, progress: &Progress) -> Result<Option<Location>> {
    match address {
        Address::Local(path) => Ok(enclosing_folder(path)),
        Address::Remote(url) => network::wait(enclosing_prefix(&config.buckets.bucket(url), url), progress),
        Address::Catalog(name) => Ok(name.is_table().then(|| Location::new(address.clone(), ""))),
    }
}

pub fn find_table(text: &str, config: &Config, progress: &Progress) -> Result<Location> {
    let address = typed_address(text)?;
    enclosing_table(&address, config, progress)?.ok_or_else(|| not_a_table(&address))
}

pub fn not_a_table(address: &Address) -> Error {
    if let Address::Catalog(name) = address {
        return store::not_a_table_name(name);
    }
    // A folder that may not be entered also seems to have no log.
    if let Address::Local(path) = address
        && let Err(cause) = std::fs::metadata(path.join(LOG))
        && cause.kind() == std::io::ErrorKind::PermissionDenied
    {
        return Error::io("open", path, &cause);
    }
    error!(
        Missing,
        "{address} is not a Delta table: it has no `_delta_log` folder.",
        hint = "Give the folder that holds `_delta_log`."
    )
}
