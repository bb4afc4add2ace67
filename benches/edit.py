"""Times an update, a delete and a merge beside deltalake's, each on a fresh copy of a table. Prints a Markdown table.

    edit.py BINARY TABLE

TABLE is `big-rows`. deltaglass is timed as a whole process, and deltalake without Python's start-up. The script fails
if the two leave different counts or sums.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from anomalies import run
from deltalake import DeltaTable, QueryBuilder, write_deltalake

RUNS = 3
# Half of these rows match, in every file, and the other half are new.
SOURCE = "SELECT * REPLACE (event_id * 2 AS event_id, amount + 1 AS amount) FROM t WHERE event_id % 10 = 0"
MERGE = "MERGE INTO t USING delta.`{}` AS s ON t.event_id = s.event_id"
CLAUSES = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


class Job(NamedTuple):
    title: str
    statement: str
    with_deltalake: Callable[[DeltaTable], object]


def jobs(source: Path) -> list[Job]:
    def merge(table: DeltaTable) -> object:
        rows = QueryBuilder().register("s", DeltaTable(source)).execute("SELECT * FROM s").read_all()
        merger = table.merge(rows, "t.event_id = s.event_id", source_alias="s", target_alias="t")
        return merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(title: str, condition: str) -> Job:
        return Job(title, f"DELETE FROM t WHERE {condition}", lambda table: table.delete(condition))

    one_row = "event_id = 4242424"
    return [
        Job(
            "Update of one row",
            f"UPDATE t SET amount = amount + 1 WHERE {one_row}",
            lambda table: table.update({"amount": "amount + 1"}, predicate=one_row),
        ),
        delete("Delete of every tenth row", "event_id % 10 = 3"),
        delete("Delete of a tenth in one range", "event_id BETWEEN 2500000 AND 3499999"),
        Job("Merge of a million rows", f"{MERGE.format(source)} {CLAUSES}", merge),
    ]


def write_source(table: Path, source: Path) -> None:
    write_deltalake(source, QueryBuilder().register("t", DeltaTable(table)).execute(SOURCE))


def fingerprint(table: Path) -> object:
    sums = "sum(event_id), sum(event_id % 1000 * CAST(round(amount * 100) AS BIGINT)), sum(user_id), sum(length(note))"
    rows = QueryBuilder().register("t", DeltaTable(table)).execute(f"SELECT count(*), {sums} FROM t").read_all()
    return [column.to_pylist() for column in rows.columns]


def time_deltalake(source: Path, job: int, table: Path) -> float:
    start = time.perf_counter()
    jobs(source)[job].with_deltalake(DeltaTable(table))
    return time.perf_counter() - start


def main(binary: str, table: Path) -> None:
    print("| Job | Time | Memory | deltalake | Times faster |\n|---|---|---|---|---|")
    # A child's peak memory starts at its parent's, so the peers work in a process of their own.
    with tempfile.TemporaryDirectory(dir=table.parent) as scratch, ProcessPoolExecutor(1) as peer:
        source = Path(scratch, "source")
        peer.submit(write_source, table, source).result()
        for number, job in enumerate(jobs(source)):
            ours, theirs = [], []
            for _ in range(RUNS):
                copies = [shutil.copytree(table, Path(scratch, name), copy_function=os.link) for name in "ab"]
                ours.append(run([binary, "edit", str(copies[0]), job.statement, "--yes"], scratch))
                theirs.append(peer.submit(time_deltalake, source, number, copies[1]).result())
                if len(set(map(str, peer.map(fingerprint, copies)))) > 1:
                    sys.exit(f"{job.title}: the two tables differ")
                for copy in copies:
                    shutil.rmtree(copy)
            seconds, other = statistics.median(own.seconds for own in ours), statistics.median(theirs)
            memory = max(own.megabytes for own in ours)
            figures = f"{seconds:.2f} s | {memory:.0f} MB | {other:.2f} s | {other / seconds:.1f}"
            print(f"| {job.title} | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
