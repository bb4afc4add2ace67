//! Tests a revert that leaves a kind of change out, or keeps an overwrite's new rows.

use super::*;

#[test]
fn each_kind_of_change_can_be_left_out() {
    for (flags, rows) in [
        (&["--no-set-back"][..], &["1,Ann,30", "2,Bob,0"][..]),
        (&["--no-bring-back"], &["2,Bob,40"]),
        (&["--no-delete"], &["1,Ann,30", "2,Bob,40", "3,Cy,50"]),
        (&["--no-delete", "--no-set-back"], &["1,Ann,30", "2,Bob,0", "3,Cy,50"]),
    ] {
        let fixture = overwritten(&["1,Ann,30\n2,Bob,40", "2,Bob,0\n3,Cy,50"]);
        reverted(&fixture, &[&["2", "--key", "id"], flags].concat());
        assert_eq!(fixture.rows(), rows, "{flags:?}");
    }
}

#[test]
fn an_overwrite_by_a_job_that_appends_can_keep_its_new_rows() {
    let fixture = Fixture::created("(day INT, n INT)");
    for (verb, day) in [("INTO", 1), ("INTO", 2), ("INTO", 3), ("OVERWRITE", 4), ("INTO", 5)] {
        fixture.edit(&format!("INSERT {verb} t VALUES ({day}, {day}0)"));
    }
    let offer = json_lines(&["revert", fixture.path(), "4", "--json"]).remove(0);
    assert_eq!(offer["looksLikeAnAppend"], true);
    assert_has(&output(&["revert", fixture.path(), "4"]), &["--keep-new-rows"]);
    let done = reverted(&fixture, &["4", "--keep-new-rows"]);
    assert_eq!([&done["numInsertedRows"], &done["numDeletedRows"]], [3, 0]);
    assert_eq!(fixture.rows(), ["1,10", "2,20", "3,30", "4,40", "5,50"]);
    reverted(&fixture, &["4", "--keep-new-rows"]);
    assert_eq!(fixture.table().latest_version(), 6, "a second time, nothing is left to bring back");
}
