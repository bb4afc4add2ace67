//! Puts the columns that the commits dropped back into the schema, under the names that the old files have for them.

use deltaglass_core::model::field_keys::{
    COLUMN_ID, GENERATION, HIGH_WATER_MARK, IDENTITY_ALLOWS_INSERTS, IDENTITY_START, IDENTITY_STEP, INVARIANT,
    PHYSICAL_NAME,
};
use deltaglass_core::model::schema::{ColumnMapping, find_name};
use deltaglass_core::model::{Column, same_name};
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_query::diff::definition::counterparts;
use deltaglass_table::Snapshot;
use hashbrown::HashSet;
use itertools::Itertools;
use serde_json::Value;

use super::columns::USE_RESTORE;
use super::commits::Commits;
use super::{INTENT, Revert, column_values};
use crate::definition::{Draft, fields};
use crate::write::ReadSet;

/// What a column must lose if some rows are null in it.
const DEMANDS: [&str; 6] =
    [GENERATION, INVARIANT, IDENTITY_START, IDENTITY_STEP, IDENTITY_ALLOWS_INSERTS, HIGH_WATER_MARK];

struct Returning<'a> {
    /// The dotted names that the columns had.
    names: &'a [String],
    allows_nulls: bool,
    is_mapped: bool,
    ids_in_use: HashSet<i64>,
    /// The columns that have lost a rule, since they must allow nulls.
    loosened: Vec<String>,
}

impl Returning<'_> {
    /// `read` has a column for each of today's `fields`, as the old version stores it. `own` are its own columns.
    fn put_back(
        &mut self,
        fields: &mut Vec<Value>,
        read: &[Column],
        own: (&[Column], &mut [Value]),
        prefix: &str,
    ) -> Result<()> {
        let (own_columns, own_fields) = own;
        let mut next = 0;
        let mut arrivals = Vec::new();
        for (column, field) in own_columns.iter().zip(own_fields) {
            let name = format!("{prefix}{}", column.name);
            let Some(at) = read.iter().position(|read| read.physical == column.physical) else {
                if self.names.contains(&name) {
                    arrivals.push((next, self.prepared(field.clone(), column, fields, name)?));
                }
                continue;
            };
            next = at + 1;
            let inside = fields::inner_fields(&mut fields[at]["type"]).pop();
            if let (Some(inside), Some(own_inside)) = (inside, fields::inner_fields(&mut field["type"]).pop()) {
                self.put_back(
                    inside,
                    read[at].kind.children(),
                    (column.kind.children(), own_inside),
                    &format!("{name}."),
                )?;
            }
        }
        for (at, field) in arrivals.into_iter().sorted_by_key(|(at, _)| *at).rev() {
            fields.insert(at, field);
        }
        Ok(())
    }

    fn prepared(&mut self, mut field: Value, column: &Column, siblings: &[Value], name: String) -> Result<Value> {
        let clashes = |other: &Value| {
            same_name(fields::name(other), &column.name) || fields::physical_name(other) == column.physical_name()
        };
        if let Some(other) = siblings.iter().find(|other| clashes(other)) {
            bail!(
                Invalid,
                "{name} cannot come back, since the table has another {} now.",
                fields::name(other),
                hint = "Rename that one first."
            );
        }
        fields::each(std::slice::from_mut(&mut field), &mut |field| {
            let physical = self.is_mapped.then(|| fields::physical_name(field).into());
            fields::annotate(field, PHYSICAL_NAME, physical);
            // A table that was replaced may have given the id to another column. No file of that time is live then.
            let is_taken = field["metadata"][COLUMN_ID].as_i64().is_some_and(|id| self.ids_in_use.contains(&id));
            if is_taken || !self.is_mapped {
                fields::annotate(field, COLUMN_ID, None);
            }
        });
        if self.allows_nulls {
            let strict = field.clone();
            field["nullable"] = true.into();
            DEMANDS.iter().for_each(|key| fields::annotate(&mut field, key, None));
            self.loosened.extend((field != strict).then_some(name));
        }
        Ok(field)
    }
}

/// Adds the columns to the draft, whose fields must be in the latest version's order. Returns those that were loosened.
fn put_back(draft: &mut Draft, commits: &Commits, names: &[String], allows_nulls: bool) -> Result<Vec<String>> {
    let before = commits.old();
    let mut ids_in_use = HashSet::new();
    fields::each(&mut draft.fields, &mut |field| ids_in_use.extend(field["metadata"][COLUMN_ID].as_i64()));
    let is_mapped = commits.now.schema.mapping != ColumnMapping::None;
    let mut returning = Returning { names, allows_nulls, is_mapped, ids_in_use, loosened: Vec::new() };
    let own = before.snapshot.definition.readable_schema()?;
    let mut own_fields = fields::of(&before.snapshot.definition)?;
    returning.put_back(&mut draft.fields, &before.schema.columns, (&own.columns, &mut own_fields), "")?;
    Ok(returning.loosened)
}

