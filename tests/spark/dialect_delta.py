"""Tests the parts of the Spark dialect that depend on a Delta table, on tables that Spark wrote."""

from local_spark import Case, Table, same
from dialect import Answer, difference, our_answer, spark_answer


def agree(table: Table, *queries: str) -> None:
    wrong = []
    for query in queries:
        query = query.replace("$t", f"delta.`{table.root}`")
        if fault := difference(our_answer(table, query), spark_answer(table, query)):
            wrong.append(f"{query} {fault}")
    assert not wrong, "\n".join(wrong)


def history_and_files(table: Table) -> None:
    properties = "'delta.enableChangeDataFeed' = 'true', 'delta.enableDeletionVectors' = 'true', 'owner.team' = 'x'"
    columns = "id BIGINT COMMENT 'key', day DATE, code CHAR(3), tags MAP<STRING, ARRAY<INT>>"
    table.sql(f"CREATE TABLE $t ({columns}) USING delta PARTITIONED BY (day) TBLPROPERTIES ({properties})")
    table.sql("INSERT INTO $t SELECT id, DATE '2026-03-01' + int(id % 2), repeat('a', int(id)), NULL FROM range(4)")
    table.sql("UPDATE $t SET code = 'b' WHERE id = 2")
    table.sql("DELETE FROM $t WHERE id = 1")
    files = "_metadata.file_path, _metadata.file_name, _metadata.file_size, input_file_name()"
    agree(
        table,
        f"SELECT * EXCEPT (_commit_timestamp) FROM table_changes_by_path('{table.root}', 0)",
        "SELECT id, _change_type, _commit_version FROM table_changes('$t', 2, 2) WHERE id > 0",
        f"SELECT id, {files} FROM $t",
        "SELECT id, _metadata.row_index FROM $t VERSION AS OF 1",
        "SELECT id, code, length(code), code = 'b', code = 'b    ', code IN ('aaa', 'b'), code < 'b' FROM $t",
        "SELECT id FROM $t WHERE code = '' OR code || '|' = 'b  |'",
        "SHOW TBLPROPERTIES $t",
        "SHOW TBLPROPERTIES $t ('owner.team')",
        "SHOW COLUMNS IN $t",
        "DESCRIBE $t",
    )
    extended = f"DESCRIBE EXTENDED delta.`{table.root}`"
    ours, theirs = our_answer(table, extended), spark_answer(table, extended)
    assert isinstance(ours, Answer) and isinstance(theirs, Answer), (ours, theirs)
    # Spark's name for a table without a catalog is its path.
    same([row for row in ours.rows if row not in theirs.rows and row[0] not in ("Name", "Location")], [], "other rows")


def variants(table: Table) -> None:
    table.sql("CREATE TABLE $t (id INT, v VARIANT) USING delta")
    texts = ['{"b": {"c": [1, 2.50, "x"]}, "a": null}', '"text"', "1e2", "[1e-7, 1e20, -0.10, 12345678901234567890]"]
    rows = ", ".join(f"({id}, parse_json('{text}'))" for id, text in enumerate(texts))
    table.sql(f"INSERT INTO $t VALUES {rows}, (9, NULL)")
    agree(
        table,
        "SELECT id, v, v::string, to_json(v), v:b.c[1]::decimal(5, 2), v:b.c[2]::string, is_variant_null(v:a) FROM $t",
        "SELECT id, try_cast(v AS DOUBLE), try_variant_get(v, '$[3]', 'decimal(25, 0)'), v:b FROM $t",
    )


CASES: dict[str, Case] = {"dialect_history_and_files": history_and_files, "dialect_variants": variants}
