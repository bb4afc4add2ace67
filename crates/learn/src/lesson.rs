//! The lessons' texts, joined to the code of their steps.
//!
//! A text is a `#` title and an introduction, then for each step a `##` title, a paragraph, fenced code, and a
//! last paragraph that starts with the view to look at, as in `Files: `, and has `{figures}` from the table. Code
//! that is marked `setup` is folded away. The last `##` is a question, the query that answers it, and a hint.

use std::sync::LazyLock;

use deltaglass_core::Result;
use itertools::Itertools;

use crate::step_context::{StepContext, StepResult};
use crate::steps::{self, RunStep};

pub struct Lesson {
    /// The name of the lesson's folder in the sandbox.
    pub name: &'static str,
    pub title: String,
    pub introduction: String,
    pub steps: Vec<LessonStep>,
    pub question: Quiz,
}

pub struct Quiz {
    pub text: String,
    pub query: String,
    pub view: String,
    pub hint: String,
}

pub struct CodeBlock {
    pub text: String,
    /// Whether the code only creates the sample data.
    pub is_setup: bool,
}

/// The text under one `##` heading.
#[derive(Default)]
struct Section {
    title: String,
    body: String,
    code: Vec<CodeBlock>,
    view: String,
    result: String,
}

pub struct LessonStep {
    pub title: String,
    pub body: String,
    pub code: Vec<CodeBlock>,
    pub view: String,
    result: String,
    action: RunStep,
}

macro_rules! lessons {
    ($($name:literal => $actions:expr,)*) => {
        vec![$(Lesson::parse($name, include_str!(concat!("../assets/lessons/", $name, ".md")), $actions)),*]
    };
}

pub static LESSONS: LazyLock<Vec<Lesson>> = LazyLock::new(|| {
    lessons! {
        "folder" => steps::writing::FOLDER,
        "files" => steps::writing::FILES,
        "merge" => steps::writing::MERGE,
        "time_travel" => steps::writing::TIME_TRAVEL,
        "schema" => steps::writing::SCHEMA,
        "stream" => steps::together::STREAM,
        "bronze_to_silver" => steps::together::BRONZE_TO_SILVER,
        "checkpoints" => steps::upkeep::CHECKPOINTS,
        "small_files" => steps::upkeep::SMALL_FILES,
        "vacuum" => steps::upkeep::VACUUM,
        "feed_and_vectors" => steps::writing::FEED_AND_VECTORS,
        "race" => steps::together::RACE,
        "bad_commit" => steps::repair::BAD_COMMIT,
    }
});

fn paragraph(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Section {
    fn parse(text: &str) -> Self {
        let (title, rest) = text.split_once('\n').unwrap_or((text, ""));
        let pieces: Vec<&str> = rest.split("```").collect();
        let code = |fenced: &&str| {
            let (language, text) = fenced.split_once('\n').unwrap_or_default();
            CodeBlock { text: text.lines().join("\n"), is_setup: language.trim().ends_with("setup") }
        };
        let (view, result) = pieces[1..].last().and_then(|last| last.split_once(": ")).unwrap_or_default();
        Self {
            title: paragraph(title.trim_start_matches('#')),
            body: paragraph(pieces[0]),
            code: pieces.iter().skip(1).step_by(2).map(code).collect(),
            view: paragraph(view),
            result: paragraph(result),
        }
    }
}

impl Lesson {
    fn parse(name: &'static str, text: &str, actions: &[RunStep]) -> Self {
        let mut sections = text.split("\n## ").map(Section::parse);
        let opening = sections.next().unwrap_or_default();
        let step = |(&action, section): (&RunStep, Section)| {
            let Section { title, body, code, view, result } = section;
            LessonStep { title, body, code, view, result, action }
        };
        let steps = actions.iter().zip(&mut sections).map(step).collect();
        let Section { body, code, view, result, .. } = sections.next().unwrap_or_default();
        let query = code.into_iter().map(|code| code.text).collect();
        let question = Quiz { text: body, query, view, hint: result };
        Self { name, title: opening.title, introduction: opening.body, steps, question }
    }
}

impl LessonStep {
    pub(super) fn run(&self, context: &StepContext<'_>) -> Result<StepResult> {
        (self.action)(context)
    }

    /// Fills in the figures. A stored result may lack one, and then its sentence is left out.
    pub fn result(&self, result: &StepResult) -> String {
        let mut text = String::new();
        for sentence in self.result.split_inclusive(". ") {
            let mut names = sentence.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
            if names.all(|name| result.figures.contains_key(name)) {
                text += sentence;
            }
        }
        for (name, value) in &result.figures {
            text = text.replace(&format!("{{{name}}}"), value);
        }
        text
    }
}
