//! The `https://` addresses that the clouds' portals give for a folder, as the URLs that deltaglass opens.

use std::sync::LazyLock;

use deltaglass_core::Result;
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use super::ObjectUrl;
use super::azure_host::AzureHost;

impl ObjectUrl {
    /// Works like [`Self::parse`], but also accepts a portal's address. It is for user input, and never for a log.
    pub fn typed(text: &str) -> Result<Option<Self>> {
        let web_address = Url::parse(text).ok().filter(|url| url.scheme() == "https");
        let Some((address, url)) = web_address.and_then(|address| of_web_address(&address).map(|url| (address, url)))
        else {
            return Self::parse(text);
        };
        super::url::check_query(&format!("?{}", address.query().unwrap_or_default()))?;
        Self::parse(&url)
    }
}

fn of_web_address(address: &Url) -> Option<String> {
    static S3_HOST: LazyLock<Regex> = LazyLock::new(|| {
        let region = r"[.-][a-z]{2}(?:-[a-z]+)+-\d";
        Regex::new(&format!(r"^(?:(?<bucket>.+)\.)?s3(?:\.dualstack)?(?:{region})?\.amazonaws\.com(?:\.cn)?$"))
            .expect("the pattern is fixed")
    });
    let host = address.host_str()?;
    let path = percent_decode_str(address.path().trim_start_matches('/')).decode_utf8().ok()?;
    if let Some(azure) = AzureHost::parse(host) {
        let (container, key) = path.split_once('/').unwrap_or((&path, ""));
        return Some(format!("abfss://{container}@{}/{key}", azure.named("dfs")));
    }
    if let Some(found) = S3_HOST.captures(host) {
        let bucket = found.name("bucket").map_or(String::new(), |bucket| format!("{}/", bucket.as_str()));
        return Some(format!("s3://{bucket}{path}"));
    }
    if host.ends_with(".console.aws.amazon.com") {
        let bucket = path.strip_prefix("s3/buckets/").or(path.strip_prefix("s3/object/"))?;
        let prefix = address.query_pairs().find(|(name, _)| name == "prefix").map(|(_, prefix)| prefix);
        return Some(format!("s3://{bucket}/{}", prefix.unwrap_or_default()));
    }
    match host {
        "storage.googleapis.com" | "storage.cloud.google.com" => Some(format!("gs://{path}")),
        // The console keeps the state of its page after a semicolon.
        "console.cloud.google.com" => {
            Some(format!("gs://{}", path.strip_prefix("storage/browser/")?.split(';').next()?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_portals_address_is_its_buckets_url() {
        for (address, url) in [
            ("a.blob.core.windows.net/c/t%20x/", "abfss://c@a.dfs.core.windows.net/t x"),
            ("a.dfs.core.chinacloudapi.cn/c", "abfss://c@a.dfs.core.chinacloudapi.cn"),
            (
                "onelake.dfs.fabric.microsoft.com/w/B.Lakehouse",
                "abfss://w@onelake.dfs.fabric.microsoft.com/B.Lakehouse",
            ),
            ("my.lake.s3.eu-west-1.amazonaws.com/t", "s3://my.lake/t"),
            ("s3.amazonaws.com/lake/t", "s3://lake/t"),
            ("eu-west-1.console.aws.amazon.com/s3/buckets/lake?region=eu-west-1&prefix=a/t/", "s3://lake/a/t"),
            ("storage.cloud.google.com/lake/t?authuser=1", "gs://lake/t"),
            ("console.cloud.google.com/storage/browser/lake/t;tab=objects?project=p", "gs://lake/t"),
        ] {
            assert_eq!(ObjectUrl::typed(&format!("https://{address}")).unwrap().unwrap().to_string(), url);
        }
        for host in ["a.blob.core.windows.net.example.org", "point-1.s3-accesspoint.us-east-1.amazonaws.com"] {
            assert_eq!(ObjectUrl::typed(&format!("https://{host}/c/t")).unwrap(), None);
        }
        let signed = ObjectUrl::typed("https://a.blob.core.windows.net/c/t?sv=1&sig=hunter2").unwrap_err().to_string();
        assert!(signed.contains("signature") && !signed.contains("hunter2"));
    }
}
