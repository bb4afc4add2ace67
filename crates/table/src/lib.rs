//! A table, wherever it lies: its files, the index of its log, and its snapshots.

pub mod bucket;
mod config;
pub mod discovery;
pub mod log;
pub mod plain;
pub mod settings;
pub mod store;
pub mod table;
pub mod unity;

pub use config::Config;
pub use log::{Commit, CommitIndex, DataFile, FileId, Totals};
pub use settings::Settings;
pub use store::{Address, Store};
pub use table::LogRange;
pub use table::{Snapshot, Table};

/// Replaces a leading `~` with the user's home folder.
fn expand_home(path: &str) -> std::path::PathBuf {
    match (std::path::Path::new(path).strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
