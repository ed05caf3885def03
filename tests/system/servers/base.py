import contextlib
import itertools
import os
import pathlib
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile

from harness import wait_until


def own_ports():
    """Each pytest worker has its own ports, since a port is unbound while its server is down."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    ports = range(10000 + worker, 32000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    return itertools.cycle(random.sample(ports, len(ports)))


PORTS = own_ports()


def free_port():
    """Below the kernel's own range, so that no client takes it while its server restarts."""
    for port in itertools.islice(PORTS, 100):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue
    raise AssertionError("no free port")


@contextlib.contextmanager
def closed_port():
    """An endpoint that refuses connections, and that no other program can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


class Server:
    """A server process and its data folder. Subclasses give command(), ready() and url."""

    restart_is_a_loss = False  # Whether Oncely must assume that each restart lost writes.

    def __init__(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix=f"oncely-{type(self).__name__}-"))
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.process = None
        self.popen_options = {}

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    def adopt(self, path):
        """A copy of a file in the server's own folder."""
        return shutil.copy(path, self.folder)

    def shed_root(self):
        """For servers that refuse to run as root: hands the folder and the process to `nobody`."""
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.popen_options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
            for path in (self.folder, *self.folder.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def set_up(self, *command):
        """Runs a command to its end, as the server's user."""
        result = subprocess.run([str(word) for word in command], cwd=self.folder, text=True,
                                capture_output=True, timeout=180, **self.popen_options)
        assert result.returncode == 0, result.stdout + result.stderr

    def start(self, wait=True):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()], stdin=subprocess.DEVNULL, stdout=log,
                stderr=log, cwd=self.folder, start_new_session=True, **self.popen_options)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        def up():
            assert self.process.poll() is None, self.log.read_text()
            return self.ready()
        wait_until(up, 90, f"the start of {type(self).__name__}")

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def pause(self):
        self.signal(signal.SIGSTOP)

    def resume(self):
        self.signal(signal.SIGCONT)

    def kill(self):
        """A crash: what the server acknowledged must be there after the next start()."""
        if self.process and self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception):
        self.close()
