//! Finds the cluster's address and credentials in an `sc://` URL or in the Databricks login.

use std::sync::Arc;
use std::{env, fmt};

use deltaglass_core::{Error, Remedy, Result, bail, error};
use deltaglass_table::unity::{Catalog, Secret, WORKSPACE_HEADER, is_loopback};
use percent_encoding::percent_decode_str;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use url::Url;

const DEFAULT_PORT: u16 = 15002;
const CLUSTER_ID: &str = "x-databricks-cluster-id";
/// The parameters that may be shown. Any other is treated as a secret.
const PUBLIC_PARAMETERS: [&str; 5] = ["use_ssl", "user_id", "user_agent", CLUSTER_ID, WORKSPACE_HEADER];
/// The parameters that are not sent as headers. The session is always new, since it is changed and then released.
const NOT_HEADERS: [&str; 5] = ["token", "use_ssl", "user_id", "user_agent", "session_id"];

#[derive(Clone)]
pub struct Cluster {
    /// The scheme is `http` or `https`.
    pub(super) origin: Url,
    parameters: Vec<(String, Secret)>,
    /// The catalog that supplies the token, if the cluster is in its workspace and has no token of its own.
    pub(super) token_source: Option<Arc<Catalog>>,
}

impl Cluster {
    /// Uses `url`, or else `$SPARK_REMOTE`, or else the cluster of the Databricks login. It may read a file.
    pub fn choose(url: &str, token: Option<Secret>, catalog: &Arc<Catalog>) -> Result<Self> {
        let given = [Some(url.to_owned()), env::var("SPARK_REMOTE").ok()];
        let login = catalog.connection().login().ok().filter(|login| login.host.scheme() == "https");
        let of_login = login.as_ref().and_then(|login| {
            let (host, port) = (login.host.host_str()?, login.host.port_or_known_default()?);
            Some(format!("sc://{host}:{port}/;use_ssl=true;{CLUSTER_ID}={}", login.cluster_id.as_ref()?))
        });
        let Some(url) = given.into_iter().flatten().find(|url| !url.trim().is_empty()).or(of_login) else {
            let error = error!(
                Invalid,
                "no Spark cluster is named.",
                hint = "Give a URL such as sc://localhost:15002, set SPARK_REMOTE, or add a cluster_id to the \
                        Databricks profile."
            );
            return Err(error.with_remedy(Remedy::ChooseCluster));
        };
        let mut cluster = Self::parse(&url, token)?;
        let Some(login) = login.filter(|login| login.host.origin() == cluster.origin.origin()) else {
            return Ok(cluster);
        };
        cluster.token_source = cluster.parameter("token").is_none().then(|| catalog.clone());
        if let Some(id) = login.workspace_id.filter(|_| cluster.parameter(WORKSPACE_HEADER).is_none()) {
            cluster.parameters.push((WORKSPACE_HEADER.into(), Secret(id)));
        }
        Ok(cluster)
    }

