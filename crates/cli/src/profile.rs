//! The `columns` command.

use deltaglass_core::{Result, words};
use deltaglass_query::profile::{self, Profile, Value};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::flags::ListingArguments;
use crate::terminal::Terminal;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    rows: u64,
    nulls: u64,
    distinct: Option<u64>,
    min: Option<&'a RawValue>,
    max: Option<&'a RawValue>,
    median: Option<&'a RawValue>,
    top: Option<Vec<Common<'a>>>,
    histogram: Option<&'a [u64]>,
}

#[derive(Serialize)]
struct Common<'a> {
    value: &'a RawValue,
    count: u64,
}

pub fn print(listing: &ListingArguments, condition: Option<&str>, terminal: &mut Terminal) -> Result<()> {
    let profiles = profile::of_version(&listing.version.snapshot(terminal)?, condition, &terminal.progress)?;
    if listing.style.json {
        // The values are a table's rows, so they are written exactly, with no secret hidden.
        let mut lines = String::new();
        for profile in &profiles {
            lines += &(serde_json::to_string(&line(profile)?)? + "\n");
        }
        return Ok(std::io::Write::write_all(terminal, lines.as_bytes())?);
    }
    let short =
        |value: &Option<Value>| value.as_ref().map(|value| words::clipped(&value.text, 24).into()).unwrap_or_default();
    let row = |profile: &Profile| {
        [
            profile.name.clone(),
            profile.kind.clone(),
            words::number(profile.nulls),
            profile.distinct.map(words::number).unwrap_or_default(),
            short(&profile.min),
            short(&profile.median),
            short(&profile.max),
            shape(profile),
        ]
    };
    terminal.table(["name", "type", ">nulls", ">distinct", "min", "median", "max", "values"], profiles.iter().map(row))
}

fn raw(value: &Value) -> Result<&RawValue> {
    Ok(serde_json::from_str(&value.json)?)
}

fn line(profile: &Profile) -> Result<Line<'_>> {
    let top = profile.top.iter().map(|(value, count)| Ok(Common { value: raw(value)?, count: *count }));
    let has_histogram = !profile.histogram.is_empty();
    Ok(Line {
        name: &profile.name,
        kind: &profile.kind,
        rows: profile.rows,
        nulls: profile.nulls,
        distinct: profile.distinct,
        min: profile.min.as_ref().map(raw).transpose()?,
        max: profile.max.as_ref().map(raw).transpose()?,
        median: profile.median.as_ref().map(raw).transpose()?,
        top: (!has_histogram && profile.distinct.is_some()).then(|| top.collect::<Result<_>>()).transpose()?,
        histogram: has_histogram.then_some(&profile.histogram),
    })
}

/// Draws the histogram in block characters, or names the commonest values.
fn shape(profile: &Profile) -> String {
    let Some(&most) = profile.histogram.iter().max() else {
        if profile.top.len() > 3 && profile.top[0].1 == 1 {
            return "all different".into();
        }
        let share = |rows: u64| words::percent(rows as f64 / profile.rows as f64);
        let common = |(value, rows): &(Value, u64)| format!("{} {}", words::clipped(&value.text, 16), share(*rows));
        return Vec::from_iter(profile.top.iter().take(3).map(common)).join(", ");
    };
    let bar = |&rows: &u64| if rows == 0 { ' ' } else { BARS[(rows as f64 / most as f64 * 7.0).round() as usize] };
    profile.histogram.iter().map(bar).collect()
}
