"""Cross-builds the test programs for aarch64, and runs them under qemu-user.

On x86-64, qemu gives a program the host's strong memory order, so no test here checks an ordering.
"""

import json
import subprocess

import pytest

from backends import init
from harness import BIN, ROOT, parts

pytestmark = pytest.mark.long

WORK = ROOT / "build" / "aarch64"
COUNTER = "arch_sys_counter"
# The first has only ARMv8.0's exclusive loads and stores. The second has atomic instructions.
MACHINES = {"armv8.0": ["-cpu", "cortex-a72"],
            "armv8.2-with-64k-pages": ["-cpu", "neoverse-n1", "-p", 65536]}
LEFT_OUT = [
    # This build has no network registries.
    "Url.NeverShowsAPasswordEvenWhenMalformed",
    "Sharing.OnlyTheSameServerLoginAndNamespaceShare",
    # qemu accepts MADV_WIPEONFORK and does nothing.
    "Fork.AForkThatSkipsTheHandlersStillGetsNoId",
    "Fork.AForkThatSkipsTheHandlersStillGetsNoTicket",
    "Fork.AForkThatSkipsTheHandlersReportsNothingOfItsParent",
    "WideFork.AForkThatSkipsTheHandlersRepeatsNothingEither",
    # qemu refuses seccomp filters.
    "Entropy.WithoutGetrandomItComesFromTheDevice",
    "Entropy.WithNoSourceEveryGeneratorFails",
    "Entropy.NoKindUsesBitsFromAnEarlierMillisecond",
    "Reseed.DiscardsTheBufferOfAnotherThread",
]


def emulated(box, program, machine=MACHINES["armv8.0"], clock_source=COUNTER):
    """Builds the program, and returns the command that runs it where /sys names `clock_source`."""
    subprocess.run([ROOT / "tests" / "aarch64" / "build", program], check=True, timeout=3600)
    # qemu looks for a path in this folder first, and then on the host.
    root = box.folder / "root"
    clock = root / "sys" / "devices" / "system" / "clocksource" / "clocksource0"
    clock.mkdir(parents=True)
    (clock / "current_clocksource").write_text(f"{clock_source}\n")
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    (root / "usr").symlink_to(WORK / "root" / "usr")
    return ["qemu-aarch64-static", "-L", root, *machine, WORK / "tests" / "bin" / program]


def passed(box, command, pattern, **options):
    """Runs the unit tests that match, which must all pass, and returns their reports by name."""
    report = box.folder / "report.json"
    result = box.execute([*command, "--gtest_brief=1", f"--gtest_filter={pattern}",
                          f"--gtest_output=json:{report}"], None, cwd=ROOT, timeout=1800, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return {f"{suite['name']}.{test['name']}": test
            for suite in json.loads(report.read_text())["testsuites"]
            for test in suite["testsuite"] if test["result"] == "COMPLETED"}


def readings_by_counter(reports):
    return int(reports["FastClock.NeverGivesAMillisecondThatHasEnded"]["by_counter"])


@pytest.mark.parametrize("machine", MACHINES)
def test_the_unit_tests_pass(box, machine):
    reports = passed(box, emulated(box, "unit_tests", MACHINES[machine]), "-" + ":".join(LEFT_OUT))
    assert "WideText.TheVectorCodeAgreesWithThePlainCode" in reports
    assert "Fork.ChildAndGrandchildRefuseUntilTheyHaveANodeOfTheirOwn" in reports
    assert readings_by_counter(reports) > 0


# Whatever its rate, qemu's counter moves only once a microsecond.
@pytest.mark.parametrize("hertz", [1_000_000, 19_200_000, 50_000_000, 1_000_000_000])
def test_the_counter_gives_the_exact_millisecond(box, hertz):
    command = emulated(box, "unit_tests", ["-cpu", f"cortex-a72,cntfrq={hertz}"])
    reports = passed(box, command, "FastClock.*:*ExactMillisecond")
    assert len(reports) == 2 and readings_by_counter(reports) > 0


@pytest.mark.parametrize("clock_source, setting", [
    ("arch_mem_counter", "1"), (f"{COUNTER}2", "1"), ("tsc", "1"), (COUNTER, "0")])
def test_the_counter_is_not_used_unless_the_kernel_and_the_user_allow(box, clock_source, setting):
    command = emulated(box, "unit_tests", clock_source=clock_source)
    reports = passed(box, command, "FastClock.*", env={"ONCELY_CYCLE_COUNTER": setting})
    assert readings_by_counter(reports) == 0


def test_the_simulator_gives_the_same_totals_and_traces_as_on_the_host(box):
    simulator = emulated(box, "oncely_sim")
    for words in (["--seeds", 1000], *(["--seed", seed] for seed in range(1, 21))):
        expected = box.execute([BIN / "oncely_sim", *words]).stdout
        assert expected and box.execute([*simulator, *words], timeout=1800).stdout == expected


def test_forked_children_claim_nodes_of_their_own(box):
    url = f"sqlite:{box.folder}/ids.db"
    init(box, url, "--lease", "6s")
    result = box.execute(emulated(box, "forker"), env={"ONCELY_REGISTRY": url})
    *children, parent = result.stdout.split()
    assert len(set(children)) == 20 and result.stderr == ""
    assert parts(parent)[1] not in {parts(number)[1] for number in children}


def test_a_c_program_forks(box):
    box.execute([*emulated(box, "c_user"), "forking"])
