"""SPIN searches every state of the models, and finds a counterexample without each guard."""

import re
import shutil

import pytest

from harness import ROOT

# A search grows quickly with each constant, so every setting looks closely at one thing.
SETTINGS = {
    "lease/faults": "WORKERS=2 NODES=1 TICKS=2 WRITES=3 STEPWISE=0 FAULTS",
    "lease/word": "WORKERS=2 NODES=2 TICKS=2 WRITES=3 STEPWISE=1",
    "lease/three": "WORKERS=3 NODES=1 TICKS=1 WRITES=4 STEPWISE=0",
    "lease/restore": "WORKERS=2 NODES=1 TICKS=2 WRITES=3 STEPWISE=0 RESTORE",
    "lease/rollback": "WORKERS=2 NODES=1 TICKS=2 WRITES=3 STEPWISE=0 ROLLBACK",
    "shortcut/word": "",
    "failover/once": "FAILOVERS=1 TIME=4 LAST_TICK=5 WRITES=4",
    "failover/twice": "FAILOVERS=2 TIME=4 WRITES=3",
    "failover/long": "FAILOVERS=2 TIME=3 LAST_TICK=5 WRITES=3 L=2",
    "failover/late": "FAILOVERS=1 TIME=4 WRITES=3 LATE",
    "failover/siblings": "FAILOVERS=2 TIME=4 WRITES=2 SIBLINGS SLOW_READER",
    "failover/lossless": "FAILOVERS=2 TIME=4 WRITES=2 LOSSLESS",
    "twins/after": "TICKS=2 WRITES=4",
    "twins/late": "TICKS=2 WRITES=3 LATE",
    "twins/early": "TICKS=2 WRITES=3 EARLY",
    "twins/loss": "TICKS=2 WRITES=3 LOSS",
    "ceiling/freeze": "FAILOVERS=2 TIME=0 WRITES=3 LOSSLESS SLOW_READER",
    "ceiling/jump": "FAILOVERS=2 TIME=4 WRITES=3 CEILING LOSSLESS",
    "ceiling/siblings": "FAILOVERS=2 TIME=4 WRITES=3 CEILING SIBLINGS SLOW_READER",
    "shorten/lease": "",
    "move/nodes": "",
    "move/tickets": "TICKETS",
    "grants/doubled": "CALLS=2 WRITES=2 UNKNOWN",
    "grants/twin": "CALLS=1 WRITES=3 UNKNOWN TWIN",
    "grants/nodes": "CALLS=1 WRITES=3 NODES=2 CLIENTS=1",
    "grants/pair": "CALLS=1 WRITES=3",
    "grants/crowd": "CALLS=2 WRITES=3 UNKNOWN",
    "grants/doubled-twin": "CALLS=2 WRITES=3 TWIN",
    "grants/deep": "CALLS=1 WRITES=4 NODES=2",
}
LONG = {"grants/crowd", "grants/doubled-twin", "grants/deep"}

# A search must reach these outcomes, so that it cannot pass by doing nothing.
THROUGH_A_LOSS = {"a_holder_goes_on_through_a_loss", "a_newcomer_claims_after_the_floor"}
THROUGH_A_MOVE = {"both_sides_are_used", "the_new_side_goes_on", "the_old_side_goes_on"}
THROUGH_THE_SERVICE = {"a_grant_is_continued", "a_released_tick_is_minted"}
OUTCOMES = {
    "shortcut/word": {"an_id_comes_by_the_shortcut"},
    "failover/once": THROUGH_A_LOSS,
    "failover/twice": THROUGH_A_LOSS,
    "failover/long": {"a_holder_goes_on_through_a_loss"},
    "failover/late": THROUGH_A_LOSS,
    "failover/siblings": THROUGH_A_LOSS,
    "failover/lossless": THROUGH_A_LOSS | {"a_promotion_costs_no_wait"},
    "twins/after": {"the_copy_keeps_the_node", "the_copy_claims_again"},
    "twins/late": {"a_twin_builds_on_its_own_write"},
    "twins/early": {"a_twin_is_fenced"},
    "twins/loss": {"a_twin_goes_on_through_a_loss"},
    "ceiling/freeze": {"tickets_resume", "a_promotion_freezes_nothing"},
    "ceiling/jump": {"tickets_resume", "a_promotion_freezes_nothing"},
    "ceiling/siblings": {"tickets_resume"},
    "shorten/lease": {"the_floor_gets_shorter"},
    "move/nodes": THROUGH_A_MOVE,
    "move/tickets": THROUGH_A_MOVE,
    "grants/doubled": THROUGH_THE_SERVICE | {"an_unknown_write_is_continued"},
    "grants/twin": THROUGH_THE_SERVICE | {"the_copy_keeps_the_node"},
    "grants/nodes": THROUGH_THE_SERVICE | {"a_client_changes_its_node"},
    "grants/pair": THROUGH_THE_SERVICE,
    "grants/crowd": THROUGH_THE_SERVICE | {"an_unknown_write_is_continued"},
    "grants/doubled-twin": THROUGH_THE_SERVICE | {"the_copy_keeps_the_node"},
    "grants/deep": THROUGH_THE_SERVICE | {"a_client_changes_its_node"},
}

