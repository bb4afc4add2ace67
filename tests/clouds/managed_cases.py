"""Tests catalog-managed tables. deltalake writes and reads a plain twin, whose commits the server then ratifies."""

import json
import time
import uuid
from typing import Any

from relay import Response, Request, reply
from servers import s3_client
from cloud_table import APPLY
from unity import ID, Case, UnitySchema, failure


class ManagedTable:
    def __init__(self, schema: UnitySchema) -> None:
        self.schema = schema
        self.s3 = s3_client(schema.relay.upstream)
        self.path = f"/delta/v1/catalogs/{schema.catalog}/schemas/sales"
        staging = schema.unity.call("POST", f"{self.path}/staging-tables", {"name": "orders"})
        self.id = staging["table-id"]
        self.key = staging["location"].removeprefix("s3://lake/")
        schema.append(0)
        protocol, properties = staging["required-protocol"], staging["required-properties"]
        features = {"readerFeatures": protocol["reader-features"], "writerFeatures": protocol["writer-features"]}
        actions = self.mirror(0)
        for action in actions:
            action.get("protocol", {}).update({"minReaderVersion": 3, "minWriterVersion": 7} | features)
            action.get("metaData", {}).update({"configuration": properties})
        self.put(f"{0:020}.json", actions)
        table = {"name": "orders", "table-type": "MANAGED", "location": staging["location"], "protocol": protocol}
        details = {"columns": {"type": "struct", "fields": [ID]}, "properties": properties}
        schema.unity.call("POST", f"{self.path}/tables", table | details | {"last-commit-timestamp-ms": 1})

    def mirror(self, version: int) -> list[dict[str, Any]]:
        """Copies the data files of one of the twin's commits, and returns its actions."""
        twin = self.schema.catalog
        content = self.s3.get_object(Bucket="lake", Key=f"{twin}/_delta_log/{version:020}.json")["Body"].read()
        actions = [json.loads(line) for line in content.splitlines()]
        for path in [action["add"]["path"] for action in actions if "add" in action]:
            self.s3.copy_object(Bucket="lake", Key=f"{self.key}/{path}", CopySource=f"lake/{twin}/{path}")
        for action in actions:
            action.get("commitInfo", {}).update({"inCommitTimestamp": int(time.time() * 1000)})
        return actions

    def put(self, name: str, actions: list[dict[str, Any]]) -> int:
        content = "".join(json.dumps(action) + "\n" for action in actions).encode()
        self.s3.put_object(Bucket="lake", Key=f"{self.key}/_delta_log/{name}", Body=content)
        return len(content)

    def update(self, update: dict[str, Any]) -> None:
        body = {"requirements": [{"type": "assert-table-uuid", "uuid": self.id}], "updates": [update]}
        self.schema.unity.call("POST", f"{self.path}/tables/orders", body)

    def commit(self) -> str:
        """Ratifies the twin's latest version, beside a rejected staged commit, and returns its key."""
        version = self.schema.peer().version()
        self.put(f"_staged_commits/{version:020}.{uuid.UUID(int=0)}.json", self.mirror(0)[:1])
        name = f"{version:020}.{uuid.uuid4()}.json"
        size = self.put(f"_staged_commits/{name}", self.mirror(version))
        now = int(time.time() * 1000)
        commit = {"version": version, "timestamp": now, "file-name": name, "file-size": size}
        self.update({"action": "add-commit", "commit": commit | {"file-modification-timestamp": now}})
        return f"{self.key}/_delta_log/_staged_commits/{name}"

    def publish(self, version: int, staged: str) -> None:
        self.s3.copy_object(Bucket="lake", Key=f"{self.key}/_delta_log/{version:020}.json", CopySource=f"lake/{staged}")
        self.update({"action": "set-latest-backfilled-version", "latest-published-version": version})
        self.s3.delete_object(Bucket="lake", Key=staged)


def with_three_commits(schema: UnitySchema) -> tuple[ManagedTable, str]:
    """Version 1 is published, and 2 and 3 are not. The folder also has a 2 and a 4 that the catalog never took."""
    table = ManagedTable(schema)
    schema.append(1, 2)
    table.publish(1, table.commit())
    schema.peer().delete("id = 1")
    table.commit()
    schema.append(3)
    last = table.commit()
    for version in (2, 4):
        table.put(f"{version:020}.json", table.mirror(0)[:1])
    return table, last


