"""Tests cancels and broken connections on a real Spark Connect server."""

import threading
from contextlib import suppress

from cluster import active_jobs, apply, ask, cancel_when, connect, create, refused, wait_until
from local_spark import Case, Table, same
from tcp_proxy import Fate

ENDLESS = "SELECT max(hash(id)) FROM range(100000000000000)"
RESTORE = ("restore", "--to", "1", "--spark", "--yes")


def cancelled_query(table: Table) -> None:
    create(table)
    wire = connect(table)
    said = cancel_when(table, lambda: wire.count("max(hash") and active_jobs(table), "sql", ENDLESS, "--spark")
    assert "cancelled" in said, said
    wait_until(lambda: not active_jobs(table), "the end of the query")
    same(len(ask(table, "SELECT id FROM range(100000000000000)", "--limit", "5")), 5, "the start of an endless result")


def cancelled_write(table: Table) -> None:
    """The write waits behind a query that has the only core."""
    create(table)
    wire = connect(table)

    def hog() -> None:
        with suppress(Exception):
            table.sql(ENDLESS)

    def occupy() -> Fate:
        threading.Thread(target=hog, daemon=True).start()
        wait_until(lambda: active_jobs(table), "the other query")
        return Fate.PASS

    wire.on("RESTORE TABLE", occupy)
    try:
        said = cancel_when(table, lambda: len(active_jobs(table)) > 1, *RESTORE)
        assert "Spark was told to stop" in said and "no commit from it" in said, said
        wait_until(lambda: len(active_jobs(table)) == 1, "the end of the restore")
    finally:
        table.spark.sparkContext.cancelAllJobs()
    same(table.sql("SELECT count(*) FROM $t"), [(6,)], "the rows")


def broken_query(table: Table) -> None:
    create(table)
    wire = connect(table)
    wire.reply_limit = 3_000_000
    rows = ask(table, "SELECT id FROM range(0, 1000000, 1, 50)")
    assert rows == [(number,) for number in range(1_000_000)], "rows were lost, or came twice"
    assert wire.connections > 2 and wire.count("FROM range") == 1, wire.connections


def broken_write(table: Table) -> None:
    create(table)
    wire = connect(table)
    wire.on("RESTORE TABLE", lambda: Fate.CUT)
    [line], said = apply(table, "restore", "--to", "1")
    same((line["version"], table.version(), wire.count("RESTORE TABLE")), (4, 4, 1), "versions, and statements sent")
    assert "ReattachExecute" in said and "although" not in said, said


def undelivered_write(table: Table) -> None:
    """Spark says that it has no such statement, so it is sent again, unless the table has moved on meanwhile."""
    create(table)
    wire = connect(table)
    wire.on("SET spark.sql.session", lambda: Fate.SWALLOW)
    same(ask(table, "SELECT count(*) FROM t"), [(6,)], "the answer, when the session's first call is lost")
    wire.on("RESTORE TABLE", lambda: Fate.SWALLOW)
    [line], _ = apply(table, "restore", "--to", "2")
    same((line["version"], table.version(), wire.count("RESTORE TABLE")), (4, 4, 2), "versions, and statements sent")

    def overtake() -> Fate:
        table.sql("INSERT INTO $t VALUES (9, 'late')")
        return Fate.SWALLOW

    wire.on("RESTORE TABLE", overtake)
    refused(table, ["moved on to version 5", "no commit from it"], *RESTORE)
    same((table.version(), wire.count("RESTORE TABLE")), (5, 1), "the version, and statements sent")


def lost_write(table: Table) -> None:
    create(table)
    wire = connect(table)

    def vanish_before() -> Fate:
        wire.is_down = True
        return Fate.SWALLOW

    wire.on("RESTORE TABLE", vanish_before)
    refused(table, ["the outcome is unknown", "not sent again", "userMetadata deltaglass-"], *RESTORE)
    same((table.version(), wire.count("RESTORE TABLE")), (3, 1), "the version, and statements sent")
    wire.is_down = False

    def vanish() -> Fate:
        wire.is_down = True
        return Fate.CUT

    wire.on("RESTORE TABLE", vanish)
    [line], said = apply(table, "restore", "--to", "1")
    assert line["version"] == 4 and "The log has the commit, although" in said, said
    same((table.version(), wire.count("RESTORE TABLE")), (4, 1), "the version, and statements sent")


def refused_settings(table: Table) -> None:
    """A shared Databricks cluster refuses some settings."""
    create(table)
    wire = connect(table)
    wire.garbled = [b"SET spark.sql.session"]
    refused(table, ["nothing was changed"], *RESTORE)
    wire.garbled = [b"SET spark.databricks"]
    [line], said = apply(table, "restore", "--to", "1")
    assert line["version"] == 4 and "refused to set spark.databricks.delta.commitInfo.userMetadata" in said, said
    vacuum = ("vacuum", "--retain-hours", "0", "--force", "--spark", "--yes")
    refused(table, ["nothing was changed", "refuses to set", "retention"], *vacuum)
    same(wire.count("VACUUM "), 0, "vacuums sent")


CASES: dict[str, Case] = {
    f"connect_{case.__name__}": case
    for case in (
        cancelled_query,
        cancelled_write,
        broken_query,
        broken_write,
        undelivered_write,
        lost_write,
        refused_settings,
    )
}
