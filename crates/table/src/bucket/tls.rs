//! Tells a connection that TLS has stopped from one that nobody answered.

use std::error::Error as StandardError;

use deltaglass_core::{Error, error};

use super::errors::causes;

pub fn root_cause(failure: &(dyn StandardError + 'static)) -> String {
    let root = causes(failure).last().unwrap_or(failure);
    if root.is::<tokio::time::error::Elapsed>() { "it timed out".into() } else { root.to_string() }
}

/// `cause` is a [`root_cause`]. Each client wraps rustls's error in its own way, so only the text is common to all.
pub fn tls_fault(server: &str, cause: &str) -> Option<Error> {
    if cause.contains("received corrupt message") {
        return Some(error!(
            Unreachable,
            "{server} does not speak TLS ({cause}).",
            hint = "Check the port, and whether the server expects a connection without TLS."
        ));
    }
    let (_, fault) = cause.split_once("invalid peer certificate: ")?;
    if fault.starts_with("UnknownIssuer") {
        return Some(error!(
            Unreachable,
            "the certificate of {server} is signed by an authority that this machine does not trust.",
            hint = "If the authority is your own or your proxy's, name its PEM file in SSL_CERT_FILE. For S3, \
                    AWS_CA_BUNDLE or a profile's ca_bundle does too."
        ));
    }
    Some(error!(
        Unreachable,
        "the certificate of {server} is not valid ({fault}).",
        hint = "Check the host's name and this machine's clock, or tell whoever runs the server."
    ))
}
