"""Programs that were written for release 0.1.0 compile and run unchanged with this build."""

import importlib.util
import os
import re

import pytest

from first_release import first_release
from harness import BIN, ROOT, parts, rising

NAMES = ROOT / "tests" / "programs" / "first_release_names.cpp"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
C_PARTS = ["snowflake", "forking", "tickets", "wide", "errors"]

# They start no server, but they are too slow for `./test quick`.
pytestmark = pytest.mark.server


@pytest.fixture
def installed(box):
    """Installs this build, and returns a function that compiles a.out against it."""
    prefix = box.folder / "prefix"
    box.execute(["cmake", "--install", BIN.parent, "--prefix", prefix])
    box.env.update(PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig", LD_LIBRARY_PATH=f"{prefix}/lib",
                   ONCELY_REGISTRY="local")

    def compile_program(source):
        compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++20"]
        module = "oncely" if source.suffix == ".c" else "oncely++"
        flags = box.execute(["pkg-config", "--cflags", "--libs", module]).stdout.split()
        box.execute([*compiler, *STRICT, "-pthread", source, *flags], timeout=600)
    return compile_program


def test_its_examples_build_with_its_own_cmake_file(box, installed):
    box.execute(["cmake", "-S", first_release() / "examples", "-B", "build", "-GNinja",
                 f"-DCMAKE_PREFIX_PATH={box.folder}/prefix"], timeout=600)
    box.execute(["cmake", "--build", "build"], timeout=600)
    first = re.fullmatch(r"(\d+) from node 0\n", box.execute(["build/example_mint"]).stdout)[1]
    assert int(first) < int(box.execute(["build/example_mint_c"]).stdout)


def test_its_forking_program(box, installed):
    installed(first_release() / "tests" / "programs" / "forker.cpp")
    box.run("registry", "init", "--lease", "6s")
    *children, parent = box.execute(["./a.out"]).stdout.split()
    assert len(set(children)) == 20
    assert parts(parent)[1] not in {parts(number)[1] for number in children}


def test_its_program_that_links_only_the_ids_component(box, installed):
    box.execute(["cmake", "-S", first_release() / "tests" / "programs" / "ids_only", "-B", "build",
                 "-GNinja", f"-DCMAKE_PREFIX_PATH={box.folder}/prefix"], timeout=600)
    box.execute(["cmake", "--build", "build"], timeout=600)
    ids = box.execute(["build/ids_only"]).stdout.split()
    assert len(set(ids)) == 18_000 and rising(ids[0::3]) and rising(ids[1::3])


def test_a_program_that_uses_every_cpp_name_compiles_against_both_releases(box, installed):
    box.execute(["c++", "-std=c++20", *STRICT, "-fsyntax-only", f"-I{first_release()}/include",
                 NAMES], timeout=600)
    installed(NAMES)
    box.run("counter", "init", "orders")
    assert box.run("--version").stdout == "oncely " + box.execute(["./a.out"]).stdout


def run_c_user(box):
    box.run("counter", "init", "orders")
    for part in C_PARTS:
        box.execute(["./a.out", part])


def test_its_c_program_compiles_against_todays_header(box, installed):
    installed(first_release() / "tests" / "programs" / "c_user.c")
    run_c_user(box)


def test_its_c_program_runs_with_todays_library_without_being_linked_again(box, installed):
    old = first_release("oncely_c")
    box.execute(["cc", "-pthread", f"-I{old}/include", old / "tests" / "programs" / "c_user.c",
                 f"-L{old}/build/src/capi", "-loncely"])
    assert f"{box.folder}/prefix/lib/liboncely.so.1" in box.execute(["ldd", "a.out"]).stdout
    run_c_user(box)


@pytest.mark.parametrize("name, arguments", [
    ("snowflake_ids_rise_and_decode", []),
    ("the_environment_names_the_registry", []),
    ("a_namespace_with_datacenters_keeps_its_layout", []),
    ("bad_input_is_named", []),
    ("every_error_code_has_an_exception_that_survives_pickling", []),
    ("tickets", []),
    ("wide_kinds_and_masking", []),
    ("multiprocessing_children_get_nodes_and_release_them", ["fork"]),
    ("gunicorn_with_preload", []),
])
def test_its_python_programs(box, name, arguments):
    """Each of the old tests holds a program. It imports today's harness, and so today's package."""
    path = first_release() / "tests" / "system" / "test_python.py"
    spec = importlib.util.spec_from_file_location("first_release_python", path)
    old_tests = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(old_tests)
    box.env.update(PYTHONPATH=os.pathsep.join([f"{BIN.parent}/python", str(old_tests.USERS)]),
                   PYTHONDONTWRITEBYTECODE="1")
    getattr(old_tests, f"test_{name}")(box, *arguments)
