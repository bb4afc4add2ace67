//! Six weeks of a shop's daily jobs in bronze, silver and gold, with four faults to find.

use std::fmt::Write;
use std::path::Path;

use arrow::array::RecordBatch;
use deltaglass_core::model::time::{self, DAY, HOUR};
use deltaglass_core::{Progress, Result};
use deltaglass_table::log::actions::decode_path;
use deltaglass_table::log::names::commit_path;
use deltalake::kernel::Action;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::backdate::{backdate, set_file_time};
use crate::sandbox_writer::{SandboxWriter, rows};

pub const LAYERS: [&str; 3] = ["bronze", "silver", "gold"];
const DAYS: i64 = 42;
const MINUTE: i64 = 60_000;
/// The days on which the faults strike.
const SHORT_LOAD: i64 = 25;
const DOUBLE_LOAD: i64 = 31;
const OVERWRITE: i64 = 36;
const FIRST_NULLS: i64 = 38;

struct Feed {
    layer: &'static str,
    name: &'static str,
    columns: &'static str,
    /// The job runs this many minutes after the first of the night.
    delay: i64,
    /// Returns one day's rows as CSV.
    load: fn(&Day) -> String,
}

const PAYMENTS: &str = "payment_id long, paid_at timestamp, method string, amount decimal(10,2)";
const FEEDS: [Feed; 7] = [
    Feed { layer: "bronze", name: "payments", columns: PAYMENTS, delay: 0, load: raw_payments },
    Feed { layer: "silver", name: "payments", columns: PAYMENTS, delay: 12, load: clean_payments },
    Feed {
        layer: "gold",
        name: "daily_payments",
        columns: "day date, method string, payments long, total decimal(12,2)",
        delay: 24,
        load: daily_payments,
    },
    Feed {
        layer: "bronze",
        name: "clicks",
        columns: "click_id long, clicked_at timestamp, page string, load_ms long",
        delay: 40,
        load: clicks,
    },
    Feed {
        layer: "bronze",
        name: "sensors",
        columns: "reading_id long, read_at timestamp, site string, celsius double",
        delay: 55,
        load: sensors,
    },
    Feed {
        layer: "silver",
        name: "shipments",
        columns: "shipment_id long, sent_at timestamp, carrier string, weight_kg double",
        delay: 70,
        load: shipments,
    },
    Feed {
        layer: "silver",
        name: "tickets",
        columns: "ticket_id long, opened_at timestamp, topic string, minutes_open long",
        delay: 85,
        load: tickets,
    },
];

/// The day whose rows a job loads on the night after it.
struct Day {
    number: i64,
    start: i64,
}

struct Event {
    id: i64,
    time: String,
    category: &'static str,
    /// A number around 1, with a long tail.
    size: f64,
}

