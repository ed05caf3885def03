"""A TLS proxy in front of a test's API server, for the replies that a real one gives too rarely."""

import collections
import contextlib
import http.server
import socket
import ssl
import threading
import time

Request = collections.namedtuple("Request", "time method path")
Reply = collections.namedtuple("Reply", "status headers body", defaults=({}, b""))


def too_many_requests(retry_after):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply(429, {"Content-Type": "text/plain", **headers}, b"Too many requests.\n")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # The client may hang up, or refuse the certificate.
            super().handle()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(time.monotonic(), self.command, self.path)
        self.server.requests.append(request)
        reply = self.server.answer(request, lambda: self.forward(body))
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(reply.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PATCH = relay

    def forward(self, body):
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type", "Accept")
                   if name in self.headers}
        with contextlib.closing(self.server.upstream.connect()) as connection:
            connection.request(self.command, self.path, body or None, headers)
            reply = connection.getresponse()
            return Reply(reply.status, {"Content-Type": reply.getheader("Content-Type")},
                         reply.read())

    def log_message(self, *arguments):
        pass


class Proxy(http.server.ThreadingHTTPServer):
    """`answer(request, forward)` gives each Reply, or None to hang up. By default it forwards."""

    def __init__(self, tenant, host="127.0.0.1"):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), Handler)
        self.upstream = tenant.server
        self.port = self.server_address[1]
        self.endpoint = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.url = self.upstream.url_for(tenant.name, tenant.token_file, self.endpoint)
        self.requests = []
        self.answer = lambda request, forward: forward()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.upstream.certificate, self.upstream.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def answer_next(self, *replies, method=None):
        """Gives these replies to the next requests, or to the next of one method."""
        waiting = collections.deque(replies)
        self.requests.clear()
        self.answer = lambda request, forward: (
            waiting.popleft() if waiting and method in (None, request.method) else forward())

    def server_bind(self):
        """Skips the base class's lookup of the host's name."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
