//! The lessons' texts, joined to the code of their steps.
//!
//! A text is a `#` title and an introduction, then for each step a `##` title, a paragraph, fenced code, and a
//! last paragraph that starts with the tab to look at, as in `Files: `, and has `{figures}` from the table.

use std::sync::LazyLock;

use super::step_context::{StepContext, StepResult};
use super::steps::{self, RunStep};
use crate::delta::Result;

pub struct Lesson {
    /// Its folder in the sandbox.
    pub name: &'static str,
    pub title: String,
    pub introduction: String,
    pub steps: Vec<LessonStep>,
}

pub struct LessonStep {
    pub title: String,
    pub body: String,
    pub code: String,
    pub tab: String,
    result: String,
    action: RunStep,
}

macro_rules! lessons {
    ($($name:literal => $actions:expr,)*) => {
        vec![$(Lesson::parse($name, include_str!(concat!("../../assets/lessons/", $name, ".md")), $actions)),*]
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

impl Lesson {
    fn parse(name: &'static str, text: &str, actions: &[RunStep]) -> Self {
        let titled = |part: &'_ str| {
            let (title, rest) = part.split_once('\n').unwrap_or((part, ""));
            (paragraph(title.trim_start_matches('#')), rest.to_owned())
        };
        let mut parts = text.split("\n## ").map(titled);
        let (title, introduction) = parts.next().unwrap_or_default();
        let step = |((title, rest), &action): ((String, String), &RunStep)| {
            let mut pieces = rest.split("```");
            let [body, code, result] = std::array::from_fn(|_| pieces.next().unwrap_or_default());
            let (tab, result) = result.split_once(": ").unwrap_or_default();
            let code = code.lines().skip(1).collect::<Vec<_>>().join("\n");
            LessonStep { title, body: paragraph(body), code, tab: paragraph(tab), result: paragraph(result), action }
        };
        Self { name, title, introduction: paragraph(&introduction), steps: parts.zip(actions).map(step).collect() }
    }
}

impl LessonStep {
    pub(super) fn run(&self, context: &StepContext<'_>) -> Result<StepResult> {
        (self.action)(context)
    }

    pub fn result(&self, result: &StepResult) -> String {
        let mut text = self.result.clone();
        for (name, value) in &result.figures {
            text = text.replace(&format!("{{{name}}}"), value);
        }
        text
    }
}
