//! Why a call to the catalog failed, and what to change.

use std::time::Duration;

use serde_json::Value;

use super::connection::{Login, Proof, Secret};
use crate::delta::bucket::root_cause;
use crate::delta::{Error, ErrorKind, Remedy, error};
use crate::words;

pub enum Failure {
    /// There was no token to send it with.
    Unsent(Error),
    Silent(reqwest::Error),
    Refused(Refusal),
    /// A success that is not what the API describes.
    Garbled,
}

pub struct Refusal {
    pub status: u16,
    /// Such as `TABLE_NOT_FOUND`. Like the message, it is empty unless the reply is the catalog's own.
    pub code: String,
    pub message: String,
    pub retry_after: Option<Duration>,
}

impl Refusal {
    pub fn of(status: u16, body: &[u8], token: Option<&Secret>) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        // The Delta calls wrap theirs.
        let text = |own: &str, wrapped: &str| {
            let mut text = body[own].as_str().or(body["error"][wrapped].as_str()).unwrap_or_default().to_owned();
            if let Some(token) = token.filter(|token| !token.0.is_empty()) {
                text = text.replace(&token.0, "[secret]");
            }
            words::printable(&words::clipped(text.trim_end_matches('.'), 400)).into_owned()
        };
        Self { status, code: text("error_code", "type"), message: text("message", "message"), retry_after: None }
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

    fn reason(&self) -> String {
        if self.message.is_empty() { self.status.to_string() } else { format!("{}: {}", self.status, self.message) }
    }
}

impl Failure {
    /// `privileges` says what a user needs for the call.
    pub fn explained(self, login: &Login, privileges: &str) -> Error {
        let error = match self {
            Self::Unsent(error) => error,
            Self::Silent(cause) => of_silence(login, &cause),
            Self::Refused(refusal) => of_refusal(&refusal, login, privileges),
            Self::Garbled => no_catalog(login, "its reply is not the API's"),
        };
        if error.kind == ErrorKind::Unreachable { error.with_remedy(Remedy::ConnectCatalog) } else { error }
    }
}

pub fn of_silence(login: &Login, cause: &reqwest::Error) -> Error {
    let source = &login.source;
    error!(
        Unreachable,
        "the catalog at {} does not answer ({}).",
        login.address(),
        root_cause(cause),
        hint = "Check that it runs, that this machine is online, and the host in {source}, with its http or https."
    )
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
    match &login.proof {
        Proof::Nothing => {
            format!("It needs a token, and {source} has none. Add one, or set DATABRICKS_HOST and DATABRICKS_TOKEN.")
        }
        Proof::Token(_) => format!("The token in {source} is wrong or has expired. Put a new one there."),
        Proof::ClientSecret { .. } => format!("Add the service principal in {source} to this workspace."),
        Proof::Browser(arguments) => format!("Run `databricks auth login {}`.", arguments.join(" ")),
    }
}
