"""The Helm chart, on a real API server and real controllers, with a stand-in for the kubelet."""

import concurrent.futures
import pathlib
import re
import shlex
import time
import uuid

import pytest
import yaml

from chart import CHART, MANUAL, Release, documented, helm_without_a_cluster, rendered
from harness import EPOCH_MS, ROOT, parts, wait_until
from servers.etcd import Etcd
from servers.kubelet import Kubelet, WorkloadControllers
from servers.kubernetes import RBAC, Kubernetes

pytestmark = pytest.mark.server

MONITORING = ("--set", "prometheus.serviceMonitor=true,prometheus.rules=true")


@pytest.fixture(scope="module")
def cluster():
    with Kubernetes() as server, WorkloadControllers(server):
        yield server


@pytest.fixture
def release(box, cluster):
    suffix = uuid.uuid4().hex[:8]
    with Kubelet(cluster, box.folder, [f"ids{suffix}", f"shop{suffix}"]) as kubelet:
        yield Release(box, kubelet)
        assert not [pod.name for pod in list(kubelet.pods.values()) if pod.killed_by]


def container_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def start_timeout(container):
    return int(re.search(r"--start-timeout=(\d+)s", " ".join(container["args"]))[1])


def wait_for_log(release, text):
    wait_until(lambda: any(text in pod.log.read_text() for pod in release.pods("service")), 90,
               f"a pod's saying {text!r}")


def test_the_chart_passes_lint_and_has_the_products_version_and_documented_values(box):
    helm_without_a_cluster(box, "lint", "--strict", CHART, *MONITORING)
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == box.run("--version").stdout.split()[1]
    objects = rendered(box)
    assert {container_of(objects[kind])["image"] for kind in ("Deployment", "Job")} == {
        f"oncely:{chart['appVersion']}"}
    for name, value in yaml.safe_load((CHART / "values.yaml").read_text()).items():
        keys = [f"{name}.{key}" for key in value] if f"`{name}." in MANUAL else [name]
        assert all(f"`{key}`" in MANUAL for key in keys), keys


@pytest.mark.parametrize("setting, complaint", [
    ("replica=2", "'replica' not allowed"),
    ("namespace.floor=false", "'floor' not allowed"),
    ("namespace.lease=30", "/namespace/lease"),
    ("namespace.lease=100ms", "namespace.lease must be from 500ms to 24h"),
    ("namespace.maxDrift=2h", "namespace.maxDrift must be from 0s to 1h"),
    ("image=", "/image"),
    ("runAsUser=0", "/runAsUser"),
])
def test_a_mistaken_value_is_refused_by_name(box, setting, complaint):
    assert complaint in helm_without_a_cluster(box, "template", CHART, "--set", setting,
                                               status=1).stderr


@pytest.mark.parametrize("lease, drift, floor", [("500ms", "0s", 30.5), ("5m", "1500ms", 331.5),
                                                 ("24h", "1h", 90_030)])
def test_a_pod_outwaits_the_floor_and_its_probe_outwaits_the_pod(box, lease, drift, floor):
    objects = rendered(box, "--set", f"namespace.lease={lease},namespace.maxDrift={drift}")
    registry = ("--registry", f"sqlite:{box.folder}/ids.db")
    began = time.time()
    record = box.json(*container_of(objects["Job"])["args"], *registry)["record"]
    assert record["not_before_ms"] / 1000 >= int(began + floor)
    service = container_of(objects["Deployment"])
    probe = service["startupProbe"]
    assert (record["not_before_ms"] / 1000 - time.time() < start_timeout(service)
            < probe["periodSeconds"] * probe["failureThreshold"]
            < objects["Deployment"]["spec"]["progressDeadlineSeconds"])
    box.run("registry", "init", *registry, "--namespace", "open")
    assert box.ids(*registry, "--namespace", "open", f"--start-timeout={start_timeout(service)}s")


def test_the_prometheus_rule_is_the_file_of_alerts(box):
    assert not {"PrometheusRule", "ServiceMonitor"} & rendered(box).keys()
    objects = rendered(box, *MONITORING, "--set", "prometheus.labels.release=watch")
    for kind in ("PrometheusRule", "ServiceMonitor"):
        assert objects[kind]["metadata"]["labels"]["release"] == "watch"
    rules = objects["PrometheusRule"]["spec"]
    assert rules == yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())
    (box.folder / "rules.yml").write_text(yaml.safe_dump(rules))
    box.execute(["promtool", "check", "rules", "rules.yml"])


