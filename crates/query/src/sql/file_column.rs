//! A column that says which file each row is from, as Spark's `_metadata` does.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, StructArray, TimestampMicrosecondArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Fields};
use deltaglass_core::types::utc_timestamp;
use deltaglass_core::{Result, error, secrets};
use deltaglass_table::Address;
use deltaglass_table::store::file_name;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use crate::rows::FileReader;

/// No table's column has this name, since no engine writes one with a NUL.
pub const FILE_COLUMN: &str = "\0file";

fn fields() -> Fields {
    Fields::from(vec![
        Field::new("file_path", DataType::Utf8, true),
        Field::new("file_name", DataType::Utf8, true),
        Field::new("file_size", DataType::Int64, true),
        Field::new("file_modification_time", utc_timestamp(), true),
        Field::new("row_index", DataType::Int64, true),
    ])
}

pub fn field() -> Field {
    Field::new(FILE_COLUMN, DataType::Struct(fields()), true)
}

pub fn values(reader: &FileReader, positions: &ArrayRef) -> Result<ArrayRef> {
    let uri = file_path(&reader.location())?;
    let positions = cast(positions, &DataType::Int64)?;
    let rows = positions.len();
    let modified = reader.stored.stat.modified.saturating_mul(1000);
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::new_repeated(&uri, rows)),
        Arc::new(StringArray::new_repeated(file_name(&uri), rows)),
        Arc::new(Int64Array::from_value(reader.stored.stat.size.cast_signed(), rows)),
        Arc::new(TimestampMicrosecondArray::from_value(modified, rows).with_data_type(utc_timestamp())),
        positions,
    ];
    Ok(Arc::new(StructArray::try_new(fields(), columns, None)?))
}

/// Returns what `_metadata.file_path` is for a file.
pub fn file_path(file: &Address) -> Result<String> {
    Ok(secrets::redact_url(&uri_of(file)?))
}

/// Formats the URI as Spark does.
fn uri_of(file: &Address) -> Result<String> {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'?');
    match file {
        Address::Local(path) => {
            let url = Url::from_file_path(path).map_err(|()| error!(Unsupported, "{file} has no URI."))?;
            Ok(format!("file:{}", url.path()))
        }
        Address::Remote(url) => Ok(url.with_key(utf8_percent_encode(&url.key, ESCAPED).to_string()).to_string()),
        Address::Catalog(_) => Err(error!(Unsupported, "{file} has no URI.")),
    }
}
