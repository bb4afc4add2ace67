//! The HTTP client under a bucket's requests.
//!
//! `object_store`'s own client follows redirects, which leaks the SAS in `Referer`, or the session token.

use std::time::Duration;

use deltaglass_core::{ENGINE_NAME, Result};
use reqwest::{Certificate, NoProxy, Proxy, redirect};

use super::options::{OptionKey, Options};
use crate::bucket::errors;
use crate::bucket::transport::is_on;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The `authorities` are trusted besides the system's.
pub fn client<K: OptionKey>(options: &Options<K>, authorities: Vec<Certificate>) -> Result<reqwest::Client> {
    let built = build(options, authorities);
    built.map_err(|cause| errors::of_library(&cause, &options.secrets()).with_hint("Check the proxy and certificates."))
}

fn build<K: OptionKey>(options: &Options<K>, mut authorities: Vec<Certificate>) -> reqwest::Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(options.named("user_agent").unwrap_or(ENGINE_NAME))
        .connect_timeout(CONNECT_TIMEOUT)
        .danger_accept_invalid_certs(options.named("allow_invalid_certificates").is_some_and(is_on))
        // The clouds serve many connections faster than many streams of one.
        .http1_only();
    // A body that was unpacked on the way would not have its object's length.
    builder = builder.no_gzip().no_brotli().no_zstd().no_deflate();
    if let Some(url) = options.named("proxy_url") {
        let excluded = options.named("proxy_excludes").and_then(NoProxy::from_string);
        builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
    }
    if let Some(pem) = options.named("proxy_ca_certificate") {
        authorities.push(Certificate::from_pem(pem.as_bytes())?);
    }
    for authority in authorities {
        builder = builder.add_root_certificate(authority);
    }
    builder.build()
}
