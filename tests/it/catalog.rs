//! Tests tables that are opened by their Unity Catalog names.

use std::fs;

use deltaglass::app::Command;
use deltaglass::operations::Operation;
use deltaglass::views::View;
use deltaglass_table::Settings;
use egui::Key;
use serde_json::{Value, json};

use crate::support::catalog::{MockCatalog, TOKEN};
use crate::support::driver::Driver;
use crate::support::*;

const COMMITS: &str = "delta/v1/catalogs/main/schemas/sales/tables/people";

/// Version 5 hands the table to its catalog.
fn managed_people() -> Fixture {
    let fixture = Fixture::people();
    fixture.commit([info("SET TBLPROPERTIES", days_ago(1)), protocol(&["catalogManaged"], &[])]);
    fs::create_dir(fixture.root.join("_delta_log/_staged_commits")).unwrap();
    fixture
}

/// Writes a staged commit, and returns its entry for the catalog's list of commits.
fn stage(fixture: &Fixture, version: u64, name: &str) -> Value {
    let file_name = format!("{version:020}.{name}.json");
    let add = fixture.add(&format!("{name}.parquet"), ID_NAME, &format!("{version},{name}"));
    let content = format!("{}\n{add}\n", info("WRITE", days_ago(0)));
    fs::write(fixture.root.join("_delta_log/_staged_commits").join(&file_name), content).unwrap();
    json!({ "version": version, "file-name": file_name })
}

fn ask(catalog: &MockCatalog, host: &str, arguments: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    let mut command = program(home.path());
    let token = if host == catalog.url { TOKEN } else { "" };
    command.env("DATABRICKS_HOST", host).env("DATABRICKS_TOKEN", token).env("http_proxy", &catalog.url);
    let output =
        output_of(command.env_remove("HTTP_PROXY").env_remove("no_proxy").env_remove("NO_PROXY").args(arguments));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_managed_table_has_the_commits_that_its_catalog_names_and_no_others() {
    let catalog = MockCatalog::start();
    let fixture = managed_people();
    catalog.register("main.sales.people", &fixture);
    stage(&fixture, 6, "Rejected");
    fixture.commit([remove("c.parquet", days_ago(0))]);
    fixture.commit([remove("d.parquet", days_ago(0))]);
    catalog.reply(COMMITS, 200, json!({ "latest-table-version": 6, "commits": [stage(&fixture, 6, "Flo")] }));
    let rows = ask(&catalog, &catalog.url, &["rows", "uc://main.sales.people", "--format", "csv"]);
    assert_eq!(rows, "id,name\n3,Cy\n4,Di\n5,Ed\n6,Flo\n");

    // When the latest commit's file is missing, the previous version must not be shown in its place.
    catalog.reply(COMMITS, 200, json!({ "latest-table-version": 8 }));
    assert_has(&ask(&catalog, &catalog.url, &["rows", "uc://main.sales.people"]), &["error:", "00000000000000000008"]);
}

#[test]
fn a_managed_tables_folder_gives_rows_only_when_asked_and_every_command_says_why() {
    const CAVEAT: &str = "A catalog manages this table";
    let fixture = managed_people();
    stage(&fixture, 6, "Flo");
    let (table, lake, report) = (fixture.path(), fixture.sibling(""), fixture.sibling("report.md"));
    let (lake, other) = (lake.to_str().unwrap(), Fixture::people());
    for command in [
        &["rows", table][..],
        &["sql", table, "SELECT count(*) FROM t"],
        &["sql", lake, "SELECT max(id) FROM people"],
        &["changes", table, "0", "5"],
        &["blame", table, "--where", "id = 3"],
        &["trace", table, "count(*)"],
        &["bisect", table, "count(*) > 2"],
        &["compare", other.path(), table],
        &["report", table, "3", "5", "--output", report.to_str().unwrap()],
    ] {
        assert_has(&refusal(command), &["may be stale", "--accept-stale"]);
        let accepted = run(&[command, &["--accept-stale"]].concat());
        assert!(accepted.err.contains(CAVEAT) && !accepted.err.contains("error:"), "{command:?}: {}", accepted.err);
    }
    assert_has(&fs::read_to_string(&report).unwrap(), &[CAVEAT]);
    for command in ["history", "detail", "files", "log", "partitions", "storage", "doctor"] {
        let said = run(&[command, table]).err;
        assert!(said.matches(CAVEAT).count() == 1 && !said.contains("error:"), "{command}: {said}");
    }
    assert_has(&run(&["tables", lake]).err, &["people: ", CAVEAT]);
    // The catalog does not manage the versions before 5.
    assert_has(&output(&["rows", table, "--at", "4"]), &["Cy"]);
}

#[test]
fn the_window_shows_a_managed_tables_folder_once_that_is_accepted() {
    let fixture = managed_people();
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Show(View::Rows));
    driver.shows(&["may be stale"]);
    driver.click("Read the folder as it is");
    driver.shows(&["Version 5 has 3 rows"]);
    assert!(!driver.text().contains("may be stale"), "{}", driver.text());
    driver.click_cell(0);
    assert_eq!(driver.copy(), "3");
    driver.shows(&["A catalog manages this table"]);
    assert!(managed_people().at(5).readable_schema().is_err());
}

