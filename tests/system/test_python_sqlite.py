"""A Python program that keeps tables of its own in the file of its SQLite registry."""

import contextlib
import sqlite3
import sys

import pytest

from harness import BIN

MINT = "import oncely; print(oncely.Snowflake('sqlite:shop.db').next())"
# This stands for a Python that has SQLite built in, and exports none of its functions.
HIDE_SQLITE = "import sys, types; sys.modules['_sqlite3'] = types.ModuleType('_sqlite3'); "


@pytest.fixture(autouse=True)
def registry(box):
    box.env.update(PYTHONPATH=f"{BIN.parent}/python", PYTHONDONTWRITEBYTECODE="1")
    box.run("registry", "init", "--registry", "sqlite:shop.db")


def add_table(box):
    with contextlib.closing(sqlite3.connect(box.folder / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")


def test_the_file_can_be_shared_with_pythons_sqlite(box):
    add_table(box)
    assert int(box.execute([sys.executable, "-c", MINT]).stdout) > 0


def test_beside_a_hidden_sqlite_only_a_file_of_its_own_is_accepted(box):
    command = [sys.executable, "-c", HIDE_SQLITE + MINT]
    assert int(box.execute(command).stdout) > 0
    add_table(box)
    refusal = box.execute(command, 1).stderr
    assert "orders" in refusal and "give Oncely a file of its own" in refusal
