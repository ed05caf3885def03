"""How a generator finds the API server and proves who it is, and what it says when refused."""

import shlex
import socket
import subprocess

import pytest

from backends import init, refusal, renews
from harness import BIN, ONCELY, Worker, rising, wait_until
from probe import Probe
from servers.base import closed_port
from servers.certificates import Certificates
from servers.kubernetes import RBAC, VERBS, Kubernetes
from servers.kubernetes_proxy import Proxy, Reply
from servers.kubernetes_tenant import Tenant
from test_doctor import diagnosis
from test_tickets import counted

pytestmark = pytest.mark.server


def run_in_pod(box, tenant, *arguments, status=0, **env):
    pod = tenant.server.in_pod([ONCELY, *arguments], tenant.name)
    return box.execute(pod.command, status, env={**pod.env, **env})


def worker_in_pod(box, tenant, name, token=None):
    pod = tenant.server.in_pod([BIN / "worker"], tenant.name, token, name)
    log = box.folder / f"{name}.log"
    with log.open("w") as events:
        worker = Worker(box.start(pod.command, {**pod.env, "ONCELY_REGISTRY": "kubernetes:"},
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=events,
                                  bufsize=0), log)
    opened = worker.reply()
    assert "node" in opened, opened
    return pod, worker


def follow_advice(tenant, message, namespace):
    """Runs the commands in a refusal, exactly as they are printed."""
    commands = [shlex.split(line) for line in message.splitlines()
                if line.strip().startswith("kubectl ")]
    assert [words[1:3] for words in commands] == [["create", "role"], ["create", "rolebinding"]]
    for words in commands:
        tenant.server.kubectl(*words[1:])
    for verb in VERBS:
        tenant.server.wait_until_allowed(tenant.user, namespace, verb)


@pytest.mark.sanitize
def test_a_pod_needs_no_setting_and_kubectl_shows_its_name(box, tenant):
    run_in_pod(box, tenant, "registry", "init", "--registry", "kubernetes:")
    for name in ("web-7d4b9-abcde", "web-7d4b9-fghij"):
        assert worker_in_pod(box, tenant, name)[1].mint()
    rows = [row.split()[:2] for row in tenant.kubectl("get", "leases").splitlines()]
    assert ["oncely.default.node-0", "web-7d4b9-abcde"] in rows
    assert ["oncely.default.node-1", "web-7d4b9-fghij"] in rows
    assert "web-7d4b9-fghij" in box.run("registry", "status", *tenant.at).stdout


def test_a_pod_can_use_the_leases_of_another_kubernetes_namespace(box, tenant):
    central = Tenant(tenant.server)
    draw = ["new", "ticket", "--counter", "c", "--registry", f"kubernetes:{central.name}"]
    assert box.ids(*counted(box, central.url)) == [1]
    follow_advice(tenant, run_in_pod(box, tenant, *draw, status=1).stderr, central.name)
    assert run_in_pod(box, tenant, *draw).stdout == "2\n"
    assert tenant.leases() == {}


def test_a_pod_reaches_an_api_server_with_an_ipv6_address(box, tenant, launch):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("loopback has no IPv6 address")
    proxy = launch(Proxy(tenant, "::1"))
    assert box.ids(*counted(box, proxy.url)) == [1]
    result = run_in_pod(box, tenant, "new", "ticket", "--counter", "c", "--registry", "kubernetes:",
                        KUBERNETES_SERVICE_HOST="::1", KUBERNETES_SERVICE_PORT=str(proxy.port))
    assert result.stdout == "2\n"


@pytest.mark.parametrize("url", ["kubernetes:", "kubernetes:ids"])
def test_outside_a_pod_the_short_url_is_answered_with_the_long_one(box, url):
    box.env = {name: value for name, value in box.env.items() if not name.startswith("KUBERNETES_")}
    message = box.fails("new", "--registry", url, status=2)
    assert "only in a pod" in message and "kubernetes://" in message and "token_file=" in message


def test_a_pod_without_a_mounted_token_is_told_the_setting(box, tenant):
    pod = tenant.server.in_pod([ONCELY, "new", "--registry", "kubernetes:"], tenant.name)
    for file in pod.files:
        (pod.volume / file).unlink()
    assert "automountServiceAccountToken" in box.execute(pod.command, 2, env=pod.env).stderr


