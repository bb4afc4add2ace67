"""Tests `sql --spark` on a real Spark Connect server."""

import json
import ssl
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import features
from cluster import apply, ask, connect, create, refused
from local_spark import TOKEN, Case, Table, same
from tcp_proxy import TcpProxy


def versions(table: Table) -> None:
    create(table)
    connect(table)
    name = table.root.name
    same(ask(table, "SELECT id FROM t ORDER BY id DESC LIMIT 3; -- the newest"), [(5,), (4,), (3,)], "the latest")
    same(ask(table, "SELECT id FROM t ORDER BY -id", "--limit", "2"), [(5,), (4,)], "the first rows")
    same(ask(table, f"SELECT count(*) FROM {name}", "--at", "1"), [(2,)], "its own name at version 1")
    travel = "SELECT count(t.id) AS old, count(*) FROM t now LEFT JOIN t VERSION AS OF 1 ON now.id = t.id"
    same(ask(table, travel, "--at", "2"), [(2, 4)], "a join of two versions")
    same(ask(table, "WITH t AS (SELECT max(id) AS n FROM t@v2) SELECT * FROM t"), [(3,)], "a name that WITH hides")
    same([row[0] for row in ask(table, "DESCRIBE HISTORY t LIMIT 2")], [3, 2], "the history")
    same(table.run("sql", "SELECT * FROM t WHERE false", "--spark", "--format", "csv"), "id,name\n", "no rows")
    hour = "SELECT hour('2026-03-01 00:00:00Z')"
    same(ask(table, hour, "--time-zone", "Asia/Tokyo"), [(9,)], "the hour in the flag's zone")
    same(ask(table, f"SET TIME ZONE '-02:00'; {hour}"), [(22,)], "the hour in the statement's zone")
    same(ask(table, "DESCRIBE t")[0][:2], ("id", "bigint"), "the columns")
    assert "Physical Plan" in ask(table, "EXPLAIN FORMATTED SELECT * FROM t")[0][0]
    refused(table, ["only the latest"], "sql", "DESCRIBE t", "--at", "1", "--spark")
    refused(table, ["Spark says: [UNRESOLVED_COLUMN", "`nope`"], "sql", "SELECT nope FROM t", "--spark")


def folder(table: Table) -> None:
    """The folder's name has quotes and a variable, which Spark must take as plain text."""
    orders = replace(table, root=table.root / "sales" / "orders")
    create(orders, "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')")
    lake = replace(table, root=table.root.rename(table.root.with_name("it's a `${lake}`")))
    connect(lake)
    joined = "SELECT count(orders.id) FROM sales.orders, table_changes('sales.orders', 3) c WHERE c.id = orders.id"
    same(ask(lake, joined), [(2,)], "a folder's table and its feed")


def values(table: Table) -> None:
    variant = features.FEATURES["variantType"].columns
    feature = features.Feature(columns=features.EVERY_TYPE + variant)
    features.create(table, feature)
    features.insert(table, feature, 0)
    connect(table)
    for style in ("jsonl", "csv"):
        query = ("SELECT * FROM t ORDER BY id", "--format", style)
        same(table.run("sql", *query, "--spark"), table.run("sql", *query), f"every type as {style}")
    [(huge,)] = ask(table, "SELECT repeat('x', 6000000)")
    same(len(huge), 6_000_000, "a value over gRPC's usual limit")


def only_reads(table: Table) -> None:
    create(table)
    connect(table)
    path = f"delta.`{table.root}`"
    for write in (f"DELETE FROM {path}", f"FROM t INSERT INTO {path} SELECT *", f"EXPLAIN VACUUM {path}"):
        refused(table, ["read-only"], "sql", write, "--spark")
    for write in (
        f"WITH a AS (SELECT 1) DELETE FROM {path}",
        f"WITH a AS (SELECT 1) UPDATE {path} SET id = 0",
        f"WITH a AS (SELECT 9, '') -- Spark ends a comment here:\rINSERT INTO {path} \nSELECT * FROM a",
    ):
        refused(table, ["PARSE_SYNTAX_ERROR"], "sql", write, "--spark")
    same(table.version(), 3, "the version")
    same(ask(table, "SELECT count(*) FROM t", "--read-only"), [(6,)], "a query in read-only mode")


