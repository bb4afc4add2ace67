//! One statement on a cluster. It is sent again only if Spark says that it never arrived, and under the same id.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use deltaglass_core::runtime::network;
use deltaglass_core::{Error, ErrorKind, Progress, Result, error};
use futures::FutureExt;
use tokio::time::timeout;
use tonic::Streaming;

use super::Session;
use super::errors::{Failure, no_answer};
use super::messages::{
    ExecutePlanRequest, ExecutePlanResponse, INTERRUPT_TYPE_OPERATION_ID, InterruptRequest, Plan,
    ReattachExecuteRequest, ReattachOptions, Relation, RelationCommon, ReleaseExecuteRequest, RequestOption, Sql,
    StageInfo,
};

/// Spark ends each stream after two minutes, so a longer silence is a dead connection.
const READ_TIMEOUT: Duration = Duration::from_secs(150);
/// Reattaching is tried for this long, with the pause below between two tries.
const REATTACH_TIMEOUT: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(500);
/// Calls may stay open and be cut for this long with no sign of Spark. A proxy before a dead cluster does that too.
const MAX_QUIET: Duration = Duration::from_secs(3600);
const MAX_SENDS: usize = 3;
/// An interrupted statement is given this long to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(4);

type Precondition = Box<dyn Fn(&Progress) -> Result<()> + Send + Sync>;

