//! The catalog's server and login. A saved connection holds no secret.

use std::env;

use deltaglass_core::{Result, bail, error};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::credentials::{Credentials, Secret};
use super::profiles;

/// With neither a host nor a profile, the environment names the catalog, or else the default profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CatalogConnection {
    /// The name of a profile in `~/.databrickscfg`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip)]
    pub token: Option<Secret>,
}

/// A host and its credentials always come from one source, so that a token never goes to another server.
#[derive(Debug, Clone)]
pub struct Login {
    pub host: Url,
    pub(super) credentials: Credentials,
    /// Messages put this after "in", as in "the profile `dev`".
    pub source: String,
    pub cluster_id: Option<String>,
    /// One host can serve all the workspaces of an account.
    pub workspace_id: Option<String>,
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
            let typed = |field: &str| match field {
                "host" => Some(host.clone()),
                "token" => Some(self.token.clone()?.0),
                _ => None,
            };
            return Login::of(typed, "the connection", None);
        }
        if let Some(name) = self.profile.clone().or_else(|| variable("config_profile")) {
            return from_profile(&name);
        }
        if variable("host").is_some() {
            return Login::of(variable, "the environment", None);
        }
        let Some(name) = profiles::default_name()? else {
            bail!(
                Unreachable,
                "no catalog is named.",
                hint =
                    "Set DATABRICKS_HOST and DATABRICKS_TOKEN, or choose a profile of ~/.databrickscfg with --profile."
            );
        };
        from_profile(&name)
    }
}

/// Reads the environment variable that stands for a profile's field.
fn variable(field: &str) -> Option<String> {
    let name = match field {
        "azure_client_secret" => "ARM_CLIENT_SECRET".into(),
        "azure_use_msi" => "ARM_USE_MSI".into(),
        "google_credentials" => "GOOGLE_CREDENTIALS".into(),
        _ => format!("DATABRICKS_{}", field.to_uppercase()),
    };
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn from_profile(name: &str) -> Result<Login> {
    let fields = profiles::fields(name)?;
    // Environment variables may add a cluster or a workspace to a profile, but never credentials.
    let completed = |field: &str| ["cluster_id", "workspace_id"].contains(&field).then(|| variable(field))?;
    let get = |field: &str| fields.get(field).cloned().or_else(|| completed(field));
    Login::of(get, &format!("the profile `{name}`"), Some(name))
}

impl Login {
    /// `get` gives a field of the `source`, by its name in a profile.
    fn of(get: impl Fn(&str) -> Option<String>, source: &str, profile: Option<&str>) -> Result<Self> {
        let Some(typed) = get("host") else {
            bail!(Unreachable, "{source} has no host.", hint = "Add a line such as `host = https://…`.");
        };
        let (host, workspace_in_host) = read_host(&typed, source)?;
        let address = host.origin().ascii_serialization();
        let for_cli = profile.map_or(["--host", &address], |name| ["--profile", name]).map(String::from);
        let is_exposed = host.scheme() == "http" && !is_loopback(&host);
        let credentials = match Credentials::of(&get, source, for_cli)? {
            Credentials::BrowserIfAny(_) if is_exposed => Credentials::Nothing,
            Credentials::Token(_) | Credentials::ClientSecret { .. } | Credentials::Browser(_) if is_exposed => bail!(
                Unreachable,
                "the host in {source} is {address}, so the token would cross the network in the clear.",
                hint = "Use https, or reach the server through a tunnel to localhost."
            ),
            credentials => credentials,
        };
        // The CLI writes `none` for a login to a whole account.
        let workspace_id = get("workspace_id").filter(|id| id != "none").or(workspace_in_host);
        if workspace_id.as_ref().is_some_and(|id| !id.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')) {
            bail!(Unreachable, "the workspace id in {source} holds an odd character.", hint = "Copy it again.");
        }
        Ok(Self { host, credentials, source: source.into(), cluster_id: get("cluster_id"), workspace_id })
    }

    pub fn address(&self) -> String {
        self.host.origin().ascii_serialization()
    }

    /// Whether the login alone shows that the server is Databricks.
    pub fn is_for_databricks(&self) -> bool {
        let domains = [
            ".databricks.com",
            ".databricks.us",
            ".azuredatabricks.net",
            ".databricks.azure.us",
            ".databricks.azure.cn",
        ];
        let host = self.host.host_str().unwrap_or_default();
        self.workspace_id.is_some() || domains.iter().any(|domain| host.ends_with(domain))
    }
}

/// Extracts the server and the workspace id from any address that a browser shows for it.
fn read_host(typed: &str, source: &str) -> Result<(Url, Option<String>)> {
    let typed = typed.trim();
    let text = if typed.contains("://") { typed.to_owned() } else { format!("https://{typed}") };
    let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.username().is_empty();
    let url = Url::parse(&text).ok().filter(is_plain);
    let (origin, url) = url.and_then(|url| Some((url.join("/").ok()?, url))).ok_or_else(|| {
        error!(
            Unreachable,
            "the host in {source} is not a web address.",
            hint = "Write it like https://NAME.cloud.databricks.com or http://localhost:8080."
        )
    })?;
    let parameter = |wanted: &str| url.query_pairs().find(|(name, value)| name == wanted && !value.is_empty());
    Ok((origin, parameter("w").or_else(|| parameter("o")).map(|(_, id)| id.into_owned())))
}

/// Keeps the server and the workspace of a typed address, and drops whatever else was copied with it.
pub fn host_of(typed: &str) -> Result<String> {
    let (host, workspace_id) = read_host(typed, "the connection")?;
    let workspace = workspace_id.map_or(String::new(), |id| format!("/?w={id}"));
    Ok(host.origin().ascii_serialization() + &workspace)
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
        assert_eq!(host_of(" adb-1.example.net/explore/data?o=1#x").unwrap(), "https://adb-1.example.net/?w=1");
        assert_eq!(host_of("http://localhost:8080/api/2.1/unity-catalog/").unwrap(), "http://localhost:8080");
        assert!(!host_of("https://me:hunter2@example.net").unwrap_err().to_string().contains("hunter2"));
    }

    #[test]
    fn a_token_crosses_no_network_in_the_clear() {
        let login = |host: &str, token: Option<&str>| {
            let token = token.map(|token| Secret(token.into()));
            CatalogConnection { profile: None, host: Some(host.into()), token }.login()
        };
        assert!(login("http://unity.example:8080", Some("t")).unwrap_err().message.contains("in the clear"));
        assert!(matches!(login("http://unity.example:8080", None).unwrap().credentials, Credentials::Nothing));
        for host in ["http://localhost:8080", "http://[::1]", "unity.example"] {
            assert!(matches!(login(host, Some("t")).unwrap().credentials, Credentials::Token(_)), "{host}");
        }
    }
}
