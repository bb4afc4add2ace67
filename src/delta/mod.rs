//! Everything about tables. No drawing and no printing.

pub mod availability;
pub mod definition;
pub mod describe;
pub mod diff;
pub mod doctor;
mod error;
pub mod inspect;
pub mod lakehouse;
pub mod location;
pub mod log;
pub mod maintain;
mod progress;
pub mod protocol;
pub mod rows;
pub mod schema;
mod snapshot;
pub mod sql;
pub mod storage;
pub mod store;
pub mod stream;
pub mod table;
pub mod time;
pub mod watch;

pub(crate) use error::bail;
pub use error::{Error, ErrorKind, Result, guarded};
pub use progress::Progress;
pub use snapshot::Snapshot;
pub use table::Table;

pub type Version = u64;

/// Runs a future of DataFusion or deltalake on the one runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> = std::sync::LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.enable_all().thread_stack_size(STACK_BYTES).build().expect("the system can start threads")
    });
    RUNTIME.block_on(future)
}

/// DataFusion's planner recurses deeply, and is built with little optimisation.
pub const STACK_BYTES: usize = 64 << 20;
