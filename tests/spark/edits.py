"""Spark and deltaglass run the same statements, each on its own copy of a table. Spark then reads both.

EDIT_SEED and EDIT_COUNT choose other random statements, and more of them.
"""

import json
import os
import random
import re
import shutil
from dataclasses import replace
from functools import partial
from typing import Any

from features import FEATURES, Feature, create, insert
from local_spark import Case, Table, same
from pyspark.errors import PySparkException
from py4j.protocol import Py4JJavaError
from random_edits import Statements
from reverts import MORE, REFUSED

SEED = os.environ.get("EDIT_SEED", "1")
COUNT = int(os.environ.get("EDIT_COUNT", "6"))
FEED = "enableChangeDataFeed=true"
# The metrics that do not depend on how rows are spread over files.
ROW_METRICS = re.compile(r"num(Target)?(Rows)?(Matched|NotMatchedBySource)?(Updated|Deleted|Inserted)(Rows)?")


def copy_of(table: Table) -> Table:
    copy = replace(table, root=table.root.with_name(f"{table.root.name}-ours"))
    shutil.copytree(table.root, copy.root)
    return copy


def last_action(table: Table, kind: str) -> Any:
    commits = sorted((table.root / "_delta_log").glob(f"{'?' * 20}.json"))
    actions = [json.loads(line) for path in commits for line in path.read_text().splitlines()]
    return [action[kind] for action in actions if kind in action][-1]


def run_in_both(theirs: Table, ours: Table, statement: str) -> bool:
    """Returns whether the statement was accepted, on which the two must agree."""
    try:
        theirs.sql(statement)
        failure = ""
    except (PySparkException, Py4JJavaError) as error:
        failure = str(error)[:300]
    done = ours.attempt("edit", statement.replace("$t", "t"), "--yes")
    # Spark refuses this before it looks for rows, and deltaglass finds that there is nothing to do.
    if "APPEND_ONLY" in failure and "changes no row" in done.stdout:
        return False
    assert (done.returncode == 0) == (not failure), f"{statement}\nSpark: {failure}\ndeltaglass: {done.stderr}"
    return not failure


def feeds(table: Table, first: int, columns: str) -> dict[int, list[str]]:
    """Returns the change feed of each version from `first` on."""
    feed = table.spark.read.format("delta").option("readChangeFeed", "true").option("startingVersion", first)
    rows = feed.load(str(table.root)).selectExpr("_commit_version", f"to_json(struct(_change_type, {columns}))")
    by_version: dict[int, list[str]] = {}
    for version, row in sorted(rows.collect()):
        by_version.setdefault(version, []).append(row)
    return by_version


def check_commit(theirs: Table, ours: Table, statement: str) -> None:
    found, wanted = (last_action(table, "commitInfo") for table in (ours, theirs))
    same(found["operation"], wanted["operation"], f"the operation of {statement}")
    for name, value in wanted["operationMetrics"].items():
        if ROW_METRICS.fullmatch(name) and wanted["operation"] != "WRITE":
            same(found["operationMetrics"].get(name), value, f"{name} of {statement}")


def check_health(table: Table) -> None:
    errors = [line for line in table.lines("doctor", "--deep", "--json") if line["severity"] == "error"]
    same(errors, [], "the doctor's errors")


def with_feature(name: str, theirs: Table) -> None:
    feature = (FEATURES | MORE)[name]
    feature = replace(feature, properties=tuple(dict.fromkeys((*feature.properties, FEED))))
    create(theirs, feature)
    for first in (0, 3, 6):
        insert(theirs, feature, first)
    for statement in feature.changes:
        theirs.sql(statement)
    ours = copy_of(theirs)
    if name in REFUSED:
        done = ours.attempt("edit", "UPDATE t SET name = 'new' WHERE id = 2", "--yes")
        assert done.returncode == 1 and REFUSED[name] in done.stderr, f"the edit was not refused: {done.stderr}"
        return

    names = theirs.spark.read.format("delta").load(str(theirs.root)).columns
    filled = {"id": "id", "name": "concat('row ', id)"}
    filled |= {column.split()[0]: value for column, value in feature.columns if value and column.split()[0] in names}
    # Each engine hands out identity values and new row ids in its own order.
    shown = columns = ", ".join(f"`{name}`" for name in names if name != "serial")
    is_tracked = "enableRowTracking=true" in feature.properties and "dropped" not in name
    if is_tracked:
        [(highest,)] = theirs.sql("SELECT max(_metadata.row_id) FROM $t")
        shown += f", if(_metadata.row_id <= {highest}, _metadata.row_id, NULL)"
    first = theirs.version() + 1
    commits = []
    for statement in Statements(random.Random(f"{SEED} {name}"), filled, list(filled) == names).draw(COUNT):
        before = [theirs.version(), ours.version()]
        if not run_in_both(theirs, ours, statement):
            same(ours.version(), before[1], f"the version after the refused {statement}")
            continue
        after = [theirs.version(), ours.version()]
        is_new = [f", _metadata.row_commit_version > {version}" * is_tracked for version in before]
        same(ours.rows(columns=shown + is_new[1]), theirs.rows(columns=shown + is_new[0]), f"rows after {statement}")
        commits.append((statement, [new if new > old else None for old, new in zip(before, after, strict=True)]))
        if after[1] > before[1]:
            check_commit(theirs, ours, statement)
    wanted, found = (feeds(table, first, columns) for table in (theirs, ours))
    for statement, (their_version, our_version) in commits:
        same(found.get(our_version or -1), wanted.get(their_version or -1), f"the feed of {statement}")

    ours.sql(f"INSERT INTO $t ({', '.join(filled)}) SELECT {', '.join(filled.values())} FROM range(40, 43)")
    for column in ["_metadata.row_id"] * is_tracked + ["serial"] * ("serial" in names):
        same(ours.sql(f"SELECT count(*) - count(DISTINCT {column}) FROM $t"), [(0,)], f"repeats of {column}")
    check_health(ours)


