"""Checks a client's base 32, its TypeIDs and its IDs of 53 bits, with plain arithmetic.

Each client has a program named forms, which reads questions and answers each with one line. The
character 0x1E separates the questions, and 0x1F their words. A failure is `error CODE MESSAGE`.

    Question              Answer
    to_base32 DECIMAL     The ID in base 32
    parse_base32 TEXT     The ID in decimal
    mint PREFIX           TEXT,PREFIX,UUID,UNIX_MS of the TypeID. UNIX_MS is empty if it has none.
    parse TEXT            The same
    join PREFIX UUID      The same
"""

import functools
import json
import operator
import random
import time
import uuid

import pytest

from harness import EPOCH_MS, ROOT

from .stage import Stage

DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
VECTORS = ROOT.parent / "shared" / "vectors"
JS53 = "time:41,node:5,sequence:7"
SUFFIX, UUID = "01kdvdna00fay828t5cy4tqkff", "019b76da-a800-7abc-8123-456789abcdef"
# Case rules turn the first four into k, S, I and i. The others are digits of other scripts.
NOT_ASCII = "\u212a\u017f\u0131\u0130\uff11\u0661"
BAD_PREFIXES = ["_", "_a", "a_", "User", "a1", "a-b", "a b", "a" * 64, "a\n", "\n", "a\0b", "a`",
                "a{", *NOT_ASCII]


