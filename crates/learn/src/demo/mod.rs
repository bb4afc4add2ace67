//! The sample tables: a shop's orders, and each lesson's tables as they end.

mod backdate;
mod orders;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deltaglass_core::{Error, Progress, Result, STACK_BYTES, bail};
use deltaglass_table::discovery::location;
use rayon::prelude::*;

use crate::lesson::LESSONS;
use crate::sandbox::Sandbox;

pub use orders::BAD_COMMIT;

/// The trace that shows the bad commit, and what to do about it.
pub const MEASURE: &str = "sum(amount)";
pub const SPLIT: &str = "region";
pub const TIP: &str = "One bad update made a region's revenue jump. Try “See them in Changes” on the right, then \
                       “Revert this commit…”, and match on order_id. The good commits after it stay.";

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
    write_orders(folder, progress)?;
    write_lessons(folder, progress)
}

/// Returns the path of the orders table, which is all that the window waits for.
pub fn write_orders(folder: &Path, progress: &Progress) -> Result<PathBuf> {
    check(folder)?;
    let orders = folder.join("orders");
    progress.begin("Writing the sample table", orders::COMMITS);
    create_atomically(&orders, |draft| orders::write(draft, progress))?;
    Ok(orders)
}

pub fn write_lessons(folder: &Path, progress: &Progress) -> Result<()> {
    progress.begin("Writing the lessons' tables", LESSONS.len() as u64);
    let pool =
        rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(|cause| Error::internal(cause))?;
    pool.install(|| create_atomically(&folder.join("lessons"), |draft| finish_lessons(draft, progress)))
}

fn finish_lessons(folder: &Path, progress: &Progress) -> Result<()> {
    let sandbox = Sandbox::at(folder)?;
    LESSONS.par_iter().try_for_each(|lesson| {
        for _ in &lesson.steps {
            sandbox.advance(lesson, Duration::ZERO, &progress.silent())?;
        }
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
