//! Text as bytes, Base64, and the parts of a URL.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use deltaglass_core::{Result, bail, error, fixed_regex, words};
use itertools::Itertools;
use regex::Regex;

use super::Library;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value, casts};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// Spark writes MIME's Base64, in which each line encodes this many bytes.
const LINE_BYTES: usize = 57;

pub fn add(library: &mut Library) {
    library.define("encode(string, string) binary", |row| require_utf8(&row[1]).map(|()| row[0].bytes().to_vec()));
    library.build("decode(any, any, any...)", decode);
    library.define("base64(binary) string", |row| {
        row[0].bytes().chunks(LINE_BYTES).map(|line| BASE64.encode(line)).join("\r\n")
    });
    library.define("unbase64(string) binary", |row| {
        let letters =
            row[0].text().replace(|letter: char| !letter.is_ascii_alphanumeric() && !"+/=".contains(letter), "");
        BASE64.decode(letters).map_err(|_| error!(Invalid, "'{}' is not Base64.", words::clipped(row[0].text(), 60)))
    });
    library.define("parse_url|try_parse_url(string, string, string?) string", parse_url);
}

/// With two arguments, `decode` reads bytes as text. With more, it is a `CASE` in which null equals null.
fn decode(mut call: Call) -> Result<Term> {
    if call.args.len() == 2 {
        call.cast(0, &Type::Binary)?;
        return Ok(call.rows(Type::String, |row| require_utf8(&row[1]).and_then(|()| casts::utf8(row[0].bytes()))));
    }
    let operand = call.args.remove(0);
    if call.args.len().is_multiple_of(2) {
        call.args.push(Term::null(Type::String)?);
    }
    super::conditions::choose_by("<=>", &operand, call.args)
}

fn require_utf8(charset: &Value) -> Result<()> {
    if !charset.text().eq_ignore_ascii_case("UTF-8") {
        bail!(Unsupported, "the character set {} is not supported: only UTF-8 is.", charset.text());
    }
    Ok(())
}

/// Each part is given as it is written. The `url` crate would normalise it.
fn parse_url(row: &[Value]) -> Result<Option<String>> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(concat!(
            r"^(?:(?<PROTOCOL>[A-Za-z][A-Za-z0-9+.-]*):)?(?://(?<AUTHORITY>[^/?#]*))?",
            r"(?<FILE>(?<PATH>[^?#\[\]]*)(?:\?(?<QUERY>[^#]*))?)(?:#(?<REF>[^#]*))?$"
        ))
    });
    static SERVER: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(concat!(
            r"^(?:(?<USERINFO>[^@]*)@)?(?<HOST>\[[0-9A-Fa-f:.]+\]|[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Za-z-]+\.?",
            r"|(?:[0-9A-Za-z](?:[0-9A-Za-z-]*[0-9A-Za-z])?\.)+[A-Za-z](?:[0-9A-Za-z-]*[0-9A-Za-z])?\.?)(?::[0-9]*)?$"
        ))
    });
    static ILLEGAL: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(r#"[\s\p{Cc}"<>\\^`{|}]|%[0-9A-Fa-f]?(?:[^0-9A-Fa-f]|$)|^(?:[^A-Za-z/?#][^/?#]*)?:"#)
    });
    let text = row[0].text();
    let Some(url) = URL.captures(text).filter(|_| !ILLEGAL.is_match(text)) else {
        bail!(Invalid, "'{}' is not a URL.", words::clipped(text, 60), hint = "try_parse_url gives null for it.");
    };
    // An opaque URL, such as `mailto:a@b`, has no path or query.
    let is_opaque = url.name("PROTOCOL").is_some() && url.name("AUTHORITY").is_none() && !url["PATH"].starts_with('/');
    let part = match row[1].text() {
        "PATH" | "FILE" | "QUERY" if is_opaque => None,
        "AUTHORITY" => url.name("AUTHORITY").filter(|authority| !authority.is_empty()),
        name @ ("HOST" | "USERINFO") => {
            url.name("AUTHORITY").and_then(|authority| SERVER.captures(authority.as_str())?.name(name))
        }
        name => url.name(name),
    };
    let Some(key) = row.get(2).map(Value::text) else { return Ok(part.map(|part| part.as_str().into())) };
    let pairs = part.filter(|_| row[1].text() == "QUERY").map_or("", |query| query.as_str());
    Ok(pairs.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')).map(String::from))
}
