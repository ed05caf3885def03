"""Reserving nodes for an old generator, a datacenter and a SQL shard, and giving them back."""

import subprocess
import time

import pytest

from harness import EPOCH_MS, ONCELY, parts, rising, wait_until
from servers.postgres import Postgres
from test_settings import AT, seconds_until

PARENT = ["--parent", "sqlite:ids.db"]


def reservations(box, at=AT):
    return [(found["first_node"], found["last_node"], found["for"])
            for found in box.json("registry", "status", *at)["reservations"]]


def test_a_holder_moves_away_and_mints_nothing_there_once_reserve_returns(box, registry):
    at = ["--registry", registry]
    box.run("registry", "init", *at, "--lease", "3s", "--nodes", "0-19")
    worker = box.worker(registry, label="first")
    command = box.start([ONCELY, "registry", "reserve", *at, "--nodes", "0-15", "--for", "legacy"])
    while command.poll() is None:
        worker.mint(5)
        time.sleep(0.02)
    returned = time.time() * 1000
    assert command.returncode == 0 and rising(worker.ids)
    assert parts(worker.mint()[0])[1] > 15
    assert max(ms for ms, node, _ in map(parts, worker.ids) if node <= 15) < returned
    assert reservations(box, at) == [(0, 15, "legacy")]
    assert "0-15 legacy" in " ".join(box.run("registry", "status", *at).stdout.split())
    assert 'reserved for "legacy"' in box.fails("new", *at, "--node", "3", "--start-timeout", "0")

    box.run("registry", "unreserve", *at, "--for", "legacy", "--not-before", "now")
    assert parts(box.ids(*at, "--node", "0")[0])[1] == 0
    assert box.json("inspect", worker.ids[0], *at)["holder"]["label"] == "first"


def test_an_overlap_is_refused_whole_and_a_repeat_is_not(box):
    box.run("registry", "init", *AT)
    for _ in range(2):
        box.run("registry", "reserve", *AT, "--nodes", "8-15", "--for", "one")
    said = box.fails("registry", "reserve", *AT, "--nodes", "4-9", "--for", "two")
    assert 'the nodes 8-9 for "one"' in said
    assert '"one"' in box.fails("registry", "unreserve", *AT, "--nodes", "8-9", "--for", "two")
    box.run("registry", "recover", *AT)
    assert reservations(box) == [(8, 15, "one")]


def test_of_several_commands_that_race_for_a_range_one_gets_each_node(box):
    box.run("registry", "init", *AT)
    racers = [box.start([ONCELY, "registry", "reserve", *AT, "--nodes", "0-63", "--for", name],
                        stdout=subprocess.DEVNULL) for name in "abcd"]
    winners = [name for name, racer in zip("abcd", racers) if racer.wait() == 0]
    assert len(winners) == 1 and reservations(box) == [(0, 63, winners[0])]


def test_reserve_waits_for_a_pinned_holder_to_end(box):
    box.run("registry", "init", *AT)
    pinned = box.worker(AT[1], node=5, label="pinned")
    command = box.start([ONCELY, "registry", "reserve", *AT, "--nodes", "4-5", "--for", "x"],
                        stderr=subprocess.PIPE, text=True)
    assert '"pinned" on node 5' in command.stderr.readline()
    assert pinned.mint() and command.poll() is None
    pinned.ask("close")
    assert command.wait(30) == 0 and reservations(box) == [(4, 5, "x")]


