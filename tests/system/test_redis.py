"""One Redis or Valkey server: its URLs, its rights and its settings."""

import socket
import urllib.parse

import pytest

from backends import init, keeps_the_contract, refusal, renews
from harness import wait_until
from probe import Probe, findings
from servers.base import closed_port
from servers.certificates import Certificates
from servers.redis import HASH, RULE, Redis, Valkey, kinds
from test_doctor import diagnosis
from test_tickets import counted

NOWHERE = "127.0.0.1:1"
ADMIN_COMMANDS = ("CONFIG", "DEBUG", "SAVE", "BGSAVE", "BGREWRITEAOF", "REPLICAOF", "SLAVEOF",
                  "SHUTDOWN", "MIGRATE", "MONITOR", "CLIENT", "ACL", "SCRIPT", "FUNCTION", "ROLE",
                  "KEYS", "CLUSTER", "MODULE", "FLUSHALL", "FLUSHDB")


def failure(box, url):
    """The error of one read, which a generator would go on retrying for its whole timeout."""
    return Probe(box, url).ask("read")["error"]


@kinds(Valkey)
def test_the_documented_rights_keep_the_contract_and_nothing_is_denied(box, launch, kind):
    server = launch(kind())
    keeps_the_contract(box, server.url)
    assert init(box, server.url) == ""
    assert box.ids("--registry", server.url) and diagnosis(box, "--registry", server.url)
    assert server.call("ACL", "LOG") == []


@pytest.mark.sanitize
@kinds(Redis)
def test_tls_keeps_the_contract_and_is_verified(box, launch, kind):
    ours, theirs = Certificates(box.folder / "ours"), Certificates(box.folder / "theirs")
    server = launch(kind(certificates=ours))
    keeps_the_contract(box, server.url)
    init(box, server.url)
    bare = server.url.removesuffix(server.query)
    for url in (server.url.replace("rediss:", "valkeys:"), f"{server.url}&ssl_cert_reqs=required",
                f"{bare}?ssl_cert_reqs=none", f"{bare}?ssl_cert_reqs=CERT_NONE"):
        assert box.ids("--registry", url)
    for url in (bare, f"{bare}?ca={theirs.ca}", server.url.replace("127.0.0.1", "localhost")):
        assert "certificate" in refusal(box, url, "registry_denied", server.PASSWORD)
    assert "rediss" in failure(box, bare.replace("rediss:", "redis:"))

    server.call("CONFIG", "SET", "tls-auth-clients", "yes")
    assert box.ids("--registry", f"{server.url}&cert={ours.client}&key={ours.client_key}")
    assert "cert" in failure(box, server.url)


@kinds(Redis, Valkey)
def test_urls_work_as_providers_print_them(box, launch, kind):
    odd = "p@ss/w:rd=+%#?"
    server = launch(kind(f"user odd on >{odd} {RULE}"))
    init(box, server.url)
    (box.folder / "password").write_text(server.PASSWORD + "\n")
    at = server.endpoint
    for url in (f"redis://:{server.ADMIN_PASSWORD}@{at}",
                f"redis://default:{server.ADMIN_PASSWORD}@{at}/0",
                f"redis://odd:{urllib.parse.quote(odd, safe='')}@{at}/",
                f"redis://oncely@{at}?password_file=password",
                server.url.replace("redis:", "valkey:"),
                server.url.replace("127.0.0.1", "localhost"),
                server.url.replace("@", f"@{launch(closed_port())},")):
        assert box.ids("--registry", url)
        shown = box.run("registry", "status", "--registry", url)
        assert "s3cret" not in shown.stdout + shown.stderr
    server.call("CONFIG", "SET", "requirepass", "")
    assert box.ids("--registry", f"redis://{at}")


@kinds(Redis, Valkey)
def test_a_database_and_a_prefix_each_keep_a_namespace_apart(box, launch, kind):
    server = launch(kind())
    init(box, f"{server.url}/3")
    assert box.ids("--registry", f"{server.url}?db=3")
    refusal(box, server.url, "namespace_missing")
    assert sorted(server.call("KEYS", "*", db=3, **server.admin)) == ["{oncely}", HASH]
    assert "database" in refusal(box, f"{server.url}/99", "invalid_argument", server.PASSWORD)

    prefixed = f"{server.url}?prefix=app:"
    assert "~app:{oncely}*" in refusal(box, prefixed, "registry_denied", server.PASSWORD)
    server.call("ACL", "SETUSER", "oncely", "~app:{oncely}*")
    init(box, prefixed)
    assert box.ids("--registry", prefixed)
    assert sorted(server.call("KEYS", "*")) == ["app:{oncely}", f"app:{HASH}"]


