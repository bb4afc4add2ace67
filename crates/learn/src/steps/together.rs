//! The lessons in which several readers and writers share a table.

use std::sync::mpsc::sync_channel;

use deltaglass_core::words::count;
use deltaglass_core::{Error, Result, STACK_BYTES, Version};
use deltaglass_query::analysis::inventory::Role;

use super::{RunStep, lines};
use crate::sandbox_writer::{SandboxWriter, rows};
use crate::step_context::{Attempt, StepContext, StepResult, refusal};
use crate::stream_copy::{Stream, StreamOptions};

const TICKS: &str = "value long";

/// Streams for 15 seconds on one thread, while this one counts after 7 and after 13.
fn stream_and_count(context: &StepContext<'_>) -> Result<StepResult> {
    let mut writer = context.writer("ticks")?;
    let (clock, seconds) = sync_channel(0);
    let first = context.table("ticks")?.latest()?.totals().rows().unwrap_or(0);
    context.progress.begin("Streaming", 15);
    let stream = move || {
        for second in 1..=15 {
            std::thread::sleep(context.second);
            context.progress.advance(1)?;
            if second % 5 == 0 {
                let batch = rows(TICKS, &lines(first + second - 5..first + second, |value| value.to_string()))?;
                writer.commit_batch(writer.stage(vec![batch])?, "ticks", ((first + second) / 5) as i64)?;
            }
            clock.send(second).map_err(|_| Error::internal("the reader has stopped."))?;
        }
        Ok::<_, Error>(())
    };
    let quiet = StepContext { progress: &context.progress.silent(), folder: context.folder.clone(), ..*context };
    let counts = std::thread::scope(|scope| {
        let writer = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, stream)?;
        let moments = seconds.into_iter().filter(|second| [7, 13].contains(second));
        let counts: Result<Vec<String>> = moments.map(|_| quiet.query("ticks", "SELECT count(*) FROM t")).collect();
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(counts)
    })?;
    Ok(context.result("ticks")?.with("first", &counts[0]).with("second", &counts[1]))
}

pub const STREAM: &[RunStep] = &[
    |context| {
        context.create("ticks", TICKS)?;
        context.result("ticks")
    },
    stream_and_count,
];

const ORDERS: &str = "id long, status string, day string";
const BRONZE: &str = "bronze/orders";
const SILVER: &str = "silver/orders";
const CHECKPOINTS: &str = "checkpoints";
const CHECKPOINT: &str = "checkpoints/orders";

fn append_days(context: &StepContext<'_>, days: std::ops::Range<u64>) -> Result<()> {
    let mut writer = context.writer(BRONZE)?;
    for day in days {
        writer.append(rows(ORDERS, &lines(day * 5..day * 5 + 5, |id| format!("{id},placed,d{day}")))?)?;
    }
    Ok(())
}

fn stream(context: &StepContext<'_>) -> Result<Stream> {
    let stream =
        Stream { source: context.path(BRONZE)?, target: context.path(SILVER)?, checkpoint: context.path(CHECKPOINT)? };
    stream.rebuild_checkpoint()?;
    Ok(stream)
}

/// Runs the stream, and points at bronze if that stopped it.
fn copy_to_silver(context: &StepContext<'_>, options: StreamOptions) -> Result<StepResult> {
    let stream = stream(context)?;
    let stopped = stream.run(options, &mut || context.progress.check())?;
    let batch = stream.last_batch()?.unwrap_or_default();
    Ok(context
        .result(if stopped.is_some() { BRONZE } else { SILVER })?
        .with("stopped", stopped.map_or("none".into(), |version| version.to_string()))
        .with("position", batch.last)
        .with("batch", batch.number)
        .with("bronze", context.query(BRONZE, "SELECT count(*) FROM t")?)
        .with("silver", context.query(SILVER, "SELECT count(*) FROM t")?)
        .with("distinct", context.query(SILVER, "SELECT count(DISTINCT id) FROM t")?)
        .with("paid", context.query(SILVER, "SELECT count(*) FROM t WHERE status = 'paid'")?))
}

