"""next_id() never repeats. Each guard is also taken out once, to show that its test can fail."""

import os
import signal

import pytest

from harness import rising, wait_until
from servers.postgres import PgBouncer
from servers.shard import NARROW, ClockedPostgres, Connection, Shard, replaced, script, well_known

pytestmark = pytest.mark.server

NEXT = "SELECT oncely.next_id()"
# What next_id() does when the tick has changed, which a stopped clock never asks for.
JUMP = "SELECT (p >> 12 << 22) | (p & 4095) FROM oncely.oncely_advance() AS p"
NO_LOCKS = "SELECT count(*) = 0 FROM pg_locks WHERE locktype = 'advisory'"

# Each guard, and what is left without it.
GUARDS = {
    "lock": (":= pg_advisory_xact_lock(1869505379, '", ":= greatest(0, '"),
    "closed gate": ("gate % 2 = 0 AND ", ""),
    "moved gate": ("gate = pg_sequence_last_value('\"oncely\".oncely_gate')", "true"),
    "reclosing": ("WHILE nextval('\"oncely\".oncely_gate') % 2 = 0 LOOP END LOOP",
                  "PERFORM nextval('\"oncely\".oncely_gate')"),
    "release": ("RAISE SQLSTATE 'OY000';", ""),
    "logging": ("ELSIF NOT logged", "ELSIF false"),
}
# Where a connection can be held still, to make a race certain.
STOPS = {"setval": "taken := setval(", "nextval": "taken := nextval("}

with_and_without = pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])


@pytest.fixture(scope="module")
def running():
    with ClockedPostgres("autovacuum=off") as server:
        yield server


@pytest.fixture
def postgres(running):
    running.clock.set(0)
    running.sql("DROP DATABASE ids WITH (FORCE); CREATE DATABASE ids OWNER oncely", "postgres")
    return running


@pytest.fixture
def shard(box, postgres):
    return Shard(box, postgres.url)


def without_stamp(text):
    """A restart or a restore goes unnoticed, so only the state keeps IDs apart across it."""
    return replaced(text, "RETURN (date_part('epoch', pg_postmaster", "RETURN 0 * (date_part("
                    "'epoch', pg_postmaster").replace("# (state::oid::bigint << 31)", "")


def install_with_stops(shard, guard, guarded):
    text = without_stamp(script("--node", 0))  # as in JUMP
    if not guarded:
        text = replaced(text, *GUARDS[guard])
    for name, line in STOPS.items():
        text = replaced(text, line, f"""
            IF current_setting('test.stop', true) = '{name}' THEN
              PERFORM pg_advisory_xact_lock_shared(hashtext('{name}'));
            END IF; {line}""")
    shard.sql(text)


def stop_at(name, connection):
    """Starts a call that stops before that line. Returns the function that lets it go on."""
    holder = Connection(connection.shard)
    holder.ask(f"SELECT pg_advisory_lock(hashtext('{name}'))")
    connection.send(f"SET test.stop = '{name}'; {JUMP if name == 'setval' else NEXT}")
    connection.settle()
    return lambda: holder.ask(f"SELECT pg_advisory_unlock(hashtext('{name}'))")


def in_transaction(shard):
    connection = Connection(shard)
    int(connection.ask(f"BEGIN; {NEXT}"))
    return connection


@pytest.mark.parametrize("layout", ["instagram", "sonyflake"])
def test_a_full_tick_borrows_where_the_well_known_function_repeats(shard, postgres, layout):
    shard.sql(script("--layout", layout, "--node", 5) + well_known())
    postgres.freeze()
    assert len(set(shard.mint(3000, "well_known"))) == 1024
    ids = shard.mint(3000)
    assert len(ids) == 3000 and rising(ids)
    assert shard.sql(f"SELECT oncely.id_node({ids[-1]}), oncely.id_time({ids[0]}) = now(), "
                     f"oncely.id_time({ids[-1]}) - now()") == {
        "instagram": "5|t|00:00:00.002", "sonyflake": "5|t|00:00:00.11"}[layout]


