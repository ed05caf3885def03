"""One Redis or Valkey server. The groups of several are in redis_groups.py."""

import contextlib
import json
import shutil

import pytest
import redis

from harness import wait_until

from .base import Server
from .conda import conda_program

RULE = ("~{oncely}* +eval +info +time +select +wait +hget +hset +hkeys +sadd +smembers "
        "+cluster|myid +cluster|keyslot +cluster|slots")
HASH = "{oncely}:default"


class Redis(Server):
    """`url` is for the user `oncely`, who has exactly the rights in RULE.

    Settings are lines of redis.conf. With `primary` this is a replica of that running server. With
    `certificates` it speaks only TLS, to its peers too.
    """

    PASSWORD = "redis-s3cret"
    ADMIN_PASSWORD = "admin-s3cret"
    restart_is_a_loss = True

    def __init__(self, *settings, certificates=None, primary=None):
        super().__init__()
        self.certificates, self.primary = certificates, primary
        self.endpoint = f"127.0.0.1:{self.port}"
        self.scheme = "rediss" if certificates else "redis"
        self.query = f"?ca={certificates.ca}" if certificates else ""
        self.url = f"{self.scheme}://oncely:{self.PASSWORD}@{self.endpoint}{self.query}"
        self.admin = {"password": self.ADMIN_PASSWORD}
        self.data = self.folder / "data"
        self.data.mkdir()
        self.config = self.folder / "redis.conf"
        self.configure("bind 127.0.0.1", f"dir {self.data}", f"port {self.port}")
        if certificates:
            self.configure("port 0", f"tls-port {self.port}", "tls-auth-clients optional",
                           f"tls-cert-file {certificates.server}", "tls-replication yes",
                           f"tls-key-file {certificates.server_key}", "tls-cluster yes",
                           f"tls-ca-cert-file {certificates.ca}")
        self.configure(*self.usual_settings(), *settings)
        if primary:
            self.configure(f"replicaof 127.0.0.1 {primary.port}")

    @staticmethod
    def program(name):
        path = shutil.which(f"redis-{name}")
        assert path, f"redis-{name} is not installed"
        return path

    def usual_settings(self):
        return ["appendonly yes", "repl-diskless-sync-delay 0",
                f"requirepass {self.ADMIN_PASSWORD}", f"masterauth {self.ADMIN_PASSWORD}",
                f"user oncely on >{self.PASSWORD} {RULE}"]

    def configure(self, *settings):
        """Adds settings for the next start."""
        with self.config.open("a") as config:
            config.writelines(f"{setting}\n" for setting in settings)

    def command(self):
        return [self.program("server"), self.config]

    def ready(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.call("PING") == "PONG"

    def call(self, *words, **login):
        """Runs one command on a new connection, as the administrator unless a login is given."""
        options = {"host": "127.0.0.1", "port": self.port, "socket_timeout": 60,
                   "decode_responses": True, **(login or self.admin)}
        connection = (redis.SSLConnection(ssl_ca_certs=self.certificates.ca, **options)
                      if self.certificates else redis.Connection(**options))
        try:
            connection.send_command(*words)
            return connection.read_response()
        finally:
            connection.disconnect()

    def info(self, *command):
        """The fields of INFO, or of another command that answers in that form."""
        lines = self.call(*command or ["INFO"]).splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def record(self, key):
        """A record of the default namespace, or None."""
        return json.loads(self.call("HGET", HASH, key) or "null")

    def is_master(self):
        return self.info()["role"] == "master"

    def lag(self):
        """The replica receives nothing more until catch_up(), because its login fails."""
        self.call("CONFIG", "SET", "masterauth", "wrong")
        self.call("CLIENT", "KILL", "TYPE", "master")
        wait_until(lambda: self.info()["master_link_status"] == "down")

    def catch_up(self):
        """The replica receives again. Waits until it has applied all that the primary has now."""
        self.call("CONFIG", "SET", "masterauth", self.ADMIN_PASSWORD)
        wait_until(lambda: self.info().get("master_link_status") == "up", 60, "replication")
        position = int(self.primary.info()["master_repl_offset"])
        wait_until(lambda: int(self.info()["slave_repl_offset"]) >= position, 60, "replication")

    def follow(self, primary):
        """Makes this server a replica of `primary`, and waits until it has caught up."""
        self.primary = primary
        self.call("REPLICAOF", "127.0.0.1", primary.port)
        self.catch_up()

    def promote(self):
        """The replica takes writes. The old primary runs on."""
        self.call("REPLICAOF", "NO", "ONE")
        self.primary = None


class Redis8(Redis):
    @staticmethod
    def program(name):
        return conda_program("redis-8", f"redis-{name}")


class Valkey(Redis):
    @staticmethod
    def program(name):
        return conda_program("valkey-9", f"valkey-{name}")


def kinds(*usual):
    """Runs a test on each kind of server. Only `./test long` runs it on those not in `usual`."""
    return pytest.mark.parametrize("kind", [
        pytest.param(kind, marks=pytest.mark.server if kind in usual else pytest.mark.long)
        for kind in (Redis, Valkey, Redis8)])
