//! Takes back what the commits did to the properties, the constraints and the schema, and keeps what was done since.

use std::sync::Arc;

use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::constraint_name;
use deltaglass_core::model::field_keys::{COLUMN_ID, HIGH_WATER_MARK, PHYSICAL_NAME};
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Definition, same_name};
use deltaglass_core::{Error, Progress, Result, bail, error, words};
use deltaglass_query::diff::FileDiff;
use deltaglass_query::diff::definition::{ColumnEdit, column_changes};
use deltaglass_query::rows::{Pager, RowSource};
use deltaglass_sql::expr::spark::edit_tree::Action;
use deltaglass_sql::sql_text::{self, dotted_name};
use itertools::Itertools;
use serde_json::Value;

use super::Revert;
use super::columns::USE_RESTORE;
use super::commits::Commits;
use crate::definition::{self, Draft, fields, properties, rules};
use crate::rewrite::Rewrite;
use crate::spark_job::ExpectedEffect;
use crate::write::ReadSet;
use crate::{SparkJob, edit, spark_name};

/// These keys of a field's metadata never go back.
const PINNED: [&str; 3] = [COLUMN_ID, PHYSICAL_NAME, HIGH_WATER_MARK];

/// Decides one value, given what it was before the commits, after them and now. `None` means that it stays.
fn taken_back<'a, T: PartialEq + ?Sized>(what: &str, [before, after, now]: [&'a T; 3]) -> Result<Option<&'a T>> {
    if before == after || now == before {
        return Ok(None);
    }
    if now != after {
        bail!(
            Conflict,
            "{what} has been changed again since.",
            hint = "Revert that later commit first, or use ALTER TABLE."
        );
    }
    Ok(Some(before))
}

struct Merge<'a> {
    commits: &'a Commits,
    /// Whether any live file was written with the definition that the commits made.
    has_newer_files: bool,
    /// The old and new path of each field that gets its name back.
    renames: Vec<[Vec<String>; 2]>,
    /// The paths of the fields that the commits added, and that go again.
    removed: Vec<Vec<String>>,
}

impl Merge<'_> {
    fn properties(&self, draft: &mut Draft) -> Result<()> {
        let [before, after] = [self.commits.old(), &self.commits.after].map(|own| &own.snapshot.definition.metadata);
        let keys = before.properties.keys().merge(after.properties.keys()).dedup();
        for key in keys.filter(|key| !properties::is_internal(key)) {
            let values = [&before.properties, &after.properties, &draft.properties].map(|own| own.get(key).cloned());
            let what = constraint_name(key).map_or(key.clone(), |name| format!("the constraint {name}"));
            if let Some(value) = taken_back(&what, values.each_ref())? {
                draft.replace_property(key, value.as_deref());
            }
        }
        let now = &self.commits.now.snapshot.definition.metadata;
        if let Some(comment) = taken_back("the table's comment", [before, after, now].map(|own| &own.description))? {
            draft.metadata["description"] = comment.clone().into();
        }
        Ok(())
    }

    fn fields(
        &mut self,
        now: &mut Vec<Value>,
        before: &mut [Value],
        after: &mut [Value],
        parent: &[String],
    ) -> Result<()> {
        let order = |fields: &[Value]| fields.iter().map(|field| fields::physical_name(field).to_owned()).collect_vec();
        let (old_order, new_order) = (order(before), order(after));
        for (new, physical) in after.iter_mut().zip(&new_order) {
            let Some(at) = now.iter().position(|field| fields::physical_name(field) == physical) else { continue };
            let path = [parent, &[fields::name(&now[at]).to_owned()]].concat();
            match old_order.iter().position(|old| old == physical) {
                Some(old) => self.field(&mut now[at], &mut before[old], new, path)?,
                None => {
                    now.remove(at);
                    self.removed.push(path);
                }
            }
        }
        let now_order = order(now);
        let is_common = |name: &&String| [&old_order, &new_order, &now_order].iter().all(|order| order.contains(name));
        let orders = [&old_order, &new_order, &now_order].map(|order| order.iter().filter(is_common).collect_vec());
        if let Some(wanted) = taken_back("the order of the columns", orders.each_ref())? {
            let moved = wanted.iter().filter_map(|name| now_order.iter().position(|own| own == *name));
            let moved = moved.map(|at| now[at].clone()).collect_vec();
            now_order.iter().positions(|name| is_common(&name)).zip(moved).for_each(|(at, field)| now[at] = field);
        }
        Ok(())
    }

    fn field(&mut self, now: &mut Value, before: &mut Value, after: &mut Value, path: Vec<String>) -> Result<()> {
        let what = format!("the column {}", path.join("."));
        for key in ["name", "nullable"] {
            if let Some(value) = taken_back(&what, [&before[key], &after[key], &now[key]])?.cloned() {
                now[key] = value;
            }
        }
        let renamed = [&path[..path.len() - 1], &[fields::name(now).to_owned()]].concat();
        if renamed != path {
            self.renames.push([path.clone(), renamed]);
        }
        let keys = [&*before, &*after]
            .into_iter()
            .filter_map(|field| field["metadata"].as_object())
            .flat_map(|own| own.keys());
        for key in keys.unique().filter(|key| !PINNED.contains(&key.as_str())) {
            let value = taken_back(&what, [&*before, &*after, &*now].map(|field| &field["metadata"][key]))?.cloned();
            if let Some(value) = value {
                fields::annotate(now, key, Some(value).filter(|value| !value.is_null()));
            }
        }
        if taken_back(&what, [&*before, &*after, &*now].map(|field| shape(&field["type"])).each_ref())?.is_some() {
            if self.has_newer_files || !fields::inner_fields(&mut now["type"]).is_empty() {
                bail!(
                    Unsupported,
                    "files may hold {what} in its wider type, and a revert converts no values.",
                    hint = "{USE_RESTORE}"
                );
            }
            now["type"] = before["type"].clone();
        }
        let [now, before, after] = [now, before, after].map(|field| fields::inner_fields(&mut field["type"]));
        itertools::izip!(now, before, after).try_for_each(|(now, before, after)| self.fields(now, before, after, &path))
    }

    /// A column that the commits added goes only while it is empty.
    fn check_removed(&self, progress: &Progress) -> Result<()> {
        let now = &self.commits.now;
        for path in self.removed.iter().filter(|_| self.has_newer_files) {
            let name = path.join(".");
            let rows =
                Pager::matching(&now.snapshot, Some(&format!("{} IS NOT NULL", dotted_name(path))), 1, progress)?;
            if rows.count() > 0 {
                let error = error!(Conflict, "later commits have written values into {name}, which would be lost.");
                return Err(error.with_hint("To drop it all the same, use ALTER TABLE … DROP COLUMN."));
            }
            if now.schema.mapping == ColumnMapping::None {
                let error = error!(Invalid, "newer files have the column {name}, so only column mapping can drop it.");
                return Err(error.with_hint("Set delta.columnMapping.mode to name first."));
            }
        }
        Ok(())
    }
}