def test_a_clock_that_steps_back_is_ridden_out_or_refused(shard, postgres):
    shard.sql(script("--layout", "instagram") + well_known())
    ours, theirs = [], []
    for second in (0, 1, 0):
        postgres.freeze(second)
        theirs += shard.mint(600, "well_known")
        if len(ours) < 1200:
            ours += shard.mint(600)
    assert len(set(theirs)) < len(theirs)
    ours += shard.mint(400)
    inside = Connection(shard)
    ours.append(int(inside.ask(f"BEGIN; {NEXT}")))

    postgres.freeze(-5)
    assert "55000" in inside.ask(NEXT)
    position = shard.sql("SELECT last_value FROM oncely.oncely_position")
    assert "the clock is 6000 ms behind" in shard.fails(NEXT)
    assert shard.sql("SELECT last_value FROM oncely.oncely_position") == position
    assert shard.sql(NO_LOCKS) == "t"
    postgres.freeze(1)
    assert rising(ours + shard.mint(600))


def test_borrowing_waits_at_one_second_ahead(shard):
    shard.install("--layout", "time:41,node:13,sequence:1,epoch=2024-01-01,tick=100ms")
    assert shard.sql("""
        WITH minted AS MATERIALIZED (SELECT oncely.next_id() AS id, clock_timestamp() AS at
                                     FROM generate_series(1, 40))
        SELECT count(DISTINCT id), max(oncely.id_time(id) - at) <= '1 s',
               max(oncely.id_time(id) - at) > '0 s' FROM minted""") == "40|t|t"


def test_ids_follow_the_clock_within_a_transaction(shard, postgres):
    shard.install()
    postgres.freeze()
    connection = in_transaction(shard)
    postgres.freeze(60)
    assert connection.ask("SELECT oncely.id_time(oncely.next_id()) = clock_timestamp()") == "t"


def test_the_ends_of_the_time_field_are_errors(shard, postgres):
    shard.install("--layout", "instagram", "--node", 8191)  # its 41st time bit is the sign
    left = (1314220021721 + 2**40 - 1) // 1000 - int(postgres.base.timestamp())
    postgres.freeze(left)
    result = shard.box.execute(shard.psql, stdin=f"""
        SELECT setval('oncely.oncely_position', {2**50 - 3}) < 0;
        BEGIN; {NEXT}; {NEXT}; {NEXT};""")
    assert result.stdout.split() == ["f", str(2**63 - 2), str(2**63 - 1)]
    assert "layout instagram ends at 2046-" in result.stderr
    shard.install("--layout", "instagram", "--schema", "fresh")
    postgres.freeze(left + 1)
    assert "ends at" in shard.fails("SELECT fresh.next_id()")
    postgres.freeze(1314220021 - int(postgres.base.timestamp()))
    assert "before the epoch" in shard.fails("SELECT fresh.next_id()")


@with_and_without
@pytest.mark.parametrize("guard", ["lock", "closed gate", "moved gate"])
def test_a_setval_never_undoes_another_connections_call(shard, postgres, guard, guarded):
    install_with_stops(shard, guard, guarded)
    postgres.freeze()
    setter, other = Connection(shard), in_transaction(shard)
    if guard == "moved gate":
        resume_other = stop_at("nextval", other)
        resume_setter = stop_at("setval", setter)
        resume_other()
    else:
        resume_setter = stop_at("setval", setter)
        other.send(NEXT)
    other.settle()
    resume_setter()
    assert (int(setter.read()) != int(other.read())) == guarded


@with_and_without
def test_a_cancelled_call_leaves_no_lock_and_no_race(shard, postgres, guarded):
    install_with_stops(shard, "reclosing", guarded)
    postgres.freeze()
    cancelled, setter, other = Connection(shard), Connection(shard), in_transaction(shard)
    resume = stop_at("setval", cancelled)
    shard.sql(f"SELECT pg_cancel_backend({cancelled.pid})")
    assert "57014" in cancelled.read()
    resume()
    assert shard.sql(NO_LOCKS) == "t"
    resume = stop_at("setval", setter)
    other.send(NEXT)
    other.settle()
    resume()
    assert (int(setter.read()) != int(other.read())) == guarded


@with_and_without
def test_a_long_transaction_blocks_nobody(shard, guarded):
    install_with_stops(shard, "release", guarded)
    long, other = in_transaction(shard), Connection(shard)
    other.send(NEXT)
    other.settle()
    assert (shard.sql(NO_LOCKS) == "t") == guarded
    if guarded:
        shard.sql(without_stamp(script("--node", 0)))
        assert int(other.read()) < int(long.ask(NEXT))


