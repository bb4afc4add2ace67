//! The catalogs of a server, the schemas of a catalog, and the tables of a schema.

use std::collections::BTreeMap;

use deltaglass_core::{Result, words};
use hashbrown::HashSet;
use serde::Deserialize;
use serde_json::Value;

use super::errors::Failure;
use super::{Catalog, CatalogName};
use crate::bucket::Encryption;

const LIST_HINT: &str = "Ask its owner for USE CATALOG on the catalog, and USE SCHEMA on the schema.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Catalog,
    Schema,
    Delta,
    /// Examples are "view" and "Parquet table".
    Other(String),
}

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Catalog => "catalog",
            Self::Schema => "schema",
            Self::Delta => "Delta table",
            Self::Other(name) => name,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Child {
    pub name: CatalogName,
    pub kind: Kind,
    pub comment: Option<String>,
    pub location: Option<String>,
}

/// What the API says of a table. A catalog and a schema have only some of it.
#[derive(Deserialize)]
pub struct TableInfo {
    pub name: String,
    pub catalog_name: Option<String>,
    pub schema_name: Option<String>,
    pub table_id: Option<String>,
    pub storage_location: Option<String>,
    pub properties: Option<BTreeMap<String, Option<String>>>,
    comment: Option<String>,
    table_type: Option<String>,
    data_source_format: Option<String>,
    #[serde(default)]
    encryption_details: Value,
    /// Only Databricks has metastores.
    pub metastore_id: Option<String>,
}

impl TableInfo {
    pub fn encryption(&self) -> Option<Encryption> {
        let details = &self.encryption_details["sse_encryption_details"];
        let kms_key = details["aws_kms_key_arn"].as_str().map(String::from);
        let algorithm = match details["algorithm"].as_str() {
            Some("AWS_SSE_S3") => "AES256",
            Some("AWS_SSE_KMS") => "aws:kms",
            // An unknown algorithm is kept, so that a write fails instead of going ahead unencrypted.
            Some(other) => other,
            None => kms_key.as_ref().map(|_| "aws:kms")?,
        };
        Some(Encryption { algorithm: algorithm.into(), kms_key })
    }

    /// Whether the catalog, and not a user, has chosen its location.
    pub fn is_in_catalogs_storage(&self) -> bool {
        matches!(self.table_type.as_deref(), Some("MANAGED" | "MANAGED_SHALLOW_CLONE" | "STREAMING_TABLE"))
    }

    pub fn table_kind(&self) -> Kind {
        let readable = |name: &str| name.to_lowercase().replace('_', " ");
        let table_type = self.table_type.as_deref().unwrap_or("TABLE");
        match self.data_source_format.as_deref() {
            _ if table_type.ends_with("VIEW") => Kind::Other(readable(table_type)),
            Some("DELTA" | "DELTA_UNIFORM_ICEBERG" | "DELTA_UNIFORM_HUDI") => Kind::Delta,
            Some(format @ ("CSV" | "JSON" | "ORC")) => Kind::Other(format!("{format} table")),
            Some(format) => Kind::Other(format!("{} table", words::capitalized(&readable(format)))),
            None if table_type.ends_with("TABLE") => Kind::Other(readable(table_type)),
            None => Kind::Other(format!("{} table", readable(table_type))),
        }
    }
}

#[derive(Deserialize)]
struct Page {
    #[serde(alias = "catalogs", alias = "schemas", alias = "tables")]
    items: Option<Vec<TableInfo>>,
    next_page_token: Option<String>,
}

impl Catalog {
    /// The children are sorted by name. A table has none.
    pub async fn children(&self, folder: &CatalogName) -> Result<Vec<Child>> {
        let Some(list) = ["catalogs", "schemas", "tables"].get(folder.parts().len()) else { return Ok(Vec::new()) };
        let mut infos = self.all_pages(list, folder).await.map_err(|it| it.context(format!("cannot list {folder}")))?;
        infos.sort_by_cached_key(|info| (info.name.to_lowercase(), info.name.clone()));
        infos.dedup_by(|one, other| one.name == other.name);
        let child = |info: TableInfo| Child {
            kind: match folder.parts() {
                [] => Kind::Catalog,
                [_] => Kind::Schema,
                _ => info.table_kind(),
            },
            name: folder.child(info.name),
            comment: info.comment,
            location: info.storage_location,
        };
        Ok(infos.into_iter().map(child).collect())
    }

    async fn all_pages(&self, list: &str, folder: &CatalogName) -> Result<Vec<TableInfo>> {
        let client = self.client().await?;
        let mut infos = Vec::new();
        let mut tokens = HashSet::new();
        let mut token: Option<String> = None;
        loop {
            let mut call = client.get(&[list]);
            // Without `max_results`, Databricks sends everything at once, or refuses to. 0 is the server's own size.
            let mut query = vec![("max_results", "0")];
            query.extend(["catalog_name", "schema_name"].into_iter().zip(folder.parts().iter().map(String::as_str)));
            query.extend((list == "tables").then_some(("omit_columns", "true")));
            query.extend(token.as_deref().map(|token| ("page_token", token)));
            call.url.query_pairs_mut().extend_pairs(query);
            let page: Page = client.send(&call).await.map_err(|failure| failure.explained(&client.login, LIST_HINT))?;
            infos.extend(page.items.into_iter().flatten());
            // A page can be empty, and still not be the last.
            token = page.next_page_token.filter(|token| !token.is_empty());
            match &token {
                None => return Ok(infos),
                Some(token) if tokens.insert(token.clone()) => {}
                Some(_) => return Err(Failure::Malformed.explained(&client.login, LIST_HINT)),
            }
        }
    }
}
