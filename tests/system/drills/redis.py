"""The failover drill on Redis, and the partition that leaves an old master taking writes."""

import contextlib
import subprocess

import pytest

from .failover import FailoverDrill
from .network import private_network


@contextlib.contextmanager
def partitionable(group_class, kind):
    """Starts a group in a private network, in which cut_off() works."""
    with private_network() as network:
        if not network:
            pytest.skip("no privilege to make a network namespace")
        with group_class(kind, network=network) as group:
            yield group


def dropping(senders, receivers):
    """The rule that drops what these servers send to the listening ports of those."""
    groups = ", ".join(str(sender.popen_options["group"]) for sender in senders)
    ports = ", ".join(f"{one.port}, {getattr(one, 'bus_port', one.port)}" for one in receivers)
    return f"meta skgid {{ {groups} }} tcp dport {{ {ports} }} drop"


def cut_off(group, *companions):
    """Parts the master and its companions from the other members. Clients still reach them all."""
    assert group.network, "the group is not in a private network"
    inside = [group.master, *companions]
    outside = [member for member in group.members if member not in inside]
    rules = f"""table inet master {{ chain out {{
        type filter hook output priority 0;
        {dropping(inside, outside)}
        {dropping(outside, inside)}
    }}; }}"""
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)


def kill(group):
    group.master.kill()


class GroupDrill(FailoverDrill):
    """The master of a group suffers `blow`, and the group promotes a replica that lags."""

    def __init__(self, box, group, blow, lease, batch):
        super().__init__(box, group.master, [group.replica], lease, batch)
        self.group, self.blow, self.url = group, blow, group.url

    def failovers(self):
        master, replica = (server.info() for server in (self.group.master, self.group.replica))
        assert int(replica["slave_repl_offset"]) < int(master["master_repl_offset"]), "no lag"
        self.blow(self.group)
        self.group.fail_over()
        yield


class KillDrill(FailoverDrill):
    """A server without an append-only file is killed twice, and loads a snapshot with no grant."""

    def __init__(self, box, server, lease, batch):
        super().__init__(box, server, [], lease, batch)

    def hold_back(self):
        self.primary.call("SAVE")

    def failovers(self):
        for _ in range(2):
            self.primary.kill()
            self.primary.start()
            yield
