#!/usr/bin/env python3
"""Times `oncely annotate` beside `grep -Eo '[0-9]{17,19}'` on logs with an ID on each line. The
target is a ratio of at most 1. The exit status is 1 if the two find different numbers of IDs."""

import os
import pathlib
import random
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[1]
ONCELY = str(ROOT / "build" / "dev" / "bin" / "oncely")
LINES = 2_000_000
REPEATS = 3
LINE = ("2026-04-03T14:30:00.123Z INFO [http-{n}] com.example.orders.OrderController - "
        "created order id={id} for customer {n} in 12 ms status=201\n")


def fastest(command: list[str], env: dict[str, str], folder: str) -> tuple[float, bytes]:
    """Returns the seconds of the command's fastest run, and what it printed. The output goes to a
    file, because grep stops at its first match if it goes to /dev/null."""
    output = pathlib.Path(folder, "output")
    runs = []
    for _ in range(REPEATS):
        with output.open("w") as file:
            start = time.perf_counter()
            subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, env=env, check=True)
            runs.append(time.perf_counter() - start)
    return min(runs), output.read_bytes()


def compare(name: str, line: str, ids: list[int], flags: list[str], folder: str) -> None:
    log = pathlib.Path(folder, "log")
    log.write_text("".join(line.format(id=number, n=i % 9973) for i, number in enumerate(ids)))
    env = {**os.environ, "LC_ALL": "C"}
    ours, copy = fastest([ONCELY, "annotate", *flags, str(log)], env, folder)
    theirs, found = fastest(["grep", "-Eo", "[0-9]{17,19}", str(log)], env, folder)
    if not copy.count(b"Z node ") == found.count(b"\n") == len(ids) or b"unknown" in copy:
        sys.exit(f"{name}: annotate and grep disagree")
    print(f"| {name} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    rng = random.Random(1)
    in_order = [(50_000_000_000 + i) << 22 | rng.getrandbits(22) for i in range(LINES)]
    scattered = [rng.randrange(10**17, 2 * 10**17) for _ in range(LINES)]
    default = ["--layout", "default"]
    print("| Log | annotate | grep | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        registry = ["--registry", f"sqlite:{folder}/ids.db"]
        subprocess.run([ONCELY, "registry", "init", *registry], check=True, capture_output=True)
        minted = subprocess.check_output([ONCELY, "new", "-n", str(LINES), *registry]).split()
        compare("IDs in time order", LINE, in_order, default, folder)
        compare("IDs from all over a year", LINE, scattered, default, folder)
        compare("Nothing but IDs, in time order", "{id}\n", in_order, default, folder)
        compare("Nothing but IDs, from all over a year", "{id}\n", scattered, default, folder)
        compare("With holders from SQLite", LINE, list(map(int, minted)), registry, folder)


if __name__ == "__main__":
    main()
