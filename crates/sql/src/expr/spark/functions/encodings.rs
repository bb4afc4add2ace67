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
    library.define("encode(string, string) binary", |row| Charset::named(&row[1])?.encode(row[0].text()));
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
        return Ok(call.rows(Type::String, |row| Charset::named(&row[1])?.decode(row[0].bytes())));
    }
    let operand = call.args.remove(0);
    if call.args.len().is_multiple_of(2) {
        call.args.push(Term::null(Type::String)?);
    }
    super::conditions::choose_by("<=>", &operand, call.args)
}

#[derive(Clone, Copy)]
enum Charset {
    Utf8,
    /// Each byte is a character's code, up to this one.
    SingleBytes(u8),
    Utf16 {
        is_big_endian: bool,
    },
}

impl Charset {
    fn named(name: &Value) -> Result<Self> {
        Ok(match name.text().to_uppercase().as_str() {
            "UTF-8" => Self::Utf8,
            "US-ASCII" => Self::SingleBytes(0x7f),
            "ISO-8859-1" => Self::SingleBytes(0xff),
            "UTF-16BE" => Self::Utf16 { is_big_endian: true },
            "UTF-16LE" => Self::Utf16 { is_big_endian: false },
            other => bail!(
                Unsupported,
                "the character set {other} is not supported.",
                hint = "There are UTF-8, US-ASCII, ISO-8859-1, UTF-16BE and UTF-16LE."
            ),
        })
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        let bytes = match self {
            Self::Utf8 => Some(text.into()),
            Self::SingleBytes(last) => {
                text.chars().map(|own| u8::try_from(own).ok().filter(|own| *own <= last)).collect()
            }
            Self::Utf16 { is_big_endian: true } => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Self::Utf16 { .. } => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        };
        bytes.ok_or_else(|| error!(Invalid, "the character set cannot hold '{}'.", words::clipped(text, 60)))
    }

    fn decode(self, bytes: &[u8]) -> Result<Value> {
        let text: Option<String> = match self {
            Self::Utf8 => return casts::utf8(bytes),
            Self::SingleBytes(last) => bytes.iter().map(|&byte| (byte <= last).then_some(char::from(byte))).collect(),
            Self::Utf16 { is_big_endian } => {
                let (pairs, rest) = bytes.as_chunks();
                let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                String::from_utf16(&pairs.iter().copied().map(unit).collect_vec()).ok().filter(|_| rest.is_empty())
            }
        };
        text.map(Value::from).ok_or_else(|| error!(Invalid, "some bytes are not text in their character set."))
    }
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
