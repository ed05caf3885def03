import json
import os
import pathlib
import pty
import re
import resource
import signal
import subprocess
import time

import pytest

from harness import ONCELY, parts, rising, wait_until


def held(box):
    return box.json("registry", "status")["held"]


def test_needs_no_set_up_and_says_once_what_local_covers(box):
    first = box.run("new", "-n", "3")
    assert len(first.stdout.split()) == 3 and "other hosts" in first.stderr
    assert abs(parts(first.stdout.split()[0])[0] / 1000 - time.time()) < 30
    assert box.run("new").stderr == ""


def test_first_uses_at_the_same_moment_share_one_file(box):
    racers = [box.start([ONCELY, "new", "-n", "1000"], stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE, text=True) for _ in range(8)]
    results = [racer.communicate(timeout=60) for racer in racers]
    assert len({line for out, _ in results for line in out.split()}) == 8000
    assert sum("created" in err for _, err in results) == 1
    assert os.listdir(box.local_file.parent) == ["registry.db"]


def test_json_ids_are_strings(box):
    assert isinstance(box.json("new")["id"], str)


def test_streams_in_constant_memory_at_the_pace_of_the_bit_budget(box):
    process = box.start([ONCELY, "new", "-n", "10_000_000", "--max-wait", "0"],
                        stdout=subprocess.PIPE)
    lines = peak_kib = 0
    while chunk := process.stdout.read(1 << 22):
        lines += chunk.count(b"\n")
        status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
        peak_kib = max([peak_kib, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
    assert process.wait() == 0 and lines == 10_000_000 and 0 < peak_kib < 40_000


def test_never_runs_further_ahead_than_the_drift_even_with_long_ticks(box):
    ids = box.ids("-n", "12", "--layout", "time:41,node:10,sequence:2,tick=500ms",
                  "--max-drift", "0")
    assert rising(ids) and len(ids) == 12
    assert (ids[-1] >> 12) * 500 + 1704067200000 <= time.time() * 1000


def test_rate_spreads_ids_over_time(box):
    ids = box.ids("-n", "11", "--rate", "20")
    assert parts(ids[-1])[0] - parts(ids[0])[0] >= 450


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE])
def test_releases_its_node_when_stopped_while_blocked_on_a_pipe(box, number):
    process = box.start([ONCELY, "new", "-n", "1000000000"], stdout=subprocess.PIPE, bufsize=0)
    output = process.stdout.read(19)
    assert held(box) == 1
    if number == signal.SIGPIPE:
        process.stdout.close()
    else:
        process.send_signal(number)
    assert process.wait(20) == -number and held(box) == 0
    if number != signal.SIGPIPE:
        assert re.fullmatch(rb"(\d{18,19}\n)+", output + process.stdout.read())


def test_a_wait_for_a_node_can_be_interrupted(box):
    box.worker("local", node=0)
    process = box.start([ONCELY, "new", "--node", "0"], stderr=subprocess.PIPE)
    assert b"waiting" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == -signal.SIGINT


@pytest.mark.parametrize("redirect", ["> /dev/full", ">&-"])
def test_a_failed_write_is_an_error(box, redirect):
    result = box.execute(["sh", "-c", f"oncely new {redirect}"], status=1)
    assert "cannot write to standard output" in result.stderr and held(box) == 0


def test_shows_progress_only_on_a_terminal(box):
    ours, theirs = pty.openpty()
    command = [ONCELY, "new", "-n", "150", "--rate", "100"]
    assert box.start(command, stdout=subprocess.DEVNULL, stderr=theirs).wait(60) == 0
    assert re.search(rb"\r\d+ IDs, \d+ a second, \d+%", os.read(ours, 65536))
    assert box.execute(command).stderr == ""
    os.close(ours)
    os.close(theirs)


def test_several_generators_hold_several_nodes(box):
    ids = box.ids("-n", "50000", "--generators", "3")
    assert len(set(ids)) == 50000 and {parts(number)[1] for number in ids} == {0, 1, 2}
    assert "node of its own" in box.fails("new", "--generators", "2", "--node", "1", status=2)


def test_minting_makes_no_system_call_and_an_idle_generator_sleeps(box):
    box.run("registry", "init", "--lease", "1h")
    worker = box.worker("local")

    def switches():
        tasks = pathlib.Path(f"/proc/{worker.process.pid}/task").iterdir()
        return [re.findall(r"ctxt_switches:\s*(\d+)", (t / "status").read_text()) for t in tasks]

    def quiet_for_a_second():
        before = switches()
        time.sleep(1)
        return switches() == before
    wait_until(quiet_for_a_second, 5, "idleness")
    trace = box.folder / "trace"
    script = f"echo next 200000 | ONCELY_REGISTRY=local strace -o {trace} worker"
    reply = box.execute(["sh", "-c", script]).stdout.splitlines()[1]
    assert len(json.loads(reply)["ids"]) == 200000
    calls = [line for line in trace.read_text().splitlines() if "clock_gettime" not in line]
    assert len(calls) < 2000


@pytest.mark.parametrize("arguments, words", [
    (["-n", "-1"], "not a whole number"),
    (["-n", "1,5"], "not a whole number"),
    (["3"], "write -n 3"),
    (["--rate", "0"], "no rate"),
    (["--max-wait", "5"], "--max-wait: \"5\" is no duration"),
    (["--node", "1024"], "largest is 1023"),
    (["--node", "1", "--nodes", "1-2"], "not both"),
    (["--layout", "mastodon"], "only be decoded"),
    (["--layout", "time:41,node:10,sequence:12,epoch=2999-01-01"], "future: it runs from 2999"),
    (["--registry", "riak://me:SECRET@127.0.0.1"], "riak://me:***@127.0.0.1\" is no registry"),
    (["--registry", "sqlite::memory:"], "must be a file"),
    (["--registry", "sqlite://ids.db"], "without the two slashes"),
    (["--bogus"], "oncely new --help"),
])
def test_wrong_usage_names_the_cause(box, arguments, words):
    assert words in box.fails("new", *arguments, status=2)


def test_a_layout_that_has_ended_is_refused_with_its_end_date(box):
    assert "ended at 2024-01-13" in box.fails("new", "--layout", "time:30,node:10,sequence:12")


def test_another_layout_is_refused(box):
    box.ids()
    assert "has layout default, not twitter" in box.fails("new", "--layout", "twitter")


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_corrupt_file_is_an_error_and_is_left_alone(box, content):
    box.ids()
    box.local_file.write_bytes(content)
    assert "is corrupt" in box.fails("new")
    assert box.local_file.read_bytes() == content


def test_a_read_only_file_is_an_error(box):
    box.ids()
    box.local_file.chmod(0o444)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = box.execute([*unprivileged, ONCELY, "new"], status=1)
    assert "read-only" in result.stderr and result.stdout == ""


def test_a_full_disk_is_an_error(box):
    box.ids()
    message = box.fails("new", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert "disk is full" in message
    assert len(box.ids()) == 1


def test_a_further_local_namespace_is_announced_once(box):
    box.run("new")
    said = box.run("new", "--namespace", "ordres").stderr
    assert "created" in said and "ordres" in said and "may collide" in said
    assert box.run("new", "--namespace", "ordres").stderr == ""
