//! A bucket in memory that counts its requests, and can fail, delay or corrupt any of them.

use std::fmt;
use std::ops::Range;
use std::path::Path as Folder;
use std::sync::{Arc, Once};
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use deltaglass_core::block_on;
use deltaglass_table::bucket::{Cache, DEFAULT_CACHE_LIMIT, ObjectUrl};
use deltaglass_table::store::Phase;
use deltaglass_table::{Address, Store, Table};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use hashbrown::HashMap;
use itertools::Itertools;
use md5::{Digest, Md5};
use object_store::list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetRange, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use parking_lot::Mutex;

use crate::support::config;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    List(String),
    Head(String),
    Get(String, Range<u64>),
    Put(String),
    Delete(Vec<String>),
}

pub enum Reply {
    Normal,
    Failure,
    /// The request waits, and the hook is called again in a moment.
    Held,
}

/// A hook that is called before and after a request takes effect, with all requests so far and this one's position.
type RequestHook = Arc<dyn Fn(&[Request], usize, Phase) -> Reply + Send + Sync>;

#[derive(Clone, Copy, Default)]
pub struct Quirks {
    pub ignores_conditions: bool,
    /// OneLake has this quirk.
    pub lists_nothing_after_an_offset: bool,
    /// S3 gives such an ETag to an object that was uploaded in one part.
    pub has_md5_etags: bool,
}

/// Changes the bytes of a reply about a key.
type CorruptHook = Arc<dyn Fn(&str, &mut Vec<u8>) + Send + Sync>;

#[derive(Clone)]
pub struct MemoryBucket {
    pub url: ObjectUrl,
    objects: Arc<InMemory>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    hook: Option<RequestHook>,
    corrupt_hook: Option<CorruptHook>,
    quirks: Quirks,
    /// The modification times of the files that were copied from a disk.
    times: HashMap<Path, DateTime<Utc>>,
}

impl MemoryBucket {
    pub fn new() -> Self {
        static CACHE: Once = Once::new();
        let folder = Folder::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        CACHE.call_once(|| {
            let cache = Cache::new(folder, DEFAULT_CACHE_LIMIT);
            cache.shrink_to(0).unwrap();
            config().buckets.set_cache(cache);
        });
        let url = ObjectUrl::parse(&format!("s3://lake-{}", uuid::Uuid::new_v4().simple())).unwrap().unwrap();
        let bucket = Self { url, objects: Arc::default(), state: Arc::default() };
        config().buckets.set_stand_in(&bucket.url, Arc::new(bucket.clone()));
        bucket
    }

    /// Makes a bucket with a copy of a table under the prefix `t`.
    pub fn of(table: &Folder) -> Self {
        let bucket = Self::new();
        bucket.upload(table, "t");
        bucket
    }

    pub fn writable(self) -> Self {
        config().buckets.bucket(&self.url).set_allows_writes(true);
        self
    }

    pub fn upload(&self, folder: &Folder, prefix: &str) {
        for (file, content) in super::contents(folder) {
            let parts = file.strip_prefix(folder).unwrap().iter().map(|part| part.to_str().unwrap());
            let key = [prefix].into_iter().chain(parts).join("/");
            let modified = file.metadata().unwrap().modified().unwrap();
            self.write(&key, content);
            self.state.lock().times.insert(Path::parse(key).unwrap(), modified.into());
        }
    }

    /// Writes as another client would, so the request is not counted.
    pub fn write(&self, key: &str, content: impl Into<PutPayload>) {
        let path = Path::parse(key).unwrap();
        self.state.lock().times.remove(&path);
        self.objects.put(&path, content.into()).now_or_never().unwrap().unwrap();
    }

    pub fn remove(&self, key: &str) {
        block_on(self.objects.delete(&Path::parse(key).unwrap())).unwrap();
    }

    pub fn keys(&self) -> Vec<String> {
        block_on(self.objects.list(None).map_ok(|object| object.location.into()).try_collect()).unwrap()
    }

    pub fn store(&self) -> Store {
        Store::new(Address::Remote(self.url.join("t")), config())
    }

    pub fn table(&self) -> Arc<Table> {
        Table::load(self.store(), &super::quiet()).unwrap()
    }

    pub fn set_quirks(&self, quirks: Quirks) {
        self.state.lock().quirks = quirks;
    }

    /// Sets the hook, and forgets the requests so far.
    pub fn set_hook(&self, hook: impl Fn(&[Request], usize, Phase) -> Reply + Send + Sync + 'static) {
        let mut state = self.state.lock();
        state.requests.clear();
        state.hook = Some(Arc::new(hook));
    }

    pub fn corrupt(&self, corrupt_hook: impl Fn(&str, &mut Vec<u8>) + Send + Sync + 'static) {
        self.state.lock().corrupt_hook = Some(Arc::new(corrupt_hook));
    }

    /// Removes both hooks, and returns the requests since the last call or since [`Self::set_hook`].
    pub fn take_requests(&self) -> Vec<Request> {
        let mut state = self.state.lock();
        state.hook = None;
        state.corrupt_hook = None;
        std::mem::take(&mut state.requests)
    }

    async fn serve<T>(&self, request: Request, work: impl Future<Output = Result<T>>) -> Result<T> {
        let position = {
            let mut state = self.state.lock();
            state.requests.push(request);
            state.requests.len() - 1
        };
        self.pass(position, Phase::Before).await?;
        let outcome = work.await;
        self.pass(position, Phase::After).await.and(outcome)
    }

