//! The `anomalies` command.

use std::cmp::Reverse;
use std::process::ExitCode;
use std::sync::Arc;

use deltaglass_anomalies::rules::contract::Contract;
use deltaglass_anomalies::rules::{Rule, Rules, Verdict};
use deltaglass_anomalies::{Anomaly, Depth, Incident, Kind, Member, Report, Scanner, incidents};
use deltaglass_core::model::{At, time};
use deltaglass_core::{Result, Version, bail, error, words};
use deltaglass_table::settings::{Expectations, Home};
use deltaglass_table::{Settings, Table};
use itertools::Itertools;
use serde_json::json;

use crate::flags::AnomalyArguments;
use crate::folders::each_table;
use crate::terminal::Terminal;

/// A scheduler can tell this status from a failure's.
const FOUND: u8 = 3;

struct Scanned {
    /// A table has a name here only in a folder.
    name: Option<String>,
    report: Report,
    /// The first version that `--since` asks about.
    since: Version,
}

/// The rules from the flags. In a folder, each applies to the tables that it fits.
struct GivenRules {
    /// Each typed rule has the reason why it has fitted no table so far.
    typed: Vec<(Rule, Option<Result<()>>)>,
    contract: Option<Contract>,
    /// The positions of the contract's tables that have been found.
    found: Vec<usize>,
}

