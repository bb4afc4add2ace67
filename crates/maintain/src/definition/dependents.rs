//! Refuses to drop, rename or retype a column that a rule or the clustering depends on.

use deltaglass_core::model::{Definition, FieldPath};
use deltaglass_core::{Result, bail};
use deltaglass_query::diff::definition::{ColumnEdit, column_changes, counterparts};
use deltaglass_query::rows::rules::Rules;

use super::Draft;

impl Draft {
    pub(super) fn check_dependents(&mut self, definition: &Definition) -> Result<()> {
        let Some(base) = self.base.clone() else { return Ok(()) };
        let (before, after) = (base.definition.readable_schema()?, definition.readable_schema()?);
        if column_changes(&before.columns, &after.columns).iter().all(|change| change.edit == ColumnEdit::Added) {
            return Ok(());
        }
        for path in base.clustering_paths() {
            if let (Ok(field), Err(_)) = (FieldPath::of_physical(&path, &before), FieldPath::of_physical(&path, &after))
            {
                bail!(Invalid, "the table is clustered by {}, so that cannot be dropped.", field.name());
            }
        }
        let old_rules = Rules::readable(&base.definition, base.time_zone())?;
        if !old_rules.unreadable.is_empty() {
            self.leave_to_spark("tell which columns one of the table's rules reads");
        }
        let new_rules = Rules::readable(definition, base.time_zone())?;
        let successors = counterparts(&before.columns, &after.columns);
        for rule in &old_rules.rules {
            let Some(condition) = rule.condition() else { continue };
            // A generated column's own name is part of its rule, and may change.
            let inputs = rule
                .columns()
                .iter()
                .filter(|&&at| rule.name != format!("the generated column {}", before.columns[at].name));
            let is_kept = new_rules.rules.iter().any(|new| new.is_equivalent(rule));
            let is_broken =
                new_rules.unreadable.iter().any(|error| error.message.starts_with(&format!("{},", rule.name)));
            for &at in inputs.filter(|_| is_kept || is_broken) {
                let old = &before.columns[at];
                let is_same = successors[at].map(|at| &after.columns[at]).is_some_and(|new| {
                    let inside = column_changes(old.kind.children(), new.kind.children());
                    let is_retyped = inside.iter().any(|change| matches!(change.edit, ColumnEdit::Retyped { .. }));
                    let has_same_fields = !is_retyped && (inside.is_empty() || !is_broken);
                    new.name == old.name && new.kind.to_string() == old.kind.to_string() && has_same_fields
                });
                if !is_same {
                    bail!(Invalid, "{}, `{condition}`, depends on {}.", rule.name, old.name, hint = "Drop that first.");
                }
            }
        }
        Ok(())
    }
}
