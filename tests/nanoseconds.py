"""Checks timestamps in nanoseconds against deltalake, the one engine that writes them.

    nanoseconds.py BINARY
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, enable_nanosecond_timestamps, write_deltalake

UTC = pa.timestamp("ns", "UTC")
LOCAL = pa.timestamp("ns")
TIMES = [0, 1, -1, 999, 1_700_000_000_123_456_789, 2**63 - 1, -(2**63) + 10**9]
CONDITIONS = [
    "seen > '1970-01-01T00:00:00.000000001Z'",
    "local <= '1970-01-01 00:00:00.000000999'",
    "seen BETWEEN '1969-12-31T23:59:59.999999999Z' AND '1970-01-01T00:00:00Z'",
]
JOBS = [["optimize"], ["optimize", "--zorder", "seen,inner.seen", "--target-size", "1kb"], ["checkpoint"]]


def append(root: Path) -> None:
    rows = pa.table(
        {
            "seen": pa.array([*TIMES, None], UTC),
            "local": pa.array([None, *TIMES], LOCAL),
            "inner": pa.array([{"seen": time} for time in [*TIMES, None]], pa.struct([("seen", UTC)])),
            "many": pa.array([[time, None] for time in [*TIMES, None]], pa.list_(LOCAL)),
            "day": pa.array([1_700_000_000_000_000_001, None] * 4, UTC),
            "shift": pa.array([7] * 8, LOCAL),
        }
    )
    settings = {"delta.checkpoint.writeStatsAsStruct": "true"}
    write_deltalake(root, rows, mode="append", partition_by=["day", "shift"], configuration=settings)


def ask(root: Path, query: str) -> pa.Table:
    return pa.table(QueryBuilder().register("t", DeltaTable(root)).execute(query).read_all())


def text(nanos: int | None, zone: str) -> str | None:
    return None if nanos is None else f"{np.datetime64(nanos, 'ns')}{zone}"


def their_rows(root: Path) -> list[str]:
    """Returns deltalake's rows, formatted as deltaglass should show them."""
    found = ask(root, "SELECT * FROM t")
    counts = {"inner": pa.struct([("seen", pa.int64())]), "many": pa.list_(pa.int64())}
    found = found.cast(pa.schema([(name, counts.get(name, pa.int64())) for name in found.column_names]))
    rows = []
    for row in found.to_pylist():
        shown = {
            "seen": text(row["seen"], "Z"),
            "local": text(row["local"], ""),
            "inner": {"seen": text(row["inner"]["seen"], "Z")},
            "many": [text(time, "") for time in row["many"]],
            "day": text(row["day"], "Z"),
            "shift": text(row["shift"], ""),
        }
        rows.append(json.dumps(shown, sort_keys=True))
    return sorted(rows)


def our_rows(binary: str, root: Path) -> list[str]:
    lines = subprocess.check_output([binary, "rows", root, "--format", "jsonl"], text=True).splitlines()
    return sorted(json.dumps(json.loads(line), sort_keys=True) for line in lines)


def check_job(binary: str, root: Path, job: list[str]) -> None:
    append(root)
    before = their_rows(root)
    assert our_rows(binary, root) == before, job
    log = set((root / "_delta_log").iterdir())
    subprocess.run([binary, job[0], root, *job[1:], "--yes"], check=True, capture_output=True)
    assert set((root / "_delta_log").iterdir()) > log, job
    assert their_rows(root) == our_rows(binary, root) == before, job
    # deltalake skips files by the statistics that deltaglass wrote.
    for time in TIMES:
        found = ask(root, f"SELECT 1 FROM t WHERE seen = '{text(time, 'Z')}'")
        assert found.num_rows == len(before) // 8, (job, time)
    for condition in CONDITIONS:
        query = f"SELECT count(*) AS n FROM t WHERE {condition}"
        answer = subprocess.check_output([binary, "sql", root, query, "--format", "jsonl"])
        assert [json.loads(answer)] == ask(root, query).to_pylist(), (job, condition)
    subprocess.run([binary, "doctor", root, "--deep"], check=True, capture_output=True)


def main(binary: str) -> None:
    enable_nanosecond_timestamps()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "events")
        append(root)
        for job in JOBS:
            check_job(binary, root, job)
        append(root)
        assert our_rows(binary, root) == their_rows(root)
    print(f"{len(JOBS)} passed, 0 failed")


if __name__ == "__main__":
    main(sys.argv[1])
