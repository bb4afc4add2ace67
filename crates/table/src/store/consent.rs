//! What the user has agreed to for some tables, or for all, until the process ends.

use parking_lot::Mutex;

use super::Address;

/// To read a table's rows as its folder has them, although a catalog may hold later commits.
pub static STALE_ROWS: Consent = Consent::new();
/// To open a catalog's table with the user's own cloud credentials, and not with the catalog's.
pub static OWN_CREDENTIALS: Consent = Consent::new();

pub struct Consent(Mutex<Given>);

struct Given {
    is_for_all: bool,
    tables: Vec<Address>,
}

impl Consent {
    const fn new() -> Self {
        Self(Mutex::new(Given { is_for_all: false, tables: Vec::new() }))
    }

    pub fn give_for_all(&self) {
        self.0.lock().is_for_all = true;
    }

    pub fn give_for(&self, table: Address) {
        self.0.lock().tables.push(table);
    }

    pub fn covers(&self, table: &Address) -> bool {
        let given = self.0.lock();
        given.is_for_all || given.tables.contains(table)
    }
}
