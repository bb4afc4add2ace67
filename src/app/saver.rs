//! Keeps one of deltaglass's own files up to date in the background.

use deltaglass_core::Result;

use crate::jobs::{Job, Jobs, finished};

pub struct Saver<T, Reply: Send + 'static = ()> {
    /// The value that this window last read or wrote. It is `None` if the file must not be touched.
    pub saved: Option<T>,
    /// Whether to save even without a change, since another window may have made one.
    pub is_due: bool,
    saving: Option<Job<Reply>>,
}

impl<T: Clone + PartialEq + Send + 'static, Reply: Send + 'static> Saver<T, Reply> {
    pub fn new(saved: Option<T>) -> Self {
        Self { saved, is_due: false, saving: None }
    }

    /// Starts to write a value that has changed. `write` gets the last value and the new one.
    pub fn save(&mut self, jobs: &Jobs, value: &T, write: impl FnOnce(&T, &T) -> Result<Reply> + Send + 'static) {
        if self.saving.is_none()
            && let Some(saved) = &mut self.saved
            && (saved != value || self.is_due)
        {
            self.is_due = false;
            let last = std::mem::replace(saved, value.clone());
            let value = value.clone();
            self.saving = Some(jobs.start(move |_| write(&last, &value)));
        }
    }

    pub fn is_saving(&self) -> bool {
        self.saving.is_some()
    }

    /// Returns the result of a finished save. After a failure, nothing more is written.
    pub fn finished(&mut self) -> Option<Result<Reply>> {
        let outcome = finished(&mut self.saving)?;
        if outcome.is_err() {
            self.saved = None;
        }
        Some(outcome)
    }
}
