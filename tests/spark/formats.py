"""Spark finds every row by our bounds, reads our manifests, and agrees on older type and property names."""

import json
from pathlib import Path
from typing import Any

from local_spark import Case, Table, same
from features import TYPED_STATISTICS, from_new_checkpoint
from optimize_features import create, last_adds

FLOATS = "id BIGINT, d DOUBLE, f FLOAT, nest STRUCT<d: DOUBLE, inner: STRUCT<f: FLOAT>>"
FLOAT_FIELDS = ("d", "f", "nest.d", "nest.inner.f")


def insert_floats(table: Table, first: int) -> None:
    """Of twenty rows, two are NaN, and all others are below 100."""
    x = "IF(id % 10 = 7, DOUBLE('NaN'), id % 100)"
    table.sql(f"INSERT INTO $t SELECT id, {x}, {x}, struct({x}, struct({x})) FROM range({first}, {first + 20})")


def finds_nan(table: Table, ids: list[int], after: str, source: str = "$t") -> None:
    """Each filter is a query of its own, so that Spark hands it to Parquet."""
    conditions = [f"{name} > 100" for name in FLOAT_FIELDS] + ["d = DOUBLE('NaN')", "f >= FLOAT('NaN')"]
    parts = [f"SELECT {at}, id FROM {source} WHERE {condition}" for at, condition in enumerate(conditions)]
    found = sorted((conditions[at], id) for at, id in table.sql(" UNION ALL ".join(parts)))
    same(found, sorted((condition, id) for condition in conditions for id in ids), f"the NaN rows after {after}")


def nan_after_each_write(table: Table) -> None:
    create(table, FLOATS, "enableChangeDataFeed=true", *TYPED_STATISTICS)
    insert_floats(table, 0)
    insert_floats(table, 20)
    ids = [7, 17, 27, 37]
    table.run("optimize", "--yes")
    finds_nan(table, ids, "optimize")
    optimized = table.version()
    table.run("optimize", "--zorder", "id,f", "--target-size", "1000", "--yes")
    assert len(last_adds(table)) > 1, "the Z-order made one file"
    finds_nan(table, ids, "a Z-order")

    table.sql("UPDATE $t SET d = 0, f = 0, nest = NULL WHERE id IN (6, 7, 8, 27)")
    table.run("revert", str(table.version()), "--key", "id", "--where", "id < 20", "--yes")
    finds_nan(table, [7, 17, 37], "a revert")
    changes = table.spark.read.format("delta").option("readChangeFeed", "true")
    changes.option("startingVersion", table.version()).load(str(table.root)).createOrReplaceTempView("changes")
    finds_nan(table, [7], "a revert, in its change data", "changes")

    table.run("restore", "--to", str(optimized), "--yes")
    finds_nan(table, ids, "a restore")
    finds_nan(from_new_checkpoint(table), ids, "a checkpoint")


def nan_after_clustering(table: Table) -> None:
    create(table, FLOATS, clause="CLUSTER BY (id, nest.d)")
    insert_floats(table, 0)
    insert_floats(table, 20)
    table.run("optimize", "--target-size", "1500", "--yes")
    finds_nan(table, [7, 17, 27, 37], "clustering")


def chosen_statistics(table: Table) -> None:
    """Our files have statistics of the columns that Spark's have."""

    def shape(section: Any) -> Any:
        return {name: shape(inner) for name, inner in section.items()} if isinstance(section, dict) else None

    def logged() -> list[Any]:
        statistics = json.loads(last_adds(table)[0]["stats"])
        return [shape(statistics.get(name) or {}) for name in ("minValues", "maxValues", "nullCount")]

    columns = "p INT, id BIGINT, tags ARRAY<INT>, Home STRUCT<city: STRING, `a,b`: INT>, ssn STRING"
    create(table, columns, "columnMapping.mode=name", clause="PARTITIONED BY (p)")
    row = "1, 2, array(3), struct('Oslo', 4), 'secret'"
    table.sql(f"INSERT INTO $t SELECT {row}")
    for key, value in (("NumIndexedCols", "3"), ("StatsColumns", "ID, Home.`a,b`")):
        table.sql(f"ALTER TABLE $t SET TBLPROPERTIES ('delta.dataSkipping{key}' = '{value}')")
        table.sql(f"INSERT INTO $t SELECT {row}")
        by_spark = logged()
        table.run("optimize", "--yes")
        same(logged(), by_spark, f"the columns with statistics under {key}")


