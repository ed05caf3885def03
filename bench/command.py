#!/usr/bin/env python3
"""Measures the CPU time of whole runs of the command, beside `cat` on an empty file. The arguments
name the programs to measure. The default is the one that `./test` builds."""

import os
import pathlib
import shutil
import statistics
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[1]
ROUNDS = 300
# The arguments of each run, and the largest ratio that the project aims for.
TARGETS = {("new", "uuid7"): 3, ("inspect", "397015430758400000"): 3, ("new",): 5}


def cpu_ms(command: tuple[str, ...], env: dict[str, str]) -> float:
    """Runs the command once, and returns its user and system time."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, env, file_actions=quiet), 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return float(usage.ru_utime + usage.ru_stime) * 1000


def measure(program: str) -> None:
    cat = (shutil.which("cat") or "/bin/cat", os.devnull)
    times: dict[tuple[str, ...], list[float]] = {cat: []}
    times.update({(program, *arguments): [] for arguments in TARGETS})
    with tempfile.TemporaryDirectory() as folder:
        # In the C locale `cat` reads no locale files, so it is at its fastest.
        env = {"LC_ALL": "C", "XDG_STATE_HOME": folder, "ONCELY_LOCAL_SHARED": folder}
        cpu_ms((program, "new"), env)  # This creates the `local` registry.
        for _ in range(ROUNDS):
            for command, runs in times.items():
                runs.append(cpu_ms(command, env))
    base = statistics.median(times[cat])
    print(f"{program}\n  {'cat':<28}{base:6.2f} ms")
    for arguments, target in TARGETS.items():
        own = statistics.median(times[(program, *arguments)])
        print(f"  {' '.join(arguments):<28}{own:6.2f} ms  ratio {own / base:.2f}  target {target}")


if __name__ == "__main__":
    for path in sys.argv[1:] or [str(ROOT / "build" / "dev" / "bin" / "oncely")]:
        measure(path)
