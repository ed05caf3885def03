"""The service's grants and blocks, as a client of docs/wire.md sees them."""

import concurrent.futures
import contextlib
import itertools
import json
import re
import secrets
import shutil
import signal
import sqlite3
import time

import pytest

from harness import EPOCH_MS, ROOT, wait_until
from servers.oncely import Service
from test_recover import put, records

DB = "sqlite:ids.db"


def post(service, route, **members):
    """Returns the reply's members, with its `status`."""
    nonce = secrets.token_hex(8)
    reply = service.request(route, "POST", json.dumps({"nonce": nonce, **members}))
    assert reply.status == 400 or reply.json()["nonce"] == nonce
    assert reply.headers["Cache-Control"] == "no-store"
    return {**reply.json(), "status": reply.status}


def ask(service, last=None, route="/v1/grants", ahead=0, **members):
    body = {"clock_ms": int((time.time() + ahead) * 1000), "host": "web-3", "pid": 812, **members}
    return post(service, route, **body, **({"receipt": last["receipt"]} if last else {}))


def release(service, last, first_unused):
    return ask(service, last, "/v1/grants/release", first_unused=first_unused)


def serve(box, *flags, url=DB, init=()):
    box.run("registry", "init", "--registry", url, *init)
    return Service(box, "--registry", url, *flags)


def overlap(grants):
    return any(one["node"] == two["node"] and max(one["from"], two["from"])
               < min(one["until"], two["until"]) for one, two in itertools.combinations(grants, 2))


@pytest.mark.sanitize
def test_any_instance_continues_a_node_and_a_lost_reply_gives_another(box, registry):
    one, two = serve(box, url=registry), Service(box, "--registry", registry)
    grants = [ask(one, label="orders api")]
    assert not grants[0]["continued"] and grants[0]["valid_ms"] == 27_000
    assert abs(grants[0]["from"] + EPOCH_MS - time.time() * 1000) < 10_000
    one.process.kill()
    for _ in range(3):
        grants.append(ask(two, grants[-1], label="orders api"))
        assert grants[-1]["continued"] and grants[-1]["from"] == grants[-2]["until"]
    assert len({grant["node"] for grant in grants}) == 1
    assert 'web-3 pid 812 "orders api"' in box.run("registry", "status", "--registry",
                                                   registry).stdout

    borrowed = grants[0]["from"] + 20_000
    moved = ask(two, grants[-2], first_unused=borrowed)
    assert not moved["continued"] and moved["node"] != grants[0]["node"]
    assert moved["from"] == borrowed and not overlap([*grants, moved])


@pytest.mark.sanitize
def test_copies_of_one_request_never_get_the_same_ticks(box, registry):
    services = [serve(box, url=registry), Service(box, "--registry", registry)]
    first = ask(services[0])
    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda service: ask(service, first), services * 6))
    grants = [reply for reply in replies if reply["status"] == 200]
    assert sum(grant["continued"] for grant in grants) == 1 and len(grants) > 2
    assert not overlap([first, *grants])


def test_a_release_frees_only_unused_ticks_and_only_with_the_latest_receipt(box):
    service = serve(box, "--client-nodes", "7", "--max-nodes-per-client", 2)
    stale = ask(service)
    latest = ask(service, stale)
    assert release(service, stale, 0)["released"] is False
    assert ask(service, pid=2)["code"] == "no_free_node"

    first_unused = int(time.time() * 1000) - EPOCH_MS + 700
    assert release(service, latest, first_unused)["released"] is True
    successor = wait_until(lambda: (reply := ask(service, pid=2))["status"] == 200 and reply)
    assert successor["node"] == 7 and successor["from"] >= first_unused

    # Late copies of the first client's requests neither harm the successor nor raise an alarm.
    assert release(service, latest, 0)["released"] is False
    assert ask(service, latest)["code"] == "no_free_node"
    assert ask(service, successor, pid=2)["continued"]
    assert not service.events("client_rolled_back")
    wait_until(lambda: "pid 812" in box.run("registry", "history", "--registry", DB).stdout)


