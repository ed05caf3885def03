"""Each wheel, in its own version of Python."""

import re
import uuid

import pytest

from harness import ROOT
from release import root_with_old_glibc
from servers.certificates import Certificates
from servers.conda import conda_environment
from servers.etcd import Etcd
from servers.postgres import Postgres

pytestmark = pytest.mark.long

WHEELS = [(arch, version) for arch, versions in re.findall(
    r"pythons_(\w+)=\((.*)\)", (ROOT / "packaging" / "wheels.sh").read_text())
    for version in versions.split()]
NEWEST_WITH_PSYCOPG = "3.14"

MAIN_JOB = """
import os, ssl, sys, uuid
import oncely

for url in sys.argv[2:]:
    oncely.Admin(url, namespace=sys.argv[1]).create_namespace()
    options = {"namespace": sys.argv[1], "registry_timeout": 30}
    with oncely.Snowflake(url, **options) as one, oncely.Snowflake(url, **options) as other:
        ids = [*one.batch(5000), *other.batch(5000), one.next()]
        assert len(set(ids)) == 10001
        assert one.layout.decompose(ids[0])[1] != one.layout.decompose(ids[5000])[1]
assert isinstance(oncely.uuid7(), uuid.UUID) and ssl.create_default_context()
try:
    oncely.Snowflake(sys.argv[2], namespace="missing", registry_timeout=30)
except oncely.NamespaceMissingError:
    print("done")
"""

# All three libraries speak TLS in turns. With RTLD_GLOBAL, any symbol that leaked would be used.
BESIDE_PSYCOPG = """
import importlib, os, socket, sys, urllib.parse
order, namespace, ca, postgres, etcd = sys.argv[1:]
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
for name in order.split():
    globals()[name] = importlib.import_module(name)

with psycopg.connect(postgres) as database:
    database.execute("CREATE TEMPORARY TABLE orders (id bigint PRIMARY KEY)")
    for url in postgres, etcd:
        oncely.Admin(url, namespace=namespace).create_namespace()
        with oncely.Snowflake(url, namespace=namespace) as ids:
            plain = socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(etcd).port))
            ssl.create_default_context(cafile=ca).wrap_socket(
                plain, server_hostname="127.0.0.1").close()
            database.execute("TRUNCATE orders")
            database.cursor().executemany("INSERT INTO orders VALUES (%s)",
                                          [[ids.next()] for _ in range(100)])
            print(database.execute("SELECT count(*) FROM orders").fetchone()[0])
"""

# The program reads its own table in the registry's file while each ticket is being committed.
BESIDE_SQLITE3 = """
import sqlite3, threading, time
import oncely

admin = oncely.Admin("sqlite:shop.db")
admin.create_namespace()
admin.create_counter("orders")
database = sqlite3.connect("shop.db", timeout=60, isolation_level=None)
database.execute("CREATE TABLE orders (id)")
taken = []

def take():
    for _ in range(300):
        with oncely.Tickets("sqlite:shop.db", "orders", block=1) as tickets:
            taken.append(tickets.next())

taker = threading.Thread(target=take)
taker.start()
while taker.is_alive():
    database.execute("SELECT count(*) FROM orders").fetchall()
    time.sleep(0.001)
print(len(set(taken)))
"""


def python_package(version):
    return f"python={version}.*=*_" + ("cpython" if version < "3.13" else f"cp3{version[2:]}")


def bare_python(arch, version):
    options = ["--platform", "linux-aarch64", "--no-pyc"] if arch == "aarch64" else []
    return conda_environment("python", *options, python_package(version), "pip")


def install(dist, folder):
    return ["-m", "pip", "install", "--no-index", "--no-compile", "--find-links", dist,
            "--target", folder, "oncely"]


@pytest.mark.parametrize("arch, version", WHEELS)
def test_the_main_job_in_a_bare_python_on_the_oldest_glibc(box, dist, shared_server, arch, version):
    environment = bare_python(arch, version)
    root = root_with_old_glibc(box, arch)
    root.share(environment)
    root.share(dist)
    root.share(box.folder, writable=True)
    # glibc reads /proc to find the libraries that lie beside a program.
    root.mounts += ["--proc", "/proc"]
    python = root.command(environment / "bin" / "python", "-B", HOME=box.folder, TMPDIR=box.folder,
                          PYTHONPATH=box.folder / "site")
    box.execute([*python, *install(dist, box.folder / "site")], timeout=600)
    urls = [shared_server(name).url for name in ("postgresql", "etcd")]
    assert box.execute([*python, "-c", MAIN_JOB, uuid.uuid4().hex, *urls]).stdout == "done\n"
    package = box.folder / "site" / "oncely"
    assert all((package / name).exists() for name in ("py.typed", "_native.pyi", "_options.pyi"))


@pytest.mark.parametrize("version", [version for arch, version in WHEELS if arch == "x86_64"])
def test_a_wheel_works_beside_psycopg_and_ssl(box, dist, launch, version):
    python = bare_python("x86_64", version) / "bin" / "python"
    box.execute([python, *install(dist, "site")])
    # A newer Python cannot load this psycopg's C part, and then uses the host's libpq.
    theirs = min(version, NEWEST_WITH_PSYCOPG)
    box.env["PSYCOPG_IMPL"] = "c" if theirs == version else "python"
    psycopg = conda_environment("psycopg", python_package(theirs), "psycopg")
    box.env["PYTHONPATH"] = f"{box.folder}/site:{psycopg}/lib/python{theirs}/site-packages"
    certificates = Certificates(box.folder / "tls")
    postgres = launch(Postgres(certificates=certificates)).url
    etcd = launch(Etcd(certificates=certificates)).url
    for order in ("oncely ssl psycopg", "psycopg ssl oncely"):
        result = box.execute([python, "-B", "-c", BESIDE_PSYCOPG, order, uuid.uuid4().hex,
                              certificates.ca,
                              f"{postgres}?sslmode=verify-full&sslrootcert={certificates.ca}",
                              f"{etcd}?ca={certificates.ca}"])
        assert result.stdout.split() == ["100", "100"]


@pytest.mark.parametrize("version", [version for arch, version in WHEELS if arch == "x86_64"])
def test_a_wheel_shares_a_file_with_pythons_sqlite(box, dist, version):
    python = bare_python("x86_64", version) / "bin" / "python"
    box.execute([python, *install(dist, "site")])
    box.env["PYTHONPATH"] = f"{box.folder}/site"
    assert box.execute([python, "-B", "-c", BESIDE_SQLITE3]).stdout == "300\n"
