"""`oncely doctor`."""

import json
import time

import pytest

from backends import init
from harness import ONCELY, wait_until
from servers.etcd import Etcd
from servers.mysql import Mysql
from servers.postgres import Postgres
from test_recover import put, records


def diagnosis(box, *arguments, status=0, **options):
    """The findings by check, after seeing that each bad one says what to do."""
    report = box.json("doctor", *arguments, status=status, **options)
    assert report["healthy"] == (status == 0)
    assert all(found["severity"] == "info" or found["advice"] for found in report["findings"])
    return {found["check"]: found for found in report["findings"]}


def test_a_sound_registry_has_no_fault(box, registry):
    found = diagnosis(box, "--registry", registry, status=1)
    assert "registry init" in found["namespace"]["advice"]
    box.run("registry", "init", "--registry", registry)
    box.worker(registry)
    found = diagnosis(box, "--registry", registry)
    assert {"reachability", "ntp", "clock", "lifetime"} <= set(found)
    assert "1023 of 1024 nodes are free" in found["nodes"]["message"]


def test_it_creates_and_writes_nothing(box):
    assert "first use" in diagnosis(box)["namespace"]["message"]
    diagnosis(box, "--registry", "sqlite:ids.db", status=1)
    assert list(box.folder.iterdir()) == []
    box.run("new")
    before = records(box)
    diagnosis(box)
    assert records(box) == before


def test_no_free_node_a_frozen_counter_and_a_corrupt_record_are_faults(box):
    box.run("registry", "init", "--nodes", "0-1")
    box.run("counter", "init", "c")
    box.run("registry", "recover")
    put(box, "node-1", "?")
    found = diagnosis(box, status=1)
    assert {found[check]["severity"] for check in ("nodes", "counter", "records")} == {"error"}
    assert "counter raise c" in found["counter"]["advice"]
    assert "registry recover" in found["records"]["advice"]
    assert "FAULT" in box.run("doctor", status=1).stdout


def test_a_layout_near_its_end_is_a_warning_and_past_it_a_fault(box):
    epoch = int(time.time() * 1000) - 2**30 + 3600_000
    box.run("registry", "init", "--layout", f"time:30,node:4,sequence:12,epoch={epoch}")
    assert diagnosis(box)["lifetime"]["severity"] == "warning"
    clock = box.clock()
    clock.set(7200)
    assert diagnosis(box, env=clock.env, status=1)["lifetime"]["severity"] == "error"


@pytest.mark.server
def test_clock_offsets_compaction_and_an_outage(box, launch):
    etcd = launch(Etcd())
    at = ["--registry", etcd.url]
    box.run("registry", "init", *at)
    clock = box.clock()
    clock.set(6)
    box.worker(etcd.url, clock, label="fast")
    found = diagnosis(box, *at, env=clock.env)
    assert found["clock"]["severity"] == "warning" and "ahead of" in found["clock"]["message"]
    assert '"fast" on node 0' in found["holders"]["message"]
    assert "auto-compaction" in found["compaction"]["advice"]
    assert "quota" in found["space"]["message"]
    clock.set(-60)
    assert "behind" in diagnosis(box, *at, env=clock.env, status=1)["clock"]["message"]
    etcd.kill()
    assert "cannot reach" in diagnosis(box, *at, status=1)["reachability"]["message"]


def write_fault(box, url):
    """The message and the advice of the one fault, which must be that writes are refused."""
    found = diagnosis(box, "--registry", url, status=1)
    assert [check for check in found if found[check]["severity"] == "error"] == ["writes"]
    return found["writes"]["message"] + "; " + found["writes"]["advice"]


@pytest.mark.parametrize("harm, cause", [
    ("chmod a-w disk/ids.db", "read-only"), ("chmod a-w disk", "read-only"),
    ("mount -o remount,ro,bind disk", "read-only"),
    ("! cat /dev/zero >disk/ballast", "disk is full")])
def test_a_file_that_cannot_be_written_is_a_fault(box, harm, cause):
    (box.folder / "disk").mkdir()
    # The second user namespace takes away the right of root to write anything.
    script = f"""mount -t tmpfs -o size=256k none disk
        {ONCELY} registry init >&2
        {harm}
        exec unshare --user {ONCELY} doctor --json"""
    result = box.execute(["unshare", "--map-root-user", "--mount", "sh", "-ec", script], status=1,
                         env={"ONCELY_REGISTRY": "sqlite:disk/ids.db"})
    faults = [found for found in json.loads(result.stdout)["findings"]
              if found["severity"] == "error"]
    assert [found["check"] for found in faults] == ["writes"] and cause in faults[0]["message"]


