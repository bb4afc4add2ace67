//! The sample tables: a shop's small lakehouse, and the tables of two lessons.

mod lakehouse;
mod orders;
mod sample_table;

use std::fs;
use std::path::Path;

use deltaglass_core::model::time;
use deltaglass_core::{Error, Progress, Result, STACK_BYTES, bail};
use deltaglass_table::discovery::location;
use rayon::prelude::*;

use deltaglass_learn::lesson::LESSONS;
use deltaglass_learn::sandbox::Sandbox;
use deltaglass_learn::sandbox::progress::Standing;

/// These have what the shop lacks: deletion vectors, a change feed, and a stream between two tables.
const SHOWN_LESSONS: [&str; 2] = ["feed_and_vectors", "bronze_to_silver"];

/// Creates the folder. Fails if it is inside a table, or if its `orders` is not a table.
pub fn check(folder: &Path) -> Result<()> {
    let existing = std::path::absolute(folder)?.ancestors().find_map(|part| dunce::canonicalize(part).ok());
    if let Some(table) = existing.as_deref().and_then(location::enclosing_folder) {
        bail!(Denied, "{} is inside the table {}.", folder.display(), table.root, hint = "Choose another folder.");
    }
    fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, &cause))?;
    let orders = folder.join("orders");
    if orders.exists() && !location::is_table(&orders) {
        bail!(
            Invalid,
            "{} already exists, and the demo never writes over anything.",
            orders.display(),
            hint = "Choose another folder."
        );
    }
    Ok(())
}

/// Writes whatever is not there yet.
pub fn write(folder: &Path, progress: &Progress) -> Result<()> {
    write_shop(folder, progress)?;
    write_lessons(folder, progress)
}

/// Writes the shop's tables, which are all that the window waits for.
pub fn write_shop(folder: &Path, progress: &Progress) -> Result<()> {
    check(folder)?;
    progress.begin("Writing the sample tables", orders::COMMITS);
    let now = time::now();
    let layer =
        |layer: &&str| create_atomically(&folder.join(layer), |draft| lakehouse::write(layer, draft, now, progress));
    let orders = || create_atomically(&folder.join("orders"), |draft| orders::write(draft, progress));
    let (orders, layers) = rayon::join(orders, || lakehouse::LAYERS.par_iter().try_for_each(layer));
    orders.and(layers)
}

pub fn write_lessons(folder: &Path, progress: &Progress) -> Result<()> {
    progress.begin("Writing the lessons' tables", SHOWN_LESSONS.len() as u64);
    own_pool()?.install(|| create_atomically(&folder.join("lessons"), |draft| finish_lessons(draft, progress)))
}

/// The lessons wait for deltalake, which must not hold up the threads that read.
fn own_pool() -> Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(|cause| Error::internal(cause))
}

fn finish_lessons(folder: &Path, progress: &Progress) -> Result<()> {
    LESSONS.par_iter().filter(|lesson| SHOWN_LESSONS.contains(&&*lesson.name)).try_for_each(|lesson| {
        let standing = Standing { steps: lesson.steps.len(), is_solved: false };
        Sandbox::open(folder, lesson.clone(), standing, &progress.silent())?;
        progress.advance(1)
    })
}

/// Builds a folder beside its place and moves it there, unless something is there already.
fn create_atomically(place: &Path, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if place.symlink_metadata().is_ok() {
        return Ok(());
    }
    let failed = |cause| Error::io("create", place, &cause);
    let scratch =
        tempfile::Builder::new().prefix(".draft-").tempdir_in(place.parent().unwrap_or(place)).map_err(failed)?;
    let draft = scratch.path().join(place.file_name().unwrap_or_default());
    build(&draft)?;
    fs::rename(&draft, place).map_err(failed)
}
