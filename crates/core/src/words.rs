//! Numbers, sizes and names as people read them.

use std::borrow::Cow;
use std::ops::RangeInclusive;

/// Formats a number as `1,234,567`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Formats a change as `+1,204` or `−3`.
pub fn signed(value: i128) -> String {
    let size = u64::try_from(value.unsigned_abs()).unwrap_or(u64::MAX);
    format!("{}{}", if value < 0 { '−' } else { '+' }, number(size))
}

/// Formats a count as `1 file` or `1,024 files`.
pub fn count(how_many: impl TryInto<u64>, noun: &str) -> String {
    let how_many = how_many.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", number(how_many), if how_many == 1 { "" } else { "s" })
}

/// Formats a size as `812 B`, `3.4 KB` or `241 MB`, in powers of 1,000.
pub fn bytes(size: u64) -> String {
    scaled(size, &[" B", " KB", " MB", " GB", " TB", " PB", " EB"])
}

/// Formats a number as `9,400` or `1.6 M`.
pub fn compact(value: u64) -> String {
    if value < 1_000_000 { number(value) } else { scaled(value, &["", " K", " M", " B", " T"]) }
}

fn scaled(value: u64, units: &[&str]) -> String {
    let mut value = value as f64;
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let decimals = usize::from(unit > 0 && value < 9.95);
    format!("{value:.decimals$}{}", units[unit])
}

/// Formats a share as `20%` or `0.4%`. Only none is `0%`, and only all is `100%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        ..=0.0 => "0%".into(),
        ..0.1 => "under 0.1%".into(),
        percent @ (..9.95 | 99.5..99.9) => format!("{percent:.1}%").replace(".0%", "%"),
        99.9..100.0 => "over 99.9%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// Formats a duration in its largest whole unit, as in `7 days` or `5 hours`.
pub fn span(millis: i64) -> String {
    let millis = millis.max(0);
    let units = [(86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute")];
    let fits = units.into_iter().find(|&(size, _)| millis >= 2 * size || millis == size);
    let (size, unit) = fits.unwrap_or(if millis == 0 { units[1] } else { (1000, "second") });
    count(millis / size, unit)
}

/// Formats a list as `a, b and c`, and cuts a long one short.
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{} more", number(more as u64))),
    }
    match shown.split_last() {
        None => "none".into(),
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
    }
}

/// The numbers must be in ascending order.
pub fn runs(numbers: impl IntoIterator<Item = u64>) -> Vec<RangeInclusive<u64>> {
    let mut runs: Vec<RangeInclusive<u64>> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some(run) if run.end() + 1 == number => *run = *run.start()..=number,
            _ => runs.push(number..=number),
        }
    }
    runs
}

/// Formats versions as `version 3` or `versions 0 to 4 and 9`.
pub fn versions(numbers: impl IntoIterator<Item = u64>) -> String {
    let runs = runs(numbers);
    let texts = runs.iter().map(|run| match (run.start(), run.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first} to {last}"),
    });
    match &runs[..] {
        [] => "no version".into(),
        [only] if only.start() == only.end() => format!("version {}", only.start()),
        _ => format!("versions {}", list(texts)),
    }
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}

/// Capitalizes an error's message, unless it starts with a name, such as a file's.
pub fn sentence(message: &str) -> String {
    let starts_with_word = message.split(' ').next().is_some_and(|word| word.chars().all(char::is_alphabetic));
    let text = clipped(message, 2000);
    if starts_with_word && !message.starts_with("deltaglass") { capitalized(&text) } else { text.into() }
}

/// The candidate that a mistyped name most likely meant.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(&name, &candidate.to_lowercase()))
}

/// Whether a character could move a terminal's cursor or reorder the text around it.
pub fn is_control(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control characters as Rust does.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut safe = String::new();
    for letter in text.chars() {
        if is_control(letter) { safe.extend(letter.escape_default()) } else { safe.push(letter) }
    }
    safe.into()
}

