//! Tests edits of tables with writer features.

use super::*;

#[test]
fn the_change_feed_has_exactly_the_changed_rows_with_or_without_vectors() {
    for uses_vectors in [false, true] {
        let vectors = format!("'delta.enableDeletionVectors' = '{uses_vectors}'");
        let fixture = orders(&format!("TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', {vectors})"));
        fixture.edit("UPDATE t SET status = 'paid' WHERE id = 1");
        fixture.edit("DELETE FROM t WHERE id = 3");
        let feed = sorted_lines(&delta_rs_feed(&fixture.root, 3, 4), &["_commit_version", "_change_type", "status"]);
        assert_eq!(feed, ["3,update_postimage,paid", "3,update_preimage,open", "4,delete,open"]);
        assert_eq!(fixture.at(4).files().filter(|file| file.vector.is_some()).count(), 2 * usize::from(uses_vectors));
        assert_eq!(delta_rs_rows(&fixture.at(4)), ["1,paid,10.00", "2,paid,20.00", "4,,40.00"]);
        // A file goes with its last row.
        fixture.edit("DELETE FROM t WHERE id = 4");
        assert_eq!(fixture.actions(5, "add"), [] as [Value; 0]);
    }
}

#[test]
fn rows_keep_their_ids_and_only_updated_ones_get_a_new_version() {
    for uses_vectors in [false, true] {
        let vectors = format!("'delta.enableDeletionVectors' = '{uses_vectors}', 'delta.columnMapping.mode' = 'id'");
        let fixture = orders(&format!("TBLPROPERTIES ('delta.enableRowTracking' = 'true', {vectors})"));
        fixture.edit("UPDATE t SET total = 0 WHERE id = 1");
        fixture.edit("DELETE FROM t WHERE id = 3");
        assert_eq!(
            crate::optimize_features::tracked_rows(&fixture),
            ["1,open,0.00,0,3", "2,paid,20.00,1,1", "4,,40.00,3,2"]
        );
    }
}

#[test]
fn defaults_and_generated_and_identity_values_are_filled_in() {
    let fixture = Fixture::created(
        "(id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), n INT DEFAULT 7,
        twice INT GENERATED ALWAYS AS (n * 2)) TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
    );
    fixture.edit("INSERT INTO t (n) VALUES (1), (DEFAULT)");
    fixture.edit("INSERT INTO t (n) VALUES (3)");
    fixture.edit("UPDATE t SET n = 2 WHERE id = 10");
    assert_eq!(fixture.rows(), ["10,2,4", "15,7,14", "20,3,6"]);
    assert_has(&refused(&fixture, "INSERT INTO t (n, twice) VALUES (4, 9)"), &["the generated column twice"]);
    for statement in ["INSERT INTO t (id) VALUES (1)", "UPDATE t SET id = 1"] {
        assert_has(&refused(&fixture, statement).to_lowercase(), &["identity"]);
    }
}

#[test]
fn what_a_table_forbids_or_deltaglass_cannot_write_is_refused_by_name() {
    let fixture = orders("TBLPROPERTIES ('delta.appendOnly' = 'true')");
    for statement in ["DELETE FROM t WHERE id = 1", "UPDATE t SET id = 0", "INSERT OVERWRITE t VALUES (1, '', 1)"] {
        assert_has(&refused(&fixture, statement), &["delta.appendOnly"]);
    }
    assert_eq!(fixture.rows(), ORDERS);
    fixture.commit([protocol(&[], &["futureFeature"])]);
    assert_has(&refused(&fixture, "INSERT INTO t VALUES (5, '', 1)"), &["futureFeature"]);
}
