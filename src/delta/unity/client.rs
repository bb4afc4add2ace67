//! One call to the catalog, tried again where that may help.

use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connection::{Login, is_loopback};
use super::errors::{self, Failure, Refusal};
use super::tokens::Tokens;
use crate::delta::{Error, Result, error};

const BASE: [&str; 3] = ["api", "2.1", "unity-catalog"];
const STALL: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// How long a call is tried again: when the server fails or is gone, and when it asks for patience.
const PATIENCE: Duration = Duration::from_secs(4);
const PATIENCE_WHEN_THROTTLED: Duration = Duration::from_secs(30);

pub struct Client {
    pub login: Login,
    pub tokens: Tokens,
    http: reqwest::Client,
}

/// No call changes anything in the catalog, so any can be repeated.
pub struct Call {
    pub method: Method,
    pub url: Url,
    pub body: Option<Value>,
}

impl Client {
    pub fn new(login: Login) -> Result<Self> {
        // A workspace answers a stranger with a redirect to its login page.
        let mut builder = reqwest::Client::builder().redirect(redirect::Policy::none()).timeout(STALL);
        if is_loopback(&login.host) {
            builder = builder.no_proxy();
        }
        let builder = builder.user_agent(concat!("deltaglass/", env!("CARGO_PKG_VERSION")));
        let http = builder.build().map_err(|cause| errors::of_silence(&login, &cause))?;
        Ok(Self { tokens: Tokens::new(&login, &http), login, http })
    }

    pub fn get(&self, path: &[&str]) -> Call {
        let mut url = self.login.host.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(BASE).extend(path);
        }
        Call { method: Method::GET, url, body: None }
    }

    pub async fn send<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Failure> {
        let began = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut has_renewed = false;
        loop {
            let failure = match self.attempt(call).await {
                Ok(body) => return serde_json::from_slice(&body).map_err(|_| Failure::Garbled),
                Err(failure) => failure,
            };
            let (wait, patience) = match &failure {
                Failure::Refused(refusal)
                    if refusal.is_about_token() && !has_renewed && self.tokens.discard().await =>
                {
                    has_renewed = true;
                    continue;
                }
                Failure::Refused(Refusal { status: 429, retry_after, .. }) => {
                    (pause.max(retry_after.unwrap_or_default()), PATIENCE_WHEN_THROTTLED)
                }
                Failure::Refused(Refusal { status: 408 | 500 | 502..=504, .. }) | Failure::Silent(_) => {
                    (pause, PATIENCE)
                }
                _ => return Err(failure),
            };
            if began.elapsed().saturating_add(wait) > patience {
                return Err(failure);
            }
            tokio::time::sleep(wait).await;
            pause *= 2;
        }
    }

    async fn attempt(&self, call: &Call) -> Result<bytes::Bytes, Failure> {
        let mut request = self.http.request(call.method.clone(), call.url.clone());
        let token = self.tokens.current().await.map_err(Failure::Unsent)?;
        if let Some(token) = &token {
            if !token.0.chars().all(|letter| letter.is_ascii_graphic()) {
                return Err(Failure::Unsent(self.malformed_token()));
            }
            request = request.bearer_auth(&token.0);
        }
        if let Some(body) = &call.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let reply = request.send().await.map_err(Failure::Silent)?;
        let status = reply.status();
        let retry_after = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let body = reply.bytes().await.map_err(Failure::Silent)?;
        tracing::debug!("{} {}: {}, {} bytes", call.method, call.url.path(), status.as_u16(), body.len());
        if status.is_success() {
            return Ok(body);
        }
        let refusal = Refusal::of(status.as_u16(), &body, token.as_ref());
        Err(Failure::Refused(Refusal { retry_after: retry_after.map(Duration::from_secs), ..refusal }))
    }

    fn malformed_token(&self) -> Error {
        let source = &self.login.source;
        error!(Unreachable, "the token in {source} holds a space or an odd character.", hint = "Copy it again.")
    }
}
