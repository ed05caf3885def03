"""No message, help text or page advises a step that can repeat IDs without its condition."""

import re

import pytest

from harness import ROOT

# Each step can repeat IDs under a running fleet, unless the words around it give the condition.
CONDITIONS = {
    r"\b(use|move to|mint with|choose|try) (another|a new|a different) "
    r"(namespace|layout|counter)\b": r"column",
    r"(use|or) a later epoch": r"column|next_layout",
    r"not-before`? \+70s|\+70s after": r"old lease|the lease plus",
    r"\b(remove|delete) the file|move the file": r"\bstop",
    r"\b(or|with|it) another --(schema|node)": r"nothing else uses"}
FOLDERS = ["src", "apps", "include", "bindings", "sql", "deploy", "docs", "examples"]
SUFFIXES = {".cpp", ".hpp", ".h", ".py", ".sql", ".yml", ".md", ".json", ".html", ".js"}
NEARBY = 160


def unguarded(source):
    """Returns the advice in a file's text that lacks its condition."""
    text = re.sub(r"\s+", " ", re.sub(r"""(["'])\s*\n\s*\1""", "", source))
    return [around for step, condition in CONDITIONS.items()
            for found in re.finditer(step, text, re.I)
            for around in [text[max(found.start() - NEARBY, 0):found.end() + NEARBY]]
            if not re.search(condition, around, re.I)]


@pytest.mark.parametrize("advice", [
    '"leave the layout out, or use another "\n  "namespace"', "plan a move to another layout",
    "After such a loss, run `registry init --not-before +70s`.", "to use it, remove the file",
    "use more time bits or a later epoch", "Restore it, or install with another --node."])
def test_the_search_finds_unsafe_advice(advice):
    assert unguarded(advice)


def test_no_text_gives_a_risky_step_without_its_condition():
    files = [ROOT / "README.md", *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*")
                                   if path.suffix in SUFFIXES)]
    found = {str(path.relative_to(ROOT)): unguarded(path.read_text()) for path in files}
    assert {name: advice for name, advice in found.items() if advice} == {}


def test_every_message_that_suggests_another_layout_asks_for_another_column(box):
    box.run("registry", "init")
    ageing = ["--registry", "sqlite:ids.db"]
    assert "column of" in box.run("registry", "init", *ageing, "--layout", "clickhouse").stderr
    assert "column of" in box.run("doctor", *ageing).stdout
    for layout in ("twitter", "baidu", "mastodon"):
        assert "column of" in box.fails("new", "--layout", layout, status=None)


def test_a_corrupt_file_is_replaced_only_with_its_old_settings_and_beyond_its_grants(box):
    (box.folder / "ids.db").write_text("not a database" * 100)
    message = box.fails("new", "--registry", "sqlite:ids.db")
    assert all(words in message for words in (
        "stop its generators", "old settings", "old lease plus max-drift", "--start"))
