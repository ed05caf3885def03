import contextlib
import socket
import subprocess

from .base import Server, free_port

JAVA = ["java", "-Xmx256m", "-Xshare:auto", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp", "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"]


class ZooKeeper(Server):
    """Settings are lines of zoo.cfg, such as "forceSync=no"."""

    def __init__(self, *settings):
        super().__init__()
        self.endpoint = f"127.0.0.1:{self.port}"
        self.url = f"zookeeper://{self.endpoint}"
        self.settings = ["tickTime=2000", "initLimit=30", "syncLimit=5", f"dataDir={self.folder}",
                         f"clientPort={self.port}", "clientPortAddress=127.0.0.1",
                         "admin.enableServer=false", "maxClientCnxns=0", "preAllocSize=1024",
                         "4lw.commands.whitelist=srvr,mntr,cons,dump", *settings]

    def command(self):
        (self.folder / "zoo.cfg").write_text("\n".join(self.settings) + "\n")
        clustered = (self.folder / "myid").exists()
        main = "quorum.QuorumPeerMain" if clustered else "ZooKeeperServerMain"
        return [*JAVA, "-Dzookeeper.jmx.log4j.disable=true",
                f"org.apache.zookeeper.server.{main}", self.folder / "zoo.cfg"]

    def ask(self, word):
        """The answer to a four-letter command, or nothing."""
        with contextlib.suppress(OSError), \
                socket.create_connection(("127.0.0.1", self.port), 2) as connection:
            connection.sendall(word.encode())
            return connection.makefile().read()
        return ""

    def ready(self):
        return "Mode: " in self.ask("srvr")

    def is_leader(self):
        return "Mode: leader" in self.ask("srvr")

    def cli(self, *commands):
        """What ZooKeeper's own client prints for these commands."""
        return subprocess.run(
            [*JAVA, "org.apache.zookeeper.ZooKeeperMain", "-server", self.endpoint],
            input="\n".join([*commands, "quit\n"]), stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, text=True, timeout=90).stdout


@contextlib.contextmanager
def zookeeper_cluster():
    members = [ZooKeeper() for _ in range(3)]
    peers = [f"server.{i + 1}=127.0.0.1:{free_port()}:{free_port()}" for i in range(3)]
    with contextlib.ExitStack() as stack:
        for i, member in enumerate(members):
            stack.callback(member.close)
            member.settings += peers
            (member.folder / "myid").write_text(f"{i + 1}\n")
            member.start(wait=False)
        for member in members:
            member.wait_until_ready()
        yield members
