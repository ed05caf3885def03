"""The ways to deploy a Redis master with a replica.

A group fails over only when a test calls fail_over(). Until then its timeouts are long, so that a
loaded machine causes no failover of its own.
"""

import contextlib
import uuid

from harness import wait_until

from .base import free_port
from .forwarder import Forwarder
from .redis import HASH, Redis

PATIENCE_MS = 120_000


class Group:
    """Subclasses give start(), fail_over() and `url`.

    `master` and `replica` name the roles at the start, and keep their values after a failover. In a
    private `network`, each server gets a group id by which it can be cut off.
    """

    def __init__(self, kind=Redis, certificates=None, network=None):
        self.kind, self.certificates, self.network = kind, certificates, network
        self.stack = contextlib.ExitStack()
        self.members = []

    def add(self, server):
        if self.network:
            server.popen_options["group"] = self.network.new_group()
        self.members.append(self.stack.enter_context(server))
        return server

    def add_pair(self):
        self.master = self.add(self.kind(certificates=self.certificates))
        self.replica = self.add(self.kind(certificates=self.certificates, primary=self.master))
        self.replica.catch_up()

    def __enter__(self):
        with self.stack:
            self.start()
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *exception):
        self.stack.close()


def url_of(*servers):
    """A URL that names these servers in this order."""
    return servers[0].url.replace(servers[0].endpoint, ",".join(one.endpoint for one in servers))


class Pair(Group):
    """The URL names both servers, and an operator promotes the replica."""

    def start(self):
        self.add_pair()
        self.url = url_of(self.master, self.replica)

    def fail_over(self):
        self.replica.promote()


class Endpoint(Group):
    """The URL names one address, which a failover points at the replica."""

    def start(self):
        self.add_pair()
        self.forwarder = self.stack.enter_context(Forwarder(self.master.port))
        self.url = self.master.url.replace(self.master.endpoint, self.forwarder.endpoint)

    def fail_over(self):
        self.replica.promote()
        self.forwarder.target = self.replica.port


class Sentinel(Redis):
    """Watches `master` under the name `ids`. It asks its clients for no login."""

    def __init__(self, master, replica):
        self.master, self.replica, self.program = master, replica, master.program
        self.id = uuid.uuid4().hex + "0" * 8
        super().__init__(certificates=master.certificates)
        self.admin = {"username": "admin", "password": self.ADMIN_PASSWORD}

    def usual_settings(self):
        return [f"user admin on >{self.ADMIN_PASSWORD} ~* &* +@all", f"sentinel myid {self.id}",
                "sentinel sentinel-user admin", f"sentinel sentinel-pass {self.ADMIN_PASSWORD}",
                f"sentinel monitor ids 127.0.0.1 {self.master.port} 2",
                f"sentinel auth-pass ids {self.ADMIN_PASSWORD}",
                f"sentinel down-after-milliseconds ids {PATIENCE_MS}",
                "sentinel failover-timeout ids 3000",
                f"sentinel known-replica ids 127.0.0.1 {self.replica.port}"]

    def command(self):
        return [*super().command(), "--sentinel"]

    def names(self, server):
        return self.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "ids")[1] == str(server.port)

    def is_connected(self):
        """Whether it has reached the replica and the other sentinels."""
        return not any("disconnected" in peer[peer.index("flags") + 1]
                       for peers in ("REPLICAS", "SENTINELS")
                       for peer in self.call("SENTINEL", peers, "ids"))


