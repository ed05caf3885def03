"""The Python package. Each test's program runs in an interpreter of its own."""

import contextlib
import json
import pathlib
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
import urllib.request

import pytest

from harness import BIN, ROOT, parts, read_line, rising, wait_until

USERS = pathlib.Path(__file__).parent / "python_users"
PRELUDE = """
import asyncio, contextlib, copy, logging, os, pickle, re, sys, threading, time, uuid
from datetime import datetime, timedelta, timezone
import oncely

@contextlib.contextmanager
def raises(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind}")
"""


@pytest.fixture(autouse=True)
def package(box):
    box.env.update(PYTHONPATH=f"{BIN.parent}/python:{USERS}", PYTHONDONTWRITEBYTECODE="1")


def command(program):
    return [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(program)]


def run(box, program, **options):
    return box.execute(command(program), **options)


def holders(box):
    """The slots that name a holder."""
    with contextlib.closing(sqlite3.connect(box.local_file, timeout=60)) as database:
        tables = database.execute("select name from sqlite_master where type = 'table'").fetchall()
        return [row for table, in tables for row in database.execute(f"select * from {table}")
                if '"token"' in str(row)]


def test_snowflake_ids_rise_and_decode(box):
    ids = json.loads(run(box, """
        with oncely.Snowflake("local", nodes=range(5, 9), max_wait=timedelta(seconds=5)) as ids:
            minted = [ids.next(), *ids.batch(70_000), *ids.batch(0), ids.next()]
            stats = ids.stats()
            assert (stats.ready, stats.node, stats.claims, stats.trouble) == (True, 5, 1, None)
            assert timedelta(0) < stats.lease_left < timedelta(seconds=32)
            when, node, sequence = ids.layout.decompose(str(minted[0]))
            assert abs(datetime.now(timezone.utc) - when) < timedelta(minutes=2)
            assert ids.layout.compose(when, node, sequence) == minted[0]
            first, last = ids.layout.range(when, when + timedelta(microseconds=1))
            assert first <= minted[0] <= last == first + 2**22 - 1
            for duplicate in pickle.dumps, copy.copy, copy.deepcopy:
                with raises(TypeError, "open one in each process"):
                    duplicate(ids)
        with raises(oncely.ClosedError):
            ids.next()
        print(minted)
    """).stdout)
    assert len(ids) == 70_002 and rising(ids) and {parts(number)[1] for number in ids} == {5}


def test_threads_share_a_generator_that_has_to_wait(box):
    run(box, """
        ids = oncely.Snowflake("local", layout="time:41,node:10,sequence:4", max_drift=0,
                               max_wait=30)
        minted = []
        threads = [threading.Thread(target=lambda: minted.extend([ids.next() for _ in range(500)]))
                   for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert len(set(minted)) == 2000
    """)


def test_the_environment_names_the_registry(box):
    run(box, """
        with raises(oncely.InvalidArgumentError, "ONCELY_REGISTRY is not set"):
            oncely.Snowflake.from_environment()
        os.environ.update(ONCELY_REGISTRY="local", ONCELY_NODE="9")
        ids = oncely.Snowflake.from_environment(node=2, layout=oncely.Layout("twitter"))
        assert ids.stats().node == 9 and ids.layout == oncely.Layout("twitter")
        os.environ.update(ONCELY_NAMESPACE="orders")
        with raises(oncely.InvalidArgumentError, "unset the variable"):
            oncely.Snowflake.from_environment(namespace="users")
        with raises(oncely.InvalidArgumentError, "unset the variable"):
            oncely.Snowflake.from_environment(namespace="default")
    """)


def test_a_namespace_with_datacenters_keeps_its_layout(box):
    box.run("registry", "init", "--registry", "sqlite:ids.db", "--datacenter", "1",
            "--datacenter-bits", "3", "--layout", "time:40,node:10,sequence:9,epoch=2020-02-02")
    run(box, """
        ids = oncely.Snowflake("sqlite:ids.db")
        assert ids.layout.decompose(ids.next()).node == 128
        assert pickle.loads(pickle.dumps(ids.layout)).epoch.isoformat().startswith("2020-02-02T00")
    """)


