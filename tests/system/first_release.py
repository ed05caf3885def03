"""Release 0.1.0, unpacked from the project's history and built once in build/release-0.1.0."""

import fcntl
import os
import subprocess

import pytest

from harness import ROOT

COMMIT = "581d8aee6ad7dd4e8d79889d70c2e19737540963"
FOLDER = ROOT / "build" / "release-0.1.0"
CONFIGURE = ["cmake", "-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=None",
             "-DBUILD_TESTING=OFF", "-DONCELY_INSTALL=OFF", "-DONCELY_WITH_ETCD=OFF",
             "-DONCELY_WITH_ZOOKEEPER=OFF", "-DONCELY_WITH_MYSQL=OFF",
             f"-DCMAKE_PROJECT_INCLUDE={ROOT}/cmake/precompiling.cmake"]


def first_release(*targets):
    """Returns the folder of the release's source, with these targets built in its `build`."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (FOLDER / "build" / "build.ninja").exists():
            source = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
            if source.returncode != 0 and not os.environ.get("CI"):
                pytest.skip("this copy of the project lacks the history of release 0.1.0")
            subprocess.run(["tar", "-x"], cwd=FOLDER, input=source.stdout, check=True)
            subprocess.run(CONFIGURE, cwd=FOLDER, check=True)
        if targets:
            subprocess.run(["ninja", "-C", "build", "-j2", *targets], cwd=FOLDER, check=True)
    return FOLDER
