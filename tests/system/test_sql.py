"""`oncely sql postgres`: installing, rights, and decoding as the command line does."""

import ctypes
import ctypes.util
import json
import random
import re
import uuid

import pytest

from harness import ROOT, rising
from servers.postgres import Postgres, program
from servers.shard import Shard, fixture, script

LAYOUTS = ["default", "twitter", "discord", "instagram", "sonyflake", "sonyflake2", "tsid",
           "yitter", "time:32,sequence:5,node:3,epoch=2020-02-29T01:02:03.456Z,tick=1s",
           "time:48,node:4,sequence:11,epoch=1970-01-01,tick=7ms"]


@pytest.fixture(scope="module")
def running():
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(params=[pytest.param("postgres", marks=pytest.mark.server)])
def shard(box, running):
    running.sql("DROP DATABASE ids WITH (FORCE); CREATE DATABASE ids OWNER oncely", "postgres")
    return Shard(box, running.url)


def dump(server):
    return re.sub(r"(?m)^\\(un)?restrict .*", "", server.backup())  # a new key each time


@pytest.mark.parametrize("options, message", [
    (["--node", "1024"], "from 0 to 1,023"),
    (["--layout", "mastodon"], "has no node"),
    (["--layout", "time:20,node:4,sequence:4,epoch=2020-01-01,tick=1ms"], "it runs from 2020"),
    (["--layout", "time:41,node:4,sequence:4,epoch=2999-01-01,tick=1ms"], "it runs from 2999"),
    (["--schema", "x" * 64], "1 to 63 bytes"),
    (["--schema", "pg_ids"], "reserves"),
    (["--schema", "a\nb"], "control character"),
    (["--schema", "a$body$b"], "as quotes"),
])
def test_bad_options_print_no_script(box, options, message):
    assert message in box.fails("sql", "postgres", *options, status=2)


def test_the_manuals_commands_work(shard, running):
    page = (ROOT / "docs" / "postgresql.md").read_text()
    running.sql("DROP ROLE IF EXISTS app; CREATE ROLE app")
    env = {"PGHOST": "127.0.0.1", "PGPORT": str(running.port), "PGUSER": "oncely",
           "PGPASSWORD": running.PASSWORD, "PGDATABASE": "ids",
           "ONCELY_REGISTRY": f"sqlite:{shard.box.folder}/ids.db"}
    blocks = re.findall(r"```(sh|sql)\n(.*?)```", page, re.S)
    assert len(blocks) > 3
    for language, text in blocks:
        if language == "sql":
            shard.sql(text)
        else:
            text = text.replace("| psql", f"| {program('psql')}")
            result = shard.box.execute(["bash", "-e", "-o", "pipefail", "-c", text], env=env)
            assert "ERROR" not in result.stderr and "WARNING" not in result.stderr
    assert shard.sql("SELECT oncely.id_node(id) FROM orders") == "5"


def test_a_driver_can_run_the_script_as_one_prepared_statement(shard):
    libpq = ctypes.CDLL(ctypes.util.find_library("pq"))
    libpq.PQconnectdb.restype = libpq.PQexecParams.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(libpq.PQconnectdb(shard.url.encode()))
    result = libpq.PQexecParams(connection, script().encode(), 0, None, None, None, None, 0)
    status = libpq.PQresultStatus(ctypes.c_void_p(result))
    libpq.PQfinish(connection)
    assert status == 1 and rising(shard.mint(3))


def test_the_script_leaves_a_migrations_transaction_as_it_was(shard):
    assert shard.sql(f"BEGIN; SET search_path = a, b; {script()} SHOW search_path; ROLLBACK;"
                     "SELECT to_regnamespace('oncely') IS NULL") == "a, b\nt"


@pytest.mark.parametrize("options", [["--node", 6], ["--node", 5, "--layout", "tsid"]])
def test_another_node_or_layout_is_refused_and_changes_nothing(shard, running, options):
    shard.install("--node", 5)
    before = dump(running)
    plain = shard.box.execute(shard.psql, stdin=script(*options))
    assert 'ERROR:  oncely: schema "oncely" is node 5 of layout default, not' in plain.stderr
    shard.fails(script(*options))
    assert dump(running) == before


