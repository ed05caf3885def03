"""The history of holders: what it keeps, and how the commands and the service trace an ID by it."""

import concurrent.futures
import contextlib
import json
import pathlib
import random
import sqlite3
import subprocess
import time

import pytest

from harness import EPOCH_MS, ONCELY, parts, read_line, wait_until
from probe import Probe
from servers import NETWORK_BACKENDS
from servers.etcd import Etcd
from servers.oncely import Service
from test_recover import put, records, sql

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
LOCAL = ["--registry", "local"]
LAYOUT = "time:41,node:10,sequence:12,epoch=2024-01-01,tick=1ms"


def ago(span):
    """The tick of the default layout that was `span` milliseconds ago."""
    return int(time.time() * 1000) - EPOCH_MS - span


def id_at(tick, node=0):
    return tick << 22 | node << 12


def inspected(box, ids, *flags):
    lines = box.run("inspect", "--json", *(flags or LOCAL), stdin="\n".join(map(str, ids))).stdout
    return [json.loads(line) for line in lines.splitlines()]


def hosts(box, *ticks):
    """The host that `inspect` names for each tick of node 0, or None."""
    return [found.get("holder", {}).get("host") for found in inspected(box, map(id_at, ticks))]


def listed(box, *flags):
    lines = box.run("registry", "history", "--json", *flags).stdout.splitlines()
    return [json.loads(line) for line in lines]


def pages(box):
    return {key: value for key, value in records(box).items() if key.startswith("history-")}


def leave_slot(box, host, start, end, **members):
    """Makes node 0 look as if `host` had held it for those ticks, and had then released it."""
    identity = json.loads(records(box)["namespace"])["identity"]
    put(box, "node-0", {"format": 1, "identity": identity, "mark": end, "writes": 2, "host": host,
                        "pid": 1, "from": start, "clock_ms": EPOCH_MS + end, **members})


def succeed(box, host, start, end, *flags, **members):
    """Has a real generator take node 0 over from such a holder."""
    leave_slot(box, host, start, end, **members)
    assert box.run("new", "--node", 0, *flags).stderr == ""


def page_of(node, tenures, layout=LAYOUT):
    """A page as docs/history.md describes it, from (host, first tick, length) of each tenure."""
    text, last = "", 0
    for host, start, length in tenures:
        text += f"{node},{start - last},{length},,,2592000,1,0,{host},,;"
        last = start
    return json.dumps({"format": 1, "layout": layout, "tenures": text}, separators=(",", ":"))


def deploys(count, span):
    """Pods of three services that follow each other on one node, as (host, label, start, end)."""
    dice, step, first = random.Random(1), span // count, ago(span + HOUR)

    def word(length):
        return "".join(dice.choices("bcdfghjklmnpqrstvwxz2456789", k=length))
    for index in range(count):
        name = dice.choice(["orders-api", "payments-gateway", "notification-worker"])
        start = first + index * step
        yield (f"{name}-{word(10)}-{word(5)}", f"{name} v1.{index // 10}.{index % 10}", start,
               start + step - dice.randrange(MINUTE))


def live_through(box, tenures):
    for host, label, start, end in tenures:
        succeed(box, host, start, end, label=label)


def traced(box, tenures):
    """How many of the tenures `inspect` names at both of their ends. It may name no other."""
    found = inspected(box, [id_at(tick) for *_, start, end in tenures for tick in (start, end - 1)])
    names = [(one["holder"]["host"], one["holder"]["label"]) if "holder" in one else None
             for one in found]
    expected = [tenure[:2] for tenure in tenures for _ in range(2)]
    assert all(name in (None, right) for name, right in zip(names, expected))
    return sum(name is not None for name in names) // 2


@pytest.fixture
def local(box):
    box.run("registry", "init")


@pytest.mark.sanitize
def test_an_id_is_traced_after_its_node_has_changed_hands(box, registry):
    at = ["--registry", registry]
    box.run("registry", "init", *at)
    labels = ["first", 'café, 100%; "a\\b" \x1b[2J', "cafè", "last"]
    ids = [box.ids(*at, "--node", 3, "--label", label)[0] for label in labels]
    holders = [found["holder"] for found in inspected(box, ids, *at)]
    assert [holder["label"] for holder in holders] == labels
    assert len({holder["pid"] for holder in holders}) == 4
    assert [one["pid"] for one in listed(box, *at)] == [holder["pid"] for holder in holders]
    for command in (["inspect", ids[1]], ["registry", "history"]):
        assert "\\x1b[2J" in box.run(*command, *at).stdout


