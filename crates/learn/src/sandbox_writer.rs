//! Writes tables through the `deltalake` crate, which is the other engine in lessons and tests. It never touches a
//! user's table.

use std::path::Path;

use arrow::array::{RecordBatch, StringArray};
use arrow::datatypes::FieldRef;
use datafusion::prelude::SessionContext;
use deltaglass_core::model::Schema;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::{Error, ErrorKind, Result, block_on, error, plain, words};
use deltaglass_query::rows::strict_cast;
use deltaglass_sql::sql_text::quoted_name;
use deltalake::kernel::transaction::{CommitBuilder, CommitProperties};
use deltalake::kernel::{Action, StructField, Transaction};
use deltalake::operations::write::SchemaMode;
use deltalake::protocol::{DeltaOperation, OutputMode, SaveMode};
use deltalake::writer::{DeltaWriter, RecordBatchWriter};
use deltalake::{DeltaTable, DeltaTableError, checkpoints};
use serde_json::{Value, json};

/// A writer that stays at the version it last saw, as another process would.
pub struct SandboxWriter {
    table: DeltaTable,
    user: Option<&'static str>,
}

/// Only the sandbox writes through deltalake, so its errors are refusals of what the learner asked for.
fn refusal(cause: DeltaTableError) -> Error {
    Error::new(ErrorKind::Invalid, plain(&cause.to_string()))
}

fn run<T>(operation: impl IntoFuture<Output = Result<T, DeltaTableError>>) -> Result<T> {
    block_on(operation.into_future()).map_err(refusal)
}

fn url(root: &Path) -> Result<url::Url> {
    let absolute = dunce::canonicalize(root).map_err(|cause| Error::io("open", root, &cause))?;
    url::Url::from_directory_path(absolute).map_err(|()| Error::internal(format!("{} has no URL.", root.display())))
}

fn field(name: &str, kind: &str) -> Value {
    json!({ "name": name, "type": kind, "nullable": true, "metadata": {} })
}

fn fields(columns: &str) -> Vec<Value> {
    columns.split(", ").filter_map(|column| column.split_once(' ')).map(|(name, kind)| field(name, kind)).collect()
}

/// Parses CSV rows, for columns given as `id long, name string`. An empty value is null.
pub fn rows(columns: &str, text: &str) -> Result<RecordBatch> {
    let schema = json!({ "type": "struct", "fields": fields(columns) }).to_string();
    let schema = Schema::parse(&schema, &[], ColumnMapping::None)?.arrow;
    let names = words::list(schema.fields().iter().map(|field| field.name()));
    let unfit =
        |cause: String| error!(Invalid, "{cause}.", hint = "Give one row per line, with {names} between commas.");
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(text.trim().as_bytes());
    let records: Vec<csv::StringRecord> =
        reader.records().collect::<Result<_, _>>().map_err(|cause| unfit(cause.to_string()))?;
    if let Some(row) = records.iter().position(|record| record.len() != schema.fields().len()) {
        return Err(unfit(format!("row {} has {}", row + 1, words::count(records[row].len(), "value"))));
    }
    let column = |(at, field): (usize, &FieldRef)| {
        let texts: StringArray =
            records.iter().map(|record| Some(&record[at]).filter(|text| !text.is_empty())).collect();
        strict_cast(&texts, field.data_type()).map_err(|cause| unfit(format!("in {}: {cause}", field.name())))
    };
    let columns = schema.fields().iter().enumerate().map(column).collect::<Result<_>>()?;
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}

impl SandboxWriter {
    /// Makes version 0, with no rows.
    pub fn create(root: &Path, columns: &str, partitions: &[&str], properties: &[(&str, &str)]) -> Result<Self> {
        std::fs::create_dir_all(root).map_err(|cause| Error::io("create", root, &cause))?;
        let mut writer = Self { table: run(DeltaTable::try_from_url(url(root)?))?, user: None };
        let columns: Vec<StructField> = serde_json::from_value(fields(columns).into())?;
        let builder = writer.table.create().with_columns(columns).with_partition_columns(partitions.to_vec());
        let builder = builder.with_configuration(properties.iter().map(|&(key, value)| (key, Some(value))));
        writer.table = run(builder.with_commit_properties(writer.properties()))?;
        Ok(writer)
    }

    pub fn open(root: &Path) -> Result<Self> {
        Ok(Self { table: run(deltalake::open_table(url(root)?))?, user: None })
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

    fn write(&mut self, rows: RecordBatch, mode: SaveMode, schema: Option<SchemaMode>) -> Result<()> {
        let mut builder =
            self.table.clone().write([rows]).with_save_mode(mode).with_commit_properties(self.properties());
        if let Some(mode) = schema {
            builder = builder.with_schema_mode(mode);
        }
        self.table = run(builder)?;
        Ok(())
    }

    pub fn append(&mut self, rows: RecordBatch) -> Result<()> {
        self.write(rows, SaveMode::Append, None)
    }

    pub fn append_with_new_columns(&mut self, rows: RecordBatch) -> Result<()> {
        self.write(rows, SaveMode::Append, Some(SchemaMode::Merge))
    }

    pub fn overwrite(&mut self, rows: RecordBatch) -> Result<()> {
        self.write(rows, SaveMode::Overwrite, None)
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

    /// Writes data files that no commit names yet.
    pub fn stage(&self, batches: Vec<RecordBatch>) -> Result<Vec<Action>> {
        let mut writer = RecordBatchWriter::for_table(&self.table).map_err(refusal)?;
        for batch in batches {
            run(writer.write(batch))?;
        }
        Ok(run(writer.flush())?.into_iter().map(Action::Add).collect())
    }

    /// Commits staged files together with the stream's position, as Spark's streaming sink does.
    pub fn commit_batch(&mut self, staged: Vec<Action>, stream: &str, batch: i64) -> Result<()> {
        let operation = DeltaOperation::StreamingUpdate {
            output_mode: OutputMode::Append,
            query_id: stream.into(),
            epoch_id: batch,
        };
        let builder =
            CommitBuilder::from(self.properties().with_application_transaction(Transaction::new(stream, batch)));
        let snapshot = self.table.snapshot().map_err(refusal)?;
        run(builder.with_actions(staged).build(Some(snapshot), self.table.log_store(), operation))?;
        run(self.table.update_state())
    }
}
