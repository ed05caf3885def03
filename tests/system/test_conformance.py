"""Every client goes through the same scenarios against the real service.

After each scenario, `Stage.audit` checks that no ID repeats, that each client's IDs rise, and that
they lie in grants which reached that client. To test another client, write the driver that
clients/driver.py describes, and put its command in ONCELY_TEST_CLIENT.
"""

import contextlib
import datetime
import json
import random
import signal
import time
import uuid

import pytest

from clients import driver_commands
from clients.proxy import (changing, delay_reply, double_request,
                           double_request_and_lose_first_reply, hang_up, lose_reply, pass_on,
                           response, stall_in_body)
from clients.stage import Stage, for_each_client, tick_and_node
from harness import BIN, EPOCH_MS, parts, rising, wait_until
from servers.certificates import Certificates

pytestmark = pytest.mark.server

# The service holds node 0, so all clients compete for node 1.
TWO_NODES = ("--nodes", "0-1")
NO_LIMIT = ("--max-nodes-per-client", "1000")


def now_ms():
    return time.time_ns() // 1_000_000


def on_node_of(grant):
    return lambda number: tick_and_node(number, grant)[1] == grant["node"]


def grant_of_a_stranger(service):
    request = {"nonce": "stranger", "clock_ms": now_ms(), "host": "stranger", "pid": 1}
    reply = service.request("/v1/grants", "POST", json.dumps(request))
    assert reply.status == 200, reply.text
    return reply.json()


# ---- Ordinary use ----

@for_each_client
def test_ids_rise_singly_in_batches_and_on_two_threads(stage):
    before = now_ms()
    client, _ = stage.open("30s")
    client.run()
    for command, count in [("next", 10_000), ("batch", 1), ("batch", 10_000), ("next", 1),
                           ("batch", 4096), ("batch", 4097), ("next", 5000)]:
        assert len(client.mint(f"{command} {count}")) == count
    time.sleep(0.3)
    assert client.stop() == 0 and client.run_ids
    assert before <= parts(client.ids[0])[0] <= parts(client.ids[-1])[0] <= now_ms() + 1000
    assert client.refusal("batch 2000000000").code == "invalid_argument"


def decodes_like_the_command_line(stage, layout):
    client, proxy = stage.open("30s", "--layout", layout, "--nodes", "700-763")
    ids = client.mint("batch 600") + client.mint("next 600")
    samples = [ids[0], ids[299], ids[-1], 1, 0x2AAAAAAAAAAAAAAA, 2**63 - 1]
    lines = stage.box.run("inspect", "--json", "--layout", layout, *samples).stdout.splitlines()
    for number, shown in zip(samples, map(json.loads, lines), strict=True):
        expected = [shown["unix_ms"], shown["node"], shown["sequence"]]
        assert client.ask(f"decompose {number}") == expected
    assert client.refusal("decompose -1").code == "invalid_id"

    def text(unix_ms):
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=unix_ms)
        return moment.isoformat(timespec="milliseconds")

    epoch = proxy.given()[0]["epoch_ms"]
    day, after_the_end = epoch + 86_400_000, epoch + 2**43
    for start, end in [(day, day + 1), (day, day + 10), (day + 5, day + 26), (day + 9, day + 11),
                       (epoch - 5000, epoch + 1), (day, after_the_end)]:
        shown = stage.box.json("range", "--layout", layout,
                               "--from", text(start), "--to", text(end))
        assert client.ask(f"range {start} {end}") == [int(shown["first"]), int(shown["last"])]


@for_each_client
def test_decompose_and_range_agree_with_the_command_line(stage):
    decodes_like_the_command_line(stage, "default")


@for_each_client
def test_they_also_agree_with_long_ticks_and_the_node_below_the_sequence(stage):
    decodes_like_the_command_line(stage, "sonyflake")


