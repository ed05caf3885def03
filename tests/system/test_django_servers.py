"""A Django project that mints under gunicorn and uWSGI, which fork their workers."""

import concurrent.futures
import contextlib
import json
import os
import re
import signal
import socket
import sys
import urllib.request

import pytest

from django_project import MIGRATE, SETUP, django_project
from harness import parts, wait_until
from servers.oncely import Service

pytestmark = pytest.mark.server

GUNICORN = [sys.executable, "-m", "gunicorn", "--workers", "3", "--bind", "fd://{}", "wsgi"]
UWSGI = ["uwsgi", "--plugin", "python3", "--master", "--processes", "3", "--need-app",
         "--hook-master-start", "unix_signal:15 gracefully_kill_them_all",
         "--disable-logging", "--stats", "stats.sock",
         "--http-socket", "fd://{}", "--module", "wsgi"]


class WebServer:
    """Runs the project under gunicorn or uWSGI until the end of a `with` block."""

    def __init__(self, box, command, env):
        self.log = box.folder / "web.log"
        with socket.create_server(("127.0.0.1", 0)) as listener, self.log.open("w") as log:
            self.master = box.start([word.format(listener.fileno()) for word in command], env,
                                    pass_fds=[listener.fileno()], stdout=log, stderr=log,
                                    start_new_session=True)
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/many"
        self.answers = []

    def ask(self, _):
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(client.open(self.url, timeout=60))

    def use_workers(self, count):
        """Sends requests until `count` workers have answered, and returns all the IDs so far."""
        def enough():
            self.answers += pool.map(self.ask, range(6))
            return len({answer["pid"] for answer in self.answers}) >= count
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            wait_until(enough, 120, f"answers from {count} workers")
        return [number for answer in self.answers for number in answer["ids"]]

    def uwsgi_is_idle(self):
        # The folder's own path may be too long for a socket's address.
        folder = os.open(self.log.parent, os.O_PATH)
        with socket.socket(socket.AF_UNIX) as stats:
            stats.settimeout(60)
            try:
                stats.connect(f"/proc/self/fd/{folder}/stats.sock")
            finally:
                os.close(folder)
            workers = json.load(stats.makefile())["workers"]
        return all(worker["status"] == "idle" for worker in workers)

    def stop(self):
        """Ends the server with SIGTERM, so that its workers run their exit handlers."""
        if self.master.args[0] == "uwsgi":
            # A thread is still in its request after the reply has arrived. If uWSGI stops the
            # worker then, it skips the exit handlers.
            wait_until(self.uwsgi_is_idle, what="idle workers")
        self.master.terminate()
        assert self.master.wait(90) == 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        # SIGTERM would not do: if uWSGI gets it while it replaces a worker, it never ends.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.master.pid, signal.SIGKILL)
        print(self.log.read_text())


def holders(project):
    return [slot["holder"]["pid"] for slot in project.holders()]


@pytest.fixture
def migrated(box, shared_server):
    project = django_project(box, shared_server("postgresql"), "debian")
    project.run(SETUP, MIGRATE)
    return project


@pytest.mark.parametrize("command, mint_at_import", [
    pytest.param(GUNICORN, False, id="gunicorn"),
    pytest.param([*GUNICORN, "--preload"], True, id="gunicorn-preload"),
    pytest.param(UWSGI, False, id="uwsgi"),
    pytest.param(UWSGI, True, id="uwsgi-open-in-master"),
    pytest.param([*UWSGI, "--enable-threads"], True, id="uwsgi-threads-open-in-master"),
    pytest.param([*UWSGI, "--lazy-apps"], True, id="uwsgi-lazy"),
    pytest.param([*UWSGI, "--lazy-apps", "--threads", "4"], False, id="uwsgi-lazy-threads"),
])
def test_each_worker_claims_one_node_logs_it_and_releases_it(migrated, command, mint_at_import):
    env = {"ONCELY_REGISTRY": migrated.registry, "MINT_AT_IMPORT": "1" * mint_at_import,
           "LINGER_AFTER_REPLY": "1" * ("--threads" in command)}
    with WebServer(migrated.box, command, env) as web:
        web.use_workers(3)
        nodes = {(answer["pid"], parts(number)[1])
                 for answer in web.answers for number in answer["ids"]}
        assert len(nodes) == len({node for _, node in nodes}) == 3
        assert nodes <= {(slot["holder"]["pid"], slot["node"]) for slot in migrated.holders()}
        wait_until(lambda: web.use_workers(3) and all(
            f"claimed node {node} " in web.log.read_text() for _, node in nodes), what="the logs")
        ids = web.use_workers(3)
        web.stop()
    assert migrated.sql("SELECT count(*) FROM shop_order") == str(len(set(ids))) == str(len(ids))
    # uWSGI's master runs none of Python's exit handlers.
    master_minted = mint_at_import and command[0] == "uwsgi" and "--lazy-apps" not in command
    assert holders(migrated) == [web.master.pid] * master_minted
    for slot in migrated.holders():
        assert f"claimed node {slot['node']} " in web.log.read_text()


def test_uwsgi_replaces_workers_while_its_master_holds_a_generator(migrated):
    command = [*UWSGI, "--max-requests", "2", "--min-worker-lifetime", "0"]
    env = {"ONCELY_REGISTRY": migrated.registry, "MINT_AT_IMPORT": "1"}
    with WebServer(migrated.box, command, env) as web:
        ids = web.use_workers(4)
        first = {answer["pid"] for answer in web.answers[:6]}
        wait_until(lambda: first - set(holders(migrated)), 20, "a replaced worker's release")
    assert len(set(ids)) == len(ids)


def test_an_idle_uwsgi_worker_renews_its_lease_without_threads(migrated):
    migrated.box.env["ONCELY_NAMESPACE"] = "brief"
    migrated.box.run("registry", "init", "--registry", migrated.registry, "--lease", "5s")

    def marks():
        return {slot["node"]: slot["mark"] for slot in migrated.holders()}
    with WebServer(migrated.box, UWSGI, {"ONCELY_REGISTRY": migrated.registry}) as web:
        web.ask(0)
        (node, until), = marks().items()
        wait_until(lambda: marks().get(node, until) > until, what="a renewal")
        web.stop()


def test_workers_on_the_service_hold_no_connection_to_its_database(migrated):
    box, postgres = migrated.box, migrated.postgres
    postgres.sql(f"CREATE DATABASE ids_{migrated.schema} OWNER oncely")
    migrated.registry = f"{postgres.url}_{migrated.schema}"
    box.run("registry", "init", "--registry", migrated.registry)
    service = Service(box, "--registry", migrated.registry)
    env = {"ONCELY_REGISTRY": f"oncely://127.0.0.1:{service.http_port}", "MINT_AT_IMPORT": "1"}
    with WebServer(box, [*GUNICORN, "--preload"], env) as web:
        ids = web.use_workers(3)
        workers = {answer["pid"] for answer in web.answers}
        assert workers < set(holders(migrated))
        ports = postgres.sql("SELECT client_port FROM pg_stat_activity "
                             f"WHERE datname = 'ids_{migrated.schema}'").split()
        owners = box.execute(["ss", "-Htnp", "dst", postgres.endpoint]).stdout
        assert {int(pid) for port, pid in re.findall(r":(\d+) .*pid=(\d+)", owners)
                if port in ports} == {service.process.pid}
        web.stop()
    assert len(set(ids)) == len(ids) and not workers & set(holders(migrated))
