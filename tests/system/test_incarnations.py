"""What each store tells of its incarnation, through crashes, promotions and restores."""

import contextlib
import pathlib
import shutil
import sqlite3
import subprocess

import pytest

from backends import init
from harness import wait_until
from probe import Probe, changed
from servers.etcd import Etcd
from servers.mysql import Mysql, OracleMysql
from servers.postgres import PgBouncer, Postgres, program
from servers.zookeeper import ZooKeeper

RECORDS = "SELECT name, value FROM oncely_records ORDER BY name"


@contextlib.contextmanager
def holding(box, command, statements):
    """A client that has run the statements, and commits and ends when the block does."""
    client = box.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    client.stdin.write(f"{statements}; SELECT 'holding';\n")
    client.stdin.flush()
    assert any("holding" in line for line in client.stdout)
    yield client.stdin
    client.communicate("COMMIT;\n", timeout=60)
    assert client.returncode == 0


@pytest.mark.server
@pytest.mark.parametrize("kind, flags, restored, promoted", [
    (Postgres, [], {"table"}, {"primary", "server"}),
    (Mysql, ["--binlog-format=STATEMENT"], {"copy"}, {"primary", "server"}),
    (OracleMysql, ["--binlog-format=STATEMENT"], {"copy"}, {"primary", "server"})],
    ids=["postgresql", "mariadb", "mysql"])
def test_a_crash_keeps_the_incarnation_and_a_restore_or_a_promotion_changes_it(
        box, launch, kind, flags, restored, promoted):
    primary = launch(kind(*flags))
    init(box, primary.url)
    probe = Probe(box, primary.url)
    first = probe.state()
    primary.restore(primary.backup())
    second = probe.state()
    assert changed(first, second) == restored
    assert ("/" in second["primary"]) == (kind is OracleMysql)  # its server_uuid
    primary.kill()
    primary.start()
    third = probe.state()
    assert changed(second, third) == {"server"}

    replica = launch(kind(*flags, primary=primary))
    probe = Probe(box, primary.url.replace(primary.endpoint,
                                           f"{replica.endpoint},{primary.endpoint}"))
    replica.lag()
    box.run("counter", "init", "c", "--registry", primary.url)  # it updates the floor, and inserts
    assert probe.state() == third
    assert replica.sql(RECORDS) != primary.sql(RECORDS)
    replica.catch_up()
    assert replica.sql(RECORDS) == primary.sql(RECORDS)
    primary.kill()
    replica.promote()
    assert changed(third, probe.state()) - {"copy"} == promoted


@pytest.mark.server
@pytest.mark.parametrize("kind", [Postgres, Mysql])
def test_sibling_replicas_and_a_replica_of_a_promoted_one_can_be_told_apart(box, launch, kind):
    primary = launch(kind())
    init(box, primary.url)
    one, other = launch(kind(primary=primary)), launch(kind(primary=primary))
    one.promote()
    other.promote()
    third = launch(kind(primary=one))
    third.promote()
    first, sibling, last = (Probe(box, server.url).state() for server in (one, other, third))
    assert "server" in changed(first, sibling) and "primary" in changed(first, last)


@pytest.mark.server
def test_postgres_tells_the_table_that_a_call_used_after_waiting_for_a_restore(box, launch):
    server = launch(Postgres())
    pooler = launch(PgBouncer(server))
    reader, writer = Probe(box, pooler.url), Probe(box, pooler.url)
    unprepared = reader.ask("read")
    init(box, server.url)
    before = reader.state()
    assert changed(unprepared, before) == {"table"} and before == Probe(box, server.url).state()
    assert before["cluster"] == server.sql("SELECT system_identifier FROM pg_control_system()")
    with holding(box, [program("psql"), *server.admin, "-XqAt", "ids"],
                 f"BEGIN;\n{server.backup()}\n"):
        reader.send("read")
        writer.send("write late")
        wait_until(lambda: server.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "2")
    after = {**before, "table": server.sql("SELECT 'oncely_records'::regclass::oid")}
    assert reader.reply() == writer.reply() == after != before


