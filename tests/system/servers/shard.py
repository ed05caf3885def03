"""The installed SQL functions as an ordinary role uses them, through psql and pgbench."""

import datetime
import os
import select
import subprocess

from harness import ONCELY, ROOT, FakeClock, plain_environment, read_line, wait_until

from .postgres import Postgres, program

# Four IDs a tick, so that any machine overflows it.
NARROW = "time:41,node:13,sequence:2,epoch=2024-01-01,tick=1ms"


def well_known(sequence_bits=10):
    """The usual recipe: the clock, the shard, and a sequence modulo the size of its field."""
    return f"""
        CREATE SEQUENCE well_known_ids;
        CREATE FUNCTION well_known() RETURNS bigint LANGUAGE plpgsql AS $$
        DECLARE
          low bigint;
          ms bigint;
        BEGIN
          SELECT nextval('well_known_ids') % {1 << sequence_bits} INTO low;
          SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO ms;
          RETURN (ms - 1314220021721) << {13 + sequence_bits} | (5 << {sequence_bits}) | low;
        END $$;"""


def script(*options):
    env = plain_environment()
    return subprocess.run([ONCELY, "sql", "postgres", *map(str, options)], env=env, check=True,
                          stdout=subprocess.PIPE, text=True).stdout


def replaced(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


def fixture(number):
    """The script of that format for node 5 of layout instagram, and the calls that follow it."""
    return (ROOT / "tests" / "system" / "fixtures" / f"sql-format-{number}.sql").read_text()


class ClockedPostgres(Postgres):
    """A server with a wall clock of its own."""

    def __init__(self, *settings, primary=None):
        super().__init__(*settings, primary=primary)
        self.clock = FakeClock(self.folder / "clock")
        self.popen_options["env"] = {**os.environ, **self.clock.env, "TZ": "UTC"}
        self.base = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)

    def freeze(self, seconds=0):
        """Stops the clock, so that time cannot keep IDs apart."""
        self.clock.write(f"{self.base + datetime.timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}")


class Shard:
    def __init__(self, box, url):
        self.box = box
        self.url = url
        self.psql = [program("psql"), "-XqAt", url]

    def sql(self, text):
        """A line a row, with | between columns."""
        command = [*self.psql, "-v", "ON_ERROR_STOP=1"]
        return self.box.execute(command, stdin=text).stdout.strip()

    def fails(self, text):
        return self.box.execute([*self.psql, "-v", "ON_ERROR_STOP=1"], status=3, stdin=text).stderr

    def install(self, *options):
        self.sql(script(*options))

    def mint(self, count=1, function="oncely.next_id"):
        rows = self.sql(f"SELECT {function}() FROM generate_series(1, {count})")
        return [int(row) for row in rows.split()]

    def repeats(self, table):
        return int(self.sql(f"SELECT count(*) - count(DISTINCT id) FROM {table}"))

    def pgbench(self, *scripts, limit):
        """Starts eight clients."""
        command = [program("pgbench"), "-n", "-c", "8", "-j", "2", *limit]
        for text in scripts:
            path = self.box.folder / f"pgbench-{abs(hash(text))}.sql"
            path.write_text(text)
            command += ["-f", path]
        return self.box.start([*command, self.url], stdout=subprocess.DEVNULL)


class Connection:
    """One psql that stays open. Each statement that is read must give one line."""

    def __init__(self, shard):
        self.shard = shard
        self.process = shard.box.start(shard.psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       stderr=subprocess.STDOUT, bufsize=0)
        self.pid = int(self.ask("\\set VERBOSITY sqlstate\nSELECT pg_backend_pid()"))

    def send(self, text):
        self.process.stdin.write(text.encode() + b";\n")

    def read(self):
        return read_line(self.process.stdout).strip()

    def ask(self, text):
        self.send(text)
        return self.read()

    def settle(self):
        """Waits until the statement has ended, or waits for a lock."""
        waiting = f"SELECT 1 FROM pg_locks WHERE pid = {self.pid} AND NOT granted"
        wait_until(lambda: select.select([self.process.stdout], [], [], 0)[0]
                   or self.shard.sql(waiting))
