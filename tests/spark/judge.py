"""Has a real Spark with Delta judge what deltaglass reads, writes, computes and predicts.

    judge.py BINARY JARS [NAME_PREFIX ...]

JARS is a folder with the jars that pom.xml names. With `--except` before them, the prefixes name the cases to skip.
"""

import sys
import tempfile
import time
from pathlib import Path

import awkward_values
import conditions
import connect_faults
import connect_plans
import connect_queries
import dialect
import dialect_delta
import edits
import features
import formats
import lessons
import optimize_features
import queries
import rescue
import reverts
import streams
from local_spark import Case, Table, start_spark

CASES: dict[str, Case] = {}
for module in (features, formats, optimize_features, reverts, awkward_values, queries, streams, conditions):
    CASES |= module.CASES
CASES |= dialect.CASES | dialect_delta.CASES | edits.CASES | rescue.CASES
CASES |= lessons.CASES | connect_queries.CASES | connect_plans.CASES | connect_faults.CASES


def main(binary: str, jars: str, *prefixes: str) -> int:
    if prefixes[:1] == ("--except",):
        chosen = [name for name in CASES if not name.startswith(prefixes[1:])]
    else:
        chosen = [name for name in CASES if name.startswith(prefixes or "")]
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        spark = start_spark(Path(jars), Path(scratch))
        for name in chosen:
            started = time.monotonic()
            try:
                CASES[name](Table(spark, Path(binary).absolute(), Path(scratch, name)))
                print(f"ok {name} ({time.monotonic() - started:.0f} s)", flush=True)
            except Exception as error:  # One broken case must not hide the others.
                failed += 1
                print(f"FAIL {name}: {str(error).split('JVM stacktrace')[0][:3000]}", flush=True)
        spark.stop()
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return int(failed > 0 or not chosen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
