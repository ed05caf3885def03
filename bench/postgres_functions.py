#!/usr/bin/env python3
"""Times an ID inside PostgreSQL, on a server that is started on loopback. Each figure is the
median of several alternating runs."""

import argparse
import json
import pathlib
import re
import statistics
import sys
from typing import Any

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "tests" / "system"))

from servers.postgres import Postgres  # noqa: E402
from servers.shard import script, well_known  # noqa: E402

OURS = "oncely.next_id()"
THEIRS = "well_known()"
CALLS = ["nextval('plain')", THEIRS, OURS, "bare_jump()", "oncely.uuid7()", "gen_random_uuid()"]
TARGET = 1.3
# The least that starting a tick can cost: the owner's rights, a lock that no cancel can leave
# behind, the gate and one setval. It makes none of next_id()'s checks.
BARE_JUMP = """
    CREATE SEQUENCE bare_position; CREATE SEQUENCE bare_gate;
    CREATE FUNCTION bare_jump() RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DECLARE taken bigint; ignored boolean;
    BEGIN
      ignored := pg_try_advisory_xact_lock(1, 1) AND nextval('public.bare_gate') > 0;
      taken := setval('public.bare_position', greatest(
        pg_sequence_last_value('public.bare_position') + 1, oncely.oncely_clock() << 10));
      ignored := nextval('public.bare_gate') > 0;
      RAISE SQLSTATE 'OY000';
    EXCEPTION WHEN SQLSTATE 'OY000' THEN RETURN taken;
    END $$;"""


def ns_a_row(server: Any, call: str, rows: int) -> float:
    plan = server.sql("EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) "
                      f"SELECT {call} FROM (SELECT generate_series(1, {rows})) AS rows")
    return float(json.loads(plan)[0]["Execution Time"]) * 1e6 / rows


def ns_a_lone_call(server: Any, call: str) -> float:
    """Times calls that are over a millisecond apart, so that each next_id() starts a new tick. The
    wait is a busy one: after a sleep, cold caches would hide the functions' cost."""
    return float(server.sql(f"""
        CREATE FUNCTION pg_temp.timed() RETURNS numeric LANGUAGE plpgsql AS $$
        DECLARE
          start timestamptz := clock_timestamp();
          spent interval := '0';
          missing boolean;
        BEGIN
          FOR i IN 1..200 LOOP
            WHILE clock_timestamp() < start + interval '1.1 ms' LOOP END LOOP;
            start := clock_timestamp();
            missing := {call} IS NULL;
            spent := clock_timestamp() - start + spent;
          END LOOP;
          RETURN extract(epoch FROM spent) * 1e9 / 200;
        END $$;
        SELECT pg_temp.timed()"""))


def ns_an_insert(server: Any, call: str, clients: int, transactions: int) -> float:
    """Times transactions that insert one row each, including the client and the commit."""
    column = "uuid" if "uuid" in call else "bigint"
    server.sql(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id {column} DEFAULT {call})")
    report = server.client("pgbench", "-n", "-M", "prepared", "-c", str(clients), "-f", "-",
                           "-t", str(transactions // clients), "ids",
                           stdin="INSERT INTO t DEFAULT VALUES")
    return 1e9 / float(re.findall(r"tps = ([\d.]+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="rows in one statement")
    parser.add_argument("--transactions", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    # Waiting for the disk would hide the functions' cost.
    with Postgres("synchronous_commit=off", "jit=off") as server:
        server.sql(script("--layout", "instagram", "--node", 5) + well_known()
                   + BARE_JUMP + "CREATE SEQUENCE plain;")
        runs: dict[str, list[list[float]]] = {call: [] for call in CALLS}
        for _ in range(options.runs):
            for call in CALLS:
                runs[call].append([ns_a_row(server, call, options.rows),
                                   ns_a_lone_call(server, call),
                                   ns_an_insert(server, call, 1, options.transactions),
                                   ns_an_insert(server, call, 8, options.transactions)])
        print(f"PostgreSQL {server.sql('SHOW server_version')}\n")
    costs = {call: [statistics.median(column) for column in zip(*runs[call])] for call in CALLS}
    print("| Function | ns a row, in bulk | ns a lone call | ns a one-row INSERT "
          "| The same, 8 clients |\n|---|--:|--:|--:|--:|")
    for call in CALLS:
        print(f"| `{call}` | " + " | ".join(f"{cost:,.0f}" for cost in costs[call]) + " |")
    ratios = [ours / theirs for ours, theirs in zip(costs[OURS], costs[THEIRS])]
    print(f"| Ours to the well-known (target: at most {TARGET:g}) | "
          + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |")


if __name__ == "__main__":
    main()
