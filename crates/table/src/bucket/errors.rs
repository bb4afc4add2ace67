//! Why a request failed, in words that hold no secret.

use std::error::Error as StandardError;
use std::sync::LazyLock;

use deltaglass_core::{Error, ErrorKind, error, plain, secrets};
use regex::Regex;

use super::clients::Client;
use super::refusal::Refusal;
use super::transport::TransportError;
use super::{Cloud, ObjectUrl};

const EXPIRED: [&str; 3] = ["ExpiredToken", "TokenRefreshRequired", "ExpiredAuthenticationToken"];
const UNKNOWN_CREDENTIALS: [&str; 6] = [
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "AuthenticationFailed",
    "InvalidAuthenticationInfo",
    "InvalidToken",
    "InvalidTokenId",
];
const NO_BUCKET: [&str; 5] =
    ["NoSuchBucket", "ContainerNotFound", "FilesystemNotFound", "WorkspaceNotFound", "InvalidBucketName"];

pub fn causes<'a>(error: &'a (dyn StandardError + 'static)) -> impl Iterator<Item = &'a (dyn StandardError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

pub fn find<T: StandardError + 'static>(failure: &object_store::Error) -> Option<&T> {
    causes(failure).find_map(|cause| cause.downcast_ref())
}

/// Wraps a failure so that it passes through `object_store`, and [`find`] can recover it.
pub fn wrapped(failure: impl StandardError + Send + Sync + 'static) -> object_store::Error {
    object_store::Error::Generic { store: "deltaglass", source: Box::new(failure) }
}

/// Whether credentials that are looked up afresh may succeed.
pub fn is_about_credentials(failure: &object_store::Error) -> bool {
    find::<Error>(failure).is_some() || find::<Refusal>(failure).is_some_and(|it| matches!(it.status, 400 | 401 | 403))
}

/// Returns the bucket's region, if the server names it and the request was for another.
pub fn right_region(failure: &object_store::Error) -> Option<&str> {
    find::<Refusal>(failure).filter(|refusal| refusal.is_of_wrong_region())?.region.as_deref()
}

pub fn is_past_end(failure: &object_store::Error) -> bool {
    find::<Refusal>(failure).is_some_and(|refusal| refusal.status == 416)
}

/// Whether the server may lack one of the request's parameters.
pub fn is_about_parameters(failure: &object_store::Error) -> bool {
    find::<Refusal>(failure).is_some_and(|refusal| matches!(refusal.status, 400 | 501))
}

pub fn is_missing(failure: &object_store::Error) -> bool {
    match find::<Refusal>(failure) {
        Some(refusal) => refusal.status == 404 && !NO_BUCKET.contains(&&*refusal.code),
        None => matches!(failure, object_store::Error::NotFound { .. }),
    }
}

pub fn explain(failure: &object_store::Error, url: &ObjectUrl, client: &Client) -> Error {
    if let Some(ours) = find::<Error>(failure) {
        ours.clone()
    } else if is_missing(failure) {
        error!(
            Missing,
            "it is not in the bucket.",
            hint = "Vacuum may have deleted it, if the version is an old one. Use a later version, or put the file \
                    back from a backup."
        )
    } else if let Some(refusal) = find::<Refusal>(failure) {
        of_storage(refusal, url).unwrap_or_else(|| of_access(refusal, &client.advice))
    } else if let Some(unanswered) = find::<TransportError>(failure) {
        of_transport(unanswered)
    } else if matches!(failure, object_store::Error::AlreadyExists { .. }) {
        taken()
    } else {
        of_library(failure, &client.secrets).with_hint("Check the connection's endpoint and options.")
    }
}

/// Explains the failure of a request that is about no bucket.
pub fn of_service(failure: &object_store::Error, client: &Client) -> Error {
    if let Some(ours) = find::<Error>(failure) {
        ours.clone()
    } else if let Some(refusal) = find::<Refusal>(failure) {
        let error = of_access(refusal, &client.advice);
        let lacks_permission = refusal.status == 403 && error.hint.as_ref() != Some(&client.advice);
        if lacks_permission {
            error.with_hint("This login may not list them, so type the bucket's name.")
        } else {
            error
        }
    } else if let Some(unanswered) = find::<TransportError>(failure) {
        of_transport(unanswered)
    } else {
        of_library(failure, &client.secrets).with_hint("Check the connection's endpoint and options.")
    }
}

/// Explains a failure to get credentials, before any request to the bucket. `advice` is the hint for their source.
pub fn of_sign_in(failure: &object_store::Error, advice: &str, secrets: &[String]) -> Error {
    if let Some(ours) = find::<Error>(failure) {
        return ours.clone();
    }
    let error = match (find::<Refusal>(failure), find::<TransportError>(failure)) {
        (Some(refusal), _) if refusal.is_retryable() => of_overload(refusal),
        (Some(refusal), _) => error!(Unreachable, "the login is refused ({refusal}).", hint = "{advice}"),
        (None, Some(unanswered)) => of_transport(unanswered),
        (None, None) => of_library(failure, secrets).with_hint(advice),
    };
    error.context("cannot sign in")
}

fn taken() -> Error {
    error!(Conflict, "it exists already.")
}

fn of_transport(unanswered: &TransportError) -> Error {
    error!(Unreachable, "{unanswered}.", hint = "Check that this machine is online, and the endpoint's address.")
}

fn of_overload(refusal: &Refusal) -> Error {
    let trouble = if matches!(refusal.status, 429 | 503) { "is throttling requests" } else { "keeps failing" };
    error!(Unreachable, "the server {trouble} ({refusal}).", hint = "Try again in a while.")
}

/// Explains a refusal that other credentials would meet too.
fn of_storage(refusal: &Refusal, url: &ObjectUrl) -> Option<Error> {
    let (cause, hint) = match &*refusal.code {
        code if NO_BUCKET.contains(&code) => return Some(no_such_bucket(url)),
        _ if refusal.is_taken() => return Some(taken()),
        _ if refusal.is_of_wrong_region() => return Some(of_region(refusal.region.as_deref())),
        _ if refusal.is_retryable() => return Some(of_overload(refusal)),
        _ if (300..400).contains(&refusal.status) => return Some(of_redirect(refusal)),
        "RequestTimeTooSkewed" => ("this machine's clock is too far from the server's", "Set the clock."),
        "BlobArchived" | "BlobBeingRehydrated" | "InvalidObjectState" => (
            "it is in an archive tier, and cannot be read from there",
            "Have it rehydrated or restored, which can take hours. Keep the table out of the lifecycle rule.",
        ),
        "BlobImmutableDueToPolicy" | "BlobImmutableDueToLegalHold" | "RetentionPolicyNotMet" => {
            ("a retention policy or a legal hold protects it", "Ask whoever runs the storage.")
        }
        "LeaseIdMissing" => ("another program holds a lease on it", "Wait for that program, or break the lease."),
        "AuthorizationFailure" => (
            "the storage account does not let this request in",
            "Check its firewall and private endpoints, and the scope of a SAS.",
        ),
        code if code.starts_with("KMS.") => {
            ("its KMS key cannot be used", "Check the key's state, its region and its policy.")
        }
        _ => return None,
    };
    Some(error!(Unreachable, "{cause} ({refusal}).", hint = "{hint}"))
}

fn of_access(refusal: &Refusal, advice: &str) -> Error {
    let code = &*refusal.code;
    let is_unknown = refusal.status == 401 || UNKNOWN_CREDENTIALS.contains(&code);
    if EXPIRED.contains(&code) || is_unknown && refusal.message.to_lowercase().contains("expir") {
        error!(Unreachable, "the credentials have expired ({refusal}).", hint = "{advice}")
    } else if is_unknown {
        error!(Unreachable, "access is denied: the credentials are wrong or old ({refusal}).", hint = "{advice}")
    } else if refusal.status == 403 {
        let role = if code == "AuthorizationPermissionMismatch" { ", as a Storage Blob Data role gives" } else { "" };
        error!(
            Unreachable,
            "access is denied ({refusal}).",
            hint = "Use credentials that have this permission on the table's prefix{role}."
        )
    } else {
        error!(
            Unreachable,
            "the server refuses the request ({refusal}).",
            hint = "Check the connection's endpoint and credentials."
        )
    }
}

fn of_region(region: Option<&str>) -> Error {
    let place = region.map_or("another region".into(), |region| format!("the region {region}"));
    let value = region.unwrap_or("REGION");
    error!(
        Unreachable,
        "the bucket is in {place}.",
        hint = "Check the endpoint, if one is set. Set the connection's region, or add --storage-option \
                aws_region={value}."
    )
}

fn of_redirect(refusal: &Refusal) -> Error {
    let host = refusal.redirect.as_deref().unwrap_or("another address");
    error!(
        Unreachable,
        "the server redirects to {host} ({refusal}), and credentials are not taken there.",
        hint = "If that is the storage itself, give it as the endpoint. If it is a login page, check the proxy."
    )
}

pub fn no_such_bucket(url: &ObjectUrl) -> Error {
    let (thing, owner) = if url.cloud == Cloud::Azure { ("container", "account") } else { ("bucket", "endpoint") };
    error!(Unreachable, "there is no such {thing} as {}.", url.bucket(), hint = "Check its name, and the {owner}.")
}

/// The `secrets` are blanked out of whatever a library says.
pub fn of_library(failure: &(dyn StandardError + 'static), secrets: &[String]) -> Error {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^Generic \w+ error: |(?<url>://[^\s?]*)\?\S*").expect("the pattern is fixed"));
    // Some errors repeat their cause, and others leave it out.
    let mut text = failure.to_string();
    for cause in causes(failure).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    let text = secrets::redact_known(&text, secrets);
    Error::new(ErrorKind::Unreachable, plain(&LABEL.replace_all(&text, "$url")))
}
