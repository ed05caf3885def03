"""Many generators in one process, on real servers with their stock settings."""

import json
import pathlib
import time

import pytest

from harness import parts, wait_until
from servers.oncely import Service
from servers.postgres import Postgres
from servers.redis import Redis
from servers.shard import Connection, Shard

CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'oncely' AND state = 'idle'"


def start_at_once(box, registry, count):
    box.run("registry", "init", "--registry", registry, "--layout", "time:41,node:10,sequence:1")
    result = box.run("new", "--registry", registry, "--generators", count, "-n", 2 * count)
    ids = result.stdout.split()
    assert len(set(ids)) == 2 * count
    tenures = box.run("registry", "history", "--registry", registry, "--json").stdout.splitlines()
    assert sorted(json.loads(line)["node"] for line in tenures) == list(range(count))
    assert result.stderr == ""
    assert box.json("registry", "status", "--registry", registry)["held"] == 0


@pytest.mark.sanitize
def test_a_pool_takes_its_nodes_and_gives_them_back(box, registry):
    start_at_once(box, registry, 24)


@pytest.mark.long
def test_1024_generators_start_at_once_and_close_with_the_default_settings(box, registry):
    start_at_once(box, registry, 1024)


@pytest.mark.server
def test_a_pool_starts_beside_nodes_that_others_hold_and_on_the_service(box, launch):
    url = launch(Postgres()).url
    box.run("registry", "init", "--registry", url)
    service = Service(box, "--registry", url, "--threads", "150")  # PostgreSQL takes 100 clients
    for registry in (url, f"oncely://127.0.0.1:{service.http_port}"):
        ids = box.ids("--registry", registry, "--generators", 20, "-n", 200_000)
        nodes = {parts(number)[1] for number in ids}
        assert len(set(ids)) == len(ids) and min(nodes) >= 150 and len(nodes) > 1


@pytest.mark.server
def test_a_pool_reads_a_password_from_a_pipe_only_once(box, launch):
    url = launch(Redis()).url
    box.run("registry", "init", "--registry", url)
    scheme, _, rest = url.partition("://")
    login, _, host = rest.rpartition("@")
    user, _, password = login.partition(":")
    assert password
    piped = f"{scheme}://{user}@{host}?password_file=/dev/stdin"
    assert box.ids("--registry", piped, "--generators", 20, stdin=password)


@pytest.mark.server
@pytest.mark.sanitize
def test_generators_share_a_connection_until_some_of_their_calls_hang(box, launch):
    postgres = launch(Postgres())
    shard = Shard(box, postgres.url)
    box.run("registry", "init", "--registry", postgres.url, "--lease", "6s")
    box.run("counter", "init", "c", "--registry", postgres.url)
    service = Service(box, "--registry", postgres.url, "--threads", "30")
    assert service.ids("kind=ticket&counter=c")

    def few_are_left():
        tasks = pathlib.Path(f"/proc/{service.process.pid}/task").iterdir()
        # One more connection belongs to the service itself, and so do its other threads.
        return int(shard.sql(CONNECTIONS)) <= 3 and len(list(tasks)) < 30 + 12
    wait_until(few_are_left, what="the end of the spare connections and threads")

    # More renewals hang than there are calls at once.
    locker = Connection(shard)
    hung = ", ".join(f"'node-{node}'" for node in range(28))
    assert locker.ask(f"BEGIN; SELECT count(*) FROM (SELECT FROM oncely_records "
                      f"WHERE name IN ({hung}) FOR UPDATE) AS locked") == "28"
    end = time.monotonic() + 9
    while time.monotonic() < end:
        generators = service.request("/v1/status").json()["generators"]
        ready = {one["node"] for one in generators if one["ready"]}
        assert ready >= {28, 29}
        time.sleep(0.2)
    assert ready == {28, 29}
    assert all(one["registry_failures"] == 0 for one in generators if one["ready"])
    locker.ask("ROLLBACK; SELECT 1")
    wait_until(lambda: service.request("/readyz").status == 200)
    wait_until(few_are_left, what="the end of the spare connections and threads")
