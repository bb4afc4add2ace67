//! Types as Delta's schema logs them.

use deltaglass_core::types::type_name;
use deltaglass_core::{Result, bail};
use serde_json::{Value, json};

use super::Type;

pub fn field(name: &str, kind: Value) -> Value {
    json!({ "name": name, "type": kind, "nullable": true, "metadata": {} })
}

pub fn array(element: Value) -> Value {
    json!({ "type": "array", "elementType": element, "containsNull": true })
}

pub fn map(key: Value, value: Value) -> Value {
    json!({ "type": "map", "keyType": key, "valueType": value, "valueContainsNull": true })
}

pub fn of_type(kind: &Type) -> Result<Value> {
    Ok(match kind {
        Type::Array(element) => array(of_type(element)?),
        Type::Map(key, value) => map(of_type(key)?, of_type(value)?),
        Type::Struct(members) => {
            let fields = members.iter().map(|member| Ok(field(&member.name, of_type(&member.kind)?)));
            json!({ "type": "struct", "fields": fields.collect::<Result<Vec<_>>>()? })
        }
        Type::Variant => "variant".into(),
        Type::Null
        | Type::Time(_)
        | Type::Interval(..)
        | Type::CalendarInterval
        | Type::Collated(_)
        | Type::Nanos { .. }
        | Type::Opaque(..) => {
            bail!(Unsupported, "a new column cannot have the type {kind}.", hint = "Cast it to another type.")
        }
        _ => type_name(&kind.arrow()).into(),
    })
}
