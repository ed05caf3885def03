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


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if shutil.which("cmake") is None:
            raise SystemExit("building oncely needs CMake and the packages in docs/install.md")
        folder = Path(self.build_temp).resolve()
        subprocess.run(
            ["cmake", "-S", str(ROOT), "-B", str(folder), "-DONCELY_BUILD_PYTHON=ON",
             "-DONCELY_BUILD_CLI=OFF", "-DBUILD_TESTING=OFF", "-DONCELY_INSTALL=OFF",
             f"-DPython_EXECUTABLE={sys.executable}",
             *shlex.split(os.environ.get("CMAKE_ARGS", ""))], check=True)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        subprocess.run(["cmake", "--build", str(folder), "--target", "oncely_python", "-j", jobs],
                       check=True)
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        for name in target.name, "_options.pyi":
            shutil.copy(folder / "python" / "oncely" / name, target.parent)


setup(
    version=".".join(re.findall(r"^#define ONCELY_VERSION_[A-Z]+ (\d+)$",
                                (ROOT / "include/oncely/version.h").read_text(), re.M)),
    ext_modules=[Extension("oncely._native", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
)