def test_a_holder_outlives_its_first_token_only_if_the_token_is_rotated(box, tenant):
    init(box, tenant.url, "--lease", "9s")
    first, revoke = tenant.revocable_token()
    pod, rotated = worker_in_pod(box, tenant, "rotated", first)
    late_pod, late = worker_in_pod(box, tenant, "late", first)
    pod.rotate(tenant.token)
    revoke()
    # The API server remembers a good token for 10 s.
    wait_until(lambda: rotated.mint() and "accepted no login" in late.events(), 60,
               "the revocation")
    assert tenant.status_with(first) == 401
    late_pod.rotate(tenant.token)
    before = {worker: worker.ask("stats")["renewals"] for worker in (rotated, late)}
    wait_until(lambda: rotated.mint() and all(
        worker.ask("stats")["renewals"] > count for worker, count in before.items()))
    assert rotated.ask("stats")["refusals"] == 0 and rising(rotated.ids)
    assert "token" in late.events() and first not in late.events()
    assert "token" not in rotated.events()


@pytest.mark.parametrize("form", ["{}\n", "{}\r\n", "\ufeff{}", "\ufeff{}\r\n"], ids=ascii)
def test_a_token_file_may_come_from_any_editor(box, tenant, form):
    tenant.token_file.write_bytes(form.format(tenant.token).encode())
    assert box.ids(*counted(box, tenant.url)) == [1]


@pytest.mark.sanitize
def test_a_bad_token_file_is_named_and_its_contents_are_never_shown(box, tenant):
    init(box, tenant.url)
    forged = tenant.token[:-8] + "AAAAAAAA"
    tenant.use_token(forged)
    assert str(tenant.token_file) in refusal(box, tenant.url, "registry_denied", forged)
    for contents in (b"", b"\n", b"hunter2 hunter2", "hunter2".encode("utf-16"),
                     b"hunter2" * 200_000, None):
        if contents is None:
            tenant.token_file.unlink()
        else:
            tenant.token_file.write_bytes(contents)
        result = box.run("new", *tenant.at, status=None)
        assert result.returncode != 0 and result.stdout == "", contents
        assert str(tenant.token_file) in result.stderr and "hunter2" not in result.stderr


def test_no_request_reaches_a_server_that_the_authority_did_not_sign(box, tenant, launch):
    proxy, other = launch(Proxy(tenant)), Certificates(box.folder / "other")
    ca = f"ca={tenant.server.ca}&"
    for url in (proxy.url.replace(ca, f"ca={other.ca}&"), proxy.url.replace(ca, ""),
                proxy.url.replace("127.0.0.1", "localhost")):
        assert "TLS" in box.fails("registry", "init", "--registry", url)
    assert proxy.requests == []


def test_a_redirect_does_not_take_the_token_elsewhere(box, tenant, launch):
    proxy, elsewhere = launch(Proxy(tenant)), launch(Proxy(tenant))
    proxy.answer = lambda request, forward: Reply(
        307, {"Location": f"https://{elsewhere.endpoint}{request.path}"})
    assert "307" in Probe(box, proxy.url).ask("read")["error"]
    assert elsewhere.requests == []


def test_a_dead_api_server_in_the_url_is_passed_over(box, tenant):
    with closed_port() as dead:
        url = tenant.server.url_for(tenant.name, tenant.token_file,
                                    f"{dead},{tenant.server.endpoint}")
        assert box.ids(*counted(box, url)) == [1]


@pytest.mark.long
def test_a_client_certificate_serves_in_place_of_a_token(box, launch):
    ours = Certificates(box.folder / "ours")
    server = launch(Kubernetes(f"--client-ca-file={ours.ca}"))
    certificate, key = ours.issue("ann", "/CN=ann@example.com", "-CA", ours.ca, "-CAkey",
                                  ours.folder / "ca.key")
    tenant = Tenant(server)
    tenant.user = "ann@example.com"
    url = tenant.url.replace(f"token_file={tenant.token_file}", f"cert={certificate}&key={key}")
    follow_advice(tenant, refusal(box, url, "registry_denied"), tenant.name)
    assert box.ids(*counted(box, url)) == [1]


