"""Tests what must hold on every cloud. deltalake writes each table, and reads what deltaglass makes of it."""

import json
import random
import time

import pyarrow as pa
from deltalake import write_deltalake
from relay import Answer, Exchange
from cloud_table import APPLY, Case, Trial


def reads(trial: Trial) -> None:
    trial.append(1, 2, 3, partition_by="part", configuration={"delta.enableChangeDataFeed": "true"})
    trial.append(4, 5)
    trial.peer().create_checkpoint()
    trial.peer().delete("id = 2")
    trial.peer().update(predicate="id = 5", updates={"id": "50"})
    for version in range(4):
        assert trial.ids("--at", version) == trial.peer_ids(version)
    assert trial.ids("--where", "part = 'a b%0'") == [4]
    assert [line["state"] for line in trial.lines("history", trial.url, "--json")] == ["readable"] * 4
    assert trial.lines("sql", trial.url, "SELECT sum(id) AS n FROM t", "--format", "jsonl") == [{"n": 58}]
    assert [row["value"] for row in trial.lines("trace", trial.url, "sum(id)", "--format", "jsonl")] == [6, 15, 13, 58]
    for flags in ([], ["--feed"]):
        changes = trial.lines("changes", trial.url, 1, 3, "--format", "jsonl", *flags)
        assert sorted(row["id"] for row in changes) == [2, 5, 50]
    assert trial.lines("doctor", trial.url, "--json") == []
    assert {"name": trial.home.name, "path": trial.url, "version": 3} in trial.lines(
        "tables", trial.cloud.url, "--json"
    )
    report = trial.home / "report.md"
    trial.output("report", trial.url, 1, 3, "--output", report)
    assert trial.url in report.read_text()


def long_log(trial: Trial) -> None:
    for number in range(136):
        trial.append(number)
        if number == 132:
            trial.peer().create_checkpoint()
    assert trial.lines("detail", trial.url, "--json")[0]["numRows"] == 136
    assert len(trial.relay.seen) <= 8, len(trial.relay.seen)
    assert [line["version"] for line in trial.lines("history", trial.url, "--limit", 2, "--json")] == [135, 134]
    assert trial.ids() == list(range(136))
    assert len(trial.lines("history", trial.url, "--json")) == 136
    trial.relay.set_hook(lambda _: None)
    assert len(trial.lines("history", trial.url, "--json")) == 136
    assert len(trial.relay.seen) <= 3, len(trial.relay.seen)


def maintenance(trial: Trial) -> None:
    trial.append(1, 2, partition_by="part")
    for number in (3, 4, 5):
        trial.append(number)
    trial.output("revert", trial.url, 1, *APPLY)
    assert trial.peer_ids() == [1, 2, 4, 5]
    trial.output("optimize", trial.url, *APPLY)
    trial.output("revert", trial.url, 3, *APPLY)
    assert trial.peer_ids() == [1, 2, 4]
    trial.output("restore", trial.url, "--to", 5, *APPLY)
    trial.output("retention", trial.url, "--log", "40 days", "--files", "9 days", *APPLY)
    time.sleep(2)
    assert len(trial.lines("vacuum", trial.url, "--retain-hours", 0, "--force", "--json", *APPLY)) == 6
    assert trial.lines("vacuum", trial.url, "--retain-hours", 0, "--force", "--json") == []
    assert trial.peer_ids() == trial.ids() == [1, 2, 4, 5]
    assert trial.lines("history", trial.url, "--json")[-1]["state"] == "data-missing"


def is_commit(exchange: Exchange, version: int) -> bool:
    return exchange.method == "PUT" and exchange.path.replace("%2E", ".").endswith(f"{version:020}.json")


def racing_commit(trial: Trial) -> None:
    """deltalake takes the version while our commit is on its way."""
    trial.append(1)
    trial.append(2)
    trial.relay.set_hook(lambda exchange: trial.append(3) if is_commit(exchange, 2) else None)
    assert trial.lines("optimize", trial.url, "--json", *APPLY)[0]["version"] == 3
    assert [commit["operation"] for commit in trial.peer().history()] == ["OPTIMIZE", "WRITE", "WRITE", "WRITE"]
    assert trial.peer_ids() == [1, 2, 3]

    trial.relay.set_hook(lambda exchange: trial.append(4) if is_commit(exchange, 4) else None)
    trial.refusal(["another writer"], "restore", trial.url, "--to", 0, *APPLY)
    assert trial.peer_ids() == [1, 2, 3, 4]


def lost_reply(trial: Trial) -> None:
    trial.append(1)
    trial.append(2)
    lost: list[Answer] = []

    def lose(exchange: Exchange) -> Answer | None:
        if lost or not is_commit(exchange, 2):
            return None
        lost.append(trial.relay.forward(exchange))
        return Answer(500)

    trial.relay.set_hook(lose)
    trial.output("optimize", trial.url, *APPLY)
    assert lost and trial.peer().version() == 2 and trial.peer_ids() == [1, 2]


def a_server_that_ignores_conditions_is_found_out(trial: Trial) -> None:
    trial.append(1)
    trial.append(2)
    trial.relay.set_hook(lambda exchange: Answer(201, headers={"etag": '"1"'}) if exchange.method == "PUT" else None)
    trial.refusal(["ignores conditional writes"], "optimize", trial.url, *APPLY)
    assert all("probe" in exchange.path for exchange in trial.relay.seen if exchange.method == "PUT")


def big_file(trial: Trial) -> None:
    """The new file is uploaded in parts."""
    noise = random.Random(0)
    for start in (0, 10_000):
        rows = pa.table({"id": range(start, start + 10_000), "noise": [noise.randbytes(1000) for _ in range(10_000)]})
        write_deltalake(trial.peer_url, rows, mode="append", storage_options=trial.cloud.options)
    trial.output("optimize", trial.url, *APPLY)
    assert sum(len(exchange.body) > 1 << 20 for exchange in trial.relay.seen) == 3
    query = "SELECT id, md5(noise) AS sum FROM t ORDER BY id"
    assert (
        trial.peer_rows(query) == trial.peer_rows(query, 1) == trial.lines("sql", trial.url, query, "--format", "jsonl")
    )
    assert json.loads(trial.output("detail", trial.url, "--json"))["numFiles"] == 1


CASES: list[Case] = [
    reads,
    long_log,
    maintenance,
    racing_commit,
    lost_reply,
    a_server_that_ignores_conditions_is_found_out,
    big_file,
]
