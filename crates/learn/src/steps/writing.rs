//! The lessons on how one writer changes a table.

use deltaglass_core::Result;
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_core::model::{At, time};
use deltaglass_core::words::count;
use deltaglass_maintain::edit::Edit;
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::analysis::inventory::{Class, Depth, Inventory};
use deltaglass_query::diff::{Feed, NetChange};
use deltaglass_query::sql::QueryScope;

use super::{RunStep, lines};
use crate::sandbox_writer::{SandboxWriter, rows};
use crate::step_context::{StepContext, StepResult, refusal};

const EVENTS: &str = "id long, kind string";
const PEOPLE: &str = "name string, age long";
const EVERYONE: &str = "SELECT name, age FROM t ORDER BY name";

fn events(ids: std::ops::Range<u64>, kind: &str) -> Result<arrow::array::RecordBatch> {
    rows(EVENTS, &lines(ids, |id| format!("{id},{kind}")))
}

fn with_rows_copied(context: &StepContext<'_>, name: &str) -> Result<StepResult> {
    let latest = context.table(name)?.latest()?;
    let copied = NetChange::between(latest.parent()?.as_ref(), &latest, context.progress)?.copied;
    let shares = Inventory::take(&latest, Depth::Everything, context.progress)?.shares(i64::MIN);
    let on_disk = shares.of(Class::Live).files + shares.of(Class::TimeTravel).files;
    Ok(context.result(name)?.with("copied", count(copied, "row")).with("on_disk", count(on_disk, "data file")))
}

fn with_people(context: &StepContext<'_>) -> Result<StepResult> {
    Ok(context.result("people")?.with("people", context.query("people", EVERYONE)?))
}

pub const FOLDER: &[RunStep] = &[
    |context| {
        context.create("events", EVENTS)?;
        context.with_listing(context.result("events")?, "events")
    },
    |context| {
        context.writer("events")?.append(events(0..10, "click")?)?;
        context.with_listing(context.result("events")?, "events")
    },
    |context| {
        context.writer("events")?.overwrite(events(10..15, "view")?)?;
        context.with_listing(with_rows_copied(context, "events")?, "events")
    },
];

pub const FILES: &[RunStep] = &[
    |context| {
        context.create("events", EVENTS)?.append(events(0..100, "click")?)?;
        context.result("events")
    },
    |context| {
        context.writer("events")?.update("kind", "'purchase'", "id = 42")?;
        with_rows_copied(context, "events")
    },
    |context| {
        context.writer("events")?.delete("id <> 42")?;
        with_rows_copied(context, "events")
    },
];

pub const MERGE: &[RunStep] = &[
    |context| {
        context.create("people", PEOPLE)?.append(rows(PEOPLE, "Alice,28\nBob,34")?)?;
        with_people(context)
    },
    |context| {
        context.writer("people")?.upsert(rows(PEOPLE, "Bob,35\nCarol,29")?, "name")?;
        with_people(context)
    },
    |context| {
        context.writer("people")?.delete_matching(rows("name string", "Alice")?, "name")?;
        with_people(context)
    },
];

pub const TIME_TRAVEL: &[RunStep] = &[
    |context| {
        let mut writer = context.create("people", PEOPLE)?;
        writer.append(rows(PEOPLE, "Alice,28\nBob,34\nCarol,29")?)?;
        writer.update("age", "0", "age > 0")?;
        with_people(context)
    },
    |context| {
        let then = context.query("people", "SELECT name, age FROM t VERSION AS OF 1 ORDER BY name")?;
        Ok(StepResult { version: 1, ..context.result("people")?.with("people", then) })
    },
    |context| {
        let table = context.table("people")?;
        let moment = table.snapshot_at(At::Version(2))?.commit().time - 1;
        let version = table.snapshot_at(At::Time(moment))?.version();
        let result = context.result("people")?.with("time", time::readable(moment)).with("found", version);
        Ok(StepResult { version, ..result })
    },
    |context| {
        context.apply(&Restore::plan(&context.table("people")?, At::Version(1), context.progress)?)?;
        with_people(context)
    },
];

const WITH_CITY: &str = "name string, age long, city string";

pub const SCHEMA: &[RunStep] = &[
    MERGE[0],
    |context| {
        let error = refusal(context.writer("people")?.append(rows(WITH_CITY, "Carol,29,Lisbon")?))?;
        Ok(context.result("people")?.with("error", error))
    },
    |context| {
        context.writer("people")?.append_with_new_columns(rows(WITH_CITY, "Carol,29,Lisbon")?)?;
        Ok(context
            .result("people")?
            .with("nulls", context.query("people", "SELECT count(*) FROM t WHERE city IS NULL")?))
    },
];

pub const FEED_AND_VECTORS: &[RunStep] = &[
    |context| {
        let mut writer = SandboxWriter::create(&context.path("with_feed")?, EVENTS, &[], &[(CHANGE_FEED, "true")])?;
        writer.append(events(0..100, "click")?)?;
        writer.update("kind", "'purchase'", "id = 42")?;
        let latest = context.table("with_feed")?.latest()?;
        let mut fed = 0;
        Feed::between(latest.parent()?.as_ref(), &latest)?.stream(context.progress, &mut |batch| {
            fed += batch.num_rows();
            Ok(())
        })?;
        Ok(with_rows_copied(context, "with_feed")?.with("fed", count(fed, "row")))
    },
    |context| {
        let properties = [("delta.enableDeletionVectors", "true")];
        let mut writer = SandboxWriter::create(&context.path("with_vectors")?, EVENTS, &[], &properties)?;
        writer.append(events(0..100, "click")?)?;
        context.result("with_vectors")
    },
    |context| {
        // The `deltalake` crate writes no deletion vectors.
        let table = context.table("with_vectors")?;
        let scope = QueryScope::of_table(&table, table.last_index());
        Edit::plan("DELETE FROM t WHERE id < 3", &scope, context.progress)?.apply(Consents::ALL, context.progress)?;
        with_rows_copied(context, "with_vectors")
    },
];
