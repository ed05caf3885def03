import contextlib
import os
import warnings

import pytest

from drills import timeline
from drills.drill import Drill, audit
from drills.failover import FailoverDrill
from drills.moving import MovingDrill
from drills.network import private_network
from harness import ROOT
from servers import INSTALLED_BACKENDS, NETWORK_BACKENDS
from servers.etcd import etcd_cluster
from servers.mysql import Mysql, OracleMysql
from servers.postgres import Postgres
from servers.zookeeper import zookeeper_cluster

CLUSTERS = {"etcd": etcd_cluster, "zookeeper": zookeeper_cluster}
SEED = int(os.environ.get("ONCELY_DRILL_SEED", "1"))


def run_drill(box, name, batch, pool=0, **length):
    with private_network() as network, contextlib.ExitStack() as stack:
        if not network:
            warnings.warn("no privilege to make a network namespace: partitions were left out")
        if name in CLUSTERS:
            members = stack.enter_context(CLUSTERS[name]())
            url = f"{name}://" + ",".join(f"127.0.0.1:{member.port}" for member in members)
        else:
            members = [stack.enter_context(NETWORK_BACKENDS[name]())]
            url = members[0].url
        drill = Drill(box, name, members, url, network, batch, SEED)
        drill.pool = pool
        drill.run(**length)
    assert {"kill -9", "SIGSTOP", "clock step"} <= {what for what, _, _ in drill.faults}
    assert drill.reasons["lease_expired"] and drill.reasons["clock_drift"], "no fault had effect"
    assert sum(len(logs) > 1 for logs in drill.holders.values()) >= 2, "few nodes changed hands"
    for what, start, end in drill.faults:
        if what == "registry crash":  # it outlasts the lease
            quarters = range(int(start * 4), int(end * 4) + 1)
            assert not all(drill.ids[quarter] for quarter in quarters), "minting never stopped"
    return drill


# Redis and Kubernetes have drills of their own that run in CI.
@pytest.mark.server
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.long] if name in ("redis", "kubernetes") else [])
    for name in NETWORK_BACKENDS])
def test_no_id_repeats_in_a_short_drill(box, name):
    drill = run_drill(box, name, batch=20, rounds=1)
    report = audit(box, drill.logs)
    assert (report["count"], report["duplicates"]) == (sum(drill.ids.values()), 0)
    assert audit(box, drill.logs[:1] * 2)["duplicates"] > 0  # the audit can fail


@pytest.mark.long
@pytest.mark.parametrize("name", NETWORK_BACKENDS)
def test_no_id_repeats_in_pools_with_a_cached_clock(box, capsys, name):
    drill = run_drill(box, name, batch=5000, pool=3, rounds=1)
    report = audit(box, drill.logs)
    assert (report["count"], report["duplicates"]) == (sum(drill.ids.values()), 0)
    assert max(sum(log in logs for logs in drill.holders.values()) for log in drill.logs) >= 3
    with capsys.disabled():
        print(f"\n{name}: {report['count']:,} IDs through {len(drill.faults)} faults")


@pytest.mark.parametrize("kind, promotions, lease, batch", [
    pytest.param(Postgres, 2, 15, 20, marks=pytest.mark.server),
    pytest.param(OracleMysql, 2, 15, 20, marks=pytest.mark.long),
    *(pytest.param(kind, promotions, 30, 500, marks=pytest.mark.long)
      for kind in (Postgres, Mysql, OracleMysql) for promotions in (1, 2))])
def test_no_id_repeats_through_lossy_promotions(box, launch, capsys, kind, promotions, lease,
                                                batch):
    primary = launch(kind())
    replicas = [launch(kind(primary=primary)) for _ in range(promotions)]
    drill = FailoverDrill(box, primary, replicas, lease, batch)
    waited = drill.run()
    report = audit(box, [minter.log for minter in drill.minters()])
    tickets = [ticket for some in drill.drawers.tickets() for ticket in some]
    assert report["duplicates"] == 0 and len(set(tickets)) == len(tickets)
    assert all(drill.drawers.tickets())
    assert [minter.refusals() for minter in drill.minters()] == [[]] * len(drill.minters())
    assert waited < lease + 35
    if lease == 30:
        with capsys.disabled():
            print(f"\n{kind.__name__}, {promotions} promotions: {report['count']:,} IDs, "
                  f"{len(tickets):,} tickets, newcomers minted after {waited:.1f} s")


@pytest.mark.parametrize("old, new, batch", [
    pytest.param("postgresql", "etcd", 20, marks=pytest.mark.server),
    *(pytest.param(old, new, 2000, marks=pytest.mark.long)
      for old, new in [("postgresql", "etcd"), ("etcd", "zookeeper"), ("zookeeper", "mysql"),
                       ("mysql", "postgresql")])])
def test_no_id_repeats_while_the_lease_changes_and_the_namespace_moves(box, launch, capsys, old,
                                                                       new, batch):
    drill = MovingDrill(box, launch(NETWORK_BACKENDS[old]()), launch(NETWORK_BACKENDS[new]()),
                        batch, SEED)
    drill.run()
    report = audit(box, drill.logs)
    tickets = [ticket for some in drill.drawers.tickets() for ticket in some]
    assert (report["count"], report["duplicates"]) == (sum(drill.ids.values()), 0)
    assert len(set(tickets)) == len(tickets) and all(drill.drawers.tickets())
    assert {"kill -9", "SIGSTOP", "clock step"} <= {what for what, _, _ in drill.faults}
    assert max(drill.holders) > 12 and any(len(logs) > 1 for logs in drill.holders.values())
    if batch > 20:
        with capsys.disabled():
            print(f"\n{old} to {new}: {report['count']:,} IDs, {len(tickets):,} tickets, "
                  f"{drill.interruptions} commands killed")


@pytest.mark.long
def test_no_id_repeats_in_a_billion(box):
    drills = [run_drill(box, name, batch=3500, rounds=1, at_least=250_000_000)
              for name in INSTALLED_BACKENDS]
    reports = [audit(box, drill.logs) for drill in drills]
    total = {key: sum(report[key] for report in reports) for key in ("count", "duplicates")}
    (ROOT / "build" / "drill.svg").write_text(timeline.draw(drills, total))
    assert total["count"] == sum(sum(drill.ids.values()) for drill in drills) >= 10**9
    assert total["duplicates"] == 0
