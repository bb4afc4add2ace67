//! Keeps one of deltaglass's own files up to date in the background.

use super::jobs::{Job, Jobs, finished};
use crate::delta::{Error, Result};

pub struct Saver<T> {
    /// As it is on disk. `None` if the file there must not be touched.
    saved: Option<T>,
    saving: Option<Job<()>>,
}

impl<T: Clone + PartialEq + Send + 'static> Saver<T> {
    pub fn new(saved: Option<T>) -> Self {
        Self { saved, saving: None }
    }

    /// Starts to write a value that has changed. `write` gets the last value and the new one.
    pub fn save(&mut self, jobs: &Jobs, value: &T, write: impl FnOnce(&T, &T) -> Result<()> + Send + 'static) {
        if self.saving.is_none()
            && let Some(saved) = &mut self.saved
            && saved != value
        {
            let last = std::mem::replace(saved, value.clone());
            let value = value.clone();
            self.saving = Some(jobs.start(move |_| write(&last, &value)));
        }
    }

    pub fn is_saving(&self) -> bool {
        self.saving.is_some()
    }

    /// After a failure, nothing more is written.
    pub fn failure(&mut self) -> Option<Error> {
        let error = finished(&mut self.saving)?.err()?;
        self.saved = None;
        Some(error)
    }
}
