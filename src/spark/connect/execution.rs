//! One statement on a cluster. It is sent once; after that, its replies are only ever picked up again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use futures::FutureExt;
use tokio::time::timeout;
use tonic::Streaming;

use super::Session;
use super::errors::{Failure, silence};
use super::messages::{
    ExecutePlanRequest, ExecutePlanResponse, INTERRUPT_TYPE_OPERATION_ID, InterruptRequest, Plan,
    ReattachExecuteRequest, ReattachOptions, Relation, RelationCommon, ReleaseExecuteRequest, RequestOption, Sql,
    StageInfo,
};
use crate::delta::runtime::network;
use crate::delta::{Error, ErrorKind, Progress, Result, error};

/// Spark ends each stream after two minutes, so a longer silence is a dead connection.
const SILENCE: Duration = Duration::from_secs(150);
/// How long reattaching is tried, and the pause between two tries.
const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(500);
/// How long a statement that was interrupted is given to end.
const STOPPING: Duration = Duration::from_secs(4);

/// Dropping it stops the statement, unless that is out of reach.
///
/// An [`ErrorKind::Unreachable`] error means that the statement may have run, or may still.
pub struct Execution {
    session: Arc<Session>,
    id: String,
    /// Taken when it is sent.
    unsent: Option<String>,
    stream: Option<Streaming<ExecutePlanResponse>>,
    last_response: Option<String>,
    batches: VecDeque<RecordBatch>,
    has_ended: bool,
}

impl Execution {
    /// Nothing is sent until the first rows are asked for.
    pub fn new(session: &Arc<Session>, sql: &str) -> Self {
        Self {
            session: session.clone(),
            id: uuid::Uuid::new_v4().to_string(),
            unsent: Some(sql.to_owned()),
            stream: None,
            last_response: None,
            batches: VecDeque::new(),
            has_ended: false,
        }
    }

    /// `None` once Spark has said that the result is complete. Even an empty result has a batch.
    pub fn next(&mut self, progress: &Progress) -> Result<Option<RecordBatch>> {
        while self.batches.is_empty() && !self.has_ended {
            let response = network::wait(self.response(progress), progress)?;
            self.take_in(response, progress)?;
        }
        Ok(self.batches.pop_front())
    }

    pub fn rest(&mut self, progress: &Progress) -> Result<Vec<RecordBatch>> {
        std::iter::from_fn(|| self.next(progress).transpose()).collect()
    }

    /// Interrupts the statement, and waits a moment for it to end. Gives whether the cluster has heard of that.
    pub fn stop(&mut self) -> bool {
        if self.unsent.is_some() || self.has_ended {
            return true;
        }
        let interrupt = InterruptRequest {
            session_id: self.session.id.clone(),
            user_context: self.session.user(),
            client_type: self.session.client_type(),
            interrupt_type: INTERRUPT_TYPE_OPERATION_ID,
            operation_id: self.id.clone(),
        };
        self.has_ended = true;
        let is_heard = self.session.tell("Interrupt", interrupt);
        if let Some(mut stream) = self.stream.take().filter(|_| is_heard) {
            let ended = async { while let Ok(Some(_)) = stream.message().await {} };
            drop(network::wait(async { Ok(timeout(STOPPING, ended).await) }, &Progress::default()));
        }
        is_heard
    }

    fn take_in(&mut self, response: ExecutePlanResponse, progress: &Progress) -> Result<()> {
        if !response.server_side_session_id.is_empty() {
            self.session.id_on_server.get_or_init(|| response.server_side_session_id);
        }
        if !response.response_id.is_empty() {
            self.last_response = Some(response.response_id);
        }
        if let Some(report) = response.execution_progress {
            let sum = |tasks: fn(&StageInfo) -> i64| report.stages.iter().map(|it| tasks(it).unsigned_abs()).sum();
            progress.begin("Running on Spark", sum(|stage| stage.num_tasks));
            progress.advance(sum(|stage| stage.num_completed_tasks))?;
        }
        if let Some(batch) = response.arrow_batch {
            network::wait(network::spend(batch.data.len() as u64, progress).map(Ok), progress)?;
            let garbled = |cause| error!(Unreachable, "Spark's rows cannot be read as Arrow ({cause}).");
            let reader = StreamReader::try_new(&batch.data[..], None).map_err(garbled)?;
            let empty = RecordBatch::new_empty(reader.schema());
            let batches: Vec<RecordBatch> = reader.collect::<Result<_, _>>().map_err(garbled)?;
            self.batches.extend(if batches.is_empty() { vec![empty] } else { batches });
        }
        // A stream also ends without an error after an interrupt, so only this tells of success.
        self.has_ended = response.result_complete.is_some();
        Ok(())
    }

