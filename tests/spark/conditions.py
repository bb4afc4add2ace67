"""A condition that is copied as code must pass the same rows in Spark as it does in deltaglass."""

from typing import Any

from court import Case, Table, same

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
TRANSLATED = [
    '"name" = "order"',
    r"name = 'a\b'",
    "name = 'it''s'",
    "name LIKE '${x}%'",
    "name NOT LIKE '_t%'",
    "n / 2 = 3",
    "n / 2 * 2 = -6",
    "n % 2 = -1",
    "n * 2 > 100",
    "id + 1e1 = 12",
    '"a b" BETWEEN 2 AND 3',
    "WHERE ID NOT IN (1, 2) -- a remark",
    "d * 2 + 0.5 > 14.5",
    "d = n",
    "f = 8.2",
    "f > 16777215.5",
    "f = n",
    "x = 8.2",
    "x > 1000",
    "x / 2 < 0",
    "day = '2026-03-01'",
    "day IN (DATE '2026-03-02', '2026-02-28')",
    "ts >= '2026-03-01'",
    "ts < DATE '2026-03-01'",
    "ts > TIMESTAMP '2026-03-01 01:00:00'",
    "ts = '2026-03-01T03:00:00+01:00'",
    "ntz BETWEEN '2026-03-01' AND '2026-03-01 12:00:00'",
    "NOT paid OR id = 3 AND paid IS NULL",
    "(id > 2) = paid",
    "paid IS NOT TRUE",
    "n IS DISTINCT FROM 7",
    "s.k > 1",
    "tags IS NULL",
    "length(name) = 7 AND starts_with(upper(name), '$')",
    "contains(lower(name), 'é')",
]
REFUSED = [
    "tags[1] = 'p'",
    "concat(name, \"order\") = ''",
    "CAST(d AS INT) = 8",
    r"name LIKE 'a\\b'",
    "d / 3 > 2.733333",
    "1 / x > 0",
    "name ~ '^a'",
    "day < ts",
]
AS_TYPED = [
    'name = "name"',
    r"name = 'a\\b'",
    r"name = 'it\'s' /* a remark */ OR `a b` = 3 -- another",
    "n / 2 = 3.5",
    "where x = 8.2D",
]


def fill(table: Table) -> None:
    table.sql(f"CREATE TABLE $t ({COLUMNS}) USING delta TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    table.sql("INSERT INTO $t " + " UNION ALL ".join(f"SELECT {row}" for row in ROWS))


def check(table: Table, condition: str, dialect: str) -> None:
    flags = ("--where", condition, "--dialect", dialect)
    ours = sorted(row["id"] for row in table.lines("rows", *flags, "--format", "jsonl"))
    query = table.run("code", "--as", "spark-sql", *flags)
    same(sorted(row.id for row in table.spark.sql(query).select("id").collect()), ours, query)
    # PySpark gets the same condition, so only Python's own quoting is left to judge.
    if "\\" not in query and '"' not in query:
        return
    program = table.run("code", "--as", "pyspark", *flags)
    scope: dict[str, Any] = {"spark": table.spark}
    exec(program, scope)  # noqa: S102
    same(sorted(row.id for row in scope["df"].select("id").collect()), ours, program)


def translated(table: Table) -> None:
    fill(table)
    # deltaglass reads a time in UTC, so the code must not depend on the session's zone.
    with table.settings({"spark.sql.session.timeZone": "America/Los_Angeles"}):
        for condition in TRANSLATED:
            check(table, condition, "datafusion")
    for condition in REFUSED:
        refusal = table.attempt("code", "--as", "pyspark", "--where", condition).stderr
        assert "Spark may read" in refusal, f"{condition}: {refusal}"


def as_typed(table: Table) -> None:
    fill(table)
    for condition in AS_TYPED:
        check(table, condition, "spark")


CASES: dict[str, Case] = {"conditions_translated": translated, "conditions_as_typed": as_typed}