def manifest(table: Table) -> None:
    """After each of our writes, Hadoop can read the manifest, and Spark would generate the same."""
    folder = table.root / "_symlink_format_manifest"

    def lists() -> dict[Path, list[str]]:
        return {path: sorted(path.read_text().splitlines()) for path in folder.rglob("manifest")}

    def check(*command: str) -> None:
        table.run(*command, "--yes")
        ours = lists()
        read = table.spark.read.option("recursiveFileLookup", "true").text(str(folder)).count()
        same(read, sum(map(len, ours.values())), f"the lines that Hadoop reads after {command}")
        table.sql("GENERATE symlink_format_manifest FOR TABLE $t")
        same(ours, lists(), f"the manifest after {command}")

    kept_up = "compatibility.symlinkFormatManifest.enabled=true"
    create(table, "id BIGINT, city STRING, day DATE", kept_up, clause="PARTITIONED BY (city, day)")
    city = "elt(CAST(id % 3 AS INT) + 1, 'München', 'a b%/:', NULL)"
    for first in (0, 3):
        table.sql(f"INSERT INTO $t SELECT id, {city}, DATE'2024-02-29' FROM range({first}, {first + 3})")
    check("optimize")
    table.sql("DELETE FROM $t WHERE city IS NULL")
    deleted = table.version()
    check("revert", str(deleted), "--key", "id")
    check("restore", "--to", str(deleted))


def older_spellings(table: Table) -> None:
    """The first commit is edited, since no Spark of today writes most of these."""
    create(table, "id BIGINT, city STRING, at TIMESTAMP, price DECIMAL(10,0)", "enableChangeDataFeed=true")
    for id, city in enumerate(["Oslo", "OSLO"]):
        table.sql(f"INSERT INTO $t VALUES ({id}, '{city}', TIMESTAMP'2024-06-01 12:00:00Z', 7)")
    log = table.root / "_delta_log"
    first = log / f"{0:020}.json"
    text = first.read_text().replace("enableChangeDataFeed", "enableChangeDataCapture")
    older = {"string": "string collate UTF8_BINARY", "timestamp": "timestamp_ltz", "decimal(10,0)": "decimal"}
    for current, name in older.items():
        text = text.replace(f'\\"{current}\\"', f'\\"{name}\\"')
    first.write_text(text)
    for checksum in (*log.glob("*.crc"), *log.glob(".*.crc")):
        checksum.unlink(missing_ok=True)
    copy = from_new_checkpoint(table)
    copy.run("optimize", "--yes")
    copy.sql("UPDATE $t SET price = price + 1")
    copy.run("revert", str(copy.version()), "--key", "id", "--where", "city = 'Oslo'", "--yes")
    question = "SELECT id, city, CAST(price AS INT), unix_seconds(at) FROM {} ORDER BY id"
    same(copy.query(question.format("t")), copy.sql(question.format("$t")), "the rows")
    changes = copy.spark.read.format("delta").option("readChangeFeed", "true").option("startingVersion", copy.version())
    kinds = sorted(row._change_type for row in changes.load(str(copy.root)).collect())
    same(kinds, ["update_postimage", "update_preimage"], "the change data of the revert")


CASES: dict[str, Case] = {
    f"formats_{case.__name__}": case
    for case in (nan_after_each_write, nan_after_clustering, chosen_statistics, manifest, older_spellings)
}
