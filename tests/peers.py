"""Runs the code that deltaglass writes in the tools that it is for: Polars, and Lakehouse Plumber's validator.

    peers.py BINARY
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl
from deltalake import DeltaTable, write_deltalake

NAMES = ["orders", "o'r`d\"er s"]


def make_table(root: Path) -> None:
    """Two appends, then an update, with the change data feed on."""
    settings = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(root, pl.DataFrame({"id": [1, 2], "name": ["Ann", "Bob"]}), configuration=settings)
    write_deltalake(root, pl.DataFrame({"id": [3], "name": ["Cy"]}), mode="append")
    DeltaTable(root).update(predicate="id = 2", updates={"name": "'Rob'"})


def code(binary: str, table: Path, language: str, *flags: str) -> str:
    return subprocess.check_output([binary, "code", table, "--as", language, *flags], text=True)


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


def check_plumber(binary: str, table: Path, project: Path) -> int:
    def lhp(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(Path(sys.executable).with_name("lhp")), *arguments]
        environment = {**os.environ, "LHP_TELEMETRY": "off"}
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False)

    def validate(flowgroup: str) -> subprocess.CompletedProcess[str]:
        (project / "pipelines" / "copy.yaml").write_text(flowgroup)
        return lhp("validate", "--env", "dev")

    project.mkdir()
    lhp("init", "check", "--no-bundle").check_returncode()
    (project / "substitutions" / "dev.yaml").write_text("dev:\n  catalog: main\n")
    first_time = min(commit["timestamp"] for commit in DeltaTable(table).history())
    moment = str(pl.from_epoch(pl.Series([first_time + 1]), "ms")[0])
    cases = [(), ("--at", "1"), ("--at", moment), ("--stream",), ("--feed",), ("--stream", "--feed")]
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
    print(f"{passed} passed, 0 failed")


if __name__ == "__main__":
    main(sys.argv[1])
