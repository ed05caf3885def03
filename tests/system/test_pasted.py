"""IDs as people paste them and as databases export them, checked by plain arithmetic."""

import base64
import json
import urllib.parse
import uuid

import pytest

from clients.forms import encode
from servers.oncely import Service

TWEET = "1567881733600600065"
OURS = "209715200000004096"
UUID7 = "018e3f04-0218-7f62-8f86-6a3cfe5a42fb"
ULID_HEX, ULID = "0190b7f8bb8582b5c9428533325b988a", "01J2VZHEW5GATWJGM56CS5Q64A"
KSUID, OBJECT_ID = "24OnhzwMpa4sh0NQmTmICTYuFaD", "64ff86f4f20640cbbaa30c3b"
TYPE_ID = "user_01h455vb4pex5vsknk084sn02q"
NEGATIVE = "-9223372036854775793"


def inspect(box, texts, *flags, status=0):
    result = box.run("inspect", "--json", *flags, "--", *texts, status=status)
    return [json.loads(line) for line in result.stdout.splitlines()]


def ids_in(found):
    return [one.get("id", one["input"]) for one in [found, *found.get("also", [])]]


def audit(box, rows, *flags):
    return box.json("audit", *flags, stdin="\n".join(rows), status=None)


def exports(data):
    """Returns the ways in which databases and programs write these bytes."""
    digits = data.hex()
    return [f"0x{digits}", f"0x{digits.upper()}", f"\\x{digits}", f"\\\\x{digits}", f"x'{digits}'",
            f"X'{digits.upper()}'", digits, digits.upper(), base64.b64encode(data).decode(),
            base64.urlsafe_b64encode(data).decode()]


def test_hex_and_base64_of_every_width_are_read(box):
    assert box.run("convert", "--to", "ulid", f"0x{ULID_HEX}").stdout == f"{ULID}\n"
    assert box.run("convert", "--to", "uuid", "yO2rw/c4TKO2jauSqRR4ow==", "yO2rw_c4TKO2jauSqRR4ow"
                   ).stdout.split() == ["c8edabc3-f738-4ca3-b68d-ab92a91478a3"] * 2
    for digits, usual in {"161d8192c8d7a002": "1593572310593806338", uuid.UUID(UUID7).hex: UUID7,
                          "0e83ad5f813e2acc444a54f1bea9f326e8a5b2c1": KSUID}.items():
        forms = exports(bytes.fromhex(digits))
        for found in inspect(box, forms, "--layout", "twitter"):
            assert (ids_in(found), found["hex"]) == ([usual], digits), found
        # Each form is also the first row once, where it could pass for a header.
        for form in forms[::2]:
            report = audit(box, [form, form, forms[0]])
            assert (report["count"], report["duplicates"], report["invalid"]) == (3, 2, 0), form
    assert [one["id"] for one in inspect(box, [hex(int(OURS)), f"{int(OURS):X}"])] == [OURS] * 2


def test_an_id_is_found_in_links_and_other_text(box):
    around = ["https://example.com/someone/status/%s", "https://example.com/%s/photo/1?s=20&t=x1",
              "<@%s>", "<@!%s>", "<#%s>", "<:wave:%s>", "%s_12345678", "order %s failed.", "(%s)",
              "urn%%3Ali%%3Aactivity%%3A%s", "a%%20%s", '{"id":"%s","n":1}', "\x1b[1;31m%s\x1b[0m",
              "ORD-%s", "%s.json", "订单%s失败", "WHERE id = '%s';"]
    found = inspect(box, [form % TWEET for form in around], "--layout", "twitter")
    assert {one["time"] for one in found} == {"2022-09-08T14:25:09.781Z"}
    assert all("also" not in one and ("read_as" in one or "prefix" in one) for one in found)
    wide = [UUID7, ULID, KSUID, OBJECT_ID, TYPE_ID, "0AWG1PRQQFZ8D"]
    found = inspect(box, [f"GET /things/{text}?x=1" for text in wide], "--layout", "tsid")
    assert [ids_in(one)[0] for one in found] == [*wide[:-1], "392377999526722829"]
    found = inspect(box, [f'ObjectId("{OBJECT_ID}")', 'BinData(4, "AY4/BAIYf2KPhmo8/lpC+w==")',
                          f"UNHEX('{uuid.UUID(UUID7).hex}')", f"'\\x{uuid.UUID(UUID7).hex}'::bytea",
                          base64.b64encode(f"Order:{OURS}".encode()).decode()])
    assert [ids_in(one) for one in found] == [[OBJECT_ID], [UUID7], [UUID7], [UUID7], [OURS]]


