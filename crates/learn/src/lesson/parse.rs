//! Builds a lesson from the pieces of its file. Each refusal names a line.

use deltaglass_core::model::schema::unknown_name;
use deltaglass_core::{Error, Result, bail, error};
use strum::VariantArray;

use super::pieces::{Piece, PieceKind, label, pieces};
use super::{Block, Claim, Goal, Guess, Lesson, Step};
use crate::console::check_only_reads;
use crate::console::statements::{self, Kind};
use crate::figures::{self, Figure};

const MAX_STEPS: usize = 30;
const MAX_CHOICES: usize = 6;

impl Lesson {
    pub fn parse(text: &str, source: &str) -> Result<Self> {
        // Editors add a byte-order mark, and a page that is copied from brings spaces that do not break.
        let text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ");
        let pieces = pieces(&text.replace("\r\n", "\n").replace('\r', "\n"));
        let words = pieces.iter().flat_map(|piece| piece.text.split_whitespace()).collect::<Vec<_>>().join(" ");
        let mut lesson = Self { source: source.into(), checksum: crc32fast::hash(words.as_bytes()), ..Self::default() };
        let mut sections = pieces.chunk_by(|_, next| next.kind != PieceKind::Heading);
        match sections.next() {
            Some([title, rest @ ..]) if title.kind == PieceKind::Title && !title.text.is_empty() => {
                lesson.title.clone_from(&title.text);
                lesson.read_opening(rest)?;
            }
            _ => {
                let error = error!(Invalid, "a lesson starts with its title.", hint = "Write # and the title.");
                return Err(lesson.fault(pieces.first().map_or(1, |piece| piece.line), error));
            }
        }
        for section in sections {
            let (heading, rest) = (&section[0], &section[1..]);
            if lesson.goal.is_some() {
                return Err(lesson.fault(heading.line, error!(Invalid, "the goal must be the last section.")));
            } else if heading.text.eq_ignore_ascii_case("goal") {
                lesson.goal = Some(lesson.read_goal(heading, rest)?);
            } else {
                let step = lesson.read_step(heading, rest)?;
                lesson.steps.push(step);
            }
        }
        if lesson.setup.is_empty() && lesson.steps.is_empty() && lesson.goal.is_none() {
            let error = error!(Invalid, "the lesson has nothing to run.", hint = "Start a step with ##.");
            return Err(lesson.fault(pieces.last().map_or(1, |piece| piece.line), error));
        }
        Ok(lesson)
    }

    fn read_opening(&mut self, pieces: &[Piece]) -> Result<()> {
        for piece in pieces {
            let read = match &piece.kind {
                PieceKind::Paragraph if label(&piece.text).is_none() => append(&mut self.introduction, &piece.text),
                PieceKind::Code(words) => add_code(&mut self.setup, piece, words, &["setup"]),
                _ => Err(misplaced(piece, "Before the first ## come only the introduction and the set-up.")),
            };
            read.map_err(|error| self.fault(piece.line, error))?;
        }
        Ok(())
    }

    fn read_step(&self, heading: &Piece, pieces: &[Piece]) -> Result<Step> {
        let mut step = Step { title: heading.text.clone(), ..Step::default() };
        for piece in pieces {
            add_to_step(&mut step, piece).map_err(|error| self.fault(piece.line, error))?;
        }
        let (line, error) = match &step.guess {
            _ if self.steps.len() == MAX_STEPS => {
                (heading.line, error!(OverLimit, "a lesson has at most {MAX_STEPS} steps."))
            }
            _ if step.blocks.is_empty() => {
                (heading.line, error!(Invalid, "this step has no statement.", hint = "Add one, after a line ```sql."))
            }
            Some(guess) if !(2..=MAX_CHOICES).contains(&guess.choices.len()) => {
                (guess.line, error!(Invalid, "a guess needs 2 to {MAX_CHOICES} choices.", hint = "{ITEM}"))
            }
            _ => return Ok(step),
        };
        Err(self.fault(line, error))
    }

    fn read_goal(&self, heading: &Piece, pieces: &[Piece]) -> Result<Goal> {
        let mut goal = Goal { line: heading.line, ..Goal::default() };
        for piece in pieces {
            add_to_goal(&mut goal, piece).map_err(|error| self.fault(piece.line, error))?;
        }
        let error = match &goal {
            Goal { text, .. } if text.is_empty() => error!(Invalid, "the goal needs a sentence that says what to do."),
            Goal { checks, .. } if checks.is_empty() => error!(Invalid, "the goal has no check.", hint = "{ITEM}"),
            Goal { answer, .. } if answer.is_empty() => {
                error!(Invalid, "the goal has no answer.", hint = "Add one, after a line ```sql answer.")
            }
            _ => return Ok(goal),
        };
        Err(self.fault(heading.line, error))
    }
}