    async fn response(&mut self, progress: &Progress) -> Result<ExecutePlanResponse> {
        let mut failing_since = None;
        loop {
            let is_first_call = self.unsent.is_some();
            let began = Instant::now();
            let read = timeout(SILENCE, self.read()).await;
            self.stream.take_if(|_| !matches!(read, Ok(Ok(Some(_)))));
            let error = match read {
                Ok(Ok(Some(response))) => return Ok(response),
                // The stream stood, and the statement is only quiet.
                Ok(Ok(None)) if began.elapsed() > PAUSE => {
                    failing_since = None;
                    continue;
                }
                Ok(Ok(None)) => silence(&self.session.cluster, "it ends each stream at once"),
                Ok(Err(Failure::Failed(error))) => return Err(self.ended_with(error)),
                Ok(Err(Failure::Refused(error))) if is_first_call => {
                    return Err(self.ended_with(Error { kind: ErrorKind::Denied, ..error }));
                }
                Ok(Err(Failure::Refused(error))) => return Err(self.lost_with(error)),
                Ok(Err(Failure::Broken(error))) => error,
                Err(_) => silence(&self.session.cluster, "it timed out"),
            };
            if failing_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE {
                return Err(self.lost_with(error));
            }
            progress.begin("Reattaching to Spark", 0);
            self.session.disconnect();
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// `None` at the end of a stream.
    async fn read(&mut self) -> Result<Option<ExecutePlanResponse>, Failure> {
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => match self.unsent.take() {
                Some(sql) => self.session.call("ExecutePlan", self.request(sql)).await?,
                None => self.session.call("ReattachExecute", self.reattachment()).await?,
            },
        };
        self.stream.insert(stream).message().await.map_err(|status| Failure::of(&status, &self.session.cluster))
    }

    fn request(&self, query: String) -> ExecutePlanRequest {
        let common = RelationCommon { plan_id: Some(fastrand::i64(0..)) };
        let options = ReattachOptions { reattachable: true };
        ExecutePlanRequest {
            session_id: self.session.id.clone(),
            user_context: self.session.user(),
            plan: Some(Plan { root: Some(Relation { common: Some(common), sql: Some(Sql { query }) }) }),
            client_type: self.session.client_type(),
            request_options: vec![RequestOption { reattach_options: Some(options) }],
            operation_id: self.id.clone(),
            client_observed_server_side_session_id: self.session.id_on_server.get().cloned(),
        }
    }

    fn reattachment(&self) -> ReattachExecuteRequest {
        ReattachExecuteRequest {
            session_id: self.session.id.clone(),
            user_context: self.session.user(),
            operation_id: self.id.clone(),
            client_type: self.session.client_type(),
            last_response_id: self.last_response.clone(),
        }
    }

    fn ended_with(&mut self, error: Error) -> Error {
        self.has_ended = true;
        error
    }

    fn lost_with(&mut self, error: Error) -> Error {
        self.session.is_lost.store(true, Relaxed);
        self.ended_with(Error { kind: ErrorKind::Unreachable, ..error })
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        if self.unsent.is_some() || self.session.is_lost.load(Relaxed) {
            return;
        }
        // Releasing a statement that still runs interrupts it.
        let release = ReleaseExecuteRequest {
            session_id: self.session.id.clone(),
            user_context: self.session.user(),
            operation_id: self.id.clone(),
            client_type: self.session.client_type(),
            release_all: Some(()),
        };
        self.session.tell("ReleaseExecute", release);
    }
}
