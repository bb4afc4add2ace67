//! The known buckets, so that all the tables in one share its connection and its traffic counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Bucket, Cache, Connection, ObjectUrl, Objects};

#[derive(Default)]
pub struct Registry {
    pub(super) shared: Arc<Mutex<Shared>>,
    buckets: Mutex<BTreeMap<String, Arc<Bucket>>>,
}

#[derive(Default)]
pub struct Shared {
    /// The connection of a bucket that has none of its own.
    pub fallback: Connection,
    pub cache: Option<Arc<Cache>>,
    pub stand_ins: BTreeMap<String, Arc<dyn Objects>>,
    /// The Azure account to which each SAS was first sent.
    pub sas_accounts: BTreeMap<String, String>,
}

impl Registry {
    pub fn set_fallback(&self, connection: Connection) {
        self.shared.lock().fallback = connection;
    }

    pub fn fallback(&self) -> Connection {
        self.shared.lock().fallback.clone()
    }

    pub fn set_cache(&self, cache: Cache) {
        self.shared.lock().cache = Some(Arc::new(cache));
    }

    pub fn cache(&self) -> Option<Arc<Cache>> {
        self.shared.lock().cache.clone()
    }

    /// Nothing is sent, and no credentials are looked for, until the bucket's first request.
    pub fn bucket(&self, url: &ObjectUrl) -> Arc<Bucket> {
        let mut buckets = self.buckets.lock();
        buckets.entry(url.bucket()).or_insert_with(|| Bucket::new(url, self.fallback(), self)).clone()
    }

    /// Serves a bucket from something other than a cloud. Tests use an in-memory store.
    pub fn set_stand_in(&self, url: &ObjectUrl, objects: Arc<dyn Objects>) {
        self.shared.lock().stand_ins.insert(url.bucket(), objects);
    }
}
