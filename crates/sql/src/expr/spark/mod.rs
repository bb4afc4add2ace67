//! Turns Spark SQL into a DataFusion plan in which every name and type is resolved as in Spark 4.
//!
//! DataFusion's own planner has other rules, and no way to refuse what it would answer differently.

mod functions;
mod kernel;
mod kernels;
mod plan;
mod recursion;
mod session;
mod syntax;
mod term;
mod values;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use datafusion::catalog::{MemTable, TableProvider};
use deltaglass_core::Result;
use deltaglass_core::model::{At, Schema};

pub use functions::json_files::json_rows;
pub use functions::structs::field_read_by;
pub use plan::{METADATA_PREFIX, condition, edits, logged_condition, logged_value, statement};
pub use recursion::Recursion;
pub use syntax::{Listing, ListingTopic, edit, edit_tree, string, table_name, take_zone};
pub use values::Type;
pub use values::display::float_text;

/// Resolves the tables that a query names.
pub trait Catalog {
    fn rows(&mut self, table: &[String], at: Option<At>) -> Result<CatalogTable>;

    /// The change data feed, with both ends included.
    fn changes(&mut self, table: &[String], from: At, to: At) -> Result<CatalogTable>;

    fn listing(&mut self, listing: &Listing) -> Result<CatalogTable>;

    /// The catalog and the schema in which a table's bare name is looked up.
    fn namespace(&mut self) -> [String; 2];

    /// Gives the rows of all the recursion's levels.
    fn recursion(&mut self, recursion: Recursion) -> Result<CatalogTable>;
}

pub struct CatalogTable {
    pub provider: Arc<dyn TableProvider>,
    /// A Delta table's schema, which says more about the provider's columns than Arrow's types do.
    pub schema: Option<Arc<Schema>>,
    /// The provider's name for Spark's `_metadata`.
    pub file_column: Option<&'static str>,
}

impl CatalogTable {
    pub fn of_batch(batch: RecordBatch) -> Result<Self> {
        let provider = Arc::new(MemTable::try_new(batch.schema(), vec![vec![batch]])?);
        Ok(Self { provider, schema: None, file_column: None })
    }
}

pub fn function_names() -> impl Iterator<Item = &'static str> {
    functions::library().names().chain(plan::SESSION_FUNCTIONS)
}

/// Formats each value as Spark casts it to a string.
pub fn texts(column: &dyn Array) -> Result<Vec<Option<String>>> {
    let kind = Type::of_arrow(column.data_type());
    let text = |value: &values::Value| (!value.is_null()).then(|| values::display::text(value, &kind));
    Ok(values::columns::values_of(column)?.iter().map(text).collect())
}
