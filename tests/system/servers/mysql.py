import shutil
import subprocess

from harness import wait_until

from .base import Server
from .conda import conda_program


class Mysql(Server):
    """MariaDB. `url` is for the ordinary user `oncely`, with few rights on the database `ids`.

    With `primary` this is a read-only replica of that running server, and has caught up at first.
    """

    PASSWORD = "my-s3cret"
    SERVER, CLIENT, DUMP = "mariadbd", "mariadb", "mariadb-dump"
    STORAGE = ["--innodb-log-file-size=4M"]
    FLAGS = ["--log-slave-updates"]
    DUMP_FLAGS = []
    FOLLOW = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'copier'"
    POSITION, AWAIT_POSITION = "SHOW MASTER STATUS", "MASTER_POS_WAIT"

    def __init__(self, *flags, certificates=None, primary=None):
        super().__init__()
        self.flags = list(flags)
        self.primary = primary
        self.data = self.folder / "data"
        self.endpoint = f"127.0.0.1:{self.port}"
        self.url = f"mysql://oncely:{self.PASSWORD}@{self.endpoint}/ids"
        self.admin = ["--no-defaults", f"--socket={self.folder}/socket", "-uroot"]
        self.storage = ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.folder}",
                        "--innodb-buffer-pool-size=16M", "--innodb-use-native-aio=0", *self.STORAGE]
        if certificates:
            self.flags += [f"--ssl-ca={self.adopt(certificates.ca)}",
                           f"--ssl-cert={self.adopt(certificates.server)}",
                           f"--ssl-key={self.adopt(certificates.server_key)}"]
        self.shed_root()

    def program(self, name):
        return shutil.which(name) or f"/usr/sbin/{name}"

    def command(self):
        return [self.program(self.SERVER), *self.storage, "--bind-address=127.0.0.1",
                f"--port={self.port}", f"--socket={self.folder}/socket", "--skip-name-resolve",
                "--max-connections=200", f"--server-id={self.port}", "--log-bin=binlog",
                "--sync-binlog=1", "--relay-log=relay", *self.FLAGS,
                *(["--read-only"] if self.primary else []), *self.flags]

    def install(self):
        self.set_up("mariadb-install-db", *self.storage, "--skip-test-db", "--skip-name-resolve",
                    "--auth-root-authentication-method=normal", "--debug-no-sync",
                    "--innodb-flush-log-at-trx-commit=0")

    def start(self, wait=True):
        if self.data.exists():
            return super().start(wait)
        self.install()
        super().start()
        if self.primary:
            # Every server logs all that it ever applied, so a replica needs no seed.
            self.sql(self.FOLLOW.format(self.primary.port), "mysql")
            return self.catch_up()
        self.sql(f"CREATE DATABASE ids; CREATE USER oncely IDENTIFIED BY '{self.PASSWORD}';"
                 "GRANT SELECT, INSERT, UPDATE, CREATE ON ids.* TO oncely;"
                 "CREATE USER copier; GRANT REPLICATION SLAVE ON *.* TO copier", "mysql")

    def client(self, statement, database):
        return subprocess.run([self.program(self.CLIENT), *self.admin, "-NBr", database],
                              input=statement, capture_output=True, text=True, timeout=120)

    def ready(self):
        return self.client("SELECT 1", "mysql").returncode == 0

    def sql(self, statement, database="ids"):
        """Runs statements as the administrator. Gives a line a row, with tabs between columns."""
        result = self.client(statement, database)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def lag(self):
        """The replica receives nothing more until catch_up()."""
        self.sql("STOP REPLICA IO_THREAD")

    def catch_up(self):
        """The replica receives again. Waits until it has applied all that the primary has now."""
        file, position = self.primary.sql(self.POSITION).split()[:2]
        waited = self.sql(f"START REPLICA; SELECT {self.AWAIT_POSITION}('{file}', {position}, 60)",
                          "mysql")
        assert waited.isdigit(), self.sql("SHOW REPLICA STATUS", "mysql")

    def promote(self):
        """The replica applies what it has received, and takes writes. The old primary runs on."""
        self.lag()
        wait_until(lambda: "has read all relay log" in self.sql("SHOW PROCESSLIST"))
        self.sql("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = 0")
        self.primary = None

    def backup(self):
        """A dump of the database, for restore()."""
        return subprocess.run(
            [self.program(self.DUMP), *self.admin, "--single-transaction", "--hex-blob",
             *self.DUMP_FLAGS, "ids"],
            check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout

    def restore(self, backup):
        """On the running server. A table's creation time has whole seconds, so this first lets
        the second pass in which the present tables were created."""
        wait_until(lambda: self.sql("SELECT COUNT(*) FROM information_schema.tables WHERE "
                                    "table_schema = 'ids' AND create_time >= NOW(3) - "
                                    "INTERVAL 1.1 SECOND") == "0")
        self.sql(backup)


class OracleMysql(Mysql):
    """Oracle's MySQL 8.4, which ./test installs. ONCELY_TEST_MYSQL_BIN names another bin folder."""

    SERVER, CLIENT, DUMP = "mysqld", "mysql", "mysqldump"
    STORAGE = ["--innodb-redo-log-capacity=8M", "--performance-schema=OFF"]
    FLAGS = ["--mysqlx=OFF"]
    DUMP_FLAGS = ["--set-gtid-purged=OFF"]
    FOLLOW = ("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {}, "
              "SOURCE_USER = 'copier'")
    POSITION, AWAIT_POSITION = "SHOW BINARY LOG STATUS", "SOURCE_POS_WAIT"

    def __init__(self, *flags, **options):
        self.program(self.SERVER)  # This skips the test if the server was left out.
        super().__init__(*flags, **options)

    def program(self, name):
        return conda_program("mysql-8.4", name)

    def install(self):
        self.set_up(self.program(self.SERVER), *self.storage, "--initialize-insecure",
                    "--skip-log-bin", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF",
                    "--innodb-flush-log-at-trx-commit=0")
