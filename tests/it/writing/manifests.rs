//! No commit leaves a symlink manifest out of date.

use std::fs;
use std::io::Read;

use deltaglass_core::model::At;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::write::manifest;
use deltaglass_maintain::{Consents, Plan, Runner};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::bucket::MemoryBucket;
use crate::support::*;

const FOLDER: &str = "_symlink_format_manifest";

fn manifest_on() -> Value {
    json!({ "delta.compatibility.symlinkFormatManifest.enabled": "true" })
}

fn write_list(fixture: &Fixture, root: &str, files: &[&str]) {
    fs::create_dir_all(fixture.root.join(FOLDER)).unwrap();
    let lines = files.iter().map(|file| format!("{root}/{file}\n")).join("");
    fs::write(fixture.root.join(FOLDER).join("manifest"), lines).unwrap();
}

/// Each file of the manifest, and the data files that it lists.
fn lists(fixture: &Fixture) -> Vec<String> {
    let folder = fixture.root.join(FOLDER);
    let root = format!("file:{}/", fixture.path());
    let described = contents(&folder).into_iter().map(|(path, content)| {
        let text = String::from_utf8(content).unwrap();
        let files = text.lines().map(|line| line.strip_prefix(&root).unwrap()).sorted().join(" ");
        format!("{}: {files}", path.strip_prefix(&folder).unwrap().display())
    });
    described.collect()
}

fn live_list(fixture: &Fixture) -> Vec<String> {
    let latest = fixture.table().latest().unwrap();
    vec![format!("manifest: {}", latest.files().map(|file| &*file.path).sorted().join(" "))]
}

#[test]
fn every_change_of_the_files_rewrites_a_manifest_that_is_asked_for_or_current() {
    for properties in [manifest_on(), json!({})] {
        let fixture = Fixture::people();
        fixture.commit([metadata(fields(ID_NAME), &[], properties)]);
        write_list(&fixture, &format!("file:{}", fixture.path()), &["c.parquet", "d.parquet", "e.parquet"]);
        fs::write(fixture.root.join(FOLDER).join(".manifest.crc"), "of the old list").unwrap();
        for command in [&["optimize"][..], &["revert", "4", "--key", "id"], &["restore", "--to", "1"]] {
            let ran = run(&[&command[..1], &[fixture.path(), "--yes"], &command[1..]].concat());
            assert_eq!(ran.status, 0, "{}", ran.err);
            assert_has(&ran.err, &["symlink manifest"]);
            assert_eq!(lists(&fixture), live_list(&fixture), "{command:?}");
        }
        output(&["restore", fixture.path(), "--to", "0", "--yes"]);
        assert_eq!(lists(&fixture), ["manifest: "]);
    }
}

#[test]
fn partitions_get_their_lists_under_hives_names_and_lose_them() {
    let fixture = Fixture::empty();
    let add = |path: &str, city: Value| {
        with(fixture.add(path, "id long", "1"), json!({ "partitionValues": { "city": city } }))
    };
    fixture.commit([plain_protocol(), metadata(fields("id long, city string"), &["city"], manifest_on())]);
    fixture.commit([add("x/a b%.parquet", json!("../Ö:1")), add("null.parquet", Value::Null)]);
    fixture.commit([remove("null.parquet", days_ago(0)), add("oslo.parquet", json!("Oslo"))]);
    let odd = "city=..%2FÖ%3A1/manifest: x/a b%.parquet";
    output(&["restore", fixture.path(), "--to", "1", "--yes"]);
    assert_eq!(lists(&fixture), [odd, "city=__HIVE_DEFAULT_PARTITION__/manifest: null.parquet"]);
    output(&["restore", fixture.path(), "--to", "2", "--yes"]);
    assert_eq!(lists(&fixture), [odd, "city=Oslo/manifest: oslo.parquet"]);
}

