"""Kubernetes as a registry: how records become Leases, and what they cost the API server."""

import collections
import concurrent.futures
import json
import re
import socket
import urllib.parse

import pytest

from backends import init
from harness import parts, wait_until
from probe import Probe
from servers.kubernetes_proxy import Proxy, Reply
from servers.kubernetes_tenant import Tenant
from test_doctor import diagnosis
from test_tickets import counted

pytestmark = pytest.mark.server

AWKWARD_NAMES = ["orders", "Orders", "ORDERS", "or_ders", "or-ders", "or.ders", "or--ders",
                 "orders-", "orders.", "orders_", "orders.node-0", "0", "x" * 63, "x" * 64,
                 "x" * 63 + "y", "X" * 64]


def verbs(requests):
    return collections.Counter(request["verb"] for request in requests)


def cost(tenant, action):
    """The requests that the API server gets during `action`, by verb."""
    before = len(tenant.requests())
    action()
    return verbs(tenant.requests()[before:])


@pytest.mark.sanitize
def test_a_record_is_replaced_whichever_characters_it_holds(box, tenant):
    """The API server's test of a patch compares how a string is escaped, and not its value."""
    init(box, tenant.url)
    for node, label in enumerate(["R&D", "<a>", "caf\u00e9 \U0001f600", "\u2028\u2029", 'a/"\\',
                                  "\t\n\b\x1b\x7f"]):
        box.ids(*tenant.at, "--node", node, "--label", label)
        assert "token" not in tenant.record(f"oncely.default.node-{node}"), "it was not released"
        assert box.ids(*tenant.at, "--node", node)


def test_kubectl_shows_who_holds_each_node_until_it_is_released(box, tenant):
    def holders():
        rows = tenant.kubectl("get", "leases", "--no-headers", "--selector",
                              "oncely/namespace=orders,oncely/kind=node").splitlines()
        return {row.split()[0]: " ".join(row.split()[1:-1]) for row in rows}

    box.env["ONCELY_NAMESPACE"] = "orders"
    init(box, tenant.url)
    first, second = box.worker(tenant.url, node=5), box.worker(tenant.url, node=700)
    host = socket.gethostname()
    assert holders() == {"oncely.orders.node-5": f"{host} pid {first.process.pid}",
                         "oncely.orders.node-700": f"{host} pid {second.process.pid}"}
    last = first.mint()[0]
    first.ask("close")
    assert holders() == {"oncely.orders.node-5": "",
                         "oncely.orders.node-700": f"{host} pid {second.process.pid}"}
    assert tenant.record("oncely.orders.node-5")["mark"] > last >> 22
    third = box.worker(tenant.url, node=5)
    assert holders()["oncely.orders.node-5"] == f"{host} pid {third.process.pid}"
    assert not any("ownerReferences" in lease["metadata"] for lease in tenant.leases().values())


def test_namespaces_that_kubernetes_could_not_name_work_and_stay_apart(box, tenant):
    for node, name in enumerate(AWKWARD_NAMES):
        warnings = init(box, tenant.url, "--namespace", name, "--nodes", f"{node}-{node}")
        assert warnings == "" or name in warnings
    for node, name in enumerate(AWKWARD_NAMES):
        assert parts(box.ids(*tenant.at, "--namespace", name)[0])[1] == node
    annotations = [lease["metadata"]["annotations"] for lease in tenant.leases().values()]
    assert {(found["oncely/namespace"], found["oncely/key"]) for found in annotations
            if found["oncely/key"].startswith("node-")} == {
        (name, f"node-{node}") for node, name in enumerate(AWKWARD_NAMES)}
    assert '"or_ders"' in init(box, tenant.url, "--namespace", "twin", "--nodes", "3-3")


def test_counters_that_kubernetes_could_not_name_work_and_stay_apart(box, tenant):
    box.env["ONCELY_NAMESPACE"] = "N_" * 32
    init(box, tenant.url)
    for index, name in enumerate(AWKWARD_NAMES):
        box.run("counter", "init", name, *tenant.at, "--start", index * 100 + 1)
    for index, name in enumerate(AWKWARD_NAMES):
        assert box.ids("ticket", "--counter", name, *tenant.at) == [index * 100 + 1]
    listed = box.json("registry", "status", *tenant.at)["counters"]
    assert sorted(counter["name"] for counter in listed) == sorted(AWKWARD_NAMES)


