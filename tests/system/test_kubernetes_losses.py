"""What a cluster can do to Leases: deletions, restores, restarts and garbage collection."""

import json
import signal
import time

import pytest

from backends import init, refusal, renews
from harness import parts, rising, wait_until
from servers.kubernetes import Kubernetes
from servers.kubernetes_controllers import Controllers
from servers.kubernetes_tenant import Tenant
from test_doctor import diagnosis
from test_kubernetes_access import worker_in_pod
from test_tickets import Drawer, counted

pytestmark = pytest.mark.server


def newcomers_wait(box, at):
    return "may have lost writes" in box.fails("new", *at, "--start-timeout", "0")


@pytest.mark.sanitize
def test_a_holder_whose_lease_is_deleted_says_so_and_raises_the_floor(box, tenant):
    init(box, tenant.url, "--lease", "3s", "--nodes", "0-0")
    holder = box.worker(tenant.url)
    before = holder.wait_for_ids()[-1]
    tenant.kubectl("delete", "lease", "oncely.default.node-0", "--wait=false")
    wait_until(lambda: "oncely registry recover" in holder.events())
    wait_until(lambda: "floor" in box.json("registry", "status", *tenant.at))
    assert newcomers_wait(box, tenant.at)
    wait_until(lambda: "oncely.default.node-0" in tenant.leases())
    assert tenant.record("oncely.default.node-0")["mark"] > before >> 22
    assert ("patch", 404) in tenant.replies() and ("patch", 201) not in tenant.replies()

    holder.attempt(1000)
    holder.ask("close")
    clock = box.clock()
    clock.set(40)
    after = box.ids(*tenant.at, "--no-clock-check", env=clock.env)
    assert rising(holder.ids + after)


def test_a_deleted_counter_is_not_started_again(box, tenant):
    draw = counted(box, tenant.url)
    drawer = Drawer(box, *draw, "-n", 10**6, "--rate", 500, "--block", 20, "--max-block", 20)
    drawer.wait_for(lambda ticket: ticket > 50)
    tenant.server.api("DELETE", f"{tenant.path}/oncely.default.counter-c")
    assert drawer.process.wait(60) == 1 and rising(drawer.tickets())
    assert '"c"' in box.fails("new", *draw)


def test_deleting_every_lease_stops_the_fleet_and_nothing_comes_back(box, tenant):
    init(box, tenant.url, "--lease", "3s")
    holder = box.worker(tenant.url)
    holder.wait_for_ids()
    for name in ("namespace", "floor", "node-0"):
        tenant.server.api("DELETE", f"{tenant.path}/oncely.default.{name}")
    holder.wait_for_refusal("namespace_missing")
    assert "registry init" in refusal(box, tenant.url, "namespace_missing")
    holder.ask("close")
    assert tenant.leases() == {}


def test_leases_that_are_restored_as_objects_count_as_a_loss_with_no_operator(box, tenant):
    frozen = counted(box, tenant.url)
    box.ids(*tenant.at)
    backup = tenant.kubectl("get", "leases", "-o", "yaml")
    assert box.ids(*frozen) == [1]
    tenant.kubectl("delete", "leases", "--all", "--wait=false")
    tenant.kubectl("create", "-f", "-", stdin=backup)

    assert newcomers_wait(box, tenant.at)
    assert "oncely counter raise c" in box.fails("new", *frozen)
    assert "new generators wait" in diagnosis(box, *tenant.at, status=1)["floor"]["message"]


@pytest.mark.parametrize("how", ["apply", "create"])
def test_a_restore_that_keeps_the_namespaces_lease_repeats_unless_recovered(box, tenant, how):
    init(box, tenant.url, "--nodes", "0-3")
    box.run("counter", "init", "c", *tenant.at)
    draw = ["ticket", "--counter", "c", *tenant.at]
    assert box.ids(*draw) == [1]
    backup = tenant.server.api("GET", f"{tenant.path}/oncely.default.counter-c")
    backup["metadata"] = {key: backup["metadata"][key] for key in ("name", "labels", "annotations")}

    def put_back():
        if how == "create":
            tenant.server.api("DELETE", f"{tenant.path}/oncely.default.counter-c")
        tenant.kubectl(how, "-f", "-", stdin=json.dumps(backup))

    assert box.ids(*draw) == [2]
    put_back()
    assert box.ids(*draw) == [2]
    put_back()
    assert box.json("registry", "recover", *tenant.at)["frozen"] == ["c"]
    assert "frozen" in box.fails("new", *draw) and newcomers_wait(box, tenant.at)


def test_a_holder_mints_on_when_the_leases_are_restored_under_it(box, tenant):
    init(box, tenant.url, "--lease", "15s")
    backup = tenant.leases()
    holder = box.worker(tenant.url)
    holder.mint(1000)
    holder.process.send_signal(signal.SIGSTOP)
    tenant.server.api("DELETE", tenant.path)
    for lease in backup.values():
        del lease["metadata"]["resourceVersion"]
        tenant.server.api("POST", tenant.path, lease)
    holder.process.send_signal(signal.SIGCONT)
    assert newcomers_wait(box, tenant.at)
    wait_until(lambda: "minting goes on" in holder.events())
    holder.mint(1000)
    assert {parts(number)[1] for number in holder.ids} == {0} and rising(holder.ids)