#[test]
fn a_folder_on_the_catalogs_machine_is_not_taken_for_ours() {
    let catalog = MockCatalog::start_without_logins();
    let fixture = Fixture::people();
    catalog.register("main.sales.people", &fixture);
    // The mock catalog is the proxy too, so the name is never looked up.
    let remote = "http://catalog.invalid";
    assert_has(&ask(&catalog, remote, &["rows", "uc://main.sales.people"]), &["the catalog's machine", "--also-read"]);
    assert_has(&ask(&catalog, remote, &["rows", "uc://main.sales.people", "--also-read", fixture.path()]), &["Cy"]);
}

#[test]
fn a_local_table_asks_no_catalog() {
    let catalog = MockCatalog::start();
    let fixture = Fixture::people();
    assert_has(&ask(&catalog, &catalog.url, &["sql", fixture.path(), "SELECT * FROM a.b.c"]), &["no table `a.b.c`"]);
    assert_eq!(catalog.requests.lock().len(), 0);
}

/// No other test may set the catalog of this process.
#[test]
fn the_window_connects_to_a_catalog_and_browses_joins_and_follows_its_tables() {
    let catalog = MockCatalog::start();
    let (people, others) = (managed_people(), Fixture::people());
    let tables = [catalog.register("main.sales.people", &people), json!({ "name": "recent", "table_type": "VIEW" })];
    catalog.register("main.hr.people", &others);
    catalog.reply("catalogs", 200, json!({ "catalogs": [{ "name": "main" }, { "name": "system" }] }));
    catalog.reply("schemas main", 200, json!({ "schemas": [{ "name": "sales" }, { "name": "hr" }] }));
    catalog.reply("schemas system", 403, json!({ "message": "Not for you." }));
    catalog.reply("tables main sales", 200, json!({ "tables": tables }));
    catalog.reply(COMMITS, 200, json!({ "latest-table-version": 5 }));

    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.click("Connect to a Unity Catalog…");
    driver.click("URL and token");
    driver.enter("Catalog URL", &format!("{}/explore?token={TOKEN}", catalog.url));
    driver.shows(&["does not accept the login"]);
    driver.enter("Token", TOKEN);
    driver.shows(&["has 2 catalogs"]);
    driver.click("Connect");
    assert!(catalog.requests.lock().iter().all(|path| path == "catalogs"));
    driver.click("Catalog system");
    driver.shows(&["Not for you", "USE CATALOG"]);
    driver.click("Catalog main");
    driver.click("Schema main.sales");
    driver.click("Anomalies and sizes of main.sales");
    driver.click("Tables tab");
    driver.shows(&["This part of the catalog holds 1 table, with", "Table main.sales.people"]);
    driver.run(Command::Back);
    driver.click("Catalog main");
    driver.click("Schema main.sales");
    driver.click("View main.sales.recent");
    driver.click("Delta table main.sales.people");
    driver.shows(&["v5 · 3 rows"]);
    assert!(!driver.text().contains("may hold commits") && !catalog.requests.lock().contains(&"tables main hr".into()));

    let staged = stage(&people, 6, "Flo");
    catalog.reply(COMMITS, 200, json!({ "latest-table-version": 6, "commits": [staged] }));
    driver.wait_for("v6 · 4 rows");
    driver.run(Command::Show(View::Log));
    driver.shows(&["6.Flo.json"]);
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT id FROM main.sales.people EXCEPT SELECT id FROM hr.people");
    driver.click("Run");
    driver.shows(&["1 row at v6"]);
    driver.run(Command::Maintain(Operation::Optimize));
    assert!(!driver.is_enabled("Rewrite the files"));
    driver.click("Run on Spark…");
    driver.shows(&["OPTIMIZE main.sales.people"]);

    catalog.reply(COMMITS, 401, json!({}));
    driver.wait_for("Sign in or change the catalog…");
    driver.app().shut_down();
    let home = driver.app().home.clone();
    let path = home.settings();
    assert!(!fs::read_to_string(&path).unwrap().contains(TOKEN));
    let saved = Settings::read(&home).unwrap();
    assert_eq!((saved.catalog.unwrap().host, &*saved.recent[0]), (Some(catalog.url), "uc://main.sales.people"));
}
