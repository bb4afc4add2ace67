//! The bearer token of a login, fetched again before it expires.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::Mutex;

use super::connection::{Login, Proof, Secret};
use super::errors;
use crate::delta::model::time;
use crate::delta::{Error, Result, bail, error};
use crate::words;

const MARGIN: i64 = 60_000;
/// The CLI hands out a token that it has kept, and is cheap to ask.
const UNKNOWN_LIFE: i64 = 2 * MARGIN;
const CLI_PATIENCE: Duration = Duration::from_secs(60);

pub struct Tokens {
    login: Login,
    http: reqwest::Client,
    /// With the time until which it is used.
    issued: Mutex<Option<(Secret, i64)>>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    /// In seconds. The CLI's counts from when it got the token, so it is not used.
    expires_in: Option<i64>,
}

impl Tokens {
    pub fn new(login: &Login, http: &reqwest::Client) -> Self {
        Self { login: login.clone(), http: http.clone(), issued: Mutex::default() }
    }

    pub async fn current(&self) -> Result<Option<Secret>> {
        let mut issued = self.issued.lock().await;
        if let Some((token, _)) = issued.as_ref().filter(|(_, due)| time::now() < *due) {
            return Ok(Some(token.clone()));
        }
        let Issued { access_token, expires_in } = match &self.login.proof {
            Proof::Nothing => return Ok(None),
            Proof::Token(token) => return Ok(Some(token.clone())),
            Proof::ClientSecret { id, secret } => self.trade(id, secret).await?,
            Proof::Browser(arguments) => Issued { expires_in: None, ..ask_cli(arguments.clone()).await? },
        };
        let life = expires_in.map_or(UNKNOWN_LIFE, |seconds| seconds.saturating_mul(1000));
        let due = time::now().saturating_add(life.saturating_sub(MARGIN));
        Ok(Some(issued.insert((Secret(access_token), due)).0.clone()))
    }

    /// For a token that was refused. Gives whether there may be another.
    pub async fn discard(&self) -> bool {
        *self.issued.lock().await = None;
        matches!(self.login.proof, Proof::ClientSecret { .. } | Proof::Browser(_))
    }

    async fn trade(&self, id: &str, secret: &Secret) -> Result<Issued> {
        let request = self.http.post(format!("{}/oidc/v1/token", self.login.address())).basic_auth(id, Some(&secret.0));
        let request = request.form(&[("grant_type", "client_credentials"), ("scope", "all-apis")]);
        let silence = |cause| errors::of_silence(&self.login, &cause);
        let reply = request.send().await.map_err(silence)?;
        let status = reply.status().as_u16();
        serde_json::from_slice(&reply.bytes().await.map_err(silence)?).map_err(|_| {
            error!(
                Unreachable,
                "{} gives no token for the service principal in {} ({status}).",
                self.login.address(),
                self.login.source,
                hint = "Check its client_id and client_secret."
            )
        })
    }
}

async fn ask_cli(arguments: [String; 2]) -> Result<Issued> {
    let whose = arguments.join(" ");
    let run = move || Command::new("databricks").args(["auth", "token"]).args(arguments).stdin(Stdio::null()).output();
    let Ok(ran) = tokio::time::timeout(CLI_PATIENCE, tokio::task::spawn_blocking(run)).await else {
        bail!(Unreachable, "`databricks auth token` does not end.", hint = "Run `databricks auth login {whose}`.");
    };
    let output = ran.map_err(|cause| Error::internal(cause))?.map_err(|cause| {
        error!(
            Unreachable,
            "this login is kept by the Databricks CLI, which cannot be run: {cause}.",
            hint = "Install `databricks`, or use a token."
        )
    })?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        let complaint = String::from_utf8_lossy(&output.stderr);
        error!(
            Unreachable,
            "the Databricks CLI gives no token ({}).",
            words::clipped(complaint.lines().next().unwrap_or("it says nothing"), 200),
            hint = "Run `databricks auth login {whose}`."
        )
    })
}
