"""Each way to install, used from a folder outside the checkout. Git's ways see only commits."""

import re
import shutil
import sys

import pytest

from harness import BIN, ROOT

LOCAL = {"ONCELY_REGISTRY": "local"}
# With these, and a build folder two levels below the sources, ccache has most objects already.
DEV_FLAGS = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_FLAGS_RELEASE=-O2",
             "-DONCELY_WERROR=ON"]


@pytest.fixture(autouse=True)
def cached(box):
    box.env.update(CMAKE_CXX_COMPILER_LAUNCHER="ccache", CCACHE_BASEDIR=str(box.folder),
                   CMAKE_ARGS=" ".join(DEV_FLAGS), TMPDIR=str(box.folder))


def mints(box, command, **env):
    return re.match(r"\d{18,19}\b", box.execute(command, env={**LOCAL, **env}).stdout)


def build_with_pkg_config(box, prefix, compiler, source, module):
    flags = box.execute(["pkg-config", "--cflags", "--libs", module],
                        env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout.split()
    shutil.copy(ROOT / "examples" / source, box.folder)
    box.execute([*compiler.split(), "-Wall", "-Werror", source, *flags], timeout=600)


def test_find_package_works_from_another_folder(box):
    box.execute(["cmake", "--install", BIN.parent, "--prefix", box.folder / "prefix"])
    shutil.copytree(ROOT / "examples", box.folder / "app")
    box.execute(["cmake", "-S", "app", "-B", "build", f"-DCMAKE_PREFIX_PATH={box.folder}/prefix"])
    box.execute(["cmake", "--build", "build"], timeout=600)
    minted = box.execute(["./build/example_mint"], env={"ONCELY_REGISTRY": "local"}).stdout
    assert "snowflake" in box.execute(["prefix/bin/oncely", "inspect", minted.split()[0]]).stdout
    assert mints(box, ["./build/example_mint_c"])


def test_pkg_config_serves_c_and_cpp_from_a_tree_that_was_moved(box):
    box.execute(["cmake", "--install", BIN.parent, "--prefix", box.folder / "first"])
    prefix = (box.folder / "first").rename(box.folder / "moved")
    build_with_pkg_config(box, prefix, "cc -std=c99 -pedantic", "mint.c", "oncely")
    assert mints(box, ["./a.out"], LD_LIBRARY_PATH=f"{prefix}/lib")
    build_with_pkg_config(box, prefix, "c++ -std=c++20", "mint.cpp", "oncely++")
    assert mints(box, ["./a.out"])


@pytest.mark.long
def test_plain_cmake_needs_no_test_library_and_names_a_back_end_that_was_left_out(box):
    left_out = [f"-DONCELY_WITH_{name}=OFF"
                for name in "ETCD ZOOKEEPER POSTGRESQL MYSQL SERVER".split()]
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("GTest", "benchmark", "CURL")]
    box.execute(["cmake", "-S", ROOT, "-B", "build", "-DBUILD_TESTING=OFF", *left_out, *hidden])
    box.execute(["cmake", "--build", "build", "-j", "2"], timeout=1800)
    box.execute(["cmake", "--install", "build", "--prefix", "prefix"])
    assert box.execute(["prefix/bin/oncely", "new"]).stdout.strip().isdigit()
    refusal = box.execute(["prefix/bin/oncely", "new", "--registry", "etcd://127.0.0.1:1"], 1)
    assert "-DONCELY_WITH_ETCD=ON" in refusal.stderr


@pytest.mark.long
def test_fetch_content_builds_the_library_alone(box):
    (box.folder / "app").mkdir()
    shutil.copy(ROOT / "examples" / "mint.cpp", box.folder / "app")
    commit = box.execute(["git", "-C", ROOT, "rev-parse", "HEAD"]).stdout.strip()
    (box.folder / "app" / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(app CXX)
        include(CTest)
        include(FetchContent)
        FetchContent_Declare(oncely GIT_REPOSITORY file://{ROOT} GIT_TAG {commit})
        FetchContent_MakeAvailable(oncely)
        add_executable(app mint.cpp)
        target_link_libraries(app PRIVATE oncely::oncely)
    """)
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("GTest", "CLI11", "Boost")]
    configure = ["cmake", "-S", "app", *DEV_FLAGS, *hidden]
    box.execute([*configure, "-B", "fetched"], timeout=600)
    # The same clone is built from where ccache knows its files.
    clone = box.folder / "fetched" / "_deps" / "oncely-src"
    build = clone / "build" / "app"
    box.execute([*configure, "-B", build, f"-DFETCHCONTENT_SOURCE_DIR_ONCELY={clone}"], timeout=600)
    box.execute(["cmake", "--build", build, "-j", "2"], timeout=1800)
    assert mints(box, [build / "app"])
    compiled = {re.search(r"(\w+)\.dir", str(path))[1] for path in build.rglob("*.cpp.o")}
    assert compiled == {"app", "oncely", "oncely_ids"}


@pytest.mark.long
def test_the_debian_package(box):
    box.execute(["cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", "."], timeout=900)
    package, = box.folder.glob("oncely_*.deb")
    depends = box.execute(["dpkg-deb", "--field", package, "Depends"]).stdout
    for name in "libc6 libstdc++6 libsqlite3-0 libssl3".split():
        assert name in depends
    assert "-dev" not in depends
    recommends = box.execute(["dpkg-deb", "--field", package, "Recommends"]).stdout
    clients = {"libcurl4", "libhiredis0.14", "libmariadb3", "libpq5", "libzookeeper-mt2"}
    assert {"libfmt-dev", *clients} <= set(recommends.strip().split(", "))
    assert not any(client in depends for client in clients)
    assert "Inst oncely" in box.execute(["apt-get", "--simulate", "install", package]).stdout
    box.execute(["dpkg-deb", "--extract", package, "root"])
    usr = box.folder / "root" / "usr"
    assert mints(box, [usr / "bin" / "oncely", "new"])
    for path in ("man/man1/oncely.1.gz", "bash-completion/completions/oncely",
                 "zsh/vendor-completions/_oncely", "fish/vendor_completions.d/oncely.fish"):
        assert (usr / "share" / path).stat().st_size > 1000
    build_with_pkg_config(box, usr, "cc", "mint.c", "oncely")
    assert mints(box, ["./a.out"], LD_LIBRARY_PATH=f"{usr}/lib")


def pip_install_and_mint(box, *what):
    box.execute([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv"])
    python = box.folder / "venv" / "bin" / "python"
    box.execute([python, "-m", "pip", "install", "--no-index", "--no-cache-dir", *what],
                timeout=1800)
    program = "import oncely; print(oncely.Snowflake('local').next())"
    assert mints(box, [python, "-I", "-c", program])
    package, = box.folder.glob("venv/lib/*/site-packages/oncely")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()


@pytest.mark.long
def test_a_wheel_built_from_the_source_archive(box):
    box.execute(["git", "clone", f"file://{ROOT}", "clone"])
    box.execute([sys.executable, "-m", "build", "--no-isolation", "-o", "dist", "clone"],
                timeout=1800)
    shutil.rmtree(box.folder / "clone")
    pip_install_and_mint(box, *box.folder.glob("dist/oncely-*.whl"))


@pytest.mark.long
def test_pip_installs_from_a_git_url(box):
    pip_install_and_mint(box, "--no-build-isolation", f"git+file://{ROOT}")
