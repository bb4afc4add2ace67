//! The options that the functions of JSON, CSV and XML share.

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS};
use deltaglass_core::{Error, ErrorKind, Result, bail, error, words};

use super::date_patterns::Pattern;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::session;
use crate::expr::spark::values::{Type, Value, casts, display};

const SHARED: [&str; 5] = ["mode", "dateFormat", "timestampFormat", "timestampNTZFormat", "timeZone"];

pub struct FormatOptions {
    given: Vec<(String, String)>,
    zone: Zone,
    /// The patterns of a date, a timestamp, and a timestamp without a zone.
    patterns: [Option<Pattern>; 3],
}

impl FormatOptions {
    /// Reads the map at `at`, which may have the function's `own` options too. Spark ignores an option that it does
    /// not know, but one that only we do not know would change the answer.
    pub fn of(call: &Call, at: usize, own: &[&str]) -> Result<Self> {
        let mut given = Vec::new();
        if call.args.len() > at {
            if call.kind(at) != Type::map(Type::String, Type::String) {
                bail!(
                    Invalid,
                    "{} takes its options as a map of strings.",
                    call.name,
                    hint = "Write map('mode', 'FAILFAST')."
                );
            }
            given.extend(
                call.constant(at)?.entries().iter().map(|(key, value)| (key.text().into(), value.text().into())),
            );
        }
        let mut options = Self { given, zone: session::zone(), patterns: [None, None, None] };
        for (key, _) in &options.given {
            if !SHARED.iter().chain(own).any(|known| known.eq_ignore_ascii_case(key)) {
                let known = [&SHARED, own].concat().join(", ");
                bail!(Unsupported, "the option {key} of {} is not supported.", call.name, hint = "It takes {known}.");
            }
        }
        if let Some(zone) = options.get("timeZone") {
            options.zone = Zone::parse(zone)?;
        }
        if !["PERMISSIVE", "FAILFAST"].iter().any(|mode| mode.eq_ignore_ascii_case(options.get("mode").unwrap_or(mode)))
        {
            bail!(Invalid, "the mode of {} is PERMISSIVE or FAILFAST.", call.name);
        }
        let is_writing = call.name.starts_with("to_");
        let parse = if is_writing { Pattern::for_writing } else { Pattern::for_reading };
        let defaults = ["yyyy-MM-dd", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "yyyy-MM-dd'T'HH:mm:ss.SSS"];
        for (at, default) in defaults.into_iter().enumerate() {
            let typed = options.get(SHARED[at + 1]).or(is_writing.then_some(default));
            options.patterns[at] = session::within(options.zone, || typed.map(parse)).transpose()?;
        }
        Ok(options)
    }

    pub fn none() -> Self {
        Self { given: Vec::new(), zone: session::zone(), patterns: [None, None, None] }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let typed = self.get(name).map(|value| value.to_lowercase().parse());
        typed.unwrap_or(Ok(default)).map_err(|_| error!(Invalid, "the option {name} is true or false."))
    }

    pub fn fails_fast(&self) -> bool {
        self.get("mode").is_some_and(|mode| mode.eq_ignore_ascii_case("FAILFAST"))
    }

    fn pattern(&self, kind: &Type) -> Option<&Pattern> {
        let at = [Type::Date, Type::Timestamp, Type::TimestampNtz].iter().position(|own| own == kind)?;
        self.patterns[at].as_ref()
    }

    /// Reads a date or a timestamp.
    pub fn read_time(&self, text: &str, kind: &Type) -> Option<Value> {
        session::within(self.zone, || match (self.pattern(kind), kind) {
            (Some(pattern), Type::Date) => Some(civil::day_of(pattern.read(text, false)?).into()),
            (Some(pattern), _) => pattern.read(text, *kind == Type::Timestamp).map(Value::from),
            (None, _) => casts::cast(&text.into(), &Type::String, kind, false).ok(),
        })
    }

    /// Reads a field of a format in which all values are text. Returns `None` if it does not fit.
    pub fn read(&self, text: &str, kind: &Type) -> Option<Value> {
        let cast = |text: &str| casts::cast(&text.into(), &Type::String, kind, false).ok();
        match kind {
            _ if kind.is_datetime() => self.read_time(text, kind),
            Type::Boolean => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            Type::Decimal(..) => cast(&text.replace(',', "")).filter(|_| text.trim() == text),
            _ if kind.is_integral() => cast(text).filter(|_| text.trim() == text),
            _ => cast(text),
        }
    }

    /// Writes a value that is neither null nor nested.
    pub fn write(&self, value: &Value, kind: &Type) -> String {
        match (self.pattern(kind), kind) {
            (Some(pattern), Type::Date) if let Some(micros) = value.int().checked_mul(DAY_MICROS) => {
                pattern.write(micros, Zone::UTC)
            }
            (Some(pattern), Type::Timestamp) => pattern.write(value.int(), self.zone),
            (Some(pattern), Type::TimestampNtz) => pattern.write(value.int(), Zone::UTC),
            _ => display::text(value, kind),
        }
    }
}

/// Whether a format of text alone can hold the type as one field.
pub fn is_plain(kind: &Type) -> bool {
    kind.is_numeric() || kind.is_datetime() || matches!(kind, Type::String | Type::Boolean | Type::Time(_))
}

pub fn malformed(text: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("'{}' does not fit the schema.", words::clipped(text, 60)))
        .with_hint("Without the mode FAILFAST, a field that does not fit is null.")
}