def test_a_claim_adds_one_write_and_a_renewal_none(box):
    box.run("registry", "init", "--lease", "600ms")
    box.ids("--node", 0)
    assert pages(box) == {}
    sql(box, "CREATE TABLE log (name)")
    for change in ("INSERT", "UPDATE"):
        sql(box, f"CREATE TRIGGER on_{change} AFTER {change} ON oncely_records "
                 "BEGIN INSERT INTO log VALUES (NEW.name); END")
    worker = box.worker("local", node=0)
    wait_until(lambda: worker.ask("stats")["renewals"] >= 4)
    assert sql(box, "SELECT name FROM log WHERE name != 'node-0'") == [("history-0-0",)]


def test_a_crashed_holder_is_named_up_to_its_mark_and_an_idle_time_has_no_holder(box, local):
    start = ago(HOUR)
    succeed(box, "crashed", start, start + 40_000, token="t", clock_ms=EPOCH_MS + start + 9000)
    assert hosts(box, start - 1, start, start + 39_999, start + 40_000) == [
        None, "crashed", "crashed", None]
    before, after, foreign = inspected(box, [id_at(start - 1), id_at(ago(MINUTE)), id_at(start, 9)])
    assert "goes back only to" in before["holder_unknown"]
    assert "on record for that time" in after["holder_unknown"]
    assert "no holder of node 9" in foreign["holder_unknown"]
    assert "expired" in box.run("registry", "history").stdout.splitlines()[1]


@pytest.mark.parametrize("members, own", [({}, 1), ({"token": "t"}, 31_000)])
def test_ticks_that_an_operator_added_to_the_mark_have_no_holder(box, local, members, own):
    start, last = ago(DAY), ago(DAY - HOUR)
    leave_slot(box, "web-1", start, ago(HOUR), clock_ms=EPOCH_MS + last, **members)
    for _ in ("in the slot", "in the history"):
        assert hosts(box, start, last + own - 1, last + own) == ["web-1", "web-1", None]
        box.ids("--node", 0)


def test_a_crashed_holder_keeps_its_whole_lease_after_the_lease_is_shortened(box):
    box.run("registry", "init", "--lease", "5m", "--nodes", "0-1")
    box.run("registry", "set", "--lease", "2s")
    start = ago(HOUR)
    succeed(box, "crashed", start, start + 301_000, token="t", clock_ms=EPOCH_MS + start)
    assert hosts(box, start + 300_999, start + 301_000) == ["crashed", None]


def test_an_id_of_a_reserved_node_leads_to_its_holder_or_to_the_reservation(box, local):
    [before] = box.ids("--node", 7, "--label", "earlier")
    box.run("registry", "reserve", "--nodes", "7-8", "--for", "old generator")
    ours, theirs = inspected(box, [before, id_at(ago(-MINUTE), 7)])
    assert ours["holder"]["label"] == "earlier"
    assert theirs["holder_unknown"].endswith("node 7 is now reserved for old generator")


def test_the_history_outlasts_a_recovery_and_follows_a_move(box):
    old, new = (["--registry", f"sqlite:{name}.db"] for name in ("old", "new"))
    box.run("registry", "init", *old, "--nodes", "0-3")
    ids = [box.ids(*old, "--node", 0, "--label", label)[0] for label in "ab"]
    box.run("registry", "move", *old, "--to", new[1])
    ids += box.ids(*new, "--label", "c") + box.ids(*old, "--label", "d")
    assert "reserved for the move to" in inspected(box, ids[2:3], *old)[0]["holder_unknown"]
    box.run("registry", "move", *old, "--to", new[1], "--finish")
    box.run("registry", "recover", *new)
    assert [one["holder"]["label"] for one in inspected(box, ids, *new)] == list("abcd")


