"""inspect, range and layout."""

import json
import re

import pytest

from harness import EPOCH_MS

TWEET = str(((1656432460105 - 1288834974657) << 22) | (11 << 17) | (26 << 12) | 5)


def test_inspect_shows_the_fields_the_bits_and_the_time(box):
    text = box.run("inspect", TWEET, "--layout", "twitter").stdout
    assert "2022-06-28T16:07:40.105Z" in text and "twitter" in text
    assert "".join(re.findall(r"[01]+", text.splitlines()[-2])) == f"{int(TWEET):064b}"
    assert box.json("inspect", TWEET, "--layout", "twitter") == {
        "input": TWEET, "kind": "snowflake", "time": "2022-06-28T16:07:40.105Z",
        "unix_ms": 1656432460105, "layout": "twitter", "node": 378, "datacenter": 11,
        "worker": 26, "sequence": 5, "hex": f"{int(TWEET):016x}"}


def test_a_file_given_for_an_id_gets_advice(box):
    (box.folder / "ids.txt").write_text(TWEET)
    assert "oncely inspect < ids.txt" in box.fails("inspect", "ids.txt")
    assert "<" not in box.fails("inspect", "absent.txt")


def test_the_wrong_epoch_is_pointed_out(box):
    found = box.json("inspect", str(int(TWEET) * 4))
    assert found["layout"] == "default" and "implausible" in found["warning"]
    assert "twitter (2022-06-28)" in box.json("inspect", TWEET, "--layout", "sonyflake2")["warning"]
    assert "ticket" in box.json("inspect", 1000)["warning"] and "ticket" not in found["warning"]


def test_what_is_no_id_is_reported_and_the_rest_still_run(box):
    inputs = ["", "1.75929E+17", "-1", TWEET, "\x1b[2J", "[1,2]"]
    lines = box.run("inspect", "--json", *inputs, status=1).stdout.splitlines()
    results = [json.loads(line) for line in lines]
    assert [result["input"] for result in results] == inputs
    assert ["error" in result for result in results] == [True, True, True, False, True, True]
    assert "digits were lost" in results[1]["error"]
    assert "\x1b" not in box.fails("inspect", "\x1b[2J")


def test_with_a_registry_it_takes_the_layout_and_names_the_holder(box):
    box.run("registry", "init", "--layout", "sonyflake")
    old = box.ids("--label", "earlier", "--node", "5")[0]
    assert "earlier" in box.run("inspect", old, "--registry", "local").stdout
    worker = box.worker("local", label="billing", node=5)
    found = box.json("inspect", worker.mint()[0], "--registry", "local")
    assert found["layout"] == "sonyflake" and found["holder"]["pid"] == worker.process.pid
    assert box.json("inspect", old, "--registry", "local")["holder"]["label"] == "earlier"


def test_in_a_pipeline_it_names_a_holder_that_started_later(box):
    script = "(sleep 0.5; oncely new --label late) | oncely inspect --registry local --json"
    assert json.loads(box.execute(["sh", "-c", script]).stdout)["holder"]["label"] == "late"


def test_a_range_is_half_open_in_time_and_its_bounds_are_strings(box):
    start = 1775174400000 - EPOCH_MS
    window = ["range", "--from", "2026-04-03", "--to", "2026-04-03 02:00:01+02"]
    assert box.json(*window) == {"first": str(start << 22), "last": str(((start + 1000) << 22) - 1)}
    assert box.run(*window, "--slack", "1s", "--sql", "orders.id").stdout == (
        f"orders.id BETWEEN {(start - 1000) << 22} AND {((start + 2000) << 22) - 1}\n")


def test_a_uuid_is_inspected_without_the_registry(box):
    found = box.json("inspect", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f",
                     env={"ONCELY_REGISTRY": "sqlite:absent.db"})
    assert found["version"] == 7


@pytest.mark.parametrize("layout", ["default", "twitter"])
def test_a_fresh_id_is_in_the_last_hours_range(box, layout):
    number = box.ids("--layout", layout)[0]
    found = box.json("range", "--from", "-1h", "--to", "+1s")
    assert int(found["first"]) <= number <= int(found["last"])


@pytest.mark.parametrize("arguments, status, words", [
    (["--from", "03/04/2026", "--to", "now"], 2, "ambiguous"),
    (["--from", "now", "--to", "-1h"], 2, "must be later"),
    (["--from", "-1h"], 2, "needs --from and --to"),
    (["--from", "-1h", "--to", "now", "--sql", "id; DROP TABLE t"], 2, "no column"),
    (["--from", "2020-01-01", "--to", "2021-01-01"], 1, "runs from 2024"),
])
def test_a_senseless_range_is_refused(box, arguments, status, words):
    assert words in box.fails("range", *arguments, status=status)


def test_layout_gives_the_diagram_the_capacity_and_the_end(box):
    text = box.run("layout").stdout
    assert all(words in text for words in ("t" * 41, "4,096,000", "2093-09-06"))
    assert box.json("layout", "sonyflake")["ids_per_second"] == 25600
    assert "ended at" in box.run("layout", "time:30,node:10,sequence:12").stderr
