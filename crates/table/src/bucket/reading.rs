//! An object's size and time, and ranges of its bytes.

use std::ops::Range;

use bytes::Bytes;
use deltaglass_core::{Error, Progress, Result, absent_as_none, error};
use md5::{Digest, Md5};
use object_store::{GetOptions, ObjectStoreExt};

use super::{Access, Bucket, Client, Object, Verb, errors};

/// How often a range is asked for before replies of a wrong length are given up on.
const MAX_TRIES: usize = 3;
/// The format is part of every cached block's name, so the unchecked blocks of format 1 are never found.
const CACHE_FORMAT: u32 = 2;

/// A range of an object, cut short at the object's end.
#[derive(Debug, Clone)]
pub struct Block {
    pub object: Object,
    pub content: Bytes,
}

impl Block {
    fn has_length_of(&self, range: &Range<u64>) -> bool {
        self.content.len() as u64 == range.end.min(self.object.size).saturating_sub(range.start)
    }
}

impl Bucket {
    pub async fn head(&self, key: &str) -> Result<Option<Object>> {
        let found = self.send(Verb::Read, key, async |client, path| client.objects.head(&path).await).await;
        absent_as_none(found.map(Object::from))
    }

    /// Waits first, if the job has to ask before it downloads more.
    pub async fn get(&self, key: &str, range: Range<u64>, progress: &Progress) -> Result<Block> {
        for _ in 0..MAX_TRIES {
            let block = self.get_once(key, &range, progress).await?;
            if block.has_length_of(&range) {
                return Ok(block);
            }
        }
        Err(self.unsound(key, "its replies are not as long as the range that they name"))
    }

    async fn get_once(&self, key: &str, range: &Range<u64>, progress: &Progress) -> Result<Block> {
        progress.download_budget().spend(range.end - range.start).await;
        let request = self.send(Verb::Read, key, |client, path| async move {
            let objects = &client.objects;
            match objects.get_opts(&path, GetOptions::new().with_range(Some(range.clone()))).await {
                Ok(reply) => Ok(Block { object: reply.meta.clone().into(), content: reply.bytes().await? }),
                Err(failure) if errors::is_past_end(&failure) => {
                    Ok(Block { object: objects.head(&path).await?.into(), content: Bytes::new() })
                }
                Err(failure) => Err(failure),
            }
        });
        let block = request.await?;
        progress.download_budget().refund((range.end - range.start).saturating_sub(block.content.len() as u64));
        Ok(block)
    }

    /// The fault is the connection's, so it is never recorded as damage to the table.
    fn unsound(&self, key: &str, fault: &str) -> Error {
        let hint = "Try again. If it lasts, check any proxy on the way to the server.";
        self.in_context(error!(Unreachable, "{fault}.").with_hint(hint), Verb::Read, key)
    }

    /// Works like [`Self::get`], through the disk cache. `object` must come from a recent listing.
    pub async fn get_cached(&self, object: &Object, range: Range<u64>, progress: &Progress) -> Result<Block> {
        let key = &object.key;
        let login = self.login();
        let client = self.client(&login, Access::Read).await;
        let client = client.map_err(|error| self.in_context(error, Verb::Read, key))?;
        let Some((cache, name)) = self.cache().zip(self.cached_name(&client, object, &range)) else {
            return self.get(key, range, progress).await;
        };
        let (reader, wanted) = (cache.clone(), name.clone());
        if let Some(content) = on_disk(move || reader.get(&wanted)).await? {
            return Ok(Block { object: object.clone(), content });
        }
        let mut block = self.get(key, range.clone(), progress).await?;
        if self.is_suspect(&block) {
            let first = std::mem::replace(&mut block, self.get(key, range, progress).await?);
            if self.is_suspect(&block) {
                // Two replies that agree may be right, since a server's ETag can merely look like an MD5.
                let do_agree = first.content == block.content;
                return if do_agree { Ok(block) } else { Err(self.unsound(key, "its replies differ from each other")) };
            }
        }
        if block.object.etag == object.etag && block.object.size == object.size {
            let content = block.content.clone();
            on_disk(move || cache.put(&name, &content)).await?;
        }
        Ok(block)
    }

    pub fn evict(&self, object: &Object, ranges: impl Iterator<Item = Range<u64>>) {
        let login = self.login();
        let Some((cache, client)) = self.cache().zip(login.client.get()) else { return };
        for name in ranges.filter_map(|range| self.cached_name(client, object, &range)) {
            cache.remove(&name);
        }
    }

    /// Without an ETag, an object is not cached.
    fn cached_name(&self, client: &Client, object: &Object, range: &Range<u64>) -> Option<String> {
        let Object { key, size, modified, etag } = object;
        let (server, bucket) = (&client.server, self.url.bucket());
        Some(format!("{CACHE_FORMAT}\n{server}\n{bucket}\n{key}\n{}\n{size}\n{modified}\n{range:?}", etag.as_ref()?))
    }

    /// Whether a block is a whole object, and does not have the MD5 that its ETag seems to be.
    fn is_suspect(&self, block: &Block) -> bool {
        let Some(etag) = block.object.etag.as_ref().filter(|_| !self.traffic.has_opaque_etags()) else { return false };
        let is_md5 = etag.len() == 32 && etag.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_whole = block.content.len() as u64 == block.object.size;
        is_md5 && is_whole && !etag.eq_ignore_ascii_case(&format!("{:x}", Md5::digest(&block.content)))
    }
}

async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::internal(cause))
}
