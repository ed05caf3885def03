"""What the client libraries of the network back ends must not do to the program that hosts them."""

import re
import socket

import pytest

from backends import init, refusal
from harness import BIN, ROOT, parts
from servers import INSTALLED_BACKENDS

PROJECT = f"""cmake_minimum_required(VERSION 3.25)
project(forker CXX)
find_package(oncely REQUIRED)
add_executable(forker {ROOT}/tests/programs/forker.cpp)
target_link_libraries(forker oncely::oncely)
"""

# Each URL leads to a closed port. Beside it stand the clients that it needs, and their packages.
CURL = {"libcurl.so.4": "libcurl4"}
CLIENTS = {
    "etcd://127.0.0.1:1": CURL,
    "oncely://127.0.0.1:1": CURL,
    "kubernetes://127.0.0.1:1/ids?token_file=token": CURL,
    "redis://127.0.0.1:1": {**CURL, "libhiredis.so.0.14": "libhiredis0.14"},
    "postgresql://me@127.0.0.1:1/ids": {"libpq.so.5": "libpq5"},
    "mysql://me@127.0.0.1:1/ids": {"libmariadb.so.3": "libmariadb3"},
    "zookeeper://127.0.0.1:1": {"libzookeeper_mt.so.2": "libzookeeper-mt2"},
}
ALL_CLIENTS = {file for files in CLIENTS.values() for file in files}


def clients_loaded(box, *arguments, status=0):
    log = box.run(*arguments, status=status, env={"LD_DEBUG": "files"}).stderr
    files = set(re.findall(r"file=(\S+)", log))
    assert "libc.so.6" in files
    return files & ALL_CLIENTS


def test_only_the_client_of_the_registry_in_use_is_loaded(box):
    (box.folder / "token").write_text("secret")
    for command in (["new", "uuid7"], ["new"], ["inspect", "1"], ["registry", "status"]):
        assert clients_loaded(box, *command) == set()
    for url, clients in CLIENTS.items():
        assert clients_loaded(box, "registry", "status", "--registry", url, "--registry-timeout",
                              "100ms", status=1) == set(clients)


def test_a_client_that_cannot_be_loaded_is_named_with_its_package_and_stops_nothing_else(box):
    (box.folder / "token").write_text("secret")
    box.env["LD_LIBRARY_PATH"] = str(box.folder)
    for url, clients in CLIENTS.items():
        for file, package in clients.items():
            (box.folder / file).touch()  # The loader finds this empty file first.
            message = box.fails("new", "--registry", url, timeout=20)
            assert file in message and f"install the Debian package {package}," in message
            assert len(box.ids()) == 1
            (box.folder / file).unlink()


@pytest.mark.server
def test_forked_children_of_an_installed_program_claim_nodes_of_their_own(box, shared_server):
    (box.folder / "CMakeLists.txt").write_text(PROJECT)
    box.execute(["cmake", "--install", BIN.parent, "--prefix", "prefix"])
    box.execute(["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={box.folder}/prefix"])
    box.execute(["cmake", "--build", "build"], timeout=600)
    box.env["ONCELY_NAMESPACE"] = "forks"
    for name in INSTALLED_BACKENDS:
        url = shared_server(name).url
        init(box, url, "--lease", "6s")
        result = box.execute(["build/forker"], env={"ONCELY_REGISTRY": url})
        *children, parent = result.stdout.split()
        assert len(set(children)) == 20 and result.stderr == ""
        assert parts(parent)[1] not in {parts(number)[1] for number in children}


@pytest.mark.parametrize("scheme", ["postgresql", "zookeeper", "mysql", "mysqls"])
@pytest.mark.sanitize
def test_a_closed_port_and_a_silent_one_are_named_and_nothing_else_is_printed(box, scheme):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        endpoint = f"127.0.0.1:{listener.getsockname()[1]}"
        for _ in ("closed", "silent"):
            message = box.fails("new", "--registry", f"{scheme}://me:hunter2@{endpoint}/ids",
                                "--registry-timeout", "700ms", timeout=20)
            assert endpoint in message and "hunter2" not in message
            assert len(message.splitlines()) == 1
            listener.listen()


@pytest.mark.parametrize("url", [
    "postgresql://me:hunter/2@127.0.0.1:1/ids", "postgresql://me:2@hunter@127.0.0.1:1/ids",
    "postgresql://me:hunter%zz@127.0.0.1:1/ids", "postgresql://me:hunter@127.0.0.1:99999/ids",
    "postgresql://127.0.0.1:1/ids?password=2&hunter", "postgresql://127.0.0.1:1/ids?sslmode=maybe",
    "zookeeper://me:hunter@127.0.0.1:1/a//b", "zookeeper://me:hunter@127.0.0.1:1/zookeeper",
    "mysql://me:hunter@127.0.0.1:1", "mysql://me:hunter@127.0.0.1:1/ids?unsynced=no",
    "mysql://me:hunter@127.0.0.1:1/ids?ssl=1"])
def test_a_malformed_url_is_refused_without_its_password(box, url):
    refusal(box, url, "invalid_argument", "hunter")
