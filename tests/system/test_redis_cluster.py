"""Redis Cluster."""

import pytest

from backends import init, keeps_the_contract
from probe import Probe
from servers.certificates import Certificates
from servers.redis import HASH, Redis, kinds
from servers.redis_groups import Cluster
from test_doctor import diagnosis
from test_tickets import counted


@pytest.mark.sanitize
@kinds(Redis)
def test_a_cluster_keeps_the_contract_and_is_found_from_any_node(box, launch, kind):
    cluster = launch(Cluster(kind))
    keeps_the_contract(box, cluster.url)
    init(box, cluster.url)
    for node in cluster.members:
        assert box.ids("--registry", node.url) and diagnosis(box, "--registry", node.url)
    assert all(node.call("ACL", "LOG") == [] for node in cluster.members)
    assert "database" in box.fails("new", "--registry", f"{cluster.url}/1", status=2)

    probe = Probe(box, cluster.master.url)
    probe.state()
    cluster.others[0].pause()
    assert box.ids("--registry", cluster.master.url, "--registry-timeout", "9s")
    for node in cluster.others:
        node.kill()
    assert "majority" in probe.ask("write unconfirmed")["error"]
    assert cluster.master.call("HEXISTS", HASH, "unconfirmed")


@kinds()
def test_a_cluster_works_over_tls(box, launch, kind):
    cluster = launch(Cluster(kind, Certificates(box.folder / "tls")))
    keeps_the_contract(box, cluster.url)


@kinds(Redis)
def test_calls_fail_while_the_slot_migrates_and_resume_as_after_a_loss(box, launch, kind):
    cluster = launch(Cluster(kind))
    source, (target, third) = cluster.master, cluster.others
    draw = counted(box, cluster.url)
    assert box.ids(*draw) == [1]
    probe = Probe(box, cluster.url)
    probe.state()
    target.call("CLUSTER", "SETSLOT", cluster.slot, "IMPORTING", source.id)
    source.call("CLUSTER", "SETSLOT", cluster.slot, "MIGRATING", target.id)
    for key in (HASH, "{oncely}"):
        source.call("MIGRATE", "127.0.0.1", target.port, key, 0, 30000,
                    "AUTH", target.ADMIN_PASSWORD)
        for call in ("read", "write early"):
            assert "migrat" in probe.ask(call)["error"]
    assert source.call("DBSIZE") == 0

    for node in (target, source, third):
        node.call("CLUSTER", "SETSLOT", cluster.slot, "NODE", target.id)
    cluster.await_owner(target)
    assert probe.state()["table"] == target.info()["run_id"]
    assert "frozen" in box.fails("new", *draw)
    box.run("counter", "raise", "c", "--to", "100", "--registry", cluster.url)
    assert box.ids(*draw) == [101]
