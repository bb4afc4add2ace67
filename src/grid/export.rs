//! Exports a grid's rows and columns as it shows them.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::view::CHANGE_TYPE;
use deltaglass_query::rows::export::{self, Format};

use super::column_choices::ColumnChoices;
use super::sheet::Sheet;

#[derive(Clone)]
pub struct Export {
    sheet: Arc<Sheet>,
    shown: Vec<usize>,
    hidden: Vec<usize>,
    pub with_hidden: bool,
}

impl Export {
    pub fn of(sheet: Arc<Sheet>, choices: &ColumnChoices) -> Self {
        Self { shown: choices.shown_of(&sheet), hidden: choices.hidden_of(&sheet), with_hidden: false, sheet }
    }

    /// The columns that only the file has, such as a change's type, come last.
    fn columns(&self) -> Vec<usize> {
        let mut columns = self.shown.clone();
        if self.with_hidden {
            columns.extend(&self.hidden);
        }
        columns.extend(self.sheet.names.len()..self.sheet.source.stream_schema().fields().len());
        columns
    }

    /// Formats the export's size, such as `6 rows of 2 columns`.
    pub fn size(&self) -> String {
        self.size_with(self.sheet.source.stream_count())
    }

    fn size_with(&self, rows: u64) -> String {
        format!("{} of {}", count(rows, "row"), count(self.columns().len(), "column"))
    }

    /// Lists the hidden columns, if there are any, such as `email and phone`.
    pub fn hidden_names(&self) -> Option<String> {
        let names = self.hidden.iter().map(|&column| words::clipped(&self.sheet.names[column], 40));
        (!self.hidden.is_empty()).then(|| words::list(names))
    }

    /// Says why the file has a different number of rows from the grid.
    pub fn remark(&self) -> Option<String> {
        let written = self.sheet.source.stream_count();
        match written.cmp(&self.sheet.rows) {
            Ordering::Equal => None,
            Ordering::Less => {
                Some(format!("It leaves out {} that a deletion vector hides.", count(self.sheet.rows - written, "row")))
            }
            Ordering::Greater => Some(format!(
                "The grid shows {}. An update takes two rows, before and after, as {CHANGE_TYPE} says.",
                count(self.sheet.rows, "change")
            )),
        }
    }

    /// Returns the size of what it wrote, in words.
    pub fn write(&self, format: Format, path: &Path, progress: &Progress) -> Result<String> {
        if self.shown.is_empty() && !self.with_hidden {
            bail!(Invalid, "every column is hidden.", hint = "Show one, or export the hidden ones too.");
        }
        let rows = export::export(&*self.sheet.source, &self.columns(), format, path, progress)?;
        Ok(self.size_with(rows))
    }
}
