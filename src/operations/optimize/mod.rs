//! The form that optimizes some partitions or all, with or without a Z-order.

mod draw;

use std::sync::Arc;

use deltaglass_core::model::FieldPath;
use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::{Progress, Result, words};
use deltaglass_maintain::Runner;
use deltaglass_maintain::optimize::{INTENT, Optimize, Options};
use deltaglass_maintain::write::stored;
use deltaglass_sql::sql_text;
use deltaglass_table::Table;

use super::OperationSpec;
use super::form::{Field, Form, Input, Planned, if_typed};
use crate::session::Cursor;

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Optimize the table…",
    synonyms: "compact compaction merge small files zorder z-order cluster",
    button: |_| Some("Optimize…".into()),
    disabled_reason: |_| None,
    new_form: |cursor, _| form(cursor, OptimizePreset::default()),
};

/// What the form starts with.
#[derive(Clone, Default)]
pub struct OptimizePreset {
    pub filter: String,
    pub zorder: Vec<String>,
}

pub fn form(cursor: &Cursor, OptimizePreset { filter, zorder }: OptimizePreset) -> Box<dyn Form> {
    let mut form = OptimizeForm { filter, zorder, ..OptimizeForm::default() };
    if let Ok(latest) = cursor.table.latest() {
        form.first_partition_column = latest.definition.metadata.partition_columns.first().cloned();
        if let Some(schema) =
            stored::copying_schema(&latest.definition).ok().filter(|_| latest.clustering_paths().is_empty())
        {
            form.zorder_choices = FieldPath::sortable(&schema).iter().map(FieldPath::name).collect();
        }
    }
    Box::new(form)
}

#[derive(Clone, Default)]
struct OptimizeForm {
    target_size: String,
    filter: String,
    zorder: Vec<String>,
    first_partition_column: Option<String>,
    /// A clustered table offers no columns.
    zorder_choices: Arc<[String]>,
}

impl Form for OptimizeForm {
    fn title(&self, table: &str) -> String {
        format!("Optimize {table}")
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        let input = Input::Text { text: &mut self.target_size, hint: "The table's setting".into(), width: 160.0 };
        let mut fields = vec![Field { label: "Target file size", input }];
        if let Some(column) = &self.first_partition_column {
            let hint = format!("All, or a condition such as {} = …", words::printable(&sql_text::name(column)));
            let input = Input::Text { text: &mut self.filter, hint, width: 380.0 };
            fields.push(Field { label: "Partitions", input });
        }
        if !self.zorder_choices.is_empty() {
            let input = Input::Columns { chosen: &mut self.zorder, offered: &self.zorder_choices, when_empty: "none" };
            fields.push(Field { label: "Z-order by", input });
        }
        fields
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let options = Options {
            filter: if_typed(&self.filter).map(|text| text.trim().into()),
            zorder: self.zorder.clone(),
            target_size: if_typed(&self.target_size).map(parse_size).transpose()?,
        };
        Ok(planned(Optimize::plan_for(runner, table, &options, progress)?))
    }
}

fn planned(plan: Optimize) -> Planned {
    let plan = Arc::new(plan);
    let preview = Box::new(draw::FileSizes::of(plan.clone()));
    let mut shown = Planned { preview, ..Planned::new(plan.clone(), "Rewrite the files") };
    if !plan.is_examined {
        shown.examine = Some(Box::new(move |progress| plan.examined(progress).map(planned)));
    }
    shown
}