def test_a_holder_is_recorded_once_with_the_end_that_it_set_last(box, local):
    start = ago(DAY)
    crashed = {"token": "t", "clock_ms": EPOCH_MS + start + HOUR}
    succeed(box, "web-1", start, start + HOUR + 31_000, **crashed)
    before = pages(box)
    leave_slot(box, "web-1", start, ago(HOUR), clock_ms=crashed["clock_ms"])
    assert hosts(box, start + HOUR + 30_999) == ["web-1"]
    box.ids("--node", 0)
    assert pages(box) == before
    succeed(box, "web-1", start, start + 2 * HOUR)
    assert hosts(box, start + 2 * HOUR - 1) == ["web-1"]
    assert pages(box)["history-0-0"].count(";") == 1


def test_two_holders_for_one_time_are_both_named_and_neither_is_chosen(box, local):
    start = ago(DAY)
    succeed(box, "web-1", start, start + 2 * HOUR)
    succeed(box, "web-2", start + HOUR, start + 3 * HOUR)
    assert hosts(box, start, start + HOUR, start + 2 * HOUR) == ["web-1", None, "web-2"]
    assert "both web-1 pid 1 and web-2" in box.run("inspect", id_at(start + HOUR), *LOCAL).stdout


def test_the_option_says_how_long_an_entry_stays_whoever_comes_later(box, local):
    succeed(box, "unrecorded", ago(3 * DAY), ago(2 * DAY), "--history", "0")
    assert pages(box) == {}
    succeed(box, "kept-longer", ago(50 * DAY), ago(49 * DAY), "--history", "90d")
    succeed(box, "too-old", ago(32 * DAY), ago(30 * DAY + HOUR))
    succeed(box, "within", ago(30 * DAY), ago(30 * DAY - HOUR))
    succeed(box, "recent", ago(2 * MINUTE), ago(MINUTE), "--history", "1h")
    assert [one["host"] for one in listed(box)[:-1]] == ["kept-longer", "within", "recent"]
    assert "history must be from" in box.fails("new", "--history", "4000d", status=2)


def test_a_full_history_forgets_short_tenures_first_but_keeps_the_newest(box, local):
    month = [(f"pod-{n}", ago(20 * DAY) + n * HOUR, HOUR) for n in range(360)]
    burst = [("laptop", ago(DAY) + n * 1000, 10) for n in range(240)]
    for page in range(6):
        put(box, f"history-0-{page}", page_of(0, month[page::6] + burst[page::6]))
    newest = [(f"job-{n}-".ljust(600, "x"), "", ago(HOUR) + n * 1000, ago(HOUR) + n * 1000 + 500)
              for n in range(16)]
    live_through(box, newest)
    assert traced(box, newest) == 16
    assert hosts(box, *(start for _, start, _ in month)) == [host for host, _, _ in month]
    assert hosts(box, burst[0][1]) == [None]
    assert len(pages(box)) == 6 and max(map(len, pages(box).values())) <= 4096


@pytest.mark.long
def test_a_node_keeps_a_month_of_ten_deploys_a_day_through_a_crash_loop_and_a_burst(box, local):
    month = list(deploys(300, 29 * DAY))
    live_through(box, month[:150])
    assert traced(box, month[:150]) == 150
    live_through(box, month[150:])
    start = ago(HOUR - MINUTE)
    for crash in range(start, start + 50 * MINUTE, 10_000):
        succeed(box, "crashing-6d4b75cb6d-x2k4p", crash, crash + 10_000, token="t",
                clock_ms=EPOCH_MS + crash)
    ids = [box.ids("--node", 0, "--label", "cron")[0] for _ in range(1000)]
    assert traced(box, month) == 300
    assert all(found["holder"]["label"] == "cron" for found in inspected(box, ids[-32:]))
    assert "holder" not in inspected(box, ids[:1])[0], "the history was never full"


@pytest.mark.long
def test_a_node_has_room_for_350_pods(box, local):
    month = list(deploys(600, 29 * DAY))
    live_through(box, month)
    kept = traced(box, month)
    print(f"{kept} pods are kept")
    assert 350 <= kept < 600 and traced(box, month[-300:]) == 300


