"""An old master that is cut off from its peers, but still acknowledges its clients' writes."""

import signal
import time

import pytest

from backends import init
from drills.redis import cut_off, partitionable
from harness import EPOCH_MS, wait_until
from probe import Probe
from servers.redis import HASH, Redis, kinds
from servers.redis_groups import Cluster, Endpoint, OneShard, Pair, Sentinels, Takeover
from test_redis_losses import misses_its_replica
from test_tickets import Drawer


@pytest.mark.parametrize("group_class", [Sentinels, Cluster, Takeover, OneShard, Endpoint, Pair])
@kinds(Redis)
def test_an_old_master_that_takes_writes_gives_no_grant_and_no_block(box, kind, group_class):
    with partitionable(group_class, kind) as group:
        old, at = group.master, ["--registry", group.url, "--registry-timeout", "60s"]
        box.run("registry", "init", *at, "--lease", "2s", "--max-drift", "100ms")
        box.run("counter", "init", "c", *at)
        group.replica.catch_up()
        group.replica.lag()
        probe, holder = Probe(box, group.url), box.worker(group.url)
        drawer = Drawer(box, "ticket", "--counter", "c", *at, "-n", 10**6, "--rate", 200,
                        "--block", 5, "--max-block", 5)
        drawer.wait_for(lambda ticket: ticket > 5)
        probe.state()

        # The generators sleep through the failover, so that each ID that they give afterwards
        # needs a new grant or block. They wake with their connections to the old master open.
        for process in (holder.process, drawer.process):
            process.send_signal(signal.SIGSTOP)
        cut_off(group)
        group.fail_over()
        time.sleep(1.1)  # A generator looks at plain hosts only once a second.
        grant_ends = (old.record("node-0")["mark"] + EPOCH_MS) / 1000
        wait_until(lambda: time.time() > grant_ends + 0.3)
        reserved = old.record("counter-c")["mark"]
        assert group.replica.record("node-0") is None
        assert group.replica.record("counter-c")["mark"] < 5 < reserved

        earlier = len(holder.events())
        assert "error" in probe.ask("write late") and old.call("HEXISTS", HASH, "late")
        for process in (holder.process, drawer.process):
            process.send_signal(signal.SIGCONT)
        wait_until(lambda: "registry_failed" in holder.events() or "node_lost" in holder.events())
        assert old.is_master() and old.call("HSET", HASH, "later", "", username="oncely",
                                            password=old.PASSWORD) == 1
        if not issubclass(group_class, Cluster):
            # A URL that names only the old master has nobody else to ask, and so is not protected.
            assert box.ids("--registry", old.url, "--node", 1)
        if group_class in (Pair, OneShard):
            # The URL now names two masters, so nothing goes on until the old one has stopped.
            assert "are Redis masters" in probe.ask("write again")["error"]
            wait_until(lambda: holder.ask("stats")["failures"] >= 3)
            old.kill()
        assert "may have lost writes" in holder.wait_for_refusal("no_free_node")["message"]
        assert holder.ids == [] and "minting_resumed" not in holder.events()[earlier:]
        assert drawer.process.wait(60) == 1 and "counter raise c" in drawer.process.stderr.read()
        assert max(drawer.tickets()) <= reserved
        assert "may have lost writes" in box.fails("new", *at, "--start-timeout", "0")
        assert "frozen" in box.fails("new", "ticket", "--counter", "c", *at)


@kinds(Redis)
def test_an_idle_generator_distrusts_an_old_master_that_has_forgotten_its_replica(box, launch,
                                                                                  kind):
    group = launch(Endpoint(kind))
    init(box, group.url)
    probe = Probe(box, group.url)
    probe.state()
    group.fail_over()
    group.master.call("CONFIG", "SET", "repl-backlog-ttl", 1)  # It is an hour by default.
    wait_until(lambda: group.master.info()["repl_backlog_active"] == "0")
    time.sleep(1.1)  # A generator looks at plain hosts only once a second.
    assert "replaced as the master" in probe.ask("write late").get("error", "")


@kinds(Redis)
def test_a_restarted_old_master_is_left_once_the_endpoint_moves(box, launch, kind):
    group = launch(Endpoint(kind))
    init(box, group.url)
    group.master.kill()
    group.replica.promote()
    group.master.start()
    assert group.master.info()["repl_backlog_active"] == "0"  # Nothing shows that it had a replica.
    probe = Probe(box, group.url)
    probe.state()
    group.fail_over()
    time.sleep(1.1)  # A generator looks at plain hosts only once a second.
    assert "replaced as the master" in probe.ask("write late").get("error", "")
    assert probe.state()["table"] == group.replica.info()["run_id"]


@kinds(Redis)
def test_a_takeover_in_an_evenly_split_cluster_is_safe_only_with_replicas_in_the_url(box, kind):
    with partitionable(Takeover, kind) as cluster:
        init(box, cluster.url)
        cluster.replica.catch_up()
        cluster.replica.lag()
        old_side, new_side = cluster.others
        cut_off(cluster, old_side)
        cluster.replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
        cluster.await_owner(cluster.replica, [new_side])
        # Each master's own vote and one other make a majority, so the writes of both count.
        assert [Probe(box, node.url).state()["table"] for node in cluster.others] == [
            node.info()["run_id"] for node in (cluster.master, cluster.replica)]
        misses_its_replica(box, f"{old_side.url}?replicas=1")
        assert cluster.master.record("node-0")
