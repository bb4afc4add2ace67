"""Runs the code that each lesson shows, in Spark, and compares the results with the sandbox's tables and answers."""

import contextlib
import io
import json
import re
import shlex
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from local_spark import Case, Table, same

LESSONS = Path(__file__).resolve().parents[2] / "crates/learn/assets/lessons"
CODE_BLOCK = re.compile(r"```(\w+)[^\n]*\n(.*?)```", re.DOTALL)
CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"

# The steps that set out to fail, with a part of Spark's error.
FAILURES = {
    "Write a third": "schema mismatch",
    "Delete a partition": "DELTA_SOURCE_IGNORE_DELETE",
    "Update a row": "DELTA_SOURCE_TABLE_IGNORE_CHANGES",
    "Both update one row": "{conflict}",
}


def sandbox(table: Table, lesson: str) -> Path:
    """The demo holds every lesson as it ends."""
    demo = table.root.parent / "lessons_demo"
    command = [str(table.binary), "demo", str(demo), "--no-window"]
    subprocess.run(command, env=table.environment(), check=True, capture_output=True)
    return demo / "lessons" / lesson


class Notebook:
    """Pastes code into one notebook."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.spark = table.spark
        self.names: dict[str, Any] = {"spark": table.spark}

    def located(self, name: str) -> Table:
        location = self.spark.sql(f"DESCRIBE DETAIL {name}").collect()[0]["location"]
        return replace(self.table, root=Path(location.removeprefix("file:")))

    def run(self, language: str, code: str) -> None:
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()):
                exec(code.replace('"checkpoints/', f'"{self.table.root}/checkpoints/'), self.names)
        elif language == "sh":
            _, command, name, *arguments = shlex.split(code.replace("\\\n", " "))
            self.located(name).run(command, *arguments)
            self.spark.catalog.refreshTable(name)
        elif "at the same time" in code:
            self.race(*code.split(";"))
        else:
            for statement in filter(str.strip, code.split(";")):
                self.spark.sql(statement).collect()

    def race(self, first: str, second: str) -> None:
        """Runs two statements at once. They overlap, since each takes seconds between its read and its commit."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.spark.sql, (first, second)))

    def attempt(self, section: str) -> str:
        """Runs a step, and returns its error if it has one."""
        try:
            for language, code in CODE_BLOCK.findall(section):
                self.run(language, code)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return ""


@contextlib.contextmanager
def own_database(table: Table) -> Iterator[None]:
    spark = table.spark
    spark.sql(f"CREATE DATABASE {table.root.name}")
    spark.sql(f"USE {table.root.name}")
    try:
        yield
    finally:
        spark.sql("USE default")
        for setting in (CHECK, "spark.databricks.delta.optimize.maxFileSize"):
            spark.conf.unset(setting)


def replay(lesson: str, table: Table) -> None:
    *sections, question = (LESSONS / f"{lesson}.md").read_text().split("\n## ")[1:]
    folder = sandbox(table, lesson)
    results = json.loads((folder / "progress.json").read_text())["steps"]
    notebook = Notebook(table)
    with own_database(table):
        for section, result in zip(sections, results, strict=True):
            title = section.splitlines()[0]
            if CHECK in section:
                refusal = notebook.attempt(section.replace("= false", "= true"))
                assert "retention" in refusal, f"Spark's check did not refuse: {refusal}"
            error = notebook.attempt(section)
            expected = FAILURES.get(title, "").format_map(result["figures"])
            assert expected in error and bool(error) == bool(expected), f"{title}: {error or 'no error'}"
            if lesson == "small_files":
                points = notebook.located("points").lines("detail", "--json")[0]
                assert points["numFiles"] >= 4, f"{title}: {points['numFiles']} files show no skipping"
        if lesson == "stream":
            return check_stream(notebook.located("ticks"))
        if lesson == "race":
            return check_race(notebook.located("accounts"), replace(table, root=folder / "accounts"))
        for path in sorted({result["table"] for result in results}):
            theirs = notebook.located(path.replace("/", "."))
            same(replace(table, root=folder / path).rows(), theirs.rows(), f"the rows of {path}")
        query = CODE_BLOCK.findall(question)[0][1]
        same(replace(table, root=folder).query(query), table.sql(query), "the answer")


def check_race(theirs: Table, ours: Table) -> None:
    """In Spark either writer may win."""
    same(ours.rows("$t VERSION AS OF 3"), theirs.rows("$t VERSION AS OF 3"), "the rows after both appends")
    same(ours.version(), theirs.version(), "the version after both updates")
    assert theirs.sql("SELECT balance FROM $t WHERE id = 1") in ([(70,)], [(20,)])


def check_stream(ticks: Table) -> None:
    """Where a real stream's batches end depends on the clock."""
    values = sorted(value for (value,) in ticks.sql("SELECT value FROM $t"))
    assert values, "the stream wrote nothing"
    same(values, list(range(len(values))), "the values")
    assert '"txn"' in (ticks.root / "_delta_log" / f"{ticks.version():020}.json").read_text()


CASES: dict[str, Case] = {f"lesson_{path.stem}": partial(replay, path.stem) for path in sorted(LESSONS.glob("*.md"))}
