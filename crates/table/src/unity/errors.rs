//! Why a call to the catalog failed, and what to change.

use std::time::Duration;

use bytes::Bytes;
use deltaglass_core::{Error, ErrorKind, Remedy, error, secrets, words};
use reqwest::RequestBuilder;
use reqwest::header::RETRY_AFTER;
use serde_json::Value;

use super::connection::Login;
use super::credentials::{Credentials, SUPPORTED, Secret};
use crate::bucket::{is_transient, root_cause, tls_fault};

pub enum Failure {
    /// There was no token to send the request with.
    Unsent(Error),
    Transport(reqwest::Error),
    Refused(Refusal),
    /// The request succeeded, but its reply is not what the API describes.
    Malformed,
}

pub struct Refusal {
    pub status: u16,
    /// An example is `TABLE_NOT_FOUND`. The code and the message are empty unless the reply is the catalog's own.
    pub code: String,
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// Sends a request once. A refusal never repeats the `secret` that it was sent with.
pub async fn read_reply(request: RequestBuilder, secret: Option<&Secret>) -> Result<Bytes, Failure> {
    let reply = request.send().await.map_err(Failure::Transport)?;
    let (status, path) = (reply.status(), reply.url().path().to_owned());
    let retry_after = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let body = reply.bytes().await.map_err(Failure::Transport)?;
    tracing::debug!("{path}: {}, {} bytes", status.as_u16(), body.len());
    if status.is_success() {
        return Ok(body);
    }
    let refusal = Refusal::of(status.as_u16(), &body, secret);
    Err(Failure::Refused(Refusal { retry_after: retry_after.map(Duration::from_secs), ..refusal }))
}

impl Refusal {
    fn of(status: u16, body: &[u8], secret: Option<&Secret>) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        // The catalog's calls, its Delta calls and the token service each have their own fields.
        let text = |places: [&str; 3]| {
            let text = places.iter().find_map(|place| body.pointer(place)?.as_str()).unwrap_or_default();
            let text = secrets::redact_known(text, secret.map(|secret| &secret.0).as_slice());
            words::printable(&words::clipped(text.trim_end_matches('.'), 400)).into_owned()
        };
        let code = text(["/error_code", "/error/type", "/error"]);
        Self { status, code, message: text(["/message", "/error/message", "/error_description"]), retry_after: None }
    }

    pub fn is_retryable(&self) -> bool {
        is_transient(self.status)
    }

    /// Databricks answers a wrong token with 400 or 403 too.
    pub fn is_about_token(&self) -> bool {
        let message = self.message.to_lowercase();
        let blames_token = ["invalid access token", "invalid token", "token is expired"];
        self.status == 401 || matches!(self.status, 400 | 403) && blames_token.iter().any(|it| message.contains(it))
    }

    fn is_of_unknown_name(&self) -> bool {
        let kinds = ["TABLE_", "SCHEMA_", "CATALOG_", "NoSuch"];
        self.status == 404 && kinds.iter().any(|kind| self.code.starts_with(kind))
    }

    pub fn reason(&self) -> String {
        if self.message.is_empty() { self.status.to_string() } else { format!("{}: {}", self.status, self.message) }
    }
}

impl Failure {
    /// `privileges` says what a user needs for the call.
    pub fn explained(self, login: &Login, privileges: &str) -> Error {
        let error = match self {
            Self::Unsent(error) => error,
            Self::Transport(cause) => of_transport(login, &cause),
            Self::Refused(refusal) => of_refusal(&refusal, login, privileges),
            Self::Malformed => no_catalog(login, "its reply is not the API's"),
        };
        if error.kind == ErrorKind::Unreachable { error.with_remedy(Remedy::ConnectCatalog) } else { error }
    }
}

pub fn of_transport(login: &Login, cause: &reqwest::Error) -> Error {
    let (source, cause) = (&login.source, root_cause(cause));
    let catalog = format!("the catalog at {}", login.address());
    tls_fault(&catalog, &cause).unwrap_or_else(|| {
        error!(
            Unreachable,
            "{catalog} does not answer ({cause}).",
            hint = "Check that it runs, that this machine is online, and the host in {source}, with its http or https."
        )
    })
}

fn no_catalog(login: &Login, sign: &str) -> Error {
    let source = &login.source;
    error!(
        Unreachable,
        "{} does not answer as a Unity Catalog does ({sign}).",
        login.address(),
        hint = "Check the host in {source}. On Databricks it is a workspace's, and not the account console's."
    )
}

fn of_refusal(refusal: &Refusal, login: &Login, privileges: &str) -> Error {
    let reason = refusal.reason();
    let address = login.address();
    match refusal.status {
        300..=403 if let Credentials::Unsupported(name) = login.credentials => {
            let source = &login.source;
            error!(Unreachable, "{source} signs in with {name}, which deltaglass cannot.", hint = "{SUPPORTED}")
        }
        _ if refusal.is_about_token() => {
            let error = error!(Unreachable, "the catalog at {address} does not accept the login ({reason}).");
            error.with_hint(how_to_sign_in(login))
        }
        _ if refusal.is_of_unknown_name() => error!(
            Missing,
            "the catalog does not have it ({reason}).",
            hint = "Check the name. What you may not use can look missing too."
        ),
        403 => error!(Unreachable, "the catalog denies it ({reason}).", hint = "{privileges}"),
        429 => error!(
            Unreachable,
            "the catalog is throttling requests ({reason}).",
            hint = "Try again in a while, or open a schema and not a whole catalog."
        ),
        500.. => error!(
            Unreachable,
            "the catalog at {address} keeps failing ({reason}).",
            hint = "Try again in a while, or look at its log."
        ),
        300..400 | 404 | 405 => no_catalog(login, &reason),
        _ => error!(Unreachable, "the catalog refuses it ({reason}).", hint = "{privileges}"),
    }
}

fn how_to_sign_in(login: &Login) -> String {
    let source = &login.source;
    match &login.credentials {
        Credentials::Nothing | Credentials::Unsupported(_) => {
            format!("It needs a token, and {source} has none. Add one, or set DATABRICKS_HOST and DATABRICKS_TOKEN.")
        }
        Credentials::BrowserIfAny(arguments) => format!(
            "It needs a token, and {source} has none. Add one, or run `databricks auth login {}`.",
            arguments.join(" ")
        ),
        Credentials::Token(_) => format!("The token in {source} is wrong or has expired. Put a new one there."),
        Credentials::ClientSecret { .. } => format!("Add the service principal in {source} to this workspace."),
        Credentials::Browser(arguments) => format!("Run `databricks auth login {}`.", arguments.join(" ")),
    }
}
