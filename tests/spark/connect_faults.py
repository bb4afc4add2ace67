"""Tests cancels and broken connections on a real Spark Connect server."""

import threading
from contextlib import suppress

from cluster import active_jobs, apply, ask, cancel_when, connect, create, refused, wait_until
from local_spark import Case, Table, same
from tcp_proxy import Delivery

ENDLESS = "SELECT max(hash(id)) FROM range(100000000000000)"
RESTORE = ("restore", "--to", "1", "--spark", "--yes")


def cancelled_query(table: Table) -> None:
    create(table)
    proxy = connect(table)
    stderr = cancel_when(table, lambda: proxy.count("max(hash") and active_jobs(table), "sql", ENDLESS, "--spark")
    assert "cancelled" in stderr, stderr
    wait_until(lambda: not active_jobs(table), "the end of the query")
    same(len(ask(table, "SELECT id FROM range(100000000000000)", "--limit", "5")), 5, "the start of an endless result")


def cancelled_write(table: Table) -> None:
    """The write waits behind a query that has the only core."""
    create(table)
    proxy = connect(table)

    def hog() -> None:
        with suppress(Exception):
            table.sql(ENDLESS)

    def occupy() -> Delivery:
        threading.Thread(target=hog, daemon=True).start()
        wait_until(lambda: active_jobs(table), "the other query")
        return Delivery.PASS

    proxy.on("RESTORE TABLE", occupy)
    try:
        stderr = cancel_when(table, lambda: len(active_jobs(table)) > 1, *RESTORE)
        assert "Spark was told to stop" in stderr and "no commit from it" in stderr, stderr
        wait_until(lambda: len(active_jobs(table)) == 1, "the end of the restore")
    finally:
        table.spark.sparkContext.cancelAllJobs()
    same(table.sql("SELECT count(*) FROM $t"), [(6,)], "the rows")


def broken_query(table: Table) -> None:
    create(table)
    proxy = connect(table)
    proxy.reply_limit = 3_000_000
    rows = ask(table, "SELECT id FROM range(0, 1000000, 1, 50)")
    assert rows == [(number,) for number in range(1_000_000)], "rows were lost, or came twice"
    assert proxy.connections > 2 and proxy.count("FROM range") == 1, proxy.connections


def broken_write(table: Table) -> None:
    create(table)
    proxy = connect(table)
    proxy.on("RESTORE TABLE", lambda: Delivery.LOSE_REPLY)
    [line], stderr = apply(table, "restore", "--to", "1")
    same((line["version"], table.version(), proxy.count("RESTORE TABLE")), (4, 4, 1), "versions, and statements sent")
    assert "ReattachExecute" in stderr and "although" not in stderr, stderr


def undelivered_write(table: Table) -> None:
    """Spark says that it has no such statement, so it is sent again, unless the table has moved on meanwhile."""
    create(table)
    proxy = connect(table)
    proxy.on("SET spark.sql.session", lambda: Delivery.LOSE_REQUEST)
    same(ask(table, "SELECT count(*) FROM t"), [(6,)], "the answer, when the session's first call is lost")
    proxy.on("RESTORE TABLE", lambda: Delivery.LOSE_REQUEST)
    [line], _ = apply(table, "restore", "--to", "2")
    same((line["version"], table.version(), proxy.count("RESTORE TABLE")), (4, 4, 2), "versions, and statements sent")

    def overtake() -> Delivery:
        table.sql("INSERT INTO $t VALUES (9, 'late')")
        return Delivery.LOSE_REQUEST

    proxy.on("RESTORE TABLE", overtake)
    refused(table, ["moved on to version 5", "no commit from it"], *RESTORE)
    same((table.version(), proxy.count("RESTORE TABLE")), (5, 1), "the version, and statements sent")


def lost_write(table: Table) -> None:
    create(table)
    proxy = connect(table)

    def vanish_before() -> Delivery:
        proxy.is_down = True
        return Delivery.LOSE_REQUEST

    proxy.on("RESTORE TABLE", vanish_before)
    refused(table, ["the outcome is unknown", "not sent again", "userMetadata deltaglass-"], *RESTORE)
    same((table.version(), proxy.count("RESTORE TABLE")), (3, 1), "the version, and statements sent")
    proxy.is_down = False

    def vanish() -> Delivery:
        proxy.is_down = True
        return Delivery.LOSE_REPLY

    proxy.on("RESTORE TABLE", vanish)
    [line], stderr = apply(table, "restore", "--to", "1")
    assert line["version"] == 4 and "The log has the commit, although" in stderr, stderr
    same((table.version(), proxy.count("RESTORE TABLE")), (4, 1), "the version, and statements sent")


def refused_settings(table: Table) -> None:
    """A shared Databricks cluster refuses some settings."""
    create(table)
    proxy = connect(table)
    proxy.garbled = [b"SET spark.sql.session"]
    refused(table, ["nothing was changed"], *RESTORE)
    proxy.garbled = [b"SET spark.databricks"]
    [line], stderr = apply(table, "restore", "--to", "1")
    assert line["version"] == 4 and "refused to set spark.databricks.delta.commitInfo.userMetadata" in stderr, stderr
    vacuum = ("vacuum", "--retain-hours", "0", "--force", "--spark", "--yes")
    refused(table, ["nothing was changed", "refuses to set", "retention"], *vacuum)
    same(proxy.count("VACUUM "), 0, "vacuums sent")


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
