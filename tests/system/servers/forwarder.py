"""One address that can be pointed at another server, as a provider's endpoint can."""

import contextlib
import select
import socket
import socketserver
import threading


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(
                ("127.0.0.1", self.server.target)) as upstream:
            other_end = {self.request: upstream, upstream: self.request}
            while not self.server.closed:
                for source in select.select(list(other_end), [], [], 0.1)[0]:
                    if not (data := source.recv(65536)):
                        return
                    other_end[source].sendall(data)


class Forwarder(socketserver.ThreadingTCPServer):
    """Sends each new connection to the port `target`. An open connection stays where it is."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target, self.closed = target, False
        self.endpoint = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.closed = True
        self.shutdown()
        self.server_close()
