"""`registry init` and `doctor` warn of other namespaces that can mint the same IDs."""

import base64
import contextlib
import http.client
import json
import re
import sqlite3
import uuid

import pytest

from servers.etcd import Etcd


@pytest.fixture
def layout():
    """A layout that no other test has used on a shared server."""
    return f"default,epoch={1704067200000 + uuid.uuid4().int % 10 ** 10}"


def named(text):
    return re.findall(r'namespace "(.*)" also owns the nodes (\S+) of', text)


def init(box, url, name, *flags):
    """The namespaces that `registry init` warns of, each with the shared nodes."""
    return named(box.run("registry", "init", "--registry", url, "--namespace", name, *flags).stderr)


def findings(box, url, name):
    report = box.json("doctor", "--registry", url, "--namespace", name)
    assert report["healthy"]
    return [finding for finding in report["findings"] if finding["check"] == "neighbours"]


def test_only_a_namespace_with_the_same_bits_and_a_shared_node_is_named(box, registry, layout):
    base = box.env["ONCELY_NAMESPACE"]
    # These names sort on both sides of the keys that begin with `base` and a slash.
    low, high = f"{base}-low", f"{base}0"
    assert init(box, registry, low, "--layout", layout, "--nodes", "0-99") == []
    assert init(box, registry, high, "--layout", f"{layout},time:42", "--nodes", "100-1023") == []
    assert init(box, registry, f"{base}.other", "--layout", f"{layout},tick=2ms") == []
    assert sorted(init(box, registry, base, "--layout", layout, "--nodes", "99-200")) == [
        (low, "99-99"), (high, "100-200")]
    [finding] = findings(box, registry, low)
    assert finding["severity"] == "warning" and named(finding["message"]) == [(base, "99-99")]
    assert re.search(rf"one column.*registry set --nodes A-B .*--namespace {low}$",
                     finding["advice"])


def test_the_names_of_a_nodes_parts_make_no_difference(box):
    init(box, "local", "a", "--layout", "discord")
    assert init(box, "local", "b", "--layout", "idgen") == [("a", "0-1023")]
    assert init(box, "local", "c", "--layout", "time:41,sequence:12,node:10,epoch=2015-01-01") == []


def crowd(record, count):
    """Rows for namespaces like `record`, after a corrupt one and one with thousands of records."""
    return [("a", "namespace", "{"), *(("b", f"counter-{i}", "{}") for i in range(3000)),
            *((name, "namespace", json.dumps(record))
              for name in ["b", *(f"c{i:04}" for i in range(count))])]


def test_a_crowded_registry_gives_a_bounded_report(box):
    record = box.json("registry", "init", "--registry", "sqlite:ids.db")["record"]
    with contextlib.closing(sqlite3.connect(box.folder / "ids.db")) as database, database:
        database.executemany("INSERT INTO oncely_records VALUES (?, ?, ?)", crowd(record, 1200))
    *first, rest, limit = [item["message"] for item in findings(box, "sqlite:ids.db", "default")]
    assert [named(text)[0][0] for text in first] == ["b", *(f"c{i:04}" for i in range(9))]
    assert rest.startswith("989 more namespaces") and "first 1,000" in limit


@pytest.mark.server
def test_etcd_is_listed_across_pages_and_within_the_prefix(box, shared_server):
    etcd, prefix = shared_server("etcd"), f"/{uuid.uuid4().hex}"
    url = etcd.url + prefix
    record = box.json("registry", "init", "--registry", url)["record"]
    rows = [(f"{prefix}/{name}/{key}", value) for name, key, value in crowd(record, 250)]
    rows += [(f"{prefix}{path}", json.dumps(record))
             for path in ("/stray", "/deeper/x/namespace", "0/x/namespace", "-x/namespace")]
    puts = [{"request_put": {"key": base64.b64encode(key.encode()).decode(),
                             "value": base64.b64encode(value.encode()).decode()}}
            for key, value in rows]
    with contextlib.closing(http.client.HTTPConnection(etcd.endpoint, timeout=30)) as gateway:
        for first in range(0, len(puts), 128):
            gateway.request("POST", "/v3/kv/txn", json.dumps({"success": puts[first:first + 128]}))
            assert json.load(gateway.getresponse())["succeeded"]
    assert findings(box, url, "default")[-1]["message"].startswith("241 more namespaces")


@pytest.mark.server
def test_an_etcd_role_for_one_namespace_still_passes_init_and_doctor(box, launch):
    etcd = launch(Etcd("--bcrypt-cost=4"))
    init(box, etcd.url, "other")
    for command in ("user add root:root", "user grant-role root root", "user add app:pw",
                    "role add app",
                    "role grant-permission app --prefix=true readwrite /oncely/own/",
                    "user grant-role app app", "auth enable"):
        etcd.ctl(*command.split())
    url = f"etcd://app:pw@{etcd.endpoint}"
    assert init(box, url, "own") == []
    [finding] = findings(box, url, "own")
    assert finding["severity"] == "info" and "permission denied" in finding["message"]


@pytest.mark.server
def test_another_zookeeper_logins_namespaces_are_passed_over(box, shared_server):
    endpoint = shared_server("zookeeper").endpoint
    open_url, private_url = (f"zookeeper://{login}{endpoint}/n{path}"
                             for path in [uuid.uuid4().hex] for login in ("", "app:pw@"))
    init(box, open_url, "public")
    assert init(box, private_url, "private") == [("public", "0-1023")]
    assert init(box, open_url, "second") == [("public", "0-1023")]
