"""tests/programs/registry_probe.cpp: single calls on one connection to a registry."""

import json
import subprocess
import uuid

from harness import BIN, read_line


class Probe:
    def __init__(self, box, url, **options):
        self.process = box.start([BIN / "registry_probe", url], stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, bufsize=0, **options)

    def send(self, line):
        self.process.stdin.write(line.encode() + b"\n")

    def reply(self):
        return json.loads(read_line(self.process.stdout))

    def ask(self, line):
        self.send(line)
        return self.reply()

    def state(self):
        """What the store tells of itself, which a read and a write must agree on."""
        read = self.ask("read")
        assert "error" not in read and self.ask(f"write probe-{uuid.uuid4().hex}") == read, read
        return read


def changed(before, after):
    """The names of the parts in which two states differ."""
    assert before.keys() == after.keys(), (before, after)
    return {part for part in before if before[part] != after[part]}


def findings(box, url):
    """What the back end's examine() finds, by check."""
    lines = box.execute([BIN / "registry_probe", url], stdin="examine\n").stdout
    return {found["check"]: found for found in json.loads(lines)}
