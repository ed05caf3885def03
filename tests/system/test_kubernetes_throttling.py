"""An API server that is overloaded: 429, Retry-After, and replies that are lost or senseless."""

import json
import subprocess

import pytest

from backends import init, renews
from harness import ONCELY, rising, wait_until
from probe import Probe
from servers.kubernetes_proxy import Proxy, Reply, too_many_requests
from test_tickets import counted

pytestmark = pytest.mark.server


@pytest.fixture
def proxy(tenant, launch):
    return launch(Proxy(tenant))


def test_holders_and_newcomers_sit_out_the_api_servers_own_throttling(box, tenant):
    init(box, tenant.url, "--lease", "12s")
    holder = box.worker(tenant.url)
    tenant.limit_to_one_seat()
    with tenant.throttled():
        newcomer = box.worker(tenant.url, wait=False, registry_timeout="60s")
        wait_until(lambda: holder.mint() and {("get", 429), ("patch", 429)} <= {*tenant.replies()})
    assert newcomer.reply()["node"] == 1
    renewals = holder.ask("stats")["renewals"]
    wait_until(lambda: holder.mint() and holder.ask("stats")["renewals"] > renewals)
    assert holder.ask("stats")["refusals"] == 0


@pytest.mark.sanitize
@pytest.mark.parametrize("method, wait", [("GET", 2), ("POST", 1), ("PATCH", 1)])
def test_a_throttled_request_is_sent_again_once_retry_after_has_passed(box, proxy, method, wait):
    at = ["--registry", proxy.url, "--registry-timeout", "30s"]
    init(box, proxy.url)
    proxy.answer_next(too_many_requests(wait), method=method)
    assert box.ids(*at)
    first = next(index for index, request in enumerate(proxy.requests) if request.method == method)
    refused, again = proxy.requests[first:first + 2]
    assert (again.method, again.path) == (method, refused.path)
    assert again.time - refused.time >= wait


def test_a_429_with_no_usable_retry_after_is_taken_to_ask_for_a_second(box, tenant, launch):
    proxies = [launch(Proxy(tenant)) for _ in range(4)]
    probes = [Probe(box, proxy.url) for proxy in proxies]
    for proxy, probe, retry_after in zip(proxies, probes, [None, 0, "soon", -5]):
        proxy.answer_next(too_many_requests(retry_after))
        probe.send("read")
    for proxy, probe in zip(proxies, probes):
        assert "error" not in probe.reply()
        assert proxy.requests[1].time - proxy.requests[0].time >= 1


def test_a_wait_beyond_the_deadline_fails_the_call_and_silences_the_connection(box, proxy):
    probe = Probe(box, proxy.url)
    proxy.answer_next(too_many_requests(45))
    errors = [probe.ask(call).get("error", "") for call in ("read", "write key", "read")]
    assert all("429" in error and proxy.endpoint in error for error in errors), errors
    assert len(proxy.requests) == 1


@pytest.mark.long
def test_a_holder_keeps_silent_through_a_long_retry_after_and_then_resumes(box, proxy):
    init(box, proxy.url, "--lease", "6s")
    worker = box.worker(proxy.url)
    worker.wait_for_ids()
    asked = []

    def answer(request, forward):
        asked.append(request.time)
        return too_many_requests(10) if len(asked) == 1 else forward()

    proxy.answer = answer
    wait_until(lambda: "429" in worker.attempt().get("message", ""))
    worker.wait_for_ids()
    assert asked[1] - asked[0] >= 10 and rising(worker.ids)


@pytest.mark.long
def test_no_retry_after_silences_a_connection_for_much_over_a_minute(box, proxy):
    probe = Probe(box, proxy.url)
    proxy.answer_next(too_many_requests(86400))
    assert "429" in probe.ask("read")["error"]
    wait_until(lambda: "error" not in probe.ask("read"), 90, "the end of the silence")
    assert proxy.requests[1].time - proxy.requests[0].time >= 60


@pytest.mark.parametrize("readiness", [200, 403, 500])
def test_a_starting_server_that_has_not_read_its_roles_is_waited_for(box, tenant, proxy, readiness):
    counted(box, tenant.url)
    status = {"kind": "Status", "message": f'User "{tenant.user}" cannot get resource "leases"'}
    refusal = Reply(403, body=json.dumps(status).encode())
    for kind in ([], ["ticket", "--counter", "c"]):
        proxy.answer_next(refusal, Reply(readiness))
        assert box.ids(*kind, "--registry", proxy.url)
        assert proxy.requests[1].path == "/readyz"


def test_a_write_that_libcurl_sends_twice_has_an_unknown_outcome(box, tenant, proxy):
    probe = Probe(box, proxy.url)
    assert "error" not in probe.ask("read")

    def apply_and_hang_up(request, forward):
        proxy.answer = lambda request, forward: forward()
        forward()

    proxy.answer = apply_and_hang_up
    assert "dropped the connection during a write" in probe.ask("write k")["error"]
    assert "oncely.default.k" in tenant.leases()


@pytest.mark.parametrize("reply", [None, Reply(504, body=b"timed out"), too_many_requests(0)],
                         ids=["hang-up", "504", "429"])
def test_a_write_that_was_applied_but_answered_as_failed_repeats_nothing(box, tenant, proxy, reply):
    init(box, tenant.url, "--lease", "9s")
    box.run("counter", "init", "c", *tenant.at)
    holder = box.worker(proxy.url)
    holder.wait_for_ids()
    spoiled = set()

    def answer(request, forward):
        real = forward()
        if request.method != "PATCH" or request.path in spoiled:
            return real
        spoiled.add(request.path)
        return reply

    proxy.answer = answer
    draw = ["ticket", "--counter", "c", "--block", 5, "--max-block", 5, "-n", 10]
    tickets = box.ids(*draw, "--registry", proxy.url) + box.ids(*draw, *tenant.at)
    assert len(set(tickets)) == 20
    wait_until(lambda: any("node-0" in path for path in list(spoiled)))
    renews(holder)
    assert holder.ask("stats")["claims"] == 1 and rising(holder.ids)
    assert "floor" not in box.json("registry", "status", *tenant.at)


@pytest.mark.sanitize
@pytest.mark.parametrize("status, body", [
    (200, b"<html>Sign in</html>"), (200, b"{}"), (200, b"[]"), (200, b"[" * 100_000),
    (200, b'{"items": 7, "metadata": 7}'), (404, b"<html>Not found</html>"), (502, b"")],
    ids=["page", "object", "array", "deep", "types", "404", "502"])
def test_a_reply_that_no_api_server_gives_is_not_taken_for_an_answer(box, proxy, status, body):
    proxy.answer = lambda request, forward: Reply(status, body=body)
    probe = Probe(box, proxy.url)
    for call in ("read", "write key"):
        assert proxy.endpoint in probe.ask(call).get("error", ""), call


@pytest.mark.long
def test_a_crowd_that_shares_one_seat_all_get_nodes_and_tickets(box, tenant):
    draw = counted(box, tenant.url)
    tenant.limit_to_one_seat()
    workers = [box.worker(tenant.url, wait=False, registry_timeout="60s") for _ in range(24)]
    drawers = [box.start([ONCELY, "new", *draw, "-n", 3000, "--registry-timeout", "60s"],
                         stdout=subprocess.PIPE) for _ in range(8)]
    assert len({worker.reply()["node"] for worker in workers}) == 24
    tickets = [line for drawer in drawers for line in drawer.communicate(timeout=300)[0].split()]
    assert len(set(tickets)) == 24000 and tenant.times_throttled()
