"""A real stream meets a commit, and must do what `history` says that it does."""

import json
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from local_spark import Case, Table, same
from pyspark.errors import StreamingQueryException

Change = Callable[[Table], object]

# A part of the name of Spark's error, and the verdict that stands for it.
STOPS = {
    "DELTA_SOURCE_IGNORE_DELETE": "needs ignoreDeletes",
    "DELTA_SOURCE_TABLE_IGNORE_CHANGES": "needs skipChangeCommits",
    "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE": "stops at new table id",
    "SCHEMA_CHANGE": "stops at schema change",
}
MAPPED = "'delta.columnMapping.mode' = 'name'"


def spark(statement: str) -> Change:
    return lambda table: table.sql(statement)


def deltaglass(*arguments: str) -> Change:
    return lambda table: table.run(*arguments, "--yes")


def with_new_id(metadata: dict[str, Any]) -> None:
    metadata["id"] = str(uuid.UUID(int=7))


def without_nulls(metadata: dict[str, Any]) -> None:
    nullable = '"long","nullable":true'
    assert nullable in metadata["schemaString"]
    metadata["schemaString"] = metadata["schemaString"].replace(nullable, '"long","nullable":false')


def edited(edit: Callable[[dict[str, Any]], None]) -> Change:
    """Commits the table's metadata again with a change that Spark has no statement for."""

    def commit(table: Table) -> None:
        log = table.root / "_delta_log"
        actions: list[Any] = [json.loads(line) for line in (log / f"{0:020}.json").read_text().splitlines()]
        metadata = next(action["metaData"] for action in actions if "metaData" in action)
        edit(metadata)
        (log / "draft").write_text(json.dumps({"metaData": metadata}) + "\n")
        (log / "draft").rename(log / f"{table.version() + 1:020}.json")

    return commit


# Each change is paired with the properties that its table needs.
CHANGES: dict[str, tuple[Change, str]] = {
    "append": (spark("INSERT INTO $t (id, p) VALUES (9, 1)"), ""),
    "delete_partition": (spark("DELETE FROM $t WHERE p = 1"), ""),
    "delete_row": (spark("DELETE FROM $t WHERE id = 1"), ""),
    "delete_by_vector": (spark("DELETE FROM $t WHERE id = 1"), "'delta.enableDeletionVectors' = 'true'"),
    "our_optimize": (deltaglass("optimize"), ""),
    "our_restore": (deltaglass("restore", "--to", "1"), ""),
    "our_retention": (deltaglass("retention", "--log", "40 days", "--files", "9 days"), ""),
    "add_column": (spark("ALTER TABLE $t ADD COLUMN late INT"), ""),
    "comment": (spark("ALTER TABLE $t ALTER COLUMN n COMMENT 'a number'"), ""),
    "reorder": (spark("ALTER TABLE $t ALTER COLUMN n FIRST"), ""),
    "drop_not_null": (spark("ALTER TABLE $t ALTER COLUMN id DROP NOT NULL"), ""),
    "forbid_nulls": (edited(without_nulls), ""),
    "start_mapping": (spark(f"ALTER TABLE $t SET TBLPROPERTIES ({MAPPED})"), ""),
    "rename": (spark("ALTER TABLE $t RENAME COLUMN n TO m"), MAPPED),
    "drop_column": (spark("ALTER TABLE $t DROP COLUMN n"), MAPPED),
    "widen": (spark("ALTER TABLE $t ALTER COLUMN n TYPE BIGINT"), "'delta.enableTypeWidening' = 'true'"),
    "new_id": (edited(with_new_id), ""),
}


def check_verdict(change: Change, properties: str, table: Table) -> None:
    clause = f"TBLPROPERTIES ({properties})" if properties else ""
    table.sql(f"CREATE TABLE $t (id INT NOT NULL, n INT, p BIGINT) USING delta PARTITIONED BY (p) {clause}")
    table.sql("INSERT INTO $t (id, p) VALUES (1, 1), (2, 1)")
    table.sql("INSERT INTO $t (id, p) VALUES (3, 1)")
    name = table.root.name
    writer = table.spark.readStream.format("delta").load(str(table.root)).writeStream.format("memory").queryName(name)
    stream = writer.option("checkpointLocation", f"{table.root}-position").start()
    try:
        stream.processAllAvailable()
        change(table)
        verdict = table.lines("history", "--json")[0]["stream"]
        # A stream looks at a commit for certain only when there are rows after it.
        table.sql("INSERT INTO $t (id, p) VALUES (4, 2)")
        try:
            stream.processAllAvailable()
            outcome = "reads" if table.spark.table(name).count() > 4 else "skips"
        except StreamingQueryException as error:
            outcome = next((stop for code, stop in STOPS.items() if code in str(error)), str(error))
    finally:
        stream.stop()
    same(verdict, outcome, "the verdict")


CASES: dict[str, Case] = {f"stream_{name}": partial(check_verdict, *change) for name, change in CHANGES.items()}
