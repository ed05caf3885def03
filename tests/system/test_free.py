"""`registry free` gives back a node that a wrong clock has taken, except for the used ticks."""

import re
import time

from harness import parts
from test_doctor import diagnosis
from test_settings import AT

TEN_YEARS = 10 * 365 * 86400
ONE_NODE = ["--nodes", "0-0", "--lease", "1s", "--max-drift", "3s",
            "--layout", "time:41,node:10,sequence:1"]


def test_a_freed_node_never_repeats_the_wrong_clocks_ids(box, registry):
    at = ["--registry", registry]
    box.run("registry", "init", *at, *ONE_NODE)
    clock, began = box.clock(), time.time()
    wrong = [*at, "--no-clock-check", "-n", 6000]  # This fills every tick of 3 s.
    clock.set(TEN_YEARS)
    future = box.ids(*wrong, env=clock.env)
    assert "quarantined" in box.fails("new", *at, "--start-timeout", "0")
    assert "registry free" in diagnosis(box, *at, status=1)["marks"]["advice"]

    assert [found["node"] for found in box.json("registry", "free", *at)["freed"]] == [0]
    assert box.json("registry", "free", *at)["freed"] == []
    assert box.ids(*at)[0] < future[0]
    clock.set(TEN_YEARS + round(began - time.time()) - 1)  # The wrong time has come.
    assert min(box.ids(*wrong, env=clock.env)) > max(future)


def test_a_clock_that_jumped_under_a_holder_needs_the_operators_word(box):
    box.run("registry", "init", *AT, "--nodes", "0-0", "--lease", "1s")
    clock = box.clock()
    worker = box.worker(AT[1], clock, no_clock_check="true")
    clock.set(TEN_YEARS)
    first_wrong = parts(worker.wait_for_ids()[0])[0]
    worker.process.kill()

    said = box.run("registry", "free", *AT, status=1).stderr
    assert "over an hour away" in box.fails("registry", "free", *AT, "--node", "0",
                                            "--used-from", "+5m", status=2)
    suggested = re.search(r"once, (\S+) is safe", said)[1]
    freed = box.json("registry", "free", *AT, "--node", "0", "--used-from", suggested)["freed"][0]
    used = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(first_wrong / 1000))
    assert freed["barred_from"] < used < freed["barred_until"]
    clock.set(40)
    assert parts(box.ids(*AT, env=clock.env)[0])[0] < first_wrong
