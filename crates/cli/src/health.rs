//! The commands that say how healthy a table or a folder of them is.

use deltaglass_core::{Result, bail, words};
use deltaglass_query::analysis::doctor::{self, Finding, Fix, Severity};
use deltaglass_query::analysis::footprint::Footprint;
use deltaglass_query::analysis::partitions::{PartitionFiles, Partitions};
use deltaglass_table::Table;
use serde_json::json;

use crate::flags::{ListingArguments, Style};
use crate::folders::each_table;
use crate::listings::{count_or_unknown, partition_json};
use crate::terminal::Terminal;

pub fn partitions(listing: &ListingArguments, terminal: &mut Terminal) -> Result<()> {
    let snapshot = listing.version.snapshot(terminal)?;
    let partitions = Partitions::of(&snapshot)?.counted(&terminal.progress)?;
    if listing.style.json {
        return terminal.json_lines(&partitions.all, |partition| {
            json!({
                "partition": partition_json(&snapshot.definition, partitions.logged_values(partition)),
                "files": partition.files.len(),
                "size": partition.bytes,
                "rows": partition.rows,
                "medianSize": partition.median_bytes,
            })
        });
    }
    let line = |partition: &PartitionFiles| {
        let [size, median] = [partition.bytes, partition.median_bytes].map(words::bytes);
        [
            partitions.label(partition),
            words::number(partition.files.len() as u64),
            count_or_unknown(partition.rows),
            size,
            median,
        ]
    };
    terminal.table(["partition", ">files", ">rows", ">size", ">median file"], partitions.all.iter().map(line))
}

pub fn storage(text: &str, style: Style, terminal: &mut Terminal) -> Result<()> {
    let visited = each_table(text, terminal, |table, terminal| {
        let footprint = Footprint::of(&table.latest()?, &terminal.progress)?;
        let name = terminal.current_table.clone().unwrap_or_else(|| table.name());
        let figures = [footprint.live.bytes, footprint.disk_bytes(), footprint.reclaimable.bytes, footprint.live.files];
        if style.json {
            let [live, disk, reclaimable, files] = figures;
            terminal.json(&json!({
                "name": name,
                "path": table.address().to_string(),
                "liveBytes": live,
                "diskBytes": disk,
                "reclaimableBytes": reclaimable,
                "files": files,
            }))?;
        }
        Ok((name, figures))
    })?;
    if !style.json {
        let sum = |at: usize| visited.results.iter().map(|(_, figures)| figures[at]).fold(0, u64::saturating_add);
        let total = visited.is_folder.then(|| (words::count(visited.results.len(), "table"), [0, 1, 2, 3].map(sum)));
        let line = |(name, [live, disk, reclaimable, files]): &(String, [u64; 4])| {
            [name.clone(), words::bytes(*live), words::bytes(*disk), words::bytes(*reclaimable), words::number(*files)]
        };
        let lines = visited.results.iter().chain(&total).map(line);
        terminal.table(["name", ">live", ">on disk", ">reclaimable", ">files"], lines)?;
    }
    visited.finish()
}

pub fn doctor(text: &str, is_deep: bool, style: Style, terminal: &mut Terminal) -> Result<()> {
    let examine = if is_deep { doctor::examine_deeply } else { doctor::examine };
    let visited = each_table(text, terminal, |table, terminal| {
        let findings = examine(&table, &terminal.progress)?;
        print_findings(&table, &findings, style, terminal)
    });
    visited?.finish()
}

fn print_findings(table: &Table, findings: &[Finding], style: Style, terminal: &mut Terminal) -> Result<()> {
    for finding in findings {
        if style.json {
            terminal.json(finding)?;
            continue;
        }
        let flag = if finding.fix == Some(Fix::IgnoreStatistics) { " The flag is --ignore-statistics." } else { "" };
        terminal.line(&format!("{:7}  {}: {}{flag}", finding.severity.name(), finding.code, finding.message))?;
    }
    if findings.is_empty() && !style.json {
        terminal.line("Nothing is wrong.")?;
    }
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    if errors > 0 {
        let problems = words::count(errors, "serious problem");
        bail!(Corrupt, "{} has {problems}.", table.name(), hint = "`deltaglass repair` shows a remedy for each.");
    }
    Ok(())
}
