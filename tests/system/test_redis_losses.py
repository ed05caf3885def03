"""What counts as a loss on Redis, and what real losses do."""

import contextlib
import os
import signal

import pytest

from backends import init, refusal
from harness import parts, rising, wait_until
from probe import Probe, changed
from servers.redis import HASH, Redis, Valkey, kinds
from servers.redis_groups import Pair, url_of
from test_redis import failure
from test_tickets import counted


@kinds(Redis, Valkey)
def test_every_restart_changes_the_incarnation_and_flushall_does_not(box, launch, kind):
    server = launch(kind())
    init(box, server.url)
    probe = Probe(box, server.url)
    states = [probe.state()]
    for ending in (signal.SIGTERM, signal.SIGKILL):
        server.signal(ending)
        server.process.wait(60)
        server.start()
        states.append(probe.state())
        assert states[-1]["table"] == server.info()["run_id"] and server.record("namespace")
    assert len({state["table"] for state in states}) == 3
    server.call("FLUSHALL")
    assert probe.state() == states[-1]


@kinds(Redis)
def test_a_backup_a_first_replica_and_an_expired_backlog_are_no_loss(box, launch, kind):
    server = launch(kind())
    draw = counted(box, server.url)
    probe = Probe(box, server.url)

    def back_up():
        box.execute([server.program("cli"), "-p", server.port, "-a", server.ADMIN_PASSWORD,
                     "--rdb", "backup.rdb"])

    def let_the_backlog_expire():
        server.call("CONFIG", "SET", "repl-backlog-ttl", 1)
        wait_until(lambda: server.info()["repl_backlog_active"] == "0")
        server.call("CONFIG", "SET", "repl-backlog-ttl", 3600)

    def attach_a_replica():
        launch(kind(primary=server)).catch_up()

    for ticket, event in enumerate((back_up, let_the_backlog_expire, attach_a_replica), 1):
        before = probe.state()
        event()
        assert changed(before, probe.state()) == {"server"}, event.__name__
        assert box.ids(*draw) == [ticket]
        assert box.ids("--registry", server.url, "--start-timeout", "0")


@kinds(Valkey)
def test_a_promotion_and_a_failback_each_change_the_incarnation(box, launch, kind):
    box.env["ONCELY_REGISTRY_TIMEOUT"] = "30s"
    pair = launch(Pair(kind))
    init(box, pair.url)
    probe = Probe(box, pair.url)
    states = [probe.state()]
    for old, new in [(pair.master, pair.replica), (pair.replica, pair.master)] * 2:
        new.promote()
        old.follow(new)
        states.append(wait_until(lambda: "error" not in probe.ask("read") and probe.state()))
    assert "table" in changed(states[0], states[1])
    assert changed(states[0], states[2]) == changed(states[2], states[4]) == {"copy", "server"}


@kinds(Redis)
def test_an_unseen_failback_counts_as_a_loss_even_after_the_backlog_expires(box, launch, kind):
    box.env["ONCELY_REGISTRY_TIMEOUT"] = "30s"
    pair = launch(Pair(kind))
    draw = counted(box, pair.url)
    box.run("registry", "set", "--failover", "lossless", "--registry", pair.url)
    pair.replica.catch_up()
    pair.replica.lag()
    assert box.ids(*draw) == [1] and box.ids("--registry", pair.url)
    pair.replica.promote()
    pair.master.follow(pair.replica)
    pair.master.promote()
    # When its backlog expires, the server forgets the ID that it had as a replica.
    pair.master.call("CONFIG", "SET", "repl-backlog-ttl", 1)
    pair.replica.kill()
    wait_until(lambda: int(pair.master.info()["master_replid2"], 16) == 0)
    assert pair.master.record("node-0") is None
    assert "frozen" in box.fails("new", *draw)
    assert "may have lost writes" in box.fails("new", "--registry", pair.url,
                                               "--start-timeout", "0")


@contextlib.contextmanager
def stale_snapshot(server):
    """Kills the server afterwards. It then loads a snapshot from before the block."""
    server.call("SAVE")
    yield
    server.kill()
    server.configure("appendonly no")
    server.start()


