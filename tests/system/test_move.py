"""`registry move` hands a namespace to another registry while generators use both."""

import contextlib
import json
import pathlib
import sqlite3
import subprocess
import time

import pytest

from harness import ONCELY, parts
from test_doctor import diagnosis
from test_tickets import Drawer

OLD, NEW = ["--registry", "sqlite:old.db"], ["--registry", "sqlite:new.db"]
MOVE = ["registry", "move", *OLD, "--to", "sqlite:new.db"]
DRAW = ["ticket", "--counter", "c"]
NARROW = ["--layout", "time:41,node:10,sequence:1"]  # A node on both sides would soon repeat.


def set_up(box, at=OLD, nodes="0-7", counter=()):
    box.run("registry", "init", *at, "--nodes", nodes, "--lease", "3s")
    box.run("counter", "init", "c", *at, *counter)


def flat(ranges):
    return [node for some in ranges for node in range(some["first_node"], some["last_node"] + 1)]


@pytest.mark.parametrize("leaving", [True, False], ids=["from", "to"])
def test_both_sides_mint_at_once_and_a_straggler_is_told_where_to_go(box, registry, leaving):
    old, new = (registry, "sqlite:other.db") if leaving else ("sqlite:other.db", registry)
    box.run("registry", "init", "--registry", old, "--nodes", "0-19", "--lease", "3s", *NARROW)
    box.run("counter", "init", "c", "--registry", old)
    move = ["registry", "move", "--registry", old, "--to", new]
    straggler = box.worker(old, label="straggler")
    drawers = [Drawer(box, *DRAW, "--registry", old, "-n", 10**9, "--rate", 2000,
                      "--max-block", 50)]
    ids = straggler.mint(1500) + box.ids("--registry", old, "-n", 1500, "--label", "early")
    early = ids[-1]
    ids += box.ids("--registry", old, "--node", 1)

    assert flat(box.json(*move)["new_nodes"]) == list(range(10, 20))
    drawers.append(Drawer(box, *DRAW, "--registry", new, "-n", 10**9, "--rate", 2000))
    for url in (new, old, new):
        ids += box.ids("--registry", url, "-n", 600, "--start-timeout", "0") + straggler.mint(100)
    assert "is being moved" in box.fails("registry", "set", "--registry", old, "--lease", "1m")
    assert diagnosis(box, "--registry", new)["move"]["severity"] == "warning"
    assert all(drawer.process.poll() is None for drawer in drawers)

    finished = box.json(*move, "--finish")
    assert flat(finished["new_nodes"]) == list(range(20)) and finished["old_nodes"] == []
    assert '"straggler" on node 0' in finished["stragglers"][0]
    refusal = straggler.wait_for_refusal("namespace_moved")["message"]
    assert new.rpartition("@")[2].replace("sqlite:", "") in refusal
    assert "has moved to" in box.fails("new", "--registry", old)
    assert drawers[0].process.wait(30) == 1 and "has moved to" in drawers[0].process.stderr.read()
    ids = {*ids[1500:], *straggler.ids}
    after = box.ids("--registry", new, "--node", 0, "-n", 1500)
    assert not ids & set(after) and len(ids) == len(straggler.ids) + 1501 + 1800
    last = box.ids(*DRAW, "--registry", new)
    tickets = drawers[0].tickets() + drawers[1].tickets() + last
    assert len(set(tickets)) == len(tickets) and last[0] > max(drawers[0].tickets())
    assert drawers[1].tickets() and drawers[1].process.poll() is None
    for number, label in ((early, "early"), (straggler.ids[0], "straggler")):
        assert box.json("inspect", number, "--registry", new)["holder"]["label"] == label
    assert box.json("inspect", early, "--registry", old)["node"] == early >> 1 & 1023
    assert box.json(*move, "--finish")["state"] == box.json(*move)["state"] == "finished"


@pytest.mark.parametrize("ending", ["--finish", "--cancel"])
def test_a_command_that_is_killed_at_any_point_can_be_run_again(box, ending):
    set_up(box, nodes="0-15")
    ids, tickets, killed = [], [], 0
    for words in (MOVE, [*MOVE, ending]):
        for delay in range(30):
            command = box.start([ONCELY, *words], stdout=subprocess.DEVNULL)
            time.sleep(0.02 * 1.3**delay)
            if command.poll() is not None:
                break
            command.kill()
            killed += 1
            sides = [box.run("registry", "status", *at, "--json", status=None) for at in (OLD, NEW)]
            usable = [set(range(16)) - set(flat(json.loads(side.stdout)["reservations"]))
                      for side in sides if side.returncode == 0]
            assert len(usable) < 2 or not usable[0] & usable[1]
            for at in (OLD, NEW):
                ids += box.run("new", *at, "--start-timeout", "0", status=None).stdout.split()
                tickets += box.run("new", *DRAW, *at, status=None).stdout.split()
        assert command.returncode == 0
    assert killed > 1 and len(set(ids)) == len(ids) and len(set(tickets)) == len(tickets)
    home = NEW if ending == "--finish" else OLD
    status = box.json("registry", "status", *home)
    assert status["reserved"] == 0 and not {"moving_to", "moving_from"} & set(status)
    assert str(box.ids(*DRAW, *home)[0]) not in tickets


