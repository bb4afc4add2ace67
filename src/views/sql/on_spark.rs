//! A query that runs on a cluster. It runs once, since each run costs money, and its rows show as they come.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deltaglass_core::{Error, ErrorKind, Result, Version, words};
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_maintain::spark::query::SparkQuery;
use deltaglass_query::rows::{RowSource, Spool};
use deltaglass_query::sql::QueryScope;
use parking_lot::Mutex;

use super::QueryResult;
use crate::grid::sheet::Sheet;
use crate::jobs::{Busy, Job, Jobs, Load, finished};

/// How often the grid is given the rows so far.
const REFRESH_INTERVAL: Duration = Duration::from_millis(400);

pub struct ClusterQuery {
    job: Option<Job<()>>,
    so_far: Arc<Mutex<Option<Arc<QueryResult>>>>,
    failure: Option<Error>,
}

impl ClusterQuery {
    pub fn start(text: String, scope: QueryScope, version: Version, cluster: Cluster, jobs: &Jobs) -> Self {
        let so_far = Arc::<Mutex<_>>::default();
        let (slot, waker) = (so_far.clone(), jobs.clone());
        let job = jobs.start(move |progress| {
            let started = Instant::now();
            let query = SparkQuery::start(&text, &scope, u64::MAX, &cluster, progress)?;
            receive(query, |rows, warnings| {
                let rows = Arc::new(rows.clone());
                let sheet = Sheet::new(rows.clone(), None, Vec::new()).into();
                let (took, cluster) = (started.elapsed(), Some(cluster.to_string()));
                let answer = QueryResult { rows, sheet, plans: Vec::new(), version, warnings, took, cluster };
                *slot.lock() = Some(Arc::new(answer));
                waker.wake();
            })
        });
        Self { job: Some(job), so_far, failure: None }
    }

    /// The load stops being busy at the first rows, although [`Self::spark_progress`] may still report progress.
    pub fn load(&mut self) -> Load<QueryResult> {
        if let Some(outcome) = finished(&mut self.job) {
            self.failure = outcome.err();
        }
        let answer = self.failure.clone().map(Err).or_else(|| self.so_far.lock().clone().map(Ok));
        Load { busy: self.spark_progress().filter(|_| answer.is_none()).cloned(), answer }
    }

    pub fn spark_progress(&self) -> Option<&Busy> {
        self.job.as_ref().map(|job| &job.busy)
    }
}

/// Shows the rows at intervals and at the end. A cancelled query keeps its rows, with a warning.
fn receive(query: SparkQuery, show: impl Fn(&Spool, Vec<String>)) -> Result<()> {
    let mut rows = Spool::new(query.schema.clone());
    let mut shown: Option<Instant> = None;
    let received = query.stream(&mut |batch| {
        rows.push(batch)?;
        if rows.count() > 0 && shown.is_none_or(|at| at.elapsed() >= REFRESH_INTERVAL) {
            show(&rows, Vec::new());
            shown = Some(Instant::now());
        }
        Ok(())
    });
    match received {
        Ok(()) => show(&rows, Vec::new()),
        Err(error) if error.kind == ErrorKind::Cancelled && rows.count() > 0 => {
            let first = words::count(rows.count(), "row");
            show(&rows, vec![format!("You cancelled the query, so this is only the first {first} of its result.")]);
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
