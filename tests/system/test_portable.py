"""The build with ONCELY_PORTABLE_OS, which runs on Linux most of the code that macOS would run."""

import os
import pathlib
import shutil
import subprocess
import sys
import uuid

import pytest

from harness import BIN, ROOT

PORTABLE = ROOT / "build" / "portable" / "bin"
LINUX_CALLS = {"adjtimex", "explicit_bzero", "getrandom", "madvise", "pthread_setname_np",
               "renameat2", "sigtimedwait", "statfs", "statx"}
NARROW = ["--layout", "time:41,node:10,sequence:2"]  # 4,000 IDs borrow a whole second
SYSTEM_TESTS = [
    "test_audit.py", "test_c.py", "test_clocks.py", "test_local.py", "test_serve_limits.py",
    "test_zookeeper.py",
    "test_doctor.py::test_a_sound_registry_has_no_fault[sqlite]",
    "test_doctor.py::test_a_sound_registry_has_no_fault[zookeeper]",
    "test_mysql.py::test_a_dropped_idle_connection_is_replaced",
    "test_mysql.py::test_tls_is_verified_both_ways_and_a_crash_under_it_is_survived",
    "test_unit.py::test_the_unit_tests_pass",
]


@pytest.fixture(scope="module")
def portable():
    subprocess.run(["bash", "-c", "source scripts/setup.sh && build portable oncely_cli oncely_c "
                    "unit_tests registry_contract registry_probe worker"],
                   cwd=ROOT, check=True, timeout=3600)
    return PORTABLE / "oncely"


@pytest.mark.long
def test_the_calls_of_linux_are_absent(box, portable):
    def calls_of(path):
        listed = box.execute(["nm", "-D", "--undefined-only", "--format=just-symbols", path]).stdout
        return {name.split("@")[0].strip("_").removesuffix("_chk") for name in listed.split()}

    assert LINUX_CALLS <= calls_of(BIN / "oncely")
    for path in (portable, PORTABLE.parent / "src" / "capi" / "liboncely.so"):
        assert not LINUX_CALLS & calls_of(path)


@pytest.mark.long
def test_the_unit_tests_and_the_system_tests_of_those_calls_pass(portable):
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-n", "4", "-m", "not long",
                    *SYSTEM_TESTS], cwd=ROOT / "tests" / "system", check=True, timeout=1800,
                   env={**os.environ, "ONCELY_TEST_BIN": str(PORTABLE)})


@pytest.mark.long
@pytest.mark.parametrize("users", [("one", "one"), ("one", "another")], ids=" and ".join)
def test_both_builds_share_local_and_never_repeat(box, portable, users):
    namespace = f"test-{uuid.uuid4().hex}"
    del box.env["ONCELY_LOCAL_SHARED"]
    try:
        runs = [box.start([program, "new", "-n", "4000", "--namespace", namespace, *NARROW],
                          {"XDG_STATE_HOME": str(box.folder / user)}, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL)
                for program, user in list(zip((BIN / "oncely", portable), users)) * 2]
        ids = [line for run in runs for line in run.communicate(timeout=60)[0].split()]
    finally:
        pathlib.Path(f"/dev/shm/oncely-{namespace}.marks").unlink()
    assert len(set(ids)) == len(ids) == 16000


@pytest.mark.long
def test_a_replaced_sqlite_file_is_a_loss_and_a_change_of_build_is_not(box, portable):
    box.env["ONCELY_REGISTRY"] = "sqlite:ids.db"
    box.run("registry", "init")
    box.run("counter", "init", "c")
    ticket = ["new", "ticket", "--counter", "c"]
    tickets = [box.execute([program, *ticket]).stdout for program in (portable, BIN / "oncely") * 2]
    assert len(set(tickets)) == 4
    shutil.copy(box.folder / "ids.db", box.folder / "copy.db").rename(box.folder / "ids.db")
    assert "frozen" in box.execute([portable, *ticket], status=1).stderr


@pytest.mark.parametrize("line, name", [
    ("pipe2(ends, 0);", "pipe2"), ("#include <sys/vfs.h>", "<sys/vfs.h>"),
    ('open("/proc/self/exe");', "/proc"), ("read_clock(CLOCK_BOOTTIME);", "CLOCK_BOOTTIME")])
def test_the_linter_keeps_the_calls_of_linux_in_their_folder(box, line, name):
    shutil.copytree(ROOT / "scripts", box.folder / "scripts")
    shutil.copy(ROOT / "CONTRIBUTING.md", box.folder)
    for file in ("src/os/file.cpp", "apps/cli/file.cpp"):
        (box.folder / file).parent.mkdir(parents=True)
        (box.folder / file).write_text(line)
    check = [sys.executable, "scripts/check_structure.py"]
    box.execute([*check, "src/os/file.cpp"])
    assert f"{name} is not portable" in box.execute([*check, "apps/cli/file.cpp"], status=1).stderr