def self_signed_tls(table: Table) -> ssl.SSLContext:
    """Returns a server's TLS context, with a self-signed certificate that only deltaglass trusts."""
    key, certificate = (table.root.with_suffix(ending) for ending in (".key", ".pem"))
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-addext", "basicConstraints=critical,CA:FALSE", *names]
    subprocess.run(
        ["openssl", *request, "-keyout", str(key), "-out", str(certificate)], check=True, capture_output=True
    )
    table.variables["SSL_CERT_FILE"] = str(certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def logins(table: Table) -> None:
    create(table)
    plain = connect(table)
    for url, part in ((f"sc://127.0.0.1:{plain.port}/;token=wrong", "does not accept"), ("sc://127.0.0.1:9", "answer")):
        refused(table, [part], "sql", "SELECT 1", "--spark", url)
    tls = self_signed_tls(table)
    tls.set_alpn_protocols(["h2"])
    proxy = connect(table, tls)
    del table.variables["SPARK_REMOTE"]
    profiles = table.root.with_suffix(".cfg")
    profiles.write_text(f"[dev]\nhost = localhost:{proxy.port}\ntoken = {TOKEN}\ncluster_id = 0101-abc\n")
    table.variables["DATABRICKS_CONFIG_FILE"] = str(profiles)
    same(ask(table, "SELECT count(*) FROM t", "--profile", "dev"), [(6,)], "a profile's cluster, over TLS")
    del table.variables["SSL_CERT_FILE"]
    refused(table, ["certificate"], "sql", "SELECT 1", "--spark", "--profile", "dev")


def catalog_names(table: Table) -> None:
    """Spark has no connector for Unity Catalog here, so a stand-in gives the names of Spark's own catalog."""
    create(table)
    table.sql("CREATE SCHEMA sales")
    table.sql(f"CREATE TABLE sales.orders USING delta LOCATION '{table.root}'")
    table.sql("CREATE VIEW sales.large AS SELECT id FROM sales.orders WHERE id > 2")
    info = {"name": "orders", "table_id": "1", "data_source_format": "DELTA", "storage_location": table.root.as_uri()}

    class Catalog(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = json.dumps(info).encode()
            self.send_response_only(200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            """Refuses a request for credentials, as Databricks does until external access is switched on."""
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response_only(403)
            self.send_header("content-length", "0")
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Catalog)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    proxy = connect(table)
    table.variables["DATABRICKS_HOST"] = f"localhost:{TcpProxy(server.server_port, self_signed_tls(table)).port}"
    table.name = "uc://spark_catalog.sales.orders"
    query = "SELECT count(*) FROM spark_catalog.sales.orders JOIN large USING (id)"
    same(ask(table, query, "--at", "2"), [(1,)], "the table at version 2, with a view")
    whole_catalog = replace(table, name="uc://spark_catalog")
    same(ask(whole_catalog, "SELECT count(*) FROM sales.large"), [(3,)], "a view")
    for language in ("spark-sql", "pyspark"):
        code = table.run("code", "--as", language, "--at", "1")
        scope = {"spark": table.spark}
        exec(code if language == "pyspark" else f"df = spark.sql({code!r})", scope)  # noqa: S102
        assert "spark_catalog.sales.orders" in code and eval("df.count()", scope) == 2, code
    apply(table, "restore", "--to", "1")
    same((proxy.count("RESTORE TABLE spark_catalog.sales.orders "), len(table.rows())), (1, 2), "a restore by name")

    info["storage_location"] = "s3://lake/orders"
    table.variables["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
    refused(table, ["--own-credentials", "sql --spark"], "sql", "SELECT count(*) FROM t")
    same(ask(table, "SELECT count(*) FROM t"), [(2,)], "a table that only the cluster can read")
    same(ask(table, "SELECT count(*) FROM t JOIN sales.orders USING (id)", "--at", "3"), [(6,)], "its version 3")


CASES: dict[str, Case] = {
    f"connect_{case.__name__}": case for case in (versions, folder, values, only_reads, logins, catalog_names)
}
