//! Lists the buckets that a connection's account has.

use deltaglass_core::{Error, Result, error};
use serde::Deserialize;

use super::{Bucket, Cloud, Connection, ObjectUrl, Registry, errors};

/// S3 and GCS answer in the same words, and Azure in its own.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    #[serde(alias = "Containers")]
    buckets: Entries,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entries {
    #[serde(alias = "Container", default)]
    bucket: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    name: String,
}

/// Returns the first page, which holds 5,000 containers on Azure and more buckets elsewhere.
pub async fn list_buckets(cloud: Cloud, connection: Connection, registry: &Registry) -> Result<Vec<ObjectUrl>> {
    let listing = async {
        let url_of = |name: &str| ObjectUrl::parse(&format!("{}://{name}", cloud.scheme())).ok()?;
        // A client is made for one bucket, which this request does not name.
        let any = url_of("any").ok_or_else(|| Error::internal("a cloud has no scheme."))?;
        let bucket = Bucket::new(&any, connection, registry);
        let client = bucket.client(&bucket.login(), super::Access::Read).await?;
        let service = client.service.as_ref().ok_or_else(|| {
            error!(Denied, "a public bucket is not listed anywhere.", hint = "Type its name, or sign in.")
        })?;
        let xml = service.list_buckets().await.map_err(|failure| errors::of_service(&failure, &client))?;
        let reply: Reply = quick_xml::de::from_reader(&*xml).map_err(|_| {
            error!(Unreachable, "the server's answer is not a list of them.", hint = "Check the endpoint.")
        })?;
        Ok(reply.buckets.bucket.iter().filter_map(|entry| url_of(&entry.name)).collect())
    };
    listing.await.map_err(|error: Error| error.context("cannot list the buckets"))
}
