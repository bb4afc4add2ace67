//! Tunes mimalloc for a window, which stays open all day.

use std::time::{Duration, Instant};

use mimalloc::sys::mi_option_purge_delay;
use parking_lot::Mutex;

/// The delay is in milliseconds, and defaults to a second. With none, a heavy query takes half as long again.
const PURGE_DELAY: std::ffi::c_long = 10;
/// A scrub has ended once the cursor has rested this long.
const SCRUB_TIMEOUT: Duration = Duration::from_millis(300);
const COLLECT_INTERVAL: Duration = Duration::from_millis(250);

/// Gives freed memory back at once during a scrub, which makes garbage faster than anything else.
#[derive(Default)]
pub struct PurgeControl {
    moves: u64,
    last_move: Option<Instant>,
}

impl PurgeControl {
    /// Call on every frame, with how often the cursor has been moved.
    pub fn follow(&mut self, moves: u64) {
        if std::mem::replace(&mut self.moves, moves) != moves {
            self.last_move = Some(Instant::now());
        }
        let is_scrubbing = self.last_move.is_some_and(|moved| moved.elapsed() < SCRUB_TIMEOUT);
        mimalloc::option_set(mi_option_purge_delay, if is_scrubbing { 0 } else { PURGE_DELAY });
    }
}

pub fn avoid_huge_pages() {
    // A huge page keeps 2 MiB in memory for one live byte. If this fails, that is all that is lost.
    #[cfg(target_os = "linux")]
    // SAFETY: this call takes only numbers.
    unsafe {
        let [on, unused]: [libc::c_ulong; 2] = [1, 0];
        libc::prctl(libc::PR_SET_THP_DISABLE, on, unused, unused, unused);
    }
}

/// Call when a job ends. A thread returns what others have freed for it only when it next allocates, and an idle one
/// never does.
pub fn release_memory() {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    mimalloc::collect(false);
    let mut last = LAST.lock();
    if last.is_none_or(|last| last.elapsed() >= COLLECT_INTERVAL) {
        *last = Some(Instant::now());
        rayon::spawn_broadcast(|_| mimalloc::collect(true));
    }
}
