"""Runs deltaglass on the open-source Unity Catalog server, with its tables in the clouds on loopback.

catalog.py BINARY MINIO AZURITE_BLOB JARS [NAME_PREFIX ...]

JARS is a folder with the jars that pom.xml names. That server listens on every interface, so this script runs itself
in a network namespace that has only loopback.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import catalog_cases
import catalog_fault_cases
import databricks_cases
import managed_cases
from runner import isolate_process, run_cases
from servers import start_clouds
from unity import Case, UnitySchema, start_unity

INSIDE = "DELTAGLASS_TEST_NAMESPACE"


def enter_namespace() -> None:
    if INSIDE in os.environ:
        return
    os.environ[INSIDE] = "1"
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
    os.execvp("unshare", ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh", sys.executable, *sys.argv])


def main(binary: str, minio: str, azurite: str, jars: str, *prefixes: str) -> int:
    enter_namespace()
    isolate_process()
    with (
        tempfile.TemporaryDirectory() as scratch,
        start_clouds(minio, azurite, Path(scratch)) as clouds,
        start_unity(Path(jars), clouds, Path(scratch)) as unity,
    ):

        def run(case: Case, name: str) -> None:
            cloud = name.split("_")[0]
            case(UnitySchema(os.path.abspath(binary), unity, cloud if cloud in clouds else "s3", Path(scratch, name)))

        every = catalog_cases.CASES + managed_cases.CASES + catalog_fault_cases.CASES + databricks_cases.CASES
        cases: dict[str, Callable[[str], None]] = {case.__name__: partial(run, case) for case in every}
        return run_cases(cases, prefixes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
