//! String types with a length or a collation. Spark logs these in column metadata, but also reads them in the type.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value};

/// The metadata key that holds a column's declared `char` or `varchar` type.
pub const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";
/// The metadata key that maps each path inside a column to a collation, such as `spark.UTF8_LCASE`.
pub const COLLATIONS: &str = "__COLLATIONS";

pub struct TextType<'a> {
    /// The type with its length, such as `char(4)` or `varchar(4)`.
    with_length: Option<String>,
    /// The default collation, which compares bytes, is `None`.
    collation: Option<&'a str>,
}

impl<'a> TextType<'a> {
    /// Parses a name such as `varchar(9)` or `string collate UTF8_LCASE`.
    pub fn parse(name: &'a str) -> Option<Self> {
        static NAME: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"^(?:string|(char|varchar)\(\s*(\d+)\s*\))(?:\s+collate\s+(\w+))?$").ok());
        let parts = NAME.as_ref()?.captures(name)?;
        let part = |at| parts.get(at).map(|found| found.as_str());
        Some(Self {
            with_length: part(1).zip(part(2)).map(|(kind, length)| format!("{kind}({length})")),
            collation: part(3).filter(|name| !is_binary(name)),
        })
    }

    pub fn is_plain(&self) -> bool {
        self.with_length.is_none() && self.collation.is_none()
    }
}

pub fn is_binary(collation: &str) -> bool {
    collation.eq_ignore_ascii_case("UTF8_BINARY")
}

/// Copies lengths and collations from a column's type to its metadata, so that other code looks in one place.
pub fn add_metadata(column: &str, logged_type: &Value, metadata: &mut Map<String, Value>) {
    if has_length(logged_type) {
        metadata.entry(DECLARED_TYPE).or_insert_with(|| declared(logged_type).into());
    }
    add_collations(column, logged_type, metadata);
}

/// This skips the fields of a struct, which have their own metadata.
fn add_collations(place: &str, logged_type: &Value, metadata: &mut Map<String, Value>) {
    if let Some(collation) = logged_type.as_str().and_then(collation_in) {
        let provider = if collation.to_uppercase().starts_with("UTF8_") { "spark" } else { "icu" };
        let mut noted = metadata.get(COLLATIONS).and_then(Value::as_object).cloned().unwrap_or_default();
        noted.insert(place.to_owned(), format!("{provider}.{collation}").into());
        metadata.insert(COLLATIONS.into(), noted.into());
    }
    for (key, suffix) in [("elementType", ".element"), ("keyType", ".key"), ("valueType", ".value"), ("sqlType", "")] {
        if let Some(inner) = logged_type.get(key) {
            add_collations(&format!("{place}{suffix}"), inner, metadata);
        }
    }
}

fn collation_in(type_name: &str) -> Option<&str> {
    // The substring test saves a regex search for each column of a wide table.
    if type_name.contains("collate") { TextType::parse(type_name)?.collation } else { None }
}

fn has_length(logged_type: &Value) -> bool {
    if let Some(name) = logged_type.as_str() {
        return name.contains("char(") && TextType::parse(name).is_some();
    }
    let inner = ["elementType", "keyType", "valueType", "sqlType"].into_iter().filter_map(|key| logged_type.get(key));
    inner.chain(fields(logged_type).map(|field| &field["type"])).any(has_length)
}

fn fields(logged_type: &Value) -> impl Iterator<Item = &Value> {
    logged_type["fields"].as_array().into_iter().flatten()
}

/// The whole type as SQL, such as `array<char(4)>`.
fn declared(logged_type: &Value) -> String {
    if let Some(name) = logged_type.as_str() {
        return TextType::parse(name).map_or(name.into(), |text| text.with_length.unwrap_or("string".into()));
    }
    let inner = |key: &str| logged_type.get(key).map(declared).unwrap_or_default();
    let member = |field: &Value| {
        let name = field["name"].as_str().unwrap_or_default().replace('`', "``");
        format!("`{name}`:{}", declared(&field["type"]))
    };
    match logged_type["type"].as_str() {
        Some("array") => format!("array<{}>", inner("elementType")),
        Some("map") => format!("map<{},{}>", inner("keyType"), inner("valueType")),
        Some("udt") => inner("sqlType"),
        _ => format!("struct<{}>", fields(logged_type).map(member).join(",")),
    }
}
