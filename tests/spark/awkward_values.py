"""Spark writes values that readers often get wrong, and deltaglass must read what Spark reads."""

from functools import partial

from local_spark import Case, Table, same

OLD_TIMES = [
    "0001-01-01 00:00:00",
    "1000-02-28 23:59:59.999999",
    "1000-03-01 00:00:00",
    "1582-10-04 23:30:00",
    "1582-10-15 00:30:00",
    "1850-06-01 12:00:00",
    "1899-12-31 12:00:00",
    "1900-01-02 00:00:00",
    "1930-06-01 12:00:00",
    "2024-06-01 12:00:00",
]


def legacy_calendar(zone: str, stored_as: str, table: Table) -> None:
    settings = {
        "spark.sql.session.timeZone": zone,
        "spark.sql.parquet.outputTimestampType": stored_as,
        "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
        "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
    }
    values = ", ".join(f"({id}, DATE'{time[:10]}', TIMESTAMP'{time}')" for id, time in enumerate(OLD_TIMES))
    with table.settings(settings):
        table.sql(f"CREATE TABLE $t USING delta AS SELECT * FROM VALUES {values} AS v(id, day, at)")
    wanted = table.sql("SELECT id, unix_date(day), unix_micros(at) FROM $t ORDER BY id")
    same(table.query("SELECT id, unix_date(day), unix_micros(at) FROM t ORDER BY id"), wanted, "days and times")


def vector_under_column_mapping(table: Table) -> None:
    from pyspark.ml.linalg import Vectors

    rows = table.spark.createDataFrame([(1, Vectors.dense([0.5, 2.0]))], ["id", "v"])
    rows.write.format("delta").option("delta.columnMapping.mode", "name").save(str(table.root))
    same(table.query("SELECT v['values'] FROM t"), [([0.5, 2.0],)], "the vector")


def change_feed(table: Table) -> None:
    settings = "'delta.enableChangeDataFeed' = 'true', 'delta.enableDeletionVectors' = 'true'"
    table.sql(f"CREATE TABLE $t (id BIGINT) USING delta TBLPROPERTIES ({settings})")
    table.sql("INSERT INTO $t SELECT id FROM range(4)")
    table.sql("INSERT INTO $t VALUES (9)")
    table.sql("DELETE FROM $t WHERE id = 1")
    table.run("optimize", "--yes")
    table.run("restore", "--to", "1", "--yes")
    ours = table.lines("changes", "0", "5", "--feed", "--format", "jsonl")
    wanted = table.sql(f"SELECT _commit_version, _change_type, id FROM table_changes_by_path('{table.root}', 1)")
    same(sorted((row["_commit_version"], row["_change_type"], row["id"]) for row in ours), sorted(wanted), "the feed")


CASES: dict[str, Case] = {
    f"read_legacy_{zone.replace('/', '_')}": partial(legacy_calendar, zone, stored_as)
    for zone, stored_as in [
        ("UTC", "INT96"),
        ("America/Los_Angeles", "TIMESTAMP_MICROS"),
        ("Asia/Kolkata", "INT96"),
        ("Europe/Dublin", "TIMESTAMP_MICROS"),
        ("Australia/Sydney", "INT96"),
    ]
}
CASES |= {"read_vector": vector_under_column_mapping, "read_change_feed": change_feed}