/// Returns a type without the fields of its structs.
fn shape(kind: &Value) -> Value {
    let mut shape = kind.clone();
    fields::inner_fields(&mut shape).into_iter().for_each(Vec::clear);
    shape
}

fn merge_into(draft: &mut Draft, commits: &Commits, progress: &Progress) -> Result<()> {
    let has_newer_files = !FileDiff::of(&commits.old().snapshot, &commits.now.snapshot).added.is_empty();
    let mut merge = Merge { commits, has_newer_files, renames: Vec::new(), removed: Vec::new() };
    merge.properties(draft)?;
    let [before, after] = [commits.old(), &commits.after].map(|own| fields::of(&own.snapshot.definition));
    merge.fields(&mut draft.fields, &mut before?, &mut after?, &[])?;
    merge.check_removed(progress)?;
    for column in &mut draft.partition_columns {
        if let Some([_, renamed]) =
            merge.renames.iter().find(|[path, _]| path.len() == 1 && same_name(&path[0], column))
        {
            *column = renamed.concat();
        }
    }
    merge.renames.iter().try_for_each(|[path, renamed]| draft.follow_in_statistics(path, Some(renamed)))?;
    merge.removed.iter().try_for_each(|path| draft.follow_in_statistics(path, None))
}

impl Revert {
    pub(super) fn take_back_definition(&mut self, progress: &Progress) -> Result<()> {
        let commits = self.commits.clone();
        let dropped = commits.own_column_changes()?.lost;
        // After a replacement, a column's physical name no longer says which it is.
        let is_replaced = commits.lineage.has_replacement_after(commits.old().snapshot.commit_index);
        if is_replaced && commits.files.is_empty() && dropped.is_empty() {
            let [before, after] =
                [commits.old(), &commits.after].map(|own| &own.snapshot.definition.metadata.schema_text);
            if before != after {
                bail!(Unsupported, "a later commit has replaced the table's columns.", hint = "Use ALTER TABLE.");
            }
        }
        // An overwrite brings properties and partitions of its own, which its files follow.
        let only_columns =
            commits.commit_indexes().any(|at| commits.table().commit(at).effect.is_none_or(|did| did.changes_data()));
        let change = |draft: &mut Draft| if only_columns { Ok(()) } else { merge_into(draft, &commits, progress) };
        self.redefine(&dropped, change, progress)
    }

