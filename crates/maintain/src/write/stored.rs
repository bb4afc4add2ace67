//! How a new data file stores the table's columns: their names, ids and Parquet types.

use std::sync::Arc;

use arrow::array::ArrayData;
use arrow::datatypes::{DataType, Field, FieldRef};
use deltaglass_core::model::{Column, ColumnType, Definition, Schema};
use deltaglass_core::{Result, error, types};
use parquet::arrow::{ArrowSchemaConverter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{EdgeInterpolationAlgorithm, LogicalType, Type as Physical};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

/// Iceberg wants ids for the elements of arrays and the keys and values of maps too.
const NESTED_IDS: &str = "delta.columnMapping.nested.ids";
/// The metadata key that carries a geometry or geography type from an Arrow field to its Parquet column.
const SHAPE: &str = "shape";
/// The ids that Iceberg reserves for a row's id and its commit version.
pub const ICEBERG_ROW_FIELD_IDS: [i64; 2] = [2_147_483_540, 2_147_483_539];

/// Returns the schema that rows are copied in: a variant stays in its encoding, and nanoseconds stay a number.
pub fn copying_schema(definition: &Definition) -> Result<Schema> {
    let schema = definition.readable_schema()?;
    Ok(Schema::new(schema.columns.iter().map(copied).collect(), schema.mapping))
}

pub fn copied(column: &Column) -> Column {
    Column { kind: copied_kind(&column.kind), ..column.clone() }
}

fn copied_kind(kind: &ColumnType) -> ColumnType {
    match kind {
        ColumnType::Variant => ColumnType::VariantBytes,
        ColumnType::Nanos(nanos) => ColumnType::Simple(nanos.stored()),
        ColumnType::Struct(fields) => ColumnType::Struct(fields.iter().map(copied).collect()),
        ColumnType::Array(element) => ColumnType::Array(copied_kind(element).into()),
        ColumnType::Map(key, value) => ColumnType::Map(copied_kind(key).into(), copied_kind(value).into()),
        other => other.clone(),
    }
}

/// The columns that a new file holds. Partition columns come last, where the table wants them at all.
pub fn columns(definition: &Definition, schema: &Schema) -> Vec<usize> {
    const FEATURES: [&str; 4] =
        ["materializePartitionColumns", "icebergCompatV1", "icebergCompatV2", "icebergCompatV3"];
    let mut columns = schema.stored();
    if FEATURES.iter().any(|name| definition.protocol.has(name))
        || definition.is_on("delta.writePartitionColumnsToParquet")
    {
        columns.extend(schema.all().into_iter().filter(|&at| schema.columns[at].is_partition));
    }
    columns.retain(|&at| !schema.columns[at].kind.is_void());
    columns
}

pub fn field(column: &Column) -> FieldRef {
    let name = column.physical_name();
    described(Field::new(name, data_type(&column.kind, column, name), true), &column.kind, column.id)
}

fn described(mut field: Field, kind: &ColumnType, id: Option<i64>) -> FieldRef {
    field.metadata_mut().extend(id.map(|id| (PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())));
    if let ColumnType::Named(name, DataType::Binary) = kind {
        field.metadata_mut().insert(SHAPE.into(), name.clone());
    }
    field.into()
}

/// `path` leads from `owner`, the nearest column or struct field, to this kind.
fn data_type(kind: &ColumnType, owner: &Column, path: &str) -> DataType {
    let inner = |name: &str, kind: &ColumnType, is_nullable: bool| {
        let path = format!("{path}.{name}");
        let id = owner.metadata.get(NESTED_IDS).and_then(|ids| ids[&path].as_i64());
        described(Field::new(name, data_type(kind, owner, &path), is_nullable), kind, id)
    };
    match kind {
        // Parquet has no type for a void field, and Spark leaves it out.
        ColumnType::Struct(columns) => {
            DataType::Struct(columns.iter().filter(|column| !column.kind.is_void()).map(field).collect())
        }
        ColumnType::Named(_, DataType::Interval(_)) => DataType::Int32,
        ColumnType::Named(_, DataType::Duration(_)) => DataType::Int64,
        ColumnType::Array(element) => DataType::List(inner("element", element, true)),
        ColumnType::Map(key, value) => {
            let entries = DataType::Struct(vec![inner("key", key, false), inner("value", value, true)].into());
            DataType::Map(Field::new(types::MAP_ENTRIES, entries, false).into(), false)
        }
        simple => simple.arrow(),
    }
}

/// Gives the same values the type of their [`field`].
pub fn values(logical: ArrayData, wanted: &DataType) -> Result<ArrayData> {
    if logical.data_type() == wanted {
        return Ok(logical);
    }
    let children = logical.child_data().iter().filter(|child| *child.data_type() != DataType::Null);
    let children = children.zip(inner_fields(wanted)).map(|(child, field)| values(child.clone(), field.data_type()));
    let children = children.collect::<Result<_>>()?;
    Ok(logical.into_builder().data_type(wanted.clone()).child_data(children).build()?)
}

fn inner_fields(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(inner) | DataType::Map(inner, _) => std::slice::from_ref(inner),
        _ => &[],
    }
}

/// Arrow has no geometry or geography types, so they are set on the Parquet schema here.
pub fn parquet_schema(schema: &arrow::datatypes::Schema) -> Result<SchemaDescriptor> {
    let mut shapes = Vec::new();
    schema.fields().iter().for_each(|field| shape_of_each_leaf(field, &mut shapes));
    let plain = ArrowSchemaConverter::new().convert(schema)?;
    Ok(SchemaDescriptor::new(with_shapes(&plain.root_schema_ptr(), &mut shapes.into_iter())?))
}

fn shape_of_each_leaf<'a>(field: &'a Field, shapes: &mut Vec<Option<&'a String>>) {
    match inner_fields(field.data_type()) {
        [] => shapes.push(field.metadata().get(SHAPE)),
        inner => inner.iter().for_each(|field| shape_of_each_leaf(field, shapes)),
    }
}

fn with_shapes(node: &TypePtr, shapes: &mut dyn Iterator<Item = Option<&String>>) -> Result<TypePtr> {
    let info = node.get_basic_info();
    if node.is_group() {
        let fields = node.get_fields().iter().map(|field| with_shapes(field, shapes)).collect::<Result<_>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }));
    }
    let Some(shape) = shapes.next().flatten() else { return Ok(node.clone()) };
    let leaf = Type::primitive_type_builder(info.name(), Physical::BYTE_ARRAY)
        .with_repetition(info.repetition())
        .with_id(info.has_id().then(|| info.id()))
        .with_logical_type(Some(logical_type(shape)?));
    Ok(Arc::new(leaf.build()?))
}

/// Parses `geometry(OGC:CRS84)`, `geography(OGC:CRS84, spherical)` or `geography(spherical)`.
fn logical_type(shape: &str) -> Result<LogicalType> {
    let mut parts = shape.split(['(', ',', ')']).map(str::trim).filter(|part| !part.is_empty()).peekable();
    let is_geometry = parts.next() == Some("geometry");
    let crs =
        parts.next_if(|part| is_geometry || part.parse::<EdgeInterpolationAlgorithm>().is_err()).map(String::from);
    if is_geometry {
        return Ok(LogicalType::geometry(crs));
    }
    let unknown = |_| error!(Unsupported, "Parquet has no type for {shape}.", hint = "Use Spark for it.");
    let edges = parts.next().map(|name| name.parse::<EdgeInterpolationAlgorithm>());
    Ok(LogicalType::geography(crs, edges.transpose().map_err(unknown)?))
}
