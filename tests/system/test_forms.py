"""The layout js53, base 32 and TypeIDs, in the command, the service and Python."""

import json
import sys
import time
import uuid

import pytest

from clients.forms import BAD_PREFIXES, SUFFIX, UUID, VECTORS, decode, encode
from harness import BIN, EPOCH_MS, rising
from servers.oncely import Service

WINDOW = ["--from", "2026-04-03", "--to", "2026-04-04"]


def python(box, program, *arguments):
    return box.execute([sys.executable, "-B", "-c", program, *arguments],
                       env={"PYTHONPATH": f"{BIN.parent}/python"}).stdout


def cases(name):
    if not VECTORS.is_dir():
        pytest.skip("../shared/vectors is not beside this clone")
    return json.loads((VECTORS / f"typeid-{name}.json").read_text())


def test_js53_fits_a_javascript_number_to_its_end(box):
    layout = box.json("layout", "js53")
    assert (layout["nodes"], layout["ids_per_second"], layout["end"][:4]) == (32, 128_000, "2093")
    ids = box.ids("--layout", "js53", "-n", 1000)
    assert rising(ids) and abs((ids[0] >> 12) + EPOCH_MS - time.time() * 1000) < 60_000
    assert int(box.json("range", "--from", "now", "--to", "2100-01-01")["last"]) == 2**53 - 1
    assert "warning" not in box.json("inspect", ids[0])
    assert box.json("inspect", ids[0], "--layout", "default")["fits"][-1] == "js53"
    assert box.run("annotate", stdin=f"{ids[0]} {time.time_ns() // 10**6}").stdout.count("[") == 1


def test_base32_is_minted_converted_and_sorts_as_the_numbers_do(box):
    texts = box.run("new", "--text", "base32", "-n", 5000).stdout.split()
    numbers = box.run("convert", "--to", "decimal", stdin="\n".join(texts)).stdout.split()
    assert rising(texts) and [int(n) for n in numbers] == [decode(text.lower()) for text in texts]
    assert box.run("convert", "--to", "base32", stdin="\n".join(numbers)).stdout.split() == texts
    assert box.json("inspect", texts[0].lower())["id"] == numbers[0]
    assert box.json("range", *WINDOW, "--text", "base32") == {
        end: encode(int(number), 13).upper() for end, number in box.json("range", *WINDOW).items()}
    assert " BETWEEN '0" in box.run("range", *WINDOW, "--text", "base32", "--sql", "id").stdout
    assert "decimal, base32 or hex" in box.fails("new", "--text", "base64", status=2)
    assert "does not apply" in box.fails("new", "ulid", "--text", "base32", status=2)


def test_the_service_writes_base32_and_checks_a_prefix(box):
    service = Service(box)
    [text], [number] = service.ids("text=base32"), service.ids()
    assert 0 < int(number) - decode(text.lower()) < 60_000 << 22
    reply = service.exchange(b"ID.NEXT snowflake base32\r\nID.NEXT\r\nQUIT\r\n", service.resp_port)
    assert reply.split()[::2] == [b"$13", b"$18", b"+OK"]
    for query in ("text=octal", "kind=typeid&prefix=User", "prefix=user", "kind=ulid&text=hex"):
        assert service.request(f"/v1/ids?{query}").status == 400, query
    assert service.request("/v1/range?from=2026-04-03&to=2026-04-04&kind=typeid&prefix=a").json() \
        == box.json("range", *WINDOW, "--kind", "typeid", "--prefix", "a")


def test_a_typeid_holds_a_rising_uuid7(box):
    ids = box.run("new", "typeid", "--prefix", "api_key", "-n", 1000).stdout.split()
    value = uuid.UUID(int=decode(ids[0].removeprefix("api_key_")))
    assert rising(ids) and value.version == 7
    found = box.json("inspect", ids[0])
    assert (found["kind"], found["prefix"], found["uuid"]) == ("typeid", "api_key", str(value))
    old = box.run("new", "typeid", "--at", "2024-06-01 02:00", "--zone", "Europe/Berlin").stdout
    assert decode(old.strip()) >> 80 == 1717200000000
    assert box.run("convert", "--to", "typeid", "--prefix", "a", UUID).stdout == f"a_{SUFFIX}\n"
    assert "no prefix" in box.run("range", *WINDOW, "--kind", "typeid").stderr
    for prefix in BAD_PREFIXES[:8]:
        assert "--prefix" in box.fails("new", "typeid", "--prefix", prefix, status=2)


def test_the_command_and_the_library_pass_the_typeid_specifications_cases(box):
    valid, invalid = cases("valid"), [case["typeid"] for case in cases("invalid")]
    assert len(valid) > 5 and len(invalid) > 15
    for case in valid:
        assert box.json("convert", "--to", "uuid", case["typeid"])["uuid"] == case["uuid"]
        assert box.json("convert", "--to", "typeid", "--prefix", case["prefix"],
                        case["uuid"])["typeid"] == case["typeid"]
    lines = box.run("inspect", "--json", *invalid, status=1).stdout.splitlines()
    accepted = [found for found in map(json.loads, lines) if "error" not in found]
    # The one case that only has a space in front is read as any pasted ID is.
    assert [found["input"] for found in accepted] == [text for text in invalid if text[:1] == " "]
    python(box, """if True:
        import json, sys, oncely, pytest
        for case in json.loads(sys.argv[1]):
            prefix, value = oncely.typeid_parse(case["typeid"])
            assert (prefix, str(value)) == (case["prefix"], case["uuid"])
            assert oncely.typeid_format(prefix, value) == case["typeid"]
        for text in json.loads(sys.argv[2]):
            pytest.raises(oncely.InvalidIdError, oncely.typeid_parse, text)
        """, json.dumps(valid), json.dumps(invalid))


def test_python_has_the_forms(box):
    python(box, f"""if True:
        from datetime import datetime, timedelta, timezone
        import oncely, pytest
        assert oncely.to_base32("392377999526722829") == "0AWG1PRQQFZ8D"
        assert oncely.from_base32("oawg1prqqfz8d") == 392377999526722829
        pytest.raises(oncely.InvalidIdError, oncely.from_base32, "392377999526722829")
        assert oncely.typeid_format("user", "{UUID}") == "user_{SUFFIX}"
        assert oncely.typeid("user") < oncely.typeid("user")
        pytest.raises(oncely.InvalidArgumentError, oncely.typeid, "User")
        day = datetime(2026, 4, 3, tzinfo=timezone.utc)
        made = oncely.typeid_at("a", day)
        first, last = oncely.typeid_range("a", day, day + timedelta(milliseconds=1))
        assert first <= made <= last and oncely.typeid_time(last) == day
        assert oncely.Layout("seata").decompose(2207391485099498761).node == 245
        pytest.raises(oncely.InvalidArgumentError, oncely.Layout("seata").range, day, day)
        """)