pub fn print(arguments: &AnomalyArguments, home: &Home, terminal: &mut Terminal) -> Result<ExitCode> {
    let stored = Settings::read(home).map_err(|error| error.context("the saved rules cannot be read"))?;
    let mut given = GivenRules {
        typed: arguments.rules.iter().map(|sql| (Rule::typed(sql), None)).collect(),
        contract: arguments.contract.as_deref().map(Contract::read).transpose()?,
        found: Vec::new(),
    };
    let visited = each_table(&arguments.table, terminal, |table, terminal| {
        let rules =
            Rules { saved: stored.expectations.rules_of(&table.id()), given: given.for_table(&table, terminal)? };
        scan(&table, &rules, arguments, terminal)
    })?;
    let tables = &visited.results;
    if visited.is_folder && (matches!(arguments.since, Some(At::Version(_))) || !arguments.dismiss.is_empty()) {
        bail!(Invalid, "a version means nothing for a folder.", hint = "Name one table, or give --since a time.");
    }
    let expectations = dismiss(tables, &arguments.dismiss, stored, home)?;
    let named = tables.iter().map(|table| (table.name.as_deref().unwrap_or_default(), &table.report)).collect_vec();
    let found = print_incidents(&incidents(&named, &expectations), tables, arguments.style.json, terminal)?;

    visited.finish()?;
    given.finish(visited.is_folder, terminal)?;
    if found > 0 {
        return Ok(ExitCode::from(FOUND));
    }
    require_verdict(tables)?;
    if !arguments.style.json {
        let judged =
            Report { judged: tables.iter().map(|table| table.report.judged).sum(), ..tables[0].report.clone() };
        terminal.line(&if arguments.since.is_some() {
            "Nothing looks wrong since then.".into()
        } else {
            judged.without_anomalies()
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn scan(table: &Arc<Table>, rules: &Rules, arguments: &AnomalyArguments, terminal: &Terminal) -> Result<Scanned> {
    crate::warn_of_damage(table, terminal);
    let depth = if arguments.read_rows { Depth::All } else { Depth::usual(table) };
    let report = Scanner::default().scan(table, depth, rules, &terminal.progress)?;
    for gap in &report.gaps {
        terminal.warn(gap);
    }
    if let Some(unread) = report.unread.sentence() {
        terminal.warn(&format!("{unread} Add --read-rows to read them."));
    }
    for rule in &report.rules {
        match &rule.verdict {
            Verdict::Unusable(error) if rule.source.is_none() => return Err(error.clone()),
            Verdict::Unusable(error) => terminal.warn(&words::sentence(&error.to_string())),
            Verdict::Waiting => terminal.warn(&format!("The saved rule `{}` waits for --read-rows.", rule.text)),
            Verdict::Holds | Verdict::Broken(_) => {}
        }
    }
    let since = match arguments.since {
        None => 0,
        Some(At::Latest) => table.latest_version(),
        Some(At::Version(version)) => version,
        Some(At::Time(start)) => {
            let first = table.index.commits.iter().find(|commit| commit.time >= start);
            first.map_or(Version::MAX, |commit| commit.version)
        }
    };
    Ok(Scanned { name: terminal.current_table.clone(), report, since })
}

impl GivenRules {
    fn for_table(&mut self, table: &Arc<Table>, terminal: &Terminal) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for (rule, fit) in &mut self.typed {
            let outcome = rule.validate(&table.latest()?, &terminal.progress);
            match &outcome {
                Ok(()) => rules.push(rule.clone()),
                Err(error) if terminal.current_table.is_none() || error.is_interruption() => return Err(error.clone()),
                Err(error) => terminal.note(&format!("skipped: {}", error.message)),
            }
            if !matches!(fit, Some(Ok(()))) {
                *fit = Some(outcome);
            }
        }
        let Some(contract) = &self.contract else { return Ok(rules) };
        let parts = match &terminal.current_table {
            None => vec![contract.rules_for_only(&table.latest()?)?],
            Some(name) => {
                self.found.extend(contract.matching(name));
                contract
                    .matching(name)
                    .into_iter()
                    .map(|object| contract.rules(object, &table.latest()?))
                    .try_collect()?
            }
        };
        for (own, left_out) in parts {
            left_out.iter().for_each(|sentence| terminal.warn(sentence));
            own.iter().try_for_each(|rule| rule.validate(&table.latest()?, &terminal.progress))?;
            rules.extend(own);
        }
        Ok(rules)
    }

    /// Fails if a rule or the contract fitted no table, since the user would believe that it held.
    fn finish(self, is_folder: bool, terminal: &Terminal) -> Result<()> {
        self.typed.into_iter().filter_map(|(_, fit)| fit).collect::<Result<()>>()?;
        let Some(contract) = self.contract.filter(|_| is_folder) else { return Ok(()) };
        let absent = contract.tables().into_iter().enumerate().filter(|(at, _)| !self.found.contains(at));
        let absent = absent.map(|(_, (name, line))| format!("{name} (line {line})")).collect_vec();
        let message = format!("the folder lacks the contract's {}.", words::list(&absent));
        if self.found.is_empty() {
            return Err(error!(Invalid, "{message}", hint = "Name each table in the contract as `tables` lists it."));
        }
        if !absent.is_empty() {
            terminal.warn(&words::sentence(&message));
        }
        Ok(())
    }
}

/// Saves the dismissals, and returns all that the user expects.
fn dismiss(tables: &[Scanned], versions: &[Version], stored: Settings, home: &Home) -> Result<Expectations> {
    let mut settings = stored.clone();
    for (Scanned { report, .. }, version) in tables.iter().cartesian_product(versions) {
        let there = report.anomalies.iter().filter(|anomaly| anomaly.version() == *version).collect_vec();
        if there.is_empty() {
            bail!(
                Invalid,
                "no anomaly starts at version {version}.",
                hint = "Give the first version of one that is listed."
            );
        }
        settings.expectations.dismissed.extend(there.into_iter().map(|anomaly| report.dismissal(anomaly)));
    }
    Ok(settings.save(&stored, home)?.expectations)
}

/// A job that is still silent and a rule that is still broken are news even if no commit has come since.
fn is_wanted(anomaly: &Anomaly, since: Version) -> bool {
    match anomaly.kind {
        Kind::Late | Kind::Rule if anomaly.is_ongoing => true,
        Kind::Late => anomaly.version().saturating_add(1) >= since,
        _ => anomaly.through() >= since,
    }
}

/// Returns the number of anomalies that were printed.
fn print_incidents(
    incidents: &[Incident],
    tables: &[Scanned],
    as_json: bool,
    terminal: &mut Terminal,
) -> Result<usize> {
    let members = incidents.iter().flat_map(|incident| {
        let cause = |at: usize| (at > 0).then(|| incident.cause());
        incident.members.iter().enumerate().map(move |(at, member)| (member, cause(at)))
    });
    let wanted = members.filter(|(member, _)| is_wanted(&member.anomaly, tables[member.table].since));
    let lines = wanted
        .sorted_by_key(|(member, _)| (Reverse((member.anomaly.time, member.anomaly.version())), member.anomaly.kind))
        .collect_vec();
    for (Member { table, anomaly }, cause) in &lines {
        terminal.current_table = tables[*table].name.clone();
        let cause =
            cause.map(|cause| (tables[cause.table].name.as_deref().unwrap_or_default(), cause.anomaly.version()));
        if as_json {
            terminal.json(&json!({
                "version": anomaly.version(),
                "through": anomaly.through(),
                "timestamp": time::rfc3339(anomaly.time),
                "kind": anomaly.kind.name(),
                "columns": anomaly.columns,
                "summary": anomaly.summary(),
                "group": anomaly.group,
                "isOngoing": anomaly.is_ongoing,
                "cause": cause.map(|(table, version)| json!({ "table": table, "version": version })),
            }))?;
            continue;
        }
        let writer = anomaly.writer.as_ref().map(|writer| format!("  {writer}")).unwrap_or_default();
        let time = time::utc(anomaly.time).format("%F %T");
        terminal.line(&format!("{}  {time}  {}{writer}", anomaly.span(), anomaly.kind.name()))?;
        let cause = cause.map(|(table, version)| format!("The likely cause is {table} v{version}."));
        for text in [&anomaly.headline, &anomaly.detail].into_iter().chain(&cause).filter(|text| !text.is_empty()) {
            terminal.line(&format!("    {text}"))?;
        }
    }
    terminal.current_table = None;
    Ok(lines.len())
}

/// Finding nothing is no success where nothing could be judged.
fn require_verdict(tables: &[Scanned]) -> Result<()> {
    let unusable = |table: &Scanned| {
        table
            .report
            .rules
            .iter()
            .find_map(|rule| if let Verdict::Unusable(error) = &rule.verdict { Some(error.clone()) } else { None })
    };
    if let Some(error) = tables.iter().find_map(unusable) {
        return Err(error);
    }
    let unknown = tables.iter().filter(|table| !table.report.can_tell()).collect_vec();
    if unknown.is_empty() {
        return Ok(());
    }
    let names = words::list(unknown.iter().map(|table| table.name.as_deref().unwrap_or("this table")));
    let error = error!(Invalid, "there is not enough to tell whether anything is wrong with {names}.");
    Err(error.with_hint("The warnings say what is missing. A --rule needs no history."))
}