def test_what_pasting_adds_is_ignored(box):
    for text in (OURS, UUID7, "1000"):
        forms = [f"“{text}”", f"‘{text}’,", f"`{text}`", f"{text},", f'"{text}";', f"{text}.",
                 f"\u200b{text}", f"{text[:2]}\u200b{text[2:]}", f"\u2068{text}\u2069\u00a0",
                 text.replace("-", "\u2011")]
        assert [ids_in(one) for one in inspect(box, forms)] == [[text]] * len(forms)
    grouped = [f"{int(OURS):,}".replace(",", mark) for mark in ",. _'\u202f"]
    assert {one["id"] for one in inspect(box, grouped)} == {OURS}


def test_what_is_damaged_is_not_read_as_another_id(box):
    texts = {f"{OURS}.00": "digits were lost", "2.0971520000000410E+17": "digits were lost",
             f"{OURS}x": "only the digits", UUID7[:-1]: "ends early", "1" + UUID7: "dashes",
             "VXNlcjoxMjM=": '"User:123"', "12345678901O3": "only the digits",
             "-1": "never negative", "0AWG1PRQQFZ8U": "other than U", TYPE_ID[:-1]: "26 characters",
             "https://example.com/status/20": "no ID was found", f"{OURS} " * 300: "too long",
             " ".join(str(int(OURS) + i) for i in range(21)): "over 20 IDs"}
    for found in inspect(box, texts, status=1):
        assert texts[found["input"]] in found["error"]


def test_a_prefix_is_shown_and_belongs_to_the_id(box):
    found = inspect(box, [f"usr_{KSUID}", f"org_{ULID}", f"sk_live_{UUID7}", f"ORD-{OURS}"])
    assert [(one["prefix"], one["kind"]) for one in found] == [
        ("usr", "ksuid"), ("org", "ulid"), ("sk_live", "uuid"), ("ORD", "snowflake")]
    assert found[0]["unix_ms"] == 1643510623000
    for text in (f"usr_{KSUID}", TYPE_ID):
        report = audit(box, [text, "a" + text, text])
        assert report["repeats"][0]["id"] == text and report["duplicates"] == 1
        assert "each prefix by itself" in report["invalid_lines"][0]["error"]


def test_two_readings_are_both_shown(box):
    link = f"https://example.com/channels/{OURS}/{int(OURS) + 1}"
    found = inspect(box, ["0812345670000", "0404432140700000", link, f"0x{ULID_HEX}", TYPE_ID[5:]])
    assert [ids_in(one) for one in found] == [
        ["289430086353944576", "812345670000"], [str(0x0404432140700000), "404432140700000"],
        [OURS, str(int(OURS) + 1)], [str(uuid.UUID(ULID_HEX)), ULID], [TYPE_ID[5:]] * 2]
    assert [one["kind"] for one in (found[4], *found[4]["also"])] == ["ulid", "typeid"]
    assert all("warning" in one for one in found)
    assert box.run("inspect", link).stdout.count("unix_ms") == 2
    assert ids_in(box.json("inspect", "0812345670000", "--text", "decimal")) == ["812345670000"]
    assert "masked token" in box.json("inspect", "yO2rwAc4TKO2jauSqRR4ow")["warning"]
    assert "2026-04-03T14:30:00" in box.json("inspect", 1775226600000)["warning"]


def test_a_command_that_needs_one_reading_never_chooses_in_silence(box):
    digits, number = "0812345670000", "289430086353944576"
    assert "--text base32" in box.fails("convert", "--to", "decimal", digits)
    assert box.run("convert", "--to", "decimal", "--text", "base32", digits).stdout[:-1] == number
    column = box.run("convert", "--to", "decimal", stdin=f"0AWG1PRQQFZ8D\n{digits}\n")
    assert column.stdout.split()[1] == number
    assert "2 IDs" in box.fails("convert", "--to", "hex", f"{OURS}/{TWEET}")
    assert "only its part" in box.run("convert", "--to", "hex", f"/status/{TWEET}").stderr
    (box.folder / "key").write_text("00" * 32)
    masked = [box.run("mask", "--key-file", "key", *more) for more in (
        [number], [digits, "--text", "base32"], [digits])]
    assert masked[0].stdout == masked[1].stdout != masked[2].stdout and "--text" in masked[2].stderr

    rows = ["0AWG1PRQQFZ8D", digits, "0awg1prqqfz8d"]
    assert audit(box, rows)["lowest"] == digits and audit(box, rows)["duplicates"] == 1
    assert "--text" in audit(box, rows[1:])["invalid_lines"][0]["error"]
    assert audit(box, rows[1:], "--text", "base32")["invalid"] == 0
    assert audit(box, [OURS, "1234567890O23"])["invalid"] == 1


