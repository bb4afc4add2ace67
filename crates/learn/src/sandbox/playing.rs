//! Plays a lesson's own statements, and measures what they did.

use deltaglass_core::{ErrorKind, Progress, Result, error};

use super::Sandbox;
use super::progress::{LessonProgress, Standing, Start, StepOutcome};
use crate::console::folder_image::FolderImage;
use crate::console::statements;
use crate::console::{Console, Reply};
use crate::figures::Figures;
use crate::lesson::{Block, Claim};

/// Sees each block after it has run, with its replies.
pub type Watch<'a> = &'a mut dyn FnMut(&Block, &[Reply], &Console) -> Result<()>;

impl Sandbox {
    /// Empties the folder, and runs the set-up.
    pub(super) fn set_up(&mut self, progress: &Progress, watch: Watch<'_>) -> Result<()> {
        FolderImage::default().restore(&self.folder)?;
        self.record = LessonProgress::new(self.lesson.checksum);
        self.play_blocks(&self.lesson.clone().setup, progress, watch)?;
        self.mark_start(progress)
    }

    pub(super) fn play_to(&mut self, standing: Standing, progress: &Progress) -> Result<()> {
        self.set_up(progress, &mut |_, _, _| Ok(()))?;
        let steps = if standing.is_solved { usize::MAX } else { standing.steps };
        for _ in 0..steps.min(self.lesson.steps.len()) {
            self.play_step(None, progress, &mut |_, _, _| Ok(()))?;
        }
        self.record.is_solved = standing.is_solved;
        Ok(())
    }

    /// Makes the tables again, and keeps the learner's guesses.
    pub(super) fn play_again(&mut self, progress: &Progress) -> Result<()> {
        let LessonProgress { steps, is_solved, .. } = self.record.clone();
        self.play_to(Standing { steps: steps.len(), is_solved: false }, progress)?;
        self.record.steps = steps;
        self.record.is_solved = is_solved;
        self.record.add(Reply::saying("The tables are back to where the lesson left them. Undo brings yours back."));
        Ok(())
    }

    pub(super) fn play_step(&mut self, guess: Option<usize>, progress: &Progress, watch: Watch<'_>) -> Result<()> {
        let Some(step) = self.next_step().cloned() else { return Ok(()) };
        self.play_blocks(&step.blocks, progress, watch)?;
        self.figures = self.figures_of(self.record.console.table.as_deref(), progress)?;
        let mut right = None;
        if let Some(guess) = &step.guess {
            let holding = self.test(&guess.choices, progress)?;
            let count = holding.iter().filter(|holds| **holds).count();
            if count != 1 {
                let error = error!(Invalid, "{count} of this guess's choices hold after the step, and just one must.");
                return Err(self.lesson.fault(guess.line, error));
            }
            right = holding.iter().position(|holds| *holds);
        }
        self.record.steps.push(StepOutcome { guess, right, result: self.figures.fill(&step.result) });
        self.mark_start(progress)
    }

    pub(super) fn play_blocks(&mut self, blocks: &[Block], progress: &Progress, watch: Watch<'_>) -> Result<()> {
        let figures = self.figures.clone();
        for block in blocks {
            let statements = statements::split(&figures.fill(&block.text));
            let mut replies = Vec::new();
            for (at, statement) in statements.iter().enumerate() {
                let must_fail = block.fails && at + 1 == statements.len();
                let before_refusal = must_fail.then(|| FolderImage::take(&self.folder, &self.image)).transpose()?;
                let line = block.line + statement.line;
                let reply =
                    self.run_statement(&statement.text, progress).map_err(|error| self.lesson.fault(line, error))?;
                if reply.is_refusal != must_fail {
                    let cause =
                        if must_fail { "this statement is marked `fails`, but it worked." } else { &reply.sentence };
                    return Err(self.lesson.fault(line, error!(Invalid, "{cause}")));
                }
                if let Some(image) = before_refusal {
                    image.restore(&self.folder)?;
                }
                replies.push(reply);
            }
            watch(block, &replies, &self.console())?;
        }
        Ok(())
    }

    /// From here on, the figures count the commits and files that follow.
    fn mark_start(&mut self, progress: &Progress) -> Result<()> {
        self.image = FolderImage::take(&self.folder, &self.image)?;
        let console = self.console();
        let tables = console.open_all(progress)?;
        let versions = tables.into_iter().map(|named| (named.name, named.table.latest_version())).collect();
        self.record.start = Start { table: console.state.table, versions, fingerprint: self.fingerprint() };
        self.figures = self.figures_of(self.record.start.table.as_deref(), progress)?;
        Ok(())
    }

    fn figures_of(&self, table: Option<&str>, progress: &Progress) -> Result<Figures> {
        // The learner may have deleted the table, and then it has no figures.
        let named = table.and_then(|name| self.console().open(name, progress).ok());
        let since = named.as_ref().and_then(|named| self.record.start.versions.get(&named.name).copied());
        Figures::measure(named.as_ref().map(|named| &named.table), since, self.record.transcript.last(), progress)
    }

    /// Fails, naming its line, on a condition that cannot be tested.
    pub(super) fn test(&self, claims: &[Claim], progress: &Progress) -> Result<Vec<bool>> {
        let test = |claim: &Claim| {
            let holds = self.figures.satisfy(&claim.condition, &self.console(), progress);
            holds.map_err(|error| self.lesson.fault(claim.line, error))
        };
        claims.iter().map(test).collect()
    }

    /// A goal is about the table that the last step left in the picture.
    pub(super) fn measure(&mut self, progress: &Progress) -> Result<()> {
        self.figures = self.figures_of(self.record.start.table.as_deref(), progress)?;
        self.checks.clear();
        for check in self.goal().map(|goal| goal.checks.clone()).unwrap_or_default() {
            // A check fails, and is not met, while a table or a column that it names is missing.
            let holds = match self.figures.satisfy(&check.condition, &self.console(), progress) {
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                holds => holds.unwrap_or(false),
            };
            self.checks.push(holds);
        }
        self.record.is_solved |= self.meets_goal();
        Ok(())
    }

    pub fn meets_goal(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|holds| *holds)
    }
}