def test_a_cancelled_move_comes_back_above_the_new_side_and_can_be_made_again(box):
    set_up(box)
    box.run(*MOVE)
    worker = box.worker(NEW[1], node=7)
    tickets = box.ids(*DRAW, *NEW, "-n", 5)
    for _ in range(2):
        assert flat(box.json(*MOVE, "--cancel")["old_nodes"]) == list(range(8))
    assert "old.db" in worker.wait_for_refusal("namespace_moved")["message"]
    assert box.ids(*OLD, "--node", 7)[0] > max(worker.ids, default=0)
    tickets += box.ids(*DRAW, *OLD)
    assert "without --finish first" in box.fails(*MOVE, "--finish")
    box.run(*MOVE, "--finish", "--force")
    assert "has moved to" in box.fails(*MOVE, "--cancel")
    tickets += box.ids(*DRAW, *NEW)
    box.run("registry", "move", *NEW, "--to", OLD[1], "--finish", "--force")
    tickets += box.ids(*DRAW, *OLD)
    assert tickets == sorted(set(tickets))


def test_running_it_again_hands_over_more_tickets_and_chosen_nodes(box):
    set_up(box, counter=["--start", "1000", "--stride", "2", "--offset", "2"])
    box.run(*MOVE, "--tickets", 3, "--nodes", "2-3")
    assert box.ids(*DRAW, *NEW, "-n", 3) == [1000, 1002, 1004]
    assert "registry move` again" in box.fails("new", *DRAW, *NEW)
    assert "cannot be changed yet" in box.fails("counter", "raise", "c", "--to", 9000, *NEW)
    assert "old.db" in box.fails("counter", "init", "d", *NEW)
    assert box.ids(*DRAW, *OLD) == [1006]
    worker = box.worker(OLD[1])
    assert flat(box.json(*MOVE, "--tickets", 3, "--nodes", "0")["new_nodes"]) == [0, 2, 3]
    assert parts(worker.mint()[0])[1] == 1 and parts(box.ids(*NEW)[0])[1] == 0
    assert box.ids(*DRAW, *NEW) == [1008]


def test_a_node_that_the_namespace_has_begun_to_give_up_stays_out_of_use(box):
    set_up(box)
    box.worker(OLD[1], node=7)
    box.fails("registry", "set", *OLD, "--nodes", "0-5", "--wait", 0)
    assert flat(box.json(*MOVE, "--nodes", "5-6")["new_nodes"]) == [5]


def test_tickets_that_fit_32_bits_go_on_fitting(box):
    set_up(box, counter=["--start", 2_000_000_000, "--max-rate", 1000])
    box.run(*MOVE)
    box.run(*MOVE)
    assert box.ids(*DRAW, *NEW) == [2_000_000_000]
    assert 2_000_000_000 < box.ids(*DRAW, *OLD)[0] < 2_100_000_000
    box.run(*MOVE, "--finish")
    assert box.ids(*DRAW, *NEW)[0] < 2_100_000_000
    assert box.json("registry", "status", *NEW)["counters"][0]["max_rate"] == 1000


def test_reservations_and_backfilled_ticks_move_along(box):
    set_up(box, nodes="0-3")
    box.run("registry", "reserve", *OLD, "--nodes", "3-4", "--for", "legacy")
    first = box.run("backfill", *OLD, stdin="2025-01-01\n").stdout
    box.run(*MOVE)
    assert "is being moved" in box.fails("backfill", *NEW, stdin="2025-01-01\n")
    box.run(*MOVE, "--finish")
    assert box.json("registry", "status", *NEW)["reservations"] == [
        {"first_node": 3, "last_node": 4, "for": "legacy"}]
    assert box.run("backfill", *NEW, stdin="2025-01-01\n").stdout != first


def test_a_new_side_that_is_in_use_or_is_no_other_registry_is_refused(box):
    set_up(box)
    assert "itself" in box.fails("registry", "move", *OLD, "--to", OLD[1])
    assert "`local`" in box.fails("registry", "move", *OLD, "--to", "local", status=2)
    box.run("registry", "init", *NEW, "--layout", "twitter")
    assert "exists with layout twitter" in box.fails(*MOVE)
    box.run("registry", "init", *NEW, "--namespace", "used")
    box.ids(*NEW, "--namespace", "used")
    assert "has been used" in box.fails(*MOVE, "--to-namespace", "used")
    assert "moving_to" not in box.json("registry", "status", *OLD)

    box.run("registry", "init", *NEW, "--namespace", "unused")
    box.run(*MOVE, "--to-namespace", "unused")
    assert "is being moved to" in box.fails("registry", "move", *OLD, "--to", "sqlite:third.db")
    assert parts(box.ids(*NEW, "--namespace", "unused")[0])[1] == 4


