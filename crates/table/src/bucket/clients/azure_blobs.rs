//! Deletes one blob with one request.
//!
//! `object_store` deletes only by Blob Batch. OneLake lacks that, and a SAS for one folder may not use it.

use http::Method;
use http::header::CONTENT_LENGTH;
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider};
use object_store::client::{HttpClient, HttpRequestBody};
use object_store::path::Path;
use url::Url;

use crate::bucket::azure_host::AzureHost;
use crate::bucket::errors::wrapped;

pub struct Blobs {
    /// The account's host in its cloud, whatever endpoint stands in for that.
    pub host: AzureHost,
    pub(super) container: Url,
    /// A public container has no credentials.
    pub(super) credentials: Option<AzureCredentialProvider>,
    pub(super) http: HttpClient,
}

impl Blobs {
    /// The request is not retried.
    pub async fn delete(&self, path: &Path) -> object_store::Result<()> {
        let mut url = self.container.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(path.parts());
        }
        let request = http::Request::builder().method(Method::DELETE).uri(url.as_str()).header(CONTENT_LENGTH, 0);
        let mut request = request.body(HttpRequestBody::empty()).map_err(wrapped)?;
        if let Some(credentials) = &self.credentials {
            let credential = credentials.get_credential().await?;
            AzureAuthorizer::new(&credential, self.host.account()).authorize(&mut request);
        }
        self.http.execute(request).await.map(drop).map_err(wrapped)
    }
}
