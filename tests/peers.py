"""Runs the code that deltaglass writes in the tools that it is for: Polars, and Lakehouse Plumber's validator.

    peers.py BINARY
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

NAMES = ["orders", "o'r`d\"er s"]
TIMES = [datetime(2026, 3, 1, 2), datetime(2026, 3, 1, 23, 0, 0, 5), datetime(1969, 2, 28, 20), None]
AWKWARD = {
    "id": pa.array([1, 2, 3, 4]),
    "n": pa.array([7, -7, 6, None], pa.int32()),
    "d": pa.array([Decimal("8.20"), Decimal("0.10"), Decimal(7), None], pa.decimal128(10, 2)),
    "x": pa.array([8.2, math.nan, -0.0, None]),
    "f": pa.array([8.2, 0.1, 7, None], pa.float32()),
    "Name": pa.array(["a\\b", "it's\n", "É.%", None]),
    "day": pa.array([date(2026, 3, 1), date(2026, 3, 2), date(1969, 2, 28), None]),
    "ts": pa.array([time and time.replace(tzinfo=UTC) for time in TIMES]),
    "paid": pa.array([True, False, None, True]),
    "s": pa.array([{"k": 1}, {"k": 2}, {"k": None}, None]),
}
CONDITIONS = [
    r"""NAME = 'a\\b' OR name = "É.%" -- a remark""",
    "name LIKE 'it_s%' OR name LIKE '_.\\%'",
    "name NOT LIKE '%s'",
    "length(name) = 3 AND startswith(lower(name), 'é') OR contains(upper(name), 'B')",
    "n NOT IN (7, 8)",
    "n NOT IN (7, NULL) OR id = 1",
    "id > 1 AND n * 2 + 1 < 0",
    "n <=> NULL OR n IS DISTINCT FROM 7 AND NOT paid",
    "paid IS NOT TRUE",
    "coalesce(n, 9) > 6",
    "d = 8.2 OR d = n + 1",
    "d BETWEEN 0.101 AND 7",
    "x = 8.2 OR x = 0",
    "f = 8.2 OR f = n + 1",
    "day IN ('2026-03-02', DATE '1969-02-28')",
    "ts > '2026-03-01 23:00:00.000004' OR ts < '1969-03-01'",
    "ts = '2026-03-01T03:00:00+01:00'",
    "CAST(ts AS DATE) = day",
    "day < ts",
    "s.k > 1 OR s IS NULL",
]
REFUSED = ["n % 2 = -1", "d / 3 > 2.733333", "name RLIKE '^a'"]


def make_table(root: Path) -> None:
    """Writes two appends and an update, with the change data feed on."""
    settings = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(root, pl.DataFrame({"id": [1, 2], "name": ["Ann", "Bob"]}), configuration=settings)
    write_deltalake(root, pl.DataFrame({"id": [3], "name": ["Cy"]}), mode="append")
    DeltaTable(root).update(predicate="id = 2", updates={"name": "'Rob'"})


def code(binary: str, table: Path, language: str, *flags: str) -> str:
    return subprocess.check_output([binary, "code", table, "--as", language, *flags], text=True, timeout=120)


def check_polars(binary: str, table: Path) -> int:
    expected = {
        (): ["Ann", "Cy", "Rob"],
        ("--at", "0"): ["Ann", "Bob"],
        ("--at", "2999-01-01"): ["Ann", "Cy", "Rob"],
        ("--feed", "--at", "2"): ["Bob", "Rob"],
    }
    for flags, names in expected.items():
        scope: dict[str, Any] = {}
        exec(code(binary, table, "polars", *flags), scope)  # noqa: S102
        assert sorted(scope["df"]["name"]) == names, (table, flags, scope["df"])
    return len(expected)


def check_polars_conditions(binary: str, table: Path) -> int:
    write_deltalake(table, pa.table(AWKWARD))
    for condition in CONDITIONS:
        rows = [binary, "rows", str(table), "--where", condition, "--format", "jsonl"]
        ours = [json.loads(line)["id"] for line in subprocess.check_output(rows, timeout=120).splitlines()]
        program = code(binary, table, "polars", "--where", condition)
        scope: dict[str, Any] = {}
        exec(program, scope)  # noqa: S102
        assert ours and sorted(scope["df"]["id"]) == ours, (condition, ours, program, scope["df"])
    for condition in REFUSED:
        line = [binary, "code", str(table), "--as", "polars", "--where", condition]
        refusal = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False).stderr
        assert "Polars may read" in refusal, (condition, refusal)
    return len(CONDITIONS) + len(REFUSED)


def check_plumber(binary: str, table: Path, project: Path) -> int:
    def lhp(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(Path(sys.executable).with_name("lhp")), *arguments]
        environment = {**os.environ, "LHP_TELEMETRY": "off"}
        return subprocess.run(
            command, cwd=project, env=environment, capture_output=True, text=True, timeout=300, check=False
        )

    def validate(flowgroup: str) -> subprocess.CompletedProcess[str]:
        (project / "pipelines" / "copy.yaml").write_text(flowgroup)
        return lhp("validate", "--env", "dev")

    project.mkdir()
    lhp("init", "check", "--no-bundle").check_returncode()
    (project / "substitutions" / "dev.yaml").write_text("dev:\n  catalog: main\n")
    first_time = min(commit["timestamp"] for commit in DeltaTable(table).history())
    moment = str(pl.from_epoch(pl.Series([first_time + 1]), "ms")[0])
    cases = [(), ("--at", "1"), ("--at", moment), ("--stream",), ("--feed",), ("--stream", "--feed")]
    cases.append(("--where", "current_date > '2000-01-01'"))
    for flags in cases:
        outcome = validate(code(binary, table, "plumber", *flags))
        assert outcome.returncode == 0, (table, flags, outcome.stdout, outcome.stderr)
    broken = code(binary, table, "plumber").replace("type: delta", "type: nonsense")
    assert validate(broken).returncode != 0, "the validator did not read the flowgroup"
    return len(cases)


def main(binary: str) -> None:
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for number, name in enumerate(NAMES):
            table = Path(scratch, "silver", name)
            make_table(table)
            passed += check_polars(binary, table) + check_plumber(binary, table, Path(scratch, f"project{number}"))
        passed += check_polars_conditions(binary, Path(scratch, "awkward"))
    print(f"{passed} passed, 0 failed")


if __name__ == "__main__":
    main(sys.argv[1])
