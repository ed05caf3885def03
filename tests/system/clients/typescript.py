"""Builds the TypeScript client's driver, its unit tests and its npm package."""

import fcntl
import hashlib
import shutil
import subprocess

from harness import ROOT

SOURCE = ROOT / "clients" / "typescript"
BUILD = ROOT / "build" / "clients" / "typescript"
TSC = ["node", str(SOURCE / "node_modules" / "typescript" / "bin" / "tsc")]


def built(name, command):
    """Returns the folder BUILD/name. If a source has changed, command(folder) first refills it."""
    sources = sorted(path for pattern in ("*.json", "README.md", "src/*", "test/*")
                     for path in SOURCE.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder = BUILD / name
    BUILD.mkdir(parents=True, exist_ok=True)
    with (BUILD / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([SOURCE / "install-tools"], check=True, timeout=600)
        if not (folder / digest).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            subprocess.run(command(str(folder)), cwd=SOURCE, check=True, timeout=600, stdout=2)
            (folder / digest).touch()
    return folder


def compiled_tests():
    return built("compiled", lambda folder: [*TSC, "-p", "test", "--outDir", folder]) / "test"


def driver() -> list[str]:
    return ["node", str(compiled_tests() / "driver.js")]


def forms_program() -> list[str]:
    return ["node", str(compiled_tests() / "forms.js")]


def install(project):
    """Makes an empty npm project in a new folder, and installs what `npm pack` gives."""
    packed = built("package", lambda folder: ["npm", "pack", "--silent", "--ignore-scripts=false",
                                              "--pack-destination", folder])
    project.mkdir()
    (project / "package.json").write_text('{"private": true}\n')
    subprocess.run(["npm", "install", "--silent", "--offline", "--no-audit", "--no-fund",
                    *packed.glob("*.tgz")], cwd=project, check=True, timeout=600)


def lend(project, *packages):
    """Links some of the client's devDependencies into a project, which saves fetching them."""
    for name in packages:
        link = project / "node_modules" / name
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(SOURCE / "node_modules" / name)
