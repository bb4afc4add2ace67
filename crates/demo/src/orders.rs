//! Four weeks in the life of a shop's orders table, with one bad update to find.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Int64Array, StringArray};
use deltaglass_core::model::time::{self, DAY, HOUR};
use deltaglass_core::{Progress, Result, Version};
use deltaglass_maintain::checkpoint::Checkpoint;
use deltaglass_maintain::{Consents, Plan};
use deltaglass_table::{Config, Table};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::sample_table::{DataFile, SampleTable, commit_info};

pub const COMMITS: u64 = 64;
const BAD_COMMIT: Version = 57;
const COLUMNS: &str =
    "order_id long, status string, amount decimal(10,2), region string, customer_id long, placed_at timestamp";
const COMMIT_INTERVAL: i64 = 11 * HOUR;
const RETENTION: i64 = 7 * DAY;

#[derive(Clone, Copy)]
struct Order {
    id: i64,
    status: &'static str,
    cents: i128,
    region: &'static str,
    customer: i64,
    placed: i64,
    coupon: Option<&'static str>,
}

/// A data file with its rows, so that a commit can rewrite it without reading it.
struct OrderFile {
    file: DataFile,
    orders: Vec<Order>,
}

struct Shop {
    table: SampleTable,
    random: fastrand::Rng,
    start: i64,
    /// When each order was placed, by id.
    placed: Vec<i64>,
    has_coupons: bool,
    live: Vec<OrderFile>,
    /// The files that commits have removed, each with the time of that commit.
    removed: Vec<(DataFile, i64)>,
}

pub fn write(root: &Path, progress: &Progress) -> Result<()> {
    let start = time::now() - COMMITS as i64 * COMMIT_INTERVAL;
    let mut random = fastrand::Rng::with_seed(7);
    let table = SampleTable::create(root, COLUMNS, Some("region"), "checkout", start + random.i64(0..3 * HOUR))?;
    let mut shop =
        Shop { table, random, start, placed: Vec::new(), has_coupons: false, live: Vec::new(), removed: Vec::new() };
    while shop.table.version < COMMITS {
        let version = shop.table.version;
        shop.run_job(version)?;
        if version.is_multiple_of(10) {
            let silent = progress.silent();
            Checkpoint::plan(&Table::at(root, &Config::default(), &silent)?, &silent)?.apply(Consents::ALL, &silent)?;
        }
        progress.advance(shop.table.version - version)?;
    }
    Ok(())
}

impl Shop {
    fn run_job(&mut self, version: Version) -> Result<()> {
        match version {
            1 => self.backfill(6000),
            6 => self.overwrite(),
            14 => {
                let is_paid = |order: &Order| order.status == "placed" && order.id % 3 == 0;
                self.update("billing", "status = 'placed' AND order_id % 3 = 0", is_paid, |order| order.status = "paid")
            }
            21 => self.merge("paid"),
            26 => self.vacuum(),
            32 => self.delete(),
            37 => self.merge("packed"),
            41 => self.optimize(),
            44 => self.add_coupons(),
            46 => {
                // These files are left by a writer that crashed before its commit.
                self.write_files(self.orders(0..3000, "placed"), self.time_of(30))?;
                self.backfill(2500)
            }
            54 => self.merge("shipped"),
            BAD_COMMIT => self.update_emea("currency-fix", 50, 26, |order| order.cents *= 100),
            // Some rows of the bad commit then change in another cell, and a few in the same one.
            59 => self.update_emea("warehouse", 200, 26, |order| order.status = "delivered"),
            62 => self.update_emea("support", 5000, 76, |order| order.cents = 0),
            _ if version % 7 == 4 => self.backfill(2500),
            _ => self.stream_batch(),
        }
    }

    fn stream_batch(&mut self) -> Result<()> {
        const STREAM: &str = "orders-ingest";
        let batch = self.table.version;
        let count = self.random.usize(250..700);
        let parameters = json!({ "outputMode": "Append", "queryId": STREAM, "epochId": batch.to_string() });
        let info = commit_info("ingest", "STREAMING UPDATE", parameters, &[("numOutputRows", count)]);
        let orders = self.place_orders(count);
        self.commit(info, Vec::new(), orders, Some(json!({ "txn": { "appId": STREAM, "version": batch } })))
    }

