"""Checks that `deltaglass log` explains every action of every commit under a folder of tables.

    explanations.py BINARY FOLDER
"""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def logged_kinds(commit: Path) -> list[str] | None:
    """Returns None for a damaged commit, which has nothing to explain."""
    try:
        actions = [json.loads(line) for line in commit.read_text().splitlines() if line.strip()]
    except ValueError:
        return None
    return [next((kind for kind, body in action.items() if body is not None), "") for action in actions]


def check(binary: str, commit: Path) -> str:
    kinds = logged_kinds(commit)
    if not kinds:
        return "skipped"
    command = [binary, "log", str(commit.parent.parent), "--at", str(int(commit.stem)), "--json"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    lines = [json.loads(line) for line in outcome.stdout.splitlines()]
    if [line["kind"] for line in lines] == kinds and all(line["explanation"].endswith(".") for line in lines):
        return "passed"
    print(f"FAIL {commit}: {outcome.stderr}")
    return "failed"


def main(binary: str, folder: Path) -> None:
    commits = sorted(folder.glob("**/_delta_log/" + "[0-9]" * 20 + ".json"))
    with ThreadPoolExecutor(2) as pool:
        counts = Counter(pool.map(partial(check, binary), commits))
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    sys.exit(counts["failed"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
