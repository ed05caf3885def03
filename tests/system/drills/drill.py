"""One drill: workers on few nodes, faults at random, and an audit of every ID."""

import collections
import contextlib
import json
import random
import signal
import subprocess
import time

from harness import BIN, ONCELY, parts, wait_until

LEASE = 2
WORKERS = 6
NODES = "0-6"  # so few that nodes keep changing hands


def boot_time():
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Seat:
    """A worker, and its successors after each kill. They share one clock."""

    def __init__(self, drill):
        self.drill = drill
        self.clock = drill.box.clock()
        self.group = drill.network and drill.network.new_group()
        self.mend = None  # (when, how), while a fault lasts
        self.start()

    def start(self):
        drill = self.drill
        self.log = drill.box.folder / f"drill-{len(drill.box.processes)}.log"
        drill.logs.append(self.log)
        env = {**self.clock.env, "ONCELY_REGISTRY": drill.url, "ONCELY_START_TIMEOUT": "1s"}
        command = [BIN / "drill_worker", drill.batch]
        if drill.pool:
            command.append(drill.pool)
            env["ONCELY_CACHED_CLOCK"] = "true"
        with self.log.open("w") as log:
            self.process = drill.box.start(command, env, stdout=log, group=self.group)

    def kill(self):
        assert self.process.poll() is None, "a worker died by itself"
        self.process.kill()
        self.process.wait()

    def minted_since(self, moment):
        assert self.process.poll() is None, f"a worker ended with {self.process.returncode}"
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 200))
            last = log.read().decode().split("\n")[-2:][0].split()
        return len(last) == 3 and int(last[0]) > moment * 1000


class Drill:
    pool = 0  # If this is set, each worker has a pool of that many nodes, and a cached clock.

    def __init__(self, box, name, members, url, network, batch, seed):
        self.box, self.name, self.members, self.url = box, name, members, url
        self.network, self.batch = network, batch
        self.random = random.Random(seed)
        self.logs, self.deck = [], []
        self.faults = []  # (what, start, end), in seconds of boot time
        self.ids, self.refusals = collections.Counter(), collections.Counter()  # by 1/4 second
        self.reasons = collections.Counter()
        self.holders = collections.defaultdict(set)  # the logs that show each node

    def run(self, rounds, at_least=0):
        """Goes through every fault `rounds` times, and on until `at_least` IDs are minted."""
        if self.network and len(self.members) > 1:
            for member in self.members:
                member.popen_options["group"] = self.network.new_group()
            self.crash(self.members, 0)
        self.box.run("registry", "init", "--registry", self.url, "--registry-timeout", "60s",
                     "--lease", f"{LEASE}s",
                     "--nodes", f"0-{(WORKERS + 1) * self.pool - 1}" if self.pool else NODES)
        self.seats = [Seat(self) for _ in range(WORKERS)]
        self.settle()
        done = 0
        while done < rounds or self.minted_so_far() < at_least:
            self.round()
            done += 1
        for seat in self.seats:
            seat.kill()
        self.tally()

    def round(self):
        self.hurt_workers(LEASE * 2)
        if len(self.members) > 1:
            with self.noting("leader lost"):
                self.crash([self.leader()], LEASE)
        if self.network:
            with self.noting("partition"), self.network.partition(
                    [seat.group for seat in self.seats[::2]]):
                self.hurt_workers(LEASE * 1.5)
        if self.network and len(self.members) > 1:
            leader = self.leader()  # cut off from its peers, while workers still reach it
            with self.noting("partition"), self.network.partition(
                    [leader.popen_options["group"]], except_port=leader.port):
                self.hurt_workers(LEASE * 1.5)
        self.hurt_workers(LEASE)
        with self.noting("registry crash"):
            self.crash(self.members, LEASE * 1.5)
        self.settle()

    @contextlib.contextmanager
    def noting(self, what):
        start = boot_time()
        yield
        self.faults.append((what, start, boot_time()))

    def leader(self):
        def leads(member):
            with contextlib.suppress(subprocess.SubprocessError, OSError, KeyError):
                return member.is_leader()
        return wait_until(lambda: next(filter(leads, self.members), None), 60, "an election")

    def crash(self, members, seconds):
        for member in members:
            member.kill()
        self.hurt_workers(seconds)
        for member in members:
            member.start(wait=False)
        for member in members:
            member.wait_until_ready()

    def hurt_workers(self, seconds):
        end = boot_time() + seconds
        while boot_time() < end:
            self.mend_workers(boot_time())
            well = [seat for seat in self.seats if not seat.mend]
            if len(well) > WORKERS / 2:
                self.hurt(self.random.choice(well))
            time.sleep(0.4)

    def hurt(self, seat):
        if not self.deck:
            self.deck = ["kill -9", "kill -9", "SIGSTOP", -5, -0.5, 3, 3600]
            self.random.shuffle(self.deck)
        fault, now = self.deck.pop(), boot_time()
        if fault == "kill -9":
            seat.kill()
            seat.clock.set(-2)  # the successor wakes up inside ticks that were used
            seat.start()
            seat.mend = now + 1, lambda: seat.clock.set(0)
        elif fault == "SIGSTOP":
            seat.process.send_signal(signal.SIGSTOP)
            seat.mend = now + LEASE * 2, lambda: seat.process.send_signal(signal.SIGCONT)
        else:
            seat.clock.set(fault)
            seat.mend = now + 1, lambda: seat.clock.set(0)
        self.faults.append((fault if isinstance(fault, str) else "clock step", now, now))

    def mend_workers(self, due):
        for seat in self.seats:
            if seat.mend and seat.mend[0] <= due:
                seat.mend[1]()
                seat.mend = None

    def settle(self):
        """Once the faults stop, every worker must mint again."""
        self.mend_workers(float("inf"))
        calm = boot_time()
        wait_until(lambda: all(seat.minted_since(calm) for seat in self.seats), 90, "recovery")
        time.sleep(1)

    def records(self, log):
        # A line that is still being written has no newline yet.
        return (line.split() for line in log.read_text().split("\n")[:-1])

    def minted_so_far(self):
        return sum(int(words[2]) for log in self.logs for words in self.records(log)
                   if len(words) == 3)

    def tally(self):
        for log in self.logs:
            last = collections.Counter()  # A pool's IDs rise only within each node.
            for moment, first, *count in self.records(log):
                if count:
                    lane = parts(first)[1] if self.pool else None
                    assert int(first) > last[lane], f"{log.name}: {first} came after {last[lane]}"
                    last[lane] = int(first) + int(count[0]) - 1
                    self.holders[parts(first)[1]].add(log)
                    self.ids[int(moment) // 250] += int(count[0])
                else:
                    self.refusals[int(moment) // 250] += 1
                    self.reasons[first] += 1


def audit(box, logs):
    """What `oncely audit` says of every ID in these logs."""
    expand = box.start([BIN / "drill_expand", *logs], stdout=subprocess.PIPE)
    auditor = box.start([ONCELY, "audit", "--json"], stdin=expand.stdout, stdout=subprocess.PIPE)
    expand.stdout.close()
    report = json.loads(auditor.communicate(timeout=3600)[0])
    assert expand.wait() == 0
    return report
