//! Six weeks of a shop's daily jobs in bronze, silver and gold, with four faults to find.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Decimal128Array, Float64Array, Int64Array, StringArray};
use arrow::datatypes::DataType;
use deltaglass_core::model::time::{DAY, HOUR};
use deltaglass_core::{Progress, Result};
use rayon::prelude::*;
use serde_json::json;

use super::sample_table::{DataFile, SampleTable, commit_info};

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
    /// Returns the columns of one day's rows.
    load: fn(&Day) -> [ArrayRef; 4],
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
    time: i64,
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
            time: self.start + nth * 86_400 / count * 1000,
            category: categories[random.usize(..categories.len())],
            size: (random.f64() + random.f64() - 1.0).exp(),
        };
        (0..count).map(event).collect()
    }
}

/// Every table of events has an id, a time and a category, and then a column of its own.
fn columns(events: &[Event], last: ArrayRef) -> [ArrayRef; 4] {
    [
        Arc::new(Int64Array::from_iter_values(events.iter().map(|event| event.id))),
        Arc::new(Int64Array::from_iter_values(events.iter().map(|event| event.time * 1000))),
        Arc::new(StringArray::from_iter_values(events.iter().map(|event| event.category))),
        last,
    ]
}

/// The last column is a measurement, which is rounded to so many decimal `places`.
fn measured(events: &[Event], places: i32, measure: impl Fn(&Event) -> Option<f64>) -> [ArrayRef; 4] {
    let scale = 10_f64.powi(places);
    let values = events.iter().map(|event| Some((measure(event)? * scale).round() / scale));
    columns(events, Arc::new(Float64Array::from_iter(values)))
}

fn payments(day: &Day) -> Vec<Event> {
    let mut events = day.events(1, 300.0, &["card", "card", "card", "wallet", "transfer"]);
    if day.number == SHORT_LOAD {
        events.truncate(events.len() / 6);
    }
    events
}

fn cents(payment: &Event) -> i128 {
    (payment.size * 5500.0) as i128
}

fn money(cents: impl Iterator<Item = i128>) -> ArrayRef {
    Arc::new(Decimal128Array::from_iter_values(cents).with_data_type(DataType::Decimal128(12, 2)))
}

fn raw_payments(day: &Day) -> [ArrayRef; 4] {
    let payments = payments(day);
    columns(&payments, money(payments.iter().map(cents)))
}

/// Every fiftieth payment is a test, which silver drops.
fn real_payments(day: &Day) -> Vec<Event> {
    payments(day).into_iter().filter(|payment| payment.id % 50 != 49).collect()
}

fn clean_payments(day: &Day) -> [ArrayRef; 4] {
    let payments = real_payments(day);
    columns(&payments, money(payments.iter().map(cents)))
}

fn daily_payments(day: &Day) -> [ArrayRef; 4] {
    let payments = real_payments(day);
    let methods = ["card", "transfer", "wallet"];
    let groups = methods.map(|method| Vec::from_iter(payments.iter().filter(|payment| payment.category == method)));
    [
        Arc::new(Date32Array::from_value((day.start / DAY) as i32, methods.len())),
        Arc::new(StringArray::from_iter_values(methods)),
        Arc::new(Int64Array::from_iter_values(groups.iter().map(|group| group.len() as i64))),
        money(groups.iter().map(|group| group.iter().copied().map(cents).sum())),
    ]
}

fn clicks(day: &Day) -> [ArrayRef; 4] {
    measured(&day.events(2, 240.0, &["/", "/search", "/item", "/cart"]), 0, |click| Some(click.size * 320.0))
}

fn sensors(day: &Day) -> [ArrayRef; 4] {
    let celsius = |reading: &Event| (day.number < FIRST_NULLS).then_some(3.0 + reading.size);
    measured(&day.events(3, 120.0, &["Leeds", "Lyon", "Austin"]), 1, celsius)
}

fn shipments(day: &Day) -> [ArrayRef; 4] {
    measured(&day.events(4, 160.0, &["DHL", "UPS", "FedEx"]), 2, |shipment| Some(shipment.size * 1.8))
}

fn tickets(day: &Day) -> [ArrayRef; 4] {
    measured(&day.events(5, 90.0, &["delivery", "refund", "account"]), 0, |ticket| Some(ticket.size * 95.0))
}

/// Writes one layer's tables. The last night's jobs end before `now`.
pub fn write(layer: &str, folder: &Path, now: i64, progress: &Progress) -> Result<()> {
    let last_night = (now - 3 * HOUR) / DAY * DAY;
    let feeds = FEEDS.par_iter().filter(|feed| feed.layer == layer);
    feeds.try_for_each(|feed| feed.write(&folder.join(feed.name), last_night, progress))
}

impl Feed {
    fn write(&self, root: &Path, last_night: i64, progress: &Progress) -> Result<()> {
        let user = format!("etl-{}", self.name.replace('_', "-"));
        let table = SampleTable::create(root, self.columns, None, &user, last_night - DAYS * DAY)?;
        let mut job = Job { table, user, live: Vec::new() };
        for number in 0..DAYS {
            progress.check()?;
            let day = Day { number, start: last_night - (DAYS - number) * DAY };
            let time = day.start + DAY + (20 + self.delay + number * 7 % 5) * MINUTE;
            let columns = (self.load)(&day);
            job.load(&columns, time, (self.name, number) == ("clicks", OVERWRITE))?;
            if (self.name, number) == ("shipments", DOUBLE_LOAD) {
                job.load(&columns, time + 9 * HOUR, false)?;
            }
        }
        Ok(())
    }
}

struct Job {
    table: SampleTable,
    user: String,
    live: Vec<DataFile>,
}

impl Job {
    fn load(&mut self, columns: &[ArrayRef; 4], time: i64, overwrites: bool) -> Result<()> {
        let parameters = json!({ "mode": if overwrites { "Overwrite" } else { "Append" } });
        let info = commit_info(&self.user, "WRITE", parameters, &[("numOutputRows", columns[0].len())]);
        let mut actions = Vec::from_iter(self.live.extract_if(.., |_| overwrites).map(|old| old.remove(time, true)));
        let file = self.table.write_file(None, columns, time)?;
        actions.push(file.add(time, true));
        self.live.push(file);
        self.table.commit(info, actions, time)
    }
}