def assignments(theirs: Table) -> None:
    """Tries casts, defaults, nested fields and rules, where the two must also refuse the same statements."""
    columns = """id INT NOT NULL, small TINYINT, price DECIMAL(5, 2) DEFAULT 1.5, code VARCHAR(3), pad CHAR(3),
        day DATE, nest STRUCT<a: INT, b: STRUCT<c: STRING>>, twice BIGINT GENERATED ALWAYS AS (id * 2L), p STRING"""
    properties = "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')"
    theirs.sql(f"CREATE TABLE $t ({columns}) USING delta PARTITIONED BY (p) {properties}")
    theirs.sql("ALTER TABLE $t ADD CONSTRAINT known CHECK (id >= 0)")
    ours = copy_of(theirs)
    for statement in (
        "INSERT INTO $t (id, p) VALUES (1, 'a/b=%'), (2, ''), (3, NULL)",
        "INSERT INTO $t VALUES (4, 1.9, 1.005, 'ab   ', 'a', TIMESTAMP'2024-03-01 23:00:00', (1, struct('x')), 8, 7)",
        "INSERT INTO $t PARTITION (p = 'x') (id, price) VALUES (5, DEFAULT)",
        "INSERT INTO $t BY NAME SELECT 'y' AS P, 6 AS id",
        "INSERT INTO $t (id, small) VALUES (7, 128)",
        "INSERT INTO $t (id, price) VALUES (7, 1000)",
        "INSERT INTO $t (id, code) VALUES (7, 'abcd')",
        "INSERT INTO $t (id, twice) VALUES (7, 15)",
        "INSERT INTO $t (id) VALUES (-1)",
        "INSERT INTO $t (id) VALUES (NULL)",
        "INSERT INTO $t (id, id) VALUES (7, 7)",
        "UPDATE $t SET small = '12', day = '2024-02-29', price = 2.345D WHERE id = 1",
        "UPDATE $t SET small = 'twelve' WHERE id = 1",
        "UPDATE $t SET small = id * 100",
        "UPDATE $t SET nest.b.c = 'deep', id = id + 10 WHERE id IN (1, 4)",
        "UPDATE $t SET nest = named_struct('b', named_struct('c', 5), 'a', 2L) WHERE id = 2",
        "UPDATE $t SET price = DEFAULT, small = DEFAULT WHERE id > 10",
        "UPDATE $t SET small = 1, small = 2",
        "UPDATE $t SET p = 'moved' WHERE pad = 'a'",
        "MERGE INTO $t t USING (SELECT 2 AS id UNION ALL SELECT 2) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET small = 1",
        "MERGE INTO $t t USING (SELECT 2 AS id UNION ALL SELECT 2) s ON t.id = s.id WHEN MATCHED THEN DELETE",
        "MERGE INTO $t t USING (SELECT 8 AS id UNION ALL SELECT 8) s ON t.id = s.id "
        "WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)",
        "INSERT OVERWRITE $t PARTITION (p = 'x') (id) VALUES (9)",
        "INSERT INTO $t SELECT * FROM $t VERSION AS OF 2 WHERE id = 2",
        "DELETE FROM $t WHERE p IS NULL",
    ):
        if run_in_both(theirs, ours, statement):
            same(ours.rows(), theirs.rows(), f"the rows after {statement}")
    check_health(ours)


