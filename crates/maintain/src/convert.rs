//! Gives a folder of Parquet files a log, in place. It changes no data file.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, bail, error};
use deltaglass_sql::sql_text::{self, quoted_name};
use deltaglass_table::log::raw;
use deltaglass_table::plain::{self, listing};
use deltaglass_table::store::Purpose;
use deltaglass_table::{Snapshot, Store, Table};
use itertools::Itertools;
use serde_json::json;

use crate::write::actions::{Action, Add};
use crate::write::creation::{self, Creation};
use crate::write::{CommitInfo, conflict};
use crate::{Intent, Outcome, Permit, Plan, Subject, Summary, spark_location};

pub const INTENT: Intent = Intent { verb: "convert", effects: &[] };

pub struct Convert {
    /// The files, as the table that they will be.
    pub table: Snapshot,
    store: Store,
}

/// Fails if these Parquet files could not be a table that other engines read.
pub fn check_portable(table: &Table) -> Result<()> {
    match table.store.purpose() {
        Some(Purpose::Parquet { obstacle: Some(obstacle), .. }) => Err(obstacle.clone()),
        _ => Ok(()),
    }
}

impl Convert {
    pub fn plan(store: &Store, progress: &Progress) -> Result<Self> {
        let (address, store) = (store.address(), store.without_overlay());
        let root = store.root();
        if address.as_catalog_name().is_none()
            && (address != *root || root.as_path().is_some_and(|path| path.is_file()))
        {
            bail!(
                Invalid,
                "{address} is one file, and a table is a folder.",
                hint = "Convert its folder, or clone the file to a new one."
            );
        }
        if creation::is_taken(&store, progress)? {
            bail!(Invalid, "{address} is already a Delta table.", hint = "If its log is broken, repair it.");
        }
        creation::check_outside_tables(&store, progress)?;
        let table = plain::of_folder(&store, progress)?;
        let table = table.ok_or_else(|| error!(Missing, "there is no Parquet file in {root}."))?;
        check_portable(&table).map_err(|error| error.context(format_args!("cannot convert {root}")))?;
        Ok(Self { table: table.latest()?, store })
    }

    /// Returns each partition column with its type, as in `day date`.
    fn partitioning(&self) -> Vec<String> {
        let (definition, schema) = (&self.table.definition, self.table.definition.schema().ok());
        let described = |name: &String| {
            let schema: &Arc<_> = schema.as_ref()?;
            Some(format!("{} {}", sql_text::name(name), schema.columns[schema.find(name).ok()?].kind))
        };
        definition.metadata.partition_columns.iter().filter_map(described).collect()
    }

    fn check_files_are_the_same(&self, progress: &Progress) -> Result<()> {
        let found = listing::find(&self.store, progress)?.files;
        let now = found.iter().map(|file| (&*file.path, file.stat.size));
        let planned_at = self.table.commit().file.modified;
        let is_newer = |file: &listing::ParquetFile| file.stat.modified > planned_at;
        if !now.eq(self.table.files().map(|file| (&*file.path, file.size))) || found.iter().any(is_newer) {
            return Err(conflict("the folder's files have changed"));
        }
        Ok(())
    }
}

impl Plan for Convert {
    fn subject(&self) -> Subject<'_> {
        Subject::New(&self.store)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        let (totals, definition) = (self.table.totals(), &self.table.definition);
        let partitioning = self.partitioning();
        let clause = if partitioning.is_empty() {
            String::new()
        } else {
            format!(" PARTITIONED BY ({})", partitioning.join(", "))
        };
        let mut notes = vec!["No data file is changed. Deleting the folder _delta_log undoes it.".to_owned()];
        let features = definition.protocol.reader_feature_names();
        notes.extend(
            (!features.is_empty()).then(|| format!("Its columns need readers that know {}.", words::list(features))),
        );
        notes.push(
            "From then on, write to it only as a Delta table. A vacuum deletes files that no commit names.".into(),
        );
        let columns = definition.schema().map_or(0, |schema| schema.columns.len());
        Summary {
            headline: format!(
                "{} with {} will become a Delta table.",
                count(totals.files, "Parquet file"),
                count(totals.rows().unwrap_or(0), "row")
            ),
            figures: vec![
                ("Size", words::bytes(totals.bytes())),
                ("Columns", words::number(columns as u64)),
                ("Partitioned by", words::list(partitioning)),
            ],
            notes,
            warnings: self.table.table.store.warnings.all(),
            spark_sql: format!("CONVERT TO DELTA parquet.{}{clause};", quoted_name(&spark_location(&self.store))),
        }
    }

    fn has_work(&self) -> bool {
        true
    }

    fn for_spark(&self) -> Result<crate::SparkJob> {
        bail!(Unsupported, "a convert reads only footers, so it needs no cluster.", hint = "Do it here.")
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        let (table, definition) = (&self.table.table, &self.table.definition);
        self.check_files_are_the_same(progress)?;
        let mut creation = Creation::among_files(&self.store, definition, progress)?;
        let files = self.table.file_ids().collect_vec();
        progress.begin("Writing the log", files.len() as u64);
        raw::each_add(&table.store, &table.index, &files, progress, |_, fields| {
            creation.actions.push(Action::Add(Add { fields, data_change: true }));
        })?;
        let parameters = json!({
            "numFiles": files.len(),
            "partitionedBy": definition.metadata.partition_columns,
            "collectStats": true,
            "sourceFormat": "parquet",
        });
        let info =
            CommitInfo { operation: "CONVERT", parameters, metrics: json!({ "numConvertedFiles": files.len() }) };
        let version = creation.commit(definition, &info, progress)?;
        let message = format!("{} is a Delta table now.", self.store.root());
        Ok(Outcome { version: Some(version), message, ..Outcome::default() })
    }
}
