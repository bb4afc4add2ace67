"""Points deltaglass at the local Spark as a cluster, through a proxy that a case can tamper with."""

import json
import signal
import ssl
import subprocess
import time
from collections.abc import Callable
from typing import Any

from local_spark import TOKEN, Table, connect_port
from tcp_proxy import TcpProxy


def connect(table: Table, tls: ssl.SSLContext | None = None) -> TcpProxy:
    proxy = TcpProxy(connect_port(table.spark), tls)
    table.variables["SPARK_REMOTE"] = f"sc://127.0.0.1:{proxy.port}/;token={TOKEN}"
    return proxy


def create(table: Table, clause: str = "") -> None:
    """Versions 1, 2 and 3 each add a file of two rows."""
    table.sql(f"CREATE TABLE $t (id BIGINT, name STRING) USING delta {clause}")
    for first in (0, 2, 4):
        table.sql(f"INSERT INTO $t SELECT id, concat('row ', id) FROM range({first}, {first + 2})")


def ask(table: Table, query: str, *flags: str) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in table.lines("sql", query, "--spark", "--format", "jsonl", *flags)]


def apply(table: Table, command: str, *arguments: str) -> tuple[list[Any], str]:
    """Applies a plan on Spark, and returns the lines of JSON and standard error."""
    done = table.attempt(command, *arguments, "--spark", "--yes", "--json", "--verbose")
    assert done.returncode == 0, f"{command} on Spark: {done.stderr[-1500:]}"
    assert TOKEN not in done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def refused(table: Table, parts: list[str], command: str, *arguments: str) -> None:
    done = table.attempt(command, *arguments)
    stderr = done.stderr.rpartition("error: ")[2]
    assert done.returncode == 1 and all(part in stderr for part in parts), f"{parts} are not in: {done.stderr[-1500:]}"
    assert TOKEN not in done.stdout + done.stderr


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, f"{what} never happened"
        time.sleep(0.05)


def cancel_when(table: Table, condition: Callable[[], object], command: str, *arguments: str) -> str:
    """Presses Ctrl-C, and returns standard error."""
    line = [str(table.binary), command, str(table.root), *arguments]
    process = subprocess.Popen(line, env=table.environment(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    wait_until(lambda: condition() or process.poll() is not None, "the moment to cancel")
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=60)[1].decode()


def active_jobs(table: Table) -> list[int]:
    return table.spark.sparkContext.statusTracker().getActiveJobsIds()
