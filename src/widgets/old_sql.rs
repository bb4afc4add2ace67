//! Warns about SQL that an earlier release stored in DataFusion's dialect.

use egui::Ui;

use super::controls::callout;
use super::entry::Entry;
use super::theme::colors;

/// `subject` is what holds the SQL, and `next` what the user does after checking it.
pub fn notice(ui: &mut Ui, subject: &str, next: &str) {
    let text = format!(
        "This {subject} was written in DataFusion's SQL, so it has not run. In Spark SQL, \"a\" is text and `a` is a \
         column, 7 / 2 is 3.5, and arrays start at 0. Check it, then {next}."
    );
    callout(ui, colors(ui).warning, &text);
}

pub fn filter_notice(ui: &mut Ui, filter: &Entry) {
    if filter.is_datafusion {
        notice(ui, "filter", "press Enter in it");
    }
}
