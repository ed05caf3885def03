"""The command of release 0.1.0 shares a namespace with the command of this build."""

import datetime
import signal
import sqlite3
import subprocess

import pytest

from first_release import first_release
from harness import ONCELY, parts, wait_until
from servers.oncely import Service
from servers.postgres import Postgres
from test_doctor import diagnosis

NARROW = ["--layout", "time:41,node:10,sequence:3"]

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def old():
    return first_release("oncely_cli") / "build" / "bin" / "oncely"


def mint_for_ever(box, program, url, label):
    output = box.folder / label
    with output.open("w") as out:
        box.start([program, "new", "--registry", url, "-n", 10**9, "--rate", 7000,
                   "--label", label], stdout=out, stderr=subprocess.DEVNULL)
    wait_until(output.read_text)
    return output


def test_both_releases_share_nodes_and_a_counter_and_the_older_is_named(box, launch, old):
    at = ["--registry", launch(Postgres()).url]
    box.execute([old, "registry", "init", *at, *NARROW, "--nodes", "0-2", "--lease", "2s"])
    box.execute([old, "counter", "init", "c", *at])
    outputs = [mint_for_ever(box, old, at[1], "veteran")]
    assert "only release 0.1.0" in diagnosis(box, *at)["floor"]["message"]
    assert box.run("new", *at, "--start-timeout", "0").stderr == "", "an upgrade costs no wait"
    outputs.append(mint_for_ever(box, ONCELY, at[1], "upgraded"))

    ids, tickets = [], []
    for program in [ONCELY, old] * 4:  # They hand the one free node back and forth.
        ids += box.execute([program, "new", *at, "-n", 2000]).stdout.split()
        tickets += box.execute([program, "new", "ticket", "--counter", "c", *at]).stdout.split()
    ids += [line for output in outputs for line in output.read_text().split("\n")[:-1]]
    assert len(set(ids)) == len(ids) > 16000
    assert tickets == [str(number) for number in range(1, 9)]

    named = next(found["message"] for found in box.json("doctor", *at, status=None)["findings"]
                 if found["check"] == "older-release")
    assert '"veteran" on node 0' in named and "upgraded" not in named
    assert '"veteran" (release 0.1.0' in box.run("registry", "status", *at).stdout
    assert '"upgraded"' in box.execute([old, "registry", "status", *at]).stdout
    box.run("counter", "set", "c", "--max-rate", "100", *at)
    refusal = box.execute([old, "new", "ticket", "--counter", "c", *at], status=1)
    assert "upgrade Oncely" in refusal.stderr


def test_a_restored_dump_makes_only_the_older_release_repeat(box, launch, old):
    server = launch(Postgres())
    draw = ["new", "ticket", "--counter", "c", "--registry", server.url]
    box.run("registry", "init", *draw[-2:])
    box.run("counter", "init", "c", *draw[-2:])
    backup = server.backup()
    assert box.run(*draw).stdout == "1\n"
    server.restore(backup)
    assert "frozen" in box.fails(*draw)
    assert box.execute([old, *draw]).stdout == "1\n"
    # The older release rewrites the counter without freezing it again.
    box.run("counter", "raise", "c", "--to", "100", *draw[-2:])
    assert [box.execute([program, *draw]).stdout for program in (old, ONCELY)] == ["101\n", "102\n"]


