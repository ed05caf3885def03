"""Generators whose registry is the service, as `oncely://HOST:PORT`."""

import signal
import sys

import pytest

from harness import BIN, parts, rising, wait_until
from servers.certificates import Certificates
from servers.oncely import Service
from servers.postgres import Postgres
from test_failover import pair
from test_grants import DB, ask, serve
from test_recover import put, records
from test_tickets import Drawer


def url_of(*services):
    return "oncely://" + ",".join(f"127.0.0.1:{service.http_port}" for service in services)


def nodes_of(worker):
    return {parts(number)[1] for number in worker.ids}


def mint_through_renewals(worker, renewals):
    goal = worker.ask("stats")["renewals"] + renewals
    wait_until(lambda: worker.mint(50) and worker.ask("stats")["renewals"] >= goal, 60)


@pytest.mark.sanitize
def test_a_generator_renews_fails_over_stops_at_its_deadline_and_resumes(box):
    one, two = serve(box, init=["--lease", "3s"]), Service(box, "--registry", DB)
    worker = box.worker(url_of(one, two), label="remote")
    mint_through_renewals(worker, 1)
    assert f'pid {worker.process.pid} "remote"' in box.run("registry", "status", "--registry",
                                                           DB).stdout
    one.process.terminate()
    mint_through_renewals(worker, 2)

    two.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "cannot reach the service" in worker.wait_for_refusal()["message"])
    assert worker.attempt()["error"] == "lease_expired"
    two.process.send_signal(signal.SIGCONT)
    worker.wait_for_ids()
    assert rising(worker.ids)
    worker.ask("close")
    assert "released node" in worker.events()


def test_the_command_gets_ids_tickets_and_the_layout_and_is_told_what_it_cannot_do(box):
    at = ["--registry", url_of(serve(box, init=["--layout", "twitter"]))]
    box.run("counter", "init", "c", "--registry", DB)
    ids = box.ids(*at, "-n", 20_000, "--node", 99) + box.ids(*at, "--node", 99)
    assert rising(ids) and {number >> 12 & 1023 for number in ids} == {99}
    assert box.json("inspect", ids[0], *at)["layout"] == "twitter"
    assert box.json("registry", "status", "--registry", DB)["held"] == 1
    assert box.ids("ticket", "--counter", "c", *at, "-n", 3) == [1, 2, 3]
    assert box.ids("ticket", "--counter", "c", *at, "-n", 2500) == list(range(4, 2504))

    assert "counter init none" in box.fails("new", "ticket", "--counter", "none", *at)
    assert 'serves namespace "default"' in box.fails("new", *at, "--namespace", "x", status=None)
    assert "only the nodes 16-1023" in box.fails("new", *at, "--node", 3, status=None)
    assert "has layout twitter" in box.fails("new", *at, "--layout", "default", status=None)
    for command in (["registry", "status"], ["registry", "recover"], ["counter", "init", "d"],
                    ["registry", "set", "--lease", "1m"],
                    ["registry", "reserve", "--nodes", 20, "--for", "x"]):
        assert "the service's own registry" in box.fails(*command, *at, status=None)


@pytest.mark.sanitize
def test_tickets_fail_over_between_instances(box):
    one, two = serve(box), Service(box, "--registry", DB)
    box.run("counter", "init", "c", "--registry", DB)
    drawer = Drawer(box, "ticket", "--counter", "c", "--registry", url_of(one, two), "-n", 3000,
                    "--rate", 1000, "--block", 50, "--max-block", 50)
    wait_until(drawer.output.read_text)
    one.process.terminate()
    assert drawer.process.wait(60) == 0
    tickets = [int(line) for line in drawer.output.read_text().split()]
    assert len(tickets) == 3000 and rising(tickets)


def test_ids_and_tickets_pass_over_an_instance_on_a_retired_registry(box):
    old = serve(box, init=["--nodes", "0-7", "--lease", "1s"])
    box.run("counter", "init", "c", "--registry", DB)
    move = ["registry", "move", "--registry", DB, "--to", "sqlite:new.db"]
    box.run(*move)
    box.run(*move, "--finish")
    both = url_of(old, Service(box, "--registry", "sqlite:new.db"))
    for kind in ([], ["ticket", "--counter", "c"]):
        assert box.ids(*kind, "--registry", both)
        said = box.fails("new", *kind, "--registry", url_of(old))
        assert "that advice is for the service" in said


