"""The Spark dialect must give Spark's values and types, or refuse."""

import math
import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pyarrow as pa
from local_spark import Case, Table
from deltalake import write_deltalake
from pyspark.sql import functions

NO_FIXED_VALUE = re.compile(
    r"\b(rand|random|randn)\(\)|\b(uuid|now|curdate|current_date|current_timestamp|localtimestamp|\w*user)\(\)"
    r"|\b(current_date|current_timestamp)\b|\b(uniform|randstr)\("
    r"|unix_timestamp\(\)|mode\(\w+, false\)"
)
IS_ORDERED = re.compile(r"ORDER BY [^()]*$")
ZONED = [
    "TIMESTAMP '2024-03-31 02:30', TIMESTAMP '2024-10-27 02:30', TIMESTAMP '2024-03-10 02:30', current_timezone()",
    "CAST(ts AS STRING), CAST(ts AS DATE), CAST(ts AS TIMESTAMP_NTZ), CAST(day AS TIMESTAMP), CAST(ts AS BIGINT)",
    "CAST(CAST(ts AS STRING) AS TIMESTAMP), CAST(CAST(ts AS TIMESTAMP_NTZ) AS TIMESTAMP), CAST(array(ts) AS STRING)",
    "ts > '2024-10-27 02:45:00', ts >= day, ts IN ('2021-01-03 01:00:00'), coalesce(ts, day), greatest(ts, day)",
    "year(ts), day(ts), hour(ts), minute(ts), dayofweek(ts), extract(HOUR FROM ts), hour('2024-01-01 10:00:00Z')",
    "date_trunc('day', ts), date_trunc('hour', ts), date_trunc('month', ts), date_trunc('week', day), trunc(ts, 'MM')",
    "date_format(ts, 'yyyy-MM-dd HH:mm XXX'), from_unixtime(1729996200 + id * 900), unix_timestamp(ts), to_date(ts)",
    "to_timestamp('2024-03-31 02:30', 'yyyy-MM-dd HH:mm'), unix_timestamp(day), to_unix_timestamp(ts)",
    "ts + INTERVAL 1 DAY, ts - INTERVAL 25 HOURS, ts + INTERVAL 1 MONTH, day + INTERVAL 3 HOURS",
    "ts + make_interval(0, 0, 0, 1, 1), transform(array(ts), x -> hour(x))",
    "ts - TIMESTAMP '2024-03-01', datediff(ts, '2024-03-01'), months_between(ts, '2024-01-31 23:30:00'), last_day(ts)",
    "timestampadd(DAY, 1, ts), timestampadd(HOUR, 24, ts), timestampdiff(HOUR, TIMESTAMP '2024-03-01', ts)",
    "make_timestamp(2024, 10, 27, 2, 30, 0), from_utc_timestamp(ts, 'Asia/Tokyo'), convert_timezone('UTC', ts)",
    "to_json(named_struct('t', ts)), from_json('{\"t\": \"2024-01-01 10:00:00\"}', 't timestamp'), concat(ts, '')",
    "sequence(TIMESTAMP '2024-03-30 02:30', TIMESTAMP '2024-04-01 03:30', INTERVAL 1 DAY)",
]
ROWS = {
    "id": pa.array(range(1, 9)),
    "g": pa.array(["a", "b", "a", None, "b", "a", "c", "a"]),
    "i": pa.array([7, -7, 0, None, 2**31 - 1, -(2**31), 125, 7], pa.int32()),
    "k": pa.array([2, -1, 0, 3, None, 1, -3, 2], pa.int32()),
    "n": pa.array([2**63 - 1, -(2**63), 0, None, 15, -25, 2**40, 15]),
    "x": pa.array([2.5, -0.0, math.nan, None, math.inf, -1234.5678, 1e-20, 1e20]),
    "y": pa.array([2.5, 0.125, 3.5, None, 19.99, -1234.5678, 0.1, 2.5]),
    "f": pa.array([0.1, -2.5, math.nan, None, 1e10, 19.99, 0.0, 1.5e-5], pa.float32()),
    "d": pa.array(
        [text and Decimal(text) for text in ["2.50", "-2.55", "0", None, "99999999.99", "0.05", "-15", "2.50"]],
        pa.decimal128(10, 2),
    ),
    "wide": pa.array(
        [text and Decimal(text) for text in ["1e-18", "-1.5", "0", None, "12345678901234.5", "3", "0.1", "7"]],
        pa.decimal128(38, 18),
    ),
    "b": pa.array([True, False, None, True, False, True, True, False]),
    "s": pa.array(["Ana Díaz", "", " a,b,,c ", None, "ßİ😀 ǆx", "a\\b%_\n", "banana", "O'NEIL-x y"]),
    "num": pa.array(["12", " -7 ", "1.50", None, "1e3", "abc", "9223372036854775808", "+0"]),
    "day": pa.array(
        [date(2024, 2, 29), date(1969, 12, 31), date(9999, 12, 31), None, date(2021, 1, 3), date(1, 1, 1)]
        + [date(2024, 12, 30), date(2024, 3, 31)]
    ),
    "ts": pa.array(
        [
            text and datetime.fromisoformat(text).replace(tzinfo=UTC)
            for text in ["2024-02-29 13:04:05.123456", "1969-12-31 23:59:59.999999", "9999-06-30 12:00:00", None]
            + ["2021-01-03 00:00:00", "1600-01-01 06:00:00", "2024-10-27 02:30:00", "2024-03-31 02:30:00.5"]
        ],
        pa.timestamp("us", "UTC"),
    ),
    "arr": pa.array([[3, 1, 3], [], [None, 2], None, [5], [1, 2, 3, 4], [None], [3, 1]], pa.list_(pa.int32())),
    "words": pa.array([["b", "a"], [], [None, "z"], None, ["x"], ["a", "a"], [""], ["b", "c"]]),
    "m": pa.array(
        [[("a", 1), ("b", None)], [], [("A", 2)], None, [("b", 3)], [("a", 0)], [("", 4)], [("c", 5), ("a", 6)]],
        pa.map_(pa.string(), pa.int32()),
    ),
    "st": pa.array([{"a": 1, "b": "x"}, {"a": None, "b": "y"}, None, {"a": 1, "b": None}] * 2),
    "js": pa.array(
        ['{"a": {"b": [1, 2.50, "x"]}, "c": null, "n": 1e2}', '[1, {"a": 2}]', "{'a': 'single'}", None]
        + ["{broken", '{"a": 1, "a": 2, "n": 12345678901234567890.10}', '"text"', '{"a": "é\\n\\u0001", "n": -0.0}']
    ),
}


