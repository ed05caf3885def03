"""Registry URLs: those written for other tools, their passwords, and the paths in them."""

import os
import shutil

import pytest

from backends import init, refusal
from probe import Probe
from servers.certificates import Certificates
from servers.etcd import Etcd
from servers.mysql import Mysql
from servers.postgres import Postgres

A, B = "127.0.0.1:1", "127.0.0.1:2"


@pytest.mark.parametrize("url", [
    "Server=h;Uid=u;Pwd=hunter2", "Pwd=hunter2;Server=h", "PASSWORD=a&b=hunter2;Server=h",
    "host=h password = hunter2", f"postgresql://{A}/db?pwd=hunter2",
    f"postgresql://{A}/db?pasword=hunter2", f"postgresql://{A}/db;Pwd=hunter2",
    f"mysql://u@{A}/db;password=hunter2", f"mysql://u@{A}/db?passwd=hunter2",
    f"jdbc:mysql://{A}/db?user=u&pw=hunter2", f"jdbc:sqlserver://{A};pass=hunter2",
    f"u:hunter2@tcp({A})/db", f"etcd://u:hunter2@{A}/a,etcd://u:hunter2@{B}/a",
    f"etcd://u:1/hunter,h:2/x@{A}", f"redis://u:hunter2{A}", f"rediss://{A}:hunter2",
    f"mysql://u:hunter2:{A}/db", f"postgresql://u:hunter2{A}/db", f"etcd://{A},u:hunter2",
    f"kubernetes://hunter2@{A}/ids?insecure=1"])
def test_no_refusal_shows_a_password(box, url):
    refusal(box, url, "invalid_argument", "hunter")


@pytest.mark.parametrize("scheme", ["redis", "etcd", "postgresql"])
def test_a_password_file_in_utf_16_is_named(box, scheme):
    (box.folder / "secret").write_text("hunter2\r\n", encoding="utf-16")
    message = box.fails("new", "--registry", f"{scheme}://u@{A}?password_file=secret", status=2)
    assert "secret" in message and "save it as UTF-8" in message


def test_a_stray_connection_string_is_not_echoed_with_its_password(box):
    assert "hunter" not in box.fails("new", "Server=h;Uid=u;Pwd=hunter2", status=2)


@pytest.mark.parametrize("url, advice", [
    (f"etcd://{A}/ids,{B}/ids", f"write etcd://{A},{B}/ids "),
    (f"etcd://{A}/,{B}/", f"write etcd://{A},{B}/ "),
    (f"etcd://{A},etcd://{B}", f"write etcd://{A},{B} "),
    (f"etcd://{A}/ids,localhost/ids", f"write etcd://{A},localhost/ids "),
    (f"zookeeper://u:hunter2@{A}/a/b;{B}/a/b", f"write zookeeper://u:***@{A},{B}/a/b "),
    (f"zookeeper://{A}/ids,{B}", f"write zookeeper://{A},{B}/ids "),
    (f"postgresql://{A}/db,{B}/db", f"write postgresql://{A},{B}/db "),
    ("sqlite:x.db?mode=rwc", "write sqlite:x.db"),
    ("sqlite:x.db?_pragma=a/b", "write sqlite:x.db"),
    (f"postgresql://{A}/db?schema=public&sslmode=require&pgbouncer=true",
     'no parameter "schema" or "pgbouncer"'),
    (f"postgresql://{A}/db?currentSchema=ids", "search_path"),
    (f"postgresql://{A}/db?options=-ca=b", "options= needs % escapes"),
    (f"mysql://u@{A}/db?useSSL=true", 'unknown parameter "useSSL"'),
    (f"jdbc:postgresql://{A}/db?user=u", f"write postgresql://{A}/db and then its parameters"),
    (f"postgresql+psycopg://u:hunter2@{A}/db", f"write postgresql://u:***@{A}/db"),
    (f"mysql2://u@{A}/db", f"write mysql://u@{A}/db"),
    (f"mariadb://u@{A}/db", f"write mysql://u@{A}/db"),
    (f"ZK://{A}", f"write zookeeper://{A}"),
    (f" etcd://{A}", "begins or ends with a space"),
    (f"redis://:hunter2@{A}/2\t", "begins or ends with a space"),
    ("jdbc:sqlite:x.db", "write sqlite:x.db"),
    (f"mysql://u@{A}/db?ssl-mode=yes", "VERIFY_IDENTITY"),
    (f"mysql://u@{A}/db?ssl-mode=VERIFY_CA", "needs ca=FILE"),
    (f"mysqls://u@{A}/db?ssl-mode=PREFERRED", "REQUIRED or stronger")])
def test_a_mistaken_url_is_refused_with_what_to_write(box, url, advice):
    assert advice in refusal(box, url, "invalid_argument", "hunter")


@pytest.mark.parametrize("path", ["/a,b", "/a,b/c", f"/ids%2C{B}/ids"])
def test_a_comma_that_starts_no_server_is_part_of_the_path(box, path):
    refusal(box, f"etcd://{A}{path}", "registry_unavailable")


def test_an_existing_file_whose_name_looks_like_parameters_stays_in_use(box):
    init(box, "sqlite:x.db")
    (box.folder / "x.db").rename(box.folder / "x.db?mode=rwc")
    assert box.ids("--registry", "sqlite:x.db?mode=rwc")


def test_a_relative_file_is_found_again_from_another_folder(box):
    home = box.folder / "what?a=b"
    home.mkdir()
    box.run("registry", "init", "--registry", "sqlite:ids.db", cwd=home)
    box.run("new", env={"XDG_STATE_HOME": "", "HOME": "."}, cwd=home)
    for url in ("sqlite:ids.db", "local"):
        probe = Probe(box, url, env={"XDG_STATE_HOME": "", "HOME": "."}, cwd=home)
        before = probe.state()
        assert probe.ask("reopen /") == probe.state() == before


@pytest.mark.server
@pytest.mark.parametrize("kind, query", [
    (Postgres, "password_file=password&sslmode=verify-full&sslrootcert=tls/ca.pem"),
    (Mysql, "password_file=password&ca=tls/ca.pem&cert=tls%2Fclient.pem&key=tls/client.key"),
    (Etcd, "ca=tls/ca.pem&cert=tls/client.pem&key=./tls/client.key")],
    ids=["postgresql", "mysql", "etcd"])
def test_relative_files_in_parameters_are_found_again_from_another_folder(box, launch, kind, query):
    home = box.folder / "100% a&b=c?@"
    home.mkdir()
    server = launch(kind(certificates=Certificates(box.folder / "tls")))
    shutil.copytree(box.folder / "tls", home / "tls")
    password = getattr(server, "PASSWORD", "unused")
    (home / "password").write_text(password)
    url = server.url.replace(f":{password}", "") + "?" + query
    shown = box.json("registry", "init", "--registry", url, cwd=home)["registry"]
    assert shown == url
    probe = Probe(box, url, cwd=home)
    before = probe.state()
    assert probe.ask("reopen /") == before


@pytest.mark.server
def test_a_password_may_come_through_a_pipe(box, launch):
    server = launch(Postgres())
    read_end, write_end = os.pipe()
    with open(read_end) as pipe:
        with open(write_end, "w") as writer:
            writer.write(server.PASSWORD)
        url = f"postgresql://oncely@{server.endpoint}/ids?password_file=/dev/fd/{pipe.fileno()}"
        box.run("registry", "init", "--registry", url, pass_fds=[pipe.fileno()])
