"""Tests each plan with `--spark` on a real Spark Connect server."""

import os
import shutil
from dataclasses import replace
from functools import partial

import features
from cluster import apply, connect, create, refused
from local_spark import Case, Table, same
from tcp_proxy import Delivery

NO_RETENTION = ("--retain-hours", "0", "--force")


def restore(table: Table) -> None:
    create(table)
    proxy = connect(table)
    old = table.rows("$t VERSION AS OF 1")
    plan = table.run("restore", "--to", "1", "--spark")
    assert f"RESTORE TABLE delta.`{table.root}` TO VERSION AS OF 1;" in plan and f"127.0.0.1:{proxy.port}" in plan, plan
    refused(table, ["--read-only"], "restore", "--to", "1", "--spark", "--yes", "--read-only")
    same(proxy.connections, 0, "connections for a plan, and in read-only mode")
    [line], _ = apply(table, "restore", "--to", "1")
    same((line["version"], table.version(), table.rows()), (4, 4, old), "the version and the rows")
    same([proxy.count(statement) for statement in line["sparkSql"].removesuffix(";").split(";\n")], [1] * 4, "sent")
    assert not any("not those" in warning or "refused" in warning for warning in line["warnings"]), line
    apply(table, "retention", "--log", "40 days", "--files", "10 days")
    same(dict(table.sql("SHOW TBLPROPERTIES $t"))["delta.logRetentionDuration"], "interval 40 days", "the retention")


def revert(table: Table) -> None:
    create(table)
    connect(table)
    table.sql("UPDATE $t SET name = 'bad' WHERE id < 3")
    table.sql("UPDATE $t SET name = 'newer' WHERE id = 0")
    refused(table, ["1 conflict"], "revert", "4", "--key", "id", "--spark", "--yes")
    [line], stderr = apply(table, "revert", "4", "--key", "id", "--skip-conflicts")
    same(table.sql("SELECT name FROM $t WHERE id < 3 ORDER BY id"), [("newer",), ("row 1",), ("row 2",)], "the rows")
    assert "Spark updated 2 rows, inserted 0 rows" in stderr and "The plan was" not in stderr, stderr
    assert line["version"] == 6, stderr


def edit(table: Table) -> None:
    orders, fixes, made = (replace(table, root=table.root / name) for name in ("orders", "fixes", "made"))
    create(orders)
    create(fixes)
    fixes.sql("UPDATE $t SET id = id + 4, name = 'fixed'")
    connect(table)
    _, stderr = apply(orders, "edit", "UPDATE t SET name = upper(t.name) WHERE id < 2")
    assert "Spark updated 2 rows" in stderr and "The plan was" not in stderr, stderr
    merge = "MERGE INTO orders USING fixes ON orders.id = fixes.id WHEN MATCHED THEN UPDATE SET *"
    apply(table, "edit", merge)
    apply(orders, "edit", "DELETE FROM t WHERE id = 2")
    apply(orders, "edit", "INSERT INTO t SELECT * FROM t VERSION AS OF 1 WHERE id = 0")
    rows = [(0, "ROW 0"), (0, "row 0"), (1, "ROW 1"), (3, "row 3"), (4, "fixed"), (5, "fixed")]
    same(sorted(orders.sql("SELECT * FROM $t")), rows, "the rows")
    apply(orders, "edit", "ALTER TABLE t ADD CONSTRAINT known CHECK (id >= 0)")
    apply(orders, "revert", str(orders.version()))
    orders.sql("INSERT INTO $t VALUES (-1, 'unknown')")
    apply(table, "edit", "CREATE TABLE made AS SELECT id FROM orders WHERE id > 3")
    same(sorted(made.sql("SELECT * FROM $t")), [(4,), (5,)], "the rows of the new table")
    apply(made, "edit", "SET TIME ZONE '+04:00'; DELETE FROM t WHERE id = hour(TIMESTAMP '2026-03-01 00:00:00Z')")
    same(made.sql("SELECT * FROM $t"), [(5,)], "the rows after a delete in another zone")


def optimize(table: Table) -> None:
    create(table)
    connect(table)
    rows = table.rows()
    size = max(line["size"] for line in table.lines("files", "--json"))
    _, stderr = apply(table, "optimize", "--target-size", str(2 * size + 10))
    assert "Spark rewrote 2 files as 1 file, in version 4" in stderr, stderr
    apply(table, "optimize", "--zorder", "name")
    same((table.rows(), len(table.lines("files", "--json"))), (rows, 1), "the rows and the files")


def refused_here(feature: features.Feature, table: Table) -> None:
    features.create(table, feature)
    for first in (0, 3):
        features.insert(table, feature, first)
    connect(table)
    rows = table.rows(columns=feature.shown)
    refused(table, [feature.cause, "Add --spark"], "optimize", "--yes")
    [line], _ = apply(table, "optimize")
    same((line["version"], table.rows(columns=feature.shown)), (3, rows), "the version and the rows")