@for_each_client
def test_a_range_in_a_layout_of_64_bits_ends_at_the_last_id_that_can_be_minted(stage):
    client, proxy = stage.open("30s", "--layout", "discord")
    epoch = proxy.given()[0]["epoch_ms"]
    end = epoch + 2**41  # The tick that starts here would set the sign bit.
    assert client.ask(f"range 0 {end + 2**42}") == [0, 2**63 - 1]
    assert client.ask(f"range {end - 1} {end + 1}") == [2**63 - 2**22, 2**63 - 1]
    assert client.ask(f"range {end} {end + 1}") == [1, 0]


@for_each_client
def test_renewals_keep_the_node_and_show_the_label(stage):
    client, proxy = stage.open(label='till "7"', namespace="default")
    # On a busy machine a request can time out, which rightly ends a run of renewals.
    wait_until(lambda: [grant["continued"] for grant in proxy.given()[-3:]] == [True] * 3,
               what="three renewals in a row")
    first = proxy.given()[0]
    client.wait_for_id(lambda number: tick_and_node(number, first)[0] >= first["until"])
    assert 'till "7"' in [slot["holder"]["label"] for slot in stage.status()["slots"]]
    assert 300 < max(call.request.get("age_ms", 0) for call in proxy.calls) < 30_000
    proxy.wait_for_calls(2)
    assert proxy.calls[-1].request["first_unused"] > tick_and_node(client.ids[-1], first)[0]


@for_each_client
def test_close_frees_the_node_and_a_successor_starts_above_the_borrowed_ticks(stage):
    stage.init("5m", "--layout", "sonyflake", "--max-drift", "3s", *TWO_NODES)
    service = stage.service(*NO_LIMIT)
    proxy = stage.proxy(service)
    client, successor = stage.client(proxy), stage.client(stage.proxy(service))
    client.ask("open")
    for _ in range(5):
        client.mint("batch 10000")  # These take 2 s of ticks.
    client.run()
    time.sleep(0.1)
    client.ask("close")
    assert client.refusal().code == "closed"
    client.ask("close")
    client.stop()
    last = max(client.ids + client.run_ids)
    [release] = [call for call in proxy.calls if call.path == "/v1/grants/release"]
    assert release.request["first_unused"] > tick_and_node(last, proxy.given()[0])[0]
    successor.ask("open")
    assert successor.wait_for_id() > last


# ---- Clocks and pauses ----

@for_each_client
def test_a_small_step_back_is_ridden_out_and_a_large_one_is_refused(stage):
    client, _ = stage.open("5m")
    client.mint("next 100")
    client.ask("step -500")
    client.mint("next 10000")
    for step in (-9000, -3_600_000):
        client.ask(f"step {step}")
        assert client.refusal().code == "clock_drift"
        assert client.refusal("batch 10").code == "clock_drift"
        client.ask("step 0")
        client.mint("next 100")


@for_each_client
def test_a_step_past_the_grant_brings_a_renewal_at_once(stage):
    client, proxy = stage.open(usual=changing(renew_ms=600_000, valid_ms=900_000))
    client.ask("step 6000")
    until = proxy.given()[-1]["until"]
    client.wait_for_id(lambda number: parts(number)[0] >= max(now_ms() + 1000, EPOCH_MS + until))


@for_each_client
def test_a_clock_far_ahead_mints_nothing_and_burns_no_node(stage):
    client, proxy = stage.open("30s")
    client.mint()
    client.ask("step 3600000")
    wait_until(lambda: client.refusal().code == "clock_untrusted", what="clock_untrusted")
    calls, began = len(proxy.calls), time.monotonic()
    client.run()
    time.sleep(1.5)
    assert client.stop() > 0 and not client.run_ids
    assert len(proxy.calls) - calls < 40 * (time.monotonic() - began), "the client does not pause"
    client.ask("step 0")
    assert parts(client.wait_for_id())[0] <= now_ms() + 1000
    status = stage.status()
    assert (status["held"], status["quarantined"]) == (2, 0)
    assert EPOCH_MS + max(grant["until"] for grant in proxy.given()) < now_ms() + 60_000