class Sentinels(Group):
    """Three sentinels, which know each other from the start and so need no time for discovery."""

    def start(self):
        self.add_pair()
        self.sentinels = [Sentinel(self.master, self.replica) for _ in range(3)]
        for sentinel in self.sentinels:
            sentinel.configure(*(f"sentinel known-sentinel ids 127.0.0.1 {peer.port} {peer.id}"
                                 for peer in self.sentinels if peer is not sentinel))
            self.add(sentinel)
            # After a stall of 2 s, a sentinel would otherwise make no failover for 30 s.
            sentinel.call("SENTINEL", "DEBUG", "TILT-TRIGGER", 120000)
        self.url = self.url_of(*self.sentinels)

    def url_of(self, *sentinels):
        hosts = ",".join(sentinel.endpoint for sentinel in sentinels)
        return self.master.url.replace(self.master.endpoint, f"{hosts}/ids").replace(
            "://", "+sentinel://")

    def fail_over(self):
        """Lets the sentinels give up on the master, which must be dead or cut off by now."""
        wait_until(lambda: all(sentinel.is_connected() for sentinel in self.sentinels))
        # They pass over a replica that lost its master more than ten timeouts earlier.
        behind = int(self.replica.info().get("master_link_down_since_seconds", 0))
        # The third sentinel stays patient and never stands for election, so no vote is split.
        self.set_timeout(self.sentinels[:2], 1000 + 150 * behind)
        wait_until(lambda: all(sentinel.names(self.replica) for sentinel in self.sentinels), 90,
                   "the failover")
        self.set_timeout(self.sentinels, PATIENCE_MS)

    @staticmethod
    def set_timeout(sentinels, milliseconds):
        for sentinel in sentinels:
            sentinel.call("SENTINEL", "SET", "ids", "down-after-milliseconds", milliseconds)


class Cluster(Group):
    """`master` owns Oncely's slot. The URL names only the two `others`, which own the rest."""

    def slot_ranges(self):
        """The first and last slot of each master, beginning with `master`."""
        return [(self.slot - 1, self.slot + 1), (0, self.slot - 2), (self.slot + 2, 16383)]

    def start(self):
        self.master = self.add_node()
        self.slot = self.master.call("CLUSTER", "KEYSLOT", HASH)
        ranges = self.slot_ranges()
        *self.others, self.replica = (self.add_node() for _ in ranges)
        for epoch, (node, slots) in enumerate(zip(self.members, ranges), 1):
            node.call("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            node.call("CLUSTER", "ADDSLOTSRANGE", *slots)
        for index, node in enumerate(self.members):
            for peer in self.members[:index]:
                node.call("CLUSTER", "MEET", "127.0.0.1", peer.port, peer.bus_port)
        wait_until(lambda: self.master.id in self.replica.call("CLUSTER", "NODES"))
        self.replica.call("CLUSTER", "REPLICATE", self.master.id)
        self.replica.primary = self.master
        self.replica.catch_up()
        # A node that has not heard of the replica's role would refuse it a vote.
        wait_until(lambda: all(f"slave {self.master.id}" in node.call("CLUSTER", "NODES")
                               and node.info("CLUSTER", "INFO")["cluster_state"] == "ok"
                               for node in self.members), 90, "the forming of the cluster")
        self.url = url_of(*self.others or self.members)

    def add_node(self):
        bus_port = free_port()
        node = self.add(self.kind(
            "cluster-enabled yes", f"cluster-port {bus_port}", "cluster-replica-validity-factor 0",
            f"cluster-node-timeout {PATIENCE_MS}", "cluster-allow-replica-migration no",
            certificates=self.certificates))
        node.bus_port, node.id = bus_port, node.call("CLUSTER", "MYID")
        return node

    def fail_over(self):
        """Lets the other nodes give up on the master, which must be dead or cut off by now."""
        self.set_timeout(1000)
        self.await_owner(self.replica)
        self.set_timeout(PATIENCE_MS)

    def set_timeout(self, milliseconds):
        for node in (*self.others, self.replica):
            node.call("CONFIG", "SET", "cluster-node-timeout", milliseconds)

    def await_owner(self, owner, witnesses=None):
        def agrees(node):
            return node.info("CLUSTER", "INFO")["cluster_state"] == "ok" and any(
                first <= self.slot <= last and master[2] == owner.id
                for first, last, master, *_ in node.call("CLUSTER", "SLOTS"))
        nodes = [owner, *(witnesses or self.others)]
        wait_until(lambda: all(map(agrees, nodes)), 90, "the change of owner")


class Takeover(Cluster):
    """A cluster whose replica an operator promotes without a vote."""

    def fail_over(self):
        self.replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
        self.await_owner(self.replica)


class OneShard(Takeover):
    """A cluster with one master, which leaves nobody to vote. The URL names both nodes."""

    def slot_ranges(self):
        return [(0, 16383)]