def check_the_pod_is_confined(pod):
    process = pathlib.Path(f"/proc/{pod.process.pid}")
    assert (process / "uid_map").read_text().split()[0] == "65534"
    assert re.search(r"^\S+ / \S+ ro\b", (process / "mounts").read_text(), re.M)


def check_prometheus_could_scrape(box, release, pod):
    monitor = rendered(box, *MONITORING)["ServiceMonitor"]["spec"]
    (service,), (endpoint,) = release.objects("/api/v1", "services"), monitor["endpoints"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    (port,) = [port for port in service["spec"]["ports"] if port["name"] == endpoint["port"]]
    secret = endpoint["authorization"]["credentials"]
    token = pod.secret(secret["name"])[secret["key"]].decode()
    assert "\noncely_ready 1" in pod.get(port["targetPort"], endpoint["path"], token).text


def test_one_install_serves_callers_and_applications_and_an_upgrade_leaves_no_gap(box, release):
    release.create_namespace()
    before = release.leases()["namespace"]
    notes = release.helm("Installing")
    token, pods = release.token(), release.endpoints()
    assert release.localised(documented("The token")[0]) in notes
    assert len(pods) == 3 and release.finished_init(1).exits == [0]
    ids = [each for pod in pods for each in release.mint(pod, token)]
    holders = {lease["spec"].get("holderIdentity", "").split(" ")[0]
               for lease in release.leases().values()}
    assert holders >= {pod.name for pod in pods}

    assert pods[0].get("http", "/v1/ids").status == 401
    with pods[0].network.connect(pods[0].port(release.service_port(6380))) as connection:
        connection.sendall(f"AUTH {token}\r\nID.NEXT\r\nQUIT\r\n".encode())
        assert re.match(rb"\+OK\r\n\$\d+\r\n\d+\r\n", connection.makefile("rb").read())
    check_the_pod_is_confined(pods[0])
    check_prometheus_could_scrape(box, release, pods[0])
    for line in documented("Running commands")[0].splitlines():
        command = shlex.split(line.removeprefix("kubectl -n ids exec deploy/oncely --"))
        assert (result := pods[0].execute(command)).returncode == 0, result
    assert pods[1].get("http", "/v1/ids?kind=ticket&counter=invoices", token).status == 200
    wait_until(lambda: release.objects("/apis/policy/v1", "poddisruptionbudgets")[0]["status"]
               ["disruptionsAllowed"] == 1, 60, "a budget of one pod")

    for example in ("embedded-pod.yml", "embedded-pod-elsewhere.yml"):
        ids += map(int, release.application(example).mint(10))
    assert len({parts(each)[1] for each in ids}) == 5

    with concurrent.futures.ThreadPoolExecutor() as pool:
        upgrade = pool.submit(release.helm, "Upgrading", "--set", "namespace.lease=1m",
                              image="oncely:2")
        while not concurrent.futures.wait([upgrade], 0.1).done:
            assert len(ready := release.endpoints()) >= 3
            # The newest pod is the last that the update would stop.
            ids += release.mint(max(ready, key=release.pods("service").index), token)
        upgrade.result()
    assert {pod.wanted["image"] for pod in release.endpoints()} == {"oncely:2"}
    ids += [each for pod in release.endpoints() for each in release.mint(pod, token)]
    assert len(set(ids)) == len(ids)
    assert release.leases()["namespace"] == before and len(release.pods("init")) == 1
    assert wait_until(lambda: pods[0].exits or pods[1].exits or pods[2].exits, 60) == [0]


def wipe_and_return_the_highest_mark(release):
    """Returns the Unix ms up to which the holders of the wiped namespace may mint."""
    marks = [record["mark"] for key, record in release.records().items() if key.startswith("node-")]
    release.wipe()
    return max(marks) + EPOCH_MS


def test_no_upgrade_creates_a_wiped_namespace_and_a_rollback_or_reinstall_sets_the_floor(release):
    settings = ("--set", "replicas=1,namespace.lease=2m")
    release.create_namespace("--lease", "2m")
    release.helm("Installing", *settings)
    release.finished_init(1)
    token = release.token()
    mark = wipe_and_return_the_highest_mark(release)
    assert mark > time.time() * 1000 + 61_000  # A floor for the default lease would be too low.

    release.helm("Upgrading", wait=False, image="oncely:2")
    wait_for_log(release, "does not exist")
    assert not release.objects("/apis/batch/v1", "jobs") and "namespace" not in release.leases()

    release.shell("helm rollback oncely 1 -n ids")
    assert release.finished_init(2).exits == [0]
    assert release.records()["namespace"]["not_before_ms"] > mark

    kept = release.leases()["namespace"]
    release.helm("Uninstalling")
    assert release.leases()["namespace"] == kept

    release.wipe()
    release.helm("Installing", *settings, wait=False)
    assert release.finished_init(3).exits == [0]
    assert release.records()["namespace"]["not_before_ms"] > mark
    assert release.token() == token


def test_other_settings_never_change_a_namespace_and_another_layout_stops_only_new_pods(release):
    release.create_namespace("--lease", "1m")
    before = release.leases()["namespace"]
    release.helm("Installing", "--set", "replicas=1", wait=False)
    init = release.finished_init(1)
    assert init.exits == [1] and "oncely registry set --lease 30s" in init.log.read_text()
    (pod,) = wait_until(release.endpoints, 90, "a ready pod")

    release.helm("Upgrading", "--set", "namespace.layout=twitter", wait=False)
    wait_for_log(release, "has layout default, not twitter")
    assert release.endpoints() == [pod] and release.mint(pod, release.token())
    assert release.leases()["namespace"] == before


def test_a_rendered_chart_can_be_applied_again_and_creates_a_namespace_with_the_floor(release):
    create_secret, apply = documented("With helm template or Argo CD")
    release.shell(create_secret)
    began = time.time() * 1000
    release.shell(apply)
    assert release.finished_init(1).exits == [0]
    first = release.records()["namespace"]
    assert first["not_before_ms"] >= began + 61_000

    assert "created" not in release.shell(apply)
    release.wipe()
    release.shell(apply, image="oncely:2")
    assert release.finished_init(2).exits == [0]
    assert release.records()["namespace"]["not_before_ms"] > first["not_before_ms"]


def test_every_value_reaches_the_pods_and_another_registry_needs_no_role(box, launch, release):
    etcd = launch(Etcd())
    release.kubelet.ports.append(etcd.port)
    box.run("registry", "init", "--registry", etcd.url, "--namespace", "Orders", "--nodes", "8-15",
            "--layout", "default,epoch=2020-01-01", "--lease", "10s", "--max-drift", "250ms")
    release.shell(f"kubectl -n ids create secret generic own --from-literal=registry={etcd.url} "
                  "--from-literal=token=sesame\nkubectl create priorityclass ids --value=1")
    placement = {"imagePullSecrets": [{"name": "pull"}], "nodeSelector": {"pool": "small"},
                 "priorityClassName": release.namespace}
    toleration = {"key": "spot", "operator": "Exists"}
    (box.folder / "values.yaml").write_text(yaml.safe_dump({
        "namespace": {"name": "Orders", "nodes": "8-15", "layout": "default,epoch=2020-01-01",
                      "lease": "10s", "maxDrift": "250ms"},
        "token": {"existingSecret": "own"}, "registry": {"existingSecret": "own"}, "replicas": 1,
        "ipv6": True, "extraArgs": ["--threads=2"], "runAsUser": 1000680000,
        "podAnnotations": {"team": "shop"}, "tolerations": [toleration], **placement}))
    release.helm("Installing", "--values", str(box.folder / "values.yaml"))
    (pod,), init = release.endpoints(), release.finished_init(1)
    assert init.exits == [0] and "exists already" in init.log.read_text()
    assert 8 <= parts(release.mint(pod, "sesame")[0])[1] <= 15
    assert 'oncely_node{thread="1"}' in pod.get("http", "/metrics", "sesame", address="::1").text
    for each in pod, init:
        assert {key: each.spec[key] for key in placement} == placement
        assert toleration in each.spec["tolerations"] and "team" in each.metadata["annotations"]
        assert not any("serviceaccount" in path for path in each.files())
    assert not release.leases() and not release.objects(RBAC, "roles")


@pytest.mark.long
def test_a_first_install_and_one_after_a_wipe_get_ready_unaided_and_repeat_nothing(release):
    release.helm("Installing")
    token = release.token()
    ids = [each for pod in release.endpoints() for each in release.mint(pod, token)]
    assert len(set(ids)) == 30
    assert min(parts(each)[0] for each in ids) >= release.records()["namespace"]["not_before_ms"]

    release.helm("Uninstalling")
    mark = wipe_and_return_the_highest_mark(release)
    release.helm("Installing")
    later = [each for pod in release.endpoints() for each in release.mint(pod, token)]
    assert len(set(later)) == 30 and min(parts(each)[0] for each in later) > mark
    # A pod may exit while the namespace is missing, but never while it waits for the floor.
    for pod in release.pods("service"):
        assert pod.exits.count(1) <= pod.log.read_text().count("does not exist")
