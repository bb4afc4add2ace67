//! Turns a panic into an internal error that says where it arose.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parking_lot::Mutex;

use super::{Error, Result};

/// The name of every pool thread. A pool passes a panic on to its caller, so the hook does not print it.
pub const POOL_THREAD: &str = "deltaglass-pool";

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// The newest panic's text maps to its error. This is global, since a pool hands a panic to another thread.
static LAST_PANIC: Mutex<Option<(String, Error)>> = Mutex::new(None);

#[track_caller]
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(record_panics);
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    let payload = match outcome {
        Ok(outcome) => return outcome,
        Err(payload) => payload,
    };
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let text = text.unwrap_or_default();
    match &*LAST_PANIC.lock() {
        Some((recorded, error)) if recorded == text => Err(error.clone()),
        _ => Err(Error::internal(panic_message(text))),
    }
}

fn record_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let text = info.payload_as_str().unwrap_or_default();
        tracing::debug!("{info}");
        if let Some(place) = info.location() {
            *LAST_PANIC.lock() = Some((text.to_owned(), Error::internal_at(place, panic_message(text))));
        }
        let is_pooled = std::thread::current().name().is_some_and(|name| name.starts_with(POOL_THREAD));
        if !IS_GUARDED.get() && !is_pooled {
            report(info);
        }
    }));
}

/// The texts of `unwrap` and `assert` mean nothing to a user.
fn panic_message(text: &str) -> &str {
    let is_code = text.is_empty() || text.starts_with("called `") || text.starts_with("assertion");
    if is_code { "a check failed" } else { text }
}
