"""The image, unpacked and started with its own configuration, in a network of its own."""

import contextlib
import http.client
import json
import pathlib
import signal
import subprocess

import pytest

from harness import ROOT, parts, wait_until
from release import ARCHES, VERSION, Root
from servers.container import Network

pytestmark = pytest.mark.long


class Image(Root):
    def __init__(self, box, archive, arch):
        box.execute(["skopeo", "copy", f"oci-archive:{archive}", "oci:layout:image"])
        box.execute(["umoci", "unpack", "--rootless", "--image", "layout:image", "bundle"])
        self.whole = json.loads(
            box.execute(["skopeo", "inspect", "--config", "oci:layout:image"]).stdout)
        self.config = self.whole["config"]
        super().__init__(box.folder / "bundle" / "rootfs", arch, self.config["User"].split(":")[0])

    def run(self, *arguments, **variables):
        """Returns the command that an engine would start for these arguments."""
        variables = {**dict(pair.split("=", 1) for pair in self.config["Env"]), **variables}
        (name,) = self.config["Entrypoint"]
        # qemu does not search the PATH.
        (program,) = (f"{folder}/{name}" for folder in variables["PATH"].split(":")
                      if (self.folder / folder[1:] / name).exists())
        return self.command(program, *arguments or self.config["Cmd"], **variables)


@pytest.fixture(params=ARCHES)
def image(request, box, dist):
    return Image(box, dist / f"oncely-{VERSION}-oci-{request.param}.tar", request.param)


def test_the_image_has_the_charts_name_and_configuration(box, dist, image):
    assert image.whole["architecture"] == {"x86_64": "amd64", "aarch64": "arm64"}[image.arch]
    assert json.loads((ROOT / "deploy" / "image.json").read_text()).items() <= image.config.items()
    assert int(image.user) > 0
    assert sum(path.lstat().st_size for path in image.folder.rglob("*")) <= 40_000_000
    archive = dist / f"oncely-{VERSION}-image-{image.arch}.tar"
    assert archive.stat().st_size <= 40_000_000
    for_docker = json.loads(box.execute(
        ["skopeo", "inspect", "--config", f"docker-archive:{archive}:oncely:{VERSION}"]).stdout)
    assert (for_docker["rootfs"], for_docker["config"]) == (image.whole["rootfs"], image.config)
    bundle = image.folder / "etc" / "ssl" / "certs" / "ca-certificates.crt"
    assert bundle.read_text().count("BEGIN CERTIFICATE") > 100


@pytest.mark.parametrize("home, status", [("", 2), ("/nonexistent", 1)])
def test_without_a_registry_it_asks_for_one(box, image, home, status):
    assert "ONCELY_REGISTRY" in box.execute(image.run("new", HOME=home), status).stderr


def test_a_command_reads_utf_16_there(box, image):
    ids = "\r\n".join(map(str, box.ids("-n", 3) * 2))
    expected = box.run("audit", stdin=ids, status=1).stdout
    assert box.execute(image.run("audit"), 1, stdin=ids.encode("utf-16")).stdout == expected


def test_it_knows_time_zones_by_name(box, image):
    window = ["range", "--from", "2026-04-03 14:00 Europe/Berlin", "--to", "2026-04-04"]
    assert box.execute(image.run(*window)).stdout == box.run(*window).stdout


@pytest.mark.parametrize("name", ["postgresql", "etcd"])
def test_the_service_mints_and_gives_its_node_back(box, image, launch, shared_server, name):
    server = shared_server(name)
    network = launch(contextlib.closing(Network([server.port])))
    inside = ["nsenter", f"--target={network.holder.pid}", "--user", "--net",
              "--preserve-credentials"]
    image.write("/etc/hosts", "127.0.0.1 registry.test\n")  # An engine mounts this file.
    box.env.update(ONCELY_REGISTRY=server.url, ONCELY_NAMESPACE=f"image-{image.arch}")
    variables = {"ONCELY_REGISTRY": server.url.replace("127.0.0.1", "registry.test"),
                 "ONCELY_NAMESPACE": box.env["ONCELY_NAMESPACE"]}
    box.execute([*inside, *image.run("registry", "init", **variables)])
    sandbox = box.start([*inside, *image.run(**variables)], stderr=subprocess.DEVNULL)

    def get(path):
        assert sandbox.poll() is None
        with contextlib.closing(http.client.HTTPConnection("oncely")) as connection:
            with contextlib.suppress(ConnectionRefusedError):
                connection.sock = network.connect(8080)
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status == 200 and response.read()

    wait_until(lambda: get("/readyz"), 60, "the service's start")
    served = [int(number) for number in json.loads(get("/v1/ids?count=1000"))["ids"]]
    beside = box.ids("-n", 1000)
    assert len({*served, *beside}) == 2000 and parts(served[0])[1] != parts(beside[0])[1]
    with network.connect(6380) as resp:
        resp.sendall(b"PING\r\n")
        assert resp.recv(100) == b"+PONG\r\n"

    children = pathlib.Path(f"/proc/{sandbox.pid}/task/{sandbox.pid}/children").read_text()
    box.execute(["kill", f"-{signal.SIGTERM.value}", *children.split()])
    assert sandbox.wait(60) == 0
    assert box.json("registry", "status")["held"] == 0
