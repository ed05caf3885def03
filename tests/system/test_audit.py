"""`oncely audit` finds repeated IDs in bounded memory, and says where they stand."""

import collections
import datetime
import json
import os
import random
import resource
import select
import string
import subprocess
import uuid

import pytest

from harness import ONCELY, parts, terminal

START = 50_000_000_000


def make(tick, node=0, sequence=0):
    return (START + tick) << 22 | node << 12 | sequence


A, B, C = make(0, 1), make(5, 2), make(9, 1)


def lines(items):
    return "".join(f"{item}\n" for item in items)


def places(repeat):
    return [(place["file"], place["line"]) for place in repeat["places"]]


def test_a_generators_ids_are_clean(box):
    for form in ([], ["--json"]):
        report = box.json("audit", stdin=box.run("new", "-n", "10000", *form).stdout)
        assert (report["count"], report["duplicates"], report["invalid"]) == (10000, 0, 0)
        assert report["out_of_order"] == 0 and "warning" not in report


def test_it_says_where_duplicates_stand_and_what_they_share(box):
    (box.folder / "a").write_text(lines([A, "", C, B]))
    (box.folder / "empty").write_text("")
    arguments = ["audit", "a", "empty", "-"]
    report = box.json(*arguments, stdin=lines([B, "oops", B]), status=1)
    counts = [report[key] for key in ("count", "duplicates", "repeated_ids", "invalid")]
    assert counts == [5, 2, 1, 1]
    [repeat] = report["repeats"]
    assert (repeat["id"], repeat["node"], repeat["occurrences"]) == (str(B), 2, 3)
    assert repeat["time"] == box.json("inspect", B)["time"]
    assert places(repeat) == [("a", 4), ("stdin", 1), ("stdin", 3)]
    assert report["nodes"] == [{"node": 1, "count": 2}, {"node": 2, "count": 3}]
    assert (report["lowest"], report["highest"], report["span_ms"]) == (str(A), str(C), 9)
    assert (report["out_of_order"], report["max_lag_ms"]) == (1, 4)
    assert report["max_lag_at"] == {"file": "a", "line": 4}
    text = box.run(*arguments, stdin=lines([B, "oops", B]), status=1).stdout
    assert all(words in text for words in ("a:4, stdin:1, stdin:3", 'stdin:2  "oops"', "node 2"))


@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
def test_it_agrees_with_a_plain_count_in_memory_and_on_disk(box, memory):
    rng = random.Random(1)
    ids = [make(rng.randrange(10**7), rng.randrange(9)) for _ in range(200_000)]
    for _ in range(300):
        first, at = make(rng.randrange(-5, 0), 3, rng.randrange(4096)), rng.randrange(len(ids))
        ids[at:at] = range(first, first + rng.randrange(300))
    (box.folder / "tmp").mkdir()
    report = box.json("audit", "--memory", memory, "--temp-dir", "tmp", stdin=lines(ids), status=1)
    where = collections.defaultdict(list)
    for line, number in enumerate(ids, 1):
        where[number].append(("stdin", line))
    repeated = sorted(number for number in where if len(where[number]) > 1)
    assert (report["count"], report["duplicates"]) == (len(ids), len(ids) - len(where))
    assert report["repeated_ids"] == len(repeated) > 100
    assert [(int(item["id"]), item["occurrences"], places(item)) for item in report["repeats"]] == [
        (number, len(where[number]), where[number][:10]) for number in repeated[:100]]
    assert {item["node"]: item["count"] for item in report["nodes"]} == collections.Counter(
        parts(number)[1] for number in ids)
    assert (report["spilled_bytes"] > 0) == (memory == "1MiB")
    assert not os.listdir(box.folder / "tmp")


@pytest.mark.parametrize("table", [
    f'id\tname\n{A}\t"Best pizza\n{B}\tx\n{A}\tsize 12"\n{C}\ty\n',
    f" note | user_id | id\n------+---------+---\n x | {B} | {A}\n a|b | {C} | {A}\n",
    f"title,id\nfoo,{A}\nEmpty set of mugs,{A}\n",
    f" id \n----\n {A}\n    \n(2 rows)\n\n",
], ids=["stray quotes", "shifted cells", "like a footer", "null"])
def test_an_odd_row_cannot_hide_a_fault(box, table):
    report = box.json("audit", "--column", "id", stdin=table, status=1)
    assert report["duplicates"] + report["invalid"] == 1


