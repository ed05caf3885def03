"""The service at its limit of connections."""

import contextlib
import os
import re
import signal
import ssl
import threading

import pytest

from harness import wait_until
from servers.certificates import Certificates
from servers.oncely import Service

pytestmark = pytest.mark.sanitize

RESERVE = 256
REFUSED = "oncely_connections_refused_total"


@pytest.fixture
def held():
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def fill(service, held):
    """Takes the only place of a service, with a Redis client."""
    client = held(service.connect(service.resp_port))
    client.sendall(b"PING\r\n")
    assert client.recv(100)
    return client


def rest(connection):
    return connection.makefile("rb").read()


def test_probes_are_answered_once_and_all_else_is_refused_counted_and_logged(box, held):
    service = Service(box, "--max-connections", "1")
    client = fill(service, held)
    assert not service.events("connection_limit")
    for start in (b"GET /healthz", b"HEAD /readyz", b"OPTIONS /readyz", b"GET http://a/metrics?b"):
        reply = service.exchange(start + b" HTTP/1.1\r\n\r\nGET /v1/ids HTTP/1.1\r\n\r\n")
        assert re.findall(rb"HTTP/1.1 \d+", reply) == [b"HTTP/1.1 200"]
        assert b"Connection: close" in reply
    assert service.metrics()[REFUSED] == 0

    others = [b"GET /v1/ids HTTP/1.1\r\n\r\n", b"GET /api/snowflake/get/a HTTP/1.1\r\n\r\n",
              b"POST /v1/grants HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n",
              b"GET /healthz/../v1/status HTTP/1.1\r\n\r\n", b"nonsense\r\n\r\n", b""]
    for request in others:
        reply = service.exchange(request)
        assert reply.startswith(b"HTTP/1.1 503") and b"too_many_connections" in reply
        assert b"Retry-After: 1" in reply
    assert b"max number of clients" in service.exchange(b"", service.resp_port)
    metrics = service.metrics()
    assert metrics[REFUSED] == len(others) + 1
    assert metrics['oncely_ids_total{kind="snowflake"}'] == 0
    assert metrics["oncely_connections"] == metrics["oncely_connections_limit"] == 1
    warnings = wait_until(lambda: service.events("connection_limit"))
    assert len(warnings) < len(others) and "raise --max-connections" in warnings[0]["message"]

    client.close()
    wait_until(lambda: service.request("/v1/ids").status == 200)


def test_the_token_still_guards_the_metrics_and_readiness_is_still_true(box, held):
    (box.folder / "token").write_text("t")
    clock = box.clock()
    service = Service(box, "--max-connections", "1", "--token-file", "token", env=clock.env)
    fill(service, held)
    assert service.request("/metrics").status == 401
    metrics = service.request("/metrics", Authorization="Bearer t").text
    assert "oncely_unauthorised_total 2\n" in metrics  # The Redis client had no token either.
    assert service.request("/readyz").status == 200
    clock.set(-60)
    wait_until(lambda: "clock_drift" in service.request("/readyz").text)


@pytest.mark.parametrize("sent", [
    b"", b"GET /readyz HTTP/1.1\r\nA:", b"GET /v1/ids HTTP/1.1\r\n\r\n",
], ids=["silent", "slow", "lingering"])
def test_a_crowd_before_and_behind_a_probe_cannot_starve_it(box, held, sent):
    service = Service(box, "--max-connections", "1")
    fill(service, held)

    def descriptors():
        return len(os.listdir(f"/proc/{service.process.pid}/fd"))

    def arrive(data):
        connection = held(service.connect())
        connection.sendall(data)
        return connection
    before = descriptors()
    service.process.send_signal(signal.SIGSTOP)  # They all reach the service in one burst.
    crowd = [arrive(sent) for _ in range(RESERVE + 50)]
    probe = arrive(b"GET /readyz HTTP/1.1\r\n\r\n")
    crowd += [arrive(sent) for _ in range(RESERVE + 50)]
    service.process.send_signal(signal.SIGCONT)
    assert rest(probe).endswith(b"ready\n")
    assert descriptors() < before + RESERVE + 10
    assert rest(crowd[0]).count(b"too_many_connections") == 1

    # Those that are still in the reserve do not hold up a stop, and are told too.
    assert service.request("/healthz").status == 200
    service.process.terminate()
    assert rest(crowd[-1]).count(b"too_many_connections") == 1
    assert service.process.wait(30) == 0


def test_probes_get_through_while_busy_clients_keep_coming_back(box, held):
    service = Service(box, "--max-connections", "1")
    fill(service, held)
    done, seen = threading.Event(), []

    def insist():
        while not done.is_set():
            seen.append(service.request("/v1/ids").status)
    clients = [threading.Thread(target=insist) for _ in range(4)]
    for client in clients:
        client.start()

    def outlasted_the_reserve():
        assert service.request("/readyz").status == 200
        return len(seen) > 2 * RESERVE
    try:
        wait_until(outlasted_the_reserve)
    finally:
        done.set()
        for client in clients:
            client.join()
    assert set(seen) == {503} and service.metrics()[REFUSED] == len(seen)


def test_under_tls_probes_get_past_clients_that_never_shake_hands(box, held):
    files = Certificates(box.folder / "tls")
    service = Service(box, "--max-connections", "1", "--idle-timeout", "1h",
                      "--tls-cert", files.server, "--tls-key", files.server_key)
    trust = ssl.create_default_context(cafile=files.ca)

    def connect():
        return held(trust.wrap_socket(service.connect(), server_hostname="127.0.0.1"))
    connect()
    crowd = [held(service.connect()) for _ in range(RESERVE + 50)]
    for path, status in ((b"/readyz", b"200"), (b"/metrics", b"200"), (b"/v1/ids", b"503")):
        connection = connect()
        connection.sendall(b"GET %s HTTP/1.1\r\n\r\n" % path)
        assert connection.recv(12) == b"HTTP/1.1 " + status
    assert rest(crowd[0]) == b""


def test_the_reserve_fits_within_a_low_limit_on_open_files(box, held):
    service = Service(box, prefix=["prlimit", "--nofile=64:64"])
    for _ in range(200):
        held(service.connect())
    metrics = service.metrics()
    assert metrics["oncely_connections"] == metrics["oncely_connections_limit"] < 16
    assert "64 open files" in wait_until(lambda: service.events("connection_limit"))[0]["message"]
    assert not service.events("accept_failed")
