import concurrent.futures
import http.client
import json
import re
import signal
import threading

import pytest

from harness import ONCELY, ROOT, wait_until
from servers.etcd import Etcd
from servers.oncely import Service
from test_recover import sql


@pytest.mark.sanitize
def test_sigterm_finishes_requests_releases_the_nodes_and_exits_0(box):
    service = Service(box, "--threads", "2", "--layout", "time:41,node:10,sequence:3",
                      "--max-drift", "0")
    with service.connect() as idle, service.connect() as busy:
        busy.sendall(b"GET /v1/ids?count=10000 HTTP/1.1\r\n\r\n")  # over a second's worth
        wait_until(lambda: service.metrics()["oncely_connections"] == 3)
        service.process.send_signal(signal.SIGTERM)
        assert idle.recv(1) == b""
        head, body = busy.makefile("rb").read().split(b"\r\n\r\n")
    assert b"Connection: close" in head and len(json.loads(body)["ids"]) == 10000
    assert service.process.wait(20) == 0 and box.json("registry", "status")["held"] == 0
    for name in ("claimed", "released"):
        assert sorted(event["node"] for event in service.events(name)) == [0, 1]
    assert all(event["message"].endswith("on local") for event in service.events("released"))
    assert all(json.loads(line)["host"] for line in service.log.read_text().splitlines())
    assert service.events("local_registry")


@pytest.mark.sanitize
def test_a_step_of_the_clock_makes_it_unready_until_it_has_passed(box):
    clock = box.clock()
    service = Service(box, env=clock.env)
    service.ids()
    clock.set(-60)
    wait_until(lambda: service.request("/readyz").status == 503)
    refusal = service.request("/v1/ids")
    assert refusal.json()["code"] == "clock_drift" and int(refusal.headers["Retry-After"]) > 30
    assert service.exchange(b"ID.NEXT\nQUIT\n", service.resp_port).startswith(b"-UNAVAILABLE clock")
    metrics = service.metrics()
    assert metrics['oncely_refusals_total{reason="clock_drift"}'] == 2
    assert metrics["oncely_ready"] == 0 and metrics['oncely_drift_seconds{thread="0"}'] > 30
    clock.set(0)
    wait_until(lambda: service.request("/readyz").status == 200)


@pytest.mark.server
@pytest.mark.sanitize
def test_a_frozen_registry_holds_up_no_other_request_and_readiness_returns(box, launch):
    etcd = launch(Etcd())
    box.run("registry", "init", "--registry", etcd.url, "--lease", "2s")
    service = Service(box, "--registry", etcd.url)
    etcd.pause()
    wait_until(lambda: service.request("/readyz").status == 503)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        stuck = [pool.submit(service.request, path)
                 for path in ("/v1/ids?kind=ticket&counter=c", "/v1/status")]
        for _ in range(20):
            assert service.ids("kind=uuid7") and service.request("/healthz").status == 200
        assert service.request("/v1/ids").json()["code"] == "lease_expired"
        assert not stuck[0].done()
        assert stuck[0].result().status == 503 and "fleet_error" in stuck[1].result().json()
    assert service.metrics()['oncely_renewal_failures_total{thread="0"}'] > 0
    [stopped] = service.events("minting_stopped")
    assert stopped["level"] == "error" and etcd.endpoint in stopped["message"]
    assert not service.events("minting_resumed")
    etcd.resume()
    wait_until(lambda: service.request("/readyz").status == 200)
    assert service.ids()
    wait_until(lambda: service.events("minting_resumed"))


@pytest.mark.server
def test_three_instances_under_load_repeat_nothing_through_a_kill_and_a_restart(box, launch):
    etcd = launch(Etcd())
    box.run("registry", "init", "--registry", etcd.url, "--lease", "2s", "--nodes", "0-2")
    services = [Service(box, "--registry", etcd.url) for _ in range(3)]
    received, done = [[] for _ in services], threading.Event()

    def load(index):
        while not done.wait(0.002):
            try:
                reply = services[index].request("/v1/ids?count=200", Accept="text/plain")
            except (OSError, http.client.HTTPException):
                continue
            if reply.status == 200:
                received[index].append(reply.text)

    def all_serve_more():
        before = [len(texts) for texts in received]
        wait_until(lambda: all(len(texts) > count + 50 for texts, count in zip(received, before)))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, index) for index in range(3)]
        try:
            all_serve_more()
            services[0].process.kill()
            etcd.kill()
            wait_until(lambda: services[1].request("/readyz").status == 503)
            etcd.start()
            clock = box.clock()
            clock.set(-3)
            services[0] = Service(box, "--registry", etcd.url, env=clock.env)
            all_serve_more()
        finally:
            done.set()
    assert all(each.exception() is None for each in loads)
    report = box.json("audit", stdin="".join(sum(received, [])))
    assert (report["count"], report["duplicates"]) == (200 * sum(map(len, received)), 0)


