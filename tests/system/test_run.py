"""./run on systems other than Debian 12, for which this machine stands in."""

import json
import re
import shutil

import pytest

from harness import ROOT
from other_system import on_system, programs_without

FEDORA = "ID=fedora\nVERSION_ID=42"
UBUNTU = 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"'
STOPPED = "the test stops the build here"


@pytest.fixture
def clone(box):
    ignored = shutil.ignore_patterns(".git", "build", "dist", "tests", "clients", "venv")
    return shutil.copytree(ROOT, box.folder / "clone", symlinks=True, ignore=ignored)


def stop_at_the_first_object(box, *absent):
    """./run compiles through ccache, so a ccache that fails spares a test the whole build."""
    programs = programs_without(box, "ccache", "apt-get", "sudo", *absent)
    (programs / "ccache").write_text(f"#!/bin/sh\necho '{STOPPED}' >&2\nexit 1\n")
    (programs / "ccache").chmod(0o755)
    box.env["PATH"] = str(programs)


def compiled(clone):
    commands = json.loads((clone / "build/release/compile_commands.json").read_text())
    return {command["file"].removeprefix(f"{clone}/") for command in commands}


def notes(result):
    return re.findall(r"^Leaving out .*", result.stderr, re.M)


@pytest.mark.parametrize("release, remedy", [
    (UBUNTU, "apt-get install libfmt-dev libcsv-dev"),
    ('ID=debian\nVERSION_ID="13"', "apt-get install libfmt-dev libcsv-dev"),
    (FEDORA, "dnf install fmt-devel libcsv-devel"),
    ('ID="rocky"\nID_LIKE="rhel centos fedora"',
     "(with EPEL and CRB enabled) dnf install fmt-devel libcsv-devel"),
    ("ID=manjaro\nID_LIKE=arch",
     "pacman -S fmt; and build from source what Debian calls libcsv-dev"),
    ("ID=alpine", "apk add fmt-dev; and build from source what Debian calls libcsv-dev"),
    ("ID=gentoo", "install your system's equivalents of Debian's libfmt-dev libcsv-dev"),
])
def test_packages_are_named_in_the_systems_terms(box, release, remedy):
    command = [*on_system(box, release), "sh", ROOT / "cmake/install-command.sh", "fmt", "csv"]
    assert box.execute(command).stdout == f"{remedy}\n"


def test_the_survey_asks_for_what_the_build_asks_for_and_can_name_each_package():
    survey = (ROOT / "cmake/surveying.cmake").read_text()
    rows = {row[0]: row for line in (ROOT / "cmake/packages.txt").read_text().splitlines()
            if (row := line.split()) and row[0] != "#"}
    assert {len(row) for row in rows.values()} == {6}
    assert set(re.findall(r"^ +oncely_look_for_\w+\(([\w-]+)", survey, re.M)) == (
        rows.keys() - {"compiler", "cmake", "make"})
    files = [ROOT / "cmake/compiling.cmake",
             *(path for folder in ("src", "apps", "bindings") for name in ("CMakeL*", "*.cmake")
               for path in (ROOT / folder).rglob(name))]
    needed = {need for path in files for need in re.findall(
        r"^[^#\n]*(?:find_package\(|\bPACKAGE )([\w-]+(?: [\d.]+)?)", path.read_text(), re.M)}
    surveyed = re.findall(r"^ +oncely_look_for_package\(([\w-]+(?: [\d.]+)?)", survey, re.M)
    assert needed - {"Threads"} == set(surveyed)


def test_missing_programs_are_named_with_all_that_a_build_can_use(box, clone):
    stop_at_the_first_object(box, "cmake", "ninja", "make", "c++", "g++", "clang++")
    link = box.folder / "oncely"
    link.symlink_to("clone/run")
    complaint, remedy = box.execute([*on_system(box, FEDORA), link], 1).stderr.splitlines()
    assert "CMake 3.25 or later, ninja or make, a C++ compiler" in complaint
    assert remedy.startswith("  dnf install gcc-c++ cmake make fmt-devel json-devel")


@pytest.mark.long
def test_missing_libraries_are_named_together_before_anything_is_built(box, clone):
    stop_at_the_first_object(box)
    result = box.execute([*on_system(box, FEDORA, ["fmt", "simdjson"]), clone / "run"], 1)
    assert "To install: dnf install fmt-devel simdjson-devel\n" in result.stderr
    assert result.stderr.count("CMake Error") == 1 and STOPPED not in result.stderr
    assert STOPPED in box.execute([*on_system(box, FEDORA), clone / "run"], 1).stderr


@pytest.mark.long
def test_a_part_is_left_out_until_its_library_is_installed(box, clone):
    stop_at_the_first_object(box)
    parts = {"src/registry/zookeeper.cpp", "src/registry/etcd.cpp", "apps/server/metrics.cpp"}
    lacking = [*on_system(box, UBUNTU, ["zookeeper", "curl", "spdlog"]), clone / "run"]
    first = box.execute(lacking, 1)
    assert STOPPED in first.stderr and not parts & compiled(clone)
    assert [note.split("apt-get install ")[1].split()[0] for note in notes(first)] == [
        "libcurl4-openssl-dev", "libzookeeper-mt-dev", "libspdlog-dev"]
    assert "src/registry/postgres.cpp" in compiled(clone)
    assert not notes(box.execute(lacking, 1))
    last = box.execute([*on_system(box, UBUNTU), clone / "run"], 1)
    assert STOPPED in last.stderr and not notes(last) and parts <= compiled(clone)


@pytest.mark.long
def test_run_builds_with_make_and_clang_and_without_linuxs_own_tools(box, clone):
    programs = programs_without(box, "ninja", "ninja-build", "flock", "nproc", "apt-get", "sudo")
    box.env.update(PATH=str(programs), CXX="clang++-22", CCACHE_BASEDIR=str(clone))
    system = on_system(box, FEDORA, ["zookeeper"])
    # Both ends of the pipe want to build, so one has to wait for the other.
    first = box.execute([*system, "bash", "-eo", "pipefail", "-c", "./run new | ./run inspect"],
                        cwd=clone, timeout=3600)
    assert "snowflake" in first.stdout and len(notes(first)) == 1
    assert "clang++-22" in (clone / "build/release/compile_commands.json").read_text()
    again = box.execute([*system, clone / "run", "new"])
    assert again.stdout.strip().isdigit() and again.stderr == ""
    refusal = box.execute(
        [*system, clone / "run", "new", "--registry", "zookeeper://127.0.0.1:1"], 1)
    assert "-DONCELY_WITH_ZOOKEEPER=ON" in refusal.stderr
