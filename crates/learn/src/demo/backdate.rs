//! Moves a sample table's newest commit into the past. The `deltalake` crate always stamps the present.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use deltaglass_core::{Result, Version};
use deltaglass_table::log::actions::decode_path;
use deltaglass_table::log::names::commit_path;
use serde_json::Value;

pub fn set_file_time(path: &Path, time: i64) -> Result<()> {
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(time.unsigned_abs());
    Ok(File::options().write(true).open(path)?.set_modified(time)?)
}

pub fn backdate(root: &Path, version: Version, time: i64) -> Result<()> {
    let path = root.join(commit_path(version));
    let mut lines = String::new();
    for line in fs::read_to_string(&path)?.lines() {
        let mut action: Value = serde_json::from_str(line)?;
        for pointer in
            ["/commitInfo/timestamp", "/add/modificationTime", "/remove/deletionTimestamp", "/metaData/createdTime"]
        {
            let applies = version == 0 || !pointer.ends_with("createdTime");
            if applies && let Some(stamp) = action.pointer_mut(pointer) {
                *stamp = time.into();
            }
        }
        // These parameters would reveal the temporary folder, and a retention counted from today.
        if let Some(Value::Object(parameters)) = action.pointer_mut("/commitInfo/operationParameters") {
            parameters.retain(|key, _| !["location", "metadata", "specifiedRetentionMillis"].contains(&key.as_str()));
        }
        if let Some(file) = action["add"]["path"].as_str().or(action["cdc"]["path"].as_str()) {
            set_file_time(&root.join(&*decode_path(file)), time)?;
        }
        lines += &format!("{action}\n");
    }
    fs::write(&path, lines)?;
    set_file_time(&path, time)
}
