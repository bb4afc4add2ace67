//! An object's size and time, and ranges of its bytes.

use std::ops::Range;

use bytes::Bytes;
use object_store::{GetOptions, ObjectStoreExt};

use super::{Access, Bucket, Object, Verb, errors, registry};
use crate::delta::runtime::network;
use crate::delta::{Error, Progress, Result, absent_as_none};

/// A range of an object, cut short at the object's end.
#[derive(Debug, Clone)]
pub struct Block {
    pub object: Object,
    pub content: Bytes,
}

impl Bucket {
    pub async fn head(&self, key: &str) -> Result<Option<Object>> {
        let found = self.send(Verb::Read, key, async |objects, path| objects.head(&path).await).await;
        absent_as_none(found.map(Object::from))
    }

    /// Waits first, if the job has to ask before it downloads more.
    pub async fn get(&self, key: &str, range: Range<u64>, progress: &Progress) -> Result<Block> {
        network::spend(range.end - range.start, progress).await;
        let range = &range;
        let request = self.send(Verb::Read, key, |objects, path| async move {
            match objects.get_opts(&path, GetOptions::new().with_range(Some(range.clone()))).await {
                Ok(reply) => Ok(Block { object: reply.meta.clone().into(), content: reply.bytes().await? }),
                Err(failure) if errors::is_past_end(&failure) => {
                    Ok(Block { object: objects.head(&path).await?.into(), content: Bytes::new() })
                }
                Err(failure) => Err(failure),
            }
        });
        let block = request.await?;
        progress.allowance().refund((range.end - range.start).saturating_sub(block.content.len() as u64));
        Ok(block)
    }

    /// Like [`Self::get`], through the cache on disk. `object` is as a listing has just shown it.
    pub async fn get_cached(&self, object: &Object, range: Range<u64>, progress: &Progress) -> Result<Block> {
        let (Some(cache), Some(etag)) = (registry::cache(), &object.etag) else {
            return self.get(&object.key, range, progress).await;
        };
        let Object { key, size, modified, .. } = object;
        let login = self.login();
        let client = self.client(&login, Access::Read).await;
        let server = &client.map_err(|error| self.in_context(error, Verb::Read, key))?.server;
        let name = format!("{server}\n{}\n{key}\n{etag}\n{size}\n{modified}\n{range:?}", self.url.bucket());
        let (reader, wanted) = (cache.clone(), name.clone());
        if let Some(content) = on_disk(move || reader.get(&wanted)).await? {
            return Ok(Block { object: object.clone(), content });
        }
        let block = self.get(key, range, progress).await?;
        if block.object.etag == object.etag {
            let content = block.content.clone();
            on_disk(move || cache.put(&name, &content)).await?;
        }
        Ok(block)
    }
}

async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::internal(cause))
}
