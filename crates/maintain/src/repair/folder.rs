//! The data files in a table's folder, among which a repair looks for what the log has lost.

use std::ops::RangeInclusive;

use deltaglass_core::model::{Partition, same_name};
use deltaglass_core::{ErrorKind, Progress, Result};
use deltaglass_query::rows::conform::locate;
use deltaglass_query::rows::partition;
use deltaglass_table::discovery::markers::{self, is_hidden};
use deltaglass_table::log::actions::encode_path;
use deltaglass_table::log::names::SET_ASIDE;
use deltaglass_table::log::raw::RawAdd;
use deltaglass_table::plain::partitions::named_by;
use deltaglass_table::store::footer::{self, PageIndex};
use deltaglass_table::store::{self, EntryKind, Stat};
use deltaglass_table::{Snapshot, Store};
use hashbrown::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::write::statistics;

/// A file that a repair writes has a name that starts so. It only repeats the rows of a damaged file, so one that an
/// interrupted repair has left must never be taken for a lost commit's.
pub const RESCUED: &str = "rescued";

pub struct Folder {
    /// The paths and sizes, by each file's [`plain_name`].
    by_name: HashMap<String, Vec<(String, Stat)>>,
}

/// Returns a file's name in a form that survives another letter case, and being encoded once too often.
pub fn plain_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    percent_decode_str(name).decode_utf8_lossy().to_lowercase()
}

impl Folder {
    pub fn list(store: &Store, progress: &Progress) -> Result<Self> {
        let mut by_name: HashMap<String, Vec<(String, Stat)>> = HashMap::new();
        progress.begin("Listing the folder", 0);
        store.fresh_listing(progress)?.walk(|folder, entries| {
            if !folder.is_empty() && markers::is_table(entries) {
                entries.clear();
            }
            entries.retain(|entry| ![SET_ASIDE, "lost+found"].contains(&&*entry.name));
            for entry in entries.iter().filter(|entry| entry.kind == EntryKind::File) {
                let found = entry.stat().map(|stat| (store::join(folder, &entry.name), stat));
                by_name.entry(plain_name(&entry.name)).or_default().extend(found);
            }
            Ok(())
        })?;
        Ok(Self { by_name })
    }

    pub fn namesakes(&self, path: &str) -> &[(String, Stat)] {
        self.by_name.get(&plain_name(path)).map_or(&[], Vec::as_slice)
    }

    /// Returns an `add` for each data file of those times that the log never names, and the paths of any that do not
    /// fit the table.
    pub fn unnamed(
        &self,
        latest: &Snapshot,
        times: RangeInclusive<i64>,
        progress: &Progress,
    ) -> Result<(Vec<RawAdd>, Vec<String>)> {
        let index = &latest.table.index;
        let files = index.files.iter().chain(index.change_files.iter().map(|(_, file)| file)).map(|file| &file.path);
        let named: HashSet<&str> =
            files.chain(index.removals.iter().map(|(_, removal)| &removal.path)).map(|path| &**path).collect();
        // A file that has only moved is not new, but every partition may have a `part-0.parquet`.
        let is_listed = |path: &&&str| self.namesakes(path).iter().any(|(own, _)| own == **path);
        let moved: HashSet<String> =
            named.iter().filter(|path| !is_listed(path)).map(|path| plain_name(path)).collect();
        let is_data = |path: &str| {
            let is_rescued = store::file_name(path).starts_with(&format!("{RESCUED}-00000-"));
            path.ends_with(".parquet")
                && !is_rescued
                && !path.split('/').any(|part| is_hidden(part) && !part.contains('='))
        };
        let mut candidates =
            Vec::from_iter(self.by_name.iter().filter(|(name, _)| !moved.contains(*name)).flat_map(|(_, all)| all));
        candidates
            .retain(|(path, stat)| is_data(path) && times.contains(&stat.modified) && !named.contains(path.as_str()));
        candidates.sort_by_key(|(path, _)| path);
        let (mut adds, mut unfit) = (Vec::new(), Vec::new());
        for (path, stat) in candidates {
            progress.check()?;
            match add_for(latest, path, *stat, progress) {
                Ok(Some(add)) => adds.push(add),
                Err(error) if error.kind != ErrorKind::Corrupt => return Err(error),
                _ => unfit.push(path.clone()),
            }
        }
        Ok((adds, unfit))
    }
}

/// Returns the partition values that a file's folders name, unless they lack one or it does not fit its column.
pub fn partition_values(latest: &Snapshot, path: &str) -> Result<Option<Value>> {
    let named = named_by(path);
    let mut values = Map::new();
    for column in latest.definition.schema()?.columns.iter().filter(|column| column.is_partition) {
        let is_its = |name: &String| same_name(name, &column.name) || name == column.physical_name();
        let Some((_, value)) = named.iter().rfind(|(name, _)| is_its(name)) else { return Ok(None) };
        let logged = Partition(vec![(column.physical_name().into(), value.clone())]);
        if partition::values(column, [&logged].into_iter()).is_err() {
            return Ok(None);
        }
        values.insert(column.physical_name().into(), value.clone().into());
    }
    Ok(Some(values.into()))
}

/// Returns `None` if the file's partition is unknown, or it has none of the table's columns.
fn add_for(latest: &Snapshot, path: &str, stat: Stat, progress: &Progress) -> Result<Option<RawAdd>> {
    let footer = footer::load(&latest.table.store.open_sized(path, Some(stat.size), progress)?, PageIndex::None)?;
    let schema = latest.definition.schema()?;
    let has_a_column = locate(&schema.columns, footer.schema().fields(), schema.mapping).iter().any(Option::is_some);
    let Some(values) = partition_values(latest, path)?.filter(|_| has_a_column) else { return Ok(None) };
    Ok(Some(RawAdd::from_iter([
        ("path".into(), encode_path(path).into()),
        ("partitionValues".into(), values),
        ("size".into(), stat.size.into()),
        ("modificationTime".into(), stat.modified.into()),
        ("stats".into(), statistics::of_stored_file(&footer, &latest.definition, &latest.clustering_paths())?.into()),
    ])))
}