@pytest.mark.parametrize("url, advice", [
    (f"redis://hunter2@{NOWHERE}", "has no password"),
    (f"redis://hunter2@{NOWHERE}/0?timeout=5", "timeout"),
    (f"redis-sentinel://hunter2@{NOWHERE}/ids", "redis+sentinel://"),
    (f"redis://:hunter2@{NOWHERE}?sentinel_password=hunter3", "sentinel"),
    (f"redis://:hunter2@{NOWHERE}/ids", "database"),
    (f"redis://:hunter2@{NOWHERE}/-1", "database"),
    (f"redis://:hunter2@{NOWHERE}/1?db=2", "database"),
    (f"redis://:hunter2@{NOWHERE}?replicas=many", "replicas"),
    (f"redis://:hunter2@{NOWHERE}?timeout=5", "timeout"),
    (f"redis://:hunter2@{NOWHERE}?ca=ca.pem", "rediss"),
    (f"redis://:hunter2@{NOWHERE}?prefix=%7Bapp%7D", "prefix"),
    (f"rediss://:hunter2@{NOWHERE}?ssl_cert_reqs=maybe", "ssl_cert_reqs"),
    (f"redis+sentinel://:hunter2@{NOWHERE}?sentinel_password=hunter3", "master"),
    (f"redis://:hunter2@{NOWHERE}/0,127.0.0.1:2/0", f"@{NOWHERE},127.0.0.1:2/0"),
    ("redis://:hunter2@127.0.0.1:99999", "port"),
    (f"redis://:hunter%zz@{NOWHERE}", "%"),
    (f"{NOWHERE},password=hunter2,ssl=True,abortConnect=False", "redis://")])
def test_a_mistaken_url_is_refused_with_advice_and_without_its_password(box, url, advice):
    assert advice.lower() in refusal(box, url, "invalid_argument", "hunter").lower()


@pytest.mark.parametrize("scheme, path", [("redis", ""), ("rediss", ""),
                                          ("redis+sentinel", "/ids?sentinel_password=hunter3")])
def test_a_closed_port_and_a_silent_one_are_named_without_a_password(box, scheme, path):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        endpoint = f"127.0.0.1:{listener.getsockname()[1]}"
        url = f"{scheme}://me:hunter2@{endpoint}{path}"
        closed = failure(box, url)
        listener.listen()
        silent = box.fails("new", "--registry", url, "--registry-timeout", "300ms", timeout=20)
    assert endpoint in closed and endpoint in silent and "hunter" not in closed + silent


@kinds(Redis, Valkey)
def test_a_wrong_login_is_denied_and_a_missing_right_is_answered_with_the_rule(box, launch, kind):
    server = launch(kind())
    init(box, server.url)
    for login in ("oncely:hunter2@", "nobody:hunter2@", ":hunter2@", ""):
        url = f"redis://{login}{server.endpoint}"
        assert ":PASSWORD@" in refusal(box, url, "registry_denied", "hunter")
    for denial in ("-info", "-@dangerous", "-eval", "-time", "-hset", "-hget", "resetkeys"):
        server.call("ACL", "SETUSER", "oncely", *RULE.split(), denial)
        assert RULE in refusal(box, server.url, "registry_denied", server.PASSWORD), denial
    assert server.record("node-0") is None


@kinds(Redis, Valkey)
def test_a_managed_server_without_its_admin_commands_works_and_shows_a_restart(box, launch, kind):
    server = launch(kind(*(f'rename-command {command} ""' for command in ADMIN_COMMANDS)))
    url = f"redis://:{server.ADMIN_PASSWORD}@{server.endpoint}"
    assert init(box, url) == ""
    draw = counted(box, url)
    assert box.ids("--registry", url) and box.ids(*draw) == [1]
    assert diagnosis(box, "--registry", url)["persistence"]["severity"] == "info"
    server.kill()
    server.start()
    assert "frozen" in box.fails("new", *draw)


@kinds(Redis, Valkey)
def test_a_server_that_hides_info_is_refused_because_it_would_hide_a_loss(box, launch, kind):
    server = launch(kind('rename-command INFO ""'))
    assert "INFO" in box.fails("registry", "init", "--registry", server.url)
    assert server.call("EXISTS", HASH) == 0


