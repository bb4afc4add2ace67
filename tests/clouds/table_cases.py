"""Tests what must hold on every cloud. deltalake writes each table, and reads what deltaglass makes of it."""

import json
import random
import time

import pyarrow as pa
from deltalake import write_deltalake
from relay import Response, Request
from cloud_table import APPLY, Case, CloudTable


def reads(table: CloudTable) -> None:
    table.append(1, 2, 3, partition_by="part", configuration={"delta.enableChangeDataFeed": "true"})
    table.append(4, 5)
    table.peer().create_checkpoint()
    table.peer().delete("id = 2")
    table.peer().update(predicate="id = 5", updates={"id": "50"})
    for version in range(4):
        assert table.ids("--at", version) == table.peer_ids(version)
    assert table.ids("--where", "part = 'a b%0'") == [4]
    assert [line["state"] for line in table.lines("history", table.url, "--json")] == ["readable"] * 4
    assert table.lines("sql", table.url, "SELECT sum(id) AS n FROM t", "--format", "jsonl") == [{"n": 58}]
    assert [row["value"] for row in table.lines("trace", table.url, "sum(id)", "--format", "jsonl")] == [6, 15, 13, 58]
    for flags in ([], ["--feed"]):
        changes = table.lines("changes", table.url, 1, 3, "--format", "jsonl", *flags)
        assert sorted(row["id"] for row in changes) == [2, 5, 50]
    assert table.lines("doctor", table.url, "--json") == []
    assert {"name": table.home.name, "path": table.url, "version": 3} in table.lines(
        "tables", table.cloud.url, "--json"
    )
    report = table.home / "report.md"
    table.output("report", table.url, 1, 3, "--output", report)
    assert table.url in report.read_text()


def long_log(table: CloudTable) -> None:
    for number in range(136):
        table.append(number)
        if number == 132:
            table.peer().create_checkpoint()
    assert table.lines("detail", table.url, "--json")[0]["numRows"] == 136
    assert len(table.relay.seen) <= 8, len(table.relay.seen)
    assert [line["version"] for line in table.lines("history", table.url, "--limit", 2, "--json")] == [135, 134]
    assert table.ids() == list(range(136))
    assert len(table.lines("history", table.url, "--json")) == 136
    table.relay.set_hook(lambda _: None)
    assert len(table.lines("history", table.url, "--json")) == 136
    assert len(table.relay.seen) <= 3, len(table.relay.seen)


def maintenance(table: CloudTable) -> None:
    table.append(1, 2, partition_by="part")
    for number in (3, 4, 5):
        table.append(number)
    table.output("revert", table.url, 1, *APPLY)
    assert table.peer_ids() == [1, 2, 4, 5]
    table.output("optimize", table.url, *APPLY)
    table.output("revert", table.url, 3, *APPLY)
    assert table.peer_ids() == [1, 2, 4]
    table.output("restore", table.url, "--to", 5, *APPLY)
    table.output("retention", table.url, "--log", "40 days", "--files", "9 days", *APPLY)
    time.sleep(2)
    assert len(table.lines("vacuum", table.url, "--retain-hours", 0, "--force", "--json", *APPLY)) == 6
    assert table.lines("vacuum", table.url, "--retain-hours", 0, "--force", "--json") == []
    assert table.peer_ids() == table.ids() == [1, 2, 4, 5]
    assert table.lines("history", table.url, "--json")[-1]["state"] == "data-missing"


def is_commit(request: Request, version: int) -> bool:
    return request.method == "PUT" and request.path.replace("%2E", ".").endswith(f"{version:020}.json")


def racing_commit(table: CloudTable) -> None:
    """deltalake takes the version while our commit is on its way."""
    table.append(1)
    table.append(2)
    table.relay.set_hook(lambda request: table.append(3) if is_commit(request, 2) else None)
    assert table.lines("optimize", table.url, "--json", *APPLY)[0]["version"] == 3
    assert [commit["operation"] for commit in table.peer().history()] == ["OPTIMIZE", "WRITE", "WRITE", "WRITE"]
    assert table.peer_ids() == [1, 2, 3]

    table.relay.set_hook(lambda request: table.append(4) if is_commit(request, 4) else None)
    table.fails(["another writer"], "restore", table.url, "--to", 0, *APPLY)
    assert table.peer_ids() == [1, 2, 3, 4]


def lost_reply(table: CloudTable) -> None:
    table.append(1)
    table.append(2)
    lost: list[Response] = []

    def lose(request: Request) -> Response | None:
        if lost or not is_commit(request, 2):
            return None
        lost.append(table.relay.forward(request))
        return Response(500)

    table.relay.set_hook(lose)
    table.output("optimize", table.url, *APPLY)
    assert lost and table.peer().version() == 2 and table.peer_ids() == [1, 2]


def a_server_that_ignores_conditions_is_found_out(table: CloudTable) -> None:
    table.append(1)
    table.append(2)
    table.relay.set_hook(lambda request: Response(201, headers={"etag": '"1"'}) if request.method == "PUT" else None)
    table.fails(["ignores conditional writes"], "optimize", table.url, *APPLY)
    assert all("probe" in request.path for request in table.relay.seen if request.method == "PUT")


def big_file(table: CloudTable) -> None:
    """The new file is uploaded in parts."""
    noise = random.Random(0)
    for start in (0, 10_000):
        rows = pa.table({"id": range(start, start + 10_000), "noise": [noise.randbytes(1000) for _ in range(10_000)]})
        write_deltalake(table.peer_url, rows, mode="append", storage_options=table.cloud.options)
    table.output("optimize", table.url, *APPLY)
    assert sum(len(request.body) > 1 << 20 for request in table.relay.seen) == 3
    query = "SELECT id, md5(noise) AS sum FROM t ORDER BY id"
    assert (
        table.peer_rows(query) == table.peer_rows(query, 1) == table.lines("sql", table.url, query, "--format", "jsonl")
    )
    assert json.loads(table.output("detail", table.url, "--json"))["numFiles"] == 1


CASES: list[Case] = [
    reads,
    long_log,
    maintenance,
    racing_commit,
    lost_reply,
    a_server_that_ignores_conditions_is_found_out,
    big_file,
]
