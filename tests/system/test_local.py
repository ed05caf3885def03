"""`local` between the users of a host, on folders that do not last, and in a container."""

import fcntl
import os
import pathlib
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid

import pytest

from harness import ONCELY, parts, rising, wait_until

NARROW = ["--layout", "time:41,node:10,sequence:2"]  # 4,000 IDs borrow a whole second


def other_folder(box, name):
    return {"XDG_STATE_HOME": str(box.folder / name)}


def assert_distinct(outputs, count):
    ids = [line for output in outputs for line in output.split()]
    assert len(set(ids)) == len(ids) == count


@pytest.mark.parametrize("options", [[], ["--node", "3"]])
def test_processes_with_folders_of_their_own_never_repeat(box, options):
    command = [ONCELY, "new", "-n", "3000", *NARROW, *options]
    runs = [box.start(command, other_folder(box, f"user-{i}"), stdout=subprocess.PIPE,
                      stderr=subprocess.DEVNULL) for i in range(3)]
    assert_distinct([run.communicate(timeout=60)[0] for run in runs], 9000)


@pytest.mark.long
@pytest.mark.parametrize("registry", ["local", "sqlite:ids.db"])
def test_a_crowd_of_commands_warns_of_nothing_and_leaves_no_node_held(box, registry):
    box.env["ONCELY_REGISTRY"] = registry
    box.run("registry", "init")
    for _ in range(2):  # The second crowd also records who held its nodes before.
        crowd = box.execute(["sh", "-c", "for i in $(seq 300); do oncely new & done; wait"])
        assert_distinct([crowd.stdout], 300)
        assert crowd.stderr == "" and box.json("registry", "status")["held"] == 0
    assert not list(box.folder.rglob("*-queue"))


def test_a_claim_waits_for_the_one_ahead_of_it_but_not_for_a_stopped_one(box):
    box.run("new")
    queue = box.local_file.with_name("registry.db-queue")
    with queue.open("w") as ahead:
        fcntl.flock(ahead, fcntl.LOCK_EX)
        waiting = box.start([ONCELY, "new"], stdout=subprocess.PIPE)
        with pytest.raises(subprocess.TimeoutExpired):
            waiting.wait(1)
        assert waiting.wait(15) == 0 and int(waiting.stdout.read())
    assert box.ids() and not queue.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a program as two other users")
def test_two_real_users_share_the_hosts_marks_with_no_set_up(box):
    namespace = f"test-{uuid.uuid4().hex}"
    del box.env["ONCELY_LOCAL_SHARED"]
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        program = shutil.copy(ONCELY, folder)
        try:
            for user in (pwd.getpwnam("nobody"), pwd.getpwnam("daemon")):
                runs.append(box.start(
                    [program, "new", "-n", "4000", "--namespace", namespace, *NARROW],
                    {"XDG_STATE_HOME": f"{folder}/{user.pw_name}"}, cwd=folder, umask=0o077,
                    user=user.pw_uid, group=user.pw_gid, extra_groups=[], stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL))
            assert_distinct([run.communicate(timeout=60)[0] for run in runs], 8000)
        finally:
            pathlib.Path(f"/dev/shm/oncely-{namespace}.marks").unlink()


@pytest.mark.parametrize("drift", ["1s", "20s"])
def test_two_lives_of_a_container_in_which_nothing_lasts_never_repeat(box, drift):
    outputs = []
    for life in ("first", "second"):
        (box.folder / life).mkdir()
        env = {**other_folder(box, life), "ONCELY_LOCAL_SHARED": str(box.folder / life)}
        box.run("registry", "init", *NARROW, "--max-drift", drift, env=env)
        outputs.append(box.run("new", "-n", "6000", "--node", "3", env=env).stdout)
    assert_distinct(outputs, 12000)


