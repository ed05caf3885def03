"""Failovers and kills of Redis under load, with an audit of every ID and no operator."""

import contextlib

import pytest

from drills.drill import audit
from drills.redis import GroupDrill, KillDrill, cut_off, kill, partitionable
from harness import Sandbox
from servers.redis import Redis, kinds
from servers.redis_groups import Cluster, Endpoint, Sentinels, Takeover


def finish_and_check(drill):
    """Returns a line that sums up the drill."""
    waited = drill.finish()
    report = audit(drill.box, [minter.log for minter in drill.minters()])
    tickets = [ticket for some in drill.drawers.tickets() for ticket in some]
    assert report["duplicates"] == 0 and len(set(tickets)) == len(tickets)
    assert all(drill.drawers.tickets())
    assert not any(minter.refusals() for minter in drill.minters())
    assert waited > drill.lease, "a newcomer did not wait for the lost grants to end"
    return f"{report['count']:,} IDs, {len(tickets):,} tickets, newcomers waited {waited:.1f} s"


@pytest.mark.server
def test_no_id_repeats_through_a_sentinel_failover_a_cluster_failover_and_kills(tmp_path, launch):
    """The three drills run side by side, so that they wait for their floors together."""
    def sandbox(name):
        (tmp_path / name).mkdir()
        return launch(contextlib.closing(Sandbox(tmp_path / name)))

    sentinels, cluster = launch(Sentinels()), launch(Cluster())
    server = launch(Redis("appendonly no"))
    drills = [GroupDrill(sandbox("sentinel"), sentinels, kill, lease=20, batch=20),
              GroupDrill(sandbox("cluster"), cluster, kill, lease=20, batch=20),
              KillDrill(sandbox("kills"), server, lease=10, batch=20)]
    for drill in drills:
        drill.disturb()
    for drill in drills:
        finish_and_check(drill)


@pytest.mark.parametrize("group_class, blow", [
    (Sentinels, kill), (Cluster, kill), (Sentinels, cut_off), (Cluster, cut_off),
    (Takeover, cut_off), (Endpoint, cut_off)])
@kinds()
def test_no_id_repeats_through_a_failover_with_the_default_lease(box, capsys, kind, group_class,
                                                                 blow):
    with partitionable(group_class, kind) as group:
        drill = GroupDrill(box, group, blow, lease=30, batch=500)
        drill.disturb()
        summary = finish_and_check(drill)
        assert blow is kill or group.master.is_master()
    with capsys.disabled():
        print(f"\n{kind.__name__}, {group_class.__name__}, {blow.__name__}: {summary}")


@kinds()
def test_no_id_repeats_through_kills_with_the_default_lease(box, launch, capsys, kind):
    drill = KillDrill(box, launch(kind("appendonly no")), lease=30, batch=500)
    drill.disturb()
    summary = finish_and_check(drill)
    with capsys.disabled():
        print(f"\n{kind.__name__}, kills: {summary}")