#[test]
fn a_manifest_of_an_earlier_version_stays_and_so_do_its_files() {
    let fixture = Fixture::people();
    write_list(&fixture, &format!("file:{}", fixture.path()), &["a.parquet"]);
    assert_has(&run(&["optimize", fixture.path(), "--yes"]).err, &["is left as it is"]);
    output(&["vacuum", fixture.path(), "--yes"]);
    assert_eq!(lists(&fixture), ["manifest: a.parquet"]);
    assert!(fixture.root.join("a.parquet").exists());
}

#[test]
fn what_a_manifest_cannot_describe_is_refused() {
    let refused = |fixture: &Fixture, command: &[&str], cause: &str| {
        let before = contents(&fixture.root);
        assert_has(&refusal(&[command, &[fixture.path(), "--yes"]].concat()), &["symlink manifest", cause]);
        assert_eq!(contents(&fixture.root), before);
    };
    let mounted = Fixture::people();
    write_list(&mounted, "s3://lake/people", &["c.parquet", "d.parquet", "e.parquet"]);
    refused(&mounted, &["optimize"], "s3: URLs");

    let with_mapping = Fixture::people();
    let mut properties = manifest_on();
    properties["delta.columnMapping.mode"] = "name".into();
    with_mapping.commit([protocol(&["columnMapping"], &[]), metadata(vec![mapped("id", "long", 1)], &[], properties)]);
    refused(&with_mapping, &["optimize"], "column mapping");

    let with_vector = Fixture::defined(ID_NAME);
    let vector = json!({ "storageType": "i", "pathOrInlineDv": "", "sizeInBytes": 0, "cardinality": 1 });
    let add = with_vector.add("a.parquet", ID_NAME, "1,Ann\n2,Bob");
    with_vector.commit([protocol(&["deletionVectors"], &[]), with(add.clone(), json!({ "deletionVector": vector }))]);
    with_vector.commit([metadata(fields(ID_NAME), &[], manifest_on()), add]);
    write_list(&with_vector, &format!("file:{}", with_vector.path()), &["a.parquet"]);
    let (latest, old) = (with_vector.at(2), with_vector.at(1));
    let foreseen = manifest::plan_warning(Runner::Here, &latest, &old.definition, old.files(), &quiet());
    assert_has(&foreseen.unwrap_err().to_string(), &["deletion vector", "a.parquet"]);
}

#[cfg(unix)]
#[test]
fn a_manifest_is_never_written_through_a_link() {
    let fixture = Fixture::people();
    fixture.commit([metadata(fields(ID_NAME), &[], manifest_on())]);
    fs::create_dir(fixture.sibling("elsewhere")).unwrap();
    std::os::unix::fs::symlink(fixture.sibling("elsewhere"), fixture.root.join(FOLDER)).unwrap();
    assert_has(&refusal(&["optimize", fixture.path(), "--yes"]), &["is a link"]);
    assert!(contents(&fixture.sibling("elsewhere")).is_empty());
}

#[test]
fn a_manifest_in_a_bucket_keeps_its_scheme() {
    let fixture = Fixture::people();
    let bucket = MemoryBucket::of(&fixture.root).writable();
    let root = bucket.store().root().to_string().replace("s3:", "s3a:");
    let list = |names: &[&str]| names.iter().map(|name| format!("{root}/{name}\n")).join("");
    let key = format!("{FOLDER}/manifest");
    let original = list(&["c.parquet", "d.parquet", "e.parquet"]);
    bucket.write(&format!("t/{key}"), original.clone());
    let found = || {
        let mut text = String::new();
        let file = bucket.store().open(&key, &quiet()).unwrap();
        file.reader_at(0).take(file.stat.size).read_to_string(&mut text).unwrap();
        text
    };
    let table = bucket.table();
    Optimize::plan(&table, &Options::default(), &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap();
    let table = table.current(&quiet()).unwrap();
    assert_eq!(found(), list(&[&table.latest().unwrap().files().next().unwrap().path]));
    Restore::plan(&table, At::Version(4), &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap();
    assert_eq!(found().lines().sorted().collect_vec(), original.lines().collect_vec());
}