def test_the_two_sides_of_a_move_within_one_registry_are_no_overlapping_neighbours(box):
    set_up(box)
    move = ["registry", "move", *OLD, "--to", OLD[1], "--to-namespace", "renamed"]
    for words in (move, [*move, "--finish"]):
        box.run(*words)
        assert "neighbours" not in diagnosis(box, *OLD, "--namespace", "renamed")


def test_a_frozen_counter_stops_a_move_before_it_begins(box):
    set_up(box)
    box.run("registry", "recover", *OLD)
    assert "counter raise c" in box.fails(*MOVE)
    assert "moving_to" not in box.json("registry", "status", *OLD)


def wipe(box, name):
    for path in box.folder.glob(f"{name}.db*"):
        path.unlink()


def copy(box, source, target):
    with contextlib.closing(sqlite3.connect(box.folder / f"{source}.db")) as one:
        with contextlib.closing(sqlite3.connect(box.folder / f"{target}.db")) as other:
            one.backup(other)


def test_a_new_side_that_is_gone_gives_its_nodes_back_only_on_the_operators_word(box):
    set_up(box)
    box.run(*MOVE)
    wipe(box, "new")
    assert "--cancel --lost" in box.fails(*MOVE)
    box.run("registry", "init", *NEW)
    assert "--cancel --lost" in box.fails(*MOVE, "--cancel")
    assert box.json("registry", "status", *OLD)["reserved"] == 4
    box.run(*MOVE, "--cancel", "--lost")
    assert box.json("registry", "status", *OLD)["quarantined"] == 4


def test_an_old_side_that_is_gone_leaves_its_nodes_above_a_floor_and_its_counters_frozen(box):
    set_up(box)
    box.run(*MOVE)
    wipe(box, "old")
    assert "--finish --lost" in box.fails(*MOVE, "--finish")
    for _ in range(2):
        box.run(*MOVE, "--finish", "--lost")
    assert box.json("registry", "status", *NEW)["quarantined"] == 4
    assert "counter raise" in box.fails("new", *DRAW, *NEW)
    box.run("counter", "raise", "c", "--to", 10**10, *NEW)
    assert box.ids(*DRAW, *NEW) == [10**10 + 1]


@pytest.mark.parametrize("words", [[], ["--finish", "--force"]])
def test_running_it_again_mends_an_old_side_that_lost_the_move(box, words):
    set_up(box)
    copy(box, "old", "backup")
    box.run(*MOVE, "--tickets", 100)
    tickets = box.ids(*DRAW, *NEW, "-n", 5)
    copy(box, "backup", "old")
    said = box.run(*MOVE, *words).stderr
    tickets += box.ids(*DRAW, *NEW)
    if not words:
        assert "the nodes 4-7, which is mended" in said
        assert box.json("registry", "status", *OLD)["reserved"] == 4
        tickets += box.ids(*DRAW, *OLD)
    assert tickets == sorted(set(tickets))


@pytest.mark.parametrize("backup", ["before", "during"])
def test_an_old_side_that_a_backup_brings_back_is_retired_again(box, backup):
    set_up(box)
    copy(box, "old", "before")
    box.run(*MOVE)
    copy(box, "old", "during")
    box.run(*MOVE, "--finish")
    tickets = box.ids(*DRAW, *NEW)
    copy(box, backup, "old")
    assert "has been finished" in box.fails(*MOVE, "--cancel")
    assert "retired again" in box.run(*MOVE).stderr
    assert "has moved to" in box.fails("new", *OLD)
    assert box.ids(*DRAW, *NEW)[0] > tickets[0]


def test_init_refuses_a_new_side_that_an_interrupted_move_has_half_created(box):
    set_up(box)
    box.run(*MOVE)
    with contextlib.closing(sqlite3.connect(box.folder / "new.db")) as database, database:
        database.execute("DELETE FROM oncely_records WHERE name NOT LIKE 'node-%'")
    assert "registry move` again" in box.fails("new", *NEW)
    assert "half created by the move from" in box.fails("registry", "init", *NEW)


def test_the_records_of_changes_and_moves_open_whole(box):
    fixture = pathlib.Path(__file__).parent / "fixtures" / "registry-format-3.sql"
    with sqlite3.connect(box.folder / "new.db") as database:
        database.executescript(fixture.read_text())
    status = box.json("registry", "status", *NEW)
    assert status["moving_from"] == {"registry": "etcd://db1:2379", "namespace": "default"}
    assert status["parent"]["registry"] == "etcd://hub:2379" and status["errors"] == []
    assert [found["for"] for found in status["reservations"]] == [
        "legacy", "the move from etcd://db1:2379"]
    assert box.ids(*DRAW, *NEW, "-n", 2) == [701, 702]
    assert "used up the tickets" in box.fails("new", *DRAW, *NEW)
    assert parts(box.ids(*NEW)[0])[1] == 6
    clock = box.clock()
    clock.write("@2060-01-01 00:00:10")
    assert "quarantined" in box.fails("new", *NEW, "--start-timeout", 0, env=clock.env)
    assert "--registry etcd://db2:2379 --namespace orders" in box.fails(
        "new", *NEW, "--namespace", "retired")
