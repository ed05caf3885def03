"""Random tables with planted duplicates, as psql, mysql and Python's csv write them.

For each export, `audit` must give the right counts, or fail and name what it could not read. It
must never pass such a table, and never report an ID that is not repeated.
"""

import collections
import csv
import io
import json
import random
import subprocess

import pytest

from servers.postgres import program

pytestmark = pytest.mark.server

TAME = ["Ann", "Bob Lee", "7", "12", "", None, "名前", "Zoë 🙂", "2026-04-03 10:30:00", "3.5"]
HOSTILE = ["Lee, Bob", "a;b", "a\tb", "a|b", "a | b", '5" nail', '"quoted"', '"open', 'shut"',
           "it's", "a\nb", "a | b\nc", "a\r\nb", "a\n\nb", "a,\n7,b", "\\", "\\N", "NULL",
           "{1,2,3,4,5,6}", "{a}", '{"id": 7}', "1,5", "100,200,300", "C++", "a│b", "---",
           "(2 rows)", "id", " ", "ID", "{1,ID,3}", "a\nID", "ID;ID", "ID|x", "x\tID\ty"]

# Each export is a name, the client's arguments, and whether it writes a header.
PSQL = [
    ("aligned", [], True),
    ("border 0", ["-P", "border=0"], True),
    ("border 2", ["-P", "border=2"], True),
    ("unicode", ["-P", "linestyle=unicode"], True),
    ("unicode box", ["-P", "linestyle=unicode", "-P", "border=2"], True),
    ("timing", ["-c", r"\timing on", "-P", "null=NULL"], True),
    ("tuples only", ["-t"], False),
    ("vertical", ["-x"], True),
    ("unaligned", ["-A"], True),
    ("unaligned vertical", ["-Ax"], True),
    ("csv", ["--csv"], True),
    ("csv tuples only", ["--csv", "-t"], False),
]
COPY = [("text", "FORMAT text", False), ("text header", "FORMAT text, HEADER", True),
        ("csv", "FORMAT csv", False), ("csv header", "FORMAT csv, HEADER, FORCE_QUOTE *", True)]
MYSQL = [("table", ["--table"], True), ("batch", ["--batch"], True),
         ("batch without names", ["--batch", "-N"], False), ("vertical", ["--vertical"], True)]
PYTHON = [
    ("excel", {}, "utf-8-sig"),
    ("excel-tab", {"dialect": "excel-tab"}, "utf-16"),
    ("unix", {"dialect": "unix"}, "utf-8"),
    ("semicolons", {"delimiter": ";", "quoting": csv.QUOTE_NONNUMERIC}, "utf-8"),
    ("bars", {"delimiter": "|"}, "utf-8"),
]
ALWAYS_REFUSED = ("vertical", "border 0")


class Table:
    def __init__(self, seed):
        rng = random.Random(seed)
        first = rng.choice([1000, 395106195913834496])
        fresh = iter(rng.sample(range(first, first + 9000), 200))
        ids = [next(fresh) for _ in range(rng.randint(2, 9))]
        ids += rng.choices(ids, k=rng.randint(1, 2))
        self.repeats = {str(key): n for key, n in collections.Counter(ids).items() if n > 1}
        self.count = len(ids)
        self.nulls = int(rng.random() < 0.2)
        ids += [None] * self.nulls
        rng.shuffle(ids)
        self.names = rng.sample(["name", "qty", "note", "user_id"], rng.randint(0, 4))
        self.column = rng.randint(0, len(self.names))
        # Other columns repeat one decoy, which a reader that takes the wrong cell would report.
        decoy = str(next(fresh))
        choices = [*TAME, decoy, *(cell.replace("ID", decoy) for cell in rng.sample(HOSTILE, 4))]
        # Some columns are hostile in every row, so that no row stands out by its shape.
        pools = [choices[-2:] if rng.random() < 0.15 else choices for _ in self.names]
        if seed % 5 == 0:
            # A separator in the first column moves a number into the ID's place.
            self.names, self.column = ["name", "qty"], 2
            pools = [["Ann"] * 8 + ["Lee, Bob", "a;b", "a\tb", "a|b", "a | b"], ["7", decoy]]
        self.rows = [[rng.choice(pool) for pool in pools] for _ in ids]
        if seed % 5 == 1 and self.column > 0:
            # A first row that is hard to split must not pass for a header.
            self.rows[0][self.column - 1] = rng.choice(
                ['"open', "a | b\nc", "a\nb", "a\n" + "b" * 1100])
        for row, number in zip(self.rows, ids):
            row.insert(self.column, number)
        self.names.insert(self.column, "id")
        self.by_number = rng.random() < 0.4

    def select(self, text):
        def literal(cell):
            return "NULL" if cell is None else cell if isinstance(cell, int) else text(cell)
        return " UNION ALL ".join(
            "SELECT " + ", ".join(f"{literal(cell)} AS {name}"
                                  for cell, name in zip(row, self.names))
            for row in self.rows)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, timeout=60).stdout