@for_each_client
def test_a_client_that_was_stopped_stays_out_of_its_successors_ticks(stage):
    stage.init("2s", *TWO_NODES)
    service = stage.service(*NO_LIMIT)
    sleeper, successor = stage.client(stage.proxy(service)), stage.client(stage.proxy(service))
    sleeper.ask("open")
    sleeper.run()
    sleeper.wait_for_id()
    with sleeper.paused():
        successor.ask("open")
        successor.run()
        successor.wait_for_id()
    sleeper.wait_for_refusal("no_free_node")
    successor.stop()
    successor.ask("close")
    sleeper.wait_for_id()
    assert sleeper.stop() > 0
    assert {parts(number)[1] for number in sleeper.ids + successor.ids} == {1}


@for_each_client
def test_a_blocked_thread_finds_its_deadline_passed(stage):
    # The grant's ticks last for minutes, so only the deadline can stop this client.
    client, proxy = stage.open("5m", usual=changing(valid_ms=1500, renew_ms=500))
    client.wait_for_id()
    proxy.usual = hang_up
    assert client.refusal("block 1600").code == "lease_expired"
    proxy.usual = pass_on
    client.wait_for_id()


# ---- Replies that go wrong ----

@for_each_client
def test_a_lost_reply_moves_the_client_to_another_node(stage):
    # With a short lease, the client could send its retry before the lost request had been written.
    client, proxy = stage.open("5m", usual=changing(renew_ms=100))
    client.run()
    old_node = parts(client.wait_for_id())[1]
    grant = proxy.inject(lose_reply)
    assert not grant["continued"]
    client.wait_for_id(lambda number: parts(number)[1] != old_node)
    client.stop()


@for_each_client
def test_late_replies_and_doubled_requests_do_no_harm(stage):
    client, proxy = stage.open()
    client.run()
    for fault in (delay_reply, stall_in_body, double_request, double_request_and_lose_first_reply):
        proxy.inject(fault)
        client.wait_for_id(lambda number: on_node_of(proxy.given()[-1])(number))
    client.stop()


@for_each_client
def test_a_reply_to_another_request_is_discarded(stage):
    client, proxy = stage.open(usual=changing(renew_ms=100))
    client.run()
    own = proxy.given()[0]
    foreign = grant_of_a_stranger(proxy.service)
    without_nonce = {name: value for name, value in foreign.items() if name != "nonce"}
    for replayed in (foreign, without_nonce):
        proxy.inject(lambda call: response(replayed))
    # The client's own earlier reply must not move its deadline either.
    proxy.usual = lambda call: response({**own, "until": own["until"] + 600_000})
    client.wait_for_refusal("lease_expired")
    proxy.usual = pass_on
    client.wait_for_id()
    client.stop()
    assert foreign["receipt"] not in [call.request.get("receipt") for call in proxy.calls]


@for_each_client
def test_a_gap_between_two_grants_of_one_node_is_left_unused(stage):
    def shorten(call):
        grant, status = call.forward()
        return call.give({**grant, "until": grant["from"] + 1000} if status == 200 else grant,
                         status)

    stage.init()
    proxy = stage.proxy(stage.service())
    proxy.queue.append(shorten)
    client = stage.client(proxy)
    client.ask("open")
    client.run()
    first = proxy.given()[0]
    client.wait_for_id(lambda number: tick_and_node(number, first)[0] >= first["until"])
    client.stop()


@for_each_client
def test_revoked_stops_minting_at_once_but_only_with_the_right_nonce(stage):
    def revoke(**members):
        return response({"code": "registry_unavailable", "detail": "another holder has the node",
                         "revoked": True, **members}, 503)

    client, proxy = stage.open("5m", usual=changing(renew_ms=100))
    # A client that sends a second request has handled the reply to the first.
    for wrong in ({"nonce": "another"}, {}):
        proxy.usual = lambda call: revoke(receipt="forged", retry_ms=60_000, **wrong)
        proxy.wait_for_calls(2)
        client.mint()
    assert "forged" not in [call.request.get("receipt") for call in proxy.calls]
    proxy.usual = lambda call: revoke(nonce=call.request["nonce"])
    proxy.wait_for_calls(2)
    refused = client.refusal()
    assert refused.code == "lease_expired" and "another holder has the node" in refused.message
    proxy.usual = pass_on
    client.wait_for_id()


