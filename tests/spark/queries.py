"""Queries on awkward values must give Spark's answer."""

import math
import struct
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
from local_spark import Case, Table
from deltalake import write_deltalake
from pyspark.errors import ArithmeticException

SIGNED_NAN = struct.unpack("<d", bytes.fromhex("000000000000f8ff"))[0]
LARGEST = 2**63 - 1
ROWS = {
    "id": pa.array(range(10)),
    "g": pa.array([0, 1] * 5),
    "x": pa.array([8.2, SIGNED_NAN, math.nan, -0.0, 0.0, None, math.inf, -math.inf, 1e20, 8.2]),
    "f": pa.array([8.2, 1.5, math.nan, -0.0, 0.0, None, 2e7, SIGNED_NAN, 16777216.0, 0.1], pa.float32()),
    "n": pa.array([LARGEST, LARGEST, -LARGEST, -LARGEST, 3, None, 2**40, 3, 3, 0]),
    "d": pa.array(
        [Decimal(text) if text else None for text in ["8.2", "0.1", "-0", "1e19", "1e-18", "", "8.2", "3", "-1", "0"]],
        pa.decimal128(38, 18),
    ),
    "ts": pa.array([datetime(year, 12, 31, 6, tzinfo=UTC) for year in (9999, 1, 1600, 2024, 2300) * 2]),
}
QUERIES = [
    *(
        f"SELECT id FROM t WHERE {condition}"
        for condition in [
            "x = 8.2",
            "x >= 8.2",
            "x < 0",
            "x = 0",
            "x IN (0, 8.2, 5, 6, 7)",
            "x NOT IN (0, 8.2, NULL)",
            "x BETWEEN -0.0 AND 8.2",
            "x = CAST('NaN' AS DOUBLE)",
            "x = d",
            "x = f",
            "f = 8.2",
            "f > 16777216.5",
            "f = 16777217",
            "d = 8.2",
            "d < 100000000000000000000000.5",
            "d = n",
            "x = 1e20",
            "-x > 1",
            "x * 1.5 > 12.2",
            "CASE x WHEN 8.2 THEN true WHEN 0 THEN true ELSE false END",
            "coalesce(x, 8.2) = 8.2",
            "nullif(x, 8.2) IS NULL",
            "greatest(x, 1.5) = 1.5",
            "least(x, 1.5) = 1.5",
            "TRY_CAST(n AS INT) > 2",
            "TRY_CAST(n AS INT) IS NULL",
            "NOT (n IN (3, 0) AND n IN (1, 2))",
            "n NOT IN (3, 4) OR n NOT IN (0, 1)",
            "n IN (3, 0) AND n NOT IN (0, NULL)",
            "ts = '9999-12-31 06:00:00'",
            "ts > DATE '9999-12-31'",
            "ts < TIMESTAMP '0002-01-01 00:00:00'",
            "ts > now()",
            "ts - INTERVAL '1' DAY = '9999-12-30 06:00:00'",
            "CAST(ts AS DATE) = '9999-12-31'",
            "date_trunc('month', ts) = '9999-12-01'",
            "date_trunc('day', ts) = '0001-12-31'",
            "date_trunc('year', ts) = '1600-01-01'",
            "extract(year FROM ts) = 9999",
            "ts = to_timestamp('2300-12-31 06:00:00')",
            "x IN (SELECT d FROM t)",
            "x IN (SELECT x FROM t WHERE id = 2)",
            "n NOT IN (SELECT n FROM t WHERE id IN (4, 5))",
            "n NOT IN (SELECT n FROM t WHERE id = 4)",
            "n NOT IN (SELECT n FROM t WHERE id = 4) OR id = 4",
            "NOT (n IN (SELECT n FROM t WHERE id IN (4, 5)) AND g = 0)",
            "n NOT IN (SELECT n FROM t u WHERE u.g = t.g AND u.id > 3)",
            "n NOT IN (SELECT n FROM t WHERE id < 0) OR id = 4",
            "date_trunc('week', ts) = '9999-12-27'",
            "date_trunc('quarter', ts) = '0001-10-01'",
            "EXISTS (SELECT 1 FROM t u WHERE u.x = t.x AND u.id <> t.id)",
            "x = (SELECT max(x) FROM t u WHERE u.g = t.g)",
        ]
    ),
    "SELECT min(x), max(x), min(f), max(f), count(DISTINCT x), count(DISTINCT f) FROM t",
    "SELECT g, min(x), max(x) FROM t GROUP BY g",
    "SELECT g, max(x) FROM t WHERE id IN (6, 7) GROUP BY g",
    "SELECT x, count(*) FROM t GROUP BY x",
    "SELECT x, g, count(*) FROM t GROUP BY ROLLUP (x, g)",
    "SELECT DISTINCT x FROM t",
    "SELECT x FROM t UNION SELECT 8.2",
    "SELECT id FROM (SELECT id FROM t ORDER BY x, id LIMIT 3) q",
    "SELECT id FROM (SELECT id FROM t ORDER BY x DESC, id LIMIT 1) q",
    "SELECT id, rank() OVER (ORDER BY x) FROM t",
    "SELECT id, count(*) OVER (PARTITION BY x) FROM t",
    "SELECT id, max(x) OVER (ORDER BY id ROWS 1 PRECEDING), min(x) OVER (PARTITION BY g) FROM t",
    "SELECT a.id AS a, b.id AS b FROM t a JOIN t b ON a.x = b.x",
    "SELECT a.id AS a, b.id AS b FROM t a JOIN t b USING (x)",
    "SELECT a.id AS a, b.id AS b FROM t a JOIN t b ON a.x = b.d",
    "SELECT id FROM t JOIN (VALUES (8.2), (CAST(1e20 AS DOUBLE))) v(y) ON x = y",
    "SELECT id FROM t JOIN (VALUES (TIMESTAMP '9999-12-31 06:00:00')) v(y) ON ts = y",
    "SELECT x FROM t EXCEPT ALL SELECT x FROM t WHERE id IN (0, 1, 3, 5)",
    "SELECT x FROM t INTERSECT ALL SELECT x FROM t WHERE id IN (0, 1, 2, 3, 5)",
    "SELECT g, n FROM t EXCEPT ALL SELECT 0, 3",
    "SELECT x FROM t EXCEPT SELECT 8.2",
    "SELECT sum(n) FROM t WHERE id >= 4",
    "SELECT g, sum(n) FROM t WHERE id >= 2 GROUP BY g HAVING sum(n) < 0",
]
OVERFLOWS = [
    "SELECT n + 1 FROM t",
    "SELECT n * 2 FROM t",
    "SELECT -(-n - 1) FROM t",
    "SELECT sum(n) FROM t WHERE id < 2",
    "SELECT sum(n) OVER (ORDER BY id) FROM t",
    "SELECT CAST(n AS INT) FROM t",
    "SELECT 9223372036854775807 + 1",
]


