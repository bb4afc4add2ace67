//! Profiles text. The first values are remembered, and the others are counted by their 128-bit hashes.

use std::cmp::Reverse;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::compute::{cast, max_string, min_string};
use arrow::datatypes::DataType;
use deltaglass_core::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use super::tally::{Room, Tally};
use super::{Commonest, Profile, Value};

/// A column remembers this many distinct values, and gives up sooner once they take this many bytes.
const MAX_REMEMBERED: usize = 4096;
const MAX_REMEMBERED_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Texts {
    remembered: HashMap<String, u64>,
    remembered_bytes: usize,
    others: Tally<i128>,
    min: Option<String>,
    max: Option<String>,
    commonest: Commonest,
    /// The text of each of the commonest keys, where it is known.
    names: HashMap<i128, String>,
}

fn key(text: &str) -> i128 {
    xxh3_128(text.as_bytes()) as i128
}

fn value(text: &str) -> Result<Value> {
    Value::of(&StringArray::from(vec![text]))
}

impl Texts {
    pub fn add(&mut self, values: &ArrayRef, room: &Room<'_>) -> Result<()> {
        let values = cast(values, &DataType::Utf8)?;
        let texts = values.as_string::<i32>();
        self.min = self.min.as_deref().into_iter().chain(min_string(texts)).min().map(String::from);
        self.max = self.max.as_deref().into_iter().chain(max_string(texts)).max().map(String::from);
        let mut others = Vec::new();
        for text in texts.iter().flatten() {
            if let Some(count) = self.remembered.get_mut(text) {
                *count += 1;
            } else if self.remembered.len() < MAX_REMEMBERED && self.remembered_bytes < MAX_REMEMBERED_BYTES {
                self.remembered_bytes += text.len();
                self.remembered.insert(text.into(), 1);
            } else {
                others.push(key(text));
            }
        }
        self.others.extend(others.into_iter(), room)
    }

    pub fn finish(&mut self, profile: &mut Profile, room: &Room<'_>) -> Result<()> {
        let mut distinct = self.remembered.len() as u64;
        for (text, count) in self.remembered.drain().sorted() {
            self.commonest.add(key(&text), count);
            self.names.insert(key(&text), text);
        }
        self.others.drain(room, |key, count| {
            distinct += 1;
            self.commonest.add(key, count);
        })?;
        profile.distinct = Some(distinct);
        profile.min = self.min.as_deref().map(value).transpose()?;
        profile.max = self.max.as_deref().map(value).transpose()?;
        Ok(())
    }

    /// Whether one of the commonest values is known only by its hash.
    pub fn lacks_text(&self) -> bool {
        self.commonest.0.iter().any(|(key, _)| !self.names.contains_key(key))
    }

    pub fn look_for_text(&mut self, values: &ArrayRef) -> Result<()> {
        for text in cast(values, &DataType::Utf8)?.as_string::<i32>().iter().flatten() {
            let key = key(text);
            if self.commonest.0.iter().any(|(common, _)| *common == key) {
                self.names.entry(key).or_insert_with(|| text.into());
            }
        }
        Ok(())
    }

    pub fn top(&self) -> Result<Vec<(Value, u64)>> {
        let named = self.commonest.0.iter().filter_map(|(key, count)| Some((Reverse(*count), self.names.get(key)?)));
        named.sorted().map(|(Reverse(count), text)| Ok((value(text)?, count))).collect()
    }
}