/// Escapes control characters other than newlines as `\u001b`, which JSON, Python and YAML all read back.
pub fn escaped(text: &str) -> Cow<'_, str> {
    let is_unsafe = |letter: char| letter != '\n' && is_control(letter) || matches!(letter, '\u{2028}' | '\u{2029}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|letter| if is_unsafe(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() })
        .collect()
}

pub fn shell_quoted(text: &str) -> String {
    if let Some(quoted) = shlex::try_quote(text).ok().filter(|_| !text.contains(is_control)) {
        return quoted.into();
    }
    // Plain quotes cannot escape a control character, and showing one raw could end the line.
    format!("$'{}'", text.as_bytes().escape_ascii())
}

/// Keeps at most `limit` characters, with an ellipsis in place of the rest.
pub fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    text.char_indices().nth(limit).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// Clips two values to `limit` characters each. Long ones lose most of the start and end that they share.
pub fn differing_parts(values: [Option<String>; 2], limit: usize) -> [Option<String>; 2] {
    const CONTEXT: usize = 8;
    let clip = |text: &str| Some(clipped(text, limit).into_owned());
    let [Some(old), Some(new)] = &values else { return values.map(|text| clip(&text?)) };
    if old == new || old.len().max(new.len()) <= 5 * CONTEXT {
        return [clip(old), clip(new)];
    }
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
        let letters: Vec<char> = pairs.take_while(|(a, b)| a == b).map(|(letter, _)| letter).collect();
        letters[..letters.len().saturating_sub(CONTEXT)].iter().map(|letter| letter.len_utf8()).sum::<usize>()
    };
    let start = shared(&mut old.chars().zip(new.chars()));
    let end = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    let dots = |cut: usize| if cut > 0 { "…" } else { "" };
    [old, new].map(|text| clip(&format!("{}{}{}", dots(start), &text[start..text.len() - end], dots(end))))
}

/// Rewrites `1.5E-7` as `0.00000015`. Returns `None` if the exponent is not a number, or is too large for a decimal.
pub fn without_exponent(number: &str) -> Option<String> {
    let Some((mantissa, exponent)) = number.split_once(['e', 'E']) else { return Some(number.to_owned()) };
    let exponent: isize = exponent.parse().ok().filter(|exponent| (-80..=80).contains(exponent))?;
    let sign = if mantissa.starts_with('-') { "-" } else { "" };
    let mantissa = mantissa.trim_start_matches(['-', '+']);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let zeros = "0".repeat(exponent.unsigned_abs());
    let digits = if exponent < 0 {
        format!("{zeros}{whole}{fraction}")
    } else {
        format!("{whole}{fraction:0<width$}", width = exponent.unsigned_abs())
    };
    let (whole, fraction) = digits.split_at_checked(whole.len() + exponent.max(0).unsigned_abs())?;
    let whole = whole.trim_start_matches('0');
    Some(format!("{sign}{whole:0>1}.{fraction}"))
}

/// Works like [`str::strip_prefix`], in any case of ASCII letters.
pub fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_round_without_reaching_a_thousand() {
        assert_eq!([0, 999, 3_440, 999_600, 241_000_000].map(bytes), ["0 B", "999 B", "3.4 KB", "1.0 MB", "241 MB"]);
    }

    #[test]
    fn a_share_is_never_rounded_to_none_or_all() {
        let shown = [0.0, 0.0001, 0.004, 0.05, 0.2, 0.996, 0.9999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "under 0.1%", "0.4%", "5%", "20%", "99.6%", "over 99.9%", "100%"]);
    }

    #[test]
    fn versions_join_into_runs() {
        assert_eq!(versions([0, 1, 2, 9]), "versions 0 to 2 and 9");
        assert_eq!(versions([3]), "version 3");
    }

    #[test]
    fn long_values_are_cut_to_where_they_differ() {
        let text = |middle: &str| Some(format!("{}{middle}{}", "é".repeat(300), "z".repeat(300)));
        let parts = differing_parts([text("old"), text("new")], 200);
        assert_eq!(parts.map(Option::unwrap), ["…ééééééééoldzzzzzzzz…", "…éééééééénewzzzzzzzz…"]);
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}é"), "a\\u{1b}[2J\\n\\u{9b}é");
    }
}
