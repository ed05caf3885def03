"""The manual's walk from an old generator to Oncely, and on to another registry."""

import os
import random
import re
import subprocess
import threading
import time

import pytest

from drills.drill import audit
from drills.failover import Minter
from harness import ROOT, wait_until
from old_tables import DAY, OldGenerator, as_csv, unix_ms
from servers.etcd import Etcd
from servers.postgres import Postgres, program

EPOCH = unix_ms("2019-03-01T00:00Z")


def mint_as_the_old_generator(psql, stop):
    """Inserts the first ID of every millisecond on the nodes 1 to 3, as three instances would."""
    minted_until = time.time_ns() // 10**6
    while not stop.wait(0.05):
        now = time.time_ns() // 10**6
        rows = ",".join(f"({ms - EPOCH << 22 | node << 12}, to_timestamp({ms / 1000}))"
                        for ms in range(minted_until, now) for node in (1, 2, 3))
        psql.stdin.write(f"INSERT INTO orders VALUES {rows};\n".encode())
        psql.stdin.flush()
        minted_until = now


@pytest.mark.server
def test_the_page_works_while_the_old_generator_mints(box, launch):
    database, etcd = launch(Postgres()), launch(Etcd())
    rows = OldGenerator(EPOCH).rows(random.Random(1), int(time.time() * 1000) - 31 * DAY, 30 * DAY,
                                    burst=10)
    # The table has no key, so that only `audit` stands between a repeat and a pass.
    database.sql(f"""SET ROLE oncely;
        CREATE TABLE users (id bigserial, created_at timestamptz DEFAULT now());
        INSERT INTO users (created_at) SELECT now() - n / 3 * interval '9 hours'
            FROM generate_series(1, 3000) n;
        CREATE TABLE orders (id bigint, created_at timestamptz DEFAULT now());
        COPY orders FROM STDIN (FORMAT csv, HEADER);\n{as_csv(rows, "Z")}""")
    box.env.update(PGHOST="127.0.0.1", PGPORT=str(database.port), PGUSER="oncely",
                   PGPASSWORD=database.PASSWORD, PGDATABASE="ids",
                   PATH=f"{box.env['PATH']}:{os.path.dirname(program('psql'))}")
    shell = box.start(["bash", "-e", "-o", "pipefail"], stdin=subprocess.PIPE,
                      stdout=subprocess.PIPE, text=True)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "migration.md").read_text(), re.S)
    blocks[0] = f"OLD={database.url}; NEW={etcd.url}\n"

    def follow_up_to(words):
        """Runs the page's next blocks, up to the one with these words, and returns its output."""
        while True:
            block = blocks.pop(0)
            shell.stdin.write(f"{{\n{block}}} </dev/null; echo END\n")
            shell.stdin.flush()
            lines = []
            while (line := shell.stdout.readline()) != "END\n":
                assert line, f"this failed:\n{block}"
                lines.append(line)
            if words in block:
                return "".join(lines)

    stop = threading.Event()
    inserts = box.start([program("psql"), "-qv", "ON_ERROR_STOP=1"], stdin=subprocess.PIPE)
    old_generator = threading.Thread(target=mint_as_the_old_generator, args=(inserts, stop))
    old_generator.start()
    try:
        follow_up_to("registry reserve")
        fleet = [Minter(box, database.url, 20) for _ in range(3)]
        follow_up_to("--to \"$NEW\"\n")
        database.sql("INSERT INTO users SELECT FROM generate_series(1, 1000)")
        for old in list(fleet):  # This is a rolling deploy.
            old.await_id(30)
            fleet.append(Minter(box, etcd.url, 20))
            fleet[-1].await_id(30)
            old.process.kill()
        follow_up_to("--finish")
        assert re.search(r"duplicates +0\n", follow_up_to("oncely audit"))
        assert inserts.poll() is None
    finally:
        stop.set()
        old_generator.join()
    inserts.stdin.close()
    assert inserts.wait() == 0
    assert "gave the nodes" in follow_up_to("unreserve") and not blocks

    for minter in fleet:
        minter.process.kill()
        wait_until(lambda: minter.process.poll() is not None)
        assert minter.refusals() == []
    assert database.sql("SELECT count(new_id) FROM users") == "4000"
    stored = database.sql("SELECT id FROM orders UNION ALL SELECT new_id FROM users").split()
    assert len(stored) > len(rows) + 4000 + 4000 + 1000
    log = box.folder / "tables.log"
    log.write_text("".join(f"0 {number} 1\n" for number in stored))
    assert audit(box, [log, *(minter.log for minter in fleet)])["duplicates"] == 0
