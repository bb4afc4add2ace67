//! Liquid clustering. The files that one run clusters together are a cube, and carry its id in their tags.

use deltaglass_core::model::FieldPath;
use deltaglass_core::{Progress, Result};
use deltaglass_sql::sql_text::quoted_name;
use deltaglass_table::log::raw::{self, RawAdd};
use deltaglass_table::{FileId, Snapshot};
use hashbrown::HashMap;
use itertools::Itertools;
use serde_json::{Value, json};

const PROVIDER: &str = "liquid";
const CUBE_ID: &str = "ZCUBE_ID";
const CUBE_COLUMNS: &str = "ZCUBE_ZORDER_BY";
/// As in Spark, a cube the size of this many full files is never clustered again.
const SEALED_FILES: u64 = 100;

#[derive(Default)]
pub struct ClusteringInputs {
    pub files: Vec<FileId>,
    /// Whether some files were clustered by other columns, which Spark redoes only with `OPTIMIZE FULL`.
    pub is_full: bool,
}

/// Formats the column names as Spark writes them in a tag.
pub fn column_names(keys: &[FieldPath]) -> Vec<String> {
    let quoted = |name: &str| {
        let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let is_plain = is_word && !name.starts_with(|first: char| first.is_ascii_digit());
        if is_plain { name.to_owned() } else { quoted_name(name) }
    };
    keys.iter().map(|key| key.path.iter().map(|column| quoted(&column.name)).join(".")).collect()
}

pub fn new_cube(keys: &[FieldPath]) -> RawAdd {
    let tags =
        json!({ CUBE_ID: uuid::Uuid::new_v4().to_string(), CUBE_COLUMNS: json!(column_names(keys)).to_string() });
    RawAdd::from_iter([("tags".into(), tags), ("clusteringProvider".into(), PROVIDER.into())])
}

/// Chooses the files that are not clustered by `keys`, and the cubes that are small compared with those.
pub fn choose(
    latest: &Snapshot,
    files: &[FileId],
    keys: &[FieldPath],
    target: u64,
    progress: &Progress,
) -> Result<ClusteringInputs> {
    let wanted = json!(column_names(keys));
    let mut choice = ClusteringInputs::default();
    let mut cubes: HashMap<String, Vec<FileId>> = HashMap::new();
    progress.begin("Reading which files are clustered", files.len() as u64);
    raw::each_add(&latest.table.store, &latest.table.index, files, progress, |id, add| {
        let tag = |name: &str| add.get("tags")?[name].as_str();
        let columns = tag(CUBE_COLUMNS).and_then(|columns| serde_json::from_str::<Value>(columns).ok());
        match add.get("clusteringProvider").and_then(Value::as_str) {
            None => choice.files.push(id),
            // The protocol reserves these files for the provider that clustered them.
            Some(provider) if provider != PROVIDER => {}
            Some(_) if columns.is_some_and(|columns| columns != wanted) => {
                choice.is_full = true;
                choice.files.push(id);
            }
            Some(_) if latest.file(id).has_heavy_vector() => choice.files.push(id),
            Some(_) => cubes.entry(tag(CUBE_ID).unwrap_or_default().to_owned()).or_default().push(id),
        }
    })?;

    let bytes = |files: &[FileId]| latest.totals_of(files).bytes();
    let is_alone = cubes.len() == 1 && choice.files.is_empty();
    let mut gathered = bytes(&choice.files);
    for cube in cubes.into_values().sorted_by_cached_key(|cube| (bytes(cube), cube[0])) {
        let size = bytes(&cube);
        // A cube joins only what is at least half its size, so a row is rewritten a few times as the table grows.
        let is_small = (cube.len() == 1 && size < target / 2) || size <= gathered.saturating_mul(2);
        if is_small && !is_alone && size < target.saturating_mul(SEALED_FILES) {
            gathered = gathered.saturating_add(size);
            choice.files.extend(cube);
        }
    }
    choice.files.sort();
    Ok(choice)
}