def test_what_the_script_did_not_install_is_not_taken_over(shard):
    shard.sql("CREATE FUNCTION next_id() RETURNS bigint RETURN 7")
    assert "public.next_id() exists" in shard.fails(script("--schema", "public"))
    shard.sql(script() + "DROP SEQUENCE oncely.oncely_position")
    assert "has lost a sequence" in shard.fails(script())


@pytest.mark.parametrize("number", [1, 2])
def test_each_format_is_installed_over_and_a_later_one_is_refused(shard, number):
    shard.sql(fixture(number) + "CREATE TABLE t (id bigint DEFAULT oncely.next_id());")
    position = "SELECT last_value FROM oncely.oncely_position"
    before = shard.sql(position)
    shard.install("--layout", "instagram", "--node", 5)
    assert shard.sql(position) == before != "0"
    assert shard.sql("INSERT INTO t DEFAULT VALUES RETURNING oncely.id_node(id)") == "5"
    view = shard.sql("SELECT pg_get_viewdef('oncely.oncely_settings')")
    shard.sql("CREATE OR REPLACE VIEW oncely.oncely_settings AS "
              + view.replace("2 AS format", "3 AS format"))
    assert "has format 3" in shard.fails(script("--layout", "instagram", "--node", 5))


def test_shards_share_a_database_under_any_names(shard):
    names = ["Shard 1", 'a"; DROP SCHEMA public; --', "it's \\ $$ @node@ %s :x", "схема", "select"]
    for node, name in enumerate(names):
        shard.sql("SET standard_conforming_strings = off;" * (node % 2)
                  + script("--schema", name, "--node", node))
        quoted = '"' + name.replace('"', '""') + '"'
        assert shard.sql(f"SELECT {quoted}.id_node({quoted}.next_id())") == str(node)
    twin = shard.box.execute(shard.psql, stdin=script("--schema", "twin", "--node", 0))
    assert 'WARNING:  oncely: schema "Shard 1" is node 0 too' in twin.stderr


def test_the_default_node_is_not_the_one_that_a_generator_gets_first(shard):
    printed = shard.box.run("sql", "postgres")
    shard.sql(printed.stdout)
    assert shard.sql("SELECT oncely.id_node(oncely.next_id())") == "1023"
    assert "node 1023" in printed.stderr


def test_another_role_can_mint_but_not_touch_the_state(shard, running):
    shard.install()
    running.sql("DROP ROLE IF EXISTS app; CREATE ROLE app; GRANT app TO oncely")
    assert "permission denied" in shard.fails("SET ROLE app; SELECT oncely.next_id()")
    shard.sql("GRANT USAGE ON SCHEMA oncely TO app")
    assert shard.sql("SET ROLE app; SELECT oncely.id_time(oncely.next_id()) > now() - interval '1h'"
                     ", oncely.uuid_time(oncely.uuid7()) > now() - interval '1h'") == "t|t"
    for call in ("setval('oncely.oncely_position', 0)", "oncely.oncely_advance()",
                 "oncely.oncely_declare_unused(now())", "oncely.oncely_set_gap(0, 9)",
                 "oncely.oncely_return(0, 0)", "oncely.oncely_note_leap(0, 9)"):
        assert "permission denied" in shard.fails(f"SET ROLE app; SELECT {call}")


def test_search_path_changes_nothing(shard):
    shard.sql("""
        CREATE SCHEMA other;
        CREATE FUNCTION other.clock_timestamp() RETURNS timestamptz RETURN timestamptz '2030-1-1';
        CREATE FUNCTION other.uuid_send(uuid) RETURNS bytea RETURN NULL::bytea;
        CREATE FUNCTION other.zero(bigint, integer) RETURNS bigint RETURN 0;
        CREATE OPERATOR other.>> (LEFTARG = bigint, RIGHTARG = integer, FUNCTION = other.zero);""")
    assert shard.sql(f"""
        SET search_path = other, pg_catalog; {script("--node", 9)}
        SELECT DISTINCT oncely.id_node(id),
               abs(extract(epoch FROM oncely.id_time(id) - now())) < 60,
               abs(extract(epoch FROM oncely.uuid_time(oncely.uuid7()) - now())) < 60
        FROM (SELECT oncely.next_id() FROM generate_series(1, 5)) AS ids (id)""") == "9|t|t"


