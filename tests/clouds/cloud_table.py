"""One case's table in a cloud, with deltaglass and deltalake to work on it."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from servers import ACCOUNT_KEY, LOOPBACK_ENV, SECRET, Cloud

APPLY = ("--yes", "--allow-writes")


@dataclass
class CloudTable:
    binary: str
    cloud: Cloud
    home: Path

    def __post_init__(self) -> None:
        self.home.mkdir()
        self.secrets = [SECRET, ACCOUNT_KEY, "sig=", "dummy-token"]
        self.relay = self.cloud.relay
        self.relay.set_hook(lambda _: None)
        self.url = f"{self.cloud.url}/{self.home.name}"
        self.peer_url = f"{self.cloud.peer_url}/{self.home.name}"
        own = {"PATH": f"{self.home}:{os.environ['PATH']}", "HOME": str(self.home), "DELTAGLASS_HOME": str(self.home)}
        self.environment = LOOPBACK_ENV | own | self.cloud.environment

    def unset(self, *variables: str) -> None:
        for name in variables:
            del self.environment[name]

    def write(self, name: str, text: str) -> Path:
        """Writes an executable file in the home folder."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o700)
        return path

    def run(self, *words: object) -> subprocess.CompletedProcess[str]:
        """Runs deltaglass, and asserts that no secret shows, even in the log of --verbose."""
        command = [self.binary, "--verbose", *map(str, words)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=200, check=False)
        assert "error: internal error" not in done.stderr, done.stderr[-1500:]
        for secret in self.secrets:
            assert secret not in done.stdout + done.stderr, f"{secret} shows: {done.stderr[-1500:]}"
        return done

    def output(self, *words: object) -> str:
        done = self.run(*words)
        assert done.returncode == 0, f"{words[0]} failed: {done.stderr[-1500:]}"
        return done.stdout

    def lines(self, *words: object) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output(*words).splitlines()]

    def ids(self, *flags: object) -> list[int]:
        return sorted(row["id"] for row in self.lines("rows", self.url, "--format", "jsonl", *flags))

    def fails(self, parts: list[str], *words: object) -> None:
        done = self.run(*words)
        message = done.stderr.rpartition("error: ")[2]
        assert done.returncode == 1 and all(part in message for part in parts), f"{parts} are not in: {message[-800:]}"
        assert not any(word in message.lower() for word in ("damaged", "vacuum deletes", "not a delta table")), message

    def cancel_when(self, is_waiting: Callable[[], bool], *words: str) -> None:
        process = subprocess.Popen([self.binary, *words], env=self.environment, stderr=subprocess.PIPE, text=True)
        while not is_waiting() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        # A process that has to be ended by force says nothing.
        assert "cancelled" in process.communicate(timeout=60)[1]

    def append(self, *ids: int, **settings: Any) -> None:
        rows = pa.table({"id": ids, "part": [f"a b%{number % 2}" for number in ids]})
        write_deltalake(self.peer_url, rows, mode="append", storage_options=self.cloud.options, **settings)

    def peer(self, version: int | None = None) -> DeltaTable:
        return DeltaTable(self.peer_url, version=version, storage_options=self.cloud.options)

    def peer_rows(self, query: str, version: int | None = None) -> list[dict[str, Any]]:
        rows = QueryBuilder().register("t", self.peer(version)).execute(query).read_all()
        return list(pa.table(rows).to_pylist())

    def peer_ids(self, version: int | None = None) -> list[int]:
        return sorted(row["id"] for row in self.peer_rows("SELECT id FROM t WHERE id % 1 = 0", version))


Case = Callable[[CloudTable], None]