def test_a_caller_in_a_loop_is_stopped_and_others_still_get_nodes(box):
    one, two = serve(box), Service(box, "--registry", DB)
    grants = [ask(one) for _ in range(64)]
    assert {grant["status"] for grant in grants} == {200}
    refusal = ask(one)
    assert (refusal["status"], refusal["code"]) == (429, "too_many_nodes")
    assert "share it" in refusal["detail"] and "--max-nodes-per-client" in refusal["detail"]
    assert ask(one, grants[0])["continued"] and ask(one, grants[0])["status"] == 429
    assert ask(one, pid=813)["status"] == 200
    turns = [ask(service, pid=814)["status"] for service in [one, two] * 50]
    assert 64 <= turns.count(200) <= 64 + 2 * 8


def test_callers_that_lie_cannot_take_the_lowest_nodes(box):
    service = serve(box, init=["--nodes", "0-127"])
    replies = [ask(service, pid=pid) for pid in range(128)]
    assert {reply.get("node") for reply in replies} == {None, *range(2, 128)}
    assert (replies[-1]["status"], replies[-1]["code"]) == (503, "no_free_node")
    assert "only the nodes 2-127" in ask(service, pid=200, first_node=1, last_node=1)["detail"]
    assert box.ids("--registry", DB, "--start-timeout", "0")
    assert ask(Service(box, "--max-nodes-per-client", 0))["status"] == 429


@pytest.mark.parametrize("flags", [[], ["--no-clock-check"]])
def test_no_clock_or_tick_that_a_client_names_uses_up_a_node(box, flags):
    service = serve(box, *flags)
    held = ask(service)
    for ahead, last in itertools.product((3600, -3600, 10**12), (None, held)):
        refusal = ask(service, last, ahead=ahead)
        assert (refusal["status"], refusal["code"]) == (409, "clock_untrusted")
        assert ("ahead of" if ahead > 0 else "behind") in refusal["detail"]
    assert ask(service, refusal)["continued"]
    assert ask(service, first_unused=held["until"] + 3_600_000)["until"] < held["until"] + 60_000
    assert "not a Unix time" in ask(service, first_unused=int(time.time() * 1000))["detail"]


def test_a_receipt_is_tied_to_its_namespace_and_cannot_be_edited(box):
    service, other = serve(box), serve(box, url="sqlite:other.db")
    grant = ask(service)
    edited = grant["receipt"][:-8] + grant["receipt"][-8:][::-1]
    for refusal in (ask(other, grant), ask(service, {"receipt": edited}),
                    ask(service, {"receipt": "x"})):
        assert refusal["code"] == "namespace_mismatch" and refusal["revoked"]
    wait_until(lambda: "is not from" in other.log.read_text())
    refusal = ask(service, grant, namespace="orders")
    assert '"default", not "orders"' in refusal["detail"] and "revoked" not in refusal
    assert "restart" not in refusal["detail"]
    assert ask(service, grant, namespace="default")["continued"]


def test_a_client_is_told_that_the_service_must_restart_when_its_namespace_is_gone(box):
    service = serve(box)
    box.run("counter", "init", "c", "--registry", DB)

    def both_are_refused(code):
        for refusal in ask(service), post(service, "/v1/blocks", counter="c", count=1):
            assert refusal["code"] == code and "restart the service first" in refusal["detail"]
    with contextlib.closing(sqlite3.connect(box.folder / "ids.db")) as database, database:
        database.execute("DELETE FROM oncely_records")
    both_are_refused("namespace_missing")
    box.run("registry", "init", "--registry", DB)
    box.run("counter", "init", "c", "--registry", DB)
    both_are_refused("namespace_mismatch")


def test_a_client_follows_a_move_to_an_instance_on_the_new_side(box):
    old = serve(box, init=["--nodes", "0-7", "--lease", "2s"])
    before = ask(old, first_node=1, last_node=1)
    box.run("registry", "move", "--registry", DB, "--to", "sqlite:new.db")
    after = ask(Service(box, "--registry", "sqlite:new.db"), before)
    assert after["status"] == 200 and not after["continued"] and after["node"] >= 4
    assert "revoked" not in ask(old, after)


