//! Every HTTP exchange passes through here, to be counted, timed out and, if it is refused, understood.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use bytes::BytesMut;
use futures::StreamExt;
use http::HeaderMap;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use tokio::time::timeout;

use crate::delta::model::time;

/// A reply may take any time, as long as it never pauses for this long.
const STALL: Duration = Duration::from_secs(20);
/// The slowest line on which an upload still succeeds.
const LEAST_BYTES_PER_SECOND: u64 = 16 << 10;
const CLOUD_HOSTS: [&str; 5] =
    [".amazonaws.com", ".core.windows.net", ".fabric.microsoft.com", ".microsoftonline.com", ".googleapis.com"];

/// What the exchanges with one bucket have shown.
#[derive(Debug, Default)]
pub struct Traffic {
    requests: AtomicU64,
    bytes: AtomicU64,
    /// How far the server's clock is ahead of ours, in milliseconds.
    skew: AtomicI64,
    has_met_cloud: AtomicBool,
    has_met_other_host: AtomicBool,
    has_opaque_etags: AtomicBool,
}

impl Traffic {
    /// Retries too.
    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    /// Sent and received.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn server_time(&self) -> i64 {
        time::now().saturating_add(self.skew.load(Relaxed))
    }

    /// Whether the server is not known to be one of the three clouds themselves.
    pub fn is_custom_endpoint(&self) -> bool {
        self.has_met_other_host.load(Relaxed) || !self.has_met_cloud.load(Relaxed)
    }

    /// Whether an ETag that looks like the object's MD5 is known to be something else here.
    pub fn has_opaque_etags(&self) -> bool {
        self.has_opaque_etags.load(Relaxed)
    }

    /// On S3 an ETag is no MD5 under any encryption but the default one, nor in a directory bucket.
    fn note_storage(&self, headers: &HeaderMap) {
        let is_opaque = header(headers, "x-amz-server-side-encryption").is_some_and(|kind| kind != "AES256")
            || headers.contains_key("x-amz-server-side-encryption-customer-algorithm")
            || header(headers, "x-amz-storage-class") == Some("EXPRESS_ONEZONE");
        self.has_opaque_etags.fetch_or(is_opaque, Relaxed);
    }

    fn note_request(&self, host: &str, bytes: u64) {
        self.requests.fetch_add(1, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
        let is_cloud = CLOUD_HOSTS.iter().any(|ending| host.ends_with(ending));
        if is_cloud { &self.has_met_cloud } else { &self.has_met_other_host }.store(true, Relaxed);
    }

    fn note_date(&self, headers: &HeaderMap) {
        let Some(Ok(date)) = header(headers, "date").map(chrono::DateTime::parse_from_rfc2822) else { return };
        // The header has only whole seconds, so our own clock counts while it is within that second.
        let second = date.timestamp_millis();
        let ours = time::now();
        self.skew.store(ours.clamp(second, second + 999) - ours, Relaxed);
    }
}

/// A reply that is no success. Its text is dropped, since servers quote keys and signatures in it.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    /// Such as `NoSuchBucket`. It may be empty.
    pub code: String,
    /// Where the bucket is, if the server says.
    pub region: Option<String>,
}

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(format!("{} {}", self.status, self.code).trim_end())
    }
}

impl Refusal {
    fn of(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let element = |name: &str| Some(body.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let is_word = |text: &&str| {
            (1..64).contains(&text.len()) && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        };
        let word = |text: Option<&str>| text.filter(is_word).map(str::to_owned);
        Self {
            status,
            code: word(header(headers, "x-ms-error-code").or(element("Code"))).unwrap_or_default(),
            region: word(element("Region")).or(word(header(headers, "x-amz-bucket-region"))),
        }
    }

    pub fn may_pass(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=504) || self.code == "RequestTimeout"
    }
}

/// An exchange that broke off, or never began.
#[derive(Debug)]
pub struct Silence {
    pub host: String,
    pub cause: String,
}

impl std::error::Error for Silence {}

impl fmt::Display for Silence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} does not answer ({})", self.host, self.cause)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[derive(Debug)]
pub struct Connector(pub Arc<Traffic>);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let inner = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Transport { inner, traffic: self.0.clone() }))
    }
}

#[derive(Debug)]
struct Transport {
    inner: HttpClient,
    traffic: Arc<Traffic>,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Transport {
    /// Takes the body too, so that a reply which breaks off is retried like any other. No request asks for much.
    async fn exchange(&self, request: HttpRequest) -> Result<(http::response::Parts, BytesMut), Failure> {
        let sent = request.body().content_length() as u64;
        self.traffic.note_request(request.uri().host().unwrap_or_default(), sent);
        let patience = STALL + Duration::from_secs(sent / LEAST_BYTES_PER_SECOND);
        let (head, body) = timeout(patience, self.inner.execute(request)).await??.into_parts();
        self.traffic.note_date(&head.headers);
        self.traffic.note_storage(&head.headers);
        let mut chunks = body.bytes_stream();
        let mut content = BytesMut::new();
        while let Some(chunk) = timeout(STALL, chunks.next()).await?.transpose()? {
            self.traffic.bytes.fetch_add(chunk.len() as u64, Relaxed);
            content.extend_from_slice(&chunk);
        }
        Ok((head, content))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        // `object_store` retries this kind, whatever the method. Each write of ours is conditional, or can be repeated.
        const RETRIED: HttpErrorKind = HttpErrorKind::Request;
        let method = request.method().clone();
        let uri = request.uri().clone();
        let outcome = self.exchange(request).await;
        // Neither the query nor what comes before an `@`, which may hold a secret.
        let host = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let (head, content) = outcome.map_err(|failure| {
            let silence = Silence { host: host.to_owned(), cause: root_cause(&*failure) };
            tracing::debug!("{method} {}: {silence}", uri.path());
            HttpError::new(RETRIED, silence)
        })?;
        tracing::debug!("{method} {host}{}: {}, {} bytes", uri.path(), head.status.as_u16(), content.len());
        if head.status.is_success() {
            return Ok(HttpResponse::from_parts(head, content.freeze().into()));
        }
        let refusal = Refusal::of(head.status.as_u16(), &head.headers, &content);
        Err(HttpError::new(if refusal.may_pass() { RETRIED } else { HttpErrorKind::Unknown }, refusal))
    }
}

pub fn root_cause(failure: &(dyn std::error::Error + 'static)) -> String {
    let root = super::errors::causes(failure).last().unwrap_or(failure);
    if root.is::<tokio::time::error::Elapsed>() { "it timed out".into() } else { root.to_string() }
}
