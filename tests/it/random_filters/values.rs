//! Defines a column of every type with its extreme values, and how SQL compares them.

use std::cmp::Ordering;

use arrow::datatypes::i256;

pub const DAY: i64 = 86_400_000_000;
/// Every exact number is held with this many decimals.
pub const SCALE: usize = 38;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Exact(i256),
    Float(f64),
    Bytes(Vec<u8>),
    /// A date or a timestamp counts microseconds since 1970. An interval counts microseconds or months.
    Count(i64),
}

/// The types whose values can be compared with each other.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    Number,
    Text,
    Binary,
    Bool,
    Time,
    Span,
    Months,
}

#[derive(Clone)]
pub struct Sample {
    pub value: Value,
    /// The value as statistics and partition values write it.
    pub text: String,
    pub sql: String,
}

pub struct Column {
    pub name: &'static str,
    pub kind: &'static str,
    pub family: Family,
    pub samples: Vec<Sample>,
}

pub fn exact(text: &str) -> i256 {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    i256::from_string(&format!("{whole}{fraction:0<SCALE$}")).unwrap()
}

/// The number of digits that a type has before and after the decimal point.
#[derive(Debug, Clone, Copy)]
pub struct Digits {
    whole: usize,
    pub scale: usize,
}

impl Digits {
    pub fn of_type(kind: &str) -> Option<Self> {
        let (precision, scale) = match kind {
            "byte" => ("3", "0"),
            "short" => ("5", "0"),
            "integer" => ("10", "0"),
            "long" => ("20", "0"),
            _ => kind.strip_prefix("decimal(")?.trim_end_matches(')').split_once(',')?,
        };
        let scale = scale.parse().unwrap();
        Some(Self { whole: precision.parse::<usize>().unwrap() - scale, scale })
    }

    pub fn of_literal(text: &str) -> Self {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let whole = match text.parse::<i64>() {
            Ok(number) if i32::try_from(number).is_ok() => 10,
            Ok(_) => 20,
            Err(_) => whole.trim_start_matches(['-', '0']).len(),
        };
        Self { whole, scale: fraction.len() }
    }

    /// Returns the common type. Past 38 digits, Spark reduces the scale.
    pub fn wider(self, other: Self) -> Self {
        let whole = self.whole.max(other.whole);
        Self { whole, scale: self.scale.max(other.scale).min(38 - whole) }
    }
}

impl Value {
    /// Rounds half away from zero.
    pub fn rounded(self, scale: usize) -> Self {
        let Self::Exact(number) = self else { return self };
        let unit = i256::from(10).checked_pow((SCALE - scale) as u32).unwrap();
        Self::Exact((number + number.signum() * (unit / i256::from(2))) / unit * unit)
    }

    pub fn as_double(&self) -> Self {
        match self {
            Self::Exact(number) => Self::Float(format!("{number}e-{SCALE}").parse().unwrap()),
            other => other.clone(),
        }
    }

    /// Returns `None` if either value is null.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Null, _) | (_, Self::Null) => return None,
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
            (Self::Float(_), _) | (_, Self::Float(_)) => self.as_double().compare(&other.as_double())?,
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Exact(a), Self::Exact(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Count(a), Self::Count(b)) => a.cmp(b),
            _ => panic!("{self:?} and {other:?} are not of one family"),
        })
    }
}

fn sample(value: Value, text: &str, sql: String) -> Sample {
    Sample { value, text: text.into(), sql }
}

fn exacts(name: &'static str, kind: &'static str, texts: &str) -> Column {
    let samples = texts.split(' ').map(|text| sample(Value::Exact(exact(text)), text, text.into())).collect();
    Column { name, kind, family: Family::Number, samples }
}

fn floats(name: &'static str, kind: &'static str, texts: &str) -> Column {
    let of = |text: &str| {
        let value = if kind == "float" { text.parse::<f32>().unwrap().into() } else { text.parse().unwrap() };
        sample(Value::Float(value), text, format!("CAST('{text}' AS {kind})"))
    };
    Column { name, kind, family: Family::Number, samples: texts.split(' ').map(of).collect() }
}

fn texts(name: &'static str, texts: &[&str]) -> Column {
    let of =
        |text: &&str| sample(Value::Bytes(text.as_bytes().into()), text, format!("'{}'", text.replace('\'', r"\'")));
    Column { name, kind: "string", family: Family::Text, samples: texts.iter().map(of).collect() }
}

fn counts(name: &'static str, kind: &'static str, family: Family, keyword: &str, values: &[(&str, i64)]) -> Column {
    let of = |&(text, count): &(&str, i64)| sample(Value::Count(count), text, format!("{keyword} '{text}'"));
    Column { name, kind, family, samples: values.iter().map(of).collect() }
}

