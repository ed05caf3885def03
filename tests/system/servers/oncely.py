import http.client
import json
import socket

from harness import ONCELY, wait_until


class Reply:
    def __init__(self, response):
        self.status, self.headers = response.status, response.headers
        self.text = response.read().decode()

    def json(self):
        return json.loads(self.text)


class Service:
    """`oncely serve` on free loopback ports, in a sandbox."""

    def __init__(self, box, *flags, prefix=(), **options):
        self.log = box.folder / f"serve-{len(box.processes)}.log"
        with self.log.open("w") as log:
            self.process = box.start([*prefix, ONCELY, "serve", "--http", "127.0.0.1:0",
                                      "--resp", "127.0.0.1:0", *flags], stderr=log, **options)

        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return len(found := self.events("listening")) == 2 and found
        first, second = wait_until(listening, 60, "the service's start")
        self.http_port = int(first["http"].rpartition(":")[2])
        self.resp_port = int(second["resp"].rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.http_port}"

    def events(self, name):
        lines = [line for line in self.log.read_text().split("\n")[:-1] if line.startswith("{")]
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=30)
        try:
            connection.request(method, path, body, headers)
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def ids(self, query=""):
        reply = self.request(f"/v1/ids?{query}")
        assert reply.status == 200, reply.text
        return reply.json()["ids"]

    def metrics(self):
        lines = self.request("/metrics").text.splitlines()
        return {name: float(value)
                for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}

    def connect(self, port=None):
        return socket.create_connection(("127.0.0.1", port or self.http_port), timeout=30)

    def exchange(self, data, port=None):
        """Sends raw bytes, and returns all that comes back until the service closes."""
        with self.connect(port) as connection:
            connection.sendall(data)
            return connection.makefile("rb").read()
