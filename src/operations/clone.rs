//! The form that copies the selected version or its history, perhaps as a plain table or without some rows.

use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::{Progress, Result, Version};
use deltaglass_maintain::Runner;
use deltaglass_maintain::clone::{Cloning, INTENT, Options};
use deltaglass_table::discovery::location;
use deltaglass_table::{Address, Store, Table};

use super::OperationSpec;
use super::form::{Field, Form, Input, Planned, if_typed};
use crate::session::Cursor;

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Clone or erase…",
    synonyms: "copy backup move keep plain downgrade old readers erase forget gdpr",
    button: |_| None,
    disabled_reason: |_| None,
    new_form: |cursor, _| Box::new(CloneForm::of(cursor)),
};

const FIELD_WIDTH: f32 = 440.0;

#[derive(Clone)]
pub struct CloneForm {
    /// `None` is the latest version, whichever that is when the plan is made.
    version: Option<Version>,
    destination: String,
    history: bool,
    from: String,
    plain: bool,
    without: String,
    /// Whether the form came from a search, and so has only the fields that erasing needs.
    is_erasure: bool,
}

impl CloneForm {
    pub fn of(cursor: &Cursor) -> Self {
        let version = (!cursor.is_latest()).then(|| cursor.version());
        Self::new(&cursor.table.address(), version, &version.map_or("copy".into(), |version| format!("v{version}")))
    }

    pub fn made_plain(self) -> Self {
        Self { plain: true, ..self }
    }

    pub fn erasing(table: &Address, condition: String) -> Self {
        Self { history: true, without: condition, is_erasure: true, ..Self::new(table, None, "erased") }
    }

    fn new(table: &Address, version: Option<Version>, ending: &str) -> Self {
        let destination = match table {
            Address::Catalog(_) => format!("~/{}-{ending}", table.name().unwrap_or_default()),
            _ => format!("{}-{ending}", table.to_string().trim_end_matches('/')),
        };
        Self {
            version,
            destination,
            history: false,
            from: String::new(),
            plain: false,
            without: String::new(),
            is_erasure: false,
        }
    }
}

pub fn destination_field(text: &mut String) -> Field<'_> {
    Field {
        label: "Copy to",
        input: Input::Text { text, hint: "A new folder, or a bucket's URL".into(), width: FIELD_WIDTH },
    }
}

pub fn destination_store(text: &str, table: &Table) -> Result<Store> {
    Ok(Store::new(location::typed_destination(text)?, &table.store.config))
}

impl Form for CloneForm {
    fn title(&self, table: &str) -> String {
        let at = self.version.map_or(String::new(), |version| format!(" at v{version}"));
        if if_typed(&self.without).is_some() {
            format!("Erase rows from a copy of {table}{at}")
        } else {
            format!("Clone {table}{at}")
        }
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        let has_history = self.history;
        let history = Input::Check { is_ticked: &mut self.history, text: "Also every earlier version" };
        let mut fields = vec![destination_field(&mut self.destination), Field { label: "History", input: history }];
        if has_history && !self.is_erasure {
            let input = Input::Text { text: &mut self.from, hint: "The oldest".into(), width: 130.0 };
            fields.push(Field { label: "From version", input });
        }
        let plain = Input::Check { is_ticked: &mut self.plain, text: "No feature that shuts out old readers" };
        let without =
            Input::Text { text: &mut self.without, hint: "email = 'ann@example.org'".into(), width: FIELD_WIDTH };
        fields.extend((!self.is_erasure).then_some(Field { label: "Plain", input: plain }));
        fields.push(Field { label: "Erase rows where", input: without });
        fields
    }

    fn plan(&self, _: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let options = Options {
            at: self.version.map_or(At::Latest, At::Version),
            history: self.history,
            from: if_typed(&self.from).filter(|_| self.history).map(str::parse).transpose()?,
            plain: self.plain,
            without: if_typed(&self.without).map(String::from),
        };
        let plan = Cloning::plan(table, destination_store(&self.destination, table)?, &options, progress)?;
        Ok(Planned::new(Arc::new(plan), "Make the copy"))
    }
}
