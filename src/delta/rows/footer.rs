//! Loads a Parquet file's footer, with the Arrow types that its columns will be read as.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::file::metadata::PageIndexPolicy;

use crate::delta::Result;
use crate::delta::store::StoredFile;

pub fn load(file: &StoredFile, with_page_index: bool) -> Result<ArrowReaderMetadata> {
    let policy = if with_page_index { PageIndexPolicy::Optional } else { PageIndexPolicy::Skip };
    // The table's schema decides the types, not the Arrow schema that a writer may have embedded.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true).with_offset_index_policy(policy);
    let footer = ArrowReaderMetadata::load(file, options.clone())?;
    let mut leaves = footer.parquet_schema().columns().iter().map(|leaf| leaf.physical_type() == Type::INT96);
    if !leaves.clone().any(|is_int96| is_int96) {
        return Ok(footer);
    }
    let fields: Vec<_> = footer.schema().fields().iter().map(|field| in_microseconds(field, &mut leaves)).collect();
    Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), options.with_schema(Arc::new(Schema::new(fields))))?)
}

/// INT96 is read as nanoseconds by default, which overflow outside the years 1677 to 2262.
fn in_microseconds(field: &FieldRef, is_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| in_microseconds(field, is_int96)).collect())
        }
        DataType::List(element) => DataType::List(in_microseconds(element, is_int96)),
        DataType::Map(entries, sorted) => DataType::Map(in_microseconds(entries, is_int96), *sorted),
        _ if is_int96.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
