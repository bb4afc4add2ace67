//! Patterns such as `yyyy-MM-dd HH:mm`, for writing times and for reading them.

use std::fmt::Write;

use itertools::Itertools;

use crate::delta::expr::spark::values::times::{self, HOUR_MICROS, MINUTE_MICROS};
use crate::delta::model::civil::{self, DAY_MICROS, Date, SECOND_MICROS, Zone};
use crate::delta::{Result, bail};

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

pub struct Pattern(Vec<Part>);

enum Part {
    Text(String),
    /// A letter, so many times.
    Field(char, usize),
    Optional(Pattern),
}

impl Pattern {
    pub fn for_writing(pattern: &str) -> Result<Self> {
        Self::parse(pattern, "")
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

    pub fn write(&self, micros: i64) -> String {
        let mut out = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Optional(inner) => out.push_str(&inner.write(micros)),
                Part::Field(letter, count) => self.write_field(*letter, *count, micros, &mut out),
            }
        }
        out
    }

    fn write_field(&self, letter: char, count: usize, micros: i64, out: &mut String) {
        let days = times::day_of(micros);
        let date = Date::of(days);
        let clock = micros.rem_euclid(DAY_MICROS);
        let hour = clock / HOUR_MICROS;
        let has_era = self.0.iter().any(|part| matches!(part, Part::Field('G', _)));
        let year = if has_era && date.year < 1 { 1 - date.year } else { date.year };
        let quarter = i64::from(date.month - 1) / 3 + 1;
        let name = |full: &'static str| if count == 4 { full } else { &full[..3] };
        let number = match (letter, count) {
            ('G', _) => return out.push_str(if date.year > 0 { "AD" } else { "BC" }),
            ('M' | 'L', 3..) => return out.push_str(name(MONTHS[date.month as usize - 1])),
            ('E', _) => return out.push_str(name(WEEKDAYS[times::weekday(days) as usize])),
            ('a', _) => return out.push_str(if hour < 12 { "AM" } else { "PM" }),
            ('Q' | 'q', 3) => return out.push_str(&format!("Q{quarter}")),
            ('S', _) => return out.push_str(&format!("{:06}000", clock % SECOND_MICROS)[..count]),
            ('V' | 'z', _) => return out.push_str("UTC"),
            ('X', _) | ('Z', 5) => return out.push('Z'),
            ('x', 1) => return out.push_str("+00"),
            ('x', 3) => return out.push_str("+00:00"),
            ('x' | 'Z', _) => return out.push_str("+0000"),
            ('y', 2) => year.abs() % 100,
            ('y', _) => {
                let is_long = count >= 4 && year.to_string().len() > count;
                out.push_str(if year < 0 {
                    "-"
                } else if is_long {
                    "+"
                } else {
                    ""
                });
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
        let _ = write!(out, "{number:0count$}");
    }

    /// What the pattern leaves out is that of 1970-01-01 00:00:00.
    pub fn read(&self, text: &str, heeds_zone: bool) -> Option<i64> {
        let mut found = Found::default();
        if !self.read_into(text, &mut found)?.is_empty() {
            return None;
        }
        let local = found.local()?;
        found.zone.filter(|_| heeds_zone).map_or(Some(local), |zone| times::to_utc(local, zone))
    }

    /// Gives the rest of the text.
    fn read_into<'a>(&self, mut text: &'a str, found: &mut Found) -> Option<&'a str> {
        for (at, part) in self.0.iter().enumerate() {
            text = match part {
                Part::Text(wanted) => without_prefix(text, wanted)?,
                Part::Optional(inner) => {
                    let before = found.clone();
                    inner.read_into(text, found).unwrap_or_else(|| {
                        *found = before;
                        text
                    })
                }
                Part::Field(letter, count) => {
                    let reserved = self.0[at + 1..].iter().map_while(Part::fixed_width).sum();
                    found.read(*letter, *count, text, reserved)?
                }
            };
        }
        Some(text)
    }
}

