//! Finds the versions in which a rule was broken.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::Int64Type;
use deltaglass_core::model::{Column, same_name};
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, uninterrupted};
use deltaglass_query::diff::align::{ColumnMatch, sources};
use deltaglass_query::trace::{Trace, TraceQuery, bisect};
use deltaglass_sql::sql_text::lexer;
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Snapshot, Table};

use super::{Rule, RuleState, Rules, Test, Verdict, resolve};
use crate::{Anomaly, Bar, Chart, Depth, Evidence, Kind, Report, Unit};

/// A distinct count may take a query for each version. Past either limit, the rest of the history is halved.
const MAX_QUERIES: usize = 200;
const MAX_QUERIED_BYTES: u64 = 500_000_000;

/// Keeps each rule's trace, so that a new commit costs only its own files.
#[derive(Default)]
pub struct RuleChecker {
    traces: Vec<Trace>,
}

struct Check<'a> {
    rule: &'a Rule,
    test: Test,
    latest: &'a Snapshot,
    /// The columns that the rule names.
    columns: Vec<Column>,
    availability: &'a Availability,
    progress: &'a Progress,
}

impl RuleChecker {
    /// Returns the anomalies, and adds each rule's state and what was left out to the report.
    pub fn check(
        &mut self,
        table: &Arc<Table>,
        rules: &Rules,
        depth: Depth,
        report: &mut Report,
        progress: &Progress,
    ) -> Result<Vec<Anomaly>> {
        let mut wanted = Vec::from_iter(rules.given.iter().map(|rule| (rule.clone(), None)));
        for source in &rules.saved {
            let verdict = match resolve(source, table) {
                Ok(_) if depth == Depth::Log => Verdict::Waiting,
                Ok((rules, left_out)) => {
                    wanted.extend(rules.into_iter().map(|rule| (rule, Some(source.clone()))));
                    report.gaps.extend(left_out);
                    continue;
                }
                Err(error) => Verdict::Unusable(error),
            };
            report.rules.push(RuleState { text: source.text().into(), source: Some(source.clone()), verdict });
        }
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let availability = Availability::check_if_cheap(table, false, progress)?;
        let mut kept = std::mem::take(&mut self.traces);
        let mut found = Vec::new();
        for (rule, source) in wanted {
            let check = |latest: Snapshot| {
                let check = Check::new(&rule, &latest, &availability, progress)?;
                check.anomalies(&mut kept, &mut self.traces, &mut report.gaps).map_err(|error| rule.refusal(error))
            };
            let verdict = match uninterrupted(table.latest().and_then(check))? {
                Ok(anomalies) => {
                    let broken = anomalies.iter().find(|anomaly| anomaly.is_ongoing).map(Anomaly::version);
                    found.extend(anomalies);
                    broken.map_or(Verdict::Holds, Verdict::Broken)
                }
                Err(error) => Verdict::Unusable(error),
            };
            report.rules.push(RuleState { text: rule.sql, source, verdict });
        }
        Ok(found)
    }
}

impl<'a> Check<'a> {
    fn new(
        rule: &'a Rule,
        latest: &'a Snapshot,
        availability: &'a Availability,
        progress: &'a Progress,
    ) -> Result<Self> {
        let test = rule.test(latest, progress)?;
        let names = Vec::from_iter(lexer::non_blank(&rule.sql).iter().filter_map(lexer::Lexeme::name));
        let mut columns = latest.readable_schema()?.columns.clone();
        columns.retain(|column| names.iter().any(|name| same_name(name, &column.name)));
        Ok(Self { rule, test, latest, columns, availability, progress })
    }

    fn table(&self) -> &Arc<Table> {
        &self.latest.table
    }

    /// A trace is taken from `old` if it is there, and is left in `new`.
    fn anomalies(&self, old: &mut Vec<Trace>, new: &mut Vec<Trace>, gaps: &mut Vec<String>) -> Result<Vec<Anomaly>> {
        let Some(question) = self.rule.question(&self.test).filter(|_| !self.is_costly()) else {
            return self.lasting_breach();
        };
        let trace = self.trace(&question, old)?;
        let name = words::clipped(&self.rule.sql, 60);
        gaps.extend(trace.left_out.notes(self.table()).iter().map(|note| format!("For the rule `{name}`: {note}")));
        let anomalies = self.runs(&trace);
        // Whether it holds now is unknown if the latest version fails, as when a cast meets a bad value.
        let outcome = trace.answers.contains_key(&self.latest.commit_index).then_some(anomalies);
        let outcome = outcome.ok_or_else(|| trace.left_out.as_error(self.table()));
        new.push(trace);
        outcome
    }

    fn is_costly(&self) -> bool {
        let has_distinct = lexer::non_blank(&self.rule.sql).iter().any(|lexeme| lexeme.is_word("distinct"));
        let bytes = self.table().index.commits.iter().map(|commit| commit.totals.bytes()).fold(0, u64::saturating_add);
        has_distinct && (self.table().commit_count() > MAX_QUERIES || bytes > MAX_QUERIED_BYTES)
    }

    fn trace(&self, question: &TraceQuery, old: &mut Vec<Trace>) -> Result<Trace> {
        let mut trace =
            match old.iter().position(|trace| trace.question == *question && trace.continues_to(self.latest)) {
                Some(at) => old.swap_remove(at),
                None => Trace::new(self.latest, question, self.progress)?,
            };
        let commit_indexes = self.first_version().through(self.latest.commit_index);
        trace.extend(self.table(), commit_indexes, self.availability, self.progress, &mut |_| {})?;
        Ok(trace)
    }

