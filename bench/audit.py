#!/usr/bin/env python3
"""Times `oncely audit` beside `LC_ALL=C sort | uniq -d` on the same files. The target is a ratio
of at most a third. The exit status is 1 if the two disagree; times are only reported."""

import argparse
import json
import os
import pathlib
import random
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[1]
PLANTED = 10


def nearly_sorted(count: int, rng: random.Random) -> list[int]:
    """Returns IDs in the order of 32 nodes whose clocks and commits differ by up to 20 ms. Few
    IDs are the previous ID plus 1, which would be the auditor's easiest case."""
    nodes = 32
    ahead = [rng.randrange(20) for _ in range(nodes)]
    ticks = [0] * nodes
    sequences = [0] * nodes
    ids = []
    for i in range(count):
        node = rng.getrandbits(5)
        tick = 50_000_000_000 + i // 100 + ahead[node]
        sequences[node] = sequences[node] + 1 if tick == ticks[node] else 0
        ticks[node] = tick
        ids.append(tick << 22 | node << 12 | sequences[node])
    for i in rng.sample(range(0, count - 1, 2), PLANTED):
        ids[i + 1] = ids[i]
    return ids


def fastest(command: list[str], repeats: int) -> tuple[float, str]:
    """Returns the seconds of the command's fastest run, and what it printed."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True,
                                env={**os.environ, "LC_ALL": "C"})
        runs.append((time.perf_counter() - start, result.stdout))
    return min(runs)


def compare(name: str, ids: list[int], oncely: str, repeats: int) -> None:
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{number}\n" for number in ids)
        file.flush()
        ours, printed = fastest([oncely, "audit", "--json", file.name], repeats)
        theirs, repeated = fastest(["sh", "-c", 'sort "$0" | uniq -d', file.name], repeats)
    report = json.loads(printed)
    found = [repeat["id"] for repeat in report["repeats"]]
    if report["count"] != len(ids) or len(found) != PLANTED or found != repeated.split():
        sys.exit(f"{name}: audit found {found}, and sort {repeated.split()}")
    print(f"| {name} | {len(ids):,} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |",
          flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--oncely", default=str(ROOT / "build" / "dev" / "bin" / "oncely"))
    options = parser.parse_args()
    rng = random.Random(1)
    ids = nearly_sorted(options.count, rng)
    print("| Input | IDs | audit | sort and uniq | Ratio |\n|---|---|---|---|---|")
    compare("nearly sorted", ids, options.oncely, options.repeats)
    rng.shuffle(ids)
    compare("shuffled", ids, options.oncely, options.repeats)


if __name__ == "__main__":
    main()
