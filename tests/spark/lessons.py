"""Runs each lesson's statements in Spark, and compares its rows, refusals and verdicts with those of the sandbox."""

import contextlib
import io
import json
import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from local_spark import Case, Table, same
from racing import Race

LESSONS = Path(__file__).resolve().parents[2] / "crates/learn/assets/lessons"
SETTINGS = ("spark.databricks.delta.retentionDurationCheck.enabled", "spark.databricks.delta.optimize.maxFileSize")
MOVE = re.compile(r"[ABV](:| \w+$)")

# Spark must refuse a statement for the reason that its lesson gives.
REFUSALS = (
    "schema mismatch",
    "TOO_MANY_DATA_COLUMNS",
    "DELTA_SOURCE_IGNORE_DELETE",
    "DELTA_SOURCE_TABLE_IGNORE_CHANGES",
    "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
    "DELTA_UNSUPPORTED_RENAME_COLUMN",
    "DELTA_CLUSTERING_WITH_ZORDER_BY",
    "DELTA_VERSIONS_NOT_CONTIGUOUS",
    "FILE_NOT_EXIST",
)

Rows = list[list[str | None]]


class Notebook:
    """A database in Spark whose tables lie in one folder, as those of a sandbox do."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.spark = table.spark
        self.race = Race(table.spark)
        self.names: dict[str, Any] = {"spark": table.spark}

    def rows(self, query: str) -> Rows:
        frame = self.spark.sql(query)
        frame = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
        texts = frame.select([frame[name].cast("string") for name in frame.columns])
        return sorted((list(row) for row in texts.collect()), key=str)

    def python(self, code: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(code.replace('"checkpoints/', f'"{self.table.root}/checkpoints/'), self.names)

    def command(self, words: list[str]) -> None:
        root = self.table.root
        if words[0] == "rm":
            path = root / words[1]
            if path.name == "a.parquet":
                # The picture gives that name to the oldest file.
                path = min(path.parent.glob("*.parquet"), key=lambda own: own.stat().st_mtime)
            path.unlink()
        else:
            line = [str(self.table.binary), *words[1:]]
            done = subprocess.run(line, cwd=root, env=self.table.environment(), capture_output=True, check=False)
            assert done.returncode in ((1,) if words[1] == "doctor" else (0, 3)), done.stderr
        jvm: Any = self.spark._jvm
        jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        if words[1] == "clone":
            self.spark.sql(f"CREATE TABLE {words[3]} USING delta LOCATION '{root / words[3]}'")

    def run(self, ours: dict[str, Any]) -> None:
        statement = ours["statement"]
        if statement.startswith(("deltaglass ", "rm ")):
            self.command(shlex.split(statement.replace("\\\n", " ")))
        elif MOVE.match(statement):
            same(self.race.play(statement), ours["verdict"], f"the verdict of `{ours['reply']}`")
        elif statement.startswith("CREATE DATABASE"):
            self.spark.sql(f"{statement} LOCATION '{self.table.root / statement.split()[-1]}'")
        elif statement.startswith("SELECT"):
            found = self.rows(self.in_own_time(statement))
            if ours["rows"] is not None:
                same(found, sorted(ours["rows"], key=str), statement)
        else:
            self.spark.sql(statement).collect()

    def in_own_time(self, query: str) -> str:
        """A lesson's time is a millisecond before the table's last commit, which Spark made at another time."""
        travel = re.search(r"(\w+) TIMESTAMP AS OF '(.+?)'", query)
        if not travel:
            return query
        history = self.spark.sql(f"DESCRIBE HISTORY {travel[1]} LIMIT 1")
        before = history.selectExpr("string(timestamp - INTERVAL 1 MILLISECOND)").collect()[0][0]
        return query.replace(travel[2], before)

    def compare(self, tables: dict[str, Rows | None]) -> None:
        for name, ours in tables.items():
            with refused_if(ours is None, f"reading {name}"):
                found = self.rows(f"SELECT * FROM {name}")
                if ours is not None:
                    same(found, sorted(ours, key=str), f"the rows of {name}")


@contextlib.contextmanager
def refused_if(is_refused: bool, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_refused or not any(reason in str(error) for reason in REFUSALS):
            raise
    else:
        assert not is_refused, f"Spark did not refuse {what}"


@contextlib.contextmanager
def notebook_in(table: Table) -> Iterator[Notebook]:
    spark = table.spark
    spark.sql(f"CREATE DATABASE {table.root.name} LOCATION '{table.root}'")
    spark.sql(f"USE {table.root.name}")
    try:
        yield Notebook(table)
    finally:
        spark.sql("USE default")
        for setting in SETTINGS:
            spark.conf.unset(setting)


def played(path: Path, table: Table) -> list[Any]:
    """Each block of the lesson, with what it did in the sandbox."""
    return replace(table, name=str(path)).lines("lesson", "--json")


def replay(blocks: list[Any], table: Table, uses_python: bool) -> None:
    with notebook_in(table) as notebook:
        compared: dict[str, Rows | None] = {}
        for block in blocks:
            if uses_python and block["python"]:
                with refused_if(block["statements"][-1]["isRefused"], block["python"]):
                    notebook.python(block["python"])
            else:
                for statement in block["statements"]:
                    with refused_if(statement["isRefused"], statement["statement"]):
                        notebook.run(statement)
            # A table that has not changed in the sandbox is compared again only at the end.
            tables = block["tables"].items()
            notebook.compare({name: rows for name, rows in tables if compared.get(name, 0) != rows})
            compared = block["tables"]
        if len(compared) <= 3:
            notebook.compare(compared)


def lesson(path: Path, table: Table) -> None:
    """A stream has no SQL. Any other lesson with PySpark is run in both ways."""
    blocks = played(path, table)
    if not any(own["statement"].startswith("stream ") for block in blocks for own in block["statements"]):
        replay(blocks, table, uses_python=False)
    if any(block["python"] for block in blocks):
        replay(blocks, replace(table, root=table.root.with_name(f"{table.root.name}_python")), uses_python=True)


APPEND = "INSERT INTO $t VALUES (5, 'x', 50)"
UPDATE = "UPDATE $t SET n = 0 WHERE id = 1"
UPDATE_IN_X = "UPDATE $t SET n = 0 WHERE id = 1 AND p = 'x'"
UPDATE_IN_Y = "UPDATE $t AS u SET n = 1 WHERE (u.p = 'y' AND n BETWEEN 0 AND 99)"
EMPTY_X = "DELETE FROM $t WHERE id <= 2"
EMPTY_Y = "DELETE FROM $t WHERE id >= 3"
MERGE = "MERGE INTO $t t USING (SELECT 3 AS id, 'y' AS p) s ON t.id = s.id AND t.p = {} WHEN MATCHED THEN DELETE"
ADD_COLUMN = "ALTER TABLE $t ADD COLUMNS (note STRING)"
CONSTRAIN = "ALTER TABLE $t ADD CONSTRAINT sane CHECK (n >= 0)"
FEED = "ALTER TABLE $t SET TBLPROPERTIES (delta.enableChangeDataFeed = true)"
PARTITIONED = "PARTITIONED BY (p)"

# Each has the table's clauses, the statement that commits first, and the one that has read before that.
PAIRS = [
    ("", UPDATE, APPEND),
    ("", APPEND, UPDATE),
    ("", UPDATE, EMPTY_Y),
    ("", EMPTY_X, UPDATE),
    ("", EMPTY_Y, UPDATE),
    ("", EMPTY_X, MERGE.format("s.p")),
    ("", EMPTY_X, "INSERT OVERWRITE $t VALUES (9, 'z', 90)"),
    ("", APPEND, "OPTIMIZE $t"),
    ("", UPDATE, "OPTIMIZE $t"),
    ("", "OPTIMIZE $t", UPDATE),
    ("", ADD_COLUMN, "OPTIMIZE $t"),
    ("", ADD_COLUMN, APPEND),
    ("", APPEND, ADD_COLUMN),
    ("", APPEND, CONSTRAIN),
    ("", FEED, CONSTRAIN),
    ("TBLPROPERTIES (delta.enableDeletionVectors = true)", "DELETE FROM $t WHERE id = 3", UPDATE),
    (PARTITIONED, UPDATE_IN_X, UPDATE_IN_Y),
    (PARTITIONED, UPDATE_IN_Y, UPDATE),
    (PARTITIONED, APPEND, MERGE.format("s.p")),
    (PARTITIONED, APPEND, MERGE.format("'y'")),
    (PARTITIONED, APPEND, "INSERT INTO $t REPLACE WHERE p = 'y' VALUES (9, 'y', 90)"),
]
RACES = [(clauses, f"A: {first}; B: {last}; A write; B write; A commit; B commit") for clauses, first, last in PAIRS]
RACES += [
    ("", f"A: {UPDATE}; B: {UPDATE}; A write; B write; A crash; B commit"),
    ("", f"SET {SETTINGS[0]} = false; A: {APPEND}; A write; V: VACUUM $t RETAIN 0 HOURS; V delete; A commit"),
]


def verdicts(table: Table) -> None:
    """Every verdict that the race can give, as a teacher's lesson."""
    text = "# Races\n"
    for at, (clauses, moves) in enumerate(RACES):
        setup = f"CREATE TABLE $t (id LONG, p STRING, n LONG) USING delta {clauses};"
        setup += "INSERT INTO $t VALUES (1, 'x', 10), (2, 'x', 20); INSERT INTO $t VALUES (3, 'y', 30), (4, 'y', 40);"
        text += f"## Race {at}\n```sql\n{setup}\n{moves}\n```\n".replace("$t", f"race{at}")
    path = table.root.with_suffix(".md")
    path.write_text(text)
    blocks = played(path, table)
    given = {own["verdict"] for block in blocks for own in block["statements"]} - {None}
    assert len(given) == 6, f"the races give only {json.dumps(sorted(given))}"
    replay(blocks, table, uses_python=False)


CASES: dict[str, Case] = {f"lesson_{path.stem}": partial(lesson, path) for path in sorted(LESSONS.glob("*.md"))}
CASES["lesson_verdicts"] = verdicts