@pytest.mark.parametrize("flags, status, words", [
    (["--http", "0.0.0.0:0"], 2, "the registry must be named"),
    (["--http", "8080"], 2, "HOST:PORT"),
    (["--token-file", "/dev/null"], 2, "one word"),
    (["--tls-cert", "x.pem"], 2, "both"),
    (["--tls-cert", "x.pem", "--tls-key", "x.key"], 2, "x.pem"),
    (["--threads", "2", "--node", "1"], 2, "node of its own"),
])
def test_a_bad_configuration_is_refused(box, flags, status, words):
    assert words in box.fails("serve", *flags, status=status)


def test_a_port_in_use_is_named(box):
    address = f"127.0.0.1:{Service(box).http_port}"
    assert address in box.fails("serve", "--http", address)


def test_with_no_flags_it_is_on_loopback_and_elsewhere_it_warns_of_no_token(box):
    """In a network namespace of its own, where the default ports are free and nobody can call."""
    script = f"""ip link set lo up
        {ONCELY} serve "$@" & trap 'kill $!; wait' EXIT
        curl -sf --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8080/v1/ids"""
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", script, "-"]
    plain = box.execute(isolated)
    assert re.fullmatch(r'\{"ids":\["\d+"\]\}\n', plain.stdout)
    assert "redis://127.0.0.1:6380" in plain.stderr and "no_token" not in plain.stderr
    exposed = box.execute([*isolated, "--http", "0.0.0.0:8080", "--registry", "local"])
    assert "no_token" in exposed.stderr


def test_clients_on_other_hosts_wait_until_grants_of_an_erased_local_registry_have_ended(box):
    (box.shared / "oncely-default.marks").unlink()
    script = f"""ip link set lo up
        {ONCELY} serve --registry local "$@" & trap 'kill $!; wait' EXIT
        curl -sf --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8080/readyz
        {ONCELY} new --registry oncely://127.0.0.1 --start-timeout 0"""
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", script, "-"]
    assert "mints nothing before" in box.execute([*isolated, "--http", "0.0.0.0:8080"], 1).stderr
    box.execute(isolated)


@pytest.mark.server
def test_promtool_accepts_the_metrics_and_the_alerts_fire_when_they_should(box, launch):
    etcd = launch(Etcd())
    box.run("registry", "init", "--registry", etcd.url)
    service = Service(box, "--registry", etcd.url)
    wait_until(lambda: 'oncely_registry_space_used_ratio{thread="0"}' in service.metrics())
    box.execute(["promtool", "check", "metrics"], stdin=service.request("/metrics").text)
    exported = {name.partition("{")[0] for name in service.metrics()}
    assert set(re.findall(r"oncely_\w+", (ROOT / "deploy/alerts.yml").read_text())) <= exported
    box.execute(["promtool", "test", "rules", ROOT / "tests/system/fixtures/alerts-test.yml"])


@pytest.mark.server
def test_systemd_finds_no_fault_in_the_unit(box):
    result = box.execute(["systemd-analyze", "verify", "--man=no", ROOT / "deploy/oncely.service"])
    assert "oncely" not in result.stderr


def test_a_loss_that_the_registry_hides_shows_in_the_log_and_the_metrics(box):
    box.run("registry", "init", "--lease", "1s")
    service = Service(box, "--threads", "1")
    gauge = 'oncely_registry_rolled_back{thread="0"}'
    assert service.metrics()[gauge] == 0
    sql(box, "DELETE FROM oncely_records WHERE name = 'node-0'")
    wait_until(lambda: service.metrics()[gauge] == 1)
    wait_until(lambda: any(event["level"] == "error" for event in service.events("rolled_back")))
