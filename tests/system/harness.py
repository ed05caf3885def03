"""Runs the product's programs as a user would, and stops every process that a test started."""

import contextlib
import glob
import json
import os
import pathlib
import pty
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
BIN = pathlib.Path(os.environ.get("ONCELY_TEST_BIN", ROOT / "build" / "dev" / "bin"))
ONCELY = str(BIN / "oncely")
EPOCH_MS = 1704067200000


def sanitizer_flags():
    """Returns the sanitizer flags with which the programs in BIN were compiled, if any."""
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    return re.findall(r"-f\S*sanitize\S*", re.search(r"^CMAKE_CXX_FLAGS:.*", cache, re.M)[0])


SANITIZER_FLAGS = sanitizer_flags()
# A C program that loads a sanitized liboncely.so has to bring the sanitizer's C++ runtime.
C_COMPILER = (["clang-22", "-g", *SANITIZER_FLAGS, "-fsanitize-link-c++-runtime", "-lstdc++"]
              if SANITIZER_FLAGS else ["cc"])


def parts(number):
    """Returns (Unix ms, node, sequence) of an ID in the default layout, without Oncely's help."""
    number = int(number)
    return (number >> 22) + EPOCH_MS, (number >> 12) & 1023, number & 4095


def rising(ids):
    return all(earlier < later for earlier, later in zip(ids, ids[1:]))


def plain_environment():
    """Returns this process's environment without the ONCELY_* variables."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ONCELY_")}


def wait_until(condition, seconds=30, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not hold within {seconds} s"
        time.sleep(0.02)
    return value


def read_line(stream, seconds=60):
    """Reads one line from an unbuffered pipe. The writer must wait after each line."""
    data = b""
    while not data.endswith(b"\n"):
        assert select.select([stream], [], [], seconds)[0], f"no line within {seconds} s"
        more = os.read(stream.fileno(), 1 << 20)
        assert more, f"the pipe closed after {data!r}"
        data += more
    return data.decode()


@contextlib.contextmanager
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def faketime_library():
    found = [path for folder in ("/usr/lib*", "/usr/lib/*")
             for path in glob.glob(f"{folder}/faketime/libfaketimeMT.so.1")]
    assert found, "libfaketime is not installed"
    return found[0]


class FakeClock:
    """Sets the wall clock of each process that is started with `env`, but never the real clock."""

    def __init__(self, path):
        self.path = path
        self.set(0)
        self.env = {
            "LD_PRELOAD": faketime_library(),
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }

    def set(self, offset_seconds):
        self.write(f"{offset_seconds:+}")

    def write(self, setting):
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{setting}\n")
        draft.rename(self.path)


class Worker:
    """Drives tests/programs/worker.cpp, which embeds one generator in a process of its own."""

    def __init__(self, process, log):
        self.process = process
        self.log = log
        self.ids = []

    def reply(self):
        return json.loads(read_line(self.process.stdout))

    def ask(self, command):
        self.process.stdin.write(command.encode() + b"\n")
        return self.reply()

    def attempt(self, count=1):
        """Mints up to `count` IDs and returns the reply. After a refusal the reply has "error"."""
        reply = self.ask(f"next {count}")
        self.ids += reply["ids"]
        return reply

    def mint(self, count=1):
        reply = self.attempt(count)
        assert "error" not in reply, reply
        return reply["ids"]

    def wait_for_refusal(self, code=None):
        def refused():
            reply = self.attempt()
            return "error" in reply and code in (None, reply["error"]) and reply
        return wait_until(refused, what=f"a refusal ({code})")

    def wait_for_ids(self, seconds=30):
        return wait_until(lambda: self.attempt()["ids"], seconds, "minting")

    def events(self):
        return self.log.read_text()


class Sandbox:
    """A folder with its own `local` registry, and the processes started in it."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.env = plain_environment()
        self.env.update(XDG_STATE_HOME=str(folder / "state"), PATH=f"{BIN}:{os.environ['PATH']}")
        # Each sandbox has its own file of marks, as a separate host would. The file says that the
        # host has been up for a while, so nothing waits. See src/namespaces/host_marks.hpp.
        self.shared = pathlib.Path(tempfile.mkdtemp(prefix="oncely-host-"))
        (self.shared / "oncely-default.marks").write_bytes(b"oncely1\n" + bytes(8))
        self.env["ONCELY_LOCAL_SHARED"] = str(self.shared)
        self.local_file = folder / "state" / "oncely" / "registry.db"

    def start(self, command, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "cwd": self.folder, **options}
        process = subprocess.Popen([str(word) for word in command],
                                   env={**self.env, **(env or {})}, **options)
        self.processes.append(process)
        return process

    def execute(self, command, status=0, stdin=b"", env=None, timeout=120, **options):
        """Runs a command to its end. Its exit status must be `status`, unless that is None."""
        process = self.start(command, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             stderr=subprocess.PIPE, **options)
        out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout)
        result = subprocess.CompletedProcess(command, process.returncode, out.decode(),
                                             err.decode())
        assert status in (None, result.returncode), result
        return result

    def run(self, *arguments, **options):
        return self.execute([ONCELY, *arguments], **options)

    def ids(self, *arguments, **options):
        return [int(line) for line in self.run("new", *arguments, **options).stdout.splitlines()]

    def json(self, *arguments, **options):
        """Runs the command with --json, and returns the one object that it prints."""
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def fails(self, *arguments, status=1, **options):
        """Runs a command that must fail and print no result, and returns its stderr."""
        result = self.run(*arguments, status=status, **options)
        assert result.stdout == ""
        return result.stderr

    def clock(self):
        return FakeClock(self.folder / f"clock-{time.monotonic_ns()}")

    def worker(self, registry, clock=None, wait=True, env=None, **options):
        env = {**(env or {}),
               **{f"ONCELY_{name.upper()}": str(value) for name, value in options.items()}}
        env.update(clock.env if clock else {}, ONCELY_REGISTRY=registry)
        log = self.folder / f"worker-{len(self.processes)}.log"
        with log.open("w") as events:
            process = self.start([BIN / "worker"], env, stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, stderr=events, bufsize=0)
        worker = Worker(process, log)
        if wait:
            opened = worker.reply()
            assert "node" in opened, opened
        return worker

    def stop_gracefully(self):
        """Asks every process to exit. A killed process would skip its shutdown and leak check."""
        running = [process for process in self.processes if process.poll() is None]
        for process in running:
            process.send_signal(signal.SIGCONT)
            if process.stdin:
                process.stdin.close()
            else:
                process.terminate()
        for process in running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)

    def close(self):
        if SANITIZER_FLAGS:
            self.stop_gracefully()
        for process in self.processes:
            with process:
                process.kill()
            # libfaketime leaves these files behind when its process is killed.
            for name in ("faketime_shm_", "sem.faketime_sem_"):
                pathlib.Path(f"/dev/shm/{name}{process.pid}").unlink(missing_ok=True)
        shutil.rmtree(self.shared, ignore_errors=True)
