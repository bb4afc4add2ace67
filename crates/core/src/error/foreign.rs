//! Converts the errors of the system and of libraries to a kind and a plain message.

use std::io;
use std::sync::LazyLock;

use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use parquet::errors::ParquetError;
use regex::{Captures, Regex};

use super::{Error, ErrorKind};
use crate::fixed_regex;
use crate::types::type_name;

pub fn wrapped_error(cause: &io::Error) -> Option<Error> {
    cause.get_ref()?.downcast_ref::<Error>().cloned()
}

pub fn from_io(cause: &io::Error) -> Error {
    use io::ErrorKind as Io;
    let error = |kind| Error::new(kind, format!("{cause}."));
    match cause.kind() {
        Io::NotFound | Io::NotADirectory => {
            error(ErrorKind::Missing).with_hint("Check that it has not been moved or deleted.")
        }
        Io::PermissionDenied | Io::ReadOnlyFilesystem => {
            error(ErrorKind::Denied).with_hint("Check the permissions of the file and of its folders.")
        }
        Io::StorageFull | Io::QuotaExceeded => {
            error(ErrorKind::Unavailable).with_hint("Free some space and try again.")
        }
        Io::FileTooLarge | Io::InvalidFilename | Io::OutOfMemory => error(ErrorKind::OverLimit),
        Io::IsADirectory | Io::InvalidInput | Io::AlreadyExists => error(ErrorKind::Invalid),
        Io::InvalidData | Io::UnexpectedEof => error(ErrorKind::Corrupt),
        Io::Unsupported => error(ErrorKind::Unsupported),
        _ => error(ErrorKind::Unavailable).with_hint("Check the disk or the network drive, and try again."),
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        wrapped_error(&cause).unwrap_or_else(|| from_io(&cause))
    }
}

impl From<ArrowError> for Error {
    #[track_caller]
    fn from(cause: ArrowError) -> Self {
        let of_kind = |kind, text: &str| Self::new(kind, plain(text));
        match cause {
            ArrowError::IoError(_, cause) => cause.into(),
            ArrowError::ExternalError(cause) => of_boxed(cause),
            ArrowError::CastError(text) | ArrowError::ParseError(text) => of_kind(ErrorKind::Invalid, &text),
            ArrowError::DivideByZero => of_kind(ErrorKind::Invalid, "division by zero"),
            ArrowError::ArithmeticOverflow(text) => of_kind(ErrorKind::Invalid, &text),
            ArrowError::NotYetImplemented(text) => of_kind(ErrorKind::Unsupported, &text),
            ArrowError::ParquetError(text) if text.contains("NYI: ") => of_kind(ErrorKind::Unsupported, &text),
            ArrowError::OffsetOverflowError(_) => too_much_text(),
            ArrowError::ParquetError(text) if text.contains("index overflow") => too_much_text(),
            other => Self::internal(other),
        }
    }
}

fn too_much_text() -> Error {
    Error::new(ErrorKind::OverLimit, "one column of one batch of rows holds over 2 GiB, which is deltaglass's limit.")
        .with_hint("Select fewer rows, or leave that column out.")
}

impl From<ParquetError> for Error {
    #[track_caller]
    fn from(cause: ParquetError) -> Self {
        match cause {
            ParquetError::External(cause) => of_boxed(cause),
            ParquetError::NYI(text) => Self::new(ErrorKind::Unsupported, plain(&text)),
            ParquetError::General(text) if text.contains("encrypt") => {
                Self::new(ErrorKind::Unsupported, "it is encrypted.").with_hint("Use the engine that holds its keys.")
            }
            other => Self::internal(other),
        }
    }
}

#[track_caller]
fn of_boxed(cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
    if let Some(error) = cause.downcast_ref::<Error>() {
        return error.clone();
    }
    match cause.downcast::<io::Error>() {
        Ok(cause) => (*cause).into(),
        Err(cause) => Error::internal(cause),
    }
}

