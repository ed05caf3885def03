"""What RFC 9110 and RFC 9112 let a client send, and what proxies and tools do send."""

import csv
import http.client
import re
import socket

import pytest

from harness import wait_until
from servers.oncely import Service

pytestmark = pytest.mark.sanitize

JSON, TEXT = "application/json", "text/plain"
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"

# The Accept headers of one request, and the types that /v1/ids and Leaf's routes answer with.
NEGOTIATIONS = [
    ([], JSON, TEXT),
    ([""], JSON, TEXT),
    (["*/*"], JSON, TEXT),
    (["image/png"], JSON, TEXT),
    (["text/plain"], TEXT, TEXT),
    (["application/json"], JSON, JSON),
    (["text/plain;q=0, */*"], JSON, JSON),
    (["text/plain;q=0.000"], JSON, JSON),
    (["application/json;q=0, */*"], TEXT, TEXT),
    (["application/json;q=0"], TEXT, TEXT),
    (["text/plain;q=0, */*;q=0"], JSON, TEXT),
    (["application/json;q=0, text/plain;q=0"], JSON, TEXT),
    (["application/json;q=0.5, text/plain"], TEXT, TEXT),
    (["text/plain;q=0.9, application/json;q=1.0"], JSON, JSON),
    (["application/json;q=0.099, text/plain;q=0.1"], TEXT, TEXT),
    (["text/plain;q=0.001, application/json;q=0.002"], JSON, JSON),
    (["text/plain;q=0.5, */*"], JSON, JSON),
    (["text/plain, application/json"], JSON, TEXT),
    (["application/json, text/plain, */*"], JSON, JSON),
    (["*/*, text/plain"], TEXT, TEXT),
    (["*/*, application/json"], JSON, JSON),
    (["text/*"], TEXT, TEXT),
    (["application/*"], JSON, JSON),
    (["application/*, text/plain"], TEXT, TEXT),
    (["text/*, text/plain;q=0.1, application/json;q=0.2"], JSON, JSON),
    (["text/*;q=0, text/plain, */*;q=0.5"], TEXT, TEXT),
    (["TEXT/Plain"], TEXT, TEXT),
    (["text/plain ;\tQ=0 ,, Application/JSON ; q=0.1"], JSON, JSON),
    (["text/plain; charset=UTF-8"], TEXT, TEXT),
    (['text/plain, text/plain;charset="utf-8";q=0, */*'], JSON, JSON),
    (["text/plain;format=flowed"], TEXT, TEXT),
    (["text/plain;format=flowed, text/plain;q=0.3, */*;q=0.5"], JSON, JSON),
    ([r'text/html;note="\", text/plain, json"'], JSON, TEXT),
    (["text/plainer"], JSON, TEXT),
    (["text/plain;q=high"], TEXT, TEXT),
    (["application/hal+json, */*"], JSON, JSON),
    (["application/hal+json;q=0, */*"], JSON, TEXT),
    (["application/problem+json, text/plain"], TEXT, TEXT),
    (["text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"], JSON, TEXT),
    (["text/plain; q=.2, */*; q=.3"], JSON, JSON),
    (["text/plain", "image/png"], TEXT, TEXT),
    (["application/json", "text/plain"], JSON, JSON),
    (["text/plain;q=0", "*/*"], JSON, JSON),
]


def statuses(replies):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+) ", replies)]


def service_with_token(box):
    (box.folder / "token").write_text("t")
    return Service(box, "--token-file", "token")


def test_accept_chooses_the_type_on_every_route_that_has_two(box):
    box.run("counter", "init", "orders")
    connection = http.client.HTTPConnection("127.0.0.1", Service(box).http_port, timeout=30)
    for headers, of_ids, of_leaf in NEGOTIATIONS:
        for path, wanted in (("/v1/ids", of_ids), ("/api/segment/get/orders", of_leaf),
                             ("/api/snowflake/get/orders", of_leaf)):
            connection.putrequest("GET", path)
            for value in headers:
                connection.putheader("Accept", value)
            connection.endheaders()
            reply = connection.getresponse()
            assert (reply.status, reply.headers.get_content_type()) == (200, wanted), headers
            assert reply.read().startswith(b"{") == (path == "/v1/ids" and wanted == JSON)


def test_a_url_as_the_target_means_its_path_and_query(box):
    service = service_with_token(box)

    def get(target, token="t"):
        return service.exchange(f"GET {target} HTTP/1.1\r\nHost: other\r\nConnection: close\r\n"
                                f"Authorization: Bearer {token}\r\n\r\n".encode())
    for start in ("http://ids", "HTTP://IDS:8080", "hTTps://[::1]:1"):
        assert len(re.findall(rb'"\d+"', get(start + "/v1/ids?count=3"))) == 3
        assert statuses(get(start + "/v1/ids", token="wrong")) == [401]
        assert get(start + "/readyz", token="wrong").endswith(b"ready\n")
        for rest in ("", "/", "?next=/v1/ids"):
            assert b"Content-Type: text/html" in get(start + rest)
    assert statuses(get("/api/snowflake/get/a?from=http://ids/b")) == [200]
    for target in ("http:///v1/ids", "http://", "http://:80/v1/ids", "http://user@ids/v1/ids"):
        assert statuses(reply := get(target)) == [400] and b"a host and no user" in reply
    for target in ("ftp://ids/v1/ids", "//ids/v1/ids", "ids/v1/ids", "*"):
        assert statuses(get(target)) == [404]


