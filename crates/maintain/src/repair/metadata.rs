//! Takes back metadata that the files contradict, and partition values that do not fit their column.

use std::sync::Arc;

use deltaglass_core::model::definition::{MAPPING_MODE, Metadata};
use deltaglass_core::model::{Definition, Partition};
use deltaglass_core::words::{self, count};
use deltaglass_core::{ErrorKind, Result};
use deltaglass_query::analysis::doctor::definition::stray_partition_values;
use deltaglass_query::analysis::doctor::health::{Health, Inspector};
use deltaglass_query::rows::partition;
use deltaglass_table::{FileId, Snapshot};
use itertools::Itertools;
use serde_json::{Value, json};

use super::mender::Mender;
use super::problem::{Doubt, rows_in, rows_text};
use super::{INTENT, Problem, folder};
use crate::definition::fields;
use crate::write::actions::Action;

/// This many of the newest earlier schemas are tried.
const MAX_TRIED: usize = 8;

/// The latest version with the columns and the partitioning of an earlier one.
struct Candidate {
    snapshot: Snapshot,
    version: u64,
}

/// Columns that were added since stay, and so do the properties.
fn with_earlier_columns(current: &Definition, earlier: &Definition) -> Result<Definition> {
    let mut columns = fields::of(earlier)?;
    for field in fields::of(current).unwrap_or_default() {
        let is_same = |own: &Value| {
            fields::physical_name(own) == fields::physical_name(&field) || fields::name(own) == fields::name(&field)
        };
        if !columns.iter().any(is_same) {
            columns.push(field);
        }
    }
    let mut properties = current.metadata.properties.clone();
    properties.remove(MAPPING_MODE);
    properties.extend(earlier.property(MAPPING_MODE).map(|mode| (MAPPING_MODE.into(), mode.into())));
    let mut metadata: Value = serde_json::from_str(current.metadata.raw.get())?;
    metadata["schemaString"] = json!({ "type": "struct", "fields": columns }).to_string().into();
    metadata["partitionColumns"] = json!(earlier.metadata.partition_columns);
    metadata["configuration"] = json!(properties);
    let metadata = Arc::new(Metadata::parse(&serde_json::value::to_raw_value(&metadata)?)?);
    let merged = Definition::new(metadata, current.protocol.clone());
    // The later columns may be the very thing that cannot be read.
    Ok(if merged.schema().is_ok() {
        merged
    } else {
        Definition::new(earlier.metadata.clone(), current.protocol.clone())
    })
}

fn candidates(latest: &Snapshot) -> Result<Vec<Candidate>> {
    let shape = |definition: &Definition| {
        let metadata = &definition.metadata;
        (
            metadata.schema_text.clone(),
            metadata.partition_columns.clone(),
            definition.property(MAPPING_MODE).map(String::from),
        )
    };
    let commits = latest.table.index.commits.iter().rev();
    let definitions = commits.filter_map(|commit| Some((commit.version, commit.definition.as_ref().ok()?)));
    let distinct =
        definitions.dedup_by(|a, b| Arc::ptr_eq(a.1, b.1)).unique_by(|(_, definition)| shape(definition)).skip(1);
    let candidate = |(version, earlier): (u64, &Arc<Definition>)| {
        let definition = with_earlier_columns(&latest.definition, earlier)?.into();
        Ok(Candidate { snapshot: Snapshot { definition, ..latest.clone() }, version })
    };
    distinct.filter(|(_, definition)| definition.schema().is_ok()).take(MAX_TRIED).map(candidate).collect()
}

/// Returns the live files whose partition values are lacking, or do not fit their columns.
fn misfits(snapshot: &Snapshot, counts_lacking: bool) -> Result<Vec<FileId>> {
    let schema = snapshot.definition.schema()?;
    let fits = |values: &Partition| {
        schema.columns.iter().filter(|column| column.is_partition).all(|column| {
            let is_there = values.0.iter().any(|(name, _)| name.eq_ignore_ascii_case(column.physical_name()));
            (is_there || !counts_lacking) && partition::values(column, [values].into_iter()).is_ok()
        })
    };
    let unfit = snapshot.files().map(|file| &*file.partition).unique().filter(|values| !fits(values)).collect_vec();
    Ok(snapshot.file_ids().filter(|&id| unfit.contains(&&*snapshot.file(id).partition)).collect())
}

pub fn is_undecodable(health: &Result<Health>) -> bool {
    health.as_ref().map_or_else(|error| error.kind == ErrorKind::Corrupt, |health| health.damage.is_some())
}