def test_a_restore_of_the_clusters_etcd_repeats_unless_it_is_recovered(box, launch):
    server = launch(Kubernetes())
    at = ["--registry", server.url]
    # With two IDs a tick and 20 s of drift, one run fills every tick of 20 s.
    for name in ("careless", "recovered"):
        box.env["ONCELY_NAMESPACE"] = name
        init(box, server.url, "--nodes", "0-0", "--max-drift", "20s",
             "--layout", "time:41,node:10,sequence:1")
        box.run("counter", "init", "c", *at)
    backup = server.backup()
    began, clock = time.time(), box.clock()
    draw = ["ticket", "--counter", "c", *at]
    mint = ["new", *at, "-n", 40000, "--no-clock-check", "--start-timeout", "0"]

    def mint_at(moment, **options):
        clock.set(round(moment - time.time()))
        return set(map(int, box.run(*mint, env=clock.env, **options).stdout.split()))

    lost = {}
    for name in ("careless", "recovered"):
        box.env["ONCELY_NAMESPACE"] = name
        lost[name] = mint_at(began)
        assert box.ids(*draw) == [1]
    server.restore(backup)

    box.env["ONCELY_NAMESPACE"] = "careless"
    assert mint_at(began) & lost["careless"] and box.ids(*draw) == [1]

    box.env["ONCELY_NAMESPACE"] = "recovered"
    assert box.json("registry", "recover", *at)["frozen"] == ["c"]
    assert not mint_at(began, status=1) and "frozen" in box.fails("new", *draw)
    assert min(mint_at(time.time() + 85)) > max(lost["recovered"])
    box.run("counter", "raise", "c", "--to", 1000, *at)
    assert box.ids(*draw) == [1001]


@pytest.mark.long
def test_a_restart_of_the_api_server_refuses_no_id_and_is_no_loss(box, launch):
    server = launch(Kubernetes())
    at = ["--registry", server.url]
    draw = counted(box, server.url)
    holders = [box.worker(server.url) for _ in range(3)]
    drawer = Drawer(box, *draw, "-n", 10**9, "--rate", 500, "--block", 20, "--max-block", 20,
                    "--registry-timeout", "30s")
    drawer.wait_for(lambda ticket: ticket > 50)

    def all_have(count):
        return all([holder.mint(10) and holder.ask("stats")[count] for holder in holders])

    server.kill()
    wait_until(lambda: all_have("failures"))
    drawn = drawer.tickets()[-1]
    server.start(wait=False)
    wait_until(lambda: all_have("renewals"))
    server.wait_until_ready()
    drawer.wait_for(lambda ticket: ticket > drawn + 200)
    for holder in holders:
        stats = holder.ask("stats")
        assert (stats["refusals"], stats["claims"]) == (0, 1) and rising(holder.ids)
    assert rising(drawer.tickets()) and box.ids(*at, "--start-timeout", "0")


@pytest.mark.long
def test_the_garbage_collector_takes_only_a_lease_that_was_given_an_owner(box, launch):
    tenant = Tenant(launch(Kubernetes()))
    server, pods = tenant.server, f"/api/v1/namespaces/{tenant.name}/pods"
    launch(Controllers(server))
    init(box, tenant.url, "--lease", "2s")
    pod = server.api("POST", pods, {"metadata": {"name": "web-0"}, "spec": {
        "serviceAccountName": server.account, "containers": [{"name": "web", "image": "web"}]}})
    worker = worker_in_pod(box, tenant, "web-0")[1]
    renews(worker)
    worker.process.kill()
    box.ids(*tenant.at, "--node", 7)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "web-0", "uid": pod["metadata"]["uid"]}
    server.api("PATCH", f"{tenant.path}/oncely.default.node-7",
               {"metadata": {"ownerReferences": [owner]}})
    assert "node-7" in diagnosis(box, *tenant.at, status=1)["owners"]["message"]
    wait_until(lambda: box.json("registry", "status", *tenant.at)["held"] == 0)
    kept = tenant.leases()
    del kept["oncely.default.node-7"]

    server.api("DELETE", f"{pods}/web-0")
    wait_until(lambda: "oncely.default.node-7" not in tenant.leases(), 60, "garbage collection")
    server.api("DELETE", f"/api/v1/namespaces/{tenant.name}/serviceaccounts/{server.account}")
    launch(Controllers(server))  # A collector that starts looks at every object again.
    assert tenant.leases() == kept and "oncely.default.node-0" in kept


@pytest.mark.long
def test_deleting_the_kubernetes_namespace_stops_the_fleet_until_init_sets_a_floor(box, launch):
    tenant = Tenant(launch(Kubernetes()))
    server, path = tenant.server, f"/api/v1/namespaces/{tenant.name}"
    launch(Controllers(server))
    init(box, tenant.url, "--lease", "3s", "--nodes", "0-0")
    holder = box.worker(tenant.url)
    holder.wait_for_ids()
    server.api("DELETE", path)
    wait_until(lambda: holder.attempt() and server.request("GET", path)[0] == 404, 120)
    holder.wait_for_refusal()
    assert tenant.leases() == {} and box.fails("new", *tenant.at)

    server.add_namespace(tenant.name)
    tenant.use_token(server.token(tenant.name, server.account))
    refusal(box, tenant.url, "namespace_missing")
    assert not holder.attempt()["ids"] and tenant.leases() == {}
    init(box, tenant.url, "--lease", "3s", "--nodes", "0-0", "--with-floor")
    box.fails("new", *tenant.at, "--start-timeout", "0")
    [first] = box.ids(*tenant.at, "--start-timeout", "60s")
    assert parts(first)[0] > parts(holder.ids[-1])[0] + 30_000
    assert not holder.attempt()["ids"]
