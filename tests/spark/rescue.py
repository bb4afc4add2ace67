"""Spark reads what clone, repair and convert make of its tables, and writes on top of it."""

from dataclasses import replace
from functools import partial

import features
from features import FEATURES, Feature, create, insert
from local_spark import Case, Table, same


def copy_of(table: Table, name: str, *flags: str) -> Table:
    copy = replace(table, root=table.root.with_name(f"{table.root.name}-{name}"))
    table.run("clone", str(copy.root), *flags, "--yes")
    return copy


def writes_on_top(table: Table, feature: Feature) -> None:
    before = len(table.rows())
    insert(table, feature, 90)
    same(len(table.rows()), before + 3, "the number of rows after Spark wrote")
    for column in ("serial", "_metadata.row_id"):
        if column in str(feature):
            same(table.sql(f"SELECT count(DISTINCT {column}) FROM $t"), [(before + 3,)], f"distinct {column}")
    same([line for line in table.lines("doctor", "--deep", "--json") if line["severity"] == "error"], [], "errors")


def clones(feature: Feature, table: Table) -> None:
    create(table, feature)
    insert(table, feature, 0)
    insert(table, feature, 3)
    early = f"$t VERSION AS OF {table.version()}"
    for statement in feature.changes:
        table.sql(statement)
    rows = table.rows()
    one = copy_of(table, "one")
    same(one.rows(), rows, "the rows of a clone")
    writes_on_top(one, feature)

    plain = copy_of(table, "plain", "--plain", "--history")
    same((plain.rows(), plain.rows(early)), (rows, table.rows(early)), "the rows of a plain clone")
    plain.sql("INSERT INTO $t SELECT * FROM $t")

    erased = copy_of(table, "erased", "--history", "--without", "id IN (0, 4)")
    for source in ("$t", early):
        wanted = table.rows(f"{source} WHERE id NOT IN (0, 4)", feature.shown)
        same(erased.rows(source, feature.shown), wanted, f"the rows of {source} after erasing")
    if "enableChangeDataFeed=true" in feature.properties:
        feeds = [f"table_changes('delta.`{own.root}`', 0) WHERE id NOT IN (0, 4)" for own in (erased, table)]
        shown = "id, name, _change_type, _commit_version"
        same(table.rows(feeds[0], shown), table.rows(feeds[1], shown), "the feed after erasing")
    writes_on_top(erased, feature)


def history_keeps_times(table: Table) -> None:
    feature = Feature()
    create(table, feature)
    for first in (0, 3, 6):
        insert(table, feature, first)
    when = next(line["timestamp"] for line in table.lines("history", "--json") if line["version"] == 2)
    copy = copy_of(table, "late", "--history", "--from", "2")
    same(copy.rows(f"$t TIMESTAMP AS OF '{when}'"), table.rows("$t VERSION AS OF 2"), "the rows at a time")
    same([line[0] for line in copy.sql("DESCRIBE HISTORY $t")], [3, 2], "the versions")
    writes_on_top(copy, feature)


def ids(table: Table) -> list[int]:
    return sorted(number for (number,) in table.sql("SELECT id FROM $t"))


def repairs(feature: Feature, table: Table) -> None:
    """Spark's own checksums and checkpoints are there, and each fault is made in a copy of the folder."""
    create(table, feature)
    for first in range(0, 18, 3):
        insert(table, feature, first)
    last = table.version()
    lost = table.lines("diff", "1", "2", "--json")[0]["path"]
    log = "_delta_log/{:020}.{}".format
    everything = list(range(18))
    # Each fault names the files that go, the files that are cut, and the ids afterwards.
    faults: dict[str, tuple[list[str], list[str], list[int]]] = {
        "file": ([lost], [], everything[:3] + everything[6:]),
        "commit": ([], [log(last, "json")], everything),
        "gap": ([log(last - 1, "json"), log(last - 1, "crc"), log(last, "crc")], [], everything),
        "checkpoint": ([], [log(4, "checkpoint.*")], everything),
    }
    for name, (gone, cut, wanted) in faults.items():
        broken = copy_of(table, name, "--exact")
        for path in gone:
            (broken.root / path).unlink()
        for file in (file for pattern in cut for file in broken.root.glob(pattern)):
            file.write_bytes(file.read_bytes()[:-40])
        broken.run("repair", "--doubtful", "keep", "--yes")
        same(ids(broken), wanted, f"the rows after the repair of a {name}")
        same(broken.sql("DESCRIBE HISTORY $t")[0][4], "REPAIR", "the last operation")
        writes_on_top(broken, feature)


def converts(table: Table) -> None:
    """Spark skips files by the bounds that come from its own footers."""
    types = features.TYPES | {"day DATE": ["DATE'1900-01-01'", "DATE'9999-12-31'", "NULL"]}
    columns = ["id", "id % 3 AS p", "'a b/c' AS q", "1 AS `odd name`"]
    for column, values in types.items():
        name, kind = column.split(" ", 1)
        columns.append(f"CAST({features.by_id(values)} AS {kind}) AS {name}")
    frame = table.spark.sql(f"SELECT {', '.join(columns)} FROM range(6)")
    modes = {f"spark.sql.parquet.{kind}RebaseModeInWrite": "CORRECTED" for kind in ("datetime", "int96")}
    with table.settings(modes):
        frame.write.partitionBy("p", "q").parquet(str(table.root))
    rows = table.rows(f"parquet.`{table.root}`")
    table.run("convert", "--yes")
    same(table.rows(), rows, "the rows after convert")
    plain = [(column.split()[0], values) for column, values in types.items() if not column.startswith("nest")]
    for at in range(3):
        condition = " AND ".join(f"{name} <=> {values[at]}" for name, values in plain)
        same(sorted(table.sql(f"SELECT id FROM $t WHERE {condition}")), [(at,), (at + 3,)], condition)
    table.sql("UPDATE $t SET id = 9 WHERE id = 0")
    same(ids(table), [1, 2, 3, 4, 5, 9], "the rows after Spark wrote")


CLONED = (
    "every_type",
    "partitions",
    "identityColumns",
    "changeDataFeed",
    "columnMapping_name",
    "deletionVectors_v2Checkpoint_inCommitTimestamp",
    "typeWidening",
    "rowTracking_vectors_mapping_zorder",
    "checkpointProtection",
    "clustering",
    "variantType",
    "icebergCompatV2",
)
REPAIRED = ("rowTracking", "deletionVectors_v2Checkpoint_inCommitTimestamp")

CASES: dict[str, Case] = {f"rescue_clone_{name}": partial(clones, FEATURES[name]) for name in CLONED}
CASES |= {f"rescue_repair_{name}": partial(repairs, FEATURES[name]) for name in REPAIRED}
CASES |= {"rescue_history_keeps_times": history_keeps_times, "rescue_convert": converts}
