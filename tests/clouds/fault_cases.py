"""Tests faults of the network and of the server. They pass through one transport, so S3 mostly stands for all."""

import json
import stat
import threading
import time
from dataclasses import replace
from email.utils import formatdate

from relay import Response, Request, xml_error
from servers import s3_client
from cloud_table import Case, CloudTable


def each_fault_has_its_words(table: CloudTable) -> None:
    table.append(1)
    faults = [
        (Response(301, headers={"x-amz-bucket-region": "eu-west-1"}), ["region eu-west-1", "aws_region=eu-west-1"]),
        (xml_error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>"), ["region eu-west-2"]),
        (xml_error(403, "AccessDenied"), ["access is denied"]),
        (xml_error(403, "RequestTimeTooSkewed"), ["clock"]),
        (xml_error(503, "SlowDown"), ["throttling"]),
    ]
    for response, words in faults:
        for ending in (".json", ".parquet"):

            def fail(request: Request, response: Response = response, ending: str = ending) -> Response | None:
                return response if request.path.endswith(ending) else None

            table.output("cache", "--clear")
            table.relay.set_hook(fail)
            table.fails([ending, *words], "rows", table.url)
    table.environment["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
    table.fails(["127.0.0.1:9 does not answer", "online"], "rows", table.url)


def no_such_bucket(table: CloudTable) -> None:
    scheme = table.url.partition(":")[0]
    table.fails(["no such", f"{scheme}://nowhere"], "history", f"{scheme}://nowhere/t")


def replies_that_break_off_are_asked_for_again(table: CloudTable) -> None:
    table.append(1, 2)
    spoiled: set[str] = set()

    def spoil(request: Request) -> Response | None:
        if request.path in spoiled:
            return None
        spoiled.add(request.path)
        return replace(table.relay.forward(request), breaks_off=True)

    table.relay.set_hook(spoil)
    assert table.ids() == [1, 2]


def ctrl_c_ends_a_wait(table: CloudTable) -> None:
    table.append(1)
    arrived = threading.Event()
    released = threading.Event()

    def hold(request: Request) -> None:
        if request.path.endswith(".parquet"):
            arrived.set()
            released.wait()

    table.relay.set_hook(hold)
    for words in (["rows", table.url], ["sql", table.url, "SELECT sum(id) FROM t"]):
        arrived.clear()
        table.cancel_when(arrived.is_set, *words)
    released.set()


def vacuum_goes_by_the_servers_clock(table: CloudTable) -> None:
    table.append(1)
    table.peer().delete()
    assert table.lines("vacuum", table.url, "--json") == []

    def in_a_month(request: Request) -> Response:
        response = table.relay.forward(request)
        response.headers["date"] = formatdate(time.time() + 30 * 86400, usegmt=True)
        return response

    table.relay.set_hook(in_a_month)
    assert len(table.lines("vacuum", table.url, "--json")) == 1


def a_wrong_size_in_the_log_costs_only_time(table: CloudTable) -> None:
    table.append(1)
    client = s3_client(table.relay.upstream)
    place = {"Bucket": "lake", "Key": f"{table.home.name}/_delta_log/{0:020}.json"}
    actions = [json.loads(line) for line in client.get_object(**place)["Body"].read().splitlines()]
    for size in (0, 9, 5000, 5_000_000):
        next(action["add"] for action in actions if "add" in action)["size"] = size
        client.put_object(Body="\n".join(map(json.dumps, actions)), **place)
        assert table.ids() == [1]


def the_cache_is_private_capped_and_only_for_buckets(table: CloudTable) -> None:
    table.output("demo", table.home / "demo", "--no-window")
    table.output("history", table.home / "demo" / "orders")
    assert not (table.home / "cache").exists()
    table.append(1)
    assert table.ids() == [1]
    kept = list((table.home / "cache").rglob("*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600, 0o700}
    assert table.lines("cache", "--json")[0]["size"] == 4096
    assert table.lines("cache", "--clear", "--json")[0]["size"] == 0
    table.output("cache", "--limit", "1kb")
    assert table.ids() == [1]
    assert not any(path.is_file() for path in (table.home / "cache").rglob("*"))


CASES: dict[str, list[Case]] = {
    "s3": [
        each_fault_has_its_words,
        no_such_bucket,
        replies_that_break_off_are_asked_for_again,
        ctrl_c_ends_a_wait,
        vacuum_goes_by_the_servers_clock,
        a_wrong_size_in_the_log_costs_only_time,
        the_cache_is_private_capped_and_only_for_buckets,
    ],
    "azure": [no_such_bucket],
    "gcs": [],
}
