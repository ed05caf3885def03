"""Makes the tables of imaginary old generators, and judges what `oncely infer` says of them.

`old_tables.py TABLES FIRST_SEED ROWS [zone]` prints the shares of right, unsure and wrong answers.
With `zone`, it gives each table's zone by --time-zone.
"""

import collections
import json
import random
import subprocess
import sys
from datetime import datetime, timedelta, timezone

from harness import ONCELY

HOUR = 3_600_000
DAY = 24 * HOUR
UNIX = datetime(1970, 1, 1, tzinfo=timezone.utc)
ZONES = {0: "UTC", 8 * HOUR: "+08:00", -5 * HOUR: "-05:00", 11 * HOUR // 2: "+05:30"}
PARTS = ("tick", "epoch", "order", "split", "nodes")


def unix_ms(text):
    return (datetime.fromisoformat(text) - UNIX) // timedelta(milliseconds=1)


def sql_time(ms):
    return (UNIX + timedelta(milliseconds=ms)).isoformat(" ", "milliseconds")[:23]


def as_csv(rows, suffix="+00"):
    return "id,created_at\n" + "".join(f"{id},{sql_time(ms)}{suffix}\n" for id, ms in rows)


class OldGenerator:
    def __init__(self, epoch, tick=1, node_bits=10, sequence_bits=12, node_low=False,
                 nodes=(1, 2, 3), counting="from zero"):
        self.epoch, self.tick, self.nodes, self.counting = epoch, tick, nodes, counting
        self.node_bits, self.sequence_bits, self.node_low = node_bits, sequence_bits, node_low
        self.shift = node_bits + sequence_bits

    def rows(self, rng, start, span, count=1000, burst=3, batches=1.0):
        """Returns about `count` pairs of an ID and its Unix ms.

        The share `batches` of the requests mint up to `burst` IDs on one node, and the rest one.
        """
        requests = max(1, int(count / (1 + batches * (burst - 1) / 2)))
        rows, last, room = [], {}, 1 << self.sequence_bits
        for time in sorted(start + rng.randrange(span) for _ in range(requests)):
            node = rng.choice(self.nodes)
            for _ in range(rng.randint(1, burst) if rng.random() < batches else 1):
                tick = (time - self.epoch) // self.tick
                before, sequence, used = last.get(node, (-1, 0, 0))
                if tick <= before and used < room and (
                        sequence + 1 < room or self.counting == "without reset"):
                    tick, sequence, used = before, (sequence + 1) % room, used + 1
                else:
                    tick, used = max(tick, before + 1), 1
                    sequence = {"from zero": 0, "without reset": (sequence + 1) % room,
                                "from random": rng.randrange(min(100, room))}[self.counting]
                last[node] = tick, sequence, used
                low = (sequence << self.node_bits | node if self.node_low
                       else node << self.sequence_bits | sequence)
                rows.append((tick << self.shift | low, max(time, self.epoch + tick * self.tick)))
        return rows

    def node_of(self, id):
        return (id >> (0 if self.node_low else self.sequence_bits)) % (1 << self.node_bits)


def random_generator(rng):
    tick = rng.choice([1] * 8 + [10, 10, 10, 100, 1000, 1000, 2, 4, 5, 8, 20, 50, 250, 3, 7])
    most = 22 + (tick.bit_length() - 1)
    node_bits = rng.randint(3, min(16, most - 6))
    sequence_bits = rng.randint(6, min(16, most - node_bits))
    epoch = rng.randrange(unix_ms("2008-01-01T00:00Z"), unix_ms("2022-01-01T00:00Z"))
    midnight = epoch // DAY * DAY
    epoch = rng.choice([midnight, midnight, midnight - 8 * HOUR, epoch, 1288834974657])
    count = min(rng.choice([1, 2, 3, 5, 8, 16, 40]), 1 << node_bits)
    first = rng.choice([0, 1]) if count < 1 << node_bits else 0
    nodes = rng.choice([range(first, first + count), rng.sample(range(1 << node_bits), count)])
    counting = rng.choice(["from zero"] * 4 + ["from random", "without reset"])
    return OldGenerator(epoch, tick, node_bits, sequence_bits, rng.random() < 0.25, nodes, counting)


def random_table(seed, sizes):
    """Returns a generator, the nodes of its rows that are not wrong, the table and its zone."""
    rng = random.Random(seed)
    old = random_generator(rng)
    span = rng.choice([HOUR, DAY, 30 * DAY, 365 * DAY])
    start = unix_ms("2022-06-01T00:00Z") + rng.randrange(365 * DAY)
    rows = old.rows(rng, start, span, rng.choice(sizes), rng.choice([1, 3, 10, 40, 300]),
                    rng.choice([0.02, 0.2, 1]))
    if rng.random() < 0.2:  # The generator served other tables too.
        rows = rng.sample(rows, len(rows) // 2)
    delay, late = rng.choice([1, 20, 300]), rng.choice([0, 0.02, 0.1])
    wrong = rng.choice([0, 0.01, 0.05])
    rounding = rng.choice([lambda ms: ms, lambda ms: ms // 1000 * 1000, lambda ms: round(ms, -3)])
    zone = rng.choice([0, 0, *ZONES])
    table, nodes = [], set()
    for id, time in rows:
        time += int(rng.expovariate(1 / delay)) + (rng.random() < late) * rng.randrange(120_000)
        if rng.random() >= wrong:
            nodes.add(old.node_of(id))
        elif rng.random() < 0.7:
            time += rng.choice([-1, 1]) * rng.randrange(2 * HOUR, 400 * DAY)
        else:
            id = rng.getrandbits(rng.choice([20, 63]))
        table.append((id, rounding(time) + zone))
    rng.shuffle(table)
    return (old, nodes, as_csv(table, "+00" if zone == 0 and rng.random() < 0.7 else ""),
            ZONES[zone])


def judge(old, nodes, answer):
    """Says of each part whether the answer was sure of it, and whether it was correct."""
    if "layout" not in answer:
        return dict.fromkeys(PARTS, (answer["verdict"] == "no_snowflake", False))
    unsure = answer["unsure"]
    fields = [item.split(":") for item in answer["layout"].split(",")[1:-2]]
    node_low = fields[0][0] == "sequence"
    split = (node_low, int(dict(fields)["sequence"])) == (old.node_low, old.sequence_bits)
    tick = (answer["tick_ms"], answer["time_shift"]) == (old.tick, old.shift)
    epoch = unix_ms(answer["epoch_earliest"]) <= old.epoch <= unix_ms(answer["epoch_latest"])
    ranged = "fewest_sequence_bits" in answer
    order = node_low == old.node_low and (
        not ranged
        or answer["fewest_sequence_bits"] <= old.sequence_bits <= answer["most_sequence_bits"])
    return {"tick": ("tick" not in unsure, tick),
            "epoch": (not {"epoch", "zone"} & set(unsure), epoch),
            "order": (ranged and "tick" not in unsure, order),
            "split": ("split" not in unsure, split and tick),
            "nodes": ("split" not in unsure, set(answer["nodes"]) == nodes)}


def survey(seeds, sizes, name_zone=False):
    """Returns the seeds of each outcome, by part."""
    outcomes = {part: collections.defaultdict(list) for part in (*PARTS, "all")}
    for seed in seeds:
        old, nodes, table, zone = random_table(seed, sizes)
        flags = ["--time-zone", zone] if name_zone else []
        result = subprocess.run([ONCELY, "infer", "--json", *flags], input=table, text=True,
                                capture_output=True, timeout=60)
        parts = judge(old, nodes, json.loads(result.stdout))
        wrong = any(sure and not correct for sure, correct in parts.values())
        parts["all"] = (True, False) if wrong else tuple(map(all, zip(*parts.values())))
        for part, (sure, correct) in parts.items():
            name = (("right" if correct else "wrong") if sure
                    else "unsure, good guess" if correct else "unsure, bad guess")
            outcomes[part][name].append(seed)
    return outcomes


if __name__ == "__main__":
    count, first, rows = map(int, sys.argv[1:4])
    outcomes = survey(range(first, first + count), [rows], sys.argv[4:] == ["zone"])
    for part, seeds in outcomes.items():
        shares = ", ".join(f"{name} {len(seeds[name]) / count:.1%}" for name in sorted(seeds))
        print(f"{part}: {shares}; wrong seeds: {seeds['wrong']}")
