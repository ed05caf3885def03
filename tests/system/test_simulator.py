import re

import pytest

from harness import BIN

SIM = BIN / "oncely_sim"


def test_ten_thousand_seeds_pass_and_every_kind_of_fault_happens(box):
    lines = box.execute([SIM, "--seeds", 10_000], timeout=600).stdout.splitlines()
    totals = {name: int(count.replace(",", ""))
              for count, name in (line.split(maxsplit=1) for line in lines)}
    assert totals.pop("seeds passed, from seed 1") == 10_000
    assert totals["Snowflake IDs"] > 500_000 and totals["tickets"] > 100_000
    assert totals.pop("runs in which the fleet outvoted the registry's clock") > 10
    assert {name for name, count in totals.items() if count < 100} == set()


def test_a_seed_replays_exactly(box):
    traces = [box.execute([SIM, "--seed", seed]).stdout for seed in range(1, 21)]
    assert traces == [box.execute([SIM, "--seed", seed]).stdout for seed in range(1, 21)]
    assert len(set(traces)) == len(traces)


def test_a_replay_is_the_run_that_the_seed_has_among_others(box):
    totals = box.execute([SIM, "--seeds", 20, "--first", 101]).stdout
    traces = "".join(box.execute([SIM, "--seed", seed]).stdout for seed in range(101, 121))
    minted = sum(int(count) for count in re.findall(r"mints (\d+) on node", traces))
    assert minted > 0 and f" {minted:,}  Snowflake IDs" in totals


@pytest.mark.parametrize("words", [[], ["--seed"], ["--seed", "x"], ["--seeds", 0],
                                   ["--first", 5], ["--seeds", 1, "--frist", 5]])
def test_bad_arguments_get_the_usage(box, words):
    assert "usage: oncely_sim" in box.execute([SIM, *words], status=2).stderr