def test_a_client_follows_a_new_lease_and_leaves_a_reserved_node(box):
    service = serve(box, init=["--lease", "1s"])
    grant = ask(service)
    box.run("registry", "set", "--registry", DB, "--lease", "10s")
    assert ask(service, grant)["valid_ms"] == 9000
    assert service.request("/v1/namespace").json()["lease_ms"] == 10_000
    box.run("registry", "set", "--registry", DB, "--lease", "1s")
    grant = ask(service)
    box.run("registry", "reserve", "--nodes", grant["node"], "--for", "old", "--registry", DB)
    assert ask(service, grant)["node"] != grant["node"]


def test_a_hidden_loss_is_noticed_from_a_receipt_and_a_rival_revokes_the_grant(box):
    service = serve(box, "--client-nodes", "7")
    box.local_file = box.folder / "ids.db"
    release(service, ask(service), 0)
    backup = records(box)["node-7"]
    victim = wait_until(lambda: (reply := ask(service, pid=2))["status"] == 200 and reply)
    put(box, "node-7", backup)
    assert ask(service, pid=3)["status"] == 200
    refusal = ask(service, victim, pid=2)
    assert refusal["revoked"] and refusal["code"] == "no_free_node" and refusal["floor_ms"] > 50_000
    assert service.metrics()['oncely_registry_rolled_back{thread="0"}'] == 1


def test_a_receipt_shows_a_restore_to_before_the_last_loss_to_a_new_instance(box):
    service = serve(box)
    box.local_file = box.folder / "ids.db"
    grant, backup = ask(service), records(box)
    put(box, "floor", {**json.loads(backup["floor"]), "loss": "x", "order": 5})
    grant = ask(service, grant)
    service.process.kill()
    put(box, "floor", backup["floor"])
    service = Service(box, "--registry", DB)
    assert ask(service, grant)["continued"]
    assert ask(service, pid=2)["floor_ms"] > 50_000


def test_a_receipt_makes_the_floor_cover_a_longer_lease_that_a_loss_undid(box):
    service = serve(box, init=["--lease", "1m"])
    box.local_file = box.folder / "ids.db"
    backup = records(box)
    box.run("registry", "set", "--registry", DB, "--lease", "10m")
    grant = ask(service)
    put(box, "namespace", backup["namespace"])
    put(box, "floor", {**json.loads(backup["floor"]), "table": "another"})
    assert ask(service, grant)["continued"]
    assert ask(service, pid=2)["floor_ms"] > 600_000


def test_clients_get_new_nodes_after_local_is_deleted(box):
    service = Service(box, "--client-nodes", "7-8")
    before = reply = ask(service)
    shutil.rmtree(box.local_file.parent)
    for _ in range(10):
        if (reply := ask(service, before))["status"] == 200:
            break
        assert reply["status"] == 503
    assert not reply["continued"] and not overlap([before, reply])
    assert ask(service, reply)["continued"]


def test_a_service_that_is_itself_a_client_says_where_to_go(box):
    url = f"oncely://127.0.0.1:{Service(box).http_port}"
    refusal = ask(Service(box, "--registry", url))
    assert refusal["status"] == 409 and url in refusal["detail"]


def test_grants_on_local_keep_the_hosts_other_users_off_the_node(box):
    service = Service(box, "--client-nodes", "7")
    grant = ask(service, ask(service))
    other_user = {"XDG_STATE_HOME": str(box.folder / "other")}
    assert "another state folder" in box.fails("new", "--node", 7, "--start-timeout", "0",
                                               env=other_user)
    assert grant["continued"] and release(service, grant, 0)["released"]
    holder = box.worker("local", env=other_user, node=7)
    assert holder.mint() and ask(service)["code"] == "no_free_node"


