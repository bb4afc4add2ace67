//! Lists one folder of a bucket, which is either a table or holds further folders.

use deltaglass_core::{Error, Result, error};

use super::location;
use crate::bucket::{Bucket, ListOptions, ObjectUrl};
use crate::log::names::LOG;

/// A folder with more pages of names than this is full of data, and not of tables.
const MAX_PAGES: usize = 10;

#[derive(Debug, Clone, Default)]
pub struct FolderContents {
    pub is_table: bool,
    /// The folders are sorted by name. A table's are left out.
    pub folders: Vec<ObjectUrl>,
    /// The reason why the list of folders is incomplete.
    pub limit: Option<Error>,
}

pub async fn browse(bucket: &Bucket, folder: &ObjectUrl) -> Result<FolderContents> {
    let pages = |most| ListOptions { max_pages: Some(most), ..ListOptions::default() };
    let mut listing = bucket.list(&folder.key, pages(1)).await?;
    if listing.folders.contains(&folder.join(LOG).key)
        || listing.is_truncated && location::is_table_in(bucket, folder).await?
    {
        return Ok(FolderContents { is_table: true, ..FolderContents::default() });
    }
    if listing.is_truncated {
        listing = bucket.list(&folder.key, pages(MAX_PAGES)).await?;
    }
    let limit = listing.is_truncated.then(|| {
        error!(OverLimit, "{folder} holds too many names to list them all.", hint = "Give the URL of a folder in it.")
    });
    Ok(FolderContents {
        is_table: false,
        folders: listing.folders.into_iter().map(|key| folder.with_key(key)).collect(),
        limit,
    })
}
