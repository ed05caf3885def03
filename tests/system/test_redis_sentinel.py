"""Redis behind Sentinel."""

import pytest

from backends import init, keeps_the_contract, refusal
from harness import wait_until
from probe import Probe, changed
from servers.certificates import Certificates
from servers.redis import HASH, Redis, Valkey, kinds
from servers.redis_groups import Sentinels
from test_doctor import diagnosis
from test_redis import failure


def generators_of(server):
    """The IDs of the connections that the user `oncely` has open."""
    return {line.split()[0] for line in server.call("CLIENT", "LIST").splitlines()
            if "user=oncely" in line}


@pytest.mark.sanitize
@kinds(Redis)
def test_sentinel_keeps_the_contract(box, launch, kind):
    group = launch(Sentinels(kind))
    keeps_the_contract(box, group.url)
    assert group.master.call("ACL", "LOG") == []


@kinds(Valkey)
def test_a_sentinel_url_takes_tls_and_a_database_and_names_an_unknown_master(box, launch, kind):
    group = launch(Sentinels(kind, Certificates(box.folder / "tls")))
    url = group.url.replace("/ids", "/ids/2")
    init(box, url)
    assert box.ids("--registry", url) and diagnosis(box, "--registry", url)
    assert "db2" in group.master.info() and "db0" not in group.master.info()
    unknown = group.url.replace("/ids", "/orders")
    assert "SENTINEL MASTERS" in refusal(box, unknown, "invalid_argument", kind.PASSWORD)


@kinds(Redis)
def test_an_announced_address_may_have_the_certificate_of_the_urls_host(box, launch, kind):
    tls = Certificates(box.folder / "tls")
    tls.server, tls.server_key = tls.issue(
        "named", "/O=named server", "-CA", tls.ca, "-CAkey", tls.ca.with_suffix(".key"),
        "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:localhost")
    group = launch(Sentinels(kind, tls))
    url = group.url_of(group.sentinels[0])
    init(box, url.replace("127.0.0.1", "localhost"))
    assert "certificate" in refusal(box, url, "registry_denied", kind.PASSWORD)


@kinds(Redis)
def test_a_plain_url_that_names_a_sentinel_is_told_what_to_write(box, launch, kind):
    url = f"redis://{launch(Sentinels(kind)).sentinels[0].endpoint}"
    assert "redis+sentinel://" in refusal(box, url, "invalid_argument")


@kinds(Redis, Valkey)
def test_a_write_counts_while_a_minority_of_sentinels_is_down_but_no_longer(box, launch, kind):
    group = launch(Sentinels(kind))
    init(box, group.url)
    first, second, last = group.sentinels
    # The second URL names one sentinel, from which the generator learns of the others.
    urls = group.url, group.url_of(last)
    probes = [Probe(box, url) for url in urls]
    first.kill()
    states = [probe.state() for probe in probes]
    second.kill()
    wait_until(lambda: len(generators_of(group.master)) == len(probes))
    connections = generators_of(group.master)
    for index, probe in enumerate(probes):
        assert "majority of 3 sentinels" in probe.ask(f"write unconfirmed-{index}")["error"]
        assert group.master.call("HEXISTS", HASH, f"unconfirmed-{index}")
    assert generators_of(group.master) == connections
    assert all("majority of 3 sentinels" in failure(box, url) for url in urls)
    second.start()
    assert [probe.state() for probe in probes] == states


@kinds(Redis)
def test_one_hung_sentinel_is_passed_over_and_two_fail_a_call_in_time(box, launch, kind):
    group = launch(Sentinels(kind))
    init(box, group.url)
    group.sentinels[0].pause()
    assert box.ids("--registry", group.url, "--registry-timeout", "9s")
    group.sentinels[1].pause()
    assert "sentinels" in box.fails("new", "--registry", group.url, "--start-timeout", "0",
                                    "--registry-timeout", "900ms", timeout=20)


@kinds(Redis)
def test_a_url_with_one_sentinel_outlives_it_and_follows_a_failover(box, launch, kind):
    group = launch(Sentinels(kind))
    url = group.url_of(group.sentinels[0])
    init(box, url)
    probe = Probe(box, url)
    before = probe.state()
    group.master.kill()
    group.fail_over()
    group.sentinels[0].kill()
    after = probe.state()
    assert "table" in changed(before, after) and after["table"] == group.replica.info()["run_id"]


@kinds(Redis, Valkey)
def test_sentinels_may_want_the_masters_login_or_one_of_their_own(box, launch, kind):
    group = launch(Sentinels(kind))
    init(box, group.url)
    (box.folder / "password").write_text("hunter2\n")

    def set_user(*rule):
        for sentinel in group.sentinels:
            sentinel.call("ACL", "SETUSER", *rule)

    set_user("default", "resetpass", ">hunter2")
    assert "sentinel_password" in refusal(box, group.url, "registry_denied", "s3cret")
    wrong = f"{group.url}?sentinel_password=hunter3"
    assert "sentinel" in refusal(box, wrong, "registry_denied", "hunter", "s3cret")
    set_user("watcher", "on", ">hunter4", "+sentinel")
    for login in ("sentinel_password=hunter2", "sentinel_password_file=password",
                  "sentinel_user=watcher&sentinel_password=hunter4"):
        assert box.ids("--registry", f"{group.url}?{login}")
        shown = box.run("doctor", "--registry", f"{group.url}?{login}")
        assert "hunter" not in shown.stdout + shown.stderr
    set_user("oncely", "on", f">{kind.PASSWORD}", "+sentinel")
    assert box.ids("--registry", group.url)
