//! Merges the columns of Parquet files into the definition of a Delta table.

use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use deltaglass_core::model::definition::{MAPPING_MODE, MAX_COLUMN_ID};
use deltaglass_core::model::field_keys::{COLUMN_ID, PHYSICAL_NAME};
use deltaglass_core::model::{Protocol, same_name};
use deltaglass_core::types::type_name;
use deltaglass_core::{Error, Result, bail, error};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::partitions::Partitioning;

/// Spark allows these in a name only under column mapping.
const NEEDS_MAPPING: [char; 10] = [' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '='];

const WAY_OUT: &str =
    "Make the table with CREATE TABLE … AS SELECT … FROM parquet.`FOLDER`, and cast or leave out that column.";

#[derive(Default)]
pub struct Columns {
    fields: Vec<Merged>,
    /// The columns of the last file, which the next one mostly shares.
    last: Option<Fields>,
    /// Whether every file must have the same columns, since nothing else says that they belong together.
    is_strict: bool,
    obstacle: Option<Error>,
}

struct Merged {
    name: String,
    kind: Kind,
    /// The first file that has the field.
    file: String,
}

enum Kind {
    Leaf(String),
    Struct(Vec<Merged>),
    /// An array has one inner field, and a map two.
    Collection(Vec<Merged>),
}

/// Returns Delta's name for the type that holds every value of a stored one.
fn leaf_name(stored: &DataType) -> String {
    match stored {
        DataType::UInt8 => "short".into(),
        DataType::UInt16 => "integer".into(),
        DataType::UInt32 => "long".into(),
        DataType::UInt64 => "decimal(20,0)".into(),
        DataType::FixedSizeBinary(_) => "binary".into(),
        DataType::Timestamp(TimeUnit::Nanosecond, Some(_)) => "timestamp_nanos".into(),
        DataType::Timestamp(TimeUnit::Nanosecond, None) => "timestamp_nanos_ntz".into(),
        other => type_name(other),
    }
}

/// Whether Spark reads a column of this Parquet type.
fn is_portable(stored: &DataType) -> bool {
    use DataType::*;
    let is_nanos = matches!(stored, Timestamp(TimeUnit::Nanosecond, _));
    !is_nanos && !matches!(stored, Null | Float16 | Time32(_) | Time64(_) | Interval(_) | Decimal256(..))
}

impl Kind {
    fn empty_of(stored: &DataType) -> Self {
        match stored {
            DataType::Struct(_) => Self::Struct(Vec::new()),
            DataType::List(_) | DataType::Map(..) => Self::Collection(Vec::new()),
            leaf => Self::Leaf(leaf_name(leaf)),
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Leaf(name) => name,
            Self::Struct(_) => "struct",
            Self::Collection(inner) if inner.len() == 2 => "map",
            Self::Collection(_) => "array",
        }
    }
}

impl Columns {
    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, ..Self::default() }
    }

    pub fn include(&mut self, file: &str, fields: &Fields) -> Result<()> {
        let Some(last) = self.last.replace(fields.clone()) else {
            return merge(&mut self.fields, fields, file, "", &mut self.obstacle);
        };
        let names = |fields: &Fields| fields.iter().map(|field| field.name().clone()).sorted().collect_vec();
        if last == *fields {
            return Ok(());
        }
        if self.is_strict && names(&last) != names(fields) {
            bail!(
                Invalid,
                "{file} has different columns from the files before it, and its folders do not make it a partition.",
                hint = "Give a folder that holds one set of data."
            );
        }
        merge(&mut self.fields, fields, file, "", &mut self.obstacle)
    }

    /// Under column mapping, Delta stores each column as `col-` and a UUID.
    pub fn have_mapped_names(&self) -> bool {
        self.fields.iter().any(|field| field.name.starts_with("col-") && field.name.len() == 40)
    }

    /// Returns the `protocol` and `metaData` actions, and the reason if other engines could not read such a table.
    pub fn definition(mut self, partitioning: &Partitioning, now: i64) -> ([Value; 2], Option<Error>) {
        // As in Spark, a folder's value wins over a column of the same name in the file.
        for (name, kind) in &partitioning.columns {
            match self.fields.iter_mut().find(|field| same_name(&field.name, name)) {
                Some(field) => field.name.clone_from(name),
                None => {
                    self.fields.push(Merged { name: name.clone(), kind: Kind::Leaf((*kind).into()), file: "".into() })
                }
            }
        }
        let has = |test: &dyn Fn(&Merged) -> bool| any(&self.fields, test);
        let is_mapped = has(&|field| field.name.contains(NEEDS_MAPPING));
        let features = [
            (is_mapped, "columnMapping"),
            (has(&|field| field.kind.name() == "timestamp_ntz"), "timestampNtz"),
            (has(&|field| field.kind.name().starts_with("timestamp_nanos")), "timestampNanos"),
        ];
        let features = features.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name)).collect_vec();
        let mut last_id = is_mapped.then_some(0);
        let schema = struct_json(&self.fields, &mut last_id);
        let mut properties = Map::new();
        if let Some(id) = last_id {
            properties.insert(MAPPING_MODE.into(), "name".into());
            properties.insert(MAX_COLUMN_ID.into(), id.to_string().into());
        }
        let metadata = json!({
            "id": uuid::Uuid::new_v4().to_string(),
            "format": { "provider": "parquet", "options": {} },
            "schemaString": schema.to_string(),
            "partitionColumns": partitioning.columns.iter().map(|(name, _)| name).collect_vec(),
            "configuration": properties,
            "createdTime": now,
        });
        let protocol = Protocol::legacy(1, 2).with_features(&features);
        ([json!({ "protocol": protocol }), json!({ "metaData": metadata })], self.obstacle)
    }
}

