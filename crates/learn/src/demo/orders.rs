//! Four weeks in the life of a shop's orders table, with one bad update to find.

use std::path::Path;

use arrow::array::RecordBatch;
use deltaglass_core::model::time::{self, DAY, HOUR};
use deltaglass_core::{Progress, Result, Version};
use deltaglass_maintain::checkpoint::Checkpoint;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_table::log::names::commit_path;
use deltaglass_table::table::list_log;
use deltaglass_table::{Config, Store, Table};
use serde_json::{Value, json};

use super::backdate::{backdate, set_file_time};
use crate::sandbox_writer::{SandboxWriter, rows};

pub const COMMITS: u64 = 64;
const BAD_COMMIT: Version = 57;
const COLUMNS: &str =
    "order_id long, status string, amount decimal(10,2), region string, customer_id long, placed_at timestamp";
const COMMIT_INTERVAL: i64 = 11 * HOUR;

struct Shop {
    random: fastrand::Rng,
    start: i64,
    /// When each order was placed, by id.
    placed: Vec<i64>,
    has_coupons: bool,
    /// Writes the data files of appends, for which it needs only the schema.
    appender: SandboxWriter,
}

pub fn write(root: &Path, progress: &Progress) -> Result<()> {
    let start = time::now() - COMMITS as i64 * COMMIT_INTERVAL;
    let appender = SandboxWriter::create(root, COLUMNS, &["region"], &[])?;
    let mut shop =
        Shop { random: fastrand::Rng::with_seed(7), start, placed: Vec::new(), has_coupons: false, appender };
    let mut dated = 0;
    loop {
        let latest =
            list_log(&Store::new(root, &Config::default()), &Progress::default())?.commits.last().copied().unwrap_or(0);
        for version in dated..=latest {
            backdate(root, version, shop.time_of(version) + shop.random.i64(0..3 * HOUR))?;
            progress.advance(1)?;
        }
        dated = latest + 1;
        if latest > 0 && latest % 10 == 0 {
            let silent = progress.silent();
            Checkpoint::plan(&Table::at(root, &Config::default(), &silent)?, &silent)?.apply(Consents::ALL, &silent)?;
        }
        if dated >= COMMITS {
            return Ok(());
        }
        shop.commit(root, dated, &progress.silent())?;
    }
}

impl Shop {
    fn time_of(&self, version: Version) -> i64 {
        self.start + version as i64 * COMMIT_INTERVAL
    }

    fn commit(&mut self, root: &Path, version: Version, progress: &Progress) -> Result<()> {
        let writer = |user| SandboxWriter::open(root).map(|writer| writer.by(user));
        let table = || Table::at(root, &Config::default(), progress);
        let newest = self.placed.len() as u64;
        match version {
            1 => self.backfill(root, version, 6000),
            6 => writer("backfill")?.overwrite(self.orders(0..newest, "paid")?),
            14 => writer("billing")?.update("status", "'paid'", "status = 'placed' AND order_id % 3 = 0"),
            21 | 37 | 54 => {
                let changed = (0..newest).filter(|id| id % 97 == version || id % 211 == 5).chain(newest..newest + 40);
                self.placed.extend([self.time_of(version); 40]);
                let status = [(21, "paid"), (37, "packed"), (54, "shipped")].into_iter().find(|(at, _)| *at == version);
                writer("warehouse")?
                    .upsert(self.orders(changed, status.map_or("paid", |(_, status)| status))?, "order_id")
            }
            26 => {
                let retention = time::now() - self.time_of(version) + 7 * DAY;
                let plan = Vacuum::plan(&vacuum::inventory(&table()?, progress)?, Some(retention), progress)?;
                plan.apply(Consents::ALL, progress).map(drop)
            }
            32 => writer("privacy")?.delete("customer_id % 50 = 7"),
            41 => Optimize::plan(&table()?, &Options::default(), progress)?.apply(Consents::ALL, progress).map(drop),
            44 => {
                self.has_coupons = true;
                self.appender = writer("checkout")?;
                self.appender.add_column("coupon", "string")
            }
            46 => {
                // These files are left by a writer that crashed before its commit.
                for staged in self.appender.stage(vec![self.orders(0..3000, "placed")?])? {
                    if let deltalake::kernel::Action::Add(add) = staged {
                        set_file_time(&root.join(add.path), self.time_of(30))?;
                    }
                }
                self.backfill(root, version, 2500)
            }
            BAD_COMMIT => {
                writer("currency-fix")?.update("amount", "amount * 100", "region = 'emea' AND order_id % 50 = 26")
            }
            // Some rows of the bad commit then change in another cell, and a few in the same one.
            59 => writer("warehouse")?.update("status", "'delivered'", "region = 'emea' AND order_id % 200 = 26"),
            62 => writer("support")?.update("amount", "0", "region = 'emea' AND order_id % 5000 = 76"),
            _ if version % 7 == 4 => self.backfill(root, version, 2500),
            _ => self.stream_batch(root, version),
        }
    }

