import contextlib
import http.client
import json
import re
import sqlite3
import time
import urllib.parse

import jsonschema
import pytest

from harness import parts, rising
from servers.oncely import Service

pytestmark = pytest.mark.sanitize

KINDS = {"snowflake": r"\d{18,19}", "uuid7": r"[0-9a-f-]{14}7[0-9a-f-]{21}",
         "uuid7-precise": r"[0-9a-f-]{14}7[0-9a-f-]{21}",
         "uuid4": r"[0-9a-f-]{14}4[0-9a-f-]{21}", "ulid": r"[0-9A-Z]{26}",
         "ulid-monotonic": r"[0-9A-Z]{26}", "ksuid": r"[0-9A-Za-z]{27}"}


@pytest.fixture
def service(box):
    return Service(box)


def closed(schema):
    """The schema with no member allowed that it does not name, so that it cannot fall behind."""
    if isinstance(schema, dict):
        extra = {"additionalProperties": False} if "properties" in schema else {}
        return {**{key: closed(value) for key, value in schema.items()}, **extra}
    return schema


def check_against_spec(spec, route, method, reply):
    described = spec["paths"][route][method.lower()]["responses"][str(reply.status)]
    if "$ref" in described:
        described = spec["components"]["responses"][described["$ref"].rpartition("/")[2]]
    assert all(name in reply.headers for name in described.get("headers", {}))
    kind = reply.headers.get_content_type()
    schema = {**described["content"][kind]["schema"], "components": spec["components"]}
    jsonschema.validate(reply.json() if "json" in kind else reply.text,
                        schema if route == "/openapi.json" else closed(schema))


def test_every_kind_comes_singly_and_in_batches_as_strings(service):
    for kind, pattern in KINDS.items():
        ids = service.ids(f"kind={kind}") + service.ids(f"kind={kind}&count=10000")
        assert len(set(ids)) == 10001 and all(re.fullmatch(pattern, text) for text in ids)
        assert service.metrics()[f'oncely_ids_total{{kind="{kind}"}}'] == 10001


def test_text_is_given_only_to_those_who_prefer_it_and_nothing_may_be_cached(service):
    reply = service.request("/v1/ids?count=2", "POST", Accept="text/plain")
    assert re.fullmatch(r"(\d+\n){2}", reply.text) and reply.headers["Cache-Control"] == "no-store"
    assert service.request("/v1/ids", Accept="application/json, text/plain, */*").json()["ids"]


