"""infer, on the tables of generators whose layouts the tests know."""

import json
import random

import pytest

from harness import EPOCH_MS
from old_tables import DAY, HOUR, OldGenerator, as_csv, sql_time, survey, unix_ms

START = unix_ms("2025-02-01T00:00Z")
TWITTER = 1288834974657
# These bursts fill the sequence, so they show how wide it is.
BUSY = {"node_bits": 15, "sequence_bits": 6, "count": 5000, "burst": 80}
OWN_SPEC = "time:42,node:15,sequence:6,epoch=2019-03-01,tick=1ms"


def rows_of(epoch=unix_ms("2019-03-01T00:00Z"), span=30 * DAY, count=1000, burst=3, **layout):
    return OldGenerator(epoch, **layout).rows(random.Random(1), START, span, count, burst)


def infer(box, table, *flags, status=0):
    return box.json("infer", *flags, stdin=table, status=status)


def moved(rows, by):
    return [(id, ms + by) for id, ms in rows]


def test_of_200_random_layouts_none_is_wrong_and_many_are_sure():
    outcomes = survey(range(200), [200, 1000, 2000])
    for part, seeds in outcomes.items():
        print(part, {name: f"{len(seeds[name]) / 200:.1%}" for name in sorted(seeds)})
    assert outcomes["all"]["wrong"] == []
    for part, fewest in ("tick", 95), ("epoch", 60), ("order", 30), ("split", 10):
        assert len(outcomes[part]["right"]) >= fewest, part


def test_an_own_layout_gives_a_spec_that_decodes_the_rows_and_no_preset(box):
    rows = rows_of(**BUSY, nodes=(0, 1, 2, 5))
    answer = infer(box, as_csv(rows), "--column", "id", "--time-column", "created_at")
    assert (answer["verdict"], answer["layout"], answer["presets"]) == ("sure", OWN_SPEC, [])
    assert "preset" not in answer and answer["unsure"] == {}
    assert (answer["nodes"], answer["node_range"]) == ([0, 1, 2, 5], "0-5")
    assert answer["highest"] == str(max(rows)[0])
    assert unix_ms(box.json("inspect", "--layout", answer["layout"], rows[0][0])["time"]) == (
        rows[0][1])
    shown = box.run("infer", stdin=as_csv(rows)).stdout
    assert OWN_SPEC in shown and "0-2, 5" in shown and "Unsure" not in shown


def test_it_names_the_preset_of_ids_that_oncely_minted(box):
    for preset in "default", "twitter", "instagram", "sonyflake", "yitter", "cosid-seconds":
        space = ["--registry", f"sqlite:{preset}.db"]
        box.run("registry", "init", *space, "--layout", preset, "--nodes", "5-5")
        ids = box.run("new", *space, "-n", 300).stdout
        table = box.run("inspect", *space, "--json", stdin=ids).stdout
        answer = infer(box, table, "--column", "input", "--time-column", "time")
        assert (answer.get("preset"), answer["nodes"]) == (preset, [5]), answer


def test_a_presets_epoch_with_other_fields_is_no_preset(box):
    answer = infer(box, as_csv(rows_of(TWITTER, burst=40, node_bits=12, sequence_bits=10)))
    assert "preset" not in answer
    assert answer["layout"].startswith("time:41,node:12,sequence:10,epoch=2010-11-04T01:42:54.657Z")