def test_the_names_by_which_stored_leases_are_found_never_change(box, tenant):
    """The digits begin the HMAC-SHA256 of the name under the key `oncely.kubernetes.name`."""
    part = "my-orders--fe7d8404c0c5fd68154683509e96de1e"
    box.env["ONCELY_NAMESPACE"] = "My_Orders"
    init(box, tenant.url)
    box.ids(*tenant.at)
    metadata = tenant.leases()[f"oncely.{part}.node-0"]["metadata"]
    assert metadata["labels"] == {"oncely/namespace": part, "oncely/key": "node-0",
                                  "oncely/kind": "node"}


def test_a_name_that_spells_anothers_lease_gets_a_lease_of_its_own(box, tenant):
    init(box, tenant.url, "--namespace", "Orders", "--nodes", "1-1")
    spelling = next(iter(tenant.leases())).split(".")[1]
    assert re.fullmatch("orders--[0-9a-f]{32}", spelling)
    init(box, tenant.url, "--namespace", spelling, "--nodes", "2-2")
    assert [parts(box.ids(*tenant.at, "--namespace", name)[0])[1]
            for name in ("Orders", spelling)] == [1, 2]


def test_the_leases_of_other_programs_are_left_alone(box, tenant):
    for name in ("leader", "oncely.default.node-0"):
        tenant.server.api("POST", tenant.path, {"metadata": {"name": name},
                                                "spec": {"holderIdentity": "another program"}})
    before = tenant.leases()
    init(box, tenant.url)
    assert "oncely.default.node-0" in box.fails("new", *tenant.at, "--node", 0, timeout=30,
                                                env={"ONCELY_START_TIMEOUT": "1s"})
    assert box.ids(*tenant.at, "--node", 1)
    assert {name: tenant.leases()[name] for name in before} == before


def test_a_list_of_over_500_leases_is_read_whole_in_pages(box, tenant, launch):
    init(box, tenant.url, "--lease", "1h")
    box.worker(tenant.url)
    model = tenant.leases()["oncely.default.node-0"]["metadata"]
    model = json.dumps({key: model[key] for key in ("name", "labels", "annotations")})

    def copy(node):
        metadata = json.loads(model.replace("node-0", f"node-{node}"))
        tenant.server.api("POST", tenant.path, {"metadata": metadata})

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(copy, range(1, 520)))
    slots = box.json("registry", "status", *tenant.at)["slots"]
    assert sorted(slot["node"] for slot in slots) == list(range(520))
    assert parts(box.ids(*tenant.at)[0])[1] == 520
    queries = [urllib.parse.parse_qs(urllib.parse.urlsplit(request["requestURI"]).query)
               for request in tenant.requests() if request["verb"] == "list"]
    assert all(int(query["limit"][0]) <= 500 and query["labelSelector"] for query in queries)
    assert any("continue" in query for query in queries)

    # When etcd is compacted between two pages, the first page must not pass for the whole list.
    proxy = launch(Proxy(tenant))
    expired = json.dumps({"kind": "Status", "reason": "Expired", "message": "too old"}).encode()
    proxy.answer = lambda request, forward: (
        Reply(410, body=expired) if "continue=" in request.path else forward())
    assert proxy.endpoint in box.fails("registry", "status", "--registry", proxy.url)


def test_a_renewal_is_one_patch(box, tenant):
    init(box, tenant.url, "--lease", "12s")
    worker = box.worker(tenant.url)
    before = len(tenant.requests())
    wait_until(lambda: worker.mint(100) and worker.ask("stats")["renewals"] >= 2)
    steady = tenant.requests()[before:]
    renewals = worker.ask("stats")["renewals"]
    assert {(request["verb"], request["objectRef"]["name"]) for request in steady} == {
        ("patch", "oncely.default.node-0")}
    assert len(steady) <= renewals + 1  # One may be under way.


def test_a_start_costs_four_requests_and_a_list_for_each_16_nodes_that_are_held(box, tenant):
    init(box, tenant.url, "--lease", "1h")
    costs = [cost(tenant, lambda: box.worker(tenant.url)) for _ in range(17)]
    assert costs == [{"get": 2, "list": 1, "create": 1}] * 16 + [
        {"get": 2, "list": 2, "create": 1}]


