"""mask and unmask."""

import string
import subprocess

DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase


def token_by_openssl(key, number):
    block = subprocess.run(["openssl", "enc", "-aes-256-ecb", "-nopad", "-K", key], check=True,
                           input=number.to_bytes(8, "big") + b"oncely\0\1", capture_output=True)
    value = int.from_bytes(block.stdout, "big")
    return "".join(DIGITS[value // 62**place % 62] for place in reversed(range(22)))


def key_file(box, name, *keys):
    (box.folder / name).write_text("\n".join(keys))
    return "--key-file", name


def new_key(box):
    return box.run("mask", "--new-key").stdout.strip()


def test_tokens_are_what_the_documented_format_gives(box):
    key = new_key(box)
    keys = key_file(box, "keys", key)
    ids = [0, 2**64 - 1, *box.ids("-n", 3)]
    tokens = box.run("mask", *keys, *ids).stdout
    assert tokens.split() == [token_by_openssl(key, number) for number in ids]
    back = box.run("unmask", stdin=tokens, env={"ONCELY_KEY_FILE": "keys"}).stdout
    assert back.split() == [str(number) for number in ids]


def test_a_token_outlives_a_rotation_until_its_key_is_removed(box):
    old, new = new_key(box), new_key(box)
    token = box.json("mask", *key_file(box, "keys", old), 7)["token"]
    both = key_file(box, "keys", new, old)
    assert box.json("unmask", *both, token) == {"input": token, "id": "7"}
    assert "another key" in box.fails("unmask", *key_file(box, "keys", new), token)


def test_bad_input_is_refused_and_no_key_reaches_a_message(box):
    key = new_key(box)
    assert "--new-key" in box.fails("mask", 7, status=2)
    cut = box.fails("mask", *key_file(box, "cut", key[:-1]), 7, status=2)
    misplaced = box.fails("mask", "--key-file", key, 7)
    assert "line 1" in cut and "cannot read" in misplaced and key[:20] not in cut + misplaced
    keys = key_file(box, "keys", key)
    assert "digits were lost" in box.fails("mask", *keys, "1.75929E+17")
    assert "64-bit" in box.fails("mask", *keys, "0" * 26)


def test_the_commands_read_each_others_json(box):
    keys = key_file(box, "keys", new_key(box))
    minted = box.run("new", "--json").stdout
    tokens = box.run("mask", *keys, "--json", stdin=minted + '{"id": 7}').stdout
    assert box.run("unmask", *keys, stdin=tokens).stdout.split() == [minted.split('"')[3], "7"]
    assert 'no member "token"' in box.fails("unmask", *keys, stdin=minted)
    wide = '{"id": "%s"}\n{00000000-0000-0000-0000-000000000000}' % ("0" * 26)
    assert box.run("convert", "--to", "hex", stdin=wide).stdout.split() == ["0" * 32] * 2
