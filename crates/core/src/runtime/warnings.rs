//! Problems that did not stop a read, but that the user should know of.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

/// Clones share one set of warnings.
#[derive(Debug, Clone, Default)]
pub struct Warnings(Arc<Mutex<BTreeSet<String>>>);

impl Warnings {
    pub fn add(&self, sentence: String) {
        self.0.lock().insert(sentence);
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().iter().cloned().collect()
    }
}