def psql_exports(server, table):
    query = table.select(lambda cell: f"convert_from('\\x{cell.encode().hex()}', 'UTF8')")
    psql = [program("psql"), *server.admin, "-Xq", "-d", "dbname=ids client_encoding=UTF8"]
    for name, arguments, headed in PSQL:
        yield name, output(*psql, *arguments, "-c", query), headed
    for name, options, headed in COPY:
        yield f"COPY {name}", output(*psql, "-c", f"COPY ({query}) TO STDOUT ({options})"), headed


def mysql_exports(server, table):
    query = table.select(lambda cell: f"_utf8mb4 x'{cell.encode().hex()}'")
    mysql = [server.program(server.CLIENT), *server.admin, "--default-character-set=utf8mb4"]
    for name, arguments, headed in MYSQL:
        yield name, output(*mysql, *arguments, "-e", query), headed


def python_exports(_, table):
    for name, dialect, encoding in PYTHON:
        for headed in (True, False):
            text = io.StringIO()
            csv.writer(text, **dialect).writerows([table.names] * headed + table.rows)
            yield name, text.getvalue().encode(encoding), headed


def is_also_another_table(table, label):
    """Whether nothing in the export tells it from that of a table with other columns."""
    if "unaligned vertical" in label:
        # An early line is then "name|id", which is also the header of a table with two columns.
        return "id" in table.rows[0][:table.column]
    # With no header, a padded bar in every row of one column looks like one more column.
    return label.endswith(", tuples only") and any(
        all(" | " in (row[i] or "") for row in table.rows) for i in range(table.column))


def is_read(box, table, export, headed, label):
    # Vertical output has no column of that number, and psql -Ax passes for a table of two.
    by_number = not headed or (table.by_number and "vertical" not in label)
    column = table.column + 1 if by_number else "id"
    result = box.run("audit", "--json", "--column", column, stdin=export, status=None)
    context = f"{label}, --column {column}:\n{export!r}\n{result.stdout}{result.stderr}"
    assert result.returncode in (1, 2), context
    if not result.stdout:
        assert "oncely: stdin " in result.stderr, context
        return False
    report = json.loads(result.stdout)
    if is_also_another_table(table, label):
        assert report["invalid"] > 0, context
        return False
    repeats = {repeat["id"]: repeat["occurrences"] for repeat in report["repeats"]}
    assert all(n <= table.repeats.get(key, 0) for key, n in repeats.items()), context
    right = (report["count"], repeats) == (table.count, table.repeats)
    assert right or report["invalid"] > 0, context
    return right and report["invalid"] <= table.nulls


@pytest.mark.parametrize("seeds", [
    pytest.param(range(20), id="few"),
    pytest.param(range(20, 250), id="many", marks=pytest.mark.long)])
@pytest.mark.parametrize("backend, exports", [
    ("postgresql", psql_exports), ("mysql", mysql_exports), (None, python_exports)])
def test_an_export_gives_the_right_counts_or_a_refusal(box, shared_server, backend, exports, seeds):
    server = backend and shared_server(backend)
    read = collections.defaultdict(list)
    for seed in seeds:
        table = Table(seed)
        for name, export, headed in exports(server, table):
            read[name].append(is_read(box, table, export, headed, f"seed {seed}, {name}"))
    shares = {name: sum(outcomes) / len(outcomes) for name, outcomes in read.items()
              if not name.endswith(ALWAYS_REFUSED)}
    # psql -A and mysql's table escape nothing, so many of their hostile rows cannot be read.
    assert min(shares.values()) > 0.25 and sum(shares.values()) / len(shares) > 0.6, shares