def test_one_odd_row_does_not_change_how_its_column_is_read(box):
    (box.folder / "key").write_text("00" * 32)
    for rows in (["1234567890123", "12345678901Z3"], ["1618192083970002", "161d8192c8d7a002"],
                 ["0AWG1PRQQFZ8D", "0"]):
        for command in (["mask", "--key-file", "key"], ["convert", "--to", "hex"]):
            result = box.run(*command, stdin="\n".join([*rows, rows[0]]), status=1)
            first, last = result.stdout.split()
            assert first == last
    rows = ["0x161d8192c8d7a002", "161d8192c8d7a003", "1618192083970002", "0x1618192083970002"]
    assert audit(box, rows, "--layout", "twitter")["duplicates"] == 1
    assert "--text hex" in audit(box, ["0581234500000000"])["warning"]


def test_no_id_passes_for_a_header_and_no_header_for_an_id(box):
    for prefix in ("", "usr_", "customer_"):
        rows = [prefix + text for text in ("0AWGXPRQQFZHA", "0AWGXPRQQFZHA", "0812345670000")]
        report = audit(box, rows)
        assert (report["kind"], report["count"], report["duplicates"]) == ("snowflake", 3, 1)
    for header in ("ORDER_SNOWFLAKE_ID_SEQ", "CustomerOrderIdMapping", "2ndOrderTotal"):
        assert audit(box, [header, OURS, OURS])["duplicates"] == 1


def test_mongodbs_exports_are_audited(box):
    for rows in (["_id,n", *[f"ObjectId({OBJECT_ID}),1"] * 2],
                 [json.dumps({"_id": {"$oid": OBJECT_ID}})] * 2):
        assert audit(box, rows, "--column", "_id")["repeats"][0]["id"] == OBJECT_ID


def test_a_negative_id_keeps_its_bits(box):
    signed, again, inside = inspect(box, [NEGATIVE, "800000000000000f", f"id={NEGATIVE};"],
                                    "--layout", "twitter")
    assert signed["hex"] == again["hex"] == inside["hex"] == "800000000000000f"
    assert signed["sequence"] == 15 and "time" not in signed
    assert all(words in signed["warning"] for words in ("sign bit", "2080-07-10", "1941-02-27"))
    assert box.json("inspect", NEGATIVE, "--layout", "discord")["unix_ms"] == 1420070400000 + 2**41
    assert audit(box, ["0x800000000000000f"])["highest"] == NEGATIVE
    assert NEGATIVE in box.run("convert", "--to", "decimal", "0x800000000000000f").stderr
    for layout in ("twitter", "discord"):
        report = audit(box, [NEGATIVE, TWEET, "-9223372036854775792", NEGATIVE], "--layout", layout)
        assert (report["invalid"], [one["id"] for one in report["repeats"]]) == (0, [NEGATIVE])


def test_an_absurd_date_gets_a_warning_in_every_format(box):
    absurd = ["065e5a96-172c-771e-8000-bbac546447e1", "00000000-0001-7fff-89d7-248a82d9f111",
              "7" + ULID[1:], "a" + "0" * 26, "f" + OBJECT_ID[1:], "user_1" + TYPE_ID[6:]]
    assert all("implausible" in found["warning"] for found in inspect(box, absurd))
    assert not any("warning" in found for found in inspect(box, [UUID7, ULID, KSUID, OBJECT_ID]))
    assert "implausible" in audit(box, [UUID7, absurd[0]])["warning"]


@pytest.mark.parametrize("original", [UUID7, "c232ab00-9414-11ec-b3c8-9f6bdeced846",
                                      "c8ed0bc3-f738-4ca3-b68d-ab92a91478a3"])
def test_swapped_bytes_get_a_hint(box, original):
    data = uuid.UUID(original).bytes
    stored = {"Guid": uuid.UUID(original).bytes_le,
              "MySQL": data[6:8] + data[4:6] + data[:4] + data[8:],
              "Java": data[7::-1] + data[:7:-1]}
    for name, swapped in stored.items():
        warning = box.json("inspect", uuid.UUID(bytes=swapped))["warning"]
        [hint] = [part for part in warning.split("; ") if original in part]
        assert name in hint and "MAC" not in warning
        assert original in box.run("convert", "--to", "uuid", "0x" + swapped.hex()).stderr
    assert "byte order" not in box.json("inspect", original).get("warning", "")


