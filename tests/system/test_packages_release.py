"""The release as a whole: its checksums and licences, the manual's commands, and the packages that
Debian's own tools build."""

import re
import socket
import sys
import tarfile
import zipfile

import pytest

from clients.go import OFFLINE
from harness import ROOT
from release import ARCHES, VERSION
from servers.base import Server
from servers.oncely import Service

MANUAL = (ROOT / "docs" / "install.md").read_text()
README = (ROOT / "README.md").read_text()
IN_EVERY_PACKAGE = {"openssl", "sqlite", "zlib", "hiredis", "zookeeper", "nlohmann-json", "curl",
                    "libpq", "libmariadb", "fmt", "gcc-runtime"}
IN_THE_PROGRAM = {"abseil", "libcsv", "boost", "cli11", "tomlplusplus", "spdlog", "simdjson",
                  "prometheus-cpp"}


def line_of(text, start):
    (line,) = re.findall(rf"^{re.escape(start)}.*", text, re.M)
    return line


def first_block(language, client):
    text = (ROOT / "clients" / client / "README.md").read_text()
    return re.search(rf"^```{language}\n(.*?)^```", text, re.M | re.S)[1]


def check_licenses(files, expected):
    """`files` maps the paths in a package to their contents."""
    licenses = {path.partition("/licenses/")[2]: text for path, text in files.items()}
    assert {line.split()[0] for line in licenses["versions.txt"].decode().splitlines()} == expected
    for name in expected:
        assert re.search(rb"copyright|license", licenses[f"{name}.txt"], re.I), name
    assert b"LESSER GENERAL PUBLIC LICENSE" in licenses["common/LGPL-2.1"]
    assert b"Apache License" in licenses["common/Apache-2.0"]


@pytest.mark.parametrize("words, complaint", [
    (["wheel"], "'wheel' is not a part"), (["--arch", "arm"], "--arch takes x86_64 or aarch64"),
    (["--arch"], "--arch takes")])
def test_a_mistaken_argument_is_refused_before_anything_is_built(box, words, complaint):
    assert complaint in box.execute([ROOT / "scripts" / "package", *words], 2).stderr


@pytest.mark.long
def test_the_checksums_cover_every_package(box, dist):
    checked = box.execute(line_of(MANUAL, "sha256sum").split(), cwd=dist).stdout
    assert {line.removesuffix(": OK") for line in checked.splitlines()} == {
        path.name for path in dist.glob(f"oncely[-_]{VERSION}[-_.]*")}


@pytest.mark.long
def test_the_packages_carry_licences_and_no_path_of_the_build(dist):
    for arch in ARCHES:
        with tarfile.open(dist / f"oncely-{VERSION}-linux-{arch}.tar.gz") as archive:
            files = {item.name: archive.extractfile(item).read()
                     for item in archive if item.isfile()}
        check_licenses(files, IN_EVERY_PACKAGE | IN_THE_PROGRAM)
        assert not [name for name, content in files.items() if b"/build/package/" in content]
        for path in ("man/man1/oncely.1", "bash-completion/completions/oncely"):
            assert any(f"/share/{path}" in name for name in files)
    for wheel in dist.glob(f"oncely-{VERSION}-*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        check_licenses(files, IN_EVERY_PACKAGE | {"pybind11", "python-headers"})
        assert not [name for name, content in files.items() if b"/build/package/" in content]


@pytest.mark.long
@pytest.mark.parametrize("text", [README, MANUAL], ids=["README", "manual"])
def test_the_commands_that_install_the_archive_and_a_wheel(box, dist, text):
    box.execute([sys.executable, "-m", "venv", "venv"])
    box.env.update(HOME=str(box.folder), PATH=f"{box.folder}/venv/bin:/usr/bin")
    lines = re.findall(r"^(?:mkdir -p ~|tar -xzf|pip install --no-index).*", text, re.M)
    box.execute(["bash", "-ec", "\n".join(lines)], cwd=dist)
    assert box.execute([".local/bin/oncely", "new"]).stdout.strip().isdigit()
    program = "import oncely; print(oncely.Snowflake('local').next())"
    assert box.execute(["python", "-I", "-c", program]).stdout.strip().isdigit()


class ImageRegistry(Server):
    def command(self):
        (self.folder / "config.yml").write_text(
            f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {self.folder}}}}}\n"
            f"http: {{addr: '127.0.0.1:{self.port}'}}\n")
        return ["docker-registry", "serve", "config.yml"]

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.mark.long
def test_the_command_that_pushes_the_image(box, dist, launch):
    address = f"127.0.0.1:{launch(ImageRegistry()).port}"
    settings = box.folder / ".config" / "containers" / "registries.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'[[registry]]\nlocation = "{address}"\ninsecure = true\n')
    box.env.update(IMAGE=f"{address}/oncely:{VERSION}", HOME=str(box.folder))
    box.execute(["bash", "-ec", line_of(MANUAL, "skopeo copy")], cwd=dist)
    pushed = box.execute(["skopeo", "inspect", "--config", f"docker://{box.env['IMAGE']}"]).stdout
    assert "65534:65534" in pushed


@pytest.mark.long
def test_the_debian_package_of_the_release(box, dist):
    package = dist / f"oncely_{VERSION}_amd64.deb"
    assert "Inst oncely" in box.execute(["apt-get", "--simulate", "install", package]).stdout
    box.execute(["dpkg-deb", "--extract", package, "root"])
    assert box.execute(["root/usr/bin/oncely", "new"]).stdout.strip().isdigit()


@pytest.mark.long
def test_the_jar_the_go_module_and_the_npm_package_mint(box, dist):
    box.run("counter", "init", "invoices")
    url = Service(box).url
    (box.folder / "Example.java").write_text(first_block("java", "java"))
    java = box.execute(["java", "-cp", dist / f"oncely-{VERSION}.jar", "Example.java", url])

    box.env.update(OFFLINE)
    (box.folder / "main.go").write_text(
        first_block("go", "go").replace("http://127.0.0.1:8080", url))
    box.execute(["tar", "-xzf", dist / f"oncely-{VERSION}-go.tar.gz"])
    box.execute(["bash", "-ec", "go mod init shop\n" + line_of(first_block("sh", "go"), "go mod")])
    go = box.execute(["go", "run", "."], timeout=600)

    box.execute(["npm", "install", "--offline", "--prefix", ".", dist / f"oncely-{VERSION}.tgz"])
    node = box.execute(["node", "--input-type=module", "-e", f"""
        import {{ Snowflake }} from "oncely";
        const ids = await Snowflake.open("{url}");
        console.log(String(ids.next()));
        await ids.close();"""])
    assert len({re.search(r"\d{18}", run.stdout)[0] for run in (java, go, node)}) == 3