fn loosened_note(loosened: &[String]) -> Option<String> {
    let names = (!loosened.is_empty()).then(|| words::list(loosened))?;
    Some(format!("Some rows are null in {names}, so it comes back as a plain column that allows nulls."))
}

impl Revert {
    /// Returns the same commits, as a table that has the draft's columns reads them.
    fn commits_with(&self, draft: Draft, names: &[String]) -> Result<Commits> {
        let finished = draft.finish()?;
        self.runner.defer_to_spark(finished.is_writable.map_err(|error| INTENT.refusal(error)))?;
        let latest = Snapshot { definition: finished.definition, ..self.rewrite.latest.clone() };
        let commits = Commits::new(&latest, self.commits.first, self.commits.last())?;
        if let Some(name) = commits.old().fit()?.lost.iter().find(|name| names.contains(name)) {
            bail!(
                Unsupported,
                "the old files store {name} in a way that the table no longer reads.",
                hint = "{USE_RESTORE}"
            );
        }
        Ok(commits)
    }

    pub(super) fn bring_back_chosen_columns(&mut self, progress: &Progress) -> Result<()> {
        if !self.options.takes_every_change() {
            bail!(Invalid, "a column comes back for all rows.", hint = "Leave out the options that choose rows.");
        }
        let dropped = self.commits.own_column_changes()?.lost;
        let mut names = Vec::new();
        for name in &self.options.columns {
            let Ok(at) = find_name(name, dropped.iter().map(String::as_str)) else {
                let known =
                    if dropped.is_empty() { "none that is still missing".into() } else { words::list(&dropped) };
                bail!(Invalid, "{} did not drop a column {name}.", self.commits.name(), hint = "It dropped {known}.");
            };
            names.push(dropped[at].clone());
        }
        self.redefine(&names, |_| Ok(()), progress)
    }

    /// Brings the named columns back with their values, and lets `change` do the rest to the definition.
    pub(super) fn redefine(
        &mut self,
        names: &[String],
        change: impl Fn(&mut Draft) -> Result<()>,
        progress: &Progress,
    ) -> Result<()> {
        let (latest, commits) = (self.rewrite.latest.clone(), self.commits.clone());
        let drafted = |allows_nulls: bool| -> Result<_> {
            let mut draft = Draft::of(&latest)?;
            let loosened = put_back(&mut draft, &commits, names, allows_nulls)?;
            change(&mut draft)?;
            Ok((draft, loosened))
        };
        let (loose, loosened) = drafted(true)?;
        let wide = self.commits_with(loose, names)?;
        self.set_definition(wide.now.snapshot.definition.clone(), names, progress)?;
        if names.is_empty() {
            return Ok(());
        }
        let key = self.filter_and_key()?.1.unwrap_or_default();
        let filled = column_values::fill(&self.commits, &wide, &key, &mut self.rewrite, progress)?;
        if filled.rows.with_nulls > 0 || filled.has_updated_rows {
            self.notes.extend(loosened_note(&loosened));
        } else {
            let (strict, _) = drafted(false)?;
            self.rewrite.definition = strict.finish()?.definition;
        }
        // Rows that another writer copies meanwhile would lose their values.
        self.rewrite.read_set = Some(ReadSet::new(latest.file_ids().collect(), None));
        self.notes.extend(filled.note);
        self.warnings.extend(filled.warning);
        self.returning_rows = Some(filled.rows);
        Ok(())
    }

    /// Where an overwrite dropped columns and changed rows, reads all versions as if it had set those to null. Returns
    /// whether that is so.
    pub(super) fn widen_for_dropped_columns(&mut self) -> Result<bool> {
        let commits = &self.commits;
        let names = commits.own_column_changes()?.lost;
        let replaces_all = commits.files.added.len() as u64 == commits.after.snapshot.totals().files;
        if names.is_empty() || !replaces_all || commits.old().snapshot.totals().files == 0 {
            return Ok(false);
        }
        let adds_rows = |at| commits.table().commit(at).effect.is_none_or(|did| did.adds_data);
        let has_newer_rows = commits.later_commits().any(adds_rows);
        let mut draft = Draft::of(&self.rewrite.latest)?;
        let loosened = put_back(&mut draft, commits, &names, has_newer_rows || !self.options.takes_every_change())?;
        let mut wide = self.commits_with(draft, &names)?;
        let returned = counterparts(&wide.now.schema.columns, &commits.now.schema.columns);
        wide.compared = wide.compared.into_iter().merge(returned.iter().positions(Option::is_none)).dedup().collect();
        self.definition_changes = vec![format!("brings back {}", words::list(&names))];
        self.notes.extend(
            has_newer_rows.then(|| format!("Rows that were written since are null in {}.", words::list(&names))),
        );
        self.notes.extend(loosened_note(&loosened));
        self.commits = wide;
        Ok(true)
    }
}
