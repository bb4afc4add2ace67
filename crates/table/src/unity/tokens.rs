//! The bearer token of a login, fetched again before it expires.

use std::process::{Command, Stdio};
use std::time::Duration;

use deltaglass_core::model::time;
use deltaglass_core::{Error, Result, bail, error, words};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::connection::Login;
use super::credentials::{Credentials, Secret};
use super::errors::{Failure, read_reply};

const RENEWAL_MARGIN: i64 = 60_000;
/// The CLI hands out a token that it has kept, and is cheap to ask.
const UNKNOWN_LIFE: i64 = 2 * RENEWAL_MARGIN;
const CLI_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Tokens {
    login: Login,
    http: reqwest::Client,
    issued: Mutex<Option<CachedToken>>,
}

/// The last answer, which may be that there is no token.
struct CachedToken {
    token: Option<Secret>,
    due: i64,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    /// The lifetime is in seconds. The CLI's counts from when it got the token, so that one is ignored.
    expires_in: Option<i64>,
}

impl Tokens {
    pub fn new(login: &Login, http: &reqwest::Client) -> Self {
        Self { login: login.clone(), http: http.clone(), issued: Mutex::default() }
    }

    /// The token service is asked once, if at all.
    pub async fn current(&self) -> Result<Option<Secret>, Failure> {
        let mut issued = self.issued.lock().await;
        if let Some(cached) = issued.as_ref().filter(|cached| time::now() < cached.due) {
            return Ok(cached.token.clone());
        }
        let (token, seconds) = match &self.login.credentials {
            Credentials::Nothing | Credentials::Unsupported(_) => return Ok(None),
            Credentials::Token(token) => return Ok(Some(token.clone())),
            Credentials::ClientSecret { id, secret } => {
                let Issued { access_token, expires_in } = self.exchange_secret(id, secret).await?;
                (Some(access_token), expires_in)
            }
            Credentials::Browser(arguments) => (Some(ask_cli(arguments.clone()).await.map_err(Failure::Unsent)?), None),
            Credentials::BrowserIfAny(arguments) => (ask_cli(arguments.clone()).await.ok(), None),
        };
        let life = seconds.map_or(UNKNOWN_LIFE, |seconds| seconds.saturating_mul(1000));
        let due = time::now().saturating_add(life.saturating_sub(RENEWAL_MARGIN));
        Ok(issued.insert(CachedToken { token: token.map(Secret), due }).token.clone())
    }

    /// Drops a token that was refused, and returns whether there may be another.
    pub async fn discard(&self) -> bool {
        let discarded = self.issued.lock().await.take();
        discarded.is_some_and(|cached| cached.token.is_some())
    }

    async fn exchange_secret(&self, id: &str, secret: &Secret) -> Result<Issued, Failure> {
        let request = self.http.post(format!("{}/oidc/v1/token", self.login.address())).basic_auth(id, Some(&secret.0));
        let request = request.form(&[("grant_type", "client_credentials"), ("scope", "all-apis")]);
        match read_reply(request, Some(secret)).await {
            Ok(body) => serde_json::from_slice(&body).map_err(|_| Failure::Malformed),
            Err(Failure::Refused(refusal)) if !refusal.is_retryable() => Err(Failure::Unsent(error!(
                Unreachable,
                "{} gives no token for the service principal in {} ({}).",
                self.login.address(),
                self.login.source,
                refusal.reason(),
                hint = "Check its client_id and client_secret. If the secret has expired, make a new one."
            ))),
            Err(failure) => Err(failure),
        }
    }
}

async fn ask_cli(arguments: [String; 2]) -> Result<String> {
    let whose = arguments.join(" ");
    let run = move || Command::new("databricks").args(["auth", "token"]).args(arguments).stdin(Stdio::null()).output();
    let Ok(ran) = tokio::time::timeout(CLI_TIMEOUT, tokio::task::spawn_blocking(run)).await else {
        bail!(Unreachable, "`databricks auth token` does not end.", hint = "Run `databricks auth login {whose}`.");
    };
    let output = ran.map_err(|cause| Error::internal(cause))?.map_err(|cause| {
        error!(
            Unreachable,
            "this login is kept by the Databricks CLI, which cannot be run: {cause}.",
            hint = "Install `databricks`, or use a token."
        )
    })?;
    serde_json::from_slice(&output.stdout).map(|issued: Issued| issued.access_token).map_err(|_| {
        let complaint = String::from_utf8_lossy(&output.stderr);
        error!(
            Unreachable,
            "the Databricks CLI gives no token ({}).",
            words::clipped(complaint.lines().next().unwrap_or("it says nothing"), 200),
            hint = "Run `databricks auth login {whose}`."
        )
    })
}
