"""The network and the containers of one pod, made of Linux namespaces that need no privilege."""

import contextlib
import select
import socket
import subprocess
import sys
import threading

# This program keeps a network namespace alive, and answers each byte with a socket made in it.
SOCKET_MAKER = """
import socket, subprocess
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
channel = socket.socket(fileno=0)
while request := channel.recv(1):
    with socket.socket(socket.AF_INET6 if request == b"6" else socket.AF_INET) as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
"""

# The image is this host's /usr and one program. The command's user has no capabilities.
ENTER_ROOT = """
root=$1 program=$2 host=$3 access=$4 user=$5; shift 5
hostname "$host"
mount --bind "$root" "$root"
cd "$root"
mount --rbind /usr usr
mount -o remount,bind,ro usr
mount --rbind /proc proc
mount --bind /dev/null dev/null
mount --bind /dev/urandom dev/urandom
mount --bind -o ro "$program" "image/${program##*/}"
pivot_root . host
umount --lazy --no-mtab /host
mount --no-mtab -o "remount,bind,$access" /
exec unshare --map-user="$user" --map-group="$user" env -i "$@"
"""
TOOLS = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
# No other host can be reached from the namespace. This is the pod's address within it.
POD_ADDRESS = "127.0.0.2"


def copy_both_ways(inside, port):
    with inside, contextlib.suppress(OSError):
        with socket.create_connection(("127.0.0.1", port)) as outside:
            while True:
                for end in select.select([inside, outside], [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    (outside if end is inside else inside).sendall(data)


def relay(listener, port):
    with listener, contextlib.suppress(OSError):
        while True:
            threading.Thread(target=copy_both_ways, args=(listener.accept()[0], port),
                             daemon=True).start()


class Network:
    """A network namespace in which only the given `ports` of this host's loopback are reachable."""

    def __init__(self, ports):
        self.lock = threading.Lock()
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.holder = subprocess.Popen(
                ["unshare", "--map-root-user", "--net", sys.executable, "-S", "-c", SOCKET_MAKER],
                stdin=theirs, env=TOOLS)
        self.listeners = [self.socket() for _ in ports]
        for listener, port in zip(self.listeners, ports):
            listener.bind(("127.0.0.1", port))
            listener.listen()
            threading.Thread(target=relay, args=(listener, port), daemon=True).start()

    def socket(self, ipv6=False):
        with self.lock:
            self.channel.sendall(b"6" if ipv6 else b"4")
            descriptors = socket.recv_fds(self.channel, 1, 1)[1]
        if not descriptors:
            raise ConnectionError("the pod's network is gone")
        return socket.socket(fileno=descriptors[0])

    def connect(self, port, timeout=30, address=POD_ADDRESS):
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(self.socket(":" in address))
            connection.settimeout(timeout)
            connection.connect((address, port))
            on_failure.pop_all()
        return connection

    def close(self):
        for listener in self.listeners:
            listener.shutdown(socket.SHUT_RDWR)
        with self.lock:
            self.channel.close()
        self.holder.wait()


class Container:
    """A root folder with one `program` on its PATH, and `files` as {path: (bytes, mode)}."""

    def __init__(self, network, root, program, files, host, user, read_only):
        self.launcher = [
            "nsenter", f"--target={network.holder.pid}", "--user", "--net",
            "--preserve-credentials", "unshare", "--mount", "--uts", "sh", "-ec", ENTER_ROOT, "-",
            root, program, host, "ro" if read_only else "rw", str(user), "PATH=/image"]
        for folder in ("usr", "proc", "dev", "image", "host"):
            (root / folder).mkdir(parents=True)
        for folder in ("bin", "sbin", "lib", "lib64"):
            (root / folder).symlink_to(f"usr/{folder}")
        for name in ("dev/null", "dev/urandom", f"image/{program.name}"):
            (root / name).touch()
        for name, (content, mode) in files.items():
            path = root / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            # Here the user owns the file. In a real pod root does, and the user is among "others".
            path.chmod((mode & 0o7) * 0o111)

    def start(self, command, variables, **options):
        assignments = [f"{name}={value}" for name, value in variables.items()]
        return subprocess.Popen([*self.launcher, *assignments, *command], env=TOOLS, **options)
