//! Tunes mimalloc for a window, which stays open all day.

use mimalloc::sys::mi_option_purge_delay;

/// In milliseconds. With its default of a second, every scrub's garbage is still held when the next one's is made.
/// With none, a query takes half as long again, for its page faults.
const PURGE_DELAY: std::ffi::c_long = 10;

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
