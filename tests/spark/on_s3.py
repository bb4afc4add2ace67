"""Runs a real Spark on MinIO through s3a://. It reads what deltaglass writes there, and runs its plans.

    on_s3.py BINARY JARS MINIO

JARS is a folder with the jars that pom.xml names.
"""

import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from cluster import apply, ask, connect, create, refused
from local_spark import Table, same, start_spark
from deltalake import write_deltalake

sys.path.append(str(Path(__file__).resolve().parent.parent / "clouds"))
from runner import isolate_process, run_cases
from servers import KEY_ID, SECRET, s3_client, s3_options, start_minio

APPLY = ("--yes", "--allow-writes", "--sole-writer")
NO_RETENTION = ("--retain-hours", "0", "--force")


def ids(table: Table) -> list[int]:
    """Returns the ids that Spark reads, and asserts that deltaglass reads the same."""
    query = "SELECT id FROM $t ORDER BY id"
    found = table.sql(query)
    same(table.query(query.replace("$t", "t")), found, "the ids")
    return [number for (number,) in found]


def reads_what_we_write(table: Table) -> None:
    create(table, "PARTITIONED BY (name) TBLPROPERTIES (delta.enableDeletionVectors = true)")
    table.sql("INSERT INTO $t VALUES (6, 'a b%=/é'), (7, 'a b%=/é')")
    table.sql("INSERT INTO $t VALUES (8, 'a b%=/é')")
    table.sql("DELETE FROM $t WHERE id = 6")
    refused(table, ["Spark wrote version 6", "--sole-writer"], "optimize", "--yes", "--allow-writes")
    table.run("optimize", *APPLY)
    table.run("revert", "2", "--key", "id", *APPLY)
    table.run("checkpoint", *APPLY)
    # An object's time has only whole seconds.
    time.sleep(2)
    assert table.lines("vacuum", *NO_RETENTION, "--json", *APPLY)
    same(ids(table), [0, 1, 4, 5, 7, 8], "the ids after our writes")
    table.sql("UPDATE $t SET id = 80 WHERE id = 8")
    same(ids(table), [0, 1, 4, 5, 7, 80], "the ids after Spark's next write")


def runs_our_plans(table: Table) -> None:
    create(table)
    connect(table)
    same(ask(table, "SELECT count(*) FROM t", "--at", "1"), [(2,)], "the rows of version 1")
    apply(table, "revert", "2", "--key", "id", "--allow-writes")
    same(ids(table), [0, 1, 4, 5], "the ids after the revert")
    apply(table, "restore", "--to", "2", "--allow-writes")
    apply(table, "optimize", "--allow-writes")
    time.sleep(2)
    planned = table.lines("vacuum", *NO_RETENTION, "--json")
    deleted, _ = apply(table, "vacuum", *NO_RETENTION, "--allow-writes")
    assert planned and sorted(deleted, key=str) == sorted(planned, key=str), (planned, deleted)
    same(table.lines("vacuum", *NO_RETENTION, "--json"), [], "what is left to delete")
    same(ids(table), [0, 1, 2, 3], "the ids at the end")
    same(table.lines("history", "--json")[0]["operation"], "OPTIMIZE", "the last commit, since a vacuum makes none")

    options = {name: value for name, value in table.variables.items() if name.startswith("AWS_")}
    write_deltalake(str(table.url), pa.table({"id": [9], "name": ["late"]}), mode="append", storage_options=options)
    refused(table, ["delta-rs wrote version 7", "--sole-writer"], "optimize", "--spark", "--yes", "--allow-writes")
    apply(table, "optimize", "--allow-writes", "--sole-writer")


def main(binary: str, jars: str, minio: str) -> int:
    isolate_process()
    with tempfile.TemporaryDirectory() as scratch, start_minio(minio, Path(scratch)) as port:
        s3_client(port).create_bucket(Bucket="lake")
        s3a = {
            "endpoint": f"http://127.0.0.1:{port}",
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            # The default chain ends at the metadata address.
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": KEY_ID,
            "secret.key": SECRET,
            "buffer.dir": scratch,
        }
        spark = start_spark(Path(jars), Path(scratch), {f"spark.hadoop.fs.s3a.{key}": s3a[key] for key in s3a})
        cases = {case.__name__: case for case in (reads_what_we_write, runs_our_plans)}

        def run(name: str) -> None:
            url = f"s3a://lake/{name}"
            cases[name](Table(spark, Path(binary).absolute(), Path(scratch, name), variables=s3_options(port), url=url))

        status = run_cases(dict.fromkeys(cases, run), ())
        spark.stop()
        return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
