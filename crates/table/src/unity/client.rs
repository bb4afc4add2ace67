//! Sends one request to the catalog, and retries it where that may help.

use std::time::{Duration, Instant};

use deltaglass_core::{ENGINE_NAME, Result, error};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connection::{Login, is_loopback};
use super::credentials::Secret;
use super::errors::{self, Failure, Refusal, read_reply};
use super::tokens::Tokens;

const BASE: [&str; 3] = ["api", "2.1", "unity-catalog"];
pub const WORKSPACE_HEADER: &str = "x-databricks-workspace-id";
const TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// A request is retried for this long when the server fails or is gone, and for longer when it throttles.
const RETRY_FOR: Duration = Duration::from_secs(4);
const RETRY_THROTTLED_FOR: Duration = Duration::from_secs(30);

pub struct Client {
    pub login: Login,
    pub tokens: Tokens,
    http: reqwest::Client,
}

/// No call changes anything in the catalog, so any can be repeated.
pub struct CatalogRequest {
    pub method: Method,
    pub url: Url,
    pub body: Option<Value>,
}

impl Client {
    pub fn new(login: Login) -> Result<Self> {
        // A workspace answers an unauthenticated request with a redirect to its login page.
        let mut builder = reqwest::Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
        if is_loopback(&login.host) {
            builder = builder.no_proxy();
        }
        let workspace = login.workspace_id.as_ref().and_then(|id| WORKSPACE_HEADER.parse().ok().zip(id.parse().ok()));
        let builder = builder.default_headers(HeaderMap::from_iter(workspace));
        let builder = builder.user_agent(ENGINE_NAME);
        let http = builder.build().map_err(|cause| errors::of_transport(&login, &cause))?;
        Ok(Self { tokens: Tokens::new(&login, &http), login, http })
    }

    pub fn get(&self, path: &[&str]) -> CatalogRequest {
        let mut url = self.login.host.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(BASE).extend(path);
        }
        CatalogRequest { method: Method::GET, url, body: None }
    }

    pub async fn send<T: DeserializeOwned>(&self, call: &CatalogRequest) -> Result<T, Failure> {
        let body = self.with_retries(|| self.attempt(call)).await?;
        serde_json::from_slice(&body).map_err(|_| Failure::Malformed)
    }

    pub async fn token(&self) -> Result<Option<Secret>> {
        self.with_retries(|| self.tokens.current()).await.map_err(|failure| failure.explained(&self.login, ""))
    }

    async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let began = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut has_renewed = false;
        loop {
            let failure = match attempt().await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let (wait, retry_for) = match &failure {
                Failure::Refused(refusal)
                    if refusal.is_about_token() && !has_renewed && self.tokens.discard().await =>
                {
                    has_renewed = true;
                    continue;
                }
                Failure::Refused(Refusal { status: 429, retry_after, .. }) => {
                    (pause.max(retry_after.unwrap_or_default()), RETRY_THROTTLED_FOR)
                }
                Failure::Refused(refusal) if refusal.is_retryable() => (pause, RETRY_FOR),
                Failure::Transport(_) => (pause, RETRY_FOR),
                _ => return Err(failure),
            };
            if began.elapsed().saturating_add(wait) > retry_for {
                return Err(failure);
            }
            tokio::time::sleep(wait).await;
            pause *= 2;
        }
    }

    async fn attempt(&self, call: &CatalogRequest) -> Result<bytes::Bytes, Failure> {
        let mut request = self.http.request(call.method.clone(), call.url.clone());
        let token = self.tokens.current().await?;
        if let Some(token) = &token {
            if !token.0.chars().all(|letter| letter.is_ascii_graphic()) {
                let source = &self.login.source;
                let error = error!(Unreachable, "the token in {source} holds a space or an odd character.");
                return Err(Failure::Unsent(error.with_hint("Copy it again.")));
            }
            request = request.bearer_auth(&token.0);
        }
        if let Some(body) = &call.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        read_reply(request, token.as_ref()).await
    }
}
