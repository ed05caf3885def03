"""The table of options, as the manual, the command line, C, Python and mypy see it."""

import ctypes
import json
import re
import sys

import pytest

from harness import BIN, ROOT

PACKAGE = {"PYTHONPATH": f"{BIN.parent}/python", "PYTHONDONTWRITEBYTECODE": "1"}
SAMPLES = {"N": "1", "D": "1s", "A-B": "1-2", "L": "default", "": "true"}


@pytest.fixture
def rows(box):
    """Each option's name, keyword and a valid value, and the generators that take it."""
    program = """if True:
        import json, oncely._native as native
        print(json.dumps({kind: getattr(native, kind)._options()
                          for kind in ("Snowflake", "Tickets")}))"""
    found = {}
    for kind, table in json.loads(box.execute([sys.executable, "-c", program],
                                              env=PACKAGE).stdout).items():
        for name, keyword, value, _, _, choices in table:
            sample = SAMPLES.get(value, [*choices, "text"][0])
            found.setdefault((name, keyword or name.replace("-", "_"), sample), []).append(kind)
    assert len(found) >= 13
    return found


def test_the_manual_spells_every_option_in_every_place(rows):
    table = re.findall(r"^\| `--([\w-]+)` \| `(\w+)` \| `(\w+)` \| `(\w+)` \| (\w+) \|",
                       (ROOT / "docs" / "options.md").read_text(), re.M)
    assert {(name, variable, keyword, who) for name, variable, _, keyword, who in table} == {
        (name, "ONCELY_" + name.upper().replace("-", "_"), keyword,
         "both" if len(kinds) == 2 else kinds[0]) for (name, keyword, _), kinds in rows.items()}
    for _, _, member, _, who in table:
        header = "tickets.hpp" if who == "Tickets" else "snowflake.hpp"
        assert re.search(rf" {member}( =|{{)", (ROOT / "include" / "oncely" / header).read_text())


def test_every_option_is_a_flag_a_key_and_a_name_in_c(box, rows):
    library, options = ctypes.CDLL(BIN.parent / "src" / "capi" / "liboncely.so"), ctypes.c_void_p()
    assert library.oncely_options_new(ctypes.byref(options)) == 0
    usage = box.run("new", "--help").stdout
    for name, _, sample in rows:
        assert f"--{name} " in usage
        assert library.oncely_options_set(options, name.encode(), sample.encode()) == 0
    library.oncely_options_free(options)
    (box.folder / "all.toml").write_text("".join(f'{name} = "{text}"\n' for name, _, text in rows))
    box.run("new", "uuid7", "--config", "all.toml")


def test_the_wait_for_snowflake_ids_does_not_reach_the_commands_tickets(box):
    box.run("counter", "init", "orders")
    assert box.ids("ticket", "--counter", "orders", env={"ONCELY_MAX_WAIT": "0"}) == [1]


def test_python_refuses_each_bad_keyword_with_its_class(box):
    box.execute([sys.executable, "-c", """if True:
        import oncely, pytest
        for kind, options in [
            (TypeError, {"nod": 1}), (TypeError, {"block": 5}), (TypeError, {"namespace": None}),
            (TypeError, {"node": "1"}), (TypeError, {"node": True}), (TypeError, {"layout": 1}),
            (TypeError, {"max_wait": "1s"}), (TypeError, {"no_clock_check": True}),
            *((oncely.InvalidArgumentError, options) for options in [
                {"node": 1, "nodes": range(2)}, {"nodes": [1, 2]}, {"probe": None},
                {"max_drift": -0.0001}, {"registry_timeout": 0}, {"label": "x" * 101},
                {"layout": "none"}])]:
            with pytest.raises(kind):
                oncely.Snowflake("local", **options)
        for kind, options in [(TypeError, {"node": 1}), (TypeError, {"block": None}),
                              (oncely.InvalidArgumentError, {"block": 0})]:
            with pytest.raises(kind):
                oncely.Tickets("local", "orders", **options)
        oncely.Snowflake("local", layout=None, node=None, nodes=None, max_wait=None)
    """], env=PACKAGE)


def test_check_clock_is_the_opposite_of_its_flag(box):
    box.execute([sys.executable, "-c", """if True:
        from oncely import _native, _options
        texts = _options._texts(_native.Snowflake._options(), {"check_clock": False})
        assert texts == {"no-clock-check": "True"}
    """], env=PACKAGE)


def test_mypy_knows_each_keyword_and_its_type(box):
    (box.folder / "app.py").write_text("""import oncely, datetime
ids = oncely.Snowflake("local", namespace="a", layout=oncely.Layout(), node=None, nodes=range(2),
                       max_wait=0.5, max_drift=datetime.timedelta(0), check_clock=False)
tickets = oncely.Tickets(["local"], "orders", block=5, max_wait=None)
async def both() -> int: return await ids.next_async() + tickets.try_next()
oncely.Snowflake("local", nod=1)
oncely.Snowflake("local", node="1")
oncely.Snowflake("local", probe="highest")
oncely.Tickets("local", "orders", node=1)
""")
    report = box.execute([sys.executable, "-m", "mypy", "--strict", "app.py"], 1, timeout=600,
                         env=PACKAGE).stdout
    assert re.findall(r"^(\S+): error", report, re.M) == [f"app.py:{n}" for n in (6, 7, 8, 9)]
