//! How much a job may download before it asks.

use parking_lot::Mutex;

/// Without a limit at first.
#[derive(Debug, Default)]
pub struct Allowance(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    limit: Option<u64>,
    spent: u64,
    is_asking: bool,
}

impl Allowance {
    /// In bytes, counted from the job's start. This also answers its question.
    pub fn set_limit(&self, limit: Option<u64>) {
        let mut state = self.0.lock();
        state.limit = limit;
        state.is_asking = false;
    }

    /// Whether so many more bytes may be downloaded. If not, the job is now asking.
    pub fn spend(&self, bytes: u64) -> bool {
        let mut state = self.0.lock();
        let total = state.spent.saturating_add(bytes);
        state.is_asking |= state.limit.is_some_and(|limit| total > limit);
        if !state.is_asking {
            state.spent = total;
        }
        !state.is_asking
    }

    /// For an object that was shorter than the range asked for.
    pub fn refund(&self, bytes: u64) {
        let mut state = self.0.lock();
        state.spent = state.spent.saturating_sub(bytes);
    }

    /// The bytes spent so far, if the job is waiting to hear whether it may go on.
    pub fn question(&self) -> Option<u64> {
        let state = self.0.lock();
        state.is_asking.then_some(state.spent)
    }
}
