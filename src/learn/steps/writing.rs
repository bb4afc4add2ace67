//! The lessons on how one writer changes a table.

use super::{Action, lines};
use crate::delta::Result;
use crate::delta::definition::CHANGE_FEED;
use crate::delta::diff::feed::Feed;
use crate::delta::diff::net::Net;
use crate::delta::maintain::restore::Restore;
use crate::delta::storage::{Depth, Role, Survey};
use crate::delta::time::{self, At};
use crate::learn::lab::{Lab, Seen, refusal};
use crate::learn::scribe::{Scribe, rows};
use crate::learn::vectors;
use crate::words::count;

const EVENTS: &str = "id long, kind string";
const PEOPLE: &str = "name string, age long";
const EVERYONE: &str = "SELECT name, age FROM t ORDER BY name";

fn events(ids: std::ops::Range<u64>, kind: &str) -> Result<arrow::array::RecordBatch> {
    rows(EVENTS, &lines(ids, |id| format!("{id},{kind}")))
}

/// Adds what the last commit copied, and how many data files the folder holds.
fn with_copies(lab: &Lab<'_>, name: &str) -> Result<Seen> {
    let latest = lab.table(name)?.latest()?;
    let copied = Net::between(Some(&latest.table.snapshot(latest.step - 1)?), &latest, lab.progress)?.copied;
    let items = Survey::take(&latest, Depth::Everything, lab.progress)?.items;
    let on_disk = items.iter().filter(|item| matches!(item.role, Role::Live | Role::Removed)).count();
    Ok(lab.seen(name)?.with("copied", count(copied, "row")).with("on_disk", count(on_disk, "data file")))
}

fn with_people(lab: &Lab<'_>) -> Result<Seen> {
    Ok(lab.seen("people")?.with("people", lab.ask("people", EVERYONE)?))
}

pub const FOLDER: &[Action] = &[
    |lab| lab.create("events", EVENTS).and_then(|_| lab.seen("events")),
    |lab| lab.scribe("events")?.append(events(0..10, "click")?).and_then(|()| lab.seen("events")),
    |lab| lab.scribe("events")?.overwrite(events(10..15, "view")?).and_then(|()| with_copies(lab, "events")),
];

pub const FILES: &[Action] = &[
    |lab| lab.create("events", EVENTS)?.append(events(0..100, "click")?).and_then(|()| lab.seen("events")),
    |lab| lab.scribe("events")?.update("kind", "'purchase'", "id = 42").and_then(|()| with_copies(lab, "events")),
    |lab| lab.scribe("events")?.delete("id <> 42").and_then(|()| with_copies(lab, "events")),
];

pub const MERGE: &[Action] = &[
    |lab| lab.create("people", PEOPLE)?.append(rows(PEOPLE, "Alice,28\nBob,34")?).and_then(|()| with_people(lab)),
    |lab| lab.scribe("people")?.upsert(rows(PEOPLE, "Bob,35\nCarol,29")?, "name").and_then(|()| with_people(lab)),
    |lab| lab.scribe("people")?.delete_matching(rows("name string", "Alice")?, "name").and_then(|()| with_people(lab)),
];

pub const TIME_TRAVEL: &[Action] = &[
    |lab| {
        let mut scribe = lab.create("people", PEOPLE)?;
        scribe.append(rows(PEOPLE, "Alice,28\nBob,34\nCarol,29")?)?;
        scribe.update("age", "0", "age > 0").and_then(|()| with_people(lab))
    },
    |lab| {
        let then = lab.ask("people", "SELECT name, age FROM t VERSION AS OF 1 ORDER BY name")?;
        Ok(Seen { version: 1, ..lab.seen("people")?.with("people", then) })
    },
    |lab| {
        let table = lab.table("people")?;
        let moment = table.snapshot_at(At::Version(2))?.commit().time - 1;
        let version = table.snapshot_at(At::Time(moment))?.version();
        Ok(Seen { version, ..lab.seen("people")?.with("time", time::readable(moment)).with("found", version) })
    },
    |lab| {
        lab.apply(&Restore::plan(&lab.table("people")?, At::Version(1), lab.progress)?).and_then(|_| with_people(lab))
    },
];

const WITH_CITY: &str = "name string, age long, city string";

pub const SCHEMA: &[Action] = &[
    MERGE[0],
    |lab| {
        let error = refusal(lab.scribe("people")?.append(rows(WITH_CITY, "Carol,29,Lisbon")?))?;
        Ok(lab.seen("people")?.with("error", error))
    },
    |lab| {
        lab.scribe("people")?.append_with_new_columns(rows(WITH_CITY, "Carol,29,Lisbon")?)?;
        Ok(lab.seen("people")?.with("nulls", lab.ask("people", "SELECT count(*) FROM t WHERE city IS NULL")?))
    },
];

pub const FEED_AND_VECTORS: &[Action] = &[
    |lab| {
        let mut scribe = Scribe::create(&lab.path("with_feed")?, EVENTS, &[], &[(CHANGE_FEED, "true")])?;
        scribe.append(events(0..100, "click")?)?;
        scribe.update("kind", "'purchase'", "id = 42")?;
        let latest = lab.table("with_feed")?.latest()?;
        let mut fed = 0;
        Feed::between(Some(&latest.table.snapshot(latest.step - 1)?), &latest)?.stream(lab.progress, &mut |batch| {
            fed += batch.num_rows();
            Ok(())
        })?;
        Ok(with_copies(lab, "with_feed")?.with("fed", count(fed, "row")))
    },
    |lab| {
        let mut scribe =
            Scribe::create(&lab.path("with_vectors")?, EVENTS, &[], &[("delta.enableDeletionVectors", "true")])?;
        scribe.append(events(0..100, "click")?).and_then(|()| lab.seen("with_vectors"))
    },
    |lab| {
        vectors::delete(&lab.table("with_vectors")?.latest()?, "id < 3", lab.progress)?;
        with_copies(lab, "with_vectors")
    },
];