# The switch, a setting that needs the guard, and what fails without it.
GUARDS = [
    ("WITHOUT_CAS", "lease/faults", "no_id_repeats"),
    ("WITHOUT_WHOLE_VALUE", "lease/restore", "no_id_repeats"),
    ("WITHOUT_ACKNOWLEDGED_ONLY", "lease/faults", "no_id_repeats"),
    ("WITHOUT_UNTIL", "lease/faults", "no_id_repeats"),
    ("WITHOUT_SEEDING_AT_FROM", "lease/faults", "no_id_repeats"),
    ("WITHOUT_CLOSE_BEFORE_RELEASE", "lease/faults", "no_id_repeats"),
    ("WITHOUT_RELEASE_BOUND", "lease/three", "no_id_repeats"),
    ("WITHOUT_END_OF_TICK", "shortcut/word", "inside_grant"),
    ("WITHOUT_OPENING_IN_A_LATER_TICK", "shortcut/word", "inside_grant"),
    ("WITHOUT_CLOSE_IN_OPEN", "lease/word", "no_id_repeats"),
    ("WITHOUT_WORD_FIRST", "lease/word", "inside_grant"),
    ("WITHOUT_REOPENING_ABOVE", "lease/word", "ids_rise"),
    ("WITHOUT_CONFIRMATION", "lease/faults", "no_false_alarm"),
    ("WITHOUT_ONLY_RAISING", "lease/rollback", "repair_only_raises"),
    ("WITHOUT_RAISING_FLOOR", "failover/once", "no_id_repeats"),
    ("WITHOUT_CHECKING_INCARNATION", "failover/once", "no_id_repeats"),
    ("WITHOUT_CHECKING_SERVER", "failover/siblings", "no_id_repeats"),
    ("WITHOUT_TWO_FLOOR_WRITES", "failover/siblings", "no_id_repeats"),
    ("WITHOUT_CAP", "failover/once", "no_id_repeats"),
    ("WITHOUT_WALL_CLOCK_AT_FLOOR", "failover/once", "no_id_repeats"),
    ("WITHOUT_STORE_CLOCK_AT_FLOOR", "failover/long", "no_id_repeats"),
    ("WITHOUT_STORE_CLOCK_AT_TAKEOVER", "failover/once", "no_id_repeats"),
    ("WITHOUT_MARGIN_TEST", "failover/once", "no_id_repeats"),
    ("WITHOUT_MARGIN_FOR_SKEW", "failover/once", "no_id_repeats"),
    ("WITHOUT_CAPPED_END_IN_TEST", "failover/once", "no_id_repeats"),
    ("WITHOUT_SYNCHRONOUS_STANDBY", "failover/lossless", "no_id_repeats"),
    ("WITHOUT_FRESH_TOKENS", "twins/after", "no_id_repeats"),
    ("WITHOUT_REMEMBERING_TOKENS", "twins/late", "no_false_alarm"),
    ("WITHOUT_FENCING", "twins/early", "twin_stops"),
    ("WITHOUT_BUILDING_ONLY_INSIDE_GRANT", "twins/after", "no_id_repeats"),
    ("WITHOUT_STAYING_ENDED", "twins/after", "no_id_repeats"),
    ("WITHOUT_DISTRUSTING_LATE_REPLY", "twins/after", "no_id_repeats"),
    ("WITHOUT_RELEASE_AT_WALL_CLOCK", "twins/after", "no_id_repeats"),
    ("WITHOUT_STORE_CLOCK_PAST_GRANT", "twins/loss", "no_id_repeats"),
    ("WITHOUT_FREEZE", "ceiling/freeze", "no_ticket_repeats"),
    ("WITHOUT_COUNTER_BEFORE_SIDE_RECORD", "ceiling/freeze", "no_ticket_repeats"),
    ("WITHOUT_READING_LOSS_FIRST", "ceiling/freeze", "no_ticket_repeats"),
    ("WITHOUT_FRESH_LOSS_ID", "ceiling/freeze", "no_ticket_repeats"),
    ("WITHOUT_STAYING_UNDER_CEILING", "ceiling/jump", "no_ticket_repeats"),
    ("WITHOUT_JUMP", "ceiling/jump", "no_ticket_repeats"),
    ("WITHOUT_SKEW_IN_JUMP", "ceiling/jump", "no_ticket_repeats"),
    ("WITHOUT_FORMER_REACH", "shorten/lease", "floor_covers_grants"),
    ("WITHOUT_REWRITING_SLOTS", "shorten/lease", "floor_covers_grants"),
    ("WITHOUT_NAMESPACE_FIRST", "shorten/lease", "floor_covers_grants"),
    ("WITHOUT_READING_SLOT_FIRST", "shorten/lease", "floor_covers_grants"),
    ("WITHOUT_BARRING_FIRST", "move/nodes", "no_id_repeats"),
    ("WITHOUT_CARRYING_MARK", "move/nodes", "no_id_repeats"),
    ("WITHOUT_TURNING_LINK", "move/nodes", "one_side_is_left"),
    ("WITHOUT_REWRITING_AFTER_RETIRING", "move/tickets", "no_id_repeats"),
    ("WITHOUT_JUMPING_PAST_SHARE", "move/tickets", "no_id_repeats"),
    ("WITHOUT_LIMIT", "move/tickets", "no_id_repeats"),
    ("WITHOUT_CONTINUATION_CHECK", "grants/doubled", "no_id_repeats"),
    ("WITHOUT_CAS_IN_SERVICE", "grants/doubled", "no_id_repeats"),
    ("WITHOUT_WAITING_FOR_ACKNOWLEDGEMENT", "grants/doubled", "no_id_repeats"),
    ("WITHOUT_NONCE", "grants/doubled", "no_id_repeats"),
    ("WITHOUT_COMPARING_FROM", "grants/doubled", "no_id_repeats"),
    ("WITHOUT_SEALING", "grants/doubled", "no_id_repeats"),
    ("WITHOUT_TOKEN_CHECK_IN_RELEASE", "grants/pair", "no_id_repeats"),
    ("WITHOUT_RELEASE_ABOVE_FROM", "grants/pair", "no_id_repeats"),
    ("WITHOUT_FRESH_REPLIES", "grants/twin", "no_id_repeats"),
    ("WITHOUT_TOKEN_FOR_EACH_WRITE", "grants/twin", "no_id_repeats"),
    ("WITHOUT_RELEASE_AT_CLIENT_CLOCK", "grants/twin", "no_id_repeats"),
    ("WITHOUT_WAKING_AFTER_COPIED_REPLY", "grants/twin", "no_id_repeats"),
]

