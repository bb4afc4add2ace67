//! Writes seeded histories of a job that loads orders, for the search for anomalies.

use std::path::Path;

use deltaglass_core::model::time::{self, DAY, HOUR};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Fixture, fields, info, metadata, plain_protocol, remove, with};

pub const ORDERS: &str = "id long, ordered_at timestamp, region string, status string, amount double";

#[derive(Clone)]
pub struct Order {
    pub id: u64,
    pub time: i64,
    pub region: &'static str,
    pub status: String,
    pub amount: Option<f64>,
}

pub struct Shop {
    pub fixture: Fixture,
    pub has_statistics: bool,
    random: fastrand::Rng,
    orders: u64,
    files: usize,
    live: Vec<String>,
}

/// Returns when the job runs on each of `days` days. The last run was an hour ago.
pub fn mornings(days: i64) -> impl Iterator<Item = i64> {
    let last = time::now() - HOUR;
    (1..=days).map(move |day| last - (days - day) * DAY)
}

impl Shop {
    pub fn new(seed: u64) -> Self {
        let fixture = Fixture::named("orders");
        let mut definition = metadata(fields(ORDERS), &[], json!({}));
        definition["metaData"]["id"] = uuid::Uuid::new_v4().to_string().into();
        fixture.commit([info("CREATE TABLE", time::now() - 400 * DAY), plain_protocol(), definition]);
        let random = fastrand::Rng::with_seed(seed);
        Self { fixture, has_statistics: true, random, orders: 0, files: 0, live: Vec::new() }
    }

    /// Appends once a day, so that a day's number is its version. `tamper` may change that day's orders.
    pub fn daily(seed: u64, days: i64, mut tamper: impl FnMut(u64, &mut Vec<Order>)) -> Self {
        let mut shop = Self::new(seed);
        for (version, morning) in (1..).zip(mornings(days)) {
            let mut orders = shop.day(version, morning);
            tamper(version, &mut orders);
            shop.append(&orders, morning);
        }
        shop
    }

    /// The shop grows by a hundredth a day, and sells half as much on two days of the week.
    pub fn day(&mut self, day: u64, morning: i64) -> Vec<Order> {
        let season = if day % 7 < 2 { 0.5 } else { 1.0 };
        self.orders(300.0 * season * 1.01_f64.powi(day as i32), morning, DAY)
    }

    /// Makes about `usual` orders, spread over the `span` before `end`.
    pub fn orders(&mut self, usual: f64, end: i64, span: i64) -> Vec<Order> {
        let count = (usual * (0.93 + 0.14 * self.random.f64())) as i64;
        let order = |nth| {
            self.orders += 1;
            Order {
                id: self.orders,
                time: end - span + span * nth / count,
                region: ["AMER", "EMEA", "APAC"][self.random.usize(..3)],
                status: ["paid", "paid", "paid", "open", "refunded"][self.random.usize(..5)].into(),
                amount: Some((2000.0 + 6000.0 * self.random.f64()).round() / 100.0),
            }
        };
        (0..count).map(order).collect()
    }

    pub fn append(&mut self, orders: &[Order], at: i64) -> u64 {
        let add = self.file(orders);
        self.fixture.commit([written("WRITE", "Append", at), add])
    }

    pub fn overwrite(&mut self, orders: &[Order], at: i64) -> u64 {
        self.replace(written("WRITE", "Overwrite", at), orders, at)
    }

    /// Rewrites the table as `orders`, as a merge does. The log gives no row counts, so only a row diff shows them.
    pub fn merge(&mut self, orders: &[Order], at: i64) -> u64 {
        let mut commit = written("MERGE", "", at);
        commit["commitInfo"]["operationParameters"] = json!({ "predicate": "target.id = source.id" });
        self.replace(commit, orders, at)
    }

    /// Moves the table into a lakehouse.
    pub fn moved_to(mut self, root: &Path) -> Self {
        std::fs::create_dir_all(root.parent().unwrap()).unwrap();
        std::fs::rename(&self.fixture.root, root).unwrap();
        self.fixture.root = root.into();
        self
    }

    pub fn path(&self) -> &str {
        self.fixture.path()
    }

    fn replace(&mut self, commit: Value, orders: &[Order], at: i64) -> u64 {
        let removes = self.live.drain(..).map(|path| remove(&path, at)).collect_vec();
        let add = self.file(orders);
        self.fixture.commit([commit, add].into_iter().chain(removes))
    }

    fn file(&mut self, orders: &[Order]) -> Value {
        let line = |order: &Order| {
            let amount = order.amount.map(|amount| amount.to_string()).unwrap_or_default();
            format!("{},{},{},{},{amount}", order.id, time::rfc3339(order.time), order.region, order.status)
        };
        self.files += 1;
        let path = format!("{}.parquet", self.files);
        let add = self.fixture.add(&path, ORDERS, &orders.iter().map(line).join("\n"));
        self.live.push(path);
        let ids = || orders.iter().map(|order| order.id);
        let amounts = || orders.iter().filter_map(|order| order.amount);
        let stats = json!({
            "numRecords": orders.len(),
            "minValues": { "id": ids().min(), "amount": amounts().reduce(f64::min) },
            "maxValues": { "id": ids().max(), "amount": amounts().reduce(f64::max) },
            "nullCount": { "id": 0, "amount": orders.len() - amounts().count() },
        });
        with(add, json!({ "stats": self.has_statistics.then(|| stats.to_string()) }))
    }
}

/// A short load at version 25 spreads from bronze to gold. Another table repeats rows on that day, by chance.
pub fn lakehouse() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, minutes) in [("bronze/orders", 0), ("silver/orders", 10), ("gold/orders", 20), ("silver/returns", 15)] {
        let mut shop = Shop::new(minutes as u64).moved_to(&folder.path().join(name));
        for (version, morning) in (1..).zip(mornings(30)) {
            let mut orders = shop.day(version, morning);
            if version == 25 && name.ends_with("orders") {
                orders.truncate(40);
            } else if version == 25 {
                orders.extend_from_within(..60);
            }
            shop.append(&orders, morning + minutes * HOUR / 60);
        }
    }
    folder
}

fn written(operation: &str, mode: &str, at: i64) -> Value {
    json!({ "commitInfo": {
        "operation": operation,
        "operationParameters": { "mode": mode },
        "userName": "etl",
        "timestamp": at,
    } })
}