def test_bad_input_is_named(box):
    run(box, """
        layout, now = oncely.Layout(), datetime.now(timezone.utc)
        for kind, words, call in [
            (ValueError, "naive", lambda: layout.range(datetime.now(), now)),
            (ValueError, "naive", lambda: oncely.uuid7_at(datetime.now())),
            (ValueError, "node", lambda: oncely.Snowflake("local", node=-1)),
            (ValueError, "does not fit", lambda: oncely.Snowflake("local", node=1024)),
            (ValueError, "max_wait", lambda: oncely.Snowflake("local", max_wait=float("nan"))),
            (ValueError, "count", lambda: oncely.Snowflake("local").batch(-1)),
            (TypeError, "registry", lambda: oncely.Snowflake(None)),
            (TypeError, "float", lambda: layout.decompose(1.7e17)),
            (oncely.InvalidIdError, "", lambda: layout.decompose(2**64)),
            (oncely.InvalidIdError, "9999", lambda: oncely.ulid_time("7" + "Z" * 25)),
            (oncely.InvalidIdError, "versions", lambda: oncely.uuid_time(oncely.uuid4())),
            (oncely.CounterMissingError, "none", lambda: oncely.Tickets("local", "none")),
            (oncely.ClosedError, "never", oncely.Snowflake.__new__(oncely.Snowflake).next),
        ]:
            with raises(kind, words):
                call()
    """)


def test_every_error_code_has_an_exception_that_survives_pickling(box):
    codes = re.findall(r"^  (\w+) = \d+,", (ROOT / "include/oncely/error.hpp").read_text(), re.M)
    run(box, f"""
        kinds = {{getattr(getattr(oncely, name), "code", "") for name in oncely.__all__}}
        assert kinds == {{"", "unknown", *{codes}}}
        try:
            oncely.ulid_time("01ARZ3NDEKTSV4RRFFQ69G5F,V")
        except oncely.Error as raised:
            error = pickle.loads(pickle.dumps(raised))
        assert (type(error), error.position) == (oncely.InvalidIdError, 24)
    """)


def test_tickets(box):
    box.run("counter", "init", "orders", "--registry", "local")
    run(box, """
        with oncely.Tickets("local", "orders", block=1) as tickets:
            assert [tickets.next(), *tickets.batch(3)] == [1, 2, 3, 4]
            if os.fork() == 0:
                os._exit(tickets.next())
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 5
            assert (tickets.next(), tickets.stats().issued) == (6, 5)
    """)


def test_tickets_from_the_environment(box):
    box.run("counter", "init", "orders", "--registry", "local")
    run(box, """
        with oncely.Tickets.from_environment("orders", block=5) as tickets:
            assert (tickets.try_next(), tickets.stats().block_size) == (1, 70)
    """, env={"ONCELY_REGISTRY": "local", "ONCELY_BLOCK": "70", "ONCELY_NODE": "3"})


def test_try_next_refuses_where_next_would_wait(box):
    box.run("counter", "init", "orders", "--registry", "local")
    run(box, """
        ids, tickets = oncely.Snowflake("local"), oncely.Tickets("local", "orders", block=1)
        assert ids.try_next() < ids.next() < asyncio.run(ids.next_async())
        with raises(oncely.NotReadyError, "block of 1"):
            tickets.try_next()
        ids.close()
        for call in ids.try_next, lambda: asyncio.run(ids.next_async()):
            with raises(oncely.ClosedError):
                call()
    """)