@contextlib.contextmanager
def unsynced_log(server):
    """Cuts the power afterwards. The append-only file then lacks what the block wrote."""
    log, = server.data.glob("appendonlydir/*.incr.aof")
    synced = log.stat().st_size
    yield
    server.kill()
    os.truncate(log, synced)
    server.start()


@pytest.mark.parametrize("loss", [stale_snapshot, unsynced_log])
@kinds(Redis, Valkey)
def test_a_kill_that_loses_a_grant_and_a_block_repeats_neither(box, launch, kind, loss):
    server = launch(kind("appendfsync no"))
    at = ["--registry", server.url]
    init(box, server.url, "--lease", "15s")
    box.run("counter", "init", "c", *at)
    draw = ["ticket", "--counter", "c", *at]
    with loss(server):
        holder = box.worker(server.url)
        holder.mint(1000)
        assert box.ids(*draw, "-n", "1000")[-1] == 1000
        holder.process.send_signal(signal.SIGSTOP)
    assert server.record("node-0") is None and server.record("counter-c")["mark"] < 1000

    assert "may have lost writes" in box.fails("new", *at, "--start-timeout", "0")
    assert "oncely counter raise c" in box.fails("new", *draw)
    box.run("counter", "raise", "c", "--to", "5000", *at)
    assert box.ids(*draw) == [5001]
    holder.process.send_signal(signal.SIGCONT)
    holder.mint(1000)
    assert rising(holder.ids) and {parts(number)[1] for number in holder.ids} == {0}
    assert box.json("registry", "status", *at)["floor"]


def flush(server):
    server.call("FLUSHALL")


def restart(server):
    server.kill()
    server.start()


@pytest.mark.parametrize("empty", [flush, restart])
@kinds(Redis)
def test_an_emptied_server_stops_the_fleet_until_init_sets_a_floor(box, launch, kind, empty):
    server = launch(kind("appendonly no", 'save ""'))
    at = ["--registry", server.url]
    init(box, server.url, "--lease", "2s")
    box.run("counter", "init", "c", *at)
    holder = box.worker(server.url)
    empty(server)
    assert "does not exist" in holder.wait_for_refusal("namespace_missing")["message"]
    assert "--with-floor" in refusal(box, server.url, "namespace_missing")
    assert "does not exist" in box.fails("new", "ticket", "--counter", "c", *at)
    assert server.call("DBSIZE") == 0

    init(box, server.url, "--lease", "2s", "--with-floor")
    assert box.fails("new", *at, "--start-timeout", "0") and not holder.attempt()["ids"]


@kinds(Redis)
def test_a_replica_is_passed_over_and_two_masters_are_refused(box, launch, kind):
    pair = launch(Pair(kind))
    url = url_of(pair.replica, pair.master)
    init(box, url)
    assert box.ids("--registry", url)
    assert "is a replica" in failure(box, pair.replica.url)
    pair.replica.call("CONFIG", "SET", "replica-read-only", "no")
    assert "is a replica" in failure(box, pair.replica.url)

    pair.replica.catch_up()
    pair.replica.promote()
    before = [server.call("HGETALL", HASH) for server in pair.members]
    for both in (url, pair.url):
        message = Probe(box, both).ask("write split")["error"]
        assert pair.master.endpoint in message and pair.replica.endpoint in message
        assert "master" in message
    assert [server.call("HGETALL", HASH) for server in pair.members] == before


def misses_its_replica(box, url):
    """Checks that a claim fails for want of a replica. A slow attempt may time out first."""
    wait_until(lambda: "replicas=1" in box.fails("new", "--registry", url, "--start-timeout", "0",
                                                 "--registry-timeout", "1s"))


@kinds(Redis)
def test_with_replicas_in_the_url_a_write_counts_only_once_they_have_it(box, launch, kind):
    box.env["ONCELY_REGISTRY_TIMEOUT"] = "30s"
    pair = launch(Pair(kind))
    url = f"{pair.master.url}?replicas=1"
    assert "replicas=N" in init(box, pair.master.url) and init(box, url) == ""
    draw = counted(box, url)
    assert box.ids(*draw) == [1] and pair.replica.record("counter-c")["mark"] == 1
    pair.replica.lag()
    misses_its_replica(box, url)
    assert pair.master.record("node-0")
    pair.replica.catch_up()
    assert box.ids("--registry", url) and box.ids(*draw) == [2]
