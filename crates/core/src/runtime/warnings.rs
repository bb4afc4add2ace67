//! What a reader met that did not stop it, and that the user should know.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

/// Clones share one list, in which each sentence stands once.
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
