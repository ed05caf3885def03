"""Real processes on every kind of registry."""

import signal
import subprocess
import time

import pytest

from backends import keeps_the_contract
from harness import ONCELY, parts, rising, wait_until


@pytest.mark.sanitize
def test_the_back_end_keeps_the_contract(box, registry):
    keeps_the_contract(box, registry)


def test_a_worker_never_creates_a_namespace(box, registry):
    message = box.fails("new", "--registry", registry)
    assert "does not exist" in message and "oncely registry init" in message
    assert "does not exist" in box.fails("registry", "status", "--registry", registry)


def test_init_is_safe_to_run_many_times_at_once(box, registry):
    command = [ONCELY, "registry", "init", "--registry", registry, "--lease", "7s"]
    inits = [box.start(command, stdout=subprocess.PIPE, text=True) for _ in range(6)]
    said = [init.communicate(timeout=60)[0] for init in inits]
    assert [init.returncode for init in inits] == [0] * 6
    assert sum(text.startswith("created") for text in said) == 1
    assert "lease 7s, not 8s" in box.fails(*command[1:-1], "8s")


def test_64_identical_processes_get_a_node_each_and_repeat_nothing(box, registry):
    box.run("registry", "init", "--registry", registry, "--lease", "9s")
    workers = [box.worker(registry, wait=False, registry_timeout="30s") for _ in range(64)]
    assert len({worker.reply()["node"] for worker in workers}) == 64
    while not all(worker.ask("stats")["renewals"] for worker in workers):
        for worker in workers:
            worker.mint(100)
        time.sleep(0.2)
    for worker in workers:
        worker.mint(5000)
        worker.process.stdin.close()
    assert all(worker.process.wait(30) == 0 and rising(worker.ids) for worker in workers)
    ids = [number for worker in workers for number in worker.ids]
    assert len(set(ids)) == len(ids) >= 64 * 5000


def test_short_lived_processes_reuse_nodes_without_a_repeat(box, registry):
    box.run("registry", "init", "--registry", registry, "--nodes", "0-1")
    script = f"for i in 1 2 3 4 5; do oncely new -n 20000 --registry '{registry}' || exit; done"
    outputs = [box.folder / f"ids-{i}" for i in range(4)]
    loops = [box.start(["sh", "-c", f"({script}) > {output}"]) for output in outputs]
    assert [loop.wait(120) for loop in loops] == [0] * 4
    ids = [line for output in outputs for line in output.read_text().split()]
    assert len(set(ids)) == len(ids) == 400000


def test_killed_while_ahead_and_restarted_with_the_clock_5_s_back(box, registry):
    box.run("registry", "init", "--registry", registry, "--lease", "2s",
            "--layout", "time:41,node:10,sequence:2")
    first = box.worker(registry, node=7)
    wait_until(lambda: first.mint(4000) and first.ask("stats")["drift_ms"] > 900)
    first.process.kill()
    clock = box.clock()
    clock.set(-5)
    second = box.worker(registry, clock, node=7)
    assert "quarantined" in second.events()
    assert min(second.mint(2000)) > max(first.ids)


@pytest.mark.sanitize
def test_a_holder_stopped_past_its_lease_never_mints_in_its_successors_ticks(box, registry):
    box.run("registry", "init", "--registry", registry, "--lease", "2s", "--nodes", "0-1")
    clock = box.clock()
    sleeper = box.worker(registry, clock)
    sleeper.mint(1000)
    sleeper.process.send_signal(signal.SIGSTOP)
    successor = box.worker(registry, node=0)
    successor.mint(1000)
    clock.set(-2)
    sleeper.process.send_signal(signal.SIGCONT)
    wait_until(lambda: successor.attempt(100) and sleeper.attempt(100)["ids"])
    assert "node_lost" in sleeper.events()
    assert {parts(number)[1] for number in sleeper.ids[1000:]} == {1}
    assert rising(sleeper.ids) and not set(sleeper.ids) & set(successor.ids)


def test_a_second_process_on_a_static_node_waits_then_names_the_holder(box, registry):
    box.run("registry", "init", "--registry", registry)
    holder = box.worker(registry, node=1, label="billing")
    message = box.fails("new", "--registry", registry, "--node", "1", "--start-timeout", "1s")
    waiting, failure = message.splitlines()
    assert "waiting" in waiting
    assert f'pid {holder.process.pid} "billing"' in failure and "got no node within 1s" in failure


def test_an_outage_of_a_third_of_the_lease_refuses_nothing(box, server):
    box.run("registry", "init", "--registry", server.url, "--lease", "9s")
    worker = box.worker(server.url)
    time.sleep(2)  # so that the outage covers a renewal
    for act in (server.pause, server.resume):
        act()
        end = time.monotonic() + 3
        while time.monotonic() < end:
            worker.mint(10)
            time.sleep(0.01)
    stats = worker.ask("stats")
    assert stats["refusals"] == 0 and stats["renewals"] > 0 and rising(worker.ids)


@pytest.mark.sanitize
def test_a_longer_outage_stops_minting_in_time_says_why_and_ends_by_itself(box, server):
    box.run("registry", "init", "--registry", server.url, "--lease", "3s")
    worker = box.worker(server.url)
    for fail, mend in ((server.pause, server.resume), (server.kill, server.start)):
        fail()
        failed_at = time.time()
        worker.wait_for_refusal("lease_expired")
        wait_until(lambda: str(server.port) in worker.attempt()["message"])
        assert parts(worker.ids[-1])[0] / 1000 < failed_at + 3
        time.sleep(1)
        assert not worker.ask("stats")["ready"]
        mend()
        if mend == server.start and server.restart_is_a_loss:
            # The short drill waits for the floor that follows.
            assert "may have lost writes" in worker.wait_for_refusal("no_free_node")["message"]
        else:
            worker.wait_for_ids()
    assert rising(worker.ids)


def test_an_unreachable_registry_fails_in_bounded_time_and_is_named(box, server):
    box.run("registry", "init", "--registry", server.url)
    worker = box.worker(server.url)
    for fail in (server.pause, server.kill):
        fail()
        closing = worker.ask("close")
        assert not closing["ready"]
        message = box.fails("new", "--registry", server.url, timeout=9)
        assert f"127.0.0.1:{server.port}" in message


def test_a_host_in_2090_burns_no_node(box, server):
    clock = box.clock()
    ahead = 60 * 365 * 86400
    clock.set(ahead)
    refusal = box.fails("registry", "init", "--registry", server.url, env=clock.env)
    assert f"clock says {time.gmtime(time.time() + ahead).tm_year}-" in refusal
    box.run("registry", "init", "--registry", server.url, "--lease", "3s")
    assert "ahead of" in box.fails("new", "--registry", server.url, env=clock.env)
    clock.set(0)
    worker = box.worker(server.url, clock)
    clock.set(60 * 365 * 86400)
    worker.wait_for_refusal("clock_untrusted")
    status = box.json("registry", "status", "--registry", server.url)
    assert all(slot["frees_in_ms"] < 5000 for slot in status["slots"])
    clock.set(0)
    worker.wait_for_ids()
    assert parts(max(worker.ids))[0] / 1000 < time.time() + 2
