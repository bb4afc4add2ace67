//! Typed values from the strings that the log gives for a file's partition.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};

use super::conform::{as_text, strict_cast};
use crate::delta::log::Partition;
use crate::delta::schema::{Column, Kind};
use crate::delta::{Error, Result};

/// The column's value in each partition. An empty string is null.
pub fn values<'a>(column: &Column, partitions: impl Iterator<Item = &'a Partition>) -> Result<ArrayRef> {
    let logged = |partition: &'a Partition| partition.get(column.physical.as_ref()?).filter(|text| !text.is_empty());
    let texts: ArrayRef = Arc::new(partitions.map(logged).collect::<StringArray>());
    let typed = match &column.kind {
        Kind::AsText(inner) => strict_cast(&texts, &inner.arrow()).and_then(|typed| as_text(&typed)),
        kind if texts.null_count() == texts.len() => Ok(arrow::array::new_null_array(&kind.arrow(), texts.len())),
        kind => strict_cast(&texts, &kind.arrow()),
    };
    typed.map_err(|cause| {
        Error::new(format!(
            "the log gives a value of the partition column `{}` that is not a {}: {cause}",
            column.name, column.kind
        ))
    })
}
