"""Times the README's jobs beside deltalake, Polars and DuckDB, and prints a Markdown table.

    headline.py BINARY TABLES

TABLES is a folder that tables.py wrote. deltaglass is timed as a whole process, and each peer without Python's
start-up. Each time is the median of five runs. It fails if an answer differs from the peer's.
"""

import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import polars as pl
from deltalake import DeltaTable

RUNS = 5
TOP = "SELECT * FROM t ORDER BY amount DESC, event_id LIMIT 100"
GROUPS = "SELECT event_type, count(*), sum(amount) FROM t GROUP BY event_type"


class Job(NamedTuple):
    title: str
    table: str
    command: list[str]
    # Each side's answer is reduced to one number, so that the two can be compared.
    reduce: Callable[[list[dict[str, Any]]], float]
    peer: str
    run_peer: Callable[[Path], float]


def files_at(table: Path, version: int) -> set[str]:
    return set(DeltaTable(table, version=version).file_uris())


def query(sql: str, table: DeltaTable) -> list[tuple[Any, ...]]:
    """DuckDB reads the files that deltalake lists."""
    return list(duckdb.execute(f"WITH t AS (FROM read_parquet(?)) {sql}", [table.file_uris()]).fetchall())


def changed_rows(table: Path) -> float:
    before, after = files_at(table, 10), files_at(table, 11)
    old, new = pl.scan_parquet(sorted(before - after)), pl.scan_parquet(sorted(after - before))
    pairs = old.join(new, on="event_id", how="full")
    columns = [name for name in old.collect_schema() if name != "event_id"]
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_right")) for name in columns)
    return 2 * len(pairs.filter(differs).collect(engine="streaming"))


def sums_by_version(root: Path) -> float:
    table = DeltaTable(root)
    total = 0.0
    for version in range(table.version() + 1):
        table.load_as_version(version)
        total += query("SELECT sum(amount) FROM t", table)[0][0]
    return total


def column_sum(name: str) -> Callable[[list[dict[str, Any]]], float]:
    return lambda lines: float(sum(line[name] for line in lines))


JOBS = [
    Job("History of 10,000 commits", "long-log", ["history", "--json"], len,
        "deltalake", lambda table: len(list(DeltaTable(table).history()))),
    Job("File diff among 100,000 files", "many-files", ["diff", "50", "100", "--json"], len,
        "deltalake", lambda table: len(files_at(table, 50) ^ files_at(table, 100))),
    Job("Row diff of a merge into 10 million rows", "big-rows", ["changes", "10", "11", "--key", "event_id"], len,
        "Polars", changed_rows),
    Job("A sum at each of 100 versions", "updates", ["trace", "sum(amount)"], column_sum("value"),
        "DuckDB", sums_by_version),
    Job("Top 100 of 10 million rows", "big-rows", ["sql", TOP], column_sum("event_id"),
        "DuckDB", lambda table: sum(row[0] for row in query(TOP, DeltaTable(table)))),
    Job("Grouping them into three groups", "big-rows", ["sql", GROUPS], column_sum("sum(amount)"),
        "DuckDB", lambda table: sum(row[2] for row in query(GROUPS, DeltaTable(table)))),
]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answer


def main(binary: str, tables: Path) -> None:
    print("| Job | Time | Peer | Times faster |\n|---|---|---|---|")
    for job in JOBS:
        name, *options = job.command
        as_json = [] if "--json" in options else ["--format", "jsonl"]
        command = [binary, name, str(tables / job.table), *options, *as_json]
        ours, output = timed(partial(subprocess.check_output, command))
        theirs, wanted = timed(partial(job.run_peer, tables / job.table))
        answer = job.reduce([json.loads(line) for line in output.splitlines()])
        if not math.isclose(answer, wanted):
            sys.exit(f"{job.title}: the answer is {answer}, and {job.peer} says {wanted}")
        print(f"| {job.title} | {ours * 1000:,.0f} ms | {job.peer}, {theirs * 1000:,.0f} ms | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