def revert_of_variants(table: Table) -> None:
    feature = features.FEATURES["variantType"]
    features.create(table, feature)
    features.insert(table, feature, 0)
    connect(table)
    rows = table.rows("$t WHERE id > 0")
    table.sql("UPDATE $t SET v = parse_json('null') WHERE id = 1")
    table.sql("DELETE FROM $t WHERE id = 0")
    refused(table, ["variant", "Add --spark"], "revert", "2", "--key", "id", "--yes")
    apply(table, "revert", "2", "--key", "id")
    same(table.rows(), rows, "the rows")


def vacuum(table: Table) -> None:
    table.sql("CREATE TABLE $t (id BIGINT, p STRING) USING delta PARTITIONED BY (p)")
    table.sql("INSERT INTO $t VALUES (1, 'a b%'), (2, 'é=/'), (3, 'c')")
    table.sql("DELETE FROM $t WHERE id < 3")
    (table.root / "p=empty").mkdir()
    proxy = connect(table)
    planned = table.lines("vacuum", *NO_RETENTION, "--json")
    notes = table.root / "notes.txt"
    notes.write_text("mine")
    os.utime(notes, (0, 0))
    refused(table, ["would also delete notes.txt", "Nothing was deleted"], "vacuum", *NO_RETENTION, "--spark", "--yes")
    same((proxy.count("VACUUM "), table.version()), (1, 2), "only the dry run")
    assert all(path.exists() for path in [notes, *(table.root / line["path"] for line in planned)])
    notes.unlink()
    deleted, stderr = apply(table, "vacuum", *NO_RETENTION)
    same(sorted(deleted, key=str), sorted(planned, key=str), "what was deleted")
    assert len(planned) == 2 and not any((table.root / line["path"]).exists() for line in planned), stderr
    same(table.sql("SELECT id FROM $t"), [(3,)], "the rows")


def moved_on(table: Table) -> None:
    create(table)
    proxy = connect(table)

    def commit() -> Delivery:
        table.sql("INSERT INTO $t VALUES (9, 'late')")
        return Delivery.PASS

    proxy.on("DESCRIBE DETAIL", commit)
    refused(table, ["moved on to version 4", "Nothing was changed"], "restore", "--to", "1", "--spark", "--yes")
    same(proxy.count("RESTORE TABLE"), 0, "statements sent")
    proxy.on("RESTORE TABLE", commit)
    [line], stderr = apply(table, "restore", "--to", "1")
    assert line["version"] == 6 and "Another writer committed version 5 first" in stderr, stderr


def another_table(table: Table) -> None:
    """The folder is swapped while Spark looks at it."""
    other = replace(table, root=table.root.with_name("the_other"))
    create(table)
    create(other)
    proxy = connect(table)

    def swap() -> Delivery:
        shutil.rmtree(table.root)
        other.root.rename(table.root)
        return Delivery.PASS

    proxy.on("DESCRIBE DETAIL", swap)
    refused(table, ["is another table"], "sql", "SELECT * FROM t", "--spark")


def variable_in_name(table: Table) -> None:
    """Spark would take `sales${env}` for `sales`, which is there too."""
    sales = replace(table, root=table.root / "sales")
    create(sales, "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')")
    odd = replace(table, root=shutil.copytree(sales.root, table.root / "sales${env}"))

    def paste(script: str) -> int:
        """Runs a script in Spark, and returns the number of rows in the last statement's answer."""
        with table.settings({"spark.sql.variable.substitute": "true"}):
            return [len(table.spark.sql(statement).collect()) for statement in script.split(";\n") if statement][-1]

    paste(odd.lines("restore", "--to", "1", "--json")[0]["sparkSql"])
    same((odd.version(), sales.version()), (4, 3), "the versions after a copied RESTORE")
    same(paste(odd.run("code", "--as", "spark-sql")), 2, "the rows of a copied query")
    same(paste(odd.run("code", "--as", "spark-sql", "--feed", "--at", "4")), 4, "the rows of a copied feed")

    proxy = connect(odd)
    apply(odd, "restore", "--to", "2")
    proxy.garbled = [b"SET spark.sql.variable"]
    refused(odd, ["nothing was changed", "for a variable"], "restore", "--to", "1", "--spark", "--yes")
    refused(odd, ["for a variable"], "sql", "SELECT * FROM t", "--spark")
    same((odd.version(), sales.version()), (5, 3), "the versions after the runs on the cluster")


CASES: dict[str, Case] = {
    f"connect_{case.__name__}": case
    for case in (restore, revert, edit, optimize, revert_of_variants, vacuum, moved_on, another_table, variable_in_name)
}
PREVIEW = features.Feature(("feature.variantShredding-preview=supported",), cause="variantShredding-preview")
CASES["connect_optimize_preview"] = partial(refused_here, PREVIEW)
CASES["connect_optimize_clustered_preview"] = partial(refused_here, replace(PREVIEW, clause="CLUSTER BY (id)"))
