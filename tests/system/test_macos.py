"""The libraries and the command compile and link for macOS, with zig. Nothing here runs them."""

import os
import pathlib
import re
import shlex
import subprocess
import sysconfig

import pytest

from harness import ROOT
from servers.conda import conda_environment

pytestmark = pytest.mark.long

BUILD = ROOT / "build" / "macos"
CROSS = BUILD / "cross"
HEADERS = ["libsqlite3-dev", "libssl-dev", "libcurl4-openssl-dev", "libpq-dev", "libmariadb-dev",
           "libhiredis-dev", "libzookeeper-mt-dev", "libfmt-dev", "nlohmann-json3-dev",
           "libcli11-dev", "libtomlplusplus-dev", "libboost1.74-dev", "libspdlog-dev",
           "prometheus-cpp-dev", "libcsv-dev", "libsimdjson-dev", "libabsl-dev", "pybind11-dev"]
CLIENTS = ["sqlite3", "crypto", "curl", "pq", "mariadb", "hiredis", "zookeeper_mt"]
LIBRARIES = pathlib.Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
ENVIRONMENT = {**os.environ, "ONCELY_TEST_CROSS": str(CROSS),
               "ZIG_GLOBAL_CACHE_DIR": f"{BUILD}/zig", "ZIG_LOCAL_CACHE_DIR": f"{BUILD}/zig"}


def run(*command):
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=3600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def configured():
    zig = shlex.quote(str(conda_environment("zig", "zig=0.15") / "bin" / "zig"))
    for folder in ("bin", "lib"):
        (CROSS / folder).mkdir(parents=True, exist_ok=True)
    # Without these flags, zig adds UBSan and debug information to a build that is not optimised.
    compiler = "c++ -target aarch64-macos.13.3 -fno-sanitize=undefined -g0"
    for tool in (compiler, "ar", "ranlib"):
        script = CROSS / "bin" / tool.split()[0]
        script.write_text(f'#!/bin/sh\nexec {zig} {tool} "$@"\n')
        script.chmod(0o755)
    # /usr/include itself would bring glibc's headers, and so hide what macOS lacks.
    for path in run("dpkg-query", "--listfiles", *HEADERS).splitlines():
        header = re.fullmatch(rf"/usr/include/(?:{LIBRARIES.name}/)?(.+)", path)
        if header and os.path.isfile(path) and not (link := CROSS / "include" / header[1]).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    for name in ("mariadb", "hiredis", "zookeeper_mt", "csv", "iconv"):
        if not (archive := CROSS / "lib" / f"lib{name}.a").exists():
            run(CROSS / "bin" / "ar", "rc", archive)
    run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DBUILD_TESTING=OFF",
        "--toolchain", ROOT / "tests" / "macos" / "toolchain.cmake", "-DONCELY_WERROR=ON",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O0", f"-DCMAKE_EXE_LINKER_FLAGS_RELEASE=-L{CROSS}/lib")


def build(target, file):
    run("ninja", "-C", BUILD, "-j", str(len(os.sched_getaffinity(0))), target)
    return BUILD / file


def kind_of(path):
    return run("file", "--brief", "--dereference", path)


def defined_by(path, *options):
    lines = run("llvm-nm-22", "--defined-only", "--extern-only", "-j", *options, path).split()
    return {name.split("@")[0] for name in lines}


def check_that_only_these_are_missing(path, c_libraries, namespaces):
    """The linker has bound all that macOS's own libraries have, by the list that zig brings."""
    missing = set(re.findall(r"external _(\S+)$",
                             run("llvm-nm-22", "-m", "--undefined-only", path), re.M))
    missing -= {"iconv", "iconv_open", "iconv_close"}  # macOS's libiconv is not on that list.
    for library in c_libraries:
        theirs = defined_by(LIBRARIES / f"lib{library}.so", "--dynamic")
        assert missing & theirs, f"nothing uses lib{library}, so a back end was left out"
        missing -= theirs
    prefixes = "|".join(f"{len(name)}{name}" for name in namespaces)
    assert not {name for name in missing if not re.match(rf"_Z(T[VIS])?NK?({prefixes})", name)}


def test_the_c_library_links_with_every_back_end(configured):
    library = build("oncely_c", "src/capi/liboncely.dylib")
    assert kind_of(library).startswith("Mach-O 64-bit arm64 dynamically linked shared library")
    check_that_only_these_are_missing(library, CLIENTS, ["fmt"])


def test_the_command_links_with_its_service(configured):
    command = build("oncely_cli", "bin/oncely")
    assert kind_of(command).startswith("Mach-O 64-bit arm64 executable")
    check_that_only_these_are_missing(command, [*CLIENTS, "ssl", "csv"],
                                      ["fmt", "simdjson", "prometheus", "absl"])
