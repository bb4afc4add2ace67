//! Which commits a catalog-managed table has.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::{Result, Version, bail, error};
use serde::Deserialize;
use serde_json::json;

use super::CatalogTable;
use super::client::{CatalogRequest, Client};
use super::errors::{Failure, Refusal};
use super::registered::READ_HINT;

/// The commits that the catalog has ratified, at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ratified {
    pub latest: Version,
    /// The names of the files in `_staged_commits` that may not have been published yet.
    pub unpublished: BTreeMap<Version, String>,
}

/// The reply of the v1 API or the preview API, which name the same fields differently.
#[derive(Deserialize)]
struct Reply {
    #[serde(alias = "latest-table-version")]
    latest_table_version: Option<i64>,
    commits: Option<Vec<Staged>>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Staged {
    version: Version,
    #[serde(alias = "file-name")]
    file_name: String,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "table-uuid")]
    id: Option<String>,
}

impl CatalogTable {
    pub async fn commits(&self) -> Result<Ratified> {
        let asked = async {
            let client = self.catalog.client().await?;
            let reply = self.ask(&client).await.map_err(|failure| self.explain(failure, &client.login, READ_HINT))?;
            self.checked(reply)
        };
        asked.await.map_err(|error| error.context(format_args!("cannot learn which commits {} has", self.name)))
    }

    async fn ask(&self, client: &Client) -> Result<Reply, Failure> {
        let ([catalog, schema, table], false) = (self.name.parts(), self.is_on_preview.load(Relaxed)) else {
            return self.ask_preview(client).await;
        };
        let call = client.get(&["delta", "v1", "catalogs", catalog, "schemas", schema, "tables", table]);
        match client.send(&call).await {
            // An open-source server that checks logins answers a path that it lacks with 500.
            Err(failure @ Failure::Refused(Refusal { status: 400 | 404 | 405 | 500 | 501, .. })) => {
                let reply = self.ask_preview(client).await.map_err(|_| failure)?;
                self.is_on_preview.store(true, Relaxed);
                Ok(reply)
            }
            outcome => outcome,
        }
    }

    /// The preview API returns the commits a page at a time.
    async fn ask_preview(&self, client: &Client) -> Result<Reply, Failure> {
        let mut commits: Vec<Staged> = Vec::new();
        let mut start: Version = 0;
        loop {
            let body = json!({ "table_id": self.id, "table_uri": self.location, "start_version": start });
            let call = CatalogRequest { body: Some(body), ..client.get(&["delta", "preview", "commits"]) };
            let reply: Reply = client.send(&call).await?;
            commits.extend(reply.commits.into_iter().flatten());
            let next = commits.iter().map(|commit| commit.version.saturating_add(1)).max().unwrap_or(start);
            if next <= start || reply.latest_table_version.is_none_or(|latest| next > latest.unsigned_abs()) {
                return Ok(Reply { commits: Some(commits), ..reply });
            }
            start = next;
        }
    }

    fn checked(&self, reply: Reply) -> Result<Ratified> {
        if reply.metadata.and_then(|metadata| metadata.id).is_some_and(|id| id != self.id) {
            return Err(self.gone());
        }
        let latest = reply.latest_table_version.and_then(|latest| Version::try_from(latest).ok());
        let latest = latest.ok_or_else(|| {
            error!(
                Unreachable,
                "it is catalog-managed, and the catalog names no latest version.",
                hint = "Use the catalog that manages it. Its location alone may show an old version."
            )
        })?;
        let mut unpublished = BTreeMap::new();
        for Staged { version, file_name } in reply.commits.into_iter().flatten() {
            if !file_name.starts_with(&format!("{version:020}.")) || file_name.contains(['/', '\\']) {
                bail!(
                    Unreachable,
                    "the catalog names a file for version {version} that is not one of its staged commits.",
                    hint = "Tell whoever runs the catalog."
                );
            }
            if version <= latest {
                unpublished.insert(version, file_name);
            }
        }
        Ok(Ratified { latest, unpublished })
    }
}
