"""Checks random joins, subqueries, windows and groupings against SQLite, on tables full of nulls.

    random_queries.py BINARY [--count N] [--seed S]

SQLite runs a subquery again for each outer row, so it shares no method with deltaglass. A refusal is a failure too.
"""

import argparse
import json
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import write_deltalake

Row = tuple[Any, ...]
COLUMNS = ["a", "b", "c"]
TABLES: dict[str, tuple[pa.DataType, list[Row]]] = {
    "ints": (pa.int32(), [(1, 1, 0), (1, 1, 0), (2, None, 1), (None, None, 2), (None, 3, 3), (3, 2, 1), (0, 1, 4)]),
    "longs": (pa.int64(), [(1, 2, 1), (None, 2, 2), (2, 2, 2), (2, None, 0), (4, 0, 3), (None, None, 2)]),
    "doubles": (pa.float64(), [(0.0, 1.0, 1.0), (1.0, None, 2.0), (2.5, 3.0, 3.0), (None, 0.0, 0.0), (3.0, 3.0, 3.0)]),
    "one": (pa.int32(), [(None, 1, 1)]),
    "empty": (pa.int64(), []),
}
# Only this refusal is right, since Spark and SQLite disagree on such queries.
EXPECTED_REFUSAL = "Spark ignores the ORDER BY"
CHOICE = re.compile("«([^«»¦]*)¦([^«»¦]*)»")


def either(spark: str, sqlite: str) -> str:
    """Holds both forms of SQL that the two engines write differently."""
    return f"«{spark}¦{sqlite}»"


def in_dialect(query: str, is_for_spark: bool) -> str:
    while CHOICE.search(query):
        query = CHOICE.sub(r"\1" if is_for_spark else r"\2", query)
    return query


def columns_of(alias: str) -> list[str]:
    return [f"{alias}.{column}" for column in COLUMNS]