def test_the_loop_runs_while_next_async_waits_for_a_block(box):
    box.run("counter", "init", "orders", "--registry", "local")
    run(box, f"""
        import sqlite3
        async def main():
            tickets = oncely.Tickets("local", "orders", block=1, max_wait=60, registry_timeout=60)
            database = sqlite3.connect("{box.local_file}", timeout=60)
            database.execute("begin exclusive")
            waiting = asyncio.gather(*(tickets.next_async() for _ in range(50)))
            while tickets.stats().waits == 0:
                await asyncio.sleep(0.01)
            assert not waiting.done()
            database.rollback()
            assert sorted(await waiting) == list(range(1, 51))
        asyncio.run(main())
    """)


def test_next_async_in_a_forked_child_can_be_cancelled_and_tried_again(box):
    run(box, """
        ids = oncely.Snowflake("local", node=1, start_timeout=600)
        before, (cancelled, tell) = ids.next(), os.pipe()
        if os.fork() == 0:
            # The parent holds the only node. asyncio.run returns once the waiting thread has ended.
            with raises(asyncio.TimeoutError):
                asyncio.run(asyncio.wait_for(ids.next_async(), 0.3))
            os.write(tell, b".")
            assert asyncio.run(ids.next_async()) > before
            sys.exit()
        os.close(tell)
        assert os.read(cancelled, 1)
        ids.close()
        assert os.wait()[1] == 0
    """)
    assert holders(box) == []


def test_batches_of_the_wide_kinds(box):
    run(box, """
        for name in "uuid4 uuid7 uuid7_precise ulid monotonic_ulid ksuid".split():
            one, batch = getattr(oncely, name), getattr(oncely, name + "_batch")
            made = [one(), *batch(70_000), *batch(0), one()]
            assert len(set(made)) == 70_002 and len({(type(id), len(str(id))) for id in made}) == 1
            assert (made == sorted(made)) == name.startswith(("uuid7", "monotonic")), name
            with raises(oncely.InvalidArgumentError, "count"):
                batch(-1)
        assert len({id.int >> 64 for id in oncely.uuid7_precise_batch(5000)}) == 5000
        then = datetime(2020, 1, 1, tzinfo=timezone.utc)
        for batch, time_of in [(oncely.uuid7_at_batch, oncely.uuid_time),
                               (oncely.ulid_at_batch, oncely.ulid_time),
                               (oncely.ksuid_at_batch, oncely.ksuid_time)]:
            assert [time_of(id) for id in set(batch(3, then))] == [then] * 3
    """)


def test_wide_kinds_and_masking(box):
    run(box, """
        made = [oncely.uuid7() for _ in range(10_000)]
        assert made == sorted(set(made)) and type(made[0]) is uuid.UUID
        assert made[0] == uuid.UUID(str(made[0])) == pickle.loads(pickle.dumps(made[0]))
        assert (made[0].version, oncely.uuid4().version) == (7, 4)
        assert abs((made[0].int >> 80) / 1000 - time.time()) < 120
        assert oncely.monotonic_ulid() < oncely.monotonic_ulid()
        assert (len(oncely.ulid()), len(oncely.ksuid())) == (26, 27)
        then = datetime(2020, 1, 1, 9, tzinfo=timezone(timedelta(hours=9)))
        for at, time_of, range_of in [(oncely.uuid7_at, oncely.uuid_time, oncely.uuid7_range),
                                      (oncely.ulid_at, oncely.ulid_time, oncely.ulid_range),
                                      (oncely.ksuid_at, oncely.ksuid_time, oncely.ksuid_range)]:
            first, last = range_of(then, then, slack=1)
            assert time_of(at(then)) == then and first < at(then) < last
        with open("keys", "w") as keys:
            keys.write(oncely.Masker.new_key())
        token = oncely.Masker.from_file("keys").mask(42)
        assert oncely.Masker(open("keys").read()).unmask(token) == 42
        with raises(oncely.InvalidIdError):
            oncely.Masker(oncely.Masker.new_key()).unmask(token)
        assert len({oncely.partition(n << 22, 4) for n in range(100)}) == 4
    """)


