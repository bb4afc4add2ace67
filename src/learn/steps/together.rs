//! The lessons in which several readers and writers share a table.

use std::sync::mpsc::sync_channel;

use super::{Action, lines};
use crate::delta::{Error, Result};
use crate::learn::lab::{Lab, Seen, refusal};
use crate::learn::relay::{self, Options};
use crate::learn::scribe::{Scribe, rows};
use crate::words::count;

const TICKS: &str = "value long";

/// Streams for 15 seconds on one thread, while this one counts after 7 and after 13.
fn stream_and_count(lab: &Lab<'_>) -> Result<Seen> {
    let (mut scribe, (clock, seconds)) = (lab.scribe("ticks")?, sync_channel(0));
    let first = lab.table("ticks")?.latest()?.totals().rows().unwrap_or(0);
    lab.progress.begin("Streaming", 15);
    let stream = move || {
        for second in 1..=15 {
            std::thread::sleep(lab.second);
            lab.progress.advance(1)?;
            if second % 5 == 0 {
                let batch = rows(TICKS, &lines(first + second - 5..first + second, |value| value.to_string()))?;
                scribe.commit_batch(scribe.stage(vec![batch])?, "ticks", ((first + second) / 5) as i64)?;
            }
            clock.send(second).map_err(|_| Error::internal("the reader has stopped."))?;
        }
        Ok::<_, Error>(())
    };
    let quiet = Lab { progress: &lab.progress.silent(), folder: lab.folder.clone(), ..*lab };
    let counts = std::thread::scope(|scope| {
        let writer = std::thread::Builder::new().stack_size(crate::delta::STACK_BYTES).spawn_scoped(scope, stream)?;
        let moments = seconds.into_iter().filter(|second| [7, 13].contains(second));
        let counts: Result<Vec<String>> = moments.map(|_| quiet.ask("ticks", "SELECT count(*) FROM t")).collect();
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(counts)
    })?;
    Ok(["first", "second"].into_iter().zip(counts).fold(lab.seen("ticks")?, |seen, (name, rows)| seen.with(name, rows)))
}

pub const STREAM: &[Action] = &[|lab| lab.create("ticks", TICKS).and_then(|_| lab.seen("ticks")), stream_and_count];

const ORDERS: &str = "id long, status string, day string";
const BRONZE: &str = "bronze/orders";
const SILVER: &str = "silver/orders";

fn land(lab: &Lab<'_>, days: std::ops::Range<u64>) -> Result<()> {
    let mut scribe = lab.scribe(BRONZE)?;
    days.into_iter().try_for_each(|day| {
        scribe.append(rows(ORDERS, &lines(day * 5..day * 5 + 5, |id| format!("{id},placed,d{day}")))?)
    })
}

/// Runs the stream, and points at bronze if that stopped it.
fn relay(lab: &Lab<'_>, options: Options) -> Result<Seen> {
    let stopped = relay::run(&lab.path(BRONZE)?, &lab.path(SILVER)?, options, &mut || lab.progress.check())?;
    let silver = lab.table(SILVER)?.latest()?;
    Ok(lab
        .seen(if stopped.is_some() { BRONZE } else { SILVER })?
        .with("stopped", stopped.map_or("none".into(), |version| version.to_string()))
        .with("position", silver.writers().get(relay::STREAM).map_or(-1, |(version, _)| *version))
        .with("bronze", lab.ask(BRONZE, "SELECT count(*) FROM t")?)
        .with("silver", lab.ask(SILVER, "SELECT count(*) FROM t")?)
        .with("distinct", lab.ask(SILVER, "SELECT count(DISTINCT id) FROM t")?)
        .with("paid", lab.ask(SILVER, "SELECT count(*) FROM t WHERE status = 'paid'")?))
}

const PLAIN: Options = Options { ignore_deletes: false, skip_change_commits: false };
const IGNORING: Options = Options { ignore_deletes: true, ..PLAIN };

pub const BRONZE_TO_SILVER: &[Action] = &[
    |lab| {
        Scribe::create(&lab.path(BRONZE)?, ORDERS, &["day"], &[])?;
        lab.create(SILVER, ORDERS)?;
        land(lab, 0..2).and_then(|()| relay(lab, PLAIN))
    },
    |lab| land(lab, 2..4).and_then(|()| relay(lab, PLAIN)),
    |lab| lab.scribe(BRONZE)?.delete("day = 'd0'").and_then(|()| relay(lab, PLAIN)),
    |lab| relay(lab, IGNORING),
    |lab| lab.scribe(BRONZE)?.update("status", "'paid'", "id = 7").and_then(|()| relay(lab, IGNORING)),
    |lab| relay(lab, Options { skip_change_commits: true, ..PLAIN }),
];

const ACCOUNTS: &str = "id long, balance long";

pub const RACE: &[Action] = &[
    |lab| lab.create("accounts", ACCOUNTS)?.append(rows(ACCOUNTS, "1,100")?).and_then(|()| lab.seen("accounts")),
    |lab| {
        let (mut first, mut second) = (lab.scribe("accounts")?.by("writer-a"), lab.scribe("accounts")?.by("writer-b"));
        let read = lab.seen("accounts")?.version;
        first.append(rows(ACCOUNTS, "2,50")?)?;
        second.append(rows(ACCOUNTS, "3,75")?)?;
        Ok(lab.seen("accounts")?.with("read", read).with("wanted", read + 1))
    },
    |lab| {
        let (mut first, mut second) = (lab.scribe("accounts")?.by("writer-a"), lab.scribe("accounts")?.by("writer-b"));
        first.update("balance", "balance - 30", "id = 1")?;
        let error = refusal(second.update("balance", "balance - 80", "id = 1"))?;
        let items = crate::delta::maintain::vacuum::survey(&lab.table("accounts")?, lab.progress)?.items;
        let orphans = items.iter().filter(|item| item.role == crate::delta::storage::Role::Unnamed).count();
        Ok(lab
            .seen("accounts")?
            .with("error", error)
            .with("orphans", count(orphans, "file"))
            .with("balance", lab.ask("accounts", "SELECT balance FROM t WHERE id = 1")?))
    },
];
