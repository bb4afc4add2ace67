//! What the requests to one bucket have shown: their number and size, the server's clock, and its kind of ETag.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

use deltaglass_core::model::time;
use http::HeaderMap;

use super::refusal::header;

#[derive(Debug, Default)]
pub struct Traffic {
    requests: AtomicU64,
    bytes: AtomicU64,
    /// How far the server's clock is ahead of ours, in milliseconds.
    skew: AtomicI64,
    has_opaque_etags: AtomicBool,
}

impl Traffic {
    /// The count includes retries.
    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    /// The count covers both directions.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn server_time(&self) -> i64 {
        time::now().saturating_add(self.skew.load(Relaxed))
    }

    /// Whether an ETag that looks like the object's MD5 is known to be something else here.
    pub fn has_opaque_etags(&self) -> bool {
        self.has_opaque_etags.load(Relaxed)
    }

    pub(super) fn note_request(&self) {
        self.requests.fetch_add(1, Relaxed);
    }

    pub(super) fn note_bytes(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Relaxed);
    }

    /// On S3 an ETag is no MD5 under any encryption but the default one, nor in a directory bucket.
    pub(super) fn note_storage(&self, headers: &HeaderMap) {
        let is_opaque = header(headers, "x-amz-server-side-encryption").is_some_and(|kind| kind != "AES256")
            || headers.contains_key("x-amz-server-side-encryption-customer-algorithm")
            || header(headers, "x-amz-storage-class") == Some("EXPRESS_ONEZONE");
        self.has_opaque_etags.fetch_or(is_opaque, Relaxed);
    }

    pub(super) fn note_date(&self, headers: &HeaderMap) {
        let Some(Ok(date)) = header(headers, "date").map(chrono::DateTime::parse_from_rfc2822) else { return };
        // The header has only whole seconds, so our own clock counts while it is within that second.
        let second = date.timestamp_millis();
        let ours = time::now();
        self.skew.store(ours.clamp(second, second + 999) - ours, Relaxed);
    }
}
