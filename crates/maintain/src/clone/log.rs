//! Writes the log of a copy into a temporary folder, where it is checked before anyone can read it.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use deltaglass_core::model::definition::IN_COMMIT_TIMESTAMPS;
use deltaglass_core::{Error, Progress, Result, Version};
use deltaglass_table::log::actions::LOST_VERSIONS;
use deltaglass_table::log::names::{LOG, commit_path};
use deltaglass_table::log::raw::{self, RawAdd};
use deltaglass_table::{CommitIndex, Config, DataFile, FileId, Store, Table};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::{Value, json};

use super::Cloning;
use super::destination::NEW_LOG;
use super::files::Placed;
use super::layout::Step;
use crate::checkpoint::Checkpoint;
use crate::rewrite::vectors::VectorWriter;
use crate::write::actions::{Action, Add, Remove, positions_and_domains};
use crate::write::publishing::CommitId;
use crate::write::{CommitInfo, NewFiles};
use crate::{Permit, Plan};

/// A copy of more commits ends with a checkpoint.
const FEW_COMMITS: usize = 10;

/// What an erasing copy keeps of a `commitInfo`. Any other field may quote a row, or name a person.
const NEUTRAL_FIELDS: [&str; 6] =
    ["timestamp", "inCommitTimestamp", "readVersion", "isolationLevel", "isBlindAppend", "engineInfo"];

/// The fields of an `add` that belong to features which a plain table lacks.
const FEATURE_FIELDS: [&str; 4] = ["baseRowId", "defaultRowCommitVersion", "clusteringProvider", "tags"];

pub struct StagedLog {
    pub store: Store,
    folder: tempfile::TempDir,
}

/// An output and its deletion vector in the copy, by which readers tell files apart.
type Identity = (usize, String);

struct LogWriter<'a> {
    plan: &'a Cloning,
    placed: &'a [Option<Placed>],
    vectors: VectorWriter<'a>,
    /// The fields that each vector of the source gives an output, so that all versions name the same new vector.
    masks: HashMap<(usize, String, Option<u64>), RawAdd>,
    /// The files that a later version may remove, without their statistics.
    live: HashMap<FileId, (Identity, RawAdd)>,
    progress: &'a Progress,
}

pub fn stage(plan: &Cloning, placed: &[Option<Placed>], files: &NewFiles, progress: &Progress) -> Result<StagedLog> {
    let staged = StagedLog::new(&files.store)?;
    let (steps, source) = (&plan.layout.steps, &plan.target.table);
    let quiet = &progress.silent();
    let vectors = VectorWriter::new(files, quiet);
    let mut writer = LogWriter { plan, placed, vectors, masks: HashMap::new(), live: HashMap::new(), progress: quiet };
    progress.begin("Preparing the log", steps.len() as u64);
    source.store.expect_log(steps.iter().flat_map(|step| step.source.commit().files_of_adds()), progress);
    for (at, step) in steps.iter().enumerate() {
        let version = if plan.options.history { step.source.version() } else { 0 };
        let time = if plan.options.history { step.source.commit().time } else { files.store.now() };
        let path = commit_path(version);
        let unwritable = |cause| Error::io_at("write", staged.store.locate(&path), &cause);
        let previous = at.checked_sub(1).map(|at| &steps[at]);
        // Spark travels in time by the commit files' own times.
        staged.store.write_unsynced(&path, Some(time), |file| {
            let mut out = BufWriter::new(file);
            let mut emit = |action: Action| writeln!(out, "{}", action.line(time)).map_err(unwritable);
            writer.commit(step, previous, time, &mut emit)?;
            out.flush().map_err(unwritable)
        })?;
        if step.is_fresh_start && version > 0 {
            staged.start_at(version, quiet)?;
        }
        progress.advance(1)?;
    }
    writer.vectors.flush()?;
    let latest = Table::load(staged.store.clone(), quiet)?.latest()?;
    if let Some(rows) = latest
        .totals()
        .rows()
        .filter(|rows| *rows != plan.rows && plan.target.files().all(|file| file.vector.is_none()))
    {
        return Err(Error::internal(format!("the copy was to have {} rows, and has {rows}", plan.rows)));
    }
    // Without a checkpoint, a reader would have to know every feature that the table ever had.
    let has_lost_feature =
        steps.iter().any(|step| !step.definition.protocol.features().is_subset(&latest.definition.protocol.features()));
    let checkpoint = Checkpoint::of(latest);
    if checkpoint.commits > FEW_COMMITS || has_lost_feature && checkpoint.has_work() {
        checkpoint.write(Permit(()), quiet)?;
    }
    Ok(staged)
}

impl StagedLog {
    /// On a disk it lies in the destination, so that one rename can publish it.
    fn new(destination: &Store) -> Result<Self> {
        let parent = destination.root().as_path().map_or_else(std::env::temp_dir, Path::to_owned);
        let unusable = |cause| Error::io("make a folder in", &parent, &cause);
        let mut builder = tempfile::Builder::new();
        // The log holds each data file's min and max values.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(NEW_LOG).tempdir_in(&parent).map_err(unusable)?;
        fs::create_dir(folder.path().join(LOG)).map_err(unusable)?;
        Ok(Self { store: Store::new(folder.path(), &Config::default()), folder })
    }

