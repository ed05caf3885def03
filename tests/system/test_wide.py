"""UUIDs, ULIDs and KSUIDs on the command line, and beside other implementations."""

import ctypes
import json
import re
import subprocess
import time
import uuid

import pytest

from harness import BIN, ONCELY, ROOT, faketime_library, rising

KINDS = ["uuid7", "uuid7-precise", "uuid4", "ulid", "ulid-monotonic", "ksuid"]
ORDERED = ["uuid7", "uuid7-precise", "ulid-monotonic"]
APRIL_MS = 1775174400000


def new(box, kind, count, *options):
    return box.run("new", kind, "-n", count, *options).stdout.split()


def inspect(box, texts, status=0):
    output = box.run("inspect", "--json", stdin="\n".join(texts), status=status).stdout
    return [json.loads(line) for line in output.splitlines()]


def convert(box, form, texts):
    return box.run("convert", "--to", form, stdin="\n".join(texts)).stdout.split()


@pytest.mark.parametrize("kind", KINDS)
def test_new_needs_no_registry_and_inspect_knows_the_kind(box, kind):
    start = int(time.time()) * 1000
    ids = new(box, kind, 10_000)
    assert len(set(ids)) == 10_000 and rising(ids) == (kind in ORDERED)
    assert not box.local_file.exists()
    found = box.json("inspect", box.json("new", kind)["id"])
    assert kind.startswith(found["kind"])
    assert kind == "uuid4" or start <= found["unix_ms"] <= time.time() * 1000


@pytest.mark.parametrize("kind", ["uuid7", "ulid", "ksuid"])
def test_a_backfill_has_its_time_and_lies_in_that_days_range(box, kind):
    ids = new(box, kind, 50, "--at", "2026-04-03")
    assert {found["unix_ms"] for found in inspect(box, ids)} == {APRIL_MS}
    window = ["range", "--kind", kind, "--from", "2026-04-03", "--to", "2026-04-04"]
    day = box.json(*window)
    next_day = new(box, kind, 1, "--at", "2026-04-04")[0]
    assert day["first"] <= min(ids) and max(ids) <= day["last"] < next_day
    sql = box.run(*window, "--sql", "id")
    column = 'id COLLATE "C"' if kind == "ksuid" else "id"
    assert sql.stdout == f"{column} BETWEEN '{day['first']}' AND '{day['last']}'\n"
    assert ("COLLATE" in sql.stderr) == (kind == "ksuid")


@pytest.mark.parametrize("arguments, words", [
    ("new uuid4 --at now", "does not apply"),
    ("new ulid-monotonic --at now", "does not apply"),
    ("new uuid7 --node 1", "does not apply"),
    ("new ksuid --at 2010-01-01", "2014-05-13"),
    ("new uuid", "uuid7"),
    ("range --kind uuid4 --from -1h --to now", "holds no time"),
    ("range --kind ulid --layout twitter --from -1h --to now", "only to --kind snowflake"),
    ("convert --to octal", "one of uuid, ulid"),
])
def test_what_makes_no_sense_is_refused(box, arguments, words):
    assert words in box.fails(*arguments.split(), status=2)


@pytest.mark.parametrize("kind", ORDERED)
def test_order_survives_a_clock_that_steps_back(box, kind):
    clock = box.clock()
    process = box.start([ONCELY, "new", kind, "-n", 10**9, "--rate", 2000], clock.env,
                        stdout=subprocess.PIPE, text=True)
    ids = [process.stdout.readline().strip()]
    clock.set(-3600)
    # Until the time has stood still for more IDs than the rate lets out in one millisecond.
    time_digits = 10 if kind.startswith("ulid") else 13
    while len(ids) < 500 or ids[-500][:time_digits] != ids[-1][:time_digits]:
        ids.append(process.stdout.readline().strip())
        assert ids[-1] > ids[-2] and len(ids) < 100_000


