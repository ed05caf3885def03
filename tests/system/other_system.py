"""Makes this machine look like another system, in a mount namespace of the command's own."""

import pathlib
import shlex

HIDEABLE = {
    "zookeeper": "usr/include/zookeeper",
    "curl": "usr/include/*/curl",
    "fmt": "usr/lib/*/cmake/fmt",
    "simdjson": "usr/lib/*/cmake/simdjson",
    "spdlog": "usr/lib/*/cmake/spdlog",
    "pybind11": "usr/include/pybind11 usr/lib/cmake/pybind11",
}


def on_system(box, release, without=()):
    """Returns a prefix for a command that sees `release` as os-release, and lacks libraries."""
    (box.folder / "os-release").write_text(f"{release}\n")
    script = ["mount -n --bind \"$1\" /etc/os-release", "shift"]
    for pattern in (pattern for name in without for pattern in HIDEABLE[name].split()):
        (folder,) = pathlib.Path("/").glob(pattern)
        script.append(f"mount -n -t tmpfs none {shlex.quote(str(folder))}")
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", "\n".join([*script, 'exec "$@"']),
            "-", box.folder / "os-release"]


def programs_without(box, *names):
    """Returns a folder for PATH, with links to all of /usr/bin but the programs `names`."""
    folder = box.folder / "programs"
    folder.mkdir()
    for program in pathlib.Path("/usr/bin").iterdir():
        if program.name not in names:
            (folder / program.name).symlink_to(program)
    return folder
