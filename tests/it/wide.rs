//! A wide table's unnamed columns travel through a query in bundles, which must never show.

use itertools::Itertools;

use crate::support::*;

const COLUMNS: usize = 120;

/// In each column, the values rise and fall by turns.
fn row(number: usize) -> String {
    (0..COLUMNS).map(|column| column * 10 + if column % 2 == 0 { number } else { 9 - number }).join(",")
}

#[test]
fn every_kind_of_query_gives_all_columns_in_their_places() {
    let columns = (0..COLUMNS).map(|column| format!("c{column:03} long")).join(", ");
    let fixture = Fixture::defined(&columns);
    fixture.commit([fixture.add("a.parquet", &columns, &[0, 1, 2, 2].map(row).join("\n"))]);
    let rows = |numbers: &[usize]| numbers.iter().map(|&number| row(number)).join(" ");
    let unmatched = format!("7{}", ",".repeat(COLUMNS));
    for (query, wanted) in [
        ("SELECT * FROM t", rows(&[0, 1, 2, 2])),
        ("SELECT * FROM t WHERE C050 < 502 ORDER BY c051 LIMIT 5", rows(&[1, 0])),
        ("SELECT * FROM t ORDER BY 3 DESC", rows(&[2, 2, 1, 0])),
        ("SELECT * FROM t ORDER BY c000 * 0, 4", rows(&[2, 2, 1, 0])),
        ("SELECT DISTINCT * FROM t ORDER BY c000", rows(&[0, 1, 2])),
        ("SELECT * FROM t EXCEPT SELECT * FROM t WHERE c002 > 20", rows(&[0])),
        ("SELECT * FROM t NATURAL JOIN (SELECT * FROM t LIMIT 1) u", rows(&[0])),
        ("SELECT * FROM (SELECT 7 AS k) u LEFT JOIN t ON k = c060", unmatched.clone()),
        ("SELECT count(*) FROM (SELECT * FROM t) u", "4".into()),
    ] {
        assert_eq!(fixture.sql(query), Ok(wanted), "{query}");
    }
    let error = fixture.sql("SELECT *, c05o FROM t").unwrap_err();
    assert_has(&error.to_string(), &["`c05o`", "Did you mean `c05"]);
    let header = output(&["sql", fixture.path(), "SELECT * FROM t WHERE c007 < 0", "--format", "csv"]);
    assert_eq!(header.trim_end(), columns.replace(" long", "").replace(' ', ""));
}
