"""Times with zones, and ranges that select the right rows."""

import datetime
import os
import sqlite3
import subprocess
import zoneinfo

import pytest

from harness import EPOCH_MS, ONCELY, read_line, terminal
from servers.oncely import Service

HOUR = ["--from", "2026-04-03 14:00", "--to", "2026-04-03 15:00"]


def start_of(box, text, *flags, **options):
    first = box.json("range", "--from", text, "--to", "2090-01-01", *flags, **options)["first"]
    return datetime.datetime.fromtimestamp(((int(first) >> 22) + EPOCH_MS) / 1000, datetime.UTC)


def test_a_time_takes_its_own_zone_or_that_of_the_flag_or_else_utc(box):
    for text, zone, right in [
            ("2026-04-03 14:00 Europe/Berlin", "Asia/Tokyo", "2026-04-03T12:00Z"),
            ("2026-01-03 14:00:00.5 europe/berlin", "UTC", "2026-01-03T13:00:00.5Z"),
            ("2026-04-03T14:00[America/Argentina/Salta]", "UTC", "2026-04-03T17:00Z"),
            ("2026-10-25T02:30+01:00[Europe/Berlin]", "UTC", "2026-10-25T01:30Z"),
            ("2026-04-03 14:00", "Asia/Kathmandu", "2026-04-03T08:15Z"),
            ("2026-04-03 14:00", "-05:00", "2026-04-03T19:00Z"),
            ("2026-04-03 14:00Z", "Europe/Berlin", "2026-04-03T14:00Z"),
            ("2026-12-30 04:00:00 +0100 CET", "UTC", "2026-12-30T03:00Z"),
            ("1775226600", "Europe/Berlin", "2026-04-03T14:30Z"),
            ("2060-07-01", "Europe/Berlin", "2060-06-30T22:00Z"),
            # These days start at 01:00, and with the first of two midnights.
            ("2024-09-08", "America/Santiago", "2024-09-08T04:00Z"),
            ("2024-11-03", "America/Havana", "2024-11-03T04:00Z")]:
        assert start_of(box, text, "--zone", zone) == datetime.datetime.fromisoformat(right), text
    assert start_of(box, "2026-04-03 14:00", env={"TZ": "Asia/Tokyo"}).hour == 14


def test_yesterday_is_a_day_of_the_zones_calendar(box):
    clock = box.clock()
    clock.write("@2026-03-29 23:30:00")
    env = {**clock.env, "TZ": "UTC"}
    for text, right in {"yesterday 14:00": "2026-03-28T14:00Z", "Today": "2026-03-29T00:00Z",
                        "yesterday 14:00 Europe/Berlin": "2026-03-29T12:00Z",
                        "yesterday Europe/Berlin": "2026-03-28T23:00Z",
                        "tomorrow 9:00+08:00": "2026-03-31T01:00Z"}.items():
        assert start_of(box, text, env=env) == datetime.datetime.fromisoformat(right), text


def test_a_time_that_is_skipped_doubled_or_unclear_is_refused(box):
    for text, words in {
            "2026-03-29 02:30 Europe/Berlin": ["skip", "01:30:00.000+01:00", "03:30:00.000+02:00"],
            "2026-10-25 02:30 Europe/Berlin": ["repeat", "2:30:00.000+02:00", "2:30:00.000+01:00"],
            "2026-04-03 14:00 CST": ["abbreviations"], "202604031400": ["ambiguous"],
            "2026-04-03T14:30+01:00[Europe/Berlin]": ["offset"], "now -10": ["no time"],
            "14:00": ["names no day"],
            "yesterday 2:00 pm": ["24 hours"], "today Europe/Berlim": ['"Europe/Berlim"'],
            "today Europe/../Europe/Berlin": ["no time zone"],
            "today Europe//Berlin": ["no time zone"],
            "today America/Argentina": ["no time zone"]}.items():
        error = box.fails("range", "--from", text, "--to", "now", status=2)
        assert all(word in error for word in words), error
    for zone in ("/usr/share/zoneinfo/UTC", "file:Europe/Berlin", "localtime", ""):
        assert "no time zone" in box.fails("range", *HOUR, "--zone", zone, status=2)
    assert "tzdata" in box.fails("range", *HOUR, "--zone", "Europe/Berlin", status=2,
                                 env={"TZDIR": str(box.folder)})


def test_the_other_commands_read_and_write_zones(box):
    zone = ["--zone", "America/New_York"]
    box.run("registry", "init", "--not-before", "2024-01-01 09:00 Asia/Tokyo")
    assert box.json("registry", "status")["not_before"] == "2024-01-01T00:00:00.000Z"
    ids = box.run("backfill", *zone, stdin="2025-01-15 12:00\n2025-07-15 12:00\n").stdout
    report = box.json("audit", *zone, stdin=ids)
    assert report["earliest"] == box.json("inspect", ids.split()[0], *zone)["time"] == (
        "2025-01-15T12:00:00.000-05:00")
    assert report["latest"] == "2025-07-15T12:00:00.000-04:00"
    assert "repeat 01:30" in box.fails("backfill", *zone, stdin="2025-11-02 01:30\n")
    box.ids()
    offset = datetime.datetime.now(zoneinfo.ZoneInfo(zone[1])).isoformat()[-6:]
    assert offset in box.run("registry", "history", "--from", "yesterday", *zone).stdout


