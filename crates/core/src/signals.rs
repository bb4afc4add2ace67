//! Ctrl-C and SIGTERM ask the work to stop and clean up. A second one, or a long wait, ends the process at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::Result;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
pub const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Signals {
    /// The number of the signal that was received, or 0 for none.
    received: Arc<AtomicUsize>,
}

impl Signals {
    pub fn catch(&self, stop: impl FnOnce() + Send + 'static) -> Result<()> {
        let is_stopping = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, is_stopping.clone())?;
            flag::register_usize(signal, self.received.clone(), signal as usize)?;
        }
        let signals = self.clone();
        std::thread::spawn(move || {
            while signals.received.load(SeqCst) == 0 {
                std::thread::sleep(POLL_INTERVAL);
            }
            stop();
            // `timeout` and some terminals send a signal twice, which must not count as a second signal.
            std::thread::sleep(4 * POLL_INTERVAL);
            is_stopping.store(true, SeqCst);
            std::thread::sleep(CLEANUP_TIMEOUT);
            signals.end_process();
        });
        Ok(())
    }

    /// Raises the received signal again, if there was one, so that a shell knows to stop its script too.
    pub fn end_process(&self) {
        let signal = self.received.load(SeqCst);
        if signal != 0 {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}
