"""Spark writes a table with a writer feature, deltaglass maintains it, and Spark reads it and writes again."""

import itertools
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlparse

from local_spark import Case, Table, same

# Each type has three awkward values, and a row takes the one at `id % 3`.
TYPES = {
    "tiny TINYINT": ["-128", "127", "NULL"],
    "big BIGINT": ["-9223372036854775808", "9223372036854775807", "0"],
    "single FLOAT": ["FLOAT(8.2)", "FLOAT('NaN')", "FLOAT('-Infinity')"],
    "wide DOUBLE": ["8.2D", "-1e300", "4.9e-324"],
    "price DECIMAL(38,18)": ["0", "-99999999999999999999.999999999999999999", "0.000000000000000001"],
    "text STRING": ["''", "repeat('💥', 40)", "'a\"b\\\\c'"],
    "bytes BINARY": ["X'00FF'", "X''", "NULL"],
    "flag BOOLEAN": ["true", "false", "NULL"],
    "day DATE": ["DATE'0001-01-01'", "DATE'9999-12-31'", "DATE'1582-10-10'"],
    "at TIMESTAMP": [
        "TIMESTAMP'0001-01-01 00:00:00Z'",
        "TIMESTAMP'9999-12-31 23:59:59.999999Z'",
        "TIMESTAMP'2024-06-01 12:00:00Z'",
    ],
    "clock TIMESTAMP_NTZ": ["TIMESTAMP_NTZ'1000-03-01 01:02:03'", "TIMESTAMP_NTZ'2024-06-01 12:00:00.000001'", "NULL"],
    "nest STRUCT<n: INT, l: ARRAY<STRING>, m: MAP<STRING, DOUBLE>>": [
        "struct(1, array('a', NULL), map('k', 1.5D))",
        "struct(NULL, array(), map())",
        "NULL",
    ],
}
DELETE = "DELETE FROM $t WHERE id = 1"
UPDATE = "UPDATE $t SET name = 'changed' WHERE id = 4"


@dataclass(frozen=True)
class Feature:
    # The table's properties, as `key=value` without the prefix `delta.`.
    properties: tuple[str, ...] = ()
    # Further columns, each with the expression of `id` that fills it, or None to leave that to Spark.
    columns: tuple[tuple[str, str | None], ...] = ()
    clause: str = ""
    # The statements that Spark runs after the version that is restored.
    changes: tuple[str, ...] = (DELETE, UPDATE)
    optimize: tuple[str, ...] = ()
    # The operations that must be refused, and a word of their message.
    refused: tuple[str, ...] = ()
    cause: str = ""
    # The columns that Spark must read back, and those of them that deltaglass exports in the same types.
    shown: str = "*"
    exported: str = "*"


def by_id(values: list[str]) -> str:
    return f"CASE id % 3 WHEN 0 THEN {values[0]} WHEN 1 THEN {values[1]} ELSE {values[2]} END"


def drop(feature: str) -> str:
    return f"ALTER TABLE $t DROP FEATURE {feature}"


