"""The Go client's unit tests, and its README, in a module outside the checkout."""

import json
import re

import pytest

from clients import forms
from clients.go import MODULE, OFFLINE, driver, newest_go, program
from harness import ROOT, parts
from servers.certificates import Certificates
from servers.oncely import Service

README = (MODULE / "README.md").read_text()
INSTALL, = re.findall(r"```sh\n(.*?)```", README, re.S)
EXAMPLE, SECURE, ORDERS, TYPEID = re.findall(r"```go\n(.*?)```", README, re.S)
DEBIANS_PQ = "/usr/share/gocode/src/github.com/lib/pq"

SECURE_MAIN = """package main

import (
\t"fmt"
\t"os"
)

func main() {
\tids, err := openSecurely(os.Args[1], os.Args[2], []byte(os.Args[3]))
\tif err != nil {
\t\tpanic(err)
\t}
\tfmt.Println(ids.Next())
}
"""

ORDERS_MAIN = """package main

import (
\t"context"
\t"database/sql"
\t"fmt"
\t"os"

\t_ "github.com/lib/pq"
\t"oncely"
)

func must[T any](value T, err error) T {
\tif err != nil {
\t\tpanic(err)
\t}
\treturn value
}

func main() {
\tdb := must(sql.Open("postgres", os.Args[1]))
\tmust(db.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, parent bigint)"))
\tids := must(oncely.Open(context.Background(), os.Args[2]))
\tdefer ids.Close()
\tfirst := must(addOrder(db, ids, nil))
\tfmt.Println(first, must(addOrder(db, ids, &first)))
\tfor _, column := range []string{"id", "id::text", "id::numeric", "parent", "id::float8"} {
\t\tvar id *oncely.ID
\t\terr := db.QueryRow("SELECT "+column+" FROM orders WHERE id = $1", first).Scan(&id)
\t\tfmt.Println(id, err)
\t}
\tsent, absent := must(oncely.NewTypeID("user")), (*oncely.TypeID)(nil)
\tvar back, null *oncely.TypeID
\terr := db.QueryRow("SELECT $1::text, $2::text", sent, absent).Scan(&back, &null)
\tfmt.Println(*back == sent, null, err)
}
"""


@pytest.fixture
def project(box):
    """Makes the sandbox an empty module, and installs the client there as the README says."""
    box.env.update(OFFLINE, CHECKOUT=str(ROOT))
    box.execute(["go", "mod", "init", "shop"])
    box.execute(["bash", "-e", "-c", INSTALL])

    def run(sources, *arguments):
        for name, source in sources.items():
            (box.folder / name).write_text(source)
        assert box.execute(["gofmt", "-d", *sources]).stdout == ""
        box.execute(["go", "vet", "."], timeout=600)
        box.execute(["go", "build", "-o", "shop", "."], timeout=600)
        return box.execute([box.folder / "shop", *arguments]).stdout.splitlines()
    return run


@pytest.mark.parametrize("flags", [[], ["-race"]], ids=["plain", "race"])
def test_the_unit_tests_pass(box, flags):
    result = box.execute(["go", "test", "-count=1", "-v", *flags, "."], env=OFFLINE, cwd=MODULE,
                         timeout=900)
    assert "--- PASS: TestGoroutinesNeverShareAnID" in result.stdout


@pytest.mark.long
def test_the_unit_tests_pass_with_the_newest_go(box):
    result = box.execute([newest_go(), "test", "-count=1", "-v", "."],
                         env={**OFFLINE, "CGO_ENABLED": "0"}, cwd=MODULE, timeout=900)
    assert "--- PASS: TestAHungHandshakeLeavesNoConnection" in result.stdout


def test_the_readmes_example_runs_from_the_package(box, project):
    box.run("counter", "init", "invoices")
    example = EXAMPLE.replace("http://127.0.0.1:8080", Service(box).url)
    as_json, fields, tickets = project({"main.go": example})
    minted = json.loads(as_json)["id"]
    assert isinstance(minted, str) and parts(minted) == tuple(map(int, fields.split()))
    assert tickets == "[1 2 3]"
    modules = box.execute(["go", "list", "-m", "all"]).stdout.splitlines()
    assert modules == ["shop", "oncely v0.0.0 => ./oncely-go"]


def test_the_readmes_function_opens_with_tls_and_a_token(box, project):
    files, token = Certificates(box.folder / "tls"), "a-token-of-some-length\n"
    (box.folder / "token").write_text(token)
    service = Service(box, "--token-file", "token",
                      "--tls-cert", files.server, "--tls-key", files.server_key)
    [printed] = project({"main.go": SECURE_MAIN, "secure.go": SECURE},
                        service.url.replace("http:", "https:"), token,
                        (box.folder / "tls" / "ca.pem").read_text())
    assert re.fullmatch(r"\d{18,19} <nil>", printed)


@pytest.mark.server
def test_ids_pass_through_postgresql_unchanged(box, project, shared_server):
    server = shared_server("postgresql")
    server.sql("CREATE DATABASE go_orders OWNER oncely", "postgres")
    box.execute(["go", "mod", "edit", "-require=github.com/lib/pq@v1.0.0",
                 f"-replace=github.com/lib/pq={DEBIANS_PQ}"])
    database = server.url.replace("/ids", "/go_orders?sslmode=disable")
    *lines, rounded, typeids = project({"main.go": ORDERS_MAIN, "orders.go": ORDERS}, database,
                                       Service(box).url)
    first, parent = server.sql("SELECT min(id), min(parent) FROM orders", "go_orders").split("|")
    assert first == parent and int(first) > 2**53
    assert lines == [f"{first} {first}", *[f"{first} <nil>"] * 3, "<nil> <nil>"]
    assert "invalid_id: a float64 cannot hold an ID exactly" in rounded
    assert typeids == "true <nil> <nil>"


def test_the_readmes_typeid_needs_no_service(project):
    text, unix_ms = project({"main.go": TYPEID})[0].split()
    assert forms.decode(text.removeprefix("user_")) >> 80 == int(unix_ms)


def test_base32_is_the_text_of_a_tsid(box):
    forms.check_base32(box, [program("forms")], bits=63)


def test_a_typeid_has_one_spelling(box):
    forms.check_typeid_texts(box, [program("forms")])


def test_typeids_pass_the_cases_of_their_specification(box):
    forms.check_typeid_vectors(box, [program("forms")])


def test_a_minted_typeid_holds_the_time_and_random_bits(box):
    forms.check_minted_typeids(box, [program("forms")])


def test_a_layout_of_53_bits_mints_decomposes_and_ranges(box):
    forms.check_53_bits(box, driver())
