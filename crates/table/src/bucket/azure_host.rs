//! The host of a storage account, such as `account.dfs.core.windows.net`, in each of Azure's clouds.

use object_store::azure::authority_hosts::{AZURE_CHINA, AZURE_GOVERNMENT, AZURE_PUBLIC_CLOUD};

/// Each domain is paired with its sign-in service. Credentials go to no other, unless it is the user's endpoint.
const DOMAINS: [(&str, &str); 5] = [
    ("core.windows.net", AZURE_PUBLIC_CLOUD),
    ("storage.azure.net", AZURE_PUBLIC_CLOUD),
    ("fabric.microsoft.com", AZURE_PUBLIC_CLOUD),
    ("core.usgovcloudapi.net", AZURE_GOVERNMENT),
    ("core.chinacloudapi.cn", AZURE_CHINA),
];

/// The `dfs` and `blob` hosts of one account are equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AzureHost {
    /// The account, and in some clouds a DNS zone after it.
    labels: String,
    domain: &'static str,
    pub sign_in_service: &'static str,
}

impl AzureHost {
    pub fn parse(host: &str) -> Option<Self> {
        let host = host.to_lowercase();
        let (labels, rest) = host.split_once(".dfs.").or(host.split_once(".blob."))?;
        let &(domain, sign_in_service) = DOMAINS.iter().find(|(domain, _)| rest == *domain)?;
        Some(Self { labels: labels.to_owned(), domain, sign_in_service })
    }

    pub fn in_public_cloud(account: &str, is_onelake: bool) -> Self {
        let domain = if is_onelake { "fabric.microsoft.com" } else { "core.windows.net" };
        Self { labels: account.to_owned(), domain, sign_in_service: AZURE_PUBLIC_CLOUD }
    }

    pub fn account(&self) -> &str {
        self.labels.split('.').next().unwrap_or_default()
    }

    /// `service` is `dfs` or `blob`.
    pub fn named(&self, service: &str) -> String {
        format!("{}.{service}.{}", self.labels, self.domain)
    }
}
