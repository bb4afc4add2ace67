//! A session of our own on a cluster, and the calls that are made in it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrow::array::RecordBatch;
use deltaglass_core::runtime::network;
use deltaglass_core::{ENGINE_NAME, Error, Progress, Result, error};
use deltaglass_table::bucket::root_cause;
use http::uri::PathAndQuery;
use parking_lot::Mutex;
use prost::Message;
use tonic::client::Grpc;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Streaming};
use tonic_prost::ProstCodec;

use super::errors::{Failure, no_answer};
use super::messages::{ReleaseSessionRequest, UserContext};
use super::{Cluster, Execution};

const SERVICE: &str = "/spark.connect.SparkConnectService";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The timeout for a call that ends something, when the cluster may be gone.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);
/// One row can be far over tonic's 4 MB.
const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// Dropping it releases the session, which ends whatever still runs in it.
pub struct Session {
    pub cluster: Cluster,
    pub(super) id: String,
    /// Sending this id makes a cluster that has lost the session say so, and not go on without its settings.
    pub(super) id_on_server: OnceLock<String>,
    /// This is set once a statement is out of reach. The statement is then left to finish.
    pub(super) is_lost: AtomicBool,
    channel: Mutex<Option<Channel>>,
    /// The statements that have given the session its settings and views.
    set_up: Mutex<Vec<String>>,
}

impl Session {
    pub fn connect(cluster: &Cluster, progress: &Progress) -> Result<Arc<Self>> {
        progress.begin("Connecting to Spark", 0);
        let channel = network::wait(connect(cluster), progress)?;
        Ok(Arc::new(Self {
            cluster: cluster.clone(),
            id: uuid::Uuid::new_v4().to_string(),
            id_on_server: OnceLock::new(),
            is_lost: AtomicBool::new(false),
            channel: Mutex::new(Some(channel)),
            set_up: Mutex::default(),
        }))
    }

    /// Runs a statement whose result is small.
    pub fn rows(self: &Arc<Self>, sql: &str, progress: &Progress) -> Result<Vec<RecordBatch>> {
        Execution::new(self, sql).rest(&progress.silent())
    }

    /// Runs a statement that changes only the session, and so can be repeated.
    pub fn set_up(self: &Arc<Self>, sql: &str, progress: &Progress) -> Result<()> {
        self.rows(sql, progress)?;
        self.set_up.lock().push(sql.to_owned());
        Ok(())
    }

    /// Spark 3.5 gives a session no id of its own, and after a restart silently starts a blank one under ours.
    pub(super) fn set_up_again(self: &Arc<Self>, progress: &Progress) -> Result<()> {
        if self.id_on_server.get().is_some() {
            return Ok(());
        }
        let statements = std::mem::take(&mut *self.set_up.lock());
        statements.iter().try_for_each(|sql| self.set_up(sql, progress))
    }

    pub(super) fn user(&self) -> Option<UserContext> {
        let own = || ["USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok());
        Some(UserContext { user_id: self.cluster.parameter("user_id").map(String::from).or_else(own)? })
    }

    pub(super) fn client_type(&self) -> String {
        self.cluster.parameter("user_agent").map_or(ENGINE_NAME.into(), |agent| format!("{agent} {ENGINE_NAME}"))
    }

    /// Drops the connection, so that the next call makes a new one.
    pub(super) fn disconnect(&self) {
        *self.channel.lock() = None;
    }

    pub(super) async fn channel(&self) -> Result<Channel, Failure> {
        let known = self.channel.lock().clone();
        let channel = match known {
            Some(channel) => channel,
            None => connect(&self.cluster).await.map_err(Failure::Broken)?,
        };
        Ok(self.channel.lock().insert(channel).clone())
    }

    /// Sends a message once. A reply of one message is a stream too.
    pub(super) async fn call<Q, R>(&self, method: &str, message: Q) -> Result<Streaming<R>, Failure>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        let request = self.request(message).await.map_err(Failure::Refused)?;
        let channel = self.channel().await?;
        let path = PathAndQuery::try_from(format!("{SERVICE}/{method}"));
        let path = path.map_err(|cause| Failure::Refused(Error::internal(cause)))?;
        let mut grpc = Grpc::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        grpc.ready().await.map_err(|cause| Failure::Broken(no_answer(&self.cluster, &root_cause(&cause))))?;
        tracing::debug!("{method} on {}", self.cluster);
        let reply = grpc.server_streaming(request, path, ProstCodec::default()).await;
        reply.map(tonic::Response::into_inner).map_err(|status| Failure::of(&status, &self.cluster))
    }

    async fn request<Q>(&self, message: Q) -> Result<Request<Q>> {
        let mut token = self.cluster.parameter("token").map(String::from);
        if let Some(catalog) = &self.cluster.token_source {
            token = catalog.token().await?.map(|token| token.0);
        }
        let bearer = token.map(|token| format!("Bearer {token}"));
        let mut request = Request::new(message);
        for (key, value) in self.cluster.headers().chain(bearer.as_deref().map(|bearer| ("authorization", bearer))) {
            let header = key.parse::<AsciiMetadataKey>().ok().zip(value.parse::<AsciiMetadataValue>().ok());
            let (key, value) = header.ok_or_else(|| error!(Invalid, "the header {key} holds an odd character."))?;
            request.metadata_mut().insert(key, value);
        }
        Ok(request)
    }

    /// Makes a call that ends something, even after a cancel. Returns whether the cluster accepted it.
    pub(super) fn call_to_end(&self, method: &str, message: impl Message + 'static) -> bool {
        let told = async { self.call::<_, ()>(method, message).await.ok()?.message().await.ok()? };
        let bounded = async { Ok(tokio::time::timeout(RELEASE_TIMEOUT, told).await) };
        matches!(network::wait(bounded, &Progress::default()), Ok(Ok(Some(()))))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_lost.load(Relaxed) {
            let (session_id, client_type) = (self.id.clone(), self.client_type());
            self.call_to_end(
                "ReleaseSession",
                ReleaseSessionRequest { session_id, user_context: self.user(), client_type },
            );
        }
    }
}

async fn connect(cluster: &Cluster) -> Result<Channel> {
    let connected = async {
        let mut endpoint = Endpoint::from_shared(cluster.origin.to_string())?;
        if cluster.uses_tls() {
            endpoint = endpoint.tls_config(ClientTlsConfig::new().with_native_roots().timeout(CONNECT_TIMEOUT))?;
        }
        endpoint.connect_timeout(CONNECT_TIMEOUT).http2_adaptive_window(true).connect().await
    };
    connected.await.map_err(|cause| no_answer(cluster, &root_cause(&cause)))
}