    fn stream_batch(&mut self, root: &Path, version: Version) -> Result<()> {
        const STREAM: &str = "orders-ingest";
        let info = json!({
            "timestamp": self.time_of(version),
            "userName": "ingest",
            "operation": "STREAMING UPDATE",
            "operationParameters": { "outputMode": "Append", "queryId": STREAM, "epochId": version.to_string() },
        });
        let count = self.random.usize(250..700);
        self.append(root, version, count, info, Some(json!({ "txn": { "appId": STREAM, "version": version } })))
    }

    fn backfill(&mut self, root: &Path, version: Version, count: usize) -> Result<()> {
        let info = json!({
            "timestamp": self.time_of(version),
            "userName": "backfill",
            "operation": "WRITE",
            "operationParameters": { "mode": "Append", "partitionBy": r#"["region"]"# },
            "operationMetrics": { "numOutputRows": count.to_string() },
        });
        self.append(root, version, count, info, None)
    }

    /// Writes the commit file directly, since the `deltalake` crate would replay the log three times for each append.
    fn append(&mut self, root: &Path, version: Version, count: usize, info: Value, txn: Option<Value>) -> Result<()> {
        let first = self.placed.len();
        let until = self.time_of(version);
        self.placed.extend((0..count as i64).map(|nth| until - COMMIT_INTERVAL + nth * COMMIT_INTERVAL / count as i64));
        let orders = self.orders(first as u64..self.placed.len() as u64, "placed")?;
        let mut lines = format!("{}\n", json!({ "commitInfo": info }));
        for add in self.appender.stage(vec![orders])? {
            lines += &format!("{}\n", serde_json::to_string(&add)?);
        }
        if let Some(txn) = txn {
            lines += &format!("{txn}\n");
        }
        Ok(std::fs::write(root.join(commit_path(version)), lines)?)
    }

    /// Everything about an order but its status follows from its id.
    fn orders(&self, ids: impl Iterator<Item = u64>, status: &str) -> Result<RecordBatch> {
        let line = |id: u64| {
            let mut random = fastrand::Rng::with_seed(id);
            let cents = random.u32(99..50_000);
            let region = ["emea", "emea", "na", "na", "apac"][random.usize(..5)];
            let customer = random.u32(1..4000);
            let placed = time::rfc3339(self.placed[id as usize] / 1000 * 1000);
            let is_recent = self.placed[id as usize] > self.time_of(44);
            let coupon = match self.has_coupons {
                false => "",
                true if is_recent && id.is_multiple_of(6) => ",SPRING10",
                true => ",",
            };
            format!("{id},{status},{}.{:02},{region},{customer},{placed}{coupon}\n", cents / 100, cents % 100)
        };
        let columns = if self.has_coupons { format!("{COLUMNS}, coupon string") } else { COLUMNS.into() };
        rows(&columns, &ids.map(line).collect::<String>())
    }
}
