//! Which server the catalog is, and who asks it. What is saved of that holds no secret.

use std::{env, fmt};

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::profiles;
use crate::delta::{Result, bail, error};

/// Text that no message or log may show.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("[secret]")
    }
}

/// With neither a host nor a profile, the environment names the catalog, or else the profile `DEFAULT`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CatalogConnection {
    /// In `~/.databrickscfg`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip)]
    pub token: Option<Secret>,
}

#[derive(Debug, Clone)]
pub enum Proof {
    /// An open-source server may ask for none.
    Nothing,
    Token(Secret),
    /// A service principal's, which is traded for tokens.
    ClientSecret {
        id: String,
        secret: Secret,
    },
    /// The Databricks CLI keeps a browser login, and is asked with these arguments.
    Browser([String; 2]),
}

/// A host and its proof always come from one source, so that a token never goes to another server.
#[derive(Debug, Clone)]
pub struct Login {
    pub host: Url,
    pub(super) proof: Proof,
    /// Follows "in", such as "the profile `dev`".
    pub source: String,
    pub cluster_id: Option<String>,
}

impl CatalogConnection {
    pub fn is_in_environment() -> bool {
        variable("host").is_some() || variable("config_profile").is_some()
    }

    pub fn without_secrets(&self) -> Self {
        Self { token: None, ..self.clone() }
    }

    pub fn login(&self) -> Result<Login> {
        if let Some(host) = &self.host {
            let proof = self.token.clone().map_or(Proof::Nothing, Proof::Token);
            return Login::new(host, proof, "the connection".into(), None);
        }
        if let Some(name) = self.profile.clone().or_else(|| variable("config_profile")) {
            return from_profile(&name);
        }
        if variable("host").is_some() {
            return from_fields(variable, None);
        }
        if profiles::profile_names()?.iter().all(|name| name != "DEFAULT") {
            bail!(
                Unreachable,
                "no catalog is named.",
                hint =
                    "Set DATABRICKS_HOST and DATABRICKS_TOKEN, or choose a profile of ~/.databrickscfg with --profile."
            );
        }
        from_profile("DEFAULT")
    }
}

/// The variable that stands for a profile's field.
fn variable(field: &str) -> Option<String> {
    let value = env::var(format!("DATABRICKS_{}", field.to_uppercase())).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn from_profile(name: &str) -> Result<Login> {
    let fields = profiles::fields(name)?;
    from_fields(|field| fields.get(field).cloned(), Some(name))
}

fn from_fields(get: impl Fn(&str) -> Option<String>, profile: Option<&str>) -> Result<Login> {
    let source = profile.map_or("the environment".into(), |name| format!("the profile `{name}`"));
    let Some(host) = get("host") else {
        bail!(Unreachable, "{source} has no host.", hint = "Add a line such as `host = https://…`.");
    };
    let proof = match (get("auth_type").as_deref(), get("token"), get("client_id").zip(get("client_secret"))) {
        (Some("databricks-cli"), ..) => {
            let (flag, value) = profile.map_or(("--host", &*host), |name| ("--profile", name));
            Proof::Browser([flag.into(), value.into()])
        }
        (None | Some("pat"), Some(token), _) => Proof::Token(Secret(token)),
        (None | Some("oauth-m2m"), _, Some((id, secret))) => Proof::ClientSecret { id, secret: Secret(secret) },
        (None | Some("pat" | "oauth-m2m"), ..) => Proof::Nothing,
        (Some(other), ..) => bail!(
            Unreachable,
            "{source} signs in with {other}, which deltaglass cannot.",
            hint = "Use a token, a client_id with its client_secret, or `databricks auth login`."
        ),
    };
    Login::new(&host, proof, source, get("cluster_id").or_else(|| variable("cluster_id")))
}

impl Login {
    /// `host` may be any address on the server, as a browser shows it.
    fn new(host: &str, proof: Proof, source: String, cluster_id: Option<String>) -> Result<Self> {
        let host = host.trim();
        let text = if host.contains("://") { host.to_owned() } else { format!("https://{host}") };
        let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.username().is_empty();
        let origin = Url::parse(&text).ok().filter(is_plain).and_then(|url| url.join("/").ok());
        let host = origin.ok_or_else(|| {
            error!(
                Unreachable,
                "the host in {source} is no web address.",
                hint = "Write it like https://NAME.cloud.databricks.com or http://localhost:8080."
            )
        })?;
        Ok(Self { host, proof, source, cluster_id })
    }

    pub fn address(&self) -> String {
        self.host.origin().ascii_serialization()
    }
}

/// The server of a typed address, without whatever else was copied with it.
pub fn host_of(typed: &str) -> Result<String> {
    Ok(Login::new(typed, Proof::Nothing, "the connection".into(), None)?.address())
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_read_as_people_copy_it() {
        let address = |host: &str| Login::new(host, Proof::Nothing, String::new(), None).map(|login| login.address());
        assert_eq!(address(" adb-1.example.net/explore/data?o=1#x").unwrap(), "https://adb-1.example.net");
        assert_eq!(address("http://localhost:8080/api/2.1/unity-catalog/").unwrap(), "http://localhost:8080");
        assert!(!address("https://me:hunter2@example.net").unwrap_err().to_string().contains("hunter2"));
    }
}