@for_each_client
def test_the_receipt_of_a_refusal_is_kept_and_its_retry_ms_is_obeyed(stage):
    def refuse_after_writing(call):
        grant, _ = call.forward()
        refusals.append((grant["receipt"], len(proxy.calls), now_ms()))
        return response({"code": "registry_unavailable", "detail": "try later", "retry_ms": 700,
                         "nonce": grant["nonce"], "receipt": grant["receipt"]}, 503)

    refusals = []
    client, proxy = stage.open("5m", usual=changing(renew_ms=100))
    client.mint()
    proxy.inject(refuse_after_writing)
    [(receipt, following, refused_at)] = refusals
    assert proxy.calls[following].request["receipt"] == receipt
    assert proxy.calls[following].request["clock_ms"] >= refused_at + 690


@for_each_client
def test_unknown_members_are_ignored(stage):
    news = changing(a_count=2**53 - 1, a_flag=False, an_offset=-7,
                    a_text='"node": 5, \\ } \n é \U0001f600')
    client, proxy = stage.open("5m", usual=news)
    client.mint("next 10")
    assert len(proxy.calls) == 1


@for_each_client
def test_garbage_gives_no_grant_and_the_client_goes_on(stage):
    client, proxy = stage.open(usual=changing(renew_ms=50))
    elsewhere = stage.proxy(proxy.service)
    foreign = {**grant_of_a_stranger(proxy.service), "receipt": proxy.given()[0]["receipt"]}
    foreign["until"] += 600_000

    def forged(call, without=None, **members):
        reply = {**foreign, "nonce": call.request["nonce"], **members}
        reply.pop(without, None)
        return json.dumps(reply).encode()

    client.run()
    for garbage in [
        lambda call: b"SSH-2.0-not-http\r\n\r\n",
        lambda call: response(b""),
        lambda call: response(b"<html>Bad gateway</html>", 502),
        lambda call: response(b"null"),
        lambda call: response(b"[" * 30_000),
        lambda call: response(forged(call)[:-1]),
        lambda call: response(forged(call, padding="x" * 8_000_000)),
        lambda call: response(forged(call), 500),
        lambda call: response(forged(call, without="node")),
        lambda call: response(forged(call, without="from")),
        lambda call: response(forged(call, node="seven")),
        lambda call: response(forged(call, node=1024)),
        lambda call: response(forged(call, node=-1)),
        lambda call: response(b"", 307, f"Location: {elsewhere.url}{call.path}\r\n"),
    ]:
        proxy.inject(garbage)
    client.wait_for_id(lambda number: on_node_of(proxy.given()[-1])(number))
    client.stop()
    assert not elsewhere.calls, "the client followed a redirect"


@for_each_client
def test_a_grant_with_another_layout_is_refused(stage):
    def with_another_epoch(call):
        reply, status = call.forward()
        return response({**reply, "epoch_ms": EPOCH_MS - 1}, status)

    client, proxy = stage.open()
    client.wait_for_id()
    proxy.usual = with_another_epoch
    client.wait_for_refusal("namespace_mismatch")


# ---- Instances that fail ----

@for_each_client
def test_a_killed_instance_costs_no_id(stage):
    stage.init("6s")
    proxies = [stage.proxy(stage.service()) for _ in range(2)]
    client = stage.client(*proxies)
    client.ask("open")
    client.run()
    killed, other = proxies if proxies[0].given() else reversed(proxies)
    killed.service.process.kill()
    killed.close()
    last = killed.given()[-1]
    wait_until(lambda: tick_and_node(client.mint()[0], last)[0] >= last["until"])
    assert client.stop() == 0
    # Only a reply that died with the instance may cost the client its node.
    assert other.given()[0]["continued"] or not killed.calls[-1].given


