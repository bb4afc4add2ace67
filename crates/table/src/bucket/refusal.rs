//! Parses the error replies of each cloud and its sign-in service.

use std::fmt;
use std::sync::LazyLock;

use deltaglass_core::{secrets, words};
use http::HeaderMap;
use regex::Regex;
use serde_json::Value;

const MAX_MESSAGE_LENGTH: usize = 300;
/// With these, S3 has stored nothing and asks for the same request again.
const RETRYABLE_CONFLICTS: [&str; 3] = ["ConditionalRequestConflict", "OperationAborted", ""];
const WRONG_REGION: [&str; 4] =
    ["PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "InvalidRegion"];

/// Only the code and the message are kept, since servers quote keys and signatures in the rest.
#[derive(Debug, Default)]
pub struct Refusal {
    pub status: u16,
    /// An example is `NoSuchBucket`. The code and the message may be empty.
    pub code: String,
    pub message: String,
    pub region: Option<String>,
    /// The host that a redirect names.
    pub redirect: Option<String>,
}

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(format!("{} {}", self.status, self.code).trim_end())?;
        if self.message.is_empty() { Ok(()) } else { write!(out, ": {}", self.message) }
    }
}

impl Refusal {
    /// The `secrets` are blanked out of the message.
    pub fn of(status: u16, headers: &HeaderMap, body: &[u8], secrets: &[String]) -> Self {
        let xml = String::from_utf8_lossy(body);
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        // OneLake nests its fault in `error`, and for an OAuth service that is the code itself.
        let fault = &json["error"];
        let code = header(headers, "x-ms-error-code").or(element(&xml, "Code"));
        let code = code.or(fault["code"].as_str()).or(fault.as_str());
        // Azure says only there that a SAS is too old. Any other detail repeats the signed request.
        let expiry = element(&xml, "AuthenticationErrorDetail").filter(|text| text.to_lowercase().contains("expir"));
        let message = expiry.or(element(&xml, "Message")).and_then(|text| quick_xml::escape::unescape(text).ok());
        let message = message.as_deref().or(fault["message"].as_str()).or(json["error_description"].as_str());
        let message = message.unwrap_or_default();
        let region = element(&xml, "Region").or(header(headers, "x-amz-bucket-region")).or(region_in(message));
        let location = header(headers, "location").and_then(|location| url::Url::parse(location).ok());
        Self {
            status,
            code: word(code).unwrap_or_default(),
            message: sentence(message, secrets),
            region: word(region),
            redirect: location.and_then(|location| location.host_str().map(String::from)),
        }
    }

    /// S3 answers a bulk delete with 200, and gives each key's fault inside. `object_store` has that only as text.
    pub fn of_one_key(failure: &object_store::Error) -> Option<Self> {
        static FAULT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)DeleteObjects request failed (?<message>for key .*) \(code: (?<code>[\w.]*)\)$")
                .expect("the pattern is fixed")
        });
        let text = failure.to_string();
        let found = FAULT.captures(&text)?;
        let status = match &found["code"] {
            "AccessDenied" => 403,
            "NoSuchKey" => 404,
            "InternalError" => 500,
            "SlowDown" | "ServiceUnavailable" => 503,
            _ => 400,
        };
        Some(Self { status, code: found["code"].into(), message: sentence(&found["message"], &[]), ..Self::default() })
    }

    pub fn is_retryable(&self) -> bool {
        is_transient(self.status)
            || matches!(&*self.code, "RequestTimeout" | "OperationAborted")
            || self.status == 409 && RETRYABLE_CONFLICTS.contains(&&*self.code)
    }

    /// Whether a conditional write has found an object under its key.
    pub fn is_taken(&self) -> bool {
        // Azure also answers 409 or 412 for a blob that is archived, immutable or leased.
        match self.status {
            409 => self.code.ends_with("AlreadyExists"),
            412 => !self.code.starts_with("Lease"),
            status => status == 304,
        }
    }

    pub fn is_of_wrong_region(&self) -> bool {
        // The reply to a HEAD has no body, and so no code.
        let names_region =
            self.region.is_some() && (matches!(self.status, 301 | 307) || self.status == 400 && self.code.is_empty());
        names_region || self.status == 301 && self.redirect.is_none() || WRONG_REGION.contains(&&*self.code)
    }
}

/// Whether an HTTP status asks for the same request again, whichever service gives it.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Returns the text of the first element of that name, still escaped.
pub fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

/// For a region that an account must opt in to, S3 names it only in the message.
fn region_in(message: &str) -> Option<&str> {
    let (region, _) = message.strip_prefix("The ")?.split_once(" location constraint is incompatible")?;
    Some(region).filter(|region| region.contains('-'))
}

fn word(text: Option<&str>) -> Option<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    text.filter(|text| (1..64).contains(&text.len()) && text.chars().all(is_plain)).map(String::from)
}

/// Azure puts the request's id and time on further lines.
fn sentence(message: &str, secrets: &[String]) -> String {
    let text = secrets::redact_known(message, secrets);
    let line = text.trim().lines().next().unwrap_or_default().trim_end_matches(['.', ' ']);
    words::printable(&words::clipped(line, MAX_MESSAGE_LENGTH)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(status: u16, body: &str) -> Refusal {
        Refusal::of(status, &HeaderMap::new(), body.as_bytes(), &["hunter2".into()])
    }

    fn coded(status: u16, code: &str) -> Refusal {
        refusal(status, &format!("<Error><Code>{code}</Code></Error>"))
    }

    #[test]
    fn only_a_failed_condition_says_that_a_key_is_taken() {
        assert!(coded(412, "PreconditionFailed").is_taken() && coded(409, "BlobAlreadyExists").is_taken());
        for (status, code, is_retryable) in [
            (409, "ConditionalRequestConflict", true),
            (409, "", true),
            (409, "BlobArchived", false),
            (409, "BlobImmutableDueToPolicy", false),
            (412, "LeaseIdMissing", false),
        ] {
            assert_eq!(
                (coded(status, code).is_taken(), coded(status, code).is_retryable()),
                (false, is_retryable),
                "{code}"
            );
        }
    }

    #[test]
    fn each_service_keeps_its_code_and_its_sentence() {
        let said = |body| refusal(400, body).to_string();
        assert_eq!(
            said("<Code>KMS.DisabledException</Code><Message>&apos;hunter2&apos; is off.\nRequestId:1</Message>"),
            "400 KMS.DisabledException: '[secret]' is off"
        );
        assert_eq!(said(r#"{"error": {"code": "BadRequest", "message": "No item."}}"#), "400 BadRequest: No item");
        assert_eq!(said(r#"{"error": "invalid_client", "error_description": "Old."}"#), "400 invalid_client: Old");
        assert_eq!(said("<Message>No.</Message><AuthenticationErrorDetail>The MAC is x</"), "400: No");
    }
}
