"""Runs named cases, and says how each went."""

import os
import time
import traceback
from collections.abc import Callable

from servers import LOOPBACK_ENV


def isolate_process() -> None:
    """Keeps deltalake and the cloud SDKs, which run in this process, away from real credentials and endpoints."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "DATABRICKS_"))]:
        del os.environ[name]
    os.environ |= LOOPBACK_ENV


def run_cases(cases: dict[str, Callable[[str], None]], prefixes: tuple[str, ...]) -> int:
    """Calls each chosen case with its name, and returns the exit status."""
    results = []
    for name, case in cases.items():
        if not name.startswith(prefixes or ""):
            continue
        started = time.monotonic()
        try:
            case(name)
            print(f"ok {name} ({time.monotonic() - started:.0f} s)", flush=True)
            results.append(True)
        except Exception:  # One broken case must not hide the others.
            print(f"FAIL {name}: {traceback.format_exc()[-2500:]}", flush=True)
            results.append(False)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return int(not results or not all(results))