def test_a_little_endian_number_gets_a_hint(box):
    assert OURS in box.json("inspect", "0x" + int(OURS).to_bytes(8, "little").hex())["warning"]


def test_other_sites_layouts_are_suggested_and_decoded(box):
    found = box.json("inspect", "https://discord.com/users/381887113391505410")
    assert found["fits"] == ["discord"] and "2017-11-19" in found["warning"]
    video, post = 6857015244913495297, 1700000000123 << 22 | 12345
    assert "tiktok" in box.json("inspect", video)["fits"]
    assert "--layout linkedin" in box.run("inspect", post).stdout
    assert box.json("inspect", video, "--layout", "tiktok")["time"] == "2020-08-04T06:41:13.000Z"
    assert box.json("inspect", post, "--layout", "linkedin")["unix_ms"] == 1700000000123
    found = box.json("inspect", "0AWG1PRQQFZ8D", "--layout", "tsid")
    assert (found["id"], found["time"]) == ("392377999526722829", "2022-12-18T18:10:05.117Z")
    found = box.json("inspect", OBJECT_ID)
    assert (found["kind"], found["time"]) == ("objectid", "2023-09-11T21:30:28.000Z")
    assert audit(box, [OBJECT_ID, OBJECT_ID.upper()])["duplicates"] == 1
    assert "no kind of ID" in box.fails("new", "objectid", status=2)


def test_a_layout_with_its_node_first_is_decoded_and_never_minted(box):
    layout = ["--layout", "node:10,time:41,sequence:12,epoch=1588435200000"]
    found = box.json("inspect", 2207391485099498761, *layout)
    assert (found["layout"], found["node"], found["time"], found["sequence"]) == (
        "seata", 245, "2025-03-11T06:26:21.629Z", 3337)
    report = audit(box, ["2207391485099498761"], *layout)
    assert (report["nodes"][0]["node"], report["earliest"]) == (245, found["time"])
    for command in (["new"], ["registry", "init"], ["sql", "postgres"], ["backfill"]):
        assert "only be decoded" in box.fails(*command, *layout, status=2)
    assert "no range" in box.fails("range", "--from", "-1h", "--to", "now", *layout, status=2)


def test_infer_reads_ids_in_base32(box):
    rows = [f"{encode((ms - 1577836800000) << 22 | ms % 7 << 12, 13)},{ms}"
            for ms in range(1700000000000, 1700009000000, 90001)]
    found = box.json("infer", stdin="\n".join(["id,created_at", *rows]))
    assert found["epoch"].startswith("2020-01-01")


def test_the_service_reads_what_the_command_reads(box):
    service = Service(box)
    ids = service.ids("count=2")
    link = f"https://example.com/{ids[0]}/{ids[1]}?a=b"
    for text in (link, "yO2rw/c4TKO2jauSqRR4ow==", NEGATIVE):
        found = service.request("/v1/ids/" + urllib.parse.quote(text, safe="")).json()
        holders = [one.pop("holder", None) for one in [found, *found.get("also", [])]]
        assert found == inspect(box, [text])[0]
        assert all(holders) == text.startswith("https")


@pytest.mark.server
def test_binary_columns_are_audited_as_the_databases_export_them(box, shared_server):
    postgres, mysql = shared_server("postgresql"), shared_server("mysql")
    digits = [ULID_HEX, uuid.UUID(UUID7).hex, ULID_HEX]
    rows = " UNION ALL ".join(f"SELECT decode('{one}', 'hex') AS id" for one in digits)
    exported = [postgres.sql(query) for query in (
        rows, f"COPY ({rows}) TO STDOUT", f"COPY ({rows}) TO STDOUT CSV HEADER",
        f"SELECT encode(id, 'base64') FROM ({rows}) t")]
    rows = " UNION ALL ".join(f"SELECT CAST(x'{one}' AS BINARY(16)) AS id" for one in digits)
    client = [mysql.program(mysql.CLIENT), *mysql.admin, "--binary-as-hex", "-e", rows]
    exported += [box.execute([*client, form]).stdout for form in ("--batch", "--table")]
    for text in exported:
        report = audit(box, [text])
        assert (report["count"], report["duplicates"], report["invalid"]) == (3, 1, 0), text
