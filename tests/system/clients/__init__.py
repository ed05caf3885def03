"""The clients that mint in other languages, and what test_conformance.py needs to drive them."""

import functools
import importlib
import os
import shlex

LANGUAGES = ("java", "go", "typescript")


@functools.cache
def driver_commands():
    """Returns the command of each driver under test, by name, and builds the driver if needed.

    ONCELY_TEST_CLIENT chooses a single driver. It holds one of LANGUAGES, or the command of any
    other driver with absolute paths. driver.py says what a driver must do.
    """
    chosen = os.environ.get("ONCELY_TEST_CLIENT")
    if chosen and chosen not in LANGUAGES:
        return {"other": shlex.split(chosen)}
    return {name: importlib.import_module(f"{__name__}.{name}").driver()
            for name in ([chosen] if chosen else LANGUAGES)}