EVERY_TYPE = tuple((column, by_id(values)) for column, values in TYPES.items())
VECTORS = "enableDeletionVectors=true"
TRACKED = "*, _metadata.row_id, _metadata.row_commit_version"
TYPED_STATISTICS = ("checkpoint.writeStatsAsJson=false", "checkpoint.writeStatsAsStruct=true")
FEATURES = {
    "every_type": Feature(columns=EVERY_TYPE),
    "partitions": Feature(
        columns=tuple(column for column in EVERY_TYPE if column[0].split()[0] in ("price", "day", "at", "wide")),
        clause="PARTITIONED BY (price, day, at, wide)",
    ),
    "appendOnly": Feature(("appendOnly=true",), changes=(), refused=("restore",), cause="appendOnly"),
    "constraints_generated_defaults": Feature(
        ("feature.allowColumnDefaults=supported",),
        (("sure INT NOT NULL", "id"), ("twice BIGINT GENERATED ALWAYS AS (id * 2)", None), ("d INT DEFAULT 7", None)),
        changes=("ALTER TABLE $t ADD CONSTRAINT known CHECK (id >= 0)", UPDATE),
    ),
    "identityColumns": Feature(columns=(("serial BIGINT GENERATED ALWAYS AS IDENTITY", None),)),
    "changeDataFeed": Feature(("enableChangeDataFeed=true", VECTORS)),
    "columnMapping_name": Feature(
        ("columnMapping.mode=name",),
        (("nest STRUCT<rank: BIGINT, `a b`: STRING>", "struct(id, 'x')"), ("spare INT", None)),
        changes=(UPDATE, "ALTER TABLE $t RENAME COLUMN spare TO other", "ALTER TABLE $t ADD COLUMN late INT"),
        optimize=("--zorder", "nest.rank", "--target-size", "2000"),
    ),
    "columnMapping_id": Feature(
        ("columnMapping.mode=id",),
        (("nest ARRAY<STRUCT<n: BIGINT>>", "array(struct(id))"), ("spare INT", None)),
        changes=(DELETE, "ALTER TABLE $t DROP COLUMN spare"),
    ),
    "deletionVectors_v2Checkpoint_inCommitTimestamp": Feature(
        (VECTORS, "checkpointPolicy=v2", "enableInCommitTimestamps=true", "feature.vacuumProtocolCheck=supported")
    ),
    "typeWidening": Feature(
        ("enableTypeWidening=true",),
        (("n INT", "id"), ("x FLOAT", "8.2")),
        changes=("ALTER TABLE $t ALTER COLUMN n TYPE BIGINT", "ALTER TABLE $t ALTER COLUMN x TYPE DOUBLE"),
    ),
    "rowTracking": Feature(("enableRowTracking=true",), shown=TRACKED),
    "rowTracking_vectors_mapping_zorder": Feature(
        ("enableRowTracking=true", VECTORS, "columnMapping.mode=id"),
        optimize=("--zorder", "name", "--target-size", "2000"),
        shown=TRACKED,
    ),
    "rowTracking_dropped": Feature(("enableRowTracking=true",), changes=(UPDATE, drop("rowTracking"))),
    "checkpointProtection": Feature((VECTORS,), changes=(DELETE, drop("deletionVectors"))),
    "clustering": Feature(
        clause="CLUSTER BY (id)",
        changes=(DELETE, "ALTER TABLE $t CLUSTER BY (name)"),
    ),
    "variantType": Feature(
        columns=(("v VARIANT", "parse_json(concat('{\"a\":', id, '}'))"),),
        exported="id, name, CAST(v AS STRING)",
    ),
    "materializePartitionColumns": Feature(
        ("feature.materializePartitionColumns=supported",),
        (("p INT", "id % 2"),),
        clause="PARTITIONED BY (p)",
    ),
    "icebergCompatV2": Feature(
        ("columnMapping.mode=name", "enableIcebergCompatV2=true"),
        (("p INT", "id % 2"), ("nest MAP<STRING, ARRAY<INT>>", "map('k', array(1))")),
        clause="PARTITIONED BY (p)",
        refused=("restore",),
        cause="iceberg",
    ),
}


def create(table: Table, feature: Feature) -> None:
    columns = ", ".join(["id BIGINT", "name STRING", *(column for column, _ in feature.columns)])
    # Spark then also writes checkpoints that hold our actions.
    settings = [text.split("=") for text in ("checkpointInterval=4", *feature.properties)]
    properties = ", ".join(f"'delta.{key}' = '{value}'" for key, value in settings)
    table.sql(f"CREATE TABLE $t ({columns}) USING delta {feature.clause} TBLPROPERTIES ({properties})")


def insert(table: Table, feature: Feature, first: int) -> None:
    filled = {column.split()[0]: value for column, value in feature.columns if value}
    filled = {"id": "id", "name": "concat('row ', id)"} | filled
    names = ", ".join(filled)
    table.sql(f"INSERT INTO $t ({names}) SELECT {', '.join(filled.values())} FROM range({first}, {first + 3})")


def check_export(table: Table, feature: Feature) -> None:
    export = table.root.with_name(f"{table.root.name}-{table.version()}.parquet")
    table.run("rows", "--output", str(export))
    modes = {"spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED"}
    with table.settings(modes):
        ours = table.rows(f"parquet.`{export}`", feature.exported)
    same(ours, table.rows(columns=feature.exported), "the rows that deltaglass reads")


def applies(table: Table, feature: Feature, command: str, *arguments: str) -> bool:
    before = table.version()
    done = table.attempt(command, *arguments, "--yes")
    if command in feature.refused:
        assert done.returncode == 1 and feature.cause in done.stderr, f"{command} was not refused: {done.stderr}"
        same(table.version(), before, f"the version after a refused {command}")
        return False
    assert done.returncode == 0 and table.version() > before, f"{command} did nothing: {done.stdout}{done.stderr}"
    return True


def vacuum(table: Table, feature: Feature) -> None:
    flags = ("--retain-hours", "0", "--force")
    planned = {table.root / line["path"] for line in table.lines("vacuum", *flags, "--json")}
    if not planned:
        return
    *settings, statement, _ = table.run("vacuum", *flags).split("In Spark SQL: ")[1].split(";")
    for setting in settings:
        table.sql(setting)
    listed = table.sql(statement.removesuffix(" DRY RUN") + " DRY RUN")
    table.sql("RESET spark.databricks.delta.retentionDurationCheck.enabled")
    theirs = {Path(unquote(urlparse(path).path)) for (path,) in listed}
    same({path for path in theirs - planned if path.is_file()}, set(), "what the copied VACUUM deletes beyond the plan")
    applies(table, feature, "vacuum", *flags)


