"""Gives a scenario its namespace, instances and clients, and checks all IDs when it ends."""

import concurrent.futures
import contextlib
import re
import traceback

import pytest

from harness import Sandbox, rising
from servers.oncely import Service

from . import driver_commands
from .driver import Driver
from .proxy import Proxy, pass_on


def tick_and_node(number, grant):
    """Decodes an ID by the layout in a grant."""
    return (number >> grant["node_bits"] + grant["sequence_bits"],
            number >> grant["node_shift"] & (1 << grant["node_bits"]) - 1)


def check_against_proxies(ids, proxies):
    """A client may mint only in the grants that reached it, and needs a new nonce each time."""
    nonces = [call.request["nonce"] for proxy in proxies for call in proxy.calls]
    assert all(re.fullmatch("[A-Za-z0-9]{1,64}", nonce) for nonce in nonces)
    assert len(set(nonces)) == len(nonces), "a nonce was used twice"
    grants = [grant for proxy in proxies for grant in proxy.given()]
    assert grants or not ids, "the client minted without a grant"
    for tick, node in {tick_and_node(number, grants[0]) for number in ids}:
        assert any(grant["node"] == node and grant["from"] <= tick < grant["until"]
                   for grant in grants), f"tick {tick} of node {node} is in no grant of this client"


class Stage:
    def __init__(self, box, command=None, registry=None):
        self.box, self.command = box, command
        self.registry = ["--registry", registry or f"sqlite:{box.folder}/ids.db"]
        self.proxies = []
        self.clients = {}  # Each client has the list of its proxies.

    def init(self, lease="2s", *flags):
        self.box.run("registry", "init", *self.registry, "--lease", lease, *flags)

    def service(self, *flags):
        return Service(self.box, *self.registry, *flags)

    def proxy(self, service, usual=pass_on):
        self.proxies.append(Proxy(service, usual))
        return self.proxies[-1]

    def client(self, *proxies, url=None, command=None, **options):
        """Starts a driver, which is not open yet. With `url` it goes through no proxy."""
        urls = [url] if url else [proxy.url for proxy in proxies]
        client = Driver(self.box, command or self.command, urls, **options)
        self.clients[client] = proxies
        return client

    def open(self, lease="2s", *flags, usual=pass_on, **options):
        """Makes a namespace with one instance, and returns an open client and its proxy."""
        self.init(lease, *flags)
        proxy = self.proxy(self.service(), usual)
        client = self.client(proxy, **options)
        client.ask("open")
        return client, proxy

    def status(self):
        return self.box.json("registry", "status", *self.registry)

    def audit(self, *others):
        """Checks the IDs of all clients, and any other lists of IDs, and returns the report."""
        everything = [number for ids in others for number in ids]
        for client, proxies in self.clients.items():
            assert rising(client.ids), "a client's IDs did not rise"
            everything += client.ids + client.run_ids
            if proxies:
                check_against_proxies(client.ids + client.run_ids, proxies)
        if not everything:
            return None
        report = self.box.json("audit", *self.registry, stdin="\n".join(map(str, everything)))
        assert (report["count"], report["duplicates"]) == (len(everything), 0)
        return report

    def logs(self):
        return "".join(f"{client.log.name}:\n{client.log.read_text()[-2000:]}"
                       for client in self.clients)

    def close(self):
        for proxy in self.proxies:
            proxy.close()


def for_each_client(scenario):
    """Turns a function of a Stage into a test that runs it for all drivers at once.

    Scenarios mostly wait for leases, so this takes about as long as one driver would.
    """
    def play(folder, command):
        folder.mkdir()
        with contextlib.closing(Sandbox(folder)) as box, \
                contextlib.closing(Stage(box, command)) as stage:
            try:
                scenario(stage)
                stage.audit()
            except Exception:
                return f"---- {folder.name} ----\n{traceback.format_exc()}{stage.logs()}"

    def test(tmp_path):
        commands = driver_commands()
        with concurrent.futures.ThreadPoolExecutor(len(commands)) as threads:
            results = threads.map(play, [tmp_path / name for name in commands], commands.values())
        if failures := list(filter(None, results)):
            pytest.fail("\n".join(failures), pytrace=False)
    return test
