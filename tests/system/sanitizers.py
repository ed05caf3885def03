"""Runs the tests against a build that has sanitizers, and turns each report into a failure.

Many tests ignore a process's exit status and stderr, or kill it. So the sanitizers write their
reports to files, and the folder of those files is checked after every test.
"""

import os
import pathlib
import shutil
import tempfile

import pytest

from harness import SANITIZER_FLAGS

FIXTURES = pathlib.Path(__file__).parent / "fixtures"
REPORTS = pytest.StashKey[pathlib.Path]()


def pytest_configure(config):
    if not SANITIZER_FLAGS:
        return
    folder = config.stash[REPORTS] = pathlib.Path(tempfile.mkdtemp(prefix="oncely-reports-"))
    folder.chmod(0o777)  # Some tests run the command as another user.
    config.add_cleanup(lambda: shutil.rmtree(folder))
    # An allocator that gives memory back reads the clock, which crashes or hangs libfaketime.
    common = f"log_path={folder}/report log_exe_name=1 allocator_release_to_os_interval_ms=-1"
    os.environ.update(
        ASAN_OPTIONS=f"{common} handle_abort=1",  # A failed assertion is a report too.
        LSAN_OPTIONS=f"print_suppressions=0 suppressions='{FIXTURES}/lsan-suppressions.txt'",
        UBSAN_OPTIONS=f"{common} print_stacktrace=1",
        # A forked child starts a keeper thread, which TSan refuses by default.
        TSAN_OPTIONS=f"{common} die_after_fork=0 atexit_sleep_ms=0 "
                     f"suppressions='{FIXTURES}/tsan-suppressions.txt'")


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item):
    """Runs after the fixtures have ended their processes, because a leak shows only at exit."""
    if not SANITIZER_FLAGS:
        return
    reports = []
    for path in sorted(item.config.stash[REPORTS].iterdir()):
        reports.append(f"{path.name}:\n{path.read_text(errors='replace')}")
        path.unlink()
    if reports:
        pytest.fail("\n".join(["A sanitizer made a report.", *reports]), pytrace=False)
