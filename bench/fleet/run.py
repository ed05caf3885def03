#!/usr/bin/env python3
"""The fleet benchmarks, on real registries that are started on loopback. Run `./test -k fleet`
once first: it installs the servers and builds the programs. The exit status is 1 after a
duplicate, a refusal or a generator without a node; times are only reported."""

import argparse
import contextlib
import json
import math
import os
import pathlib
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[2] / "tests" / "system"))

from harness import BIN, plain_environment  # noqa: E402
from servers import NETWORK_BACKENDS  # noqa: E402
from servers.redis import Valkey  # noqa: E402
from servers.redis_groups import Cluster, Sentinels  # noqa: E402

PROGRAM = str(BIN / "bench_fleet")
CROWDED: dict[str, Any] = {
    "kubernetes": NETWORK_BACKENDS["kubernetes"], "redis": NETWORK_BACKENDS["redis"],
    "valkey": Valkey, "sentinel": Sentinels, "cluster": Cluster}


def initialise(url: str, nodes: int, lease: int) -> dict[str, str]:
    """Creates a namespace, and returns the environment of its generators."""
    env = {**plain_environment(), "ONCELY_REGISTRY": url}
    subprocess.run([BIN / "oncely", "registry", "init", "--nodes", f"0-{nodes - 1}",
                    "--lease", f"{lease}s"], env=env, check=True, capture_output=True)
    return env


def result_of(*words: object, env: dict[str, str] | None = None) -> Any:
    return json.loads(subprocess.run([PROGRAM, *map(str, words)], env=env, check=True,
                                     stdout=subprocess.PIPE).stdout)


def start_on(backend: str, options: argparse.Namespace) -> bool:
    count = options.generators
    with NETWORK_BACKENDS[backend]() as server:
        env = initialise(server.url, count, options.lease)
        try:
            result = result_of("start", count, options.steady, env=env)
        except subprocess.CalledProcessError:
            print(f"{backend}: not all of {count} generators got and kept a node", flush=True)
            return False
    cpu = result["steady_cpu_ns"] / options.steady / count
    print(f"{backend}: {count} generators with the default settings\n"
          f"  distinct nodes     {result['distinct_nodes']} in {result['start_ms'] / 1000:.1f} s\n"
          f"  writes a claim     {result['claim_writes'] / count:.2f}\n"
          f"  threads afterwards {result['threads']}\n"
          f"  writes a second    {result['steady_writes'] / options.steady:.1f}\n"
          f"  failed calls       {result['registry_failures']}\n"
          f"  idle CPU of each   {cpu / 1e3:.0f} us/s\n"
          f"  one more           {result['one_more'] or 'GOT A NODE'}", flush=True)
    return bool(result["distinct_nodes"] == count and result["one_more"])


def start(options: argparse.Namespace) -> bool:
    return all([start_on(backend, options) for backend in options.backend or NETWORK_BACKENDS])


def next_line(process: "subprocess.Popen[bytes]") -> Any:
    line = process.stdout.readline() if process.stdout else b""
    if not line:
        sys.exit("a generator failed")
    return json.loads(line)


def crowd_on(backend: str, count: int) -> bool:
    with contextlib.ExitStack() as stack:
        env = initialise(stack.enter_context(CROWDED[backend]()).url, 1024, 30)
        # All the processes read one pipe, so closing it starts them at the same moment.
        gate, opener = os.pipe()
        fleet = []
        for _ in range(count):
            fleet.append(stack.enter_context(subprocess.Popen(
                [PROGRAM, "join"], env=env, stdin=gate, stdout=subprocess.PIPE)))
            stack.callback(fleet[-1].kill)
        os.close(gate)
        for process in fleet:
            next_line(process)
        began = time.monotonic()
        os.close(opener)
        claims = [next_line(process) for process in fleet]
        seconds = time.monotonic() - began
    nodes = len({claim["node"] for claim in claims})
    print(f"{backend}: {count} processes with the default settings\n"
          f"  distinct nodes     {nodes} in {seconds:.2f} s\n"
          f"  writes a claim     {sum(claim['writes'] for claim in claims) / count:.2f}\n"
          f"  failed calls       {sum(claim['registry_failures'] for claim in claims)}", flush=True)
    return nodes == count


