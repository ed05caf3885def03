"""Every place that lists kinds of ID or protocols agrees with the help."""

import json
import re

import pytest

from harness import BIN
from servers.oncely import Service

WINDOW = ["--from", "-1h", "--to", "+1h"]
PARAMETERS = {"ticket": ("counter", "orders"), "typeid": ("prefix", "user")}


def help_list(box, command, term):
    """The words that a command's help lists after a term, in order."""
    line = re.search(rf"^  {term} +(.*)", box.run(command, "--help").stdout, re.M)[1]
    return re.split(", | or ", line.replace(" (default)", ""))


def completions(box, *typed):
    return box.execute(["bash", "-c", f"""
        source {BIN.parent}/apps/manual/oncely.bash
        COMP_WORDS=(oncely {" ".join(typed)} '') COMP_CWORD={len(typed) + 1}
        _oncely oncely '' {typed[-1]}
        echo "${{COMPREPLY[@]}}" """]).stdout.split()


def labels(service, label):
    return list(dict.fromkeys(re.findall(rf'{label}="([^"]+)"', " ".join(service.metrics()))))


def page_options(service, name):
    html = service.request("/").text
    select = re.search(rf'<select id="{name}".*?>(.*?)</select>', html, re.S)[1]
    return re.findall("<option>(.*?)</option>", select)


def described_kinds(spec, route, method="get"):
    [kind] = [one for one in spec["paths"][route][method]["parameters"] if one["name"] == "kind"]
    assert kind["schema"]["default"] == kind["schema"]["enum"][0]
    return kind["schema"]["enum"]


@pytest.fixture
def service(box):
    return Service(box)


def test_every_place_lists_the_kinds_of_the_help(box, service):
    kinds = help_list(box, "new", "KIND")
    assert len(kinds) >= 8
    spec = service.request("/openapi.json").json()
    assert "{{" not in json.dumps(spec) + service.request("/").text
    assert described_kinds(spec, "/v1/ids") == described_kinds(spec, "/v1/ids", "post") == kinds
    assert labels(service, "kind") == kinds
    assert completions(box, "new") == sorted(kinds)
    assert page_options(service, "kind") == kinds
    assert ", ".join(kinds) in box.fails("new", "unheard-of", status=2)
    assert ", ".join(kinds) in service.request("/v1/ids?kind=unheard-of").json()["detail"]

    ranged = help_list(box, "range", "--kind KIND")
    assert 4 <= len(ranged) < len(kinds)
    assert described_kinds(spec, "/v1/range") == page_options(service, "range-kind") == ranged
    assert completions(box, "range", "--kind") == sorted(ranged)


def test_every_kind_of_the_help_is_minted_and_read_everywhere(box, service):
    box.run("counter", "init", "orders")
    ranged = help_list(box, "range", "--kind KIND")
    schemas = service.request("/openapi.json").json()["components"]["schemas"]
    members = schemas["Inspection"]["properties"]
    for kind in help_list(box, "new", "KIND"):
        name, value = PARAMETERS.get(kind, ("counter", ""))
        flags = [f"--{name}", value] if value else []
        ids = box.run("new", kind, *flags).stdout.split()
        ids += service.ids(f"kind={kind}&{name}={value}")
        reply = service.exchange(f"ID.NEXT {kind} {value}\r\nQUIT\r\n".encode(), service.resp_port)
        ids.append(reply.decode().split()[1])
        assert service.metrics()[f'oncely_ids_total{{kind="{kind}"}}'] == 2

        inspections = [service.request(f"/v1/ids/{text}").json() for text in ids]
        [name] = {one["kind"] for one in inspections} | {box.json("inspect", ids[0])["kind"]}
        assert name in members["kind"]["enum"] and set(inspections[0]) <= set(members)

        (box.folder / "ids").write_text("\n".join([*ids, ids[1]]))
        report = json.loads(box.run("audit", "--json", box.folder / "ids", status=1).stdout)
        assert (report["kind"], report["count"], report["invalid"]) == (name, 4, 0)
        [repeat] = report["repeats"]
        assert (repeat["id"], repeat.get("time")) == (ids[1], inspections[1].get("time"))

        if kind in ranged:
            bounds = box.json("range", "--kind", kind, *flags, *WINDOW)
            order = [bounds["first"], *ids, bounds["last"]]
            order.sort(key=lambda text: (len(text), text))
            assert [order[0], order[-1]] == [bounds["first"], bounds["last"]]


def test_a_parameter_is_refused_with_another_kind_and_required_with_its_own(service):
    for kind, counter, why in (("uuid7", "orders", "a counter applies only to the kind ticket"),
                               ("ticket", "", "tickets need the name of a counter")):
        assert service.request(f"/v1/ids?kind={kind}&counter={counter}").json()["detail"] == why
        command = f"ID.NEXT {kind} {counter}\r\nQUIT\r\n".encode()
        assert why.encode() in service.exchange(command, service.resp_port)


def test_the_metrics_have_the_protocols_of_the_help(box, service):
    flags = re.findall(r"--(\w+) HOST:PORT", box.run("serve", "--help").stdout)
    assert len(flags) >= 2 and labels(service, "protocol") == flags
