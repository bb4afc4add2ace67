"""Times clone beside `cp -r` and `sync`, and convert beside deltalake's. Prints two Markdown tables.

    copies.py BINARY TABLES

TABLES has `big-rows` and `long-log` from tables.py, and room for ten times `big-rows`. The second table gives the time
and the memory of each command at that size.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from anomalies import Run, run

RUNS = 3
PARQUET_FILES = 10_000


def timed(work: Callable[[], object]) -> float:
    os.sync()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.sync()


def print_pair(title: str, ours: list[Run], peer: str, theirs: list[float]) -> None:
    seconds, other = statistics.median(own.seconds for own in ours), statistics.median(theirs)
    memory = max(own.megabytes for own in ours)
    cells = [title, f"{seconds:.2f} s", f"{memory:.0f} MB", f"{peer}, {other:.2f} s", f"{seconds / other:.2f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def copy_and_sync(table: Path, copy: Path) -> None:
    subprocess.run(["cp", "-r", table, copy], check=True)
    os.sync()


def clone_beside_cp(binary: str, title: str, table: Path, scratch: Path) -> None:
    copy = scratch / "copy"
    ours, theirs = [], []
    for _ in range(RUNS):
        discard(copy)
        ours.append(run([binary, "clone", str(table), str(copy), "--history", "--yes"], str(scratch)))
        discard(copy)
        theirs.append(timed(lambda: copy_and_sync(table, copy)))
    print_pair(title, ours, "`cp -r` and `sync`", theirs)
    discard(copy)


def write_parquet_folder(folder: Path) -> None:
    import numpy as np
    import pyarrow.parquet as pq
    from tables import events

    for number in range(PARQUET_FILES):
        path = folder / f"day={number % 100}" / f"{number}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(events(np.arange(number * 100, number * 100 + 100), seed=number), path)


def convert_with_deltalake(folder: Path) -> float:
    from deltalake import Field, Schema, convert_to_deltalake
    from deltalake.schema import PrimitiveType

    partitions = Schema([Field("day", PrimitiveType("integer"))])
    return timed(lambda: convert_to_deltalake(folder, partition_by=partitions, partition_strategy="hive"))


def convert_beside_deltalake(binary: str, scratch: Path) -> None:
    folder = scratch / "parquet"
    ours, theirs = [], []
    # A child's peak memory starts at its parent's, so the large libraries are loaded in a process of their own.
    with ProcessPoolExecutor(1) as peer:
        peer.submit(write_parquet_folder, folder).result()
        for _ in range(RUNS):
            discard(folder / "_delta_log")
            ours.append(run([binary, "convert", str(folder), "--yes"], str(scratch)))
            discard(folder / "_delta_log")
            theirs.append(peer.submit(convert_with_deltalake, folder).result())
    print_pair(f"Convert of {PARQUET_FILES:,} files", ours, "deltalake", theirs)
    discard(folder)


def at_ten_times(binary: str, table: Path, scratch: Path) -> None:
    large, copy = scratch / "large", scratch / "copy"
    large.mkdir()
    live = run([binary, "files", str(table), "--json"], str(scratch)).output.splitlines()
    for number, line in enumerate(live * 10):
        os.link(table / json.loads(line)["path"], large / f"{number}.parquet")
    jobs = {
        "Convert": ["convert", "--yes"],
        "Clone": ["clone", str(copy), "--yes"],
        "Erasing one id": ["clone", str(copy), "--history", "--without", "event_id = 4242424", "--yes"],
        "Erasing from every file": ["clone", str(copy), "--history", "--without", "user_id = 7", "--yes"],
        "Find everywhere": ["find", "ann@example.org"],
        "Repair, reading every row": ["repair"],
    }
    print("\n| Job | Time | Memory | Files rewritten |\n|---|---|---|---|")
    for title, (command, *flags) in jobs.items():
        done = run([binary, command, str(large), *flags, "--json"], str(scratch))
        plan = json.loads(done.output or "{}")
        rewritten = f"{plan['numRewrittenFiles']} of {plan['numFiles']}" if command == "clone" else ""
        print(f"| {title} | {done.seconds:.2f} s | {done.megabytes:.0f} MB | {rewritten} |", flush=True)
        discard(copy)


def main(binary: str, tables: Path) -> None:
    print("| Job | Time | Memory | Peer | Time over the peer's |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=tables) as folder:
        scratch = Path(folder)
        clone_beside_cp(binary, "Clone of `big-rows` with its history", tables / "big-rows", scratch)
        clone_beside_cp(binary, "Clone of 10,000 commits", tables / "long-log", scratch)
        convert_beside_deltalake(binary, scratch)
        at_ten_times(binary, tables / "big-rows", scratch)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
