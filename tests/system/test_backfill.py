"""backfill, on the command line and from Python."""

import json
import os
import random
import re
import resource
import select
import subprocess
import sys
import time

import pytest

from harness import BIN, EPOCH_MS, ONCELY, parts, terminal
from old_tables import DAY, unix_ms

MARCH = unix_ms("2025-03-01T09:30:00Z")
FIRST, SECOND = "2025-03-01 09:30:00", "2025-03-02 09:30:00"


def lines(items):
    return "".join(f"{item}\n" for item in items)


def backfill(box, *arguments, **options):
    return [int(line) for line in box.run("backfill", *arguments, **options).stdout.splitlines()]


def times_of(ids):
    return [parts(number)[0] for number in ids]


def test_each_row_gets_an_id_at_its_time_and_in_its_place(box):
    rng = random.Random(1)
    times = [MARCH + rng.randrange(30_000) * 1000 for _ in range(60_000)]
    (box.folder / "tmp").mkdir()
    for memory in "1MiB", "1GiB":
        ids = backfill(box, "--memory", memory, "--temp-dir", "tmp", stdin=lines(times))
        assert times_of(ids) == times and len(set(ids)) == len(ids)
        assert sorted(range(len(ids)), key=ids.__getitem__) == sorted(
            range(len(ids)), key=times.__getitem__), "rows of one time keep their order"
    assert not os.listdir(box.folder / "tmp")


