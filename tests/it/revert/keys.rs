//! A revert never writes on the basis of a guessed key, and never undoes half of an update.

use super::*;
use crate::optimize_features::{tracked, tracked_rows};

/// The table starts with `versions[0]`. A merge gives `versions[1]`, and overwrites give the rest.
fn merged(columns: &str, parameters: Value, versions: &[&str]) -> Fixture {
    let fixture = history(columns, &versions[..1]);
    overwrite(&fixture, [operation("MERGE", parameters)], columns, versions[1]);
    versions[2..].iter().for_each(|rows| overwrite(&fixture, [], columns, rows));
    fixture
}

#[test]
fn a_key_that_would_decide_the_result_is_asked_for_and_the_likely_ones_are_named() {
    for (columns, versions, likely) in [
        ("mail string, tier_id long", &["a,1\nb,1", "a,2\nb,1", "a,3\nb,1"], "--key mail"),
        ("user_id long, sale long, n long", &["7,1,0\n8,2,0", "7,1,5\n8,2,0", "7,3,5\n8,2,0"], "--key sale"),
        ("user_id long, sale long, n long", &["7,1,0\n8,2,0", "7,1,5\n8,2,0", "9,1,5\n8,2,0"], "--key user_id"),
        ("user_id long, sale long, n long", &["7,1,0\n8,2,0", "8,2,0", "9,1,5\n8,2,0"], "--key sale"),
        ("shop long, day long, x double", &["1,1,1\n1,2,1\n2,1,1", "1,2,1\n2,1,1", "1,1,9\n1,2,1\n2,1,1"], "shop,day"),
    ] {
        let fixture = history(columns, versions);
        assert_has(&refused(&fixture, &["2", "--skip-conflicts"]), &["needs a key", likely]);
        assert_has(&output(&["revert", fixture.path(), "2"]), &["Choose the key that identifies a row", likely]);
        assert!(json_lines(&["revert", fixture.path(), "2", "--json"])[0]["likelyKeys"][0].is_array());
    }
}

#[test]
fn a_key_that_makes_no_difference_is_not_asked_for() {
    let fixture = overwritten(&["1,Ann,30\n2,Bob,40\n3,Cy,50", "1,Ann,0\n2,Bob,0", "1,Ann,0\n2,Bob,0\n4,Di,60"]);
    assert_eq!(reverted(&fixture, &["2", "--where", "id = 1"])["numUpdatedRows"], 1);
    assert_eq!(reverted(&fixture, &["2"])["numInsertedRows"], 1);
    assert_eq!(fixture.rows(), ["1,Ann,30", "2,Bob,40", "3,Cy,50", "4,Di,60"]);
}

#[test]
fn an_inserted_row_that_a_guess_cannot_find_is_a_conflict() {
    let fixture = history("user_id long, sale long", &["7,1", "7,1\n8,2\n6,3", "7,1\n9,2\n6,3"]);
    assert_has(&refused(&fixture, &["2"]), &["1 conflict"]);
    reverted(&fixture, &["2", "--skip-conflicts"]);
    assert_eq!(fixture.rows(), ["7,1", "9,2"]);
}

#[test]
fn a_condition_takes_both_halves_of_an_update_or_asks() {
    let raised = ["1,20\n2,30\n3,40", "1,2000\n2,3000\n3,40"];
    let traded = ["1,20\n2,30\n3,40", "1,30\n2,20\n3,40"];
    for (versions, condition) in [(raised, "paid > 1000"), (raised, "paid < 35"), (traded, "paid = 20")] {
        let fixture = history("invoice long, paid long", &versions);
        for key in [&[][..], &["--key", ""]] {
            assert_has(&refused(&fixture, &[&["2", "--where", condition], key].concat()), &["half of an update"]);
        }
        reverted(&fixture, &["2", "--where", condition, "--key", "invoice"]);
        assert_eq!(fixture.rows(), ["1,20", "2,30", "3,40"]);
    }
}

