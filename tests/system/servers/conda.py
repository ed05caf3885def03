"""The programs that Debian lacks, and that ./test installs from conda-forge."""

import fcntl
import hashlib
import os
import pathlib
import shutil
import subprocess
import unittest


def left_out(package):
    """Whether ./test has said that it leaves out `package`, because micromamba is missing."""
    return package in os.environ.get("ONCELY_TEST_LEFT_OUT", "").split()


def conda_program(package, name):
    """The path of a program, where `package` is a name in scripts/setup.sh, such as "valkey-9"."""
    if left_out(package):
        raise unittest.SkipTest(f"{package} is not installed")
    variable = f"ONCELY_TEST_{package.split('-')[0].upper()}_BIN"
    folder = os.environ.get(variable) or f"/var/tmp/oncely-{package}-{os.geteuid()}/bin"
    path = pathlib.Path(folder, name)
    assert path.exists(), f"{path} is missing; ./test installs it with micromamba"
    return path


def conda_environment(name, *arguments):
    """The folder of an environment that a long test makes for itself, and keeps for later runs."""
    if not shutil.which("micromamba") and os.environ.get("CI") != "true":
        raise unittest.SkipTest(f"{name} needs micromamba, which is not installed")
    digest = hashlib.sha256(" ".join(arguments).encode()).hexdigest()[:8]
    folder = pathlib.Path(f"/var/tmp/oncely-{name}-{digest}-{os.geteuid()}")
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.lexists(folder):
            assert folder.lstat().st_uid == os.geteuid(), f"{folder} is another user's; remove it"
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge",
                            "--override-channels", *arguments], check=True, timeout=1200)
            (folder / ".complete").touch()
    return folder
