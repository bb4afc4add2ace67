//! Puts right-to-left text in the order in which it is read.
//!
//! egui shapes each word in its own direction, but places the words from left to right. So the words are handed to it
//! in visual order, each as a section of its own.

use egui::text::{ByteIndex, LayoutJob, LayoutSection};
use egui::{Painter, TextFormat};
use unicode_bidi::{BidiClass, Direction, Level, ParagraphBidiInfo, bidi_class, get_base_direction};

fn is_rtl_letter(letter: char) -> bool {
    // The Unicode lookup is slow, and every arrow and dash in the window comes by here.
    let may_be = matches!(letter, '\u{590}'..='\u{8ff}' | '\u{200f}' | '\u{fb1d}'..);
    may_be && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

/// The shaper would reverse a run of these digits, as it does their script's letters.
fn is_arabic_digit(letter: char) -> bool {
    matches!(letter, '\u{660}'..='\u{66c}' | '\u{6f0}'..='\u{6f9}')
}

pub fn is_needed(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|letter| is_rtl_letter(letter) || is_arabic_digit(letter))
}

pub fn starts_on_right(text: &str) -> bool {
    get_base_direction(text) == Direction::Rtl
}

fn mirrored(letter: char) -> char {
    const PAIRS: [[char; 2]; 5] = [['(', ')'], ['[', ']'], ['{', '}'], ['<', '>'], ['«', '»']];
    match PAIRS.iter().find(|pair| pair.contains(&letter)) {
        Some(&[open, close]) if letter == open => close,
        Some(&[open, _]) => open,
        None => letter,
    }
}

/// A line's pieces from left to right. A right-to-left word keeps its own order, which the shaper needs.
fn pieces(line: &str, level: Level) -> Vec<String> {
    if line.is_empty() {
        return Vec::new();
    }
    let (levels, runs) = ParagraphBidiInfo::new(line, Some(level)).visual_runs(0..line.len());
    let mut pieces = Vec::new();
    for run in runs {
        let text = &line[run.clone()];
        if levels[run.start].is_ltr() {
            pieces.extend(text.split_inclusive(is_arabic_digit).map(String::from));
            continue;
        }
        let mut words: Vec<String> = Vec::new();
        for letter in text.chars() {
            let is_mark = matches!(bidi_class(letter), BidiClass::NSM | BidiClass::BN);
            match words.last_mut() {
                Some(word) if is_mark || (is_rtl_letter(letter) && word.starts_with(is_rtl_letter)) => {
                    word.push(letter)
                }
                _ => words.push(mirrored(letter).into()),
            }
        }
        pieces.extend(words.into_iter().rev());
    }
    pieces
}

fn sections(job: &LayoutJob) -> impl Iterator<Item = (&str, &TextFormat)> {
    job.sections
        .iter()
        .map(|section| (&job.text[section.byte_range.start.0..section.byte_range.end.0], &section.format))
}

/// Each section is reordered by itself, so a value never changes places with the label or the arrow beside it.
pub fn reordered(job: LayoutJob) -> LayoutJob {
    if !is_needed(&job.text) {
        return job;
    }
    let mut visual = LayoutJob { text: String::new(), sections: Vec::new(), ..job.clone() };
    for (text, format) in sections(&job) {
        let level = if starts_on_right(text) { Level::rtl() } else { Level::ltr() };
        for (at, line) in text.split('\n').enumerate() {
            let line_break = (at > 0).then(|| "\n".to_owned());
            for piece in line_break.into_iter().chain(pieces(line, level)) {
                // `append` would join the sections again.
                let start = ByteIndex(visual.text.len());
                visual.text += &piece;
                visual.sections.push(LayoutSection::new(start..ByteIndex(visual.text.len()), format.clone()));
            }
        }
    }
    visual
}

/// Breaks the lines before they are reordered, so that the first words stay on the first line.
pub fn broken(job: &LayoutJob, width: f32, painter: &Painter) -> LayoutJob {
    let mut broken = LayoutJob::default();
    let mut used = 0.0;
    for (text, format) in sections(job) {
        for word in text.split_inclusive([' ', ',']) {
            let needed = painter.layout_no_wrap(word.into(), format.font_id.clone(), format.color).size().x + 1.0;
            if used > 0.0 && used + needed > width {
                broken.append("\n", 0.0, format.clone());
                used = 0.0;
            }
            broken.append(word, 0.0, format.clone());
            used += needed;
        }
    }
    broken
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visual(text: &str) -> String {
        let job = reordered(LayoutJob::single_section(text.into(), TextFormat::default()));
        sections(&job).map(|(text, _)| text).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn words_run_from_the_right_and_numbers_from_the_left() {
        let [one, two] = ["אחת", "שתיים"];
        assert_eq!(visual(&format!("{one} {two}")), format!("{two}| |{one}"));
        assert_eq!(visual(&format!("{one} (12.5) {two}!")), format!("!|{two}| |(|12.5|)| |{one}"));
        assert_eq!(visual(&format!("id: {one} {two}.")), format!("id: |{two}| |{one}|."));
        let [word, first, second] = ["رَقم", "\u{661}", "\u{662}"];
        assert_eq!(visual(&format!("{word} {first}{second}")), format!("{first}|{second}| |{word}"));
        assert_eq!(visual("plain, café"), "plain, café");
    }
}
