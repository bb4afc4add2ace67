//! Finds one column in the JSON statistics of a table without structs, and parses none of the others.
//!
//! A quote inside a string is always escaped, so `"name":` after a comma or a brace can only be a key.

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ColumnStats;

const SECTIONS: [&str; 3] = [",\"minValues\":", ",\"maxValues\":", ",\"nullCount\":"];

pub struct Key(Finder<'static>);

impl Key {
    /// Returns `None` for a name that writers may escape in several ways.
    pub fn new(name: &str) -> Option<Self> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        is_plain.then(|| Self(Finder::new(&format!("\"{name}\":")).into_owned()))
    }

    /// Returns `None` unless the key is certainly in the section, which starts at its brace.
    fn value_in<'a>(&self, section: &'a str) -> Option<&'a RawValue> {
        let start = self.0.find(section.as_bytes())?;
        let before = &section.as_bytes()[..start];
        if !matches!(before.last(), Some(b'{' | b',')) || memchr::memchr(b'}', before).is_some() {
            return None;
        }
        let rest = &section[start + self.0.needle().len()..];
        <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
    }
}

/// The text from each section's brace onwards.
pub struct Sections<'a>([&'a str; 3]);

impl<'a> Sections<'a> {
    /// Returns `None` unless the only objects inside are the three sections, in their usual order.
    pub fn of(stats: &'a str) -> Option<Self> {
        let inside = stats.strip_prefix('{')?.strip_suffix('}')?;
        let mut braces = memchr::memchr_iter(b'{', inside.as_bytes());
        let starts = [braces.next()?, braces.next()?, braces.next()?];
        let are_sections = starts.iter().zip(SECTIONS).all(|(&start, name)| inside[..start].ends_with(name));
        (are_sections && braces.next().is_none()).then(|| Self(starts.map(|start| &inside[start..])))
    }

    /// Returns `None` if only a full parse can find the column.
    pub fn column(&self, key: &Key) -> Option<ColumnStats> {
        let [min, max, nulls] = self.0.map(|section| key.value_in(section));
        Some(ColumnStats::of_json(Some(min?), Some(max?), Some(nulls?)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::FileStats;
    use super::*;
    use deltaglass_core::model::schema::{Column, ColumnType};

    #[test]
    fn the_key_search_agrees_with_a_full_parse() {
        let names = ["id", "a", "tightBounds", "x\"id", ",\"id", "{"];
        let values = ["1", "-2.5e3", "null", r#""é""#, r#"",\"id\":9""#, r#""}""#, r#""{""#, r#""\\""#, r#"{"id":5}"#];
        let mut random = fastrand::Rng::with_seed(1);
        let mut found = 0;
        for _ in 0..20_000 {
            let sections = SECTIONS.map(|section| {
                let count = random.usize(..4);
                let chosen = random.choose_multiple(names, count).into_iter().map(serde_json::Value::from);
                let entries: Vec<_> =
                    chosen.map(|name| format!("{name}:{}", values[random.usize(..values.len())])).collect();
                format!("{section}{{{}}}", entries.join(","))
            });
            let text = format!(r#"{{"numRecords":3{},"tightBounds":true}}"#, sections.concat());
            for name in names {
                let Some(quick) = Key::new(name).and_then(|key| Sections::of(&text)?.column(&key)) else { continue };
                let parsed = FileStats::parse(&text).column(&Column::plain(name, ColumnType::Variant));
                assert_eq!(quick, parsed, "{name} in {text}");
                found += 1;
            }
        }
        assert!(found > 20, "{found}");
    }
}