#[test]
fn rows_that_share_a_key_or_have_none_go_back_together_or_not_at_all() {
    let fixture = history("shop long, n long", &["1,1\n1,2\n2,3", "1,100\n1,200\n2,300", "1,7\n1,200\n2,300"]);
    assert_has(&refused(&fixture, &["2", "--key", "", "--skip-conflicts"]), &["needs a key"]);
    assert_eq!(reverted(&fixture, &["2", "--key", "shop", "--skip-conflicts"])["numConflicts"], 4);
    assert_eq!(fixture.rows(), ["1,200", "1,7", "2,3"]);

    let fixture = history("shop long, n long", &["1,1\n1,2", "1,100\n1,200"]);
    assert_has(&refused(&fixture, &["2", "--key", "shop", "--where", "n > 50"]), &["2 conflicts"]);
}

#[test]
fn whole_rows_never_lose_the_values_of_a_newer_column() {
    let fixture = history("x double", &["1", "2"]);
    overwrite(&fixture, [metadata(fields("x double, note string"), &[], json!({}))], "x double, note string", "2,kept");
    assert_has(&refused(&fixture, &["2"]), &["columns that were added later"]);
}

#[test]
fn only_the_equalities_of_a_merge_prove_a_key() {
    let versions = ["1,1,Oslo\n2,1,Rome", "1,1,wrong\n2,1,Rome", "1,2,wrong\n2,1,Rome"];
    let of = |condition: &str| merged("no long, seq long, city string", json!({ "predicate": condition }), &versions);
    for condition in [
        "t.no = s.no AND t.seq <= s.seq",
        "(s.number = t.`no`) and t.city = 'a AND t.seq = s.seq'",
        r#"["(((no#12L <=> no#40L) AND (seq#13L >= seq#41L)) AND NOT (city#14 = city#42))"]"#,
        r#"["(no#12L = cast(n#40 as bigint))"]"#,
    ] {
        let fixture = of(condition);
        assert_eq!(reverted(&fixture, &["2"])["key"], json!(["no"]), "{condition}");
        assert_eq!(fixture.rows(), ["1,2,Oslo", "2,1,Rome"]);
    }
    for condition in ["t.no = s.no OR t.city = s.city", "t.no != s.no", "t.seq = s.seq", "t.no = s.seq", "t.no = 1"] {
        assert_has(&refused(&of(condition), &["2"]), &["needs a key"]);
    }
}

#[test]
fn a_merge_that_changed_what_it_joined_on_proves_nothing() {
    let parameters = json!({ "mergePredicate": "t.tier = s.tier" });
    let fixture = merged("mail string, tier long", parameters, &["a,1\nb,5", "a,2\nb,5", "a,3\nb,5"]);
    assert_has(&refused(&fixture, &["2"]), &["needs a key"]);
}

#[test]
fn row_ids_match_rows_in_which_every_cell_has_changed() {
    let fixture = tracked();
    let stored = "id long, name string, _id long";
    for (version, old, rows) in [(3, "a", "1,Ann,0\n2,wrong,1"), (4, "3", "1,Ann,0\n9,wrong,1")] {
        let ids = json!({ "baseRowId": 2 * version - 3, "defaultRowCommitVersion": version });
        let add = with(fixture.add(&format!("{version}.parquet"), stored, rows), ids);
        let mark = domain("delta.rowTracking", json!({ "rowIdHighWaterMark": 2 * version - 2 }));
        fixture.commit([info("UPDATE", days_ago(1)), remove(&format!("{old}.parquet"), 1), add, mark]);
    }
    assert_has(&output(&["revert", fixture.path(), "3"]), &["row ids"]);
    reverted(&fixture, &["3"]);
    assert_eq!(tracked_rows(&fixture), ["1,Ann,0,4", "3,Cy,2,2", "9,Bob,1,5"]);
}
