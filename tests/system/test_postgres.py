import os
import signal
import subprocess

import pytest

from backends import init, keeps_the_contract, refusal, renews
from harness import ONCELY, wait_until
from probe import findings
from servers.certificates import Certificates
from servers.postgres import PgBouncer, Postgres, program

pytestmark = pytest.mark.server
RECORDS = "SELECT name, value FROM oncely_records ORDER BY name"


def test_every_form_of_libpq_url_works(box, launch):
    server = launch(Postgres())
    init(box, server.url)
    (box.folder / "password").write_text(server.PASSWORD + "\n")
    (box.folder / "services").write_text(f"[ids]\nhost=127.0.0.1\nport={server.port}\ndbname=ids\n")
    bare = f"postgresql://oncely@{server.endpoint}/ids"
    for url, env in [
            (server.url.replace("postgresql:", "postgres:").replace("127.0.0.1", "localhost"), {}),
            (f"postgresql:///ids?host={server.folder}&port={server.port}&user=oncely", {}),
            (f"{bare}?password={server.PASSWORD}&application_name=a%40b", {}),
            (f"{bare}?password_file=password", {}),
            (server.url.replace("@", "@127.0.0.1:1,"), {}),
            (server.url.replace("127.0.0.1", "db.invalid") + "?hostaddr=127.0.0.1", {}),
            (f"postgresql://oncely:{server.PASSWORD}@?service=ids", {"PGSERVICEFILE": "services"}),
            ("postgresql://", {"PGHOST": "127.0.0.1", "PGPORT": str(server.port),
                               "PGUSER": "oncely", "PGPASSWORD": server.PASSWORD,
                               "PGDATABASE": "ids"})]:
        assert box.ids("--registry", url, env=env)


def test_the_least_privileges_suffice_and_refusals_say_what_is_missing(box, launch):
    server = launch(Postgres())
    server.sql("CREATE ROLE minter LOGIN PASSWORD 'hunter2'")
    minter = f"postgresql://minter:hunter2@{server.endpoint}/ids"
    assert "CREATE on a schema" in box.fails("registry", "init", "--registry", minter)
    init(box, server.url)
    assert "SELECT, INSERT and UPDATE" in refusal(box, minter, "registry_denied", "hunter2")
    server.sql("GRANT SELECT, INSERT, UPDATE ON oncely_records TO minter")
    init(box, minter, "--namespace", "second")
    assert box.ids("--registry", minter)
    for wrong in (minter.replace("ter2", "ter3"), minter.replace(":hunter2", ""), minter + "x"):
        assert server.endpoint in refusal(box, wrong, "registry_denied", "hunter")
    server.sql("ALTER ROLE minter SET default_transaction_read_only = on")
    refusal(box, minter, "registry_read_only")
    server.sql("ALTER ROLE minter CONNECTION LIMIT 0")
    assert "max_connections" in refusal(box, minter, "registry_unavailable")


@pytest.mark.sanitize
def test_tls_is_verified(box, launch):
    ours, theirs = Certificates(box.folder / "ours"), Certificates(box.folder / "theirs")
    url = launch(Postgres(certificates=ours)).url + "?sslmode=verify-full&sslrootcert="
    init(box, f"{url}{ours.ca}")
    assert box.ids("--registry", f"{url}{ours.ca}")
    assert "certificate" in refusal(box, f"{url}{theirs.ca}", "registry_denied", Postgres.PASSWORD)


def test_pgbouncer_and_serializable_defaults_keep_the_contract_and_nothing_leaks(box, launch):
    server = launch(Postgres("default_transaction_isolation=serializable", "synchronous_commit=off",
                             "standard_conforming_strings=off"))
    pooler = launch(PgBouncer(server))
    keeps_the_contract(box, pooler.url)
    shown = box.execute([program("psql"), "-XAt", pooler.url, "-c", "SHOW synchronous_commit",
                         "-c", "SHOW lock_timeout"])
    assert shown.stdout.split() == ["off", "0"]
    refusal(box, pooler.url.replace(server.PASSWORD, "hunter2"), "registry_denied", "hunter2")


def test_a_crash_loses_no_claim_although_the_server_commits_lazily(box, launch):
    server = launch(Postgres("synchronous_commit=off", "wal_writer_delay=10s"))
    init(box, server.url)
    server.sql("CHECKPOINT")
    writer = server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
    os.kill(int(writer), signal.SIGSTOP)
    box.worker(server.url).mint()
    before = server.sql(RECORDS)
    server.sql("INSERT INTO oncely_records VALUES ('default', 'lazy', '')")
    server.kill()
    server.start()
    assert "node-0" in before and server.sql(RECORDS) == before


def test_commits_are_raised_to_on_and_never_lowered(box, launch):
    server = launch(Postgres())
    init(box, server.url)
    server.sql("""CREATE TABLE seen (level text); GRANT INSERT ON seen TO oncely;
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
        CREATE TRIGGER note AFTER INSERT OR UPDATE ON oncely_records EXECUTE FUNCTION note()""")
    for default, used in {"local": "on", "remote_write": "on",
                          "remote_apply": "remote_apply"}.items():
        server.sql(f"TRUNCATE seen; ALTER ROLE oncely SET synchronous_commit = {default}")
        box.ids("--registry", server.url)
        assert server.sql("SELECT DISTINCT level FROM seen") == used


def test_a_cancelled_wait_for_a_synchronous_standby_grants_nothing(box, launch):
    server = launch(Postgres())
    init(box, server.url)
    server.sql("ALTER ROLE oncely SET client_min_messages = error;"
               "ALTER SYSTEM SET synchronous_standby_names = 'absent'")
    server.kill()
    server.start()
    new = box.start([ONCELY, "new", "--registry", server.url, "--node", "0",
                     "--start-timeout", "0s", "--registry-timeout", "60s"],
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: server.sql(
        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
    out, err = new.communicate(timeout=60)
    assert out == "" and "in doubt" in err and "node-0" in server.sql(RECORDS)


def test_a_standby_is_refused_or_passed_over_and_init_warns_of_risky_settings(box, launch):
    primary = launch(Postgres("fsync=off"))
    assert "asynchronous" not in init(box, primary.url, "--lease", "3s")
    standby = launch(Postgres(primary=primary))
    wait_until(lambda: primary.sql("SELECT 1 FROM pg_stat_replication"))
    warnings = init(box, primary.url)
    assert "set fsync = on" in warnings and "replica" not in warnings
    replication = findings(box, primary.url)["replication"]
    assert replication["severity"] == "info" and "--max-rate" in replication["message"]
    assert "standby" in refusal(box, standby.url, "registry_read_only")
    both = standby.url.replace(standby.endpoint, f"{standby.endpoint},{primary.endpoint}")
    worker = box.worker(both)
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
    wait_until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
    box.run("registry", "set", "--failover", "lossless", "--registry", both)
    renews(worker)
    primary.pause()
    standby.promote()
    renews(worker)
    assert "rolled_back" not in worker.events()


@pytest.mark.sanitize
def test_a_dropped_idle_connection_is_replaced(box, launch):
    server = launch(Postgres("idle_session_timeout=400ms"))
    init(box, server.url, "--lease", "4s")
    worker = box.worker(server.url)
    renews(worker)
    assert "idle-session timeout" in server.log.read_text()
    assert worker.ask("stats")["failures"] == 0