    async fn pass(&self, position: usize, phase: Phase) -> Result<()> {
        let started = std::time::Instant::now();
        loop {
            assert!(started.elapsed() < super::TIMEOUT, "a request was never let go");
            let hook_call = {
                let state = self.state.lock();
                state.hook.clone().map(|hook| (hook, state.requests.clone()))
            };
            let hook_call = hook_call.filter(|(_, requests)| position < requests.len());
            match hook_call.map_or(Reply::Normal, |(hook, requests)| hook(&requests, position, phase)) {
                Reply::Normal => return Ok(()),
                Reply::Failure => {
                    return Err(object_store::Error::Generic { store: "Test", source: "no reply".into() });
                }
                Reply::Held => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
    }

    fn dated(&self, object: ObjectMeta) -> ObjectMeta {
        let last_modified = self.state.lock().times.get(&object.location).copied().unwrap_or(object.last_modified);
        if !self.state.lock().quirks.has_md5_etags {
            return ObjectMeta { last_modified, ..object };
        }
        let content = async { self.objects.get(&object.location).await?.bytes().await }.now_or_never();
        let e_tag = Some(format!("{:x}", Md5::digest(content.unwrap().unwrap())));
        ObjectMeta { last_modified, e_tag, ..object }
    }

    /// Lists keys in reverse, since object stores promise no order.
    async fn page(&self, prefix: &str, options: PaginatedListOptions) -> Result<PaginatedListResult> {
        let prefix = Path::parse(prefix)?;
        let ListResult { mut common_prefixes, mut objects } = match options.delimiter {
            Some(_) => self.objects.list_with_delimiter(Some(&prefix)).await?,
            None => ListResult {
                common_prefixes: Vec::new(),
                objects: self.objects.list(Some(&prefix)).try_collect().await?,
            },
        };
        if let Some(offset) = &options.offset {
            let lists_nothing = self.state.lock().quirks.lists_nothing_after_an_offset;
            objects.retain(|object| !lists_nothing && object.location.as_ref() > offset.as_str());
        }
        let start = options.page_token.map_or(0, |token| token.parse().unwrap());
        let end = start + options.max_keys.unwrap_or(1000);
        let page_token = (end < objects.len()).then(|| end.to_string());
        common_prefixes.retain(|_| page_token.is_none());
        let objects = objects.into_iter().rev().take(end).skip(start).map(|object| self.dated(object)).collect();
        Ok(PaginatedListResult { result: ListResult { common_prefixes, objects }, page_token })
    }
}

#[async_trait]
impl PaginatedListStore for MemoryBucket {
    async fn list_paginated(&self, prefix: Option<&str>, options: PaginatedListOptions) -> Result<PaginatedListResult> {
        let prefix = prefix.unwrap_or_default();
        self.serve(Request::List(prefix.into()), self.page(prefix, options)).await
    }
}

#[async_trait]
impl ObjectStore for MemoryBucket {
    async fn put_opts(&self, key: &Path, content: PutPayload, mut options: PutOptions) -> Result<PutResult> {
        // The pointer is only a hint, and a symlink manifest is replaced by design.
        if !matches!(key.filename(), Some("_last_checkpoint" | "manifest")) {
            assert_eq!(options.mode, PutMode::Create, "{key} is written with a plain PUT");
        }
        if self.state.lock().quirks.ignores_conditions {
            options.mode = PutMode::Overwrite;
        }
        self.serve(Request::Put(key.to_string()), self.objects.put_opts(key, content, options)).await
    }

    async fn put_multipart_opts(&self, key: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.serve(Request::Put(key.to_string()), self.objects.put_multipart_opts(key, options)).await
    }

    async fn get_opts(&self, key: &Path, options: GetOptions) -> Result<GetResult> {
        let request = match &options.range {
            Some(GetRange::Bounded(range)) => Request::Get(key.to_string(), range.clone()),
            None if options.head => Request::Head(key.to_string()),
            range => panic!("{key} is read with the range {range:?}, which Azure lacks or which may be huge"),
        };
        let reply = self.serve(request, self.objects.get_opts(key, options)).await?;
        let reply = GetResult { meta: self.dated(reply.meta.clone()), ..reply };
        let Some(corrupt_hook) = self.state.lock().corrupt_hook.clone() else { return Ok(reply) };
        let (meta, range, attributes) = (reply.meta.clone(), reply.range.clone(), reply.attributes.clone());
        let mut content = reply.bytes().await?.to_vec();
        corrupt_hook(key.as_ref(), &mut content);
        let payload = GetResultPayload::Stream(futures::stream::iter([Ok(content.into())]).boxed());
        Ok(GetResult { payload, meta, range, attributes })
    }

    fn delete_stream(&self, keys: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let bucket = self.clone();
        let delete = async move {
            let keys: Vec<Path> = keys.try_collect().await?;
            let request = Request::Delete(keys.iter().map(Path::to_string).collect());
            let each = bucket.objects.delete_stream(futures::stream::iter(keys).map(Ok).boxed());
            bucket.serve(request, each.try_collect::<Vec<_>>()).await
        };
        delete.into_stream().map_ok(|keys| futures::stream::iter(keys).map(Ok)).try_flatten().boxed()
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        unreachable!("listings are paged")
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        unreachable!("listings are paged")
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        unreachable!("nothing is copied")
    }
}

impl fmt::Display for MemoryBucket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(out)
    }
}

impl fmt::Debug for MemoryBucket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