    fn backfill(&mut self, count: usize) -> Result<()> {
        let orders = self.place_orders(count);
        self.commit(write_info("Append", count), Vec::new(), orders, None)
    }

    fn overwrite(&mut self) -> Result<()> {
        let orders = self.orders(0..self.placed.len() as i64, "paid");
        let old = std::mem::take(&mut self.live);
        self.commit(write_info("Overwrite", orders.len()), old, orders, None)
    }

    fn update_emea(&mut self, user: &str, divisor: i64, remainder: i64, change: fn(&mut Order)) -> Result<()> {
        let predicate = format!("region = 'emea' AND order_id % {divisor} = {remainder}");
        self.update(user, &predicate, |order| order.region == "emea" && order.id % divisor == remainder, change)
    }

    /// `is_match` does what the `predicate` says.
    fn update(
        &mut self,
        user: &str,
        predicate: &str,
        is_match: impl Fn(&Order) -> bool,
        change: fn(&mut Order),
    ) -> Result<()> {
        let (old, mut orders) = self.take_files(&is_match);
        let updated = orders.iter().filter(|order| is_match(order)).count();
        orders.iter_mut().filter(|order| is_match(order)).for_each(change);
        let metrics = [("numUpdatedRows", updated), ("numCopiedRows", orders.len() - updated)];
        self.commit(commit_info(user, "UPDATE", json!({ "predicate": predicate }), &metrics), old, orders, None)
    }

    fn delete(&mut self) -> Result<()> {
        let is_match = |order: &Order| order.customer % 50 == 7;
        let (old, orders) = self.take_files(is_match);
        let (deleted, kept): (Vec<Order>, Vec<Order>) = orders.into_iter().partition(is_match);
        let metrics = [("numDeletedRows", deleted.len()), ("numCopiedRows", kept.len())];
        let info = commit_info("privacy", "DELETE", json!({ "predicate": "customer_id % 50 = 7" }), &metrics);
        self.commit(info, old, kept, None)
    }

    fn merge(&mut self, status: &'static str) -> Result<()> {
        let (version, newest) = (self.table.version, self.placed.len() as i64);
        self.placed.extend([self.time_of(version); 40]);
        let ids = (0..newest).filter(|id| id % 97 == version as i64 || id % 211 == 5).chain(newest..newest + 40);
        let mut source: BTreeMap<i64, Order> =
            self.orders(ids, status).into_iter().map(|order| (order.id, order)).collect();
        let source_rows = source.len();
        let (old, mut orders) = self.take_files(|order| source.contains_key(&order.id));
        for order in &mut orders {
            *order = source.remove(&order.id).unwrap_or(*order);
        }
        let updated = source_rows - source.len();
        let metrics = [
            ("numSourceRows", source_rows),
            ("numTargetRowsUpdated", updated),
            ("numTargetRowsInserted", source.len()),
            ("numTargetRowsDeleted", 0),
            ("numTargetRowsCopied", orders.len() - updated),
        ];
        let parameters = json!({
            "predicate": "t.order_id = s.order_id",
            "matchedPredicates": r#"[{"actionType":"update"}]"#,
            "notMatchedPredicates": r#"[{"actionType":"insert"}]"#,
        });
        orders.extend(source.into_values());
        self.commit(commit_info("warehouse", "MERGE", parameters, &metrics), old, orders, None)
    }

    fn optimize(&mut self) -> Result<()> {
        let (old, orders) = self.take_files(|_| true);
        let info = commit_info("upkeep", "OPTIMIZE", json!({}), &[("numRemovedFiles", old.len())]);
        self.commit(info, old, orders, None)
    }

    fn vacuum(&mut self) -> Result<()> {
        let cutoff = self.time_of(self.table.version) - RETENTION;
        let expired = self.removed.extract_if(.., |(_, time)| *time < cutoff).collect_vec();
        let parameters = json!({ "retentionCheckEnabled": "true", "defaultRetentionMillis": RETENTION.to_string() });
        let start = commit_info("upkeep", "VACUUM START", parameters, &[("numFilesToDelete", expired.len())]);
        self.commit(start, Vec::new(), Vec::new(), None)?;
        for (file, _) in &expired {
            fs::remove_file(self.table.root.join(&file.path))?;
        }
        let metrics = [("numDeletedFiles", expired.len())];
        let end = commit_info("upkeep", "VACUUM END", json!({ "status": "COMPLETED" }), &metrics);
        self.commit(end, Vec::new(), Vec::new(), None)
    }