    /// A rule says nothing of a table that has no rows yet, or that lacks one of the rule's columns.
    fn first_version(&self) -> CommitIndex {
        let table = self.table();
        let applies = |commit_index: &CommitIndex| {
            let commit = table.commit(*commit_index);
            let schema = commit.definition.as_ref().ok().and_then(|definition| definition.schema().ok());
            let has_columns =
                |own: &[Column]| sources(own, &self.columns, ColumnMatch::StoredOrNamed).iter().all(Option::is_some);
            commit.totals.files > 0 && schema.is_some_and(|schema| has_columns(&schema.columns))
        };
        table.commit_indexes().find(applies).unwrap_or(self.latest.commit_index)
    }

    fn runs(&self, trace: &Trace) -> Vec<Anomaly> {
        let breaches = |answer: &arrow::array::RecordBatch| {
            let counts = answer.column(0).as_primitive_opt::<Int64Type>();
            counts.filter(|counts| counts.len() == 1 && counts.is_valid(0)).map_or(0, |counts| counts.value(0))
        };
        let answers =
            Vec::from_iter(trace.answers.iter().map(|(commit_index, answer)| (*commit_index, breaches(answer))));
        let mut found = Vec::new();
        let mut end = 0;
        for run in answers.chunk_by(|a, b| (a.1 > 0) == (b.1 > 0)) {
            let start = end;
            end += run.len();
            let is_ongoing = end == answers.len();
            // A table that was still too small for a rule on its size did not break that rule.
            let is_start_up = start == 0 && !is_ongoing && matches!(self.test, Test::Aggregate);
            if run[0].1 == 0 || is_start_up {
                continue;
            }
            let mut anomaly = self.anomaly(run.iter().map(|(commit_index, _)| *commit_index), is_ongoing);
            if matches!(self.test, Test::EachRow(_)) {
                let [first, last] = [run[0].1, run[run.len() - 1].1].map(|rows| count(rows, "row"));
                let now = if is_ongoing && first != last { format!(", and by {last} now") } else { String::new() };
                anomaly.add_detail(&format!("It was broken by {first} there{now}."));
            }
            if let Some((held, _)) = answers.get(end) {
                anomaly.add_detail(&format!("It held again at v{}.", self.table().version(*held)));
            }
            let expected = start.checked_sub(1).map_or(self.first_version(), |before| answers[before].0.next());
            if expected != run[0].0 || expected.previous().is_none() && anomaly.version() > 0 {
                anomaly.add_detail("It may have broken earlier, in versions that cannot be read.");
            }
            let version = |at: usize| self.table().version(answers[at].0);
            let bar = |at: usize| Bar {
                version: version(at),
                value: answers[at].1 as f64,
                is_odd: (start..end).contains(&at),
            };
            anomaly.chart = Chart {
                usual: Some([0.0; 2]),
                ..Chart::around("Breaches of the rule", Unit::Count, start, answers.len(), bar)
            };
            found.push(anomaly);
        }
        found
    }

    /// Finds only a breach that lasts until the latest version.
    fn lasting_breach(&self) -> Result<Vec<Anomaly>> {
        let (table, latest) = (self.table(), self.latest.commit_index);
        let query = self.rule.breach(&self.test, self.latest, self.progress)?;
        let is_broken = |commit_index| {
            let answer = query.answer(table, commit_index, 1, self.progress)?;
            Ok(answer.column(0).as_boolean_opt().is_some_and(|broken| broken.true_count() > 0))
        };
        if !is_broken(latest)? {
            return Ok(Vec::new());
        }
        // Halving may land on an older breach that has healed, so versions are asked one by one while that is cheap.
        let first = self.first_version();
        let mut start = latest;
        let mut bytes = 0_u64;
        for earlier in first.until(latest).rev().take(MAX_QUERIES) {
            bytes = bytes.saturating_add(table.commit(earlier).totals.bytes());
            if bytes > MAX_QUERIED_BYTES {
                break;
            }
            match uninterrupted(is_broken(earlier))? {
                Ok(true) => start = earlier,
                Ok(false) => return Ok(vec![self.anomaly(start.through(latest), true)]),
                Err(_) => break,
            }
        }
        let found = bisect::bisect(first, &table.snapshot(start)?, query, self.availability, self.progress)?;
        let mut anomaly = self.anomaly(found.commit_index.through(latest), true);
        if !found.warnings.is_empty() && found.commit_index != first {
            anomaly.add_detail("It may have broken earlier, in versions that cannot be read.");
        }
        Ok(vec![anomaly])
    }

    fn anomaly(&self, commit_indexes: impl Iterator<Item = CommitIndex>, is_ongoing: bool) -> Anomaly {
        let versions = commit_indexes.map(|commit_index| self.table().version(commit_index)).collect();
        let text = self.rule.sql.split_whitespace().collect::<Vec<_>>().join(" ");
        let still = if is_ongoing { ", and still is" } else { "" };
        let headline = format!("The rule `{}` was broken{still}.", words::clipped(&text, 120));
        Anomaly {
            columns: self.columns.iter().map(|column| column.name.clone()).collect(),
            detail: self.rule.origin.as_ref().map(|origin| format!("It comes from {origin}.")).unwrap_or_default(),
            is_ongoing,
            evidence: match &self.test {
                Test::EachRow(breaking) => Evidence::Rows(breaking.clone()),
                Test::Aggregate | Test::Query => Evidence::Changes(String::new()),
            },
            ..Anomaly::new(Kind::Rule, versions, headline)
        }
    }
}
