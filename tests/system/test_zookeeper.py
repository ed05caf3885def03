import re
import signal

import pytest

from backends import init, keeps_the_contract, refusal, renews
from harness import rising, wait_until
from probe import Probe
from servers.zookeeper import ZooKeeper, zookeeper_cluster

pytestmark = pytest.mark.server


def test_init_creates_the_path_and_only_its_creator_may_use_it(box, shared_server):
    server = shared_server("zookeeper")
    url = f"zookeeper://ids:hunter2@{server.endpoint}/teams/billing"
    warnings = init(box, url)
    assert "standalone" in warnings and "forceSync" not in warnings
    assert box.ids("--registry", url.replace("127.0.0.1", "localhost"))
    for wrong in (url.replace("hunter2", "hunter3"), url.replace("ids:hunter2@", "")):
        assert server.endpoint in refusal(box, wrong, "registry_denied", "hunter")
    said = server.cli("addauth digest ids:hunter2", "ls /teams/billing/default",
                      "getAcl /teams/billing/default/node-0", "get /teams/billing/default/node-0")
    assert "[floor, namespace, node-0]" in said and '"mark"' in said
    assert "'digest,'ids:" in said and "world" not in said


def test_a_namespace_under_a_longer_path_is_no_record(box, shared_server):
    url = shared_server("zookeeper").url + "/nested"
    init(box, url)
    init(box, url + "/default", "--namespace", "node-0")
    assert box.json("registry", "status", "--registry", url)["slots"] == []


@pytest.mark.sanitize
def test_an_expired_session_is_replaced_and_init_warns_of_force_sync(box, launch):
    server = launch(ZooKeeper("tickTime=200", "maxSessionTimeout=2000", "forceSync=no"))

    def sessions():
        return set(re.findall(r"sid=(0x\w+)", server.ask("cons")))

    assert "remove forceSync=no" in init(box, server.url, "--lease", "3s")
    worker = box.worker(server.url)
    worker.mint(10)
    old = sessions()
    worker.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "zk_global_sessions\t0" in server.ask("mntr"), what="the session's expiry")
    worker.process.send_signal(signal.SIGCONT)
    renews(worker)
    assert old and wait_until(sessions).isdisjoint(old) and rising(worker.ids)
    assert all(re.match(r"[a-z_]+: ", line) for line in worker.events().splitlines())


def test_an_ensemble_keeps_the_contract_and_survives_the_loss_of_any_member(box):
    with zookeeper_cluster() as members:
        url = "zookeeper://" + ",".join(member.endpoint for member in members)
        assert init(box, url, "--lease", "9s") == ""
        keeps_the_contract(box, url)
        workers = [box.worker(url) for _ in range(6)]
        state = Probe(box, url).state()
        leader = next(member for member in members if member.is_leader())
        follower = next(member for member in members if member is not leader)
        for fail, mend in ((follower.pause, follower.resume), (leader.kill, lambda: None)):
            fail()
            before = [worker.ask("stats")["renewals"] for worker in workers]
            for worker, count in zip(workers, before):
                wait_until(lambda: worker.ask("stats")["renewals"] > count, 60)
                worker.wait_for_ids()
            mend()
        ids = [number for worker in workers for number in worker.ids]
        assert len(set(ids)) == len(ids) and Probe(box, url).state() == state
        follower.kill()
        assert "quorum" in refusal(box, url, "registry_unavailable")
