//! Lists what lies under a prefix. Nothing here relies on the order in which a server lists it.

use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::{ErrorKind, Result};
use object_store::list::{PaginatedListOptions, PaginatedListResult};

use super::{Bucket, Client, Object, Verb, errors};

/// A table's files have these endings. Any other empty object is treated as a folder marker.
const FILE_ENDINGS: [&str; 4] = [".parquet", ".json", ".bin", "/_last_checkpoint"];

#[derive(Debug, Clone, Copy, Default)]
pub struct ListOptions<'a> {
    /// Gives the objects at every depth, and no folders.
    pub is_flat: bool,
    /// Lets the server leave out the keys up to this one. Some ignore it, and some then answer with nothing.
    pub after: Option<&'a str>,
    pub max_pages: Option<usize>,
    pub page_length: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub objects: Vec<Object>,
    /// Each folder is given by its whole key.
    pub folders: Vec<String>,
    /// Whether there were more pages than were asked for.
    pub is_truncated: bool,
}

impl Bucket {
    /// Whether any key lies under this one.
    pub async fn has_folder(&self, folder: &str) -> Result<bool> {
        let query = ListOptions { is_flat: true, max_pages: Some(1), page_length: Some(2), ..ListOptions::default() };
        let listing = self.list(folder, query).await?;
        Ok(listing.is_truncated || !listing.objects.is_empty())
    }

    /// `folder` is a key, or empty for the whole bucket.
    pub async fn list(&self, folder: &str, query: ListOptions<'_>) -> Result<Listing> {
        let prefix = (!folder.is_empty()).then(|| format!("{folder}/"));
        let mut options = PaginatedListOptions {
            offset: query.after.map(String::from),
            delimiter: (!query.is_flat).then_some("/".into()),
            max_keys: query.page_length,
            ..PaginatedListOptions::default()
        };
        let mut listing = Listing::default();
        for _ in 0..query.max_pages.unwrap_or(usize::MAX) {
            let (prefix, asked) = (prefix.as_deref(), &options);
            let request = self.send(Verb::List, folder, |client, _| async move {
                self.list_page(&client, prefix, asked.clone()).await
            });
            // An empty prefix is no error, so what is missing is the bucket.
            let page = request.await.map_err(|error| match error.kind {
                ErrorKind::Missing => self.in_context(errors::no_such_bucket(&self.url), Verb::List, folder),
                _ => error,
            })?;
            let objects = page.result.objects.into_iter().map(Object::from);
            listing.objects.extend(objects.filter(|object| object.key != folder && !marks_folder(object)));
            listing.folders.extend(page.result.common_prefixes.into_iter().map(String::from));
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            listing.is_truncated = options.page_token.is_some();
            if !listing.is_truncated {
                break;
            }
        }
        // Azure can name a folder on two pages.
        listing.folders.sort();
        listing.folders.dedup();
        Ok(listing)
    }

    /// S3 Express refuses to start after a key, and so lists everything.
    async fn list_page(
        &self,
        client: &Client,
        prefix: Option<&str>,
        options: PaginatedListOptions,
    ) -> object_store::Result<PaginatedListResult> {
        let from_start = PaginatedListOptions { offset: None, ..options.clone() };
        if options.offset.is_none() || self.lacks_offsets.load(Relaxed) {
            return client.objects.list_paginated(prefix, from_start).await;
        }
        match client.objects.list_paginated(prefix, options).await {
            Err(failure) if errors::is_about_parameters(&failure) => {
                let page = client.objects.list_paginated(prefix, from_start).await?;
                self.lacks_offsets.store(true, Relaxed);
                Ok(page)
            }
            outcome => outcome,
        }
    }
}

/// `object_store` takes the slash off a key that ends with one.
fn marks_folder(object: &Object) -> bool {
    object.key.ends_with("_$folder$") || object.size == 0 && !FILE_ENDINGS.iter().any(|end| object.key.ends_with(end))
}
