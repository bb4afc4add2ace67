//! Looks for the rows of a lost or damaged file elsewhere: under another path, or in the files that it was made from.

use std::collections::BTreeSet;

use deltaglass_core::Result;
use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::doctor::health::Inspector;
use deltaglass_table::log::actions::encode_path;
use deltaglass_table::plain::partitions::named_by;
use deltaglass_table::{DataFile, FileId, Snapshot, store};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::json;

use super::Problem;
use super::files::loses_rows;
use super::mender::Mender;
use super::problem::{Doubt, rows_in, rows_text};

/// A name that holds a UUID is the only one of its kind.
const UNIQUE_NAME_LENGTH: usize = 36;

/// The live files that go, and the earlier ones that hold the same rows.
struct Unmerge {
    going: Vec<FileId>,
    coming: Vec<FileId>,
}

/// Whether a folder can be that of this partition, however a copy has spelled it.
fn is_in_partition(path: &str, file: &DataFile) -> bool {
    let letters =
        |text: &str| text.chars().filter(|letter| letter.is_alphanumeric()).collect::<String>().to_lowercase();
    named_by(path)
        .iter()
        .all(|(name, value)| letters(value.as_deref().unwrap_or("")) == letters(file.partition.get(name).unwrap_or("")))
}

impl Mender<'_> {
    pub fn are_sound(&self, ids: &[FileId]) -> Result<bool> {
        Ok(self.unsound_among(&self.latest()?, ids)?.is_empty())
    }

    fn unsound_among(&self, latest: &Snapshot, ids: &[FileId]) -> Result<Vec<FileId>> {
        let healths = Inspector::new(latest, self.reads_rows, &self.progress.silent())?.inspect(ids)?;
        Ok(ids.iter().zip(healths).filter(|(_, health)| loses_rows(health)).map(|(id, _)| *id).collect())
    }

    fn is_there(&self, path: &str) -> Result<bool> {
        Ok(self.real.route(path).is_ok() && self.real.stat(path, self.progress)?.is_some())
    }

    /// Finds a whole file of the same name and size that the table does not use already.
    fn namesake(&self, file: &DataFile, in_use: &HashSet<&str>) -> Result<Option<&str>> {
        let is_unique = store::file_name(&file.path).len() >= UNIQUE_NAME_LENGTH;
        for (path, stat) in self.folder.namesakes(&file.path).iter().sorted_by_key(|(path, _)| path.len()) {
            let is_its = stat.size == file.size && (is_unique || is_in_partition(path, file));
            if is_its && !in_use.contains(path.as_str()) && self.has_whole_footer(path)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Names the files and vectors that have moved by the paths that they have now.
    pub fn relocate(&mut self, failing: &[FileId]) -> Result<()> {
        let latest = self.latest()?;
        let in_use: HashSet<&str> = latest.files().map(|file| &*file.path).collect();
        let (mut moved, mut details, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for &id in failing {
            let file = latest.file(id);
            let path = self.namesake(file, &in_use)?;
            let vector_path = file.vector_path();
            let vector = match (&file.vector, &vector_path) {
                (Some(vector), Some(logged)) if !self.is_there(logged)? => {
                    self.folder.namesakes(logged).iter().find_map(|(found, _)| vector.moved_to(found))
                }
                _ => None,
            };
            if path.is_some() || vector.is_some() {
                details.push(format!("{} is at {}", file.path, path.unwrap_or("its place, and its vector has moved")));
                changes.push((path.map(encode_path), vector));
                moved.push(id);
            }
        }
        if moved.is_empty() {
            return Ok(());
        }
        let mut actions = self.swap(&moved, &moved, false)?;
        for (action, (path, vector)) in actions[moved.len()..].iter_mut().zip(changes) {
            if let crate::write::actions::Action::Add(add) = action {
                add.fields.extend(path.map(|path| ("path".into(), path.into())));
                add.fields.extend(vector.map(|vector| ("deletionVector".into(), json!(vector))));
            }
        }
        details.truncate(8);
        let description =
            format!("{} cannot be read where the log says.", words::capitalized(&count(moved.len(), "live file")));
        let problem =
            Problem::new("missing-file", description, "Name each by the path at which its name and size were found.");
        self.report(Problem { rows_regained: rows_in(moved.iter().map(|&id| latest.file(id))), details, ..problem });
        self.commit(&actions)
    }

    /// Brings back the files that an optimize made these from.
    pub fn unmerge(&mut self, failing: &[FileId]) -> Result<()> {
        let table = self.table.clone();
        let paths: HashSet<&str> = failing.iter().map(|&id| &*table.index.files[id].path).collect();
        let mut first_adds: HashMap<&str, FileId> = HashMap::new();
        for (id, file) in table.index.files.numbered().filter(|(_, file)| paths.contains(&*file.path)) {
            first_adds.entry(&file.path).or_insert(id);
        }
        for &id in failing {
            let file = &table.index.files[id];
            if !self.is_live(id) {
                continue;
            }
            let Some(Unmerge { going, coming }) = self.inputs_of(id, first_adds[&*file.path])? else { continue };
            let version = table.version(table.index.lives[first_adds[&*file.path]].born());
            let description =
                format!("{}, which version {version} made from other files, is gone or damaged.", file.path);
            let remedy = format!("Bring back the {} that it was made from", count(coming.len(), "file"));
            let problem = match file.deleted_rows() {
                0 => Problem::new("missing-file", description, format!("{remedy}. They hold the same rows.")),
                deleted => {
                    let if_kept = format!("{remedy}, and with them the {} deleted since.", count(deleted, "row"));
                    let doubt = Doubt { if_kept, if_dropped: format!("Give up its {}.", rows_text(file.live_rows())) };
                    Problem::in_doubt("missing-file", description, doubt, self.keeps)
                }
            };
            if problem.doubt.is_some() && !self.keeps {
                self.report(problem);
                continue;
            }
            self.report(Problem { rows_regained: file.records, ..problem });
            self.commit(&self.swap(&going, &coming, file.vector.is_some())?)?;
        }
        Ok(())
    }

    /// An input that is gone too may itself have come from an earlier optimize, and so on.
    fn inputs_of(&self, lost: FileId, first_add: FileId) -> Result<Option<Unmerge>> {
        let latest = self.latest()?;
        let index = &latest.table.index;
        let mut unmerge = Unmerge { going: vec![lost], coming: Vec::new() };
        let mut coming = BTreeSet::from([first_add]);
        let mut unsound = vec![first_add];
        while let Some(id) = unsound.pop() {
            if !coming.contains(&id) {
                continue;
            }
            let at = index.lives[id].born();
            let is_rearrangement = index.commits[at].effect.is_some_and(|effect| effect.only_rearranges());
            let Some(parent) = index.parent(at).filter(|_| is_rearrangement) else { return Ok(None) };
            let is_beside = |other: &FileId| index.files[*other].partition == index.files[id].partition;
            let outputs = index.live_only_in(at, parent).filter(is_beside).collect_vec();
            let inputs = index.live_only_in(parent, at).filter(is_beside).collect_vec();
            let [written, read] = [&outputs, &inputs].map(|ids| rows_in(ids.iter().map(|&id| &index.files[id])));
            if inputs.is_empty() || written.zip(read).is_some_and(|(written, read)| written != read) {
                return Ok(None);
            }
            // The inputs hold the rows of all the outputs together, so every one of those must still be as it was.
            for output in outputs {
                match coming.remove(&output) {
                    true => {}
                    false if self.is_live(output) => unmerge.going.push(output),
                    false => return Ok(None),
                }
            }
            unsound.extend(self.unsound_among(&latest, &inputs)?);
            coming.extend(inputs);
        }
        unmerge.coming.extend(coming);
        Ok(Some(unmerge))
    }
}
