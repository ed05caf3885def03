"""Promotions, restored dumps and snapshots' twins on real servers, with no operator."""

import json
import signal
import time

import pytest

from harness import parts, rising, wait_until
from servers.mysql import Mysql, OracleMysql
from servers.postgres import Postgres
from test_doctor import diagnosis
from test_recover import put, records
from test_tickets import counted

SQL_SERVERS = [pytest.param(kind, marks=pytest.mark.server, id=kind.__name__)
               for kind in (Postgres, Mysql, OracleMysql)]


def pair(launch, kind=Postgres):
    """A primary, its replica, and a URL that names both."""
    flags = [] if kind is Postgres else ["--binlog-format=STATEMENT"]
    primary = launch(kind(*flags))
    replica = launch(kind(*flags, primary=primary))
    return primary, replica, primary.url.replace(primary.endpoint,
                                                 f"{primary.endpoint},{replica.endpoint}")


@pytest.mark.parametrize("kind", SQL_SERVERS)
def test_a_dump_restored_under_a_holder_repeats_no_id_and_no_ticket(box, launch, kind):
    server = launch(kind())
    at = ["--registry", server.url]
    box.run("registry", "init", *at, "--lease", "15s")
    frozen = counted(box, server.url)
    box.run("counter", "init", "capped", *at, "--max-rate", "1000")
    capped = ["ticket", "--counter", "capped", *at]
    backup = server.backup()
    holder = box.worker(server.url)
    holder.mint(1000)
    lost = box.ids(*capped, "-n", "1000")
    assert box.ids(*frozen, "-n", "1000") == lost
    holder.process.send_signal(signal.SIGSTOP)
    server.restore(backup)
    assert "when the next generator starts" in box.run("registry", "status", *at).stderr
    holder.process.send_signal(signal.SIGCONT)

    assert "may have lost writes" in box.fails("new", *at, "--start-timeout", "0")
    assert "oncely counter raise c" in box.fails("new", *frozen)
    found = diagnosis(box, *at, status=1)
    assert "new generators wait" in found["floor"]["message"]
    assert min(box.ids(*capped, "-n", "1000")) > max(lost)
    wait_until(lambda: "minting goes on" in holder.events())
    holder.mint(1000)
    assert {parts(number)[1] for number in holder.ids} == {0} and rising(holder.ids)

    assert "first choose N" in box.fails("counter", "set", "c", "--max-rate", "5", *at)
    box.run("counter", "raise", "c", "--to", "5000", *at)
    assert box.ids(*frozen) == [5001]
    box.run("counter", "init", "later", *at)
    assert box.ids("ticket", "--counter", "later", *at) == [1]


@pytest.mark.server
def test_a_paused_holder_whose_record_a_backup_brings_back_waits_for_the_floor(box, launch):
    server = launch(Postgres())
    box.run("registry", "init", "--registry", server.url, "--lease", "2s", "--nodes", "0-0")
    paused = box.worker(server.url)
    paused.mint()
    paused.process.send_signal(signal.SIGSTOP)
    backup = server.backup()
    successor = box.worker(server.url)
    server.restore(backup)
    paused.process.send_signal(signal.SIGCONT)
    assert "may have lost writes" in paused.wait_for_refusal("no_free_node")["message"]
    assert len(paused.ids) == 1
    for _ in range(20):
        successor.attempt(100)
        assert not paused.attempt(100)["ids"]
        time.sleep(0.1)
    assert not set(paused.ids) & set(successor.ids)


@pytest.mark.parametrize("kind", SQL_SERVERS)
def test_a_lossless_promotion_costs_no_wait_and_freezes_nothing(box, launch, kind):
    primary, replica, url = pair(launch, kind)
    draw = counted(box, url)
    said = box.run("registry", "set", "--registry", url, "--failover", "lossless")
    assert "lossless" in said.stdout and "synchronous" in said.stderr
    assert "wait for no replica" in diagnosis(box, "--registry", url)["replication"]["message"]
    assert box.ids(*draw) == [1]
    before = box.ids("--registry", url)
    replica.catch_up()
    primary.kill()
    replica.promote()
    assert box.ids("--registry", url, "--start-timeout", "1s") > before
    assert box.ids(*draw) == [2]
    assert box.json("registry", "status", "--registry", url)["failover"] == "lossless"

    replica.restore(replica.backup())
    assert "frozen" in box.fails("new", *draw)


