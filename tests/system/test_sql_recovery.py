"""next_id() after a clock that was ahead, a promotion, a restore and an upgrade. Each guard is also
taken out once, to show that its test can fail."""

import datetime
import os
import re
import select
import signal

import pytest

from harness import ROOT, rising, wait_until
from servers.shard import NARROW, ClockedPostgres, Connection, Shard, fixture, replaced, script

pytestmark = pytest.mark.server

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365 * DAY
NEXT = "SELECT oncely.next_id()"
FIXTURES_NODE = ("--layout", "instagram", "--node", 5)


def state(name):
    return f"'\"oncely\".oncely_{name}'"


# Each guard, and what is left without it.
GUARDS = {
    "noting": ("PERFORM \"oncely\".oncely_note_leap(previous, taken)", "NULL"),
    "keeping": ("ELSIF gap_end - gap_start > taken - previous", "ELSIF false"),
    "expiry": ("< 86400000 THEN", "IS NOT NULL THEN"),
    "installation": ("previous := greatest(previous, gap_start)",
                     "previous := greatest(previous, 0)"),
    "gap's start": (f"greatest(pg_sequence_last_value({state('gap_start')}), ", "greatest(0, "),
    "gap's end": ("back + 1 < gap_end", "gap_end > 0"),
    "voiding": (f"PERFORM setval({state('gap_end')}, 0);  -- the gap is about", "--"),
    "unpairing": (f"PERFORM setval({state('gap_end')}, 0);  -- so that", "--"),
    "narrowing": (f"PERFORM setval({state('gap_start')}, back);", ""),
    "older start": ("CASE WHEN spent_end > back THEN spent_start END", "NULL"),
    "older end": ("greatest(spent_end, previous)", "previous"),
    "forgetting": ("WHEN spent_end > back", "WHEN true"),
    "skipping": ("IF taken <= coalesce(", "IF false AND taken <= coalesce("),
    "lock-free skipping": ("AND (taken > coalesce(", "AND (true OR taken > coalesce("),
    "passing": ("AND \"oncely\".oncely_is_spent(now_ms) THEN", "AND false THEN"),
    "growing": (f"PERFORM setval({state('spent_end')}, taken);", ""),
    "room": ("IF new_server THEN\n        taken", "IF false THEN\n        taken"),
    "floor": ("CASE WHEN new_server", "CASE WHEN false"),
    "lock-free stamp": ("AND (logged OR ", "AND (true OR "),
    "own schema": ("IS NOT DISTINCT FROM '\"oncely\"'", "<> ''"),
    "start time": ("date_part('epoch', pg_postmaster_start_time())", "0"),
    "oid": ("state::oid::bigint", "0"),
    "no gap": ("ELSIF \"oncely\".oncely_ms(taken - previous)",
               "END IF; IF \"oncely\".oncely_ms(taken - previous)"),
    "torn dump": ("IF new_server AND previous <", "IF false AND previous <"),
    "owner": ("PERFORM set_config('role', owner_name, true);", "NULL;"),
    "leftover gap": (f"PERFORM setval({state('gap_end')}, 0);  -- format 1's", "NULL; --"),
}


def without(*guards):
    """Runs a test on the whole script, and then without each of these guards."""
    return pytest.mark.parametrize("missing", [None, *guards], ids=["guarded", *guards])


def weakened(missing, *options):
    text = script(*(options or ("--layout", NARROW)))
    return replaced(text, *GUARDS[missing]) if missing else text


def distinct(ids):
    return len(set(ids)) == len(ids)


class Timed(Shard):
    """A shard whose server's clock stands still wherever the test puts it."""

    def __init__(self, box, server):
        super().__init__(box, server.url)
        self.server = server

    def at(self, second, count=3):
        """Mints, or gives nothing if the clock is too far behind."""
        self.server.freeze(second)
        result = self.box.execute(self.psql, stdin=f"{NEXT} FROM generate_series(1, {count})",
                                  timeout=20)
        assert result.stdout or "ms behind the IDs" in result.stderr, result.stderr
        return [int(row) for row in result.stdout.split()]

    def waiting_at(self, second, count=3, before=""):
        """The same for a call that may wait for the clock, which then moves on by a second."""
        self.server.freeze(second)
        caller = Connection(self)
        caller.send(f"{before} SELECT string_agg(oncely.next_id()::text, ' ') "
                    f"FROM generate_series(1, {count})")
        asleep = f"SELECT 1 FROM pg_stat_activity WHERE pid = {caller.pid} AND wait_event='PgSleep'"
        wait_until(lambda: select.select([caller.process.stdout], [], [], 0)[0] or self.sql(asleep))
        self.server.freeze(second + 1)
        return [int(word) for word in caller.read().split()]

    def time(self, second):
        return f"timestamptz '{self.server.base + datetime.timedelta(seconds=second)}'"

    def second_of(self, minted):
        return float(self.sql(f"SELECT extract(epoch FROM oncely.id_time({minted}) "
                              f"- {self.time(0)})"))


