//! The threads that work runs on, and how a job reports to whoever started it.

mod allowance;
pub mod network;
mod progress;
mod warnings;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use crate::error::POOL_THREAD;

pub use allowance::DownloadBudget;
pub use progress::Progress;
pub use warnings::Warnings;

/// DataFusion's planner recurses deeply, and is built with little optimisation.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs the futures of DataFusion and deltalake, and the window's jobs.
pub fn tokio() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.enable_all().thread_name(POOL_THREAD).thread_stack_size(STACK_BYTES);
        builder.build().expect("the system can start threads")
    });
    &RUNTIME
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio().block_on(future)
}

/// Gives rayon's threads the stack that evaluating the deepest allowed expression takes.
fn pool_builder() -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).thread_name(|_| POOL_THREAD.into())
}

pub fn start_pool() {
    // It fails only if the pool is already running.
    let _ = pool_builder().build_global();
}

/// Runs work that nobody has asked for on a pool of its own, so that what the user asks for never queues behind it.
pub fn in_background<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> =
        LazyLock::new(|| pool_builder().build().expect("the system can start threads"));
    POOL.install(work)
}
