//! Which files each version of a copy gains and loses, and which file of the source each of them comes from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, ColumnType, Definition, Schema, row_tracking};
use deltaglass_core::{Progress, Result};
use deltaglass_query::analysis::reader_features::has_widened_types;
use deltaglass_query::diff::align::widens;
use deltaglass_table::{CommitIndex, DataFile, FileId, Snapshot};
use hashbrown::HashMap;
use itertools::Itertools;

use super::erasure::Erasure;
use super::{INTENT, Options};
use crate::rewrite::one_file;

pub struct Layout {
    pub steps: Vec<Step>,
    pub outputs: Vec<Output>,
}

/// One version of the copy.
pub struct Step {
    pub source: Snapshot,
    pub definition: Arc<Definition>,
    /// Whether the version before it is not copied, so that it must list every file.
    pub is_fresh_start: bool,
    /// A file that is rewritten for one version serves all others of its era.
    era: usize,
    pub departures: Vec<FileId>,
    /// Each file that comes, with its output. It has none if all its rows are erased. A file that is already there
    /// comes again when a new era needs it rewritten.
    pub arrivals: Vec<(FileId, Option<usize>)>,
    pub change_files: Vec<ChangeFile>,
}

pub struct ChangeFile {
    pub file: DataFile,
    /// A vacuum may have deleted it, and left the version itself whole.
    pub exists: bool,
    pub output: Option<usize>,
}

/// One data file of the copy.
pub struct Output {
    pub file: DataFile,
    /// The first step that needs it.
    pub step: usize,
    pub is_rewritten: bool,
    pub is_change_data: bool,
    /// Whether some version gives it a deletion vector.
    pub is_masked: bool,
}

/// What a rewritten file depends on besides its source: its era, the vector that is applied, and its row ids.
type Variant = (usize, Option<(String, Option<u64>)>, Option<i64>);

/// The name, the type and the role of each column and field, by its physical path.
type Stored = BTreeMap<Vec<String>, (String, Option<ColumnType>, bool)>;

fn add_stored(columns: &[Column], parents: &[String], stored: &mut Stored) {
    for column in columns {
        let path = [parents, &[column.physical_name().to_owned()]].concat();
        add_stored(column.kind.children(), &path, stored);
        let kind = column.kind.children().is_empty().then(|| column.kind.clone());
        stored.insert(path, (column.name.clone(), kind, column.is_partition));
    }
}

fn stored(schema: &Schema) -> Stored {
    let mut stored = Stored::new();
    add_stored(&schema.columns, &[], &mut stored);
    stored
}

/// Whether a file that was rewritten for the `old` definition reads rightly under the `new` one. It lacks the values of
/// a column that comes back, and `seen` has all columns that the table had before.
fn serves(old: &Definition, new: &Definition, seen: &BTreeSet<Vec<String>>, is_plain: bool) -> Result<bool> {
    let (before, after) = (old.schema()?, new.schema()?);
    let (then, now) = (stored(&before), stored(&after));
    let is_new_or_kept = now.keys().all(|path| then.contains_key(path) || !seen.contains(path));
    if is_plain {
        return Ok(is_new_or_kept
            && before.mapping == after.mapping
            && then.iter().all(|(path, own)| now.get(path) == Some(own)));
    }
    let reads_as = |(path, (_, kind, _)): (&Vec<String>, &(String, Option<ColumnType>, bool))| {
        let later = now.get(path).and_then(|(_, kind, _)| kind.as_ref());
        kind.as_ref().zip(later).is_none_or(|(kind, later)| kind == later || widens(kind, later))
    };
    Ok(is_new_or_kept
        && then.iter().all(reads_as)
        && row_tracking::materialized(old) == row_tracking::materialized(new))
}

/// Whether an old reader would misread a file that this version may have, even without a deletion vector.
fn needs_new_reader(definition: &Definition) -> Result<bool> {
    let schema = definition.schema()?;
    let may_be_shredded =
        definition.protocol.has("variantShredding") && schema.has(&|kind| *kind == ColumnType::Variant);
    Ok(schema.mapping != ColumnMapping::None || has_widened_types(&schema) || may_be_shredded)
}

