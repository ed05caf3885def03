"""The cost of an ID in Go beside bwmarrin/snowflake, and the share of the bit budget it sustains.

Debian has no package of that peer. To time it too, name a checkout of it:

    BWMARRIN_SNOWFLAKE=FOLDER bench/run clients_go
"""

import argparse
import contextlib
import os
import pathlib
import shutil
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "tests" / "system"))
from harness import ROOT, Sandbox  # noqa: E402
from servers.oncely import Service  # noqa: E402

PEER = "github.com/bwmarrin/snowflake"


def build(box: Sandbox, peer: str | None) -> None:
    """Builds a copy of the program, so that the peer's path stays out of the checkout."""
    shutil.copytree(ROOT / "bench" / "clients" / "go", box.folder, dirs_exist_ok=True)
    box.env.update(GOPROXY="off", GOWORK="off", GOFLAGS="-buildvcs=false")
    box.execute(["go", "mod", "edit", f"-replace=oncely={ROOT}/clients/go"])
    if peer:
        box.execute(["go", "mod", "edit", f"-require={PEER}@v0.0.0",
                     f"-replace={PEER}={os.path.abspath(peer)}"])
    box.execute(["go", "build", "-o", "bench", f"-tags={'peer' if peer else ''}"], timeout=600)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the Go client; medians of short bursts.")
    parser.add_argument("--peer", default=os.environ.get("BWMARRIN_SNOWFLAKE"),
                        help=f"a checkout of {PEER}; the default is $BWMARRIN_SNOWFLAKE")
    parser.add_argument("--seconds", type=float, default=5, help="the length of each measurement")
    arguments = parser.parse_args()
    if not arguments.peer:
        print(f"To compare with {PEER}, set BWMARRIN_SNOWFLAKE to a checkout.", file=sys.stderr)
    with (tempfile.TemporaryDirectory() as folder,
          contextlib.closing(Sandbox(pathlib.Path(folder))) as box):
        build(box, arguments.peer)
        # On the default layout a call would wait 244 ns for its ID, and so would the peer's.
        wide = Service(box, "--namespace", "wide", "--layout", "time:41,node:4,sequence:18")
        command = [box.folder / "bench", wide.url, Service(box).url, arguments.seconds]
        sys.exit(box.start(command).wait())


if __name__ == "__main__":
    main()
