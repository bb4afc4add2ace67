"""Spark makes a bad commit and good ones after it. deltaglass reverts it, and so does the MERGE that it gives."""

from collections import Counter
from functools import partial

from local_spark import Case, Table, same
from features import DELETE, FEATURES, UPDATE, Feature, check_export, create, insert

BAD = """MERGE INTO $t AS t USING (SELECT * FROM VALUES (0), (2), (3), (5) AS s(id)) AS s ON t.id = s.id
    WHEN MATCHED AND s.id = 5 THEN DELETE WHEN MATCHED THEN UPDATE SET name = 'bad'"""
# The features whose rows deltaglass cannot write, and a word of the message.
REFUSED = {
    "variantType": "variant",
    "icebergCompatV2": "iceberg",
}
# No MERGE in Spark can revert a table with these features.
NO_MERGE = ("identityColumns",)
TRACKED = ("enableRowTracking=true", "enableChangeDataFeed=true", "enableDeletionVectors=true")
MORE = {
    "mapped_tracked_feed": Feature(
        ("columnMapping.mode=id", *TRACKED),
        (("p STRING", "concat('p ', id % 2)"), ("short VARCHAR(4)", "'abc'"), ("tags ARRAY<CHAR(2)>", "array('ab')")),
        clause="PARTITIONED BY (p)",
        changes=(DELETE, UPDATE, "ALTER TABLE $t RENAME COLUMN short TO brief", "ALTER TABLE $t ADD COLUMN late INT"),
    ),
}
CHOSEN = {name: feature for name, feature in (FEATURES | MORE).items() if name != "appendOnly"}


def feed_of(table: Table, version: int) -> list[tuple[str, str]]:
    """Returns each row of a version's feed as JSON, with its kind of change."""
    feed = table.spark.read.format("delta").option("readChangeFeed", "true").option("startingVersion", version)
    rows = feed.option("endingVersion", version).load(str(table.root)).drop("_commit_version", "_commit_timestamp")
    columns = ", ".join(f"`{name}`" for name in rows.columns if name != "_change_type")
    return [(row, kind) for row, kind in rows.selectExpr(f"to_json(struct({columns}))", "_change_type").collect()]


def check_feed(table: Table, before: list[str]) -> None:
    rows = Counter(before)
    for row, kind in feed_of(table, table.version()):
        rows[row] += 1 if kind in ("insert", "update_postimage") else -1
    same({row: copies for row, copies in rows.items() if copies}, dict(Counter(table.rows())), "the feed, replayed")


def revert_both_ways(table: Table, *arguments: str, has_merge: bool = True) -> list[str]:
    """Runs the plan's MERGE and undoes it, then applies the plan. Returns the rows from before."""
    before = table.rows()
    version = table.version()
    merge = table.lines("revert", *arguments, "--json")[0]["sparkSql"]
    same("MERGE INTO" in merge or "INSERT INTO" in merge, has_merge, f"whether there is a MERGE in {merge[:200]}")
    if has_merge:
        for statement in merge.removesuffix(";").split(";\n"):
            table.spark.sql(statement)
        merged = table.rows()
        table.run("restore", "--to", str(version), "--yes")
    table.run("revert", *arguments, "--skip-conflicts", "--yes")
    if has_merge:
        same(merged, table.rows(), f"the rows after the MERGE of {arguments}")
    return before


def with_feature(name: str, table: Table) -> None:
    feature = CHOSEN[name]
    create(table, feature)
    insert(table, feature, 0)
    insert(table, feature, 3)
    table.sql(BAD)
    bad = str(table.version())
    table.sql("UPDATE $t SET name = 'third' WHERE id = 3")
    insert(table, feature, 6)
    for statement in feature.changes:
        table.sql(statement)
    if name in REFUSED:
        done = table.attempt("revert", bad, "--skip-conflicts", "--yes")
        assert done.returncode == 1 and REFUSED[name] in done.stderr, f"the revert was not refused: {done.stderr}"
        return

    is_tracked = "enableRowTracking=true" in feature.properties and "dropped" not in name
    tracking = "SELECT id, _metadata.row_id, _metadata.row_commit_version FROM $t"
    tracked = {id: rest for id, *rest in table.sql(tracking)} if is_tracked else {}
    names = dict(table.sql("SELECT id, name FROM $t")) | {0: "row 0", 2: "row 2", 5: "row 5"}
    stored = [column.split()[0] for column, _ in feature.columns if not column.startswith(("spare", "short", "x "))]
    columns = ", ".join(["id", "name", *stored])
    old = table.rows(f"$t VERSION AS OF {int(bad) - 1} WHERE id IN (0, 2, 5)", columns)
    before = revert_both_ways(table, bad, has_merge=name not in NO_MERGE)
    same(dict(table.sql("SELECT id, name FROM $t")), names, "the names after the revert")
    same(table.rows("$t WHERE id IN (0, 2, 5)", columns), old, "the rows that were set back")
    check_export(table, feature)
    if "enableChangeDataFeed=true" in feature.properties:
        check_feed(table, before)
    for id, row_id, version in table.sql(tracking) if is_tracked else []:
        if id != 5:
            wanted = [tracked[id][0], table.version() if id in (0, 2) else tracked[id][1]]
            same([row_id, version], wanted, f"the id and the commit version of row {id}")

    table.sql("INSERT INTO $t (id, name) SELECT 20, 'new'" if name in MORE else "DELETE FROM $t WHERE id = 2")
    if name not in MORE:
        insert(table, feature, 12)
    for column in ["_metadata.row_id"] * is_tracked + ["serial"] * ("serial" in stored):
        same(table.sql(f"SELECT count(*) - count(DISTINCT {column}) FROM $t"), [(0,)], f"repeats of {column}")
    same([line for line in table.lines("doctor", "--json") if line["severity"] == "error"], [], "the doctor's errors")


