//! Tests copies of a version, of a history and of a whole folder.

use deltaglass_core::model::At;
use deltaglass_maintain::clone::exact::ExactCopy;
use deltaglass_query::analysis::reader_features;

use super::*;
use crate::support::bucket::MemoryBucket;
use crate::support::history::History;

#[test]
fn random_histories_keep_every_version_and_time_also_as_plain_tables() {
    for (seed, plain) in itertools::iproduct!(0..16, [false, true]) {
        let source = History::new(seed, 12).fixture;
        let (copy, _) = cloned(&source, &clone::Options { plain, ..with_history() });
        for version in 0..=source.table().latest_version() {
            let (original, copied) = (source.at(version), copy.at(version));
            assert_eq!(rows_of(&copied).unwrap(), rows_of(&original).unwrap(), "seed {seed}, version {version}");
            assert_eq!(copied.commit().time, original.commit().time);
            assert!(!plain || copied.definition.protocol.min_reader_version == 1);
        }
        assert_eq!(delta_rs_rows(&copy.table().latest().unwrap()), source.rows(), "seed {seed}");
    }
}

#[test]
fn a_history_passes_over_the_versions_that_are_gone_and_takes_writes() {
    let source = Fixture::people();
    fs::remove_file(source.root.join("a.parquet")).unwrap();
    let (copy, _) = cloned(&source, &with_history());
    assert_eq!(copy.table().index.commits.iter().map(|commit| commit.version).collect_vec(), [0, 2, 3, 4]);
    assert_eq!(delta_rs_rows(&copy.at(3)), ["3,Cy", "4,Di"]);
    assert_eq!(copy.edit("DELETE FROM t WHERE id = 3"), 5);
    let (late, _) = cloned(&source, &clone::Options { from: Some(At::Version(3)), ..with_history() });
    assert_eq!((late.table().commit_count(), delta_rs_rows(&late.at(4))), (2, source.rows()));
}

#[test]
fn a_shallow_clone_gets_files_of_its_own() {
    let (origin, source) = (pairs(), Fixture::defined("id long"));
    let outside = origin.root.join("a.parquet").to_str().unwrap().replace('\\', "/");
    source.commit([with(
        origin.add_existing("a.parquet", 2),
        json!({ "path": format!("file:///{}", outside.trim_start_matches('/')) }),
    )]);
    let (copy, _) = cloned(&source, &clone::Options::default());
    drop(origin);
    assert_eq!(copy.rows(), ["1", "2"]);
}

#[test]
fn a_copy_goes_to_a_bucket_only_with_consent_and_comes_back_whole() {
    let (source, bucket) = (Fixture::people(), MemoryBucket::new());
    let plan = plan_clone(&source.table(), bucket.store(), &with_history()).unwrap();
    assert_has(&plan.apply(Consents::default(), &quiet()).unwrap_err().to_string(), &["--allow-writes"]);
    assert!(bucket.keys().is_empty());
    plan.apply(Consents::ALL, &quiet()).unwrap();
    let back = Fixture::empty();
    plan_clone(&bucket.table(), Store::new(&back.root, config()), &with_history())
        .unwrap()
        .apply(Consents::ALL, &quiet())
        .unwrap();
    assert_eq!((rows_of(&back.at(1)).unwrap(), back.rows()), (rows_of(&source.at(1)).unwrap(), source.rows()));
}

#[test]
fn what_cannot_be_copied_is_refused_by_name_before_anything_is_written() {
    let (source, other) = (pairs(), pairs());
    let target = source.sibling("copy");
    let refused = |to: &Path, flags: &[&str]| {
        refusal(&[&["clone", source.path(), to.to_str().unwrap(), "--yes"], flags].concat())
    };
    assert_has(&refused(&other.root, &[]), &["not empty"]);
    assert_has(&refused(&other.root.join("x/y"), &[]), &["inside the table"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&other.root, source.sibling("link")).unwrap();
        assert_has(&refused(&source.sibling("link/x"), &[]), &["inside the table"]);
    }
    source.commit([protocol(&[], &["timeMachine"])]);
    assert_has(&refused(&target, &[]), &["timeMachine", "plain"]);
    source.commit([with(source.add("huge.parquet", "id long", "7"), json!({ "size": 1_u64 << 60 }))]);
    assert_has(&refused(&target, &["--plain"]), &["too little room"]);
    fs::remove_file(source.root.join("b.parquet")).unwrap();
    assert_has(&refused(&target, &["--plain"]), &["b.parquet", "repair"]);
    assert!(!target.exists());
}

#[test]
fn a_copy_leaves_its_catalog_behind() {
    let source = pairs();
    source.commit([
        protocol(&["catalogManaged"], &[]),
        metadata(fields("id long"), &[], json!({ "io.unitycatalog.tableId": "x" })),
    ]);
    let target = source.sibling("copy").to_str().unwrap().to_owned();
    assert_has(&refusal(&["clone", source.path(), &target, "--yes"]), &["stale"]);
    output(&["clone", source.path(), &target, "--yes", "--accept-stale"]);
    assert_has(&output(&["edit", &target, "DELETE FROM t", "--yes"]), &["6 rows"]);
}

#[test]
fn an_exact_copy_keeps_the_faults_and_the_times() {
    let (source, copy) = (pairs(), Fixture::empty());
    cut(&source.log_file(3), 30);
    let plan = ExactCopy::plan(&source.table().store, Store::new(&copy.root, config()), &quiet()).unwrap();
    plan.apply(Consents::ALL, &quiet()).unwrap();
    let files = |fixture: &Fixture| {
        let time = |path: &Path| deltaglass_core::model::time::millis(path.metadata().unwrap().modified().unwrap());
        contents(&fixture.root).into_iter().map(|(path, bytes)| (time(&path), bytes)).collect_vec()
    };
    assert_eq!(files(&copy), files(&source));
}

#[test]
fn a_feature_is_traced_to_its_commit_and_its_use() {
    let fixture = Fixture::created("(id LONG, at TIMESTAMP_NTZ)");
    fixture.edit("INSERT INTO t VALUES (1, NULL), (2, NULL)");
    fixture.edit("ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')");
    fixture.edit("DELETE FROM t WHERE id = 1");
    let told = |version| {
        let features = reader_features::of(&fixture.at(version)).into_iter();
        features
            .map(|own| format!("{} {} {}", own.name, own.since.unwrap().position(), own.is_in_use.unwrap()))
            .collect_vec()
    };
    assert_eq!(told(2), ["deletionVectors 2 false", "timestampNtz 0 true"]);
    assert_eq!(told(3), ["deletionVectors 2 true", "timestampNtz 0 true"]);
}
