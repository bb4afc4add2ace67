"""Writes 30 tables, some of them neglected, to try a cleanup on and for the manual's pictures.

    lakehouse.py FOLDER
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

LAYERS = ["bronze", "silver", "gold"]
SUBJECTS = ["clicks", "orders", "payments", "customers", "products", "reviews", "shipments", "stock", "refunds", "ads"]
RANDOM = np.random.default_rng(7)
HOUR = 3600


def rows(count: int, first_id: int = 0, days: int = 4) -> pa.Table:
    day = np.datetime64("2026-09-01") + RANDOM.integers(0, days, count)
    return pa.table(
        {
            "id": np.arange(first_id, first_id + count),
            "day": day,
            "customer_id": RANDOM.integers(0, 50_000, count),
            "country": RANDOM.choice(["BR", "DE", "IN", "JP", "US"], count),
            "amount": RANDOM.uniform(1, 500, count).round(2),
        }
    )


def streamed(root: Path, count: int) -> None:
    for batch in range(64):
        write_deltalake(root, rows(count // 16, batch * count // 16), mode="append", partition_by=["day"])


def reloaded(root: Path, count: int) -> None:
    """With no retention, so that a vacuum has something to delete."""
    properties = {"delta.deletedFileRetentionDuration": "interval 0 hours"}
    for _ in range(6):
        write_deltalake(root, rows(count), mode="overwrite", configuration=properties)


def overpartitioned(root: Path, count: int) -> None:
    write_deltalake(root, rows(count, days=90), partition_by=["day"])


def tidy(root: Path, count: int) -> None:
    for batch in range(3):
        write_deltalake(root, rows(count // 2, batch * count // 2), mode="append")


def main(folder: Path) -> None:
    kinds = [streamed, reloaded, tidy, tidy, overpartitioned, tidy, reloaded]
    for number in range(len(LAYERS) * len(SUBJECTS)):
        layer, subject = divmod(number, len(SUBJECTS))
        count = 600_000 // (1 + 2 * layer) // (1 + subject)
        kinds[number % len(kinds)](folder / LAYERS[layer] / SUBJECTS[subject], count)
    an_hour_ago = time.time() - HOUR
    for path in folder.rglob("*.parquet"):
        os.utime(path, (an_hour_ago, an_hour_ago))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
