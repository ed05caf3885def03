"""`oncely doctor`."""

import time

import pytest

from servers.etcd import Etcd
from test_recover import put, records


def diagnosis(box, *arguments, status=0, **options):
    """The findings by check, after seeing that each bad one says what to do."""
    report = box.json("doctor", *arguments, status=status, **options)
    assert report["healthy"] == (status == 0)
    assert all(found["severity"] == "info" or found["advice"] for found in report["findings"])
    return {found["check"]: found for found in report["findings"]}


def test_a_sound_registry_has_no_fault(box, registry):
    found = diagnosis(box, "--registry", registry, status=1)
    assert "registry init" in found["namespace"]["advice"]
    box.run("registry", "init", "--registry", registry)
    box.worker(registry)
    found = diagnosis(box, "--registry", registry)
    assert {"reachability", "ntp", "clock", "lifetime"} <= set(found)
    assert "1023 of 1024 nodes are free" in found["nodes"]["message"]


def test_it_creates_and_writes_nothing(box):
    assert "first use" in diagnosis(box)["namespace"]["message"]
    diagnosis(box, "--registry", "sqlite:ids.db", status=1)
    assert list(box.folder.iterdir()) == []
    box.run("new")
    before = records(box)
    diagnosis(box)
    assert records(box) == before


def test_no_free_node_a_frozen_counter_and_a_corrupt_record_are_faults(box):
    box.run("registry", "init", "--nodes", "0-1")
    box.run("counter", "init", "c")
    box.run("registry", "recover")
    put(box, "node-1", "?")
    found = diagnosis(box, status=1)
    assert {found[check]["severity"] for check in ("nodes", "counter", "records")} == {"error"}
    assert "counter raise c" in found["counter"]["advice"]
    assert "registry recover" in found["records"]["advice"]
    assert "FAULT" in box.run("doctor", status=1).stdout


def test_a_layout_near_its_end_is_a_warning_and_past_it_a_fault(box):
    epoch = int(time.time() * 1000) - 2**30 + 3600_000
    box.run("registry", "init", "--layout", f"time:30,node:4,sequence:12,epoch={epoch}")
    assert diagnosis(box)["lifetime"]["severity"] == "warning"
    clock = box.clock()
    clock.set(7200)
    assert diagnosis(box, env=clock.env, status=1)["lifetime"]["severity"] == "error"


@pytest.mark.server
def test_clock_offsets_compaction_and_an_outage(box, launch):
    etcd = launch(Etcd())
    at = ["--registry", etcd.url]
    box.run("registry", "init", *at)
    clock = box.clock()
    clock.set(6)
    box.worker(etcd.url, clock, label="fast")
    found = diagnosis(box, *at, env=clock.env)
    assert found["clock"]["severity"] == "warning" and "ahead of" in found["clock"]["message"]
    assert '"fast" on node 0' in found["holders"]["message"]
    assert "auto-compaction" in found["compaction"]["advice"]
    assert "quota" in found["space"]["message"]
    clock.set(-60)
    assert "behind" in diagnosis(box, *at, env=clock.env, status=1)["clock"]["message"]
    etcd.kill()
    assert "cannot reach" in diagnosis(box, *at, status=1)["reachability"]["message"]
