"""A network namespace of the drill's own, in which any process can be cut off."""

import contextlib
import ctypes
import subprocess

CLONE_NEWNET = 0x40000000


class Network:
    """Processes are told apart by their group id, which is all that the groups are for."""

    def __init__(self):
        self.last_group = 60000

    def new_group(self):
        self.last_group += 1
        return self.last_group

    @contextlib.contextmanager
    def partition(self, groups, except_port=0):
        """Drops what these groups' sockets send, other than from `except_port`."""
        members = ", ".join(map(str, groups))
        rules = f"""table inet drill {{ chain out {{
            type filter hook output priority 0;
            meta skgid {{ {members} }} tcp sport != {except_port} counter drop
        }}; }}"""
        subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
        try:
            yield
            listing = subprocess.check_output(["nft", "list", "table", "inet", "drill"], text=True)
            assert "counter packets 0 " not in listing, "the partition dropped nothing"
        finally:
            subprocess.run(["nft", "delete", "table", "inet", "drill"], check=True)


@contextlib.contextmanager
def private_network():
    """Moves this thread, and what it starts, into a new namespace. None without the privilege."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home:
        if libc.unshare(CLONE_NEWNET) != 0:
            yield None
            return
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield Network()
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0
