"""What the client libraries of the network back ends must not do to the program that hosts them."""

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
