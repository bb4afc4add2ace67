//! Queries to start from, written for the open table.

use arrow::datatypes::DataType;
use deltaglass_core::model::ColumnType;
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_sql::sql_text;

use crate::session::Cursor;

pub struct Example {
    pub title: String,
    pub text: String,
}

pub fn examples(cursor: &Cursor) -> Vec<Example> {
    let mut examples = Vec::new();
    let mut add = |title: &str, text: String| examples.push(Example { title: title.into(), text });
    let Ok(definition) = &cursor.table.commit(cursor.commit_index).definition else { return examples };
    let Ok(schema) = definition.schema() else { return examples };
    let partition = schema.columns.iter().find(|column| column.is_partition);
    let text = schema.columns.iter().find(|column| column.kind == ColumnType::Simple(DataType::Utf8));
    if let Some(column) = partition.or(text) {
        let name = sql_text::name(&column.name);
        let query = format!("SELECT {name}, count(*)\nFROM t\nGROUP BY 1\nORDER BY 2 DESC");
        add(&format!("Rows by {}", column.name), query);
    }
    if let Some(parent) = cursor.table.index.parent(cursor.commit_index) {
        let before = cursor.table.version(parent);
        add("The version before", format!("SELECT * FROM t VERSION AS OF {before} LIMIT 100"));
    }
    add("The commits", "DESCRIBE HISTORY t".into());
    add("The columns", "DESCRIBE t".into());
    if partition.is_some() {
        add("The partitions", "SHOW PARTITIONS t".into());
    }
    if definition.is_on(CHANGE_FEED) {
        let version = cursor.version();
        add("This version's feed", format!("SELECT * FROM table_changes('t', {version}, {version})"));
    }
    examples
}
