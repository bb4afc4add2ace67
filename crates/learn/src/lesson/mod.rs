//! A lesson: a set-up, steps that each ask for a guess, and a goal. docs/lessons.md describes its file.

mod parse;
mod pieces;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use deltaglass_core::{Error, Result, bail, error, words};

use crate::console::statements::{self, Kind};

const MAX_FILE_BYTES: u64 = 200_000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lesson {
    /// The name of the lesson's folder in the sandbox.
    pub name: String,
    /// What errors call the lesson's file.
    pub source: String,
    /// Tells whether stored progress was made on this very text.
    pub checksum: u32,
    pub title: String,
    pub introduction: String,
    pub setup: Vec<Block>,
    pub steps: Vec<Step>,
    pub goal: Option<Goal>,
}

/// Statements for the console.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Block {
    pub text: String,
    /// The line of the first statement in the lesson's file.
    pub line: usize,
    /// Whether the last statement is meant to be refused.
    pub fails: bool,
    /// PySpark that does the same.
    pub in_spark: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Step {
    pub title: String,
    pub body: String,
    pub blocks: Vec<Block>,
    pub guess: Option<Guess>,
    /// What the learner reads afterwards. It may quote figures.
    pub result: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Guess {
    pub question: String,
    pub line: usize,
    /// The right choice is the one that holds after the step.
    pub choices: Vec<Claim>,
}

/// A sentence, and the condition under which it is true.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Claim {
    pub text: String,
    pub condition: String,
    pub line: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Goal {
    pub text: String,
    pub line: usize,
    pub checks: Vec<Claim>,
    pub hint: String,
    pub answer: Vec<Block>,
    /// An attempt that comes near the goal, and that the checks must refuse.
    pub miss: Vec<Block>,
}

/// Joins blocks into one text for the console.
pub fn script(blocks: &[Block]) -> String {
    blocks.iter().map(|block| block.text.trim_end_matches(';')).collect::<Vec<_>>().join(";\n")
}

macro_rules! lessons {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../assets/lessons/", $name, ".md")))),*]
    };
}

pub static LESSONS: LazyLock<Vec<Arc<Lesson>>> = LazyLock::new(|| {
    let texts = lessons! {
        "folder" "files" "merge" "time_travel" "schema" "stream" "bronze_to_silver" "checkpoints" "small_files" "vacuum"
        "feed_and_vectors" "race" "bad_commit" "column_mapping" "row_tracking" "clustering" "protocol" "broken_log"
        "anomaly" "erasure"
    };
    texts.into_iter().map(|(name, text)| built_in(name, text)).collect()
});

/// A table and the console, with nothing to solve.
pub static FREE_PLAY: LazyLock<Arc<Lesson>> =
    LazyLock::new(|| built_in("free_play", include_str!("../../assets/free_play.md")));

fn built_in(name: &str, text: &str) -> Arc<Lesson> {
    let lesson = Lesson::parse(text, &format!("{name}.md")).expect("the lessons are fixed, and tested");
    Arc::new(Lesson { name: name.into(), ..lesson })
}

impl Lesson {
    /// Reads a teacher's lesson. Each text has its own sandbox, so a changed file starts afresh.
    pub fn read(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io("read", path, &cause);
        let metadata = path.metadata().map_err(failed)?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            let limit = words::bytes(MAX_FILE_BYTES);
            bail!(OverLimit, "{} is not a lesson, which is a text file of at most {limit}.", path.display());
        }
        let source = path.display().to_string();
        let text = String::from_utf8(std::fs::read(path).map_err(failed)?).map_err(|cause| {
            let good = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
            let line = good.iter().filter(|&&byte| byte == b'\n').count() + 1;
            error!(Invalid, "{source}, line {line}: the text is not UTF-8.", hint = "Save the file as UTF-8.")
        })?;
        let lesson = Self::parse(&text, &source)?;
        Ok(Self { name: format!("own-{:08x}", lesson.checksum), ..lesson })
    }

    /// Says where in the lesson's file an error arose.
    pub fn fault(&self, line: usize, error: Error) -> Error {
        error.context(format_args!("{}, line {line}", self.source))
    }

    pub fn has_race(&self) -> bool {
        let blocks =
            self.steps.iter().flat_map(|step| &step.blocks).chain(self.goal.iter().flat_map(|goal| &goal.answer));
        let mut statements = blocks.flat_map(|block| statements::split(&block.text));
        statements.any(|statement| statements::kind(&statement.text) == Kind::RaceMove)
    }
}
