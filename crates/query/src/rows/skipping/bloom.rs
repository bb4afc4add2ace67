//! Rules out row groups by their Bloom filters.

use std::cell::RefCell;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use deltaglass_sql::expr::semantics::functions::as_written;
use hashbrown::HashMap;
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;

use super::leaf::Leaf;

/// Reads a filter only once the bounds have failed to rule out its row group.
pub struct Blooms<'a> {
    leaves: &'a [Leaf<'a>],
    groups: &'a [usize],
    /// The key is a row group and a leaf.
    loaded: RefCell<HashMap<(usize, usize), Option<Sbbf>>>,
}

impl<'a> Blooms<'a> {
    pub fn new(leaves: &'a [Leaf<'a>], groups: &'a [usize]) -> Self {
        Self { leaves, groups, loaded: RefCell::default() }
    }

    /// Clears the entry of each row group in which `tested` never equals `value`.
    pub fn rule_out(&self, tested: &Expr, value: &ScalarValue, possible: &mut [bool]) {
        let Some(leaf) = self.leaf_of(tested) else { return };
        let Some(bytes) = as_stored(value, leaf) else { return };
        let mut loaded = self.loaded.borrow_mut();
        for (&group, is_possible) in self.groups.iter().zip(possible).filter(|(_, is_possible)| **is_possible) {
            let chunk = leaf.reader.footer.metadata().row_group(group).column(leaf.position);
            let load = || Sbbf::read_from_column_chunk(chunk, &leaf.reader.stored).unwrap_or_default();
            if let Some(filter) = loaded.entry((group, leaf.position)).or_insert_with(load) {
                *is_possible = filter.check(&bytes);
            }
        }
    }

    fn leaf_of(&self, tested: &Expr) -> Option<&Leaf<'a>> {
        match as_written(tested) {
            Expr::Column(column) => self.leaves.iter().find(|leaf| leaf.column.name == column.name),
            Expr::Cast(cast) if cast.field.data_type().is_signed_integer() => self.leaf_of(&cast.expr),
            _ => None,
        }
    }
}

/// Returns the bytes that a writer hashes for the value, or `None` if several stored values equal it, as with floats.
fn as_stored(value: &ScalarValue, leaf: &Leaf<'_>) -> Option<Vec<u8>> {
    let stored = leaf.stored.data_type();
    let is_rebased = leaf.reader.calendar.is_legacy;
    let number: i64 = match (value, stored) {
        (ScalarValue::Utf8(Some(text)), DataType::Utf8) if !text.contains(char::REPLACEMENT_CHARACTER) => {
            return Some(text.as_bytes().to_vec());
        }
        (ScalarValue::Binary(Some(bytes)), DataType::Binary) => return Some(bytes.clone()),
        (ScalarValue::Date32(Some(days)), DataType::Date32) if !is_rebased => (*days).into(),
        (ScalarValue::TimestampMicrosecond(Some(micros), _), DataType::Timestamp(TimeUnit::Microsecond, _))
            if !is_rebased =>
        {
            *micros
        }
        _ if value.data_type().is_signed_integer() && stored.is_signed_integer() => {
            value.cast_to(&DataType::Int64).ok()?.try_into().ok()?
        }
        _ => return None,
    };
    match leaf.physical_type() {
        Physical::INT32 => Some(i32::try_from(number).ok()?.to_le_bytes().to_vec()),
        Physical::INT64 => Some(number.to_le_bytes().to_vec()),
        _ => None,
    }
}