def test_nodes_come_back_above_a_floor(box):
    box.run("registry", "init", *AT)
    box.run("registry", "reserve", *AT, "--nodes", "0-2", "--for", "legacy")
    given = box.json("registry", "unreserve", *AT, "--nodes", "0")
    assert 55 < seconds_until(given["first_free"]) <= 62
    assert "quarantined" in box.fails("new", *AT, "--node", "0", "--start-timeout", "0")
    last = (int(time.time() * 1000) + 700 - EPOCH_MS) << 22 | 1 << 12 | 4095
    box.run("registry", "unreserve", *AT, "--nodes", "1", "--after-id", last)
    assert box.ids(*AT, "--node", "1")[0] > last
    assert "--force" in box.fails("registry", "unreserve", *AT, "--nodes", "2",
                                  "--not-before", "+2h", status=2)
    assert box.json("registry", "unreserve", *AT, "--nodes", "0-1")["nodes"] == []
    assert "node 1 of" in box.fails("backfill", *AT, "--node", "1", stdin="2025-01-01\n")


@pytest.mark.parametrize("words, said", [
    (["--nodes", "0-3"], "--for NAME"), (["--for", "x"], "--nodes A-B"),
    (["--nodes", "0-1024", "--for", "x"], "the largest is 1023"),
    (["--nodes", "1", "--for", "\x1b[2J"], "control character"),
    (["--nodes", "1", "--for", " "], "1 to 100 bytes")])
def test_a_bad_reservation_is_refused(box, words, said):
    box.run("registry", "init", *AT)
    assert said in box.fails("registry", "reserve", *AT, *words, status=2)
    assert reservations(box) == []


def test_a_parent_gives_each_range_to_one_datacenter_and_is_then_not_needed(box, registry):
    box.run("registry", "init", *AT[:1], "sqlite:parent.db", "--layout", "twitter", "--lease", "1s")
    parent, east = ["--parent", "sqlite:parent.db"], ["--registry", registry]
    theirs = box.ids("--registry", "sqlite:parent.db", "-n", 9000)
    for _ in range(2):
        box.run("registry", "init", *east, *parent, "--nodes", "0-31")
    assert box.json("registry", "status", *east)["layout"] == "twitter"
    west = ["--registry", "sqlite:west.db"]
    assert "the nodes 16-31" in box.fails("registry", "init", *west, *parent, "--nodes", "16-47")
    assert "does not exist" in box.fails("new", *west)
    box.run("registry", "init", *west, *parent, "--nodes", "32-47")

    assert "--parent" in box.fails("registry", "set", *west, "--nodes", "32-63", status=2)
    assert "has reserved" in box.fails("registry", "set", *west, *parent, "--nodes", "30-47")
    box.run("registry", "set", *west, *parent, "--nodes", "32-63")
    held = reservations(box, ["--registry", "sqlite:parent.db"])
    assert [found[:2] for found in held] == [(0, 31), (32, 63)]

    (box.folder / "parent.db").rename(box.folder / "gone.db")
    assert min(box.ids(*east, "-n", 10)) > max(theirs)
    assert not box.json("registry", "init", *east, *parent, "--nodes", "0-31")["created"]


def test_a_datacenter_keeps_the_nodes_that_it_has_reserved_for_something_else(box):
    box.run("registry", "init", *AT)
    east = ["--registry", "sqlite:east.db"]
    box.run("registry", "init", *east, *PARENT, "--nodes", "0-7")
    box.run("registry", "reserve", *east, "--nodes", "5", "--for", "shard")
    assert 'node 5 for "shard"' in box.fails("registry", "set", *east, "--nodes", "0-3")
    assert "unreserve --nodes 6-7 " in box.run("registry", "set", *east, "--nodes", "0-5").stderr
    assert "in its parent" in box.fails("registry", "reserve", *east, "--nodes", "7", "--for", "x",
                                        status=2)


def test_a_reservation_waits_for_the_namespaces_first_tick(box):
    box.run("registry", "init", *AT, "--not-before", "+30m")
    assert "not-before time" in box.fails("sql", "postgres", *AT, "--for", "shard")
    soon = [*AT, "--namespace", "soon"]
    box.run("registry", "init", *soon, "--not-before", "+1500ms")
    reserved = box.json("registry", "reserve", *soon, "--nodes", "0", "--for", "legacy")
    assert -5 < seconds_until(reserved["used_before"]) <= 0
    assert "a name of its own" in box.fails("sql", "postgres", *soon, "--for", "legacy")