def whole_rows(table: Table) -> None:
    """Reverts duplicates, moves between partitions, conditions and version ranges, with and without a key."""
    properties = "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
    columns = "id INT, p STRING, n INT, m MAP<STRING, INT>"
    table.sql(f"CREATE TABLE $t ({columns}) USING delta PARTITIONED BY (p) {properties}")
    load = "INSERT INTO $t SELECT id, concat('p/', id % 2), id, map('k', id) FROM range({}, {})"
    for statement in (
        load.format(0, 6),
        load.format(4, 8),
        "UPDATE $t SET p = 'moved', n = n * 100 WHERE id IN (1, 2, 5, 7)",
        "DELETE FROM $t WHERE id IN (0, 4)",
        load.format(0, 2),
        "UPDATE $t SET n = -1 WHERE id = 7",
    ):
        table.sql(statement)
    latest = table.version()
    for arguments in (
        ["2", "--key", "id"],
        ["3", "--key", "id"],
        ["2", "--key", ""],
        ["3", "--key", "p"],
        ["4", "--key", "id"],
        ["3", "--through", "5", "--key", "id", "--where", "n < 3"],
        ["3", "--key", "id", "--where", "id = 2"],
    ):
        check_feed(table, revert_both_ways(table, *arguments))
        table.run("restore", "--to", str(latest), "--yes")


def wide(table: Table) -> None:
    """The table is so wide that Spark would derive constraints for ever. Some columns are named as MERGE aliases."""
    names = ["t", "S", "side", "r", "picked", "old", "new", "net", "now", "sample", *(f"n{at}" for at in range(30))]
    values = ", ".join(f"id + {at} AS {name}" for at, name in enumerate(names))
    table.sql(f"CREATE TABLE $t USING delta AS SELECT id, {values} FROM range(4)")
    rows = table.rows()
    table.sql("UPDATE $t SET side = -1, old = -2 WHERE id < 2")
    table.sql("DELETE FROM $t WHERE id = 3")
    for key in ("id", ""):
        revert_both_ways(table, "1", "--through", "2", "--key", key)
        same(table.rows(), rows, f"the rows after a revert by {key!r}")
        table.run("restore", "--to", "2", "--yes")


def padding(table: Table) -> None:
    """Spark pads a `char` value when it copies the row, which is no change."""
    table.sql("CREATE TABLE $t (code CHAR(4), tags ARRAY<CHAR(3)>, n INT) USING delta")
    table.sql("INSERT INTO $t SELECT /*+ COALESCE(1) */ concat('c', id), array('x'), id FROM range(3)")
    table.sql("DELETE FROM $t WHERE n = 0")
    table.sql("DELETE FROM $t WHERE n = 1")
    revert_both_ways(table, "2", "--key", "code")
    same(table.sql("SELECT n FROM $t ORDER BY n"), [(0,), (2,)], "the rows")


def later_deletes(table: Table) -> None:
    """Uses DELETE predicates as Spark records them. Each one matches another of the rows that would come back."""
    values = "id, concat('user ', id, '@x') AS mail, date_add(DATE'2024-03-01', int(id)) AS day, id * 1.5 AS price"
    table.sql(f"CREATE TABLE $t USING delta AS SELECT {values} FROM range(20)")
    table.sql("DELETE FROM $t WHERE id < 7")
    for condition in (
        "id IN (0, 10)",
        "mail = 'user 1@x' OR mail = 'user 11@x'",
        "day IN ('2024-03-03', '2024-03-13') AND mail IS NOT NULL",
        "id % 10 = 3",
        "price = 6 OR price BETWEEN 20.9 AND 21.1",
        "mail LIKE '%5@x'",
    ):
        table.sql(f"DELETE FROM $t WHERE {condition}")
    [done] = table.lines("revert", "1", "--skip-conflicts", "--yes", "--json")
    same(sorted(conflict["version"] for conflict in done["conflicts"]), [2, 3, 4, 5, 6, 7], f"the conflicts of {done}")
    same(table.sql("SELECT id FROM $t WHERE id < 7"), [(6,)], "the rows that came back")


