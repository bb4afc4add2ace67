"""A local Spark, which also serves Spark Connect on loopback, and a table that both it and deltaglass work on."""

import json
import logging
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

TOKEN = "dummy-token-4711"


def start_spark(jars: Path, scratch: Path, more_settings: dict[str, str] | None = None) -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    # PySpark would print each expected error with its whole stack.
    logging.disable(logging.ERROR)
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        # Spark chooses. A port chosen here could be taken by one of its other services first.
        "spark.connect.grpc.binding.port": "0",
        "spark.connect.authenticate.token": TOKEN,
        # Not two minutes, so that any longer statement has to be reattached to.
        "spark.connect.execute.reattachable.senderMaxStreamDuration": "3s",
        "spark.driver.extraClassPath": f"{jars.absolute()}/*",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        # The default collector works on a second core, which the other checks need.
        "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -Xms2g",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.local.dir": str(scratch / "local"),
        "spark.sql.session.timeZone": "UTC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        # The tables are tiny, so tasks and code generation are what takes the time.
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.cache.maxEntries": "5000",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    builder = SparkSession.Builder().master("local[1]")
    for key, value in (settings | (more_settings or {})).items():
        builder = builder.config(key, value)
    return builder.getOrCreate()


def connect_port(spark: SparkSession) -> int:
    service = getattr(spark._jvm, "org.apache.spark.sql.connect.service.SparkConnectService$")
    return int(getattr(service, "MODULE$").localPort())


def same(found: object, wanted: object, what: str) -> None:
    assert found == wanted, f"{what}: got {found!r}, wanted {wanted!r}"


@dataclass
class Table:
    spark: SparkSession
    binary: Path
    root: Path
    # What deltaglass is given in place of the root.
    name: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    # What both are given in place of the root.
    url: str | None = None

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        """Runs a statement in Spark, with `$t` for this table."""
        rows = self.spark.sql(statement.replace("$t", f"delta.`{self.url or self.root}`")).collect()
        return [tuple(row) for row in rows]

    def rows(self, source: str = "$t", columns: str = "*") -> list[str]:
        """Spark's rows, as sorted JSON."""
        return sorted(text for (text,) in self.sql(f"SELECT to_json(struct({columns})) FROM {source}"))

    @contextmanager
    def settings(self, values: dict[str, str]) -> Iterator[None]:
        before = {key: self.spark.conf.get(key) for key in values}
        try:
            for key, value in values.items():
                self.spark.conf.set(key, value)
            yield
        finally:
            for key, old in before.items():
                self.spark.conf.set(key, str(old))

    def environment(self) -> dict[str, str]:
        home = self.root.parent / "home"
        logins = ("DATABRICKS_", "SPARK_REMOTE")
        own = {name: value for name, value in os.environ.items() if not name.startswith(logins)}
        return own | {"DELTAGLASS_HOME": str(home), "DATABRICKS_CONFIG_FILE": str(home / "none")} | self.variables

    def attempt(self, command: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        line = [str(self.binary), command, self.name or self.url or str(self.root), *arguments]
        done = subprocess.run(line, capture_output=True, text=True, env=self.environment(), timeout=120, check=False)
        assert "internal error" not in done.stderr, done.stderr
        return done

    def run(self, command: str, *arguments: str) -> str:
        done = self.attempt(command, *arguments)
        assert done.returncode == 0, f"deltaglass {command} {arguments}: {done.stderr}"
        return done.stdout

    def lines(self, command: str, *arguments: str) -> list[Any]:
        return [json.loads(line) for line in self.run(command, *arguments).splitlines()]

    def query(self, text: str) -> list[tuple[Any, ...]]:
        """Runs a query in deltaglass."""
        return [tuple(row.values()) for row in self.lines("sql", text, "--format", "jsonl")]

    def version(self) -> int:
        return int(self.lines("history", "--json", "--limit", "1")[0]["version"])


Case = Callable[[Table], None]
