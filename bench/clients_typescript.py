#!/usr/bin/python3
"""The cost of an ID in Node beside @sapphire/snowflake, and the rate that a loop sustains."""

import argparse
import contextlib
import importlib
import pathlib
import shutil
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests" / "system"))
from harness import Sandbox  # noqa: E402
from servers.oncely import Service  # noqa: E402

# This is imported by name, since mypy would take bench/clients for the tests' package.
typescript = importlib.import_module("clients.typescript")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the npm package; the median of 9 runs.")
    parser.add_argument("--calls", type=int, default=2_000_000, help="IDs in each run")
    parser.add_argument("--seconds", type=float, default=5, help="of the sustained loop, up to 15")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, \
            contextlib.closing(Sandbox(pathlib.Path(folder))) as box:
        project = box.folder / "project"
        typescript.install(project)
        typescript.lend(project, "@sapphire/snowflake")
        program = shutil.copy(HERE / "clients" / "typescript" / "next.mjs", project)
        urls = []
        # On the default layout the comparison would measure the wait for the next ID, not the call.
        for name, layout in ("wide", "time:41,node:4,sequence:18"), ("usual", "default"):
            registry = f"--registry=sqlite:{name}.db"
            box.run("registry", "init", registry, "--layout", layout)
            urls.append(Service(box, registry).url)
        print(box.execute(["node", program, *urls, options.calls, options.seconds]).stdout, end="")


if __name__ == "__main__":
    main()
