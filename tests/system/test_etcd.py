import contextlib
import http.client
import http.server
import json
import subprocess
import threading
import time

import pytest

from harness import ONCELY, rising, wait_until
from probe import Probe
from servers.certificates import Certificates
from servers.etcd import Etcd, etcd_cluster
from test_doctor import diagnosis

pytestmark = pytest.mark.server


def test_minting_goes_on_when_the_member_in_use_freezes_or_dies(box, launch):
    members = launch(etcd_cluster())
    url = "etcd://" + ",".join(member.endpoint for member in members) + "/team/ids"
    # The lease must outlast an election, which takes several rounds if the vote is split.
    box.run("registry", "init", "--registry", url, "--lease", "15s")
    worker = box.worker(url)
    state = Probe(box, url).state()
    for member, fail in ((members[0], Etcd.pause), (members[1], Etcd.kill)):
        fail(member)
        before = worker.ask("stats")["renewals"]
        wait_until(lambda: worker.mint(10) and worker.ask("stats")["renewals"] > before)
        assert box.ids("--registry", url)
        members[0].resume()
    assert rising(worker.ids) and Probe(box, url).state() == state
    assert "/team/ids/default/node-0" in members[2].ctl("get", "--prefix", "/team").stdout


@pytest.mark.sanitize
def test_tls_checks_the_server_and_presents_a_client_certificate(box, launch):
    ours, other = Certificates(box.folder / "ours"), Certificates(box.folder / "other")
    etcd = launch(Etcd("--client-cert-auth", "--trusted-ca-file", ours.ca, certificates=ours))
    identity = f"cert={ours.client}&key={ours.client_key}"
    box.run("registry", "init", "--registry", f"{etcd.url}?ca={ours.ca}&{identity}")
    assert box.ids("--registry", f"{etcd.url}?ca={ours.ca}&{identity}")
    for query in (f"ca={other.ca}&{identity}", identity, f"ca={ours.ca}"):
        assert "TLS" in box.fails("new", "--registry", f"{etcd.url}?{query}")


@pytest.mark.sanitize
def test_password_auth_survives_a_lost_token_and_never_shows_the_password(box, launch):
    etcd = launch(Etcd("--bcrypt-cost", "4"))
    for command in ("user add root:root", "user add ids:s3cr@t", "role add ids",
                    "role grant-permission ids --prefix readwrite /oncely/",
                    "user grant-role ids ids", "auth enable"):
        etcd.ctl(*command.split())
    url = f"etcd://ids:s3cr%40t@{etcd.endpoint}"
    init = box.run("registry", "init", "--registry", url, "--lease", "3s")
    (box.folder / "password").write_text("s3cr@t\r\n")
    assert box.ids("--registry", f"etcd://ids@{etcd.endpoint}?password_file=password")
    worker = box.worker(url)
    etcd.kill()
    etcd.start()
    before = worker.ask("stats")["renewals"]
    wait_until(lambda: worker.ask("stats")["renewals"] > before)
    refusals = [box.fails("new", "--registry", wrong)
                for wrong in (etcd.url, f"etcd://ids:s3crX@{etcd.endpoint}", url + "/elsewhere")]
    assert all("refused access" in message for message in refusals)
    assert "s3cr" not in init.stdout + init.stderr + worker.events() + "".join(refusals)


def test_init_warns_of_no_compaction_and_generators_warn_before_the_quota(box, launch):
    etcd = launch(Etcd("--quota-backend-bytes", 2 << 20))
    url = ["--registry", etcd.url]
    assert "--auto-compaction-retention" in box.run("registry", "init", *url).stderr
    assert box.run("new", *url).stderr == ""

    def fill_a_little():
        time.sleep(0.15)  # etcd counts a write once its batch is committed
        return etcd.ctl("put", "ballast", "x" * 40000, check=False).returncode == 0
    while "of its quota" not in box.run("new", *url).stderr:
        assert fill_a_little()
    while fill_a_little():
        pass
    assert "is full" in box.fails("new", *url)
    assert "alarm disarm" in diagnosis(box, *url, status=1)["writes"]["advice"]
    etcd.ctl("compact", "5")
    assert "never been compacted" not in box.run("registry", "init", *url).stderr


def test_new_pauses_through_a_long_outage_and_resumes(box, launch):
    etcd = launch(Etcd())
    box.run("registry", "init", "--registry", etcd.url, "--lease", "2s")
    process = box.start([ONCELY, "new", "--registry", etcd.url, "-n", "400", "--rate", "100"],
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    first = process.stdout.readline()
    etcd.kill()
    assert any("minting is paused" in line for line in process.stderr)
    etcd.start()
    ids = [int(line) for line in [first, *process.stdout]]
    assert process.wait() == 0 and len(ids) == 400 and rising(ids)


def test_a_wiped_registry_stops_the_fleet(box, launch):
    etcd = launch(Etcd())
    box.run("registry", "init", "--registry", etcd.url, "--lease", "2s")
    worker = box.worker(etcd.url)
    etcd.ctl("del", "--prefix", "/oncely/")
    wait_until(lambda: "does not exist" in worker.attempt().get("message", ""))
    assert "--with-floor" in box.fails("new", "--registry", etcd.url)
    assert etcd.ctl("get", "--prefix", "/oncely/").stdout == ""


def test_a_gateway_that_is_off_is_named_and_its_member_passed_over(box, launch):
    off, on = launch(Etcd("--enable-grpc-gateway=false")), launch(Etcd())
    assert "enable-grpc-gateway: true" in box.fails("new", "--registry", off.url)
    assert "error" not in Probe(box, f"{off.url},{on.endpoint}").ask("write first")


@contextlib.contextmanager
def without_status(etcd):
    """The URL of a proxy that refuses the status call, as some versions do to all but root."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status = 403
            reply = json.dumps({"code": 7, "message": "etcdserver: permission denied"}).encode()
            if self.path != "/v3/maintenance/status":
                with contextlib.closing(http.client.HTTPConnection(etcd.endpoint)) as real:
                    real.request("POST", self.path, body)
                    response = real.getresponse()
                    status, reply = response.status, response.read()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"etcd://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_doctor_says_when_the_quota_cannot_be_watched(box, launch):
    url = launch(without_status(launch(Etcd())))
    box.run("registry", "init", "--registry", url)
    space = diagnosis(box, "--registry", url)["space"]
    assert space["severity"] == "warning" and "cannot be watched" in space["message"]