def comparable(rows: list[tuple[object, ...]]) -> list[str]:
    """JSON has words for NaN and the infinities. The sign of a zero that stands for a group is free."""

    def plain(value: object) -> object:
        if isinstance(value, float | str):
            return f"{float(value) + 0.0:.7g}"
        return value

    return sorted(repr([plain(value) for value in row]) for row in rows)


def awkward_values(table: Table) -> None:
    rows = pa.table(ROWS)
    for first in range(0, len(rows), 2):
        write_deltalake(table.root, rows.slice(first, 2), mode="append")
    # Spark judges the values. From files, it would skip by statistics that leave NaN out.
    table.spark.read.parquet(str(table.root)).localCheckpoint().createOrReplaceTempView("t")
    wrong = []
    for query in QUERIES:
        wanted = comparable(table.sql(query))
        try:
            found: object = comparable(table.query(query))
        except AssertionError as refusal:
            found = str(refusal)
        if found != wanted:
            wrong.append(f"{query} gave {found}, wanted {wanted}")
    for query in OVERFLOWS:
        try:
            wrong.append(f"{query} gave {table.sql(query)} in Spark")
        except ArithmeticException:
            done = table.attempt("sql", query)
            if "overflow" not in done.stderr:
                wrong.append(f"{query} gave {done.stdout}{done.stderr}")
    assert not wrong, "\n".join(wrong)


CASES: dict[str, Case] = {"query_awkward_values": awkward_values}