impl From<serde_json::Error> for Error {
    #[track_caller]
    fn from(cause: serde_json::Error) -> Self {
        if cause.is_io() { io::Error::from(cause).into() } else { Self::internal(cause) }
    }
}

/// Rewrites a library's message as a sentence, with Delta's names for types and without dumps of Rust values.
pub fn plain(text: &str) -> String {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(
            r"^((Parquet|Arrow|Cast|Compute|Execution|Parser|External|(Parquet|Invalid) argument)( error)?: |NYI: |EOF: )+",
        )
    });
    static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(
            r"(?s)^.*(?<gist>No function matches)|\s*(Candidate functions|This issue was likely|\n\s*backtrace).*",
        )
    });
    static DUMP: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\b([A-Z]\w*) \{ ([^{}]|\{\})* \}"));
    static TYPE_WITH_DETAILS: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(r"\b(Timestamp|Decimal(32|64|128|256)|Time(32|64)|Duration|Interval)\(([^()]|\([^()]*\))*\)")
    });
    static WRAPPER: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\b([A-Z][a-z]\w*)\(([^()]*)\)|\b[A-Z]\w*::"));
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(r"\b(U?Int(8|16|32|64)|Float(16|32|64)|(Large)?Utf8(View)?|BinaryView|Date(32|64))(Array|Type)?\b")
    });

    let mut text = ASIDE.replace_all(&LABEL.replace(text, ""), "$gist").into_owned();
    // Dumps and wrappers nest, and each pass takes the innermost.
    while DUMP.is_match(&text) {
        text = DUMP.replace_all(&text, |found: &Captures<'_>| found[1].to_lowercase()).into_owned();
    }
    text = TYPE_WITH_DETAILS.replace_all(&text, |found: &Captures<'_>| type_in_words(&found[0])).into_owned();
    while WRAPPER.is_match(&text) {
        text = WRAPPER.replace_all(&text, unwrapped).into_owned();
    }
    text = TYPE.replace_all(&text, |found: &Captures<'_>| type_in_words(&found[1])).into_owned();
    let words: Vec<&str> = text.split_whitespace().collect();
    format!("{}.", words.join(" ").trim_end_matches('.'))
}

/// Turns `Some(3)` or `Int64(3)` into `3`.
fn unwrapped(found: &Captures<'_>) -> String {
    let Some(inner) = found.get(2).map(|inner| inner.as_str()) else { return String::new() };
    match &found[1] {
        "List" => format!("array<{inner}>"),
        "Struct" => format!("struct<{inner}>"),
        _ => inner.to_owned(),
    }
}

fn type_in_words(name: &str) -> String {
    match name.parse::<DataType>() {
        Ok(data_type) => type_name(&data_type),
        // DataFusion prints a decimal literal as its digits, precision and scale.
        Err(_) if name.starts_with("Decimal") => name.split(['(', ',']).nth(1).unwrap_or(name).to_owned(),
        Err(_) => name.split('(').next().unwrap_or(name).to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_lose_rust_syntax() {
        let cases = [
            (
                "Failed: ArraySignature(x). No function matches 'f(List(Float64))'",
                "No function matches 'f(array<double>)'.",
            ),
            ("Int64Array overflow on abs(Decimal128(1.5,2,1) + Int64(1))", "long overflow on abs(1.5 + 1)."),
            (
                "Cast error: Cannot cast string 'x' to value of Int64 type",
                "Cannot cast string 'x' to value of long type.",
            ),
            (
                r#"Cannot compare Timestamp(µs, "UTC") with Decimal128(9, 2)"#,
                "Cannot compare timestamp with decimal(9,2).",
            ),
            (r#"Unsupported: Cast { to: Field { name: "a", metadata: {} }, at: Some(3) }"#, "Unsupported: cast."),
            (
                "expected TypeSignatureClass::Native(Utf8), got Some(4)\n\tCandidate functions:\n\tabs",
                "expected string, got 4.",
            ),
        ];
        for (text, wanted) in cases {
            assert_eq!(plain(text), wanted);
        }
    }
}