def test_rows_that_share_a_time_spill_into_later_ticks_and_keep_their_order(box):
    result = box.run("backfill", stdin=lines([MARCH + 1, *[MARCH] * 10_000, MARCH + 5]))
    later, *shared, last = map(int, result.stdout.split())
    assert [parts(number)[::2] for number in [*shared, later]] == [
        (MARCH + row // 4096, row % 4096) for row in range(10_001)]
    assert parts(last)[::2] == (MARCH + 5, 0)
    assert "10,002 IDs" in result.stderr and "up to 2ms late" in result.stderr


def test_it_follows_the_namespaces_layout_and_nodes(box):
    space = ["--registry", "sqlite:ids.db"]
    box.run("registry", "init", *space, "--layout", "sonyflake", "--nodes", "300-309")
    ids = box.run("backfill", *space, stdin=lines([MARCH + 7] * 300)).stdout
    shown = [json.loads(line)
             for line in box.run("inspect", *space, "--json", stdin=ids).stdout.splitlines()]
    assert [(unix_ms(row["time"]), row["sequence"]) for row in shown] == [
        (MARCH + row // 256 * 10, row % 256) for row in range(300)]
    assert {row["node"] for row in shown} <= set(range(300, 310))
    assert "has the layout sonyflake" in box.fails(
        "backfill", *space, "--layout", "twitter", stdin=FIRST)


def test_json_gives_each_id_its_line_and_node_chooses_the_node(box):
    table = f'note,created_at\n"two\nlines",{SECOND}\nx,{FIRST}\n'
    printed = box.run("backfill", "--column", "created_at", "--node", 77, "--json", stdin=table)
    assert [(row["line"], parts(row["id"]), type(row["id"]))
            for row in map(json.loads, printed.stdout.splitlines())] == [
        (2, (MARCH + DAY, 77, 0), str), (4, (MARCH, 77, 0), str)]


def test_a_row_at_the_epoch_does_not_get_the_id_0(box):
    assert backfill(box, "--node", 0, stdin=lines([EPOCH_MS])) == [1 << 22]


def test_times_are_read_as_databases_and_programs_write_them(box):
    forms = ["2025-03-01T09:30:00Z", "2025-03-01 17:30:00.000900+08", "2025-03-01 04:30:00 -0500",
             "2025-03-01 09:30:00 UTC", MARCH // 1000, f"{MARCH // 1000}.0", MARCH, MARCH * 1000]
    result = box.run("backfill", "--time-zone", "-05:00", stdin=lines([*forms, "2025/03/01 4:30"]))
    assert times_of(result.stdout.split()) == [MARCH] * 9 and "zone" not in result.stderr
    assert "read as UTC" in box.run("backfill", stdin=FIRST).stderr


def test_tables_are_read_as_people_save_them(box):
    for table in [
            f"\ufeffid,created_at\r\n1,{FIRST}\r\n2,{SECOND}\r\n".encode(),
            f"Orders\n\nID;Created At\n1;{FIRST}\n2;{SECOND}\n\n".encode(),
            f'id\tcreated_at\r\n1\t"{FIRST}"\r\n2\t"{SECOND}"'.encode("utf-16"),
            f" id | created_at\n----+----\n  1 | {FIRST}\n  2 | {SECOND}\n(2 rows)\n\n".encode(),
            f"+--+\n| created_at |\n+--+\n| {FIRST} |\n| {SECOND} |\n+--+\n".encode(),
            f"created_at\n{FIRST}\n{SECOND}\n".encode(),
            f'{{"created_at":"{FIRST}"}}\n{{"created_at":{(MARCH + DAY) / 1000}}}\n'.encode()]:
        assert times_of(backfill(box, "--column", "created_at", stdin=table)) == [
            MARCH, MARCH + DAY], table
    drawn = f" created_at\n------------\n {FIRST}\n(1 row)\n\n"
    assert times_of(backfill(box, stdin=drawn)) == [MARCH]
    assert "choose the column with the times" in box.fails(
        "backfill", stdin=f"id,at\n1,{FIRST}\n", status=2)


@pytest.mark.parametrize("text, flags, words", [
    (f"{FIRST}\n2023-12-31 23:59:59\n", [], "stdin:2: 2023-12-31T23:59:59.000Z is before the"),
    (f"{FIRST}\n2090-01-01\n", [], "stdin:2: 2090-01-01T00:00:00.000Z is in the future"),
    (f"{FIRST}\n03/04/2025\n", [], "ambiguous"),
    (f"{FIRST}\n\\N\n", [], "stdin:2:"),
    (f"NULL\n{FIRST}\n", [], "stdin:1:"),
    (f"{FIRST}\n\n{SECOND}\n", [], "stdin:2: the line is blank"),
    (f"\n{FIRST}\n", [], "stdin:1: the line is blank"),
    (f"created_at\n{FIRST}\n", [], "--column"),
    (f"id,at\n1,\n2,{FIRST}\n", ["--column", "at"], "stdin:2: the time's cell is empty"),
    (f"id,at\n1,{FIRST}\n,\n2,{FIRST}\n", ["--column", "at"], "stdin:3:"),
    (f"id,at\n1,{FIRST}\n", ["--column", "2"], "if that line is a header"),
    (f"1,NULL\n2,{FIRST}\n", ["--column", "2"], "stdin:1:"),
    (f"n,at\nAnn,{FIRST}\nLee, Bob,{FIRST}\n", ["--column", "at"], "stdin:3:"),
])
def test_one_bad_row_stops_it_before_anything_is_printed(box, text, flags, words):
    assert words in box.fails("backfill", *flags, stdin=text)


def test_a_refused_run_takes_nothing_and_an_empty_one_warns(box):
    space = ["--registry", "sqlite:ids.db"]
    assert "registry init" in box.fails("backfill", *space, stdin=FIRST)
    box.run("registry", "init", *space, "--nodes", "5-5")
    box.fails("backfill", *space, stdin=f"{FIRST}\nsoon\n")
    empty = box.run("backfill", *space)
    assert empty.stdout == "" and "holds no times" in empty.stderr
    assert [parts(number) for number in backfill(box, *space, stdin=FIRST)] == [(MARCH, 5, 0)]
    box.fails("backfill", *space, stdin=FIRST)


def test_rows_from_before_an_earlier_generators_last_id_need_a_node(box):
    space = ["--registry", "sqlite:ids.db"]
    box.run("registry", "init", *space, "--after-id", (MARCH + DAY - EPOCH_MS) << 22)
    assert "--node" in box.fails("backfill", *space, stdin=FIRST)
    assert parts(*backfill(box, *space, "--node", 9, stdin=FIRST)) == (MARCH, 9, 0)
    assert "choose another node" in box.fails("backfill", *space, "--node", 9, stdin=FIRST)
    assert "owns only" in box.fails("backfill", *space, "--node", 1024, stdin=FIRST, status=2)


def test_rows_that_would_spill_into_the_future_are_refused(box):
    space = ["--registry", "sqlite:ids.db"]
    box.run("registry", "init", *space, "--layout", "time:40,node:10,sequence:2,tick=1s")
    assert "which is in the future" in box.fails(
        "backfill", *space, stdin=lines([int(time.time()) - 60] * 40_000))


def test_a_temporary_file_that_cannot_grow_stops_it_before_anything_is_printed(box):
    message = box.fails(
        "backfill", "--memory", "1MiB", stdin=lines(range(MARCH, MARCH + 10**9, 10**4)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    assert "temporary file" in message and "--temp-dir" in message


def test_backfills_beside_each_other_and_live_generators_repeat_no_id(box, registry):
    box.env["ONCELY_REGISTRY"] = registry
    box.run("registry", "init", "--nodes", "0-7")
    gone = box.ids("-n", 5000)
    live = box.worker(registry)
    # These rows ask for the very ticks that the two generators have used.
    (box.folder / "times").write_text(lines([MARCH, *times_of(gone + live.mint(5000))]))
    runs = [box.start([ONCELY, "backfill", "times"], stdout=subprocess.PIPE) for _ in range(3)]
    live.mint(5000)
    filled = b"".join(run.communicate(timeout=60)[0] for run in runs).decode()
    live.mint(5000)
    later = box.ids("-n", 5000)
    report = box.json("audit", stdin=filled + lines(gone + live.ids + later))
    assert (report["count"], report["duplicates"]) == (3 * 10_001 + 25_000, 0)


def test_progress_shows_on_a_terminal(box):
    box.run("registry", "init")
    with terminal() as (screen, device):
        process = box.start([ONCELY, "backfill"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                            stderr=device, bufsize=0)
        for _ in range(300):
            process.stdin.write(lines([MARCH] * 5000).encode())
            if select.select([screen], [], [], 0.2)[0]:
                break
        process.stdin.close()
        assert process.wait(60) == 0
        assert b"times read" in os.read(screen, 1000)


def test_python_gives_ids_that_the_command_does_not(box):
    program = """
from datetime import datetime, timedelta, timezone
import oncely

admin = oncely.Admin("local")
march = datetime(2025, 3, 1, 17, 30, tzinfo=timezone(timedelta(hours=8)))
assert admin.backfill([]) == []
for wrong in datetime(2025, 3, 1), march.replace(year=2023), None:
    try:
        admin.backfill([march, wrong])
    except (oncely.InvalidArgumentError, TypeError) as error:
        assert "times[1]" in str(error), error
    else:
        raise AssertionError(wrong)
print(*admin.backfill(march + timedelta(days) for days in (1, 0, 0)),
      *admin.backfill([march], node=77))
"""
    *ids, chosen = map(int, box.execute([sys.executable, "-B", "-c", program],
                                        env={"PYTHONPATH": f"{BIN.parent}/python"}).stdout.split())
    assert times_of(ids) == [MARCH + DAY, MARCH, MARCH] and parts(chosen) == (MARCH, 77, 0)
    assert len({*ids, chosen, *backfill(box, stdin=lines([SECOND, FIRST, FIRST]))}) == 7


def peak_kib_of_backfill(box, rows, *flags):
    """Backfills times that are spread over a year in no order, and has `audit` count the IDs."""
    script = (f'BEGIN {{ for (i = 0; i < {rows}; ++i) '
              f'printf "%d.%03d\\n", {EPOCH_MS // 1000} + rand() * 31536000, rand() * 1000 }}')
    box.execute(["sh", "-c", f"awk '{script}' > times"], timeout=1200)
    start = time.monotonic()
    process = box.start([ONCELY, "backfill", "times", *flags], stdout=subprocess.PIPE, bufsize=0)
    with open(box.folder / "ids", "wb") as ids:
        # The kernel's own figure at exit would include this interpreter, from before the exec.
        while chunk := process.stdout.read(1 << 20):
            ids.write(chunk)
            with open(f"/proc/{process.pid}/status") as status:
                if found := re.search(r"VmHWM:\s*(\d+)", status.read()):
                    peak_kib = int(found[1])
    assert process.wait(60) == 0
    print(f"{rows:,} rows: {time.monotonic() - start:.0f} s, peak RSS {peak_kib / 1024:.0f} MiB")
    report = box.json("audit", "ids", timeout=1200)
    assert (report["count"], report["duplicates"]) == (rows, 0)
    for name in "times", "ids":
        (box.folder / name).unlink()
    return peak_kib


def test_memory_stays_bounded(box):
    few, many = (peak_kib_of_backfill(box, rows, "--memory", "2MiB") for rows in (20_000, 600_000))
    assert many - few < 4096


@pytest.mark.long
def test_100_million_rows_fit_in_the_default_memory(box):
    assert peak_kib_of_backfill(box, 100_000_000) < 300 * 1024
