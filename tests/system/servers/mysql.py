import shutil
import subprocess

from .base import Server


class Mysql(Server):
    """MariaDB. `url` is for the ordinary user `oncely`, with few rights on the database `ids`."""

    PASSWORD = "my-s3cret"

    def __init__(self, *flags, certificates=None):
        super().__init__()
        self.flags = list(flags)
        self.endpoint = f"127.0.0.1:{self.port}"
        self.url = f"mysql://oncely:{self.PASSWORD}@{self.endpoint}/ids"
        self.storage = ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}",
                        "--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M",
                        "--innodb-use-native-aio=0"]
        if certificates:
            self.flags += [f"--ssl-ca={self.adopt(certificates.ca)}",
                           f"--ssl-cert={self.adopt(certificates.server)}",
                           f"--ssl-key={self.adopt(certificates.server_key)}"]
        self.shed_root()

    def command(self):
        return [shutil.which("mariadbd") or "/usr/sbin/mariadbd", *self.storage,
                "--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket",
                "--skip-name-resolve", "--max-connections=200", *self.flags]

    def start(self, wait=True):
        if (self.folder / "data").exists():
            return super().start(wait)
        self.set_up("mariadb-install-db", *self.storage, "--skip-test-db", "--skip-name-resolve",
                    "--auth-root-authentication-method=normal", "--debug-no-sync",
                    "--innodb-flush-log-at-trx-commit=0")
        super().start()
        self.sql(f"CREATE DATABASE ids; CREATE USER oncely IDENTIFIED BY '{self.PASSWORD}';"
                 "GRANT SELECT, INSERT, UPDATE, CREATE ON ids.* TO oncely", "mysql")

    def client(self, statement, database):
        return subprocess.run(
            ["mariadb", "--no-defaults", f"--socket={self.folder}/socket", "-uroot", "-NBr",
             database], input=statement, capture_output=True, text=True, timeout=120)

    def ready(self):
        return self.client("SELECT 1", "mysql").returncode == 0

    def sql(self, statement, database="ids"):
        """Runs statements as the administrator. Gives a line a row, with tabs between columns."""
        result = self.client(statement, database)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()
