//! Searches an erasing copy before it is published, and says what the source still holds.

use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_query::analysis::search::{self, Needle};
use deltaglass_table::log::folder;
use deltaglass_table::store::Purpose;
use deltaglass_table::{Store, Table};

use super::erasure::Erasure;
use super::layout::Layout;
use super::{Cloning, Options};
use crate::Outcome;

/// Each text costs a read of the whole copy.
const MAX_TEXTS: usize = 3;

/// `staged` has the copy's log. It fails if the copy holds one of the rows after all.
pub fn add_to(
    outcome: &mut Outcome,
    plan: &Cloning,
    erasure: &Erasure,
    staged: &Store,
    progress: &Progress,
) -> Result<()> {
    let (store, overlay) = plan.store.overlaid(Purpose::Draft);
    for file in folder::list(staged, progress)? {
        overlay.put(&file.path, staged.open(&file.path, progress)?.whole()?, file.stat.modified);
    }
    let copy = Table::load(store, progress)?;
    let versions = copy.commit_indexes().map(|at| copy.snapshot(at)).collect::<Result<Vec<_>>>()?;
    let definitions = versions.iter().map(|version| version.definition.clone()).collect();
    let layout = Layout::new(versions, definitions, &Options { history: true, ..Options::default() }, progress)?;
    // A plain copy forgets which column was renamed to which, so only its latest names can be tested.
    let is_renamed = |error: &Error| plan.options.plain && error.kind == deltaglass_core::ErrorKind::Invalid;
    let (found, searched) = match Erasure::find(&erasure.condition, &layout, progress) {
        Err(error) if is_renamed(&error) => {
            let latest = copy.latest()?;
            let layout = Layout::new(vec![latest.clone()], vec![latest.definition], &Options::default(), progress)?;
            (Erasure::find(&erasure.condition, &layout, progress)?, "the latest version".into())
        }
        found => (found?, format!("all data and change data of {}", count(copy.commit_count(), "version"))),
    };
    if let Some(path) = found.files.keys().next() {
        return Err(Error::internal(format!("{path} still holds a row that was to be erased, so no copy was made")));
    }
    outcome.receipt.push(format!("The copy was read again: no row passes the condition, in {searched}."));
    for (nth, text) in erasure.texts.iter().take(MAX_TEXTS).enumerate() {
        // The receipt may be filed, so it does not repeat the value.
        let name = if erasure.texts.len() == 1 {
            "the condition's text".into()
        } else {
            format!("text {} of the condition", nth + 1)
        };
        let matches = search::find(&copy, &Needle::new(text)?, progress)?;
        for (place, hit) in &matches.hits {
            outcome.warnings.push(format!("The copy still has {name} in {}: {}.", place.name(), hit.description()));
        }
        outcome.warnings.extend(matches.unsearched.iter().map(|error| format!("A file was not searched: {error}")));
        if matches.hits.is_empty() && matches.unsearched.is_empty() {
            let files = count(matches.searched_files, "file");
            outcome.receipt.push(format!("None of its {files} holds {name}, in any column or anywhere in the log."));
        }
    }
    if erasure.texts.len() > MAX_TEXTS {
        outcome.receipt.push(format!("Only the condition's first {MAX_TEXTS} texts were searched for."));
    }
    outcome.receipt.push(what_the_source_holds(plan, erasure));
    outcome.receipt.push(
        "What is left to do: move its readers and writers to the copy, and then delete the source's whole folder. A \
         DELETE and a vacuum would leave the values in its log. Its backups, its bucket's old object versions and the \
         tables that were made from it may hold them too."
            .into(),
    );
    Ok(())
}

fn what_the_source_holds(plan: &Cloning, erasure: &Erasure) -> String {
    let change_files = erasure.files.values().filter(|erased| erased.is_change_data).count();
    let mut places = vec![count(erasure.files.len() - change_files, "data file")];
    places.extend((change_files > 0).then(|| count(change_files, "change data file")));
    format!(
        "The source, {}, is untouched. It still holds such rows in at least {}, and shows {} in version {}.",
        plan.target.table.address(),
        words::list(places),
        words::number(erasure.live_rows),
        plan.target.version()
    )
}