def test_waiting_for_the_lock_leaves_the_callers_settings_alone(shard):
    install_with_stops(shard, "lock", guarded=True)
    setter, waiter = Connection(shard), Connection(shard)
    resume = stop_at("setval", setter)
    waiter.send(f"BEGIN; SET LOCAL lock_timeout = '1h'; {NEXT}")
    waiter.settle()
    resume()
    assert int(waiter.read()) and waiter.ask("SHOW lock_timeout") == "1h"


def test_the_wait_for_a_frozen_backend_is_bounded(shard):
    install_with_stops(shard, "lock", guarded=True)
    frozen = Connection(shard)
    stop_at("setval", frozen)
    os.kill(frozen.pid, signal.SIGSTOP)
    try:
        assert "55P03" in Connection(shard).ask(NEXT)
    finally:
        os.kill(frozen.pid, signal.SIGCONT)


def test_a_read_only_transaction_decodes_but_does_not_mint(shard):
    shard.install("--node", 3)
    [minted] = shard.mint()
    assert shard.sql(f"BEGIN READ ONLY; SELECT oncely.id_node({minted})") == "3"
    assert "read-only" in shard.fails(f"BEGIN READ ONLY; {NEXT}")


def test_rollbacks_give_nothing_back(shard, postgres):
    shard.install()
    postgres.freeze()
    ids = shard.sql(f"BEGIN; {NEXT}; SAVEPOINT s; {NEXT}; ROLLBACK TO s; {NEXT}; ROLLBACK; {NEXT}")
    assert len(ids.split()) == 4 and rising([int(each) for each in ids.split()])


@with_and_without
def test_an_id_that_was_only_selected_survives_a_crash(box, launch, guarded):
    server = launch(ClockedPostgres("autovacuum=off"))
    shard = Shard(box, server.url)
    install_with_stops(shard, "logging", guarded)
    server.freeze()
    # Nothing but a commit may write the WAL out.
    os.kill(int(server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")),
            signal.SIGSTOP)
    uncommitted = in_transaction(shard)
    uncommitted.ask(NEXT)  # logs 32 positions ahead
    [committed] = shard.mint()
    server.kill()
    server.start()
    assert (committed not in shard.mint(100)) == guarded


def workload(function, table):
    insert = f"INSERT INTO {table} SELECT {function}() FROM generate_series(1, 8);"
    return [f"INSERT INTO {table} VALUES ({function}());",
            f"BEGIN; {insert} ROLLBACK;",
            *(f"BEGIN ISOLATION LEVEL {level}; {insert} {insert} COMMIT;"
              for level in ("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"))]


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])
def test_many_clients_overflowing_ticks_never_repeat(box, launch, postgres, pooled):
    shard = Shard(box, launch(PgBouncer(postgres, 4)).url if pooled else postgres.url)
    shard.sql(script("--layout", NARROW) + well_known(2)
              + "CREATE TABLE ours (id bigint); CREATE TABLE theirs (id bigint);")
    for function, table in (("oncely.next_id", "ours"), ("well_known", "theirs")):
        assert shard.pgbench(*workload(function, table), limit=["-t", "100"]).wait(120) == 0
    assert int(shard.sql("SELECT count(*) FROM ours")) > 5000
    assert shard.repeats("ours") == 0 < shard.repeats("theirs")
    assert shard.sql(NO_LOCKS) == "t"


def test_crashes_under_load_with_a_stopped_clock_never_repeat(box, launch):
    server = launch(ClockedPostgres())
    shard = Shard(box, server.url)
    shard.sql(without_stamp(script()) + "CREATE TABLE ours (id bigint);")
    server.freeze()
    for _ in range(3):
        goal = int(shard.sql("SELECT count(*) FROM ours")) + 1000
        clients = shard.pgbench(*workload("oncely.next_id", "ours"), limit=["-T", "100"])
        wait_until(lambda: int(shard.sql("SELECT count(*) FROM ours")) > goal, 90)
        server.kill()
        clients.wait(60)
        server.start()
    shard.sql("INSERT INTO ours SELECT oncely.next_id() FROM generate_series(1, 1000)")
    assert shard.repeats("ours") == 0


def test_installing_again_and_restoring_a_dump_keep_the_state(shard, postgres):
    text = without_stamp(script())
    shard.sql(text)
    postgres.freeze()
    ids = shard.mint(5000)
    shard.sql(text)
    ids += shard.mint(10)
    backup = postgres.backup()
    shard.sql("DROP SCHEMA oncely CASCADE")
    postgres.restore(backup)
    ids += shard.mint(10)
    shard.sql(text)
    assert rising(ids + shard.mint(10))