@pytest.mark.server
def test_saying_lossless_after_a_lossy_promotion_does_not_hide_it(box, launch):
    primary, replica, url = pair(launch)
    box.run("registry", "init", "--registry", url)
    replica.catch_up()
    primary.kill()
    replica.promote()
    box.run("registry", "set", "--registry", url, "--failover", "lossless")
    assert "may have lost writes" in box.fails("new", "--registry", url, "--start-timeout", "0")


def test_registry_set_says_what_it_needs(box):
    box.run("registry", "init")
    assert "--failover" in box.fails("registry", "set", status=2)
    assert "neither" in box.fails("registry", "set", "--failover", "sync", status=2)
    assert "no effect" in box.run("registry", "set", "--failover", "lossless").stderr
    assert box.json("registry", "set", "--failover", "lossy")["failover"] == "lossy"


def test_a_crash_of_the_registry_is_no_loss_unless_it_may_lose_writes(box, server):
    draw = counted(box, server.url)
    assert box.ids(*draw) == [1]
    server.kill()
    server.start()
    if server.restart_is_a_loss:
        assert "frozen" in box.fails("new", *draw)
        assert "may have lost writes" in box.fails("new", "--registry", server.url,
                                                   "--start-timeout", "0")
        return
    assert box.ids("--registry", server.url, "--start-timeout", "5s") and box.ids(*draw) == [2]


@pytest.mark.server
def test_a_holder_with_the_right_time_vouches_for_no_host_that_is_ahead(box, shared_server):
    at = ["--registry", shared_server("postgresql").url]
    box.env["ONCELY_NAMESPACE"] = "vouching"
    box.run("registry", "init", *at)
    box.worker(at[1])
    clock = box.clock()
    for ahead in (25, 50):
        clock.set(ahead)
        assert "ahead of" in box.fails("new", *at, env=clock.env)
    assert "failover" not in diagnosis(box, *at)

    unchecked = box.worker(at[1], clock, no_clock_check=1, label="fast")
    assert parts(unchecked.mint()[0])[0] / 1000 > time.time() + 45
    warning = diagnosis(box, *at)["failover"]["message"]
    assert "needs `recover`" in warning and '"fast" on node' in warning


@pytest.mark.parametrize("asleep", [0, 10.2])
def test_a_renewal_that_the_holder_never_sent_fences_it(box, asleep):
    box.run("registry", "init", "--lease", "9s")
    holder = box.worker("local", node=0)
    holder.process.send_signal(signal.SIGSTOP)
    time.sleep(asleep)
    slot = json.loads(records(box)["node-0"])
    put(box, "node-0", {**slot, "token": slot["token"].split(".")[0] + ".twin",
                        "writes": slot["writes"] + 2, "mark": slot["mark"] + 60_000})
    holder.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "a copy of this process" in holder.events())
    assert holder.attempt()["ids"] == []
    holder.wait_for_refusal("no_free_node")
    assert "last_loss" not in box.json("registry", "status")


def test_a_ceiling_holds_a_counter_to_its_rate_and_can_be_added_changed_and_removed(box):
    draw = counted(box, "local")
    assert box.ids(*draw, "-n", "500")[-1] == 500
    assert box.json("counter", "set", "c", "--max-rate", "100")["counter"]["max_rate"] == 100
    began = time.time()
    result = box.run("new", *draw, "-n", "1100")
    assert result.stdout.split()[-1] == "1600" and "at its ceiling" in result.stderr
    assert time.time() - began > 0.3
    assert "counter set" in box.fails("counter", "init", "c", "--max-rate", "7")
    box.run("counter", "raise", "c", "--to", "1000000")
    assert box.ids(*draw) == [1000001]
    box.run("counter", "set", "c", "--max-rate", "0")
    assert json.loads(records(box)["counter-c"])["format"] == 1
    assert box.run("new", *draw, "-n", "4000").stderr == ""


def test_a_corrupt_slot_is_passed_over_and_reported(box):
    box.run("registry", "init")
    put(box, "node-0", "junk")
    result = box.run("new")
    assert parts(result.stdout)[1] == 1
    assert "passing over node 0" in result.stderr and "registry recover" in result.stderr
    assert "corrupt" in box.fails("new", "--node", "0")