def test_a_holder_whose_folder_is_deleted_repeats_nothing_and_carries_on(box):
    box.run("registry", "init", "--lease", "3s")
    holder = box.worker("local")
    holder.process.send_signal(signal.SIGSTOP)
    shutil.rmtree(box.folder / "state")
    newcomer = box.worker("local")
    holder.process.send_signal(signal.SIGCONT)
    wait_until(lambda: newcomer.mint(200) and holder.attempt(200)["ids"]
               and holder.ask("stats")["claims"] == 2)
    assert "was deleted" in holder.events() and parts(newcomer.ids[0])[1] == 1
    assert rising(holder.ids) and not set(holder.ids) & set(newcomer.ids)


def test_a_holder_makes_its_deleted_folder_again_with_the_same_settings(box):
    box.run("registry", "init", "--lease", "1s", "--max-drift", "5s", "--nodes", "4-7")
    holder = box.worker("local")
    holder.process.send_signal(signal.SIGSTOP)
    shutil.rmtree(box.folder / "state")
    holder.process.send_signal(signal.SIGCONT)
    wait_until(lambda: holder.ask("stats")["claims"] == 2)
    status = box.json("registry", "status")
    assert (status["lease_ms"], status["max_drift_ms"], status["first_node"]) == (1000, 5000, 4)


def test_a_folder_that_is_put_back_costs_ids_no_wait_and_freezes_counters(box):
    box.run("registry", "init", *NARROW)
    box.run("counter", "init", "c")
    shutil.copytree(box.folder / "state", box.folder / "cache")
    outputs = [box.run("new", "-n", "4000", "--start-timeout", "3s", env=env).stdout
               for env in ({}, other_folder(box, "cache"))]
    assert_distinct(outputs, 8000)
    assert "frozen" in box.fails("new", "ticket", "--counter", "c", env=other_folder(box, "cache"))


def test_doctor_names_a_node_that_a_wrong_clock_has_barred(box):
    clock = box.clock()
    clock.set(365 * 86400)
    box.run("new", "--node", "3", env=clock.env)
    assert "oncely-default.marks bars node 3" in box.run("doctor").stdout


def test_a_paused_holder_loses_its_node_to_another_user(box):
    box.run("registry", "init", "--lease", "1s")
    paused = box.worker("local")
    paused.process.send_signal(signal.SIGSTOP)
    other = box.worker("local", env=other_folder(box, "other"), node=0)
    assert "another state folder" in other.events()
    paused.process.send_signal(signal.SIGCONT)
    assert parts(paused.wait_for_ids()[0])[1] == 1


def test_a_wiped_namespace_fences_its_holder_at_its_next_renewal(box):
    box.run("registry", "init", "--registry", "sqlite:ids.db", "--lease", "9s")
    holder = box.worker("sqlite:ids.db")
    (box.folder / "ids.db").unlink()
    wait_until(lambda: "error" in holder.ask("stats"))
    assert holder.attempt()["error"] == "namespace_missing"
    assert not (box.folder / "ids.db").exists()


def test_in_a_container_every_run_says_what_can_repeat_its_ids(box):
    namespace = f"test-{uuid.uuid4().hex}"
    inside = {"container": "podman", "ONCELY_NAMESPACE": namespace}
    box.run("new", env=inside)
    assert box.run("new", env=inside).stderr == "", "containers that share a folder are safe"
    del box.env["ONCELY_LOCAL_SHARED"]
    try:
        said = box.run("new", "--generators", "2", "-n", "2", env=inside).stderr
    finally:
        pathlib.Path(f"/dev/shm/oncely-{namespace}.marks").unlink()
    assert said.count("other containers can repeat") == 1 and "--registry" in said


def test_a_shared_file_that_is_not_ours_is_refused_and_left_alone(box):
    marks = box.shared / "oncely-default.marks"
    marks.write_text("somebody else's data")
    assert "not a file that Oncely made" in box.fails("new")
    assert "not a file that Oncely made" in box.run("doctor", status=1).stdout
    assert marks.read_text() == "somebody else's data"
    marks.unlink()
    marks.symlink_to(box.folder / "elsewhere")
    assert "ONCELY_LOCAL_SHARED" in box.fails("new")
    assert "absolute" in box.fails("new", env={"ONCELY_LOCAL_SHARED": "here"}, status=2)
