//! Checks seeded random histories against the `deltalake` crate.

use std::collections::BTreeMap;

use deltaglass_core::block_on;
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_core::model::{At, time};
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::analysis::anatomy::Anatomy;
use deltaglass_query::diff::{Changes, Feed, NetChange};
use deltaglass_table::CommitIndex;
use fastrand::Rng;
use itertools::Itertools;

use crate::support::*;

const COLUMNS: &str = "id long, score double, part string";

fn created(seed: u64, properties: &[(&str, &str)]) -> (Fixture, Rng) {
    let fixture = Fixture::empty();
    PeerWriter::create(&fixture.root, COLUMNS, &["part"][..(seed % 2) as usize], properties).unwrap();
    (fixture, Rng::with_seed(seed))
}

fn write_something(fixture: &Fixture, random: &mut Rng) {
    let mut writer = fixture.writer();
    let number = random.u32(2..5);
    let mut some_rows = |ids: Vec<u32>| {
        let line = |id| {
            format!(
                "{id},{},{}",
                random.choice(["", "NaN", "1.5", "-2"]).unwrap(),
                random.choice(["a", "b c", ""]).unwrap()
            )
        };
        rows(COLUMNS, &ids.into_iter().map(line).join("\n")).unwrap()
    };
    let with_twins = some_rows(vec![number, number, 1, 7, 8, 9]);
    let unique = some_rows(vec![number + 10, 11, 20 + number]);
    match random.u32(..9) {
        0..3 => writer.append(with_twins),
        3 => writer.overwrite(with_twins),
        4 => writer.update("score", "score + 1", &format!("id % {number} = 1")),
        5 => writer.delete(&format!("id % {number} = 0")),
        6 | 7 => writer.upsert(unique, "id"),
        _ => writer.checkpoint(),
    }
    .unwrap();
}

fn history(seed: u64, properties: &[(&str, &str)]) -> Fixture {
    let (fixture, mut random) = created(seed, properties);
    for _ in 0..12 {
        write_something(&fixture, &mut random);
    }
    fixture
}

#[test]
fn every_version_has_the_files_and_rows_that_deltalake_finds() {
    for seed in 0..4 {
        let fixture = history(seed, &[]);
        for snapshot in (0..=fixture.table().latest_version()).map(|version| fixture.at(version)) {
            let theirs = block_on(delta_rs(&fixture.root, snapshot.version()).get_files_by_partitions(&[])).unwrap();
            let names = |paths: Vec<String>| {
                paths.iter().map(|path| path.rsplit('/').next().unwrap().to_owned()).sorted().collect_vec()
            };
            assert_eq!(
                names(snapshot.files().map(|file| file.path.to_string()).collect()),
                names(theirs.iter().map(ToString::to_string).collect())
            );
            assert_eq!(
                rows_of(&snapshot).unwrap(),
                delta_rs_rows(&snapshot),
                "seed {seed}, version {}",
                snapshot.version()
            );
        }
    }
}

#[test]
fn the_anatomy_accounts_for_every_live_file_and_shows_only_rows_that_the_version_has() {
    for seed in 14..17 {
        let fixture = history(seed, &[]);
        let table = &fixture.table();
        for commit_index in table.commit_indexes() {
            let snapshot = table.snapshot(commit_index).unwrap();
            let anatomy = Anatomy::of(table, commit_index, &Default::default(), &[], &quiet()).unwrap();
            let live = anatomy.files.iter().filter(|card| card.state.is_live()).collect_vec();
            assert_eq!(live.len() as u64 + anatomy.other_live_files, snapshot.totals().files);
            assert_eq!((anatomy.trouble.as_ref(), anatomy.columns[0].as_str()), (None, "id"));
            let rows = delta_rs_rows(&snapshot);
            for row in live.iter().flat_map(|card| &card.rows) {
                let id = row.cells[0].text.as_deref().unwrap_or_default();
                assert!(rows.iter().any(|own| own.split(',').next() == Some(id)), "seed {seed}: {row:?}");
            }
        }
    }
}

