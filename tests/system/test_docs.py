"""The README's commands and examples, the help's examples, and the docs' links."""

import os
import random
import re
import subprocess
import sys

import pytest

from harness import BIN, ROOT
from old_tables import DAY, OldGenerator, as_csv, unix_ms
from servers.etcd import Etcd
from servers.postgres import program

README = (ROOT / "README.md").read_text()


def blocks(language, text=README):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def anchors(page):
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


def help_examples(box, *words):
    text = box.run(*words, "--help").stdout
    listed = text.partition("Subcommands:")[2].partition("\n\n")[0]
    examples = re.findall(r"^  (.*oncely .*)", text.partition("Examples:")[2], re.M)
    assert examples or listed, f"{words} has no example"
    for name in re.findall(r"^  (\w+)", listed, re.M):
        examples += help_examples(box, *words, name)
    return examples


def run_all(box, lines, etcd):
    for line in lines:
        script = line.replace("127.0.0.1:2379", etcd.endpoint).replace("./run ", "oncely ")
        if script.startswith("oncely serve"):
            words = script.replace(":9000", ":0").split()
            service = box.start(words, {"ONCELY_HTTP": "127.0.0.1:0"}, stderr=subprocess.PIPE)
            assert any(b'"listening"' in line for line in service.stderr)
            service.terminate()
            assert service.wait(20) == 0
        else:
            box.execute(["bash", "-e", "-o", "pipefail", "-c", script])


@pytest.mark.server
def test_the_readmes_commands_work(box, launch):
    # CI runs ./test, and the tests of installing and of the packages run the section "Install".
    lines = [line for block in blocks("sh", README.partition("\n## Install\n")[0])
             for line in block.splitlines() if not line.startswith("./test")]
    assert len(lines) > 3
    run_all(box, ["\n".join(lines)], launch(Etcd()))


@pytest.mark.server
def test_the_helps_examples_work(box, launch):
    examples = help_examples(box)
    inits = [line for line in examples if " init " in line]
    run_all(box, sorted(inits, key=lambda line: "counter" in line) + examples, launch(Etcd()))


def test_the_readmes_cpp_is_the_example_that_is_built_and_run(box):
    source = (ROOT / "examples" / "mint.cpp").read_text()
    assert all(line.strip() in source for line in blocks("cpp")[0].splitlines())
    result = box.execute([BIN / "example_mint"], env={"ONCELY_REGISTRY": "local"})
    assert re.fullmatch(r"\d{18,19} from node 0\n", result.stdout)


@pytest.mark.parametrize("page, printed", [
    ("testing", "264905529753600000\nlease_expired\n264905789800448000\n"),
    ("admin", "1024 nodes are free\n"),
    ("own-registry", r"\d{18,19}\n")])
def test_a_pages_cpp_is_its_example_and_its_python_runs(box, page, printed):
    text, name = (ROOT / "docs" / f"{page}.md").read_text(), page.replace("-", "_")
    source = (ROOT / "examples" / f"{name}.cpp").read_text()
    assert all(line.strip() in source for line in blocks("cpp", text)[0].splitlines())
    assert re.fullmatch(printed, box.execute([BIN / f"example_{name}"], timeout=120).stdout)
    for block in blocks("python", text):
        box.execute([sys.executable, "-B", "-c", block], env={"PYTHONPATH": f"{BIN.parent}/python"})


def test_the_page_on_minting_faster_is_its_example(box):
    source = (ROOT / "examples" / "faster.cpp").read_text()
    code = "".join(blocks("cpp", (ROOT / "docs" / "faster.md").read_text()))
    assert all(line.partition("//")[0].strip() in source for line in code.splitlines())
    printed = box.execute([BIN / "example_faster"], env={"ONCELY_REGISTRY": "local"}).stdout
    assert re.fullmatch(r"\d{18,19} \d{18,19}\n1 parsed, then: .*digits.*\n", printed)


@pytest.mark.server
def test_the_page_on_old_tables_works_on_postgresql(box, shared_server):
    server, page = shared_server("postgresql"), (ROOT / "docs" / "old-tables.md").read_text()
    rows = OldGenerator(unix_ms("2019-03-01T00:00Z")).rows(
        random.Random(1), unix_ms("2025-02-01T00:00Z"), 30 * DAY, burst=10)
    server.sql("CREATE DATABASE old_tables", "postgres")
    server.sql(f"""
        CREATE TABLE users AS SELECT id, NULL::bigint AS new_id,
            timestamptz '2011-01-01Z' + id / 3 * interval '100 hours' AS created_at
            FROM generate_series(1, 3000) id;
        CREATE TABLE orders (id bigint, created_at timestamp);
        COPY orders FROM STDIN (FORMAT csv, HEADER);\n{as_csv(rows, "")}""", "old_tables")
    box.env.update(PGHOST="127.0.0.1", PGPORT=str(server.port), PGUSER="postgres",
                   PGDATABASE="old_tables", PYTHONPATH=f"{BIN.parent}/python",
                   PATH=f"{box.env['PATH']}:{os.path.dirname(program('psql'))}")
    inferred, _ = (box.execute(["bash", "-e", "-o", "pipefail", "-c", script]).stdout
                   for script in blocks("sh", page))
    assert inferred == blocks("text", page)[0]
    assert server.sql("""
        SELECT count(DISTINCT new_id) FROM users
        WHERE created_at = timestamptz '2010-01-01Z' + (new_id >> 22) * interval '1 ms'""",
                      "old_tables") == "3000"
    box.execute([sys.executable, "-B", "-c", *blocks("python", page)])


def test_run_builds_and_keeps_its_chatter_off_stdout(box):
    result = box.execute([ROOT / "run", "new", "-n", "3"], timeout=1200)
    assert re.fullmatch(r"(\d{18,19}\n){3}", result.stdout)
    assert re.fullmatch(r"oncely \d+\.\d+\.\d+\n", box.execute([ROOT / "run", "--version"]).stdout)


def test_every_page_is_listed_and_every_link_leads_somewhere():
    pages = list((ROOT / "docs").glob("*.md"))
    assert all(f"docs/{page.name}" in README for page in pages)
    for page in [*pages, *ROOT.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"
