//! Changes test tables with statements in Spark SQL.

use std::sync::Arc;

use deltaglass_core::Result;
use deltaglass_core::model::Zone;
use deltaglass_maintain::edit::{self, Edit};
use deltaglass_maintain::rewrite::{FileLayout, Rewrite};
use deltaglass_maintain::write::CommitInfo;
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::sql::QueryScope;
use deltaglass_query::sql::edit::Editor;
use deltaglass_table::{Address, Snapshot, Table};
use serde_json::json;

use super::{Fixture, config, on_a_large_stack, quiet};

pub fn plan_edit(table: &Arc<Table>, statement: &str) -> Result<Edit> {
    let scope = QueryScope::of_table(table, table.last_index());
    on_a_large_stack(|| Edit::plan(statement, &scope, &quiet()))
}

impl Fixture {
    /// Builds a table from what follows its name in `CREATE TABLE`.
    pub fn created(definition: &str) -> Self {
        let fixture = Self::empty();
        std::fs::remove_dir_all(&fixture.root).unwrap();
        let scope = QueryScope { folder: Some(Address::from(fixture.root.clone())), ..QueryScope::new(config()) };
        let plan = on_a_large_stack(|| Edit::plan(&format!("CREATE TABLE t {definition}"), &scope, &quiet()));
        plan.unwrap().apply(Consents::ALL, &quiet()).unwrap();
        fixture
    }

    /// Applies a statement, and returns its version.
    #[track_caller]
    pub fn edit(&self, statement: &str) -> u64 {
        let plan = plan_edit(&self.table(), statement).unwrap();
        on_a_large_stack(|| plan.apply(Consents::ALL, &quiet())).unwrap().version.unwrap()
    }
}

/// Deletes rows with deletion vectors, even if the table has only the feature and not the property.
pub fn delete_with_vectors(latest: &Snapshot, condition: &str) {
    let statement = edit::parse(&format!("DELETE FROM t WHERE {condition}"), Zone::UTC).unwrap();
    let scope = QueryScope::of_table(&latest.table, latest.table.last_index());
    let schema = latest.definition.readable_schema().unwrap();
    let rows = on_a_large_stack(|| Editor::new(&scope, &quiet()).run(&statement, Some(latest), &schema)).unwrap();
    let mut layout = FileLayout::new(latest, &rows.changes, &rows.places, true, &quiet()).unwrap();
    // A file that loses its last row gets a vector too, as some writers give it.
    layout.masked.append(&mut layout.removed);
    let metrics = json!({ "numDeletedRows": rows.changes.total() });
    let info = CommitInfo { operation: "DELETE", parameters: json!({ "predicate": [condition] }), metrics };
    let unchanged = Rewrite::of_definition(latest, latest.definition.clone(), "delete from").unwrap();
    let rewrite = Rewrite { changes: rows.changes.into(), places: rows.places, layout, ..unchanged };
    rewrite.commit(|_| info, &quiet()).unwrap();
}