def test_a_full_counter_moves_on_to_the_next_millisecond(box):
    stopped = {"LD_PRELOAD": faketime_library(), "FAKETIME": "2026-04-03 00:00:00", "TZ": "UTC",
               "FAKETIME_DONT_FAKE_MONOTONIC": "1", "LC_ALL": "C"}
    box.execute(["sh", "-c", "oncely new uuid7 -n 1_050_000 > ids && sort -cu ids"], env=stopped)
    ends = box.execute(["sed", "-n", "1p;$p", "ids"]).stdout.split()
    (box.folder / "ids").unlink()
    first, last = [found["unix_ms"] - APRIL_MS for found in inspect(box, ends)]
    assert first == 0 and last in (1, 2)


def test_a_false_urandom_is_never_taken_for_entropy(box):
    broken = "strace -o /dev/null -e inject=getrandom:error=ENOSYS oncely new uuid4"
    assert uuid.UUID(box.execute(broken.split()).stdout.strip()).version == 4
    script = f"mount --bind /dev/zero /dev/urandom && {broken}"
    result = box.execute(["unshare", "--map-root-user", "--mount", "sh", "-c", script], status=1)
    assert result.stdout == "" and "no source of randomness" in result.stderr


def test_inspect_decides_by_length_and_explains_what_is_no_id(box):
    good = inspect(box, ["1" * 19, "1" * 26, "1" * 27, "1" * 32, "urn:uuid:" + "1" * 32])
    assert [found["kind"] for found in good] == ["snowflake", "ulid", "ksuid", "uuid", "uuid"]
    bad = inspect(box, ["8" * 26, "0" * 20 + "U" * 6, str(uuid.uuid4())[:-1], "a" * 22, "a" * 25],
                  status=1)
    assert [found.get("position") for found in bad] == [0, 20, 35, None, None]
    assert "unmask" in bad[3]["error"] and "25 characters" in bad[4]["error"]
    special = inspect(box, ["0" * 32, "F" * 32])
    assert [found["special"] for found in special] == ["nil", "max"]


def test_inspect_points_out_a_mac_address_unless_the_node_is_made_up(box):
    card, made_up = uuid.uuid1(node=0x00A0C91E6BF6), uuid.uuid1(node=0x01A0C91E6BF6)
    version_6 = "1ec9414c-232a-6b00-b3c8-00a0c91e6bf6"
    results = inspect(box, [str(card), version_6, str(made_up)])
    warnings = [found.get("warning", "") for found in results]
    assert ["00:a0:c9:1e:6b:f6" in warning for warning in warnings] == [True, True, False]
    assert not warnings[2]


def test_the_diagram_holds_every_bit(box):
    for text in [str(uuid.uuid1()), *(new(box, kind, 1)[0] for kind in ("uuid7", "ulid", "ksuid"))]:
        digits = box.json("inspect", text)["hex"]
        rows = re.findall(r"^[ 01]+$", box.run("inspect", text).stdout, re.M)
        assert "".join(rows).replace(" ", "") == f"{int(digits, 16):0{4 * len(digits)}b}"


def test_convert_reports_what_it_cannot_and_goes_on(box):
    lines = "\ufeff01arz3ndektsv4rrffq69g5fav\r\n\n12345\n" + "x" * 100_000 + "\n" + "0" * 32
    result = box.run("convert", "--to", "uuid", stdin=lines, status=1)
    assert result.stdout.split() == ["01563e3a-b5d3-d676-4c61-efb99302bd5b", str(uuid.UUID(int=0))]
    assert "128 bits" in result.stderr and len(result.stderr.splitlines()) == 2
    assert box.json("convert", "--to", "hex", "0" * 26) == {"input": "0" * 26, "hex": "0" * 32}


def test_python_agrees(box):
    for version in (4, 7):
        for text in new(box, f"uuid{version}", 200):
            ours = uuid.UUID(text)
            assert (str(ours), ours.version, ours.variant) == (text, version, uuid.RFC_4122)
    theirs = [uuid.uuid1(), uuid.uuid3(uuid.NAMESPACE_DNS, "a"), uuid.uuid4(),
              uuid.uuid5(uuid.NAMESPACE_URL, "b")]
    found = inspect(box, [each.urn for each in theirs])
    assert [(f["hex"], f["version"]) for f in found] == [(t.hex, t.version) for t in theirs]
    assert found[0]["unix_ms"] == theirs[0].time // 10_000 - 12_219_292_800_000


