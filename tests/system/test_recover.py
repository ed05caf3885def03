"""Restoring a backup that the registry does not show, with and without `registry recover`."""

import contextlib
import json
import sqlite3
import time

import pytest

from harness import EPOCH_MS, parts, rising, wait_until
from servers.etcd import Etcd
from test_tickets import Drawer, counted


@pytest.fixture
def restorable(launch):
    return launch(Etcd())


def sql(box, statement, *values):
    with contextlib.closing(sqlite3.connect(box.local_file)) as database, database:
        return database.execute(statement, values).fetchall()


def records(box):
    return dict(sql(box, "SELECT name, value FROM oncely_records"))


def put(box, name, value):
    text = value if isinstance(value, str) else json.dumps(value)
    sql(box, "INSERT OR REPLACE INTO oncely_records VALUES ('default', ?, ?)", name, text)


@pytest.mark.server
def test_a_restore_repeats_ids_unless_it_is_recovered(box, restorable):
    url = restorable.url
    # With two IDs a tick and 20 s of drift, one run fills every tick of 20 s.
    box.run("registry", "init", "--registry", url, "--nodes", "0-0", "--max-drift", "20s",
            "--layout", "time:41,node:10,sequence:1")
    backup = restorable.backup()
    began = time.time()
    lost = set(box.ids("--registry", url, "-n", "40000"))
    clock = box.clock()
    again = ["new", "--registry", url, "-n", "40000", "--no-clock-check", "--start-timeout", "0"]

    def mint_at(moment, **options):
        clock.set(round(moment - time.time()))
        return box.run(*again, env=clock.env, **options)

    restorable.restore(backup)
    assert lost & set(map(int, mint_at(began).stdout.split()))

    restorable.restore(backup)
    box.run("registry", "recover", "--registry", url)
    refused = mint_at(began, status=1)
    assert refused.stdout == "" and "may have lost writes" in refused.stderr
    assert min(map(int, mint_at(time.time() + 85).stdout.split())) > max(lost)


@pytest.mark.server
def test_a_running_holder_notices_the_loss_and_raises_the_floor(box, restorable):
    url = restorable.url
    box.run("registry", "init", "--registry", url, "--lease", "2s")
    backup = restorable.backup()
    clock = box.clock()
    holder = box.worker(url, clock, no_clock_check=1)
    holder.wait_for_ids()
    restorable.restore(backup)
    wait_until(lambda: "oncely registry recover" in holder.events())
    wait_until(lambda: "floor" in box.json("registry", "status", "--registry", url))
    assert "may have lost writes" in box.fails("new", "--registry", url, "--start-timeout", "0")

    assert box.json("registry", "recover", "--registry", url)["quarantined"] == 1024
    status = box.json("registry", "status", "--registry", url)
    assert (status["held"], status["quarantined"], status["free"]) == (0, 1024, 0)
    assert "0-1023" in box.run("registry", "status", "--registry", url).stdout
    holder.wait_for_refusal("no_free_node")
    assert holder.ask("stats")["claims"] == 1, "it took a node that had not been recovered yet"
    before = holder.ids[-1]
    clock.set(40)
    holder.wait_for_ids()
    assert rising(holder.ids) and parts(holder.ids[-1])[0] > parts(before)[0] + 30000


@pytest.mark.server
def test_a_restore_repeats_tickets_unless_recovered_and_raised(box, restorable):
    at = ["--registry", restorable.url]
    box.run("registry", "init", *at, "--nodes", "0-3")
    draw = counted(box, restorable.url)
    backup = restorable.backup()
    lost = box.ids(*draw, "-n", "5")
    restorable.restore(backup)
    assert box.ids(*draw) == lost[:1]

    assert box.json("registry", "recover", *at)["frozen"] == ["c"]
    assert "oncely counter raise c" in box.fails("new", *draw)
    assert "frozen" in box.run("counter", "init", "c", *at).stderr
    assert "frozen" in box.fails("new", *draw)
    assert box.json("registry", "status", *at)["counters"][0]["frozen"]
    assert "far above" in box.fails("counter", "raise", "c", "--to", "1", *at, status=2)
    box.run("counter", "raise", "c", "--to", "1000", *at)
    assert box.ids(*draw) == [1001]


@pytest.mark.server
def test_a_running_ticket_generator_freezes_a_counter_that_went_back(box, restorable):
    draw = counted(box, restorable.url)
    backup = restorable.backup()
    drawer = Drawer(box, *draw, "-n", "1000000", "--rate", "500", "--block", "20",
                    "--max-block", "20", "--registry-timeout", "30s")
    drawer.wait_for(lambda ticket: ticket > 50)
    restorable.restore(backup)
    assert drawer.process.wait(60) == 1 and "went backwards" in drawer.process.stderr.read()
    assert rising(drawer.tickets()) and "frozen" in box.fails("new", *draw)


@pytest.mark.server
def test_a_wrong_clock_needs_force_even_if_the_backups_holders_agree_with_it(box, restorable):
    at = ["--registry", restorable.url]
    box.run("registry", "init", *at, "--nodes", "0-3")
    clock = box.clock()
    clock.set(-3600)
    box.worker(restorable.url, clock, no_clock_check=1)
    assert "--force" in box.fails("registry", "recover", *at, env=clock.env)
    assert box.json("registry", "recover", *at, "--force", env=clock.env)["quarantined"] == 4


