"""The archive of the program, in a root that holds only glibc 2.28."""

import subprocess
import uuid

import pytest

from harness import ONCELY, parts, rising
from release import ARCHES, VERSION, root_with_old_glibc
from servers import NETWORK_BACKENDS
from servers.certificates import Certificates
from servers.etcd import Etcd
from servers.mysql import Mysql, OracleMysql
from servers.oncely import Service
from servers.postgres import Postgres
from servers.redis import Redis

pytestmark = pytest.mark.long

BUNDLES = {"Debian": "/etc/ssl/certs/ca-certificates.crt",
           "Red Hat": "/etc/pki/tls/certs/ca-bundle.crt"}


@pytest.fixture(params=ARCHES)
def root(request, box, dist):
    root = root_with_old_glibc(box, request.param)
    archive = dist / f"oncely-{VERSION}-linux-{request.param}.tar.gz"
    box.execute(["tar", "-xzf", archive, "-C", root.folder, "--strip-components=1",
                 "--wildcards", "*/bin/oncely"])
    return root


def does_the_main_job(box, root, url, host="127.0.0.1"):
    """Three packaged processes and one of the ordinary build mint at once in a new namespace.
    The packaged ones reach the server under the name `host`."""
    at = ["--namespace", f"test-{uuid.uuid4().hex}", "--registry-timeout", "30s"]
    program = root.command("/bin/oncely", ONCELY_REGISTRY=url.replace("127.0.0.1", host))
    box.env["ONCELY_REGISTRY"] = url
    box.execute([*program, "registry", "init", *at])
    # Each process fills its pipe and waits, so all four hold their nodes at the same time.
    runs = [box.start([*command, "new", "-n", 50_000, *at], stdout=subprocess.PIPE)
            for command in (program, program, program, [ONCELY])]
    firsts = [run.stdout.readline() for run in runs]
    minted = [[int(first), *map(int, run.stdout)] for first, run in zip(firsts, runs)]
    assert [run.wait(60) for run in runs] == [0] * 4 and all(map(rising, minted))
    assert len({parts(ids[0])[1] for ids in minted}) == 4
    assert len({number for ids in minted for number in ids}) == 200_000
    box.execute([*program, "counter", "init", "invoices", *at])
    assert box.execute([*program, "new", "ticket", "--counter", "invoices", *at]).stdout == "1\n"


@pytest.mark.parametrize("name", NETWORK_BACKENDS)
def test_the_main_job_on_each_registry(box, root, shared_server, name):
    server = shared_server(name)
    if name == "kubernetes":  # Its certificate names only the address.
        root.share(server.folder)
        does_the_main_job(box, root, server.url)
    else:
        does_the_main_job(box, root, server.url, "registry.test")


def test_the_login_of_mysql_8_needs_no_plug_in(box, root, launch):
    does_the_main_job(box, root, launch(OracleMysql()).url)


def test_sqlite_local_and_the_services_url(box, root):
    root.share(box.folder, writable=True)
    does_the_main_job(box, root, f"sqlite:{box.folder}/ids.db")
    service = Service(box, "--registry", "local")
    for url in ("local", f"oncely://127.0.0.1:{service.http_port}"):
        minted = box.execute(root.command("/bin/oncely", "new", "--registry", url, HOME=box.folder))
        assert "snowflake" in box.execute(root.command("/bin/oncely", "inspect"),
                                          stdin=minted.stdout).stdout


def tls_url(launch, name, certificates):
    """Starts a server, and returns a URL that leaves the choice of authorities to the host."""
    if name == "etcd":
        return launch(Etcd(certificates=certificates)).url
    if name == "postgresql":
        return launch(Postgres(certificates=certificates)).url + "?sslrootcert=system"
    if name == "mysql":
        return launch(Mysql(certificates=certificates)).url.replace("mysql:", "mysqls:")
    return launch(Redis(certificates=certificates)).url.partition("?")[0]


@pytest.mark.parametrize("name", ["etcd", "postgresql", "mysql", "redis"])
def test_tls_trusts_the_hosts_authorities_and_no_others(box, root, launch, name):
    trusted, stranger = (Certificates(box.folder / folder) for folder in ("trusted", "stranger"))
    url = tls_url(launch, name, trusted)

    def init(status, **variables):
        return box.execute(root.command("/bin/oncely", "registry", "init", "--registry", url,
                                        **variables), status).stderr

    init(1)
    for bundle in BUNDLES.values():
        root.write(bundle, stranger.ca.read_text())
        assert "certificate" in init(1)
        root.write(bundle, stranger.ca.read_text() + trusted.ca.read_text())
        init(0)
        (root.folder / bundle[1:]).unlink()
    root.write("/mine.pem", trusted.ca.read_text())
    init(0, SSL_CERT_FILE="/mine.pem")


def test_a_service_files_authority_beats_the_variable(box, root, launch):
    trusted, private = (Certificates(box.folder / folder) for folder in ("trusted", "private"))
    url = launch(Postgres(certificates=trusted)).url
    root.write(BUNDLES["Debian"], trusted.ca.read_text())
    root.write("/private.pem", private.ca.read_text())
    root.write("/services", "[ids]\nsslmode=verify-full\nsslrootcert=/private.pem\n")
    init = root.command("/bin/oncely", "registry", "init", "--registry",
                        PGSERVICEFILE="/services", PGSSLROOTCERT="system")
    box.execute([*init, url])
    assert "certificate" in box.execute([*init, url + "?service=ids"], 1).stderr


def test_the_hosts_authorities_are_never_trusted_without_the_servers_name(box, root):
    url = "postgresql://me@127.0.0.1:1/ids?sslrootcert=system&sslmode=require"
    refusal = box.execute(root.command("/bin/oncely", "new", "--registry", url), 2)
    assert "needs sslmode=verify-full" in refusal.stderr