def test_a_parameter_in_a_body_is_refused_rather_than_ignored(service):
    chunks = [b'{"cou', b'nter": "orders"}']
    part = b'--b\r\nContent-Disposition: form-data; name="count"\r\n\r\n5\r\n--b--\r\n'
    for name, body in (("count", b"account=1&count=5"), ("kind", b'{"kind" : "uuid7"}'),
                       ("counter", chunks), ("count", part)):
        reply = service.request("/v1/ids", "POST", body)
        assert reply.status == 400 and f"/v1/ids?{name}=" in reply.json()["detail"]
    for body in (b"account=42", b'{"event": "count", "discount": 1}', b"count", b'"kind'):
        assert service.request("/v1/ids", "POST", body).status == 200
    replies = service.exchange(b"POST /v1/ids HTTP/1.1\r\nContent-Length: 7\r\n\r\ncount=5"
                               b"GET /v1/ids HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"400", b"200"]


def test_requests_share_a_connection_in_any_framing(service):
    requests = (b"GET /v1/ids HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
                b"POST /v1/ids HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}\r\n"
                b"HEAD /healthz HTTP/1.1\r\n\r\n"
                b"POST /v1/ids HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"
                b"GET /v1/ids HTTP/1.1\r\nConnection: close\r\n\r\n")
    with service.connect() as trickle:
        for byte in requests:
            trickle.sendall(bytes([byte]))
            time.sleep(0.001)
        slowly = trickle.makefile("rb").read()
    for replies in (service.exchange(requests), slowly):
        assert replies.count(b"HTTP/1.1 200 OK") == 5 and b"ok\n" not in replies
        assert len(ids := re.findall(rb'\["(\d+)"\]', replies)) == 4 and rising(ids)


def test_batches_beyond_the_bit_budget_wait_their_turn(box):
    service = Service(box, "--layout", "time:41,node:10,sequence:4", "--max-drift", "0")
    ids = [int(text) for _ in range(2) for text in service.ids("count=5000")]
    assert rising(ids) and len(ids) == 10000


def test_a_single_id_goes_ahead_of_waiting_batches(box):
    service = Service(box, "--layout", "time:39,node:10,sequence:6,tick=10ms", "--max-drift", "0")
    with service.connect() as busy:
        busy.sendall(b"GET /v1/ids?count=10000 HTTP/1.1\r\nConnection: close\r\n\r\n")
        singles = [int(service.ids()[0]) for _ in range(10)]
        batch = re.findall(rb'"(\d+)"', busy.makefile("rb").read())
    assert len(batch) == 10000 and max(singles) < int(batch[-1])


def test_a_batch_that_the_layout_cannot_mint_in_time_is_refused_at_once(box):
    service = Service(box, "--layout", "time:39,node:10,sequence:2,tick=10ms")
    assert "only 2,000" in service.request("/v1/ids?count=2001").json()["detail"]


def test_tickets_come_from_existing_counters_only(box, service):
    assert service.request("/v1/ids?kind=ticket&counter=orders").json()["code"] == "counter_missing"
    box.run("counter", "init", "orders", "--start", "7")
    time.sleep(1.1)  # a missing counter is remembered for a second
    assert service.ids("kind=ticket&counter=orders&count=3000") == [*map(str, range(7, 3007))]
    assert service.metrics()["oncely_counters_open"] == 1
    assert "orders" not in service.request("/metrics").text


def test_inspect_and_range_agree_with_the_command_line(box, service):
    for kind in KINDS:
        [text] = service.ids(f"kind={kind}")
        assert service.request(f"/v1/ids/{text}?holder=false").json() == box.json("inspect", text)
    window = {"from": "2026-04-03 14:30", "to": "2026-04-03T18:00+02:00"}
    for kind in ("snowflake", "uuid7"):
        expected = box.json("range", "--kind", kind, "--from", window["from"], "--to", window["to"])
        for query in (urllib.parse.urlencode(window), "from=2026-04-03%2014:30&to=" + window["to"]):
            assert service.request(f"/v1/range?kind={kind}&{query}").json() == expected


@pytest.mark.parametrize("path, status, code", [
    ("/v1/ids?count=0", 400, "invalid_argument"),
    ("/v1/ids?count=10001", 400, "invalid_argument"),
    ("/v1/ids?cuont=2", 400, "invalid_argument"),
    ("/v1/ids?count=1&count=2", 400, "invalid_argument"),
    ("/v1/ids?kind=%0d%0aX:%20%ff", 400, "invalid_argument"),
    ("/v1/ids?kind=%zz", 400, "invalid_argument"),
    ("/v1/ids?kind=ticket", 400, "invalid_argument"),
    ("/v1/ids?kind=ticket&counter=../x", 400, "invalid_argument"),
    ("/v1/ids/1.7E+17", 400, "invalid_id"),
    ("/v1/ids/1?holder=perhaps", 400, "invalid_argument"),
    ("/v1/range?from=03/04/2026&to=now", 400, "invalid_argument"),
    ("/v1/range?from=now", 400, "invalid_argument"),
    ("/../etc/passwd", 404, "not_found"),
])
def test_bad_input_is_a_problem_with_a_stable_code(service, path, status, code):
    reply = service.request(path)
    assert (reply.status, reply.json()["code"]) == (status, code) and "X" not in reply.headers
    assert reply.headers["Content-Type"] == "application/problem+json"


def test_a_wrong_method_mints_nothing(service):
    assert service.request("/v1/ids", "HEAD").status == 405
    assert service.request("/v1/status", "DELETE").headers["Allow"] == "GET, HEAD"
    assert service.metrics()['oncely_ids_total{kind="snowflake"}'] == 0


def test_each_thread_has_a_node_of_its_own(box):
    service = Service(box, "--threads", "3")
    connections = [http.client.HTTPConnection("127.0.0.1", service.http_port) for _ in range(3)]
    for connection in connections:
        connection.request("GET", "/v1/ids", headers={"Accept": "text/plain"})
    assert {parts(connection.getresponse().read())[1] for connection in connections} == {0, 1, 2}
    assert service.request("/v1/status").json()["fleet"]["held"] == 3


def test_real_replies_fit_the_openapi_document(box):
    (box.folder / "token").write_text("t")
    clock = box.clock()
    service = Service(box, "--token-file", "token", "--max-nodes-per-client", 1, env=clock.env)
    token = {"Authorization": "Bearer t"}
    spec = service.request("/openapi.json", **token).json()
    seen = set()

    def call(route, path, method="GET", body=None, **headers):
        reply = service.request(path, method, body, **headers)
        check_against_spec(spec, route, method, reply)
        seen.add((route, method.lower(), str(reply.status)))
        return reply

    for route, methods in spec["paths"].items():
        for method in map(str.upper, methods):
            for headers in ({}, token, {**token, "Accept": "text/plain"}):
                call(route, route, method, **headers)
            call(route, route + "?count=x", method, **token)
    call("/v1/range", "/v1/range?from=-1h&to=now&slack=1s&zone=UTC&sql=id", **token)
    for described in spec["paths"]["/v1/ids"].values():
        assert set(described["parameters"][0]["schema"]["enum"]) == {*KINDS, "ticket", "typeid"}
    for kind in KINDS:
        [text] = call("/v1/ids", f"/v1/ids?kind={kind}", **token).json()["ids"]
        call("/v1/ids/{id}", f"/v1/ids/{text}?bits=true", **token)
    box.run("counter", "init", "orders")
    for accepted in ("*/*", "application/json"):
        call("/api/segment/get/{key}", "/api/segment/get/orders", Accept=accepted, **token)

    def post(route, **members):
        body = {"nonce": "n", "clock_ms": int(time.time() * 1000), "host": "h", "pid": 1,
                "counter": "orders", "count": 1, "first_unused": 0, **members}
        return call(route, route, "POST", json.dumps(body), **token).json()
    receipt = post("/v1/grants")["receipt"]
    post("/v1/grants")
    for route in ("/v1/grants", "/v1/grants/release", "/v1/blocks"):
        post(route, receipt=receipt)
        post(route, receipt=receipt, namespace="other")
    receipt = post("/v1/grants", pid=2)["receipt"]
    with contextlib.closing(sqlite3.connect(box.local_file)) as writer:
        writer.execute("BEGIN IMMEDIATE")  # Every write must now wait.
        for route in ("/v1/grants", "/v1/grants/release", "/v1/blocks"):
            post(route, receipt=receipt, pid=2, wait_ms=100)
    clock.set(-60)
    time.sleep(0.01)
    call("/api/snowflake/get/{key}", "/api/snowflake/get/orders", **token)
    for route, method in (("/v1/ids", "GET"), ("/v1/ids", "POST"), ("/readyz", "GET"),
                          ("/readyz", "OPTIONS")):
        call(route, route, method, **token)
    assert seen == {(route, method, status) for route, methods in spec["paths"].items()
                    for method, described in methods.items() for status in described["responses"]}
