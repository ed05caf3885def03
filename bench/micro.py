#!/usr/bin/python3
"""Runs the Google Benchmark programs interleaved, and prints medians and ratios as a table."""

import json
import os
import pathlib
import subprocess

PROGRAM = pathlib.Path(__file__).resolve().parents[1] / "build" / "dev" / "bin" / "bench_micro"
CLOCK = "clock_read"

# Each row names a benchmark, the benchmark that it is compared with, and the target ratio.
ROWS = [
    ("cached_next", CLOCK, 0.22), ("cached_next", "peer_next", 1.0),
    ("snowflake_next", "floor_of_next", 1.1), ("snowflake_try_next", "floor_of_next", 1.1),
    ("snowflake_next", CLOCK, 0.6), ("snowflake_next/threads:2", "mutex_next/threads:2", 0.5),
    ("pool_next", "snowflake_next", 1.1), ("pool_next/threads:2", "pool_next", 0.59),
    ("snowflake_fill", CLOCK, 0.05),
    ("ticket_next", CLOCK, 0.3),
    ("uuid4_new", "boost_uuid4_new", 0.5), ("uuid7_new", "boost_uuid7_new", 0.5),
    ("uuid_format", "boost_uuid_format", 1.0), ("uuid_parse", "boost_uuid_parse", 1.0),
    ("uuid_format_batch", "boost_uuid_format_batch", 0.5),
    ("uuid_parse_batch", "boost_uuid_parse_batch", 0.5),
    ("ulid_new", "uuid7_new", 1.2), ("ulid_format", CLOCK, 0.3), ("ulid_parse", CLOCK, 0.3),
    ("ksuid_new", CLOCK, 1.5), ("ksuid_format", CLOCK, 1.5), ("ksuid_parse", CLOCK, 1.5),
]


def measure(pattern: str, **variables: str) -> dict[str, float]:
    """Maps a benchmark's name to its nanoseconds for an item, and "NAME COUNTER" to a counter."""
    text = subprocess.check_output(
        [PROGRAM, f"--benchmark_filter={pattern}", "--benchmark_format=json",
         "--benchmark_repetitions=15", "--benchmark_min_time=0.04",
         "--benchmark_enable_random_interleaving=true"], env={**os.environ, **variables})
    figures = {}
    for run in json.loads(text)["benchmarks"]:
        if run.get("aggregate_name") == "median":
            name = run["run_name"].partition("/")[0]
            name += f"/threads:{run['threads']}" if run["threads"] > 1 else ""
            figures[name] = run["real_time"]
            figures.update({f"{name} {key}": run[key] for key in ("waits", "blocks") if key in run})
    return figures


def row(figures: dict[str, float], name: str, peer: str, target: float, note: str = "") -> None:
    if peer not in figures:
        print(f"| {name} | {figures[name]:.2f} | {peer} is not in this build | | {target}x |")
        return
    ratio = figures[name] / figures[peer]
    print(f"| {name}{note} | {figures[name]:.2f} | {peer}, {figures[peer]:.1f} | {ratio:.2f}x | "
          f"{target}x{'' if ratio <= target else ', missed'} |")


def main() -> None:
    figures = measure(".")
    print("| Operation | ns | Beside, ns | Ratio | At most |\n|---|---|---|---|---|")
    for name, peer, target in ROWS:
        row(figures, name, peer, target)
    plain = measure("clock_read|snowflake_next.*:1$|cached_next", ONCELY_CYCLE_COUNTER="0")
    row(plain, "snowflake_next", CLOCK, 2.2, " without the cycle counter")
    row(plain, "cached_next", CLOCK, 0.22, " without the cycle counter")
    print()
    for name in sorted(name for name in figures if "sustained" in name):
        print(f"{name}: {1e9 / figures.pop(name):,.0f} IDs a second")
    listed = {name for entry in ROWS for name in entry[:2]}
    for name in sorted(figures.keys() - listed):
        print(f"{name}: {figures[name]:.2f}")


if __name__ == "__main__":
    main()
