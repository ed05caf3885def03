"""The cost of an ID in Python, beside what a program would use otherwise.

    PYTHONPATH=build/dev/python /usr/bin/python3 bench/python.py
"""

import argparse
import os
import tempfile
import threading
import time
import timeit
import uuid

import oncely


class PurePython:
    """The usual generator: a lock, the clock and a sequence."""

    def __init__(self, node: int) -> None:
        self.lock = threading.Lock()
        self.node_bits = node << 12
        self.last = 0
        self.sequence = 0

    def next(self) -> int:
        with self.lock:
            now = time.time_ns() // 1_000_000
            if now < self.last:
                raise RuntimeError("the clock stepped back")
            self.sequence = (self.sequence + 1) & 4095 if now == self.last else 0
            while self.sequence == 0 and now == self.last:
                now = time.time_ns() // 1_000_000
            self.last = now
            return (now - 1_704_067_200_000) << 22 | self.node_bits | self.sequence


def nanoseconds(statement: str, calls: int, names: dict[str, object]) -> float:
    return min(timeit.repeat(statement, number=calls, repeat=5, globals=names)) / calls * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the Python package; the best of 5 runs.")
    parser.add_argument("--calls", type=int, default=200_000, help="IDs in each run")
    calls = max(1000, parser.parse_args().calls)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        # On the default layout this would measure the wait for the next ID, 244 ns, not the call.
        with oncely.Snowflake("local", layout="time:41,node:4,sequence:18") as ids:
            names = {"ids": ids, "pure": PurePython(1), "oncely": oncely, "uuid": uuid}
            print("| Call | ns an ID | Beside | ns an ID | Ratio |\n|---|--:|---|--:|--:|")
            for ours, each, theirs in [("ids.next()", 1, "pure.next()"),
                                       ("ids.batch(1000)", 1000, "pure.next()"),
                                       ("oncely.uuid7()", 1, "uuid.uuid4()"),
                                       ("oncely.uuid4()", 1, "uuid.uuid4()")]:
                cost = nanoseconds(ours, calls // each, names) / each
                other = nanoseconds(theirs, calls, names)
                print(f"| `{ours}` | {cost:.0f} | `{theirs}` | {other:.0f} | {cost / other:.2f}x |")


if __name__ == "__main__":
    main()