const ITEM: &str = "Write each as - Two rows: `row_count = 2`";

fn add_to_step(step: &mut Step, piece: &Piece) -> Result<()> {
    match (&piece.kind, label(&piece.text), &mut step.guess) {
        (PieceKind::Code(words), ..) => add_code(&mut step.blocks, piece, words, &["fails"]),
        (PieceKind::Paragraph, Some((label, question)), guess @ None) if label == "guess" => {
            *guess = Some(Guess { question: question.into(), line: piece.line, choices: Vec::new() });
            Ok(())
        }
        (PieceKind::Paragraph, None, None) if step.blocks.is_empty() => append(&mut step.body, &piece.text),
        (PieceKind::Paragraph, None, _) => append(&mut step.result, &piece.text),
        (PieceKind::Item, _, Some(guess)) => claim(piece).map(|choice| guess.choices.push(choice)),
        _ => Err(misplaced(piece, "A step has a text, statements, one Guess: with its choices, and a result.")),
    }
}

fn add_to_goal(goal: &mut Goal, piece: &Piece) -> Result<()> {
    match (&piece.kind, label(&piece.text)) {
        (PieceKind::Code(words), _) => {
            let is_python = words.first().is_some_and(|language| language == "python");
            let is_miss = words.iter().any(|word| word == "miss") || is_python && goal.answer.is_empty();
            add_code(
                if is_miss { &mut goal.miss } else { &mut goal.answer },
                piece,
                words,
                &["answer", "miss", "fails"],
            )
        }
        (PieceKind::Paragraph, Some((label, hint))) if label == "hint" => append(&mut goal.hint, hint),
        (PieceKind::Paragraph, None) => append(&mut goal.text, &piece.text),
        (PieceKind::Item, _) => claim(piece).map(|check| goal.checks.push(check)),
        _ => Err(misplaced(piece, "A goal has a text, checks, a Hint: and an answer.")),
    }
}

fn misplaced(piece: &Piece, advice: &str) -> Error {
    match piece.kind {
        PieceKind::UnclosedCode => error!(Invalid, "this code is never closed.", hint = "End it with a line ```."),
        PieceKind::Title => error!(Invalid, "a lesson has one title.", hint = "Start a step with ##."),
        _ => error!(Invalid, "this line does not belong here.").with_hint(advice),
    }
}

fn append(text: &mut String, paragraph: &str) -> Result<()> {
    if let Some(name) = figures::quoted(paragraph).find(|name| name.parse::<Figure>().is_err()) {
        return Err(unknown_name("figure", name, Figure::VARIANTS.iter().map(<&str>::from)));
    }
    *text = format!("{text} {paragraph}").trim_start().into();
    Ok(())
}

/// `marks` are the words that may follow the language here.
fn add_code(blocks: &mut Vec<Block>, piece: &Piece, words: &[String], marks: &[&str]) -> Result<()> {
    let (language, given) = words.split_first().map_or(("sql", words), |(first, rest)| (first.as_str(), rest));
    if let Some(mark) = given.iter().find(|mark| !marks.contains(&mark.as_str())) {
        let marks = marks.join(" or ");
        bail!(Invalid, "code here cannot be marked `{mark}`.", hint = "It can be marked {marks}.");
    }
    match (language, blocks.last_mut()) {
        ("python", Some(block)) if block.in_spark.is_none() => block.in_spark = Some(piece.text.clone()),
        ("python", _) => bail!(Invalid, "Python is only shown.", hint = "Put the SQL that does the same before it."),
        ("sql" | "sh", _) if statements::split(&piece.text).is_empty() => bail!(Invalid, "this code is empty."),
        ("sql" | "sh", _) => {
            let fails = given.iter().any(|mark| mark == "fails");
            blocks.push(Block { text: piece.text.clone(), line: piece.line + 1, fails, in_spark: None });
        }
        _ => bail!(Invalid, "`{language}` is not a language of lessons.", hint = "Write sql, sh or python."),
    }
    Ok(())
}

fn claim(piece: &Piece) -> Result<Claim> {
    let parts = piece.text.trim_end_matches('.').strip_suffix('`').and_then(|text| text.rsplit_once(": `"));
    let Some((text, condition)) = parts else { bail!(Invalid, "this item has no condition.", hint = "{ITEM}") };
    if statements::kind(condition) == Kind::Command {
        check_only_reads(condition)?;
    }
    Ok(Claim { text: text.into(), condition: condition.into(), line: piece.line })
}