@pytest.mark.long
@pytest.mark.parametrize("kind", ["sqlite", *NETWORK_BACKENDS])
def test_a_full_history_can_be_read_whole(box, launch, kind):
    registry = "sqlite:ids.db" if kind == "sqlite" else launch(NETWORK_BACKENDS[kind]()).url
    at = ["--registry", registry]
    box.run("registry", "init", *at)
    probe, month, nodes = Probe(box, registry), list(deploys(6 * 55, 29 * DAY)), 1024
    for node in range(nodes):
        for page in range(6):
            text = page_of(node, [(host, start, HOUR) for host, _, start, _ in month[page::6]])
            assert 3500 < len(text) <= 4096
            assert "error" not in probe.ask(f"write history-{node}-{page} {text}")
    for command in (["registry", "status"], ["inspect", id_at(month[0][2], nodes - 1)],
                    ["registry", "history", "--to", EPOCH_MS + month[1][2]]):
        began = time.monotonic()
        output = box.run(*command, *at).stdout
        print(f"{kind}, {command[:2]}: {time.monotonic() - began:.2f} s")
    assert output.count(month[0][0]) == nodes


def test_the_nodes_of_a_wide_layout_share_pages_and_are_told_apart(box):
    box.run("registry", "init", "--layout", "sonyflake")
    nodes = [5, 1029, 64517] * 2
    ids = [box.ids("--node", node, "--label", index)[0] for index, node in enumerate(nodes)]
    assert [found["holder"]["label"] for found in inspected(box, ids)] == list("012345")
    assert list(pages(box)) == ["history-5-0"]
    assert [one["label"] for one in listed(box, "--node", 1029)] == ["1", "4"]


def test_the_command_lists_by_node_and_by_time(box, local):
    start = ago(DAY)
    for hour in range(3):
        succeed(box, f"web-{hour}", start + hour * HOUR, start + (hour + 1) * HOUR)
    box.worker("local", node=7, label="live")
    window = ["--from", EPOCH_MS + start + HOUR, "--to", EPOCH_MS + start + 2 * HOUR]
    assert [one["host"] for one in listed(box, *window)] == ["web-1"]
    [live] = listed(box, "--node", 7)
    assert (live["node"], live["label"], live["released"]) == (7, "live", False)
    table = box.run("registry", "history", env={"ONCELY_NODE": "7"}).stdout.splitlines()
    assert [line.split()[3] for line in table] == ["STATE", *["released"] * 4, "leased"]
    assert "no holder is on record" in box.run("registry", "history", "--node", 8).stderr
    assert "only the nodes 0-1023" in box.fails("registry", "history", "--node", 1024, status=2)
    assert "must be later" in box.fails("registry", "history", "--from", "now", "--to", "-1h",
                                        status=2)


def test_a_stream_of_ids_follows_a_node_from_holder_to_holder(box, local):
    stream = box.start([ONCELY, "inspect", "--json", *LOCAL], stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE, bufsize=0)
    service = Service(box, "--nodes", "1-9")
    for _ in range(3):
        worker = box.worker("local", node=0)
        [number] = worker.mint()
        stream.stdin.write(b"%d\n" % number)
        for found in (json.loads(read_line(stream.stdout)),
                      service.request(f"/v1/ids/{number}").json()):
            assert found["holder"]["pid"] == worker.process.pid
        worker.process.stdin.close()
        worker.process.wait(10)


def test_the_ids_of_many_nodes_are_traced(box, local):
    start = ago(DAY)
    with contextlib.closing(sqlite3.connect(box.local_file)) as database, database:
        database.executemany("INSERT INTO oncely_records VALUES ('default', ?, ?)", [
            (f"history-{node}-0", page_of(node, [(f"web-{node}", start, HOUR)]))
            for node in range(300)])
    ids = [id_at(start, node) for node in range(300)]
    expected = [f"web-{node}" for node in range(300)]
    assert [one["holder"]["host"] for one in inspected(box, ids)] == expected
    service = Service(box, "--node", "1000")
    began = time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(40) as pool:
        replies = list(pool.map(lambda one: service.request(f"/v1/ids/{one}").json(), ids[:160]))
    assert [one["holder"]["host"] for one in replies] == expected[:160]
    assert time.monotonic() - began >= 0.95, "160 nodes take 20 reads, which are 50 ms apart"


