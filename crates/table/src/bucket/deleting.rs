//! Deletes objects, in bulk where every server of a cloud can.

use std::sync::Arc;

use deltaglass_core::Result;
use futures::{StreamExt, future, stream};
use object_store::client::HttpError;
use object_store::path::Path;

use super::clients::{Client, RETRIES};
use super::refusal::Refusal;
use super::transport::RETRIED;
use super::{Bucket, Cloud, REQUESTS_AT_ONCE, Verb, errors, path_of};

const KEYS_IN_BULK: usize = 250;

impl Bucket {
    /// How many keys [`Self::delete`] takes in one round trip.
    pub fn deletes_at_once(&self) -> usize {
        if self.url.cloud == Cloud::S3 { KEYS_IN_BULK } else { REQUESTS_AT_ONCE }
    }

    /// A key that is not there counts as deleted.
    pub async fn delete(&self, keys: &[String]) -> Result<()> {
        self.require_consent()?;
        let per_request = if self.url.cloud == Cloud::S3 { KEYS_IN_BULK } else { 1 };
        future::try_join_all(keys.chunks(per_request).map(|keys| self.delete_together(keys))).await.map(drop)
    }

    async fn delete_together(&self, keys: &[String]) -> Result<()> {
        let paths = keys.iter().map(|key| path_of(key)).collect::<Result<Vec<_>>>()?;
        self.send(Verb::Delete, &keys[0], |client, _| delete_with_retries(client, paths.clone())).await
    }
}

/// `object_store` retries its own requests. It retries neither one key of a bulk delete, nor a request of ours.
async fn delete_with_retries(client: Arc<Client>, mut pending: Vec<Path>) -> object_store::Result<()> {
    let mut pause = RETRIES.backoff.init_backoff;
    let mut retries = 0;
    loop {
        let (paths, mut failures): (Vec<_>, Vec<_>) = attempt(&client, pending).await?.into_iter().unzip();
        let Some(failure) = failures.pop() else { return Ok(()) };
        if retries == RETRIES.max_retries {
            return Err(failure);
        }
        tokio::time::sleep(pause).await;
        pause = pause.saturating_mul(2).min(RETRIES.backoff.max_backoff);
        retries += 1;
        pending = paths;
    }
}

/// Returns the keys that are worth retrying, each with its failure.
async fn attempt(client: &Client, paths: Vec<Path>) -> object_store::Result<Vec<(Path, object_store::Error)>> {
    let mut worth_retrying = Vec::new();
    if let Some(blobs) = &client.blobs {
        for path in paths {
            match blobs.delete(&path).await {
                Err(failure) if is_retried(&failure) => worth_retrying.push((path, failure)),
                Err(failure) if !errors::is_missing(&failure) => return Err(failure),
                _ => {}
            }
        }
        return Ok(worth_retrying);
    }
    let outcomes = client.objects.delete_stream(stream::iter(paths.clone()).map(Ok).boxed());
    for (outcome, path) in outcomes.collect::<Vec<_>>().await.into_iter().zip(paths) {
        let Err(failure) = outcome else { continue };
        match Refusal::of_one_key(&failure) {
            Some(refusal) if refusal.is_retryable() => worth_retrying.push((path, errors::wrapped(refusal))),
            Some(refusal) if refusal.status != 404 => return Err(errors::wrapped(refusal)),
            None if !errors::is_missing(&failure) => return Err(failure),
            _ => {}
        }
    }
    Ok(worth_retrying)
}

fn is_retried(failure: &object_store::Error) -> bool {
    errors::find::<HttpError>(failure).is_some_and(|failure| failure.kind() == RETRIED)
}