impl Layout {
    /// `definitions` has the copy's for each of the versions.
    pub fn new(
        versions: Vec<Snapshot>,
        definitions: Vec<Arc<Definition>>,
        options: &Options,
        progress: &Progress,
    ) -> Result<Self> {
        let mut steps: Vec<Step> = Vec::new();
        let Some(table) = versions.first().map(|first| first.table.clone()) else {
            return Ok(Self { steps, outputs: Vec::new() });
        };
        let index = &table.index;
        let deaths =
            index.lives.numbered().filter(|_| options.history).filter_map(|(id, life)| Some((life.died()?, id)));
        let mut deaths: HashMap<CommitIndex, Vec<FileId>> = deaths.into_group_map().into_iter().collect();
        let mut seen = BTreeSet::new();
        let mut unseen = CommitIndex::FIRST;
        for (source, definition) in versions.into_iter().zip(definitions) {
            progress.check()?;
            let at = source.commit_index;
            let previous = steps.last().filter(|last| last.source.version() + 1 == source.version());
            let mut era = steps.last().map_or(0, |last| last.era + usize::from(previous.is_none()));
            if let Some(old) =
                previous.map(|last| &last.source.definition).filter(|old| !Arc::ptr_eq(old, &source.definition))
            {
                let earlier = unseen.until(at).filter_map(|at| table.commit(at).definition.as_ref().ok());
                for schema in earlier.dedup_by(|a, b| Arc::ptr_eq(a, b)).filter_map(|earlier| earlier.schema().ok()) {
                    seen.extend(stored(&schema).into_keys());
                }
                unseen = at;
                era += usize::from(!serves(old, &source.definition, &seen, options.plain)?);
            }
            let arrivals = match previous.filter(|last| last.era == era) {
                Some(last) => index.live_only_in(at, last.source.commit_index).map(|id| (id, None)).collect(),
                None => source.file_ids().map(|id| (id, None)).collect(),
            };
            // A plain table has no change data feed, and a fresh start has no version to have changed.
            let has_feed = options.history && !options.plain && (previous.is_some() || source.version() == 0);
            let change_files = index.change_files_of(at).filter(|_| has_feed);
            steps.push(Step {
                change_files: change_files
                    .map(|file| ChangeFile { file: file.clone(), exists: true, output: None })
                    .collect(),
                departures: deaths.remove(&at).filter(|_| previous.is_some()).unwrap_or_default(),
                is_fresh_start: previous.is_none(),
                source,
                definition,
                era,
                arrivals,
            });
        }
        let paths = steps.iter().flat_map(|step| &step.change_files).map(|own| &*own.file.path).collect_vec();
        let found = table.store.stat_all(&paths, progress)?;
        for (own, found) in steps.iter_mut().flat_map(|step| &mut step.change_files).zip(found) {
            own.exists = found?.is_some();
        }
        Ok(Self { steps, outputs: Vec::new() })
    }

    /// Decides which files are copied as they are, which are rewritten, and which are left out.
    pub fn assign_outputs(&mut self, options: &Options, erasure: Option<&Erasure>) -> Result<()> {
        let mut known: HashMap<(Arc<str>, Option<Variant>), usize> = HashMap::new();
        for (at, step) in self.steps.iter_mut().enumerate() {
            let rewrites_all = options.plain && needs_new_reader(&step.source.definition)?;
            let first_output = self.outputs.len();
            let mut output_of = |file: &DataFile, is_change_data: bool| {
                let erased = erasure.and_then(|erasure| erasure.files.get(&file.path));
                if erased.is_some_and(|erased| erased.rows.len() == erased.all_rows) {
                    return None;
                }
                let is_relabelled = is_change_data && erasure.is_some_and(|erasure| erasure.unpaired.contains(&at));
                let vector = file.vector.as_ref().filter(|_| options.plain);
                let is_rewritten = rewrites_all || vector.is_some() || erased.is_some() || is_relabelled;
                let vector = vector.map(|vector| (vector.path_or_inline_dv.clone(), vector.offset));
                let ids = file.fresh_ids.as_ref().filter(|_| !options.plain).map(|ids| ids.base_row_id);
                let key = (file.path.clone(), is_rewritten.then_some((step.era, vector, ids)));
                let output = *known.entry(key).or_insert_with(|| {
                    self.outputs.push(Output {
                        file: file.clone(),
                        step: at,
                        is_rewritten,
                        is_change_data,
                        is_masked: false,
                    });
                    self.outputs.len() - 1
                });
                self.outputs[output].is_masked |= file.vector.is_some() && !options.plain;
                Some(output)
            };
            for (id, output) in &mut step.arrivals {
                *output = output_of(step.source.file(*id), false);
            }
            for own in step.change_files.iter_mut().filter(|own| own.exists) {
                own.output = output_of(&own.file, true);
            }
            if self.outputs[first_output..].iter().any(|output| output.is_rewritten) {
                one_file::check(&step.definition, INTENT.verb)?;
            }
        }
        Ok(())
    }

    pub fn has_later_era(&self, step: &Step) -> bool {
        self.steps.last().is_some_and(|last| last.era > step.era)
    }

    pub fn bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.file.size).fold(0, u64::saturating_add)
    }
}
