"""Tickets from the command line, on every kind of registry and across two."""

import json
import signal
import subprocess

import pytest

from harness import ONCELY, rising, wait_until
from servers.etcd import Etcd

LARGEST = 2**63 - 1


def counted(box, url, *flags):
    """Creates a namespace with the counter `c`, and gives the arguments that draw from it."""
    box.run("registry", "init", "--registry", url)
    box.run("counter", "init", "c", "--registry", url, *flags)
    return ["ticket", "--counter", "c", "--registry", url]


class Drawer:
    """`oncely new` in the background."""

    def __init__(self, box, *arguments):
        self.output = box.folder / f"tickets-{len(box.processes)}"
        with self.output.open("w") as out:
            self.process = box.start([ONCELY, "new", *arguments], stdout=out,
                                     stderr=subprocess.PIPE, text=True)

    def tickets(self):
        return [int(line) for line in self.output.read_text().split("\n")[:-1]]

    def wait_for(self, condition):
        def seen():
            assert self.process.poll() is None, self.process.stderr.read()
            return any(map(condition, self.tickets()[-1:]))
        wait_until(seen, 60)


def test_short_runs_on_local_count_without_gaps(box):
    assert "oncely counter init c" in box.fails("new", "ticket", "--counter", "c")
    assert box.json("counter", "init", "c", "--start", "100")["created"]
    assert box.ids("ticket", "--counter", "c", "-n", "3") == [100, 101, 102]
    assert box.json("new", "ticket", env={"ONCELY_COUNTER": "c"}) == {"id": "103"}
    assert not box.json("counter", "init", "c", "--start", "100")["created"]
    assert box.json("registry", "status")["counters"] == [
        {"name": "c", "mark": "103", "next": "104", "stride": 1, "offset": 1, "frozen": False}]
    assert "c open 104 1 1" in " ".join(box.run("registry", "status").stdout.split())


@pytest.mark.parametrize("arguments, words", [
    ("new ticket", "--counter"),
    ("new ticket --counter c --block 0", "--block"),
    ("new ticket --counter c --block 10 --max-block 5", "max-block"),
    ("new ticket --counter c --node 1", "does not apply"),
    ("new --counter c", "does not apply"),
    ("new --registry local --registry local", "one value"),
    ("counter init", "NAME"),
    ("counter init a/b", "counter name"),
    ("counter init c --stride 2", "--offset"),
    ("counter init c --stride 2 --offset 3", "--offset"),
    (f"counter init c --start {LARGEST + 1}", "--start"),
    ("counter raise c", "--to"),
])
def test_wrong_usage_is_named(box, arguments, words):
    assert words in box.fails(*arguments.split(), status=2)
    assert not box.local_file.exists()


@pytest.mark.sanitize
def test_a_counter_is_pinned_and_only_ever_raised(box, registry):
    assert "registry init" in box.fails("counter", "init", "c", "--registry", registry)
    draw = counted(box, registry, "--stride", "3", "--offset", "2", "--start", "10")
    assert box.ids(*draw, "-n", "3") == [11, 14, 17]
    at = ["--registry", registry]
    assert "start 10, not 1" in box.fails("counter", "init", "c", *at, "--start", "1")
    assert "never goes down" in box.fails("counter", "raise", "c", "--to", "16", *at, status=2)
    assert "does not exist" in box.fails("counter", "raise", "d", "--to", "16", *at)
    box.run("counter", "raise", "c", "--to", "101", *at)
    assert box.ids(*draw) == [104]


@pytest.mark.parametrize("flags", [[], ["--block", "1000"]])
def test_the_end_of_int64_is_an_error(box, flags):
    draw = counted(box, "local", "--start", LARGEST - 1)
    result = box.run("new", *draw, *flags, "-n", "5", status=1)
    assert result.stdout.split() == [str(LARGEST - 1), str(LARGEST)]
    assert "end of int64" in result.stderr and "end of int64" in box.fails("new", *draw)


