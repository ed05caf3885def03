"""The presets for other generators' layouts, and varied presets."""

import datetime
import json
import re
import time

import pytest

from first_release import first_release
from harness import ROOT
from servers.oncely import Service

# The bits of the node and the sequence, the epoch and the tick, from each generator's source.
DEFAULTS = {
    "mybatis-plus": (10, 12, 1288834974657, 1), "hutool": (10, 12, 1288834974657, 1),
    "leaf": (10, 12, 1288834974657, 1), "bwmarrin": (10, 12, 1288834974657, 1),
    "baidu": (22, 13, 1463673600000, 1000), "shardingsphere": (10, 12, 1477958400000, 1),
    "idgen": (10, 12, 1420070400000, 1), "katsubushi": (10, 12, 1420070400000, 1),
    "yitter": (6, 6, 1582136402000, 1), "yitter-csharp": (6, 6, 1582165202020, 1),
    "cosid": (10, 12, 1577203200000, 1), "cosid-seconds": (10, 22, 1577203200000, 1000),
    "pgedge": (10, 12, 1672531200000, 1), "clickhouse": (10, 12, 0, 1)}
NAMED_AFTER = {"mybatis-plus": "twitter", "hutool": "twitter", "bwmarrin": "leaf",
               "katsubushi": "idgen"}
VARIED = "twitter,epoch=2016-11-01"
VARIED_SPEC = "time:41,datacenter:5,worker:5,sequence:12,epoch=2016-11-01,tick=1ms"


def test_each_preset_decodes_an_id_built_as_its_generator_builds_it(box):
    for name, (node_bits, sequence_bits, epoch, tick) in DEFAULTS.items():
        ticks, node = (1712345678901 - epoch) // tick, 2 ** node_bits - 2
        sequence = 2 ** sequence_bits - 3
        found = box.json("inspect", (ticks << node_bits | node) << sequence_bits | sequence,
                         "--layout", name)
        assert (found["unix_ms"], found["node"], found["sequence"], found["layout"]) == (
            epoch + ticks * tick, node, sequence, NAMED_AFTER.get(name, name))


@pytest.mark.parametrize("layout, number, when, node, sequence", [
    # From the README of baidu/uid-generator, which shows the time at UTC+8.
    ("baidu,time:29,node:21,epoch=2016-09-20T00:00+08", 180363646902239241,
     "2017-01-19T12:15:46+08:00", 4, 9),
    # From ClickHouse's manual, under snowflakeIDToDateTime. It gives only the time.
    ("clickhouse", 7204436857747984384, "2024-06-06T10:59:58+00:00", None, None),
    # From pgEdge's manual, whose example has the node in the lowest bits.
    ("pgedge", 136169504773242881, "2024-01-11T13:08:59-05:00", None, None),
    ("time:41,sequence:12,node:10,epoch=2023-01-01", 136169504773242881,
     "2024-01-11T13:08:59-05:00", 1, 0)])
def test_published_ids_decode_as_their_publishers_say(box, layout, number, when, node, sequence):
    found = box.json("inspect", number, "--layout", layout)
    assert found["unix_ms"] // 1000 == datetime.datetime.fromisoformat(when).timestamp()
    assert node is None or (found["node"], found["sequence"]) == (node, sequence)


def test_the_manual_lists_every_preset_as_it_is(box):
    rows = re.findall(r"^\| `([\w-]+)` \| ((?:time|node) .*?) \| (\S+) \| (\d+) (m?s) \|",
                      (ROOT / "docs" / "layouts.md").read_text(), re.M)
    listed = re.search(r"presets: (.*)", box.fails("layout", "none", status=2))[1]
    assert [row[0] for row in rows] == listed.split(", ")
    for name, fields, epoch, tick, unit in rows:
        assert box.json("layout", name)["spec"] == "{},epoch={},tick={}ms".format(
            fields.replace(", ", ",").replace(" ", ":"), epoch,
            int(tick) * (1000 if unit == "s" else 1))


def test_equal_presets_are_named_together_and_suggested_once(box):
    assert re.search(r"also named +mybatis-plus, hutool\n", box.run("layout", "hutool").stdout)
    warning = box.json("inspect", 1541815603606036480, "--layout", "sonyflake2")["warning"]
    assert "twitter" in warning and "shardingsphere" not in warning
    assert not any(name in warning for name in ("hutool", "leaf", "idgen"))


def test_baidu_has_run_out_so_only_a_variation_mints(box):
    assert box.json("layout", "baidu")["end"] == "2024-11-20T13:24:16.000Z"
    assert "ended at 2024-11-20" in box.fails("registry", "init", "--layout", "baidu")
    layout = "baidu,time:31,node:19"
    [number] = box.ids("--layout", layout)
    assert abs((number >> 32) + 1463673600 - time.time()) < 60


def test_a_preset_is_varied_in_its_epoch_tick_and_widths(box):
    for text, spec in {
            VARIED: VARIED_SPEC, " Twitter , epoch = 1477958400000": VARIED_SPEC,
            "sonyflake,tick=1ms": "time:39,sequence:8,node:16,epoch=2014-09-01,tick=1ms",
            "instagram,sequence:11,shard:12,tick=2ms,epoch=0":
            "time:41,node:12,sequence:11,epoch=1970-01-01,tick=2ms"}.items():
        assert box.json("layout", text)["spec"] == spec
    assert box.json("layout", "leaf,epoch=2024-01-01")["layout"] == "default"


def test_a_wrong_variation_is_explained(box):
    for text, words in {"twitter,node:10": "the widths of time,datacenter,worker,sequence",
                        "twitter,epoc=2016-11-01": 'has no "epoc"',
                        "twitter,epoch=2016-11-01,epoch=2017-01-01": "comes twice",
                        "epoch=2016-11-01,twitter": "must come first",
                        "twitter,discord": "must come first", "twitter,": '"" is unknown',
                        "twiter,epoch=2016-11-01": '"twiter" is unknown',
                        "twitter,time:43": "65 bits", "yitter,tick=1s": "million years"}.items():
        assert words in box.fails("layout", text, status=2)


def test_a_varied_preset_works_wherever_a_layout_is_given(box):
    assert box.json("registry", "init", "--layout", VARIED)["record"]["layout"] == VARIED_SPEC
    (box.folder / "oncely.toml").write_text(f'layout = "{VARIED}"\n')
    [number] = box.ids("--config", "oncely.toml")
    assert abs((number >> 22) + 1477958400000 - time.time() * 1000) < 60_000
    assert VARIED_SPEC in box.run("sql", "postgres", "--layout", VARIED).stdout
    service = Service(box, env={"ONCELY_LAYOUT": VARIED})
    assert service.request(f"/v1/ids/{number}?layout=tsid,tick=2ms").json()["unix_ms"] == (
        (number >> 22) * 2 + 1577836800000)


@pytest.mark.server
def test_the_first_release_mints_in_a_namespace_of_each_preset(box):
    old = first_release("oncely_cli") / "build" / "bin" / "oncely"
    for name in DEFAULTS.keys() - NAMED_AFTER.keys() - {"baidu"}:
        where = ["--registry", "sqlite:ids.db", "--namespace", name]
        box.run("registry", "init", *where, "--layout", name)
        number = box.execute([old, "new", *where]).stdout.strip()
        found = box.json("inspect", number, "--layout", name)
        assert abs(found["unix_ms"] - time.time() * 1000) < 60_000
    spec = box.json("layout", "baidu")["spec"]
    assert json.loads(box.execute([old, "layout", spec, "--json"]).stdout)["spec"] == spec
