"""Scrubs a table in the real window while a writer commits to it, and prints the window's memory.

    steady.py BINARY TABLE [--seconds 600] [--tabs 123456789]

TABLE is `many-files` from `tables.py`. The writer works on a copy. Needs Xvfb and xdotool.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

TIMELINE_Y = "120"


def write(root: Path, stop: threading.Event) -> None:
    """Commits one more link to a data file, twice a second."""
    log = root / "_delta_log"
    newest = max(log.glob("*.json"))
    model = json.loads(newest.read_text().splitlines()[-1])["add"]
    for version in itertools.count(int(newest.stem) + 1):
        if stop.wait(0.5):
            return
        path = f"{Path(model['path']).parent}/part-{uuid.uuid4()}.parquet"
        os.link(root / model["path"], root / path)
        info = {"timestamp": int(time.time() * 1000), "operation": "STREAMING UPDATE"}
        actions = [{"commitInfo": info}, {"add": model | {"path": path}}]
        (log / "draft").write_text("".join(json.dumps(action) + "\n" for action in actions))
        (log / "draft").rename(log / f"{version:020}.json")


def megabytes(process: int, field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    assert found
    return int(found[1]) * 1024 // 10**6


def scrub(seconds: float) -> None:
    """Drags from one end of the timeline to the other and back."""
    sweep = [*range(40, 1400, 20), *range(1400, 40, -20)]
    moves = [word for x in sweep for word in ("mousemove", str(x), TIMELINE_Y, "sleep", "0.03")]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        subprocess.run(["xdotool", "mousemove", "40", TIMELINE_Y, "mousedown", "1", *moves, "mouseup", "1"], check=True)


def watch(window: int, seconds: int, tabs: str) -> None:
    search = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "· deltaglass", "windowfocus"]
    subprocess.run(search, check=True, timeout=120)
    started = time.monotonic()
    for tab in itertools.cycle(tabs):
        if time.monotonic() - started >= seconds:
            return
        subprocess.run(["xdotool", "key", "Escape", "sleep", "0.2", "key", tab], check=True)
        scrub(8)
        now, code, peak = (megabytes(window, field) for field in ("VmRSS", "RssFile", "VmHWM"))
        elapsed = time.monotonic() - started
        print(f"{elapsed:4.0f} s, tab {tab}: {now} MB, of which {code} are code; at most {peak} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--tabs", default="123456789", help="the digits of the tabs to go through")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.table.parent) as scratch:
        root = shutil.copytree(arguments.table, Path(scratch, "table"), copy_function=os.link)
        screen = subprocess.Popen(["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24"], stdout=subprocess.PIPE)
        assert screen.stdout
        display = f":{int(screen.stdout.readline())}"
        os.environ.update(DISPLAY=display, WAYLAND_DISPLAY="", DELTAGLASS_HOME=f"{scratch}/home")
        window = subprocess.Popen([arguments.binary, root])
        stop = threading.Event()
        writer = threading.Thread(target=write, args=(root, stop))
        writer.start()
        try:
            watch(window.pid, arguments.seconds, arguments.tabs)
        finally:
            stop.set()
            writer.join()
            for process in (window, screen):
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main()
