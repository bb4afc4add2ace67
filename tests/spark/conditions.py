"""A condition that is copied as code must pass the same rows in Spark as it does in deltaglass."""

from typing import Any

from local_spark import Case, Table, same

COLUMNS = (
    "id BIGINT, n INT, d DECIMAL(10, 2), x DOUBLE, f FLOAT, name STRING, `order` STRING, `a b` INT, day DATE, "
    "ts TIMESTAMP, ntz TIMESTAMP_NTZ, paid BOOLEAN, s STRUCT<k: INT>, tags ARRAY<STRING>"
)
ROWS = [
    r"1, 7, 8.20, 8.2, 8.2, 'a\\b', 'x', 1, DATE'2026-03-01', TIMESTAMP'2026-03-01 02:00:00', "
    "TIMESTAMP_NTZ'2026-03-01 02:00:00', true, struct(1), array('p', 'q')",
    r"2, -7, 0.10, double('NaN'), 0.1, 'it\'s', 'name', 2, DATE'2026-03-02', TIMESTAMP'2026-03-01 23:00:00', "
    "TIMESTAMP_NTZ'2026-03-01 23:00:00', false, struct(2), array('q', 'p')",
    r"3, 2000000000, 7.00, 0.0, 7, 'name', 'name', 3, DATE'2026-02-28', TIMESTAMP'2026-02-28 20:00:00', "
    "TIMESTAMP_NTZ'2026-02-28 20:00:00', NULL, NULL, array()",
    r"4, 6, NULL, -1.5, NULL, '$\{x}É\tb', NULL, NULL, NULL, NULL, NULL, true, struct(NULL), NULL",
    "5, NULL, -1.25, NULL, 16777216, NULL, '', 0, NULL, NULL, NULL, false, struct(5), array('r')",
]
CONDITIONS = [
    "WHERE ID NOT IN (1, 2) -- a remark",
    r"name LIKE '$\{x}%'",
    "d / 3 > 2.733333",
    "f = 8.2",
    "tags IS NULL",
    "day = '2026-03-01'",
    "day < ts",
    "ts >= '2026-03-01'",
    "ts < DATE '2026-03-01'",
    "ts = '2026-03-01T03:00:00+01:00'",
    "CAST(ts AS DATE) = '2026-03-01'",
    "day = to_date(timestamp_seconds(1772330400))",
    "ntz BETWEEN '2026-03-01' AND '2026-03-01 12:00:00'",
    'name = "it\'s"',
    r"name = 'a\\b'",
    r"name = 'it\'s' /* a remark */ OR `a b` = 3 -- another",
    "n / 2 = 3.5",
    "where x = 8.2D",
]


def fill(table: Table) -> None:
    table.sql(f"CREATE TABLE $t ({COLUMNS}) USING delta TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    table.sql("INSERT INTO $t " + " UNION ALL ".join(f"SELECT {row}" for row in ROWS))


def check(table: Table, condition: str) -> None:
    ours = sorted(row["id"] for row in table.lines("rows", "--where", condition, "--format", "jsonl"))
    # deltaglass reads a time in UTC, so the code must not depend on the zone that the session had.
    elsewhere = {"spark.sql.session.timeZone": "America/Los_Angeles"}
    script = table.run("code", "--as", "spark-sql", "--where", condition)
    *settings, query = script.removesuffix(";\n").split(";\n")
    with table.settings(elsewhere):
        for setting in settings:
            table.spark.sql(setting)
        same(sorted(row.id for row in table.spark.sql(query).select("id").collect()), ours, script)
    # PySpark gets the same condition, so only its setting and Python's own quoting are left to judge.
    if not settings and "\\" not in query and '"' not in query:
        return
    program = table.run("code", "--as", "pyspark", "--where", condition)
    scope: dict[str, Any] = {"spark": table.spark}
    with table.settings(elsewhere):
        exec(program, scope)  # noqa: S102
        same(sorted(row.id for row in scope["df"].select("id").collect()), ours, program)


def copied(table: Table) -> None:
    fill(table)
    for condition in CONDITIONS:
        check(table, condition)


CASES: dict[str, Case] = {"conditions_copied": copied}
