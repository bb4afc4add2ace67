//! A column that says which file each row is from, as Spark's `_metadata` does.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, StructArray, TimestampMicrosecondArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use deltaglass_core::model::definition::Definition;
use deltaglass_core::model::{Column, row_tracking};
use deltaglass_core::types::utc_timestamp;
use deltaglass_core::{Error, Result, error, secrets};
use deltaglass_sql::expr::spark::METADATA_PREFIX;
use deltaglass_table::Address;
use deltaglass_table::store::file_name;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use crate::rows::FileReader;

/// No table's column has this name, since no engine writes one with a NUL.
pub const FILE_COLUMN: &str = "\0file";

/// The fields that describe a file's row ids exist only where the table tracks rows.
pub fn field(tracks_rows: bool) -> Field {
    let mut fields = vec![
        Field::new("file_path", DataType::Utf8, true),
        Field::new("file_name", DataType::Utf8, true),
        Field::new("file_size", DataType::Int64, true),
        Field::new("file_block_start", DataType::Int64, true),
        Field::new("file_block_length", DataType::Int64, true),
        Field::new("file_modification_time", utc_timestamp(), true),
        Field::new("row_index", DataType::Int64, true),
    ];
    if tracks_rows {
        fields
            .extend(["base_row_id", "default_row_commit_version"].map(|name| Field::new(name, DataType::Int64, true)));
    }
    Field::new_struct(FILE_COLUMN, fields, true)
}

/// The columns of each row's id and commit version, under the names by which they join `_metadata`.
pub fn row_tracking_columns(definition: &Definition) -> Option<[Column; 2]> {
    let [id, version] = row_tracking::materialized(definition).filter(|_| row_tracking::is_enabled(definition))?;
    let named = |column: Column, name: &str| Column { name: format!("{METADATA_PREFIX}{name}"), ..column };
    Some([named(id, "row_id"), named(version, "row_commit_version")])
}

/// A file is always read as one block.
pub fn values(reader: &FileReader, positions: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let DataType::Struct(fields) = field.data_type() else { return Err(Error::internal("_metadata is not a struct.")) };
    let uri = file_path(&reader.location())?;
    let rows = positions.len();
    let repeated = |number: Option<i64>| Arc::new(Int64Array::from_iter(std::iter::repeat_n(number, rows)));
    let size = repeated(Some(reader.stored.stat.size.cast_signed()));
    let modified = reader.stored.stat.modified.saturating_mul(1000);
    let mut columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::new_repeated(&uri, rows)),
        Arc::new(StringArray::new_repeated(file_name(&uri), rows)),
        size.clone(),
        Arc::new(Int64Array::from_value(0, rows)),
        size,
        Arc::new(TimestampMicrosecondArray::from_value(modified, rows).with_data_type(utc_timestamp())),
        cast(positions, &DataType::Int64)?,
    ];
    if fields.len() > columns.len() {
        let ids = reader.file.fresh_ids.as_deref();
        columns.push(repeated(ids.map(|ids| ids.base_row_id)));
        columns.push(repeated(ids.and_then(|ids| ids.commit_version)));
    }
    Ok(Arc::new(StructArray::try_new(fields.clone(), columns, None)?))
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
