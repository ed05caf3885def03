"""The ticket generators of a drill."""

from harness import ONCELY


class Drawers:
    """Each draws from the counter `c` until it is killed."""

    def __init__(self, box, *options):
        self.box, self.options = box, options
        self.processes, self.outputs = [], []
        self.log = box.folder / "drawers.log"

    def add(self, url):
        self.outputs.append(self.box.folder / f"tickets-{len(self.outputs)}")
        with self.outputs[-1].open("w") as out, self.log.open("a") as log:
            self.processes.append(self.box.start(
                [ONCELY, "new", "ticket", "--counter", "c", "--registry", url, "-n", 10**9,
                 *self.options], stdout=out, stderr=log))

    def check_running(self):
        assert all(process.poll() is None for process in self.processes), self.log.read_text()

    def tickets(self):
        """Returns a list of tickets for each generator."""
        return [output.read_text().split("\n")[:-1] for output in self.outputs]
