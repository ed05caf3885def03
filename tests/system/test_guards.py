"""Each guard is cut out of a copy of the source, and the simulator must object."""

import collections
import re
import shlex
import shutil
import subprocess

import pytest

from harness import BIN, ROOT

BUILD = BIN.parent
MOST_SEEDS = 300_000

# `check` must catch it. `user` is the simulator's one file that includes a header.
Guard = collections.namedtuple("Guard", "file text without check user", defaults=[None])
WORD = {"file": "src/snowflake/word.hpp", "user": "tests/sim/snowflake.cpp"}
SHORTCUT = {**WORD, "file": "include/oncely/shortcut.hpp"}
LEASE, CLAIM, HOLD, DOUBT, FLOOR, CHECK, REFILL, COUNTER = (
    f"src/protocol/{name}.cpp" for name in (
        "lease", "lease_claim", "lease_hold", "lease_doubt", "floor", "clock_check", "refill",
        "counter"))
CHANGES, MARKS = "src/protocol/changes.cpp", "src/protocol/marks.cpp"
RESERVE, MOVE = "src/admin/reservations.cpp", "src/admin/move.cpp"
COVERED = "written.applied && floor_.covers(written.store);"

GUARDS = {
    "the-cas": Guard(LEASE, "on_claim(granted);", "on_claim(true);", "repeat"),
    "the-until-check": Guard(
        text="return {word, until, BootTime(",
        without="return {word, Tick{until.count + (1ULL << 50)}, BootTime(",
        check="repeat", **WORD),
    "seeding-at-from": Guard(
        text="std::max(grant.from, format.tick(closed_at_) + 1);",
        without="format.tick(closed_at_) + 1;", check="repeat", **WORD),
    "closing-before-release": Guard(
        text="sealed_ = true;\n    close();",
        without="sealed_ = true;\n    if (word_ != 0) closed_at_ = word_.load();",
        check="repeat", **WORD),
    "acknowledged-only": Guard(
        LEASE, "    if (tenure_) tenure_->current.reset();\n"
               "    retry_later(EventKind::registry_failed, written.error());",
        "    phase_ == Phase::claiming ? on_claim(true) : read_again();", "repeat"),
    "the-lower-bound-of-a-release": Guard(
        HOLD, "std::max(self.from, std::min(", "std::max(Tick{}, std::min(", "overlap"),
    "the-deadline": Guard(
        text="if (now.boot >= view.deadline) return {{}, Refusal::fenced};", without="",
        check="deadline", **WORD),
    "the-end-of-a-shortcut": Guard(
        text="if (position - first >= count)", without="if (position == 0)", check="repeat",
        **SHORTCUT),
    # The rest show that each of the other checks can fail too.
    "reopening-above-the-old-word": Guard(
        text="std::max(grant.from, format.tick(closed_at_) + 1);", without="grant.from;",
        check="order", **WORD),
    "the-drift-limit": Guard(
        text="std::min(view.until, clock + view.drift_ticks + 1);", without="view.until;",
        check="drift", **WORD),
    "the-clock-check": Guard(
        "src/protocol/store_clock.cpp", "return checking_ && (!checked_",
        "return false && (!checked_", "burnt node"),
    "claiming-again": Guard(
        DOUBT, "  failures_ = 0;\n  proceed();", "  actions_.next = Stop{};", "stuck"),
    "the-quarantine-of-recover": Guard(
        "src/admin/recover.cpp", "    TRY(write_every_counter(registry, floor));",
        "    TRY(write_every_counter(registry, floor)); return result_;", "repeat"),
    "acknowledged-only-for-tickets": Guard(
        REFILL, "written ? on_written(*written) : fail(written.error());",
        "if (!written && purpose_ == Purpose::block) actions_.block = pending_;"
        "written ? on_written(*written) : fail(written.error());", "repeat"),
    # Failovers and restores.
    "noticing-an-incarnation": Guard(
        FLOOR, "  if (differs(&Incarnation::cluster)", "  return false; if (differs({})", "repeat"),
    "a-dump-under-lossless": Guard(
        FLOOR, "differs(&Incarnation::table)) return true;",
        "differs(&Incarnation::table)) return !lossless;", "overlap"),
    "the-incarnation-of-a-write": Guard(LEASE, COVERED, "written.applied;", "overlap"),
    "the-server-of-a-write": Guard(FLOOR, " && reply.server == checked_->server;", ";", "repeat"),
    "the-cap": Guard(HOLD, "std::min(written_.slot.mark, cap)", "written_.slot.mark", "floor"),
    "waiting-for-the-floor": Guard(CLAIM, " || wait_for_floor())", ")", "repeat"),
    "the-stores-clock-at-a-takeover": Guard(
        CLAIM, "slot.held() ? until_both_clocks_reach(slot.mark) : ", "", "overlap"),
    "being-safely-ahead": Guard(DOUBT, "!safely_ahead || ", "", "repeat"),
    "reckoning-the-old-clock": Guard(
        DOUBT, "std::max(clock_.at_most(now_), tenure.store_time.wall + since)",
        "clock_.at_most(now_)", "overlap"),
    "comparing-offsets": Guard(
        CHECK, "if (!snapshot.store.clock || !holder.clock_offset) return true;", "return true;",
        "false witness"),
    "the-incarnation-of-a-block": Guard(
        REFILL, "!source.floor.covers(written.store)", "false", "repeat"),
    "the-freeze": Guard(COUNTER, "    counter.frozen = true;", "", "repeat"),
    "staying-under-the-ceiling": Guard(
        REFILL, "  if (counter.ceiling) {", "  if (false) {", "repeat"),
    "the-jump": Guard(
        COUNTER, "counter.ceiling_at(floor.lost + clock_tolerance)", "counter.mark", "repeat"),
    "the-tolerance-of-the-jump": Guard(
        COUNTER, "floor.lost + clock_tolerance", "floor.lost", "repeat"),
    # Snapshots.
    "fresh-tokens": Guard(
        HOLD, "'.' + config_.fresh_token();", "'.' + std::to_string(desired.writes);", "overlap"),
    "fencing-a-twin": Guard(DOUBT, "    fence();\n    return lose(", "    return lose(", "fence"),
    "remembering-tokens": Guard(HOLD, "tenure.sent.push_back(self.token);", "", "false alarm"),
    "building-only-inside-the-grant": Guard(
        DOUBT, "if (intact && slot->writes > ours.writes && tenure.lapsed)", "if (false)",
        "overlap"),
    "releasing-at-the-clock": Guard(
        HOLD, "std::max(*first_unused_, tick_now())", "*first_unused_", "overlap"),
}
# Only the runs with an operator can catch these.
OPERATORS_GUARDS = {
    "covering-the-former-lease": Guard(
        FLOOR, "std::max(space.reach(), former)", "space.reach()", "floor"),
    "passing-over-a-reservation": Guard(
        CLAIM, "  if (slot.reservation) return", "  if (false) return", "overlap"),
    "leaving-a-reserved-node": Guard(DOUBT, "  if (slot->reservation)", "  if (false)", "overlap"),
    "waiting-for-the-last-grant": Guard(
        RESERVE, "if (mark <= furthest) latest = std::max(latest, mark);", "", "overlap"),
    "the-floor-of-unreserve": Guard(CHANGES, "  raise_mark(slot, first);", "", "overlap"),
    "barring-spent-ticks": Guard(CHANGES, "if (from < until) slot.spent = {from, until};", "",
                                 "overlap"),
    "using-up-backfilled-ticks": Guard(MARKS, "    slot.unused.erase(run);", "    return true;",
                                       "overlap"),
    "carrying-the-mark": Guard(CHANGES, "  merge_marks(slot, source, layout);", "", "overlap"),
    "barring-the-old-side": Guard(
        MOVE, "    if (!slot.reservation) reserve_slot(slot, reservation, from.now());", "",
        "overlap"),
    "skipping-the-shared-tickets": Guard(CHANGES, "  counter.mark = *part.limit;", "", "repeat"),
    "staying-under-the-limit": Guard(
        COUNTER, "room_under(limit.value_or(largest_ticket))", "room_under(largest_ticket)",
        "repeat"),
}
# Only the runs with clients of the service can catch these.
CLIENT, GRANTOR = "src/protocol/client_lease.cpp", "src/protocol/grantor.cpp"
CLIENTS_GUARDS = {
    "the-nonce-of-a-grant": Guard(CLIENT, "if (!answers) return", "if (false) return", "repeat"),
    "the-nonce-of-a-block": Guard(
        "src/protocol/refill_client.cpp", "if (!answers) return", "if (false) return", "repeat"),
    "continuing-only-the-last-write": Guard(
        DOUBT, "if (!under_claim(*slot, tenure.self)) fence();",
        "tenure.current = Version{*slot, snapshot.find(slot_key(grant_.node))};"
        "if (under_claim(*slot, tenure.self) && slot->held()) return hold(tenure);", "replies"),
    "replying-with-new-ticks-only": Guard(
        GRANTOR, "continued ? last_until_ : grant.from", "grant.from", "replies"),
    "merging-only-a-continued-grant": Guard(
        CLIENT,
        "terms.continued && grant_ && terms.node == grant_->node && terms.from == grant_->until",
        "grant_ && terms.node == grant_->node", "overlap"),
    "a-deadline-from-the-request": Guard(
        CLIENT, "sent_ + terms.valid", "now_.boot + terms.valid", "deadline"),
    "the-first-unused-tick": Guard(
        GRANTOR, "Lease::Sealed{request_.first_unused}", "Lease::Sealed{}", "repeat"),
    "allowing-for-a-late-request": Guard(
        DOUBT, "(tenure.lapsed || tenure.resumed)", "tenure.lapsed", "false alarm"),
    "the-age-of-a-receipt": Guard(GRANTOR, "arrived - request_.age", "arrived", "overlap"),
}
GUARDS.update(OPERATORS_GUARDS)
GUARDS.update(CLIENTS_GUARDS)
# Those run with the invariants switched off. With them on, these mistakes never reach the word.
GUARDS.update({
    f"{name}-by-an-invariant": GUARDS[name]._replace(check="invariant")
    for name in ("the-cas", "acknowledged-only", "the-lower-bound-of-a-release",
                 "the-incarnation-of-a-write", "acknowledged-only-for-tickets",
                 "the-incarnation-of-a-block", "staying-under-the-ceiling")})
