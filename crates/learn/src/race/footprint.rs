//! What Spark records that a statement has read, which is what another commit can conflict with.

use deltaglass_core::model::Zone;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_maintain::edit;
use deltaglass_query::rows::Filter;
use deltaglass_sql::expr::spark::edit_tree::{Action, Alteration, FieldChange, Statement};
use deltaglass_sql::sql_text::references::references;
use deltaglass_sql::sql_text::{self, lexer};
use deltaglass_table::{FileId, Snapshot};

/// The conditions that choose the rows that a statement reads. An empty list means every row.
pub struct Footprint {
    conditions: Vec<Filter>,
}

impl Footprint {
    /// Returns `None` for a statement that reads no rows, such as a blind append.
    pub fn of(text: &str, read: &Snapshot) -> Result<Option<Self>> {
        let statement = edit::parse(text, Zone::UTC)?;
        let name = statement.target.name.join(".");
        if references(text).iter().filter(|own| own.table().eq_ignore_ascii_case(&name)).count() > 1 {
            bail!(Unsupported, "a statement in the race names its table only once.", hint = "Use plain values.");
        }
        let Some(condition) = condition(&statement)? else { return Ok(None) };
        let qualifier = statement.target.alias.as_ref().or(statement.target.name.last());
        let schema = read.readable_schema()?;
        let parse =
            |part: &str| Filter::parse(&sql_text::for_the_log(part, qualifier.map(String::as_str)), &schema, Zone::UTC);
        // A part that names a merge's source narrows nothing for Spark.
        let conditions = conjuncts(&condition).into_iter().filter_map(|part| parse(part).ok()).collect();
        Ok(Some(Self { conditions }))
    }

    /// The files that the conditions cannot skip.
    pub fn files(&self, read: &Snapshot, progress: &Progress) -> Result<Vec<FileId>> {
        keep(self.conditions.iter(), read, read.file_ids().collect(), progress)
    }

    /// Spark judges the files of another commit by their partitions alone, and not by their statistics.
    pub fn in_its_partitions(&self, at: &Snapshot, files: Vec<FileId>, progress: &Progress) -> Result<Vec<FileId>> {
        let schema = at.readable_schema()?;
        let is_on_partitions = |filter: &&Filter| filter.columns.iter().all(|&own| schema.columns[own].is_partition);
        keep(self.conditions.iter().filter(is_on_partitions), at, files, progress)
    }
}

fn keep<'a>(
    filters: impl Iterator<Item = &'a Filter>,
    at: &Snapshot,
    mut files: Vec<FileId>,
    progress: &Progress,
) -> Result<Vec<FileId>> {
    let schema = at.readable_schema()?;
    for filter in filters {
        files = filter.skip(&at.table, &schema, files, progress)?.kept;
    }
    Ok(files)
}

/// An empty text means every row.
fn condition(statement: &Statement) -> Result<Option<String>> {
    Ok(match &statement.action {
        Action::Update { filter, .. } | Action::Delete { filter } => {
            Some(filter.as_ref().map(|filter| filter.text.clone()).unwrap_or_default())
        }
        Action::Merge(merge) if merge.not_matched_by_source.is_empty() => Some(merge.on.text.clone()),
        Action::Insert(insert) => match &insert.replaced {
            Some(replaced) => Some(replaced.text.clone()),
            None if insert.overwrites => {
                let values = insert.partition.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
                let tests = values.map(|(name, value)| format!("{} = {}", sql_text::name(name), value.text));
                Some(tests.collect::<Vec<_>>().join(" AND "))
            }
            None => None,
        },
        Action::Merge(_)
        | Action::Alter(Alteration::AddConstraint { .. })
        | Action::Alter(Alteration::ChangeColumn { change: FieldChange::Nullable(false), .. }) => Some(String::new()),
        Action::Alter(_) => None,
        Action::Create(_) => bail!(Unsupported, "the race is for a table that exists.", hint = "Create it first."),
    })
}

/// Splits a condition at each `AND` that joins two whole tests.
fn conjuncts(condition: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let (mut start, mut depth, mut is_in_between) = (0, 0, false);
    for word in lexer::non_blank(condition) {
        depth += i32::from(word.is_among("( CASE")) - i32::from(word.is_among(") END"));
        match word.text.to_uppercase().as_str() {
            _ if depth > 0 => {}
            "OR" => return vec![condition],
            "BETWEEN" => is_in_between = true,
            "AND" if is_in_between => is_in_between = false,
            "AND" => {
                parts.push(&condition[start..word.start]);
                start = word.span().end;
            }
            _ => {}
        }
    }
    parts.push(&condition[start..]);
    parts.into_iter().flat_map(|part| inside_brackets(part).map_or(vec![part], conjuncts)).collect()
}

/// Returns what is inside one pair of brackets around the whole text.
fn inside_brackets(text: &str) -> Option<&str> {
    let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    let mut depth = 0;
    let closes_early = lexer::non_blank(inside).iter().any(|word| {
        depth += i32::from(word.text == "(") - i32::from(word.text == ")");
        depth < 0
    });
    (!closes_early).then_some(inside)
}