def test_the_trial_write_leaves_the_file_as_it_was(box):
    box.run("new")
    before = box.local_file.read_bytes()
    diagnosis(box)
    assert box.local_file.read_bytes() == before


@pytest.mark.server
@pytest.mark.parametrize("kind, harms", [
    (Postgres, [("REVOKE UPDATE ON oncely_records FROM oncely", "permission denied"),
                ("GRANT UPDATE ON oncely_records TO oncely;"
                 "REVOKE INSERT ON oncely_records FROM oncely", "permission denied"),
                ("GRANT INSERT ON oncely_records TO oncely;"
                 "ALTER ROLE oncely SET default_transaction_read_only = on",
                 "default_transaction_read_only")]),
    (Mysql, [("REVOKE UPDATE ON ids.* FROM oncely", "UPDATE command denied"),
             ("GRANT UPDATE ON ids.* TO oncely; REVOKE INSERT ON ids.* FROM oncely",
              "INSERT command denied"),
             ("GRANT INSERT ON ids.* TO oncely; SET GLOBAL tx_read_only = 1", "READ ONLY"),
             ("SET GLOBAL tx_read_only = 0, innodb_flush_log_at_trx_commit = 2",
              "unsynced=allow")])], ids=["postgresql", "mysql"])
def test_a_database_that_refuses_writes_is_a_fault(box, launch, kind, harms):
    server = launch(kind())
    init(box, server.url)
    before = server.sql("SELECT * FROM oncely_records")
    diagnosis(box, "--registry", server.url)
    for harm, cause in harms:
        server.sql(harm)
        assert cause in write_fault(box, server.url) and cause in init(box, server.url)
    if kind is Mysql:
        diagnosis(box, "--registry", server.url + "?unsynced=allow")
    assert server.sql("SELECT * FROM oncely_records") == before


@pytest.mark.server
def test_an_etcd_role_that_may_only_read_is_a_fault(box, launch):
    etcd = launch(Etcd("--bcrypt-cost", "4"))
    init(box, etcd.url)
    before = etcd.ctl("get", "--prefix", "/", "-w", "json").stdout
    diagnosis(box, "--registry", etcd.url)
    assert etcd.ctl("get", "--prefix", "/", "-w", "json").stdout == before
    for command in ("user add root:root", "user add ids:ids", "role add ids",
                    "role grant-permission ids --prefix read /oncely/",
                    "user grant-role ids ids", "auth enable"):
        etcd.ctl(*command.split())
    assert "read and write" in write_fault(box, f"etcd://ids:ids@{etcd.endpoint}")


@pytest.mark.server
def test_a_zookeeper_acl_that_allows_only_reading_is_a_fault(box, shared_server):
    server = shared_server("zookeeper")
    url = server.url + "/readable"
    init(box, url)
    diagnosis(box, "--registry", url)  # `init` has rewritten the record once, and doctor must not
    said = server.cli("stat /readable/default/namespace",
                      "setAcl -R /readable/default world:anyone:r")
    assert "dataVersion = 1" in said and "refused access" in write_fault(box, url)


@pytest.mark.server
@pytest.mark.parametrize("kind, flag, limits", [
    (Postgres, "max_connections=13",
     {"ALTER DATABASE ids CONNECTION LIMIT 9": "3 of 9 connections are left under the database's",
      "ALTER ROLE oncely CONNECTION LIMIT 8": "2 of 8 connections are left under the role's"}),
    (Mysql, "--max-connections=10",
     {"ALTER USER oncely WITH MAX_USER_CONNECTIONS 8": "2 of 8 connections are left under the u"})],
    ids=["postgresql", "mysql"])
def test_few_connections_left_is_a_warning(box, launch, kind, flag, limits):
    server = launch(kind(flag))
    init(box, server.url)

    def connections():
        return diagnosis(box, "--registry", server.url)["connections"]
    assert connections()["severity"] == "info"
    for _ in range(6):
        box.worker(server.url)
    # The server may take a moment to see that the last client has gone.
    wait_until(lambda: "4 of 10 connections are left under max_c" in connections()["message"])
    assert connections()["severity"] == "warning"
    for statement, message in limits.items():
        server.sql(statement)
        wait_until(lambda: message in connections()["message"])