def test_options_lists_the_methods_of_every_route_without_a_token_and_mints_nothing(box):
    service = service_with_token(box)
    token = {"Authorization": "Bearer t"}
    for route, methods in service.request("/openapi.json", **token).json()["paths"].items():
        reply = service.request(route, "OPTIONS")
        if route.startswith("/api/"):  # Leaf's routes mint for any method.
            assert reply.status == 401
            continue
        assert reply.status == 200 and reply.text in ("", "ok\n", "ready\n")
        allowed = set(reply.headers["Allow"].lower().split(", "))
        assert allowed - {"head"} == {*methods, "options"}
        assert ("head" in allowed) == (service.request(route, "HEAD", **token).status != 405)
    assert service.request("*", "OPTIONS").headers["Allow"] == "GET, HEAD, POST, OPTIONS"
    assert service.request("/ready", "OPTIONS").status == 404
    assert 'oncely_ids_total{kind="snowflake"} 0\n' in service.request("/metrics", **token).text


def test_a_probe_has_one_status_for_get_head_and_options(box):
    clock = box.clock()
    service = Service(box, env=clock.env)

    def probe(path):
        return {statuses(service.exchange(b"%s %s HTTP/1.0\r\n\r\n" % (method, path)))[0]
                for method in (b"GET", b"HEAD", b"OPTIONS")}
    assert probe(b"/readyz") == probe(b"/healthz") == {200}
    clock.set(-60)
    wait_until(lambda: service.request("/readyz").status == 503)
    assert (probe(b"/readyz"), probe(b"/healthz")) == ({503}, {200})


@pytest.mark.server
def test_haproxy_marks_the_instance_up_only_while_it_is_ready(box):
    clock = box.clock()
    service = Service(box, env=clock.env)
    with socket.create_server(("127.0.0.1", 0)) as stats:
        (box.folder / "haproxy.cfg").write_text(f"""
            defaults
              mode http
              timeout connect 30s
              timeout client 30s
              timeout server 30s
            frontend stats
              bind fd@{stats.fileno()}
              stats uri /
            backend ids
              option httpchk /readyz
              server one 127.0.0.1:{service.http_port} check inter 100ms fall 1 rise 1\n""")
        box.start(["/usr/sbin/haproxy", "-db", "-f", "haproxy.cfg"], pass_fds=[stats.fileno()])
        address = stats.getsockname()

    def last_check():
        connection = http.client.HTTPConnection(*address, timeout=30)
        connection.request("GET", "/;csv", headers={"Connection": "close"})
        rows = csv.DictReader(connection.getresponse().read().decode().splitlines())
        return next((row["status"], row["check_code"]) for row in rows if row["svname"] == "one")
    wait_until(lambda: last_check() == ("UP", "200"))
    clock.set(-60)
    wait_until(lambda: last_check() == ("DOWN", "503"))
    clock.set(0)
    wait_until(lambda: last_check() == ("UP", "200"))


def test_a_client_that_expects_100_gets_it_once_and_before_it_sends_the_body(box):
    with Service(box).connect() as connection:
        replies = connection.makefile("rb")
        for headers, pieces in (
                (b"Expect: 100-continue\r\nContent-Length: 2", [b"{", b"}"]),
                (b"expect: other, 100-Continue\r\nExpect: more\r\nTransfer-Encoding: chunked",
                 [b"1\r\nx\r\n", b"0\r\n\r\n"])):
            connection.sendall(b"POST /v1/ids HTTP/1.1\r\n%s\r\n\r\n" % headers)
            assert replies.read(len(CONTINUE)) == CONTINUE
            for piece in pieces:
                connection.sendall(piece)
            assert replies.readline() == b"HTTP/1.1 200 OK\r\n"
            length = int(http.client.parse_headers(replies)["Content-Length"])
            assert b'"ids"' in replies.read(length)


def test_a_request_that_its_head_dooms_is_refused_without_its_body(box):
    service = service_with_token(box)
    for method, token, length, status in (("POST", "wrong", 2, 401), ("PUT", "t", 2, 405),
                                          ("POST", "t", 5000, 413)):
        head = (f"{method} /v1/ids HTTP/1.1\r\nAuthorization: Bearer {token}\r\n"
                f"Expect: 100-continue\r\nContent-Length: {length}\r\n\r\n")
        reply = service.exchange(head.encode())
        assert statuses(reply) == [status] and b"Connection: close" in reply


@pytest.mark.parametrize("head", [b"HTTP/1.0\r\nExpect: 100-continue", b"HTTP/1.1\r\nExpect: tea"])
def test_an_expectation_that_does_not_apply_is_ignored(box, head):
    with Service(box).connect() as connection:
        # The reply to the first request shows that the head of the second has been read too.
        connection.sendall(b"GET /healthz HTTP/1.1\r\nExpect: 100-continue\r\n\r\n"
                           b"POST /v1/ids %s\r\nConnection: close\r\n" % head +
                           b"Content-Length: 2\r\n\r\n")
        first = connection.recv(1)
        connection.sendall(b"{}")
        assert statuses(first + connection.makefile("rb").read()) == [200, 200]


def test_curl_does_not_stall_on_its_expectation(box):
    result = box.execute(["curl", "-q", "--silent", "--noproxy", "*", "--include", "--data", "{}",
                          "--header", "Expect: 100-continue", "--expect100-timeout", "60",
                          Service(box).url + "/v1/ids"])
    assert statuses(result.stdout.encode()) == [100, 200]