@pytest.fixture(scope="module")
def running():
    with ClockedPostgres("autovacuum=off", "fsync=off", "jit=off") as server:
        yield server


@pytest.fixture
def shard(box, running):
    running.freeze()
    running.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'oncely';"
                "DROP SCHEMA IF EXISTS oncely, other, test CASCADE")
    return Timed(box, running)


@without("noting")
@pytest.mark.parametrize("used", [True, False], ids=["used", "first call"])
def test_a_rolled_back_call_a_year_ahead_blocks_nothing(shard, used, missing):
    shard.sql(weakened(missing))
    before = shard.at(0, 9) if used else []
    shard.server.freeze(YEAR)
    shard.sql(f"BEGIN; {NEXT}; ROLLBACK")
    after = shard.at(0)
    assert bool(after) == (not missing)
    if after:
        assert rising(before + after) and shard.second_of(after[-1]) < 1


def test_a_shard_that_was_idle_for_a_year_mints(shard):
    shard.sql(weakened(None))
    assert [shard.second_of(shard.at(second)[0]) for second in (0, YEAR)] == [0, YEAR]


def test_an_installation_under_a_wrong_clock_blocks_nothing(shard):
    shard.server.freeze(YEAR)
    shard.sql(weakened(None))
    assert all(shard.at(second) for second in (0, YEAR, 5))


@pytest.mark.parametrize("guard, seconds", [
    ("keeping", [0, YEAR, YEAR + HOUR, 5]),
    ("expiry", [0, YEAR, YEAR + 2 * DAY, YEAR + DAY]),
    ("forgetting", [0, DAY, 5, 2 * DAY, YEAR, 2 * DAY + 5]),
])
@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])
def test_ids_come_back_to_the_clock(shard, guard, seconds, guarded):
    shard.sql(weakened(None if guarded else guard))
    last = [shard.at(second) for second in seconds][-1]
    assert (bool(last) and shard.second_of(last[0]) == seconds[-1]) == guarded


@without("installation")
def test_no_return_goes_to_before_the_installation(shard, missing):
    shard.sql(weakened(missing))
    assert shard.at(5)
    assert bool(shard.at(-HOUR)) == bool(missing)


@without("skipping", "passing", "growing")
def test_minting_goes_on_when_the_wrong_time_comes(shard, missing):
    shard.sql(weakened(missing))
    calls = [shard.at(second) for second in (0, YEAR, YEAR + HOUR, 5)]
    calls.append(shard.at(YEAR))
    # These take over three seconds' worth of positions, which must not end in a refusal.
    calls += [shard.at(YEAR + 1, 3 if missing == "skipping" else 13000),
              shard.at(YEAR + HOUR + 1), shard.at(YEAR + 2 * HOUR)]
    assert (all(calls) and distinct(sum(calls, []))) == (not missing)
    assert missing or shard.second_of(calls[-1][0]) == YEAR + 2 * HOUR


@without("lock-free skipping")
def test_the_lock_free_path_keeps_no_spent_position(shard, missing):
    shard.sql(weakened(missing))
    # Each overflow drops a position, so 3,001 calls fill the second before the range.
    ids = shard.at(0) + shard.at(YEAR) + shard.at(5) + shard.at(YEAR - 1, 3001)
    # A call that overflowed its tick and was then cancelled leaves the position in the range.
    shard.sql("SELECT nextval('oncely.oncely_position')")
    assert distinct(ids + shard.at(YEAR, 1)) == (not missing)


WANDER = """
    CREATE SCHEMA test;
    CREATE TABLE test.ids (round integer, id bigint);
    CREATE FUNCTION test.setval(state regclass, value bigint) RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
      IF random() < current_setting('test.cuts')::float THEN RAISE SQLSTATE 'TE000'; END IF;
      RETURN pg_catalog.setval(state, value);
    END $$;
    SET test.cuts = 0;
    {script}
    CREATE OR REPLACE FUNCTION oncely.oncely_clock() RETURNS bigint
    RETURN current_setting('test.clock')::bigint;
    SET test.cuts = 0.12;
    DO $$ BEGIN
      PERFORM setseed(0.5);
      FOR round IN 1..{rounds} LOOP
        PERFORM setval('oncely.oncely_' || name, 0)
        FROM unnest(ARRAY['position', 'gap_start', 'gap_end', 'spent_start', 'spent_end']) AS name;
        FOR step IN 1..25 LOOP
          PERFORM set_config('test.clock', ((1 + floor(random() * 9)) * 5e7)::bigint::text, true);
          BEGIN
            INSERT INTO test.ids VALUES (round, oncely.next_id());
          EXCEPTION WHEN SQLSTATE 'TE000' OR object_not_in_prerequisite_state THEN NULL;
          END;
        END LOOP;
      END LOOP;
    END $$;
    SELECT count(*), count(*) - count(DISTINCT (round, id)) FROM test.ids"""


