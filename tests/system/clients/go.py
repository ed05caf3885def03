"""Builds the programs that drive the Go client."""

import fcntl
import functools
import os
import pathlib
import subprocess

from harness import ROOT

MODULE = ROOT / "clients" / "go"
BUILD = ROOT / "build" / "clients" / "go"
# With these settings Go downloads nothing, and does not ask git about the checkout.
OFFLINE = {"GOPROXY": "off", "GOWORK": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}


@functools.cache
def program(name: str) -> str:
    """Returns the path of the program that is built from clients/go/internal/NAME."""
    BUILD.mkdir(parents=True, exist_ok=True)
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["go", "build", "-o", BUILD / name, f"./internal/{name}"], cwd=MODULE,
                       env={**os.environ, **OFFLINE}, check=True, timeout=600)
    return str(BUILD / name)


def newest_go() -> pathlib.Path:
    """Returns the newest Go of conda-forge, which is installed on first use."""
    prefix = pathlib.Path(f"/var/tmp/oncely-go-{os.geteuid()}")
    if not (prefix / "complete").exists():
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge",
                        "go-nocgo"], check=True, timeout=1200)
        (prefix / "complete").touch()
    return prefix / "bin" / "go"


def driver() -> list[str]:
    return [program("driver")]
