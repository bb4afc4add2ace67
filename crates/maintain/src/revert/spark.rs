//! A revert as one Spark `MERGE`, which works out the same changes by time travel.

use deltaglass_core::model::field_keys::IDENTITY_ALLOWS_INSERTS;
use deltaglass_core::model::{Column, ColumnType, same_name};
use deltaglass_core::{Error, Result, bail, error};
use deltaglass_query::diff::definition::column_changes;
use deltaglass_query::diff::equality::is_collated;
use deltaglass_query::rows::Filter;
use deltaglass_sql::sql_text::{self, name};
use itertools::Itertools;

use super::Revert;
use super::commits::AlignedVersion;
use crate::spark_job::{ExpectedEffect, age_caveat};
use crate::{SparkJob, spark_name};

const PADDING: &str = "spark.sql.readSideCharPadding";
const CONSTRAINT_PROPAGATION: &str = "spark.sql.constraintPropagation.enabled";
/// Spark derives a constraint from each subset of the columns that are grouped by, and hangs from about 20 of them.
const MAX_PROPAGATED_COLUMNS: usize = 8;

struct Merge<'a> {
    plan: &'a Revert,
    columns: &'a [Column],
    /// The key, or else all the compared columns.
    identity: &'a [usize],
    has_whole_rows: bool,
    aliases: Aliases,
}

/// The names that the statement uses beside the table's columns. None is also the name of a column.
struct Aliases {
    target: String,
    source: String,
    side: String,
    row: String,
    picked: String,
    old: String,
    new: String,
    is_whole: String,
}

impl Aliases {
    fn beside(columns: &[Column]) -> Self {
        let free = |alias: &str| {
            let mut alias = alias.to_owned();
            while columns.iter().any(|column| same_name(&column.name, &alias)) {
                alias.push('_');
            }
            alias
        };
        let [target, source, side, row, picked, old, new, is_whole] =
            ["t", "s", "side", "r", "picked", "old", "new", "is_whole"].map(free);
        Self { target, source, side, row, picked, old, new, is_whole }
    }

    /// Names the target's row, and the source's old and new rows.
    fn rows(&self) -> [String; 3] {
        let Self { target, source, old, new, .. } = self;
        [target.clone(), format!("{source}.{old}"), format!("{source}.{new}")]
    }
}

fn no_merge(cause: &str) -> Error {
    error!(Unsupported, "{cause}, so no MERGE does this.")
}

pub fn job(plan: &Revert) -> Result<SparkJob> {
    let commits = &plan.commits;
    if !plan.definition_changes.is_empty() {
        return super::redefinition::spark_job(&plan.rewrite);
    }
    if plan.options.keeps_new_rows {
        return insert_job(plan);
    }
    let merge = Merge {
        plan,
        columns: &commits.now.schema.columns,
        identity: commits.identity(&plan.changes.key),
        has_whole_rows: plan.counts.matched_whole > 0,
        aliases: Aliases::beside(&commits.now.schema.columns),
    };
    merge.check()?;
    let statement = format!(
        "MERGE INTO {} AS {}\nUSING (\n{}\n) AS {}\nON {}\n{}",
        spark_name(commits.table()),
        merge.aliases.target,
        merge.source()?,
        merge.aliases.source,
        merge.join_condition(),
        merge.clauses()?.join("\n")
    );
    let counts = (!merge.has_whole_rows).then(|| plan.changes.counts());
    let mut job =
        SparkJob::new(&commits.now.snapshot, statement, ExpectedEffect::ChangesRows { operation: "MERGE", counts });
    // Delta's MERGE fails on a condition that names a padded column of its target.
    if (0..merge.columns.len()).any(|column| merge.is_padded(column)) {
        job.settings.push((PADDING.into(), "false".into()));
    }
    if merge.columns.len() > MAX_PROPAGATED_COLUMNS {
        job.settings.push((CONSTRAINT_PROPAGATION.into(), "false".into()));
    }
    if let Some(condition) = &plan.options.filter {
        job.settings.extend(sql_text::condition_zone_setting(
            condition,
            &commits.now.schema,
            commits.now.snapshot.time_zone(),
        )?);
    }
    job.caveats.extend(age_caveat(commits.table(), commits.old().snapshot.commit_index));
    job.caveats.push("Spark works the rows out again by time travel, and rewrites the files that it chooses.".into());
    if merge.has_whole_rows {
        job.caveats
            .push("It deletes and inserts copies of whole rows, so its counts cannot be held to the plan.".into());
    }
    Ok(job)
}

