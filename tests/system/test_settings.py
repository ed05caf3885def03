"""`registry set` changes the lease, max-drift and nodes under running generators."""

import datetime
import shlex
import signal
import time

import pytest

from harness import parts, rising, wait_until
from test_doctor import diagnosis
from test_failover import pair

AT = ["--registry", "sqlite:ids.db"]


def lease_left(box, at):
    return box.json("registry", "status", *at)["slots"][0]["frees_in_ms"] / 1000


def seconds_until(text):
    return datetime.datetime.fromisoformat(text).timestamp() - time.time()


def test_a_holder_follows_the_lease_up_and_the_drift_down(box, registry):
    at = ["--registry", registry]
    box.run("registry", "init", *at, "--lease", "3s", "--nodes", "0-3", "--max-drift", "20s")
    worker = box.worker(registry)
    assert lease_left(box, at) <= 23
    changed = box.json("registry", "set", *at, "--lease", "5m", "--max-drift", "0ms")
    assert (changed["lease_ms"], changed["max_drift_ms"]) == (300_000, 0)
    wait_until(lambda: worker.mint(10) and lease_left(box, at) > 200)
    assert lease_left(box, at) <= 300
    assert "now has lease 5m" in worker.events() and "lost node" not in worker.events()
    assert rising(worker.ids)


def test_a_running_generator_may_borrow_as_far_as_the_new_drift_allows(box):
    box.run("registry", "init", *AT, "--lease", "1s", "--max-drift", "0ms",
            "--layout", "time:41,node:2,sequence:1,tick=100ms")
    worker = box.worker(AT[1], max_wait="0ms")
    assert worker.attempt(500)["error"] == "clock_drift"
    box.run("registry", "set", *AT, "--max-drift", "1m")
    wait_until(lambda: "error" not in worker.attempt(500))
    box.run("registry", "set", *AT, "--max-drift", "1s")
    wait_until(lambda: worker.attempt().get("error") == "clock_drift")


@pytest.mark.server
def test_the_floor_covers_a_paused_holders_lease_after_it_is_lowered(box, launch):
    primary, replica, url = pair(launch)
    at = ["--registry", url]
    box.run("registry", "init", *at, "--lease", "10m", "--nodes", "0-3")
    holder = box.worker(url)
    holder.process.send_signal(signal.SIGSTOP)
    assert "former lease" in box.run("registry", "set", *at, "--lease", "2s").stderr
    assert box.json("registry", "status", *at)["held"] == 1
    replica.catch_up()
    primary.kill()
    replica.promote()
    refusal = box.fails("new", *at, "--start-timeout", "0")
    assert "may have lost writes" in refusal and "clock is wrong" not in refusal
    assert 600 < seconds_until(box.json("registry", "status", *at)["floor"]) < 632
    assert diagnosis(box, *at)["floor"]["severity"] == "warning"


def test_the_former_lease_stops_counting_once_its_grants_have_ended(box):
    box.run("registry", "init", *AT, "--lease", "10m", "--nodes", "0-3")
    box.run("registry", "set", *AT, "--lease", "2s")
    assert seconds_until(box.json("registry", "recover", *AT)["first_free"]) > 600
    clock = box.clock()
    clock.set(700)
    assert seconds_until(box.json("registry", "recover", *AT, env=clock.env)["first_free"]) < 740


def test_holders_move_to_a_range_that_shares_no_node_with_the_old_one(box, registry):
    at = ["--registry", registry]
    box.run("registry", "init", *at, "--lease", "3s", "--nodes", "0-1")
    workers = [box.worker(registry), box.worker(registry)]
    command = box.start(["oncely", "registry", "set", *at, "--nodes", "8-11"])
    while command.poll() is None:
        for worker in workers:
            worker.mint(5)
        time.sleep(0.02)
    assert command.returncode == 0
    assert all(8 <= parts(worker.mint()[0])[1] <= 11 and rising(worker.ids) for worker in workers)
    assert not {parts(number)[1] for worker in workers for number in worker.ids} & set(range(2, 8))
    status = box.json("registry", "status", *at)
    assert (status["first_node"], status["held"], status["reservations"]) == (8, 2, [])
    assert "owns only the nodes 8-11" in box.fails("new", *at, "--node", "0")
    box.run("registry", "set", *at, "--nodes", "0-11")
    assert parts(box.ids(*at, "--node", "0")[0])[1] == 0


def test_a_generator_that_waits_for_a_node_takes_one_that_is_added(box):
    box.run("registry", "init", *AT, "--nodes", "0-0")
    box.worker(AT[1])
    waiting = box.worker(AT[1], wait=False)
    wait_until(lambda: "is held by" in waiting.events())
    box.run("registry", "set", *AT, "--nodes", "0-1")
    assert waiting.reply()["node"] == 1


def test_a_shrink_that_a_pinned_holder_blocks_names_it_and_can_be_undone(box):
    box.run("registry", "init", *AT, "--nodes", "0-3")
    pinned = box.worker(AT[1], node=3, label="pinned")
    said = box.fails("registry", "set", *AT, "--nodes", "0-1", "--wait", "0")
    assert '"pinned" on node 3 (was given its nodes' in said
    assert box.json("registry", "status", *AT)["reserved"] == 1
    box.run("registry", "set", *AT, "--nodes", "0-3")
    assert box.json("registry", "status", *AT)["reserved"] == 0
    assert parts(pinned.mint()[0])[1] == 3


@pytest.mark.parametrize("flag, value", [("--lease", "90500ms"), ("--lease", "5m"),
                                         ("--max-drift", "0ms"), ("--nodes", "2-3")])
def test_the_command_that_init_advises_works(box, flag, value):
    box.run("registry", "init", *AT, "--nodes", "0-3")
    advice = box.fails("registry", "init", *AT, flag, value)
    assert "another namespace" not in advice
    box.execute(shlex.split(advice.partition("runs: ")[2]))
    assert not box.json("registry", "init", *AT, flag, value)["created"]


@pytest.mark.parametrize("words, said", [
    ([], "give --lease"), (["--lease", "10ms"], "from 500ms to 24h"),
    (["--max-drift", "2h"], "from 0ms to 1h"), (["--nodes", "5-2"], "no range of nodes"),
    (["--nodes", "0-1024"], "the largest is 1023"), (["--lease", "soon"], "--lease"),
    (["--nodes", "0-3", "--wait", "72h"], "at most 48h"),
    (["--nodes", "0-3", "--parent", "sqlite:p.db"], "has no parent")])
def test_a_bad_setting_changes_nothing(box, words, said):
    box.run("registry", "init", *AT)
    assert said in box.fails("registry", "set", *AT, *words, status=2)
    assert not box.json("registry", "init", *AT, "--lease", "30s", "--nodes", "0-1023")["created"]