@for_each_client
def test_with_no_instance_it_stops_at_its_deadline_says_why_and_resumes(stage):
    client, proxy = stage.open()
    client.run()
    client.wait_for_id()
    proxy.service.process.kill()
    proxy.service.process.wait()
    deadline = now_ms() + proxy.given()[-1]["valid_ms"]
    client.wait_for_refusal("lease_expired")
    wait_until(lambda: proxy.address in client.refusal().message, what="naming the instance")
    client.stop()

    def a_run_counts_refusals():  # Other tests rely on that count to show that there was none.
        client.run()
        time.sleep(0.05)
        return client.stop() > 0
    wait_until(a_run_counts_refusals)
    assert parts(max(client.ids + client.run_ids))[0] <= deadline + 10
    proxy.service = stage.service()
    client.wait_for_id()


# ---- Opening ----

@for_each_client
def test_a_token_and_tls_are_used_and_checked(stage):
    files, strangers = (Certificates(stage.box.folder / name) for name in ("tls", "strangers"))
    (stage.box.folder / "token").write_text("right-s3cret\n")
    stage.init("30s")
    service = stage.service("--token-file", "token",
                            "--tls-cert", files.server, "--tls-key", files.server_key)
    url = service.url.replace("http:", "https:")
    client = stage.client(url=url, token=" right-s3cret\n", ca=files.ca)
    client.ask("open")
    client.mint("next 10")
    for code, options in [
        ("unauthorized", {"token": "wrong-s3cret", "ca": files.ca}),
        ("registry_unavailable", {"token": "right-s3cret", "ca": strangers.ca,
                                  "start_timeout_ms": 2000}),
    ]:
        refused = stage.client(url=url, **options).refusal("open")
        assert refused.code == code and "s3cret" not in refused.message + stage.logs()
    assert stage.status()["held"] == 2


@for_each_client
def test_tls_options_with_a_plain_url_are_refused(stage):
    stage.init()
    proxy = stage.proxy(stage.service())
    client = stage.client(proxy, ca=Certificates(stage.box.folder / "tls").ca)
    assert client.refusal("open").code == "invalid_argument" and not proxy.calls


@for_each_client
def test_a_wrong_path_is_named_as_a_cause(stage):
    stage.init()
    refused = stage.client(url=f"{stage.service().url}/v1").refusal("open")
    assert "path" in refused.message and "release" in refused.message


@for_each_client
def test_a_wrong_namespace_fails_without_a_retry(stage):
    stage.init()
    proxy = stage.proxy(stage.service())
    refused = stage.client(proxy, namespace="orders").refusal("open")
    assert refused.code == "namespace_mismatch" and "orders" in refused.message
    assert len(proxy.calls) == 1


# ---- Tickets ----

@for_each_client
def test_tickets_come_only_from_blocks_that_arrived(stage):
    stage.init()
    stage.box.run("counter", "init", "orders", *stage.registry,
                  "--start", 2**60, "--stride", 3, "--offset", 2)
    service = stage.service()
    proxies = [stage.proxy(service) for _ in range(2)]
    first, second = map(stage.client, proxies)
    taken = {first: first.ask("tickets orders 10"), second: second.ask("tickets orders 10")}
    proxies[0].queue.extend([lose_reply, double_request])
    while proxies[0].queue or len(taken[first]) < 10_000:
        for client in taken:
            taken[client] += client.ask("tickets orders 3000")
    for client, proxy in zip(taken, proxies):
        blocks = [range(int(block["first"]), int(block["first"]) + 3 * block["count"], 3)
                  for block in proxy.given("/v1/blocks")]
        assert rising(taken[client])
        assert all(any(ticket in block for block in blocks) for ticket in taken[client])
    assert len(taken[first]) % 3000 == 10
    assert not set(taken[first]) & set(taken[second])
    assert first.refusal("tickets missing 2").code == "counter_missing"


