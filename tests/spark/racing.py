"""Steps Spark's own writers through the moves of a race, by holding each one just before its commit."""

import re
import threading
from collections.abc import Callable
from typing import Any

from pyspark.java_gateway import ensure_callback_server_started
from pyspark.sql import SparkSession

OBSERVER = "org.apache.spark.sql.delta.TransactionExecutionObserver"
CONFLICT = re.compile(r"Concurrent\w+Exception|MetadataChangedException|ProtocolChangedException")
TIMEOUT = 120


class Writer:
    """Runs a statement on its own thread. Delta calls it back at each phase of the statement's transaction."""

    class Java:
        implements = (OBSERVER,)

    def __init__(self, spark: SparkSession, statement: str) -> None:
        self.spark = spark
        self.is_ready = threading.Event()
        self.may_go_on = threading.Event()
        self.crashes = False
        self.error = ""
        start_callbacks: Callable[[Any], None] = ensure_callback_server_started
        start_callbacks(spark.sparkContext._gateway)
        self.thread = threading.Thread(target=self.run, args=(statement,), daemon=True)
        self.thread.start()
        assert self.is_ready.wait(TIMEOUT) and not self.error, f"{statement} did not reach its commit: {self.error}"

    def run(self, statement: str) -> None:
        jvm: Any = self.spark._jvm
        try:
            jvm.org.apache.spark.sql.classic.SparkSession.setActiveSession(self.spark._jsparkSession)
            getattr(getattr(jvm, OBSERVER + "$"), "MODULE$").setObserver(self)
            self.spark.sql(statement).collect()
        except Exception as error:
            self.error = f"{type(error).__name__}: {error}"
        self.is_ready.set()

    def finish(self, crashes: bool) -> str:
        """Returns the name of the conflict, or nothing if the writer has committed."""
        self.crashes = crashes
        self.may_go_on.set()
        self.thread.join(TIMEOUT)
        conflict = CONFLICT.search(self.error)
        assert not self.thread.is_alive() and (crashes or conflict or not self.error), self.error
        return conflict[0] if conflict else ""

    def prepare(self, preparation: Any) -> Any:
        self.is_ready.set()
        assert self.may_go_on.wait(TIMEOUT) and not self.crashes, "the writer has crashed"
        return preparation.apply()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Gives the observer's methods, which have Scala's names. Most of them need to do nothing."""
        if name.startswith("_"):
            raise AttributeError(name)
        methods: dict[str, Callable[..., Any]] = {
            "startingTransaction": lambda start: start.apply(),
            "preparingCommit": self.prepare,
            "createChild": lambda: self,
        }
        return methods.get(name, lambda *_: None)


class Race:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.writers: dict[str, tuple[Writer, str, int]] = {}
        self.vacuum = ""

    def play(self, move: str) -> str | None:
        """Returns the verdict of a commit. Spark reads and writes in one go, and so it vacuums."""
        actor, rest = move[0], move[1:].strip()
        if actor == "V" and rest == "delete":
            self.spark.sql(self.vacuum).collect()
        elif actor == "V":
            self.vacuum = rest.removeprefix(":")
        elif rest.startswith(":"):
            table = re.findall(r"(?:INTO|OVERWRITE|UPDATE|FROM|TABLE|OPTIMIZE) (\w+)", rest)[0]
            self.writers[actor] = Writer(self.spark, rest[1:]), table, self.version(table)
        elif rest == "crash":
            self.writers.pop(actor)[0].finish(crashes=True)
        elif rest == "commit":
            writer, table, read = self.writers.pop(actor)
            return writer.finish(crashes=False) or ("commit" if self.version(table) == read + 1 else "retry")
        return None

    def version(self, table: str) -> int:
        return int(self.spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]["version"])