@without("gap's start", "voiding", "older start", "older end")
def test_a_wandering_clock_and_calls_cut_at_any_setval_never_repeat(shard, missing):
    rounds = 400
    text = weakened(missing).replace("setval(", "test.setval(")
    minted, repeats = map(int, shard.sql(WANDER.format(script=text, rounds=rounds)).split("|"))
    assert minted > 5 * rounds
    assert (repeats == 0) == (not missing)


@without("gap's end")
def test_a_clock_that_falls_back_to_after_the_gap_is_refused(shard, missing):
    shard.sql(weakened(missing))
    assert all(shard.at(second) for second in (0, YEAR, YEAR + 2 * HOUR))
    assert bool(shard.at(YEAR + HOUR)) == bool(missing)


def cut_before(text, line):
    """A session that sets test.cut fails at that line, as a cancel would make it."""
    return replaced(text, line, "IF current_setting('test.cut', true) = 'on' THEN "
                                f"RAISE 'cut short'; END IF; {line}")


@without("narrowing")
def test_a_return_that_is_cut_short_does_not_reopen_an_older_spent_range(shard, missing):
    shard.sql(cut_before(weakened(missing), f"PERFORM setval({state('spent_end')}, greatest"))
    ids = [each for second in (0, DAY, 5, YEAR) for each in shard.at(second)]
    shard.server.freeze(2 * DAY)
    assert "cut short" in shard.fails(f"SET test.cut = on; {NEXT}")
    assert distinct(ids + shard.at(DAY)) == (not missing)
    assert missing or shard.at(2 * DAY)


@without("unpairing")
def test_a_declaration_that_is_cut_short_opens_no_wider_gap(shard, missing):
    shard.sql(cut_before(weakened(missing), f"PERFORM setval({state('gap_end')}, gap_end)"))
    ids = [each for second in (0, DAY, YEAR) for each in shard.at(second)]
    shard.server.freeze(5)
    assert "cut short" in shard.fails(
        f"SET test.cut = on; SELECT oncely.oncely_declare_unused({shard.time(DAY)})")
    assert distinct(ids + shard.at(DAY)) == (not missing)


def test_the_owner_frees_a_shard_that_was_blocked_before_the_upgrade(shard):
    shard.sql(fixture(1))
    ids = shard.at(0, 5000) + shard.at(YEAR) + shard.at(YEAR + 60)
    shard.server.freeze(0)
    shard.install(*FIXTURES_NODE)
    assert '"oncely".oncely_declare_unused()' in shard.fails(NEXT)
    for until in ("NULL", "'infinity'", "'-infinity'", shard.time(60), shard.time(YEAR + 61)):
        assert "the time must be" in shard.fails(f"SELECT oncely.oncely_declare_unused({until})")
    assert not shard.at(0)

    page = (ROOT / "docs" / "postgresql.md").read_text()
    [example] = re.findall(r"```pgsql\n(.*?)```", page, re.S)
    owner = Connection(shard)
    owner.ask("BEGIN; " + re.sub("'.*'", shard.time(YEAR), example))  # which holds nobody up
    ids += shard.waiting_at(0)
    assert shard.second_of(ids[-1]) < 2
    assert "not held up" in shard.fails(f"SELECT oncely.oncely_declare_unused({shard.time(YEAR)})")
    ids += shard.at(YEAR) + shard.at(YEAR + 60)
    assert len(set(ids)) == len(ids) == 5015


@without("floor", "lock-free stamp", "own schema", "oid")
def test_a_restored_dump_does_not_repeat_borrowed_ids(shard, missing):
    shard.sql(weakened(missing) + script("--schema", "other", "--node", 1))
    shard.at(0, 1)
    shard.sql("SELECT setval('oncely.oncely_gate', 1000)")  # open, for the lock-free path
    backup = shard.server.backup()
    lost = shard.at(0, 3003)
    assert shard.second_of(lost[-1]) == 1
    shard.server.restore(backup)
    # Another shard has already checked its own stamp in the transaction.
    before = """BEGIN; DO $$ BEGIN
        PERFORM setval('other.oncely_server', other.oncely_stamp('other.oncely_position'));
        PERFORM other.next_id() FROM generate_series(1, 3); END $$;"""
    assert distinct(lost + shard.waiting_at(0, before=before)) == (not missing)


