//! How much a job may download before it asks for consent. A new job has no limit.

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Debug, Default)]
pub struct DownloadBudget {
    state: Mutex<State>,
    answered: Notify,
}

#[derive(Debug, Default)]
struct State {
    limit: Option<u64>,
    spent: u64,
    is_waiting: bool,
}

impl DownloadBudget {
    /// Sets the limit in bytes, counted from the job's start, and wakes a job that is waiting for consent.
    pub fn set_limit(&self, limit: Option<u64>) {
        let mut state = self.state.lock();
        state.limit = limit;
        state.is_waiting = false;
        self.answered.notify_waiters();
    }

    /// Counts a download. Past the limit, it first waits for the user's answer.
    pub async fn spend(&self, bytes: u64) {
        loop {
            let answered = self.answered.notified();
            if self.try_spend(bytes) {
                return;
            }
            answered.await;
        }
    }

    /// Counts the bytes if they fit the limit. Otherwise it marks the job as waiting for consent.
    fn try_spend(&self, bytes: u64) -> bool {
        let mut state = self.state.lock();
        let total = state.spent.saturating_add(bytes);
        state.is_waiting |= state.limit.is_some_and(|limit| total > limit);
        if !state.is_waiting {
            state.spent = total;
        }
        !state.is_waiting
    }

    /// Gives bytes back when an object was shorter than the requested range.
    pub fn refund(&self, bytes: u64) {
        let mut state = self.state.lock();
        state.spent = state.spent.saturating_sub(bytes);
    }

    /// Returns the bytes downloaded so far, if the job is waiting for consent.
    pub fn awaiting_consent(&self) -> Option<u64> {
        let state = self.state.lock();
        state.is_waiting.then_some(state.spent)
    }
}