def definition_of(table: Table) -> Any:
    """What Spark makes of the table's definition, without the names that each engine draws at random."""
    frame = table.spark.read.format("delta").load(str(table.root))
    detail = table.spark.sql(f"DESCRIBE DETAIL delta.`{table.root}`").collect()[0].asDict()
    kept = ("description", "partitionColumns", "clusteringColumns", "minReaderVersion", "minWriterVersion")
    logged = json.loads(last_action(table, "metaData")["schemaString"])
    text = json.dumps([frame.schema.jsonValue(), logged, detail["properties"]], sort_keys=True)
    text = re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "", text)
    return text, [detail[name] for name in kept], sorted(detail["tableFeatures"])


def check_definitions(theirs: Table, ours: Table, statement: str) -> None:
    same(definition_of(ours), definition_of(theirs), f"the definition after {statement}")
    found, wanted = (last_action(table, "commitInfo")["operation"] for table in (ours, theirs))
    same(found, wanted, f"the operation of {statement}")


def alterations(theirs: Table) -> None:
    create(theirs, Feature(columns=(("nest STRUCT<a: INT, b: STRING>", None), ("n INT NOT NULL", None))))
    theirs.sql("INSERT INTO $t VALUES (1, 'one', (1, 'x'), 5), (2, NULL, NULL, 6)")
    ours = copy_of(theirs)
    for clause in (
        "ADD COLUMNS (late DECIMAL(4, 1) COMMENT 'why' AFTER id, nest.c ARRAY<INT> FIRST)",
        "ADD COLUMN NAME INT",
        "ADD CONSTRAINT Sane CHECK (id > 1)",
        "ADD CONSTRAINT Sane CHECK (id > 0)",
        "ALTER COLUMN n DROP NOT NULL",
        "ALTER COLUMN name COMMENT 'what it is called'",
        "ALTER COLUMN n FIRST",
        "DROP COLUMN late",
        "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'owner.team' = 'data')",
        "RENAME COLUMN id TO key",
        "RENAME COLUMN nest.b TO `b b`",
        "DROP COLUMNS (late, nest.a)",
        "ADD COLUMN clock TIMESTAMP",
        "ALTER COLUMN n TYPE BIGINT",
        "SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true', 'delta.enableDeletionVectors' = 'true')",
        "ALTER COLUMN n TYPE BIGINT",
        "SET TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
        "ALTER COLUMN name SET DEFAULT 'none'",
        "SET TBLPROPERTIES ('delta.appendOnly' = 'perhaps')",
        "SET TBLPROPERTIES ('delta.noSuchThing' = 'true')",
        "DROP CONSTRAINT sane",
        "UNSET TBLPROPERTIES ('owner.team')",
    ):
        if run_in_both(theirs, ours, f"ALTER TABLE $t {clause}"):
            check_definitions(theirs, ours, clause)
    for table in (theirs, ours):
        table.sql("INSERT INTO $t (id) VALUES (3)")
    same(ours.rows(), theirs.rows(), "the rows")
    check_health(ours)


def creations(table: Table) -> None:
    for number, clause in enumerate(
        (
            "(id BIGINT NOT NULL COMMENT 'key', tags MAP<STRING, ARRAY<CHAR(2)>>, at TIMESTAMP_NTZ) USING delta",
            "(id BIGINT, serial BIGINT GENERATED BY DEFAULT AS IDENTITY (START WITH 5 INCREMENT BY 2), "
            "odd BOOLEAN GENERATED ALWAYS AS (id % 2 = 1)) USING delta PARTITIONED BY (odd) COMMENT 'Counted'",
            "(id BIGINT, `a b` STRUCT<n: INT>) USING delta CLUSTER BY (id) "
            "TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.enableInCommitTimestamps' = 'true')",
            "USING delta PARTITIONED BY (p) TBLPROPERTIES ('delta.enableRowTracking' = 'true', "
            "'delta.enableChangeDataFeed' = 'true') AS SELECT id, id % 2 AS p, array(id * 1.5) AS list FROM range(5)",
            "(id BIGINT, `a b` INT) USING delta",
            "(id BIGINT) USING delta PARTITIONED BY (other)",
        )
    ):
        theirs, ours = (replace(table, root=table.root / f"{side}{number}") for side in ("theirs", "ours"))
        if run_in_both(theirs, ours, f"CREATE TABLE $t {clause}"):
            check_definitions(theirs, ours, clause)
            for own in (theirs, ours):
                own.sql("INSERT INTO $t (id) VALUES (9)")
            same(ours.rows(), theirs.rows(), f"the rows of {clause}")
            check_health(ours)


CASES: dict[str, Case] = {f"edit_{name}": partial(with_feature, name) for name in FEATURES | MORE}
CASES |= {f"edit_{case.__name__}": case for case in (assignments, alterations, creations)}
