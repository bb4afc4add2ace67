//! Writes test tables through the `deltalake` crate, an engine that we did not build.

use std::path::Path;

use arrow::array::{RecordBatch, StringArray};
use arrow::datatypes::FieldRef;
use datafusion::prelude::SessionContext;
use deltaglass_core::model::Schema;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::{Error, Result, block_on};
use deltaglass_query::rows::strict_cast;
use deltaglass_sql::sql_text::quoted_name;
use deltalake::kernel::StructField;
use deltalake::kernel::transaction::CommitProperties;
use deltalake::protocol::SaveMode;
use deltalake::{DeltaTable, DeltaTableError, checkpoints};
use serde_json::json;
use url::Url;

use super::{field, fields};

/// A writer that stays at the version it last saw, as another process would.
pub struct PeerWriter {
    table: DeltaTable,
    user: Option<&'static str>,
}

fn refusal(cause: DeltaTableError) -> Error {
    Error::internal(cause.to_string())
}

fn run<T>(operation: impl IntoFuture<Output = Result<T, DeltaTableError>>) -> Result<T> {
    block_on(operation.into_future()).map_err(refusal)
}

fn url(root: &Path) -> Url {
    Url::from_directory_path(root).unwrap()
}

/// Parses CSV rows, for columns given as `id long, name string`. An empty value is null.
pub fn rows(columns: &str, text: &str) -> Result<RecordBatch> {
    let schema = json!({ "type": "struct", "fields": fields(columns) }).to_string();
    let schema = Schema::parse(&schema, &[], ColumnMapping::None)?.arrow;
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).trim(csv::Trim::All).from_reader(text.trim().as_bytes());
    let records: Vec<csv::StringRecord> = reader.records().map(|record| record.unwrap()).collect();
    assert!(records.iter().all(|record| record.len() == schema.fields().len()), "{text} does not fit {columns}");
    let column = |(at, field): (usize, &FieldRef)| {
        let texts: StringArray =
            records.iter().map(|record| Some(&record[at]).filter(|text| !text.is_empty())).collect();
        strict_cast(&texts, field.data_type()).unwrap()
    };
    let columns = schema.fields().iter().enumerate().map(column).collect();
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}

impl PeerWriter {
    /// Makes version 0, with no rows.
    pub fn create(root: &Path, columns: &str, partitions: &[&str], properties: &[(&str, &str)]) -> Result<Self> {
        std::fs::create_dir_all(root).map_err(|cause| Error::io("create", root, &cause))?;
        let mut writer = Self { table: run(DeltaTable::try_from_url(url(root)))?, user: None };
        let columns: Vec<StructField> = serde_json::from_value(fields(columns).into())?;
        let builder = writer.table.create().with_columns(columns).with_partition_columns(partitions.to_vec());
        let builder = builder.with_configuration(properties.iter().map(|&(key, value)| (key, Some(value))));
        writer.table = run(builder.with_commit_properties(writer.properties()))?;
        Ok(writer)
    }

    pub fn open(root: &Path) -> Result<Self> {
        Ok(Self { table: run(deltalake::open_table(url(root)))?, user: None })
    }

    pub fn by(self, user: &'static str) -> Self {
        Self { user: Some(user), ..self }
    }

    fn properties(&self) -> CommitProperties {
        let user = self.user.map(|user| ("userName".to_owned(), user.into()));
        CommitProperties::default()
            .with_cleanup_expired_logs(Some(false))
            .with_create_checkpoint(false)
            .with_metadata(user)
    }

    fn write(&mut self, rows: RecordBatch, mode: SaveMode) -> Result<()> {
        self.table =
            run(self.table.clone().write([rows]).with_save_mode(mode).with_commit_properties(self.properties()))?;
        Ok(())
    }

    pub fn append(&mut self, rows: RecordBatch) -> Result<()> {
        self.write(rows, SaveMode::Append)
    }

    pub fn overwrite(&mut self, rows: RecordBatch) -> Result<()> {
        self.write(rows, SaveMode::Overwrite)
    }

    /// The `deltalake` crate parses the value and the condition.
    pub fn update(&mut self, column: &str, value: &str, condition: &str) -> Result<()> {
        let builder = self.table.clone().update().with_predicate(condition).with_update(quoted_name(column), value);
        self.table = run(builder.with_commit_properties(self.properties()))?.0;
        Ok(())
    }

    pub fn delete(&mut self, condition: &str) -> Result<()> {
        let builder = self.table.clone().delete().with_predicate(condition);
        self.table = run(builder.with_commit_properties(self.properties()))?.0;
        Ok(())
    }

    pub fn upsert(&mut self, rows: RecordBatch, key: &str) -> Result<()> {
        let names: Vec<String> = rows.schema().fields().iter().map(|field| quoted_name(field.name())).collect();
        let (source, key) = (SessionContext::new().read_batch(rows)?, quoted_name(key));
        let builder = self
            .table
            .clone()
            .merge(source, format!("t.{key} = s.{key}"))
            .with_source_alias("s")
            .with_target_alias("t")
            .with_commit_properties(self.properties())
            .when_matched_update(|update| {
                names.iter().fold(update, |update, name| update.update(name.clone(), format!("s.{name}")))
            })
            .map_err(refusal)?
            .when_not_matched_insert(|insert| {
                names.iter().fold(insert, |insert, name| insert.set(name.clone(), format!("s.{name}")))
            })
            .map_err(refusal)?;
        self.table = run(builder)?.0;
        Ok(())
    }

    pub fn add_column(&mut self, name: &str, kind: &str) -> Result<()> {
        let builder = self.table.clone().add_columns().with_fields([serde_json::from_value(field(name, kind))?]);
        self.table = run(builder.with_commit_properties(self.properties()))?;
        Ok(())
    }

    pub fn checkpoint(&self) -> Result<()> {
        run(checkpoints::create_checkpoint(&self.table, None))
    }
}