fn any(fields: &[Merged], test: &dyn Fn(&Merged) -> bool) -> bool {
    fields.iter().any(|field| match &field.kind {
        Kind::Leaf(_) => test(field),
        Kind::Struct(inner) | Kind::Collection(inner) => test(field) || any(inner, test),
    })
}

/// Returns the fields inside a type. Those of an array or a map get fixed names, since writers differ in theirs.
fn inner_fields(stored: &DataType) -> Fields {
    let named = |name: &str, field: &Field| Field::new(name, field.data_type().clone(), true);
    match stored {
        DataType::Struct(fields) => fields.clone(),
        DataType::List(element) => vec![named("element", element)].into(),
        DataType::Map(entries, _) => {
            let pair = inner_fields(entries.data_type());
            ["key", "value"].iter().zip(&pair).map(|(name, field)| named(name, field)).collect()
        }
        _ => Fields::empty(),
    }
}

fn merge(
    known: &mut Vec<Merged>,
    fields: &Fields,
    file: &str,
    prefix: &str,
    obstacle: &mut Option<Error>,
) -> Result<()> {
    if let Some(twice) = fields.iter().map(|field| field.name().to_lowercase()).duplicates().next() {
        bail!(Invalid, "{file} has two columns named `{prefix}{twice}`, and Delta ignores the case of names.");
    }
    for (nth, field) in fields.iter().enumerate() {
        let (name, stored) = (format!("{prefix}{}", field.name()), field.data_type());
        let is_same = |own: &Merged| same_name(&own.name, field.name());
        let at = known.get(nth).filter(|own| is_same(own)).map(|_| nth).or_else(|| known.iter().position(is_same));
        let new = || Merged { name: field.name().clone(), kind: Kind::empty_of(stored), file: file.into() };
        let own = match at {
            Some(at) => &mut known[at],
            None => known.push_mut(new()),
        };
        if !is_portable(stored) {
            let cause =
                error!(Unsupported, "{file} stores `{name}` as {}, which Spark cannot read.", leaf_name(stored));
            obstacle.get_or_insert(cause.with_hint(WAY_OUT));
        }
        // pandas gives a column of only nulls no type.
        if own.kind.name() == "void" {
            *own = new();
        }
        let inner = inner_fields(stored);
        match (&mut own.kind, Kind::empty_of(stored)) {
            _ if *stored == DataType::Null => {}
            (Kind::Leaf(first), Kind::Leaf(second)) if *first == second => {}
            (Kind::Struct(known), Kind::Struct(_)) => merge(known, &inner, file, &format!("{name}."), obstacle)?,
            (Kind::Collection(known), Kind::Collection(_)) if known.is_empty() || known.len() == inner.len() => {
                merge(known, &inner, file, &format!("{name}."), obstacle)?;
            }
            _ => bail!(
                Invalid,
                "the files disagree on the type of `{name}`: {file} has {}, and {} has {}.",
                leaf_name(stored),
                own.file,
                own.kind.name(),
                hint = "Write one of them again with the other's type, or move it out of the folder."
            ),
        }
    }
    Ok(())
}

/// With a `last_id`, each field gets the next id, and keeps its name as the physical one.
fn struct_json(fields: &[Merged], last_id: &mut Option<u64>) -> Value {
    let mut described = Vec::new();
    for Merged { name, kind, .. } in fields {
        let mut metadata = json!({});
        if let Some(id) = last_id {
            *id += 1;
            metadata = json!({ COLUMN_ID: id, PHYSICAL_NAME: name });
        }
        described
            .push(json!({ "name": name, "type": type_json(kind, last_id), "nullable": true, "metadata": metadata }));
    }
    json!({ "type": "struct", "fields": described })
}

fn type_json(kind: &Kind, last_id: &mut Option<u64>) -> Value {
    match kind {
        Kind::Leaf(name) => name.as_str().into(),
        Kind::Struct(fields) => struct_json(fields, last_id),
        Kind::Collection(inner) => match &inner.iter().map(|field| type_json(&field.kind, last_id)).collect_vec()[..] {
            [key, value] => json!({ "type": "map", "keyType": key, "valueType": value, "valueContainsNull": true }),
            others => json!({ "type": "array", "elementType": others.first(), "containsNull": true }),
        },
    }
}
