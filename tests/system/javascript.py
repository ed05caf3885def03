"""Node.js with the packages of package.json, which are installed beside it when missing."""

import fcntl
import json
import pathlib
import subprocess

import pytest

HERE = pathlib.Path(__file__).resolve().parent
# npm's uuid expects this global, which Debian 12's Node.js 18 lacks.
PRELUDE = 'globalThis.crypto ??= (await import("node:crypto")).webcrypto;'


def installed_version(name):
    manifest = HERE / "node_modules" / name / "package.json"
    return manifest.exists() and json.loads(manifest.read_text())["version"]


@pytest.fixture(scope="session")
def javascript():
    """javascript(source, value) runs an ES module in which `input` is that value, and returns
    the JSON that it prints."""
    wanted = json.loads((HERE / "package.json").read_text())["dependencies"]
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # each of pytest's workers has a session of its own
        if any(installed_version(name) != version for name, version in wanted.items()):
            subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=HERE,
                           check=True, timeout=600)

    def run(source, value=None):
        module = f"{PRELUDE}\nconst input = {json.dumps(value)};\n{source}"
        result = subprocess.run(["node", "--input-type=module"], input=module, cwd=HERE, text=True,
                                capture_output=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)
    return run
