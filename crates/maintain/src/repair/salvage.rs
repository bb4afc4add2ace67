//! Reads what is still legible of a damaged commit or checkpoint, and finds a definition for a log that lost its own.

use deltaglass_core::model::definition::Metadata;
use deltaglass_core::model::{Definition, Protocol};
use deltaglass_core::{ErrorKind, Progress, Result, absent_as_none, error};
use deltaglass_table::log::actions::{Actions, decode_path};
use deltaglass_table::log::folder::each_action;
use deltaglass_table::log::names::{LOG, commit_path};
use deltaglass_table::{Store, plain, store};
use serde_json::{Value, json};

use super::mender::Mender;
use crate::definition::features;

#[derive(Default)]
pub struct Legible {
    pub actions: Vec<Value>,
    /// Whether nothing is lacking, and the file was only laid out in a way that readers do not take.
    pub is_whole: bool,
}

fn is_valid(action: &Value) -> bool {
    action.is_object() && Actions::default().push(&action.to_string(), None).is_ok()
}

/// `content` is that of a commit which readers refuse.
pub fn of_commit(content: &[u8]) -> Legible {
    let text = String::from_utf8_lossy(content);
    let text = text.trim_start_matches('\u{feff}');
    // An editor may have spread the actions over many lines, or joined them.
    let all: serde_json::Result<Vec<Value>> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let is_text = str::from_utf8(content).is_ok();
    if let Some(actions) = all.ok().filter(|actions| is_text && !actions.is_empty() && actions.iter().all(is_valid)) {
        return Legible { actions, is_whole: true };
    }
    let lines = text.split(['\n', '\0']).filter(|line| !line.contains(char::REPLACEMENT_CHARACTER));
    Legible {
        actions: lines.filter_map(|line| serde_json::from_str(line).ok()).filter(is_valid).collect(),
        is_whole: false,
    }
}

/// Returns the actions of the parts and sidecars that can still be read, or of a checksum.
pub fn of_files(store: &Store, parts: &[String], progress: &Progress) -> Result<Vec<Value>> {
    let mut actions: Vec<Value> = Vec::new();
    let mut paths = parts.to_vec();
    while let Some(path) = paths.pop() {
        let first = actions.len();
        match each_action(store, &path, progress, |line| actions.extend(serde_json::from_str(line).ok())) {
            Err(error) if !matches!(error.kind, ErrorKind::Corrupt | ErrorKind::Missing) => return Err(error),
            _ => {}
        }
        let sidecars = actions[first..].iter().filter_map(|action| action["sidecar"]["path"].as_str());
        let sidecars = sidecars.filter(|_| parts.contains(&path)).map(decode_path);
        paths.extend(sidecars.map(|name| format!("{LOG}/_sidecars/{}", store::file_name(&name))));
    }
    actions
        .retain(|action| action.is_object() && action["sidecar"].is_null() && action["checkpointMetadata"].is_null());
    for add in actions.iter_mut().filter_map(|action| action.get_mut("add")?.as_object_mut()) {
        add.retain(|name, _| !name.ends_with("_parsed"));
    }
    Ok(actions)
}

impl Mender<'_> {
    pub fn legible_commit(&self, version: u64) -> Result<Legible> {
        let file = absent_as_none(self.real.open(&commit_path(version), self.progress))?;
        Ok(file.map(|file| file.whole()).transpose()?.map(|content| of_commit(&content)).unwrap_or_default())
    }

    /// Returns a `protocol` and a `metaData` action: from `known`, from any log file, or else from the data files.
    pub fn find_definition(&mut self, known: &[Value]) -> Result<[Value; 2]> {
        let mut found = [None, None];
        let mut has_vectors = false;
        let mut look_in = |actions: &[Value]| {
            for action in actions {
                // A checksum spells the name in another way.
                let metadata =
                    [&action["metaData"], &action["metadata"]].into_iter().find(|own| own["schemaString"].is_string());
                found[0] = found[0].take().or_else(|| {
                    serde_json::from_value::<Protocol>(action["protocol"].clone()).ok().map(|own| json!(own))
                });
                found[1] = found[1].take().or_else(|| metadata.cloned());
                has_vectors |= action["add"]["deletionVector"].is_object();
            }
        };
        look_in(known);
        for file in self.log.iter().filter(|file| ["commit", "checksum", "compacted commits"].contains(&file.role)) {
            look_in(&of_files(&self.real, std::slice::from_ref(&file.path), self.progress)?);
        }
        let [protocol, metadata] = found;
        let metadata = metadata.map_or_else(|| self.inferred_metadata(), Ok)?;
        let parsed = Metadata::parse(&serde_json::value::to_raw_value(&metadata)?)?;
        let mut needed = features::needed(&Definition::new(parsed.into(), Protocol::legacy(1, 2).into()))?;
        needed.extend(has_vectors.then_some("deletionVectors"));
        let protocol = protocol.unwrap_or_else(|| json!(Protocol::legacy(1, 2).with_features(&needed)));
        self.remedies.has_new_definition = true;
        Ok([json!({ "protocol": protocol }), json!({ "metaData": metadata })])
    }

    fn inferred_metadata(&mut self) -> Result<Value> {
        let lacking = "no log file that remains has the table's schema";
        let found = plain::metadata_of(&self.real, self.progress).map_err(|error| error.context(lacking))?;
        let metadata = found.ok_or_else(|| {
            let hint = "Put the first commit or a checkpoint back from a backup.";
            error!(Missing, "{lacking}, and there is no sound data file to take it from.").with_hint(hint)
        })?;
        self.remedies.unmended.push(
            "The schema is taken from the data files, since the log has lost it. The table gets a new id, and its \
             properties, constraints and comments are gone."
                .into(),
        );
        Ok(metadata)
    }
}
