"""audit, and the reader that it shares with inspect, convert, mask and unmask."""

import bz2
import collections
import datetime
import gzip
import json
import lzma
import os
import random
import resource
import select
import string
import subprocess
import uuid

import pytest

from harness import ONCELY, parts, read_line, terminal

START = 50_000_000_000


def make(tick, node=0, sequence=0):
    return (START + tick) << 22 | node << 12 | sequence


A, B, C = make(0, 1), make(5, 2), make(9, 1)


def lines(items):
    return "".join(f"{item}\n" for item in items)


def places(repeat):
    return [(place["file"], place["line"]) for place in repeat["places"]]


def inspected(box, text, *arguments, status=0):
    result = box.run("inspect", "--json", *arguments, stdin=text, status=status)
    return [json.loads(line) for line in result.stdout.splitlines()]


def key_file(box):
    (box.folder / "key").write_text(box.run("mask", "--new-key").stdout)
    (box.folder / "key").chmod(0o600)
    return ["--key-file", "key"]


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


FORMS = {
    "crlf": (f"{A}\r\n\r\n{B}\r\n", None),
    "cr": (f"{A}\r{B}", None),
    "bom": (f"\ufeff{A}\n\ufeff{B}\n", None),
    "utf-16": (f"Id\r\n--\r\n{A}\r\n{B}\r\n".encode("utf-16"), None),
    "utf-16-be": (f"{A}\n{B}\n".encode("utf-16-be"), None),
    "utf-32": (f"id\n{A}\n{B}\n".encode("utf-32"), None),
    "quotes": (f" \"{A}\"\u00a0\n'{B}',\n", None),
    "excel-text": (f'="{A}"\n\'{B}\n', None),
    "titles": (f"Orders, exported 2026-04-03 10:30:00\n\nid\n{A}\n{B}\n", None),
    "joined": (f"id\n{A}\nid\n{B}\n", None),
    "psql": (f"   id\n--------\n {A}\n {B}\n(2 rows)\n\n", None),
    "psql-columns": (f" n | id | note\n---+----+---\n 1 | {A} | \"a +\n   |  | b\n"
                     f" 2 | {B} | x|y\n(2 rows)\n", "id"),
    "psql-unicode": (f" n │ id\n───┼────\n a↵│ {A}\n b │ \n c │ {B}\n(2 rows)\n", "id"),
    "psql-box": (f"┌────┐\n│ id │\n├────┤\n│ {A} │\n│ {B} │\n└────┘\n(2 rows)\n", None),
    "psql-timing": (f"Timing is on.\n id\n----\n {A}\n {B}\n(2 rows)\n\nTime: 0.412 ms\n", None),
    "psql-bare-timing": (f"{A}\n{B}\nTime: 1204.310 ms (00:01.204)\n", None),
    "psql-unaligned": (f"n|id|note\n|{A}|\n2|{B}|a,b\n(2 rows)\n", "id"),
    "copy-array": (f"a\t{A}\t{{1,2,3}}\nb\t{B}\t{{1,3,4}}\n", "2"),
    "copy-json": (f'{{"a": 1}}\t{A}\n{{"a": 2}}\t{B}\n', "2"),
    "psql-tuples-only": (f" a|b | {A}\n c  +| {B}\n d   | \n", "2"),
    "line-break-first": (f'"a\nb",{A}\n"a\nb",{B}\n', "2"),
    "line-break-in-header": (f'"Price,\nnet",id\n1,{A}\n2,{B}\n', "id"),
    "joined-quoted": (f'"n","id"\n1,{A}\n\ufeff"n","id"\n2,{B}\n', "id"),
    "pandas": (f",id\n0,{A}\n1,{B}\n", "id"),
    "excel-text-column": (f'id,name\n="{A}","Lee, Bob"\n="{B}",x\n', "id"),
    "mysql": (f"+----+\n| id |\n+----+\n| {A} |\n| {B} |\n+----+\n2 rows in set (0.00 sec)\n",
              None),
    "mysql-columns": (f"+--+--+\n| n | id |\n+--+--+\n| 1 | {A} |\n| 2 | {B} |\n+--+--+\n", "ID"),
    "csv": (f'note,Order ID\n"a, ""b""\n{C}",{A}\n,\n5" nail,"{B}"\n', "order id"),
    "semicolons": (f"sep=;\nExport;;\nPreis, netto;SCHLÜSSEL;x\n1,5;{A};\n2;{B};\n", "schlüssel"),
    "markdown": (f"```csv\nn,Order Id\n1,{A}\n2,{B}\n```\n", "order_id"),
    "tsv": (f"name\tid\na,b\t{A}\n\t{B}\n", "id"),
    "by-number": (f"x,{A}\ny,{B}\n", "2"),
    "by-number-with-header": (f"name,id\nx,{A}\ny,{B}\n", "2"),
    "json": (f'{{"id":"{A}"}}\n{{"n": 1, "id": {B}}}\n', None),
    "json-member": (f'{{"key":"{A}"}}\n{{"key":"{B}"}}\n', "key"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_commands_read_files_as_people_save_them(box, form):
    text, column = FORMS[form]
    arguments = ["--column", column] if column else []
    assert [item["input"] for item in inspected(box, text, *arguments)] == [str(A), str(B)]
    report = box.json("audit", *arguments, stdin=text)
    assert (report["count"], report["lowest"], report["highest"]) == (2, str(A), str(B))
    keys = key_file(box)
    assert box.run("mask", *keys, *arguments, stdin=text).stdout == box.run(
        "mask", *keys, A, B).stdout


def test_unmask_and_convert_take_a_column_too(box):
    keys = key_file(box)
    tokens = box.run("mask", *keys, *range(300)).stdout.split()
    table = lines(["n,token", *(f'x,"{token}"' for token in tokens)])
    assert box.run("unmask", *keys, "--column", "token", stdin=table).stdout == lines(range(300))
    without_digits = next(token for token in tokens if token[1:].isalpha())
    assert len(box.run("unmask", *keys, stdin=lines([without_digits] * 2)).stdout.split()) == 2
    result = box.run("convert", "--to", "hex", "--column", "2", "--format", "tsv", status=1,
                     stdin=f"a\t{'0' * 26}\na\tb\t{'0' * 26}\n")
    assert result.stdout == "0" * 32 + "\n" and "3 cells instead of 2" in result.stderr
    assert "standard input" in box.fails("mask", *keys, "--column", "id", A, status=2)


def test_mask_echoes_a_whole_json_line_and_takes_one_as_an_operand(box):
    keys, line = key_file(box), f'{{"n": 1, "id": "{A}"}}'
    expected = {"input": line, "token": box.json("mask", *keys, A)["token"]}
    assert box.json("mask", *keys, stdin=line) == box.json("mask", *keys, line) == expected


@pytest.mark.parametrize("table, column, count, words", [
    (f"name,qty,id,note\nAnn,1,{A},\nLee, Bob,2,{A},\n", "id", 1, "5 cells instead of 4"),
    (f"name,qty,id,note\nLee, Bob,2,{A},\nAnn,1,{A},\n", "3", 1, "5 cells instead of 4"),
    (f"id,name\n{A},Lee, Bob\n{B},Ann\n", "id", 1, "3 cells instead of 2"),
    (f"id,name\n{A:,},Ann\n{B:,},Bob\n", "1", 0, "thousands separators"),
    (f"{A:,},Ann\n{B:,},Bob\n", "1", 0, "thousands separators"),
    (f"{A:,},Ann\n{B},Bob\n", "1", 1, "thousands separators"),
    ("1,75929E+17\n1,75930E+17\n", "1", 0, "digits were lost"),
    ('id\tname\n7\t"Best pizza\n7\tsize 12"\n', "id", 0, "--format"),
    (f"| n | id |\n|---|---|\n| a | {A} |\nb | 5 | c\n", "id", 1, "ends before column 2"),
])
def test_no_cell_is_used_from_a_row_of_another_shape(box, table, column, count, words):
    report = box.json("audit", "--column", column, stdin=table, status=1)
    assert (report["count"], report["duplicates"]) == (count, 0)
    assert words in report["invalid_lines"][0]["error"]


def test_an_array_in_copys_format_hides_no_duplicate(box):
    table = f"a\t{A}\t{{1,2,3,4,5,6}}\nb\t{A}\t{{1,3,4,5,6,7}}\n"
    report = box.json("audit", "--column", "2", stdin=table, status=1)
    assert (report["count"], report["duplicates"], report["invalid"]) == (2, 1, 0)


@pytest.mark.parametrize("table, column, form", [
    ("a\t17\t{1,2,3}\nb\t17\t{1,3,4}\n", "2", "copy"),
    (f"a\t17\t{{1,{A},3}}\nb\t17\t{{1,{B},4}}\n", "2", "tsv"),
    ("a,id,b;id\n1,17,x\n2,17,y\n", "id", "csv"),
    ("a;17;x,1,y\nb;17;x,2,y\n", "2", "semicolons"),
    ('a|17|x,1,y\n"b|c"|17|x,2,y\n', "2", "bars"),
    ('id\tname\n17\t"Best pizza\n17\tsize 12"\n', "id", "copy"),
    ('id|name\n17|"Best pizza\n17|size 12"\n', "id", "table"),
    ('id,note\n17,"a\n5,b"\n17,c\n', "id", "csv"),
    ("17,200,300,400,500\n17,201,301,401,501\n", "1", "csv"),
    ('{"2": 17}\n{"2": 17}\n', "2", "json"),
])
def test_format_settles_what_is_ambiguous(box, table, column, form):
    unsettled = box.run("audit", "--column", column, "--json", stdin=table, status=None)
    assert unsettled.returncode == 2 or json.loads(unsettled.stdout)["invalid"] > 0
    report = box.json("audit", "--column", column, "--format", form, stdin=table, status=1)
    assert (report["count"], report["invalid"], report["repeats"][0]["id"]) == (2, 0, "17")


def test_a_list_may_hold_separators_and_an_unknown_format_is_named(box):
    report = box.json("audit", "--format", "list", stdin=f"{A},x\n{B}\n", status=1)
    assert (report["count"], report["invalid"]) == (1, 1)
    assert "semicolons" in box.fails("audit", "--format", "xlsx", status=2)


@pytest.mark.parametrize("text, column, words", [
    (f"Lee, Bob,2,{A},\nLee, Al,2,{B},\nAnn,1,{A},\n", "3", "5 cells in line 1 but 4 in line 3"),
    (f"id|note\n{A}|a\n{A}|b\n(1 row)\n", "id", "--csv"),
    (f"-[ RECORD 1 ]---\nid | {A}\n", "id", "vertical"),
    (f"Expanded display is on.\n─[ RECORD 1 ]───\nid │ {A}\n", None, "vertical"),
    (f"id|{A}\n\nid|{A}\n", "id", "vertical"),
    (f"{'*' * 27} 1. row {'*' * 27}\nid: {A}\n", None, "vertical"),
    (f"id note\n-- ----\n{A} x\n", "1", "only spaces"),
    (json.dumps([A, B]), None, "JSON array"),
    (json.dumps([str(A)] * 100_000), None, "JSON array"),
    (json.dumps([{"id": A}], indent=2), "id", "JSON array"),
    (lzma.compress(b"1\n"), None, "xzcat"),
    (bz2.compress(b"1\n"), None, "bzcat"),
    (f"{A}\n{B}".encode("utf-16")[:-1], None, "cut-off"),
    ("1\n\ud800x\n".encode("utf-16", "surrogatepass"), None, "broken"),
], ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "")
def test_a_file_without_sound_rows_is_refused_with_the_cause(box, text, column, words):
    assert words in box.fails("audit", *(["--column", column] if column else []), stdin=text)


def test_it_warns_of_ids_that_a_spreadsheet_rounded(box):
    ids = [make(0, 1, sequence) for sequence in range(5)]
    report = box.json("audit", stdin=lines(number // 10_000 * 10_000 for number in ids), status=1)
    assert "a spreadsheet may have rounded" in report["warning"]
    assert "warning" not in box.json("audit", stdin=lines([*ids, A // 10_000 * 10_000]))
    assert "spreadsheet" not in box.run("audit", stdin=lines(range(0, 90_000, 10_000))).stdout


def test_a_header_and_a_title_are_named(box):
    notes = box.run("audit", stdin=f"All orders\norder_id\n{A}\n").stderr
    assert 'stdin:1: passed over the title "All orders"' in notes
    assert 'stdin:2: passed over the header "order_id"' in notes
    assert "stdin holds no IDs" in box.run("audit", stdin=" id\n----\n(0 rows)\n").stderr


@pytest.mark.parametrize("first", [
    f"x{A}", f"{A}x", f"id={A}", f"-{A}", "l" + str(A)[1:9] + "O" + str(A)[10:], "12x", "-1",
    "1.75929E+17", "1,75929E+17", f"{A},00", f"{A:,}", f"{A:_}".replace("_", " "), f'"{A}', "NULL",
    "9" * 30, str(1 << 63), '{"id":'])
def test_a_damaged_first_id_is_never_taken_for_a_header(box, first):
    results = inspected(box, lines([first, B]), status=1)
    assert results[0]["input"] == first and ["error" in item for item in results] == [True, False]
    report = box.json("audit", stdin=lines([first, B]), status=1)
    assert (report["count"], report["invalid_lines"][0]["line"]) == (1, 1)


def test_nor_is_a_damaged_first_row_of_a_table_without_a_header(box):
    results = inspected(box, f"Alexandra Smith,1.75929E+17\nBob,{B}\n", "--column", "2", status=1)
    assert ["digits were lost" in item.get("error", "") for item in results] == [True, False]


def test_words_are_no_header_without_ids_below_or_after_them(box):
    assert box.json("audit", stdin="hello\n", status=1)["invalid"] == 1
    assert box.json("audit", stdin=lines([A, "id", "---", "(1 row)"]), status=1)["invalid"] == 3
    assert box.json("audit", stdin=lines(["junk"] * 50 + [A]), status=1)["invalid"] == 50


@pytest.mark.parametrize("text, words", [
    ("id\n1,75929E+17\n", "digits were lost"),
    ("id;n\n1,75929E+17;1\n", "digits were lost"),
    ("id,n\n1.75929E+17,1\n", "digits were lost"),
    ("id,n\n1,75929E+17,1\n", "digits were lost"),
    ("id,n\n,1\n", "cell is empty"),
    ("n,id\n1\n", "ends before column 2"),
    (f'id,n\n{A},"open\n{B},x\n{C},"y"\n', "hides the lines up to 4"),
])
def test_a_damaged_row_is_counted_and_named(box, text, words):
    report = box.json("audit", "--column", "id", stdin=text, status=1)
    [invalid] = report["invalid_lines"]
    assert report["count"] == 0 and invalid["line"] == 2 and words in invalid["error"]


@pytest.mark.parametrize("command", ["audit", "inspect"])
def test_an_unclear_column_gets_the_list_of_columns(box, command):
    table = f"Orders\nid;name\n{A};x\n"
    assert '"id", "name"' in box.fails(command, stdin=table, status=2)
    assert '"id", "name"' in box.fails(command, "--column", "key", stdin=table, status=2)
    assert "--column 1" in box.fails(command, stdin=f"{A},x\n", status=2)
    assert "--column 2" in box.fails(command, "--column", "id", stdin="id,id\n1,2\n", status=2)


def test_an_over_long_line_is_refused_and_an_endless_one_ends_the_run(box):
    report = box.json("audit", stdin=lines(["7" * 3_000_000, A, A]), status=1)
    assert "too long" in report["invalid_lines"][0]["error"] and report["invalid"] == 1
    assert places(report["repeats"][0]) == [("stdin", 2), ("stdin", 3)]
    assert "too long" in box.fails("audit", "/dev/zero")


def test_what_cannot_be_read_is_refused_with_the_fix(box):
    assert "zcat" in box.fails("audit", stdin=gzip.compress(b"1\n"))
    assert "No such file" in box.fails("audit", "absent")
    assert "Is a directory" in box.fails("audit", ".")
    assert "256MiB" in box.fails("audit", "--memory", "512", status=2)
    assert "--temp-dir" in box.fails("audit", "--temp-dir", "absent", status=2)


@pytest.mark.parametrize("command", [["inspect"], ["convert", "--to", "hex"]])
def test_each_line_of_a_pipe_is_answered_as_it_arrives(box, command):
    process = box.start([ONCELY, *command, "--json"], stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE, bufsize=0)
    for text in ("1", "oops", str(A)):
        process.stdin.write(text.encode() + b"\n")
        assert json.loads(read_line(process.stdout))["input"] == text


def test_on_a_terminal_inspect_answers_even_a_first_word(box):
    with terminal() as (keyboard, device):
        process = box.start([ONCELY, "inspect", "--json"], stdin=device, stdout=subprocess.PIPE)
        os.write(keyboard, b"oops\n")
        assert "error" in json.loads(read_line(process.stdout))


def test_progress_shows_on_a_terminal(box):
    with terminal() as (screen, device):
        box.start(["sh", "-c", f"while seq {A} {A + 70000}; do sleep 0.2; done | oncely audit &"
                   "read _; kill $!"], stdin=subprocess.PIPE, stderr=device)
        assert select.select([screen], [], [], 60)[0]
        assert b"IDs read" in os.read(screen, 1000)
        box.processes[-1].communicate(b"\n")


@pytest.mark.parametrize("table, column", [
    ('"Big Al|1007\nbob|1007\n', 2),
    ('"Big Al\t1007\nbob\t1007\n', 2),
    ('x,"Home | Acme\nthanks",1007\ny,z,1007\n', 3),
    ('x,"Home\n' + "b" * 1100 + '",1007\ny,z,1007\n', 3),
    ("x|line one\nline two|1007\ny|z|1007\n", 3),
], ids=["bar", "tab", "csv", "long", "unaligned"])
def test_a_first_row_of_tickets_that_is_hard_to_split_is_no_header(box, table, column):
    report = box.json("audit", "--column", column, stdin=table, status=1)
    assert report["duplicates"] == 1 or report["invalid"] > 0


def test_a_short_number_in_a_cell_of_several_lines_is_no_hidden_row(box):
    table = 'id,address\n395106195913834496,"Acme Ltd\n12, Main St"\n395106195913834497,x\n'
    assert box.json("audit", "--column", "id", stdin=table)["count"] == 2


@pytest.mark.parametrize("column", ["id", 1])
def test_joined_files_with_their_columns_in_another_order_are_refused(box, column):
    table = "id,parent\n1007,1005\nparent,id\n1009,1007\n"
    result = box.run("audit", "--column", column, stdin=table, status=1)
    assert "another header in line 3" in result.stderr and result.stdout == ""


def test_a_refused_row_is_named_by_its_line_and_its_real_cause(box):
    result = box.run("convert", "--to", "ulid", "--column", "id", stdin="id,a\nbad,1\n", status=1)
    assert 'stdin:2: "bad": it is no UUID' in result.stderr
    result = box.run("inspect", "--column", "id", stdin="id,a\n7,1\n8,1,2\n", status=1)
    assert 'stdin:3: "8,1,2" is no ID: the row has 3 cells instead of 2' in result.stderr
    assert "one object a line" in box.run("audit", stdin='{\n "id": 7\n}\n', status=1).stderr


@pytest.mark.parametrize("line, cause", [
    ('{"id":1,"id":2}', '"id" twice'),
    ('{"id":1}{"id":1}', "not one whole JSON object"),
    ('{"id":1.5e17}', "no member"),
    ('{"id":-7}', "never negative"),
    ('{"id":1,"n":123456789012345678901234567890}', "over 64 bits")])
def test_a_json_line_without_one_exact_id_is_invalid(box, line, cause):
    report = box.json("audit", stdin=line + '\n{"n":[{"id":3}],"id":18446744073709551615}\n',
                      env={"ONCELY_LAYOUT": "discord"}, status=1)
    assert (report["count"], report["highest"]) == (1, "18446744073709551615")
    assert cause in report["invalid_lines"][0]["error"]