/// A running statement. Dropping it stops the statement, unless that is out of reach.
///
/// An [`ErrorKind::Unreachable`] error means that the statement may have run, or may still.
pub struct Execution {
    session: Arc<Session>,
    id: String,
    sql: String,
    /// Whether Spark may have received the statement.
    is_sent: bool,
    sends: usize,
    /// Whether Spark has confirmed that it received the statement.
    has_arrived: bool,
    /// The check that must pass before the statement is sent again.
    precondition: Option<Precondition>,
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
            sql: sql.to_owned(),
            is_sent: false,
            sends: 0,
            has_arrived: false,
            precondition: None,
            stream: None,
            last_response: None,
            batches: VecDeque::new(),
            has_ended: false,
        }
    }

    /// Guards a write, since a cluster that was restarted may have run a statement that it does not remember.
    pub fn resend_only_if(&mut self, precondition: impl Fn(&Progress) -> Result<()> + Send + Sync + 'static) {
        self.precondition = Some(Box::new(precondition));
    }

    /// Returns `None` once Spark has said that the result is complete. Even an empty result has a batch.
    pub fn next(&mut self, progress: &Progress) -> Result<Option<RecordBatch>> {
        while self.batches.is_empty() && !self.has_ended {
            match network::wait(self.response(progress), progress)? {
                Some(response) => self.take_in(response, progress)?,
                None => self.prepare_to_resend(progress)?,
            }
        }
        Ok(self.batches.pop_front())
    }

    fn prepare_to_resend(&mut self, progress: &Progress) -> Result<()> {
        self.session.set_up_again(progress)?;
        if let Some(precondition) = &self.precondition {
            precondition(progress)?;
        }
        self.is_sent = false;
        Ok(())
    }

    pub fn rest(&mut self, progress: &Progress) -> Result<Vec<RecordBatch>> {
        std::iter::from_fn(|| self.next(progress).transpose()).collect()
    }

    /// Interrupts the statement, and waits a moment for it to end. Returns whether the cluster got the interrupt.
    pub fn stop(&mut self) -> bool {
        if !self.is_sent || self.has_ended {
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
        let is_heard = self.session.call_to_end("Interrupt", interrupt);
        if let Some(mut stream) = self.stream.take().filter(|_| is_heard) {
            let ended = async { while let Ok(Some(_)) = stream.message().await {} };
            drop(network::wait(async { Ok(timeout(STOP_TIMEOUT, ended).await) }, &Progress::default()));
        }
        is_heard
    }

    fn take_in(&mut self, response: ExecutePlanResponse, progress: &Progress) -> Result<()> {
        self.has_arrived = true;
        if !response.server_side_session_id.is_empty() {
            self.session.id_on_server.get_or_init(|| response.server_side_session_id);
        }
        if !response.response_id.is_empty() {
            self.last_response = Some(response.response_id);
        }
        if let Some(report) = response.execution_progress {
            let sum =
                |tasks: fn(&StageInfo) -> i64| report.stages.iter().map(|stage| tasks(stage).unsigned_abs()).sum();
            progress.begin("Running on Spark", sum(|stage| stage.num_tasks));
            progress.advance(sum(|stage| stage.num_completed_tasks))?;
        }
        if let Some(batch) = response.arrow_batch {
            network::wait(progress.download_budget().spend(batch.data.len() as u64).map(Ok), progress)?;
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

    /// Returns `None` if the statement has never arrived.
    async fn response(&mut self, progress: &Progress) -> Result<Option<ExecutePlanResponse>> {
        let mut failing_since = None;
        let mut heard = Instant::now();
        loop {
            let is_first_call = !self.is_sent;
            let connected = self.session.channel().await;
            let began = Instant::now();
            let read = match connected {
                Ok(_) => timeout(READ_TIMEOUT, self.read()).await,
                Err(failure) => Ok(Err(failure)),
            };
            // A call that stayed open for a while was not rejected: the statement is only quiet.
            let has_stood = read.is_ok() && began.elapsed() > PAUSE;
            if has_stood {
                failing_since = None;
            }
            let was_answered = self.stream.take_if(|_| !matches!(read, Ok(Ok(Some(_))))).is_some();
            if has_stood && was_answered {
                heard = Instant::now();
            }
            let error = match read {
                Ok(Ok(Some(response))) => return Ok(Some(response)),
                Ok(Ok(None)) if has_stood => continue,
                Ok(Ok(None)) => no_answer(&self.session.cluster, "it ends each stream at once"),
                Ok(Err(Failure::Broken(error))) => error,
                Ok(Err(failure)) => return self.settle(failure, is_first_call).map(|()| None),
                Err(_) => no_answer(&self.session.cluster, "it timed out"),
            };
            let failing_for = failing_since.get_or_insert_with(Instant::now).elapsed();
            if failing_for >= REATTACH_TIMEOUT || heard.elapsed() >= MAX_QUIET {
                return Err(self.lost_with(error));
            }
            progress.begin("Reattaching to Spark", 0);
            self.session.disconnect();
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Ends the statement, unless it has never arrived and can be sent again.
    fn settle(&mut self, failure: Failure, is_first_call: bool) -> Result<()> {
        let may_resend = !is_first_call && !self.has_arrived && self.sends < MAX_SENDS;
        match failure {
            Failure::NoOperation(_) if may_resend => Ok(()),
            // A session begins with the first call that arrives.
            Failure::NoSession(_) if may_resend && self.session.id_on_server.get().is_none() => Ok(()),
            Failure::Failed(error) => Err(self.ended_with(error)),
            Failure::Refused(error) if is_first_call => {
                Err(self.ended_with(Error { kind: ErrorKind::Denied, ..error }))
            }
            Failure::Refused(error)
            | Failure::Broken(error)
            | Failure::NoOperation(error)
            | Failure::NoSession(error) => Err(self.lost_with(error)),
        }
    }

    /// Returns `None` at the end of a stream.
    async fn read(&mut self) -> Result<Option<ExecutePlanResponse>, Failure> {
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None if self.is_sent => self.session.call("ReattachExecute", self.reattachment()).await?,
            None => {
                self.is_sent = true;
                self.sends += 1;
                self.session.call("ExecutePlan", self.request()).await?
            }
        };
        self.stream.insert(stream).message().await.map_err(|status| Failure::of(&status, &self.session.cluster))
    }

    fn request(&self) -> ExecutePlanRequest {
        let query = self.sql.clone();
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
        if !self.is_sent || self.session.is_lost.load(Relaxed) {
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
        self.session.call_to_end("ReleaseExecute", release);
    }
}
