//! The buckets that this process knows, so that every table in one shares its connection and its counts.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::{Bucket, Cache, Connection, ObjectUrl, Objects};

#[derive(Default)]
struct Registry {
    /// For a bucket that has none of its own.
    fallback: Connection,
    cache: Option<Arc<Cache>>,
    buckets: BTreeMap<String, Arc<Bucket>>,
    stand_ins: BTreeMap<String, Arc<dyn Objects>>,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

pub fn set_fallback(connection: Connection) {
    REGISTRY.lock().fallback = connection;
}

pub fn fallback() -> Connection {
    REGISTRY.lock().fallback.clone()
}

pub fn set_cache(cache: Cache) {
    REGISTRY.lock().cache = Some(Arc::new(cache));
}

pub fn cache() -> Option<Arc<Cache>> {
    REGISTRY.lock().cache.clone()
}

/// Nothing is sent, and no credentials are looked for, until its first request.
pub fn bucket(url: &ObjectUrl) -> Arc<Bucket> {
    let Registry { buckets, fallback, .. } = &mut *REGISTRY.lock();
    buckets.entry(url.bucket()).or_insert_with(|| Bucket::new(url, fallback.clone())).clone()
}

/// Has a bucket served by something other than a cloud. Tests give one that is in memory.
pub fn set_stand_in(url: &ObjectUrl, objects: Arc<dyn Objects>) {
    REGISTRY.lock().stand_ins.insert(url.bucket(), objects);
}

pub(super) fn stand_in(url: &ObjectUrl) -> Option<Arc<dyn Objects>> {
    REGISTRY.lock().stand_ins.get(&url.bucket()).cloned()
}
