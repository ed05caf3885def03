#!/usr/bin/env python3
"""Why ordered keys matter: inserts the same rows into PostgreSQL under four kinds of primary key,
on a server that is started on loopback. Checkpoints come after a fixed number of rows, so the sizes
do not depend on the machine's speed."""

import argparse
import dataclasses
import pathlib
import sys
import time
from collections.abc import Callable
from typing import Any

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "tests" / "system"))

from servers.postgres import Postgres  # noqa: E402
from servers.shard import script  # noqa: E402

KEYS = {"bigserial": "bigserial",
        "Snowflake": "bigint DEFAULT oncely.next_id()",
        "UUIDv7": "uuid DEFAULT oncely.uuid7()",
        "UUIDv4": "uuid DEFAULT gen_random_uuid()"}
BATCH = 1000
MB = 2**20


@dataclasses.dataclass
class Outcome:
    key: str
    wal_mb: float
    index_mb: float
    leaf_density: float
    rows_a_second: float


def measure(server: Any, key: str, rows: int, checkpoint_rows: int) -> Outcome:
    server.sql(f"CREATE TABLE t (id {KEYS[key]} PRIMARY KEY, account bigint, note text);"
               "CHECKPOINT")
    first = server.sql("SELECT pg_current_wal_insert_lsn()")
    start = time.monotonic()
    for done in range(0, rows, checkpoint_rows):
        end = min(done + checkpoint_rows, rows)
        server.sql("".join("INSERT INTO t (account, note) SELECT n, repeat('x', 64) "
                           f"FROM generate_series({row + 1}, {min(row + BATCH, end)}) AS n;"
                           for row in range(done, end, BATCH)) + "CHECKPOINT")
    seconds = time.monotonic() - start
    wal, index, density = map(float, server.sql(
        f"SELECT pg_current_wal_insert_lsn() - '{first}', index_size, avg_leaf_density "
        "FROM pgstatindex('t_pkey'); DROP TABLE t").split("|"))
    return Outcome(key, wal / MB, index / MB, density, rows / seconds)


def chart(outcomes: list[Outcome], caption: str) -> str:
    panels: list[tuple[str, Callable[[Outcome], float], str]] = [
        ("WAL written", lambda outcome: outcome.wal_mb, " MiB"),
        ("Primary key's size", lambda outcome: outcome.index_mb, " MiB"),
        ("Leaf density (higher is better)", lambda outcome: outcome.leaf_density, "%")]
    lines = ['<svg xmlns="http://www.w3.org/2000/svg" width="860" height="230" '
             'viewBox="0 0 860 230" font-family="sans-serif" font-size="13" fill="#1f2328">',
             "<title>What the order of a primary key costs in PostgreSQL</title>",
             '<rect width="860" height="230" fill="#fff"/>',
             f'<text x="16" y="212" font-size="12" fill="#59636e">{caption}</text>']
    for row, outcome in enumerate(outcomes):
        lines.append(f'<text x="16" y="{64 + 36 * row}">{outcome.key}</text>')
    for column, (title, value, unit) in enumerate(panels):
        left = 100 + 255 * column
        lines.append(f'<text x="{left}" y="30" font-weight="bold">{title}</text>')
        for row, outcome in enumerate(outcomes):
            width = 165 * value(outcome) / max(map(value, outcomes))
            colour = "#d4762c" if outcome.key == "UUIDv4" else "#3b76b8"
            lines += [f'<rect x="{left}" y="{48 + 36 * row}" width="{width:.1f}" height="22" '
                      f'fill="{colour}"/>',
                      f'<text x="{left + width + 6:.1f}" y="{64 + 36 * row}">'
                      f"{value(outcome):,.0f}{unit}</text>"]
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--checkpoint-rows", type=int, default=100_000)
    parser.add_argument("--shared-buffers", type=int, default=8, metavar="MIB")
    parser.add_argument("--chart", type=pathlib.Path, metavar="FILE", help="draw an SVG")
    options = parser.parse_args()
    with Postgres(f"shared_buffers={options.shared_buffers}MB", "max_wal_size=8GB",
                  "checkpoint_timeout=1d", "autovacuum=off") as server:
        server.sql(script("--node", 5) + "CREATE EXTENSION pgstattuple;")
        caption = (f"PostgreSQL {server.sql('SHOW server_version').split()[0]}: {options.rows:,} "
                   f"rows, a checkpoint every {options.checkpoint_rows:,}, "
                   f"{options.shared_buffers} MiB of shared_buffers")
        outcomes = [measure(server, key, options.rows, options.checkpoint_rows) for key in KEYS]
    print(f"{caption}\n\n| Key | WAL, MiB | Index, MiB | Leaf density | Rows a second |")
    print("|---|--:|--:|--:|--:|")
    for each in outcomes:
        print(f"| {each.key} | {each.wal_mb:,.0f} | {each.index_mb:,.1f} | "
              f"{each.leaf_density:.0f}% | {each.rows_a_second:,.0f} |")
    wal = {each.key: each.wal_mb for each in outcomes}
    print(f"\nUUIDv7 writes {1 - wal['UUIDv7'] / wal['UUIDv4']:.0%} less WAL than UUIDv4.")
    if options.chart:
        options.chart.write_text(chart(outcomes, caption))


if __name__ == "__main__":
    main()
