//! Reads a time by a pattern.

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, Date};
use deltaglass_core::words::without_prefix;

use super::date_patterns::{MONTHS, Part, Pattern};
use crate::expr::spark::session;

impl Pattern {
    /// The fields that the pattern leaves out are taken from 1970-01-01 00:00:00.
    pub fn read(&self, text: &str, uses_zone: bool) -> Option<i64> {
        let mut found = DateFields::default();
        if !self.read_into(text, &mut found)?.is_empty() {
            return None;
        }
        let local = found.local()?;
        if uses_zone { found.zone.unwrap_or_else(session::zone).to_utc(local) } else { Some(local) }
    }

    /// Returns the rest of the text.
    fn read_into<'a>(&self, mut text: &'a str, found: &mut DateFields) -> Option<&'a str> {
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
    /// A number of variable width must leave enough digits for the fields of fixed width that follow it.
    fn fixed_width(&self) -> Option<usize> {
        match self {
            Self::Field('y' | 'M' | 'L' | 'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's', 2) => Some(2),
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
struct DateFields {
    /// Each number is stored at the [`place`] of its pattern letter.
    numbers: [Option<i64>; 10],
    zone: Option<Zone>,
}

fn place(letter: char) -> usize {
    ['y', 'M', 'd', 'D', 'H', 'K', 'a', 'm', 's'].iter().position(|own| *own == letter).unwrap_or(9)
}

impl DateFields {
    fn get(&self, letter: char) -> Option<i64> {
        self.numbers[place(letter)]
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
                (if letter == 'S' { civil::fraction_micros(digits)? } else { digits.parse().ok()? }, rest)
            }
        };
        let (letter, number) = match (letter, count) {
            ('y', 2) => ('y', 2000 + number),
            ('L', _) => ('M', number),
            ('k', _) => ('H', (1..=24).contains(&number).then_some(number % 24)?),
            ('h', _) => ('K', (1..=12).contains(&number).then_some(number % 12)?),
            _ => (letter, number),
        };
        (*self.numbers[place(letter)].get_or_insert(number) == number).then_some(rest)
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
        self.zone = Some(Zone::parse(if name == "z" { "Z" } else { name }).ok().filter(|_| has_right_form)?);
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
        let clock = civil::clock_micros(hour, self.get('m').unwrap_or(0), self.get('s').unwrap_or(0))?;
        civil::at(days, clock + self.get('S').unwrap_or(0))
    }
}
