//! The credentials that are sent to the catalog, chosen as Databricks' own tools choose them.

use std::fmt;

use deltaglass_core::{Result, bail};

/// The fields that mean a login which deltaglass lacks, each with that login's name.
const UNSUPPORTED: [(&str, &str); 6] = [
    ("azure_client_secret", "an Azure service principal"),
    ("azure_use_msi", "an Azure managed identity"),
    ("google_credentials", "Google's credentials"),
    ("google_service_account", "a Google service account"),
    ("oidc_token_filepath", "OIDC token federation"),
    ("password", "a user name and a password"),
];

/// Text that no message or log may show.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("[secret]")
    }
}

#[derive(Debug, Clone)]
pub enum Credentials {
    /// An open-source server may need no credentials.
    Nothing,
    Token(Secret),
    /// A service principal's secret, which is exchanged for tokens.
    ClientSecret {
        id: String,
        secret: Secret,
    },
    /// The Databricks CLI keeps a browser login, and is asked with these arguments.
    Browser([String; 2]),
    /// A host without credentials uses the CLI's login, if the CLI has one.
    BrowserIfAny([String; 2]),
    /// Nothing is sent. Its variables may be meant for another tool, so it is named only if the catalog wants a login.
    Unsupported(&'static str),
}

pub const SUPPORTED: &str = "Use a token, a client_id with its client_secret, or `databricks auth login`.";

impl Credentials {
    /// `get` gives a field of the `source`, and `for_cli` says to the CLI which login is meant.
    pub fn of(get: impl Fn(&str) -> Option<String>, source: &str, for_cli: [String; 2]) -> Result<Self> {
        Ok(match (get("auth_type").as_deref(), get("token"), get("client_id").zip(get("client_secret"))) {
            (Some("databricks-cli"), ..) => Self::Browser(for_cli),
            (None | Some("pat"), Some(token), _) => Self::Token(Secret(token)),
            (None | Some("oauth-m2m"), _, Some((id, secret))) => Self::ClientSecret { id, secret: Secret(secret) },
            (Some("pat" | "oauth-m2m"), ..) => Self::Nothing,
            (Some(other), ..) => {
                bail!(Unreachable, "{source} signs in with {other}, which deltaglass cannot.", hint = "{SUPPORTED}")
            }
            (None, ..) => match UNSUPPORTED.iter().find(|(field, _)| get(field).is_some_and(|it| it != "false")) {
                Some((_, login)) => Self::Unsupported(login),
                None => Self::BrowserIfAny(for_cli),
            },
        })
    }
}
