//! A Delta table as the catalog knows it, and the credentials for its files.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use deltaglass_core::{Error, ErrorKind, Remedy, Result, bail, error};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::CatalogRequest;
use super::errors::Failure;
use super::listing::{Kind, TableInfo};
use super::{Catalog, CatalogName, Login};
use crate::bucket::{Access, CredentialVendor, Encryption, Grant, Keys};

pub const READ_HINT: &str = "Ask its owner for SELECT on it, with USE SCHEMA and USE CATALOG above it.";
const EXTERNAL_ACCESS_HINT: &str = "Databricks also needs external data access to be on for the metastore, and EXTERNAL USE \
    SCHEMA on the schema.";
const MANAGED_MARKS: [&str; 2] = ["delta.feature.catalogManaged", "delta.feature.catalogOwned-preview"];

pub struct CatalogTable {
    pub catalog: Arc<Catalog>,
    /// The name has the catalog's own capitalization.
    pub name: CatalogName,
    pub location: String,
    /// Whether its properties say that the catalog decides which commits exist.
    pub is_managed: bool,
    pub is_in_databricks: bool,
    /// Whether it is one of the tables that only Databricks' own clusters may write.
    pub is_kept_by_databricks: bool,
    pub encryption: Option<Encryption>,
    pub(super) id: String,
    /// Whether the server has shown that it has only the preview API for commits.
    pub(super) is_on_preview: AtomicBool,
}

impl Catalog {
    pub async fn table(self: &Arc<Self>, name: &CatalogName) -> Result<CatalogTable> {
        let found = async {
            let mut info = self.info(name).await;
            // SQL ignores case, and an open-source server does not.
            if info.as_ref().is_err_and(|error| error.kind == ErrorKind::Missing) && name.to_lowercase() != *name {
                info = self.info(&name.to_lowercase()).await;
            }
            self.registered(name, info?, &self.login().await?)
        };
        found.await.map_err(|error| error.context(format_args!("cannot open {name}")))
    }

    async fn info(&self, name: &CatalogName) -> Result<TableInfo> {
        let client = self.client().await?;
        let info = client.send(&client.get(&["tables", &name.dotted()])).await;
        info.map_err(|failure| failure.explained(&client.login, READ_HINT))
    }

    fn registered(self: &Arc<Self>, asked: &CatalogName, info: TableInfo, login: &Login) -> Result<CatalogTable> {
        if let Kind::Other(kind) = info.table_kind() {
            let article = if kind.to_lowercase().starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
            let schema = asked.parent().unwrap_or_default();
            bail!(
                Unsupported,
                "it is {article} {kind}, and not a Delta table.",
                hint = "Spark can query it: use Run on Spark in the SQL menu, or `sql {schema} QUERY --spark`."
            );
        }
        let encryption = info.encryption();
        let is_in_databricks = login.is_for_databricks() || info.metastore_id.is_some();
        let is_kept_by_databricks = is_in_databricks && info.is_in_catalogs_storage();
        let (Some(id), Some(location)) = (info.table_id, info.storage_location) else {
            bail!(Unsupported, "the catalog does not say where its files are.", hint = "Query it on Spark.");
        };
        let parts = [info.catalog_name, info.schema_name, Some(info.name)].into_iter().collect::<Option<_>>();
        Ok(CatalogTable {
            catalog: self.clone(),
            name: parts.and_then(|parts| CatalogName::new(parts).ok()).unwrap_or_else(|| asked.clone()),
            is_managed: info.properties.is_some_and(|all| MANAGED_MARKS.iter().any(|mark| all.contains_key(*mark))),
            is_in_databricks,
            is_kept_by_databricks,
            encryption,
            location,
            id,
            is_on_preview: AtomicBool::new(false),
        })
    }
}

impl CatalogTable {
    async fn ask_for(&self, operation: &str, privileges: &str) -> Result<Grant> {
        let client = self.catalog.client().await?;
        let body = json!({ "table_id": self.id, "operation": operation });
        let call =
            CatalogRequest { method: Method::POST, body: Some(body), ..client.get(&["temporary-table-credentials"]) };
        match client.send::<Value>(&call).await {
            Ok(reply) => grant_of(&reply).ok_or_else(|| {
                self.with_other_ways(error!(
                    Unreachable,
                    "the catalog's reply holds no keys.",
                    hint = "Give the catalog a storage credential for this location."
                ))
            }),
            Err(Failure::Refused(refusal)) if matches!(refusal.status, 400 | 403) && !refusal.is_about_token() => {
                Err(self.with_other_ways(self.explain(Failure::Refused(refusal), &client.login, privileges)))
            }
            Err(failure) => Err(self.explain(failure, &client.login, privileges)),
        }
    }

    /// Databricks hands out no credentials until an administrator lets it.
    fn with_other_ways(&self, refusal: Error) -> Error {
        let ways = "Or use your own cloud credentials (--own-credentials), or query it on the cluster (sql --spark).";
        refusal.append_hint(ways).with_remedy(Remedy::UseOwnCredentials(self.name.to_string()))
    }

    /// Once the table is open, a name that is gone says nothing of the files.
    pub(super) fn explain(&self, failure: Failure, login: &Login, privileges: &str) -> Error {
        match failure.explained(login, privileges) {
            error if error.kind == ErrorKind::Missing => self.gone(),
            error => error,
        }
    }

    pub(super) fn gone(&self) -> Error {
        error!(Unreachable, "{} has been dropped, renamed or made again.", self.name, hint = "Open it again.")
    }
}

#[async_trait]
impl CredentialVendor for CatalogTable {
    async fn grant(&self, access: Access) -> Result<Grant> {
        let (operation, verb, privileges) = match access {
            Access::Read => ("READ", "read", format!("Ask its owner for SELECT on it. {EXTERNAL_ACCESS_HINT}")),
            Access::Write => {
                let advice = "It lets only its own clusters write a managed table: use Run on Spark, or --spark.";
                ("READ_WRITE", "write", format!("Ask its owner for MODIFY on it. {EXTERNAL_ACCESS_HINT} {advice}"))
            }
        };
        let grant = self.ask_for(operation, &privileges).await;
        grant.map_err(|error| error.context(format_args!("there are no credentials to {verb} {}", self.name)))
    }
}

fn grant_of(reply: &Value) -> Option<Grant> {
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(String::from);
    let aws = &reply["aws_temp_credentials"];
    let keys = if let Some((id, secret)) = text(&aws["access_key_id"]).zip(text(&aws["secret_access_key"])) {
        Keys::Aws { id, secret, token: text(&aws["session_token"]) }
    } else if let Some(sas) = text(&reply["azure_user_delegation_sas"]["sas_token"]) {
        Keys::AzureSas(sas)
    } else if let Some(token) = text(&reply["azure_aad"]["aad_token"]) {
        Keys::AzureToken(token)
    } else {
        Keys::GoogleToken(text(&reply["gcp_oauth_token"]["oauth_token"])?)
    };
    let place = &reply["external_location_settings"]["s3_compatible"];
    Some(Grant {
        keys,
        expires: reply["expiration_time"].as_i64(),
        endpoint: text(&place["endpoint"]),
        region: text(&place["region"]),
    })
}