#[test]
fn applying_the_diff_of_any_two_versions_to_the_first_gives_the_second() {
    for seed in 4..7 {
        let fixture = history(seed, &[]);
        let table = fixture.table();
        let snapshots = table.commit_indexes().map(|commit_index| table.snapshot(commit_index).unwrap()).collect_vec();
        for (from, to) in snapshots.iter().cartesian_product(&snapshots) {
            let key = if (from.version() + to.version()) % 2 == 0 { vec!["id".to_owned()] } else { Vec::new() };
            let changes =
                Changes::pair(&NetChange::between(Some(from), to, &quiet()).unwrap(), &key, &quiet()).unwrap();
            let gone = [sorted_rows(&*changes.deleted).unwrap(), sorted_rows(&changes.before).unwrap()].concat();
            let came = [sorted_rows(&*changes.inserted).unwrap(), sorted_rows(&changes.after).unwrap()].concat();
            assert!(gone.iter().all(|row| !came.contains(row)), "a copied row shows");
            let mut rows = rows_of(from).unwrap();
            for row in gone.iter() {
                rows.remove(rows.iter().position(|kept| kept == row).unwrap());
            }
            assert_eq!(rows.into_iter().chain(came).sorted().collect_vec(), rows_of(to).unwrap());
        }
    }
}

#[test]
fn the_feed_agrees_with_deltalakes() {
    const NAMES: [&str; 5] = ["id", "score", "part", "_change_type", "_commit_version"];
    for seed in 8..10 {
        let fixture = history(seed, &[(CHANGE_FEED, "true")]);
        let latest = fixture.table().latest().unwrap();
        let mut ours = Vec::new();
        let keep = &mut |batch| {
            ours.push(batch);
            Ok(())
        };
        Feed::between(Some(&fixture.at(0)), &latest).unwrap().stream(&quiet(), keep).unwrap();
        let theirs = delta_rs_feed(&fixture.root, 1, latest.version());
        assert!(!ours.is_empty());
        assert_eq!(sorted_lines(&ours, &NAMES), sorted_lines(&theirs, &NAMES));
    }
}

#[test]
fn maintenance_leaves_every_version_inside_the_retention_as_it_was() {
    for seed in 10..14 {
        let (fixture, mut random) = created(seed, &[]);
        let mut kept = BTreeMap::from([(0, Vec::new())]);
        for _ in 0..20 {
            let table = fixture.table();
            let earlier = *random.choice(kept.keys()).unwrap();
            let before = fixture.rows();
            let (plan, expected): (Box<dyn Plan>, _) = match random.u32(..7) {
                0 => (Box::new(Restore::plan(&table, At::Version(earlier), &quiet()).unwrap()), kept[&earlier].clone()),
                1 => {
                    let options =
                        Options { zorder: Vec::from_iter(random.bool().then(|| "score".into())), ..Options::default() };
                    (Box::new(Optimize::plan(&table, &options, &quiet()).unwrap()), before)
                }
                2 => {
                    let inventory = vacuum::inventory(&table, &quiet()).unwrap();
                    let since = fixture.at(earlier).commit().time;
                    let plan = Vacuum::plan(&inventory, Some(time::now() - since), &quiet()).unwrap();
                    // The retention reaches every version that was still the latest at its start.
                    kept.retain(|&version, _| {
                        version == table.latest_version()
                            || table.commit(CommitIndex::at(version as usize + 1)).time >= plan.cutoff
                    });
                    (Box::new(plan), before)
                }
                _ => {
                    write_something(&fixture, &mut random);
                    kept.insert(fixture.table().latest_version(), fixture.rows());
                    continue;
                }
            };
            let version = plan.has_work().then(|| plan.apply(Consents::ALL, &quiet()).unwrap().version).flatten();
            kept.extend(version.map(|version| (version, expected)));
        }
        for (version, rows) in kept {
            assert_eq!(delta_rs_rows(&fixture.at(version)), rows, "seed {seed}, version {version}");
        }
    }
}
