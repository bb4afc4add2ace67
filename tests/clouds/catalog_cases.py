"""Tests tables by name, with the catalog's credentials. A case whose name starts with a cloud's runs on that cloud."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from azure.storage.blob import ContainerSasPermissions, generate_container_sas
from deltalake import write_deltalake
from relay import Response, Request, xml_error
from servers import ACCOUNT, ACCOUNT_KEY
from cloud_table import APPLY
from unity import Case, UnitySchema, temporary_keys

FEED = {"delta.enableChangeDataFeed": "true"}
READING = ["s3:GetObject", "s3:ListBucket"]


def reads(schema: UnitySchema) -> None:
    schema.append(1, 2, partition_by="part")
    schema.append(3)
    schema.register()
    for version in (0, 1):
        assert schema.ids("--at", version) == schema.peer_ids(version)
    assert [line["state"] for line in schema.lines("history", schema.url, "--json")] == ["readable"] * 2
    assert [row["id"] for row in schema.lines("changes", schema.url, 0, 1, "--format", "jsonl")] == [3]
    assert [row["value"] for row in schema.lines("trace", schema.url, "sum(id)", "--format", "jsonl")] == [3, 6]
    assert schema.lines("doctor", schema.url, "--json") == []
    assert schema.lines("detail", f"UC://`{schema.catalog}`.Sales.ORDERS", "--json")[0]["location"] == schema.location
    report = schema.home / "report.md"
    schema.output("report", schema.url, 0, 1, "--output", report)
    assert schema.url in report.read_text()
    assert set(schema.operations()) == {"READ"}
    schema.fails(["no credentials were found"], "rows", schema.location)


def lists_and_joins(schema: UnitySchema) -> None:
    schema.append(1, 2, 3)
    schema.register()
    people = schema.home / "some people"
    write_deltalake(people, pa.table({"id": [2, 3, 4], "name": ["Bob", "Cy", "Di"]}))
    schema.unity.call("POST", "/schemas", {"name": "hr-eu", "catalog_name": schema.catalog})
    schema.register("people", schema_name="hr-eu", storage_location=people.as_uri())
    schema.register("raw", data_source_format="PARQUET", storage_location=f"{schema.location}-raw")
    # The views fill more than one page of the server's listing.
    view = {"table_type": "VIEW", "view_definition": "SELECT 1", "data_source_format": None, "storage_location": None}
    for number in range(105):
        schema.register(f"view{number:03}", **view)

    listed = {line.pop("name"): line for line in schema.lines("tables", f"uc://{schema.catalog}", "--json")}
    assert listed[schema.url[5:]] == {"path": schema.url, "version": 0, "kind": "Delta table"}
    kinds = ["Delta table", "Delta table", "Parquet table"] + ["view"] * 105
    assert [line["kind"] for line in listed.values()] == kinds
    assert any("page_token=" in call.path for call in schema.calls.seen)
    for name, kind in (("view000", "view"), ("raw", "Parquet table")):
        done = schema.run("rows", f"uc://{schema.catalog}.sales.{name}")
        assert done.returncode == 1 and f"it is a {kind}, and not a Delta table" in done.stderr
    schema.fails(["is a folder of tables"], "rows", f"uc://{schema.catalog}.sales")
    schema.fails(["does not have it", "nope"], "rows", f"uc://{schema.catalog}.sales.nope")

    for place, left, right in (
        ("uc://", f"{schema.catalog}.sales.orders", f"{schema.catalog}.`hr-eu`.people"),
        (f"uc://{schema.catalog}", "sales.orders VERSION AS OF 0", "`hr-eu`.people"),
        (schema.url, "t", f"{schema.catalog.upper()}.`hr-eu`.people"),
    ):
        query = f"WITH w AS (SELECT id FROM {left}) SELECT name FROM w JOIN {right} USING (id) ORDER BY name"
        rows = schema.lines("sql", place, query, "--format", "jsonl")
        assert rows == [{"name": "Bob"}, {"name": "Cy"}], place


def writes(schema: UnitySchema) -> None:
    schema.append(1)
    schema.append(2)
    schema.register()
    s3 = schema.cloud
    schema.vend(lambda access: {"aws_temp_credentials": temporary_keys(s3, READING if access == "READ" else ["s3:*"])})
    assert f"OPTIMIZE {schema.url[5:]};" in schema.output("optimize", schema.url)
    schema.fails([f"writing to {schema.url} is off"], "optimize", schema.url, "--yes")
    assert set(schema.operations()) == {"READ"}
    schema.output("optimize", schema.url, *APPLY)
    assert schema.operations()[-2:] == ["READ", "READ_WRITE"]
    schema.output("revert", schema.url, 1, *APPLY)
    schema.output("vacuum", schema.url, "--retain-hours", 0, "--force", *APPLY)
    assert schema.peer_ids() == [1]


def renews(schema: UnitySchema) -> None:
    """Keys last three seconds, and the storage turns an expired one down."""
    schema.append(0)
    schema.register()
    ends: dict[str, float] = {}
    late = []

    def short_lived(_: str) -> dict[str, Any]:
        keys = temporary_keys(schema.cloud, READING)
        ends[keys["session_token"]] = time.time() + 3
        return {"aws_temp_credentials": keys, "expiration_time": int(ends[keys["session_token"]] * 1000)}

    def check(request: Request) -> Response | None:
        if time.time() < ends[request.headers["x-amz-security-token"]]:
            return None
        late.append(request.path)
        return xml_error(400, "ExpiredToken")

    schema.vend(short_lived)
    schema.relay.set_hook(check)
    with schema.following() as versions:
        assert next(versions) == 0
        time.sleep(4)
        schema.append(1)
        assert next(versions) == 1
    assert len(ends) > 1 and not late, (len(ends), late)


def finds_the_region(schema: UnitySchema) -> None:
    """Reading and writing each have a login of their own."""
    schema.append(1)
    schema.append(2)
    schema.register()
    moved = Response(301, headers={"x-amz-bucket-region": "eu-west-1"})
    schema.relay.set_hook(lambda request: None if "/eu-west-1/" in request.headers["authorization"] else moved)
    schema.output("optimize", schema.url, *APPLY)
    assert schema.ids() == [1, 2]


def takes_the_catalogs_endpoint(schema: UnitySchema) -> None:
    schema.append(1)
    schema.register()
    place = {"s3_compatible": {"endpoint": schema.relay.url, "region": "us-east-1"}}
    keys = temporary_keys(schema.cloud, READING)
    schema.vend(lambda _: {"aws_temp_credentials": keys, "external_location_settings": place})
    schema.environment["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
    assert schema.ids() == [1]


def azure_sas(schema: UnitySchema) -> None:
    schema.append(1)
    schema.append(2)
    schema.register(storage_location=f"abfss://lake@{ACCOUNT}.dfs.core.windows.net/{schema.catalog}")

    def sas(access: str) -> dict[str, Any]:
        rights = ContainerSasPermissions.from_string("rl" if access == "READ" else "racwdl")
        expiry = datetime.now(UTC) + timedelta(hours=1)
        token = generate_container_sas(ACCOUNT, "lake", ACCOUNT_KEY, permission=rights, expiry=expiry)
        return {"azure_user_delegation_sas": {"sas_token": token}}

    schema.vend(sas)
    # For an emulator, object_store takes no credentials but the account's key.
    schema.unset("AZURE_STORAGE_USE_EMULATOR")
    schema.environment["AZURE_STORAGE_ENDPOINT"] = f"{schema.relay.url}/{ACCOUNT}"
    assert schema.ids() == [1, 2]
    schema.output("restore", schema.url, "--to", 0, *APPLY)
    assert schema.peer_ids() == [1] and all("sig=" in request.path for request in schema.relay.seen)


def gcs_token(schema: UnitySchema) -> None:
    schema.append(1)
    schema.register()
    schema.unset("GOOGLE_SERVICE_ACCOUNT")
    schema.environment["GOOGLE_BASE_URL"] = schema.relay.url
    schema.vend(lambda _: {"gcp_oauth_token": {"oauth_token": "dummy-token"}})
    denied = xml_error(401, "AuthenticationRequired")
    schema.relay.set_hook(lambda request: None if request.headers["authorization"] == "Bearer dummy-token" else denied)
    assert schema.ids() == [1]


def copied_code(schema: UnitySchema) -> None:
    folder = schema.home / "folder"
    for number in (1, 2):
        write_deltalake(folder, pa.table({"id": [number]}), mode="append", configuration=FEED)
    schema.register(storage_location=folder.as_uri())
    name = schema.url[5:]
    assert (
        schema.output("code", schema.url, "--as", "spark-sql", "--at", 0) == f"SELECT * FROM {name} VERSION AS OF 0;\n"
    )
    assert f'.table("{name}")' in schema.output("code", schema.url, "--as", "pyspark", "--stream")
    flowgroup = schema.output("code", schema.url, "--as", "plumber")
    assert flowgroup.count(f'catalog: "{schema.catalog}"\n      schema: "sales"') == 2 and "#" not in flowgroup
    for flags, ids in ((["--at", "0"], [1]), (["--feed", "--at", "1"], [2])):
        polars = schema.output("code", schema.url, "--as", "polars", *flags) + "print(df['id'].to_list())"
        printed = subprocess.check_output([sys.executable, "-c", polars], env=schema.environment, timeout=60)
        assert json.loads(printed) == ids


CASES: list[Case] = [
    reads,
    lists_and_joins,
    writes,
    renews,
    finds_the_region,
    takes_the_catalogs_endpoint,
    azure_sas,
    gcs_token,
    copied_code,
]
