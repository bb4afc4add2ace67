//! A field whose text counts only once it is entered.

use std::collections::BTreeSet;

#[derive(Default)]
pub struct Entry {
    pub typed: String,
    pub entered: String,
    /// Counts how often the text was entered, so that entering the same text runs it again.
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

    /// Restores the text of an earlier run.
    pub fn restore(&mut self, text: &str, is_datafusion: bool) {
        self.set(if is_datafusion { "" } else { text });
        self.typed = text.into();
        self.is_datafusion = is_datafusion;
    }

    /// The text that was entered, or that waits to be checked.
    pub fn kept(&self) -> String {
        if self.is_datafusion { self.typed.clone() } else { self.entered.clone() }
    }

    /// Returns the text to keep for the next run, and adds `name` to `old_sql` if the text is in DataFusion's SQL.
    pub fn save(&self, name: &str, old_sql: &mut BTreeSet<String>) -> String {
        if self.is_datafusion {
            old_sql.insert(name.into());
        }
        self.kept()
    }

    /// Returns `None` if nothing was entered.
    pub fn condition(&self) -> Option<String> {
        (!self.entered.is_empty()).then(|| self.entered.clone())
    }
}
