"""Has CMake build the Python package's native module. CMAKE_ARGS adds options."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


def has_recent_cmake() -> bool:
    """A `cmake` that pip installed outside an isolated build is on the PATH, but cannot run."""
    if shutil.which("cmake") is None:
        return False
    answer = subprocess.run(["cmake", "--version"], capture_output=True, text=True, timeout=60)
    return [int(part) for part in re.findall(r"\d+", answer.stdout)[:2]] >= [3, 25]


def pybind11_options() -> list[str]:
    """Prefers the build requirement, since the system's pybind11 may be older than this Python."""
    answer = subprocess.run([sys.executable, "-m", "pybind11", "--cmakedir"], capture_output=True,
                            text=True, timeout=60)
    return [f"-Dpybind11_DIR={answer.stdout.strip()}"] if answer.returncode == 0 else []


def cmake(*arguments: str) -> None:
    if subprocess.run(["cmake", *arguments]).returncode != 0:
        raise SystemExit("building oncely failed, for the reason that CMake gives above")


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if not has_recent_cmake():
            raise SystemExit("building oncely needs CMake 3.25 or later; see docs/install.md")
        folder = Path(self.build_temp).resolve()
        cmake("-S", str(ROOT), "-B", str(folder), "-DONCELY_BUILD_PYTHON=ON",
              "-DONCELY_BUILD_CLI=OFF", "-DBUILD_TESTING=OFF", "-DONCELY_INSTALL=OFF",
              f"-DCMAKE_PROJECT_oncely_INCLUDE={ROOT / 'cmake' / 'surveying.cmake'}",
              f"-DPython_EXECUTABLE={sys.executable}", *pybind11_options(),
              *shlex.split(os.environ.get("CMAKE_ARGS", "")))
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(cores)
        cmake("--build", str(folder), "--target", "oncely_python", "-j", jobs)
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        for name in target.name, "_options.pyi":
            shutil.copy(folder / "python" / "oncely" / name, target.parent)


setup(
    version=".".join(re.findall(r"^#define ONCELY_VERSION_[A-Z]+ (\d+)$",
                                (ROOT / "include/oncely/version.h").read_text(), re.M)),
    ext_modules=[Extension("oncely._native", sources=[])],
    setup_requires=[] if has_recent_cmake() else ["cmake>=3.25"],
    cmdclass={"build_ext": BuildWithCMake},
)