def crowd(options: argparse.Namespace) -> bool:
    return all([crowd_on(backend, options.processes) for backend in options.backend or CROWDED])


def soak(options: argparse.Namespace) -> bool:
    if options.outage >= options.seconds:
        sys.exit("--outage must be shorter than --seconds")
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(NETWORK_BACKENDS[options.backend]())
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        env = initialise(server.url, 1024, options.lease)
        files = [f"{folder}/{index}" for index in range(options.processes)]
        words = [math.ceil(options.rate / options.processes), options.seconds, options.idle]
        fleet = []
        for file in files:
            fleet.append(stack.enter_context(subprocess.Popen(
                [PROGRAM, "mint", *map(str, words), file], env=env, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE)))
            stack.callback(fleet[-1].kill)
        costs = [next_line(process) for process in fleet]
        for process in fleet:
            if process.stdin:
                process.stdin.close()
        time.sleep((options.seconds - options.outage) / 2)
        server.pause()
        time.sleep(options.outage)
        server.resume()
        ends = [next_line(process) for process in fleet]
        tally = result_of("tally", *files)
    refusals, renewals, failures = (sum(end[name] for end in ends)
                                    for name in ("refusals", "renewals", "registry_failures"))
    memory, cpu = (statistics.mean(cost[name] for cost in costs)
                   for name in ("memory_kib", "idle_cpu_ns"))
    rate = tally["ids"] * 1000 / max(end["ms"] for end in ends)
    print(f"{options.backend}: {options.processes} processes for {options.seconds} s, "
          f"frozen for {options.outage} s\n"
          f"  IDs                {tally['ids']:,}, {rate:,.0f} a second\n"
          f"  refusals           {refusals}\n"
          f"  duplicates         {tally['duplicates']}\n"
          f"  renewals           {renewals}, and {failures} failed calls\n"
          f"  a mint             p50 {tally['p50_ns']:,} ns, p99.9 {tally['p999_ns']:,} ns, "
          f"max {tally['max_ns']:,} ns\n"
          f"  a generator adds   {memory:.0f} KiB of private memory, "
          f"{cpu / options.idle / 1e3:.0f} us/s of idle CPU")
    return bool(refusals == 0 and tally["duplicates"] == 0)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    starting = commands.add_parser("start", help="many generators start at the same moment")
    starting.set_defaults(run=start)
    starting.add_argument("--backend", choices=NETWORK_BACKENDS, action="append",
                          help="default: each in turn")
    crowding = commands.add_parser("crowd", help="many processes start with the default settings")
    crowding.set_defaults(run=crowd)
    crowding.add_argument("--backend", choices=CROWDED, action="append",
                          help="default: each in turn")
    soaking = commands.add_parser("soak", help="many processes mint through a registry outage")
    soaking.set_defaults(run=soak)
    soaking.add_argument("--backend", choices=NETWORK_BACKENDS, default="etcd")
    for command, flag, default, meaning in [
            (starting, "--generators", 1024, "how many; the namespace has as many nodes"),
            (starting, "--steady", 30, "seconds for which renewals are counted"),
            (starting, "--lease", 30, "seconds"),
            (crowding, "--processes", 256, "how many"),
            (soaking, "--processes", 256, "how many"),
            (soaking, "--rate", 100000, "IDs a second between them"),
            (soaking, "--seconds", 120, "how long they mint"),
            (soaking, "--outage", 10, "seconds for which the registry is frozen, half way"),
            (soaking, "--idle", 30, "seconds for which idle CPU is measured first"),
            (soaking, "--lease", 30, "seconds")]:
        command.add_argument(flag, type=positive, default=default,
                             help=f"{meaning} (default: {default})")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # for the pipes of a crowd
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return 0 if options.run(options) else 1


if __name__ == "__main__":
    sys.exit(main())
