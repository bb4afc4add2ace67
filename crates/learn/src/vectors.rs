//! Deletes rows of a sandbox table with deletion vectors, which the `deltalake` crate does not write.

use std::io::Write;

use deltaglass_core::model::Effect;
use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Intent;
use deltaglass_maintain::write::actions::{Action, Add, Remove};
use deltaglass_maintain::write::{CommitInfo, Transaction};
use deltaglass_query::rows::{Access, FileReader, Filter};
use deltaglass_table::Snapshot;
use deltaglass_table::log::deletion_vector::MAGIC;
use deltaglass_table::log::raw;
use serde_json::json;

/// The table must have the `deletionVectors` feature.
pub fn delete(latest: &Snapshot, condition: &str, progress: &Progress) -> Result<()> {
    let table = &latest.table;
    let schema = latest.definition.readable_schema()?;
    let filter = Filter::parse(condition, &schema)?;
    let mut transaction = Transaction::begin(latest, Intent { verb: "delete from", effects: &[Effect::RemovesRows] });
    let mut deleted_rows = 0;
    for id in latest.file_ids() {
        let reader = FileReader::open(&table.store, latest.file(id), &schema, Access::Scan, progress)?;
        let matching = filter.narrow(&reader, &reader.live()?, progress)?;
        if matching.is_empty() {
            continue;
        }
        deleted_rows += matching.count();
        let mut hidden = reader.deleted()?;
        hidden.extend(matching.positions());
        let mut content = MAGIC.to_le_bytes().to_vec();
        let name = uuid::Uuid::new_v4();
        hidden.serialize_into(&mut content)?;
        let mut file = transaction.files.create(&format!("deletion_vector_{name}.bin"), progress)?;
        let size = content.len() as u32;
        let checksum = crc32fast::hash(&content);
        file.write_all(&[&[1][..], &size.to_be_bytes(), &content, &checksum.to_be_bytes()].concat())?;
        file.finish()?;
        for mut add in raw::adds(&table.store, &table.index, &[id], progress)? {
            transaction.actions.push(Action::Remove(Remove::of(id, &add, true)));
            let vector = json!({
                "storageType": "u",
                "pathOrInlineDv": z85::encode(name.as_bytes()),
                "offset": 1,
                "sizeInBytes": size,
                "cardinality": hidden.len(),
            });
            add.insert("deletionVector".into(), vector);
            transaction.actions.push(Action::Add(Add { fields: add, data_change: true }));
        }
    }
    let parameters = json!({ "predicate": [condition] });
    let metrics = json!({ "numDeletedRows": deleted_rows });
    transaction.commit(&CommitInfo { operation: "DELETE", parameters, metrics }, progress).map(drop)
}
