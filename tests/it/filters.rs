//! Skipping files never changes what a filter finds.

use deltaglass_core::model::Zone;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::rows::{Filter, Pager};
use deltaglass_table::FileId;
use itertools::Itertools;

use crate::support::*;

#[test]
fn filters_with_skipping_equal_filters_without() {
    const COLUMNS: &str = "n long, x double, s string, at timestamp, p long";
    let long = |tail: &str| format!("{}{tail}", "long-".repeat(14));
    let fixture = Fixture::empty();
    let mut random = fastrand::Rng::with_seed(3);
    let strings = ["".into(), "a".into(), "é".into(), long("a"), long("z"), long("💥")];
    let times = ["", "2026-01-01 00:00:00.000999", "2026-01-01 00:00:00", "2026-06-01 12:00:00"];
    let values: [Vec<&str>; 5] = [
        vec!["", "-5", "0", "7", "90"],
        vec!["", "NaN", "-0.0", "0.1", "2.5"],
        strings.iter().map(String::as_str).collect(),
        times.into(),
        vec!["", "1", "2"],
    ];
    let mut writer = PeerWriter::create(&fixture.root, COLUMNS, &["p"], &[]).unwrap();
    for _ in 0..10 {
        let csv = (0..4).map(|_| values.iter().map(|choices| *random.choice(choices).unwrap()).join(",")).join("\n");
        writer.append(rows(COLUMNS, &csv).unwrap()).unwrap();
    }
    // An optimize puts the statistics that deltaglass writes under test too.
    let options = Options { zorder: vec!["s".into()], target_size: Some(3000), filter: None };
    Optimize::plan(&fixture.table(), &options, &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap();
    let mut comparison = || {
        let column = random.usize(..5);
        let name = ["n", "x", "s", "at", "p"][column];
        let operator = random.choice(["=", "<>", "<", "<=", ">", ">="]).unwrap();
        match *random.choice(&values[column]).unwrap() {
            "" => format!("{name} IS {}NULL", if random.bool() { "NOT " } else { "" }),
            value if column == 1 => format!("x {operator} CAST('{value}' AS DOUBLE)"),
            value if column == 2 || column == 3 => format!("{name} {operator} '{value}'"),
            value => format!("{name} {operator} {value}"),
        }
    };
    let snapshots = [fixture.at(10), fixture.at(11)];
    let mut skipped = [0, 0];
    for round in 0..240 {
        let text = [
            comparison(),
            format!("{} AND {}", comparison(), comparison()),
            format!("NOT ({} OR {})", comparison(), comparison()),
        ][round % 3]
            .clone();
        let snapshot = &snapshots[round % 2];
        let schema = snapshot.definition.schema().unwrap();
        let all = snapshot.file_ids().collect_vec();
        let filter = Filter::parse(&text, &schema, Zone::UTC).unwrap();
        let skipping = filter.skip(&snapshot.table, &schema, all.clone(), &quiet()).unwrap();
        skipped = [skipped[0] + skipping.by_partition.len(), skipped[1] + skipping.by_statistics.len()];
        let found = |files: &[FileId]| {
            sorted_rows(&Pager::filtered(snapshot, &filter, files, u64::MAX, &quiet()).unwrap()).unwrap()
        };
        assert_eq!(found(&skipping.kept), found(&all), "{text}");
    }
    assert!(skipped.iter().all(|&files| files > 100), "{skipped:?}");
}
