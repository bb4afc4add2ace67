//! Requests have their own runtime, since the main runtime's threads block while they wait for a request.

use std::sync::LazyLock;

use futures::FutureExt;
use futures::future::BoxFuture;
use rayon::prelude::*;
use tokio::runtime::{Builder, Runtime};

use super::Progress;
use crate::error::POOL_THREAD;
use crate::{Error, Result};

const MAX_IO_THREADS: usize = 16;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().thread_name(POOL_THREAD).max_blocking_threads(8);
    builder.build().expect("the system can start threads")
});

/// Blocks until the work is done or the job is cancelled. Any thread may call it.
pub fn wait<T>(work: impl Future<Output = Result<T>>, progress: &Progress) -> Result<T> {
    let _context = RUNTIME.enter();
    // On a thread of the other runtime, tokio would otherwise make the work yield to a scheduler that is blocked.
    futures::executor::block_on(tokio::task::unconstrained(progress.until_cancelled(work)))
}

/// Starts work that goes on whether or not anyone waits for it, until the job is cancelled.
pub fn start<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
    progress: &Progress,
) -> BoxFuture<'static, Result<T>> {
    let progress = progress.clone();
    let task = RUNTIME.spawn(async move { progress.until_cancelled(work).await });
    task.map(|ended| ended.map_err(|cause| Error::internal(cause))?).boxed()
}

/// Maps items in parallel on more threads than there are cores, which suits work that waits for requests.
pub fn parallel_map<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync + Send) -> Result<Vec<T>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(items.len().clamp(1, MAX_IO_THREADS));
    let pool = pool.thread_name(|_| POOL_THREAD.into()).build().map_err(|cause| Error::internal(cause))?;
    Ok(pool.install(|| items.par_iter().with_max_len(1).map(work).collect()))
}