def test_damaged_pages_stop_nothing_and_a_newer_page_is_left_alone(box, local):
    start = ago(DAY)
    newer = '{"format":2}'
    put(box, "history-0-0", newer)
    put(box, "history-0-1", page_of(0, [("cut", start, HOUR)]).replace(",,;", ";"))
    put(box, "history-0-2", page_of(0, [("other", start, HOUR)], "twitter"))
    assert "upgrade Oncely" in inspected(box, [id_at(start)])[0]["holder_unknown"]
    assert '"history-0-1"' in box.fails("registry", "history")
    box.run("registry", "status")
    succeed(box, "web-1", start, start + HOUR)
    assert hosts(box, start) == ["web-1"] and pages(box)["history-0-0"] == newer
    assert "web-1" in pages(box)["history-0-1"]


def test_a_history_that_cannot_be_written_costs_no_id_and_leaves_the_holder_in_the_log(box):
    box.run("registry", "init", "--lease", "600ms")
    sql(box, "CREATE TRIGGER refuse BEFORE INSERT ON oncely_records WHEN NEW.name LIKE 'history-%' "
             "BEGIN SELECT RAISE(FAIL, 'refused'); END")
    box.ids("--node", 0, "--label", "first")
    result = box.run("new", "--node", 0, "--label", "second")
    assert parts(result.stdout)[1] == 0 and '"first" held node 0' in result.stderr
    worker = box.worker("local", node=0)
    wait_until(lambda: worker.mint() and '"second" held node 0' in worker.events())
    assert worker.ask("stats")["renewals"] >= 2 and pages(box) == {}


def test_the_fixture_of_format_1_is_read(box):
    fixture = pathlib.Path(__file__).parent / "fixtures" / "history-format-1.sql"
    with contextlib.closing(sqlite3.connect(box.folder / "old.db")) as database:
        database.executescript(fixture.read_text())
    assert listed(box, "--registry", "sqlite:old.db") == [
        {"node": 4, "host": "web-2", "pid": 812, "label": "café, v1", "released": True,
         "since": "2026-01-01T00:00:00.000Z", "until": "2026-01-01T01:00:00.000Z"},
        {"node": 4, "host": "web-1", "pid": 812, "label": "café, v2", "released": False,
         "since": "2026-01-01T01:00:00.000Z", "until": "2026-01-01T01:10:31.000Z"}]


def test_with_a_layout_and_a_registry_the_layout_decodes_and_the_registry_names(box):
    [number] = box.ids("--label", "mine")
    assert inspected(box, [number], "--layout", "default", *LOCAL)[0]["holder"]["label"] == "mine"
    [found] = inspected(box, [number], "--layout", "twitter", *LOCAL)
    assert found["layout"] == "twitter" and "another layout" in found["holder_unknown"]
    assert not {"holder", "holder_unknown"} & set(box.json("inspect", number))


@pytest.mark.server
@pytest.mark.sanitize
def test_ids_are_decoded_while_the_registry_is_down(box, launch):
    server = launch(Etcd())
    at = ["--registry", server.url, "--registry-timeout", "300ms"]
    box.run("registry", "init", *at[:2], "--layout", "twitter")
    service = Service(box, *at[:2])
    [number] = service.ids()
    route = f"/v1/ids/{number}"
    assert service.request(route).json()["holder"]["pid"] == service.process.pid
    assert "another layout" in service.request(route + "?layout=discord").json()["holder_unknown"]
    expected = box.json("inspect", number, "--layout", "twitter")

    server.pause()
    with service.connect() as waiting:
        waiting.sendall(f"GET {route} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n".encode())
        assert service.ids() and service.request(route + "?holder=false").json() == expected
        found = json.loads(waiting.makefile("rb").read().partition(b"\r\n\r\n")[2])
    assert "in time" in found.pop("holder_unknown") and found == expected
    server.kill()

    (box.folder / "oncely.toml").write_text('layout = "twitter"')
    for flags, env in [(["--layout", "twitter"], {}), ([], {"ONCELY_LAYOUT": "twitter"}),
                       (["--config", "oncely.toml"], {})]:
        found = box.json("inspect", number, *at, *flags, env=env)
        assert "cannot reach etcd" in found.pop("holder_unknown") and found == expected
    window = ["range", "--from", "2026-04-03", "--to", "2026-04-04"]
    bounds = box.json(*window, "--layout", "twitter")
    assert box.json(*window, *at, "--config", "oncely.toml") == bounds
    for command in (["inspect", number], window):
        assert "give the namespace's layout with --layout" in box.fails(*command, *at)

    server.start()
    wait_until(lambda: "holder" in service.request(route).json())
