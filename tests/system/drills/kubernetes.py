"""A drill in which tokens rotate and the API server restarts and throttles, while workers fail."""

from harness import wait_until

from .drawers import Drawers
from .drill import LEASE, Drill


class KubernetesDrill(Drill):
    def __init__(self, box, tenant, batch, seed):
        super().__init__(box, "kubernetes", [tenant.server], tenant.url, None, batch, seed)
        self.tenant = tenant
        self.drawers = Drawers(box, "--rate", 1000, "--block", 100, "--max-block", 100,
                               "--registry-timeout", "30s")
        self.revoked = []
        token, self.revoke = tenant.revocable_token()
        tenant.use_token(token)

    def run(self, rounds):
        super().run(rounds)
        self.drawers.check_running()
        for process in self.drawers.processes:
            process.kill()
            process.wait()

    def round(self):
        if not self.drawers.processes:
            self.box.run("counter", "init", "c", "--registry", self.url)
            for _ in range(2):
                self.drawers.add(self.url)
            wait_until(lambda: all(self.drawers.tickets()))
            self.tenant.limit_to_one_seat()
        self.rotate()
        self.hurt_workers(LEASE)
        with self.noting("throttling"), self.tenant.throttled():
            self.hurt_workers(LEASE * 1.5)
        self.rotate()
        self.hurt_workers(LEASE)
        # The restart also makes the API server forget the revoked tokens that it had cached.
        with self.noting("registry crash"):
            self.crash(self.members, LEASE / 2)
        self.settle()
        self.drawers.check_running()
        drawn = [len(some) for some in self.drawers.tickets()]
        wait_until(lambda: all(len(some) > count + 300
                               for some, count in zip(self.drawers.tickets(), drawn)), 90)

    def rotate(self):
        """Puts a new token in the file, and revokes the one before it."""
        token, revoke = self.tenant.revocable_token()
        self.revoked.append(self.tenant.token)
        self.tenant.use_token(token)
        self.revoke()
        self.revoke = revoke
