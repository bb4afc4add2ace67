//! Why a request failed, in words that hold no secret.

use std::error::Error as StandardError;
use std::sync::LazyLock;

use regex::Regex;

use super::transport::{Refusal, Silence};
use super::{Cloud, ObjectUrl};
use crate::delta::{Error, ErrorKind, error, plain};
use crate::secrets::HIDDEN;

const EXPIRED: [&str; 4] = ["ExpiredToken", "TokenRefreshRequired", "InvalidToken", "ExpiredAuthenticationToken"];
const UNKNOWN_CREDENTIALS: [&str; 5] = [
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "AuthenticationFailed",
    "InvalidAuthenticationInfo",
    "InvalidTokenId",
];
const WRONG_REGION: [&str; 4] =
    ["PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "InvalidRegion"];

pub fn causes<'a>(error: &'a (dyn StandardError + 'static)) -> impl Iterator<Item = &'a (dyn StandardError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn find<T: StandardError + 'static>(failure: &object_store::Error) -> Option<&T> {
    causes(failure).find_map(|cause| cause.downcast_ref())
}

/// Whether credentials that are looked up afresh may succeed.
pub fn is_about_credentials(failure: &object_store::Error) -> bool {
    find::<Error>(failure).is_some() || find::<Refusal>(failure).is_some_and(|it| matches!(it.status, 400 | 401 | 403))
}

/// Whether the server itself has turned the credentials down.
pub fn is_denial(failure: &object_store::Error) -> bool {
    let is_denial = |it: &Refusal| matches!(it.status, 401 | 403) || EXPIRED.contains(&&*it.code);
    find::<Refusal>(failure).is_some_and(|it| is_denial(it) && it.code != "RequestTimeTooSkewed")
}

/// The bucket's region, if the server names it and the request was for another.
pub fn right_region(failure: &object_store::Error) -> Option<&str> {
    find::<Refusal>(failure).filter(|refusal| is_of_wrong_region(refusal))?.region.as_deref()
}

fn is_of_wrong_region(refusal: &Refusal) -> bool {
    refusal.status == 301 || WRONG_REGION.contains(&&*refusal.code)
}

/// Whether the range that was asked for starts after the object's end.
pub fn is_past_end(failure: &object_store::Error) -> bool {
    find::<Refusal>(failure).is_some_and(|refusal| refusal.status == 416)
}

/// `secrets` are blanked out of whatever a library says.
pub fn explain(failure: &object_store::Error, url: &ObjectUrl, secrets: &[String]) -> Error {
    if let Some(ours) = find::<Error>(failure) {
        ours.clone()
    } else if let Some(refusal) = find::<Refusal>(failure) {
        of_refusal(refusal, url)
    } else if let Some(silence) = find::<Silence>(failure) {
        error!(Unreachable, "{silence}.", hint = "Check that this machine is online, and the endpoint's address.")
    } else {
        match failure {
            object_store::Error::NotFound { .. } => missing(),
            object_store::Error::AlreadyExists { .. } => taken(),
            other => of_library(other, secrets).with_hint(how_to_sign_in(url.cloud)),
        }
    }
}

fn missing() -> Error {
    error!(
        Missing,
        "it is not in the bucket.",
        hint = "Vacuum may have deleted it, if the version is an old one. Use a later version, or put the file back \
                from a backup."
    )
}

fn taken() -> Error {
    error!(Conflict, "it exists already.")
}

fn of_refusal(refusal: &Refusal, url: &ObjectUrl) -> Error {
    let sign_in = how_to_sign_in(url.cloud);
    match (refusal.status, refusal.code.as_str()) {
        (_, "NoSuchBucket" | "ContainerNotFound" | "FilesystemNotFound" | "InvalidBucketName") => no_such_bucket(url),
        (404, _) => missing(),
        (409 | 412 | 304, _) => taken(),
        _ if is_of_wrong_region(refusal) => {
            let region = refusal.region.as_deref();
            let place = region.map_or("another region".into(), |region| format!("the region {region}"));
            let value = region.unwrap_or("REGION");
            error!(
                Unreachable,
                "the bucket is in {place}.",
                hint = "Set the connection's region, or AWS_REGION, or add --storage-option aws_region={value}."
            )
        }
        (_, "RequestTimeTooSkewed") => {
            error!(Unreachable, "this machine's clock is too far from the server's.", hint = "Set the clock.")
        }
        (_, code) if EXPIRED.contains(&code) => {
            error!(Unreachable, "the credentials have expired ({refusal}).", hint = "{sign_in}")
        }
        (status, code) if status == 401 || UNKNOWN_CREDENTIALS.contains(&code) => {
            error!(Unreachable, "access is denied: the credentials are wrong or old ({refusal}).", hint = "{sign_in}")
        }
        (403, _) => error!(
            Unreachable,
            "access is denied ({refusal}).",
            hint = "Use credentials that have this permission on the table's prefix."
        ),
        (429 | 503, _) => {
            error!(Unreachable, "the server is throttling requests ({refusal}).", hint = "Try again in a while.")
        }
        _ if refusal.may_pass() => {
            error!(Unreachable, "the server keeps failing ({refusal}).", hint = "Try again in a while.")
        }
        _ => error!(
            Unreachable,
            "the server refuses the request ({refusal}).",
            hint = "Check the connection's endpoint and credentials."
        ),
    }
}

pub fn no_such_bucket(url: &ObjectUrl) -> Error {
    let (thing, owner) = if url.cloud == Cloud::Azure { ("container", "account") } else { ("bucket", "endpoint") };
    error!(Unreachable, "there is no such {thing} as {}.", url.bucket(), hint = "Check its name, and the {owner}.")
}

pub fn how_to_sign_in(cloud: Cloud) -> &'static str {
    match cloud {
        Cloud::S3 => "Run `aws sso login`, choose a profile, or give AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
        Cloud::Azure => "Run `az login`, or give AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN.",
        Cloud::Gcs => "Run `gcloud auth application-default login`, or give GOOGLE_APPLICATION_CREDENTIALS.",
    }
}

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
    for secret in secrets {
        text = text.replace(secret, HIDDEN);
    }
    Error::new(ErrorKind::Unreachable, plain(&LABEL.replace_all(&text, "$url")))
}