def from_new_checkpoint(table: Table) -> Table:
    """Has deltaglass write a checkpoint, and returns a copy of the table whose log holds nothing older."""
    version = table.version()
    log = table.root / "_delta_log"
    for by_spark in (*log.glob(f"{version:020}.checkpoint.*"), *log.glob(f".{version:020}.checkpoint.*")):
        by_spark.unlink()
    table.run("checkpoint", "--yes")
    copy = replace(table, root=table.root.with_name(f"{table.root.name}-at-{version}"))
    shutil.copytree(table.root, copy.root)
    for path in (copy.root / "_delta_log").glob("0*"):
        if int(path.name[:20]) < version or path.suffix == ".crc":
            path.unlink()
    return copy


def maintain(feature: Feature, table: Table) -> None:
    create(table, feature)
    insert(table, feature, 0)
    insert(table, feature, 3)
    restored = table.version()
    old_rows = table.rows(columns=feature.shown)
    for statement in feature.changes:
        table.sql(statement)
    insert(table, feature, 6)
    insert(table, feature, 9)
    check_export(table, feature)

    rows = table.rows(columns=feature.shown)
    if applies(table, feature, "optimize", *feature.optimize):
        same(table.rows(columns=feature.shown), rows, "the rows after optimize")
    same(from_new_checkpoint(table).rows(columns=feature.shown), rows, "the rows from our checkpoint")
    if applies(table, feature, "restore", "--to", str(restored)):
        rows = old_rows
    applies(table, feature, "retention", "--log", "40 days", "--files", "10 days")
    properties = dict(table.sql("SHOW TBLPROPERTIES $t"))
    same(properties["delta.deletedFileRetentionDuration"], "interval 10 days", "the retention")
    vacuum(table, feature)
    same(table.rows(columns=feature.shown), rows, "the rows after restore and vacuum")

    insert(table, feature, 12)
    same(len(table.rows()), len(rows) + 3, "the number of rows after Spark wrote again")
    check_export(table, feature)
    for column in ("serial", "_metadata.row_id"):
        if column in str(feature):
            same(table.sql(f"SELECT count(DISTINCT {column}) FROM $t"), [(len(rows) + 3,)], f"distinct {column}")
    same([line for line in table.lines("doctor", "--deep", "--json") if line["severity"] == "error"], [], "errors")


def statistics(table: Table) -> None:
    """Spark skips files by the bounds that optimize writes and a checkpoint types, also from a zone other than UTC."""
    # A filter on 1582-10-10, which the old calendar lacks, misses a file of only that day even if Spark wrote it.
    types = TYPES | {"day DATE": ["DATE'0001-01-01'", "DATE'9999-12-31'", "DATE'1582-10-04'"]}
    columns = tuple((column, by_id(values)) for column, values in types.items())
    feature = Feature(TYPED_STATISTICS, columns)
    create(table, feature)
    insert(table, feature, 0)
    insert(table, feature, 3)
    # Each value gets a file of its own, so that each is a bound.
    applies(table, feature, "optimize", "--zorder", "big", "--target-size", "1")
    plain = [(column.split()[0], values) for column, values in types.items() if not column.startswith("nest")]
    with table.settings({"spark.sql.session.timeZone": "America/Los_Angeles"}):
        for source, at in itertools.product((table, from_new_checkpoint(table)), range(3)):
            condition = " AND ".join(f"{name} <=> {values[at]}" for name, values in plain)
            same(sorted(source.sql(f"SELECT id FROM $t WHERE {condition}")), [(at,), (at + 3,)], condition)


def codecs(table: Table) -> None:
    feature = Feature()
    create(table, feature)
    insert(table, feature, 0)
    # The protocol has this property, and this Spark does not know it yet.
    with table.settings({"spark.databricks.delta.allowArbitraryProperties.enabled": "true"}):
        for number, codec in enumerate(["none", "gzip", "lz4", "lz4_raw", "zstd"], 1):
            table.sql(f"ALTER TABLE $t SET TBLPROPERTIES ('delta.parquet.compression.codec' = '{codec}')")
            insert(table, feature, 3 * number)
            applies(table, feature, "optimize")
            same(sorted(table.sql("SELECT id FROM $t")), [(id,) for id in range(3 * number + 3)], codec)


def void_fields(table: Table) -> None:
    for first in (0, 2):
        rows = table.spark.range(first, first + 2).selectExpr("id", "NULL AS v", "struct(id AS n, NULL AS v) AS nest")
        rows.write.format("delta").mode("append").save(str(table.root))
    before = table.rows()
    applies(table, Feature(), "optimize")
    same(table.rows(), before, "the rows after optimize")


CASES: dict[str, Case] = {f"feature_{name}": partial(maintain, feature) for name, feature in FEATURES.items()}
CASES |= {"write_statistics": statistics, "write_codecs": codecs, "write_void_fields": void_fields}