/// Where the new rows stay, the old ones only need inserting.
fn insert_job(plan: &Revert) -> Result<SparkJob> {
    let Revert { commits, counts, options, .. } = plan;
    let (before, after, latest) = (&commits.old().snapshot, &commits.after.snapshot, &commits.now.snapshot);
    let schema = &commits.now.schema;
    let is_unordered = schema.has(&|kind| matches!(kind, ColumnType::Map(..) | ColumnType::Variant));
    let is_plain = |column: &Column| column.identity_step().is_none() && !is_collated(column);
    let has_same_columns = [before, after].iter().all(|own| own.definition.schema().is_ok_and(|own| own == *schema));
    let takes_all = options.filter.is_none() && counts.settled + counts.conflicts == 0;
    if is_unordered || !schema.columns.iter().all(is_plain) || !has_same_columns || !takes_all {
        bail!(Unsupported, "no single statement in Spark brings just these rows back.");
    }
    let table = spark_name(commits.table());
    let [old, new] = [before, after].map(|own| format!("SELECT * FROM {table} VERSION AS OF {}", own.version()));
    let expected = ExpectedEffect::ChangesRows { operation: "WRITE", counts: Some(plan.changes.counts()) };
    let mut job = SparkJob::new(latest, format!("INSERT INTO {table}\n{old}\nEXCEPT ALL {new}"), expected);
    job.caveats.extend(age_caveat(commits.table(), before.commit_index));
    Ok(job)
}