@without("start time")
def test_a_promoted_lagging_standby_does_not_repeat_borrowed_ids(box, launch, missing):
    primary = launch(ClockedPostgres("fsync=off"))
    standby = launch(ClockedPostgres("fsync=off", primary=primary))
    standby.base = primary.base
    old, new = Timed(box, primary), Timed(box, standby)
    old.sql(weakened(missing))
    old.at(0, 1)
    written = primary.sql("SELECT pg_current_wal_lsn()")
    wait_until(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t")
    os.kill(int(primary.sql("SELECT pid FROM pg_stat_replication")), signal.SIGSTOP)
    lost = old.at(0, 3003)
    primary.kill()
    assert standby.sql("SELECT pg_promote()") == "t"
    assert new.second_of(lost[-1]) == 1
    assert distinct(lost + new.waiting_at(0, 100)) == (not missing)


@without("no gap")
def test_the_time_since_a_dump_is_not_taken_for_unused(shard, missing):
    shard.sql(weakened(missing))
    shard.at(0)
    backup = shard.server.backup()
    lost = shard.at(HOUR)
    shard.server.restore(backup)
    assert shard.waiting_at(DAY)
    assert distinct(lost + shard.at(HOUR)) == (not missing)


@without("room")
def test_a_restore_while_the_clock_is_in_the_spent_range_does_not_repeat(shard, missing):
    shard.sql(weakened(missing))
    assert all(shard.at(second) for second in (0, YEAR, YEAR + HOUR, 5, YEAR))
    backup = shard.server.backup()
    lost = shard.at(YEAR + 1, 100)
    shard.server.restore(backup)
    after = shard.at(YEAR + 60)
    assert after and distinct(lost + after) == (not missing)


@without("torn dump")
def test_a_dump_that_ran_across_a_return_keeps_no_gap(shard, missing):
    shard.sql(weakened(missing))
    assert shard.at(0) and shard.at(YEAR)
    earlier = re.findall(r"SELECT pg_catalog.setval\('oncely.oncely_gap.*", shard.server.backup())
    ids = shard.at(HOUR)
    shard.server.restore(shard.server.backup() + "\n".join(earlier))
    assert shard.waiting_at(DAY)
    assert distinct(ids + shard.at(HOUR)) == (not missing)


def test_an_upgrade_under_load_keeps_the_state_and_shuts_out_the_old_script(shard):
    shard.sql(fixture(1) + "CREATE SCHEMA test; CREATE TABLE test.ids (id bigint);")
    held = Connection(shard)
    before = int(held.ask(f"BEGIN; {NEXT}"))
    insert = "INSERT INTO test.ids SELECT oncely.next_id() FROM generate_series(1, 4)"
    clients = shard.pgbench(insert, limit=["-t", "20000"])

    def mint_more():
        goal = int(shard.sql("SELECT count(*) FROM test.ids")) + 500
        wait_until(lambda: int(shard.sql("SELECT count(*) FROM test.ids")) > goal)

    mint_more()
    shard.install(*FIXTURES_NODE)
    mint_more()
    assert int(held.ask(f"{NEXT}; COMMIT")) > before
    assert shard.sql("SELECT count(*) FROM pg_stat_activity "
                     "WHERE application_name = 'pgbench'") == "8"  # an error would end a client
    clients.terminate()
    clients.wait(30)
    assert shard.repeats("test.ids") == 0
    assert "has format 2, and this script knows only format 1" in shard.fails(fixture(1))
    assert shard.at(YEAR) and shard.at(5)


@without("owner")
def test_an_upgrade_by_another_role_leaves_the_owner_able_to_mint(shard, missing):
    shard.sql(fixture(1))
    upgrade = weakened(missing, *FIXTURES_NODE)
    assert shard.server.sql(f"BEGIN; {upgrade} SELECT current_user; COMMIT") == "postgres"
    errors = shard.box.execute(shard.psql, stdin=NEXT).stderr
    assert ("permission denied" in errors) == bool(missing)


@without("leftover gap")
def test_a_dump_of_format_1_that_was_restored_over_format_2_is_upgraded_again(shard, missing):
    shard.sql(fixture(1))
    backup = shard.server.backup()
    shard.install(*FIXTURES_NODE)
    assert shard.at(DAY)
    shard.box.execute(shard.psql, stdin=backup)  # it cannot drop the schema, and goes on
    assert shard.sql("SELECT format FROM oncely.oncely_settings") == "1"
    ids = shard.at(HOUR) + shard.at(DAY + 5)
    shard.sql(weakened(missing, *FIXTURES_NODE))
    assert shard.waiting_at(DAY + 10)
    assert distinct(ids + shard.at(HOUR)) == (not missing)


def test_the_spent_range_of_the_format_2_fixture_is_kept(shard):
    shard.sql(fixture(2))
    shard.install(*FIXTURES_NODE)
    start = (datetime.datetime(2045, 1, 1, tzinfo=datetime.timezone.utc) - shard.server.base)
    [minted] = shard.at(start.total_seconds(), 1)
    assert shard.second_of(minted) == start.total_seconds() + HOUR