def test_the_older_release_is_safe_through_each_change_or_is_named(box, old):
    url = "sqlite:ids.db"
    at = ["--registry", url]
    box.execute([old, "registry", "init", *at, *NARROW, "--nodes", "0-7", "--lease", "3s"])
    box.execute([old, "counter", "init", "c", *at])
    veteran = mint_for_ever(box, old, url, "veteran")
    process = box.processes[-1]
    named = '"veteran" on node 0'
    assert named in box.run("registry", "set", *at, "--lease", "4s", "--nodes", "0-9").stderr
    assert named in box.fails("registry", "set", *at, "--lease", "2s")
    assert named in box.fails("registry", "reserve", *at, "--nodes", "0", "--for", "x", "--wait", 0)
    assert named in box.fails("registry", "set", *at, "--nodes", "1-9", "--wait", 0)

    box.run("registry", "reserve", *at, "--nodes", "1", "--for", "legacy")
    box.execute([old, "new", *at, "--node", 1, "--start-timeout", 0], status=1)
    ids = box.run("backfill", *at, "--node", 2, stdin="2025-01-01\n").stdout.split()
    move = ["registry", "move", *at, "--to", "sqlite:new.db"]
    box.run(*move)
    draw = ["new", "ticket", "--counter", "c"]
    tickets = []
    for program, where in [(old, url), (ONCELY, "sqlite:new.db"), (old, "sqlite:new.db")] * 2:
        ids += box.execute([program, "new", "--registry", where, "-n", 3000]).stdout.split()
        tickets += box.execute([program, *draw, "--registry", where], status=None).stdout.split()
    assert named in box.fails(*move, "--finish") and process.poll() is None
    box.execute([old, "counter", "init", "d", "--registry", "sqlite:new.db"])
    assert "not created by the move" in box.fails(*move, "--finish", "--force")
    with sqlite3.connect(box.folder / "new.db") as database:
        database.execute("DELETE FROM oncely_records WHERE name = 'counter-d'")

    box.run(*move, "--finish", "--force")
    assert "upgrade Oncely" in box.execute([old, *draw, *at], status=1).stderr
    ids += box.run("new", "--registry", "sqlite:new.db", "--node", 0, "-n", 9000).stdout.split()
    tickets += box.execute([old, *draw, "--registry", "sqlite:new.db"]).stdout.split()
    ids += veteran.read_text().split("\n")[:-1]
    assert len(set(ids)) == len(ids) > 27000 and len(set(tickets)) == len(tickets) == 5


def test_the_older_release_wakes_to_find_its_node_reserved_and_passes_over_a_freed_one(box, old):
    url = "sqlite:ids.db"
    at = ["--registry", url]
    box.run("registry", "init", *at, "--nodes", "0-2", "--lease", "1s", "--max-drift", "0ms")
    output = mint_for_ever(box, old, url, "paused")
    process = box.processes[-1]
    clock = box.clock()
    clock.set(365 * 86400)
    box.ids(*at, "--node", 1, "--no-clock-check", env=clock.env)
    box.run("registry", "free", *at)
    process.send_signal(signal.SIGSTOP)
    used = box.json("registry", "reserve", *at, "--nodes", "0", "--for", "legacy")["used_before"]
    process.send_signal(signal.SIGCONT)

    def minted():
        return [parts(line) for line in output.read_text().split("\n")[:-1]]

    wait_until(lambda: minted()[-1][1] == 2)
    last = max(ms for ms, node, _ in minted() if node == 0)
    assert last < datetime.datetime.fromisoformat(used).timestamp() * 1000
    assert box.json("registry", "status", *at)["reservations"][0]["for"] == "legacy"


def test_the_older_release_reads_the_slots_of_clients_and_shares_their_nodes(box, old):
    at = ["--registry", "sqlite:ids.db"]
    box.execute([old, "registry", "init", *at, *NARROW, "--nodes", "0-2", "--lease", "2s"])
    remote = f"oncely://127.0.0.1:{Service(box, *at, '--max-nodes-per-client', 9).http_port}"
    output = mint_for_ever(box, ONCELY, remote, "client")
    assert '"client"' in box.execute([old, "registry", "status", *at]).stdout
    ids = []
    for _ in range(3):  # They hand the one free node back and forth.
        ids += box.execute([old, "new", *at, "-n", 2000]).stdout.split()
        ids += box.run("new", "--registry", remote, "-n", 2000).stdout.split()
    ids += output.read_text().split("\n")[:-1]
    assert len(set(ids)) == len(ids) > 12000
