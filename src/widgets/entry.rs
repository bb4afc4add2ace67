//! A field whose text counts only once it is entered.

use std::collections::BTreeSet;

#[derive(Default)]
pub struct Entry {
    pub typed: String,
    pub entered: String,
    /// How often. Entering the same text again asks again.
    pub times: u64,
    /// Whether the typed text was stored in DataFusion's SQL. It waits for the user to check it and enter it.
    pub is_datafusion: bool,
}

impl Entry {
    pub fn set(&mut self, text: &str) {
        self.typed = text.into();
        self.enter();
    }

    pub fn enter(&mut self) {
        self.entered = self.typed.trim().into();
        self.times += 1;
        self.is_datafusion = false;
    }

    /// Takes up the text of an earlier run.
    pub fn restore(&mut self, text: &str, is_datafusion: bool) {
        self.set(if is_datafusion { "" } else { text });
        self.typed = text.into();
        self.is_datafusion = is_datafusion;
    }

    /// The text that was entered, or that waits to be checked.
    pub fn kept(&self) -> String {
        if self.is_datafusion { self.typed.clone() } else { self.entered.clone() }
    }

    /// Gives the text to keep for the next run, in the field of this name.
    pub fn save(&self, name: &str, old_sql: &mut BTreeSet<String>) -> String {
        if self.is_datafusion {
            old_sql.insert(name.into());
        }
        self.kept()
    }

    /// `None` where nothing was entered.
    pub fn condition(&self) -> Option<String> {
        (!self.entered.is_empty()).then(|| self.entered.clone())
    }
}
