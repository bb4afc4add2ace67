"""Times optimize and Z-order beside deltalake's, each on a fresh copy of a table.

    optimize.py BINARY TABLE COLUMN,COLUMN

deltaglass is timed as a whole process, and deltalake without Python's start-up.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from deltalake import DeltaTable

TARGET_BYTES = 128 << 20


def with_deltaglass(binary: str, zorder: list[str], table: Path) -> None:
    order = ["--zorder", ",".join(zorder)] if zorder else []
    command = [binary, "optimize", str(table), "--target-size", str(TARGET_BYTES), "--yes", *order]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def with_deltalake(zorder: list[str], table: Path) -> None:
    optimize = DeltaTable(table).optimize
    if zorder:
        optimize.z_order(zorder, target_size=TARGET_BYTES)
    else:
        optimize.compact(target_size=TARGET_BYTES)


def seconds(table: Path, work: Callable[[Path], None]) -> float:
    with tempfile.TemporaryDirectory(dir=table.parent) as scratch:
        copy = shutil.copytree(table, Path(scratch, "copy"), copy_function=os.link)
        before, start = DeltaTable(copy).version(), time.perf_counter()
        work(copy)
        took = time.perf_counter() - start
        assert DeltaTable(copy).version() == before + 1, "nothing was optimized"
        return took


def main(binary: str, table: Path, columns: list[str]) -> None:
    jobs: dict[str, list[str]] = {"optimize": [], "z-order": columns}
    for name, zorder in jobs.items():
        sides = [partial(with_deltaglass, binary, zorder), partial(with_deltalake, zorder)]
        ours, theirs = (statistics.median(seconds(table, work) for _ in range(3)) for work in sides)
        print(f"{name}: {ours:.2f} s; deltalake {theirs:.2f} s; {theirs / ours:.1f}x", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3].split(","))