fn crash_and_restart(context: &StepContext<'_>) -> Result<StepResult> {
    append_days(context, 4..5)?;
    let before = context.result(SILVER)?.version;
    let stream = stream(context)?;
    stream.run(SKIPPING, &mut || context.progress.check())?;
    let commit_marker = stream.commits(stream.last_batch()?.unwrap_or_default().number);
    std::fs::remove_file(&commit_marker).map_err(|cause| Error::io("delete", &commit_marker, &cause))?;
    let result = copy_to_silver(context, SKIPPING)?;
    let times = count(result.version - before, "time");
    context.with_listing(result.with("times", times), CHECKPOINTS)
}

const PLAIN: StreamOptions = StreamOptions { ignore_deletes: false, skip_change_commits: false };
const IGNORING: StreamOptions = StreamOptions { ignore_deletes: true, ..PLAIN };
const SKIPPING: StreamOptions = StreamOptions { skip_change_commits: true, ..PLAIN };

pub const BRONZE_TO_SILVER: &[RunStep] = &[
    |context| {
        SandboxWriter::create(&context.path(BRONZE)?, ORDERS, &["day"], &[])?;
        context.create(SILVER, ORDERS)?;
        append_days(context, 0..2)?;
        context.with_listing(copy_to_silver(context, PLAIN)?, CHECKPOINTS)
    },
    |context| {
        append_days(context, 2..4)?;
        context.with_listing(copy_to_silver(context, PLAIN)?, CHECKPOINTS)
    },
    |context| {
        context.writer(BRONZE)?.delete("day = 'd0'")?;
        copy_to_silver(context, PLAIN)
    },
    |context| copy_to_silver(context, IGNORING),
    |context| {
        context.writer(BRONZE)?.update("status", "'paid'", "id = 7")?;
        copy_to_silver(context, IGNORING)
    },
    |context| copy_to_silver(context, SKIPPING),
    crash_and_restart,
];

const ACCOUNTS: &str = "id long, balance long";

fn spark_exception(error: &str) -> Result<&'static str> {
    let names = [("added new data", "ConcurrentAppendException"), ("deleted data", "ConcurrentDeleteReadException")];
    let name = names.into_iter().find(|(words, _)| error.contains(words));
    name.map(|(_, name)| name).ok_or_else(|| Error::internal(format!("the race ended in `{error}`.")))
}

/// Extracts the conflict from an error, without the wrappers before it and the advice after it.
fn root_cause(error: &str) -> &str {
    let cause = error.split(". ").next().unwrap_or(error);
    cause.rsplit(": ").next().unwrap_or(cause)
}

/// Adds both writers' attempts. Writer A always wins, and B wrote either the latest version or nothing.
fn with_race(result: StepResult, read: Version) -> StepResult {
    let attempt = |writer: &str, wrote| Attempt { writer: writer.into(), read, wrote };
    let retried = Some(result.version).filter(|&version| version > read + 1);
    StepResult { attempts: vec![attempt("A", Some(read + 1)), attempt("B", retried)], ..result }
}

pub const RACE: &[RunStep] = &[
    |context| {
        context.create("accounts", ACCOUNTS)?.append(rows(ACCOUNTS, "1,100")?)?;
        context.result("accounts")
    },
    |context| {
        let mut first = context.writer("accounts")?.by("writer-a");
        let mut second = context.writer("accounts")?.by("writer-b");
        let read = context.result("accounts")?.version;
        first.append(rows(ACCOUNTS, "2,50")?)?;
        second.append(rows(ACCOUNTS, "3,75")?)?;
        Ok(with_race(context.result("accounts")?, read).with("read", read).with("wanted", read + 1))
    },
    |context| {
        let mut first = context.writer("accounts")?.by("writer-a");
        let mut second = context.writer("accounts")?.by("writer-b");
        let read = context.result("accounts")?.version;
        first.update("balance", "balance - 30", "id = 1")?;
        let error = refusal(second.update("balance", "balance - 80", "id = 1"))?;
        let items = deltaglass_maintain::vacuum::inventory(&context.table("accounts")?, context.progress)?.items;
        let orphans = items.iter().filter(|item| item.role == Role::Unnamed).count();
        Ok(with_race(context.result("accounts")?, read)
            .with("conflict", spark_exception(&error)?)
            .with("error", root_cause(&error))
            .with("orphans", count(orphans, "file"))
            .with("balance", context.query("accounts", "SELECT balance FROM t WHERE id = 1")?))
    },
];