def test_the_window_is_echoed_only_on_a_terminal(box):
    assert box.run("range", *HOUR).stderr == ""
    with terminal() as (screen, line):
        process = box.start([ONCELY, "range", *HOUR, "--zone", "europe/berlin", "--sql", "id"],
                            stdout=subprocess.PIPE, stderr=line)
        assert process.communicate()[0].startswith(b"id BETWEEN")
        with open(screen, closefd=False) as shown:
            echo = read_line(shown)
    assert all(words in echo for words in (
        "2026-04-03T14:00:00.000+02:00", "15:00:00.000+02:00", "Europe/Berlin", "layout default"))


def test_the_service_takes_zones_and_echoes_the_window(box):
    service = Service(box)
    found = service.request("/v1/range?from=2026-04-03+14:00&to=2026-04-03+15:00+Europe/Berlin"
                            "&zone=Europe/Berlin&sql=o.id").json()
    bounds = box.json("range", *HOUR, "--zone", "+02:00")
    assert found == {**bounds, "from": "2026-04-03T14:00:00.000+02:00", "zone": "Europe/Berlin",
                     "to": "2026-04-03T15:00:00.000+02:00", "layout": "default",
                     "sql": "o.id BETWEEN {first} AND {last}".format(**bounds)}
    assert service.request(f"/v1/ids/{found['first']}?zone=Europe/Berlin").json()["time"] == (
        found["from"])
    assert service.request("/v1/range?from=yesterday+14:00&to=now").status == 200
    for query, words in {"from=now&to=-1h": "must be later", "from=-1h&to=now&sql=a;b": "no column",
                         "from=-1h&to=now&zone=/etc/hostname": "no time zone"}.items():
        reply = service.request(f"/v1/range?{query}")
        assert reply.status == 400 and words in reply.json()["detail"]


def corrupt_the_record(path):
    with sqlite3.connect(path) as database:
        database.execute("UPDATE oncely_records SET value = '{' WHERE name = 'namespace'")


def replace_by_a_folder(path):
    os.remove(path)
    os.mkdir(path)


@pytest.mark.parametrize("damage", [corrupt_the_record, replace_by_a_folder,
                                    lambda path: path.write_text("junk" * 100)])
def test_a_local_registry_that_cannot_be_read_gives_no_other_layout(box, damage):
    [number] = box.ids("--layout", "twitter")
    damage(box.local_file)
    for command in (["range", *HOUR], ["inspect"], ["audit"], ["annotate"]):
        assert "--layout" in box.fails(*command, stdin=f"{number}\n")
        box.run(*command, "--layout", "twitter", stdin=f"{number}\n")
    box.run("inspect", "018e3f04-0218-7f62-8f86-6a3cfe5a42fb")
    box.run("range", *HOUR, env={"XDG_STATE_HOME": "/dev/null"})


def ksuid_rows(box):
    """Returns SQL's values. The IDs numbered 24 to 47 lie on 2026-04-03. The last ones are 9 days
    older, and so start with the same letters in the other case."""
    hours = [*range(72), *range(-210, -160, 6)]
    script = 'for time; do oncely new ksuid --at "$time"; done'
    times = [1775088000 + hour * 3600 for hour in hours]
    ids = box.execute(["sh", "-c", script, "-", *times]).stdout.split()
    return ", ".join(f"('{text}', {i})" for i, text in enumerate(ids))


@pytest.mark.server
def test_a_range_of_ksuids_selects_the_right_rows_under_a_linguistic_collation(box, shared_server):
    def query(*flags):
        return "SELECT n FROM ksuids WHERE {} ORDER BY n".format(box.run(
            "range", "--kind", "ksuid", "--from", "2026-04-03", "--to", "2026-04-04", "--sql", "id",
            *flags).stdout)
    rows = ksuid_rows(box)
    lite = sqlite3.connect(":memory:")
    for run, collation, flags in [
            (shared_server("postgresql").sql, '"en-US-x-icu"', []),
            (shared_server("mysql").sql, "utf8mb4_unicode_ci", ["--dialect", "mysql"]),
            (lambda sql: " ".join(str(n) for n, in lite.execute(sql)), "NOCASE",
             ["--dialect", "sqlite"])]:
        run(f"CREATE TABLE ksuids (id varchar(27) COLLATE {collation} PRIMARY KEY, n int)")
        run(f"INSERT INTO ksuids VALUES {rows}")
        right = [str(n) for n in range(24, 48)]
        assert run(query(*flags)).split() == right
        assert run(query("--dialect", "plain")).split() != right
        run("DROP TABLE ksuids")


def test_a_dialect_changes_only_the_comparison_of_text(box):
    for kind in ("snowflake", "uuid7", "ulid", "typeid"):
        collated = kind in ("ulid", "typeid")
        flags = ["range", *HOUR, "--kind", kind, "--sql", "id"]
        assert box.run(*flags).stdout.startswith("id BETWEEN ")
        assert ("COLLATE" in box.run(*flags, "--dialect", "postgresql").stdout) == collated
    assert "no dialect" in box.fails("range", *HOUR, "--sql", "id", "--dialect", "x", status=2)
