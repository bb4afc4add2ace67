//! `to_json`.

use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::Library;
use super::format_options::FormatOptions;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value, decimals, display, json};

pub fn add(library: &mut Library) {
    library.build("to_json(any, any?)", to_json);
}

fn to_json(call: Call) -> Result<Term> {
    let options = FormatOptions::of(&call, 1, &["ignoreNullFields"])?;
    let kind = call.kind(0);
    if !kind.is_nested() && kind != Type::Variant {
        bail!(Invalid, "to_json takes a struct, an array, a map or a variant, not {kind}.");
    }
    let is_unwritten = |kind: &Type| match kind {
        Type::Map(key, _) => !key.is_numeric() && !matches!(**key, Type::String | Type::Boolean | Type::Null),
        other => *other == Type::Binary,
    };
    if let Some(odd) = kind.find(is_unwritten) {
        bail!(Unsupported, "to_json of {odd} is not supported.", hint = "Cast it to a string, or use base64.");
    }
    let writer = Writer { keeps_nulls: !options.flag("ignoreNullFields", true)?, options };
    Ok(call.rows(Type::String, move |row| writer.write(&row[0], &kind)))
}

struct Writer {
    options: FormatOptions,
    /// Whether a struct's null fields are written.
    keeps_nulls: bool,
}

impl Writer {
    fn write(&self, value: &Value, kind: &Type) -> String {
        let member =
            |key: &str, value: &Value, kind: &Type| format!("{}:{}", json::quoted(key), self.write(value, kind));
        match (value, kind) {
            (Value::Text(json), Type::Variant) => json.clone(),
            (Value::List(items), Type::Array(element)) => {
                format!("[{}]", items.iter().map(|item| self.write(item, element)).join(","))
            }
            (Value::List(fields), Type::Struct(members)) => {
                let present = fields.iter().zip(members).filter(|(field, _)| self.keeps_nulls || !field.is_null());
                format!("{{{}}}", present.map(|(field, own)| member(&own.name, field, &own.kind)).join(","))
            }
            (Value::Map(entries), Type::Map(key_kind, value_kind)) => {
                let mut members =
                    entries.iter().map(|(key, item)| member(&display::text(key, key_kind), item, value_kind));
                format!("{{{}}}", members.join(","))
            }
            (Value::Decimal(digits), Type::Decimal(_, scale)) => java_decimal(*digits, (*scale).into()),
            (Value::Null | Value::Bool(_), _) => display::text(value, kind),
            _ if kind.is_numeric() && value.float().is_finite() => display::text(value, kind),
            _ => json::quoted(&self.options.write(value, kind)),
        }
    }
}

/// Java gives a very small decimal an exponent.
fn java_decimal(digits: i128, scale: i32) -> String {
    let places = digits.unsigned_abs().to_string().len() as i32 - 1;
    if places - scale < -6 {
        format!("{}E{}", decimals::text(digits, places), places - scale)
    } else {
        decimals::text(digits, scale)
    }
}
