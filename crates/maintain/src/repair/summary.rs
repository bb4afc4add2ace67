//! A repair's plan in words.

use deltaglass_core::words::{self, count};
use deltaglass_table::log::names::SET_ASIDE;
use deltaglass_table::store;

use super::Repair;
use super::problem::rows_text;
use crate::{Plan, STREAMS, Summary};

pub fn of(plan: &Repair) -> Summary {
    let unread = "Only the files' footers were read, so damage inside a file may remain.";
    let mut notes = Vec::from_iter((!plan.reads_rows()).then(|| unread.to_owned()));
    let mut warnings = plan.remedies.unmended.clone();
    if !plan.has_work() {
        let headline = if warnings.is_empty() && plan.problems().is_empty() {
            "Nothing is broken."
        } else {
            "A repair would change nothing."
        };
        return Summary { headline: headline.into(), notes, warnings, ..Summary::default() };
    }
    let problems = count(plan.problems().len(), "problem");
    let headline = match plan.rows_lost() {
        _ if plan.open_question().is_some() => format!("The table has {problems}, and some rows are in doubt."),
        Some(0) => format!("Repairing {problems} loses no row."),
        lost => format!("Repairing {problems} gives up {}.", rows_text(lost)),
    };
    let after = plan.mended.totals();
    if after.files == 0 && plan.base.totals().files > 0 {
        warnings.push(
            "No file of the table is left. If a drive is not mounted, or a copy is still running, wait for that."
                .into(),
        );
    }
    if plan.rows_lost() != Some(0) {
        notes.push("If a backup has what is lost, put that back instead.".into());
        warnings.push(format!("{STREAMS} will see a change."));
    }
    let next = plan.base.version() + 1;
    notes.push(format!("It becomes version {next}. No file is deleted."));
    if let Some(first) = plan.remedies.first_unreadable {
        notes.push(format!("The log goes on from a checkpoint, and {} cannot be read.", words::versions(first..next)));
    }
    if !plan.set_aside().is_empty() {
        let names = words::list(plan.set_aside().iter().map(|path| store::file_name(path)));
        notes.push(format!("It moves {names} out of the log, to {SET_ASIDE}/{next}."));
    }
    let number = |rows: Option<u64>| rows.map_or("unknown".into(), words::number);
    let mut figures = vec![
        ("Rows regained", number(plan.rows_regained())),
        ("Rows lost", number(plan.rows_lost())),
        ("Table afterwards", format!("{} in {}", rows_text(after.rows()), count(after.files, "file"))),
    ];
    if plan.open_question().is_some() {
        figures.clear();
    }
    Summary { headline, figures, notes, warnings, spark_sql: String::new() }
}

pub fn of_remains(plan: &Repair) -> String {
    let lack = match plan.rows_lost() {
        _ if plan.is_in_doubt() => "They lack the rows that are in doubt, and may have some that were deleted.".into(),
        Some(0) => "They are as a repair would leave them.".into(),
        lost => format!("They lack {}.", rows_text(lost)),
    };
    format!("Incomplete: the table is broken, and these are the rows that remain. {lack}")
}
