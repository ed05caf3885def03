"""The man page and the completions, in the programs that read them."""

import contextlib
import os
import pty
import re
import select

import pytest

from harness import BIN, wait_until

WRITTEN = BIN.parent / "apps" / "manual"
COMPLETIONS = [("oncely regi", "registry"), ("oncely registry rec", "recover"),
               ("oncely new ks", "ksuid"), ("oncely registry init --not-b", "--not-before"),
               ("oncely new --layout twi", "twitter"), ("oncely range --kind ul", "ulid"),
               ("oncely new --probe add", "address"), ("oncely doctor --registry et", "etcd://"),
               ("oncely registry set --failover lossl", "lossless")]


def test_the_man_page_has_every_command_and_option_of_the_help(box):
    page = box.execute(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                        WRITTEN / "oncely.1"])
    assert page.stderr == ""
    commands = [[]]
    for words in commands:
        text = box.run(*words, "--help").stdout
        listed = text.partition("Subcommands:")[2].partition("\n\n")[0]
        commands += [[*words, name] for name in re.findall(r"^  (\w+)", listed, re.M)]
        if not listed:
            section = page.stdout.split(f"oncely {' '.join(words)} [OPTION]")[1]
            section = section.partition("[OPTION]")[0]
            assert all(flag in section for flag in re.findall(r"--[a-z-]+", text)), words
    assert len(commands) > 12


@pytest.mark.parametrize("typed, word", COMPLETIONS)
def test_bash_and_fish_complete(box, typed, word):
    bash = box.execute(["bash", "-c", f"""
        source {WRITTEN}/oncely.bash
        COMP_WORDS=({typed}) COMP_CWORD={typed.count(" ")}
        _oncely oncely "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """])
    assert bash.stdout.split() == [word]
    fish = box.execute(["fish", "--no-config", "-c",
                        f"source {WRITTEN}/oncely.fish; complete -C '{typed}'"],
                       env={"HOME": str(box.folder)})
    assert fish.stdout.split()[0] == word and fish.stderr == ""


def test_a_folder_is_completed_with_folders_and_a_file_with_either(box):
    (box.folder / "spare").mkdir()
    (box.folder / "spare.csv").touch()
    for typed, offered in (("audit --temp-dir", ["spare/"]), ("audit", ["spare.csv", "spare/"]),
                           ("serve --tls-key", ["spare.csv", "spare/"]), ("audit --memory", [])):
        script = f"cd {box.folder}; source {WRITTEN}/oncely.fish; complete -C 'oncely {typed} spa'"
        fish = box.execute(["fish", "--no-config", "-c", script], env={"HOME": str(box.folder)})
        assert sorted(line.split()[0] for line in fish.stdout.splitlines()) == offered


def test_zsh_completes_at_a_terminal(box):
    ours, theirs = pty.openpty()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, ours), stack.callback(os.close, theirs)
        (box.folder / ".zshrc").write_text(f"""
            fpath=({WRITTEN} $fpath); autoload compinit; compinit -u -D
            keep() {{ print -r -- $BUFFER >>completed; BUFFER= }}
            zle -N keep; bindkey '^B' keep; PS1='ready> '
        """)
        box.start(["zsh", "-d", "-i"], {"ZDOTDIR": str(box.folder), "TERM": "vt100"},
                  stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)

        def screen():
            return os.read(ours, 65536) if select.select([ours], [], [], 0)[0] else b""

        def completed():
            screen()
            lines = record.read_text().splitlines() if record.exists() else []
            return len(lines) == len(COMPLETIONS) and lines

        record = box.folder / "completed"
        wait_until(lambda: b"ready> " in screen(), 120, "the prompt")
        os.write(ours, "".join(f"{typed}\t\x02" for typed, _ in COMPLETIONS).encode())
        lines = wait_until(completed, 120, "completion")
    assert [line.split()[-1] for line in lines] == [word for _, word in COMPLETIONS]


@pytest.mark.parametrize("words, advice", [
    (["init", "--registry", "local"], "did you mean: oncely registry init, or oncely counter init"),
    (["counter", "status"], "did you mean: oncely registry status"),
    (["registry", "list"], "use one of: init, status, history, set, "),
    (["generate"], "use one of: new, inspect, "),
    (["mysql://app:hunter2@db/ids"], "is no command of oncely"),
    (["new", "uuid7", "extra"], "see: oncely new --help"),
    (["serve", "--port", "80"], "oncely serve does not take: --port 80\n"),
    (["doctor", "--db", "mysql://app:hunter2@db/ids"], "does not take: --db"),
    (["sql"], "Usage: oncely sql "),
])
def test_a_word_that_does_not_fit_gets_advice(box, words, advice):
    message = box.fails(*words, status=2)
    assert advice in message and "hunter2" not in message