@pytest.mark.parametrize("taking, giving", [
    (["set", "--nodes", "1-2"], ["set", "--nodes", "0-2"]),
    (["reserve", "--nodes", "0", "--for", "x"], ["unreserve", "--for", "x"])])
def test_a_command_that_waits_for_a_node_fails_if_another_gives_it_back(box, taking, giving):
    box.run("registry", "init", *AT, "--nodes", "0-2", "--lease", "3s")
    box.worker(AT[1]).process.kill()
    command = box.start([ONCELY, "registry", *taking, *AT], stderr=subprocess.PIPE, text=True)
    assert "the last grant" in command.stderr.readline()
    box.run("registry", *giving, *AT)
    assert command.wait(30) == 1 and "another command" in command.stderr.read()


def test_a_datacenter_that_was_wiped_does_not_get_its_old_range_unasked(box):
    box.run("registry", "init", *AT)
    child = ["registry", "init", "--registry", "sqlite:east.db", *PARENT]
    box.run(*child, "--datacenter", "1", "--datacenter-bits", "6")
    for path in box.folder.glob("east.db*"):
        path.unlink()
    assert "for another" in box.fails(*child, "--nodes", "16-31")


def test_an_existing_namespace_can_be_given_a_parent(box):
    box.run("registry", "init", *AT)
    child = ["registry", "init", *AT, "--namespace", "east"]
    assert "also owns" in box.run(*child, "--nodes", "0-7").stderr
    assert "also owns" not in box.run(*child, *PARENT, "--parent-namespace", "default").stderr
    assert [found[:2] for found in reservations(box)] == [(0, 7)]
    assert "its own parent" in box.fails("registry", "init", *AT, *PARENT, status=2)
    other = ["registry", "init", "--registry", "sqlite:west.db", *PARENT]
    assert "--nodes or --datacenter" in box.fails(*other, status=2)
    assert "has layout default" in box.fails(*other, "--layout", "twitter", "--nodes", "9")


@pytest.mark.server
def test_each_sql_shard_gets_the_layout_and_a_node_that_no_generator_gets(box, launch):
    server = launch(Postgres())
    at = ["--registry", server.url]
    box.run("registry", "init", *at, "--layout", "twitter", "--nodes", "0-2")
    ids = []
    for schema in ("one", "two"):
        script = ["sql", "postgres", *at, "--schema", schema, "--for", schema]
        text = box.run(*script).stdout
        assert box.run(*script).stdout == text
        server.client("psql", "-v", "ON_ERROR_STOP=1", "-d", "ids", stdin=text)
        ids.append(int(server.sql(f"SELECT {schema}.next_id()")))
    ids += box.ids(*at)
    assert [parts(number)[1] for number in ids] == [2, 1, 0]
    assert abs(ids[0] - ids[2]) >> 22 < 60_000
    assert reservations(box, at) == [(1, 1, "two"), (2, 2, "one")]
    assert '"one"' in box.fails("sql", "postgres", *at, "--node", "2")
    assert "a name of its own" in box.fails("sql", "postgres", *at, "--for", "one")
    assert "leave --layout out" in box.fails("sql", "postgres", *at, "--layout", "discord",
                                             status=2)


def test_shards_that_are_made_at_once_get_different_nodes_and_a_variable_reserves_none(box):
    box.run("registry", "init", *AT)
    box.run("sql", "postgres", env={"ONCELY_REGISTRY": AT[1]})
    assert reservations(box) == []
    racers = [box.start([ONCELY, "sql", "postgres", *AT], stdout=subprocess.DEVNULL)
              for _ in range(4)]
    wait_until(lambda: all(racer.poll() == 0 for racer in racers))
    assert [found[0] for found in reservations(box)] == [1020, 1021, 1022, 1023]
    box.run("sql", "postgres", *AT, "--node", "1021")