/// The names of the partition columns start with `p_`. The last three stand inside a struct, an array and a map.
pub fn columns() -> Vec<Column> {
    let nines = "9".repeat(38);
    let long = |tail: &str| format!("{}{tail}", "long-".repeat(8));
    let dates = [
        ("-250000-01-01", -92_030_153 * DAY),
        ("0001-01-01", -719_162 * DAY),
        ("1899-12-31", -25_568 * DAY),
        ("1970-01-01", 0),
        ("2024-06-01", 19_875 * DAY),
        ("9999-12-31", 2_932_896 * DAY),
        ("+275760-09-13", 100_000_000 * DAY),
    ];
    let times = [
        ("-290308-12-21T19:59:05.224192", i64::MIN),
        ("0001-01-01T00:00:00", -719_162 * DAY),
        ("1969-12-31T23:59:59.999999", -1),
        ("2024-06-01T00:00:00", 19_875 * DAY),
        ("2024-06-01T00:00:00.000999", 19_875 * DAY + 999),
        ("2024-06-01T12:00:00", 19_875 * DAY + DAY / 2),
        ("9999-12-31T00:00:00", 2_932_896 * DAY),
        ("+294247-01-10T04:00:54.775807", i64::MAX),
    ];
    let spans = [("-2 days", -2 * DAY), ("0 seconds", 0), ("1 microsecond", 1), ("24 hours", DAY), ("1 day", DAY)];
    let bytes = [("", vec![]), ("00", vec![0]), ("00ff", vec![0, 255]), ("ff", vec![255])];
    let bytes = bytes.map(|(hex, bytes)| sample(Value::Bytes(bytes), hex, format!("X'{hex}'")));
    let flags = [false, true].map(|flag| sample(Value::Bool(flag), &flag.to_string(), flag.to_string()));
    vec![
        exacts("tiny", "byte", "-128 -1 0 3 127"),
        exacts("small", "short", "-32768 0 3 128 32767"),
        exacts("medium", "integer", "-2147483648 0 3 8 16777217 2147483647"),
        exacts("big", "long", "-9223372036854775808 0 3 2147483648 9007199254740993 9223372036854775807"),
        exacts("price", "decimal(9,2)", "-9999999.99 -0.01 0.10 3.00 8.20 17.51 1234567.10"),
        exacts(
            "rate",
            "decimal(38,18)",
            "-99999999999999999999.999999999999999999 0.000000000000000001 0.1 8.2 8.200000000000000001",
        ),
        exacts("huge", "decimal(38,0)", &format!("-{nines} 3 9223372036854775808 100000000000000000000 {nines}")),
        exacts("fine", "decimal(38,38)", &format!("-0.{nines} 0.0 0.1 0.{nines}")),
        floats("single", "float", "-Infinity -3.4028235e38 -0.0 0.0 1e-45 0.1 3 8.2 16777216 Infinity NaN -NaN"),
        floats(
            "wide",
            "double",
            "-Infinity -0.0 0.0 5e-324 0.1 8.2 17.51 1234567.1 9007199254740992 1e20 1.7976931348623157e308 Infinity NaN -NaN",
        ),
        texts("word", &["", " ", "A", "a", "a'b", "ab", "é", "\u{10ffff}", &long("a"), &long("z"), &long("💥")]),
        Column { name: "blob", kind: "binary", family: Family::Binary, samples: bytes.into() },
        Column { name: "flag", kind: "boolean", family: Family::Bool, samples: flags.into() },
        counts("born", "date", Family::Time, "DATE", &dates),
        counts("instant", "timestamp", Family::Time, "TIMESTAMP", &times),
        counts("clock", "timestamp_ntz", Family::Time, "TIMESTAMP_NTZ", &times),
        counts("span", "interval day to second", Family::Span, "INTERVAL", &spans),
        counts(
            "age",
            "interval year to month",
            Family::Months,
            "INTERVAL",
            &[("-1 month", -1), ("18 months", 18), ("2 years", 24)],
        ),
        Column { name: "nothing", kind: "void", family: Family::Number, samples: Vec::new() },
        exacts("p_number", "decimal(9,2)", "-0.01 8.20"),
        counts("p_day", "date", Family::Time, "DATE", &dates[4..6]),
        floats("nest.x", "double", "-0.0 8.2 -NaN"),
        floats("list[0]", "double", "-0.0 8.2 -NaN"),
        exacts("pairs['k']", "long", "0 3"),
    ]
}
