//! A field whose text counts only once it is entered.

use crate::delta::expr::{Condition, Dialect};

#[derive(Default)]
pub struct Entry {
    pub typed: String,
    pub entered: String,
    /// How often. Entering the same text again asks again.
    pub times: u64,
}

impl Entry {
    pub fn set(&mut self, text: &str) {
        self.typed = text.into();
        self.enter();
    }

    pub fn enter(&mut self) {
        self.entered = self.typed.trim().into();
        self.times += 1;
    }

    pub fn condition(&self, dialect: Dialect) -> Option<Condition> {
        Condition::if_typed(&self.entered, dialect)
    }
}