@pytest.mark.parametrize("missing", VERBS)
def test_a_missing_verb_is_answered_with_commands_that_grant_it(box, shared_server, missing):
    tenant = Tenant(shared_server("kubernetes"), [verb for verb in VERBS if verb != missing])
    commands = [["registry", "init"], ["new"], ["new"], ["registry", "status"]]
    results = (box.run(*command, *tenant.at, status=None) for command in commands)
    refused = next(result for result in results if result.returncode)
    assert refused.stdout == "" and f"cannot {missing}" in refused.stderr
    diagnosis(box, *tenant.at, status=1)
    follow_advice(tenant, refused.stderr, tenant.name)
    for command in commands:
        box.run(*command, *tenant.at)
    diagnosis(box, *tenant.at)


def test_a_holder_whose_role_is_taken_away_stops_says_why_and_resumes(box, tenant):
    init(box, tenant.url, "--lease", "2s")
    worker = box.worker(tenant.url)
    worker.wait_for_ids()
    tenant.server.api("DELETE", f"{RBAC}/namespaces/{tenant.name}/roles/leases-for-{tenant.name}")
    wait_until(lambda: "kubectl create role" in worker.attempt().get("message", ""))
    assert diagnosis(box, *tenant.at, status=1)["reachability"]["severity"] == "error"
    follow_advice(tenant, refusal(box, tenant.url, "registry_denied", tenant.token), tenant.name)
    worker.wait_for_ids()
    assert rising(worker.ids)


def test_a_full_quota_stops_only_the_claims_that_need_a_new_lease(box, tenant):
    init(box, tenant.url, "--lease", "3s")
    holder = box.worker(tenant.url)
    box.ids(*tenant.at, "--node", 1)
    full = {"count/leases.coordination.k8s.io": str(len(tenant.leases()))}
    quotas = f"/api/v1/namespaces/{tenant.name}/resourcequotas"
    tenant.server.api("POST", quotas, {"metadata": {"name": "few"}, "spec": {"hard": full}})
    # No controller runs here to count the Leases.
    tenant.server.api("PATCH", f"{quotas}/few/status", {"status": {"hard": full, "used": full}})
    wait_until(lambda: tenant.server.request(
        "POST", f"{tenant.path}?dryRun=All", {"metadata": {"name": "trial"}})[0] == 403)

    assert box.worker(tenant.url, node=1).wait_for_ids()
    box.env["ONCELY_NODE"] = "2"
    message = refusal(box, tenant.url, "registry_full")
    assert "quota" in message.lower() and "few" in message and "create role" not in message
    assert "quota" in diagnosis(box, *tenant.at, status=1)["writes"]["message"].lower()
    renews(holder)


def test_a_missing_or_terminating_kubernetes_namespace_is_named(box, tenant):
    server = tenant.server
    (box.folder / "admin").write_text(server.admin_token)
    message = box.fails("registry", "init", "--registry", server.url_for("absent", "admin"),
                        status=2)
    assert "Kubernetes namespace" in message and "absent" in message

    server.api("DELETE", f"/api/v1/namespaces/{tenant.name}")
    wait_until(lambda: server.request(
        "POST", f"{tenant.path}?dryRun=All", {"metadata": {"name": "trial"}})[0] == 403)
    message = box.fails("registry", "init", *tenant.at)
    assert "Kubernetes namespace" in message and tenant.name in message
    assert "create role" not in message


@pytest.mark.parametrize("rest, cause", [
    ("?token_file=token", "namespace"), ("/Ids?token_file=token", "Ids"),
    ("/ids/more?token_file=token", "ids/more"), ("/ids?token=hunter2", "token_file"),
    ("/ids?token_file=token&ca=absent.pem", "absent.pem"), ("/ids?cert=token", "key")])
def test_a_mistake_in_the_url_is_named(box, rest, cause):
    (box.folder / "token").write_text("hunter2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"kubernetes://127.0.0.1:{silent.getsockname()[1]}{rest}"
        result = box.run("new", "--registry", url, status=None)
    assert result.returncode != 0 and "hunter2" not in result.stderr
    assert cause in result.stderr.replace(url, "")