    /// Checks the rows against the definition's new rules, and describes it. The `returning` columns come back.
    pub(super) fn set_definition(
        &mut self,
        definition: Arc<Definition>,
        returning: &[String],
        progress: &Progress,
    ) -> Result<()> {
        let latest = self.rewrite.latest.clone();
        self.rewrite = Rewrite::of_definition(&latest, definition, self.rewrite.verb)?;
        if !self.rewrite.has_work() {
            return Ok(());
        }
        self.runner.check(&latest.table, self.rewrite.intent())?;
        let definition = &self.rewrite.definition;
        self.checked = rules::check_new_rules(&latest, definition, latest.time_zone(), progress)?;
        // The plan has looked at the rows, or at which files there are.
        if !self.checked.is_empty() || definition.metadata.schema_text != latest.definition.metadata.schema_text {
            self.rewrite.read_set = Some(ReadSet::new(Vec::new(), None));
        }
        let reworded = |phrase: String| match phrase.strip_prefix("adds the column ").filter(|_| !returning.is_empty())
        {
            Some(name) => format!("brings back the column {name}"),
            None => phrase,
        };
        self.definition_changes =
            definition::phrases(&latest.definition, definition)?.into_iter().map(reworded).collect();
        if self.definition_changes.is_empty() {
            self.definition_changes.push("sets the table's definition back".into());
        }
        if self.commits.old().snapshot.definition.protocol != self.commits.after.snapshot.definition.protocol {
            self.notes.push("The protocol stays as it is, since it is never lowered.".into());
        }
        self.warnings.extend(definition::protocol_warning(&latest.definition.protocol, &definition.protocol));
        Ok(())
    }

    /// Rows are reverted in today's columns, so what their commits did to the definition stays.
    pub(super) fn note_staying_definition(&mut self) -> Result<()> {
        let phrases =
            definition::phrases(&self.commits.old().snapshot.definition, &self.commits.after.snapshot.definition)?;
        if !phrases.is_empty() {
            let all = words::list(phrases);
            self.notes.push(format!(
                "The definition stays as it is, although {} also {}.",
                self.commits.name(),
                words::clipped(&all, 200)
            ));
        }
        Ok(())
    }
}

/// Finds the one `ALTER TABLE` that gives the same definition.
pub fn spark_job(rewrite: &Rewrite) -> Result<SparkJob> {
    let Rewrite { latest, definition, .. } = rewrite;
    for clause in clauses(&latest.definition, definition)?.into_iter().filter(|_| rewrite.changes.total() == 0) {
        let statement = format!("ALTER TABLE {} {clause}", spark_name(&latest.table));
        let operation = || {
            let Action::Alter(alteration) = edit::parse(&statement, Zone::UTC)?.action else { return Ok(None) };
            let mut draft = Draft::of(latest)?;
            let operation = draft.alter(&alteration)?.operation;
            Ok::<_, Error>(
                definition::phrases(&draft.finish()?.definition, definition)?.is_empty().then_some(operation),
            )
        };
        if let Ok(Some(operation)) = operation() {
            return Ok(SparkJob::new(latest, statement, ExpectedEffect::Redefines(operation)));
        }
    }
    bail!(Unsupported, "Spark has no single statement that does this.")
}

/// Returns a clause for each kind of difference between two definitions.
fn clauses(now: &Definition, wanted: &Definition) -> Result<Vec<String>> {
    let (old, new) = (&now.metadata.properties, &wanted.metadata.properties);
    let set = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    let unset = old.keys().filter(|key| !new.contains_key(*key));
    let text = sql_text::text;
    let mut clauses = vec![
        format!(
            "SET TBLPROPERTIES ({})",
            set.clone().map(|(key, value)| format!("{} = {}", text(key), text(value))).join(", ")
        ),
        format!("UNSET TBLPROPERTIES ({})", unset.clone().map(|key| text(key)).join(", ")),
    ];
    let name = |key| constraint_name(key).map(sql_text::name);
    clauses
        .extend(set.filter_map(|(key, condition)| Some(format!("ADD CONSTRAINT {} CHECK ({condition})", name(key)?))));
    clauses.extend(unset.filter_map(|key| Some(format!("DROP CONSTRAINT {}", name(key)?))));
    let mut dropped = Vec::new();
    for change in column_changes(&now.schema()?.columns, &wanted.schema()?.columns) {
        match &change.edit {
            ColumnEdit::Dropped => dropped.push(sql_text::name(&change.path)),
            ColumnEdit::Renamed { from } => {
                clauses.push(format!("RENAME COLUMN {} TO {}", sql_text::name(from), sql_text::name(&change.path)))
            }
            ColumnEdit::Added | ColumnEdit::Retyped { .. } => {}
        }
    }
    clauses.push(format!("DROP COLUMNS ({})", dropped.join(", ")));
    Ok(clauses)
}
