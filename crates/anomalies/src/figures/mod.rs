//! The figures that describe one commit's rows. They come from the log, or from one read of those rows.

mod column;
pub mod logged;
pub mod reading;
mod sample;
mod sketch;

use std::sync::Arc;

use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, FieldPath, Schema};
use deltaglass_query::rows::file::check_type;
use deltaglass_sql::sql_text;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use column::{MAX_CATEGORIES, categories};
pub use sketch::Sketch;

/// A wider table is judged by its first columns and fields.
pub const MAX_FIELDS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Whole,
    Fraction,
    Time,
    Text,
    Boolean,
    /// Only its nulls are judged.
    Other,
}

/// A column, or a field of a struct.
pub struct Field {
    /// The physical name, which stays through a rename.
    pub id: String,
    pub name: String,
    pub sql: String,
    pub family: Family,
    pub path: FieldPath,
    /// The position of its column among those that are read.
    pub place: usize,
}

/// The fields that are judged in the versions of one schema.
pub struct Layout {
    pub schema: Arc<Schema>,
    /// The positions of the columns that hold the fields.
    pub columns: Vec<usize>,
    pub fields: Vec<Field>,
    pub is_cut: bool,
}

/// Each is a share of the values unless its name says otherwise. A time counts in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Figure {
    /// This is a share of the rows.
    Nulls,
    Min,
    Max,
    Mean,
    MeanLength,
    /// This is the number of distinct values in the sample.
    Distinct,
    Commonest,
    Duplicates,
    Zeros,
    Negatives,
    Fractions,
    NotFinite,
    Empty,
    Padded,
    LowerCase,
    UpperCase,
    NotAscii,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ColumnFigures {
    figures: Vec<(Figure, f64)>,
    /// The number of values that the shares rest on.
    pub values: f64,
    pub commonest: Option<String>,
    /// Each value with its share, if there are few.
    pub categories: Option<Vec<(String, f64)>>,
    /// Only a column whose values are nearly all distinct keeps its sketch.
    pub sketch: Option<Sketch>,
}

/// The figures of some rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    pub rows: f64,
    /// There is one for each field of the layout.
    pub columns: Vec<ColumnFigures>,
    /// The duplicates and the sketch of whole rows.
    pub whole_rows: ColumnFigures,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub added: Batch,
    /// The rows that an update or a merge replaced or deleted.
    pub removed: Option<Batch>,
}

impl Family {
    fn of(kind: &ColumnType) -> Self {
        match kind {
            ColumnType::Simple(whole) if whole.is_integer() => Self::Whole,
            ColumnType::Simple(number) if number.is_numeric() => Self::Fraction,
            ColumnType::Simple(DataType::Date32 | DataType::Timestamp(..)) => Self::Time,
            ColumnType::Simple(DataType::Utf8) => Self::Text,
            ColumnType::Simple(DataType::Boolean) => Self::Boolean,
            _ => Self::Other,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Whole | Self::Fraction)
    }
}

impl Field {
    /// Returns a condition for the rows with one of these categories.
    pub fn is_among(&self, values: &[&str]) -> String {
        let literal =
            |value: &&str| if self.family == Family::Text { sql_text::text(value) } else { value.to_string() };
        match values {
            [only] => format!("{} = {}", self.sql, literal(only)),
            _ => format!("{} IN ({})", self.sql, values.iter().map(literal).join(", ")),
        }
    }
}

impl Layout {
    pub fn of(schema: Arc<Schema>) -> Self {
        let mut paths = FieldPath::leaves(&schema);
        let all = paths.len();
        paths.retain(|path| check_type(&path.path[0]).is_ok());
        paths.truncate(MAX_FIELDS);
        let columns = paths.iter().map(|path| path.column).dedup().collect_vec();
        let field = |path: FieldPath| Field {
            id: path.path.iter().map(Column::physical_name).join("."),
            name: path.name(),
            sql: path.path.iter().map(|column| sql_text::name(&column.name)).join("."),
            family: Family::of(&path.leaf().kind),
            place: columns.partition_point(|&column| column < path.column),
            path,
        };
        let fields = paths.into_iter().map(field).collect_vec();
        Self { is_cut: fields.len() < all, schema, columns, fields }
    }
}

impl ColumnFigures {
    pub fn get(&self, figure: Figure) -> Option<f64> {
        self.figures.iter().find(|(own, _)| *own == figure).map(|(_, value)| *value)
    }

    /// A figure that is not finite, such as the mean of no values, stays unknown.
    fn set(&mut self, figure: Figure, value: f64) {
        if value.is_finite() {
            self.figures.push((figure, value));
        }
    }

    pub fn bounds(&self) -> Option<[f64; 2]> {
        Some([self.get(Figure::Min)?, self.get(Figure::Max)?])
    }
}