impl Merge<'_> {
    fn is_padded(&self, column: usize) -> bool {
        !self.plan.commits.same_value.compares_bytes(column)
    }

    /// Fails where the statement would not give the plan's rows.
    fn check(&self) -> Result<()> {
        let Revert { commits, changes, counts, .. } = self.plan;
        if changes.is_by_row_id {
            return Err(no_merge("the rows are matched by their ids").with_hint("Choose a key."));
        }
        if self.has_whole_rows && counts.left_out.iter().any(|rows| *rows > 0) {
            return Err(
                no_merge("some kinds of change are left out, and rows are matched whole").with_hint("Choose a key.")
            );
        }
        if counts.erased > 0 {
            let error = no_merge("a later DELETE would have erased some of the rows");
            return Err(error.with_hint("Leave those out with a condition."));
        }
        if !self.plan.marks.is_empty() {
            return Err(no_merge("the high-water mark of an identity column must move"));
        }
        let parse = |filter: &String| Filter::parse(filter, &commits.now.schema, commits.now.snapshot.time_zone());
        let filtered =
            self.plan.options.filter.as_ref().map(parse).transpose()?.map_or(Vec::new(), |filter| filter.columns);
        for (at, column) in self.columns.iter().enumerate() {
            if self.is_padded(at) && (filtered.contains(&at) || !commits.same_value.trims_every_text(at)) {
                return Err(no_merge(&format!("Spark would count the padding in {}", column.name)));
            }
            let is_plain_key = changes.key.contains(&at) && !column.kind.arrow().is_nested();
            if self.identity.contains(&at) && is_collated(column) && !is_plain_key {
                return Err(no_merge(&format!("{} has a collation", column.name)).with_hint("Choose a key."));
            }
        }
        Ok(())
    }

    /// A column of a row, in a form that Spark can compare and group by. Text keeps its collation.
    fn key(&self, row: &str, at: usize) -> String {
        let column = &self.columns[at];
        let value = format!("{row}.{}", name(&column.name));
        let json = format!("to_json(array({value}), map('timestampFormat', 'y-MM-dd HH:mm:ss.SSSSSSXXX'))");
        let is_nested = column.kind.arrow().is_nested();
        let is_unordered = column.kind.has(&|kind| matches!(kind, ColumnType::Map(..) | ColumnType::Variant));
        match self.is_padded(at) {
            true if is_nested => format!(r#"regexp_replace({json}, ' +"', '"')"#),
            true => format!("rtrim({value})"),
            false if is_unordered || is_nested && is_collated(column) => json,
            false => value,
        }
    }

    /// Works like [`Self::key`], but compares text by its bytes, since a change of letter case is a change.
    fn value(&self, row: &str, column: usize) -> String {
        let value = self.key(row, column);
        if is_collated(&self.columns[column]) { format!("CAST({value} AS BINARY)") } else { value }
    }

    fn keys(&self, row: &str) -> String {
        self.identity.iter().map(|&column| self.key(row, column)).join(", ")
    }

    fn same(&self, row: &str, other: &str, columns: &[usize]) -> String {
        columns.iter().map(|&at| format!("{} <=> {}", self.value(row, at), self.value(other, at))).join(" AND ")
    }

    fn join_condition(&self) -> String {
        let [now, old, new] = &self.aliases.rows();
        let either = format!("coalesce({new}, {old})");
        let same_key = |&at: &usize| format!("{} <=> {}", self.key(now, at), self.key(&either, at));
        let mut on = self.identity.iter().map(same_key).collect_vec();
        if self.has_whole_rows {
            let Aliases { source, is_whole, .. } = &self.aliases;
            let unchanged = self.same(now, new, &self.plan.commits.compared);
            on.push(format!("(NOT {source}.{is_whole} OR {new} IS NOT NULL AND {unchanged})"));
        }
        on.join(" AND ")
    }

    /// Selects one version's rows in the latest columns. `side` is -1 before the commits, 1 after them, and 0 for now.
    fn version(&self, reading: &AlignedVersion, side: i8) -> Result<String> {
        let version = reading.snapshot.version();
        let mut columns = Vec::new();
        for (source, today) in reading.own_columns()?.iter().zip(self.columns) {
            let has_other_fields =
                |source: &Column| !column_changes(source.kind.children(), today.kind.children()).is_empty();
            if source.as_ref().is_some_and(has_other_fields) {
                return Err(no_merge(&format!("the fields of {} have changed since version {version}", today.name)));
            }
            columns.push(match source {
                Some(source) if source.name == today.name => name(&today.name),
                Some(source) => format!("{} AS {}", name(&source.name), name(&today.name)),
                None => format!("NULL AS {}", name(&today.name)),
            });
        }
        let table = spark_name(&reading.snapshot.table);
        let alias = &self.aliases.side;
        Ok(format!("SELECT {side} AS {alias}, {} FROM {table} VERSION AS OF {version}", columns.join(", ")))
    }

    fn source(&self) -> Result<String> {
        let commits = &self.plan.commits;
        let Aliases { side, row, picked, old, new, is_whole, .. } = &self.aliases;
        let now = self.has_whole_rows.then_some((&commits.now, 0));
        let readings = commits.before.iter().map(|before| (before, -1)).chain([(&commits.after, 1)]).chain(now);
        let versions: Vec<String> = readings.map(|(reading, side)| self.version(reading, side)).try_collect()?;
        let condition = match &self.plan.options.filter {
            Some(filter) => format!(
                "{side} <> 0 AND ({})",
                sql_text::for_spark(filter, &commits.now.schema, commits.now.snapshot.time_zone())?
            ),
            None => "true".into(),
        };
        let all = self.columns.iter().map(|column| name(&column.name)).join(", ");
        let versions = versions.join("\n      UNION ALL ");
        let whole = commits.compared.iter().map(|&column| self.value(row, column)).join(", ");
        let key = self.keys(row);
        let rows = format!(
            "  WITH versions AS (
    SELECT {side}, struct({all}) AS {row}, {condition} AS {picked} FROM (
      {versions})),
  copies AS (
    SELECT first(IF({side} = 0, NULL, {row}), true) AS {row}, sum({side}) AS net, bool_or({picked}) AS {picked}"
        );
        let pairs = format!(
            "SELECT first(IF(net < 0, {row}, NULL), true) AS {old}, first(IF(net > 0, {row}, NULL), true) AS {new}"
        );
        if !self.has_whole_rows {
            return Ok(format!(
                "{rows}\n    FROM versions GROUP BY {whole})\n  {pairs}\n  FROM copies WHERE net <> 0 GROUP BY {key} \
                 HAVING bool_or({picked})"
            ));
        }
        let has_key = !self.plan.changes.key.is_empty();
        // MERGE cannot tell copies apart, so it deletes them all and inserts again those that stay.
        Ok(format!(
            "{rows},
      count_if({side} = 1) AS had, collect_list(IF({side} = 0, {row}, NULL)) AS now, first({row}) AS sample
    FROM versions GROUP BY {whole}),
  counted AS (
    SELECT *, least(greatest(net, 0), greatest(size(now) - had + net, 0)) AS going FROM copies),
  keyed AS (
    SELECT *, sum(greatest(-net, 0)) OVER k AS olds, sum(greatest(net, 0)) OVER k AS news, sum(had) OVER k AS hads,
      sum(size(now)) OVER k AS nows, sum(going) OVER k AS found, bool_or({picked} AND net <> 0) OVER k AS any_picked,
      bool_and(coalesce({picked}, false) OR net = 0) OVER k AS all_picked
    FROM counted WINDOW k AS (PARTITION BY {sample_key})),
  changes AS (
    SELECT *, {has_key} AND greatest(olds, news, nows) <= 1 AND hads <= news AS is_unique,
      CASE WHEN net > 0 THEN 0 WHEN olds = 1 AND news = 1 THEN found
        ELSE greatest(-net - greatest(size(now) - had, 0), 0) END AS coming
    FROM keyed WHERE net <> 0 AND CASE WHEN olds = 1 AND news = 1 THEN any_picked
      WHEN olds > 0 AND news > 0 THEN all_picked AND found = news ELSE {picked} END)
  {pairs}, false AS {is_whole}
  FROM changes WHERE is_unique GROUP BY {key}
  UNION ALL SELECT NULL, {row}, true FROM changes WHERE NOT is_unique AND going > 0
  UNION ALL SELECT explode(slice(now, 1, int(size(now) - going))), NULL, true
    FROM changes WHERE NOT is_unique AND going > 0
  UNION ALL SELECT explode(array_repeat({row}, int(coming))), NULL, true FROM changes WHERE NOT is_unique",
            sample_key = self.keys("sample"),
        ))
    }

    /// Returns only the clauses that this plan needs, since a table can forbid the others.
    fn clauses(&self) -> Result<Vec<String>> {
        let [updated, inserted, deleted] = self.plan.changes.counts();
        let [now, old, new] = &self.aliases.rows();
        let mut clauses = Vec::new();
        if deleted > 0 || self.has_whole_rows && updated > 0 {
            let unchanged = self.same(now, new, &self.plan.commits.compared);
            clauses.push(format!("WHEN MATCHED AND {old} IS NULL AND {unchanged}\n  THEN DELETE"));
        }
        if updated > 0 {
            clauses.push(self.update_clause());
        }
        if inserted > 0 || self.has_whole_rows {
            let is_generated = |column: &&Column| column.metadata.get(IDENTITY_ALLOWS_INSERTS) == Some(&false.into());
            if let Some(column) = self.columns.iter().find(is_generated) {
                return Err(no_merge(&format!("Spark cannot insert a row with its old {}", column.name)));
            }
            let names = self.columns.iter().map(|column| name(&column.name)).collect_vec();
            let values = names.iter().map(|name| format!("{old}.{name}")).join(", ");
            clauses.push(format!(
                "WHEN NOT MATCHED AND {new} IS NULL\n  THEN INSERT ({}) VALUES ({values})",
                names.join(", ")
            ));
        }
        Ok(clauses)
    }

    fn update_clause(&self) -> String {
        let [now, old, new] = &self.aliases.rows();
        let updated = self.plan.counts.updated_columns.iter().positions(|is_updated| *is_updated).collect_vec();
        let test = |row: &str, other: &str, column: usize| self.same(row, other, &[column]);
        let stayed = |column: usize| test(old, new, column);
        let is_back = |column: usize| format!("{} OR {}", stayed(column), test(now, old, column));
        let has_no_third_value =
            updated.iter().map(|&at| format!("({} OR {})", is_back(at), test(now, new, at))).join("\n    AND ");
        let are_back = updated.iter().map(|&at| format!("({})", is_back(at))).join(" AND ");
        let set = self.plan.changes.changed_columns().into_iter().map(|column| {
            let name = name(&self.columns[column].name);
            format!("{name} = IF({}, {now}.{name}, {old}.{name})", stayed(column))
        });
        format!(
            "WHEN MATCHED AND {old} IS NOT NULL AND {new} IS NOT NULL\n    AND {has_no_third_value}\n    \
             AND NOT ({are_back})\n  THEN UPDATE SET {}",
            set.collect_vec().join(",\n    ")
        )
    }
}