class QueryGenerator:
    """Every query gives the columns a, b and c. `outer` has the columns of the query around a subquery."""

    def __init__(self, seed: str) -> None:
        self.rng = random.Random(seed)
        self.aliases = 0

    def pick(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def sometimes(self, share: float, text: Callable[[], str]) -> str:
        return text() if self.rng.random() < share else ""

    def value(self, columns: list[str], depth: int = 0) -> str:
        if depth > 0 and self.rng.random() < 0.3:
            return self.pick(
                self.scalar(columns, depth - 1), f"CASE WHEN {self.on_subquery(columns, depth - 1)} THEN 1 ELSE 0 END"
            )
        column = self.pick(*columns)
        if self.rng.random() < 0.7:
            return column
        other = self.pick(*columns)
        return self.pick(
            f"({column} + 1)",
            f"({column} - {other})",
            f"coalesce({column}, 0)",
            f"nullif({column}, {other})",
            f"CASE WHEN {column} IS NULL THEN 2 WHEN {other} > 1 THEN {column} END",
            "(1 + 1)",
            "CAST(NULL AS INT)",
        )

    def comparison(self, left: list[str], right: list[str]) -> str:
        operator = self.pick("=", "=", "=", either("<=>", "IS"), either("<=>", "IS"), "<", ">=", "<>")
        sides = [self.value(left), self.value(right)]
        self.rng.shuffle(sides)
        return f"({sides[0]} {operator} {sides[1]})"

    def condition(self, columns: list[str], depth: int) -> str:
        if depth > 0 and self.rng.random() < 0.6:
            test = self.on_subquery(columns, depth - 1)
        else:
            value = self.value(columns)
            test = self.pick(
                self.comparison(columns, columns),
                self.comparison(columns, ["0", "1", "2"]),
                f"({value} IS {self.pick('', 'NOT ')}NULL)",
                f"({value} {self.pick('', 'NOT ')}IN (1, {self.pick('2', '3', 'NULL')}))",
            )
        if self.rng.random() < 0.3:
            test = f"({test} {self.pick('AND', 'OR')} {self.condition(columns, depth - 1)})"
        return f"(NOT {test})" if self.rng.random() < 0.15 else test

    def on_subquery(self, columns: list[str], depth: int) -> str:
        inner = self.query(columns if self.rng.random() < 0.75 else [], depth)
        negation = self.pick("", "NOT ")
        return self.pick(
            f"({negation}EXISTS ({inner}))",
            f"({self.value(columns)} {negation}IN (SELECT {self.pick(*COLUMNS)} FROM ({inner})))",
            f"({self.value(columns)} {negation}IN (SELECT {self.pick(*COLUMNS)} FROM ({inner})))",
            f"(({self.value(columns)}, {self.value(columns)}) {negation}IN (SELECT a, b FROM ({inner})))",
            f"({self.scalar(columns, depth)} {self.pick('IS NULL', '= 0', '> 1', '= ' + self.pick(*columns))})",
        )

    def scalar(self, columns: list[str], depth: int) -> str:
        source, own = self.filtered(columns if self.rng.random() < 0.8 else [], depth)
        first = f"ORDER BY v {self.direction()} LIMIT 1 OFFSET {self.pick('0', '1')}"
        return self.pick(
            f"(SELECT {self.aggregate(own)} {source})",
            f"(SELECT coalesce({self.aggregate(own)}, 7) + {self.pick('1', *columns)} {source})",
            f"(SELECT {self.aggregate(own)} {source} HAVING count(*) {self.pick('= 0', '< 2', '> 1')})",
            f"(SELECT {self.value(own)} AS v {source} {first})",
        )

    def aggregate(self, columns: list[str]) -> str:
        column = self.pick(*columns)
        call = self.pick("count(*)", "count(*)", f"count({column})", f"count(DISTINCT {column})", f"sum({column})")
        call = self.pick(call, call, f"min({column})", f"max({column})")
        return call + self.sometimes(0.1, lambda: f" FILTER (WHERE {self.condition(columns, 0)})")

    def direction(self) -> str:
        return self.pick("ASC", "DESC", "ASC NULLS LAST", "DESC NULLS FIRST")

    def total_order(self, columns: list[str]) -> str:
        return ", ".join(f"{column} {self.direction()}" for column in self.rng.sample(columns, len(columns)))

    def table(self, outer: list[str], depth: int) -> tuple[str, list[str]]:
        self.aliases += 1
        alias = f"t{self.aliases}"
        if depth > 0 and self.rng.random() < 0.5:
            return f"({self.query(outer if self.rng.random() < 0.6 else [], depth - 1)}) {alias}", columns_of(alias)
        names = either("col1 AS a, col2 AS b, col3 AS c", "column1 AS a, column2 AS b, column3 AS c")
        values = f"(SELECT {names} FROM (VALUES (1, NULL, 1), (2, 2, 0), (NULL, 1, 2)))"
        return f"{self.pick(*['ints', 'longs', 'doubles'] * 4, 'one', 'empty', values)} {alias}", columns_of(alias)

    def filtered(self, outer: list[str], depth: int) -> tuple[str, list[str]]:
        """Returns the FROM and WHERE clauses, and their columns."""
        source, columns = self.table(outer, depth)
        for _ in range(self.rng.choice([0, 0, 0, 1, 1, 2])):
            other, added = self.table(outer, depth - 1)
            tests = [self.comparison(columns, added) for _ in range(self.rng.choice([1, 1, 2]))]
            if self.rng.random() < 0.3:
                tests.append(self.condition(self.rng.choice([columns, added, added + outer]), 0))
            if depth > 0 and self.rng.random() < 0.15:
                tests.append(self.on_subquery(self.rng.choice([columns, added]), 0))
            kind = self.pick("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
            source += f" {kind} {other} ON {self.pick(' AND ', ' AND ', ' AND ', ' OR ').join(tests)}"
            columns = columns + added
        tests = [self.comparison(columns, outer) for _ in range(self.rng.choice([0, 1, 1, 1, 2]) if outer else 0)]
        if self.rng.random() < 0.5:
            tests.append(self.condition(columns, depth))
        where = f" WHERE {self.pick(' AND ', ' AND ', ' AND ', ' OR ').join(tests)}" if tests else ""
        return f"FROM {source}{where}", columns

    def query(self, outer: list[str], depth: int) -> str:
        forms = [self.plain] * 4 + [self.grouped] * 2 + [self.windowed] * 2
        forms += [self.limited, self.combined, self.semi_joined, self.rolled_up]
        return self.rng.choice(forms)(outer, depth)

    def select(self, values: list[str]) -> str:
        return ", ".join(f"{value} AS {name}" for value, name in zip(values, COLUMNS))

    def plain(self, outer: list[str], depth: int) -> str:
        source, columns = self.filtered(outer, depth)
        values = [self.value(columns, depth), self.value(columns), self.value(columns + outer[:1])]
        return f"SELECT {self.pick('', '', 'DISTINCT ')}{self.select(values)} {source}"

    def grouped(self, outer: list[str], depth: int) -> str:
        source, columns = self.filtered(outer, depth)
        keys = self.rng.sample(columns, self.rng.choice([0, 1, 1, 2]))
        values = [*keys, self.aggregate(columns), self.pick("(1 + 1)", self.aggregate(columns)), "count(*)"]
        grouping = f" GROUP BY {', '.join(keys)}" if keys else ""
        having = self.sometimes(0.3, lambda: f" HAVING {self.condition([*keys, 'count(*)'], 0)}")
        return f"SELECT {self.select(values)} {source}{grouping}{having}"

    def windowed(self, outer: list[str], depth: int) -> str:
        """The window's rows are distinct, so that a total order has no ties."""
        rows = f"SELECT DISTINCT a, b, c FROM ({self.query(outer, depth - 1) if depth > 0 else self.plain(outer, 0)})"
        partition = self.pick("", "", "PARTITION BY a ", "PARTITION BY b, c ")
        values = [self.pick(*COLUMNS), self.window(partition), self.window(self.pick(partition, ""))]
        return f"SELECT {self.select(values)} FROM ({rows})"

    def window(self, partition: str) -> str:
        column = self.pick(*COLUMNS)
        by_all = f"{partition}ORDER BY " + self.pick("a, b, c", "a DESC, b DESC, c DESC", self.total_order(COLUMNS))
        by_one = f"{partition}ORDER BY {self.pick(*COLUMNS)} {self.direction()}"
        frame = self.pick(
            "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
            "BETWEEN 1 PRECEDING AND 1 FOLLOWING",
            "BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
            "BETWEEN 2 PRECEDING AND 1 PRECEDING",
            "BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
            "BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
        )
        total = self.pick("count(*)", f"count({column})", f"sum({column})", f"min({column})", f"max({column})")
        digit = f"CAST(abs({column}) AS INT) % 9 + 1"
        digits = either(
            f"nullif(array_join(collect_list({digit}) OVER ({by_all}), ''), '')",
            f"group_concat({digit}, '') OVER ({by_all})",
        )
        return self.pick(
            f"{self.pick('row_number()', 'ntile(3)', f'lag({column})', f'lead({column}, 2, 9)')} OVER ({by_all})",
            f"{self.pick('rank()', 'dense_rank()', total)} OVER ({by_one})",
            f"{total} OVER ({self.pick(partition, f'{by_all} ROWS {frame}', f'{by_one} RANGE {frame}')})",
            f"{self.pick(f'first_value({column})', f'last_value({column})', f'nth_value({column}, 2)')} "
            f"OVER ({by_all} ROWS {frame})",
            f"CAST(substr({digits}, 1, 5) AS INT)",
        )

    def limited(self, outer: list[str], depth: int) -> str:
        limit = self.pick("LIMIT 0", "LIMIT 1", "LIMIT 3", "LIMIT 2 OFFSET 1", either("", "LIMIT -1 ") + "OFFSET 2")
        rows = self.query(outer, depth - 1) if depth > 0 else self.plain(outer, 0)
        return f"SELECT a, b, c FROM ({rows}) ORDER BY {self.total_order(COLUMNS)} {limit}"

    def combined(self, outer: list[str], depth: int) -> str:
        sides = [self.query(outer, depth - 1) if depth > 0 else self.plain(outer, 0) for _ in range(2)]
        operator = self.pick("UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT")
        return f" {operator} ".join(f"SELECT a, b, c FROM ({side})" for side in sides)

    def semi_joined(self, outer: list[str], depth: int) -> str:
        left, columns = self.table(outer, depth)
        right, others = self.table(outer, depth)
        test = self.comparison(columns, others) + self.sometimes(
            0.5, lambda: f" AND {self.condition(columns + others, 0)}"
        )
        kind, negation = self.rng.choice([("SEMI", ""), ("ANTI", "NOT ")])
        join = either(f"{kind} JOIN {right} ON {test}", f"WHERE {negation}EXISTS (SELECT 1 FROM {right} WHERE {test})")
        return f"SELECT {self.select(columns)} FROM {left} {join}"

    def rolled_up(self, outer: list[str], depth: int) -> str:
        """SQLite has no grouping sets, so it gets a union."""
        source, columns = self.filtered(outer, depth - 1)
        first, second = self.rng.sample(columns, 2)
        sets = [[first, second], *self.rng.choices([[first], [second], [], [first, second]], k=2)]
        total = self.aggregate(columns)
        listed = ", ".join(f"({', '.join(keys)})" for keys in sets)
        parts = []
        for keys in sets:
            values = [key if key in keys else "NULL" for key in (first, second)]
            grouping = f"GROUP BY {', '.join(keys)}" if keys else "HAVING count(*) > 0"
            parts.append(f"SELECT {self.select([*values, f'{total} + {int(first not in keys)}'])} {source} {grouping}")
        values = [first, second, f"{total} + grouping({first})"]
        return either(
            f"SELECT {self.select(values)} {source} GROUP BY GROUPING SETS ({listed})", " UNION ALL ".join(parts)
        )

    def statement(self) -> str:
        rows = self.query([], self.rng.choice([1, 2, 2]))
        test = self.sometimes(0.3, lambda: f" WHERE {self.condition(COLUMNS, 0)}")
        selected = self.rng.sample(COLUMNS, self.rng.choice([1, 2, 3, 3]))
        return f"SELECT {', '.join(selected)} FROM ({rows}){test} ORDER BY {self.total_order(selected)}"


def write_tables(folder: Path) -> sqlite3.Connection:
    """Writes each table to Delta, in two files, and to SQLite."""
    database = sqlite3.connect(":memory:")
    for name, (kind, rows) in TABLES.items():
        schema = pa.schema([(column, kind) for column in COLUMNS])
        for part in (rows[:3], rows[3:]):
            table = pa.Table.from_pylist([dict(zip(COLUMNS, row)) for row in part], schema)
            write_deltalake(folder / name, table, mode="append")
        database.execute(f"CREATE TABLE {name} (a, b, c)")
        database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", rows)
    return database


def answered(database: sqlite3.Connection, seed: int) -> Iterator[tuple[str, list[Row]]]:
    """Yields queries in Spark SQL, with SQLite's rows. Most queries without rows are skipped."""
    for number in count():
        query = QueryGenerator(f"{seed} {number}").statement()
        rows = database.execute(in_dialect(query, is_for_spark=False)).fetchall()
        if rows or number % 8 == 0:
            yield in_dialect(query, is_for_spark=True), rows


def our_rows(binary: str, folder: str, query: str) -> list[Row] | str:
    line = [binary, "sql", folder, query, "--format", "jsonl"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode:
        return done.stderr.partition("\n")[0]
    return [tuple(json.loads(row).values()) for row in done.stdout.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    failed = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        cases = list(islice(answered(write_tables(Path(folder)), options.seed), options.count))
        for (query, theirs), ours in zip(
            cases, pool.map(lambda case: our_rows(options.binary, folder, case[0]), cases)
        ):
            if ours != theirs and EXPECTED_REFUSAL not in ours:
                failed += 1
                print(f"FAIL {query}\n  gave   {ours}\n  SQLite {theirs}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