def base_text(number, digits, width):
    return "".join(digits[number // len(digits) ** i % len(digits)] for i in range(width))[::-1]


WIDE = {
    "uuid": (128, lambda number: str(uuid.UUID(int=number))),
    "ulid": (128, lambda number: base_text(number, "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 26)),
    "ksuid": (160, lambda number: base_text(
        number, string.digits + string.ascii_uppercase + string.ascii_lowercase, 27)),
}


def test_a_configured_registry_is_needed_only_for_snowflake_ids(box):
    missing = f"sqlite:{box.folder}/missing.db"
    configured = {"ONCELY_REGISTRY": missing}
    wide = lines(box.run("new", "uuid7", "-n", "3").stdout.split())
    assert box.json("audit", stdin=wide, env=configured)["count"] == 3
    assert "missing.db" in box.fails("audit", stdin=lines([A]), env=configured)
    assert "missing.db" in box.fails("audit", "--registry", missing, stdin=wide)
    for flag in ("--layout", "--registry-timeout"):
        assert flag in box.fails("audit", flag, "twiter", stdin=wide, status=2)


def test_a_stray_snowflake_among_wide_ids_is_read_by_the_given_layout(box):
    stdin = lines([uuid.uuid4(), 2**64 - 1])
    report = box.run("audit", "--layout", "discord", stdin=stdin, status=1).stdout
    assert "it is a snowflake, but the first ID was a uuid" in report


@pytest.mark.parametrize("kind", WIDE)
def test_wide_ids_are_compared_by_all_their_bits(box, kind):
    bits, text = WIDE[kind]
    rng = random.Random(2)
    top = 2**bits - 1
    numbers = [top, *(top ^ 1 << bit for bit in range(bits)), *range(2**64 - 3, 2**64 + 3)]
    numbers += [rng.getrandbits(bits) for _ in range(40_000)]
    again = text(numbers[-1]) if kind == "ksuid" else text(numbers[-1]).swapcase()
    report = box.json("audit", "--memory", "1MiB", status=1,
                      stdin=lines([*map(text, numbers), again, A]))
    assert (report["kind"], report["count"], report["invalid"]) == (kind, len(numbers) + 1, 1)
    assert [(item["id"], places(item)) for item in report["repeats"]] == [
        (text(numbers[-1]), [("stdin", len(numbers)), ("stdin", len(numbers) + 1)])]
    assert report["highest"] == text(top) and report["spilled_bytes"] > 0


def test_a_uuid_gives_its_time_if_it_has_one(box):
    report = box.json("audit", stdin="id\n019d50a4-0000-7000-8000-000000000000\n")
    assert report["earliest"] == datetime.datetime.utcfromtimestamp(
        0x019d50a40000 / 1000).isoformat(timespec="milliseconds") + "Z"
    assert "earliest" not in box.json("audit", stdin=lines([uuid.uuid4()]))


def test_the_list_of_nodes_is_bounded_too(box):
    report = box.json("audit", "--layout", "time:38,node:24,sequence:1",
                      stdin=lines(range(0, 2 * 140_000, 2)))
    assert (len(report["nodes"]), report["on_other_nodes"]) == (2**17, 140_000 - 2**17)


def test_memory_stays_bounded_and_so_do_the_lists(box):
    def audit(count):
        script = (f"(seq {A} 4194305 {A + 4194305 * (count - 1)}; yes {A} | head -n {count};"
                  f"yes x | head -n {count}) > ids")
        box.execute(["sh", "-c", script])
        # Its own high-water mark, read while it waits for its last input.
        os.mkfifo(box.folder / f"gate{count}")
        process = box.start([ONCELY, "audit", "ids", f"gate{count}", "--memory", "2MiB", "--json"],
                            stdout=subprocess.PIPE)
        with open(box.folder / f"gate{count}", "w"), open(f"/proc/{process.pid}/status") as status:
            peak_kib = int(status.read().split("VmHWM:")[1].split()[0])
        return json.load(process.stdout), peak_kib

    (_, least), (report, peak) = audit(1), audit(1_000_000)
    assert (report["duplicates"], report["invalid"]) == (1_000_000, 1_000_000)
    assert len(report["invalid_lines"]) == 100 and len(report["repeats"][0]["places"]) == 10
    assert peak - least < 4096


def test_a_temporary_file_that_cannot_grow_is_a_clear_error(box):
    (box.folder / "ids").write_text(lines(make(tick) for tick in range(200_000)))
    arguments = ["audit", "ids", "--memory", "1MiB"]
    message = box.fails(*arguments, preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "cannot write to a temporary file" in message and "--temp-dir" in message
    assert '"absent"' in box.fails(*arguments, env={"TMPDIR": "absent"})


def test_progress_shows_on_a_terminal(box):
    with terminal() as (screen, device):
        box.start(["sh", "-c", f"while seq {A} {A + 70000}; do sleep 0.2; done | oncely audit &"
                   "read _; kill $!"], stdin=subprocess.PIPE, stderr=device)
        assert select.select([screen], [], [], 60)[0]
        assert b"IDs read" in os.read(screen, 1000)
        box.processes[-1].communicate(b"\n")
