import pytest

from harness import BIN, parts


def node(box, *arguments, **options):
    return parts(box.ids(*arguments, **options)[0])[1]


def test_a_flag_beats_a_variable_which_beats_the_file(box):
    (box.folder / "oncely.toml").write_text('# comment\nnode = 1\nmax_drift = "250ms"\n')
    assert node(box, "--config", "oncely.toml") == 1
    assert node(box, env={"ONCELY_CONFIG": "oncely.toml"}) == 1
    assert node(box, "--config", "oncely.toml", env={"ONCELY_NODE": "2"}) == 2
    assert node(box, "--config", "oncely.toml", "--node", "3", env={"ONCELY_NODE": "2"}) == 3
    assert node(box, "--config", "oncely.toml", env={"ONCELY_NODES": "4-5"}) == 4


def test_a_file_saved_on_windows_is_read(box):
    (box.folder / "oncely.toml").write_bytes(b'\xef\xbb\xbfnode = 6\r\nlabel = "a # b"\r\n')
    assert node(box, "--config", "oncely.toml") == 6


@pytest.mark.parametrize("content, words", [
    ('registy = "local"', '"registy" in oncely.toml is unknown'),
    ("max-wait = 30", '"max-wait" in oncely.toml: "30" is no duration'),
    ("\nmax-wait = 30s", "line 2"),
    ("[new]\nnode = 1", "no sections"),
    ("node = [1, 2]", "one value"),
])
def test_a_bad_file_is_refused_with_the_place(box, content, words):
    (box.folder / "oncely.toml").write_text(content)
    assert words in box.fails("new", "--config", "oncely.toml", status=2)


def test_a_missing_file_and_a_bad_variable_are_named(box):
    assert "absent.toml" in box.fails("new", "--config", "absent.toml", status=2)
    assert "ONCELY_NODE" in box.fails("new", env={"ONCELY_NODE": "web-3"}, status=2)


def test_an_empty_variable_does_not_fall_back_on_local_or_on_node_0(box):
    for name in ("ONCELY_REGISTRY", "ONCELY_NODE"):
        assert f"{name} is empty" in box.fails("new", env={name: ""}, status=2)
    opened = box.execute([BIN / "worker"], 1, env={"ONCELY_REGISTRY": "local", "ONCELY_NODE": ""})
    assert "ONCELY_NODE is empty" in opened.stdout


def test_the_library_has_no_default_registry(box):
    assert "ONCELY_REGISTRY is not set" in box.execute([BIN / "worker"], status=1).stdout
