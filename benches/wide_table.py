"""Writes a table of 60 columns with nested, JSON and right-to-left data, to try the window on.

    wide_table.py FOLDER
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, write_deltalake

ROWS = 20_000
NOTES = ["Leave it at the door", "נא להשאיר ליד הדלת (קומה 12)", "يرجى الاتصال قبل الوصول ١٥ دقيقة", "请放在门口", "", None]


def order(number: int) -> dict[str, Any]:
    chance = random.Random(number)
    cart = {"total": chance.randrange(10**5) / 100, "coupons": ["SPRING10"] * chance.randrange(2)}
    row: dict[str, Any] = {
        "order_id": number,
        "email": f"customer{chance.randrange(5000)}@example.org",
        "region": chance.choice(["APAC", "EMEA", "NA"]),
        "amount": Decimal(chance.randrange(100, 50_000)) / 100,
        "placed_at": datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=37 * number),
        "note": chance.choice(NOTES),
        "address": {"city": chance.choice(["Lisbon", "Haifa", "Osaka"]), "geo": {"lat": chance.random(), "lon": 1.5}},
        "items": [{"sku": f"S-{chance.randrange(900)}", "count": 1 + item} for item in range(chance.randrange(4))],
        "payload": json.dumps({"device": {"os": chance.choice(["ios", "android"]), "build": 4711}, "cart": cart}),
    }
    for column in range(60 - len(row)):
        values = [chance.randrange(1000), round(chance.gauss(50, 20), 3), chance.choice(["low", "medium", "high"])]
        row[f"{['clicks', 'score', 'segment'][column % 3]}_{column // 3 + 1}"] = values[column % 3]
    return row


def by(user: str, job: str) -> CommitProperties:
    return CommitProperties(custom_metadata={"userName": user, "jobName": job})


def main(folder: str) -> None:
    for start in range(0, ROWS, 2500):
        batch = pa.Table.from_pylist([order(number) for number in range(start, start + 2500)])
        write_deltalake(folder, batch, mode="append", commit_properties=by("ingest", "hourly_load"))
    condition = "region = 'APAC' AND order_id < 900"
    DeltaTable(folder).update({"amount": "amount / 2"}, predicate=condition, commit_properties=by("fx", "reprice_apac"))


if __name__ == "__main__":
    main(sys.argv[1])
