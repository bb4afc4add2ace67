"""Writes the tables that the benchmarks read. The rows are seeded, so every run writes the same ones.

    tables.py FOLDER [NAME ...]
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

MILLION = 1_000_000


def events(ids: np.typing.NDArray[np.int64], seed: int) -> pa.Table:
    random = np.random.default_rng(seed)
    columns = {
        "event_id": ids,
        "event_type": pa.array(["view", "click", "purchase"]).take(random.integers(0, 3, len(ids))),
        "user_id": random.integers(0, MILLION, len(ids)),
        "amount": random.integers(0, 50_000, len(ids)) / 100,
        "note": pa.array(random.integers(0, 2**62, len(ids))).cast(pa.string()),
    }
    return pa.table(columns)


def linked_files(root: Path, commits: int, files_per_commit: int) -> None:
    """Only the log matters here, so every data file is a hard link, and the commits are written by hand."""
    write_deltalake(root, events(np.arange(10), seed=0))
    first = [json.loads(line) for line in (root / f"_delta_log/{0:020}.json").read_text().splitlines()]
    add = next(action["add"] for action in first if "add" in action)
    content = (root / add["path"]).read_bytes()
    for version in range(1, commits):
        paths = [f"part-{version:05}-{number:04}.parquet" for number in range(files_per_commit)]
        (root / paths[0]).write_bytes(content)
        for path in paths[1:]:
            os.link(root / paths[0], root / path)
        info = {"timestamp": add["modificationTime"] + version, "operation": "WRITE"}
        actions = [{"commitInfo": info}, *({"add": add | {"path": path}} for path in paths)]
        lines = [json.dumps(action, separators=(",", ":")) + "\n" for action in actions]
        (root / f"_delta_log/{version:020}.json").write_text("".join(lines))
        if version == commits * 9 // 10:
            DeltaTable(root).create_checkpoint()


def appended(root: Path, files: int, rows_per_file: int) -> DeltaTable:
    for number in range(files):
        ids = np.arange(number * rows_per_file, (number + 1) * rows_per_file)
        write_deltalake(root, events(ids, seed=number), mode="append")
    return DeltaTable(root)


def big_rows(root: Path) -> None:
    """Ten million rows in ten files, then an update of one row, then a merge into every file."""
    table = appended(root, files=10, rows_per_file=MILLION)
    table.update({"amount": "amount + 1"}, predicate="event_id = 4500000")
    changes = events(np.arange(0, 10 * MILLION, 1000), seed=99)
    merge = table.merge(changes, "t.event_id = s.event_id", source_alias="s", target_alias="t")
    merge.when_matched_update_all().execute()


def updates(root: Path) -> None:
    """Two million rows in 50 files, then 50 updates that each rewrite one file."""
    table = appended(root, files=50, rows_per_file=40_000)
    for number in range(50):
        table.update({"amount": "amount + 1"}, predicate=f"event_id = {number * 40_000}")


def wide(root: Path) -> None:
    random = np.random.default_rng(0)
    write_deltalake(root, pa.table({f"c{number}": random.integers(0, 1000, 20_000) for number in range(1000)}))


TABLES: dict[str, Callable[[Path], None]] = {
    "long-log": lambda root: linked_files(root, commits=10_000, files_per_commit=1),
    "many-files": lambda root: linked_files(root, commits=101, files_per_commit=1000),
    "big-rows": big_rows,
    "updates": updates,
    "wide": wide,
}

if __name__ == "__main__":
    for name in sys.argv[2:] or TABLES:
        TABLES[name](Path(sys.argv[1], name).absolute())
