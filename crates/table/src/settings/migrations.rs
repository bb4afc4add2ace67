//! Brings the settings and the tabs of format 1 to format 2.
//!
//! Format 1 had SQL in two dialects. Text in DataFusion's is kept as it is and marked, since `7 / 2` or `"name"` would
//! mean something else if it ran as Spark SQL.

use serde_json::{Value, json};

use super::FORMAT;

/// The fields of a tab that hold SQL.
const SQL_FIELDS: [&str; 5] = ["query", "rows_filter", "changes_filter", "measure", "measure_filter"];

pub fn is_format_1(file: &Value) -> bool {
    file.is_object() && file["format"].as_u64().is_none_or(|format| format < 2)
}

pub fn upgraded_settings(mut settings: Value) -> Value {
    let is_old = is_format_1(&settings);
    let Some(fields) = settings.as_object_mut().filter(|_| is_old) else { return settings };
    fields.insert("format".into(), FORMAT.into());
    fields.shift_remove("dialect");
    for (old_name, new_name) in [("queries", "datafusion_queries"), ("spark_queries", "queries")] {
        if let Some(queries) = fields.shift_remove(old_name) {
            fields.insert(new_name.into(), queries);
        }
    }
    let saved = fields.get_mut("saved_queries").and_then(Value::as_array_mut);
    for query in saved.into_iter().flatten().filter_map(Value::as_object_mut) {
        if query.shift_remove("dialect").is_some_and(|dialect| dialect == "datafusion") {
            query.insert("is_datafusion".into(), true.into());
        }
    }
    settings
}

/// The tabs were in the dialect that the settings of format 1 name. Without those settings, either is possible.
pub fn upgraded_tabs(mut tabs: Value, settings: Option<&Value>) -> Value {
    if !is_format_1(&tabs) {
        return tabs;
    }
    tabs["format"] = FORMAT.into();
    if settings.is_some_and(|settings| is_format_1(settings) && settings["dialect"] != "datafusion") {
        return tabs;
    }
    let tables = tabs.get_mut("tables").and_then(Value::as_array_mut);
    for tab in tables.into_iter().flatten().filter(|tab| tab.is_object()) {
        let has_text = |field: &&str| tab[field].as_str().is_some_and(|text| !text.trim().is_empty());
        let marked: Vec<&str> = SQL_FIELDS.into_iter().filter(has_text).collect();
        tab["in_datafusion"] = json!(marked);
    }
    tabs
}
