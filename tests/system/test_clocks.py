"""Wall clocks that step, through libfaketime."""

import subprocess
import time

import pytest

from harness import ONCELY, parts, rising


@pytest.mark.parametrize("cycle_counter", [0, 1])
def test_ids_keep_rising_while_the_clock_jitters_back(box, cycle_counter):
    clock = box.clock()
    worker = box.worker("local", clock, cycle_counter=cycle_counter)
    for step in range(40):
        clock.set(-0.1 * (step % 2))
        worker.mint(500)
    assert rising(worker.ids)


def test_a_step_beyond_the_drift_is_refused_until_the_clock_catches_up(box):
    clock = box.clock()
    worker = box.worker("local", clock)
    worker.mint()
    clock.set(-5)
    assert "stepped back" in worker.wait_for_refusal("clock_drift")["message"]
    assert not worker.ask("stats")["ready"]
    worker.wait_for_ids()
    assert rising(worker.ids)


def test_the_classic_policy_waits_out_a_small_step_and_fails_on_a_large_one(box):
    clock = box.clock()
    worker = box.worker("local", clock, max_drift=0, max_wait="2s")
    worker.mint()
    clock.set(-1)
    time.sleep(0.01)
    assert parts(worker.mint()[0])[0] / 1000 <= time.time() - 1
    clock.set(-60)
    worker.wait_for_refusal("clock_drift")
    assert rising(worker.ids)


def test_after_a_step_past_the_grant_it_renews_at_once(box):
    clock = box.clock()
    box.run("registry", "init", "--lease", "10m")
    worker = box.worker("local", clock, max_wait="20s")
    clock.set(3600)
    time.sleep(0.01)
    assert parts(worker.mint()[0])[0] / 1000 > time.time() + 3500


def test_new_fails_on_a_large_step_back(box):
    clock = box.clock()
    process = box.start([ONCELY, "new", "-n", "100000", "--rate", "100"], clock.env,
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    clock.set(-30)
    assert "stepped back" in process.communicate(timeout=20)[1] and process.returncode == 1