@dataclass
class Answer:
    headers: list[str]
    types: list[str]
    rows: list[Any]


def type_name(kind: pa.DataType) -> str:
    """Names a type without the details of its layout in Arrow."""
    if pa.types.is_map(kind):
        return f"map<{type_name(kind.key_type)},{type_name(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"array<{type_name(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return "struct<" + ",".join(f"{field.name}:{type_name(field.type)}" for field in kind) + ">"
    return str(kind).replace("string_view", "string")


def plain(cell: pa.Scalar) -> Any:
    """Converts a cell to a Python value. Times become counts, since Python's own end with the year 9999."""
    if not cell.is_valid:
        return None
    if pa.types.is_list(cell.type) or pa.types.is_map(cell.type):
        return [plain(item) for item in cell.values]
    if pa.types.is_struct(cell.type):
        return [plain(cell[at]) for at in range(cell.type.num_fields)]
    if pa.types.is_floating(cell.type):
        return f"{cell.as_py() + 0.0:.12g}"
    return cell.value if pa.types.is_temporal(cell.type) else cell.as_py()


def answer_of(headers: list[str], rows: pa.Table, query: str) -> Answer:
    cells: list[Any] = list(zip(*([plain(cell) for cell in column] for column in rows.columns)))
    if NO_FIXED_VALUE.search(query):
        cells = [len(cells)]
    types = [type_name(field.type) for field in rows.schema]
    return Answer(headers, types, cells if IS_ORDERED.search(query) else sorted(cells, key=repr))


def spark_answer(table: Table, query: str) -> Answer | str:
    """Intervals and variants come as the text that deltaglass shows."""
    try:
        frame = table.spark.sql(query)
        numbered = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
        columns = []
        for name, kind in numbered.dtypes:
            column = functions.col(name)
            if kind == "variant":
                column = functions.to_json(column)
            columns.append(column.cast("string") if kind.startswith("interval") else column)
        return answer_of(frame.columns, numbered.select(*columns).toArrow(), query)
    except Exception as error:  # Spark's errors share no class.
        return str(error).strip().partition("\n")[0][:200]


def our_answer(table: Table, query: str, zone: str = "UTC") -> Answer | str:
    line = [str(table.binary), "sql", str(table.root), "--format", "arrow", "--time-zone", zone, "--", query]
    done = subprocess.run(line, capture_output=True, env=table.environment(), timeout=120, check=False)
    message = done.stderr.decode().partition("\n")[0]
    assert done.returncode in (0, 1) and "internal error" not in message, f"{query}: {message}"
    if done.returncode:
        return message
    rows = pa.ipc.open_stream(done.stdout).read_all()
    return answer_of(rows.column_names, rows, query)


def difference(ours: Answer | str, theirs: Answer | str) -> str | None:
    if isinstance(theirs, str):
        return f"failed in Spark: {theirs}"
    if isinstance(ours, str):
        return f"was refused: {ours}"
    if ours.types != theirs.types:
        return f"has the types {[pair for pair in zip(ours.types, theirs.types) if pair[0] != pair[1]]}"
    if len(ours.rows) != len(theirs.rows):
        return f"gave {ours.rows}, and Spark {theirs.rows}"[:600]
    unequal = [
        f"{header}: {own!r}, and Spark {other!r}"
        for own_row, other_row in zip(ours.rows, theirs.rows)
        if own_row != other_row
        for header, own, other in zip(theirs.headers, own_row, other_row)
        if own != other
    ]
    return f"gave {'; '.join(unequal)}"[:900] if unequal else None


def write_table(table: Table) -> None:
    write_deltalake(table.root, pa.table(ROWS))
    table.spark.conf.set("spark.sql.timeType.enabled", "true")
    # Spark judges the values. From files, it would skip by statistics that leave NaN out.
    table.spark.read.parquet(str(table.root)).localCheckpoint().createOrReplaceTempView("t")


def refused_examples() -> set[str]:
    """Reads the entries of dialect_refused.txt, as `name 1`, `name 2` and so on."""
    lines = Path(__file__).with_name("dialect_refused.txt").read_text(encoding="utf-8").splitlines()
    entries = [line.split() for line in lines if line and not line.startswith("#")]
    return {f"{name} {number}" for name, *numbers in entries for number in numbers}


def documented_examples(table: Table) -> None:
    """Every query in the documentation of Spark's functions is right, but for those that are listed as refused."""
    write_table(table)
    examples: dict[str, str] = {}
    for (name,) in table.sql("SHOW FUNCTIONS"):
        text = "\n".join(line for (line,) in table.sql(f"DESCRIBE FUNCTION EXTENDED `{name}`"))
        for number, query in enumerate(re.findall(r"^\s*> (SELECT .*?);$", text, re.MULTILINE | re.DOTALL), 1):
            examples.setdefault(query, f"{name} {number}")
    manual = (Path(__file__).parents[2] / "docs/sql.md").read_text(encoding="utf-8")
    missing = re.findall(r"`(\*?\w+\*?)`", manual.partition("These functions are missing")[2].partition("##")[0])
    listed = refused_examples()
    refused = set()
    wrong = []
    for query, label in examples.items():
        ours = our_answer(table, query)
        if isinstance(ours, str):
            refused.add(label)
            if label not in listed:
                wrong.append(f"{label}, {query}, was refused: {ours}")
            for name in re.findall(r"no function `(\w+)`", ours):
                if not any(fnmatch(name, pattern) for pattern in missing):
                    wrong.append(f"docs/sql.md does not list {name} as missing")
        elif fault := difference(ours, spark_answer(table, query)):
            wrong.append(f"{query} {fault}")
    wrong += [f"{label} is not refused, so take it out of dialect_refused.txt" for label in sorted(listed - refused)]
    print(f"{len(examples)} examples: {len(refused)} refused, {len(wrong)} faults")
    assert not wrong, "\n".join(wrong)


def awkward_queries(table: Table) -> None:
    """Checks each line of dialect.sql, whose header explains the format."""
    write_table(table)
    wrong = []
    for line in Path(__file__).with_suffix(".sql").read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("--"):
            continue
        query = line.lstrip("!= ")
        if not query.startswith(("SELECT", "WITH", "VALUES")):
            query = f"SELECT id, {query} FROM t"
        ours = our_answer(table, query)
        theirs = spark_answer(table, query)
        if line.startswith("!"):
            fault = None if isinstance(ours, str) and isinstance(theirs, str) else difference(ours, theirs) or "ran"
        else:
            fault = difference(ours, theirs)
        if line.startswith("=") and isinstance(ours, Answer) and isinstance(theirs, Answer):
            unequal = [pair for pair in zip(ours.headers, theirs.headers) if pair[0] != pair[1]]
            fault = f"has the headers {unequal}" if unequal else fault
        if fault:
            wrong.append(f"{line}\n    {fault}")
    assert not wrong, "\n".join(wrong)


def time_zones(table: Table) -> None:
    """Each expression of ZONED is right in zones with summer time, with half hours, and behind UTC."""
    write_table(table)
    wrong = []
    try:
        for zone in ["Europe/Oslo", "America/Los_Angeles", "Asia/Kolkata", "-03:30"]:
            table.spark.conf.set("spark.sql.session.timeZone", zone)
            for expressions in ZONED:
                query = f"SELECT id, {expressions} FROM t WHERE id <> 6"
                if fault := difference(our_answer(table, query, zone), spark_answer(table, query)):
                    wrong.append(f"{expressions} in {zone}\n    {fault}")
    finally:
        table.spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert not wrong, "\n".join(wrong)


CASES: dict[str, Case] = {
    "dialect_documentation": documented_examples,
    "dialect_awkward": awkward_queries,
    "dialect_time_zones": time_zones,
}