def test_a_wait_for_a_node_is_logged_frees_the_gil_and_ends_with_ctrl_c(box):
    process = box.start(command("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        holder = oncely.Snowflake("local", node=1)
        class Tell(logging.Handler):
            def emit(self, record):
                if record.event == "waiting":
                    print(threading.current_thread().name)
        logging.basicConfig(level=logging.DEBUG, handlers=[Tell()])
        oncely.Snowflake("local", node=1, start_timeout=600)
    """), stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    assert read_line(process.stdout).startswith("oncely-events")
    assert len(holders(box)) == 1
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
    assert holders(box) == []


def test_exit_is_clean_while_daemon_threads_mint_and_wait(box):
    other = box.worker("local", node=2)
    result = run(box, """
        logging.basicConfig(level=logging.DEBUG, format="%(event)s")
        ids = oncely.Snowflake("local", node=1)
        def mint():
            with contextlib.suppress(oncely.ClosedError):
                while True:
                    ids.batch(10)
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)  # the waiting thread wakes in a finalising interpreter
        sys.slow = Slow()
        threading.Thread(target=mint, daemon=True).start()
        threading.Thread(target=oncely.Snowflake, args=["local"], kwargs={"node": 2},
                         daemon=True).start()
        time.sleep(0.3)
    """)
    assert {"claimed", "released"} <= set(result.stderr.split()) and " " not in result.stderr
    assert len(holders(box)) == 1 and str(other.process.pid) in str(holders(box))


def test_fork_does_not_deadlock_with_threads_that_use_the_registry(box):
    run(box, """
        ids, done = oncely.Snowflake("local"), threading.Event()
        def churn():
            while not done.is_set():
                oncely.Snowflake("local").close()
        threads = [threading.Thread(target=churn) for _ in range(2)]
        [thread.start() for thread in threads]
        try:
            for _ in range(20):
                if os.fork() == 0:
                    node = ids.layout.decompose(ids.next()).node
                    ids.close()
                    os._exit(node == 0)
                assert os.wait()[1] == 0
        finally:
            done.set()
    """)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_children_get_nodes_and_release_them(box, method):
    result = box.execute([sys.executable, USERS / "children.py", method])
    batches, uuids = zip(*json.loads(result.stdout))
    assert len({parts(batch[0])[1] for batch in batches}) == 4
    assert len(set(sum(batches, []))) == 8000 and len(set(sum(uuids, []))) == 300
    wait_until(lambda: holders(box) == [], 10, "every node's release")
    assert result.stderr == ""


def test_gunicorn_with_preload(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        master = box.start([sys.executable, "-m", "gunicorn", "--preload", "--workers", "3",
                            "--max-requests", "5", "--bind", f"fd://{listener.fileno()}",
                            "web:application"], pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    try:
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        answers = [json.load(client.open(url, timeout=60)) for _ in range(30)]
    finally:
        master.terminate()
        status = master.wait(60)
    ids = [number for answer in answers for number in answer["ids"]]
    assert status == 0 and len({answer["pid"] for answer in answers}) >= 6
    assert len(set(ids)) == 30 * 201
    assert len({text for answer in answers for text in answer["uuids"]}) == 30 * 20
    assert parts(answers[0]["first"])[1] not in {parts(number)[1] for number in ids}
    assert holders(box) == []


def test_admin_creates_a_namespace_and_a_counter_and_reads_the_status(box):
    run(box, """
        admin = oncely.Admin("sqlite:ids.db", namespace="orders")
        with raises(oncely.NamespaceMissingError):
            admin.status()
        for wrong in ({"lease": 0.1}, {"nodes": range(5, 4)}, {"datacenter": 1}, {"layout": "x"}):
            with raises(oncely.InvalidArgumentError):
                admin.create_namespace(**wrong)
        start = datetime(2025, 1, 2, 3, 4, 5, 678000, timezone.utc)
        assert admin.create_namespace(layout="twitter", lease=300, datacenter=1, not_before=start)
        assert not admin.create_namespace(lease=timedelta(minutes=5), nodes=range(32, 64))
        with raises(oncely.NamespaceMismatchError, "lease"):
            admin.create_namespace(lease=60)
        assert admin.create_counter("c", start=2**62, stride=2, offset=1)
        assert not admin.create_counter("c")
        with oncely.Snowflake("sqlite:ids.db", namespace="orders", label="api"):
            status = admin.status()
        assert status.layout.name == "twitter"
        assert (status.nodes, status.free_nodes) == (range(32, 64), 31)
        [node] = status.taken_nodes
        assert (node.node, node.held, node.pid, node.label) == (32, True, os.getpid(), "api")
        assert status.counters == [oncely.CounterStatus("c", 2**62 + 1, 2, 1, None, False)]
        assert '"not_before":"2025-01-02T03:04:05.678Z"' in status.json and status.errors == []
    """)


def test_a_registry_in_memory_and_a_manual_clock_need_no_file(box):
    before = set(box.folder.rglob("*"))
    run(box, """
        from oncely.testing import ManualClock, MemoryRegistry
        start = datetime(2030, 5, 6, tzinfo=timezone.utc)
        clock = ManualClock(start)
        registry = MemoryRegistry(clock)
        ids = oncely.Snowflake(registry.url)
        assert ids.layout.decompose(ids.next()) == (start, 0, 0)
        clock.advance(timedelta(days=2))
        assert ids.layout.decompose(ids.try_next()).time == start + timedelta(days=2)
        clock.set(clock.now() - timedelta(seconds=5))
        with raises(oncely.ClockDriftError):
            ids.next()
        registry.set_reachable(False)
        clock.advance(60)
        with raises(oncely.LeaseExpiredError):
            ids.next()
        registry.set_reachable(True)
        clock.advance(2)
        ids.next()
        oncely.Admin(registry.url).create_counter("c", start=7)
        assert oncely.Tickets(registry.url, "c", block=1).batch(2) == [7, 8]
        with raises(oncely.InvalidArgumentError):
            clock.advance(-1)
        with raises(oncely.InvalidArgumentError, "1970"):
            ManualClock(start.replace(year=1960))
        with raises(TypeError):
            MemoryRegistry(start)
        assert ManualClock().now() == datetime(2026, 1, 1, tzinfo=timezone.utc)
        other = MemoryRegistry()
        assert oncely.Snowflake(other.url).stats().node == 0
    """)
    assert set(box.folder.rglob("*")) == before


def test_the_signatures_list_the_keywords(box):
    run(box, """
        import inspect
        inspect.signature(oncely.Tickets).bind("local", "c", block=1, namespace="n")
        inspect.signature(oncely.Snowflake).bind("local", check_clock=False, max_drift=0)
        with raises(TypeError, "block"):
            inspect.signature(oncely.Snowflake).bind("local", block=1)
    """)


def test_the_manuals_examples_run(box):
    box.run("counter", "init", "invoices", "--registry", "local")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    assert examples
    box.execute([sys.executable, "-c", "".join(examples)], env={"ONCELY_REGISTRY": "local"})


def test_the_benchmark_runs(box):
    report = box.execute([sys.executable, ROOT / "bench/python.py", "--calls", "1000"]).stdout
    assert len(re.findall(r"\d\.\d\dx", report)) == 4


def test_a_generator_that_failed_to_open_can_still_be_closed(box):
    script = """if True:
        import oncely
        ids = oncely.Snowflake.__new__(oncely.Snowflake)
        ids.close()
        for call in (ids.stats, ids.next, lambda: ids.batch(1)):
            try:
                call()
            except oncely.Error as error:
                print(error)"""
    result = box.execute([sys.executable, "-c", script])
    assert result.stdout.count("never opened") == 3
