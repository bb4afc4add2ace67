//! Values as the text that Spark casts them to.

use deltaglass_core::model::civil;
use itertools::Itertools;

use super::{Type, Value, decimals, intervals, times, variants};
use crate::expr::spark::session;

pub fn text(value: &Value, kind: &Type) -> String {
    match (value, kind) {
        (Value::Null, _) => "null".into(),
        (Value::Bool(truth), _) => truth.to_string(),
        (Value::Int(days), Type::Date) => civil::date_text(*days),
        (Value::Int(micros), Type::Timestamp | Type::TimestampNtz) => {
            times::text(session::zone_of(kind).to_local(*micros).unwrap_or(*micros))
        }
        (Value::Int(micros), Type::Time(_)) => times::clock_text(*micros),
        (Value::List(parts), Type::CalendarInterval) => intervals::calendar_text(parts),
        (Value::Int(length), Type::Interval(first, last)) => intervals::text(*length, *first, *last),
        (Value::Int(number), _) => number.to_string(),
        (Value::Float(number), Type::Float) => float_text(*number as f32),
        (Value::Float(number), _) => float_text(*number),
        (Value::Decimal(digits), _) => decimals::text(*digits, decimals::scale_of(kind)),
        (Value::Text(json), Type::Variant) => variants::text(json),
        (Value::Text(text), _) => text.clone(),
        (Value::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into(),
        (Value::List(items), Type::Array(element)) => {
            format!("[{}]", items.iter().map(|item| text(item, element)).join(", "))
        }
        (Value::List(fields), _) => {
            let mut fields = fields.iter().zip(kind.members()).map(|(field, member)| text(field, &member.kind));
            format!("{{{}}}", fields.join(", "))
        }
        (Value::Map(entries), _) => {
            let (key_kind, value_kind) = (kind.key(), kind.element());
            let entry =
                |(key, value): &(Value, Value)| format!("{} -> {}", text(key, &key_kind), text(value, &value_kind));
            format!("{{{}}}", entries.iter().map(entry).join(", "))
        }
    }
}

/// Formats a float as Java does: with a point, and with an exponent outside 0.001 to 10,000,000.
pub fn float_text<T: std::fmt::LowerExp + std::fmt::Debug + Into<f64> + Copy>(number: T) -> String {
    let wide: f64 = number.into();
    if !wide.is_finite() {
        return format!("{wide}").replace("inf", "Infinity");
    }
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return format!("{number:?}");
    }
    let shortest = format!("{number:e}");
    let written = if shortest.contains('.') { shortest } else { format!("{number:.1e}") };
    written.replace('e', "E")
}
