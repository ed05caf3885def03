"""Meituan Leaf's two routes, and the manual's ways to carry over a Leaf counter."""

import hashlib
import re
import textwrap
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

import pytest

from harness import ROOT, rising
from servers.oncely import Service

pytestmark = pytest.mark.sanitize

SECTION = (ROOT / "docs" / "tickets.md").read_text().partition("## Carrying over a Leaf")[2]
LISTING, LIMIT, PROOF, START = [
    textwrap.dedent(block) for block in re.findall(r"```\w+\n(.*?) *```", SECTION, re.S)[:4]]


def leaf_id(service, route, key):
    """Asks as a client of Leaf does, with a parser that takes nothing but digits."""
    address = f"{service.url}/api/{route}/get/{urllib.parse.quote(key, safe='')}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as reply:
        body = reply.read()
    assert re.fullmatch(rb"[1-9]\d*", body), body
    return int(body)


def counted(service, route, status):
    return service.metrics()[f'oncely_leaf_requests_total{{route="{route}",status="{status}"}}']


def test_any_method_gets_one_bare_number_that_may_not_be_cached(box):
    service = Service(box, "--layout", "leaf")
    box.run("counter", "init", "leaf-segment-test")
    path = "/api/segment/get/leaf-segment-test"
    replies = [service.request(path, method) for method in ("GET", "POST", "PUT", "DELETE")]
    replies += [service.request(path + "/"),
                service.request(path + "?count=5&t=%", "POST", "kind="),
                service.request(path.replace("-", "%2D"), Accept="text/plain, application/json")]
    assert [reply.text for reply in replies] == list("1234567")
    assert {(reply.status, reply.headers.get_content_type(), reply.headers["Cache-Control"])
            for reply in replies} == {(200, "text/plain", "no-store")}
    as_json = service.request(path, Accept="application/json, application/*+json")
    assert (as_json.text, as_json.headers["Content-Type"]) == ("8", "application/json")

    ids = [leaf_id(service, "snowflake", key) for key in ("a", "b", "订单/%")]
    assert rising(ids) and abs((ids[0] >> 22) + 1288834974657 - time.time() * 1000) < 60_000
    assert (counted(service, "segment", 200), counted(service, "snowflake", 200)) == (8, 3)
    assert service.metrics()['oncely_ids_total{kind="ticket"}'] == 8

    replies = service.exchange(
        f"HEAD {path} HTTP/1.1\r\n\r\nGET /api/segment/get/% HTTP/1.1\r\n\r\n"
        f"GET /v1/ids HTTP/1.1\r\n\r\nGET {path} HTTP/1.0\r\n\r\n".encode())
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"200", b"500", b"200", b"200"]
    assert b'{"ids":["' in replies and replies.endswith(b"\r\n\r\n10")


def test_every_failure_is_a_500_and_never_a_number(box):
    clock = box.clock()
    service = Service(box, env=clock.env)
    box.run("counter", "init", "spent", "--start", 2 ** 63 - 1)
    assert leaf_id(service, "segment", "spent") == 2 ** 63 - 1
    clock.set(-60)
    time.sleep(0.01)
    for path, code in {"segment/get/absent": "counter_missing", "segment/get/spent": "exhausted",
                       "segment/get/%0d%0aX:%20%ff": "counter_missing",
                       "segment/get/%zz": "invalid_argument",
                       "snowflake/get/any": "clock_drift"}.items():
        reply = service.request(f"/api/{path}")
        assert (reply.status, reply.json()["code"]) == (500, code) and "X" not in reply.headers
    assert (counted(service, "segment", 500), counted(service, "snowflake", 500)) == (4, 1)
    for path in ("segment/get/", "segment/get", "snowflake/get/a/b", "snowflake/get//"):
        assert service.request(f"/api/{path}").status == 404

    hashed = "leaf-" + hashlib.sha256(b"order:id").hexdigest()[:32]
    advice = service.request("/api/segment/get/order:id").json()["detail"]
    assert re.findall(r"oncely counter init .*", advice) == [
        f"oncely counter init {hashed} --start N"]


def test_the_token_guards_leafs_routes_too(box):
    (box.folder / "token").write_text("t")
    service = Service(box, "--token-file", "token")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        leaf_id(service, "snowflake", "a")
    assert service.request("/api/segment/get/a", "PUT").status == 401
    assert service.request("/api/snowflake/get/a", Authorization="Bearer t").text.isdigit()


class LeafTable:
    """Leaf's table on a real server, from which `reserve` takes a segment as a Leaf server does."""

    def __init__(self, server, step, tags):
        self.server, self.step, self.database = server, step, f"leaf_{uuid.uuid4().hex}"
        server.sql(f"CREATE DATABASE {self.database} CHARACTER SET utf8mb4")
        rows = ", ".join(f"(X'{tag.encode().hex()}', {step})" for tag in tags)
        self.sql("CREATE TABLE leaf_alloc (biz_tag varchar(128) PRIMARY KEY, "
                 "max_id bigint NOT NULL DEFAULT 1, step int NOT NULL, "
                 "description varchar(256), update_time timestamp);"
                 f"INSERT INTO leaf_alloc (biz_tag, step) VALUES {rows}")

    def sql(self, statement):
        return self.server.sql(statement, self.database)

    def refusal(self, statement):
        return self.server.client(statement, self.database).stderr

    def reserve(self, tag):
        """Returns the segment, which is empty if the database refuses it."""
        row = f"WHERE biz_tag = X'{tag.encode().hex()}'"
        end = self.server.client(
            f"BEGIN; UPDATE leaf_alloc SET max_id = max_id + step {row};"
            f"SELECT max_id FROM leaf_alloc {row}; COMMIT", self.database).stdout
        return range(int(end) - self.step, int(end)) if end else range(0)


@pytest.mark.server
def test_a_stopped_leafs_tags_continue_at_their_next_id(box, shared_server):
    tags = ["orders", "order:id", "订单", "_x", "a" * 65, "x; touch made", "line\n", "\u212a"]
    leaf = LeafTable(shared_server("mysql"), 2000, ["unused", *tags])
    last = {tag: leaf.reserve(tag)[-1] for tag in ["orders", *tags]}
    box.execute(["bash", "-e"], stdin=leaf.sql(LISTING))
    service = Service(box)
    assert {tag: leaf_id(service, "segment", tag) - 1 for tag in tags} == last
    assert leaf_id(service, "segment", "unused") == 1 and not (box.folder / "made").exists()


@pytest.mark.server
def test_a_running_leaf_stops_at_the_limit_where_oncely_starts(box, shared_server):
    leaf = LeafTable(shared_server("mysql"), 1_000_000, ["orders", "users"])
    segments = [leaf.reserve("orders")]
    assert not leaf.refusal(PROOF)
    assert "orders_limit" in leaf.refusal(LIMIT.replace("5000000", "1000000"))
    leaf.sql(LIMIT)
    assert "orders_limit" in leaf.refusal(PROOF)
    box.execute(["bash", "-e"], stdin=START)
    service, tickets = Service(box), []
    for _ in range(6):
        segments.append(leaf.reserve("orders"))
        tickets.append(leaf_id(service, "segment", "orders"))
    assert [len(segment) > 0 for segment in segments] == [True] * 4 + [False] * 3
    assert min(tickets) > max(segment[-1] for segment in segments if segment)
    assert leaf.sql("UPDATE leaf_alloc SET max_id = 6000000 WHERE biz_tag = 'users';"
                    "SELECT ROW_COUNT()") == "1"
