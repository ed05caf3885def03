"""registry init and status, datacenters, probing, moving in, and stored formats."""

import json
import pathlib
import sqlite3
import threading
import time

import pytest

from harness import parts, wait_until

TWITTER_EPOCH_MS = 1288834974657


@pytest.mark.parametrize("change", [
    ["--layout", "twitter"], ["--lease", "5s"], ["--max-drift", "0"], ["--nodes", "0-9"],
    ["--not-before", "+70s"]])
def test_init_refuses_to_change_what_is_pinned(box, change):
    first = box.json("registry", "init")
    assert "init changes nothing" in box.fails("registry", "init", *change)
    assert box.json("registry", "init") == {**first, "created": False}


@pytest.mark.parametrize("arguments, words", [
    (["--nodes", "0-1024"], "does not fit"),
    (["--lease", "1ms"], "from 500ms"),
    (["--datacenter", "4", "--datacenter-bits", "2"], "largest is 3"),
    (["--datacenter", "1"], "needs --datacenter-bits"),
    (["--not-before", "2090-01-01"], "--force"),
    (["--with-floor", "--not-before", "+70s"], "chooses the time itself"),
])
def test_init_refuses_nonsense_and_creates_nothing(box, arguments, words):
    assert words in box.fails("registry", "init", *arguments, status=2)
    assert not box.local_file.exists()


@pytest.mark.parametrize("lease", [30, 7200])
def test_with_floor_starts_a_new_namespace_beyond_every_grant_of_a_wiped_one(box, lease):
    init = ["registry", "init", "--lease", f"{lease}s", "--with-floor"]
    began = time.time()
    first = box.json(*init)
    assert began - 1 < first["record"]["not_before_ms"] / 1000 - (lease + 31) <= time.time()
    assert "mints nothing before" in box.fails("new", "--start-timeout", "0")
    assert box.json(*init) == {**first, "created": False}


def test_with_floor_leaves_a_namespace_that_exists_as_it_is(box):
    first = box.json("registry", "init")
    assert box.json("registry", "init", "--with-floor") == {**first, "created": False}
    assert box.ids()


def test_status_shows_holders_quarantines_and_free_nodes(box):
    box.run("registry", "init", "--nodes", "0-3", "--max-drift", "1m",
            "--layout", "time:41,node:10,sequence:1")
    box.ids("-n", "100000", "--node", "1")  # ends 50 s ahead of the clock
    worker = box.worker("local", label="api\x1b")
    text = box.run("registry", "status").stdout
    assert "1 held, 1 quarantined, 2 free" in text and "% used" in text
    assert f'pid {worker.process.pid} "api\\x1b"' in text
    slots = box.json("registry", "status")["slots"]
    assert [slot["state"] for slot in slots] == ["held", "quarantined"]
    assert abs(slots[0]["holder"]["clock_offset_ms"]) < 5000
    assert "is quarantined, and frees in" in box.fails("new", "--node", "1", "--start-timeout", "0")


def test_datacenters_own_disjoint_nodes_and_inspect_shows_both_halves(box):
    for datacenter in (0, 3):
        url = f"sqlite:dc{datacenter}.db"
        box.run("registry", "init", "--registry", url, "--datacenter", datacenter,
                "--datacenter-bits", "2")
        [number] = box.ids("--registry", url, "--layout", "default", "--node", datacenter * 256 + 9)
        found = box.json("inspect", number, "--registry", url)
        assert (found["datacenter"], found["worker"]) == (datacenter, 9)
        assert parts(box.ids("--registry", url)[0])[1] == datacenter * 256
    assert "768-1023" in box.fails("new", "--registry", url, "--node", "5")


def test_a_statefulsets_ordinal_is_a_static_node(box):
    script = "HOSTNAME=api-12; ONCELY_NODE=${HOSTNAME##*-} oncely new"
    assert parts(box.execute(["sh", "-c", script]).stdout)[1] == 12


def test_probing_starts_where_asked_and_the_registry_settles_collisions(box):
    def nodes(probe):
        return [parts(box.ids("--probe", probe)[0])[1] for _ in range(6)]
    assert max(nodes("lowest")) <= 1
    assert len(set(nodes("hash"))) >= 4
    first, second = (box.worker("local", probe="address").ask("stats")["node"] for _ in range(2))
    assert second == (first + 1) % 1024


def test_moving_in_beside_an_old_generator_that_is_still_running(box):
    old, done = [], threading.Event()

    def old_generator():
        while not done.wait(0.001):
            now = int(time.time() * 1000) + 1500 - TWITTER_EPOCH_MS  # its clock is fast
            old.extend(now << 22 | node << 12 for node in range(32))
    thread = threading.Thread(target=old_generator)
    thread.start()
    try:
        largest = wait_until(lambda: old and old[-1])
        box.run("registry", "init", "--layout", "twitter", "--nodes", "32-1023",
                "--after-id", largest)
        ours = box.ids("-n", "3000", "--rate", "2000", "--generators", "2")
    finally:
        done.set()
        thread.join()
    assert min(ours) > largest and min(ours) < max(old) and not set(ours) & set(old)
    assert all(parts(number)[1] >= 32 for number in ours)


def test_records_of_format_1_open_whole(box):
    fixture = pathlib.Path(__file__).parent / "fixtures" / "registry-format-1.sql"
    with sqlite3.connect(box.folder / "old.db") as database:
        database.executescript(fixture.read_text())
    url = ["--registry", "sqlite:old.db"]
    status = box.json("registry", "status", *url)
    assert (status["layout"], status["first_node"], status["last_node"]) == ("twitter", 4, 7)
    assert (status["lease_ms"], status["max_drift_ms"], status["errors"]) == (20000, 500, [])
    assert box.json("inspect", 480000000001 << 22 | 5 << 12, *url)["holder"]["host"] == "web-2"
    assert parts(box.ids(*url)[0])[1] == 5  # node 4 is reserved until 2077
    with database:
        database.execute("UPDATE oncely_records SET value = ? WHERE name = 'namespace'",
                         [json.dumps({"format": 2})])
    assert "upgrade Oncely" in box.fails("new", *url)


def test_records_of_release_0_2_open_whole(box):
    fixture = pathlib.Path(__file__).parent / "fixtures" / "registry-format-2.sql"
    with sqlite3.connect(box.folder / "old.db") as database:
        database.executescript(fixture.read_text())
    url = ["--registry", "sqlite:old.db"]
    status = box.json("registry", "status", *url)
    assert (status["failover"], status["floor"]) == ("lossless", "2026-01-01T00:00:50.500Z")
    assert status["slots"][0]["holder"]["own_clock"] and status["errors"] == []
    assert parts(box.ids(*url)[0])[1] == 5
    assert box.ids("ticket", "--counter", "capped", *url) == [500 + 110 * 100 + 1]
    assert box.ids("ticket", "--counter", "raised", *url) == [9001]
    assert "frozen" in box.fails("new", "ticket", "--counter", "waiting", *url)
