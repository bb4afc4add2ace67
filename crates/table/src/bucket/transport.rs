//! Every HTTP exchange passes through here, to be counted and timed out, and to have any error reply parsed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use deltaglass_core::error;
use futures::StreamExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientConfigKey, ClientOptions};
use tokio::time::timeout;

use super::odd_keys::without_odd_keys;
use super::refusal::{Refusal, header};
use super::{Traffic, root_cause, tls_fault};

/// A reply may take any time, as long as it never pauses for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// An upload still succeeds on a connection that is this slow.
const MIN_BYTES_PER_SECOND: u64 = 16 << 10;
/// A shorter value is a setting such as `true`, and blanking it out would only garble a message.
pub const MIN_SECRET_LENGTH: usize = 6;
/// `object_store` retries this kind, whatever the method. Each write of ours is conditional, or can be repeated.
pub const RETRIED: HttpErrorKind = HttpErrorKind::Request;

/// An exchange that broke off, or never began.
#[derive(Debug)]
pub struct TransportError {
    pub host: String,
    pub cause: String,
}

impl std::error::Error for TransportError {}

impl fmt::Display for TransportError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} does not answer ({})", self.host, self.cause)
    }
}

/// A bucket's requests and those of its login share one transport.
#[derive(Clone)]
pub struct Transport {
    inner: HttpClient,
    traffic: Arc<Traffic>,
    /// The connection's secrets, which no error message may repeat.
    secrets: Arc<[String]>,
    allows_http: bool,
}

impl fmt::Debug for Transport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("deltaglass's transport")
    }
}

impl HttpConnector for Transport {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let allows_http = options.get_config_value(&ClientConfigKey::AllowHttp).is_some_and(|value| is_on(&value));
        Ok(HttpClient::new(Self { allows_http, ..self.clone() }))
    }
}

/// Parses a boolean option as `object_store` does.
pub fn is_on(value: &str) -> bool {
    ["1", "true", "on", "yes", "y"].contains(&&*value.to_lowercase())
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Transport {
    pub fn new(http: reqwest::Client, traffic: Arc<Traffic>, secrets: Vec<String>) -> Self {
        Self { inner: HttpClient::new(http), traffic, secrets: secrets.into(), allows_http: true }
    }

    /// Reads the body too, so that a reply which breaks off is retried like any other. No request asks for much.
    async fn exchange(&self, request: HttpRequest) -> Result<(http::response::Parts, Bytes), Failure> {
        let sent = request.body().content_length() as u64;
        self.traffic.note_request();
        self.traffic.note_bytes(sent);
        let limit = IDLE_TIMEOUT + Duration::from_secs(sent / MIN_BYTES_PER_SECOND);
        let (head, body) = timeout(limit, self.inner.execute(request)).await??.into_parts();
        self.traffic.note_date(&head.headers);
        self.traffic.note_storage(&head.headers);
        let mut chunks = body.bytes_stream();
        let mut content = BytesMut::new();
        while let Some(chunk) = timeout(IDLE_TIMEOUT, chunks.next()).await?.transpose()? {
            self.traffic.note_bytes(chunk.len() as u64);
            content.extend_from_slice(&chunk);
        }
        Ok((head, content.freeze()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let method = request.method().clone();
        let uri = request.uri().clone();
        // The query and the part before an `@` are left out, since they may hold a secret.
        let host = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        if !self.allows_http && uri.scheme_str() != Some("https") {
            let error = error!(Unreachable, "plain HTTP to {host} is not allowed.", hint = "Use an https endpoint.");
            return Err(HttpError::new(HttpErrorKind::Unknown, error));
        }
        let mut secrets = secrets_in(&request);
        let (head, content) = self.exchange(request).await.map_err(|failure| {
            let unanswered = TransportError { host: host.to_owned(), cause: root_cause(&*failure) };
            tracing::debug!("{method} {}: {unanswered}", uri.path());
            match tls_fault(host, &unanswered.cause) {
                Some(error) => HttpError::new(HttpErrorKind::Unknown, error),
                None => HttpError::new(RETRIED, unanswered),
            }
        })?;
        tracing::debug!("{method} {host}{}: {}, {} bytes", uri.path(), head.status.as_u16(), content.len());
        if head.status.is_success() {
            let content = without_odd_keys(uri.query().unwrap_or_default(), &content).map_or(content, Bytes::from);
            return Ok(HttpResponse::from_parts(head, content.into()));
        }
        secrets.extend_from_slice(&self.secrets);
        let refusal = Refusal::of(head.status.as_u16(), &head.headers, &content, &secrets);
        Err(HttpError::new(if refusal.is_retryable() { RETRIED } else { HttpErrorKind::Unknown }, refusal))
    }
}

/// Returns the signatures and tokens that a request carries.
fn secrets_in(request: &HttpRequest) -> Vec<String> {
    let value = |name| header(request.headers(), name);
    // Each cloud puts the signature or the token last.
    let signature = value("authorization").and_then(|text| text.trim_end_matches('=').rsplit([' ', '=', ':']).next());
    let in_headers = [signature, value("x-amz-security-token"), value("x-amz-s3session-token")];
    let mut secrets: Vec<String> = in_headers.into_iter().flatten().map(String::from).collect();
    for (name, value) in url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()) {
        if name == "sig" || name == "WebIdentityToken" {
            secrets.push(value.into());
        }
    }
    secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH);
    secrets
}