@for_each_client
def test_tickets_wait_for_the_ceiling_of_a_counter_with_a_max_rate(stage):
    stage.init()
    client, tickets = stage.client(stage.proxy(stage.service())), []
    began = time.monotonic()
    stage.box.run("counter", "init", "orders", *stage.registry, "--max-rate", 100)
    # The ceiling starts at 1,000 tickets, so the rest take 3 s.
    while len(tickets) < 1300:
        tickets += client.ask("tickets orders 100")
    assert rising(tickets)
    assert time.monotonic() - began > 2.5, "the ceiling did not hold the client back"


# ---- All together ----

class Embedded:
    """A C++ generator that mints all the time."""

    def __init__(self, box, registry):
        self.log = box.folder / f"embedded-{len(box.processes)}.log"
        with self.log.open("w") as log:
            self.process = box.start([BIN / "drill_worker", 10], {"ONCELY_REGISTRY": registry},
                                     stdout=log)

    def ids(self):
        lines = [line.split() for line in self.log.read_text().split("\n")[:-1]]
        runs = [(int(line[1]), int(line[2])) for line in lines if len(line) == 3]
        return [first + index for first, count in runs for index in range(count)]


@pytest.mark.parametrize("rounds", [2, pytest.param(8, marks=pytest.mark.long)])
def test_all_clients_and_embedded_generators_share_few_nodes(box, shared_server, rounds):
    commands = list(driver_commands().values())
    postgres = shared_server("postgresql").url
    box.env["ONCELY_NAMESPACE"] = f"test-{uuid.uuid4().hex}"
    dice = random.Random(rounds)
    with contextlib.closing(Stage(box, registry=postgres)) as stage:
        # The two instances and the generators need a node each, which leaves two to spare.
        stage.init("2s", "--nodes", f"0-{len(commands) + 5}")
        services = [stage.service(*NO_LIMIT) for _ in range(2)]

        def start(command):
            client = stage.client(*map(stage.proxy, services), command=command)
            client.ask("open")
            client.run()
            return client

        clients = [start(command) for command in commands]
        cpp_proxy = stage.proxy(services[1])
        embedded = [Embedded(box, url) for url in (postgres, f"oncely://{cpp_proxy.address}")]
        for _ in range(rounds):
            leaver = dice.randrange(len(clients))
            clients[leaver].ask("close")
            clients[leaver].stop()
            clients[leaver] = start(commands[leaver])
            for client in clients:
                client.ask(f"step {dice.randint(-1500, 1500)}")
            for proxy in stage.proxies:
                # Each of these faults costs the client its node.
                loss = dice.choice([lose_reply, delay_reply, double_request_and_lose_first_reply])
                proxy.queue.clear()
                proxy.queue.extend([loss, double_request])
            time.sleep(2)
            sleepers = [dice.choice(clients).process, dice.choice(embedded).process]
            for sleeper in sleepers:
                sleeper.send_signal(signal.SIGSTOP)
            services[0].process.kill()
            time.sleep(3.5)
            services[0], killed = stage.service(*NO_LIMIT), services[0]
            for proxy in stage.proxies:
                proxy.service = services[0] if proxy.service is killed else proxy.service
            for sleeper in sleepers:
                sleeper.send_signal(signal.SIGCONT)
            time.sleep(1)

        for proxy in stage.proxies:
            proxy.queue.clear()
        calm = now_ms()
        for client in clients:
            client.ask("step 0")
        for client in clients:
            client.wait_for_id(lambda number: parts(number)[0] > calm)
            client.stop()
        for generator in embedded:
            wait_until(lambda: parts(max(generator.ids(), default=0))[0] > calm, 60, "minting")
            generator.process.kill()
        others = [generator.ids() for generator in embedded]
        assert all(map(rising, others))
        report = stage.audit(*others, services[1].ids("count=100"))
        nodes = [{parts(number)[1] for number in ids}
                 for ids in (*others, *(client.run_ids for client in stage.clients))]
        assert sum(map(len, nodes)) > len(set().union(*nodes)), "no node changed hands"
        print(f"{report['count']} IDs on {len(report['nodes'])} nodes")
