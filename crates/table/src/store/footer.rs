//! Loads a Parquet file's footer, with the Arrow types that its columns will be read as.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Fields, Schema, TimeUnit};
use deltaglass_core::Result;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::metadata::PageIndexPolicy;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::StoredFile;

/// This is UTC, written so that a column read from INT96 can be told from others.
pub const INT96_ZONE: &str = "+00:00";

/// A shredded part of a variant. Only its stored type says whether it is text or bytes, so it keeps that.
const SHREDDED: &str = "typed_value";

/// How much to load of what a file says about its pages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageIndex {
    None,
    Offsets,
    OffsetsAndStatistics,
}

pub fn load(file: &StoredFile, page_index: PageIndex) -> Result<ArrowReaderMetadata> {
    file.decode(|| {
        let policy = |is_wanted| if is_wanted { PageIndexPolicy::Optional } else { PageIndexPolicy::Skip };
        // The table's schema decides the types, not the Arrow schema that a writer may have embedded.
        let options = ArrowReaderOptions::new()
            .with_skip_arrow_metadata(true)
            .with_offset_index_policy(policy(page_index != PageIndex::None))
            .with_column_index_policy(policy(page_index == PageIndex::OffsetsAndStatistics));
        let footer = ArrowReaderMetadata::load(file, options.clone())?;
        let mut is_int96 = footer.parquet_schema().columns().iter().map(|leaf| leaf.physical_type() == Physical::INT96);
        if !is_int96.clone().any(|is_int96| is_int96) {
            return Ok(footer);
        }
        // INT96 is read as nanoseconds by default, which overflow outside the years 1677 to 2262.
        let fields = with_leaves(footer.schema().fields(), &mut |leaf| match is_int96.next() {
            Some(true) => DataType::Timestamp(TimeUnit::Microsecond, Some(INT96_ZONE.into())),
            _ => leaf.clone(),
        });
        Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), options.with_schema(Arc::new(Schema::new(fields))))?)
    })
}

/// Tells the decoder to give the wanted fields, with text as unchecked bytes and all bytes as views.
///
/// A view of a dictionary's value costs nothing, however long the value and however often it repeats.
pub fn as_byte_views(footer: &ArrowReaderMetadata, wanted: ProjectionMask) -> Result<FieldLevels> {
    let stored = SchemaDescriptor::new(without_text(&footer.parquet_schema().root_schema_ptr())?);
    let mut leaves = footer.parquet_schema().columns().iter();
    let fields = with_leaves(footer.schema().fields(), &mut |leaf| match leaf {
        _ if leaves.next().is_some_and(|stored| stored.name() == SHREDDED) => leaf.clone(),
        DataType::Utf8 | DataType::Binary => DataType::BinaryView,
        other => other.clone(),
    });
    Ok(parquet_to_arrow_field_levels(&stored, wanted, Some(&fields))?)
}

/// The decoder fails a whole page for one byte that is not UTF-8, in a column that is marked as text.
fn without_text(node: &TypePtr) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let id = info.has_id().then(|| info.id());
    if node.is_primitive() {
        if info.name() == SHREDDED || !matches!(info.converted_type(), ConvertedType::UTF8 | ConvertedType::JSON) {
            return Ok(node.clone());
        }
        let bytes = Type::primitive_type_builder(info.name(), Physical::BYTE_ARRAY);
        return Ok(Arc::new(bytes.with_repetition(info.repetition()).with_id(id).build()?));
    }
    let fields = node.get_fields().iter().map(without_text).collect::<Result<_>>()?;
    Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }))
}

/// Replaces the type of each leaf, in the file's order.
fn with_leaves(fields: &Fields, replace: &mut dyn FnMut(&DataType) -> DataType) -> Fields {
    fields.iter().map(|field| with_leaves_of(field, replace)).collect()
}

fn with_leaves_of(field: &FieldRef, replace: &mut dyn FnMut(&DataType) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(with_leaves(fields, replace)),
        DataType::List(element) => DataType::List(with_leaves_of(element, replace)),
        DataType::Map(entries, sorted) => DataType::Map(with_leaves_of(entries, replace), *sorted),
        leaf => replace(leaf),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