def test_late_commits_whole_seconds_a_zone_and_wrong_rows_together(box):
    rng = random.Random(2)
    rows = [(id, (ms + rng.choice([5, 40, 300, 90_000])) // 1000 * 1000 + 8 * HOUR)
            for id, ms in rows_of(TWITTER, nodes=(1, 2, 35))]
    rows[::50] = [(id, ms + 200 * DAY) for id, ms in rows[::50]]
    stray = (START - TWITTER) << 22 | 900 << 12
    answer = infer(box, as_csv(rows, "") + f"{stray},\n7,NULL\n")
    assert (answer["verdict"], answer["preset"], answer["time_offset"]) == (
        "sure", "twitter", "+08:00")
    assert (answer["nodes"], answer["other_nodes"]) == ([1, 2, 35], [0, 900])
    assert (answer["fitting_rows"], answer["unreadable_rows"]) == (len(rows) - len(rows[::50]), 2)


def test_a_zone_that_could_be_another_epoch_is_unsure_until_it_is_named(box):
    table = as_csv(moved(rows_of(**BUSY), 8 * HOUR), "")
    guess = infer(box, table)
    assert (guess["layout"], list(guess["unsure"])) == (OWN_SPEC, ["zone"])
    assert "--time-zone" in guess["unsure"]["zone"]
    named = infer(box, table, "--time-zone", "+08:00")
    assert (named["layout"], named["verdict"]) == (OWN_SPEC, "sure")


def test_two_presets_whose_epochs_differ_by_a_zone_are_not_told_apart(box):
    rows = rows_of(1582136402000, node_bits=6, sequence_bits=6)
    table = as_csv(moved(rows, 8 * HOUR), "")
    assert "zone" in infer(box, table)["unsure"]
    named = infer(box, table, "--time-zone", "+08:00")
    assert (named["preset"], named["verdict"]) == ("yitter", "sure")


def test_summer_time_is_noticed(box):
    rows = [(id, ms + HOUR + HOUR * (ms > START + 57 * DAY))
            for id, ms in rows_of(TWITTER, span=200 * DAY)]
    answer = infer(box, as_csv(rows, ""))
    assert (answer["preset"], answer["time_offset"], answer["summer_time"]) == (
        "twitter", "+01:00", True)
    assert answer["fitting_rows"] == len(rows)


def test_a_quiet_table_cannot_show_the_split(box):
    table = as_csv(rows_of(burst=1, nodes=(4, 8)))
    assert list(infer(box, table)["unsure"]) == ["split"]
    assert "Check the old generator's settings" in box.run("infer", stdin=table).stdout


def test_short_bursts_give_the_sequence_a_range_and_the_layout_takes_its_widest(box):
    answer = infer(box, as_csv(rows_of(burst=10)))
    assert (answer["fewest_sequence_bits"], answer["most_sequence_bits"]) == (4, 12)
    assert answer["layout"].startswith("time:41,node:10,sequence:12,")
    assert list(answer["unsure"]) == ["split"]


def test_a_node_with_one_row_in_a_large_table_is_listed(box):
    rows = rows_of(TWITTER, count=210_000)
    rows.insert(70_000, ((START - TWITTER) << 22 | 700 << 12, START))
    table = "id,created_at\n" + "".join(f"{id},{ms}\n" for id, ms in rows)
    assert infer(box, table, "--memory", "1MiB")["nodes"] == [1, 2, 3, 700]


def test_ids_that_are_no_snowflakes_get_no_layout(box):
    rng = random.Random(3)
    times = sorted(START + rng.randrange(30 * DAY) for _ in range(500))
    for ids, verdict, words in [
            (range(1, 501), "no_snowflake", "oncely backfill"),
            (range(10**12, 10**12 + 5000, 10), "no_snowflake", "oncely backfill"),
            ([rng.getrandbits(63) for _ in times], "no_snowflake", "do not rise"),
            ([(ms - EPOCH_MS) * 10**7 + row for row, ms in enumerate(times)], "unsure", "decimal"),
            ([rng.randrange(4) << 53 | (ms - EPOCH_MS) << 12 for ms in times], "unsure", "above"),
            ([id for id, _ in rows_of()[:5]], "unsure", "too few rows")]:
        answer = infer(box, as_csv(zip(ids, times)), status=1)
        assert answer["verdict"] == verdict and "layout" not in answer
        assert words in json.dumps(answer)


def test_tables_are_read_as_people_save_them(box):
    rows = [(id, sql_time(ms) + "+00") for id, ms in rows_of(TWITTER, count=100)]

    def table(top, row, bottom=""):
        return top + "".join(row.format(*cells) for cells in rows) + bottom

    expected = infer(box, table("id,created_at\n", "{},{}\n"))
    assert expected["preset"] == "twitter"
    for text in [
            table("\ufeffOrders\r\n\r\nCreated At;Name;ID\r\n", '{1};"a;b";="{0}"\r\n', ";;\r\n"),
            table("id\tcreated_at\r\n", "{}\t{}\r\n").encode("utf-16"),
            table(" id | created_at\n----+----\n", " {} | {}\n", f"({len(rows)} rows)\n\n"),
            table("+--+--+\n| id | created_at |\n+--+--+\n", "| {} | {} |\n", "+--+--+\n"),
            table("", '{{"id":{},"created_at":"{}"}}\n')]:
        assert infer(box, text) == expected, text[:60]
    assert infer(box, table("", "{1}\t{0}\n"), "--column", 2, "--time-column", 1) == expected


@pytest.mark.parametrize("table, words, status", [
    ("id,made\n1,2025-01-01\n", "its columns are", 2),
    ("id\n1\n2\n", "only one column", 2),
    ("id,created_at\n1,03/04/2025\n", "ambiguous", 1),
    ("id,created_at\n1.75929E+17,2025-01-01\n", "digits", 1),
    (as_csv((id // 10**4 * 10**4, ms) for id, ms in rows_of(count=20)), "spreadsheet", 1),
], ids=["name", "one column", "date", "exponent", "rounded"])
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(box, table, words, status):
    assert words in box.fails("infer", stdin=table, status=status)