def check_versions(schema: UnitySchema) -> None:
    assert [line["version"] for line in schema.lines("history", schema.url, "--json")] == [3, 2, 1, 0]
    assert schema.ids() == schema.peer_ids() == [0, 2, 3]


def managed_reads(schema: UnitySchema) -> None:
    table, last = with_three_commits(schema)
    check_versions(schema)
    for version in range(3):
        assert schema.ids("--at", version) == schema.peer_ids(version)
    assert schema.ids("--where", "id > 2") == [3]
    assert [row["id"] for row in schema.lines("changes", schema.url, 1, 2, "--format", "jsonl")] == [1]
    assert schema.lines("tables", f"uc://{schema.catalog}", "--json")[0]["version"] == 3
    assert "add" in schema.output("log", schema.url) and "may hold commits" not in schema.run("rows", schema.url).stderr
    assert not any("prefix=" in request.path and "_staged" in request.path for request in schema.relay.seen)
    assert [line for line in schema.lines("doctor", schema.url, "--json") if line["severity"] == "error"] == []
    schema.fails(["no version 4"], "rows", schema.url, "--at", 4)
    table.s3.delete_object(Bucket="lake", Key=last)
    done = schema.run("rows", schema.url)
    assert done.returncode == 1 and last in done.stderr, done.stderr[-800:]


def managed_is_never_written(schema: UnitySchema) -> None:
    with_three_commits(schema)
    plans: list[tuple[object, ...]] = [("restore", "--to", 1), ("revert", 3), ("optimize",), ("vacuum",)]
    for command, *flags in [*plans, ("retention", "--log", "9 days", "--files", "8 days")]:
        schema.fails(["only its catalog", "--spark"], command, schema.url, *flags, *APPLY)
    plan = schema.output("restore", schema.url, "--to", 1, "--spark", "sc://127.0.0.1:9")
    assert f"RESTORE TABLE {schema.url[5:]} TO VERSION AS OF 1" in plan and "becomes version 4" in plan
    assert set(schema.operations()) == {"READ"} and {request.method for request in schema.relay.seen} <= {"GET", "HEAD"}


def managed_is_followed(schema: UnitySchema) -> None:
    table = ManagedTable(schema)
    with schema.following() as versions:
        assert next(versions) == 0
        schema.append(1)
        staged = table.commit()
        assert next(versions) == 1
        table.publish(1, staged)
        table.put(f"{2:020}.json", [{"commitInfo": {"operation": "NEVER RATIFIED"}}])
        asked = len(schema.calls.seen)
        while len(schema.calls.seen) < asked + 2:
            time.sleep(0.1)
        for version in (2, 3):
            schema.append(version)
            table.commit()
        assert [next(versions), next(versions)] == [2, 3]


def managed_on_an_older_server(schema: UnitySchema) -> None:
    """An older server has only the preview call, which gives one commit at a time, and lists no table properties."""
    with_three_commits(schema)

    def older(call: Request) -> Response | None:
        if "/delta/v1/" in call.path:
            return failure(404, "NOT_FOUND", "no such endpoint")
        body = json.loads(schema.calls.forward(call).body)
        body.pop("properties", None)
        if "commits" in body:
            body["commits"] = sorted(body["commits"], key=lambda commit: commit["version"])[:1]
        return reply(body)

    schema.calls.set_hook(older)
    check_versions(schema)


def managed_without_its_catalog(schema: UnitySchema) -> None:
    with_three_commits(schema)
    for response, part in (
        (failure(403, "PERMISSION_DENIED", "No."), "SELECT"),
        (reply({"commits": []}), "names no latest version"),
        (reply({"latest-table-version": 3, "metadata": {"table-uuid": "another"}}), "made again"),
        (reply({"latest-table-version": 3, "commits": [{"version": 3, "file-name": "../x"}]}), "its staged commits"),
    ):
        schema.stub("/delta/", response)
        schema.fails(["cannot learn which commits", part], "rows", schema.url)


CASES: list[Case] = [
    managed_reads,
    managed_is_never_written,
    managed_is_followed,
    managed_on_an_older_server,
    managed_without_its_catalog,
]
