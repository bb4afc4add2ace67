//! Stops work in a sandbox that takes too long, such as a statement on a billion rows.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use deltaglass_core::{ErrorKind, Progress, Result, bail, catch_panic};

const LIMIT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The work gets a progress of its own, so that the limit does not cancel the caller's job.
pub fn within(caller: &Progress, work: impl FnOnce(&Progress) -> Result<()>) -> Result<()> {
    let own = &Progress::default();
    let (running, ended) = mpsc::channel::<()>();
    let started = Instant::now();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if caller.check().is_err() || started.elapsed() > LIMIT {
                    own.cancel();
                }
            }
        });
        let _running = running;
        catch_panic(|| work(own))
    });
    match outcome {
        Err(error) if error.kind == ErrorKind::Cancelled && caller.check().is_ok() => {
            // The message may start with the line of a lesson.
            let place = error.message.trim_end_matches("cancelled.");
            let seconds = LIMIT.as_secs();
            bail!(OverLimit, "{place}a sandbox stops what takes over {seconds} seconds.", hint = "Use fewer rows.")
        }
        outcome => outcome,
    }
}
