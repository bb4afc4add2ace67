//! Deletion vectors: where one is kept, and the row positions in it.

use std::io;

use deltaglass_core::{Error, Progress, Result, bail, error};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::actions::decode_path;
use crate::{Store, store};

pub const MAX_VECTOR_BYTES: u64 = 256 << 20;
pub const MAGIC: u32 = 1_681_511_377;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    pub offset: Option<u64>,
    pub size_in_bytes: u64,
    pub cardinality: u64,
}

/// The protocol tells vectors apart by where they are kept.
impl PartialEq for DeletionVector {
    fn eq(&self, other: &Self) -> bool {
        (&self.storage_type, &self.path_or_inline_dv, self.offset)
            == (&other.storage_type, &other.path_or_inline_dv, other.offset)
    }
}

impl DeletionVector {
    /// Returns the file that holds the vector, or `None` if it is inline.
    pub fn path(&self) -> Result<Option<String>> {
        let text = &self.path_or_inline_dv;
        let by_uuid = || {
            let (prefix, id) = text.split_at_checked(text.len().checked_sub(20)?)?;
            let id = uuid::Uuid::from_slice(&decode_z85(id)?).ok()?;
            Some(store::join(prefix, &format!("deletion_vector_{id}.bin")))
        };
        match (self.storage_type.as_str(), by_uuid()) {
            ("i", _) => Ok(None),
            ("p", _) => Ok(Some(decode_path(text).into())),
            ("u", Some(path)) => Ok(Some(path)),
            (kind, _) => {
                bail!(Corrupt, "the log names a deletion vector that cannot be found: type `{kind}`, `{text}`.")
            }
        }
    }

    /// Returns the same vector in a file at another relative path, if the protocol can name that one.
    pub fn moved_to(&self, path: &str) -> Option<Self> {
        let (folder, name) = store::split(path);
        let id: uuid::Uuid = name.strip_prefix("deletion_vector_")?.strip_suffix(".bin")?.parse().ok()?;
        let path_or_inline_dv = format!("{folder}{}", z85::encode(id.as_bytes()));
        Some(Self { storage_type: "u".into(), path_or_inline_dv, ..self.clone() })
    }

    /// Reads the positions of the deleted rows of `data_path`.
    pub fn read(&self, store: &Store, data_path: &str, progress: &Progress) -> Result<RoaringTreemap> {
        let size = self.size_in_bytes;
        if size > MAX_VECTOR_BYTES {
            let limit = MAX_VECTOR_BYTES >> 20;
            bail!(
                OverLimit,
                "the deletion vector of {data_path} claims {size} bytes, past deltaglass's limit of {limit} MiB."
            );
        }
        let Some(path) = self.path()? else {
            let content = decode_z85(&self.path_or_inline_dv).ok_or(io::Error::other("it is not valid Z85 text"));
            return content.and_then(|content| self.decode(content.get(..size as usize).unwrap_or_default())).map_err(
                |cause| error!(Corrupt, "the deletion vector of {data_path}, kept in the log, is damaged: {cause}."),
            );
        };
        let file = store.open(&path, progress)?;
        let read = || {
            // Byte 0 is the format's version. Each vector lies between its size and its checksum.
            let framed = file.range(self.offset.unwrap_or(1).max(1), size + 8)?;
            let (head, rest) = framed.split_at(4);
            let (content, checksum) = rest.split_at(size as usize);
            if head != (size as u32).to_be_bytes() || checksum != crc32fast::hash(content).to_be_bytes() {
                return Err(io::Error::other("its size or checksum is wrong"));
            }
            self.decode(content)
        };
        read().map_err(|cause| match cause.downcast::<Error>() {
            Ok(failed_read) => failed_read,
            Err(cause) => Error::damaged(store.locate(&path), cause),
        })
    }

    fn decode(&self, content: &[u8]) -> io::Result<RoaringTreemap> {
        let bitmap = content.strip_prefix(&MAGIC.to_le_bytes()).ok_or(io::Error::other("its format is unknown"))?;
        let rows = RoaringTreemap::deserialize_from(bitmap)?;
        if rows.len() != self.cardinality {
            let cause = format!("it lists {} rows, and the log says {}", rows.len(), self.cardinality);
            return Err(io::Error::other(cause));
        }
        Ok(rows)
    }
}

/// A new file of deletion vectors, before it is written.
pub struct VectorFile {
    id: uuid::Uuid,
    pub content: Vec<u8>,
}

impl Default for VectorFile {
    /// The first byte is the format's version.
    fn default() -> Self {
        Self { id: uuid::Uuid::new_v4(), content: vec![1] }
    }
}

impl VectorFile {
    pub fn path(&self) -> String {
        format!("deletion_vector_{}.bin", self.id)
    }

    /// Appends the positions of one data file's deleted rows, and returns what its `add` must say of them.
    pub fn add(&mut self, rows: &RoaringTreemap) -> Result<DeletionVector> {
        let mut bitmap = MAGIC.to_le_bytes().to_vec();
        rows.serialize_into(&mut bitmap)?;
        let offset = self.content.len() as u64;
        let size = u32::try_from(bitmap.len()).map_err(Error::internal)?;
        self.content.extend([&size.to_be_bytes(), &bitmap[..], &crc32fast::hash(&bitmap).to_be_bytes()].concat());
        Ok(DeletionVector {
            storage_type: "u".into(),
            path_or_inline_dv: z85::encode(self.id.as_bytes()),
            offset: Some(offset),
            size_in_bytes: size.into(),
            cardinality: rows.len(),
        })
    }
}

/// The protocol pads to whole groups of five, so the crate's own `#` tail notation does not apply.
fn decode_z85(text: &str) -> Option<Vec<u8>> {
    let has_tail = text.as_bytes().chunks(5).any(|group| group.len() < 5 || group[0] == b'#');
    if has_tail { None } else { deltaglass_core::catch_panic(|| Ok(z85::decode(text).ok())).ok()? }
}
