"""Builds the programs that drive the Go client."""

import fcntl
import functools
import os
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


def driver() -> list[str]:
    return [program("driver")]