def inspected(box, values, *options):
    result = box.run("inspect", "--json", *options, stdin="\n".join(map(str, values)), status=None)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_decoding_and_ranges_agree_with_the_command_line(box, shard, layout):
    shard.install("--layout", layout, "--node", 7)
    chance = random.Random(layout)
    ids = [*shard.mint(3), 0, 1, 2**63 - 1, 2**63, 2**64 - 1,
           *(chance.getrandbits(chance.choice([30, 40, 62, 63, 64])) for _ in range(2000))]
    signed = [each - 2**64 * (each >= 2**63) for each in ids]
    rows = shard.sql(f"""
        SET timezone = 'Australia/Lord_Howe';
        SELECT trim_scale(extract(epoch FROM oncely.id_time(id)) * 1000), oncely.id_node(id),
               oncely.id_sequence(id) FROM unnest(ARRAY{signed}::bigint[]) AS id""").split()
    expected = inspected(box, ids, "--layout", layout)
    assert rows == ["||" if "error" in each else "{unix_ms}|{node}|{sequence}".format(**each)
                    for each in expected]
    assert [each["node"] for each in expected[:3]] == [7, 7, 7]

    moments = [f"2025-0{chance.randint(1, 9)}-11T01:02:03.{chance.randrange(1000):03}Z"
               for _ in range(8)] + ["1999-01-01T00:00:00Z", "2026-01-01T00:00:00Z"]
    windows = list(zip(sorted(set(moments)), sorted(set(moments))[1:]))
    bounds = shard.sql("".join(f"SELECT oncely.first_id('{since}'), oncely.last_id('{until}');"
                               for since, until in windows)).split()
    assert bounds == ["{first}|{last}".format(
        **box.json("range", "--layout", layout, "--from", since, "--to", until))
        for since, until in windows]
    assert shard.sql("""
        SELECT oncely.first_id('-infinity'), oncely.last_id('-infinity'), oncely.first_id(NULL),
               oncely.last_id('infinity') BETWEEN oncely.next_id() AND oncely.first_id('infinity')
        """) == "0|-1||t"


def test_a_time_window_uses_the_primary_key(shard):
    plan = shard.sql(script() + """
        CREATE TABLE t (id bigint PRIMARY KEY, note text);
        INSERT INTO t SELECT oncely.first_id(now() - n * interval '1 minute')
        FROM generate_series(1, 20000) AS n;
        ANALYZE t;
        EXPLAIN SELECT * FROM t
        WHERE id BETWEEN oncely.first_id(now() - interval '1 hour') AND oncely.last_id(now())""")
    assert "t_pkey" in plan and re.search(r"Index Cond: \(\(id >= .* AND \(id <= ", plan), plan


def test_uuid7_rises_and_carries_the_time(shard):
    shard.install()
    made = [uuid.UUID(text) for text in
            shard.sql("SELECT oncely.uuid7() FROM generate_series(1, 10000)").split()]
    assert rising(made) and len({each.int % 2**62 for each in made}) == 10000
    assert {(each.version, each.variant) for each in made} == {(7, uuid.RFC_4122)}
    assert shard.sql("SELECT oncely.uuid_time(oncely.uuid7('-48 hours')) + interval '48 hours' "
                     "BETWEEN date_trunc('milliseconds', now()) AND clock_timestamp()") == "t"
    assert "1970 to 10889" in shard.fails("SELECT oncely.uuid7('-200 years')")


def test_uuid_time_agrees_with_the_command_line(box, shard):
    shard.install()
    chance = random.Random(7)
    values = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(3000)]
    rows = shard.sql(f"""
        SELECT coalesce(trim_scale(extract(epoch FROM oncely.uuid_time(id)) * 1000)::text, 'none')
        FROM unnest(ARRAY{values}::uuid[]) AS id""").split()
    assert rows == [str(each.get("unix_ms", "none")) for each in inspected(box, values)]
    assert len(set(rows)) > 50


def test_a_layout_that_was_not_chosen_is_pointed_out(box):
    assert "no --layout" in box.run("sql", "postgres", "--node", 3).stderr
    assert box.run("sql", "postgres", "--node", 3, env={"ONCELY_LAYOUT": "twitter"}).stderr == ""
