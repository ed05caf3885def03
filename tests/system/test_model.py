"""SPIN searches every state of model/lease.pml, and finds a counterexample without each guard."""

import re
import shutil

import pytest

from harness import ROOT

# A search grows quickly with each of these, so every setting looks closely at one thing.
SETTINGS = {
    "faults": "WORKERS=2 NODES=1 TICKS=2 WRITES=3 STEPWISE=0 FAULTS",
    "word": "WORKERS=2 NODES=2 TICKS=2 WRITES=3 STEPWISE=1",
    "three": "WORKERS=3 NODES=1 TICKS=1 WRITES=4 STEPWISE=0",
    "restore": "WORKERS=2 NODES=1 TICKS=2 WRITES=3 STEPWISE=0 RESTORE",
    "rollback": "WORKERS=2 NODES=1 TICKS=2 WRITES=3 STEPWISE=0 ROLLBACK",
}

# The switch, a setting that needs the guard, and what fails without it.
GUARDS = [
    ("WITHOUT_CAS", "faults", "no_id_repeats"),
    ("WITHOUT_WHOLE_VALUE", "restore", "no_id_repeats"),
    ("WITHOUT_ACKNOWLEDGED_ONLY", "faults", "no_id_repeats"),
    ("WITHOUT_UNTIL", "faults", "no_id_repeats"),
    ("WITHOUT_SEEDING_AT_FROM", "faults", "no_id_repeats"),
    ("WITHOUT_CLOSE_BEFORE_RELEASE", "faults", "no_id_repeats"),
    ("WITHOUT_RELEASE_BOUND", "three", "no_id_repeats"),
    ("WITHOUT_CLOSE_IN_OPEN", "word", "no_id_repeats"),
    ("WITHOUT_WORD_FIRST", "word", "inside_grant"),
    ("WITHOUT_REOPENING_ABOVE", "word", "ids_rise"),
    ("WITHOUT_CONFIRMATION", "faults", "no_false_alarm"),
    ("WITHOUT_ONLY_RAISING", "rollback", "repair_only_raises"),
]


def search(box, switches, optimise):
    shutil.copy(ROOT / "model" / "lease.pml", box.folder)
    box.execute(["spin", *(f"-D{switch}" for switch in switches.split()), "-a", "lease.pml"])
    box.execute(["cc", optimise, "-w", "-DSAFETY", "-o", "pan", "pan.c"], timeout=600)
    return box.execute(["./pan", "-n", "-w22"], status=None, timeout=1800).stdout


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_protocol_holds_in_every_state(box, setting):
    report = search(box, SETTINGS[setting], "-O1")
    print(report)
    assert "errors: 0" in report
    assert not re.search("Search not completed|depth too small|out of memory", report)
    assert int(re.search(r"(\d+) states, stored", report)[1]) > 10_000


@pytest.mark.parametrize("switch, setting, broken", GUARDS)
def test_each_guard_matters(box, switch, setting, broken):
    report = search(box, f"{SETTINGS[setting]} {switch} ONLY={broken}", "-O0")
    assert f"assertion violated {broken}" in report, report


def test_every_switch_of_the_model_is_tried():
    switches = re.findall(r"WITHOUT_\w+", (ROOT / "model" / "lease.pml").read_text())
    assert set(switches) == {switch for switch, _, _ in GUARDS}
