"""oncely.h and liboncely.so."""

import contextlib
import ctypes
import re
import sqlite3

import pytest

from harness import BIN, C_COMPILER, ROOT, wait_until

LIBRARY = BIN.parent / "src" / "capi" / "liboncely.so"
HEADER = (ROOT / "include" / "oncely" / "oncely.h").read_text()
DECLARED = re.findall(r"^(?!typedef)(\w[\w *]*) (oncely_\w+)\(([^)]*)\);", HEADER, re.M)


@pytest.mark.parametrize("part", ["snowflake", "forking", "tickets", "wide", "errors", "layouts",
                                  "masking", "figures", "environment", "admin", "pool"])
@pytest.mark.sanitize
def test_a_strict_c99_program(box, part):
    box.execute([*C_COMPILER, "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-pthread",
                 f"-I{ROOT}/include", ROOT / "tests" / "programs" / "c_user.c", LIBRARY,
                 f"-Wl,-rpath,{LIBRARY.parent}"])
    if part in ("tickets", "environment"):
        box.run("counter", "init", "orders", "--registry", "local")
    box.execute(["./a.out", part])


def test_the_library_exports_the_headers_functions_and_nothing_else(box):
    listed = box.execute(["nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY]).stdout
    assert set(listed.split()) == {"ONCELY_1", *(f"{name}@@ONCELY_1" for _, name, _ in DECLARED)}
    assert "[liboncely.so.1]" in box.execute(["readelf", "-d", LIBRARY]).stdout


def test_every_error_code_is_a_status_with_its_number_and_name():
    codes = re.findall(r"^  (\w+) = (\d+),", (ROOT / "include/oncely/error.hpp").read_text(), re.M)
    name_of = ctypes.CDLL(LIBRARY).oncely_status_name
    name_of.restype = ctypes.c_char_p
    assert len(codes) >= 24
    for name, number in [("ok", "0"), *codes]:
        assert re.search(rf"ONCELY_{name.upper()} = {number}\b", HEADER)
        assert name_of(int(number)).decode() == name


def test_null_is_refused_by_every_function_that_can_fail():
    library = ctypes.CDLL(LIBRARY)
    library.oncely_last_error.restype = ctypes.c_char_p
    fallible = [(name, listed) for result, name, listed in DECLARED if result == "oncely_status"]
    assert len(fallible) > 40
    for name, listed in fallible:
        zeros = [ctypes.c_size_t(100) if word.endswith(("size", " n")) else None
                 for word in listed.split(",")]
        assert getattr(library, name)(*zeros) == 1, name
        assert b"must not be NULL" in library.oncely_last_error(), name


def test_trouble_names_what_stands_in_a_generators_way(box):
    url = f"sqlite:{box.folder}/ids.db"
    box.run("registry", "init", "--registry", url, "--lease", "2s")
    box.run("counter", "init", "orders", "--registry", url)
    library = ctypes.CDLL(LIBRARY)
    library.oncely_last_error.restype = ctypes.c_char_p
    options, ids, tickets = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    assert library.oncely_options_new(ctypes.byref(options)) == 0
    assert library.oncely_options_set(options, b"registry-timeout", b"1s") == 0
    assert library.oncely_snowflake_open(url.encode(), options, ctypes.byref(ids)) == 0
    assert library.oncely_tickets_open((ctypes.c_char_p * 1)(url.encode()), ctypes.c_size_t(1),
                                       b"orders", options, ctypes.byref(tickets)) == 0
    try:
        assert library.oncely_snowflake_trouble(ids) == library.oncely_tickets_trouble(tickets) == 0
        with contextlib.closing(sqlite3.connect(box.folder / "ids.db", timeout=60)) as database:
            database.execute("begin exclusive")
            library.oncely_tickets_fill(tickets, (ctypes.c_uint64 * 900)(), ctypes.c_size_t(900))
            for trouble in (lambda: library.oncely_snowflake_trouble(ids),
                            lambda: library.oncely_tickets_trouble(tickets)):
                assert wait_until(trouble) == 10 and b"ids.db" in library.oncely_last_error()
    finally:
        library.oncely_snowflake_free(ids)
        library.oncely_tickets_free(tickets)
        library.oncely_options_free(options)
