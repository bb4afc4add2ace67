"""Tests optimize and checkpoint on recent table features, with Spark as the other writer."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow.parquet as pq
from local_spark import Case, Table, same
from features import TRACKED, TYPED_STATISTICS, from_new_checkpoint


def create(table: Table, columns: str, *properties: str, clause: str = "") -> None:
    pairs = ", ".join("'delta.{}' = '{}'".format(*text.split("=")) for text in ("appendOnly=false", *properties))
    table.sql(f"CREATE TABLE $t ({columns}) USING delta {clause} TBLPROPERTIES ({pairs})")


def last_adds(table: Table) -> list[Any]:
    actions = table.lines("log", "--json")
    return [action["action"]["add"] for action in actions if action["kind"] == "add"]


def live_files(table: Table) -> list[Path]:
    return [table.root / unquote(line["path"]) for line in table.lines("files", "--json")]


def optimized(table: Table, shown: str, *flags: str) -> None:
    """Runs an optimize that must have work, and asserts that Spark then reads the same rows."""
    rows = table.rows(columns=shown)
    assert "version" in table.lines("optimize", "--yes", "--json", *flags)[0], "optimize did nothing"
    same(table.rows(columns=shown), rows, "the rows after optimize")


def clustering(table: Table) -> None:
    """Each engine takes the other's files for clustered, and ours are as narrow as Spark's."""
    columns = "id BIGINT, place STRUCT<`x axis`: INT>, y INT"
    tracked = ("enableRowTracking=true", "columnMapping.mode=name")
    create(table, columns, *tracked, clause="CLUSTER BY (place.`x axis`, y)")
    values = "id, named_struct('x axis', pmod(hash(id), 1000)), pmod(hash(id, 1), 1000)"
    for first in (0, 4000):
        table.sql(f"INSERT INTO $t SELECT {values} FROM range({first}, {first + 4000})")
    target = str(sum(path.stat().st_size for path in live_files(table)) // 16)
    optimized(table, TRACKED, "--target-size", target)
    ours = last_adds(table)
    same(len(ours), 16, "the number of files")
    width = "max(place.`x axis`) - min(place.`x axis`) + max(y) - min(y)"
    ((span,),) = table.sql(f"SELECT avg(s) FROM (SELECT {width} AS s FROM $t GROUP BY _metadata.file_path)")
    assert span < 700, f"a file spans {span} of 2,000, where 500 is the least"

    version = table.version()
    table.sql("OPTIMIZE $t")
    same(table.version(), version, "the version after Spark looked at our files")
    table.sql(f"INSERT INTO $t SELECT {values} FROM range(8000, 8010)")
    table.sql("OPTIMIZE $t")
    by_spark = last_adds(table)
    same(table.sql("SELECT count(*), count(DISTINCT _metadata.row_id) FROM $t"), [(8010, 8010)], "rows and ids")
    marks = [(add["tags"]["ZCUBE_ZORDER_BY"], add["clusteringProvider"]) for add in (ours[0], by_spark[0])]
    same(marks[0], marks[1], "the mark of a clustered file")
    same(table.lines("optimize", "--json", "--target-size", target)[0]["numRemovedFiles"], 0, "work on Spark's files")


def shredded_variants(table: Table) -> None:
    properties = ("feature.variantShredding=supported", "enableVariantShredding=true")
    create(table, "id BIGINT, v VARIANT, many ARRAY<VARIANT>", *properties)
    rich = '{"a":1,"s":"é💥","d":1.50,"l":[1,"x",null],"o":{"b":true}}'
    texts = [rich, '{"a":"other","z":1e300}', "null", '"text"']
    layouts = ["a bigint, s string, d decimal(9, 2), l array<string>, o struct<b: boolean>", "string", ""]
    for number, layout in enumerate(layouts):
        forced = {
            "spark.sql.variant.forceShreddingSchemaForTest": layout,
            "spark.sql.variant.inferShreddingSchema": "false",
        }
        rows = ", ".join(f"({10 * number + at}, '{text}')" for at, text in enumerate(texts))
        with table.settings(forced):
            source = f"VALUES {rows}, ({10 * number + 9}, NULL) AS r(id, j)"
            table.sql(f"INSERT INTO $t SELECT id, parse_json(j), array(parse_json(j)) FROM {source}")
    shredded = ["typed_value" in str(pq.read_schema(path)) for path in live_files(table)]
    assert any(shredded) and not all(shredded), f"which files Spark shredded: {shredded}"

    def read_here() -> list[Any]:
        return [(id, v and json.loads(v)) for id, v in sorted(table.query("SELECT id, v FROM t"))]

    by_spark = [(id, v and json.loads(v)) for id, v in sorted(table.sql("SELECT id, to_json(v) FROM $t"))]
    same(read_here(), by_spark, "the shredded variants as deltaglass reads them")
    optimized(table, "*, v IS NULL, is_variant_null(v), schema_of_variant(v), try_variant_get(v, '$.s', 'string')")
    same(read_here(), by_spark, "the rewritten variants as deltaglass reads them")
    table.sql("UPDATE $t SET id = -1 WHERE try_variant_get(v, '$.a', 'int') = 1")
    same(table.sql("SELECT count(*) FROM $t WHERE id = -1"), [(3,)], "rows that Spark found by a field")


def geospatial(table: Table) -> None:
    point = "X'0101000000000000000000F03F0000000000000040'"
    table.sql("SET spark.databricks.delta.geo.preview.enabled = true")
    create(table, "id BIGINT, flat GEOMETRY(4326), round STRUCT<place: GEOGRAPHY(4326)>")
    for id in (1, 2):
        table.sql(f"INSERT INTO $t SELECT {id}, ST_GeomFromWKB({point}, 4326), struct(ST_GeogFromWKB({point}))")
    table.sql("INSERT INTO $t SELECT 3, NULL, NULL")

    def types() -> set[str]:
        return {str([str(leaf.logical_type) for leaf in pq.ParquetFile(path).schema][1:]) for path in live_files(table)}

    before = types()
    optimized(table, "id, ST_AsBinary(flat), ST_Srid(flat), ST_AsBinary(round.place)")
    same(types(), before, "the Parquet types")
    table.sql("UPDATE $t SET id = 4 WHERE id = 1")


def collations(table: Table) -> None:
    """This Delta lacks the feature, and takes such a column only with its check of types off."""
    table.sql("SET spark.databricks.delta.schema.typeCheck.enabled = false")
    create(table, "id BIGINT, word STRING COLLATE UTF8_LCASE")
    for id, word in enumerate(["a", "B", "A"]):
        table.sql(f"INSERT INTO $t VALUES ({id}, '{word}')")
    optimized(table, "*")
    table.sql("INSERT INTO $t VALUES (3, 'b')")
    same(sorted(table.sql("SELECT id FROM $t WHERE word = 'b'")), [(1,), (3,)], "rows that match in any case")
    table.sql("RESET spark.databricks.delta.schema.typeCheck.enabled")


def partition_columns_and_ids(table: Table) -> None:
    """A new file has the columns and field ids that Spark gives one for Iceberg."""
    columns = "p DATE, id BIGINT, nest MAP<STRING, ARRAY<INT>>"
    create(table, columns, "columnMapping.mode=name", "enableIcebergCompatV2=true", clause="PARTITIONED BY (p)")
    for id in (1, 2):
        table.sql(f"INSERT INTO $t SELECT DATE'2024-02-29', {id}, map('k', array({id}))")

    def layout() -> list[str]:
        words = str(pq.ParquetFile(live_files(table)[0]).schema).split()
        return [f"{word} {name}" for word, name in zip(words, words[1:], strict=False) if "field_id" in word][1:]

    before = layout()
    optimized(table, "*")
    same(layout(), before, "the field ids")
    stored = pq.read_table(live_files(table)[0], partitioning=None).columns[-1]
    same([str(day) for day in stored], ["2024-02-29"] * 2, "the partition column in the file")


def lone_vector(table: Table) -> None:
    create(table, "id BIGINT", "enableDeletionVectors=true", "enableRowTracking=true")
    table.sql("INSERT INTO $t SELECT id FROM range(100)")
    table.sql("DELETE FROM $t WHERE id IN (0, 50)")
    optimized(table, TRACKED)
    same([add.get("deletionVector") for add in last_adds(table)], [None], "the vectors")
    table.sql("UPDATE $t SET id = -id WHERE id IN (7, 8)")
    version = table.version()
    changes = table.lines("changes", str(version - 1), str(version), "--format", "jsonl")
    pairs = sorted((old["id"], new["id"]) for old, new in zip(changes[::2], changes[1::2], strict=True))
    same(pairs, [(7, -7), (8, -8)], "updates of the only column, paired by row id")


def checkpoint_state(table: Table) -> None:
    """Spark's state from our checkpoint is the one that it gets from the commits."""
    properties = (*TYPED_STATISTICS, "checkpointPolicy=v2", "enableDeletionVectors=true", "enableRowTracking=true")
    create(table, "id BIGINT, city STRING", *properties, clause="PARTITIONED BY (city)")
    rows = table.spark.range(6).selectExpr("id", "elt(CAST(id % 3 AS INT) + 1, 'München', 'a b%', NULL) AS city")
    append = rows.write.format("delta").mode("append").option("txnAppId", "stream").option("txnVersion", 7)
    append.save(str(table.root))
    table.sql("DELETE FROM $t WHERE id = 0")
    table.sql("DELETE FROM $t WHERE city = 'a b%'")
    copy = from_new_checkpoint(table)
    same(copy.rows(columns=TRACKED), table.rows(columns=TRACKED), "the rows")
    append.save(str(copy.root))
    same(copy.version(), table.version(), "the version after a batch that the stream had written")
    for each in (table, copy):
        each.sql("INSERT INTO $t VALUES (9, 'Oslo')")
        each.sql("UPDATE $t SET id = 30 WHERE id = 3")
    same(copy.rows(columns=TRACKED), table.rows(columns=TRACKED), "the rows and ids after Spark wrote")


def checkpoint_pointer(table: Table) -> None:
    """Spark's checksum of the pointer that it wrote must not outlive it."""
    create(table, "id BIGINT", "checkpointInterval=2")
    for id in range(3):
        table.sql(f"INSERT INTO $t VALUES ({id})")
    table.run("checkpoint", "--yes")
    pointer = table.root / "_delta_log" / "_last_checkpoint"
    assert pointer.with_name("._last_checkpoint.crc").exists(), "Spark wrote no checksum"
    jvm = table.spark.sparkContext._jvm
    assert jvm is not None
    path = jvm.org.apache.hadoop.fs.Path(str(pointer))
    stream = path.getFileSystem(jvm.org.apache.hadoop.conf.Configuration()).open(path)
    same(json.loads(bytes(stream.readAllBytes()))["version"], 3, "the version that Hadoop reads")


CASES: dict[str, Case] = {
    f"upkeep_{case.__name__}": case
    for case in (
        clustering,
        shredded_variants,
        geospatial,
        collations,
        partition_columns_and_ids,
        lone_vector,
        checkpoint_state,
        checkpoint_pointer,
    )
}
