"""The cost of an ID in the Java client, beside a synchronized textbook Snowflake."""

import argparse
import contextlib
import pathlib
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests" / "system"))
from clients.java import classes  # noqa: E402
from harness import Sandbox  # noqa: E402
from servers.oncely import Service  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="how long to sustain the bit budget")
    seconds = max(1, parser.parse_args().seconds)
    path = classes("benchmark", HERE / "clients" / "java")
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(Sandbox(pathlib.Path(folder))) as box:
            urls = []
            # On the default layout a call would measure the wait for the next ID, 244 ns.
            for index, layout in enumerate(["time:41,node:4,sequence:18", "default"]):
                registry = ["--registry", f"sqlite:{folder}/{index}.db"]
                box.run("registry", "init", *registry, "--layout", layout)
                urls.append(Service(box, *registry).url)
            subprocess.run(["java", "-cp", path, "Benchmark", *urls, str(seconds)], check=True)


if __name__ == "__main__":
    main()