impl Mender<'_> {
    pub fn mend_metadata(&mut self) -> Result<()> {
        let latest = self.latest()?;
        let fault = match latest.definition.readable_schema() {
            Err(error) if error.kind == ErrorKind::Corrupt => {
                Some(("unreadable-rows", words::sentence(&error.message)))
            }
            Err(error) => return Err(INTENT.refusal(error)),
            Ok(_) => match (stray_partition_values(&latest), misfits(&latest, false)?.len()) {
                ((0, _), 0) => None,
                ((0, _), files) => Some((
                    "unreadable-rows",
                    format!("The partition values of {} do not fit their columns.", count(files, "file")),
                )),
                ((files, names), _) => Some((
                    "stray-partition-values",
                    format!(
                        "The table is no longer partitioned by {}, whose values only the log has for {}.",
                        words::list(names),
                        count(files, "file")
                    ),
                )),
            },
        };
        if let Some((code, description)) = fault {
            let fits = |candidate: &Candidate| {
                stray_partition_values(&candidate.snapshot).0 == 0
                    && misfits(&candidate.snapshot, true).is_ok_and(|files| files.is_empty())
            };
            match candidates(&latest)?.into_iter().find(fits) {
                Some(candidate) => self.adopt(&candidate, code, description, Some(0))?,
                None if code == "stray-partition-values" => {
                    self.remedies.unmended.push(format!("{description} No earlier partitioning fits all its files."));
                }
                None => self.latest()?.definition.schema().map(drop).map_err(|error| INTENT.refusal(error))?,
            }
        }
        let definition = self.latest()?.definition;
        for error in [definition.file_retention().err(), definition.log_retention().err()].into_iter().flatten() {
            let cause = words::sentence(&error.message);
            self.remedies.unmended.push(format!("{cause} Only you know what was meant, so set the retention."));
        }
        self.mend_partition_values()
    }

    fn adopt(
        &mut self,
        candidate: &Candidate,
        code: &'static str,
        description: String,
        rows_regained: Option<u64>,
    ) -> Result<()> {
        let remedy = format!(
            "Commit the columns and the partitioning of version {} again, and keep every file.",
            candidate.version
        );
        self.report(Problem { rows_regained, ..Problem::new(code, description, remedy) });
        self.commit(&[Action::Metadata(serde_json::from_str(candidate.snapshot.definition.metadata.raw.get())?)])
    }

    /// Takes the earlier schema under which the most rows can be read, if that is more than now. Says if it did.
    pub fn fit_schema_to_files(&mut self, failing: &[FileId]) -> Result<bool> {
        let latest = self.latest()?;
        let rows = |ids: &[FileId]| ids.iter().map(|&id| latest.file(id).live_rows().unwrap_or(1)).sum::<u64>();
        let mut best: Option<(u64, Candidate)> = None;
        for candidate in candidates(&latest)?
            .into_iter()
            .filter(|own| misfits(&own.snapshot, true).is_ok_and(|files| files.is_empty()))
        {
            let still_failing = |ids: &[FileId]| -> Result<Vec<FileId>> {
                let healths = Inspector::new(&candidate.snapshot, self.reads_rows, self.progress)?.inspect(ids)?;
                Ok(ids.iter().zip(healths).filter(|(_, health)| is_undecodable(health)).map(|(id, _)| *id).collect())
            };
            // The files that fail now are few, so they are tried first.
            if still_failing(failing)?.len() < failing.len() {
                let gain = rows(failing).saturating_sub(rows(&still_failing(&latest.file_ids().collect_vec())?));
                best = if gain > best.as_ref().map_or(0, |(most, _)| *most) { Some((gain, candidate)) } else { best };
            }
        }
        let Some((gain, candidate)) = best else { return Ok(false) };
        let description =
            format!("The schema contradicts {}, which an earlier one reads.", count(failing.len(), "file"));
        self.adopt(&candidate, "unreadable-rows", description, Some(gain)).map(|()| true)
    }

    fn mend_partition_values(&mut self) -> Result<()> {
        let latest = self.latest()?;
        let (mut found, mut unknown, mut actions) = (Vec::new(), Vec::new(), Vec::new());
        for id in misfits(&latest, false)? {
            match folder::partition_values(&latest, &latest.file(id).path)? {
                Some(values) => {
                    actions.extend(self.restate(id, false, |add| add["partitionValues"] = values)?);
                    found.push(id);
                }
                None => unknown.push(id),
            }
        }
        let described = |files: &[FileId]| {
            let description =
                format!("The partition values of {} do not fit their columns.", count(files.len(), "file"));
            (description, rows_in(files.iter().map(|&id| latest.file(id))))
        };
        if !found.is_empty() {
            let (description, rows_regained) = described(&found);
            let problem = Problem::new("unreadable-rows", description, "Take the values from their folders' names.");
            self.report(Problem { rows_regained, details: self.describe(&found)?, ..problem });
        }
        if !unknown.is_empty() {
            let (description, rows) = described(&unknown);
            let if_kept = format!("Keep their {}, with null for the values that do not fit.", rows_text(rows));
            let doubt = Doubt { if_kept, if_dropped: format!("Remove their {}.", rows_text(rows)) };
            let problem = Problem {
                details: self.describe(&unknown)?,
                ..Problem::in_doubt("unreadable-rows", description, doubt, self.keeps)
            };
            self.report(if self.keeps {
                Problem { rows_regained: rows, ..problem }
            } else {
                Problem { rows_lost: rows, ..problem }
            });
            actions.extend(if self.keeps {
                self.with_null_values(&latest, &unknown)?
            } else {
                self.swap(&unknown, &[], true)?
            });
        }
        self.commit(&actions)
    }

    fn with_null_values(&self, latest: &Snapshot, ids: &[FileId]) -> Result<Vec<Action>> {
        let schema = latest.definition.schema()?;
        let mut actions = Vec::new();
        for &id in ids {
            let logged = &*latest.file(id).partition;
            let value = |column: &deltaglass_core::model::Column| {
                let fits = partition::values(column, [logged].into_iter()).is_ok();
                (column.physical_name().to_owned(), logged.get(column.physical_name()).filter(|_| fits))
            };
            let values = Value::from_iter(schema.columns.iter().filter(|column| column.is_partition).map(value));
            actions.extend(self.restate(id, true, |add| add["partitionValues"] = values)?);
        }
        Ok(actions)
    }
}
