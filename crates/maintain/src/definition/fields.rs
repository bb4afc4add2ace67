//! Finds and walks the fields of a schema in its JSON form, which keeps all that other writers put there.

use deltaglass_core::model::field_keys::{DECLARED_TYPE, PHYSICAL_NAME};
use deltaglass_core::model::schema::find_name;
use deltaglass_core::model::{Definition, text_types};
use deltaglass_core::{Result, bail};
use serde_json::{Map, Value};

/// The keys under which an array or a map has its inner types, and the names by which SQL reaches those.
const INNER_TYPES: [(&str, &str); 3] = [("elementType", "element"), ("keyType", "key"), ("valueType", "value")];

pub fn of(definition: &Definition) -> Result<Vec<Value>> {
    let mut schema: Value = serde_json::from_str(definition.metadata.schema_text.as_deref().unwrap_or("{}"))?;
    Ok(schema["fields"].as_array_mut().map(std::mem::take).unwrap_or_default())
}

pub fn name(field: &Value) -> &str {
    field["name"].as_str().unwrap_or_default()
}

/// The name in the data files, by which a field is known across renames.
pub fn physical_name(field: &Value) -> &str {
    field["metadata"][PHYSICAL_NAME].as_str().unwrap_or(name(field))
}

pub fn position(fields: &[Value], wanted: &str) -> Result<usize> {
    find_name(wanted, fields.iter().map(name))
}

/// Sets a key of the field's metadata, or removes it.
pub fn annotate(field: &mut Value, key: &str, value: Option<Value>) {
    match (value, field["metadata"].as_object_mut()) {
        (Some(value), _) => field["metadata"][key] = value,
        (None, Some(metadata)) => drop(metadata.shift_remove(key)),
        (None, None) => {}
    }
}

/// Returns the fields of the struct at `path`, which may lead through `element`, `key` and `value`.
pub fn children<'a>(fields: &'a mut Vec<Value>, path: &[String]) -> Result<&'a mut Vec<Value>> {
    let Some((first, mut rest)) = path.split_first() else { return Ok(fields) };
    let at = position(fields, first)?;
    if fields[at]["metadata"][DECLARED_TYPE].is_string() {
        bail!(Unsupported, "deltaglass cannot change the fields of {first}, which holds char or varchar.");
    }
    let mut kind = &mut fields[at]["type"];
    while let Some((step, later)) = rest.split_first()
        && let Some((key, _)) =
            INNER_TYPES.iter().find(|(key, own)| step.eq_ignore_ascii_case(own) && kind.get(key).is_some())
    {
        (kind, rest) = (&mut kind[key], later);
    }
    match kind.get_mut("fields").and_then(Value::as_array_mut) {
        Some(inner) => children(inner, rest),
        None => bail!(
            Invalid,
            "{first} is not a struct, so it has no fields.",
            hint = "Inside an array, write {first}.element."
        ),
    }
}

/// Returns the lists of fields that lie directly inside a type, also through arrays and maps.
pub fn inner_fields(kind: &mut Value) -> Vec<&mut Vec<Value>> {
    let mut lists = Vec::new();
    for (key, inner) in kind.as_object_mut().into_iter().flatten() {
        if key == "fields" {
            lists.extend(inner.as_array_mut());
        } else if INNER_TYPES.iter().any(|(own, _)| own == key) {
            lists.extend(inner_fields(inner));
        }
    }
    lists
}

/// Visits each field, and then the fields inside it.
pub fn each(fields: &mut [Value], visit: &mut dyn FnMut(&mut Value)) {
    for field in fields {
        visit(field);
        inner_fields(&mut field["type"]).into_iter().for_each(|inner| each(inner, visit));
    }
}

/// Stores `char` and `varchar` as Spark does: the type is `string`, and the metadata has the declared one.
pub fn declare_lengths(field: &mut Value) {
    let mut noted = Map::new();
    text_types::add_metadata(name(field), &field["type"], &mut noted);
    annotate(field, DECLARED_TYPE, noted.shift_remove(DECLARED_TYPE));
    without_lengths(&mut field["type"]);
}

fn without_lengths(kind: &mut Value) {
    if kind.as_str().is_some_and(|name| name.contains("char(")) {
        *kind = "string".into();
    }
    for (key, inner) in kind.as_object_mut().into_iter().flatten() {
        match inner {
            Value::Array(fields) => fields.iter_mut().for_each(|field| without_lengths(&mut field["type"])),
            inner if INNER_TYPES.iter().any(|(own, _)| own == key) => without_lengths(inner),
            _ => {}
        }
    }
}
