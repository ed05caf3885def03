"""Many Go clients share two instances and a stock PostgreSQL, and one instance is killed.

Run it with -s to see the figures.
"""

import json
import pathlib
import subprocess
import time

import pytest

from clients.go import program as go_program
from harness import read_line, wait_until
from servers.oncely import Service
from servers.postgres import Postgres, program

pytestmark = pytest.mark.server

COUNT_CONNECTIONS = r"""SELECT count(*) FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND application_name <> 'probe' \watch 0.02
"""


def watch_connections(box, postgres):
    """Starts a probe, which writes the number of Oncely's connections to a file every 20 ms."""
    script, counts = box.folder / "probe.sql", box.folder / "connections"
    script.write_text(COUNT_CONNECTIONS)
    with counts.open("w") as output:
        probe = box.start([program("psql"), *postgres.admin, "-XqAt", "-f", script],
                          {"PGAPPNAME": "probe"}, stdout=output)
    wait_until(counts.read_text, what="the probe's first count")
    return probe, counts


def requests_under_way(service):
    """Counts the established connections to an instance. A Go client makes one for each request."""
    rows = map(str.split, pathlib.Path("/proc/net/tcp").read_text().splitlines())
    return sum(row[1].endswith(f":{service.http_port:04X}") and row[3] == "01" for row in rows)


def kill_amid_renewals(box, postgres, service, seconds):
    """Kills an instance while renewals are under way, and returns their number.

    A renewal is brief, so a lock holds up the registry's writes for 0.3 s. Requests then pile up,
    and the instance's last write can land with nobody left to answer its client.
    """
    session = box.start([program("psql"), *postgres.admin, "-Xq", "-d", "ids", "-v",
                         "ON_ERROR_STOP=1"], {"PGAPPNAME": "probe"}, stdin=subprocess.PIPE,
                        bufsize=0)
    deadline, count = time.monotonic() + seconds, 0
    while not count:
        assert time.monotonic() < deadline, f"no renewal was seen within {seconds} s"
        time.sleep(0.001)
        if requests_under_way(service):
            session.stdin.write(b"BEGIN; LOCK TABLE oncely_records IN EXCLUSIVE MODE;\n")
            time.sleep(0.3)
            if count := requests_under_way(service):
                service.process.kill()
                service.process.wait()
            session.stdin.write(b"COMMIT;\n")
    session.communicate(timeout=30)
    assert session.returncode == 0
    return count


# The service gives one process at most 64 nodes, so the clients are spread over processes.
@pytest.mark.parametrize("processes, each, lease, settings", [
    pytest.param(2, 30, 6, ["--lease", "6s"], id="60"),
    pytest.param(20, 50, 30, [], id="1000", marks=pytest.mark.long)])
def test_no_id_is_refused_or_repeated_when_an_instance_is_killed(box, launch, processes, each,
                                                                 lease, settings):
    crowd = go_program("crowd")
    postgres = launch(Postgres("max_connections=100", "shared_buffers=128MB"))
    box.run("registry", "init", "--registry", postgres.url, *settings)
    probe, counts = watch_connections(box, postgres)
    doomed, survivor = (Service(box, "--registry", postgres.url) for _ in range(2))

    start = time.monotonic()
    files = [box.folder / f"ids-{number}" for number in range(processes)]
    crowds = [box.start([crowd, each, doomed.url, survivor.url, file], stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE, bufsize=0) for file in files]
    for process in crowds:
        assert read_line(process.stdout, 120) == "opened\n"
    opening = time.monotonic() - start
    interrupted = kill_amid_renewals(box, postgres, doomed, 3 * lease)
    time.sleep(lease * 4 / 3)  # Every grant from before the kill runs out in this time.

    summaries = [json.loads(process.communicate(timeout=60)[0]) for process in crowds]
    total = {name: sum(summary[name] for summary in summaries) for name in summaries[0]}
    assert probe.poll() is None
    peak = max(map(int, counts.read_text().split()))
    print(f"\n{processes * each} clients opened in {opening:.1f} s and minted {total['Minted']} "
          f"IDs; {total['Refused']} were refused. The peak was {peak} connections. The kill came "
          f"amid {interrupted} requests, {total['ChangedNode']} clients changed node, and "
          f"{total['NotReleased']} could not release theirs.")

    assert total["Refused"] == 0
    assert 2 <= peak <= 10
    audit = box.json("audit", *files)
    assert (audit["count"], audit["duplicates"]) == (total["Minted"], 0)
    assert len(audit["nodes"]) >= processes * each