def test_starting_and_closing_on_a_used_node_costs_at_most_eight_requests(box, tenant):
    init(box, tenant.url)
    box.ids(*tenant.at)
    for _ in ("a new page of history", "a page that exists"):
        assert cost(tenant, lambda: box.ids(*tenant.at)).total() <= 8


def test_a_block_of_tickets_is_four_gets_and_one_patch(box, tenant):
    draw = [*counted(box, tenant.url), "--block", 1, "--max-block", 1]
    box.ids(*draw)
    few, many = (cost(tenant, lambda: box.ids(*draw, "-n", count)) for count in (5, 25))
    assert many - few == {"get": 4 * 20, "patch": 20}


def test_doctor_finds_no_fault_and_its_trial_writes_change_nothing(box, tenant):
    counted(box, tenant.url)
    box.ids(*tenant.at)
    before = tenant.leases()
    trials = cost(tenant, lambda: diagnosis(box, *tenant.at))
    assert trials["create"] and trials["patch"] and tenant.leases() == before


def test_doctor_reports_a_lease_that_was_given_an_owner(box, tenant):
    init(box, tenant.url)
    box.ids(*tenant.at)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "web-0", "uid": "1234"}
    lease = f"{tenant.path}/oncely.default.node-0"
    tenant.server.api("PATCH", lease, {"metadata": {"ownerReferences": [owner]}})
    found = diagnosis(box, *tenant.at, status=1)["owners"]
    assert found["severity"] == "error" and "oncely.default.node-0" in found["message"]
    tenant.server.api("PATCH", lease, {"metadata": {"ownerReferences": None}})
    diagnosis(box, *tenant.at)


def test_a_write_keeps_the_labels_and_annotations_that_others_added(box, tenant):
    draw = counted(box, tenant.url)
    added = {"labels": {"team": "billing"}, "annotations": {"backup": "nightly"}}
    lease = f"{tenant.path}/oncely.default.counter-c"
    tenant.server.api("PATCH", lease, {"metadata": added})
    assert box.ids(*draw) + box.ids(*draw) == [1, 2]
    metadata = tenant.server.api("GET", lease)["metadata"]
    assert all(added[part].items() <= metadata[part].items() for part in added)


def test_the_incarnation_is_the_uid_of_the_namespaces_lease(box, tenant):
    init(box, tenant.url)
    uid = tenant.leases()["oncely.default.namespace"]["metadata"]["uid"]
    assert Probe(box, tenant.url).state()["table"] == uid


def test_a_write_after_a_restore_tells_the_new_incarnation_and_not_the_last_reads(box, tenant):
    init(box, tenant.url)
    probe = Probe(box, tenant.url)
    before = probe.ask("read")["table"]
    lease = tenant.server.api("GET", f"{tenant.path}/oncely.default.namespace")
    tenant.server.api("DELETE", f"{tenant.path}/oncely.default.namespace")
    del lease["metadata"]["resourceVersion"], lease["metadata"]["uid"]
    restored = tenant.server.api("POST", tenant.path, lease)["metadata"]["uid"]
    assert probe.ask("write node-0")["table"] == restored != before


def test_a_namespace_moves_to_another_kubernetes_namespace_with_its_history(box, tenant):
    other = Tenant(tenant.server)
    init(box, tenant.url, "--nodes", "0-3", "--lease", "3s")
    box.run("counter", "init", "c", *tenant.at)
    [early] = box.ids(*tenant.at, "--node", 0, "--label", "early")
    [ticket] = box.ids("ticket", "--counter", "c", *tenant.at)
    for step in ([], ["--finish"]):
        box.run("registry", "move", *tenant.at, "--to", other.url, *step)
    assert other.name in box.fails("new", *tenant.at)
    assert box.ids(*other.at, "--node", 0)[0] > early
    assert box.ids("ticket", "--counter", "c", *other.at)[0] > ticket
    assert box.json("inspect", early, *other.at)["holder"]["label"] == "early"
    assert "early" in box.run("registry", "history", *other.at).stdout