    /// Writes the checkpoint from which readers start. The commit lists every file, so it can stand in for one first.
    fn start_at(&self, version: Version, progress: &Progress) -> Result<()> {
        let root = self.folder.path();
        let stand_in = root.join(format!("{LOG}/{version:020}.checkpoint.{}.json", uuid::Uuid::nil()));
        let unusable = |cause| Error::io("write", &stand_in, &cause);
        fs::copy(root.join(commit_path(version)), &stand_in).map_err(unusable)?;
        Checkpoint::of(Table::load(self.store.clone(), progress)?.latest()?).write(Permit(()), progress)?;
        fs::remove_file(&stand_in).map_err(unusable)
    }
}

type Emit<'a> = &'a mut dyn FnMut(Action) -> Result<()>;

impl LogWriter<'_> {
    fn commit(&mut self, step: &Step, previous: Option<&Step>, time: i64, emit: Emit<'_>) -> Result<()> {
        let (table, at) = (&step.source.table, step.source.commit_index);
        emit(Action::Copied(json!({ "commitInfo": self.info(step, previous, time) })))?;
        let previous = previous.filter(|_| !step.is_fresh_start);
        if previous.is_none_or(|previous| !Arc::ptr_eq(&previous.definition, &step.definition)) {
            Action::defining(&step.definition, previous.map(|previous| &*previous.definition))?
                .into_iter()
                .try_for_each(&mut *emit)?;
        }
        for action in positions_and_domains(table, if previous.is_some() { at..=at } else { CommitIndex::FIRST..=at }) {
            if !matches!(&action, Action::Copied(line) if self.is_left_behind(&line["domainMetadata"], step)) {
                emit(action)?;
            }
        }
        let change_files = self.change_files(step);
        // Without its change data, a reader of the feed would take all rows of the commit's files for changes.
        let changes_data = step.change_files.is_empty() || !change_files.is_empty();
        self.file_actions(step, changes_data, emit)?;
        change_files.into_iter().map(Action::ChangeData).try_for_each(emit)
    }

    fn is_left_behind(&self, domain: &Value, step: &Step) -> bool {
        let Some(name) = domain["domain"].as_str() else { return false };
        let is_free_text = self.plan.erasure.is_some() && !name.starts_with("delta.");
        self.plan.options.plain || is_free_text || step.is_fresh_start && domain["removed"] == true
    }

    fn info(&self, step: &Step, previous: Option<&Step>, time: i64) -> Value {
        let source = &step.source;
        let logged = source.commit().info_json();
        let mut info = if !self.plan.options.history || step.is_fresh_start && source.version() > 0 {
            let skipped = previous.map(|previous| [[previous.source.version() + 1, source.version() - 1]]);
            let origin = self.plan.erasure.is_none().then(|| source.table.address().to_string());
            let parameters = json!({ "source": origin, "sourceVersion": source.version(), LOST_VERSIONS: skipped });
            CommitId::default().fields(&CommitInfo { operation: "CLONE", parameters, metrics: json!({}) }, time)
        } else if self.plan.erasure.is_some() {
            neutral_info(&logged)
        } else {
            logged.as_object().cloned().unwrap_or_default().into()
        };
        info["timestamp"] = time.into();
        if step.definition.is_on(IN_COMMIT_TIMESTAMPS) {
            info["inCommitTimestamp"] = time.into();
        }
        if let Some(fields) = info.as_object_mut().filter(|_| self.plan.options.plain) {
            fields.shift_remove("inCommitTimestamp");
        }
        info
    }

    fn change_files(&self, step: &Step) -> Vec<RawAdd> {
        let mut actions = Vec::new();
        for own in &step.change_files {
            let values = Value::from_iter(own.file.partition.0.iter().cloned());
            if !own.exists {
                // The feed of this version must fail in the copy too, and not give other rows.
                let path = format!("_change_data/cdc-vacuumed-{}.parquet", uuid::Uuid::new_v4());
                let nulls = Value::from_iter(own.file.partition.0.iter().map(|(name, _)| (name.clone(), Value::Null)));
                actions.push(RawAdd::from_iter([
                    ("path".into(), path.into()),
                    ("size".into(), 1.into()),
                    ("partitionValues".into(), nulls),
                ]));
            } else if let Some(placed) = own.output.and_then(|output| self.placed[output].as_ref()) {
                actions.push(placed.fields.clone().into_iter().chain([("partitionValues".into(), values)]).collect());
            }
        }
        actions
    }

    fn file_actions(&mut self, step: &Step, changes_data: bool, emit: Emit<'_>) -> Result<()> {
        let (table, at) = (&step.source.table, step.source.commit_index);
        if step.is_fresh_start {
            self.live.clear();
        }
        let rearranged = table.index.removals_of(at).filter(|removal| !removal.data_change);
        let rearranged: HashSet<&str> = rearranged.map(|removal| &*removal.path).collect();
        let mut removes: HashMap<Identity, (FileId, RawAdd, bool)> = HashMap::new();
        let staying = step.arrivals.iter().map(|(id, _)| (*id, false));
        let going = step.departures.iter().map(|&id| (id, !rearranged.contains(&*step.source.file(id).path)));
        for (id, data_change) in going.chain(staying) {
            if let Some((identity, add)) = self.live.remove(&id) {
                removes.insert(identity, (id, add, data_change && changes_data));
            }
        }
        let outputs: HashMap<FileId, usize> =
            step.arrivals.iter().filter_map(|&(id, output)| Some((id, output?))).collect();
        let ids = outputs.keys().copied().sorted().collect_vec();
        let mut outcome = Ok(());
        raw::each_add(&table.store, &table.index, &ids, self.progress, |id, add| {
            let arrive = |()| {
                let Some((identity, fields)) = self.add(step, id, outputs[&id], add)? else { return Ok(()) };
                let file = step.source.file(id);
                let is_new = table.index.lives[id].born() == at;
                // The copy may have this very file already, as when a vector hid only rows that are erased.
                let replaced = removes.remove(&identity).map(|(old, ..)| step.source.file(old));
                let is_same = replaced.is_some_and(|old| !is_new || old.vector != file.vector);
                if self.plan.options.history
                    && (table.index.lives[id].died().is_some() || self.plan.layout.has_later_era(step))
                {
                    let members = fields.iter().filter(|(name, _)| *name != "stats");
                    self.live
                        .insert(id, (identity, members.map(|(name, value)| (name.clone(), value.clone())).collect()));
                }
                let data_change = step.is_fresh_start || is_new && !is_same && file.data_change && changes_data;
                if is_same && !is_new { Ok(()) } else { emit(Action::Add(Add { fields, data_change })) }
            };
            outcome = std::mem::replace(&mut outcome, Ok(())).and_then(arrive);
        })?;
        outcome?;
        let mut removes = removes.into_values().sorted_by_key(|(id, ..)| *id);
        removes.try_for_each(|(id, add, data_change)| emit(Action::Remove(Remove::of(id, &add, data_change))))
    }

    /// Turns the source's `add` into the copy's. Returns `None` if no row of the file is left.
    fn add(&mut self, step: &Step, id: FileId, output: usize, mut add: RawAdd) -> Result<Option<(Identity, RawAdd)>> {
        let Some(placed) = &self.placed[output] else { return Ok(None) };
        let (file, options) = (step.source.file(id), &self.plan.options);
        add.shift_remove("deletionVector");
        add.extend(placed.fields.clone());
        if options.plain {
            add.retain(|name, _| !FEATURE_FIELDS.contains(&name.as_str()));
            let values = step.source.definition.partition_values(&file.partition);
            add.insert("partitionValues".into(), Value::from_iter(values));
        }
        if self.plan.erasure.is_some() {
            add.shift_remove("tags");
        }
        if let Some(version) =
            add.get_mut("defaultRowCommitVersion").filter(|version| !options.history && !version.is_null())
        {
            *version = 0.into();
        }
        if !options.plain {
            let mask = self.mask(file, output, placed.rows, &add)?;
            add.extend(mask);
        }
        let vector = add.get("deletionVector").map(Value::to_string).unwrap_or_default();
        Ok(Some(((output, vector), add)))
    }

    /// Returns the fields that give the output the file's deletion vector, without the rows that are erased.
    fn mask(&mut self, file: &DataFile, output: usize, rows: u64, add: &RawAdd) -> Result<RawAdd> {
        let Some(vector) = &file.vector else { return Ok(RawAdd::new()) };
        let key = (output, vector.path_or_inline_dv.clone(), vector.offset);
        if let Some(known) = self.masks.get(&key) {
            return Ok(known.clone());
        }
        let mut hidden = vector.read(&self.plan.target.table.store, &file.path, self.progress)?;
        if let Some(erased) = self.plan.erasure.as_ref().and_then(|erasure| erasure.files.get(&file.path)) {
            hidden = (hidden - &erased.rows).iter().map(|row| row - erased.rows.rank(row)).collect();
        }
        let statistics = RawAdd::from_iter(add.get("stats").map(|statistics| ("stats".into(), statistics.clone())));
        let fields = if hidden.is_empty() { RawAdd::new() } else { self.vectors.mask(statistics, rows, &hidden)? };
        Ok(self.masks.entry(key).or_insert(fields).clone())
    }
}

fn neutral_info(logged: &Value) -> Value {
    let is_word =
        |value: &&Value| value.as_str().is_some_and(|text| text.chars().all(|c| c.is_ascii_alphabetic() || c == ' '));
    let mut info =
        Value::from_iter(NEUTRAL_FIELDS.into_iter().filter_map(|name| Some((name, logged.get(name)?.clone()))));
    if let Some(operation) = logged.get("operation").filter(is_word) {
        info["operation"] = operation.clone();
    }
    let mode = logged["operationParameters"].get("mode").filter(is_word);
    info["operationParameters"] = Value::from_iter(mode.map(|mode| ("mode", mode.clone())));
    info
}
