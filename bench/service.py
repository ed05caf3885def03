#!/usr/bin/python3
"""Compares `oncely serve` with nginx, Redis and a bare server that only reads and writes. Servers
run on one core, and the load on another."""

import argparse
import contextlib
import os
import pathlib
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "tests" / "system"))
from harness import BIN, Sandbox  # noqa: E402
from servers.base import free_port  # noqa: E402
from servers.oncely import Service  # noqa: E402

SERVER_CORE, LOAD_CORE = (["taskset", "-c", str(core)]
                          for core in sorted(os.sched_getaffinity(0))[:2])
NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http { access_log off; keepalive_requests 1000000000; server { listen 127.0.0.1:%d;
  default_type application/json; return 200 '{"ids":["394738593953742848"]}'; } }"""
Figures = dict[str, float]


def number_after(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    assert found, text
    return float(found[1])


def cpu_seconds(pid: int) -> float:
    tasks = pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def resident_mb(pid: int) -> float:
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return number_after(r"VmRSS:\s*(\d+)", status) * 1024 / 1e6


def wrk(pid: int, url: str, seconds: int, connections: int = 50) -> Figures:
    before = cpu_seconds(pid)
    text = subprocess.check_output(
        [*LOAD_CORE, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", url],
        text=True)
    assert "Non-2xx" not in text and "Socket errors" not in text, text
    p99 = number_after(r"99%\s+([\d.]+)", text) / (1000 if re.search(r"99%.*us", text) else 1)
    return {"requests/s": number_after(r"Requests/sec:\s+([\d.]+)", text), "p99 ms": p99,
            "CPU us": (cpu_seconds(pid) - before) / number_after(r"(\d+) requests in", text) * 1e6}


def redis_benchmark(pid: int, port: int, depth: int, *command: str) -> Figures:
    count, before = 50_000 if depth == 1 else 800_000, cpu_seconds(pid)
    text = subprocess.check_output([*LOAD_CORE, "redis-benchmark", "-p", str(port), "-q", "-n",
                                    str(count), "-P", str(depth), *command], text=True,
                                   stderr=subprocess.DEVNULL)
    return {"requests/s": number_after(r"([\d.]+) requests per second", text),
            "CPU us": (cpu_seconds(pid) - before) / count * 1e6}


def compare(name: str, rounds: int, ours: Callable[[], Figures],
            peers: dict[str, Callable[[], Figures]]) -> None:
    """Prints the median of each figure, and the median of its ratios within the rounds."""
    runs = [{"oncely": ours(), **{peer: run() for peer, run in peers.items()}}
            for _ in range(rounds)]
    for peer in peers:
        for key in runs[0][peer]:
            mine, theirs = (statistics.median(run[side][key] for run in runs)
                            for side in ("oncely", peer))
            ratio = statistics.median(run["oncely"][key] / run[peer][key] for run in runs)
            print(f"{name + ', ' + peer:32} {key:11} {mine:14,.2f} {theirs:14,.2f} {ratio:6.2f}x",
                  flush=True)


def beside_peers(box: Sandbox, service: Service, rounds: int) -> None:
    def start(*command: object) -> int:
        return int(box.start([*SERVER_CORE, *command], stdout=subprocess.DEVNULL).pid)

    nginx_port, redis_port, http_port, resp_port = (free_port() for _ in range(4))
    pid = service.process.pid
    (box.folder / "nginx.conf").write_text(NGINX % nginx_port)
    nginx = start("/usr/sbin/nginx", "-p", box.folder, "-c", "nginx.conf")
    redis = start("redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", "")
    # The bare servers send the same bytes as the service.
    with service.connect() as connection:
        connection.sendall(b"GET /v1/ids HTTP/1.1\r\n\r\n")
        bare_http = start(BIN / "bench_bare_server", http_port, 0, connection.recv(4096).decode())
    bare_resp = start(BIN / "bench_bare_server", resp_port, len("*1\r\n$7\r\nID.NEXT\r\n"),
                      "$18\r\n394738593953742848\r\n")
    time.sleep(1)
    print(f"{'':44} {'oncely':>14} {'peer':>14}")
    compare("HTTP", rounds, lambda: wrk(pid, f"{service.url}/v1/ids", 1),
            {"nginx": lambda: wrk(nginx, f"http://127.0.0.1:{nginx_port}/v1/ids", 1),
             "bare": lambda: wrk(bare_http, f"http://127.0.0.1:{http_port}/v1/ids", 1)})
    for depth in (1, 16):
        compare(f"RESP in pipelines of {depth}", rounds,
                lambda: redis_benchmark(pid, service.resp_port, depth, "ID.NEXT"),
                {"INCR": lambda: redis_benchmark(redis, redis_port, depth, "INCR", "n"),
                 "bare": lambda: redis_benchmark(bare_resp, resp_port, depth, "ID.NEXT")})
    batches = f"{service.url}/v1/ids?count=10000"
    wrk(pid, batches, 2, 4)  # uses up the one second that the generator may borrow
    rate = wrk(pid, batches, 5, 4)["requests/s"] * 10000
    print(f"batches of 10,000: {rate:,.0f} IDs/s, {rate / 40960:.1f}% of the bit budget")


def soak(service: Service, seconds: int) -> None:
    """Measures memory with 1,000 idle connections, and then with load and new connections too."""
    with contextlib.ExitStack() as stack:
        for _ in range(1000):
            idle = stack.enter_context(service.connect())
            idle.sendall(b"GET /v1/ids HTTP/1.1\r\n\r\n")
            idle.recv(4096)
        print(f"resident with 1,000 idle connections: {resident_mb(service.process.pid):.1f} MB")
        sizes = []
        for _ in range(10 if seconds else 0):
            end = time.monotonic() + seconds / 10
            while time.monotonic() < end:
                wrk(service.process.pid, f"{service.url}/v1/ids", 1)
                for query in ("count=10000", "kind=uuid7&count=10000", "kind=ksuid"):
                    service.ids(query)
                service.request("/v1/status")
                service.metrics()
                service.exchange(b"ID.BATCH 100\r\n" * 100 + b"QUIT\r\n", service.resp_port)
                time.sleep(4)
            sizes.append(f"{resident_mb(service.process.pid):.1f}")
        if sizes:
            print(f"resident over {seconds} s of load, MB:", *sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15,
                        help="beside the peers; 0 leaves that out")
    parser.add_argument("--soak", type=int, default=600, metavar="SECONDS")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(Sandbox(pathlib.Path(folder))) as box:
            service = Service(box, "--idle-timeout", "1h", prefix=SERVER_CORE)
            if arguments.rounds:
                beside_peers(box, service, arguments.rounds)
            soak(service, arguments.soak)


if __name__ == "__main__":
    main()