def test_an_instance_that_wakes_gives_no_node_to_clients_that_have_left(box):
    service = serve(box)
    service.process.send_signal(signal.SIGSTOP)
    for pid in range(20):
        body = json.dumps({"nonce": "n", "clock_ms": int(time.time() * 1000), "host": "h",
                           "pid": pid})
        with service.connect() as connection:
            connection.sendall(f"POST /v1/grants HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
                               f"{body}".encode())
    service.process.send_signal(signal.SIGCONT)
    wait_until(lambda: service.metrics()['oncely_grant_replies_total{outcome="refused"}'] == 20)
    assert box.json("registry", "status", "--registry", DB)["held"] == 1


@pytest.mark.sanitize
def test_each_block_is_new_and_shares_the_counter_with_other_generators(box, registry):
    service = serve(box, url=registry)
    box.run("counter", "init", "c", "--registry", registry, "--start", 2**60 + 1, "--stride", 2,
            "--offset", 1)
    assert post(service, "/v1/blocks", counter="c", count=0)["count"] == 0
    first = post(service, "/v1/blocks", counter="c", count=10)
    assert (first["first"], first["stride"], first["count"]) == (str(2**60 + 1), 2, 10)
    assert box.ids("ticket", "--counter", "c", "--registry", registry) == [2**60 + 21]
    again = [post(service, "/v1/blocks", counter="c", count=count, receipt=first["receipt"])
             for count in (5, 10**12)]
    assert [int(block["first"]) - 2**60 for block in again] == [23, 33]
    assert again[1]["count"] == 10_000_000
    missing = post(service, "/v1/blocks", counter="none", count=1)
    assert missing["status"] == 409 and "counter init none" in missing["detail"]


def test_blocks_stay_under_a_ceiling_and_a_counter_that_went_back_is_frozen(box):
    service = serve(box)
    box.run("counter", "init", "capped", "--registry", DB, "--max-rate", 10)
    replies = [post(service, "/v1/blocks", counter="capped", count=10**6) for _ in range(30)]
    assert sum(reply.get("count", 0) for reply in replies) < 2000
    assert any(reply.get("code") == "not_ready" and reply["retry_ms"] for reply in replies)

    box.run("counter", "init", "c", "--registry", DB)
    box.local_file = box.folder / "ids.db"
    backup = records(box)["counter-c"]
    block = post(service, "/v1/blocks", counter="c", count=10)
    put(box, "counter-c", backup)
    assert post(service, "/v1/blocks", counter="c", count=10,
                receipt=block["receipt"])["code"] == "registry_rolled_back"
    assert post(service, "/v1/blocks", counter="c", count=10)["code"] == "counter_frozen"


@pytest.mark.sanitize
def test_a_wrong_request_names_its_fault_and_takes_no_node(box):
    service = Service(box)
    for member, value in (("nonce", ""), ("nonce", "a b"), ("clock_ms", "1"), ("clock_ms", 1.5),
                          ("host", ""), ("pid", -1), ("label", "x" * 101), ("last_node", None),
                          ("first_unused", 2**53)):
        refusal = ask(service, **{"first_node": 20, "last_node": 30, member: value})
        assert refusal["status"] == 400 and f'"{member}"' in refusal["detail"]
    assert '"receipt"' in ask(service, route="/v1/grants/release", first_unused=0)["detail"]
    assert '"first_unused"' in ask(service, {"receipt": "00"}, "/v1/grants/release")["detail"]
    assert "no counter name" in post(service, "/v1/blocks", counter="a/b", count=1)["detail"]
    assert "JSON object" in service.request("/v1/grants", "POST", "nonce=a").json()["detail"]
    assert service.request("/v1/grants").headers["Allow"] == "POST"
    assert service.request("/v1/v1/grants", "POST", "{}").status == 404
    assert box.json("registry", "status")["held"] == 1

    assert ask(service, host="a\x1b[31m\n", later_member={"a": [1]}, receipt=None,
               label=None)["status"] == 200
    assert "\x1b" not in box.run("registry", "status").stdout


def test_the_example_of_the_wire_protocol_works(box):
    [command] = re.findall(r"^\$ (curl .*)", (ROOT / "docs" / "wire.md").read_text(), re.M)
    command = command.replace("8080", str(Service(box).http_port))
    assert json.loads(box.execute(["bash", "-c", command]).stdout)["nonce"] == "a1"
