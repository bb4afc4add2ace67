"""Tests faults of the network and of the server. They pass through one transport, so S3 mostly stands for all."""

import json
import stat
import threading
import time
from dataclasses import replace
from email.utils import formatdate

from relay import Answer, Exchange, refusal
from servers import s3_client
from cloud_table import Case, Trial


def each_fault_has_its_words(trial: Trial) -> None:
    trial.append(1)
    faults = [
        (Answer(301, headers={"x-amz-bucket-region": "eu-west-1"}), ["region eu-west-1", "aws_region=eu-west-1"]),
        (refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>"), ["region eu-west-2"]),
        (refusal(403, "AccessDenied"), ["access is denied"]),
        (refusal(403, "RequestTimeTooSkewed"), ["clock"]),
        (refusal(503, "SlowDown"), ["throttling"]),
    ]
    for answer, words in faults:
        for ending in (".json", ".parquet"):

            def fail(exchange: Exchange, answer: Answer = answer, ending: str = ending) -> Answer | None:
                return answer if exchange.path.endswith(ending) else None

            trial.output("cache", "--clear")
            trial.relay.set_hook(fail)
            trial.refusal([ending, *words], "rows", trial.url)
    trial.environment["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
    trial.refusal(["127.0.0.1:9 does not answer", "online"], "rows", trial.url)


def no_such_bucket(trial: Trial) -> None:
    scheme = trial.url.partition(":")[0]
    trial.refusal(["no such", f"{scheme}://nowhere"], "history", f"{scheme}://nowhere/t")


def replies_that_break_off_are_asked_for_again(trial: Trial) -> None:
    trial.append(1, 2)
    spoiled: set[str] = set()

    def spoil(exchange: Exchange) -> Answer | None:
        if exchange.path in spoiled:
            return None
        spoiled.add(exchange.path)
        return replace(trial.relay.forward(exchange), breaks_off=True)

    trial.relay.set_hook(spoil)
    assert trial.ids() == [1, 2]


def ctrl_c_ends_a_wait(trial: Trial) -> None:
    trial.append(1)
    arrived = threading.Event()
    released = threading.Event()

    def hold(exchange: Exchange) -> None:
        if exchange.path.endswith(".parquet"):
            arrived.set()
            released.wait()

    trial.relay.set_hook(hold)
    for words in (["rows", trial.url], ["sql", trial.url, "SELECT sum(id) FROM t"]):
        arrived.clear()
        trial.cancel_when(arrived.is_set, *words)
    released.set()


def vacuum_goes_by_the_servers_clock(trial: Trial) -> None:
    trial.append(1)
    trial.peer().delete()
    assert trial.lines("vacuum", trial.url, "--json") == []

    def in_a_month(exchange: Exchange) -> Answer:
        answer = trial.relay.forward(exchange)
        answer.headers["date"] = formatdate(time.time() + 30 * 86400, usegmt=True)
        return answer

    trial.relay.set_hook(in_a_month)
    assert len(trial.lines("vacuum", trial.url, "--json")) == 1


def a_wrong_size_in_the_log_costs_only_time(trial: Trial) -> None:
    trial.append(1)
    client = s3_client(trial.relay.upstream)
    place = {"Bucket": "lake", "Key": f"{trial.home.name}/_delta_log/{0:020}.json"}
    actions = [json.loads(line) for line in client.get_object(**place)["Body"].read().splitlines()]
    for size in (0, 9, 5000, 5_000_000):
        next(action["add"] for action in actions if "add" in action)["size"] = size
        client.put_object(Body="\n".join(map(json.dumps, actions)), **place)
        assert trial.ids() == [1]


def the_cache_is_private_capped_and_only_for_buckets(trial: Trial) -> None:
    trial.output("demo", trial.home / "demo", "--no-window")
    trial.output("history", trial.home / "demo" / "orders")
    assert not (trial.home / "cache").exists()
    trial.append(1)
    assert trial.ids() == [1]
    kept = list((trial.home / "cache").rglob("*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600, 0o700}
    assert trial.lines("cache", "--json")[0]["size"] == 4096
    assert trial.lines("cache", "--clear", "--json")[0]["size"] == 0
    trial.output("cache", "--limit", "1kb")
    assert trial.ids() == [1]
    assert not any(path.is_file() for path in (trial.home / "cache").rglob("*"))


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