impl Day {
    /// The same seed gives the same events, so that silver and gold agree with bronze.
    fn events(&self, seed: u64, usual_rows: f64, categories: &[&'static str]) -> Vec<Event> {
        let mut random = fastrand::Rng::with_seed(seed << 32 | self.number as u64);
        // The first day of 1970 was a Thursday.
        let is_weekend = matches!(self.start / DAY % 7, 2 | 3);
        let count = (usual_rows * if is_weekend { 0.55 } else { 1.0 } * (0.95 + 0.1 * random.f64())) as i64;
        let event = |nth: i64| Event {
            id: self.number * 1000 + nth,
            time: time::rfc3339(self.start + nth * 86_400 / count * 1000),
            category: categories[random.usize(..categories.len())],
            size: (random.f64() + random.f64() - 1.0).exp(),
        };
        (0..count).map(event).collect()
    }
}

fn csv(events: &[Event], last_field: impl Fn(&Event) -> String) -> String {
    let mut text = String::new();
    for event in events {
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{},{},{},{}", event.id, event.time, event.category, last_field(event));
    }
    text
}

fn payments(day: &Day) -> Vec<Event> {
    let mut events = day.events(1, 300.0, &["card", "card", "card", "wallet", "transfer"]);
    if day.number == SHORT_LOAD {
        events.truncate(events.len() / 6);
    }
    events
}

fn cents(payment: &Event) -> u64 {
    (payment.size * 5500.0) as u64
}

fn money(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

fn raw_payments(day: &Day) -> String {
    csv(&payments(day), |payment| money(cents(payment)))
}

/// Every fiftieth payment is a test, which silver drops.
fn real_payments(day: &Day) -> Vec<Event> {
    payments(day).into_iter().filter(|payment| payment.id % 50 != 49).collect()
}

fn clean_payments(day: &Day) -> String {
    csv(&real_payments(day), |payment| money(cents(payment)))
}

fn daily_payments(day: &Day) -> String {
    let payments = real_payments(day);
    let line = |method: &str| {
        let own = || payments.iter().filter(|payment| payment.category == method);
        format!("{},{method},{},{}\n", time::utc(day.start).format("%F"), own().count(), money(own().map(cents).sum()))
    };
    ["card", "transfer", "wallet"].map(line).concat()
}

fn clicks(day: &Day) -> String {
    csv(&day.events(2, 240.0, &["/", "/search", "/item", "/cart"]), |click| format!("{:.0}", click.size * 320.0))
}

fn sensors(day: &Day) -> String {
    let celsius =
        |reading: &Event| if day.number >= FIRST_NULLS { String::new() } else { format!("{:.1}", 3.0 + reading.size) };
    csv(&day.events(3, 120.0, &["Leeds", "Lyon", "Austin"]), celsius)
}

fn shipments(day: &Day) -> String {
    csv(&day.events(4, 160.0, &["DHL", "UPS", "FedEx"]), |shipment| format!("{:.2}", shipment.size * 1.8))
}

fn tickets(day: &Day) -> String {
    csv(&day.events(5, 90.0, &["delivery", "refund", "account"]), |ticket| format!("{:.0}", ticket.size * 95.0))
}

/// Writes one layer's tables. The last night's jobs end before `now`.
pub fn write(layer: &str, folder: &Path, now: i64, progress: &Progress) -> Result<()> {
    let last_night = (now - 3 * HOUR) / DAY * DAY;
    let feeds = FEEDS.par_iter().filter(|feed| feed.layer == layer);
    feeds.try_for_each(|feed| feed.write(&folder.join(feed.name), last_night, progress))
}

impl Feed {
    fn write(&self, root: &Path, last_night: i64, progress: &Progress) -> Result<()> {
        let writer = SandboxWriter::create(root, self.columns, &[], &[])?;
        backdate(root, 0, last_night - DAYS * DAY)?;
        let mut log =
            Log { root, user: format!("etl-{}", self.name.replace('_', "-")), writer, version: 0, live: Vec::new() };
        for number in 0..DAYS {
            progress.check()?;
            let day = Day { number, start: last_night - (DAYS - number) * DAY };
            let time = day.start + DAY + (20 + self.delay + number * 7 % 5) * MINUTE;
            let batch = rows(self.columns, &(self.load)(&day))?;
            log.commit(batch.clone(), time, (self.name, number) == ("clicks", OVERWRITE))?;
            if (self.name, number) == ("shipments", DOUBLE_LOAD) {
                log.commit(batch, time + 9 * HOUR, false)?;
            }
        }
        Ok(())
    }
}

/// Writes commit files directly, since the `deltalake` crate would replay the log three times for each.
struct Log<'a> {
    root: &'a Path,
    user: String,
    writer: SandboxWriter,
    version: u64,
    /// The path and the size of each live file.
    live: Vec<(String, i64)>,
}

impl Log<'_> {
    fn commit(&mut self, batch: RecordBatch, time: i64, overwrites: bool) -> Result<()> {
        let mut actions = vec![json!({ "commitInfo": {
            "timestamp": time,
            "userName": self.user,
            "operation": "WRITE",
            "operationParameters": { "mode": if overwrites { "Overwrite" } else { "Append" } },
            "operationMetrics": { "numOutputRows": batch.num_rows().to_string() },
        } })];
        for (path, size) in self.live.extract_if(.., |_| overwrites) {
            actions.push(
                json!({ "remove": { "path": path, "size": size, "dataChange": true, "deletionTimestamp": time } }),
            );
        }
        for mut action in self.writer.stage(vec![batch])? {
            if let Action::Add(add) = &mut action {
                add.modification_time = time;
                set_file_time(&self.root.join(&*decode_path(&add.path)), time)?;
                self.live.push((add.path.clone(), add.size));
            }
            actions.push(serde_json::to_value(action)?);
        }
        self.version += 1;
        let path = self.root.join(commit_path(self.version));
        std::fs::write(&path, actions.iter().map(|action: &Value| format!("{action}\n")).collect::<String>())?;
        set_file_time(&path, time)
    }
}