def test_a_token_and_tls_are_checked_and_the_token_is_never_shown(box):
    files, wrong = Certificates(box.folder / "tls"), Certificates(box.folder / "wrong")
    (box.folder / "token").write_bytes(b"\xef\xbb\xbfs3cret \r\n")
    service = Service(box, "--token-file", "token", "--tls-cert", files.server,
                      "--tls-key", files.server_key)
    host = f"127.0.0.1:{service.http_port}"
    assert box.ids("--registry", f"oncelys://{host}?ca={files.ca}&password_file=token")
    assert box.ids("--registry", f"oncelys://:s3cret@{host}?ca={files.ca}")
    for url, cause in ((f"oncelys://:s3crets@{host}?ca={files.ca}", "refused the token"),
                       (f"oncelys://{host}?ca={files.ca}", "needs a token"),
                       (f"oncelys://:s3cret@{host}/v1?ca={files.ca}", "check the URL's path"),
                       (f"oncelys://:s3cret@{host}?ca={wrong.ca}", "private issuer"),
                       (f"oncelys://s3cret@{host}", ":TOKEN@"),
                       (f"oncely://:s3cret@{host}?ca={files.ca}", "needs TLS"),
                       (f"oncely://:s3cret%0D%0AX:1@{host}", "ASCII"),
                       (f"oncely://:s3cret@{host}", "oncelys://")):
        said = box.fails("new", "--registry", url, "--registry-timeout", "1s", status=None)
        assert cause in said and "s3cret" not in said


def test_a_wrong_clock_is_refused_and_minting_resumes_when_it_is_right(box):
    clock = box.clock()
    worker = box.worker(url_of(serve(box)), clock)
    worker.mint()
    clock.set(3600)
    assert "ahead of the registry's" in worker.wait_for_refusal("clock_untrusted")["message"]
    clock.set(0)
    worker.wait_for_ids()
    assert len(nodes_of(worker)) == 1 and rising(worker.ids)


def test_a_generator_stops_at_once_when_a_hidden_loss_gives_its_ticks_to_another(box):
    service = serve(box, "--client-nodes", 7, init=["--lease", "9s"])
    box.local_file = box.folder / "ids.db"
    box.ids("--registry", url_of(service))
    backup = records(box)["node-7"]
    victim = box.worker(url_of(service))
    victim.process.send_signal(signal.SIGSTOP)
    put(box, "node-7", backup)
    assert ask(service)["node"] == 7
    victim.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "may have lost writes" in victim.events())
    assert not victim.attempt()["ids"]


def test_python_and_its_forked_child_each_get_a_node_and_tickets(box):
    service = Service(box)
    box.run("counter", "init", "c")
    program = f"""if True:
        import oncely, os
        with oncely.Snowflake("{url_of(service)}") as ids, \\
                oncely.Tickets("{url_of(service)}", "c") as tickets:
            before = ids.next()
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
            print(before, ids.next(), tickets.next(), flush=True)
            assert tickets.stats().registry_writes > 0"""
    said = box.execute([sys.executable, "-B", "-c", program],
                       env={"PYTHONPATH": f"{BIN.parent}/python"}).stdout
    child, parent = ([int(word) for word in line.split()] for line in said.splitlines())
    assert child[1] > child[0] and parts(child[1])[1] != parts(parent[1])[1]
    assert child[2] > 1000 and parent[2] == 1


def test_opening_generators_in_a_loop_fails_at_once_at_the_limit(box):
    service = Service(box, "--max-nodes-per-client", 3)
    said = box.fails("new", "--registry", url_of(service), "--generators", 4, "-n", 4)
    assert "allows one process 3" in said and "start-timeout" not in said


def test_a_c_program_mints_through_the_service(box):
    service = Service(box)
    assert box.execute([BIN / "example_mint_c"], env={"ONCELY_REGISTRY": url_of(service)}).stdout
    assert service.metrics()['oncely_grant_replies_total{outcome="released"}'] == 1


@pytest.mark.server
def test_a_client_keeps_its_node_through_a_failover_that_loses_its_claim(box, launch):
    primary, replica, url = pair(launch, Postgres)
    service = serve(box, url=url, init=["--lease", "15s"])
    replica.catch_up()
    replica.lag()
    worker = box.worker(url_of(service))
    worker.mint(1000)
    primary.kill()
    replica.promote()
    mint_through_renewals(worker, 1)
    assert len(nodes_of(worker)) == 1 and rising(worker.ids)
    assert "may have lost writes" in box.fails("new", "--registry", url_of(service),
                                               "--start-timeout", "0")
