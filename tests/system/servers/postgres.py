import contextlib
import glob
import os
import pathlib
import shutil
import signal
import subprocess

from harness import wait_until

from .base import Server


def program(name):
    """ONCELY_TEST_POSTGRES_BIN names the bin folder of another PostgreSQL than the system's."""
    if folder := os.environ.get("ONCELY_TEST_POSTGRES_BIN"):
        return os.path.join(folder, name)
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}")) or [shutil.which(name)]
    assert found[-1], f"{name} is not installed"
    return found[-1]


def state_and_parent(pid):
    try:
        state, parent = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    except OSError:
        return "Z", 0


class Postgres(Server):
    """`url` is for the ordinary role `oncely`, which owns the database `ids`.

    Settings read like "fsync=off". With `primary` this is a standby of that running server.
    """

    PASSWORD = "pg-s3cret"

    def __init__(self, *settings, certificates=None, primary=None):
        super().__init__()
        self.settings = list(settings)
        self.primary = primary
        self.data = self.folder / "data"
        self.endpoint = f"127.0.0.1:{self.port}"
        self.url = f"postgresql://oncely:{self.PASSWORD}@{self.endpoint}/ids"
        self.admin = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        if certificates:
            self.settings += ["ssl=on", f"ssl_cert_file={self.adopt(certificates.server)}",
                              f"ssl_key_file={self.adopt(certificates.server_key)}"]
        self.shed_root()

    def command(self):
        settings = ["listen_addresses=127.0.0.1", f"unix_socket_directories={self.folder}",
                    "max_connections=200", "shared_buffers=16MB", "dynamic_shared_memory_type=mmap",
                    "wal_keep_size=256MB", *self.settings]
        return [program("postgres"), "-D", self.data, "-p", self.port,
                *(word for setting in settings for word in ("-c", setting))]

    def start(self, wait=True):
        if self.data.exists():
            return super().start(wait)
        if self.primary:
            self.set_up(program("pg_basebackup"), *self.primary.admin, "-D", self.data, "-R",
                        "--checkpoint=fast", "--no-sync")
            return super().start(wait)
        self.set_up(program("initdb"), "-D", self.data, "-U", "postgres", "-A", "trust",
                    "-E", "UTF8", "--no-locale", "--no-sync", "--wal-segsize=1")
        (self.data / "pg_hba.conf").write_text(
            "local all all trust\nhost all,replication postgres 127.0.0.1/32 trust\n"
            "host all all 127.0.0.1/32 scram-sha-256\n")
        super().start()
        self.sql(f"CREATE ROLE oncely LOGIN PASSWORD '{self.PASSWORD}'", "postgres")
        self.sql("CREATE DATABASE ids OWNER oncely", "postgres")

    def ready(self):
        return subprocess.run([program("pg_isready"), "-q", *self.admin]).returncode == 0

    def client(self, name, *arguments, stdin=None):
        result = subprocess.run([program(name), *self.admin, *arguments], input=stdin,
                                capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def sql(self, statement, database="ids"):
        """Runs statements as the superuser. Gives a line a row, with | between columns."""
        return self.client("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", database,
                           stdin=statement).strip()

    def lag(self):
        """The standby receives nothing more until catch_up()."""
        self.follow("")
        wait_until(lambda: self.sql("SELECT current_setting('primary_conninfo') = '' AND "
                                    "NOT EXISTS (SELECT FROM pg_stat_wal_receiver)") == "t")

    def catch_up(self):
        """The standby receives again. Waits until it has applied all that the primary has now."""
        self.follow(f"host=127.0.0.1 port={self.primary.port} user=postgres")
        position = self.primary.sql("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: self.sql(f"SELECT pg_last_wal_replay_lsn() >= '{position}'") == "t", 60)

    def follow(self, conninfo):
        self.sql(f"ALTER SYSTEM SET primary_conninfo = '{conninfo}'; SELECT pg_reload_conf()")

    def promote(self):
        """The standby applies what it has received, and takes writes. The old primary runs on."""
        assert self.sql("SELECT pg_promote()") == "t"
        self.primary = None

    def backup(self):
        """A pg_dump of the database, for restore()."""
        return self.client("pg_dump", "--clean", "--if-exists", "ids")

    def restore(self, backup):
        """In one transaction, on the running server."""
        self.client("psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-d", "ids", "-f", "-", stdin=backup)

    def signal(self, number):
        """Each child has a session of its own. The parent is held still while they are listed."""
        pid = self.process.pid
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: state_and_parent(pid)[0] in "TZ")
        children = [int(name) for name in os.listdir("/proc")
                    if name.isdigit() and state_and_parent(name)[1] == pid]
        for target in (*children, pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(target, number)
        if number == signal.SIGKILL:
            wait_until(lambda: all(state_and_parent(child)[0] in "ZX" for child in children))
        elif number != signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)

    def close(self):
        self.kill()
        # A killed server leaves its System V segment behind; the lock file's 7th line names it.
        with contextlib.suppress(OSError, IndexError):
            segment = (self.data / "postmaster.pid").read_text().splitlines()[6].split()[1]
            subprocess.run(["ipcrm", "-m", segment], capture_output=True)
        super().close()


class PgBouncer(Server):
    """Transaction pooling in front of a Postgres."""

    def __init__(self, postgres, pool_size=2):
        super().__init__()
        self.url = postgres.url.replace(postgres.endpoint, f"127.0.0.1:{self.port}")
        (self.folder / "users").write_text(f'"oncely" "{postgres.PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\nids = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = md5\nauth_file = users\npool_mode = transaction\n"
            f"default_pool_size = {pool_size}\nmax_client_conn = 2000\n")
        self.shed_root()

    def command(self):
        return [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "pgbouncer.ini"]

    def ready(self):
        return "process up" in self.log.read_text()