    /// No error repeats the text, which may hold a token.
    pub fn parse(text: &str, token: Option<Secret>) -> Result<Self> {
        let text = text.trim().trim_matches(['"', '\'']);
        let rest = text.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("sc"));
        let mut pieces = rest.ok_or_else(|| malformed("does not start with sc://"))?.1.split(';');
        let place = pieces.next().unwrap_or_default().trim_end_matches('/');
        let mut parameters = Vec::from_iter(token.map(|token| ("token".to_owned(), token)));
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            let (key, value) = piece.split_once('=').ok_or_else(|| malformed("has a parameter with no `=`"))?;
            parameters.push((key.to_lowercase(), Secret(percent_decode_str(value).decode_utf8_lossy().into())));
        }
        let is_header = |(key, value): &(String, Secret)| {
            key.parse::<AsciiMetadataKey>().is_ok()
                && value.0.is_ascii()
                && value.0.parse::<AsciiMetadataValue>().is_ok()
        };
        if !parameters.iter().filter(|(key, _)| key != "user_id").all(is_header) {
            return Err(malformed("has a parameter or a token with an odd character"));
        }
        let is_bare = |url: &Url| url.path().is_empty() && url.username().is_empty() && url.query().is_none();
        let place = Url::parse(&format!("sc://{place}")).ok().filter(is_bare);
        let origin = place.and_then(|place| {
            Url::parse(&format!("http://{}:{}", place.host_str()?, place.port().unwrap_or(DEFAULT_PORT))).ok()
        });
        let origin = origin.ok_or_else(|| malformed("has no plain host and port"))?;
        Self { origin, parameters, token_source: None }.secured()
    }

    /// As in Spark's own clients, a token asks for TLS, except on this machine.
    fn secured(mut self) -> Result<Self> {
        let is_exposed = self.parameter("token").is_some() && !is_loopback(&self.origin);
        let uses_tls = match self.parameter("use_ssl").map(|value| value.to_lowercase().parse()) {
            None => is_exposed,
            Some(Ok(false)) if is_exposed => bail!(
                Invalid,
                "with use_ssl=false, the token would cross the network in the clear.",
                hint = "Leave one of them out."
            ),
            Some(value) => value.map_err(|_| malformed("has a use_ssl that is neither true nor false"))?,
        };
        if uses_tls {
            let secure = format!("https://{}", self.place());
            self.origin = Url::parse(&secure).map_err(|cause| Error::internal(cause))?;
        }
        Ok(self)
    }

    pub(super) fn parameter(&self, key: &str) -> Option<&str> {
        self.parameters.iter().find(|(name, _)| name == key).map(|(_, value)| &*value.0)
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parameters.iter().filter(|(key, _)| !NOT_HEADERS.contains(&&**key)).map(|(key, value)| (&**key, &*value.0))
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.origin.scheme() == "https"
    }

    pub fn is_on_this_machine(&self) -> bool {
        is_loopback(&self.origin)
    }

    fn place(&self) -> String {
        let port = self.origin.port_or_known_default().unwrap_or(DEFAULT_PORT);
        format!("{}:{port}", self.origin.host_str().unwrap_or_default())
    }
}

/// Shows the URL without its secrets.
impl fmt::Display for Cluster {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = |key| if key == "use_ssl" { self.uses_tls().then_some("true") } else { self.parameter(key) };
        let public: String =
            PUBLIC_PARAMETERS.into_iter().filter_map(|key| Some(format!(";{key}={}", value(key)?))).collect();
        write!(out, "sc://{}{}{public}", self.place(), if public.is_empty() { "" } else { "/" })
    }
}

fn malformed(fault: &str) -> Error {
    let error = error!(
        Invalid,
        "the cluster's URL {fault}.",
        hint = "Write it like sc://localhost:15002, or sc://HOST:443/;use_ssl=true;token=T;{CLUSTER_ID}=ID."
    );
    error.with_remedy(Remedy::ChooseCluster)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        Cluster::parse(text, None).map_or_else(|error| error.message, |cluster| cluster.to_string())
    }

    #[test]
    fn a_token_asks_for_tls_and_is_never_shown() {
        assert_eq!(shown(" 'SC://localhost' "), "sc://localhost:15002");
        assert_eq!(shown("sc://[::1]:80/;token=hunter2"), "sc://[::1]:80");
        assert_eq!(
            shown("sc://spark.example:443/;token=hunter2;x-key=hunter2;X-Databricks-Cluster-Id=7"),
            "sc://spark.example:443/;use_ssl=true;x-databricks-cluster-id=7"
        );
        assert!(shown("sc://spark.example/;token=hunter2;use_ssl=false").contains("in the clear"));
        for text in ["https://hunter2", "sc://me:hunter2@h", "sc://h/;hunter2", "sc://h/hunter2", "sc://h?t=hunter2"] {
            assert!(shown(text).starts_with("the cluster's URL") && !shown(text).contains("hunter2"), "{text}");
        }
    }

    #[test]
    fn an_unknown_parameter_is_a_header() {
        let cluster = Cluster::parse("sc://localhost/;user_id=a;session_id=b;x-team=c%3Bd", None).unwrap();
        assert_eq!(Vec::from_iter(cluster.headers()), [("x-team", "c;d")]);
    }
}