def test_competing_and_killed_processes_repeat_nothing(box, registry):
    draw = [*counted(box, registry), "--block", "50", "--max-block", "500",
            "--registry-timeout", "30s"]
    victim = Drawer(box, *draw, "-n", "1000000", "--rate", "2000")
    others = [Drawer(box, *draw, "-n", "10000") for _ in range(4)]
    victim.wait_for(bool)
    victim.process.kill()
    assert [other.process.wait(120) for other in others] == [0] * 4
    runs = [drawer.tickets() for drawer in (victim, *others)] + [box.ids(*draw, "-n", "100")]
    tickets = [ticket for run in runs for ticket in run]
    assert all(map(rising, runs)) and len(set(tickets)) == len(tickets) > 40100


def test_a_block_of_one_leaves_no_gap_between_processes(box, registry):
    draw = [*counted(box, registry), "--block", "1", "--registry-timeout", "30s"]
    drawers = [Drawer(box, *draw, "-n", "40", "--rate", "100") for _ in range(3)]
    assert [drawer.process.wait(120) for drawer in drawers] == [0] * 3
    assert sorted(t for drawer in drawers for t in drawer.tickets()) == list(range(1, 121))


@pytest.mark.parametrize("second, words", [
    ("--stride 2 --offset 1", "a.db has stride 2 and offset 1"),
    ("--stride 3 --offset 2", "has stride 3"),
    ("", "no room for 2 registries"),
])
def test_registries_that_could_collide_are_refused_before_any_ticket(box, second, words):
    draw = counted(box, "sqlite:a.db", "--stride", "2", "--offset", "1")
    counted(box, "sqlite:b.db", *second.split())
    assert words in box.fails("new", *draw, "--registry", "sqlite:b.db")
    assert box.ids(*draw) == [1]


@pytest.mark.parametrize("blow", ["kill", "pause"])
def test_odd_and_even_keep_flowing_when_one_registry_dies(box, server, blow):
    draw = [*counted(box, server.url, "--stride", "2", "--offset", "1"),
            "--registry", "sqlite:b.db", "--registry-timeout", "3s"]
    counted(box, "sqlite:b.db", "--stride", "2", "--offset", "2")
    drawer = Drawer(box, *draw, "-n", "1000000", "--rate", "500", "--block", "20",
                    "--max-block", "20")
    drawer.wait_for(lambda ticket: ticket % 2 == 1)
    getattr(server, blow)()
    drawer.wait_for(lambda ticket: ticket % 2 == 0)
    late = box.ids(*draw, "-n", "10")
    drawer.process.terminate()
    assert drawer.process.wait(30) == -signal.SIGTERM
    tickets = drawer.tickets() + late
    assert len(set(tickets)) == len(tickets) and [ticket % 2 for ticket in late] == [0] * 10


@pytest.mark.server
def test_tickets_sit_out_an_outage_and_give_up_on_a_long_one(box, launch):
    etcd = launch(Etcd())
    draw = [*counted(box, etcd.url), "-n", "1000000", "--rate", "500", "--block", "20",
            "--max-block", "20"]
    patient = Drawer(box, *draw, "--registry-timeout", "30s")
    hasty = Drawer(box, *draw, "--registry-timeout", "1s")
    patient.wait_for(bool)
    hasty.wait_for(bool)
    etcd.kill()
    assert hasty.process.wait(60) == 1 and "cannot reach etcd" in hasty.process.stderr.read()
    etcd.start()
    before = max(patient.tickets() + hasty.tickets())
    patient.wait_for(lambda ticket: ticket > before + 100)
    tickets = patient.tickets() + hasty.tickets()
    assert len(set(tickets)) == len(tickets)


def test_a_config_file_lists_several_registries(box):
    counted(box, "sqlite:b.db", "--stride", "2", "--offset", "2")
    urls = json.dumps(["sqlite:lost.db", "sqlite:b.db"])
    (box.folder / "oncely.toml").write_text(f'registry = {urls}\ncounter = "c"\n')
    result = box.run("new", "ticket", "--config", "oncely.toml")
    assert result.stdout == "2\n" and "lost.db" in result.stderr
