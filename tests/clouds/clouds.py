"""Runs deltaglass on MinIO, on Azurite and through a GCS shim, all on loopback.

clouds.py BINARY MINIO AZURITE_BLOB [NAME_PREFIX ...]
"""

import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import credential_cases
import fault_cases
import table_cases
from servers import FENCE, start_clouds
from trial import Trial


def main(binary: str, minio: str, azurite: str, *prefixes: str) -> int:
    # deltalake and the clouds' own clients run in this process.
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        del os.environ[name]
    os.environ |= FENCE
    results = []
    with tempfile.TemporaryDirectory() as scratch, start_clouds(minio, azurite, Path(scratch)) as clouds:
        for kind, cloud in clouds.items():
            for case in table_cases.CASES + credential_cases.CASES[kind] + fault_cases.CASES[kind]:
                name = f"{kind}-{case.__name__}"
                if not name.startswith(prefixes or ""):
                    continue
                started = time.monotonic()
                try:
                    case(Trial(os.path.abspath(binary), cloud, Path(scratch, name)))
                    print(f"ok {name} ({time.monotonic() - started:.0f} s)", flush=True)
                    results.append(True)
                except Exception:  # One broken case must not hide the others.
                    print(f"FAIL {name}: {traceback.format_exc()[-2500:]}", flush=True)
                    results.append(False)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return int(not results or not all(results))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
