"""Checks the folders' includes, that the library returns errors, and that src/os/ alone uses Linux.

scripts/lint runs it on the C++ files that it is given. CONTRIBUTING.md explains the rules.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A file may include headers from its own folder, and from the folders that come later in the table
# of CONTRIBUTING.md. The table is read here so that it cannot go out of date.
FOLDERS = re.findall(r"^\| `(?:apps|src)/(\w+)/` \|", (ROOT / "CONTRIBUTING.md").read_text(), re.M)

# These hold public calls that are documented to throw, or failures that no caller can handle.
MAY_THROW = (
    "src/capi/",
    "src/diagnostics/",
    "src/layout/id.cpp",
    "src/os/entropy.cpp",
    "src/os/fork.cpp",
    "src/os/host.cpp",
    "src/os/poller.cpp",
    "src/os/shared_objects.cpp",
    "src/os/shared_threads.cpp",
    "src/snowflake/pool.cpp",
    "src/snowflake/snowflake.cpp",
    "src/testing/manual_clock.cpp",
    "src/tickets/tickets.cpp",
)

# Calls, constants, headers and paths that macOS lacks, or has in another form.
LINUX_ONLY = re.compile(
    r"\b(?:accept4|adjtimex|dup3|(?:posix_)?fadvise|(?:posix_)?fallocate|fdatasync|f?statfs|statx"
    r"|getauxval|getrandom|gettid|explicit_bzero|madvise|memrchr|mremap|pipe2|ppoll|prctl|renameat2"
    r"|sched_[gs]etaffinity|secure_getenv|sigtimedwait|sigwaitinfo|syscall|clock_nanosleep|dlmopen"
    r"|dlvsym|eventfd|signalfd|memfd_create|(?:epoll|inotify|timerfd)_\w+|pthread_\w+_np)\("
    r"|\b(?:CLOCK_BOOTTIME|CLOCK_\w+_COARSE|MADV_\w+|MSG_MORE|O_DIRECT|O_PATH|O_TMPFILE|POLLRDHUP"
    r"|RTLD_DEEPBIND|SOCK_CLOEXEC|SOCK_NONBLOCK|s6_addr32|st_[acm]tim|__linux__|__GLIBC__)\b"
    r"|<(?:linux/\w+|endian|malloc|sys/(?:auxv|epoll|prctl|random|sysmacros|timex|vfs))\.h>"
    r'|"/(?:proc|sys|dev/shm)\b')


def faults_in(path: str) -> Iterator[tuple[int, str]]:
    top, folder = Path(path).parts[:2]
    if top in ("apps", "src") and folder not in FOLDERS:
        yield 1, f"add {top}/{folder}/ to the table of folders in CONTRIBUTING.md"
        return
    allowed = FOLDERS[FOLDERS.index(folder):] if top in ("apps", "src") else []
    for number, line in enumerate((ROOT / path).read_text().splitlines(), 1):
        code = line.partition("//")[0]
        included = re.match(r'#include "(\w+)/', code)
        if included and top != "bindings" and included[1] not in allowed:
            yield number, f"{folder}/ may not include {included[1]}/; see CONTRIBUTING.md"
        if not path.startswith("src/os/") and (linux := LINUX_ONLY.search(code)):
            name = linux[0].strip('("')
            yield number, f"{name} is not portable; put it behind src/os/platform.hpp"
        if top != "src":
            continue
        if re.search(r"std::optional<Error> [\w:]+\(", code):
            yield number, "return Result<void> in place of an optional Error"
        if re.search(r"\.raise\(\)|\bthrow\b", code) and not path.startswith(MAY_THROW):
            yield number, "return a Result in place of throwing"


def main(paths: list[str]) -> int:
    faults = [f"{path}:{number}: {why}" for path in paths for number, why in faults_in(path)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