@pytest.mark.server
def test_postgres_works_without_the_functions_that_it_refuses(box, launch):
    server = launch(Postgres())
    assert init(box, server.url) == ""
    pooler = launch(PgBouncer(server))
    state = Probe(box, pooler.url).state()
    for function, part in (("pg_control_system()", "cluster"),
                           ("pg_walfile_name(pg_lsn)", "primary")):
        server.sql(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
        state[part] = ""
        assert Probe(box, pooler.url).state() == state
        warning = init(box, pooler.url)
        assert function.partition("(")[0] in warning and "registry recover" in warning
    assert box.ids("--registry", pooler.url)

    # A fault that may pass is no refusal.
    server.sql("""ALTER FUNCTION pg_postmaster_start_time RENAME TO unused;
        CREATE FUNCTION pg_catalog.pg_postmaster_start_time()
        RETURNS timestamptz LANGUAGE plpgsql AS $$ BEGIN RAISE out_of_memory; END $$""")
    assert "out_of_memory" in Probe(box, server.url).ask("read")["error"]


@pytest.mark.server
def test_mysql_doubts_a_write_during_which_it_became_read_only_or_lost_the_table(box, launch):
    server = launch(Mysql())
    init(box, server.url)
    probe = Probe(box, server.url)
    client = [server.program(server.CLIENT), *server.admin, "--unbuffered", "ids"]

    def is_running(statement):
        wait_until(lambda: statement in server.sql("SHOW PROCESSLIST"))

    # The write waits for the lock, and the DROP, which needs the table to itself, for the write.
    backup = server.backup()
    server.sql("CREATE TRIGGER slow BEFORE INSERT ON oncely_records FOR EACH ROW "
               "SET @held = GET_LOCK('gate', 60)")
    with holding(box, client, "DO GET_LOCK('gate', 60)"):
        probe.send("write dropped")
        is_running("GET_LOCK")
        drop = box.start([*client, "-e", "DROP TABLE oncely_records"])
        is_running("DROP TABLE")
    assert "dropped during a write" in probe.reply()["error"] and drop.wait(60) == 0
    server.restore(backup)

    # An administrator's write goes through on a read-only server.
    server.sql("GRANT ALL ON *.* TO oncely")
    probe = Probe(box, server.url)
    with holding(box, client, "FLUSH TABLES WITH READ LOCK") as administrator:
        probe.send("write demoted")
        is_running("INSERT INTO")
        administrator.write("SET GLOBAL read_only = 1;\n")
    assert "read-only" in probe.reply()["error"] and "demoted" in server.sql(RECORDS)


@pytest.mark.server
@pytest.mark.parametrize("kind, part", [(Etcd, "cluster"), (ZooKeeper, "table")])
def test_etcd_and_zookeeper_keep_the_incarnation_until_they_start_afresh(box, launch, kind, part):
    server = launch(kind())
    init(box, server.url)
    probe = Probe(box, server.url)
    first = probe.state()
    server.kill()
    server.start()
    assert probe.state() == first
    if kind is Etcd:
        server = launch(Etcd())
    else:
        server.cli("deleteall /oncely/default")
    init(box, server.url)
    assert changed(first, Probe(box, server.url).state()) == {part}


def test_sqlite_tells_a_replaced_file_and_doubts_a_write_that_met_the_change(box):
    path = box.folder / "ids.db"
    init(box, f"sqlite:{path}")
    probe = Probe(box, f"sqlite:{path}")
    first = probe.state()
    birth = box.execute(["stat", "--format=%.9W", path]).stdout.strip()
    if float(birth) == 0:
        assert first["table"] == ""
        return
    assert first["table"] == birth
    copy = shutil.copy(path, box.folder / "copy.db")
    with contextlib.closing(sqlite3.connect(path)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        probe.send("write late")

        def has_it_open():
            with contextlib.suppress(OSError):
                descriptors = pathlib.Path(f"/proc/{probe.process.pid}/fd").iterdir()
                return any(link.readlink() == path for link in descriptors)
        wait_until(has_it_open)
        copy.rename(path)
        assert "replaced" in probe.reply()["error"]
    assert changed(first, probe.state()) == {"table"}
