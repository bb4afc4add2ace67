//! The `lesson` command: it plays a lesson's file in a temporary folder, to show that the lesson can be used.

use std::path::Path;
use std::sync::Arc;

use deltaglass_core::Result;
use deltaglass_core::words::count;
use deltaglass_learn::console::Reply;
use deltaglass_learn::lesson::Lesson;
use deltaglass_learn::race::Verdict;
use deltaglass_learn::sandbox::rehearsal;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::flags::Style;
use crate::terminal::Terminal;

pub fn check(path: &Path, style: Style, terminal: &mut Terminal) -> Result<()> {
    let lesson = Arc::new(Lesson::read(path)?);
    let progress = terminal.progress.clone();
    rehearsal::check(lesson.clone(), &progress, &mut |block, replies, console| {
        if style.json {
            return terminal.json(&json!({
                "line": block.line,
                "statements": replies.iter().map(reply_json).collect_vec(),
                "python": block.in_spark,
                "tables": rehearsal::tables(console, &progress)?,
            }));
        }
        for reply in replies {
            terminal.line(&format!("> {}", reply.statement.replace("\\\n", " ").split_whitespace().join(" ")))?;
            terminal.line(&format!("  {}", reply.sentence))?;
            reply.lines.iter().try_for_each(|line| terminal.line(&format!("  {line}")))?;
        }
        Ok(())
    })?;
    if style.json {
        return Ok(());
    }
    let goal = if lesson.goal.is_some() { "a goal that its answer meets" } else { "no goal" };
    terminal.line(&format!("The lesson can be used. It has {}, and {goal}.", count(lesson.steps.len(), "step")))
}

fn reply_json(reply: &Reply) -> Value {
    json!({
        "statement": reply.statement,
        "reply": reply.sentence,
        "isRefused": reply.is_refusal,
        "rows": (!reply.columns.is_empty()).then_some(&reply.rows),
        "verdict": reply.verdict.map(Verdict::name),
    })
}
