"""The packages of a release, and roots that hold nothing but what a package claims to need."""

import os
import pathlib
import re
import shutil
import subprocess

import pytest

from harness import ROOT, plain_environment
from servers.conda import conda_environment

ARCHES = ["x86_64", "aarch64"]
VERSION = ".".join(re.findall(r"^#define ONCELY_VERSION_[A-Z]+ (\d+)$",
                              (ROOT / "include/oncely/version.h").read_text(), re.M))
OLD_GLIBC = re.compile(r"ld-|lib(c|m|dl|rt|pthread|util|resolv|nss_files|nss_dns)[.-].*so|libc.so")
EMULATOR_FILES = ["--ro-bind", "/usr/bin/qemu-aarch64-static", "/qemu", "--proc", "/proc"]
EMULATOR = ["/qemu", "-cpu", "cortex-a72"]


@pytest.fixture(scope="session")
def dist():
    """The folder of a release. ONCELY_TEST_DIST names one that has been built already."""
    if folder := os.environ.get("ONCELY_TEST_DIST"):
        return pathlib.Path(folder).resolve()
    if not shutil.which("micromamba"):
        pytest.skip("a release is built with micromamba, which is not installed")
    subprocess.run([ROOT / "scripts" / "package"], env=plain_environment(), check=True,
                   timeout=3 * 3600)
    return ROOT / "dist"


def add_old_glibc(folder, arch):
    """Copies glibc 2.28, as Red Hat Enterprise Linux 8 has it, into `folder`."""
    roots = conda_environment("glibc", "sysroot_linux-64=2.28", "sysroot_linux-aarch64=2.28")
    (folder / "lib64").mkdir(parents=True)
    (folder / "lib").symlink_to("lib64")
    for path in (roots / f"{arch}-conda-linux-gnu/sysroot/lib64").iterdir():
        if OLD_GLIBC.match(path.name):
            shutil.copy(path, folder / "lib64")
    assert (folder / "lib64" / "libc-2.28.so").exists()


class Root:
    """Runs commands in a read-only root with the files in `folder`, as a user with no name."""

    def __init__(self, folder, arch, user=4711):
        self.folder, self.arch, self.user = folder, arch, user
        self.mounts = []

    def write(self, path, text):
        file = self.folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def share(self, path, writable=False):
        """Makes a path of this host appear under the same name."""
        self.mounts += ["--bind" if writable else "--ro-bind", path, path]

    def command(self, *words, **variables):
        files = [word for path in self.folder.iterdir()
                 for word in (["--symlink", os.readlink(path)] if path.is_symlink()
                              else ["--ro-bind", path]) + [f"/{path.name}"]]
        emulated = self.arch != "x86_64"
        return ["bwrap", "--die-with-parent", "--unshare-user", "--uid", self.user,
                "--gid", self.user, *files, *self.mounts, *(EMULATOR_FILES if emulated else []),
                "--remount-ro", "/", "--chdir", "/", "--clearenv",
                *(word for pair in variables.items() for word in ("--setenv", *pair)),
                *(EMULATOR if emulated else []), *words]


def root_with_old_glibc(box, arch):
    root = Root(box.folder / "root", arch)
    add_old_glibc(root.folder, arch)
    root.write("/etc/hosts", "127.0.0.1 registry.test\n")
    root.write("/etc/nsswitch.conf", "hosts: files\n")
    return root
