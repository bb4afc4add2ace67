//! Nothing but rows and code repeats the password, the signature or the token of a URL.

use std::fs;

use deltaglass_core::secrets::{redact, redact_json};
use serde_json::json;

use crate::support::driver::Driver;
use crate::support::*;

const URLS: [&str; 9] = [
    "s3a://key:hunter2@lake/part.parquet",
    "s3a://key:12/hunter2+x@y@lake/part.parquet",
    "https://hunter2@example.invalid/part.parquet",
    "abfss://c:hunter2@a.dfs.core.windows.net/part.parquet",
    "wasbs://c@a.blob.core.windows.net/part.parquet?sv=1&sig=a%2Fhunter2%3D",
    "https://example.invalid/p?X-Amz-Credential=hunter2&X-Amz-Security-Token=hunter2&X-Amz-Signature=hunter2",
    "gs://lake/part.parquet?access_token=hunter2",
    "https://example.invalid/part.parquet%3Fsig=hunter2",
    "jdbc:sqlserver://db:1433;user=ann;password=hunter2",
];

fn table_with(url: &str) -> Fixture {
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(fields(ID_NAME), &[], json!({ "source": url }))]);
    let parameters = json!({ "source": url, "predicate": format!("url = '{url}'") });
    let info = json!({ "commitInfo": { "operation": "CLONE", "userName": url, "operationParameters": parameters } });
    let mut add = fixture.add("a.parquet", ID_NAME, "1,Ann");
    if !url.starts_with("jdbc") {
        add["add"]["path"] = url.into();
    }
    fixture.commit([info, add]);
    fixture
}

#[test]
fn only_the_secret_is_hidden() {
    for url in URLS {
        assert!(!redact(&format!("cannot read {url}: it is gone.")).contains("hunter2"), "{url}");
    }
    assert_eq!(redact("see s3a://k:hunter2@b/t, then"), "see s3a://[secret]@b/t, then");
    assert_eq!(redact("(az://c/t?sv=1&sig=hunter2)."), "(az://c/t?sv=1&sig=[secret]).");
    assert_eq!(redact("s3a://k:hunt…"), "s3a://[secret]…");
    let harmless = "abfss://c@a.dfs.core.windows.net/t@v1 http://localhost:8080/a@b?o=1 s3://b/key=1/why?/ts=10:00/x@y \
                    ann@example.invalid hdfs://[::1]:8020/a@b sc://HOST:443/;token=T;use_ssl=true";
    assert_eq!(redact(harmless), harmless);
    let escaped = r#"{"a":"az:\/\/c\/t?sv\u003d1\u0026sig\u003dhunter2","b":"\u00e9@","c":1.10}"#;
    assert_eq!(redact_json(escaped), r#"{"a":"az://c/t?sv=1&sig=[secret]","b":"\u00e9@","c":1.10}"#);
}

#[test]
fn no_command_repeats_a_secret_from_the_log() {
    let commands = "rows; files; files --json; history; history --json; detail; detail --json; log; log --json; \
                    diff 0 1 --json; doctor; doctor --json; vacuum; optimize; restore --to 0 --json";
    for url in [URLS[1], URLS[4], URLS[8]] {
        let fixture = table_with(url);
        for command in commands.split("; ") {
            let words = Vec::from_iter(command.split(' '));
            let ran = run(&[&[words[0], fixture.path(), "--verbose"], &words[1..]].concat());
            assert!(!(ran.out.clone() + &ran.err).contains("hunter2"), "{command}: {}{}", ran.out, ran.err);
        }
        assert_has(&json_lines(&["history", fixture.path(), "--json"])[0].to_string(), &["[secret]"]);
    }
}

#[test]
fn a_typed_secret_is_not_repeated() {
    let fixture = Fixture::people();
    for url in URLS.into_iter().chain(["file://ann:hunter2@host/t"]) {
        let places: [&[&str]; 3] =
            [&["rows", url], &["rows", fixture.path(), url], &["rows", fixture.path(), "--at", url]];
        for arguments in places {
            let ran = run(arguments);
            assert!(ran.status != 0 && ran.err.starts_with("error: ") && !ran.err.contains("hunter2"), "{}", ran.err);
        }
    }
}

#[test]
fn rows_stay_exact_but_a_report_and_the_window_hide_the_secret() {
    let url = URLS[8];
    let fixture = table_with(url);
    fixture.commit([fixture.add("b.parquet", ID_NAME, &format!("2,{url}"))]);
    assert_has(&output(&["rows", fixture.path()]), &[url]);
    for name in ["page.html", "page.md"] {
        let path = fixture.sibling(name);
        output(&["report", fixture.path(), "0", "2", "--output", path.to_str().unwrap()]);
        let page = fs::read_to_string(path).unwrap();
        assert!(page.contains("password=[secret]") && !page.contains("hunter2"), "{page}");
    }

    let fixture = table_with(URLS[0]);
    let mut driver = Driver::open(&fixture.root);
    for key in [egui::Key::Num1, egui::Key::Num2, egui::Key::F, egui::Key::Num3, egui::Key::Num6, egui::Key::Num7] {
        driver.key(key);
        let text = driver.text();
        assert!(text.contains("[secret]") && !text.contains("hunter2"), "{text}");
    }
}
