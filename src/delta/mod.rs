//! Everything about tables. No drawing and no printing.

pub mod availability;
pub mod civil;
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
mod warnings;
pub mod watch;
pub mod write;

pub use error::{Error, ErrorKind, Result, guarded, plain};
pub(crate) use error::{bail, error};
pub use progress::Progress;
pub use snapshot::Snapshot;
pub use table::Table;
pub use warnings::Warnings;

pub type Version = u64;

/// Runs a future of DataFusion or deltalake on the one runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> = std::sync::LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder
            .enable_all()
            .thread_name(POOL_THREAD)
            .thread_stack_size(STACK_BYTES)
            .build()
            .expect("the system can start threads")
    });
    RUNTIME.block_on(future)
}

/// DataFusion's planner recurses deeply, and is built with little optimisation.
pub const STACK_BYTES: usize = 64 << 20;

/// How the threads of the pools are named. Their panics reach whoever gave them the work.
const POOL_THREAD: &str = "deltaglass-pool";

/// Gives rayon's threads the stack that evaluating the deepest allowed expression takes.
pub fn start_pool() {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).thread_name(|_| POOL_THREAD.into());
    // It fails only if the pool is already running.
    let _ = pool.build_global();
}
