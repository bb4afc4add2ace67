//! What one folder of a bucket is: a table, or a way to further folders.

use deltaglass_core::{Error, Result, error};

use super::location;
use crate::bucket::{Bucket, ObjectUrl, Query};
use crate::log::names::LOG;

/// A folder with more names than these hold is full of data, and not of tables.
const MAX_PAGES: usize = 10;

#[derive(Debug, Clone, Default)]
pub struct Look {
    pub is_table: bool,
    /// By name. Those of a table are left out.
    pub folders: Vec<ObjectUrl>,
    /// Why there may be more of them.
    pub limit: Option<Error>,
}

pub async fn look(bucket: &Bucket, folder: &ObjectUrl) -> Result<Look> {
    let pages = |most| Query { most_pages: Some(most), ..Query::default() };
    let mut listing = bucket.list(&folder.key, pages(1)).await?;
    if listing.folders.contains(&folder.join(LOG).key)
        || listing.is_cut && location::is_table_in(bucket, folder).await?
    {
        return Ok(Look { is_table: true, ..Look::default() });
    }
    if listing.is_cut {
        listing = bucket.list(&folder.key, pages(MAX_PAGES)).await?;
    }
    let limit = listing.is_cut.then(|| {
        error!(OverLimit, "{folder} holds too many names to list them all.", hint = "Give the URL of a folder in it.")
    });
    Ok(Look { is_table: false, folders: listing.folders.into_iter().map(|key| folder.with_key(key)).collect(), limit })
}
