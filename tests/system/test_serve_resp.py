import json
import socket

import pytest
import redis

from harness import rising
from servers.oncely import Service

pytestmark = [pytest.mark.server, pytest.mark.sanitize]


@pytest.fixture
def service(box):
    return Service(box)


def test_python_redis_with_default_settings(box, service):
    box.run("counter", "init", "orders")
    client = redis.Redis(port=service.resp_port, host="127.0.0.1")
    assert client.ping() and client.info()["oncely_ready"] == 1
    number = client.execute_command("ID.NEXT")
    found = json.loads(client.execute_command("ID.INSPECT", number))
    assert found == box.json("inspect", int(number))
    assert len(set(client.execute_command("id.batch", 10000, "UUID7"))) == 10000
    assert client.execute_command("ID.BATCH", 2, "ticket", "orders") == [b"1", b"2"]
    pipeline = client.pipeline(transaction=False)
    for _ in range(5000):
        pipeline.execute_command("ID.NEXT")
    assert len(ids := pipeline.execute()) == 5000 and rising(ids)
    for command in (["ID.BATCH"], ["ID.BATCH", 10001], ["ID.NEXT", "x\r\n+OK"], ["SET", "a", "b"],
                    ["ID.INSPECT", "x"], ["ID.NEXT", "ticket", "absent"]):
        with pytest.raises(redis.ResponseError):
            client.execute_command(*command)
    with pytest.raises(redis.ResponseError, match='the count must be .* not "uuid7"'):
        client.execute_command("ID.BATCH", "uuid7", 2)
    assert client.echo("still in step") == b"still in step"


def test_a_pipeline_of_equal_commands_gets_one_reply_each_even_where_ticks_run_out(box):
    box.run("registry", "init", "--layout", "time:41,node:10,sequence:3", "--max-drift", "0s")
    service = Service(box)
    commands = [b"ID.NEXT"] * 200 + [b"PING"] + [b"ID.NEXT snowflake hex"] * 70 + [b"ID.NEXT"] * 3
    lines = service.exchange(b"\r\n".join([*commands, b"QUIT", b""]), service.resp_port).split()
    replies = [line for line in lines if not line.startswith(b"$")]
    assert (len(replies), replies[200], replies[-1]) == (275, b"+PONG", b"+OK")
    assert rising([*map(int, replies[:200]), *(int(text, 16) for text in replies[201:271]),
                   *map(int, replies[271:274])])
    metrics = service.metrics()
    assert metrics['oncely_ids_total{kind="snowflake"}'] == 273
    assert metrics['oncely_request_duration_seconds_count{protocol="resp"}'] == 275


def test_commands_that_come_with_the_end_of_the_input_are_answered(service):
    with service.connect(service.resp_port) as connection:
        connection.sendall(b"ID.NEXT\r\n" * 3000)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read().count(b"$") == 3000


@pytest.mark.parametrize("protocol", [[], ["-3"]])
def test_redis_cli(box, service, protocol):
    result = box.execute(["redis-cli", "-p", service.resp_port, *protocol],
                         stdin="ID.NEXT\nID.BATCH 2 ulid\nPING\n")
    assert [len(line) for line in result.stdout.split()][1:] == [26, 26, 4] and not result.stderr


def test_redis_benchmark(box, service):
    result = box.execute(["redis-benchmark", "-p", service.resp_port, "-q", "-n", "1600",
                          "-P", "16", "ID.NEXT"])
    assert "requests per second" in result.stdout and not result.stderr
    assert service.metrics()['oncely_ids_total{kind="snowflake"}'] >= 1600


def test_ioredis_with_default_settings(service, javascript):
    ids = javascript("""
        import Redis from "ioredis";
        const client = new Redis(input, "127.0.0.1");
        client.on("error", (error) => { throw error; });
        const ids = await Promise.all([client.call("ID.NEXT"), client.call("ID.BATCH", 3)]);
        console.log(JSON.stringify(ids.flat()));
        await client.quit();""", service.resp_port)
    assert len(ids) == 4 and rising(ids) and isinstance(ids[0], str)


def test_the_token_guards_every_command(box):
    (box.folder / "token").write_text("s3cret\n")
    service = Service(box, "--token-file", "token")
    replies = service.exchange(b"ID.NEXT\r\nINFO\r\nHELLO 3\r\nAUTH s3cre\r\nAUTH s3cret1\r\n"
                               b"HELLO 3 AUTH default x\r\nPING\r\nQUIT\r\n", service.resp_port)
    assert [line.split()[0] for line in replies.splitlines()] == [
        *[b"-NOAUTH"] * 3, *[b"-WRONGPASS"] * 3, b"-NOAUTH", b"+OK"]
    assert redis.Redis("127.0.0.1", service.resp_port, password="s3cret").execute_command("ID.NEXT")
    assert service.exchange(b"HELLO 3 AUTH default s3cret\r\nQUIT\r\n",
                            service.resp_port).startswith(b"%7\r\n")


@pytest.mark.parametrize("frame", [
    b"*1000000\r\n", b"*1\r\n$99999999999999999999\r\n", b"*1\r\n$-1\r\n", b"*1\r\n:1\r\n",
    b"*1\r\n$1\r\nab\r\n", b"x" * 5000, b"a " * 17 + b"\n"])
def test_a_malformed_or_oversized_frame_is_refused_at_once(service, frame):
    assert service.exchange(frame, service.resp_port).startswith(b"-ERR Protocol error")
