"""Compiles the Java client with its conformance driver."""

import fcntl
import hashlib
import pathlib
import shutil
import subprocess

from harness import ROOT

CLIENT = ROOT / "clients" / "java"
BUILD = ROOT / "build" / "clients" / "java"
# These make a short-lived JVM start sooner and use less memory.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


def classes(name: str, folder: pathlib.Path) -> str:
    """Returns a class path of the client and the sources in `folder`, compiled if they changed."""
    sources = sorted([*CLIENT.glob("src/main/**/*.java"), *folder.glob("**/*.java")])
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    output = BUILD / name
    BUILD.mkdir(parents=True, exist_ok=True)
    with (BUILD / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (output / digest).exists():
            shutil.rmtree(output, ignore_errors=True)
            subprocess.run(["javac", *(f"-J{flag}" for flag in QUICK_JVM), "--release", "17",
                            "-d", output, *sources], check=True, timeout=300)
            (output / digest).touch()
    return str(output)


def driver() -> list[str]:
    return ["java", *QUICK_JVM, "-cp", classes("driver", CLIENT / "driver"), "oncely.Driver"]


def forms_program() -> list[str]:
    return ["java", *QUICK_JVM, "-cp", classes("driver", CLIENT / "driver"), "oncely.Forms"]