NO_INVARIANTS = "namespace oncely { void invariant_broken(const char*, const char*, int) {} }\n"


@pytest.fixture(scope="module")
def commands():
    """How the simulator was built. The last command links it."""
    listing = subprocess.check_output(["ninja", "-t", "commands", "oncely_sim"], cwd=BUILD)
    return [[word for word in shlex.split(line) if word not in (":", "&&")]
            for line in listing.decode().splitlines()]


def build_without(guard, commands, box):
    """Compiles the one file that changes, and links it with the rest of the existing build."""
    for folder in ("src", "include", "tests/sim"):
        shutil.copytree(ROOT / folder, box.folder / folder)
    edited = box.folder / guard.file
    source = edited.read_text()
    assert source.count(guard.text) == 1, f"{guard.file} has changed: update this guard's text"
    edited.write_text(source.replace(guard.text, guard.without))

    unit = guard.user or guard.file
    if guard.check != "invariant":
        with (box.folder / unit).open("a") as out:
            out.write(NO_INVARIANTS)
    original = next(words for words in commands if words[-1] == str(ROOT / unit))
    old_object, new_object = original[original.index("-o") + 1], box.folder / "unguarded.o"
    link = commands[-1]
    flags = [word for word in original if re.match("-[ID]|-std", word)]
    box.execute([link[0], f"-I{box.folder}/src", f"-I{box.folder}/include", *flags, "-O0", "-w",
                 "-c", unit, "-o", new_object], timeout=600)
    # An object comes before the libraries, and so takes the place of their member.
    program = box.folder / "unguarded_sim"
    rest = [word for word in link[1:] if word != old_object]
    rest[rest.index("-o") + 1] = program
    box.execute([link[0], new_object, *rest], cwd=BUILD, timeout=600)
    return program


@pytest.mark.long
@pytest.mark.parametrize("name", GUARDS)
def test_the_simulator_catches_the_removal_of(name, commands, box, capsys):
    program = build_without(GUARDS[name], commands, box)
    report = box.execute([program, "--seeds", MOST_SEEDS, "--find", GUARDS[name].check,
                          "--operator", "yes" if name in OPERATORS_GUARDS else "no",
                          "--clients", "yes" if name in CLIENTS_GUARDS else "no"],
                         status=1, timeout=1800).stdout
    seed, check = re.match(r"seed (\d+) FAILED: ([^:]+):", report).groups()
    with capsys.disabled():
        print(f"\nwithout {name}: {report.splitlines()[0]}")
    assert check == GUARDS[name].check
    replay = box.execute([program, "--seed", seed], status=1).stdout
    assert replay.splitlines()[-1] == report.splitlines()[0]
    box.execute([BIN / "oncely_sim", "--seed", seed])


@pytest.mark.parametrize("name", GUARDS)
def test_the_text_of_the_guard_is_still_in_the_source(name):
    assert (ROOT / GUARDS[name].file).read_text().count(GUARDS[name].text) == 1