def identity_after_replace(table: Table) -> None:
    # Spark replaces only a table that its catalog knows.
    definition = f"TABLE counted (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT) USING delta LOCATION '{table.root}'"
    table.sql(f"CREATE {definition}")
    table.sql("INSERT INTO $t (n) VALUES (1), (2), (3)")
    table.sql(f"CREATE OR REPLACE {definition}")
    table.sql("DROP TABLE counted")
    table.run("revert", "2", "--yes")
    table.sql("INSERT INTO $t (n) VALUES (4), (5)")
    same(table.sql("SELECT count(*), count(DISTINCT id) FROM $t"), [(5, 5)], "the rows and their ids")


def by_row_ids(table: Table) -> None:
    table.sql("CREATE TABLE $t (a INT, b INT) USING delta TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    table.sql("INSERT INTO $t VALUES (1, 1), (1, 2), (2, 1)")
    table.sql("UPDATE $t SET b = b * 100 WHERE a = 1")
    table.sql("UPDATE $t SET a = 7 WHERE b = 200")
    ids = table.rows(columns="_metadata.row_id")
    table.run("revert", "2", "--yes")
    same(sorted(table.sql("SELECT * FROM $t")), [(1, 1), (2, 1), (7, 2)], "the rows")
    same(table.rows(columns="_metadata.row_id"), ids, "the row ids")


def dropped_column(table: Table) -> None:
    """Later commits rewrite a file, mask a row and add rows, all without the column."""
    feature = Feature(("columnMapping.mode=name", *TRACKED), (("note STRING", "concat('note ', id)"),))
    create(table, feature)
    for first in (0, 3):
        insert(table, feature, first)
    table.sql("ALTER TABLE $t DROP COLUMN note")
    for statement in (DELETE, UPDATE, "OPTIMIZE $t", "INSERT INTO $t VALUES (9, 'late')"):
        table.sql(statement)
    ids = table.rows(columns="id, name, _metadata.row_id")
    [done] = table.lines("revert", "3", "--yes", "--json")
    same(done["numRowsWithNulls"], 1, "the rows that get a null")
    notes = [(id, f"note {id}") for id in (0, 2, 3, 4, 5)] + [(9, None)]
    same(table.sql("SELECT id, note FROM $t ORDER BY id"), notes, "the values")
    same(table.rows(columns="id, name, _metadata.row_id"), ids, "the other columns and the row ids")
    table.sql("INSERT INTO $t VALUES (10, 'later', 'new')")


def definitions(table: Table) -> None:
    feature = Feature(("columnMapping.mode=name",))
    create(table, feature)
    insert(table, feature, 0)
    rows = table.rows()
    table.sql("ALTER TABLE $t SET TBLPROPERTIES ('delta.checkpointInterval' = '50', 'team' = 'data')")
    table.sql("ALTER TABLE $t ADD CONSTRAINT small CHECK (id < 5)")
    table.sql("ALTER TABLE $t RENAME COLUMN name TO title")
    table.sql("ALTER TABLE $t ADD COLUMN late INT")
    for version in ("2", "4", "3", "5"):
        table.run("revert", version, "--yes")
    properties = dict(table.sql("SHOW TBLPROPERTIES $t"))
    same((properties["delta.checkpointInterval"], "team" in properties), ("4", False), "the properties")
    same(table.rows(), rows, "the rows")
    table.sql("INSERT INTO $t VALUES (9, 'large')")


def in_part(table: Table) -> None:
    """Leaves out each kind of change, and takes an overwrite for an append."""
    table.sql("CREATE TABLE $t (id INT, n INT) USING delta TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')")
    table.sql("INSERT INTO $t VALUES (1, 10), (2, 20), (3, 30)")
    table.sql("INSERT OVERWRITE $t VALUES (2, 0), (3, 30), (4, 40)")
    for flags, rows in (
        (["--no-set-back"], [(1, 10), (2, 0), (3, 30)]),
        (["--no-bring-back"], [(2, 20), (3, 30)]),
        (["--no-delete"], [(1, 10), (2, 20), (3, 30), (4, 40)]),
        (["--keep-new-rows"], [(1, 10), (2, 0), (2, 20), (3, 30), (4, 40)]),
    ):
        check_feed(table, revert_both_ways(table, "2", "--key", "id", *flags))
        same(sorted(table.sql("SELECT * FROM $t")), rows, f"the rows after {flags}")
        table.run("restore", "--to", "2", "--yes")


CASES: dict[str, Case] = {f"revert_{name}": partial(with_feature, name) for name in CHOSEN}
CASES |= {
    f"revert_{case.__name__}": case
    for case in (whole_rows, wide, padding, later_deletes, identity_after_replace, by_row_ids)
}
CASES |= {f"revert_{case.__name__}": case for case in (dropped_column, definitions, in_part)}
