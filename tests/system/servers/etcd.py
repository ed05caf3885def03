import contextlib
import json
import os
import shutil
import subprocess
import time

from .base import Server, free_port


class Etcd(Server):
    def __init__(self, *flags, certificates=None):
        super().__init__()
        self.flags = list(flags)
        self.certificates = certificates
        self.name = f"member{self.port}"
        self.endpoint = f"127.0.0.1:{self.port}"
        self.peer_url = f"http://127.0.0.1:{free_port()}"
        self.cluster = f"{self.name}={self.peer_url}"
        self.client_url = f"{'https' if certificates else 'http'}://{self.endpoint}"
        self.url = f"{'etcds' if certificates else 'etcd'}://{self.endpoint}"

    def command(self):
        tls = self.certificates and ["--cert-file", self.certificates.server,
                                     "--key-file", self.certificates.server_key]
        return ["etcd", "--name", self.name, "--data-dir", self.folder / "data",
                "--listen-client-urls", self.client_url,
                "--advertise-client-urls", self.client_url,
                "--listen-peer-urls", self.peer_url,
                "--initial-advertise-peer-urls", self.peer_url,
                "--initial-cluster", self.cluster, *(tls or []), *self.flags]

    def ctl(self, *arguments, check=True):
        tls = self.certificates and ["--cacert", self.certificates.ca,
                                     "--cert", self.certificates.client,
                                     "--key", self.certificates.client_key]
        return subprocess.run(
            ["etcdctl", "--endpoints", self.client_url, *(tls or []), *map(str, arguments)],
            env={**os.environ, "ETCDCTL_API": "3"}, check=check, capture_output=True, text=True,
            timeout=60)

    def ready(self):
        result = self.ctl("get", "ready", "--dial-timeout=300ms", "--command-timeout=300ms",
                          check=False)
        return result.returncode == 0 or "user name is empty" in result.stderr

    def backup(self):
        """A snapshot file, for restore()."""
        snapshot = self.folder / f"snapshot-{time.monotonic_ns()}.db"
        self.ctl("snapshot", "save", snapshot)
        return snapshot

    def restore(self, backup):
        """Loses the server's data, and starts it again from the snapshot."""
        self.kill()
        shutil.rmtree(self.folder / "data")
        self.ctl("snapshot", "restore", backup, "--name", self.name,
                 "--data-dir", self.folder / "data", "--initial-cluster", self.cluster,
                 "--initial-advertise-peer-urls", self.peer_url)
        self.start()

    def is_leader(self):
        status = json.loads(self.ctl("endpoint", "status", "-w", "json").stdout)[0]["Status"]
        return status["header"]["member_id"] == status["leader"]


@contextlib.contextmanager
def etcd_cluster():
    members = [Etcd() for _ in range(3)]
    cluster = ",".join(member.cluster for member in members)
    with contextlib.ExitStack() as stack:
        for member in members:
            stack.callback(member.close)
            member.cluster = cluster
            member.start(wait=False)
        for member in members:
            member.wait_until_ready()
        yield members