def test_libuuid_agrees(box):
    libuuid = ctypes.CDLL("libuuid.so.1")
    raw, text = ctypes.create_string_buffer(16), ctypes.create_string_buffer(37)
    for found in inspect(box, new(box, "uuid4", 100) + new(box, "uuid7", 100)):
        assert libuuid.uuid_parse(found["input"].encode(), raw) == 0
        assert (raw.raw.hex(), libuuid.uuid_type(raw)) == (found["hex"], found["version"])
    theirs = {}
    for _ in range(100):
        libuuid.uuid_generate_random(raw)
        libuuid.uuid_unparse_upper(raw, text)
        theirs[text.value.decode()] = raw.raw.hex()
    assert convert(box, "hex", theirs) == list(theirs.values())
    version_1, when = uuid.uuid1(), (ctypes.c_long * 2)()
    libuuid.uuid_time(version_1.bytes, when)
    assert box.json("inspect", version_1)["unix_ms"] == when[0] * 1000 + when[1] // 1000


def test_npms_uuid_agrees(box, javascript):
    ours = inspect(box, [text for kind in KINDS[:3] for text in new(box, kind, 100)])
    read, made = javascript("""
        import * as uuid from "uuid";
        console.log(JSON.stringify([
          input.ids.map(id => [uuid.version(id), Buffer.from(uuid.parse(id)).toString("hex")]),
          [uuid.v1, uuid.v6, uuid.v7].map(make => make({msecs: input.msecs}))]));
    """, {"ids": [found["input"] for found in ours], "msecs": APRIL_MS + 123})
    assert read == [[found["version"], found["hex"]] for found in ours]
    assert [(found["version"], found["unix_ms"]) for found in inspect(box, made)] == [
        (version, APRIL_MS + 123) for version in (1, 6, 7)]


def test_npms_ulid_agrees(box, javascript):
    ours = new(box, "ulid", 200)
    times, uuids, made = javascript("""
        import {decodeTime, monotonicFactory, ulidToUUID} from "ulid";
        const next = monotonicFactory();
        console.log(JSON.stringify([input.map(id => decodeTime(id)),
                                    input.map(id => ulidToUUID(id)),
                                    Array.from({length: 50}, () => next(12345))]));
    """, ours)
    assert times == [found["unix_ms"] for found in inspect(box, ours)]
    assert [text.lower() for text in uuids] == convert(box, "uuid", ours)
    assert convert(box, "ulid", uuids) == ours
    numbers = [int(digits, 16) for digits in convert(box, "hex", made)]
    assert numbers == list(range(numbers[0], numbers[0] + 50)) and numbers[0] >> 80 == 12345


def test_the_ids_component_needs_no_registry_client_and_works_around_main(box):
    box.execute(["cmake", "--install", BIN.parent, "--prefix", box.folder / "prefix"])
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
              for name in ("fmt", "SQLite3", "CURL", "PostgreSQL")]
    box.execute(["cmake", "-S", ROOT / "tests" / "programs" / "ids_only", "-B", "build",
                 f"-DCMAKE_PREFIX_PATH={box.folder}/prefix", *hidden], timeout=600)
    box.execute(["cmake", "--build", "build"], timeout=600)
    listing = box.execute(["ldd", "build/ids_only"]).stdout
    linked = set(re.findall(r"^\s*lib([\w+]+)\.so", listing, re.M))
    assert linked - {"c", "m", "gcc_s", "stdc++", "pthread", "dl"} == {"crypto"}
    ids = box.execute(["build/ids_only"]).stdout.split()
    assert len(set(ids)) == 18_000 and rising(ids[0::3]) and rising(ids[1::3])
