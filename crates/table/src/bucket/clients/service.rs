//! Asks a cloud for the names of an account's buckets, which `object_store` has no request for.

use bytes::Bytes;
use http::Request;
use http::header::AUTHORIZATION;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider};
use object_store::client::{HttpClient, HttpRequestBody};
use object_store::gcp::GcpCredentialProvider;

use crate::bucket::errors::wrapped;

pub struct Service {
    /// A GET of this URL lists the buckets.
    pub(super) url: String,
    pub(super) signer: Signer,
    pub(super) http: HttpClient,
}

pub(super) enum Signer {
    Aws { credentials: AwsCredentialProvider, region: String },
    Azure { credentials: AzureCredentialProvider, account: String },
    Google { credentials: GcpCredentialProvider, project: Option<String> },
}

impl Service {
    /// Returns the XML of the first page. The request is not retried.
    pub async fn list_buckets(&self) -> object_store::Result<Bytes> {
        let mut request = Request::get(&self.url).body(HttpRequestBody::empty()).map_err(wrapped)?;
        match &self.signer {
            Signer::Aws { credentials, region } => {
                AwsAuthorizer::new(&*credentials.get_credential().await?, "s3", region).authorize(&mut request, None);
            }
            Signer::Azure { credentials, account } => {
                AzureAuthorizer::new(&*credentials.get_credential().await?, account).authorize(&mut request);
            }
            Signer::Google { credentials, project } => {
                let bearer = format!("Bearer {}", credentials.get_credential().await?.bearer);
                request.headers_mut().insert(AUTHORIZATION, bearer.parse().map_err(wrapped)?);
                if let Some(project) = project {
                    request.headers_mut().insert("x-goog-project-id", project.parse().map_err(wrapped)?);
                }
            }
        }
        self.http.execute(request).await.map_err(wrapped)?.into_body().bytes().await.map_err(wrapped)
    }
}
