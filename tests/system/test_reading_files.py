"""The reader of lists and tables that audit, inspect, convert, mask and unmask share."""

import bz2
import gzip
import json
import lzma
import os
import subprocess

import pytest

from harness import ONCELY, read_line, terminal
from test_audit import A, B, C, lines, make, places


def inspected(box, text, *arguments, status=0):
    result = box.run("inspect", "--json", *arguments, stdin=text, status=status)
    return [json.loads(line) for line in result.stdout.splitlines()]


def key_file(box):
    (box.folder / "key").write_text(box.run("mask", "--new-key").stdout)
    (box.folder / "key").chmod(0o600)
    return ["--key-file", "key"]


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
    f"x{A}", f"{A}x", "l" + str(A)[1:9] + "O" + str(A)[10:], "12x", "-1", "1.75929E+17",
    "1,75929E+17", f"{A},00", "NULL", "9" * 30, str(1 << 63), '{"id":'])
def test_a_damaged_first_id_is_never_taken_for_a_header(box, first):
    results = inspected(box, lines([first, B]), status=1)
    assert results[0]["input"] == first and ["error" in item for item in results] == [True, False]
    report = box.json("audit", stdin=lines([first, B]), status=1)
    assert (report["count"], report["invalid_lines"][0]["line"]) == (1, 1)


@pytest.mark.parametrize("first", [f"id={A}", f"{A:,}", f"{A:_}".replace("_", " "), f'"{A}'])
def test_nor_is_one_that_only_inspect_reads_and_then_says_how(box, first):
    results = inspected(box, lines([first, B]))
    assert results[0]["id"] == str(A) and "read_as" in results[0] and len(results) == 2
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