@kinds(Redis, Valkey)
def test_doctor_warns_of_a_server_without_an_append_only_file(box, launch, kind):
    server = launch(kind("appendonly no"))
    assert "appendonly" in init(box, server.url)
    found = diagnosis(box, "--registry", server.url)["persistence"]
    assert found["severity"] == "warning" and "appendonly" in found["advice"]
    server.call("CONFIG", "SET", "appendonly", "yes")
    assert findings(box, server.url)["persistence"]["severity"] == "info"


@kinds(Redis, Valkey)
def test_a_policy_that_may_evict_is_refused_and_an_eviction_stops_the_fleet(box, launch, kind):
    server = launch(kind("maxmemory 1gb"))
    at = ["--registry", server.url]
    for policy in ("allkeys-lru", "allkeys-lfu", "allkeys-random"):
        server.call("CONFIG", "SET", "maxmemory-policy", policy)
        message = box.fails("registry", "init", *at)
        assert "maxmemory-policy" in message and policy in message and "noeviction" in message
    assert server.call("DBSIZE") == 0
    server.call("CONFIG", "SET", "maxmemory", 0)
    init(box, server.url, "--lease", "2s")
    holder = box.worker(server.url)
    server.call("CONFIG", "SET", "maxmemory", "1gb")
    found = diagnosis(box, *at, status=1)["eviction"]
    assert found["severity"] == "error" and "maxmemory-policy" in found["advice"]

    server.call("CONFIG", "SET", "maxmemory", 1)
    wait_until(lambda: server.call("DBSIZE") == 0)
    server.call("CONFIG", "SET", "maxmemory", "1gb")
    assert int(server.info()["evicted_keys"]) >= 2
    holder.wait_for_refusal("namespace_missing")
    assert "does not exist" in refusal(box, server.url, "namespace_missing")
    assert server.call("EXISTS", HASH) == 0


@kinds(Redis, Valkey)
def test_a_full_server_that_evicts_only_expiring_keys_loses_no_record(box, launch, kind):
    server = launch(kind("maxmemory 1gb", "maxmemory-policy volatile-lru"))
    draw = counted(box, server.url)
    assert box.ids(*draw) == [1]
    server.call("SET", "cached", "page", "EX", 3600)
    records = server.call("HGETALL", HASH)
    server.call("CONFIG", "SET", "maxmemory", 1)
    assert "maxmemory" in refusal(box, server.url, "registry_full")
    assert diagnosis(box, "--registry", server.url, status=1)["writes"]["severity"] == "error"
    assert server.call("EXISTS", "cached") == 0 and server.call("HGETALL", HASH) == records
    server.call("CONFIG", "SET", "maxmemory", "1gb")
    assert box.ids("--registry", server.url) and box.ids(*draw) == [2]


@kinds(Redis, Valkey)
def test_a_server_that_cannot_save_grants_nothing_and_says_why(box, launch, kind):
    server = launch(kind())
    draw = counted(box, server.url)
    obstacle = server.data / "dump.rdb"
    obstacle.mkdir()
    server.call("BGSAVE")
    wait_until(lambda: server.info()["rdb_last_bgsave_status"] == "err")
    assert "MISCONF" in box.fails("new", "--registry", server.url, "--start-timeout", "0")
    assert diagnosis(box, "--registry", server.url, status=1)["writes"]["severity"] == "error"
    obstacle.rmdir()
    server.call("SAVE")
    assert box.ids("--registry", server.url) and box.ids(*draw) == [1]


@kinds(Redis, Valkey)
def test_a_key_of_another_type_is_named_and_left_alone(box, launch, kind):
    server = launch(kind())
    server.call("SET", HASH, "theirs")
    assert "{oncely}" in box.fails("registry", "init", "--registry", server.url)
    assert server.call("GET", HASH) == "theirs"


@pytest.mark.sanitize
@kinds(Redis)
def test_an_idle_timeout_and_a_killed_connection_cost_no_failure(box, launch, kind):
    server = launch(kind())
    init(box, server.url, "--lease", "3s")
    probe = Probe(box, server.url)
    state = probe.state()
    server.call("CONFIG", "SET", "timeout", 1)
    wait_until(lambda: "user=oncely" not in server.call("CLIENT", "LIST"))
    server.call("CONFIG", "SET", "timeout", 0)
    assert probe.state() == state
    assert server.call("CLIENT", "KILL", "USER", "oncely") >= 1
    assert "error" not in probe.ask("write after-the-kill")

    holder = box.worker(server.url)
    wait_until(lambda: server.call("CLIENT", "KILL", "USER", "oncely"))
    renews(holder)
    assert holder.ask("stats")["claims"] == 1 and "rolled_back" not in holder.events()
    assert holder.ask("stats")["refusals"] == 0
