"""oncely annotate."""

import gzip
import json
import random
import re
import signal
import subprocess
import time

from harness import ONCELY, read_line

ID = str((1775226600123 - 1704067200000) << 22 | 7 << 12 | 5)
NOTE = " [2026-04-03T14:30:00.123Z node 7]"


def annotated(box, data, *flags):
    process = box.start([ONCELY, "annotate", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    copy = process.communicate(data, 60)[0]
    assert process.returncode == 0
    return copy


def test_every_other_byte_is_kept(box):
    rng = random.Random(1)
    parts = [b"\xef\xbb\xbf", *(b" " + rng.randbytes(rng.randrange(300)) + b"\r\n\0\xff="
                                for _ in range(2000)), b" " + b"7" * 200_000 + b" ", b""]
    assert annotated(box, ID.encode().join(parts)) == (ID + NOTE).encode().join(parts)
    assert annotated(box, b"") == b""


def test_an_id_is_noted_wherever_logs_put_it(box):
    forms = ["id=%s,", '{"id":"%s"}', "/orders/%s?x", "order-%s", "order_%s", "done: %s.", "%s_7",
             "\x1b[1;31m%s\x1b[0m", "\x1b[01;31m\x1b[K%s", "a%%3A%s", "line\\n%s", "订单%s失败",
             "id\\u003d%s", "\\u001b[32m%s", "#033[32m%s", "shard3.%s"]
    assert box.run("annotate", stdin="\n".join(form % ID for form in forms)).stdout == "\n".join(
        form % (ID + NOTE) for form in forms)
    times = {"018e3f04-0218-7f62-8f86-6a3cfe5a42fb": "2024-03-14T22:10:11.096Z",
             "01J2VZHEW5GATWJGM56CS5Q64A": "2024-07-15T19:57:29.861Z",
             "user_01h455vb4pex5vsknk084sn02q": "2023-06-30T03:34:18.518Z",
             "usr_24OnhzwMpa4sh0NQmTmICTYuFaD": "2022-01-30T02:43:43.000Z",
             "64ff86f4f20640cbbaa30c3b": "2023-09-11T21:30:28.000Z",
             f"{ID}L": NOTE[2:-1], f"x'{int(ID):016x}": NOTE[2:-1],
             box.run("convert", "--to", "base32", ID).stdout.strip(): NOTE[2:-1]}
    assert box.run("annotate", stdin=" ".join(times)).stdout == " ".join(
        f"{text} [{when}]" for text, when in times.items())
    assert "T16:30:00.123+02:00 node" in box.run("annotate", "--zone", "Europe/Berlin",
                                                 stdin=ID).stdout


def test_what_cannot_be_an_id_is_left_alone(box):
    now = time.time_ns()
    others = " ".join(map(str, [
        *(now // 1000**i for i in range(4)), "1700000000123456", "4111111111111111", f"0.{ID}",
        f"{ID}.5", f"{ID}99999", f"a{ID}", f"{ID}ms", f"-{ID}", 2**63 - 1, "0" * 18, "1" * 40,
        "c8edabc3-f738-4ca3-b68d-ab92a91478a3", "2faAuthenticationController", "063599a6c62e7",
        "20261231040000123", "20261231040000"]))
    for layout in ("default", "js53"):
        assert box.run("annotate", "--layout", layout, stdin=others).stdout == others
    # In this layout, nanoseconds are IDs of a plausible date. Only older ones may be either.
    lines = box.run("annotate", "--layout", "twitter",
                    stdin=f"{now}\n{now - 90 * 86400 * 10**9}").stdout.splitlines()
    assert lines[0] == str(now) and "or the Unix time" in lines[1]


def test_it_streams_and_an_id_may_arrive_in_pieces(box):
    process = box.start([ONCELY, "annotate"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                        bufsize=0)
    process.stdin.write(f"first {ID}\n".encode())
    assert read_line(process.stdout) == f"first {ID}{NOTE}\n"
    process.stdin.write(ID[:9].encode())
    assert process.stdout.read(100) == ID[:9].encode()
    process.stdin.write(f"{ID[9:]}\n".encode())
    assert read_line(process.stdout) == f"{ID[9:]}{NOTE}\n"
    process.stdout.close()
    process.stdin.write(b"more\n")
    assert process.wait(30) == -signal.SIGPIPE


def test_its_memory_does_not_grow_with_a_line_that_never_ends(box):
    process = box.start([ONCELY, "annotate"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    peaks = []
    for piece, count in ((f"{ID} ", 1), (f"{ID} ", 20), ("7" * 19, 20)):
        process.stdin.write(piece.encode() * 50_000 * count)
        with open(f"/proc/{process.pid}/status") as status:
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]))
    assert peaks[-1] - peaks[0] < 4096


def test_behind_tail_it_names_each_holder_of_a_node(box):
    box.run("registry", "init", "--layout", "sonyflake")
    log = box.folder / "app.log"
    log.touch()
    tail = box.start(["tail", "-f", log], stdout=subprocess.PIPE)
    process = box.start([ONCELY, "annotate", "--registry", "local"], stdin=tail.stdout,
                        stdout=subprocess.PIPE, bufsize=0)
    for label in ("first", 'a "b" ]'):
        [number] = box.ids("--label", label, "--node", 5)
        with log.open("a") as file:
            print(json.dumps({"id": str(number)}), file=file)
        note = json.loads(read_line(process.stdout))["id"]
        assert re.fullmatch(rf"{number} \[\S+ node 5, \S+ pid \d+ '{label[0]}[^]]*\]", note)


def test_with_a_layout_it_goes_on_without_the_registry(box):
    result = box.run("annotate", "--registry", "sqlite:absent.db", "--layout", "default",
                     stdin=f"{ID} {ID}")
    assert result.stdout.count("node 7, holder unknown]") == 2
    assert result.stderr.count("a holder is unknown") == 1


def test_a_file_that_it_cannot_search_is_refused_with_the_cause(box):
    for data, words in ((gzip.compress(ID.encode()), "zcat"), (ID.encode("utf-16"), "iconv")):
        assert words in box.fails("annotate", stdin=data)
    (box.folder / "a.log").write_text(ID)
    assert "absent.log" in box.fails("annotate", "a.log", "absent.log")
    assert box.run("annotate", "a.log", "a.log").stdout == (ID + NOTE) * 2
