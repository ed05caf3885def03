"""A drill in which the lease changes and the namespace moves, while workers and registries fail."""

import subprocess

from harness import ONCELY, wait_until

from .drawers import Drawers
from .drill import LEASE, WORKERS, Drill, Seat


class MovingDrill(Drill):
    def __init__(self, box, old, new, batch, seed):
        super().__init__(box, "move", [old], old.url, None, batch, seed)
        self.old, self.new = old, new
        self.drawers = Drawers(box, "--rate", 1000, "--max-block", 100)
        self.interruptions = 0

    def run(self):
        at = ["--registry", self.old.url]
        move = ["registry", "move", *at, "--to", self.new.url]
        self.box.run("registry", "init", *at, "--lease", f"{LEASE}s", "--nodes", "0-23")
        self.box.run("counter", "init", "c", *at)
        self.seats = [Seat(self) for _ in range(WORKERS)]
        self.drawers.add(self.url)
        self.settle()
        self.operate("registry", "set", *at, "--lease", f"{LEASE * 2}s")
        self.hurt_workers(LEASE / 2)
        self.operate("registry", "set", *at, "--lease", f"{LEASE}s", "--nodes", "2-23",
                     crashing=self.old)
        self.operate(*move, crashing=self.new)
        self.drawers.add(self.url)
        self.url = self.new.url  # From now on, a worker that is killed comes back on the new side.
        self.drawers.add(self.url)
        self.hurt_workers(LEASE * 1.5)
        self.operate(*move, "--finish", crashing=self.old)
        self.hurt_workers(LEASE * 1.5)
        self.mend_workers(float("inf"))
        for seat in self.seats:
            seat.kill()
            seat.start()
        self.drawers.add(self.url)
        self.settle()
        wait_until(lambda: self.drawers.tickets()[-1])
        for process in (*(seat.process for seat in self.seats), *self.drawers.processes):
            process.kill()
            process.wait()
        self.tally()

    def operate(self, *words, crashing=None):
        """Kills a command midway, crashes a registry under its next run, and repeats it."""
        def start():
            return self.box.start([ONCELY, *words], stdout=subprocess.DEVNULL)

        command = start()
        try:
            command.wait(self.random.uniform(0.03, 0.12))
        except subprocess.TimeoutExpired:
            command.kill()
            self.interruptions += 1
        command = start()
        if crashing:
            with self.noting("registry crash"):
                self.crash([crashing], 0.3)
        for _ in range(10):
            while command.poll() is None:
                self.hurt_workers(0.1)
            if command.returncode == 0:
                return
            command = start()
        raise AssertionError(f"{words} keeps failing")
