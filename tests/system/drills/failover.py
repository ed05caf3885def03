"""A drill of failovers: lagging replicas are promoted under load, and nobody runs `recover`."""

import time

from harness import BIN, wait_until

from .drawers import Drawers
from .drill import boot_time

HOLDERS = 3


class Minter:
    """A drill worker with the default options."""

    def __init__(self, box, url, batch):
        self.log = box.folder / f"drill-{len(box.processes)}.log"
        with self.log.open("w") as log:
            self.process = box.start([BIN / "drill_worker", batch], {"ONCELY_REGISTRY": url},
                                     stdout=log)

    def lines(self):
        return [line.split() for line in self.log.read_text().split("\n")[:-1]]

    def times(self):
        """When it minted, in seconds of boot time."""
        return [int(words[0]) / 1000 for words in self.lines() if len(words) == 3]

    def refusals(self):
        return [words for words in self.lines() if len(words) == 2]

    def await_id(self, seconds):
        return wait_until(lambda: time.sleep(0.2) or self.times(), seconds, "a first ID")[0]


class FailoverDrill:
    """Each replica stops receiving before the first claim, so a promotion loses every grant."""

    def __init__(self, box, primary, replicas, lease, batch):
        self.box, self.primary, self.replicas = box, primary, replicas
        self.lease, self.batch = lease, batch
        endpoints = ",".join(server.endpoint for server in (primary, *replicas))
        self.url = primary.url.replace(primary.endpoint, endpoints)
        self.newcomers = []
        self.drawers = Drawers(box, "--rate", 200, "--max-block", 1000)

    def run(self):
        """Returns how long after the last promotion every newcomer had minted."""
        self.disturb()
        return self.finish()

    def hold_back(self):
        """Sees to it that every later write will be lost."""
        for replica in self.replicas:
            replica.catch_up()
            replica.lag()

    def failovers(self):
        """Makes the failovers, and yields after each."""
        for replica in self.replicas:
            self.primary.kill()
            replica.promote()
            self.primary = replica
            yield

    def disturb(self):
        at = ["--registry", self.url]
        self.box.run("registry", "init", *at, "--lease", f"{self.lease}s")
        self.box.run("counter", "init", "c", *at, "--max-rate", 5000)
        self.hold_back()
        self.holders = [Minter(self.box, self.url, self.batch) for _ in range(HOLDERS)]
        self.drawers.add(self.url)
        for holder in self.holders:
            holder.await_id(30)
        wait_until(lambda: all(self.drawers.tickets()))

        for _ in self.failovers():
            self.promoted = boot_time()
            self.newcomers.append(Minter(self.box, self.url, self.batch))
            self.drawers.add(self.url)
            # The next failover comes as soon as there is a renewal to lose.
            wait_until(lambda: self.box.json("registry", "status", *at)["held"], self.lease)

    def finish(self):
        """Waits for the floor, stops every generator, and returns what run() does."""
        last = max(newcomer.await_id(self.lease + 90) for newcomer in self.newcomers)
        time.sleep(1)  # all mint side by side
        now = boot_time()
        wait_until(lambda: all(holder.times()[-1] > now for holder in self.holders), 30,
                   "minting by every holder")
        for process in (*(one.process for one in self.minters()), *self.drawers.processes):
            assert process.poll() is None, "a generator gave up"
            process.kill()
            process.wait()
        return last - self.promoted

    def minters(self):
        return self.holders + self.newcomers
