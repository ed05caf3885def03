"""An HTTP proxy on loopback that stands between one client and one instance, and makes faults.

A fault is a function of a Call. It returns the bytes that the client gets, or None to hang up.
"""

import collections
import contextlib
import http.client
import http.server
import json
import socket
import threading

from harness import wait_until


def response(body, status=200, headers=""):
    """Returns the bytes of a reply. `body` is bytes, or a value to send as JSON."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    kind = "application/json" if status == 200 else "application/problem+json"
    return (f"HTTP/1.1 {status} {http.client.responses[status]}\r\nContent-Type: {kind}\r\n"
            f"Content-Length: {len(body)}\r\n{headers}\r\n").encode() + body


class Call:
    """One request of the client."""

    def __init__(self, proxy, path, body, output):
        self.proxy, self.path, self.body, self.output = proxy, path, body, output
        self.request = json.loads(body)
        self.given = None  # This is the 200 that the client may use, if it was sent one.

    def forward(self):
        """Sends the request to the instance, and returns the reply and its status."""
        reply = self.proxy.service.request(self.path, "POST", self.body)
        return reply.json(), reply.status

    def give(self, reply, status=200):
        """Returns the bytes of a reply that the client is right to use."""
        self.given = reply if status == 200 else None
        return response(reply, status)

    def wait_for_next(self):
        """Waits until the client has given up on this request and sent the proxy another."""
        while self.proxy.calls[-1] is self and not self.proxy.closed.wait(0.02):
            pass


def pass_on(call):
    return call.give(*call.forward())


def hang_up(call):
    return None


def lose_reply(call):
    call.forward()


def double_request(call):
    """The client gets the first of the two replies."""
    first = call.forward()
    call.forward()
    return call.give(*first)


def double_request_and_lose_first_reply(call):
    call.forward()
    return pass_on(call)


def delay_reply(call):
    reply = call.forward()
    call.wait_for_next()
    return response(*reply)


def stall_in_body(call):
    call.output.write(response(*call.forward())[:-20])
    call.wait_for_next()


def changing(**members):
    """Returns a fault that sets members of each 200, in a way that leaves it safe to use."""
    def change(call):
        reply, status = call.forward()
        return call.give({**reply, **members} if status == 200 else reply, status)
    return change


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.server.connections.append(self.connection)
        # The client or the instance may have gone away, as it would from any proxy.
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def do_GET(self):
        reply = self.server.service.request(self.path)
        self.wfile.write(response(reply.json(), reply.status))

    def do_POST(self):
        proxy = self.server
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        answer = None
        if len(body) == length:
            call = Call(proxy, self.path, body, self.wfile)
            with proxy.lock:
                proxy.calls.append(call)
                fault = proxy.queue.popleft() if proxy.queue else proxy.usual
            answer = fault(call)
        if answer is None:
            self.close_connection = True
        else:
            self.wfile.write(answer)


class Proxy(http.server.ThreadingHTTPServer):
    """Treats each request with the next fault of `queue`, or with `usual` if that is empty."""

    def __init__(self, service, usual=pass_on):
        super().__init__(("127.0.0.1", 0), Handler)
        self.service, self.usual = service, usual
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        self.queue, self.calls, self.connections = collections.deque(), [], []
        self.lock, self.closed = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def given(self, path="/v1/grants", since=0):
        """Returns the usable replies, from the call with the index `since` on."""
        return [call.given for call in self.calls[since:] if call.given and call.path == path]

    def wait_for_calls(self, count):
        wanted = len(self.calls) + count
        wait_until(lambda: len(self.calls) >= wanted, what=f"{count} more requests")

    def inject(self, fault):
        """Treats one renewal with the fault, and returns the first grant of a later request."""
        treated = []

        def once(call):
            treated.append(self.calls.index(call))
            return fault(call)
        self.queue.append(once)
        return wait_until(lambda: treated and self.given(since=treated[0] + 1),
                          what=f"a grant after {fault.__name__}")[0]

    def close(self):
        """Hangs up on the client, and refuses further connections."""
        self.closed.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
