//! The measures that a click sets up, and what each of them counts.

use deltaglass_core::model::Column;
use deltaglass_query::diff::key::looks_like_label;

use super::COUNT_ROWS;

/// A longer name would be cut in the history list.
const MAX_UNIT_LENGTH: usize = 12;

/// A measure of one column.
pub struct ColumnMeasure {
    pub label: &'static str,
    /// The unit is `None` if it is the column's own.
    unit: Option<&'static str>,
    pub suits: fn(&Column) -> bool,
    pub measure: fn(&str) -> String,
}

pub const PRESETS: [ColumnMeasure; 4] = [
    ColumnMeasure {
        label: "Nulls in… ▾",
        unit: Some("nulls"),
        suits: |_| true,
        measure: |name| format!("count(*) - count({name})"),
    },
    ColumnMeasure {
        label: "Duplicates of… ▾",
        unit: Some("duplicates"),
        suits: is_flat,
        measure: |name| format!("count({name}) - count(DISTINCT {name})"),
    },
    ColumnMeasure {
        label: "Sum of… ▾",
        unit: None,
        suits: |column| column.kind.arrow().is_numeric() && !looks_like_label(&column.name),
        measure: |name| format!("sum({name})"),
    },
    ColumnMeasure {
        label: "Distinct… ▾",
        unit: Some("distinct"),
        suits: is_flat,
        measure: |name| format!("count(DISTINCT {name})"),
    },
];

pub fn is_flat(column: &Column) -> bool {
    !column.kind.arrow().is_nested()
}

/// Returns the word that follows a change in a measure, such as `nulls`. Most typed measures have none.
pub fn unit(measure: &str) -> &str {
    if measure == COUNT_ROWS {
        return "rows";
    }
    let name = measure.trim_end_matches(')').rsplit(['(', ' ']).next().unwrap_or_default();
    let preset = PRESETS.iter().find(|preset| (preset.measure)(name) == measure);
    preset.map(|preset| preset.unit.unwrap_or(name)).filter(|unit| unit.len() <= MAX_UNIT_LENGTH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_a_word_and_never_a_piece_of_sql() {
        let measures = ["count(*)", "count(*) - count(total)", "sum(amount)", "avg(a + b)", "sum(a) / sum(b)"];
        assert_eq!(measures.map(unit), ["rows", "nulls", "amount", "", ""]);
    }
}