MODELS = sorted((ROOT / "model").glob("*.pml"))


def search(box, setting, flags, more=""):
    for model in MODELS:
        shutil.copy(model, box.folder)
    switches = [f"-D{switch}" for switch in f"{SETTINGS[setting]} {more}".split()]
    box.execute(["spin", *switches, "-a", setting.split("/")[0] + ".pml"])
    box.execute(["cc", *flags.split(), "-w", "-DSAFETY", "-o", "pan", "pan.c"], timeout=600)
    return box.execute(["./pan", "-n", "-w22"], status=None, timeout=1800).stdout


@pytest.mark.parametrize("setting", [
    pytest.param(setting, marks=[pytest.mark.long] if setting in LONG else [])
    for setting in SETTINGS])
def test_the_protocol_holds_in_every_state(box, setting):
    # A small search takes less time than optimising it would.
    large = setting.startswith(("lease", "failover")) or setting in LONG
    report = search(box, setting, "-O1" if large else "-O0")
    print(report)
    assert "errors: 0" in report
    assert not re.search("Search not completed|depth too small|out of memory", report)
    assert int(re.search(r"(\d+) states, stored", report)[1]) > 10_000
    assert set(re.findall(r"^reached (\w+)$", report, re.M)) >= OUTCOMES.get(setting, set())


@pytest.mark.parametrize("switch, setting, broken", GUARDS)
def test_each_guard_matters(box, switch, setting, broken):
    # This setting's counterexample comes late in a search, and much sooner in the reverse order.
    flags = "-O1 -DREVERSE" if setting == "failover/long" else "-O0"
    report = search(box, setting, flags, f"{switch} ONLY={broken}")
    assert f"assertion violated {broken}" in report, report


def test_every_switch_of_the_models_is_tried():
    switches = re.findall(r"WITHOUT_\w+", "".join(model.read_text() for model in MODELS))
    assert set(switches) == {switch for switch, _, _ in GUARDS}