def test_recover_works_beside_renewing_holders(box, registry):
    box.run("registry", "init", "--registry", registry, "--nodes", "0-63", "--lease", "500ms")
    holder = box.worker(registry)
    box.run("registry", "recover", "--registry", registry)
    wait_until(lambda: "node_lost" in holder.events())
    assert box.json("registry", "status", "--registry", registry)["quarantined"] == 64


def test_recover_mends_every_slot_but_one_of_a_newer_format(box):
    box.run("registry", "init", "--nodes", "2-8")
    now = int(time.time() * 1000)
    slot = {"format": 1, "identity": json.loads(records(box)["namespace"])["identity"], "mark": 5,
            "writes": 7}
    hour_ahead = now - EPOCH_MS + 3600_000
    put(box, "node-3", "{broken")
    put(box, "node-4", {**slot, "identity": "earlier", "mark": hour_ahead})
    put(box, "node-5", {**slot, "identity": "earlier", "mark": 2**40})
    put(box, "node-6", {**slot, "mark": 2**40, "recovered_ms": now * 2})
    put(box, "node-7", {**slot, "mark": 2**50})
    put(box, "node-8", {"format": 2})
    put(box, "counter-bad", "[]")
    result = box.json("registry", "recover", status=1)
    assert result["quarantined"] == 6 and result["frozen"] == []
    assert "corrupt" in result["errors"][0] and "format 2" in result["errors"][1]

    stored = records(box)
    assert (stored.pop("node-8"), stored.pop("counter-bad")) == ('{"format": 2}', "[]")
    slots = {int(key[5:]): json.loads(text) for key, text in stored.items() if key[:5] == "node-"}
    assert [slots[node]["writes"] for node in range(2, 8)] == [2, 2, 9, 9, 9, 9]
    assert {mended["identity"] for mended in slots.values()} == {slot["identity"]}
    for node in (2, 3, 5, 7):
        assert now + 61000 <= slots[node]["mark"] + EPOCH_MS <= time.time() * 1000 + 61000
    assert (slots[4]["mark"], slots[6]["mark"]) == (hour_ahead, 2**40)
    assert slots[6]["recovered_ms"] == now * 2 + 1


def test_recover_stops_at_the_layouts_end(box):
    epoch = int(time.time() * 1000) - 2**30 + 3600_000
    box.run("registry", "init", "--lease", "2h",
            "--layout", f"time:30,node:1,sequence:12,epoch={epoch}")
    box.run("registry", "recover")
    assert json.loads(records(box)["node-1"])["mark"] == 2**30


def test_recover_creates_no_namespace(box, registry):
    assert "--with-floor" in box.fails("registry", "recover", "--registry", registry)


def test_recover_writes_the_floor_first_and_lets_a_ceiling_jump(box):
    box.run("registry", "init", "--nodes", "0-1")
    box.env["ONCELY_REGISTRY"] = f"sqlite:{box.local_file}"  # on `local` nobody waits for a floor
    box.run("counter", "init", "c", "--max-rate", "1000")
    sql(box, "CREATE TRIGGER cut_short BEFORE INSERT ON oncely_records WHEN NEW.name LIKE 'node-%' "
             "BEGIN SELECT RAISE(ABORT, 'cut short'); END")
    assert "incomplete" in box.fails("registry", "recover")
    assert "may have lost writes" in box.fails("new", "--start-timeout", "0")
    counter = json.loads(records(box)["counter-c"])
    assert counter["mark"] >= 20_000 and "frozen" not in counter


def test_a_floor_from_a_wrong_clock_is_a_fault_that_force_mends(box):
    box.run("registry", "init", "--nodes", "0-1")
    box.env["ONCELY_REGISTRY"] = f"sqlite:{box.local_file}"  # on `local` nobody waits for a floor
    box.run("counter", "init", "c", "--max-rate", "1000")
    floor = json.loads(records(box)["floor"])
    year_ahead = int(time.time() + 365 * 86400) * 1000
    put(box, "floor", {**floor, "loss": "x", "lost_ms": year_ahead, "floor_ms": year_ahead,
                       "order": year_ahead})
    assert "recover --force" in box.run("doctor", status=1).stdout
    assert "recover --force" in box.fails("new", "--start-timeout", "0")
    box.run("registry", "recover", "--force")
    assert json.loads(records(box)["floor"])["floor_ms"] < (time.time() + 62) * 1000
    box.run("counter", "raise", "c", "--to", "1000000")
    assert box.ids("ticket", "--counter", "c")[0] > 1000000


def test_a_counter_that_a_wrong_clock_took_past_its_ceiling_is_a_fault_that_set_mends(box):
    box.run("counter", "init", "c", "--max-rate", "10")
    clock = box.clock()
    clock.set(86400)
    box.ids("ticket", "--counter", "c", "-n", "4000", env=clock.env)
    assert "counter set c --max-rate 10" in box.run("doctor", status=1).stdout
    box.run("counter", "set", "c", "--max-rate", "10")
    assert box.ids("ticket", "--counter", "c") == [4001]
