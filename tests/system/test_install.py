"""Each way to install, used from a folder outside the checkout. Git's ways see only commits."""

import importlib.metadata
import re
import shutil
import sys

import pytest

from harness import BIN, ROOT
from other_system import on_system, programs_without
from servers.conda import conda_environment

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
    # This hides the module, so the build has to find Debian's pybind11-dev.
    (box.folder / "pybind11.py").write_text("raise ImportError")
    box.env["PYTHONPATH"] = str(box.folder)
    pip_install_and_mint(box, "--no-build-isolation", f"git+file://{ROOT}")


def wheel_from_installed(box, site, name, *modules):
    """Turns an installed package back into a wheel in `wheels`, which stands in for an index."""
    (installed,) = importlib.metadata.distributions(name=name, path=[str(site)])
    info = box.folder / "unpacked" / name / f"{name}-{installed.version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(installed.read_text("METADATA") or
                                   installed.read_text("PKG-INFO"))
    (info / "entry_points.txt").write_text(installed.read_text("entry_points.txt") or "")
    (info / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    box.execute(["cp", "-rL", *(site / module for module in (name, *modules)), info.parent])
    box.execute([sys.executable, "-m", "wheel", "pack", "--dest-dir", "wheels", info.parent])


@pytest.mark.long
def test_pip_installs_from_a_git_url_in_isolation_without_pybind11_or_zookeepers_client(box):
    tools = conda_environment("build-tools", "python=3.14.*=*_cp314", "pip", "setuptools", "wheel",
                              "pybind11=3.0")
    (box.folder / "wheels").mkdir()
    for package in (["setuptools", "_distutils_hack", "distutils-precedence.pth"], ["wheel"],
                    ["packaging"], ["pybind11"]):
        wheel_from_installed(box, tools / "lib/python3.14/site-packages", *package)
    box.execute([tools / "bin/python", "-m", "venv", "venv"])
    (command,) = re.findall(r"^pip install git\+\S+$", (ROOT / "docs/install.md").read_text(), re.M)
    box.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(box.folder / "wheels"), PIP_VERBOSE="1",
                   PIP_NO_CACHE_DIR="1", PATH=f"{box.folder}/venv/bin:/usr/bin")
    built = box.execute([*on_system(box, "ID=fedora", ["pybind11", "zookeeper"]),
                         *command.replace("URL", f"file://{ROOT}").split()], timeout=1800)
    assert "Leaving out the ZooKeeper registry" in built.stdout + built.stderr
    program = "import oncely, sys; print(oncely.Snowflake(sys.argv[1]).next())"
    assert mints(box, ["python", "-I", "-c", program, "local"])
    refusal = box.execute(["python", "-I", "-c", program, "zookeeper://127.0.0.1:1"], 1)
    assert "-DONCELY_WITH_ZOOKEEPER=ON" in refusal.stderr


@pytest.mark.parametrize("cmake", [None, "echo cmake version 3.22.1", "echo cmake version 4.0.0"])
def test_an_isolated_build_asks_for_cmake_only_if_the_systems_will_not_do(box, cmake):
    programs = programs_without(box, "cmake")
    if cmake:
        (programs / "cmake").write_text(f"#!/bin/sh\n{cmake}\n")
        (programs / "cmake").chmod(0o755)
    sources = ["setup.py", "pyproject.toml", "include", "docs", "bindings"]
    box.execute(["cp", "-r", *sources, box.folder], cwd=ROOT)
    program = "import setuptools.build_meta as m; print(m.get_requires_for_build_wheel())"
    answer = box.execute([sys.executable, "-c", program], env={"PATH": str(programs)}).stdout
    assert ("cmake>=3.25" in answer) == (cmake != "echo cmake version 4.0.0")
