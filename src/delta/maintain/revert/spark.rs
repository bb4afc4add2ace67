//! A revert as one Spark `MERGE`, which works out the same changes by time travel.

use itertools::Itertools;

use super::Revert;
use super::commits::Reading;
use crate::delta::diff::definition::column_changes;
use crate::delta::maintain::spark_job::{Promise, SparkJob, age_caveat, set_statement};
use crate::delta::maintain::spark_name;
use crate::delta::model::schema::{Column, Kind};
use crate::delta::spelling::{self, name};
use crate::delta::{Result, bail};

const PADDING: &str = "spark.sql.readSideCharPadding";

struct Merge<'a> {
    plan: &'a Revert,
    columns: &'a [Column],
    /// The key, or else all the compared columns.
    identity: &'a [usize],
    has_whole_rows: bool,
}

/// For a session that goes on afterwards.
pub fn script(plan: &Revert) -> Result<String> {
    let SparkJob { settings, statement, .. } = job(plan)?;
    let before = settings.iter().map(set_statement);
    let after = settings.iter().map(|(key, _)| format!("RESET {key}"));
    Ok(before.chain([statement]).chain(after).join(";\n") + ";")
}

pub fn job(plan: &Revert) -> Result<SparkJob> {
    let commits = &plan.commits;
    let key = &plan.changes.key;
    let merge = Merge {
        plan,
        columns: &commits.now.schema.columns,
        identity: if key.is_empty() { &commits.compared } else { key },
        has_whole_rows: plan.fates.matched_whole > 0,
    };
    let key_of = |column: usize| merge.value("coalesce(s.new, s.old)", column);
    let mut on = merge.identity.iter().map(|&at| format!("{} <=> {}", merge.value("t", at), key_of(at))).collect_vec();
    if merge.has_whole_rows {
        on.push(format!("(NOT s.is_whole OR s.new IS NOT NULL AND {})", merge.same("t", "s.new", &commits.compared)));
    }
    let statement = format!(
        "MERGE INTO {} AS t\nUSING (\n{}\n) AS s\nON {}\n{}",
        spark_name(commits.table()),
        merge.source()?,
        on.join(" AND "),
        merge.clauses()?.join("\n")
    );
    let counts = (!merge.has_whole_rows).then(|| plan.changes.counts());
    let mut job = SparkJob::new(&commits.now.snapshot, statement, Promise::Reverts(counts));
    // Delta's MERGE fails on a condition that names a padded column of its target.
    if merge.columns.iter().any(is_padded) {
        job.settings.push((PADDING.into(), "false".into()));
    }
    job.caveats.extend(age_caveat(commits.table(), commits.old().snapshot.step));
    job.caveats.push("Spark works the rows out again by time travel, and rewrites the files that it chooses.".into());
    if merge.has_whole_rows {
        job.caveats
            .push("It deletes and inserts copies of whole rows, so its counts cannot be held to the plan.".into());
    }
    Ok(job)
}

fn is_padded(column: &Column) -> bool {
    let declared = column.declared_type().unwrap_or_default();
    declared.replace("varchar(", "").contains("char(") || column.kind.children().iter().any(is_padded)
}

