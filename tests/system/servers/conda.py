"""The programs that Debian lacks, and that ./test installs from conda-forge."""

import os
import pathlib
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
