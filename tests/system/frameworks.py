"""What the tests of Django and SQLAlchemy share: a schema, the manual's files and two Pythons."""

import fcntl
import os
import pathlib
import re
import subprocess
import sys
import textwrap
import uuid

import pytest

from harness import BIN, ROOT
from test_python import PRELUDE

VERSIONS = ["debian", pytest.param("newest", marks=pytest.mark.long)]
NEWEST = ["django=5.2", "djangorestframework", "sqlalchemy=2.1", "alembic", "psycopg", "psycopg2"]


def newest_python():
    """Returns a Python of the native module's version, with the frameworks from conda-forge."""
    version = "{}.{}".format(*sys.version_info)
    prefix = pathlib.Path(f"/var/tmp/oncely-frameworks-{version}-{os.geteuid()}")
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge",
                            f"python={version}", *NEWEST], check=True, timeout=1200)
            (prefix / "complete").touch()
    return prefix / "bin" / "python"


class Project:
    """A program's folder, with a schema of its own in PostgreSQL and a namespace in `registry`."""

    def __init__(self, box, postgres, versions):
        self.box, self.postgres = box, postgres
        self.python = newest_python() if versions == "newest" else sys.executable
        self.schema = f"app_{uuid.uuid4().hex}"
        self.options = f"-csearch_path={self.schema},public"
        self.sql(f"CREATE SCHEMA {self.schema}")
        self.registry = f"sqlite:{box.folder}/ids.db"
        box.run("registry", "init", "--registry", self.registry)
        box.env.update(PYTHONPATH=f"{BIN.parent}/python:{box.folder}", PYTHONDONTWRITEBYTECODE="1")

    def append(self, name, text):
        path = self.box.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(text)

    def add_examples(self, *names):
        """Adds the manual's examples to the files that their first lines name."""
        page = (ROOT / "docs" / "frameworks.md").read_text()
        examples = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.S))
        for name in names:
            self.append(name, examples[name].replace("etcd://db1:2379", self.registry))

    def run(self, *programs, **options):
        source = "".join(map(textwrap.dedent, [PRELUDE, *programs]))
        return self.box.execute([self.python, "-c", source], **options).stdout

    def sql(self, statement):
        return self.postgres.sql(f"SET search_path = {self.schema}; {statement}", "postgres")

    def id_columns(self):
        """Returns the distinct definitions of `id` and `parent_id` in the table of orders."""
        return self.sql("""
            SELECT DISTINCT data_type, column_default, is_identity FROM information_schema.columns
            WHERE table_schema = current_schema AND table_name IN ('orders', 'shop_order')
                AND column_name LIKE '%id'""")

    def holders(self):
        status = self.box.json("registry", "status", "--registry", self.registry)
        return [slot for slot in status["slots"] if slot["state"] == "held"]
