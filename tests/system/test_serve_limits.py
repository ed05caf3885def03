import contextlib
import http.client
import pathlib
import re
import resource
import ssl
import time

import pytest

from harness import SANITIZER_FLAGS, wait_until
from servers.certificates import Certificates
from servers.oncely import Service

pytestmark = pytest.mark.sanitize


def resident_kib(service):
    status = pathlib.Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1])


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