def encode(number, length):
    return "".join(DIGITS[number // 32**place % 32] for place in reversed(range(length)))


def decode(text):
    return sum(DIGITS.index(digit) * 32**place for place, digit in enumerate(reversed(text)))


def describe(text):
    """Returns the right answer for a TypeID."""
    prefix, _, suffix = text.rpartition("_")
    value = uuid.UUID(int=decode(suffix))
    return f"{text},{prefix},{value},{value.int >> 80 if value.version == 7 else ''}"


def now_ms():
    return time.time_ns() // 1_000_000


def ask(box, program, questions):
    stdin = "\x1e".join("\x1f".join(map(str, words)) for words in questions)
    return box.execute(program, stdin=stdin).stdout.splitlines()


def expect(box, program, cases):
    """`cases` maps a question to its answer, or to a failure's code and words of its message."""
    for (question, wanted), answer in zip(cases.items(), ask(box, program, cases), strict=True):
        if isinstance(wanted, tuple):
            right = answer.startswith(f"error {wanted[0]} ") and wanted[1] in answer
        else:
            right = answer == wanted
        assert right, f"{question} gave {answer!r}, not {wanted!r}"


def check_base32(box, program, bits):
    """`bits` is the width of the largest ID that the client reads."""
    chance = random.Random(1)
    numbers = [0, 2**bits - 1, 2**(bits - 1), *(chance.getrandbits(bits) for _ in range(100))]
    known = {38352658567418872: "01221H8Q1MMZR", 392377999526722829: "0AWG1PRQQFZ8D",
             **{number: encode(number, 13).upper() for number in numbers}}
    cases = {("parse_base32", "OoIiLl0000000"): str(decode("0011110000000"))}
    for number, text in known.items():
        cases["to_base32", number] = text
        cases["parse_base32", text] = cases["parse_base32", text.lower()] = str(number)
    for cause, texts in {
            "13 characters": ["", "0" * 12, "0" * 14],
            "other than U": ["0" * 12 + bad for bad in "Uu-_ \n\0/:@[`{" + NOT_ASCII],
            "starts with 0 to": [encode(2**bits, 13), "Z" * 13],
            "": ["0" * 13 + "\n", "0" * 11 + "\u017f", "0" * 11 + "\U0001f600"]}.items():
        cases.update({("parse_base32", text): ("invalid_id", cause) for text in texts})
    expect(box, program, cases)


def check_typeid_texts(box, program):
    chance = random.Random(1)
    values = [0, 2**128 - 1, *(chance.getrandbits(128) for _ in range(100))]
    # Only version 7 of the RFC's variant has a time, and its top bit is no sign.
    values += [(2**48 - 1) << 80 | version << 76 | variant << 61
               for version in (1, 4, 6, 7, 15) for variant in range(8)]
    cases = {("parse", f"user_{SUFFIX}"): f"user_{SUFFIX},user,{UUID},1767225600000"}
    for value in values:
        prefix = chance.choice(["", "a", "az", "a__b", "z" * 63])
        text = f"{prefix}_{encode(value, 26)}".removeprefix("_")
        cases["parse", text] = cases["join", prefix, uuid.UUID(int=value)] = describe(text)
    for prefix in BAD_PREFIXES:
        cases["mint", prefix] = cases["join", prefix, UUID] = ("invalid_argument", "up to 63")
        cases["parse", f"{prefix}_{SUFFIX}"] = ("invalid_id", "up to 63")
    for cause, texts in {
            "leave out the _": [f"_{SUFFIX}"],
            "0 to 7": ["8" + "0" * 25, "a_" + "z" * 26],
            "26 digits": ["", "a_", f"a{SUFFIX}", f"a_{SUFFIX}\n", SUFFIX[1:], SUFFIX.upper(), UUID,
                          *(SUFFIX[:at] + bad + SUFFIX[at + 1:]
                            for bad in "ilou- \n\0" + NOT_ASCII for at in (0, 9, 25))]}.items():
        cases.update({("parse", text): ("invalid_id", cause) for text in texts})
    expect(box, program, cases)


def check_typeid_vectors(box, program):
    if not VECTORS.is_dir():
        pytest.skip("../shared/vectors is not beside this clone: "
                    "only the project's own TypeIDs were checked")
    valid, invalid = (json.loads((VECTORS / f"typeid-{name}.json").read_bytes())
                      for name in ("valid", "invalid"))
    assert valid and invalid
    cases = {("parse", case["typeid"]): ("invalid_id", "") for case in invalid}
    for case in valid:
        text, prefix, value = case["typeid"], case["prefix"], case["uuid"]
        assert describe(text).startswith(f"{text},{prefix},{value},")
        cases["parse", text] = cases["join", prefix, value] = describe(text)
    expect(box, program, cases)


def check_minted_typeids(box, program):
    before = now_ms()
    answers = [answer for _ in range(2) for answer in ask(box, program, [("mint", "a_b")] * 200)]
    texts = [answer.partition(",")[0] for answer in answers]
    assert answers == [describe(text) for text in texts] and len(texts) == 400
    assert all(text.startswith("a_b_") and len(text) == 30 for text in texts)
    values = [decode(text[4:]) for text in texts]
    times = [before, *(value >> 80 for value in values), now_ms()]
    assert times == sorted(times)
    # Of the low 80 bits, only the version and the variant are fixed. Two processes share no others.
    low = [value % 2**80 for value in values]
    assert functools.reduce(operator.and_, low) == 7 << 76 | 2 << 62
    assert functools.reduce(operator.or_, low) == 2**80 - 1 - (8 << 76 | 1 << 62)
    assert len(set(low)) == len(low)


def check_53_bits(box, driver):
    stage = Stage(box, driver)
    stage.init("30s", "--layout", JS53, "--nodes", "30-31")
    before = now_ms()
    client = stage.client(url=stage.service().url)
    client.ask("open")
    ids = client.mint("batch 300") + client.mint("next 300")  # A tick holds only 128.
    [node] = {number >> 7 & 31 for number in ids}
    assert node in (30, 31)
    assert before <= (ids[0] >> 12) + EPOCH_MS <= (ids[-1] >> 12) + EPOCH_MS <= now_ms() + 1000
    for number in (ids[0], ids[299], ids[-1], 2**53 - 1):
        expected = [(number >> 12) + EPOCH_MS, number >> 7 & 31, number & 127]
        assert client.ask(f"decompose {number}") == expected
    assert client.refusal(f"decompose {2**53}").code == "invalid_id"
    assert client.ask(f"range {EPOCH_MS + 5} {EPOCH_MS + 7}") == [5 << 12, (7 << 12) - 1]
    assert client.ask(f"range 0 {EPOCH_MS + 2**42}") == [0, 2**53 - 1]
    stage.audit()