impl Merge<'_> {
    /// A column of a row, in a form that Spark can compare and group by.
    fn value(&self, row: &str, column: usize) -> String {
        let column = &self.columns[column];
        let value = format!("{row}.{}", name(&column.name));
        if column.kind.has(&|kind| matches!(kind, Kind::Map(..) | Kind::Variant)) {
            return format!("to_json(array({value}), map('timestampFormat', 'y-MM-dd HH:mm:ss.SSSSSSXXX'))");
        }
        value
    }

    fn values(&self, row: &str, columns: &[usize]) -> String {
        columns.iter().map(|&column| self.value(row, column)).join(", ")
    }

    fn same(&self, row: &str, other: &str, columns: &[usize]) -> String {
        columns.iter().map(|&at| format!("{} <=> {}", self.value(row, at), self.value(other, at))).join(" AND ")
    }

    /// One version's rows in today's columns. `side` is -1 before the commits, 1 after them, and 0 now.
    fn version(&self, reading: &Reading, side: i8) -> Result<String> {
        let version = reading.snapshot.version();
        let own = reading.snapshot.definition.readable_schema()?;
        let mut columns = Vec::new();
        for (read, today) in reading.schema.columns.iter().zip(self.columns) {
            let source = own.columns.iter().find(|own| read.physical.is_some() && own.physical == read.physical);
            if source.is_some_and(|source| !column_changes(source.kind.children(), today.kind.children()).is_empty()) {
                bail!(
                    Unsupported,
                    "the fields of {} have changed since version {version}, so no MERGE does this.",
                    today.name
                );
            }
            columns.push(match source {
                Some(source) if source.name == today.name => name(&today.name),
                Some(source) => format!("{} AS {}", name(&source.name), name(&today.name)),
                None => format!("NULL AS {}", name(&today.name)),
            });
        }
        let table = spark_name(&reading.snapshot.table);
        Ok(format!("SELECT {side} AS _side, {} FROM {table} VERSION AS OF {version}", columns.join(", ")))
    }

    fn source(&self) -> Result<String> {
        let commits = &self.plan.commits;
        let now = self.has_whole_rows.then_some((&commits.now, 0));
        let readings = commits.before.iter().map(|before| (before, -1)).chain([(&commits.after, 1)]).chain(now);
        let versions: Vec<String> = readings.map(|(reading, side)| self.version(reading, side)).try_collect()?;
        let picked = match &self.plan.filter {
            Some(filter) => format!("_side <> 0 AND ({})", spelling::for_spark(filter, &commits.now.schema)?),
            None => "true".into(),
        };
        let all = self.columns.iter().map(|column| name(&column.name)).join(", ");
        let versions = versions.join("\n      UNION ALL ");
        let whole = self.values("r", &commits.compared);
        let key = self.values("r", self.identity);
        let rows = format!(
            "  WITH versions AS (\n    SELECT _side AS side, struct({all}) AS r, {picked} AS picked FROM (\n      \
             {versions})),\n  copies AS (\n    SELECT first(IF(side = 0, NULL, r), true) AS r, sum(side) AS net, \
             bool_or(picked) AS picked"
        );
        let pairs = "SELECT first(IF(net < 0, r, NULL), true) AS old, first(IF(net > 0, r, NULL), true) AS new";
        if !self.has_whole_rows {
            return Ok(format!(
                "{rows}\n    FROM versions GROUP BY {whole})\n  {pairs}\n  FROM copies WHERE net <> 0 GROUP BY {key} \
                 HAVING bool_or(picked)"
            ));
        }
        let has_key = !self.plan.changes.key.is_empty();
        // MERGE cannot tell copies apart, so it deletes them all and inserts again those that stay.
        Ok(format!(
            "{rows},
      count_if(side = 1) AS had, collect_list(IF(side = 0, r, NULL)) AS now, first(r) AS sample
    FROM versions GROUP BY {whole}),
  counted AS (
    SELECT *, least(greatest(net, 0), greatest(size(now) - had + net, 0)) AS going FROM copies),
  keyed AS (
    SELECT *, sum(greatest(-net, 0)) OVER k AS olds, sum(greatest(net, 0)) OVER k AS news, sum(had) OVER k AS hads,
      sum(size(now)) OVER k AS nows, sum(going) OVER k AS found, bool_or(picked AND net <> 0) OVER k AS any_picked
    FROM counted WINDOW k AS (PARTITION BY {sample_key})),
  changes AS (
    SELECT *, {has_key} AND greatest(olds, news, nows) <= 1 AND hads <= news AS is_unique,
      CASE WHEN net > 0 THEN 0 WHEN olds = 1 AND news = 1 THEN found
        ELSE greatest(-net - greatest(size(now) - had, 0), 0) END AS coming
    FROM keyed WHERE net <> 0 AND IF(olds = 1 AND news = 1, any_picked, picked))
  {pairs}, false AS is_whole
  FROM changes WHERE is_unique GROUP BY {key}
  UNION ALL SELECT NULL, r, true FROM changes WHERE NOT is_unique AND going > 0
  UNION ALL SELECT explode(slice(now, 1, int(size(now) - going))), NULL, true
    FROM changes WHERE NOT is_unique AND going > 0
  UNION ALL SELECT explode(array_repeat(r, int(coming))), NULL, true FROM changes WHERE NOT is_unique",
            sample_key = self.values("sample", self.identity),
        ))
    }

    /// Only those that this plan needs, since a table can forbid the others.
    fn clauses(&self) -> Result<Vec<String>> {
        let [updated, inserted, deleted] = self.plan.changes.counts();
        let mut clauses = Vec::new();
        if deleted > 0 || self.has_whole_rows && updated > 0 {
            let unchanged = self.same("t", "s.new", &self.plan.commits.compared);
            clauses.push(format!("WHEN MATCHED AND s.old IS NULL AND {unchanged}\n  THEN DELETE"));
        }
        if updated > 0 {
            clauses.push(self.update_clause());
        }
        if inserted > 0 || self.has_whole_rows {
            let is_generated =
                |column: &&Column| column.metadata.get("delta.identity.allowExplicitInsert") == Some(&false.into());
            if let Some(column) = self.columns.iter().find(is_generated) {
                bail!(Unsupported, "Spark cannot insert a row with its old {}, so no MERGE does this.", column.name);
            }
            let names = self.columns.iter().map(|column| name(&column.name)).collect_vec();
            let values = names.iter().map(|name| format!("s.old.{name}")).join(", ");
            clauses.push(format!(
                "WHEN NOT MATCHED AND s.new IS NULL\n  THEN INSERT ({}) VALUES ({values})",
                names.join(", ")
            ));
        }
        Ok(clauses)
    }

    fn update_clause(&self) -> String {
        let updated = self.plan.fates.updated_columns.iter().positions(|is_updated| *is_updated).collect_vec();
        let test = |row: &str, other: &str, column: usize| self.same(row, other, &[column]);
        let stayed = |column: usize| test("s.old", "s.new", column);
        let is_back = |column: usize| format!("{} OR {}", stayed(column), test("t", "s.old", column));
        let has_no_third_value =
            updated.iter().map(|&at| format!("({} OR {})", is_back(at), test("t", "s.new", at))).join("\n    AND ");
        let are_back = updated.iter().map(|&at| format!("({})", is_back(at))).join(" AND ");
        let set = self.plan.changes.changed_columns().into_iter().map(|column| {
            let name = name(&self.columns[column].name);
            format!("{name} = IF({}, t.{name}, s.old.{name})", stayed(column))
        });
        format!(
            "WHEN MATCHED AND s.old IS NOT NULL AND s.new IS NOT NULL\n    AND {has_no_third_value}\n    \
             AND NOT ({are_back})\n  THEN UPDATE SET {}",
            set.collect_vec().join(",\n    ")
        )
    }
}
