"""Times the search for anomalies and the column summary, and prints a Markdown table.

    anomalies.py BINARY TABLES [LAKEHOUSE ...]

TABLES is a folder that tables.py wrote. Each time is the median of five runs of the whole process. It fails if a figure
of `columns` differs from DuckDB's.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RUNS = 5
FOUND = 3


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes


def run(command: list[str], home: str) -> Run:
    start = time.perf_counter()
    environment = os.environ | {"DELTAGLASS_HOME": home}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, FOUND):
        sys.exit(f"{' '.join(command)} failed")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1000, output)


def report(title: str, command: list[str]) -> bytes:
    """The first run of each pair has an empty cache."""
    pairs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as home:
            pairs.append((run(command, home), run(command, home)))
    first, again = (statistics.median(pair[nth].seconds for pair in pairs) for nth in (0, 1))
    memory = max(own.megabytes for pair in pairs for own in pair)
    print(f"| {title} | {first:.2f} s | {again:.2f} s | {memory:.0f} MB |", flush=True)
    return pairs[0][0].output


def compare_with_duckdb(table: Path, columns: bytes) -> None:
    # A child starts with its parent's peak memory, so the large libraries are loaded only after the last one.
    import duckdb
    from deltalake import DeltaTable
    from headline import query, timed

    files = DeltaTable(table).file_uris()
    seconds, _ = timed(lambda: duckdb.execute("SUMMARIZE FROM read_parquet(?)", [files]).fetchall())
    print(f"| DuckDB's `SUMMARIZE` of them | {seconds:.2f} s | | |")
    for column in map(json.loads, columns.splitlines()):
        figures = "count(*) - count({0}), count(DISTINCT {0}), min({0}), max({0})".format(column["name"])
        wanted = query(f"SELECT {figures} FROM t", DeltaTable(table))[0]
        if tuple(column[figure] for figure in ("nulls", "distinct", "min", "max")) != wanted:
            sys.exit(f"the answer is {column}, and DuckDB says {wanted}")


def main(binary: str, tables: Path, lakehouses: list[str]) -> None:
    print("| Job | First time | Again | Memory |\n|---|---|---|---|")
    report("Anomalies of 10,000 commits", [binary, "anomalies", str(tables / "long-log")])
    for folder in lakehouses:
        report(f"Anomalies of {Path(folder).name}", [binary, "anomalies", folder])
    big = tables / "big-rows"
    report("Anomalies of 10 million rows, with a merge into every file", [binary, "anomalies", str(big)])
    compare_with_duckdb(big, report("Columns of 10 million rows", [binary, "columns", str(big), "--json"]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute(), sys.argv[3:])
