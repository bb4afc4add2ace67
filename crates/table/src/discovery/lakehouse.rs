//! Finds the tables under a folder.

use std::path::Path;
use std::sync::Arc;

use deltaglass_core::runtime::network;
use deltaglass_core::{Error, Progress, Result, error, words};
use futures::{StreamExt, stream};
use hashbrown::HashSet;

use super::{browsing, location};
use crate::bucket::{Bucket, ObjectUrl, REQUESTS_AT_ONCE};
use crate::unity::{Catalog, CatalogName, Child, Kind};
use crate::{Address, Config};

/// A search of a bucket stops here, since each folder costs a request.
const MAX_FOLDERS: usize = 5000;
/// Databricks throttles a client that asks for much more.
const LISTINGS_AT_ONCE: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedTable {
    /// The name is the table's relative path, with dots for slashes.
    pub name: String,
    pub root: Address,
}

#[derive(Debug, Clone, Default)]
pub struct Lakehouse {
    /// The tables are sorted by name.
    pub tables: Vec<ListedTable>,
    /// The views of a catalog, and its tables that are not Delta.
    pub others: Vec<Child>,
    /// The errors of the folders that could not be read.
    pub skipped: Vec<Error>,
}

pub fn find_tables(folder: &Address, config: &Config, progress: &Progress) -> Result<Lakehouse> {
    progress.begin("Looking for tables", 0);
    let mut found = match folder {
        Address::Local(path) if path.is_file() => Lakehouse::default(),
        Address::Local(path) => search_disk(path, progress)?,
        Address::Remote(url) => network::wait(search_bucket(&config.buckets.bucket(url), url), progress)?,
        Address::Catalog(name) => network::wait(search_catalog(&config.catalog, name), progress)?,
    };
    found.tables.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

async fn search_catalog(catalog: &Arc<Catalog>, top: &CatalogName) -> Result<Lakehouse> {
    let mut found = Lakehouse::default();
    let mut children = if top.is_table() {
        vec![Child { name: catalog.table(top).await?.name, kind: Kind::Delta, comment: None, location: None }]
    } else {
        catalog.children(top).await?
    };
    while !children.is_empty() {
        let mut folders = Vec::new();
        for child in children.drain(..) {
            match child.kind {
                Kind::Catalog | Kind::Schema => folders.push(child.name),
                Kind::Delta => {
                    found.tables.push(ListedTable { name: child.name.dotted(), root: Address::Catalog(child.name) })
                }
                Kind::Other(_) => found.others.push(child),
            }
        }
        let mut listings = stream::iter(&folders).map(|folder| catalog.children(folder)).buffered(LISTINGS_AT_ONCE);
        while let Some(listing) = listings.next().await {
            match listing {
                Ok(inner) => children.extend(inner),
                Err(error) => found.skipped.push(error),
            }
        }
    }
    Ok(found)
}

/// Searches breadth first.
async fn search_bucket(bucket: &Bucket, top: &ObjectUrl) -> Result<Lakehouse> {
    let mut found = Lakehouse::default();
    let mut searched = 0;
    let mut folders = vec![top.clone()];
    while !folders.is_empty() {
        let is_last = searched + folders.len() > MAX_FOLDERS;
        if is_last {
            let most = words::count(MAX_FOLDERS, "folder");
            let cause = error!(OverLimit, "only {most} of {top} were searched.", hint = "Open a folder further down.");
            found.skipped.push(cause);
            folders.truncate(MAX_FOLDERS - searched);
        }
        searched += folders.len();
        let listings = stream::iter(&folders).map(|folder| browsing::browse(bucket, folder));
        let listings: Vec<_> = listings.buffered(REQUESTS_AT_ONCE).collect().await;
        let mut deeper = Vec::new();
        for (folder, contents) in folders.into_iter().zip(listings) {
            match contents {
                Err(error) if folder == *top => return Err(error),
                Err(error) => found.skipped.push(error),
                Ok(contents) if contents.is_table => {
                    let inside = folder.inside(top).filter(|inside| !inside.is_empty()).unwrap_or(folder.name());
                    let name = dotted(inside.split('/').map(String::from).collect());
                    found.tables.push(ListedTable { name, root: Address::Remote(folder) });
                }
                Ok(contents) => {
                    found.skipped.extend(contents.limit);
                    deeper.extend(contents.folders.into_iter().filter(|inner| !is_ignored(inner.name())));
                }
            }
        }
        folders = if is_last { Vec::new() } else { deeper };
    }
    Ok(found)
}

fn search_disk(folder: &Path, progress: &Progress) -> Result<Lakehouse> {
    let mut found = Lakehouse::default();
    let mut seen = HashSet::new();
    // Links wait until the real folders are done, so that a table goes by its own name.
    let mut folders = vec![folder.to_owned()];
    let mut links = Vec::new();
    while let Some(next) = folders.pop().or_else(|| links.pop()) {
        progress.check()?;
        let Ok(root) = dunce::canonicalize(&next) else { continue };
        if !seen.insert(root.clone()) {
            continue;
        }
        if next != folder && dunce::canonicalize(folder).is_ok_and(|top| top.starts_with(&root)) {
            continue;
        }
        if location::is_table(&root) {
            found.tables.push(ListedTable { name: name_of(&next, folder), root: root.into() });
            continue;
        }
        match std::fs::read_dir(&next) {
            Err(cause) if next == folder => return Err(Error::io("list", folder, &cause)),
            Err(cause) => found.skipped.push(Error::io("list", &next, &cause)),
            Ok(entries) => {
                for entry in entries.flatten().filter(|entry| !is_ignored(&entry.file_name().to_string_lossy())) {
                    match entry.file_type() {
                        Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                        Ok(kind) if kind.is_symlink() && entry.path().is_dir() => links.push(entry.path()),
                        _ => {}
                    }
                }
            }
        }
    }
    Ok(found)
}

/// A Mac's archive has a shadow of every folder, `_delta_log` too, under `__MACOSX`. A Synology disk has one too.
fn is_ignored(name: &str) -> bool {
    name.starts_with('.') || ["__MACOSX", "@eaDir", "$RECYCLE.BIN"].contains(&name)
}

fn name_of(table: &Path, folder: &Path) -> String {
    let inside = table.strip_prefix(folder).ok().filter(|inside| !inside.as_os_str().is_empty());
    let name = inside.unwrap_or(table.file_name().unwrap_or_default().as_ref());
    dotted(name.iter().map(|part| part.to_string_lossy().into()).collect())
}

fn dotted(mut parts: Vec<String>) -> String {
    if let Some((_, folders)) = parts.split_last_mut() {
        for folder in folders {
            // Spark keeps the database `sales` in the folder `sales.db`.
            if let Some(database) = folder.strip_suffix(".db") {
                *folder = database.to_owned();
            }
        }
    }
    parts.join(".")
}