    fn add_coupons(&mut self) -> Result<()> {
        self.has_coupons = true;
        let metadata = self.table.set_columns(&format!("{COLUMNS}, coupon string"))?;
        self.commit(commit_info("checkout", "ADD COLUMNS", json!({}), &[]), Vec::new(), Vec::new(), Some(metadata))
    }

    fn time_of(&self, version: Version) -> i64 {
        self.start + version as i64 * COMMIT_INTERVAL
    }

    /// Makes the orders that have come in since the last commit.
    fn place_orders(&mut self, count: usize) -> Vec<Order> {
        let (first, count) = (self.placed.len() as i64, count as i64);
        let since = self.time_of(self.table.version) - COMMIT_INTERVAL;
        self.placed.extend((0..count).map(|nth| since + nth * COMMIT_INTERVAL / count));
        self.orders(first..first + count, "placed")
    }

    /// Everything about an order but its status follows from its id.
    fn orders(&self, ids: impl Iterator<Item = i64>, status: &'static str) -> Vec<Order> {
        let order = |id: i64| {
            let mut random = fastrand::Rng::with_seed(id as u64);
            let placed = self.placed[id as usize];
            let has_coupon = self.has_coupons && placed > self.time_of(44) && id % 6 == 0;
            Order {
                id,
                status,
                cents: random.u32(99..50_000).into(),
                region: ["emea", "emea", "na", "na", "apac"][random.usize(..5)],
                customer: random.u32(1..4000).into(),
                placed: placed / 1000 * 1000,
                coupon: has_coupon.then_some("SPRING10"),
            }
        };
        ids.map(order).collect()
    }

    /// Takes the files that hold a matching row out of the table. Returns them, and all their rows.
    fn take_files(&mut self, is_match: impl Fn(&Order) -> bool) -> (Vec<OrderFile>, Vec<Order>) {
        let files = self.live.extract_if(.., |file| file.orders.iter().any(&is_match)).collect_vec();
        let orders = files.iter().flat_map(|file| &file.orders).copied().collect();
        (files, orders)
    }

    /// Writes one file for each region.
    fn write_files(&self, orders: Vec<Order>, time: i64) -> Result<Vec<OrderFile>> {
        let regions = BTreeMap::from_iter(orders.into_iter().into_group_map_by(|order| order.region));
        let write = |(region, orders): (&str, Vec<Order>)| {
            Ok(OrderFile { file: self.table.write_file(Some(region), &columns(&orders)?, time)?, orders })
        };
        regions.into_par_iter().map(write).collect()
    }

    /// Replaces the `old` files with new ones that hold the `orders`.
    fn commit(&mut self, info: Value, old: Vec<OrderFile>, orders: Vec<Order>, other: Option<Value>) -> Result<()> {
        let time = self.time_of(self.table.version) + self.random.i64(0..3 * HOUR);
        let changes_data = info["operation"] != "OPTIMIZE";
        let new = self.write_files(orders, time)?;
        let removes = old.iter().map(|old| old.file.remove(time, changes_data));
        let adds = new.iter().map(|new| new.file.add(time, changes_data));
        self.table.commit(info, removes.chain(adds).chain(other).collect(), time)?;
        self.removed.extend(old.into_iter().map(|old| (old.file, time)));
        self.live.extend(new);
        Ok(())
    }
}

fn write_info(mode: &str, rows: usize) -> Value {
    let parameters = json!({ "mode": mode, "partitionBy": r#"["region"]"# });
    commit_info("backfill", "WRITE", parameters, &[("numOutputRows", rows)])
}

fn columns(orders: &[Order]) -> Result<[ArrayRef; 6]> {
    let each = || orders.iter();
    Ok([
        Arc::new(Int64Array::from_iter_values(each().map(|order| order.id))),
        Arc::new(StringArray::from_iter_values(each().map(|order| order.status))),
        Arc::new(Decimal128Array::from_iter_values(each().map(|order| order.cents)).with_precision_and_scale(10, 2)?),
        Arc::new(Int64Array::from_iter_values(each().map(|order| order.customer))),
        Arc::new(Int64Array::from_iter_values(each().map(|order| order.placed * 1000))),
        Arc::new(StringArray::from_iter(each().map(|order| order.coupon))),
    ])
}
