"""Runs deltaglass on MinIO, on Azurite and through a GCS shim, all on loopback.

clouds.py BINARY MINIO AZURITE_BLOB [NAME_PREFIX ...]
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import aws_cases
import azure_cases
import credential_cases
import fault_cases
import table_cases
from runner import isolate_process, run_cases
from servers import Cloud, start_clouds
from cloud_table import Case, CloudTable


def main(binary: str, minio: str, azurite: str, *prefixes: str) -> int:
    isolate_process()
    with tempfile.TemporaryDirectory() as scratch, start_clouds(minio, azurite, Path(scratch)) as clouds:

        def run(case: Case, cloud: Cloud, name: str) -> None:
            case(CloudTable(os.path.abspath(binary), cloud, Path(scratch, name)))

        cases: dict[str, Callable[[str], None]] = {}
        own_cases = {"s3": aws_cases.CASES, "azure": azure_cases.CASES, "gcs": []}
        for kind, cloud in clouds.items():
            for case in table_cases.CASES + credential_cases.CASES[kind] + fault_cases.CASES[kind] + own_cases[kind]:
                cases[f"{kind}-{case.__name__}"] = partial(run, case, cloud)
        return run_cases(cases, prefixes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
