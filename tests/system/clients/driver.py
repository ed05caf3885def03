"""Talks to a driver, which is a small program that puts one client under a test's control.

A driver takes these arguments:

    URL[,URL]... [token=T] [ca=PEM_FILE] [label=L] [namespace=N] [start_timeout_ms=N]
                 [max_wait_ms=N]

It reads one command a line, and answers each with one flushed line, which is `ok WORD...` or
`error CODE MESSAGE`. It logs to stderr. At the end of its input it exits without closing anything.

    Command               What the driver does                                 Words after `ok`
    open                  It opens the Snowflake generator.
    next N                It calls next N times.                               The IDs
    batch N               It takes one batch.                                  The IDs
    step MS               It sets the client's wall clock to the real one
                          plus MS, which may be negative.
    run FILE              It starts two threads or timers. Each appends about
                          20 IDs to FILE, one a line, pauses for 1 ms, and
                          repeats. It counts refusals and goes on.
    stop                  It ends the run and flushes FILE. If a thread's      MINTED REFUSED
                          IDs did not rise, the error's code is `order`.
    block MS              It blocks its main thread or event loop for MS, and  The ID
                          then calls next at once.
    tickets COUNTER N     It opens the counter on first use, and takes N/2     The tickets
                          tickets singly and the rest in one batch.
    decompose ID          It decomposes the ID.                                UNIX_MS NODE SEQUENCE
    range FROM_MS TO_MS   It finds the IDs of that window.                     FIRST LAST
    close                 It closes the generator and all counters.
"""

import contextlib
import signal
import subprocess

from harness import read_line, wait_until


class Refused(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


class Driver:
    """One driver's process. It remembers every ID that it has given."""

    def __init__(self, box, command, urls, **options):
        self.log = box.folder / f"driver-{len(box.processes)}.log"
        self.run_file = self.log.with_suffix(".ids")
        self.ids = []  # These came from the main thread, in this order.
        self.run_ids = []
        arguments = [",".join(urls), *(f"{name}={value}" for name, value in options.items())]
        with self.log.open("w") as log:
            self.process = box.start([*command, *arguments], stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, stderr=log, bufsize=0)

    def ask(self, command):
        """Returns the numbers of the answer, or raises Refused."""
        self.process.stdin.write(f"{command}\n".encode())
        word, _, rest = read_line(self.process.stdout, 120).rstrip("\n").partition(" ")
        if word == "error":
            code, _, message = rest.partition(" ")
            raise Refused(code, message)
        assert word == "ok", f"the driver answered {command!r} with {word} {rest}"
        return [int(number) for number in rest.split()]

    def refusal(self, command="next 1"):
        """Sends a command that must fail, and returns the failure."""
        try:
            answer = self.ask(command)
        except Refused as refused:
            return refused
        raise AssertionError(f"{command!r} was not refused, but gave {answer[:3]}")

    def mint(self, command="next 1"):
        ids = self.ask(command)
        self.ids += ids
        return ids

    def wait_for_id(self, wanted=lambda _: True):
        """Mints until it gets a wanted ID, and allows refusals meanwhile."""
        def minted():
            with contextlib.suppress(Refused):
                return wanted(number := self.mint()[0]) and number
        return wait_until(minted, what="minting a wanted ID")

    def wait_for_refusal(self, *codes):
        """Mints until it is refused with one of these codes, and returns that failure."""
        def refused():
            try:
                self.mint()
            except Refused as failure:
                return failure.code in codes and failure
        return wait_until(refused, what=f"a refusal with {codes}")

    def run(self):
        self.run_file.unlink(missing_ok=True)
        self.ask(f"run {self.run_file}")

    def stop(self):
        """Ends the run, and returns the number of its refusals."""
        minted, refused = self.ask("stop")
        ids = [int(line) for line in self.run_file.read_text().split()]
        assert len(ids) == minted
        self.run_ids += ids
        return refused

    @contextlib.contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
