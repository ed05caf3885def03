import contextlib
import http.client
import pathlib
import re
import resource
import socket
import ssl
import time

import pytest

from harness import SANITIZER_FLAGS, wait_until
from servers.certificates import Certificates
from servers.oncely import Service

pytestmark = pytest.mark.sanitize


def resident_kib(service, figure="VmRSS"):
    status = pathlib.Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(rf"{figure}:\s*(\d+)", status)[1])


def serves(service):
    with contextlib.suppress(OSError):
        return service.request("/v1/ids").status == 200


def test_the_token_guards_all_but_the_probes_and_the_page(box):
    (box.folder / "token").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    service = Service(box, "--token-file", "token")
    for path in ("/healthz", "/readyz", "/", "/page.js", "/page.css"):
        assert service.request(path).status == 200
    for path in ("/v1/ids", "/v1/ids/1", "/v1/range?from=-1h&to=now", "/v1/status", "/metrics"):
        for wrong in ("", "Bearer", "Bearer s3cre", "Bearer s3cret1", "Basic s3cret", "s3cret"):
            assert service.request(path, Authorization=wrong).status == 401
        assert service.request(path, Authorization="bearer s3cret").status == 200
    assert "s3cre" not in service.log.read_text()


def test_tls_serves_both_protocols_and_nothing_in_the_clear(box):
    files = Certificates(box.folder / "tls")
    service = Service(box, "--tls-cert", files.server, "--tls-key", files.server_key)
    trust = ssl.create_default_context(cafile=files.ca)
    https = http.client.HTTPSConnection("127.0.0.1", service.http_port, context=trust)
    for _ in range(2):
        https.request("GET", "/v1/ids?count=10000", headers={"Accept": "text/plain"})
        assert len(https.getresponse().read().split()) == 10000
    with trust.wrap_socket(service.connect(service.resp_port), server_hostname="127.0.0.1") as resp:
        resp.sendall(b"PING\r\n")
        assert resp.recv(100) == b"+PONG\r\n"
    with pytest.raises((OSError, http.client.HTTPException)):
        service.request("/healthz")
    assert "client.key" in box.fails("serve", "--tls-cert", files.server,
                                     "--tls-key", files.client_key, status=2)


@pytest.mark.parametrize("request_bytes, status", [
    (b"GET /" + b"x" * 9000, 431),
    (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 2000, 431),
    (b"POST /v1/ids HTTP/1.1\r\nContent-Length: 1000000000\r\n\r\n", 413),
    (b"POST /v1/ids HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + b"1\r\nx\r\n" * 5000, 413),
    (b"POST /v1/ids HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 400),
    (b"POST /v1/ids HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
    (b"\x16\x03\x01\x00\r\n\r\n", 400),
], ids=lambda value: str(value)[:12])
def test_a_request_past_a_limit_gets_a_quick_refusal(box, request_bytes, status):
    reply = Service(box).exchange(request_bytes)
    assert reply.startswith(b"HTTP/1.1 %d " % status) and b'"code":' in reply


def test_slow_silent_and_deaf_clients_cost_the_others_nothing_and_are_dropped(box):
    service = Service(box, "--idle-timeout", "3s")
    before = resident_kib(service)
    with service.connect() as silent, service.connect() as slow, service.connect() as deaf:
        deaf.sendall(b"GET /v1/ids?count=10000&kind=uuid4 HTTP/1.1\r\n\r\n" * 1000)  # 390 MB
        slow.sendall(b"GET /")

        def all_dropped():
            with contextlib.suppress(OSError):
                slow.sendall(b"x")
            # A sanitizer holds on to freed memory, so the size means nothing under one.
            assert service.ids() and (SANITIZER_FLAGS or resident_kib(service) < before + 20_000)
            time.sleep(0.2)
            return service.metrics()["oncely_connections"] == 1
        wait_until(all_dropped, 40)
        assert silent.recv(1) == b""


def narrow_connection(service, trust):
    """Returns a connection for which the kernel buffers little, so that the service must."""
    plain = socket.socket()
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    plain.settimeout(120)
    plain.connect(("127.0.0.1", service.http_port))
    return trust.wrap_socket(plain, server_hostname="127.0.0.1") if trust else plain


@pytest.mark.parametrize("tls", [False, pytest.param(True, marks=pytest.mark.long)])
def test_all_unread_replies_together_have_a_bound(box, tls):
    files = Certificates(box.folder / "tls") if tls else None
    trust = ssl.create_default_context(cafile=files.ca) if tls else None
    service = Service(box, *(["--tls-cert", files.server, "--tls-key", files.server_key] if tls
                             else []))

    def fetch(path):
        with narrow_connection(service, trust) as connection:
            connection.sendall(b"GET %s HTTP/1.1\r\n\r\n" % path.encode())
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            return reply.read().decode()

    def metric(name):
        return float(re.search(rf"\noncely_{name} (\S+)", fetch("/metrics"))[1])

    # Under a sanitizer, the test shows that closing frees no memory that is still in use.
    deaf_count = 200 if SANITIZER_FLAGS else 700  # Their replies would take 78 MB, or 273 MB.
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(narrow_connection(service, trust)) for _ in range(deaf_count)]
        before, began = resident_kib(service), time.monotonic()
        for deaf in crowd:
            deaf.sendall(b"GET /v1/ids?count=10000&kind=uuid4 HTTP/1.1\r\n\r\n")
        assert fetch("/v1/ids?count=100").count(",") == 99
        # Large batches wait for 3 s before anyone is closed.
        assert metric("connections_evicted_total") == 0 or time.monotonic() > began + 3
        # In a slow build, the limit of 10 s for a transfer can close the clients first.
        wait_until(lambda: metric('ids_total{kind="uuid4"}') == deaf_count * 10_000
                   or time.monotonic() > began + 15)
        assert metric("connections_evicted_total") > 0 or time.monotonic() > began + 10
        assert fetch("/v1/ids?count=10000&kind=uuid4").count(",") == 9999
        assert SANITIZER_FLAGS or resident_kib(service, "VmHWM") < before + 85_000


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="a sanitizer holds on to freed memory")
def test_batches_that_wait_for_their_ids_have_a_bound_too(box):
    service = Service(box, "--max-drift", "0s")
    before = resident_kib(service)
    with contextlib.ExitStack() as stack:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(files[0], 2500), files[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, files)
        crowd = [stack.enter_context(service.connect()) for _ in range(2000)]
        for client in crowd:
            client.sendall(b"GET /v1/ids?count=10000 HTTP/1.1\r\nConnection: close\r\n\r\n")
        replies = (client.makefile("rb").read() for client in crowd)
        whole = [reply.count(b'","') for reply in replies if not reply.startswith(b"HTTP/1.1 503")]
    assert resident_kib(service, "VmHWM") < before + 60_000
    assert len(whole) > 100 and set(whole) == {9999}


@pytest.mark.parametrize("lowered_later", [False, True])
def test_running_out_of_descriptors_is_survived(box, lowered_later):
    box.run("registry", "init", "--lease", "3s")
    service = Service(box, prefix=[] if lowered_later else ["prlimit", "--nofile=64:64"])
    if lowered_later:
        resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (64, 64))
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(service.connect()) for _ in range(100)]
        time.sleep(3.5)
        crowd[0].sendall(b"GET /v1/ids HTTP/1.1\r\n\r\n")
        # Within the limit that it started with, it keeps enough back to go on renewing.
        assert crowd[0].recv(12) == b"HTTP/1.1 200" or lowered_later
        assert len(service.events("accept_failed")) == lowered_later
    wait_until(lambda: serves(service))
