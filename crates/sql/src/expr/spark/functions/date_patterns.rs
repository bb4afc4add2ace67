//! Parses patterns such as `yyyy-MM-dd HH:mm`, and formats times by them.

use std::fmt::Write;

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS, Date, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use crate::expr::spark::session;
use crate::expr::spark::values::times;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub struct Pattern(pub Vec<Part>);

pub enum Part {
    Text(String),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    Optional(Pattern),
}

impl Pattern {
    pub fn for_writing(pattern: &str) -> Result<Self> {
        // Java takes a region's short name from tables of its own.
        Self::parse(pattern, if matches!(session::zone(), Zone::Region(_)) { "z" } else { "" })
    }

    pub fn for_reading(pattern: &str) -> Result<Self> {
        // Java cannot then tell how long the numbers before the fraction are.
        if pattern.contains("sS") {
            bail!(Unsupported, "the pattern '{pattern}' needs a point before its fraction of a second.");
        }
        Self::parse(pattern, "EFQqG")
    }

    fn parse(pattern: &str, refused: &str) -> Result<Self> {
        let mut open = vec![Vec::new()];
        let mut letters = pattern.chars().peekable();
        while let Some(letter) = letters.next().or((open.len() > 1).then_some(']')) {
            let part = match letter {
                '\'' if letters.next_if_eq(&'\'').is_some() => Part::Text("'".into()),
                '\'' => {
                    let mut text = String::new();
                    loop {
                        match letters.next() {
                            Some('\'') if letters.next_if_eq(&'\'').is_none() => break Part::Text(text),
                            Some(letter) => text.push(letter),
                            None => bail!(Invalid, "the pattern '{pattern}' has a quote that is not closed."),
                        }
                    }
                }
                '[' if open.len() < 20 => {
                    open.push(Vec::new());
                    continue;
                }
                ']' if open.len() > 1 => Part::Optional(Self(open.pop().unwrap_or_default())),
                _ if letter.is_ascii_alphabetic() || "[]{}#".contains(letter) => {
                    let count = 1 + letters.peeking_take_while(|next| *next == letter).count();
                    if !is_field(letter, count) || refused.contains(letter) {
                        bail!(
                            Unsupported,
                            "`{}` in the pattern '{pattern}' is not supported.",
                            letter.to_string().repeat(count),
                            hint = "A pattern looks like 'yyyy-MM-dd HH:mm:ss', with other letters in quotes."
                        );
                    }
                    Part::Field(letter, count)
                }
                _ => Part::Text(letter.into()),
            };
            if let Some(parts) = open.last_mut() {
                parts.push(part);
            }
        }
        Ok(Self(open.pop().unwrap_or_default()))
    }

    pub fn write(&self, micros: i64, zone: Zone) -> String {
        let mut out = String::new();
        self.write_to(micros, zone, &mut out);
        out
    }

    pub fn write_to(&self, micros: i64, zone: Zone, out: &mut String) {
        let local = zone.to_local(micros).unwrap_or(micros);
        let days = civil::day_of(local);
        let time =
            LocalTime { days, date: Date::of(days), clock: local.rem_euclid(DAY_MICROS), zone, offset: local - micros };
        self.write_parts(&time, out);
    }

    fn write_parts(&self, time: &LocalTime, out: &mut String) {
        for part in &self.0 {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Optional(inner) => inner.write_parts(time, out),
                Part::Field(letter, count) => self.write_field(*letter, *count, time, out),
            }
        }
    }

    fn write_field(&self, letter: char, count: usize, time: &LocalTime, out: &mut String) {
        let &LocalTime { days, ref date, clock, zone, offset } = time;
        let hour = clock / HOUR_MICROS;
        let has_era = || self.0.iter().any(|part| matches!(part, Part::Field('G', _)));
        let year = if date.year < 1 && has_era() { 1 - date.year } else { date.year };
        let quarter = i64::from(date.month - 1) / 3 + 1;
        let name = |full: &'static str| if count == 4 { full } else { &full[..3] };
        let number = match (letter, count) {
            ('G', _) => return out.push_str(if date.year > 0 { "AD" } else { "BC" }),
            ('M' | 'L', 3..) => return out.push_str(name(MONTHS[date.month as usize - 1])),
            ('E', _) => return out.push_str(name(WEEKDAYS[civil::weekday(days) as usize])),
            ('a', _) => return out.push_str(if hour < 12 { "AM" } else { "PM" }),
            ('Q' | 'q', 3) => return out.push_str(&format!("Q{quarter}")),
            ('S', _) => return out.push_str(&format!("{:06}000", clock % SECOND_MICROS)[..count]),
            ('V' | 'z', _) => return out.push_str(&zone.to_string()),
            ('X', _) | ('Z', 5) if offset == 0 => return out.push('Z'),
            ('X' | 'x' | 'Z', _) => return write_offset(letter, count, offset, out),
            ('y', 2) => year.abs() % 100,
            ('y', _) => {
                let is_long = count >= 4 && year >= 10_i64.pow(count as u32);
                if year < 0 || is_long {
                    out.push(if year < 0 { '-' } else { '+' });
                }
                year.abs()
            }
            ('Q' | 'q', _) => quarter,
            ('M' | 'L', _) => date.month.into(),
            ('d', _) => date.day.into(),
            ('D', _) => times::day_of_year(days),
            ('F', _) => i64::from(date.day - 1) % 7 + 1,
            ('H', _) => hour,
            ('k', _) => (hour + 23) % 24 + 1,
            ('K', _) => hour % 12,
            ('h', _) => (hour + 11) % 12 + 1,
            ('m', _) => clock / MINUTE_MICROS % 60,
            _ => clock / SECOND_MICROS % 60,
        };
        match (count, number) {
            // Nearly every field is such a pair, and the formatter takes several times as long.
            (2, 0..100) => out.extend([number / 10, number % 10].map(|digit| char::from(b'0' + digit as u8))),
            _ => drop(write!(out, "{number:0count$}")),
        }
    }
}

struct LocalTime {
    days: i64,
    date: Date,
    /// The microseconds since midnight.
    clock: i64,
    zone: Zone,
    offset: i64,
}

fn write_offset(letter: char, count: usize, offset: i64, out: &mut String) {
    let minutes = offset.abs() / MINUTE_MICROS;
    let _ = write!(out, "{}{:02}", if offset < 0 { '-' } else { '+' }, minutes / 60);
    match (letter, count) {
        ('X' | 'x', 1) if minutes % 60 == 0 => {}
        ('X' | 'x', 3) | ('Z', 5) => drop(write!(out, ":{:02}", minutes % 60)),
        _ => drop(write!(out, "{:02}", minutes % 60)),
    }
}

fn is_field(letter: char, count: usize) -> bool {
    match letter {
        'a' | 'F' => count == 1,
        'V' => count == 2,
        'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's' => count <= 2,
        'G' | 'D' | 'Q' | 'q' | 'z' | 'X' | 'x' => count <= 3,
        'M' | 'L' | 'E' => count <= 4,
        'Z' => count <= 3 || count == 5,
        'y' => count <= 6,
        'S' => count <= 9,
        _ => false,
    }
}
