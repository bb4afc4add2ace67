//! Redacts the passwords, signatures and tokens that a URL or a server's reply can carry.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::fixed_regex;

pub const REDACTED: &str = "[secret]";

/// In these schemes, the name before an `@` is a container or a table, not a login.
const SCHEMES_WITHOUT_USERS: [&str; 6] = ["az", "abfs", "abfss", "wasb", "wasbs", "uc"];
/// A parameter is a secret if its name ends with one of these.
const SECRET_NAMES: &str = "sig|signature|token|secret|password|passwd|pwd|credentials?|key|keyid|key_id|auth|\
    authorization|sas|jwt";

/// This cheap test lets nearly every path and message skip the slower patterns.
fn may_hold_secret(text: &str) -> bool {
    // Without a branch, this loop takes many bytes at a time. The last sign is the first byte of an ellipsis.
    let has_sign =
        text.bytes().fold(false, |found, byte| found | matches!(byte, b'@' | b'?' | b';' | b'#' | b'&' | b'%' | 0xe2));
    has_sign && (text.contains(['@', '?', ';', '#', '&', '…']) || text.contains("%3f") || text.contains("%3F"))
}

/// Redacts the URLs in a message or other text, where a space or a double quote ends a URL.
pub fn redact(text: &str) -> Cow<'_, str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r#"[^\s"]*(://|\?|%3[fF])[^\s"]*"#));
    if !may_hold_secret(text) {
        return text.into();
    }
    WORD.replace_all(text, |word: &Captures<'_>| redact_url(&word[0]))
}

/// Redacts known secrets, which a server's error can repeat.
pub fn redact_known(text: &str, secrets: &[impl AsRef<str>]) -> String {
    let mut text = text.to_owned();
    for secret in secrets.iter().map(AsRef::as_ref).filter(|secret| !secret.is_empty()) {
        text = text.replace(secret, REDACTED);
    }
    text
}

/// Redacts a text that is one URL or path. Once it has been decoded, even its password may hold a space.
pub fn redact_url(url: &str) -> String {
    redact_parameters(&redact_login(url)).into_owned()
}

/// Redacts JSON and keeps it valid. A string that holds no secret keeps its exact escapes.
pub fn redact_json(json: &str) -> Cow<'_, str> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r#""([^"\\]|\\.)*""#));
    // Some writers escape the very characters that mark a secret, as in `\u003d`.
    if !may_hold_secret(json) && !json.contains("\\u") {
        return json.into();
    }
    STRING.replace_all(json, |string: &Captures<'_>| {
        let text: String = serde_json::from_str(&string[0]).unwrap_or_default();
        let safe = redact(&text);
        if safe == text { string[0].to_owned() } else { serde_json::Value::from(safe).to_string() }
    })
}

fn redact_login(url: &str) -> Cow<'_, str> {
    // An AWS secret key can hold a slash, so a password runs to the last `@`, or to where the text was clipped.
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"(?s)(?<scheme>\w+)://(?:[^/?#;:\[]*:(?<password>.*)(?<end>[@…])|[^/?#;]+@)"));
    static PORT: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"^\d+[/?#;…]"));
    LOGIN.replace_all(url, |found: &Captures<'_>| {
        let scheme = &found["scheme"];
        let lower = scheme.to_lowercase();
        let is_public = match found.name("password") {
            Some(rest) => !lower.starts_with("s3") && PORT.is_match(&url[rest.start()..]),
            None => SCHEMES_WITHOUT_USERS.contains(&&*lower),
        };
        let end = found.name("end").map_or("@", |end| end.as_str());
        if is_public { found[0].to_owned() } else { format!("{scheme}://{REDACTED}{end}") }
    })
}

fn redact_parameters(url: &str) -> Cow<'_, str> {
    // The value leaves out the punctuation of the sentence around it. A lone letter is a placeholder in a hint.
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(r"(?<name>(?:[?&;#]|%3F|%26)[\w.-]*(?:{SECRET_NAMES})(?:=|%3D))");
        fixed_regex(&format!(r"(?i){name}[^&;#'`]+[^&;#'`.,:)\\]"))
    });
    PARAMETER.replace_all(url, format!("${{name}}{REDACTED}"))
}
