//! Opens files in a bucket ahead of the job that reads them, so that it does not wait for each in turn.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use deltaglass_core::Progress;
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::Store;
use crate::bucket::REQUESTS_AT_ONCE;

const MAX_FILES: usize = 2 * REQUESTS_AT_ONCE;
const MAX_BYTES: u64 = 32 << 20;
/// Each opened file lets this many more be prefetched. The window starts small, since a job may soon have enough.
const WINDOW_GROWTH: usize = 16;
const MAX_QUEUES: usize = 8;

#[derive(Default)]
pub struct PrefetchQueues(Mutex<VecDeque<Arc<PrefetchQueue>>>);

/// The files that one job is about to open.
struct PrefetchQueue {
    files: Vec<File>,
    positions: HashMap<Arc<str>, usize>,
    window: AtomicUsize,
    progress: Progress,
}

struct File {
    path: Arc<str>,
    size: Option<u64>,
    requested: OnceLock<u64>,
}

impl Store {
    /// Says that the job will open these files, more or less in this order. Each may come with its logged size.
    pub fn expect(&self, files: impl Iterator<Item = (Arc<str>, Option<u64>)>, progress: &Progress) {
        self.add_queue(files, 0, progress);
    }

    /// Works like [`Self::expect`], for log files that will all be read.
    pub fn expect_log(&self, paths: impl Iterator<Item = String>, progress: &Progress) {
        self.add_queue(paths.map(|path| (path.into(), None)), MAX_FILES, progress);
    }

    fn add_queue(&self, files: impl Iterator<Item = (Arc<str>, Option<u64>)>, window: usize, progress: &Progress) {
        if !self.is_remote() {
            return;
        }
        let mut queue = PrefetchQueue {
            files: Vec::new(),
            positions: HashMap::new(),
            window: window.into(),
            progress: progress.clone(),
        };
        for (path, size) in files {
            if queue.positions.try_insert(path.clone(), queue.files.len()).is_ok() {
                queue.files.push(File { path, size, requested: OnceLock::new() });
            }
        }
        if queue.files.len() > 1 {
            let mut queues = self.remembered.expected.0.lock();
            queues.retain(|queue| queue.progress.check().is_ok());
            queues.push_front(queue.into());
            queues.truncate(MAX_QUEUES);
        }
    }

    /// Requests the start of a file that is being opened, and of those that are expected after it.
    pub(super) fn read_ahead_from(&self, path: &str, progress: &Progress) {
        let is_its =
            |queue: &&Arc<PrefetchQueue>| queue.progress.is_of_same_job(progress) && queue.positions.contains_key(path);
        let Some(queue) = self.remembered.expected.0.lock().iter().find(is_its).cloned() else { return };
        let window = MAX_FILES.min(queue.window.fetch_add(WINDOW_GROWTH, Relaxed) + WINDOW_GROWTH);
        let mut bytes = 0;
        for file in queue.files[queue.positions[path]..].iter().take(window) {
            bytes += file.requested.get_or_init(|| self.request_opening(file, progress));
            if bytes > MAX_BYTES {
                break;
            }
        }
    }

    /// Returns about how many bytes will come. Whatever is wrong with the file shows when it is opened.
    fn request_opening(&self, file: &File, progress: &Progress) -> u64 {
        let Ok(Some(url)) = self.route(&file.path) else { return 0 };
        let source = self.source(url);
        let opening = source.opening(file.size);
        source.request(opening.clone(), progress);
        (opening.end - opening.start).min(file.size.unwrap_or(u64::MAX))
    }
}
