//! Tunes mimalloc for a window, which stays open all day.

use std::time::{Duration, Instant};

use mimalloc::sys::mi_option_purge_delay;
use parking_lot::Mutex;

/// In milliseconds. With its default of a second, every scrub's garbage is still held when the next one's is made.
/// With none, a query takes half as long again, for its page faults.
const PURGE_DELAY: std::ffi::c_long = 10;
const TIDYING_PAUSE: Duration = Duration::from_millis(250);

pub fn give_memory_back_soon() {
    mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY);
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
pub fn tidy() {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    mimalloc::collect(false);
    let mut last = LAST.lock();
    if last.is_none_or(|last| last.elapsed() >= TIDYING_PAUSE) {
        *last = Some(Instant::now());
        rayon::spawn_broadcast(|_| mimalloc::collect(true));
    }
}
