//! Creates objects. Nothing is sent unless writes are allowed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use deltaglass_core::runtime::network;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, error};
use futures::future::BoxFuture;
use object_store::{MultipartUpload, ObjectStoreExt, PutMode};

use super::{Access, Bucket, Client, ObjectUrl, Verb, errors};

/// A trial of conditional writes makes such a file, and leaves it behind if it is interrupted.
pub const PROBE_PREFIX: &str = "_deltaglass_probe_";

/// Some servers need every part but the last to be of one size.
const PART_BYTES: usize = 8 << 20;
const PARTS_AT_ONCE: usize = 4;
/// How long a job that was cancelled, or has failed, may take to leave things tidy.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);

impl Bucket {
    /// Lets the requests that end a job's writes go on for a moment after `progress` is cancelled.
    pub fn winding_up(progress: &Progress) -> Progress {
        progress.with_grace(CLEANUP_TIMEOUT)
    }

    /// Gives a moment to the requests that clean up after a failure, when the server may be gone.
    pub fn clearing_up() -> Progress {
        let over = Progress::default();
        over.cancel();
        over.with_grace(CLEANUP_TIMEOUT)
    }

    pub(super) fn require_consent(&self) -> Result<()> {
        if !self.allows_writes() {
            bail!(
                Denied,
                "writing to {} is off, so nothing was changed.",
                self.url,
                hint = "Add --allow-writes, or allow it in the connection."
            );
        }
        Ok(())
    }

    fn cannot_write(&self, key: &str, failure: &object_store::Error, client: &Client) -> Error {
        self.in_context(errors::explain(failure, &self.url, client), Verb::Write, key)
    }

    /// Fails unless writes are allowed, and the server is known to refuse a second write of one key.
    pub async fn prepare_to_write(&self, table: &ObjectUrl) -> Result<()> {
        self.require_consent()?;
        let login = self.slot(Access::Write).lock().clone();
        let client = self.client(&login, Access::Write).await;
        let client =
            client.map_err(|error| self.in_context(error, Verb::Write, &table.key).context("nothing was changed"))?;
        // A host under a cloud's own domain can be anybody's server, so only the lack of an endpoint counts.
        if client.has_endpoint {
            login.has_passed_probe.get_or_try_init(|| self.probe(table)).await?;
        }
        Ok(())
    }

    /// Some servers take the condition and ignore it. Racing commits would then overwrite each other.
    async fn probe(&self, table: &ObjectUrl) -> Result<()> {
        let key = table.join(&format!("{PROBE_PREFIX}{}", uuid::Uuid::new_v4())).key;
        let first = self.put_unique(&key, "1".into()).await;
        first.map_err(|error| error.context("nothing was changed, since a trial of conditional writes failed"))?;
        let second = self.put_if_absent(&key, "2".into()).await;
        self.delete(&[key]).await?;
        match second {
            Err(error) if error.kind == ErrorKind::Conflict => Ok(()),
            Err(error) => Err(error),
            Ok(()) => Err(error!(
                Unsupported,
                "the server of {} ignores conditional writes, so a commit could overwrite another's.",
                self.url,
                hint = "Nothing was changed. Use a server that honours If-None-Match, or the table's own writer."
            )),
        }
    }

    /// Fails with [`ErrorKind::Conflict`] if the key is taken, even by this very call after a lost reply.
    pub async fn put_if_absent(&self, key: &str, content: Bytes) -> Result<()> {
        self.put(key, content, PutMode::Create).await
    }

    pub async fn put(&self, key: &str, content: Bytes, mode: PutMode) -> Result<()> {
        self.require_consent()?;
        let (content, mode) = (&content, &mode);
        let request = self.send(Verb::Write, key, |client, path| async move {
            client.objects.put_opts(&path, content.clone().into(), mode.clone().into()).await
        });
        request.await.map(drop)
    }

    /// Writes a key that nobody else would choose, so an existing object is from an attempt whose reply was lost.
    async fn put_unique(&self, key: &str, content: Bytes) -> Result<()> {
        let size = content.len() as u64;
        match self.put_if_absent(key, content).await {
            Err(error) if error.kind == ErrorKind::Conflict => {}
            outcome => return outcome,
        }
        // A commit will name this file, so the server's claim that it exists is checked.
        if self.head(key).await?.is_some_and(|object| object.size == size) {
            return Ok(());
        }
        let error = error!(Unreachable, "the server says that it exists, and does not have it.", hint = "Try again.");
        Err(self.in_context(error, Verb::Write, key))
    }
}

/// A new object under a key that nobody else would choose. It appears whole, once it is finished.
pub struct Upload {
    bucket: Arc<Bucket>,
    key: String,
    pending: Vec<u8>,
    /// Only an object of more than one part has this.
    multipart: Option<Multipart>,
    sending: VecDeque<BoxFuture<'static, Result<()>>>,
    progress: Progress,
}

struct Multipart {
    upload: Box<dyn MultipartUpload>,
    /// The client that began the upload.
    client: Arc<Client>,
}

impl Upload {
    pub fn new(bucket: Arc<Bucket>, key: String, progress: &Progress) -> Self {
        Self { bucket, key, pending: Vec::new(), multipart: None, sending: VecDeque::new(), progress: progress.clone() }
    }

    pub fn write(&mut self, content: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(content);
        while self.pending.len() > PART_BYTES {
            let rest = self.pending.split_off(PART_BYTES);
            let part = std::mem::replace(&mut self.pending, rest);
            self.send_part(part)?;
        }
        Ok(())
    }

    fn send_part(&mut self, part: Vec<u8>) -> Result<()> {
        let multipart = match &mut self.multipart {
            Some(multipart) => multipart,
            None => {
                self.bucket.require_consent()?;
                let begin = self.bucket.send(Verb::Write, &self.key, async |client, path| {
                    Ok(Multipart { upload: client.objects.put_multipart(&path).await?, client })
                });
                self.multipart.insert(network::wait(begin, &self.progress)?)
            }
        };
        let request = multipart.upload.put_part(part.into());
        let (bucket, key, client) = (self.bucket.clone(), self.key.clone(), multipart.client.clone());
        let sent = async move { request.await.map_err(|failure| bucket.cannot_write(&key, &failure, &client)) };
        self.sending.push_back(network::start(sent, &self.progress));
        self.wait_until_sending(PARTS_AT_ONCE - 1)
    }

    fn wait_until_sending(&mut self, parts: usize) -> Result<()> {
        while self.sending.len() > parts
            && let Some(oldest) = self.sending.pop_front()
        {
            network::wait(oldest, &self.progress)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let last = std::mem::take(&mut self.pending);
        if self.multipart.is_none() {
            return network::wait(self.bucket.put_unique(&self.key, last.into()), &self.progress);
        }
        self.send_part(last)?;
        self.wait_until_sending(0)?;
        if let Some(Multipart { upload, client }) = &mut self.multipart {
            let failed = |failure| self.bucket.cannot_write(&self.key, &failure, client);
            network::wait(async { upload.complete().await.map_err(failed) }, &self.progress)?;
        }
        self.multipart = None;
        Ok(())
    }
}

/// The parts of an unfinished upload cost money, and no listing shows them.
impl Drop for Upload {
    fn drop(&mut self) {
        let Some(Multipart { upload, client }) = &mut self.multipart else { return };
        let abort =
            async { upload.abort().await.map_err(|failure| errors::explain(&failure, &self.bucket.url, client)) };
        if let Err(error) = network::wait(abort, &Bucket::clearing_up()) {
            tracing::warn!("cannot abort the upload of {}: {error}", self.key);
        }
    }
}
