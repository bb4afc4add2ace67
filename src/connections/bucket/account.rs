//! The buckets of an account, as a list to choose from.

use deltaglass_core::runtime::network;
use deltaglass_core::words::count;
use deltaglass_table::bucket::{self, Cloud, Connection, ObjectUrl};
use egui::{Align, Ui};

use crate::jobs::{Jobs, Task};
use crate::widgets::{Face, List, cells, colors, dim, error_box, ink, list_row, progress};

const ROW_HEIGHT: f32 = 26.0;
const SHOWN_ROWS: f32 = 7.5;

pub struct BucketList {
    pub cloud: Cloud,
    pub connection: Connection,
    task: Task<(), Vec<ObjectUrl>>,
}

impl BucketList {
    pub fn new(cloud: Cloud, connection: Connection) -> Self {
        Self { cloud, connection, task: Task::default() }
    }

    /// Takes a text such as `s3://` as a request for the buckets of the login that the flags or the environment give.
    pub fn of_bare_scheme(text: &str, jobs: &Jobs) -> Option<Self> {
        let scheme = text.trim().trim_end_matches('/').strip_suffix(':')?;
        let cloud = ObjectUrl::parse(&format!("{scheme}://any")).ok()??.cloud;
        Some(Self::new(cloud, jobs.config().buckets.fallback()))
    }

    /// Returns the bucket that was clicked.
    pub fn show(&mut self, ui: &mut Ui, jobs: &Jobs) -> Option<ObjectUrl> {
        let (cloud, connection, registry) = (self.cloud, self.connection.clone(), jobs.config().buckets.clone());
        let load = self.task.get(jobs, (), move |(), progress| {
            progress.begin("Listing the buckets", 0);
            network::wait(bucket::list_buckets(cloud, connection, &registry), progress)
        });
        match (&load.answer, &load.busy) {
            (_, Some(busy)) => progress(ui, busy),
            (Some(Ok(buckets)), _) => return rows(ui, buckets),
            (Some(Err(error)), _) => error_box(ui, error),
            (None, None) => {}
        }
        None
    }
}

fn rows(ui: &mut Ui, buckets: &[ObjectUrl]) -> Option<ObjectUrl> {
    let mut clicked = None;
    dim(ui, &format!("This login has {}.", count(buckets.len(), "bucket")));
    List::new("buckets", buckets.len(), ROW_HEIGHT).show(ui, SHOWN_ROWS * ROW_HEIGHT, |ui, at, rect| {
        let bucket = &buckets[at];
        if list_row(ui, at, rect, &format!("Bucket {}", bucket.name()), false).clicked() {
            clicked = Some(bucket.clone());
        }
        let [name, arrow] = cells(rect, [-1.0, 40.0]);
        ink(&bucket.to_string(), Face::Body, colors(ui).text).paint(ui.painter(), name, Align::Min);
        ink("▸", Face::Mono, colors(ui).dim).paint(ui.painter(), arrow, Align::Center);
    });
    clicked
}
