"""What the public headers offer at compile time: formatters and version macros."""


import pytest

from harness import BIN, ROOT

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{ROOT}/include"]
FORMATTER = ROOT / "tests" / "programs" / "formatter.cpp"
IDS = [BIN.parent / "src" / "liboncely-ids.a", "-lcrypto"]
FORMATTED = f"""\
18446744073709551615|42    |000007|**1**
 ffffffff-ffff-ffff-ffff-ffffffffffff|{"0" * 26}.|{"0" * 27}
 default|time:40,node:3,sequence:9,epoch=2024-01-01,tick=1ms
new--| default
"""


def test_fmt_formats_every_type(box):
    box.execute(["c++", "-std=c++20", *STRICT, FORMATTER, BIN.parent / "src" / "liboncely++.a",
                 *IDS, "-lfmt"], timeout=600)
    assert box.execute(["./a.out"]).stdout == FORMATTED


@pytest.mark.long
def test_std_format_formats_every_type(box):
    # g++ 12 has no <format>, and its objects do not link with libc++, so the sources are compiled.
    patterns = ("layout/*", "time/*", "text/hex", "text/strings", "wide/text_*",
                "wide/[uk]*", "tickets/ticket", "diagnostics/error")
    sources = [path for pattern in patterns for path in (ROOT / "src").glob(f"{pattern}.cpp")]
    box.execute(["clang++-22", "-std=c++20", "-stdlib=libc++", *STRICT, f"-I{ROOT}/src",
                 "-DWITH_STD_FORMAT", FORMATTER, *sources], timeout=900)
    assert box.execute(["./a.out"]).stdout == FORMATTED


def test_the_formatters_header_does_not_need_fmt(box):
    (box.folder / "app.cpp").write_text("#include <oncely/format.hpp>\nint main() {}\n")
    box.execute(["c++", "-std=c++20", *STRICT, "app.cpp"], timeout=600)


@pytest.mark.parametrize("compiler, header", [("cc -xc -std=c99", "oncely.h"),
                                              ("c++ -xc++ -std=c++20", "version.hpp")])
def test_the_version_macros_agree_with_the_command_and_the_package(box, compiler, header):
    version = box.run("--version").stdout.split()[1]
    major, minor, patch = map(int, version.split("."))
    (box.folder / "app").write_text(f"""
        #include <oncely/{header}>
        #include <stdio.h>
        #if ONCELY_VERSION_AT_LEAST({major}, {minor}, {patch}) && \\
            ONCELY_VERSION_AT_LEAST(0, 1, 9) && ONCELY_VERSION_MINOR == {minor} && \\
            !ONCELY_VERSION_AT_LEAST({major}, {minor}, {patch + 1}) && \\
            !ONCELY_VERSION_AT_LEAST({major + 1}, 0, 0)
        int main(void) {{ return puts(ONCELY_VERSION_STRING) < 0; }}
        #endif
    """)
    box.execute([*compiler.split(), *STRICT, "app"])
    assert box.execute(["./a.out"]).stdout == f"{version}\n"
    assert f"Version: {version}\n" in (BIN.parent / "oncely.pc").read_text()