impl Part {
    /// A number before such fields leaves them their digits.
    fn fixed_width(&self) -> Option<usize> {
        match self {
            Self::Field('y' | 'M' | 'L' | 'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's', 2) => Some(2),
            _ => None,
        }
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

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[derive(Clone, Default)]
struct Found {
    /// By their letters.
    numbers: Vec<(char, i64)>,
    zone: Option<Zone>,
}

impl Found {
    fn get(&self, letter: char) -> Option<i64> {
        self.numbers.iter().find(|(known, _)| *known == letter).map(|(_, number)| *number)
    }

    fn read<'a>(&mut self, letter: char, count: usize, text: &'a str, reserved: usize) -> Option<&'a str> {
        let (number, rest) = match (letter, count) {
            ('V' | 'z' | 'X' | 'x' | 'Z', _) => return self.read_zone(letter, count, text),
            ('M' | 'L', 3..) => {
                let names = MONTHS.iter().map(|name| if count == 4 { name } else { &name[..3] });
                (1..).zip(names).find_map(|(month, name)| Some((month, without_prefix(text, name)?)))?
            }
            ('a', _) => [(0, "AM"), (12, "PM")]
                .into_iter()
                .find_map(|(hours, name)| Some((hours, without_prefix(text, name)?)))?,
            _ => {
                let digits = text.bytes().take_while(u8::is_ascii_digit).count();
                let length = match (letter, count) {
                    ('S', _) => digits.min(count).max(1),
                    ('y', 1 | 3) | ('D', 2) | (_, 1) => digits.saturating_sub(reserved).max(count),
                    _ => count,
                };
                let (digits, rest) = text.split_at_checked(length).filter(|_| length <= digits)?;
                (if letter == 'S' { times::fraction_micros(digits)? } else { digits.parse().ok()? }, rest)
            }
        };
        let (letter, number) = match (letter, count) {
            ('y', 2) => ('y', 2000 + number),
            ('L', _) => ('M', number),
            ('k', _) => ('H', (1..=24).contains(&number).then_some(number % 24)?),
            ('h', _) => ('K', (1..=12).contains(&number).then_some(number % 12)?),
            _ => (letter, number),
        };
        self.numbers.push((letter, number));
        (self.get(letter) == Some(number)).then_some(rest)
    }

    fn read_zone<'a>(&mut self, letter: char, count: usize, text: &'a str) -> Option<&'a str> {
        let length = match (letter, count) {
            ('V' | 'z', _) => text
                .find(|letter: char| !letter.is_ascii_alphanumeric() && !"/_+-:".contains(letter))
                .unwrap_or(text.len()),
            ('X', _) | ('Z', 5) if text.starts_with(['Z', 'z']) => 1,
            ('X' | 'x', 3) | ('Z', 5) => 6,
            ('X' | 'x', 1) if text.bytes().skip(1).take_while(u8::is_ascii_digit).count() < 4 => 3,
            _ => 5,
        };
        let (name, rest) = text.split_at_checked(length)?;
        let has_right_form = matches!(letter, 'V' | 'z')
            || length == 1
            || (name.starts_with(['+', '-']) && name.contains(':') == (length == 6));
        self.zone = Some(times::zone(if name == "z" { "Z" } else { name }).ok().filter(|_| has_right_form)?);
        Some(rest)
    }

    fn local(&self) -> Option<i64> {
        let year = self.get('y').unwrap_or(1970);
        let part = |letter: char| u32::try_from(self.get(letter).unwrap_or(1)).ok();
        let mut days = civil::days(Some(year).filter(|year| *year < 300_000)?, part('M')?, part('d')?)?;
        if let Some(ordinal) = self.get('D') {
            days = civil::days(year, 1, 1)?.checked_add(ordinal - 1)?;
            let date = Date::of(days);
            let agrees = |letter: char, number: u32| self.get(letter).is_none_or(|given| given == i64::from(number));
            (date.year == year && agrees('M', date.month) && agrees('d', date.day)).then_some(())?;
        }
        let half = self.get('a');
        let hour = match self.get('H') {
            Some(hour) => half.is_none_or(|half| half == hour / 12 * 12).then_some(hour)?,
            None => Some(self.get('K').unwrap_or(0)).filter(|hour| *hour < 12)? + half.unwrap_or(0),
        };
        let clock = times::clock_micros(hour, self.get('m').unwrap_or(0), self.get('s').unwrap_or(0))?;
        times::at(days, clock + self.get('S').unwrap_or(0))
    }
}
